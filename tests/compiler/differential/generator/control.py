"""Loops, branches and calls."""

import numpy as np

from differential.bounded import Number, select
from differential.generator.memory import Memory
from differential.interpreter import State
from differential.program import (
    Block,
    Expr,
    Kind,
    Loop,
    Value,
    mlir_type,
    names_in,
    show,
)


class Control(Memory):
    def count(self) -> tuple[Expr, Expr]:
        """A loop's count, and a size that is about as large."""
        size = "%J" if self.scope.loops else self.pick("%K", "%K", "%K", "%J")
        if self.chance(self.wildness + 0.1):
            varying = self.varying()
            return (varying, self.pick("min", "mod"), self.either(size, 5)), size
        if self.scope.outermost and self.program.axes and self.chance(0.1):
            axis = self.pick(*self.program.axes)
            return self.either((axis, "min", size), ((axis, "*", 5), "mod", size)), size
        if self.program.lengths and self.chance(0.4):
            return "%L", size
        constant = self.pick(2, 3, 4 if self.scope.loops else 19)
        return self.pair(
            *[(size, size)] * 7,
            (constant, constant),
            ((size, "-", self.either(1, "%S")), size),
            ((size, "ceildiv", 2), size),
        )

    def note_loop(self, index: str, count: Expr, kind: Kind) -> Loop:
        names = set(names_in(show(count)))
        loop = Loop(index[1:], kind, self.scope.around)
        loop.by_sizes = names <= {"%L", *self.program.sizes}
        loop.is_short = names <= {"%L", *self.program.fixed} and count != 19
        steering = names - {"%L", *self.program.sizes}
        if self.scope.outermost and steering <= self.program.axes.keys():
            loop.chunks_unless_split = sorted(name[1:] for name in steering)
        self.program.loops.append(loop)
        return loop

    def fill(self, *types: str) -> list[Value]:
        """Writes a body, whose first result depends on all that it computes."""
        block = self.scope.block
        while self.budget > 0 and self.chance(0.6):
            self.statement()
        results = [self.operand(type) for type in types]
        if results:
            for value in [v for op in block.ops for v in op.results]:
                if not value.used and value.type in ("real", "i32", "i1", "index"):
                    results[0] = self.absorb(results[0], value)
        return self.finish(results)

    def finish(self, results: list[Value]) -> list[Value]:
        for value in results:
            value.used = True
        self.scope.block.results = results
        return results

    def absorb(self, total: Value, term: Value) -> Value:
        if total.type == "i1":
            return total
        if term.type in ("i1", "index"):
            term = self.cast(term, "i32")
        term = self.convert(term, total.type)
        if total.type == "real":
            return self.add(total, term)
        return self.integer("arith.addi", total, term)

    def emit_loop(
        self,
        index: str,
        count: Expr,
        body: Block,
        carried: dict[Value, Value],
        flag: Value | None = None,
        unrolled: bool = False,
    ) -> None:
        def run(state: State) -> list[Number]:
            numbers = [state[initial] for initial in carried.values()]
            for running in state.iterations(index, count):
                state.values.update(zip(map(str, carried), numbers, strict=True))
                if flag:
                    running = running & np.asarray(state[flag].value, bool)
                pairs = zip(state.run(body, running), numbers, strict=True)
                numbers = [select(running, new, old) for new, old in pairs]
            return numbers

        text = f"dspk.loop ({index} < {show(count)})"
        if carried:
            text += f" carry ({', '.join(f'{c} = {v}' for c, v in carried.items())})"
        text += f" while ({flag})" * bool(flag) + " unrolled" * unrolled
        binds = [index, *map(str, carried)]
        self.emit([value.type for value in carried], text, run, [body], binds=binds)

    def loop(self) -> None:
        index, (count, size) = self.name("k"), self.count()
        types = [self.pick("real", "real", "i32") for _ in range(self.pick(0, 1, 1, 2))]
        if not types and not self.scope.may_store:
            types = ["real"]
        types += ["i1"] if types and self.chance(0.1) else []
        carried = {self.define(t, prefix="c"): self.operand(t) for t in types}
        flag = None
        if self.chance(0.2):
            flag = self.define("i1", prefix="c")
            carried[flag] = (
                self.constant(1, "i1") if self.chance(0.7) else self.operand("i1")
            )
        unrolled = self.chance(0.1)
        if unrolled:
            # 17 passes what is unrolled unasked, but only a short body may.
            count = size = 17 if self.budget <= 0 and not self.scope.loops else 3
        else:
            self.note_loop(index, count, Kind.LOOP)
        around = (*self.scope.around, index[1:])
        with self.nested(loops=self.scope.loops + 1, around=around) as body:
            self.scope.indices[index] = size
            self.scope.values += carried
            # Damped, so that a long loop stays finite.
            for value in carried:
                if value.type == "real":
                    damped = self.multiply(value, self.constant(0.5))
                    self.add(damped, self.read_input("real"))
            if self.scope.may_store and (not types or self.chance(0.4)):
                self.write_output()
            self.fill(*(value.type for value in carried))
        self.emit_loop(index, count, body, carried, flag, unrolled)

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
        with self.nested(
            outermost=self.scope.outermost, may_scan=self.scope.may_scan
        ) as body:
            self.fill(type)
        text = f"dspk.call @{self.name('f')[1:]}"
        self.emit([type], text, lambda state: state.run(body), [body])
