"""Writes random kernels, giving each op its meaning beside its text.

A kernel's result must not depend on its schedule. So no iteration touches an
element that another writes, scratch is filled before it is read, and only
unrounded values decide a branch.

Each module adds a kind of op to the class of the one before: builder, indices,
inputs, arithmetic, numbers, memory, control, folds, teams.
"""

from collections.abc import Callable

from differential.generator.teams import Teams
from differential.program import Program

MAX_DEPTH = 3


class Generator(Teams):
    def statement(self) -> None:
        self.budget -= 1
        scope = self.scope
        may_nest = scope.depth < MAX_DEPTH
        may_loop = may_nest and scope.loops < 2
        cooperates = self.program.cooperates
        weights: dict[Callable[[], object], float] = {
            self.real_arithmetic: 4,
            self.integer_arithmetic: 1.5,
            self.choose: 1,
            self.any_type: 1.5,
            self.named_index: 0.5,
            self.write_output: 1.5 * scope.may_store,
            self.new_scratch: 1.2 * may_loop,
            self.use_memory: 6 if scope.scratch else 2 * bool(self.outputs("inout")),
            self.accumulate: 2 if cooperates else 0.5,
            self.loop: 3 * may_loop,
            self.reduce: 3 * may_loop,
            self.selection: (2 if cooperates else 0.5) * may_loop,
            self.team: (30 if scope.depth else 6) * (may_nest and self.may_team),
            self.scan: 3 * scope.may_scan,
            self.branch: 2.5 * may_nest,
            self.call: 2 * may_nest,
        }
        self.rng.choices([*weights], [*weights.values()])[0]()

    def kernel(self) -> Program:
        program = self.program
        if program.axes and self.chance(0.15):
            axis = self.pick(*program.axes)
            bound = self.either(2, 5, "%K", *[a for a in program.axes if a != axis] * 4)
            program.where = [(axis, self.pick("<", "<=", ">="), bound)]
        if self.may_team:
            self.budget += 2
            self.pick(self.new_scratch, self.new_scratch, self.team, self.selection)()
        elif self.chance(0.6):
            self.pick(self.reduce, self.reduce, self.loop)()
        while self.budget > 0:
            self.statement()
        for value in [v for v in self.scope.values if not v.used][-3:]:
            self.keep(
                self.cast(value, "i32") if value.type in ("i1", "index") else value
            )
        self.keep(self.fill("real")[0])
        program.body.ops[-1].essential = True
        program.body.results = []
        return program


def generate(seed: int) -> Program:
    return Generator(seed).kernel()
