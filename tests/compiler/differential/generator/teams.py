"""Teams, the scratch that they share, and their scans."""

from collections.abc import Sequence

from differential import folding
from differential.bounded import Number
from differential.generator.folds import Folds
from differential.interpreter import State
from differential.program import Block, Expr, Kind, Value, show_axes


class Teams(Folds):
    @property
    def may_team(self) -> bool:
        program = self.program
        return program.cooperates and bool(program.axes) and not self.scope.in_team

    def emit_team(
        self, counts: dict[str, Expr], where: Sequence[Expr], body: Block
    ) -> None:
        text = f"dspk.parallel {show_axes(counts, where)}"
        self.emit(
            [],
            text,
            lambda state: state.expand(counts, where).run(body),
            [body],
            binds=[*counts],
        )

    def new_scratch(self) -> None:
        in_team = self.may_team and self.chance(0.8)
        lengths: list[Expr] = [5, 17, 40, 70] if in_team else [1, 2, 3, 4, 17]
        shape = ["%L" if self.program.lengths else self.pick(*lengths)]
        shape += self.pick([], [], [2])
        elements = ["real", "real", "i32", "complex"]
        elements += ["i32", "i32", "i64", "u8"] * self.program.cooperates
        array = self.allocate(self.pick(*elements), shape)
        index = self.name("k")
        size = shape[0] if shape[0] != "%L" else 5

        def fill(body: Block) -> None:
            for rest in [[0], [1]] if shape[1:] else [[]]:
                self.store(array, [index, *rest])
                body.ops[-1].essential = True

        if in_team:
            with self.crowd({index: (shape[0], size)}, Kind.TEAM) as (body, _):
                fill(body)
            self.emit_team({index: shape[0]}, [], body)
        else:
            with self.nested() as body:
                self.scope.indices[index] = size
                fill(body)
            self.emit_loop(index, shape[0], body, {})
        self.scope.block.ops[-1].essential = True
        self.scope.scratch.append(array)
        if in_team:
            self.team()
        self.use_memory()

    def team(self) -> None:
        axes = {self.name("k"): self.long_count()}
        if self.scope.loops < 2 and self.chance(0.25):
            axes[self.name("k")] = self.either("%J", 3, ("%J", "-", 1)), "%J"
        where = self.where([*axes])
        # A team that scans takes all the lanes, which a reduction could hold.
        may_scan = len(axes) == 1 and not self.scope.crowds
        with self.crowd(axes, Kind.TEAM) as (body, _):
            self.scope.may_scan = may_scan
            memory = [*self.scope.scratch * 2, *self.outputs("inout")]
            for _ in range(self.pick(1, 2) if memory else 0):
                self.read(self.pick(*memory))
            if may_scan and self.chance(0.4):
                self.pick(self.scan, self.scan, self.scan, self.compact)()
            if self.chance(0.3):
                self.accumulate()
            [total] = self.fill(self.pick("real", "real", "i32"))
            body.results = []
            total.used = False
            if self.scope.scratch and self.chance(0.5):
                self.write(self.pick(*self.scope.scratch))
            if self.scope.may_store and self.chance(0.5):
                self.write_output()
            if self.scope.may_store and not total.used:
                self.keep(total)
        self.emit_team(
            {index: count for index, (count, _) in axes.items()}, where, body
        )

    def keep(self, value: Value) -> None:
        """Stores a value to an array of its own."""
        spare_axes = sum(len(crowd.members) for crowd in self.scope.crowds)
        array = self.declare_output(value.type, spare_axes)
        place = self.claim(array, "store")
        assert place
        self.store(array, *place, source=value)

    def emit_scan(
        self, fold: folding.Fold, terms: Sequence[Value], exclusive: bool
    ) -> list[Value]:
        region, names = self.combiner(fold)
        for loop in self.program.loops:
            loop.scans |= loop.name == self.scope.around[-1]

        def run(state: State) -> list[Number]:
            tables = [state.table(state[term]) for term in terms]
            return folding.scans(
                fold, state.rows(state.active), tables, self.epsilon, exclusive
            )

        words = [
            "dspk.scan",
            "exclusive" * exclusive,
            fold.name,
            ", ".join(map(str, terms)),
        ]
        return self.emit(
            fold.types, " ".join(filter(None, words)) + region, run, binds=names
        )

    def scan(self) -> None:
        fold = self.choose_fold()
        self.digest_all(self.emit_scan(fold, self.terms(fold.types), self.chance(0.5)))

    def compact(self) -> None:
        """Stores the values that a condition keeps, one after another."""
        keeps = self.operand("i1")
        fold = folding.simple("add", ["i32"])
        [before] = self.emit_scan(fold, [self.cast(keeps, "i32")], exclusive=True)
        self.scope.block.ops[-1].essential = True
        position = self.cast(before, "index")
        self.scope.block.ops[-1].essential = True
        array = self.declare_output(self.pick("real", "i32"), spare_axes=1)
        self.scope.crowds[-1].uses[array] = "compact"
        indices = [position.name if index is None else index for index in array.owned]
        self.store(array, indices, [(keeps.name, "==", 1)])
