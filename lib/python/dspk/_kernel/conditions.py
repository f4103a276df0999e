"""Comparisons, logic, and choices between numbers."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from .arithmetic import evaluate, negate
from .conversions import (
    cast,
    element_among,
    held_in,
    integer,
    join,
    meet,
    real_number,
    union,
    unsigned,
)
from .facts import equal
from .program import Program
from .values import (
    BOOL,
    INDEX,
    INT64,
    Binds,
    Depends,
    Number,
    Saying,
    Type,
    Value,
    literal,
    number,
)

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_OPPOSITES = {"<": ">=", "<=": ">", "==": "!=", "!=": "==", ">=": "<", ">": "<="}


def _saying(program: Program, op: str, a: Number, b: Number) -> Saying:
    gap = a.form - b.form
    if op == "==":
        return Saying(equal(a.form, b.form))
    if op == "!=":
        # As in `if i != 0`, where i is not negative.
        facts = tuple(side - 1 for side in (gap, -gap) if program.proves(side))
        return Saying(facts, not facts and bool(gap.symbols - program.data))
    return Saying(((gap if op[0] == ">" else -gap) - ("=" not in op),))


def _common(program: Program, values: list[Number]) -> list[Number]:
    """The numbers in one type, which changes none of the integers."""
    type = join(values)
    return meet([unsigned(program, value, type) for value in values], type)


def compare(program: Program, op: str, a: Number, b: Number) -> Number:
    if a.is_constant and b.is_constant:
        return evaluate(_COMPARISONS[op], a, b)
    if op not in ("==", "!="):
        a, b = real_number(a, op), real_number(b, op)
    result = Number("", BOOL, Binds.COMPARISON)
    if not (a.type.is_float or b.type.is_float):
        a, b = integer(a, op), integer(b, op)
        if any(v.is_constant and v.low > INT64[1] for v in (a, b)) and (
            a.high < b.low or b.high < a.low
        ):
            return literal(_COMPARISONS[op](a.low, b.low))
        result = replace(
            result,
            if_true=_saying(program, op, a, b),
            if_false=_saying(program, _OPPOSITES[op], a, b),
            # The dialect's `where` takes no !=.
            depends=max(a.depends, b.depends) if op != "!=" else Depends.DATA,
        )
    if result.depends == Depends.DATA:
        a, b = _common(program, [a, b])
    text = f"{a.within(Binds.BIT_OR)} {op} {b.within(Binds.BIT_OR)}"
    return _condition(program, replace(result, text=text))


def _condition(program: Program, result: Number) -> Number:
    """Its symbol is no size's, even if it depends on sizes alone."""
    flag = program.unknown(replace(result, depends=Depends.DATA))
    return replace(flag, depends=result.depends)


def truth(program: Program, value: Value) -> Number:
    found = number(value)
    return found if found.type.is_bool else compare(program, "!=", found, literal(0))


def opposite(program: Program, a: Number) -> Number:
    if a.is_constant:
        return literal(not a.constant)
    result = Number(f"not {a.within(Binds.NOT)}", BOOL, Binds.NOT)
    return _condition(program, replace(result, if_true=a.if_false, if_false=a.if_true))


def logical(program: Program, op: str, a: Number, b: Number) -> Number:
    """`a and b`, or `a or b`, of conditions."""
    if a.is_constant:
        return b if a.constant == (op == "and") else a
    binds = Binds.AND if op == "and" else Binds.OR
    result = Number(f"{a.within(binds)} {op} {b.within(binds + 1)}", BOOL, binds)
    if op == "or":
        unsaid = _one_of(program, a.if_true + b.if_true)
        result = replace(result, if_true=unsaid, if_false=a.if_false + b.if_false)
        return _condition(program, result)
    unsaid = _one_of(program, a.if_false + b.if_false)
    depends = Depends.DATA if b.is_constant else max(a.depends, b.depends)
    result = replace(
        result, if_true=a.if_true + b.if_true, if_false=unsaid, depends=depends
    )
    return _condition(program, result)


def _one_of(program: Program, both: Saying) -> Saying:
    """Facts cannot say that one of two things holds."""
    is_of_indices = any(fact.symbols - program.data for fact in both.facts)
    return Saying((), both.is_partial or is_of_indices)


