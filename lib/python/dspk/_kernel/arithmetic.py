"""Python's operators on numbers."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .conversions import (
    as_float,
    bounded,
    cast,
    holding,
    in_unsigned,
    integer,
    join,
    meet,
    real_number,
    typed,
)
from .facts import Form
from .program import Program
from .source import Refusal
from .values import (
    BOOL,
    INDEX,
    INT,
    INT64,
    Binds,
    Depends,
    Number,
    Type,
    literal,
)

# Each with its Python function, and its text and precedence in the dialect.
_OPERATORS: dict[str, tuple[Callable[[Any, Any], Any], str, Binds]] = {
    "+": (operator.add, "+", Binds.SUM),
    "-": (operator.sub, "-", Binds.SUM),
    "*": (operator.mul, "*", Binds.PRODUCT),
    "/": (operator.truediv, "/", Binds.PRODUCT),
    "//": (operator.floordiv, "floordiv", Binds.PRODUCT),
    "%": (operator.mod, "mod", Binds.PRODUCT),
    "**": (operator.pow, "**", Binds.POWER),
    "<<": (operator.lshift, "<<", Binds.SHIFT),
    ">>": (operator.rshift, ">>", Binds.SHIFT),
    "&": (operator.and_, "&", Binds.BIT_AND),
    "^": (operator.xor, "^", Binds.BIT_XOR),
    "|": (operator.or_, "|", Binds.BIT_OR),
}
# The dialect multiplies out whole powers up to this one.
_HIGHEST_POWER = 16
_BY_ZERO = "integer division or modulo by zero"
_I32 = Type("i32", weak=True)
_TOO_WIDE = (
    "this needs more than 64 bits; convert an operand with float() or np.uint64()"
)


def evaluate(function: Callable[..., Any], *values: Number) -> Number:
    """Python's own result for constants."""
    try:
        return literal(function(*(value.constant for value in values)))
    except (ArithmeticError, TypeError, ValueError) as error:
        raise Refusal(f"{type(error).__name__}: {error}") from None


def _infix(op: str, a: Number, b: Number, type: Type) -> Number:
    _, text, binds = _OPERATORS[op]
    left = a.within(binds + (op == "**"))
    return Number(f"{left} {text} {b.within(binds + 1)}", type, binds)


def _power_of_float(a: Number, b: Number, type: Type) -> Number:
    if b.is_constant and not b.type.is_complex:
        if abs(b.constant) <= _HIGHEST_POWER and b.constant % 1 == 0:
            if b.constant == 0:
                return typed(literal(1.0), type)
            return _infix("**", typed(a, type), literal(int(b.constant)), type)
        if b.constant == 0.5 and not type.is_complex:
            return Number(f"sqrt({typed(a, type).text})", type)
    if type.is_complex:
        a, b = typed(a, type), cast(b, type)
        return Number(f"@complex_power({a.text}, {b.text})", type)
    return Number(f"pow({cast(a, type).text}, {cast(b, type).text})", type)


def _of_floats(op: str, a: Number, b: Number) -> Number:
    if op not in ("+", "-", "*", "/", "//", "%", "**"):
        advice = "; for a power write **" if op == "^" else ""
        raise Refusal(f"{op} takes integers{advice}")
    type = join([as_float(a), as_float(b)])
    if op == "**":
        return _power_of_float(a, b, type)
    if op in ("//", "%"):
        a, b = (cast(real_number(each, op), type) for each in (a, b))
    if op == "//":
        return Number(f"@floor_divide({a.text}, {b.text})", type)
    left, right = meet([a, b], type)
    return _infix(op, left, right, type)


def _of_numpy_integers(program: Program, op: str, a: Number, b: Number) -> Number:
    """These wrap, as NumPy's do."""
    type = a.type if op in ("<<", ">>") and not a.type.weak else join([a, b])
    if op in ("<<", ">>"):
        most = literal(int(type.scalar[1:]) - 1)
        message = f"a shift of this type is by 0 to {most.text} bits"
        b = bounded(program, b, literal(0), most, ValueError, message)
    a, b = typed(a, type), cast(b, type)
    if op in ("//", "%") and not b.low > 0:
        b = _divisor(program, typed(b, type))
    result = Number(f"{type}({_infix(op, a, b, type).text})", type)
    masks = [v.high for v in (a, b) if v.low >= 0 and op == "&"]
    if masks or (op == "%" and b.low > 0):
        result = replace(result, low=0, high=min(masks or [b.high - 1]))
    elif op == ">>" and a.low >= 0:
        result = replace(result, low=0, high=a.high >> b.low)
    return program.unknown(result)


def _divisor(program: Program, b: Number) -> Number:
    if b.low == b.high == 0:
        raise Refusal(_BY_ZERO)
    if b.high < 0:
        return b
    text = program.check("divisor", [b.text], ZeroDivisionError, _BY_ZERO)
    return replace(b, text=text, binds=Binds.ATOM)


