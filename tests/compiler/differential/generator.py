"""Writes random kernels, giving each op its meaning beside its text.

A kernel's result must not depend on its schedule. So a point writes only
elements of its own, scratch is filled before it is read, a reduction's body
writes nothing outside itself, and only unrounded values decide a branch.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from differential import bounded
from differential.bounded import Number, rounded, select
from differential.interpreter import State
from differential.program import (
    OPERATORS,
    ArrayInfo,
    Block,
    Expr,
    Loop,
    Op,
    Program,
    Value,
    mlir_type,
    names_in,
    show,
    show_all,
)

T = TypeVar("T")
Function = Callable[..., Any]

MAX_DEPTH = 3
ELEMENTS = ["real"] * 12 + ["complex"] * 3 + ["count", "f32", "f64"]
ELEMENTS += ["i8", "u8", "i16", "u16", "i32", "u32", "i64"]
EXACT_UNARY: dict[str, Function] = {
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.trunc": np.trunc,
    "math.roundeven": np.rint,
}
# Each has a slope of at most 1 on the domain that `elementary` gives it.
ELEMENTARY: dict[str, Function] = {
    "math.sqrt": np.sqrt,
    "math.exp": np.exp,
    "math.log": np.log,
    "math.log1p": np.log1p,
    "math.sin": np.sin,
    "math.cos": np.cos,
    "math.tanh": np.tanh,
    "math.atan2": np.arctan2,
    "math.powf": np.power,
}
INTEGER_BINARY: dict[str, Function] = {
    "arith.addi": np.add,
    "arith.subi": np.subtract,
    "arith.muli": np.multiply,
    "arith.andi": np.bitwise_and,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
    "arith.minsi": np.minimum,
    "arith.maxsi": np.maximum,
}
# These take a second operand from 1 to 8.
INTEGER_DIVIDING: dict[str, Function] = {
    "arith.divsi": lambda a, b: (a - np.fmod(a, b)) // b,
    "arith.remsi": np.fmod,
    "arith.divui": lambda a, b: a % 2**32 // b,
    "arith.remui": lambda a, b: a % 2**32 % b,
    "arith.shli": np.left_shift,
    "arith.shrsi": np.right_shift,
    "arith.shrui": lambda a, b: a % 2**32 >> b,
}
COMPARISONS: dict[str, Function] = {
    "arith.cmpf olt,": np.less,
    "arith.cmpf oge,": np.greater_equal,
    "arith.cmpf une,": np.not_equal,
    "arith.cmpf ugt,": lambda a, b: ~np.less_equal(a, b),
    "arith.cmpi slt,": np.less,
    "arith.cmpi ne,": np.not_equal,
    "arith.cmpi ule,": lambda a, b: a % 2**32 <= b % 2**32,
}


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
    may_store: bool = True


class Generator:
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
        self.epsilon = self.program.epsilon()
        gain = self.program.values["%gain"] = Value("%gain", "real", True, True)
        self.scope = Scope(self.program.body, [gain], dict(axes))
        # Statements left to write. Few keep a kernel regular enough to stage.
        self.budget = rng.choice([1, 2, 3, 5, 8])
        self.wildness = rng.choice([0, 0.1, 0.2, 0.5])
        self.names = 0
        self.stores = 0

    # Building blocks.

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
    ) -> list[Value]:
        for name in names_in(text):
            if isinstance(operand := self.program.values.get(name), Value):
                operand.used = True
        results = [self.define(type, exact) for type in types]
        self.scope.block.ops.append(Op(results, text, run, list(blocks)))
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
                **changes,
            },
        )
        yield self.scope.block
        self.scope = outer

    # Indices.

    def leaf(self) -> Expr:
        if self.scope.indices and self.chance(0.7):
            return self.pick(*self.scope.indices)
        return self.either(self.rng.randint(-2, 6), self.pick(*self.program.sizes))

    def expression(self, depth: int = 2) -> Expr:
        if depth == 0 or self.chance(0.2):
            if self.chance(0.1):
                return self.loaded_index()
            return self.pick(self.leaf(), *self.scope.named[-1:])
        op = self.pick("+", "+", "-", "*", "floordiv", "ceildiv", "mod", "min", "max")
        if op == "*":
            return self.leaf(), op, self.either(self.leaf(), 2, -1, 3)
        if op in ("floordiv", "ceildiv", "mod"):
            return self.expression(depth - 1), op, self.either(2, 3, 4, 7, "%J", "%K")
        return self.expression(depth - 1), op, self.expression(depth - 1)

    def subscript(self, index: str) -> tuple[Expr, Expr]:
        """An index that moves with `index`, and the length of an axis for it."""
        size = self.scope.indices[index]
        if self.chance(self.wildness):
            return self.expression(), self.either(size, 5, "%K")
        # A loop's index with a parallel one makes the windows that roll.
        partners = self.program.axes if index not in self.program.axes else {}
        other, reach = self.pick(*(partners or self.scope.indices).items())
        window = index, "+", other
        return self.pair(
            *[(index, size)] * 5,
            *[(window, (size, "+", reach))] * 3,
            ((window, "-", self.either(1, "%S")), size),
            ((index, "-", other), size),
            ((index, "+", self.pick(-2, -1, 1, 3)), size),
            (((size, "-", 1), "-", index), size),
            (((index, "*", 2), "+", self.pick(0, 1, other)), (size, "*", 2)),
        )

    def conditions(self, probability: float) -> list[Expr]:
        if not self.chance(probability):
            return []
        return [
            (self.expression(1), self.pick("<", "<=", ">=", ">", "<", "=="), bound)
            for bound in [self.leaf(), self.expression(1)][: self.pick(1, 1, 2)]
        ]

    def loaded_index(self) -> Expr:
        indices = [self.pick(*self.scope.indices)] if self.scope.indices else []
        shape = [self.scope.indices[index] for index in indices]
        array = self.declare("in", self.pick("i32", "i32", "i16", "u8", "i64"), shape)
        array.holds_indices = True
        index = self.cast(self.load(array, indices)[0], "index")
        return index.name

    def named_index(self) -> None:
        expr = self.expression()
        text = f"dspk.index {show(expr)}"
        [value] = self.emit(["index"], text, lambda state: [Number(state.index(expr))])
        self.scope.named.append(value.name)

    # Memory.

    def declare(self, access: str, element: str, shape: Sequence[Expr]) -> ArrayInfo:
        prefix = {"in": "x", "scratch": "s"}.get(access, "y")
        array = ArrayInfo(self.name(prefix), access, element, [*shape])
        array.unit_axis = self.rng.randrange(max(len(shape), 1))
        self.program.values[array.name] = array
        if access != "scratch":
            self.program.arrays.append(array)
        return array

    def load(
        self,
        array: ArrayInfo,
        indices: Sequence[Expr],
        edge: str = "",
        conditions: Sequence[Expr] = (),
    ) -> list[Value]:
        text = f"dspk.load {array.name}[{show_all(indices)}]"
        text += f" edge {edge}" if edge else ""
        text += f" where ({show_all(conditions)})" if conditions else ""
        return self.emit(
            [array.scalar] * array.parts,
            text,
            lambda state: state.load(array, indices, conditions, edge == "clamp"),
            exact=array.access == "in",
        )

    def store(
        self,
        array: ArrayInfo,
        indices: Sequence[Expr],
        conditions: Sequence[Expr] = (),
        source: Value | None = None,
    ) -> None:
        is_float = self.program.dtype(array.scalar).kind == "f"
        parts = []
        for _ in range(array.parts):
            value = source or self.operand("real" if is_float else "i32")
            if not is_float and array.scalar != "i64" and self.chance(0.3):
                value = source or self.exact()
            parts.append(self.cast(value, array.scalar))
            source = None
        text = f"dspk.store {', '.join(map(str, parts))}, "
        text += f"{array.name}[{show_all(indices)}]"
        text += f" where ({show_all(conditions)})" if conditions else ""
        self.emit([], text, lambda s: s.store(array, indices, conditions, parts))
        self.stores += 1

    def read_input(self, element: str = "") -> Value:
        # The innermost index comes first, so that most loads move with it.
        names = [*reversed(self.scope.indices)]
        names = [n for i, n in enumerate(names) if self.chance(0.6 if i else 0.9)][:3]
        self.rng.shuffle(names)
        pairs = [self.subscript(name) for name in names]
        known = [
            array
            for array in self.program.arrays
            if array.access == "in" and len(array.shape) == len(pairs)
            if array.element == (element or array.element)
        ]
        if known and self.chance(0.3 if len(self.program.arrays) < 8 else 1):
            array = self.pick(*known)
        else:
            shape = [size for _, size in pairs]
            array = self.declare("in", element or self.pick(*ELEMENTS), shape)
        edge = self.pick("", "", "zero", "clamp")
        conditions = self.conditions(self.wildness)
        return self.usable(self.load(array, [i for i, _ in pairs], edge, conditions))

    def usable(self, parts: Sequence[Value]) -> Value:
        """A loaded element, as one real or i32."""
        if len(parts) == 2:
            return self.add(self.multiply(parts[0], parts[0]), parts[1])
        is_float = self.program.dtype(parts[0].type).kind == "f"
        return self.cast(parts[0], "real" if is_float else "i32")

    def declare_output(self, element: str, spare_axis: bool) -> ArrayInfo:
        axes: list[tuple[Expr | None, Expr]] = [
            self.pick(
                *[(index, size)] * 9,
                (((size, "-", 1), "-", index), size),
                (((index, "*", 2), "+", 1), (size, "*", 2)),
                ((index, "+", self.either(1, "%S")), size),
            )
            for index, size in self.program.axes.items()
        ]
        if spare_axis or not axes:
            axes.append((None, self.pick("%K", "%K", "%J", 3)))
        self.rng.shuffle(axes)
        access = self.pick("out", "out", "inout")
        array = self.declare(access, element, [size for _, size in axes])
        array.owned = [index for index, _ in axes]
        return array

    def own_element(self, array: ArrayInfo) -> list[Expr]:
        inner = [i for i in self.scope.indices if i not in self.program.axes]
        free = inner[-1] if inner and self.chance(0.7) else self.expression(1)
        return [free if index is None else index for index in array.owned]

    def write_output(self) -> None:
        written = [array for array in self.program.arrays if array.access != "in"]
        if written and self.chance(0.5):
            array = self.pick(*written)
        else:
            spare_axis = self.scope.loops > 0 or self.chance(0.2)
            array = self.declare_output(self.pick(*ELEMENTS), spare_axis)
        if array.access == "inout" and self.chance(0.7):
            self.usable(self.load(array, self.own_element(array)))
        indices, conditions = self.own_element(array), self.conditions(0.25)
        self.store(array, indices, conditions)
        if not conditions and self.chance(0.25):
            self.usable(self.load(array, indices))

    def new_scratch(self) -> None:
        lengths = ["%L"] if self.program.lengths else [1, 2, 3, 4, 17]
        shape = [self.pick(*lengths), *self.pick([], [], [2])]
        array = self.declare(
            "scratch", self.pick("real", "real", "i32", "complex"), shape
        )

        def allocate(state: State) -> list[Number]:
            state.allocate(array)
            return [Number(0)]

        text = f"dspk.scratch {array.element}[{show_all(shape)}]"
        self.scope.block.ops.append(
            Op([Value(array.name, "array")], text, allocate, essential=True)
        )
        index = self.name("k")
        with self.nested() as body:
            self.scope.indices[index] = shape[0] if shape[0] != "%L" else 5
            for rest in [[0], [1]] if shape[1:] else [[]]:
                self.store(array, [index, *rest])
                body.ops[-1].essential = True
        self.emit_loop(index, shape[0], body, {})
        self.scope.block.ops[-1].essential = True
        self.scope.scratch.append(array)
        self.use_scratch()

    def use_scratch(self) -> None:
        array = self.pick(*self.scope.scratch)

        def element() -> list[Expr]:
            constant = self.chance(0.6)
            return [
                self.pick(0, 1) if constant else (self.expression(1), "mod", 4)
                for _ in array.shape
            ]

        if self.scope.may_store and self.chance(0.7):
            self.store(array, element(), self.conditions(0.2))
        edge = self.pick("", "", "clamp")
        self.usable(self.load(array, element(), edge, self.conditions(0.1)))

    # Arithmetic.

    def constant(self, value: float, type: str = "real") -> Value:
        text = f"arith.constant {value} : {mlir_type(type)}"
        return self.emit([type], text, lambda _: [Number(value)], exact=True)[0]

    def operand(self, type: str) -> Value:
        """A value that nothing uses yet, an old one, or a new one."""
        known = [value for value in self.scope.values if value.type == type]
        unused = [value for value in known if not value.used]
        if unused and self.chance(0.85):
            value = unused[-1]
        elif known and self.chance(0.3):
            value = self.pick(*known)
        elif type == "i1":
            value = self.condition()
        elif type == "i32" and self.chance(0.3):
            self.named_index()
            value = self.cast(self.scope.values[-1], type)
        else:
            value = self.convert(self.read_input(self.pick(type, "")), type)
        value.used = True
        return value

    def exact(self) -> Value:
        known = [v for v in self.scope.values if v.type == "real" and v.exact]
        return self.pick(*known) if self.chance(0.3) else self.read_input("real")

    def convert(self, value: Value, type: str) -> Value:
        if value.type == type:
            return value
        if type == "i32" and value.type == "real" and not value.exact:
            value = self.exact()
        elif type == "real" and value.type == "i32" and not value.exact:
            # A huge term would hide errors in those that it is added to.
            value = self.integer("arith.remsi", value, self.constant(13, "i32"))
        return self.cast(value, type)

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

    def unrounded(self, op: str, function: Function, *operands: Value) -> Value:
        """An op whose result is as far off as the worst of its operands."""
        return self.apply(
            op,
            operands,
            lambda *numbers: Number(
                function(*(number.value for number in numbers)),
                np.maximum(numbers[0].error, numbers[-1].error),
            ),
        )

    def at_least_one(self) -> Value:
        size = self.unrounded("math.absf", np.abs, self.operand("real"))
        return self.add(size, self.constant(1.0))

    def elementary(self) -> Value:
        op = self.pick(*ELEMENTARY)
        if op in ("math.sin", "math.cos"):
            x = self.operand("real")
            x = self.unrounded("arith.minimumf", np.minimum, x, self.constant(99.0))
            x = self.unrounded("arith.maximumf", np.maximum, x, self.constant(-99.0))
            operands = [x]
        elif op in ("math.tanh", "math.atan2"):
            operands = [self.operand("real")]
            operands += [self.at_least_one()] if op == "math.atan2" else []
        elif op == "math.exp":
            operands = [self.unrounded("arith.negf", np.negative, self.at_least_one())]
        else:
            operands = [self.at_least_one()]
            operands += [self.constant(0.75)] if op == "math.powf" else []
        return self.apply(
            op,
            operands,
            lambda *numbers: rounded(
                ELEMENTARY[op](*(number.value for number in numbers)),
                sum(number.error for number in numbers) + bounded.TINY,
                4 * self.epsilon,
            ),
        )

    def real_arithmetic(self) -> Value:
        def real() -> Value:
            return self.operand("real")

        def divide(x: Number, y: Number) -> Number:
            quotient = Number(x.value / y.value)
            error = x.error + quotient.size * y.error + np.where(y.error < 0.5, 0, 1e30)
            return rounded(quotient.value, error, 2 * self.epsilon)

        def fuse(x: Number, y: Number, z: Number) -> Number:
            product = bounded.multiply(x, y, self.epsilon)
            error = product.error + z.error
            return rounded(product.value + z.value, error, self.epsilon)

        return self.pick(
            lambda: self.add(real(), real(), self.pick(1, -1)),
            lambda: self.multiply(real(), real()),
            lambda: self.add(self.multiply(real(), real()), real(), self.pick(1, -1)),
            lambda: self.apply("math.fma", [real(), real(), real()], fuse),
            lambda: self.apply("arith.divf", [real(), self.at_least_one()], divide),
            lambda: self.unrounded("arith.minimumf", np.minimum, real(), real()),
            lambda: self.unrounded("arith.maximumf", np.maximum, real(), real()),
            lambda: self.unrounded("math.copysign", np.copysign, real(), self.exact()),
            lambda: self.unrounded(*self.pick(*EXACT_UNARY.items()), self.exact()),
            self.elementary,
        )()

    def integer(self, op: str, a: Value, b: Value) -> Value:
        function = (INTEGER_BINARY | INTEGER_DIVIDING)[op]
        return self.apply(
            op, [a, b], lambda x, y: bounded.wrap(function(x.value, y.value), np.int32)
        )

    def integer_arithmetic(self) -> Value:
        op = self.pick(*INTEGER_BINARY, *INTEGER_DIVIDING)
        a, b = self.operand("i32"), self.operand("i32")
        if op in INTEGER_DIVIDING:
            b = self.integer("arith.andi", b, self.constant(7, "i32"))
            b = self.integer("arith.addi", b, self.constant(1, "i32"))
        return self.integer(op, a, b)

    def condition(self) -> Value:
        if self.chance(0.5):
            tests = self.conditions(1)
            text = f"dspk.test ({show_all(tests)})"
            return self.emit(["i1"], text, lambda s: [Number(s.holds(tests))])[0]
        if self.chance(0.2):
            op = self.pick("arith.andi", "arith.ori", "arith.xori")
            a, b = self.condition(), self.operand("i1")
            return self.unrounded(op, INTEGER_BINARY[op], a, b)
        op, compare = self.pick(*COMPARISONS.items())
        operands = [self.exact() if "cmpf" in op else self.operand("i32") for _ in "ab"]
        return self.apply(
            op, operands, lambda x, y: Number(compare(x.value, y.value)), "i1"
        )

    def choose(self) -> Value:
        type = self.pick("real", "real", "i32")
        operands = [self.operand("i1"), self.operand(type), self.operand(type)]
        return self.apply(
            "arith.select", operands, lambda c, a, b: select(c.value, a, b)
        )

    # Control flow.

    def count(self) -> tuple[Expr, Expr]:
        """A loop's count, and a size that is about as large."""
        size = "%J" if self.scope.loops else self.pick("%K", "%K", "%K", "%J")
        if self.chance(self.wildness + 0.1):
            varying = self.pick(self.expression, self.loaded_index, self.leaf)()
            return (varying, self.pick("min", "mod"), self.either(size, 5)), size
        if self.program.lengths and self.chance(0.4):
            return "%L", size
        constant = self.pick(2, 3, 4 if self.scope.loops else 19)
        return self.pair(
            *[(size, size)] * 7,
            (constant, constant),
            ((size, "-", self.either(1, "%S")), size),
            ((size, "ceildiv", 2), size),
        )

    def note_loop(self, name: str, count: Expr, outermost: bool, free: bool) -> None:
        names = set(names_in(show(count)))
        if names - {"%L", *self.program.fixed} or count == 19:
            by_sizes = names <= {"%L", *self.program.sizes}
            self.program.loops.append(Loop(name[1:], by_sizes, outermost, free))

    def fill(self, *types: str) -> list[Value]:
        """Writes a body, whose first result depends on all that it computes."""
        block = self.scope.block
        while self.budget > 0 and self.chance(0.6):
            self.statement()
        results = [self.operand(type) for type in types]
        if results:
            for value in [v for op in block.ops for v in op.results]:
                if not value.used and value.type in ("real", "i32", "i1", "index"):
                    results[0] = self.combine(results[0], value)
        return self.finish(results)

    def finish(self, results: list[Value]) -> list[Value]:
        for value in results:
            value.used = True
        self.scope.block.results = results
        return results

    def combine(self, total: Value, term: Value) -> Value:
        if total.type == "i1":
            return total
        if term.type in ("i1", "index"):
            term = self.cast(term, "i32")
        term = self.convert(term, total.type)
        if total.type == "real":
            return self.add(total, term)
        return self.integer("arith.addi", total, term)

    def emit_loop(
        self, index: str, count: Expr, body: Block, carried: dict[Value, Value]
    ) -> None:
        def run(state: State) -> list[Number]:
            numbers = [state[initial] for initial in carried.values()]
            for running in state.iterations(index, count):
                state.values.update(zip(map(str, carried), numbers, strict=True))
                pairs = zip(state.run(body, running), numbers, strict=True)
                numbers = [select(running, new, old) for new, old in pairs]
            return numbers

        text = f"dspk.loop ({index} < {show(count)})"
        if carried:
            text += f" carry ({', '.join(f'{c} = {v}' for c, v in carried.items())})"
        self.emit([value.type for value in carried], text, run, [body])

    def loop(self) -> None:
        index, (count, size) = self.name("k"), self.count()
        types = [self.pick("real", "real", "i32") for _ in range(self.pick(0, 1, 1, 2))]
        if not types and not self.scope.may_store:
            types = ["real"]
        types += ["i1"] if types and self.chance(0.1) else []
        carried = {self.define(t, prefix="c"): self.operand(t) for t in types}
        self.note_loop(index, count, self.scope.outermost, False)
        with self.nested(loops=self.scope.loops + 1) as body:
            self.scope.indices[index] = size
            self.scope.values += carried
            # Damped, so that a long loop stays finite.
            for value in carried:
                if value.type == "real":
                    damped = self.multiply(value, self.constant(0.5))
                    self.add(damped, self.read_input("real"))
            if self.scope.may_store and (not types or self.chance(0.4)):
                self.write_output()
            self.fill(*types)
        self.emit_loop(index, count, body, carried)

    def reduce(self) -> None:
        fold = self.pick("add", "add", "add", "min", "max")
        type = self.pick("real", "real", "real", "i32")
        outermost, stores = self.scope.outermost, self.stores
        axes: dict[str, Expr] = {}
        counted = [(self.name("k"), *self.count())]
        with self.nested(may_store=False, loops=self.scope.loops + 1) as body:
            if self.scope.loops == 1 and self.chance(0.3):
                counted.append((self.name("k"), self.pick("%J", "%J", 3), "%J"))
            for index, count, size in counted:
                axes[index], self.scope.indices[index] = count, size
            self.scope.loops += len(axes) - 1
            if type == "real":
                factors = [self.convert(self.read_input(), type) for _ in "ab"]
                self.multiply(*factors)
            self.fill(type)
        for i, (index, count) in enumerate(axes.items()):
            self.note_loop(index, count, outermost and i == 0, stores == self.stores)

        def terms(state: State, names: list[str]) -> Iterator[tuple[Any, Number]]:
            if not names:
                yield state.active, state.run(body)[0]
                return
            outer = state.active
            for running in state.iterations(names[0], axes[names[0]]):
                state.active = running
                yield from terms(state, names[1:])
            state.active = outer

        def run(state: State) -> list[Number]:
            limits = (-np.inf, np.inf) if type == "real" else (-(2**31), 2**31 - 1)
            total = Number({"add": 0, "min": limits[1], "max": limits[0]}[fold])
            size: Any = 0.0
            length: Any = 0
            for active, term in terms(state, [*axes]):
                if fold == "add":
                    new = Number(total.value + term.value, total.error + term.error)
                    size, length = size + active * term.size, length + active
                else:
                    value = OPERATORS[fold](total.value, term.value)
                    new = Number(value, np.maximum(total.error, term.error))
                total = select(active, new, total)
            if type == "i32":
                return [bounded.wrap(total.value, np.int32)]
            error = total.error + length * self.epsilon * size
            return [rounded(total.value * 1.0, error, 0)]

        header = ", ".join(f"{index} < {show(count)}" for index, count in axes.items())
        self.emit([type], f"dspk.reduce {fold} ({header})", run, [body])

    def branch(self) -> None:
        condition = self.operand("i1")
        types = self.pick(["real"], ["real", "i32"], ["i32"], [], [])
        if not types and not self.scope.may_store:
            types = ["real"]
        blocks = []
        for _ in range(2 if types else self.pick(1, 2)):
            with self.nested() as block:
                self.fill(*types)
                if not types:
                    self.write_output()
            blocks.append(block)

        def run(state: State) -> list[Number]:
            taken = np.asarray(state[condition].value, bool)
            then = state.run(blocks[0], taken)
            otherwise = state.run(blocks[1], ~taken) if blocks[1:] else []
            return [select(taken, a, b) for a, b in zip(then, otherwise, strict=True)]

        text = f"scf.if {condition}"
        text += f" -> ({', '.join(map(mlir_type, types))})" if types else ""
        self.emit(types, text, run, blocks)

    def call(self) -> None:
        type = self.pick("real", "real", "i32")
        with self.nested(outermost=self.scope.outermost) as body:
            self.fill(type)
        text = f"dspk.call @{self.name('f')[1:]}"
        self.emit([type], text, lambda state: state.run(body), [body])

    def statement(self) -> None:
        self.budget -= 1
        scope = self.scope
        may_nest = scope.depth < MAX_DEPTH
        may_loop = may_nest and scope.loops < 2
        weights: dict[Callable[[], object], float] = {
            self.real_arithmetic: 4,
            self.integer_arithmetic: 1.5,
            self.choose: 1,
            self.named_index: 0.5,
            self.write_output: 1.5 * scope.may_store,
            self.new_scratch: 1.2 * may_loop,
            self.use_scratch: 6 * bool(scope.scratch),
            self.loop: 3 * may_loop,
            self.reduce: 3 * may_loop,
            self.branch: 2.5 * may_nest,
            self.call: 2 * may_nest,
        }
        self.rng.choices([*weights], [*weights.values()])[0]()

    def kernel(self) -> Program:
        if self.chance(0.6):
            self.pick(self.reduce, self.reduce, self.loop)()
        while self.budget > 0:
            self.statement()
        for value in [v for v in self.scope.values if not v.used][-3:]:
            if value.type in ("i1", "index"):
                value = self.cast(value, "i32")
            array = self.declare_output(value.type, spare_axis=False)
            self.store(array, self.own_element(array), source=value)
        array = self.declare_output("real", spare_axis=False)
        self.store(array, self.own_element(array), source=self.fill("real")[0])
        self.program.body.ops[-1].essential = True
        self.program.body.results = []
        return self.program


def generate(seed: int) -> Program:
    return Generator(seed).kernel()
