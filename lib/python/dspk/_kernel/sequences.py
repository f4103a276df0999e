"""The functions that take or give several values: ranges, folds and scratch."""

from __future__ import annotations

import ast
import builtins
import functools
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from .. import lang
from . import arrays, folds, steps
from .arithmetic import binary
from .conditions import choose, compare, extreme, logical, truth
from .conversions import bounded, integer
from .functions import FUNCTIONS, Translation, translates, type_named
from .source import Refusal
from .values import (
    Binds,
    Depends,
    Method,
    Number,
    Static,
    Steps,
    Tuple,
    Type,
    Value,
    View,
    describe,
    literal,
    number,
)

if TYPE_CHECKING:
    from .translator import Translator

FUNCTIONS[builtins.range] = lambda t, *bounds: steps.steps_in_range(t.program, *bounds)
FUNCTIONS[builtins.reversed] = lambda t, over, /: steps.reverse(t.program, over)
FUNCTIONS[builtins.enumerate] = lambda t, over, /, start=None: steps.enumerated(
    t.program, over, start
)


@translates(builtins.zip)
def _zip(
    t: Translator, first: Value, *others: Value, strict: Value | None = None
) -> Value:
    is_strict = strict is not None and bool(number(strict).constant)
    return steps.zipped(t.program, [first, *others], is_strict)


@translates(builtins.len)
def _len(t: Translator, over: Value, /) -> Value:
    if isinstance(over, Tuple):
        return literal(len(over.items))
    return steps.length(t.program, steps.steps_of(t.program, over).count)


@translates(lang.parallel)
def _parallel(t: Translator, first: Value, /, *others: Value) -> Value:
    def axis(value: Value) -> Steps:
        if isinstance(value, Tuple):
            raise Refusal("parallel() takes each count by itself, as in *x.shape")
        if isinstance(value, Number):
            return steps.steps_in_range(t.program, value)
        return steps.steps_of(t.program, value)

    return Static(steps.Parallel(tuple(map(axis, (first, *others)))))


@translates(lang.unrolled)
def _unrolled(t: Translator, over: Value, /) -> Value:
    found = steps.steps_of(t.program, over)
    if found.count.depends != Depends.SIZES:
        raise Refusal("an unrolled loop needs a constant count")
    return replace(found, is_unrolled=True)


# Folds.


@translates(builtins.sum)
def _sum(t: Translator, terms: Value, /, start: Value | None = None) -> Value:
    items = folds.written_out(t, terms)
    if items is None:
        total = folds.reduction(t, "add", terms, number).value()
        items = [total]
    first = [start] if start else [] if items else [literal(0)]
    numbers = [number(item) for item in first + items]
    if numbers[0].type.is_bool:
        numbers[0] = integer(numbers[0], "")
    return functools.reduce(functools.partial(binary, t.program, "+"), numbers)


def _extreme(op: str, floats: str) -> Translation:
    def translate(t: Translator, *given: Value, default: Value | None = None) -> Value:
        program = t.program
        items = folds.written_out(t, given[0]) if len(given) == 1 else [*given]
        if items is not None:
            if not (items := items or ([default] if default else [])):
                raise Refusal(f"{op}() has no terms")
            return functools.reduce(
                lambda a, b: extreme(program, op, a, b, floats), map(number, items)
            )

        found = folds.reduction(t, op, given[0], number)
        if found.is_filtered or len(found.steps) > 1:
            counts = [each.count for each in found.steps]
            count = number(
                folds.reduction(t, "add", given[0], lambda _: literal(1)).value()
            )
            if not found.is_filtered and all(
                c.depends == Depends.SIZES for c in counts
            ):
                count = functools.reduce(
                    lambda a, b: extreme(program, "min", a, b, ""), counts
                )
        else:
            count = found.steps[0].count
        result = number(found.value(may_be_empty=False))
        if default:
            has_terms = compare(program, ">", count, literal(0))
            return choose(program, has_terms, result, number(default))
        message = f"{op}() has no terms; give it a default="
        checked = bounded(program, count, literal(1), None, ValueError, message)
        if checked.text == count.text:
            return result
        text = f"@after({checked.text}, {result.text})"
        return replace(result, text=text, binds=Binds.ATOM)

    return translate


FUNCTIONS[builtins.min] = _extreme("min", "@smaller")
FUNCTIONS[builtins.max] = _extreme("max", "@larger")


def _quantifier(op: str, fold: str) -> Translation:
    def translate(t: Translator, terms: Value, /) -> Value:
        test = functools.partial(truth, t.program)
        items = folds.written_out(t, terms)
        if items is not None:
            combine = functools.partial(logical, t.program, op)
            return functools.reduce(combine, map(test, items), literal(op == "and"))
        # Python stops at the first term that decides, and a fold takes them all.
        return folds.reduction(t, fold, terms, test).value()

    return translate


