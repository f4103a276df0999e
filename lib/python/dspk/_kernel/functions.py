"""The functions of numbers, from Python, `math`, `cmath`, NumPy and `dspk.lang`."""

from __future__ import annotations

import builtins
import cmath
import functools
import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from .. import lang
from .arithmetic import binary, evaluate, negate
from .conditions import absolute, choose, extreme, logical, truth
from .conversions import (
    as_float,
    cast,
    convert,
    exact,
    integer,
    join,
    real_number,
    typed,
)
from .source import Refusal
from .values import (
    BOOL,
    FLOAT,
    INDEX,
    INT,
    Number,
    Static,
    Tuple,
    Type,
    Value,
    literal,
    number,
)

if TYPE_CHECKING:
    from .translator import Translator

Translation: TypeAlias = Callable[..., Value]

# Each takes the translator, and then the call's arguments.
FUNCTIONS: dict[Any, Translation] = {}


def translates(*functions: Any) -> Callable[[Translation], Translation]:
    def enter(translation: Translation) -> Translation:
        FUNCTIONS.update(dict.fromkeys(functions, translation))
        return translation

    return enter


def named(names: str) -> list[Any]:
    """Whichever functions of these names the modules have."""
    return [
        getattr(module, name)
        for module in (math, cmath, np, lang)
        for name in names.split()
        if hasattr(module, name)
    ]


def _elementary(text: str, arity: int, function: Any) -> Translation:
    def translate(t: Translator, *arguments: Value) -> Value:
        name = function.__name__
        if len(arguments) != arity:
            raise Refusal(f"in a kernel, {name}() takes {arity} arguments")
        values = [as_float(number(argument)) for argument in arguments]
        type = join(values)
        module = getattr(function, "__module__", "")
        if module == "cmath":
            type = replace(type, is_complex=True)
        if all(value.is_constant for value in values) and not hasattr(lang, name):
            with np.errstate(all="ignore"):
                return evaluate(lambda *x: np.asarray(function(*x)).item(), *values)
        if type.is_complex and (text not in ("exp", "log") or module == "math"):
            raise Refusal(
                f"{name}() takes no complex number; cmath.exp() and cmath.log() do"
            )
        values[0] = typed(values[0], type)
        return Number(f"{text}({', '.join(cast(v, type).text for v in values)})", type)

    return translate


for _text, _arity, _names in [
    *(
        (name, 1, name)
        for name in ["sqrt", "rsqrt", "exp", "exp2", "log2", "log10", "log1p"]
    ),
    *((name, 1, name) for name in ["sin", "cos", "tanh", "erf"]),
    *((f"@{name}", 1, name) for name in ["tan", "sinh", "cosh", "sinc"]),
    *((f"@{name}", 1, f"{name} arc{name[1:]}") for name in ("asin", "acos", "atan")),
    *((name, 2, name) for name in ("hypot", "copysign")),
    ("atan2", 2, "atan2 arctan2"),
    ("fma", 3, "fma"),
]:
    FUNCTIONS |= {each: _elementary(_text, _arity, each) for each in named(_names)}
FUNCTIONS[math.fmod] = _elementary("fmod", 2, math.fmod)
FUNCTIONS[math.fabs] = FUNCTIONS[np.fabs] = _elementary("abs", 1, math.fabs)


def _logarithm(function: Any) -> Translation:
    natural = _elementary("log", 1, function)

    def translate(t: Translator, x: Value, base: Value | None = None, /) -> Value:
        result = number(natural(t, x))
        if base is None:
            return result
        return binary(t.program, "/", result, number(natural(t, base)))

    return translate


FUNCTIONS |= {each: _logarithm(each) for each in named("log")}


def _operator(op: str) -> Translation:
    return lambda t, a, b, /: binary(t.program, op, number(a), number(b))


for _op, _functions in {
    "+": (operator.add, np.add),
    "-": (operator.sub, np.subtract),
    "*": (operator.mul, np.multiply),
    "/": (operator.truediv, np.divide),
    "//": (operator.floordiv, np.floor_divide),
    "%": (operator.mod, np.mod),
    "**": (operator.pow, builtins.pow, np.power),
}.items():
    translates(*_functions)(_operator(_op))


@translates(math.pow)
def _pow(t: Translator, a: Value, b: Value, /) -> Value:
    return binary(t.program, "**", as_float(real_number(a, "pow()")), number(b))


@translates(np.square)
def _square(t: Translator, a: Value, /) -> Value:
    return binary(t.program, "**", number(a), literal(2))


@translates(operator.neg, np.negative)
def _negative(t: Translator, a: Value, /) -> Value:
    return negate(t.program, number(a))


@translates(*named("radians deg2rad"))
def _radians(t: Translator, a: Value, /) -> Value:
    return binary(t.program, "*", number(a), literal(math.pi / 180))


@translates(*named("degrees rad2deg"))
def _degrees(t: Translator, a: Value, /) -> Value:
    return binary(t.program, "*", number(a), literal(180 / math.pi))


@translates(builtins.divmod)
def _divmod(t: Translator, a: Value, b: Value, /) -> Value:
    return Tuple(
        tuple(binary(t.program, op, number(a), number(b)) for op in ("//", "%"))
    )


