"""The arrays that a kernel writes: its outputs, and scratch.

The iterations of a team or a reduction all use an array in one way, which the
first access decides: they load, they accumulate by one fold, or each has
elements of its own.
"""

from collections.abc import Sequence

from differential import folding
from differential.bounded import Number
from differential.generator.builder import Crowd
from differential.generator.inputs import ELEMENTS
from differential.generator.numbers import Numbers
from differential.interpreter import State
from differential.program import ArrayInfo, Expr, Op, Value, show_all, show_where

# No team's second axis is longer.
SECOND_AXIS = 8


class Memory(Numbers):
    def declare_output(self, element: str, spare_axes: int) -> ArrayInfo:
        axes: list[tuple[Expr | None, Expr]] = [
            self.pick(
                *[(index, size)] * 9,
                (((size, "-", 1), "-", index), size),
                (((index, "*", 2), "+", 1), (size, "*", 2)),
                ((index, "+", self.either(1, "%S")), size),
            )
            for index, size in self.program.axes.items()
        ]
        long = ["%N"] * 12 * self.program.cooperates
        sizes = [self.either("%K", "%K", "%J", 3, *long), self.either("%J", 3)]
        axes += [(None, size) for size in sizes[: max(spare_axes, not axes)]]
        self.rng.shuffle(axes)
        access = self.pick("out", "inout" if long else "out", "inout")
        array = self.declare(access, element, [size for _, size in axes])
        array.owned = [index for index, _ in axes]
        return array

    def divide(
        self, array: ArrayInfo, team: Crowd
    ) -> tuple[list[Expr | None], list[Expr]]:
        """Gives each iteration of a team elements of its own."""
        place = [*array.owned]
        free = [axis for axis, index in enumerate(place) if index is None]
        if not free or self.chance(0.05):
            return place, [(index, "==", self.pick(0, 1, 2)) for index in team.members]
        indices: list[Expr] = [*team.members]
        if len(free) < len(indices):
            indices = [((indices[0], "*", SECOND_AXIS), "+", indices[1])]
        self.rng.shuffle(free)
        for axis, index in zip(free, indices, strict=False):
            place[axis] = self.either(
                *[index] * 4,
                ((array.shape[axis], "-", 1), "-", index),
                (index, "+", self.either(1, "%S")),
                (index, "*", 2),
            )
        return place, []

    def claim(self, array: ArrayInfo, use: str) -> tuple[list[Expr], list[Expr]] | None:
        """Indices and conditions with which `use` is no race here, if any."""
        is_scratch = array.access == "scratch"
        crowds = [c for c in self.scope.crowds if not is_scratch or array in c.shared]
        for crowd in crowds:
            earlier = crowd.uses.get(array, use)
            if earlier not in (use, "store") or (use == "store" and not crowd.members):
                return None
        place: list[Expr | None] = array.owned
        conditions: list[Expr] = []
        for crowd in crowds:
            if crowd.uses.setdefault(array, use) == "store":
                if array not in crowd.places:
                    crowd.places[array] = self.divide(array, crowd)
                place, conditions = crowd.places[array]
        indices = [
            self.any_index(array, size) if index is None else index
            for index, size in zip(place, array.shape, strict=True)
        ]
        return indices, [*conditions]

    def any_index(self, array: ArrayInfo, size: Expr) -> Expr:
        inner = [i for i in self.scope.indices if i not in self.program.axes]
        if array.access == "scratch" and self.chance(0.1 if self.scope.crowds else 0.6):
            return self.pick(0, 1)
        if not inner or self.chance(0.3):
            index = self.expression(1)
            return self.either(index, (index, "mod", 4), (index, "mod", size))
        # In a team, mostly what another member wrote.
        reversed_index = (size, "-", 1), "-", inner[-1]
        others: list[Expr] = [reversed_index, ((inner[-1], "+", 9), "mod", size)]
        return self.either(inner[-1], *others * bool(self.scope.crowds))

    def read(self, array: ArrayInfo) -> None:
        if place := self.claim(array, "load"):
            indices, conditions = place
            # Clamping would lead to another iteration's element.
            is_private = array.access == "scratch" and not any(
                array in crowd.places for crowd in self.scope.crowds
            )
            edge = self.pick("", "", "clamp") if is_private else ""
            parts = self.load(array, indices, edge, conditions + self.conditions(0.1))
            if array.element == "i64":
                self.digest(parts[0])
            else:
                self.usable(parts)

    def write(self, array: ArrayInfo) -> bool:
        if not (place := self.claim(array, "store")):
            return False
        indices, own = place
        if array.access != "out" and self.chance(0.6):
            self.usable(self.load(array, indices, "", own))
        conditions = self.conditions(0.2)
        self.store(array, indices, own + conditions)
        if not conditions and self.chance(0.25):
            self.usable(self.load(array, indices, "", own))
        return True

    def outputs(self, *accesses: str) -> list[ArrayInfo]:
        return [a for a in self.program.arrays if a.access in accesses and a.owned]

    def write_output(self) -> None:
        written = self.outputs("out", "inout")
        if written and self.chance(0.5) and self.write(self.pick(*written)):
            return
        spare_axes = sum(len(crowd.members) for crowd in self.scope.crowds)
        spare_axes = spare_axes or self.scope.loops > 0 or self.chance(0.2)
        self.write(self.declare_output(self.pick(*ELEMENTS), spare_axes))

    def use_memory(self) -> None:
        """Reads or writes scratch, or an array that may have been written."""
        array = self.pick(*self.scope.scratch * 2, *self.outputs("inout"))
        if self.chance(0.5):
            self.write(array)
        self.read(array)

    def allocate(self, element: str, shape: Sequence[Expr]) -> ArrayInfo:
        """Scratch that the caller must fill."""
        array = self.declare("scratch", element, shape)
        array.owned = [None] * len(shape)

        def run(state: State) -> list[Number]:
            state.allocate(array)
            return [Number(0)]

        text = f"dspk.scratch {element}[{show_all(shape)}]"
        self.scope.block.ops.append(
            Op([Value(array.name, "array")], text, run, essential=True)
        )
        return array

    def accumulate(self) -> None:
        known = [*self.scope.scratch * 3, *self.outputs("inout")]
        known = [array for array in known if array.element in ("i32", "i64")]
        fold = self.pick("add", *folding.SIMPLE)
        place = None
        if known and self.chance(0.7):
            array = self.pick(*known)
            place = self.claim(array, fold)
        if not place:
            # All points share this one, so nothing else touches it.
            shapes: list[list[Expr]] = [[7], [7], ["%K"], [3, "%J"], []]
            shape = self.pick(*shapes)
            array = self.declare("inout", self.pick("i32", "i32", "i64"), shape)
            place = [self.any_index(array, size) for size in shape], []
        indices, conditions = place[0], place[1] + self.conditions(0.25)
        value = self.operand("i32") if array.element == "i32" else self.long_integer()
        text = f"dspk.accumulate {fold} {value}, {array.name}[{show_all(indices)}]"
        self.emit(
            [],
            text + show_where(conditions),
            lambda state: state.accumulate(array, indices, conditions, fold, value),
        )
