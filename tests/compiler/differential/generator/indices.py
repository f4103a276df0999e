"""Index expressions and conditions."""

from collections.abc import Callable, Sequence

from differential.bounded import Number
from differential.generator.builder import Builder
from differential.program import Expr, show


class Indices(Builder):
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

    def varying(self) -> Expr:
        kinds: list[Callable[[], Expr]] = [
            self.expression,
            self.loaded_index,
            self.leaf,
        ]
        return self.pick(*kinds)()

    def subscript(self, index: str) -> tuple[Expr, Expr]:
        """An index that moves with `index`, and the length of an axis for it."""
        size = self.scope.indices[index]
        if self.chance(self.wildness):
            return self.expression(), self.either(size, 5, "%K")
        if self.chance(0.06):
            return self.loaded_index(index), self.either(9, 13, "%K")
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
        if self.chance(0.15):
            return [(self.operand("i1").name, "==", 1)]
        return [
            (self.expression(1), self.pick("<", "<=", ">=", ">", "<", "=="), bound)
            for bound in [self.leaf(), self.expression(1)][: self.pick(1, 1, 2)]
        ]

    def where(self, indices: Sequence[str]) -> list[Expr]:
        """Now and then, conditions on the indices of an op that is about to open."""
        if not indices or not self.chance(0.25):
            return []
        index, bound = self.pick(*indices), self.expression(1)
        return [
            self.either(
                (index, self.pick("<", "<=", ">=", ">"), bound),
                (
                    index,
                    self.pick("<=", ">="),
                    indices[0] if index != indices[0] else 2,
                ),
                (((index, "+", bound), "mod", 3), "<", 2),
            ),
            *self.conditions(0.2),
        ]

    def named_index(self) -> None:
        expr = self.expression()
        text = f"dspk.index {show(expr)}"
        [value] = self.emit(["index"], text, lambda state: [Number(state.index(expr))])
        self.scope.named.append(value.name)
