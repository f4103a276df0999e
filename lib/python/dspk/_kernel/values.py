"""What a Python expression stands for while it is translated."""

import enum
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from .facts import Facts, Form
from .source import Refusal

INT64 = -(2**63), 2**63 - 1
# No memory holds a longer axis.
LONGEST = 2**47


class Binds(enum.IntEnum):
    """How tightly the outermost operator of a text binds, as in the dialect."""

    CHOICE = 0
    OR = 1
    AND = 2
    NOT = 3
    COMPARISON = 4
    BIT_OR = 5
    BIT_XOR = 6
    BIT_AND = 7
    SHIFT = 8
    SUM = 9
    PRODUCT = 10
    SIGN = 11
    POWER = 12
    ATOM = 13


class Depends(enum.IntEnum):
    """The most that a value depends on."""

    SIZES = 0
    AXES = 1
    DATA = 2


@dataclass(frozen=True)
class Type:
    """A number's type in the dialect, and in Python.

    A `weak` number is one of Python's own. A weak integer is exact, in whichever
    scalar holds it. A weak float has 64 bits until it meets one that is not weak.
    """

    scalar: str
    weak: bool = False
    is_complex: bool = False

    def __str__(self) -> str:
        if not self.is_complex:
            return self.scalar
        return "complex" if self.scalar == "real" else f"complex<{self.scalar}>"

    @property
    def is_float(self) -> bool:
        return self.scalar in FLOATS

    @property
    def is_bool(self) -> bool:
        return self.scalar == "i1"

    @property
    def is_integer(self) -> bool:
        return not (self.is_float or self.is_bool)

    @property
    def part(self) -> "Type":
        return replace(self, is_complex=False)

    @property
    def range(self) -> tuple[int, int]:
        if self.is_float or self.scalar == "index":
            return INT64
        bits = int(self.scalar[1:])
        signed = self.scalar[0] == "i" and bits > 1
        return (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.is_bool:
            return np.dtype(bool)
        size = int(self.scalar[1:]) // 8
        return np.dtype(
            f"c{2 * size}" if self.is_complex else f"{self.scalar[0]}{size}"
        )

    @staticmethod
    def of(dtype: np.dtype[Any]) -> "Type":
        if dtype.char not in "?bBhHiIlLqQfdFD":
            raise Refusal(f"a kernel has no numbers of the type {dtype}")
        if dtype.kind == "c":
            return Type(f"f{4 * dtype.itemsize}", is_complex=True)
        return BOOL if dtype.kind == "b" else Type(f"{dtype.kind}{8 * dtype.itemsize}")


# From the narrowest to the widest.
FLOATS = "f32", "real", "f64"
BOOL = Type("i1", weak=True)
INDEX = Type("index", weak=True)
INT = Type("i64", weak=True)
FLOAT = Type("f64", weak=True)


@dataclass(frozen=True)
class Saying:
    facts: Facts = ()
    # Whether there is more to say of integers, as there is for `i != j`.
    is_partial: bool = False

    def __add__(self, other: "Saying") -> "Saying":
        return Saying(self.facts + other.facts, self.is_partial or other.is_partial)


@dataclass(frozen=True)
class Number:
    """A number, or a condition, and the dialect's text for it."""

    text: str
    type: Type
    binds: Binds = Binds.ATOM
    depends: Depends = Depends.DATA
    # Its value, if the text is a literal.
    constant: Any = None
    # Of an integer.
    low: int = INT64[0]
    high: int = INT64[1]
    form: Form = field(default_factory=Form)
    # Whether it is an array's element as loaded, and so has that one's width.
    is_element: bool = False
    # A cheaper way to it as an element's float, while it has no name: for the result
    # of math.floor, the float that was rounded.
    rounded: "Number | None" = None
    # Of a float that is one of Python's or else an element: that element's type.
    or_else: Type | None = None
    # Of a length or a wrapped subscript: the formula for it, which may be negative.
    formula: "Number | None" = None
    # Of an index plus one wider integer: the text of that sum, and the same sum in
    # `index`, in which the compiler sees neighbours. It holds while the text does.
    shifted: tuple[str, str] | None = None
    # Of a subscript: whether the text counts from the end where `form` is negative.
    is_wrapped: bool = False
    # What a condition says of integers if it holds, and if it fails.
    if_true: Saying = field(default_factory=Saying)
    if_false: Saying = field(default_factory=Saying)

    def within(self, binds: int) -> str:
        """The text, as an operand that must bind at least so tightly."""
        return self.text if self.binds >= binds else f"({self.text})"

    @property
    def as_index(self) -> str | None:
        """The text in `index`, where a GPU saturates a term far beyond any array."""
        return (
            self.shifted[1] if self.shifted and self.shifted[0] == self.text else None
        )

    @property
    def is_constant(self) -> bool:
        return self.constant is not None

    def fits(self, low: int, high: int) -> bool:
        return low <= self.low and self.high <= high


def _float_text(value: float) -> str:
    return repr(value) if math.isfinite(value) else str(value)


def literal(value: complex) -> Number:
    """One of Python's own numbers."""
    known = Number("", FLOAT, depends=Depends.SIZES, constant=value)
    if isinstance(value, int):
        if not INT64[0] <= value < 2**64:
            raise Refusal(
                "this needs more than 64 bits; to compute modulo 2**64, convert with "
                "np.uint64()"
            )
        whole = int(value)
        known = replace(known, low=whole, high=whole, form=Form.of(whole))
        if isinstance(value, bool):
            return replace(known, text=str(value).lower(), type=BOOL)
        known = replace(known, text=str(whole), type=INDEX)
    elif isinstance(value, float):
        known = replace(known, text=_float_text(value))
    else:
        re, im = _float_text(value.real), _float_text(value.imag)
        # Without a real part, the dialect leaves out its products.
        alone = value.real == 0 and math.isfinite(value.imag)
        text = f"{im}i" if alone else f"complex({re}, {im})"
        known = replace(known, text=text, type=replace(FLOAT, is_complex=True))
    return replace(known, binds=Binds.SIGN) if known.text[0] == "-" else known


@dataclass(frozen=True)
class Tuple:
    """Several values. If one `text` gives them all, each item's repeats its work."""

    items: tuple["Value", ...]
    text: str | None = None


@dataclass(eq=False)
class Array:
    """A kernel's argument, or scratch."""

    name: str
    text: str
    shape: tuple[Number, ...]
    access: str
    # None until something is stored, for an array whose stores decide its type.
    type: Type | None
    # Under which its stores are learned, for such an array.
    key: object = None
    # The regions around its definition.
    depth: int = 0
    is_filled: bool = False
    is_read_first: bool = False


@dataclass(frozen=True)
class Span:
    """A part of an axis."""

    start: Number
    length: Number


@dataclass(frozen=True)
class View:
    """An array, with each axis fixed at an index or cut to a span."""

    array: Array
    axes: tuple[Number | Span, ...]
    # "zero", "clamp", "drop" or "live", as in x.zero[i].
    edge: str = ""

    @staticmethod
    def of(array: Array) -> "View":
        return View(array, tuple(Span(literal(0), length) for length in array.shape))

    @property
    def shape(self) -> tuple[Number, ...]:
        return tuple(axis.length for axis in self.axes if isinstance(axis, Span))


@dataclass(frozen=True)
class Steps:
    """What a loop runs over: `item` gives the value at each index below `count`."""

    count: Number
    item: Callable[[Number], "Value"]
    # Whether each item is its index.
    is_plain: bool = False
    # Whether Python could run over it only once.
    is_iterator: bool = False
    is_unrolled: bool = False


@dataclass(frozen=True)
class Static:
    """An object that only the translator sees, such as a module or a function."""

    object: Any


@dataclass(frozen=True)
class Method:
    """The object of a Static that is a method, with its owner."""

    call: Callable[..., "Value"]


Value: TypeAlias = Number | Tuple | View | Steps | Static


def describe(value: Value) -> str:
    match value:
        case Number(type=type) if type.is_complex:
            return "a complex number"
        case Number(type=type):
            kind = "an integer" if type.is_integer else "a condition"
            return "a float" if type.is_float else kind
        case Static(object=None):
            return "None"
        case Static(object=held):
            return "a function" if callable(held) else f"a {held.__class__.__name__}"
    return {Tuple: "a tuple", View: "an array", Steps: "a range"}[value.__class__]


def number(value: Value) -> Number:
    if isinstance(value, Number):
        return value
    advice = "; a kernel computes with elements, as in x[i]" * isinstance(value, View)
    raise Refusal(f"expected a number, but this is {describe(value)}{advice}")


def leaves(value: Value) -> list[Value]:
    """What is not a tuple in a value, in order."""
    if not isinstance(value, Tuple):
        return [value]
    return [leaf for item in value.items for leaf in leaves(item)]


def with_leaves(value: Value, new: Sequence[Value]) -> Value:
    """The same tuples, around other leaves."""
    remaining = iter(new)

    def rebuild(old: Value) -> Value:
        if isinstance(old, Tuple):
            return Tuple(tuple(map(rebuild, old.items)))
        return next(remaining)

    return rebuild(value)


def listed(value: Value) -> str:
    """The text of a number, or of all those in a tuple."""
    if isinstance(value, Tuple):
        return value.text or ", ".join(map(listed, value.items))
    return number(value).text
