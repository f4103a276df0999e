"""One pass over a kernel's Python, and what the modules for its syntax share."""

import ast
import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from .. import lang
from . import expressions, statements
from .prelude import FAULT
from .program import Line, Program, names_in
from .scope import Outside, Scope, resolve
from .source import Refusal, captured
from .steps import Parallel, items_of
from .values import (
    INDEX,
    Binds,
    Depends,
    Number,
    Span,
    Static,
    Tuple,
    Type,
    Value,
    View,
    leaves,
    with_leaves,
)

_T = TypeVar("_T")


class Translator:
    def __init__(self, program: Program, scope: Scope, real: Type) -> None:
        self.program = program
        self.scope = scope
        self.outside = Outside(program)
        # The tunables that the kernel uses, with their names and values.
        self.tunables: dict[int, tuple[lang.Tunable, Number]] = {}
        self.alone: ast.expr | None = None
        # How many times the loops that are written out repeat what is translated.
        self.copies = 1
        self._real = real
        self._path: tuple[object, ...] = ()
        self.has_scratch = False
        self._has_ended = False
        self._is_one_team = False

    # Syntax.

    @contextlib.contextmanager
    def at(self, node: ast.stmt | ast.expr) -> Iterator[None]:
        """If a refusal ends this, the program's place stays at the innermost node."""
        outer = self.program.place
        self.program.place = replace(outer, node=node)
        yield
        self.program.place = outer

    def value(self, node: ast.expr) -> Value:
        with self.at(node):
            return expressions.translate(self, node)

    def value_alone(self, node: ast.expr) -> Value:
        """Of an expression that is evaluated exactly once, and may have effects."""
        self.alone = node
        return self.value(node)

    def iterable(self, node: ast.expr) -> Value:
        with self.at(node):
            return expressions.iterable(self, node)

    def values(
        self, nodes: list[ast.expr], evaluate: Callable[[ast.expr], Value] | None = None
    ) -> list[Value]:
        evaluate = evaluate or self.value
        found: list[Value] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                found += items_of(self.program, evaluate(node.value))
            else:
                found.append(evaluate(node))
        return found

    def condition(self, node: ast.expr) -> Number:
        with self.at(node):
            return expressions.condition(self, node)

    def element(self, node: ast.Subscript) -> View:
        """What a store goes to."""
        with self.at(node):
            view = self.value(node.value)
            if not isinstance(view, View):
                raise Refusal("only an array's elements can be assigned; see scratch()")
            return expressions.select(self, view, node.slice)

    def block(self, nodes: list[ast.stmt]) -> None:
        for node in nodes:
            with self.at(node):
                if self._has_ended and not isinstance(node, ast.Pass):
                    raise Refusal(
                        "nothing can follow a kernel's parallel(); write a second "
                        "kernel, or put both loops in one parallel() as teams"
                    )
                statements.translate(self, node)

    def bind(self, target: ast.expr, value: Value, inline: bool = False) -> None:
        statements.bind(self, target, value, inline)

    # Names.

    @contextlib.contextmanager
    def inside(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        yield
        self.scope = outer

    def look_up(self, name: str) -> Value:
        scope: Scope | None = self.scope
        while scope:
            if name in scope.names:
                return resolve(self.program, scope.names[name])
            if name in scope.own:
                raise Refusal(f"'{name}' has no value yet")
            scope = scope.parent
        held = self.outside.name(self.scope.function, name)
        return self.known(self.outside.constant(held), name)

    def is_defined(self, name: str) -> bool:
        """Whether the enclosing scope has an integer or a tunable of this name."""
        function = self.scope.function
        held = (function.__globals__ | captured(function)).get(name)
        return isinstance(held, int | np.integer | lang.Tunable)

    def known(self, value: Value, name: str) -> Value:
        """A value from outside. A tunable becomes one more of the kernel's sizes."""
        held = value.object if isinstance(value, Static) else None
        if not isinstance(held, lang.Tunable):
            return value
        if id(held) not in self.tunables:
            if not held.candidates or min(held.candidates) < 1:
                raise Refusal("a tunable's candidates are positive integers")
            text = self.program.new_name(f"tuned_{name}")
            low, high = min(held.candidates), max(held.candidates)
            size = Number(text, INDEX, depends=Depends.SIZES, low=low, high=high)
            self.tunables[id(held)] = held, self.program.unknown(size)
            self.program.everywhere.add(text[1:])
        return self.tunables[id(held)][1]

    def is_settled(self, value: Value) -> bool:
        """Whether its text means the same anywhere, and costs nothing."""
        return all(
            not isinstance(leaf, Number)
            or leaf.depends == Depends.SIZES
            or (leaf.text[0] == "%" and leaf.text[1:].isidentifier())
            for leaf in leaves(value)
        )

    def map_view(self, view: View, change: Callable[[Value], Value]) -> View:
        def changed(index: Number) -> Number:
            result = change(index)
            assert isinstance(result, Number)
            return result

        axes = tuple(
            Span(changed(axis.start), changed(axis.length))
            if isinstance(axis, Span)
            else changed(axis)
            for axis in view.axes
        )
        return replace(view, axes=axes)

    def named(self, wanted: str | list[str], value: Value) -> Value:
        """The value, computed here once. A list names each item of a tuple."""
        items = value.items if isinstance(value, Tuple) else (value,)
        names = [wanted] * len(items) if isinstance(wanted, str) else wanted
        together = value.text if isinstance(value, Tuple) else None
        texts: dict[str, str] = {}

        def name_of(name: str, leaf: Value) -> Value:
            if isinstance(leaf, View):
                return self.map_view(leaf, lambda index: name_of(name, index))
            if not isinstance(leaf, Number) or self.is_settled(leaf):
                return leaf
            text = self.program.new_name(name)
            texts[text] = leaf.text
            # A named condition is no longer a comparison, which `where` needs.
            depends = Depends.DATA if leaf.type.is_bool else leaf.depends
            return replace(
                leaf, text=text, binds=Binds.ATOM, depends=depends, rounded=None
            )

        found = [
            name_of(name, leaf)
            for name, item in zip(names, items, strict=True)
            for leaf in leaves(item)
        ]
        if texts:
            given = together or ", ".join(texts.values())
            self.program.write(f"{', '.join(texts)} = {given}")
        return with_leaves(value, found)

    # What is learned from pass to pass.

    @contextlib.contextmanager
    def instance(self, node: ast.AST, which: object) -> Iterator[None]:
        """For syntax that is translated several times, such as a helper's."""
        outer, self._path = self._path, (*self._path, id(node), which)
        yield
        self._path = outer

    def key(self, node: ast.AST, name: str) -> object:
        return *self._path, id(node), name

    def cached(self, node: ast.AST, make: Callable[[], _T]) -> _T:
        """Syntax that is made here must be the same in each pass."""
        made: _T = self.program.learned.setdefault((id(node), "syntax"), make())
        return made

    # Types.

    def concrete(self, type: Type) -> Type:
        return (
            replace(type, scalar=self._real.scalar) if type.scalar == "real" else type
        )

    def stored_type(self, type: Type | None) -> str:
        return "u8" if type and type.is_bool else str(type or self.program.real)

    # The kernel's one parallel loop.

    @property
    def has_teams(self) -> bool:
        return "teams" in self.program.learned

    def enter_parallel(self, loop: Parallel) -> None:
        program = self.program
        if len(program.parallels) > 1:
            raise Refusal(
                "parallel() nests only twice; give one of them several counts, as in "
                "`for i, j in parallel(n, m)`"
            )
        if program.parallels:
            return program.learn("teams", True)
        if program.regions:
            raise Refusal(
                "a kernel's parallel() cannot stand in a loop, in an `if` or after a "
                "`return`; put those inside it, or around the kernel's call"
            )
        if program.stores or self.has_scratch:
            raise Refusal(
                "what stands before parallel() runs in every iteration, so it cannot "
                "store or make scratch; move that inside, or into a kernel of its own"
            )
        if any(axis.count.depends != Depends.SIZES for axis in loop.axes):
            raise Refusal(
                "sizes alone count a kernel's parallel(); run over the most that it "
                "may need, with an `if` inside"
            )

        before = {symbol for last in program.lasts.values() for symbol in last.symbols}
        is_quadratic = any(before & axis.count.form.symbols for axis in loop.axes)
        # What stands before the loop would otherwise run again in each iteration.
        self._is_one_team = is_quadratic or program.reads_written

    def leave_parallel(self, head: str, body: list[Line]) -> None:
        program = self.program
        self._has_ended = not program.parallels
        if self._has_ended and self._is_one_team:
            if self.has_teams:
                raise Refusal(
                    "what stands before this would run again in each iteration; give "
                    "it a kernel of its own, and pass the result"
                )
            program.nest(head, body)
            head = f"dspk.parallel ({program.new_name('once', 'once')} < 1) {{"
            body, program.lines = program.lines, []
        elif self._has_ended and FAULT in names_in(program.lines):
            # Only the loop may report a fault. These run in each iteration anyway.
            body[:0] = program.lines
            program.lines.clear()
        program.nest(head, body)