def either(
    program: Program, result: Number, condition: Number, a: Number, b: Number
) -> Number:
    """`result`, known to be `a` if the condition holds and `b` otherwise."""
    if result.type.is_float:
        return result
    low, high = min(a.low, b.low), max(a.high, b.high)
    result = program.unknown(replace(result, low=low, high=high))
    (symbol,) = result.form.symbols
    program.note(
        symbol,
        condition.if_true.facts + equal(result.form, a.form),
        condition.if_false.facts + equal(result.form, b.form),
    )
    return result


def _selected(
    program: Program,
    values: list[Number],
    pick: Callable[[Number, Number, Type], Number],
) -> Number:
    """One of two numbers, which is not rounded unless it then meets an element."""
    type, usual = union(values), join([v.rounded or v for v in values])
    a, b = (held_in(program, value, type) for value in values)
    result = pick(a, b, type)
    if type.is_float and usual.is_float and not usual.weak and type.weak:
        result = replace(result, rounded=pick(values[0], values[1], usual))
    return replace(result, or_else=element_among(values) if type.weak else None)


def choose(program: Program, condition: Number, a: Number, b: Number) -> Number:
    if condition.is_constant:
        return a if condition.constant else b

    def pick(a: Number, b: Number, type: Type) -> Number:
        sides = [a, b]
        if not type.is_bool:
            sides = meet([unsigned(program, side, type) for side in sides], type)
        then, otherwise = (side.within(Binds.OR) for side in sides)
        text = f"{condition.within(Binds.OR)} ? {then} : {otherwise}"
        return Number(text, type, Binds.CHOICE)

    return either(program, _selected(program, [a, b], pick), condition, a, b)


def extreme(program: Program, op: str, a: Number, b: Number, floats: str) -> Number:
    """The "min" or "max" of two numbers. `floats` names the function for floats."""
    a, b = real_number(a, op), real_number(b, op)
    type = join([a, b])
    if type.is_float:
        if a.is_constant and b.is_constant and a.constant == a.constant:
            keeps = floats in ("@smaller", "@larger") or b.constant == b.constant
            if keeps:
                return evaluate(min if op == "min" else max, a, b)

        def pick(a: Number, b: Number, type: Type) -> Number:
            return Number(f"{floats}({cast(a, type).text}, {cast(b, type).text})", type)

        # Python's give one of their arguments, and NumPy's convert both.
        is_pythons = floats in ("@smaller", "@larger")
        return _selected(program, [a, b], pick) if is_pythons else pick(a, b, type)
    if a.is_constant and b.is_constant:
        return evaluate(min if op == "min" else max, a, b)
    if type.is_bool:
        return logical(program, "and" if op == "min" else "or", a, b)

    a, b = integer(a, op), integer(b, op)
    depends = max(a.depends, b.depends)
    # What is not negative if `a` is the answer.
    gap = (b.form - a.form) * (1 if op == "min" else -1)
    if depends < Depends.DATA and (program.proves(gap) or program.proves(-gap)):
        return a if program.proves(gap) else b
    left, right = (a, b) if depends < Depends.DATA else _common(program, [a, b])
    bound = min if op == "min" else max
    result = Number(
        f"{op}({left.text}, {right.text})",
        INDEX if depends < Depends.DATA else type,
        depends=depends,
        low=bound(a.low, b.low),
        high=bound(a.high, b.high),
    )
    result = program.unknown(result, (op, a.form, b.form))
    (symbol,) = result.form.symbols
    sign = 1 if op == "min" else -1
    program.note(symbol, tuple((v.form - result.form) * sign for v in (a, b)))
    program.note(symbol, *(((result.form - v.form) * sign,) for v in (a, b)))
    return result


def absolute(program: Program, a: Number) -> Number:
    if a.is_constant:
        return evaluate(abs, a)
    if a.type.is_float:
        return Number(f"abs({a.text})", a.type.part)
    a = integer(a, "abs")
    if a.low >= 0:
        return a
    opposed = negate(program, a)
    if not a.type.weak:
        return program.unknown(Number(f"abs({a.text})", a.type))
    result = Number(
        f"abs({cast(a, opposed.type).text})",
        opposed.type,
        depends=a.depends,
        low=0,
        high=max(-a.low, a.high),
    )
    result = program.unknown(result, ("abs", a.form))
    (symbol,) = result.form.symbols
    program.note(symbol, (result.form - a.form, result.form + a.form))
    program.note(symbol, (a.form - result.form,), (-a.form - result.form,))
    return result
