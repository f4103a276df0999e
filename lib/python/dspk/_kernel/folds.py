"""Sums and other folds over generators, and scans."""

from __future__ import annotations

import ast
import builtins
import contextlib
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from . import arrays, helpers
from .conditions import logical
from .conversions import integer, real_number, typed
from .flow import axis_name
from .program import Line
from .scope import Scope
from .source import Refusal
from .steps import steps_of
from .values import (
    INDEX,
    INT,
    LONGEST,
    Binds,
    Depends,
    Number,
    Static,
    Steps,
    Tuple,
    Type,
    Value,
    View,
    leaves,
    listed,
    number,
    with_leaves,
)

if TYPE_CHECKING:
    from .translator import Translator

_SIMPLE = {
    "add": (builtins.sum, operator.add, np.add),
    "min": (builtins.min, np.minimum),
    "max": (builtins.max, np.maximum),
}


@dataclass(frozen=True)
class Generator:
    """A generator expression, which is translated by the fold that takes it."""

    node: ast.GeneratorExp | ast.ListComp
    scope: Scope

    def inner_scope(self) -> Scope:
        return Scope(self.scope.function, frozenset(), self.scope)


def written_out(t: Translator, terms: Value) -> list[Value] | None:
    """The terms, if they are a tuple's, or those of a generator over one."""
    if isinstance(terms, Tuple):
        return [*terms.items]
    if not (isinstance(terms, Static) and isinstance(terms.object, Generator)):
        return None
    node = terms.object.node
    first, *others = node.generators
    with t.inside(terms.object.inner_scope()):
        over = t.value(first.iter)
        if not isinstance(over, Tuple):
            return None
        if others or first.ifs:
            raise Refusal("a generator over a tuple has one `for` and no `if`")
        items = []
        for position, item in enumerate(over.items):
            t.bind(first.target, item, inline=True)
            with t.instance(node, position):
                items.append(t.value(node.elt))
        return items


def simple_fold(value: Value) -> str | None:
    """The dialect's name of the fold, if it is add, min or max."""
    held = value.object if isinstance(value, Static) else None
    found = [name for name, each in _SIMPLE.items() if any(held is f for f in each)]
    return found[0] if found else None


class Fold:
    """How terms are combined, and in which types."""

    def __init__(self, t: Translator, fold: Value | str, most_terms: int) -> None:
        self._most_terms = most_terms
        self._t = t
        self._function = fold
        self.name = fold if isinstance(fold, str) else simple_fold(fold) or ""
        self._identity: list[Number] = []

    def prepare(self, term: Value) -> Value:
        """The term, in the types in which it is folded."""
        terms = [number(leaf) for leaf in leaves(term)]
        if not self.name:
            new = self._of_function(terms)
        elif self.name == "add":
            new = [*map(self._summed, terms)]
        else:
            new = [typed(n, n.type) for n in (real_number(n, "a fold") for n in terms)]
        prepared = with_leaves(term, new)
        if not (isinstance(term, Tuple) and term.text):
            return prepared
        # One text gives all the terms, and must not be repeated for each.
        assert isinstance(prepared, Tuple)
        return replace(prepared, text=helpers.converted(self._t.program, term, new))

    def _summed(self, term: Number) -> Number:
        if term.type.is_float:
            return typed(term, term.type)
        term = integer(term, "")
        if term.type.weak or term.type.scalar[1:] in ("8", "16"):
            if max(-term.low, term.high) * self._most_terms >= 2**31:
                return typed(term, INT)
            narrow = Type("i32", weak=True)
            return replace(
                typed(term, narrow), text=f"i32({term.text})", binds=Binds.ATOM
            )
        # The dialect keeps this type only where the term names it.
        return replace(term, text=f"{term.type}({term.text})", binds=Binds.ATOM)

    def _of_function(self, terms: list[Number]) -> list[Number]:
        assert not isinstance(self._function, str)
        self.name, self._identity = helpers.define_fold(self._t, self._function, terms)
        return [
            typed(n, like.type) for n, like in zip(terms, self._identity, strict=True)
        ]

    def neutral(self, term: Value) -> str:
        """The text of terms that change nothing."""
        types = [number(leaf).type for leaf in leaves(term)]
        if self.name in ("argmin", "argmax", "smallest"):
            if not all(type.is_float for type in types):
                raise Refusal(
                    "with integer terms, the `if` can only compare indices; "
                    "convert the term with float()"
                )
            return "nan"
        if self._identity:
            return ", ".join(each.text for each in self._identity)
        if self.name == "add":
            return ", ".join(["0"] * len(types))
        return ", ".join(
            str(self.name == "min").lower()
            if type.is_bool
            else f"identity({self.name}, {type})"
            for type in types
        )

    def results(
        self, text: str, term: Value, binds: Binds, may_be_empty: bool
    ) -> Value:
        """What `text` gives, when it folds such terms."""
        program = self._t.program

        def result(like: Number) -> Number:
            low, high = like.type.range
            if self.name == "add" and like.type.is_integer and like.type.weak:
                low = max(min(like.low, 0) * self._most_terms, low)
                high = min(max(like.high, 0) * self._most_terms, high)
            elif self.name in ("min", "max") and not may_be_empty:
                low, high = like.low, like.high
            return program.unknown(Number(text, like.type, binds, low=low, high=high))

        found = with_leaves(term, [result(number(leaf)) for leaf in leaves(term)])
        return helpers.together(program, text, found)


@dataclass
class _Level:
    """The axes of one fold, and the conditions on them."""

    axes: list[str]
    where: list[str]
    filter: Number | None = None


