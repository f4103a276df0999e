"""A generated kernel: its parts, and its text."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, Any

import numpy as np

from differential.bounded import Number

if TYPE_CHECKING:
    from differential.interpreter import State


def dividing(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda a, b: np.where(b > 0, function(a, np.maximum(b, 1)), 0)


OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "floordiv": dividing(operator.floordiv),
    "ceildiv": dividing(lambda a, b: -(-a // b)),
    "mod": dividing(operator.mod),
    "min": np.minimum,
    "max": np.maximum,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}

# An index or a comparison: a number, a name, or (lhs, operator, rhs).
Expr = int | str | tuple["Expr", str, "Expr"]


def show(expr: Expr, nested: bool = False) -> str:
    if not isinstance(expr, tuple):
        return str(expr)
    lhs, op, rhs = expr
    if op in ("min", "max"):
        return f"{op}({show(lhs)}, {show(rhs)})"
    text = f"{show(lhs, True)} {op} {show(rhs, True)}"
    return f"({text})" if nested else text


def show_all(exprs: Sequence[Expr]) -> str:
    return ", ".join(map(show, exprs))


def show_where(conditions: Sequence[Expr]) -> str:
    return f" where ({show_all(conditions)})" if conditions else ""


def show_axes(counts: Mapping[str, Expr], where: Sequence[Expr]) -> str:
    axes = ", ".join(f"{index} < {show(count)}" for index, count in counts.items())
    return f"({axes}){show_where(where)}"


def names_in(text: str) -> list[str]:
    return re.findall(r"%\w+", text)


def mlir_type(name: str) -> str:
    return "!dspk.real" if name == "real" else name


@dataclass(eq=False)
class Value:
    name: str
    type: str
    # Whether no rounding led to it, so that it may decide a branch.
    exact: bool = False
    used: bool = False

    def __str__(self) -> str:
        return self.name


@dataclass(eq=False)
class ArrayInfo:
    name: str
    access: str
    element: str
    shape: list[Expr]
    unit_axis: int = 0
    # Small numbers, fit to be indices and counts.
    holds_indices: bool = False
    # Of a written array: the index on each axis that keeps points apart, or
    # None where a point may use any. Empty if all points accumulate into it.
    owned: list[Expr | None] = field(default_factory=list)

    @property
    def parts(self) -> int:
        return 2 if self.element == "complex" else 1

    @property
    def scalar(self) -> str:
        return "real" if self.element == "complex" else self.element


@dataclass(eq=False)
class Block:
    ops: list["Op"] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)


@dataclass(eq=False)
class Op:
    results: list[Value]
    text: str
    run: Callable[["State"], Sequence[Number]]
    blocks: list[Block] = field(default_factory=list)
    # The names that it defines for its regions.
    binds: list[str] = field(default_factory=list)
    # What follows its last block.
    suffix: str = ""
    # Whether other ops would be undefined without it.
    essential: bool = False
    # Set by the shrinker: it does nothing, and its results are ones.
    dropped: bool = False


class Kind(Enum):
    LOOP = auto()
    REDUCTION = auto()
    SMALLEST = auto()
    TEAM = auto()


@dataclass
class Loop:
    """What a schedule may do with an axis of a loop, a reduction or a team."""

    name: str
    kind: Kind
    # The axes that it stands in, the outermost first.
    around: tuple[str, ...]
    by_sizes: bool = False
    # Whether its count is so small a constant that the compiler unrolls it.
    is_short: bool = False
    # The parallel axes that count it, if it can have chunks at all.
    chunks_unless_split: list[str] | None = None
    commutes: bool = True
    scans: bool = False


@dataclass
class Program:
    real: str
    # The choice for the generic type `count`.
    count: str
    # Each parallel axis, with the size that counts it.
    axes: dict[str, str]
    where: list[Expr] = field(default_factory=list)
    # Whether it favours teams and long reductions, which %N counts.
    cooperates: bool = False
    # The tunable %L: its candidates, the first of which the test runs.
    lengths: list[int] = field(default_factory=list)
    fixed: dict[str, int] = field(default_factory=dict)
    arrays: list[ArrayInfo] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    body: Block = field(default_factory=Block)
    values: dict[str, Value | ArrayInfo] = field(default_factory=dict)

    @property
    def sizes(self) -> list[str]:
        return [*self.axes.values(), "%K", "%J", "%S", *["%N"] * self.cooperates]

    @property
    def parameters(self) -> list[str]:
        """The sizes that no array's shape gives."""
        bound = [size for array in self.live_arrays() for size in array.shape]
        return [size for size in self.sizes if size not in bound]

    def live_arrays(self) -> list[ArrayInfo]:
        used = names_in("\n".join(Printer(self).block(self.body)))
        return [array for array in self.arrays if array.name in used]

    def dtype(self, element: str) -> np.dtype[Any]:
        if element == "complex":
            return np.result_type(self.dtype("real"), np.complex64)
        name = {"real": self.real, "count": self.count}.get(element, element)
        return np.dtype(f"{name[0]}{int(name[1:]) // 8}")

    def epsilon(self, element: str = "real") -> float:
        return float(np.finfo(self.dtype(element)).eps)

    def __str__(self) -> str:
        return "\n".join(Printer(self).file()) + "\n"