FUNCTIONS[builtins.any] = _quantifier("or", "max")
FUNCTIONS[builtins.all] = _quantifier("and", "min")


def _mean(t: Translator, terms: Value) -> Value:
    return binary(t.program, "/", number(_sum(t, terms)), number(_len(t, terms)))


def _of_vector(name: str, translation: Translation) -> Translation:
    def translate(t: Translator, vector: Value, /) -> Value:
        if not (isinstance(vector, View) and len(vector.shape) == 1):
            raise Refusal(
                f"NumPy's {name}() takes a row or a slice here; for more, write a "
                "fold, as in sum(x[i, j] for i in range(n) for j in range(m))"
            )
        return translation(t, vector)

    return translate


# These are an array's methods too.
_OF_VECTORS: dict[str, Translation] = {"mean": _mean} | {
    name: FUNCTIONS[getattr(builtins, name)]
    for name in ("sum", "min", "max", "any", "all")
}
FUNCTIONS |= {getattr(np, name): _of_vector(name, f) for name, f in _OF_VECTORS.items()}


@translates(lang.reduce)
def _reduce(t: Translator, fold: Value, terms: Value) -> Value:
    return folds.reduction(t, fold, terms).value()


FUNCTIONS[lang.argmin] = lambda t, terms: folds.selection(t, "argmin", terms)
FUNCTIONS[lang.argmax] = lambda t, terms: folds.selection(t, "argmax", terms)
FUNCTIONS[lang.smallest] = folds.smallest
FUNCTIONS[lang.scan] = lambda t, fold, first, *others: folds.scan(
    t, "scan", fold, [first, *others]
)
FUNCTIONS[lang.exclusive_scan] = lambda t, fold, first, *others: folds.scan(
    t, "exclusive_scan", fold, [first, *others]
)


def accumulate(t: Translator, node: ast.Call) -> None:
    """Its second argument names an element, which is not loaded."""
    if len(node.args) != 3 or not isinstance(node.args[1], ast.Subscript):
        raise Refusal("write this as in accumulate(max, peaks[label], value)")
    fold = folds.simple_fold(t.value(node.args[0]))
    if fold is None:
        raise Refusal("an element accumulates by sum, min or max")
    element = t.element(node.args[1])
    arrays.accumulate(t.program, fold, element, number(t.value(node.args[2])))


# Scratch.


@dataclass(frozen=True)
class Scratch:
    """An array that the assignment of this value makes."""

    shape: tuple[Number, ...]
    type: Type | None
    fill: Number | None


def _scratch(
    t: Translator, shape: Value, dtype: Value | None, fill: Value | None
) -> Value:
    lengths = shape.items if isinstance(shape, Tuple) else (shape,)
    sizes = tuple(integer(length, "a length") for length in lengths)
    sizes = tuple(size.formula or size for size in sizes)
    if any(size.depends != Depends.SIZES for size in sizes):
        raise Refusal(
            "the shape of scratch can use only constants, integer parameters and the "
            "arrays' lengths; give it the most that it may need"
        )
    type = type_named(t, dtype) if dtype and dtype != Static(None) else None
    return Static(Scratch(sizes, type, number(fill) if fill else None))


@translates(lang.scratch)
def _undefined(t: Translator, shape: Value, dtype: Value | None = None) -> Value:
    return _scratch(t, shape, dtype, None)


def _like_numpy(fill: int | None) -> Translation:
    return lambda t, shape, dtype=None: _scratch(
        t, shape, dtype or Static(float), None if fill is None else literal(fill)
    )


FUNCTIONS[np.empty] = _like_numpy(None)
FUNCTIONS[np.zeros] = _like_numpy(0)
FUNCTIONS[np.ones] = _like_numpy(1)


@translates(np.full)
def _full(
    t: Translator, shape: Value, fill_value: Value, dtype: Value | None = None
) -> Value:
    type = number(fill_value).type
    own = (
        Static(int)
        if type.is_integer and type.weak
        else Static(replace(type, weak=type.is_bool))
    )
    return _scratch(t, shape, dtype or own, fill_value)


def attribute(t: Translator, view: View, name: str) -> Value:
    if name in arrays.EDGES:
        return replace(view, edge=name)
    shape = tuple(steps.length(t.program, count) for count in view.shape)
    if name == "shape":
        return Tuple(shape)
    if name in _OF_VECTORS:
        return Static(Method(lambda: FUNCTIONS[getattr(np, name)](t, view)))
    if name == "ndim":
        return literal(len(view.shape))
    if name == "size":
        product = functools.partial(binary, t.program, "*")
        return functools.reduce(product, shape, literal(1))
    if name == "dtype":
        return Static(view.array.type or t.program.real)
    raise Refusal(
        f"in a kernel, {describe(view)} has no .{name}; loop over its elements, as in "
        "sum(v for v in x)"
    )