def _exactly(op: str, a: Number, b: Number, low: int, high: int) -> Number:
    """The operation, in a type that holds its operands and every result."""
    depends = max(a.depends, b.depends)
    if op == "*" and any(v.is_constant and abs(v.constant) >= 2**31 for v in (a, b)):
        # Such a factor is a hash's, and no subscript's.
        depends = Depends.DATA

    def is_small(v: Number) -> bool:
        return (v.type == INDEX and not v.is_constant) or v.fits(-(2**16), 2**16)

    of_indices = INDEX in [v.type for v in (a, b) if not v.is_constant]
    if op in ("+", "-", "*", "//", "%") and (
        depends < Depends.DATA or (of_indices and is_small(a) and is_small(b))
    ):
        result = replace(_infix(op, a, b, INDEX), depends=depends)
    elif holding(min(low, a.low, b.low), max(high, a.high, b.high), [_I32]) == _I32:
        result = _infix(op, cast(a, _I32), cast(b, _I32), _I32)
        if op in ("*", "<<"):
            # This tells the dialect that it has not wrapped.
            result = Number(f"i32({result.text})", _I32)
    elif op in ("+", "-") and {a.type, b.type} == {INDEX, INT}:
        # In a subscript, the compiler then sees which elements are neighbours.
        result = _infix(op, a, b, INT)
    else:
        result = _infix(op, cast(a, INT), cast(b, INT), INT)
    if low < INT64[0] or high > INT64[1]:
        # Only a sum can wrap: products are checked, and so are indices.
        wraps = result.type == INT and op != "*"
        low, high = INT64 if wraps else (max(low, INT64[0]), min(high, INT64[1]))
    if op in ("+", "-") and result.type == INT and (text := _shifted(op, a, b)):
        result = replace(result, shifted=(result.text, text))
    return replace(result, low=low, high=high)


def _shifted(op: str, a: Number, b: Number) -> str | None:
    """The sum in `index`, if only one of its terms may be too wide for that."""

    def is_narrow(v: Number) -> bool:
        return (
            v.type == INDEX
            and v.depends < Depends.DATA
            and (not v.is_constant or v.fits(-(2**16), 2**16))
        )

    def term(v: Number) -> str:
        if is_narrow(v):
            return v.within(Binds.PRODUCT)
        return f"({v.as_index})" if v.as_index else f"index({v.text})"

    wide = [v for v in (a, b) if not is_narrow(v)]
    if len(wide) != 1 or wide[0].is_constant or wide[0].type.scalar == "u64":
        return None
    return f"{term(a)} {op} {term(b)}"


def _corners(function: Callable[[int, int], int], a: Number, b: Number) -> list[int]:
    return sorted(function(p, q) for p in (a.low, a.high) for q in (b.low, b.high))


def _polynomial(program: Program, op: str, a: Number, b: Number) -> Number:
    if b.is_constant and b.constant == (op == "*"):
        return a
    if a.is_constant and a.constant == (op == "*") and op != "-":
        return b
    function = _OPERATORS[op][0]
    low, *_, high = _corners(function, a, b)
    result = _exactly(op, a, b, low, high)
    form: Form = function(a.form, b.form)
    may_overflow = (
        op == "*" and result.type == INT and (low < INT64[0] or high > INT64[1])
    )
    limits = form - INT64[0], -form + INT64[1]
    if may_overflow and not (
        len(form.symbols) == 1
        and form.is_linear
        and all(program.secures(each, OverflowError, _TOO_WIDE) for each in limits)
    ):
        text = program.check("product", [a.text, b.text], OverflowError, _TOO_WIDE)
        result = replace(result, text=text, binds=Binds.ATOM)
    if result.depends < Depends.DATA and not form.symbols:
        return literal(form.constant)
    return program.computed(replace(result, form=form))


def _divide(program: Program, op: str, a: Number, b: Number) -> Number:
    if not (b.low > 0 or program.proves(b.form - 1)):
        # The dialect divides indices only by what is positive.
        is_size = b.depends == Depends.SIZES and program.proves(b.form)
        if is_size and program.secures(b.form - 1, ZeroDivisionError, _BY_ZERO):
            return _divide(program, op, a, b)
        result = _infix(op, typed(a, INT), _divisor(program, typed(b, INT)), INT)
        result = program.unknown(result)
        (symbol,) = result.form.symbols
        if op == "%":
            below = b.form - 1 - result.form
            program.note(symbol, (-b.form,), (result.form, below))
        return result

    b = replace(b, low=max(b.low, 1), high=max(b.high, 1))
    low, *_, high = _corners(operator.floordiv, a, b)
    quotient = program.unknown(_exactly("//", a, b, low, high), ("//", a.form, b.form))
    rest = a.form - quotient.form * b.form
    (symbol,) = quotient.form.symbols
    facts = rest, b.form - 1 - rest
    program.note(symbol, *([facts] if b.is_constant else [(-b.form,), facts]))
    if op == "//":
        return quotient
    return replace(_exactly("%", a, b, 0, b.high - 1), form=rest)


