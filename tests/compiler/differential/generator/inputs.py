"""Loads and stores, and the arrays that a kernel only reads."""

from collections.abc import Sequence

from differential.generator.indices import Indices
from differential.program import (
    ArrayInfo,
    Expr,
    Value,
    show_all,
    show_where,
)

ELEMENTS = ["real"] * 12 + ["complex"] * 3 + ["count", "f32", "f64"]
ELEMENTS += ["i8", "u8", "i16", "u16", "i32", "u32", "i64"]


class Inputs(Indices):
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
        text += show_where(conditions)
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
        text += show_where(conditions)
        self.emit([], text, lambda s: s.store(array, indices, conditions, parts))

    def loaded_index(self, index: str = "") -> Expr:
        indices = (
            [index or self.pick(*self.scope.indices)] if self.scope.indices else []
        )
        shape = [self.scope.indices[name] for name in indices]
        array = self.declare("in", self.pick("i32", "i32", "i16", "u8", "i64"), shape)
        array.holds_indices = True
        return self.cast(self.load(array, indices)[0], "index").name

    def load_input(self, element: str = "") -> list[Value]:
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
        return self.load(array, [i for i, _ in pairs], edge, conditions)

    def read_input(self, element: str = "") -> Value:
        return self.usable(self.load_input(element))

    def usable(self, parts: Sequence[Value]) -> Value:
        """A loaded element, as one real or i32."""
        if len(parts) == 2:
            return self.add(self.multiply(parts[0], parts[0]), parts[1])
        is_float = self.program.dtype(parts[0].type).kind == "f"
        return self.cast(parts[0], "real" if is_float else "i32")
