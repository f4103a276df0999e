"""A Python function as a kernel of the dialect, for the types of one call."""

import ast
import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any

import numpy as np

from . import arrays, helpers
from .carried import SETTLED
from .conditions import truth
from .conversions import integer
from .prelude import FAULT, PRELUDE
from .program import (
    Fault,
    Line,
    Program,
    Requirement,
    fault_code,
    names_in,
    plain_name,
)
from .scope import Guard, Scope
from .signature import Parameter, error_at
from .source import Definition, Place, Refusal
from .translator import Translator
from .values import (
    FLOATS,
    INDEX,
    INT64,
    LONGEST,
    Array,
    Depends,
    Number,
    Type,
    Value,
    View,
    literal,
)

# Types only widen from pass to pass, so a kernel needs a few for each level of nesting.
_MOST_PASSES = 200
_WORDS = {"//": "floordiv", "%": "mod"}


@dataclass(frozen=True)
class Layout:
    """What the variants may assume of a call, by the names in the Python."""

    # Each array's axis of stride 1, where that is not the last.
    unit_axes: tuple[tuple[str, int], ...] = ()
    fixed_sizes: tuple[tuple[str, int], ...] = ()
    # What the other sizes are about, which only chooses the schedule.
    rough_sizes: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Translation:
    name: str
    # The text up to the fast case, which ends the last line of `head`.
    head: list[Line]
    body: list[Line]
    # What `real` stands for, as --type takes it, if the text has it.
    real: str | None
    # The dialect's name of each parameter and size. A complex number has two.
    names: dict[str, list[str]]
    # The outputs that hold conditions, and those that are written in full before
    # they are read. Those read first are `inout`.
    booleans: frozenset[str]
    filled: frozenset[str]
    # In the dialect's names, the `out` arrays that may be left partly unwritten.
    unwritten: list[str]
    # By their codes. If there are any, the kernel takes FAULT, an int32 that is 0.
    faults: dict[int, Fault]
    requirements: list[Requirement]
    guards: list[Guard]

    def lines(self, layout: Layout, inputs: str = "") -> list[Line]:
        """`inputs` is a `dspk.inputs`, for --check."""
        cases = [f"%{self.names[name][0]}: {axis}" for name, axis in layout.unit_axes]
        cases += [f"%{self.names[name][0]} = {n}" for name, n in layout.fixed_sizes]
        *before, (text, place) = self.head
        text += f" fast given({', '.join(cases)})" * bool(cases)
        described = [Line(f"  {inputs}", place)] * bool(inputs)
        return [*before, Line(text + " {", place), *described, *self.body]

    def unmet(self, sizes: Mapping[str, int]) -> Exception | None:
        """The error for the first requirement that these sizes fail, if any.

        The runtime's own error is in the dialect's terms, and names no line.
        """
        values = {
            f"_{self.names[n][0]}": v for n, v in sizes.items() if n in self.names
        }
        for text, fault in self.requirements:
            test = (
                text.replace("%", "_").replace(" floordiv ", "//").replace(" mod ", "%")
            )
            with contextlib.suppress(NameError):
                if not eval(test, dict(values)):
                    known = ", ".join(
                        f"{name} = {size}" for name, size in sizes.items()
                    )
                    needs = f"this needs {text.replace('%', '')}, but {known}"
                    return fault._replace(message=f"{fault.message} ({needs})").error()
        return None

    def inputs(self, ranges: Mapping[str, tuple[Any, ...]], sizes: str) -> str:
        """The `dspk.inputs` for the arguments of `check()`."""

        def name(match: re.Match[str]) -> str:
            if match[0] not in (*self.names, "min", "max"):
                raise ValueError(f"{self.name} has no parameter or size '{match[0]}'")
            return f"%{self.names[match[0]][0]}" if match[0] in self.names else match[0]

        def text(formula: object) -> str:
            if not isinstance(formula, str):
                return str(formula)
            spaced = re.sub(r"//|%|-", lambda m: f" {_WORDS.get(m[0], m[0])} ", formula)
            return re.sub(r"\b(?!floordiv\b|mod\b)[^\W\d]\w*", name, spaced)

        draws = (
            f"dspk.draw {text(key)} from {text(low)} to {text(high)} {' '.join(more)}"
            for key, (low, high, *more) in ranges.items()
        )
        unwritten = f"unwritten ({', '.join(self.unwritten)})" * bool(self.unwritten)
        conditions = f"({text(sizes)})" if sizes else ""
        return f"dspk.inputs {conditions} {unwritten} {{ {' '.join(draws)} }}"


def text_of(lines: list[Line]) -> str:
    return "".join(f"{line.text}\n" for line in lines)