@translates(builtins.abs, np.abs)
def _abs(t: Translator, a: Value, /) -> Value:
    return absolute(t.program, number(a))


@translates(np.sign)
def _sign(t: Translator, a: Value, /) -> Value:
    value = real_number(a, "sign()")
    if value.type.is_float:
        return Number(f"@sign({typed(value, value.type).text})", value.type)
    return _clip(t, value, literal(-1), literal(1))


def _extreme(op: str, floats: str) -> Translation:
    return lambda t, a, b, /: extreme(t.program, op, number(a), number(b), floats)


FUNCTIONS[np.minimum] = _extreme("min", "min")
FUNCTIONS[np.maximum] = _extreme("max", "max")
FUNCTIONS[np.fmin] = _extreme("min", "@fmin")
FUNCTIONS[np.fmax] = _extreme("max", "@fmax")


@translates(np.clip)
def _clip(t: Translator, a: Value, low: Value, high: Value, /) -> Value:
    result = number(a)
    for op, bound in (("max", low), ("min", high)):
        if bound != Static(None):
            result = extreme(t.program, op, result, number(bound), op)
    return result


@translates(np.where)
def _where(t: Translator, condition: Value, a: Value, b: Value, /) -> Value:
    return choose(t.program, truth(t.program, condition), number(a), number(b))


# Classes of floats.


def _test(function: Any, text: str, of_integers: bool) -> Translation:
    def translate(t: Translator, a: Value, /) -> Value:
        value = number(a)
        if value.is_constant:
            return evaluate(function, value)
        if not value.type.is_float:
            return literal(of_integers)
        if text == "@isinf" and value.type.is_complex:
            parts = (translate(t, part(t, value, name)) for name in ("re", "im"))
            return logical(t.program, "or", *map(number, parts))
        return t.program.unknown(Number(f"{text}({value.text})", BOOL))

    return translate


translates(*named("isnan"))(_test(cmath.isnan, "isnan", False))
translates(*named("isinf"))(_test(cmath.isinf, "@isinf", False))
translates(*named("isfinite"))(_test(cmath.isfinite, "isfinite", True))


# Rounding and conversion.


def _rounded(value: Number, how: str) -> Number:
    return Number(f"{how}({value.text})", value.type) if how else value


def _whole(function: Any, how: str) -> Translation:
    """These give one of Python's integers, and raise for NaN and infinity."""

    def translate(t: Translator, a: Value, /) -> Value:
        value = real_number(a, f"{function.__name__}()")
        if value.is_constant:
            return evaluate(function, value)
        if not value.type.is_float:
            return exact(t.program, value)
        rounded = _rounded(value, how)
        message = "NaN, infinity or a number beyond 64 bits cannot become an integer"
        text = t.program.check("whole", [rounded.text], ValueError, message)
        whole = t.program.unknown(Number(text, INT))
        return replace(whole, rounded=_rounded(value, how or "trunc"))

    return translate


FUNCTIONS[builtins.int] = _whole(int, "")
FUNCTIONS[math.trunc] = _whole(math.trunc, "")
FUNCTIONS[math.floor] = _whole(math.floor, "floor")
FUNCTIONS[math.ceil] = _whole(math.ceil, "ceil")
FUNCTIONS[builtins.round] = _whole(round, "round")


def _rounding(function: Any, how: str) -> Translation:
    """NumPy's give a float."""
    of_floats = _elementary(how, 1, function)
    return lambda t, a, /: of_floats(t, a) if number(a).type.is_float else a


for _how, _function in [
    *((name, getattr(np, name)) for name in ("floor", "ceil", "trunc", "round")),
    ("round", np.rint),
]:
    FUNCTIONS[_function] = _rounding(_function, _how)


@translates(lang.index)
def _index(t: Translator, a: Value, /) -> Value:
    value = real_number(a, "index()")
    value = value.rounded if value.rounded and value.type.is_integer else value
    if not value.type.is_float:
        return exact(t.program, value)
    return t.program.unknown(Number(f"index({value.text})", INDEX))


@translates(builtins.float)
def _float(t: Translator, a: Value, /) -> Value:
    if isinstance(a, Static) and isinstance(a.object, str):
        return evaluate(float, replace(literal(0), constant=a.object))
    return cast(real_number(a, "float()"), FLOAT)


@translates(builtins.bool, np.bool_)
def _bool(t: Translator, a: Value, /) -> Value:
    return truth(t.program, a)


@translates(lang.real)
def _real(t: Translator, a: Value, /) -> Value:
    return convert(t.program, number(a), t.program.real)


def type_named(t: Translator, value: Value) -> Type:
    """The type that a `dtype` argument names."""
    held = value.object if isinstance(value, Static) else value
    if isinstance(held, Type):
        return held
    if held is lang.real:
        return t.program.real
    try:
        return Type.of(np.dtype(held))  # type: ignore[arg-type]
    except TypeError:
        raise Refusal("expected a type, such as np.int32, real or x.dtype") from None


