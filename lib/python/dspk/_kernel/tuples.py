"""Subscripts of tuples, and of the small arrays of an enclosing scope."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from . import helpers
from .arithmetic import binary
from .conditions import choose, compare
from .conversions import bounded, integer
from .program import Program
from .source import Refusal
from .values import Number, Tuple, Value, leaves, literal, number, with_leaves

if TYPE_CHECKING:
    from .translator import Translator


def shape(held: Value) -> Tuple:
    if not isinstance(held, Tuple):
        return Tuple(())
    inner = shape(held.items[0]).items if held.items else ()
    return Tuple((literal(len(held.items)), *inner))


def _slice(t: Translator, items: tuple[Value, ...], key: ast.Slice) -> Tuple:
    parts = key.lower, key.upper, key.step
    bounds = [integer(t.value(each), "a bound") if each else None for each in parts]
    if any(bound and not bound.is_constant for bound in bounds):
        raise Refusal("a slice of a tuple needs constant bounds")
    start, stop, step = (bound.constant if bound else None for bound in bounds)
    if step == 0:
        raise Refusal("the step of a slice cannot be 0")
    return Tuple(items[start:stop:step])


def _search(program: Program, index: Number, items: list[Value], first: int) -> Value:
    """The item at `index`, of those from `first` on, by halving."""
    if len(items) == 1:
        return items[0]
    half = len(items) // 2
    is_low = compare(program, "<", index, literal(first + half))
    low = _search(program, index, items[:half], first)
    high = _search(program, index, items[half:], first + half)
    if len(leaves(low)) != len(leaves(high)):
        raise Refusal("these items differ in length, so the subscript must be constant")
    pairs = zip(leaves(low), leaves(high), strict=True)
    chosen = [choose(program, is_low, number(a), number(b)) for a, b in pairs]
    return with_leaves(low, chosen)


def subscript(t: Translator, held: Tuple, key: ast.expr) -> Value:
    program = t.program
    if isinstance(key, ast.Slice):
        return _slice(t, held.items, key)
    # What it may yet be, and which of those it is.
    candidates: list[Value] = [held]
    place = literal(0)
    for each in key.elts if isinstance(key, ast.Tuple) else [key]:
        rows = [row.items for row in candidates if isinstance(row, Tuple)]
        if len(rows) < len(candidates) or len(set(map(len, rows))) > 1:
            raise Refusal("this has too many subscripts")
        if not (length := len(rows[0])):
            raise Refusal("this is empty, so every index is out of range")
        index = integer(t.value(each), "a subscript")
        limits = literal(-length), literal(length - 1)
        index = bounded(program, index, *limits, IndexError, "index out of range")
        if index.is_constant:
            candidates = [row[index.low] for row in rows]
            continue
        if not program.proves(index.form):
            index = binary(program, "%", index, literal(length))
        candidates = [item for row in rows for item in row]
        place = binary(
            program, "+", binary(program, "*", place, literal(length)), index
        )
    if place.is_constant:
        return candidates[0]
    return helpers.outlined(
        t,
        "item",
        {"place": place},
        lambda given: ([], _search(program, number(given["place"]), candidates, 0)),
    )