class _Pass:
    def __init__(
        self,
        function: FunctionType,
        place: Place,
        parameters: list[Parameter],
        dtypes: Mapping[str, np.dtype[Any]],
        signs: Mapping[str, int],
        learned: dict[object, Any],
    ) -> None:
        self._signs = signs
        self.program = Program(place, learned)
        self._place, self._parameters = place, parameters
        self._types = self._spell(dtypes)
        assert isinstance(place.node, Definition)
        self._node = place.node
        scope = Scope(function, helpers.own_names(self._node))
        self._t = Translator(self.program, scope, self._real)
        self._names: dict[str, list[str]] = {}
        self._arrays: dict[str, Array] = {}
        self._numbers: dict[str, str] = {}

    def _spell(self, dtypes: Mapping[str, np.dtype[Any]]) -> dict[str, Type]:
        """Each array's type. The widest of the floats that a call chose is `real`."""
        types, chosen = {}, []
        for p in self._parameters:
            if p.is_array and (p.type is not None or p.name in dtypes):
                types[p.name] = Type.of(dtypes[p.name] if p.type is None else p.type)
                chosen += [p.name] * (p.type is None and types[p.name].is_float)

        def widest(names: list[str]) -> str:
            scalars = [types[name].scalar for name in names if types[name].is_float]
            return max(scalars, key=FLOATS.index, default="f64")

        self._real = Type(widest(chosen or [*types]))
        for name in chosen:
            if types[name].scalar == self._real.scalar:
                types[name] = replace(types[name], scalar="real")
        self.program.real = Type("real") if chosen else self._real
        self.program.result_float = Type(widest([*types]))
        return types

    def _declare(self, name: str, *suffixes: str) -> list[str]:
        texts = [self.program.new_name(name + suffix) for suffix in suffixes or [""]]
        self._names[name] = [text[1:] for text in texts]
        return texts

    def _size(self, name: str, low: int, high: int) -> Number:
        (text,) = self._declare(name)
        size = Number(text, INDEX, depends=Depends.SIZES, low=low, high=high)
        size = self.program.unknown(size)
        self.program.given_sizes += size.form.symbols
        return size

    def _integer(self, p: Parameter) -> Number:
        """With its sign known, most divisions and subscripts need no check."""
        sign = self._signs.get(p.name, 1) if p.type is int else 0
        low, high = (sign, INT64[1]) if sign >= 0 else (INT64[0], -1)
        value = self._size(p.name, low, high)
        fact = value.form - sign if sign >= 0 else -value.form - 1
        self.program.place = p.place
        self.program.require(fact, ValueError, "this was compiled for another sign")
        return value

    def _number(self, p: Parameter) -> Value:
        if p.type in (int, bool):
            value = self._integer(p)
            self._numbers[p.name] = f"{value.text}: index"
            return value if p.type is int else truth(self.program, value)
        type = Type.of(np.dtype(p.type))
        type = replace(type, weak=p.type in (float, complex))
        texts = self._declare(p.name, *(["_re", "_im"] * type.is_complex))
        self._numbers[p.name] = ", ".join(f"{text}: {type.part}" for text in texts)
        text = f"complex({', '.join(texts)})" if type.is_complex else texts[0]
        return self.program.unknown(Number(text, type))

    def _shapes(self) -> Scope:
        """The names that a shape may use, beside those of the enclosing scope."""
        t = self._t
        scope = Scope(t.scope.function, frozenset())
        for p in self._parameters:
            if not p.is_array:
                t.scope.names[p.name] = scope.names[p.name] = self._number(p)
            else:
                self._declare(p.name)
        arrays_ = [p for p in self._parameters if p.is_array]
        for p in sorted(arrays_, key=lambda p: p.access == "out"):
            for length in p.shape:
                if isinstance(length, ast.Name) and length.id not in scope.names:
                    self.program.place = p.place
                    if length.id in self._names:
                        raise Refusal(f"'{length.id}' names both an array and a length")
                    if p.access != "out" or not t.is_defined(length.id):
                        scope.names[length.id] = self._size(length.id, 0, LONGEST)
        return scope

    def _array(self, p: Parameter, shapes: Scope) -> None:
        t, program = self._t, self.program
        lengths = []
        for node in p.shape:
            # Errors point at the parameter, since the text is in a string.
            for each in ast.walk(node):
                ast.copy_location(each, p.place.node)
            with t.inside(shapes):
                lengths.append(integer(t.value(node), "a length"))
            if lengths[-1].depends != Depends.SIZES:
                raise Refusal(
                    "a length takes integers, with +, -, *, //, %, min and max"
                )
        key = None if p.name in self._types else ("output", p.name)
        type = self._types.get(p.name) or arrays.inferred_type(program, key)
        text = f"%{self._names[p.name][0]}"
        array = Array(p.name, text, tuple(lengths), p.access, type, key)
        self._arrays[p.name] = array
        t.scope.names[p.name] = View.of(array)

    def run(self) -> None:
        t, program = self._t, self.program
        shapes = self._shapes()
        for p in self._parameters:
            if p.is_array:
                program.place = p.place
                self._array(p, shapes)
        program.place = self._place
        statements, result = helpers.body_of(self._node)
        if result is not None:
            program.place = replace(self._place, node=result)
            raise Refusal("a kernel returns nothing; store its results in Out arrays")
        t.block(statements)
        for p in self._parameters:
            if p.access == "out" and self._arrays[p.name] not in program.stores:
                program.place = p.place
                raise Refusal(
                    f"nothing is stored in '{p.name}'; write {p.name}[i] = ..."
                )

    def _functions(self, body: list[Line]) -> list[Line]:
        """Those that the body calls, each after those that it calls."""
        done: dict[str, list[Line]] = {}

        def visit(lines: list[Line]) -> None:
            for text, place in lines:
                for name in re.findall(r"@(\w+)", text):
                    if name not in done:
                        own = self.program.functions.get(name)
                        own = own or [Line(t, place) for t in PRELUDE[name].split("\n")]
                        visit(own)
                        first = Line(f"dspk.func @{name}{own[0].text}", own[0].place)
                        done[name] = [first, *own[1:], Line("", place)]

        visit(body)
        return [line for lines in done.values() for line in lines]

    def finish(self) -> Translation:
        t, program, place = self._t, self.program, self._place
        outputs = [a for a in self._arrays.values() if a.access == "out"]
        declared = []
        for p in self._parameters:
            if not p.is_array:
                is_plain = p.type in (int, float) and isinstance(p.default, int | float)
                default = f" = {literal(p.type(p.default)).text}" if is_plain else ""
                declared.append(self._numbers[p.name] + default)
                continue
            array = self._arrays[p.name]
            access = "inout" if array in outputs and array.is_read_first else p.access
            shape = ", ".join(length.text for length in array.shape)
            declared.append(
                f"{array.text}: {access} {t.stored_type(array.type)}[{shape}]"
            )
        head = []
        for tunable, size in t.tunables.values():
            declared.append(f"{size.text}: @{size.text[1:]}")
            trades = re.sub(r"[^ !#-\[\]-~]", " ", tunable.trades)
            text = f'dspk.tunable @{size.text[1:]} {[*tunable.candidates]} "{trades}"'
            head += [Line(text, place), Line("", place)]

        required = [*program.requirements.values()]
        body = [
            Line(f"dspk.require ({r.text})", r.fault.place) for r in required
        ] + program.lines
        head += self._functions(body)
        has_faults = FAULT in names_in(head + body)
        declared += [f"%{FAULT}: inout i32[]"] * has_faults
        name = plain_name(getattr(self._node, "name", "kernel"))
        while name in program.functions or name in PRELUDE:
            name += "_kernel"
        signature = ",\n".join(f"    {each}" for each in declared)
        head += [
            Line(s, place) for s in f"dspk.kernel @{name}(\n{signature})".split("\n")
        ]
        text = text_of(head + body)
        return Translation(
            name=name,
            head=head,
            body=[Line(f"  {text}", at) for text, at in body] + [Line("}", place)],
            real=self._real.scalar if program.real.scalar == "real" else None,
            names=self._names,
            booleans=frozenset(a.name for a in outputs if a.type and a.type.is_bool),
            filled=frozenset(
                a.name for a in outputs if a.is_filled and not a.is_read_first
            ),
            unwritten=[a.text for a in outputs if not (a.is_filled or a.is_read_first)],
            faults={
                code: fault
                for position, fault in enumerate(program.faults)
                if str(code := fault_code(position)) in text and has_faults
            },
            requirements=required,
            guards=[*t.outside.guards.values()],
        )


def translate(
    function: FunctionType,
    place: Place,
    parameters: list[Parameter],
    kinds: Mapping[str, np.dtype[Any] | int],
) -> Translation:
    """`kinds` has the dtype of each array given, and the sign of each `int`."""
    dtypes = {name: kind for name, kind in kinds.items() if not isinstance(kind, int)}
    signs = {name: kind for name, kind in kinds.items() if isinstance(kind, int)}
    learned: dict[object, Any] = {}
    settled: dict[object, Any] = {}
    for _ in range(_MOST_PASSES):
        attempt = _Pass(function, place, parameters, dtypes, signs, learned)
        try:
            attempt.run()
        except Refusal as refusal:
            # It may follow from a type that this pass has widened.
            if not attempt.program.has_learned:
                raise error_at(attempt.program.place, refusal) from None
        if not attempt.program.has_learned:
            return attempt.finish()
        now: dict[object, Any] = {
            k: v for k, v in learned.items() if isinstance(k, tuple) and k[0] == SETTLED
        }
        if now != settled:
            settled, learned = now, dict(now)
    raise error_at(place, "the types of this kernel's names do not settle")
