"""Which type a result has, and how a number takes another."""

from collections.abc import Sequence
from dataclasses import replace

from .program import Program
from .source import Refusal
from .values import (
    BOOL,
    FLOAT,
    FLOATS,
    INDEX,
    INT,
    INT64,
    Binds,
    Depends,
    Number,
    Type,
    Value,
    describe,
    literal,
    number,
)

_BYTE = Type("u8", weak=True)
_INTEGERS = "u8", "i8", "u16", "i16", "u32", "i32", "i64", "u64"


def cast(value: Number, type: Type) -> Number:
    """The number in a type that holds it, or rounds it. A literal stays one."""
    if value.is_constant and not value.type.is_bool:
        as_float = type.is_float and value.type.is_integer
        return literal(float(value.constant)) if as_float else value
    return typed(value, type)


def typed(value: Number, type: Type) -> Number:
    """As `cast`, but a literal too is given the type."""
    if (
        value.rounded
        and type.is_float
        and (value.type.is_integer or type.scalar != "f64")
    ):
        # As in `v - math.floor(v)`, which then needs no integer.
        return typed(value.rounded, type)
    if str(value.type) == str(type) and not (value.is_constant and type != BOOL):
        return replace(value, type=type)
    return replace(
        value,
        text=f"{type}({value.text})",
        type=type,
        binds=Binds.ATOM,
        depends=Depends.DATA,
        constant=None,
        is_element=False,
        rounded=None,
        formula=None,
    )


def holding(low: int, high: int, types: Sequence[Type]) -> Type | None:
    """The first of the types, or else the narrowest signed one, that holds a range."""
    for type in (*types, Type("i16"), Type("i32"), Type("i64"), Type("u64")):
        if type.range[0] <= low and high <= type.range[1]:
            return type
    return None


def _join_integers(values: Sequence[Number]) -> Type:
    low, high = min(v.low for v in values), max(v.high for v in values)
    if strong := [v.type for v in values if not v.type.weak]:
        # As in NumPy, but an exact integer that does not fit widens the result.
        bounds = [bound for type in strong for bound in type.range]
        if found := holding(min(low, *bounds), max(high, *bounds), strong):
            return found
        if {type.scalar for type in strong} <= {"u8", "u16", "u32", "u64"}:
            return Type("u64")
        raise Refusal("no type holds both integers; convert one, as in np.int64(v)")
    if high > INT64[1]:
        raise Refusal(f"{high} needs 64 bits without a sign; write np.uint64({high})")
    given = [v.type for v in values if not v.is_constant and not v.type.is_bool]
    if INT in given:
        return INT
    if INDEX in given or not given:
        # A GPU's index has 32 bits, and only sizes and axes are checked against that.
        safe = all(
            (v.type == INDEX and not v.is_constant) or v.fits(-(2**31), 2**31 - 1)
            for v in values
        )
        return INDEX if safe else INT
    found = holding(low, high, sorted(given, key=lambda t: _INTEGERS.index(t.scalar)))
    assert found
    return replace(found, weak=True)


def join(values: Sequence[Number]) -> Type:
    """The type in which numbers meet."""
    types = [value.type for value in values]
    if all(type.is_bool for type in types):
        return BOOL
    if not any(type.is_float for type in types):
        return _join_integers(values)
    strong = [type.scalar for type in types if type.is_float and not type.weak]
    found = Type(max(strong, key=FLOATS.index)) if strong else FLOAT
    return replace(found, is_complex=any(type.is_complex for type in types))


def union(values: Sequence[Number]) -> Type:
    """The type of a number that may be any of these."""
    type = join(values)

    def would_round(value: Number) -> bool:
        if value.type.is_float:
            return value.type.weak and not value.is_constant
        return not value.is_constant and not value.fits(-(2**24), 2**24)

    if type.is_float and type.scalar != "f64" and any(map(would_round, values)):
        return replace(FLOAT, is_complex=type.is_complex)
    return type


def element_among(values: Sequence[Number]) -> Type | None:
    """The type of the floats among them that are not Python's, if there are any."""
    types = (v.or_else if v.type.weak else v.type for v in values if v.type.is_float)
    return next(filter(None, types), None)


def held_in(program: Program, value: Number, type: Type) -> Number:
    """One of a union's numbers, checked to lose no digit in its type."""
    if not (type.is_float and value.type.is_integer):
        return value
    message = (
        "this integer is too large to take a float's place; make the other an "
        "integer too, as with lang.highest(np.int64) for math.inf"
    )
    limits = literal(-(2**53)), literal(2**53)
    return bounded(program, value, *limits, OverflowError, message)


