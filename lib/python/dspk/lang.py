"""The words of a Python kernel that Python, `math` and NumPy lack.

The functions here have a meaning only in a function under `@dspk.kernel`, and in
the helpers that it calls. docs/python-kernels.md describes them.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, ParamSpec, Self, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class _Array:
    """An array's annotation: an optional dtype, and then the length of each axis."""

    access: ClassVar[str]
    items: tuple[Any, ...]

    def __class_getitem__(cls, items: Any) -> Self:
        return cls(items if isinstance(items, tuple) else (items,))


class In(_Array):
    """An array that a kernel reads, as in In["T", "C"] or In[np.int32, "N"]."""

    access = "in"


class Out(_Array):
    """A result. If the caller passes none, it is made, and starts as zeros."""

    access = "out"


class InOut(_Array):
    """An array that a kernel changes in place."""

    access = "inout"


@dataclass(frozen=True)
class Tunable:
    """An integer constant with several candidates, of which the fastest is used."""

    candidates: tuple[int, ...]
    trades: str


def tunable(candidates: Iterable[int], trades: str) -> Any:
    """A constant for the enclosing scope. `trades` says what its choice affects."""
    return Tunable(tuple(candidates), trades)


def fold(
    *identity: complex, commutative: bool = False
) -> Callable[[_Function], _Function]:
    """Marks an associative function of earlier and later terms, for reduce and scan.

    `identity` is the result of no terms. A commutative fold may take its terms in
    any order, which is much faster.
    """

    def mark(function: _Function) -> _Function:
        vars(function)["dspk_fold"] = identity, commutative
        return function

    return mark


def _word(stub: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    @functools.wraps(stub)
    def refuse(*arguments: _Parameters.args, **named: _Parameters.kwargs) -> _Result:
        raise RuntimeError(f"{stub.__name__}() works only under @dspk.kernel")

    return refuse


@_word
def parallel(*counts: int | range) -> Any:
    """Independent iterations over each count or range. One in another is a team."""


@_word
def unrolled(steps: range) -> Any:
    """A loop of constant count, which is replaced by copies of its body."""


@_word
def scratch(shape: int | tuple[int, ...], dtype: Any = None) -> Any:
    """An array private to the iteration, undefined at first."""


@_word
def reduce(fold: Callable[..., Any], terms: Iterator[Any]) -> Any:
    """Combines numbers or tuples by sum, min, max or a function under @fold."""


@_word
def scan(fold: Callable[..., Any], *terms: Any) -> Any:
    """The fold of the terms of a team's iterations, up to and with this one."""


@_word
def exclusive_scan(fold: Callable[..., Any], *terms: Any) -> Any:
    """The fold of the terms of a team's iterations before this one."""


@_word
def argmin(terms: Iterable[Any]) -> Any:
    """The least term that is not NaN, and its first position, or -1."""


@_word
def argmax(terms: Iterable[Any]) -> Any:
    """The greatest term that is not NaN, and its first position, or -1."""


@_word
def smallest(terms: Iterable[Any], values: Any, positions: Any) -> Any:
    """Fills two scratch vectors with the least terms, ascending, and their places."""


@_word
def accumulate(fold: Callable[..., Any], element: Any, term: Any) -> Any:
    """Folds a term, by sum, min or max, into an element that iterations share."""


@_word
def real(number: Any) -> Any:
    """The number as a float of the arrays' precision."""


@_word
def index(number: Any) -> Any:
    """As int(), for subscripts, and unchecked: NaN gives 0, and ±∞ saturates."""


@_word
def cis(angle: Any) -> Any:
    """exp(1j * angle)."""


@_word
def norm(number: Any) -> Any:
    """abs(number) ** 2, without the root."""


@_word
def rsqrt(number: Any) -> Any:
    """1 / sqrt(number)."""


@_word
def fma(a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""


@_word
def popcount(integer: Any) -> Any:
    """The ones among the bits of an integer of a NumPy type."""


@_word
def clz(integer: Any) -> Any:
    """The leading zeros of an integer of a NumPy type."""


@_word
def ctz(integer: Any) -> Any:
    """The trailing zeros of an integer of a NumPy type."""


@_word
def bitcast(number: Any, dtype: Any) -> Any:
    """The same bits, as another type of the same width."""


@_word
def key(number: Any) -> Any:
    """An unsigned integer that orders as the number does."""


@_word
def from_key(key: Any, dtype: Any) -> Any:
    """The number of this type that has the key."""


@_word
def lowest(dtype: Any) -> Any:
    """The least value of a type, which for a float is -∞."""


@_word
def highest(dtype: Any) -> Any:
    """The greatest value of a type, which for a float is ∞."""


@_word
def epsilon(dtype: Any) -> Any:
    """The gap between 1 and the next float of a type."""


@_word
def tiny(dtype: Any) -> Any:
    """The least normal float of a type."""