@dataclass
class Reduction:
    """A fold's text from its axes on, and what its terms are like."""

    fold: Fold
    head: str
    body: str
    term: Value
    steps: list[Steps]
    is_filtered: bool

    def value(self, may_be_empty: bool = True) -> Value:
        text = f"{_word(self.fold.name)} {self.head} {self.body}"
        return self.fold.results(text, self.term, Binds.CHOICE, may_be_empty)


def _word(name: str) -> str:
    return "sum" if name == "add" else f"reduce {name}" if name[0] == "@" else name


def reduction(
    t: Translator,
    by: Value | str,
    terms: Value,
    mapped: Callable[[Value], Value] = lambda term: term,
) -> Reduction:
    """The fold of a generator, or of what a loop could run over."""
    program = t.program
    generator = terms.object if isinstance(terms, Static) else None
    node = generator.node if isinstance(generator, Generator) else None
    levels: list[_Level] = []
    every: list[Steps] = []
    term: Value = terms
    with contextlib.ExitStack() as stack:
        lines = stack.enter_context(program.apart())
        if isinstance(generator, Generator):
            stack.enter_context(t.inside(generator.inner_scope()))
        for clause in node.generators if node else [None]:
            steps = steps_of(program, t.value(clause.iter) if clause else terms)
            every.append(steps)
            joins = levels and steps.count.depends == Depends.SIZES
            if not (joins and not levels[-1].where and not levels[-1].filter):
                levels.append(_Level([], []))
            level = levels[-1]
            stack.enter_context(program.region("fold"))
            target = clause.target if clause else ast.Name("i")
            name = axis_name(t, target, "fold", steps)
            level.axes.append(f"{name} < {steps.count.text}")
            term = steps.item(program.axis(name, steps.count))
            if clause:
                t.bind(target, term, inline=True)
            for test in clause.ifs if clause else []:
                condition = t.condition(test)
                if condition.depends < Depends.DATA and not (
                    condition.is_constant or level.filter
                ):
                    level.where.append(condition.text)
                elif level.filter:
                    level.filter = logical(program, "and", level.filter, condition)
                else:
                    level.filter = condition
                stack.enter_context(program.given(condition))
        fold = Fold(
            t, by, math.prod(min(max(each.count.high, 0), LONGEST) for each in every)
        )
        term = fold.prepare(mapped(t.value(node.elt) if node else term))
        assert not lines

    is_one = isinstance(term, Number)
    body = term.within(Binds.SIGN) if isinstance(term, Number) else f"({listed(term)})"
    head = ""
    for level in reversed(levels):
        if head:
            body = f"({_word(fold.name)} {head} {body})"
        if level.filter:
            neutral = fold.neutral(term)
            neutral = neutral if is_one else f"({neutral})"
            body = f"({level.filter.within(Binds.OR)} ? {body} : {neutral})"
        head = f"({', '.join(level.axes)})"
        head += f" where ({', '.join(level.where)})" * bool(level.where)
    is_filtered = any(level.where or level.filter for level in levels)
    return Reduction(fold, head, body, term, every, is_filtered)


def positions(t: Translator, name: str, terms: Value) -> tuple[Reduction, Number]:
    """The terms of a selection, which has one axis, and their count."""
    found = reduction(t, name, terms)
    if len(found.steps) > 1 or not isinstance(found.term, Number):
        raise Refusal(f"{name}() takes one number for each step of one `for`")
    return found, found.steps[0].count


def selection(t: Translator, name: str, terms: Value) -> Value:
    program = t.program
    found, count = positions(t, name, terms)
    text = f"{name} {found.head} {found.body}"
    value = program.unknown(Number(text, number(found.term).type))
    at = program.unknown(Number(text, INDEX, low=-1, high=max(count.high - 1, -1)))
    (symbol,) = at.form.symbols
    program.note(symbol, (-at.form - 1,), (count.form - 1 - at.form,))
    program.lasts[symbol] = count.form - 1
    return helpers.together(program, text, Tuple((value, at)))


def smallest(t: Translator, terms: Value, values: Value, places: Value) -> Value:
    found, _ = positions(t, "smallest", terms)
    term = number(found.term)
    term = term if term.type.is_float else typed(integer(term, ""), INT)
    lists = [v for v in (values, places) if isinstance(v, View) and len(v.shape) == 1]
    if len(lists) < 2 or any(
        v.array.access != "scratch" or len(v.axes) > 1 for v in lists
    ):
        raise Refusal("smallest() fills two vectors that scratch() made")
    arrays.learn(t.program, lists[0].array, term)
    arrays.learn(t.program, lists[1].array, Number("", INT))
    type = lists[0].array.type or term.type
    into = ", ".join(view.array.text for view in lists)
    line = Line(f"dspk.yield {type}({found.body})", t.program.place)
    t.program.nest(f"dspk.reduce smallest {found.head} into {into} {{", [line])
    return Static(None)


def scan(t: Translator, word: str, by: Value, terms: list[Value]) -> Value:
    program = t.program
    team = program.regions[-1] if len(program.parallels) == 2 else None
    if not team or team.kind != "parallel" or len(team.axes) != 1:
        raise Refusal(
            f"{word}() must stand directly in a team of one axis, which is a "
            "parallel() inside another"
        )
    fold = Fold(t, by, LONGEST)
    term = fold.prepare(terms[0] if len(terms) == 1 else Tuple(tuple(terms)))
    text = f"{word}({fold.name}, {listed(term)})"
    return fold.results(text, term, Binds.ATOM, may_be_empty=word != "scan")