def meet(values: Sequence[Number], type: Type) -> list[Number]:
    """Operands whose result the dialect then gives that type, or its parts that."""

    def wanted(value: Number) -> Type:
        return type if value.type.is_complex else type.part

    met = [cast(value, wanted(value)) for value in values]
    if type.is_float and any(v.type.is_float and not v.is_constant for v in values):
        # The dialect converts an integer that meets a float.
        return [
            old if old.type.is_integer and not old.rounded else new
            for old, new in zip(values, met, strict=True)
        ]
    if all(value.is_constant for value in met) and type != INDEX:
        met[0] = typed(met[0], wanted(met[0]))
    return met


def as_float(value: Number) -> Number:
    return value if value.type.is_float else cast(value, FLOAT)


def real_number(value: Value, what: str) -> Number:
    found = number(value)
    if found.type.is_complex:
        raise Refusal(f"{what} takes no complex number; take .real, .imag or abs()")
    return found


def integer(value: Value, what: str) -> Number:
    found = number(value)
    if found.type.is_float:
        raise Refusal(
            f"{what} must be an integer, but this is {describe(found)}; "
            "divide with //, or convert with int()"
        )
    if found.type.is_bool:
        return (
            literal(int(found.constant)) if found.is_constant else typed(found, _BYTE)
        )
    return found


def exact(program: Program, value: Number) -> Number:
    """A condition, or an integer of a NumPy type, as one of Python's."""
    value = integer(value, "")
    if value.type.scalar == "u64":
        message = "a kernel's int() holds 63 bits; apply % or >> to the np.uint64 first"
        value = bounded(
            program, value, literal(0), literal(INT64[1]), OverflowError, message
        )
        return typed(value, INT)
    return replace(value, type=replace(value.type, weak=True))


def bounded(
    program: Program,
    value: Number,
    low: Number,
    high: Number | None,
    kind: type[Exception],
    message: str,
) -> Number:
    """The integer, checked to lie from `low` to `high` unless that is proved."""
    above = value.low >= low.high or program.secures(
        value.form - low.form, kind, message
    )
    below = high is None or value.high <= high.low
    if high is not None and not below:
        below = program.secures(high.form - value.form, kind, message)
    least = max(value.low, low.low)
    most = value.high if high is None else min(value.high, high.high)
    if above and below:
        return replace(value, low=least, high=most)
    if value.is_constant and low.is_constant and (not high or high.is_constant):
        raise Refusal(message)
    # The bounds must fit the type too.
    wide = value if value.type.scalar in ("index", "u64") else typed(value, INT)
    low = literal(max(low.low, 0)) if wide.type.scalar == "u64" else low
    bounds = [low.text] if high is None or below else [low.text, high.text]
    check = "within" if len(bounds) == 2 else "at_least"
    text = program.check(check, [wide.text, *bounds], kind, message)
    return Number(text, wide.type, low=least, high=most, form=value.form)


def unsigned(program: Program, value: Number, type: Type) -> Number:
    """An operand, checked not to be negative if it is to become a u64."""
    if type.scalar != "u64":
        return value
    message = "a negative integer cannot meet an np.uint64"
    return bounded(program, value, literal(0), None, OverflowError, message)


def in_unsigned(program: Program, values: list[Number]) -> list[Number]:
    """Operands, of which Python's integers take any unsigned type among them.

    NumPy does that too, and a hash must go on wrapping in its own width.
    """
    strong = [value for value in values if not value.type.weak]
    type = join(strong) if strong else INT
    if type.scalar[0] != "u":
        return values
    name = f"np.uint{type.scalar[1:]}"
    weak = next((value for value in values if value.type.weak), None)
    if weak is None or weak.fits(*type.range):
        return values
    if weak.depends == Depends.DATA and weak.low < 0:
        # An element would widen the result in NumPy, and an int would not.
        raise Refusal(
            f"an {name} meets an integer that it may not hold; write {name}() around "
            f"that one to wrap, or int() around the {name} to be exact"
        )
    message = f"this integer does not fit the {name} that it meets"
    low, high = map(literal, type.range)
    most = high if high.low <= INT64[1] else None
    fitted = bounded(program, weak, low, most, OverflowError, message)
    return [fitted if value is weak else value for value in values]


def convert(program: Program, value: Number, type: Type) -> Number:
    """An explicit conversion to one of NumPy's types, which wraps or saturates."""
    if value.type.is_complex and not type.is_complex:
        raise Refusal("this would drop an imaginary part; take .real, .imag or abs()")
    if type.is_float:
        return typed(value, type)
    if not value.type.is_float and value.fits(*type.range):
        return typed(value, type)
    if value.is_constant:
        raise Refusal(f"{value.constant} does not fit in this type")
    return program.unknown(Number(f"{type}({value.text})", type))