def _conversion(t: Translator, a: Value, /, *, to: Any) -> Value:
    return convert(t.program, number(a), type_named(t, Static(to)))


for _char in "bBhHiIlLqQfdFD":
    _type = np.dtype(_char).type
    FUNCTIONS[_type] = functools.partial(_conversion, to=_type)


# Complex numbers.


def part(t: Translator, a: Value, name: str) -> Number:
    """The real ("re") or imaginary ("im") part."""
    value = number(a)
    if value.is_constant:
        return evaluate(operator.attrgetter("real" if name == "re" else "imag"), value)
    if not value.type.is_complex:
        return value if name == "re" else cast(literal(0), value.type)
    # The dialect may know that a part is 0, and then gives a literal.
    inner = value.text if value.text[0] == "%" else f"{value.type}({value.text})"
    return Number(f"{name}({inner})", value.type.part)


FUNCTIONS[np.real] = lambda t, a, /: part(t, a, "re")
FUNCTIONS[np.imag] = lambda t, a, /: part(t, a, "im")


@translates(np.conj)
def conjugate(t: Translator, a: Value, /) -> Value:
    value = number(a)
    if value.is_constant:
        return literal(value.constant.conjugate())
    return Number(f"conj({value.text})", value.type) if value.type.is_complex else value


@translates(builtins.complex)
def _complex(t: Translator, re: Value, im: Value | None = None, /) -> Value:
    if im is None and number(re).type.is_complex:
        return re
    parts = [real_number(each, "complex()") for each in (re, im or literal(0))]
    if all(each.is_constant for each in parts):
        return evaluate(complex, *parts)
    type = join([*map(as_float, parts)])
    texts = ", ".join(cast(each, type).text for each in parts)
    return Number(f"complex({texts})", replace(type, is_complex=True))


@translates(cmath.phase, np.angle)
def _phase(t: Translator, a: Value, /) -> Value:
    value = as_float(number(a))
    return Number(f"arg({typed(value, value.type).text})", value.type.part)


@translates(lang.cis)
def _cis(t: Translator, a: Value, /) -> Value:
    value = as_float(real_number(a, "cis()"))
    text = f"cis({typed(value, value.type).text})"
    return Number(text, replace(value.type, is_complex=True))


@translates(cmath.rect)
def _rect(t: Translator, radius: Value, angle: Value, /) -> Value:
    return binary(t.program, "*", number(radius), number(_cis(t, angle)))


@translates(lang.norm)
def _norm(t: Translator, a: Value, /) -> Value:
    value = number(a)
    if not value.type.is_complex:
        return _square(t, value)
    return Number(f"norm({typed(value, value.type).text})", value.type.part)


# Bits and limits.


def _sized(t: Translator, a: Value, what: str) -> Number:
    """A number whose bits matter, so whose width must be plain."""
    value = real_number(a, what)
    if value.type.weak and not (value.is_element or value.type.is_float):
        raise Refusal(f"{what} needs an integer's width; convert, as in np.uint32(v)")
    return typed(value, t.concrete(value.type))


def _count(name: str) -> Translation:
    def translate(t: Translator, a: Value, /) -> Value:
        value = _sized(t, integer(a, f"the argument of {name}()"), f"{name}()")
        count = Number(f"i32({name}({value.text}))", Type("i32", weak=True))
        return t.program.unknown(replace(count, low=0, high=64))

    return translate


FUNCTIONS |= {getattr(lang, name): _count(name) for name in ("popcount", "clz", "ctz")}


@translates(lang.bitcast)
def _bitcast(t: Translator, a: Value, dtype: Value, /) -> Value:
    type = t.concrete(type_named(t, dtype))
    text = f"bitcast({_sized(t, a, 'bitcast()').text}, {type})"
    return t.program.unknown(Number(text, type))


@translates(lang.key)
def _key(t: Translator, a: Value, /) -> Value:
    value = _sized(t, a, "key()")
    type = Type(f"u{value.type.scalar[1:]}")
    return t.program.unknown(Number(f"key({value.text})", type))


@translates(lang.from_key)
def _from_key(t: Translator, a: Value, dtype: Value, /) -> Value:
    type = t.concrete(type_named(t, dtype))
    return t.program.unknown(
        Number(f"from_key({integer(a, 'a key').text}, {type})", type)
    )


def _information(function: Any) -> Translation:
    def translate(t: Translator, dtype: Value, /) -> Value:
        try:
            return Static(function(t.concrete(type_named(t, dtype)).dtype))
        except ValueError as error:
            raise Refusal(str(error)) from None

    return translate


FUNCTIONS |= {each: _information(each) for each in (np.finfo, np.iinfo)}


def _limit(name: str) -> Translation:
    def translate(t: Translator, dtype: Value, /) -> Value:
        type = type_named(t, dtype).part
        if type.is_float:
            return Number(f"{name}({type})", type)
        if name not in ("lowest", "highest"):
            raise Refusal(f"{name}() takes a type of floats")
        return literal(type.range[name == "highest"])

    return translate


for _name in ("lowest", "highest", "epsilon", "tiny"):
    FUNCTIONS[getattr(lang, _name)] = _limit(_name)
