"""Runs a program as written, at all of its parallel points at once."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from differential import folding
from differential.bounded import Number, select, wrap
from differential.program import OPERATORS, ArrayInfo, Block, Expr, Program, Value


def evaluate(expr: Expr, values: Mapping[str, Number]) -> Any:
    if isinstance(expr, tuple):
        return OPERATORS[expr[1]](evaluate(expr[0], values), evaluate(expr[2], values))
    return values[expr].value if isinstance(expr, str) else expr


def widen(array: Any) -> Number:
    """An array in the interpreter's types, with a last axis for its parts."""
    parts = [array.real, array.imag] if array.dtype.kind == "c" else [array]
    wide = np.stack(parts, -1).astype(np.int64 if array.dtype.kind in "iu" else float)
    return Number(wide, np.zeros(wide.shape))


class Inherited(dict[str, Number]):
    """The values of an outer state, repeated for each iteration on first use."""

    def __init__(self, outer: dict[str, Number], length: int) -> None:
        self.outer, self.length = outer, length

    def __missing__(self, name: str) -> Number:
        parts = self.outer[name].value, self.outer[name].error
        self[name] = Number(
            *(np.repeat(p, self.length) if np.ndim(p) else p for p in parts)
        )
        return self[name]


class State:
    def __init__(
        self, program: Program, numbers: Mapping[str, float], arrays: Mapping[str, Any]
    ) -> None:
        self.values = {name: Number(value) for name, value in numbers.items()}
        self.memory = {name: widen(array) for name, array in arrays.items()}
        counts = [int(numbers[size]) for size in program.axes.values()]
        self.points = np.arange(int(np.prod(counts)))
        for axis, index in zip(program.axes, np.indices(counts), strict=True):
            self.values[axis] = Number(index.ravel())
        # The points that control flow has brought here.
        self.active = np.ones(self.points.size, bool)
        self.active = self.holds(program.where)
        # Which copy of each scratch array a point uses.
        self.copies: dict[str, Any] = {}
        # The points of the state around, and the iterations that each has here.
        self.shape = self.points.size, 1
        self.dtype = program.dtype

    def __getitem__(self, value: Value) -> Number:
        return self.values[value.name]

    def index(self, expr: Expr) -> Any:
        return np.broadcast_to(evaluate(expr, self.values), self.points.shape)

    def holds(self, conditions: Sequence[Expr]) -> Any:
        return np.logical_and.reduce([self.active, *map(self.index, conditions)])

    def run(self, block: Block, where: Any = True) -> list[Number]:
        outer, self.active = self.active, self.active & where
        for op in block.ops:
            results = [Number(1)] * len(op.results) if op.dropped else op.run(self)
            self.values.update(zip(map(str, op.results), results, strict=True))
        self.active = outer
        return [self[value] for value in block.results]

    def iterations(self, name: str, count: Expr) -> Any:
        """Sets a loop's index in turn, and yields the points that reach it."""
        counts = np.where(self.active, self.index(count), 0)
        for i in range(counts.max(initial=0)):
            self.values[name] = Number(i)
            yield i < counts

    def expand(self, axes: Mapping[str, Expr], where: Sequence[Expr]) -> "State":
        """The state of a team or a reduction, with a point for each iteration."""
        counts = [np.where(self.active, self.index(c), 0) for c in axes.values()]
        widths = [count.max(initial=0) for count in counts]
        length = math.prod(widths)
        inner = copy.copy(self)
        inner.shape = self.points.size, length
        inner.points = np.arange(self.points.size * length)
        inner.values = Inherited(self.values, length)
        inner.copies = {name: np.repeat(c, length) for name, c in self.copies.items()}
        inner.active = np.ones(inner.points.size, bool)
        for name, count, index in zip(axes, counts, np.indices(widths), strict=True):
            inner.values[name] = Number(np.tile(index.ravel(), self.points.size))
            inner.active &= inner.values[name].value < np.repeat(count, length)
        inner.active = inner.holds(where)
        return inner

    def rows(self, value: Any) -> Any:
        """A row of iterations for each point of the state around."""
        return np.broadcast_to(value, self.points.shape).reshape(self.shape)

    def table(self, number: Number) -> Number:
        return Number(self.rows(number.value), self.rows(number.error))

    def allocate(self, array: ArrayInfo) -> None:
        shape = [evaluate(size, self.values) for size in array.shape]
        full = [self.points.size, *shape, array.parts]
        dtype = float if array.scalar == "real" else np.int64
        self.memory[array.name] = Number(np.zeros(full, dtype), np.zeros(full))
        self.copies[array.name] = self.points

    def locate(
        self,
        array: ArrayInfo,
        indices: Sequence[Expr],
        conditions: Sequence[Expr],
        clamp: bool = False,
    ) -> tuple[Any, tuple[Any, ...]]:
        """The points whose access takes place, and the elements that they touch."""
        places = [self.copies[array.name]] if array.access == "scratch" else []
        places += map(self.index, indices)
        happens = self.holds(conditions)
        for axis, size in enumerate(self.memory[array.name].value.shape[:-1]):
            if clamp:
                places[axis] = np.clip(places[axis], 0, size - 1)
            happens = happens & (places[axis] >= 0) & (places[axis] < size)
        return happens, tuple(place[happens] for place in places)

    def load(
        self,
        array: ArrayInfo,
        indices: Sequence[Expr],
        conditions: Sequence[Expr],
        clamp: bool,
    ) -> list[Number]:
        if array.name not in self.memory:  # Only dead ops use it.
            return [Number(0)] * array.parts
        happens, places = self.locate(array, indices, conditions, clamp)
        memory = self.memory[array.name]
        value = np.zeros((happens.size, array.parts), memory.value.dtype)
        error = np.zeros(value.shape)
        value[happens], error[happens] = memory.value[places], memory.error[places]
        return [Number(value[:, part], error[:, part]) for part in range(array.parts)]

    def store(
        self,
        array: ArrayInfo,
        indices: Sequence[Expr],
        conditions: Sequence[Expr],
        parts: Sequence[Value],
    ) -> list[Number]:
        happens, places = self.locate(array, indices, conditions)
        memory = self.memory[array.name]
        for i, part in enumerate(parts):
            number = select(happens, self[part], Number(0))
            memory.value[(*places, i)] = number.value[happens]
            memory.error[(*places, i)] = number.error[happens]
        return []

    def accumulate(
        self,
        array: ArrayInfo,
        indices: Sequence[Expr],
        conditions: Sequence[Expr],
        fold: str,
        term: Value,
    ) -> list[Number]:
        happens, places = self.locate(array, indices, conditions)
        memory = self.memory[array.name].value
        terms = self.index(term.name)[happens]
        folding.SIMPLE[fold].at(memory, (*places, np.zeros_like(terms)), terms)
        memory[...] = wrap(memory, self.dtype(array.element)).value
        return []


def interpret(
    program: Program, numbers: Mapping[str, float], arrays: Mapping[str, Any]
) -> dict[str, Number]:
    """What each array holds after the kernel."""
    with np.errstate(all="ignore"):
        state = State(program, numbers, arrays)
        state.run(program.body)
    return state.memory
