"""Reductions and selections."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from differential import folding
from differential.bounded import Number, select
from differential.generator.builder import Crowd
from differential.generator.control import Control
from differential.interpreter import State
from differential.program import Block, Expr, Kind, Loop, Value, names_in, show_axes


class Folds(Control):
    def long_count(self) -> tuple[Expr, Expr]:
        """Like `count`, but often enough for many lanes to share."""
        if not self.program.cooperates or self.scope.crowds or self.chance(0.25):
            return self.count()
        if self.chance(0.25):
            less = self.varying()
            return ("%N", "-", (less, "max", -3)), "%N"
        return "%N", "%N"

    @contextmanager
    def crowd(
        self, axes: dict[str, tuple[Expr, Expr]], kind: Kind
    ) -> Iterator[tuple[Block, list[Loop]]]:
        """Opens a team or a reduction, given each index's count and size."""
        members = [*axes] if kind is Kind.TEAM else []
        crowds = (*self.scope.crowds, Crowd(members, [*self.scope.scratch]))
        loops = []
        with self.nested(crowds=crowds, outermost=self.scope.outermost) as body:
            for index, (count, size) in axes.items():
                loops.append(self.note_loop(index, count, kind))
                self.scope.indices[index] = size
                self.scope.around += (index[1:],)
                self.scope.loops += index not in members[:1]
                self.scope.outermost = False
            yield body, loops

    def choose_fold(self) -> folding.Fold:
        if self.chance(0.5 if self.program.cooperates else 0.15):
            return self.pick(*folding.COMBINERS)
        name = self.pick("add", "add", "add", "min", "max")
        types = [self.pick("real", "real", "real", "i32")]
        types += self.pick(*[[]] * 5, ["real"], ["i32"], ["i64", "real"])
        return folding.simple(name, types)

    def terms(self, types: Sequence[str]) -> list[Value]:
        return [self.long_integer() if t == "i64" else self.operand(t) for t in types]

    def combiner(self, fold: folding.Fold) -> tuple[str, list[str]]:
        """The text of a fold's region, and the names that it defines."""
        if fold.name:
            return "", []
        pairs = zip(fold.identity, fold.types, strict=True)
        identity = [self.constant(value, type) for value, type in pairs]
        for value in identity:
            value.used = True
        prefix = self.name("r") + "_"
        text = fold.show_region(prefix, ", ".join(map(str, identity)))
        return text, [name for name in names_in(text) if name.startswith(prefix)]

    def digest_all(self, results: Sequence[Value]) -> None:
        for value in results:
            if value.type == "i64":
                self.digest(value)

    def reduce(self) -> None:
        fold = self.choose_fold()
        axes = {self.name("k"): self.long_count()}
        if self.scope.loops == 0 and self.chance(0.3):
            axes[self.name("k")] = self.either("%J", "%J", 3), "%J"
        where = self.where([*axes])
        region, names = self.combiner(fold)
        with self.crowd(axes, Kind.REDUCTION) as (body, loops):
            if fold.types[0] == "real":
                self.multiply(*(self.convert(self.read_input(), "real") for _ in "ab"))
            if self.program.cooperates and self.scope.scratch:
                self.read(self.pick(*self.scope.scratch))
            self.finish(self.fill(fold.types[0]) + self.terms(fold.types[1:]))
        for loop in loops:
            loop.commutes = fold.commutes
        counts = {index: count for index, (count, _) in axes.items()}

        def run(state: State) -> list[Number]:
            crowd = state.expand(counts, where)
            terms = crowd.run(body)
            return folding.totals(
                fold, crowd.rows(crowd.active), [*map(crowd.table, terms)], self.epsilon
            )

        text = " ".join(
            filter(None, ["dspk.reduce", fold.name, show_axes(counts, where)])
        )
        results = self.emit(fold.types, text, run, [body], binds=[*axes, *names])
        self.scope.block.ops[-1].suffix = region
        self.digest_all(results)

    def rival(self, type: str) -> Value:
        """An unrounded term to select by. Many tie, are infinite or are NaN."""
        if type == "i32":
            term = self.fill(type)[0]
            term = self.integer("arith.remsi", term, self.constant(5, type))
        else:
            term = self.load_input(type)[0]
        if type == "real" and self.chance(0.6):
            term = self.unrounded("math.floor", np.floor, term)
        for _ in range(self.pick(0, 1, 2)):
            odd = self.limit(self.pick("min", "max"), type)
            if type == "real" and self.chance(0.5):
                odd = self.combine("add", odd, self.limit("max", type))
            operands = [self.operand("i1"), odd, term]
            term = self.apply(
                "arith.select", operands, lambda c, a, b: select(c.value, a, b)
            )
        return term

    def selection(self) -> None:
        fold = self.pick("argmin", "argmax", "smallest", "smallest")
        type = self.pick("real", "real", "real", "i32", "i16")
        index, (count, size) = self.name("k"), self.long_count()
        where = self.where([index])
        length = self.pick(1, 2, 3, 5) if fold == "smallest" else 1
        lists = []
        if fold == "smallest":
            lists = [
                self.allocate(t, [length]) for t in (type, self.pick("i32", "i64"))
            ]
        kind = Kind.SMALLEST if lists else Kind.REDUCTION
        with self.crowd({index: (count, size)}, kind) as (body, _):
            self.finish([self.rival(type)])
        dtype = self.program.dtype(type)

        def run(state: State) -> list[Number]:
            crowd = state.expand({index: count}, where)
            terms = crowd.rows(crowd.run(body)[0].value)
            found = folding.extremes(
                terms, crowd.rows(crowd.active), length, fold == "argmax", dtype
            )
            for array, values in zip(lists, found, strict=False):
                state.memory[array.name].value[..., 0] = values
            return [] if lists else [Number(values[:, 0]) for values in found]

        text = f"dspk.reduce {fold} {show_axes({index: count}, where)}"
        if not lists:
            value, at = self.emit([type, "index"], text, run, [body], binds=[index])
            self.usable([value])
            self.cast(at, "i32")
            self.scope.named.append(at.name)
            return
        text += f" into {lists[0].name}, {lists[1].name}"
        self.emit([], text, run, [body], binds=[index])
        self.scope.block.ops[-1].essential = True
        self.scope.scratch += lists
        for array in lists:
            self.usable(self.load(array, [self.pick(length - 1, *range(length))]))
