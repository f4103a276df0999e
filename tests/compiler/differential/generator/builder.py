"""The state of a kernel that is being written, and its building blocks."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from differential import bounded
from differential.bounded import Number, rounded
from differential.interpreter import State
from differential.program import (
    ArrayInfo,
    Block,
    Expr,
    Op,
    Program,
    Value,
    mlir_type,
    names_in,
)

T = TypeVar("T")
Function = Callable[..., Any]


@dataclass
class Crowd:
    """A team or a reduction, whose iterations run in any order."""

    # The indices of a team. A reduction has none, as it owns no element.
    members: list[str]
    # The scratch from outside. Any other is private to an iteration.
    shared: list[ArrayInfo]
    # What its iterations do with an array: "load", "store", or a fold.
    uses: dict[ArrayInfo, str] = field(default_factory=dict)
    # Where they store to it: the indices that keep them apart, and conditions.
    places: dict[ArrayInfo, tuple[list[Expr | None], list[Expr]]] = field(
        default_factory=dict
    )


@dataclass
class Scope:
    block: Block
    values: list[Value]
    # Each index in scope, with a size that usually bounds it.
    indices: dict[str, Expr]
    # Indices that `dspk.index` names. They may be too large to multiply.
    named: list[str] = field(default_factory=list)
    scratch: list[ArrayInfo] = field(default_factory=list)
    depth: int = 0
    loops: int = 0
    outermost: bool = True
    crowds: tuple[Crowd, ...] = ()
    # The loops and teams around, as a schedule names them.
    around: tuple[str, ...] = ()
    may_scan: bool = False

    @property
    def may_store(self) -> bool:
        return all(crowd.members for crowd in self.crowds)

    @property
    def in_team(self) -> bool:
        return any(crowd.members for crowd in self.crowds)


class Builder(ABC):
    def __init__(self, seed: int) -> None:
        self.rng = rng = random.Random(seed)
        rank = rng.choice([0, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 3, 3])
        axes = dict([("%a", "%A"), ("%b", "%B"), ("%d", "%D")][:rank])
        real, count = rng.choice(["f32", "f32", "f64"]), rng.choice(["i16", "u16"])
        self.program = Program(real, count, axes)
        if self.chance(0.15):
            self.program.lengths = rng.sample([2, 3, 5, 18], 2)
        if self.chance(0.1):
            self.program.fixed["%J"] = rng.randint(1, 4)
        self.program.cooperates = self.chance(0.5)
        self.epsilon = self.program.epsilon()
        gain = self.program.values["%gain"] = Value("%gain", "real", True, True)
        self.scope = Scope(self.program.body, [gain], dict(axes))
        # Statements left to write. Few keep a kernel regular enough to stage.
        self.budget = rng.choice([1, 2, 3, 5, 8])
        self.wildness = rng.choice([0, 0.1, 0.2, 0.5])
        self.names = 0

    @abstractmethod
    def operand(self, type: str) -> Value:
        """A value that nothing uses yet, an old one, or a new one."""

    @abstractmethod
    def exact(self) -> Value:
        """A real that no rounding led to."""

    @abstractmethod
    def loaded_index(self, index: str = "") -> Expr:
        """A small index that data decides, and that moves with `index`."""

    @abstractmethod
    def statement(self) -> None:
        """Writes anything that may stand here."""

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, *options: T) -> T:
        return self.rng.choice(options)

    def either(self, *options: Expr) -> Expr:
        return self.rng.choice(options)

    def pair(self, *options: tuple[Expr, Expr]) -> tuple[Expr, Expr]:
        return self.rng.choice(options)

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"%{prefix}{self.names}"

    def define(self, type: str, exact: bool = False, prefix: str = "v") -> Value:
        value = Value(self.name(prefix), type, exact)
        self.program.values[value.name] = value
        return value

    def emit(
        self,
        types: Sequence[str],
        text: str,
        run: Callable[[State], Sequence[Number]],
        blocks: Sequence[Block] = (),
        exact: bool = False,
        binds: Sequence[str] = (),
    ) -> list[Value]:
        for name in names_in(text):
            if isinstance(operand := self.program.values.get(name), Value):
                operand.used = True
        results = [self.define(type, exact) for type in types]
        self.scope.block.ops.append(Op(results, text, run, [*blocks], [*binds]))
        self.scope.values += results
        return results

    def apply(
        self,
        op: str,
        operands: Sequence[Value],
        function: Callable[..., Number],
        type: str = "",
        exact: bool = False,
    ) -> Value:
        """An op of `arith` or `math`."""
        last = operands[-1].type
        text = f"{op} {', '.join(map(str, operands))} : {mlir_type(last)}"
        return self.emit(
            [type or last],
            text,
            lambda state: [function(*(state[operand] for operand in operands))],
            exact=exact,
        )[0]

    @contextmanager
    def nested(self, **changes: Any) -> Iterator[Block]:
        outer = self.scope
        self.scope = replace(
            outer,
            **{
                "block": Block(),
                "values": [*outer.values],
                "indices": {**outer.indices},
                "named": [*outer.named],
                "scratch": [*outer.scratch],
                "depth": outer.depth + 1,
                "outermost": False,
                "may_scan": False,
                **changes,
            },
        )
        yield self.scope.block
        self.scope = outer

    def constant(self, value: float, type: str = "real") -> Value:
        text = f"arith.constant {value} : {mlir_type(type)}"
        return self.emit([type], text, lambda _: [Number(value)], exact=True)[0]

    def cast(self, value: Value, type: str) -> Value:
        if value.type == type:
            return value
        source, target = (
            np.dtype(np.int64) if t in ("index", "i1") else self.program.dtype(t)
            for t in (value.type, type)
        )

        def run(state: State) -> list[Number]:
            number = state[value]
            if target.kind == "f":
                epsilon = 0 if fits else self.program.epsilon(type)
                return [rounded(number.value * 1.0, number.error, epsilon)]
            narrow = bounded.saturate if source.kind == "f" else bounded.wrap
            return [narrow(number.value, target)]

        fits = np.can_cast(source, target)
        exact = value.exact and fits and (source.kind == "f" or source.itemsize == 1)
        return self.emit([type], f"dspk.cast {value} to {type}", run, exact=exact)[0]

    def add(self, a: Value, b: Value, sign: int = 1) -> Value:
        return self.apply(
            "arith.addf" if sign > 0 else "arith.subf",
            [a, b],
            lambda x, y: rounded(
                x.value + sign * y.value, x.error + y.error, self.epsilon
            ),
        )

    def multiply(self, a: Value, b: Value) -> Value:
        return self.apply(
            "arith.mulf", [a, b], lambda x, y: bounded.multiply(x, y, self.epsilon)
        )