def walk(block: Block) -> Iterator[Op]:
    for op in block.ops:
        yield op
        for nested in op.blocks:
            yield from walk(nested)


def indent(lines: Sequence[str]) -> list[str]:
    return ["  " + line for line in lines]


class Printer:
    """Leaves out dead ops, so that dropping one op shortens the text by many."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.functions: list[str] = []

    def block(self, block: Block, dialect: str = "dspk") -> list[str]:
        lines = []
        if block.results:
            types = ", ".join(mlir_type(value.type) for value in block.results)
            names = ", ".join(map(str, block.results))
            lines = [f"{dialect}.yield {names} : {types}"]
        needed = set(names_in("\n".join(lines)))
        for op in reversed(block.ops):
            is_needed = any(value.name in needed for value in op.results)
            if is_needed or op.blocks or not op.results:
                text = self.op(op)
                needed.update(names_in("\n".join(text)))
                lines = text + lines
        return lines

    def op(self, op: Op) -> list[str]:
        if op.dropped:
            return [
                f"{v} = arith.constant {'1.0' if v.type == 'real' else 1}"
                f" : {mlir_type(v.type)}"
                for v in op.results
            ]
        head = ", ".join(map(str, op.results)) + " = " if op.results else ""
        if op.text.startswith("dspk.call"):
            return [head + self.call(op)]
        lines = [head + op.text]
        for i, block in enumerate(op.blocks):
            lines[-1] += " else {" if i else " {"
            lines += [*indent(self.block(block, op.text.partition(".")[0])), "}"]
        lines[-1] += op.suffix
        return "\n".join(lines).splitlines()

    def call(self, op: Op) -> str:
        """Outlines the op's block into a function of all that it uses."""
        body = self.block(op.blocks[0])
        inside = {
            name
            for nested in walk(op.blocks[0])
            for name in [*map(str, nested.results), *nested.binds]
        }
        free = [n for n in dict.fromkeys(names_in("\n".join(body))) if n not in inside]
        parameters = []
        for name in free:
            value = self.program.values.get(name, Value(name, "index"))
            if isinstance(value, Value):
                parameters.append(f"{name}: {value.type}")
            else:
                access = "in" if value.access == "in" else "inout"
                shape = ", ".join(f"{name}_{i}" for i in range(len(value.shape)))
                parameters.append(f"{name}: {access} {value.element}[{shape}]")
        symbol, result = op.text.split()[1], op.results[0].type
        self.functions += [
            f"dspk.func {symbol}({', '.join(parameters)}) -> {result} {{",
            *indent(body),
            "}",
        ]
        return f"{op.text}({', '.join(free)}) -> {result}"

    def file(self) -> list[str]:
        program = self.program
        arrays = program.live_arrays()
        parameters = [
            *(f"{a.name}: {a.access} {a.element}[{show_all(a.shape)}]" for a in arrays),
            *(f"{size}: index" for size in program.parameters),
            "%gain: real",
        ]
        fast = [f"{a.name}: {a.unit_axis}" for a in arrays if a.shape]
        fast += [f"{size} = {value}" for size, value in program.fixed.items()]
        body = self.block(program.body)
        if program.axes:
            axes = show_axes(program.axes, program.where)
            body = [f"dspk.parallel {axes} {{", *indent(body), "}"]
        tunable = []
        if program.lengths:
            tunable = [f'dspk.tunable @length {sorted(program.lengths)} "A length."']
            parameters.append("%L: @length")
        return [
            *tunable,
            *self.functions,
            "dspk.kernel @generated<count: i16 | u16>(",
            "    " + ",\n    ".join(parameters) + ")",
            f"    fast chosen({', '.join(fast)}) {{",
            *indent(body),
            "}",
        ]
