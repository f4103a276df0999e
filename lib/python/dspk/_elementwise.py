"""The array API standard's functions that work element by element.

Python's own `abs`, `pow` and `round` are out of reach in this module.
"""

from typing import Any, Protocol

from . import _native
from ._call import ArrayLike, Call
from ._computing import Operand, compute

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "ceil",
    "clip",
    "conj",
    "copysign",
    "cos",
    "cosh",
    "divide",
    "equal",
    "exp",
    "expm1",
    "floor",
    "floor_divide",
    "greater",
    "greater_equal",
    "hypot",
    "imag",
    "isfinite",
    "isinf",
    "isnan",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "real",
    "reciprocal",
    "remainder",
    "round",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "trunc",
    "where",
]


class Unary(Protocol):
    def __call__(
        self, x: Operand, /, *, out: Any = None, device: str | None = None
    ) -> Any: ...


class Binary(Protocol):
    def __call__(
        self, x1: Operand, x2: Operand, /, *, out: Any = None, device: str | None = None
    ) -> Any: ...


def _describe(function: Any, name: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = (
        f"The array API standard's {name}, element by element.\n\n"
        "`out` is an array to store the result in, and may be an operand."
    )


def _unary(name: str) -> Unary:
    code = _native.operations[name]

    def function(x: Operand, /, *, out: Any = None, device: str | None = None) -> Any:
        return compute(code, (x,), out, device)

    _describe(function, name)
    return function


def _binary(name: str) -> Binary:
    code = _native.operations[name]

    def function(
        x1: Operand, x2: Operand, /, *, out: Any = None, device: str | None = None
    ) -> Any:
        return compute(code, (x1, x2), out, device)

    _describe(function, name)
    return function


abs = _unary("abs")
acos = _unary("acos")
acosh = _unary("acosh")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atanh = _unary("atanh")
bitwise_invert = _unary("bitwise_invert")
ceil = _unary("ceil")
conj = _unary("conj")
cos = _unary("cos")
cosh = _unary("cosh")
exp = _unary("exp")
expm1 = _unary("expm1")
floor = _unary("floor")
isfinite = _unary("isfinite")
isinf = _unary("isinf")
isnan = _unary("isnan")
log = _unary("log")
log10 = _unary("log10")
log1p = _unary("log1p")
log2 = _unary("log2")
logical_not = _unary("logical_not")
negative = _unary("negative")
positive = _unary("positive")
reciprocal = _unary("reciprocal")
round = _unary("round")
sign = _unary("sign")
signbit = _unary("signbit")
sin = _unary("sin")
sinh = _unary("sinh")
sqrt = _unary("sqrt")
square = _unary("square")
tan = _unary("tan")
tanh = _unary("tanh")
trunc = _unary("trunc")

add = _binary("add")
atan2 = _binary("atan2")
bitwise_and = _binary("bitwise_and")
bitwise_left_shift = _binary("bitwise_left_shift")
bitwise_or = _binary("bitwise_or")
bitwise_right_shift = _binary("bitwise_right_shift")
bitwise_xor = _binary("bitwise_xor")
copysign = _binary("copysign")
divide = _binary("divide")
equal = _binary("equal")
floor_divide = _binary("floor_divide")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
hypot = _binary("hypot")
less = _binary("less")
less_equal = _binary("less_equal")
logaddexp = _binary("logaddexp")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
maximum = _binary("maximum")
minimum = _binary("minimum")
multiply = _binary("multiply")
nextafter = _binary("nextafter")
not_equal = _binary("not_equal")
pow = _binary("pow")
remainder = _binary("remainder")
subtract = _binary("subtract")


def where(
    condition: Operand,
    x1: Operand,
    x2: Operand,
    /,
    *,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """The elements of `x1` where the condition is true, and else those of `x2`."""
    return compute(_native.operations["where"], (condition, x1, x2), out, device)


def clip(
    x: Operand,
    /,
    min: Operand | None = None,
    max: Operand | None = None,
    *,
    out: Any = None,
    device: str | None = None,
) -> Any:
    """As numpy.clip: the types of the bounds count towards that of the result."""
    if min is not None and max is not None:
        return compute(_native.operations["clip"], (x, min, max), out, device)
    if max is not None:
        return minimum(x, max, out=out, device=device)
    return maximum(x, x if min is None else min, out=out, device=device)


def real(x: ArrayLike, /) -> Any:
    """A view of the real parts."""
    call = Call(None, x)
    return call.result(call.arrays[0].real)


def imag(x: ArrayLike, /) -> Any:
    """A view of the imaginary parts of a complex array."""
    call = Call(None, x)
    return call.result(call.arrays[0].imag)