def _shift(program: Program, op: str, a: Number, b: Number) -> Number:
    if b.is_constant and 0 <= b.constant < 63:
        power = literal(2**b.constant)
        return binary(program, "*" if op == "<<" else "//", a, power)
    if op == "<<":
        message = "a left shift is by 0 to 62 bits"
        b = bounded(program, b, literal(0), literal(62), ValueError, message)
        power = _infix("<<", typed(literal(1), INT), cast(b, INT), INT)
        power = program.unknown(replace(power, low=2**b.low, high=2**b.high))
        return binary(program, "*", a, power)
    b = bounded(program, b, literal(0), None, ValueError, "negative shift count")
    if b.high > 63:
        b = Number(f"min({typed(b, INT).text}, 63)", INT)
    result = _infix(">>", typed(a, INT), cast(b, INT), INT)
    return program.unknown(replace(result, low=min(a.low, 0), high=max(a.high, 0)))


def _bitwise(program: Program, op: str, a: Number, b: Number) -> Number:
    if op == "&" and a.is_constant:
        a, b = b, a
    is_mask = op == "&" and b.is_constant and 0 <= b.low < 2**62
    if is_mask and b.low & (b.low + 1) == 0 and a.depends < Depends.DATA:
        return _divide(program, "%", a, literal(b.low + 1))
    bits = max(bound.bit_length() for v in (a, b) for bound in (v.low, v.high))
    low, high = -(2**bits) * (min(a.low, b.low) < 0), 2**bits - 1
    masks = [v for v in (a, b) if op == "&" and (v.low >= 0 or program.proves(v.form))]
    if masks:
        low, high = 0, min(v.high for v in masks)
    result = program.unknown(_exactly(op, a, b, low, high))
    for mask in masks:
        (symbol,) = result.form.symbols
        program.note(symbol, (-mask.form - 1,), (mask.form - result.form,))
    return result


def _power(program: Program, a: Number, b: Number) -> Number:
    if b.is_constant and 0 <= b.constant <= _HIGHEST_POWER:
        result = literal(1)
        for _ in range(b.constant):
            result = binary(program, "*", result, a)
        return result
    if b.is_constant and b.constant < 0:
        return _of_floats("**", a, b)
    if a.constant == -1:
        odd = binary(program, "%", b, literal(2))
        return binary(program, "-", literal(1), binary(program, "*", odd, literal(2)))
    if a.is_constant and a.constant > 1 and a.constant.bit_count() == 1:
        bits = binary(program, "*", b, literal(a.constant.bit_length() - 1))
        return binary(program, "<<", literal(1), bits)
    raise Refusal(
        f"an integer's power needs a constant exponent up to {_HIGHEST_POWER}, or a "
        "base of -1, 2, 4 and so on; for a float, write float(base) ** exponent"
    )


def binary(program: Program, op: str, a: Number, b: Number) -> Number:
    if a.is_constant and b.is_constant:
        # Python would take its time over 9 ** 9 ** 9.
        grows = op == "<<" or (op == "**" and abs(a.constant) > 1)
        if grows and a.type.is_integer and b.type.is_integer and b.constant > 1024:
            raise Refusal(_TOO_WIDE)
        return evaluate(_OPERATORS[op][0], a, b)
    if op == "/" or a.type.is_float or b.type.is_float:
        return _of_floats(op, a, b)
    if a.type.is_bool and b.type.is_bool and op in ("&", "|", "^"):
        return program.unknown(_infix(op, a, b, BOOL))
    a, b = integer(a, op), integer(b, op)
    if op == "**":
        return _power(program, a, b)
    if (
        any(v.type.weak and v.low > INT64[1] for v in (a, b))
        and a.type.weak == b.type.weak
    ):
        raise Refusal(_TOO_WIDE)
    if op not in ("<<", ">>"):
        a, b = in_unsigned(program, [a, b])
    if not join([a, b]).weak:
        return _of_numpy_integers(program, op, a, b)
    if op in ("+", "-", "*"):
        return _polynomial(program, op, a, b)
    if op in ("//", "%"):
        return _divide(program, op, a, b)
    return (_shift if op in ("<<", ">>") else _bitwise)(program, op, a, b)


def negate(program: Program, a: Number) -> Number:
    if a.is_constant:
        return evaluate(operator.neg, a)
    if a.type.is_float:
        return Number(f"-{a.within(Binds.POWER)}", a.type, Binds.SIGN)
    return binary(program, "-", literal(0), a)


def invert(program: Program, a: Number) -> Number:
    if a.type.is_bool:
        raise Refusal("~ takes an integer; for a condition write `not`")
    a = integer(a, "the operand of ~")
    if a.type.weak:
        return binary(program, "-", literal(-1), a)
    return program.unknown(Number(f"{a.type}(~{a.within(Binds.SIGN)})", a.type))
