"""The ops on numbers of any type: `limit`, `combine`, `compare` and `key`."""

from typing import Any

import numpy as np

from differential import bounded, folding
from differential.bounded import Number, rounded
from differential.generator.arithmetic import Arithmetic
from differential.generator.builder import Function
from differential.generator.inputs import ELEMENTS
from differential.interpreter import State
from differential.program import Value

ORDERS: dict[str, Function] = {
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "ge": np.greater_equal,
    "gt": np.greater,
}


def key_of(value: Any, dtype: np.dtype[Any]) -> Any:
    """A number's key, as an unsigned integer of its width."""
    unsigned = np.dtype(f"u{dtype.itemsize}")
    middle = unsigned.type(1 << (8 * dtype.itemsize - 1))
    number = np.asarray(value).astype(dtype)
    if dtype.kind != "f":
        return number.view(unsigned) + middle * unsigned.type(dtype.kind == "i")
    size = np.asarray(np.abs(number)).view(unsigned)
    key = np.where(number < 0, middle - size, middle + size)
    return np.where(np.isnan(number), ~unsigned.type(0), key)


class Numbers(Arithmetic):
    def limit(self, which: str, type: str) -> Value:
        dtype = self.program.dtype(type)
        limits: dict[str, float]
        if dtype.kind == "f":
            real = np.finfo(dtype)
            limits = {"min": -np.inf, "max": np.inf}
            limits |= {"epsilon": float(real.eps), "tiny": float(real.tiny)}
        else:
            limits = {"min": np.iinfo(dtype).min, "max": np.iinfo(dtype).max}
        text = f"dspk.limit {which} : {type}"
        return self.emit(
            [type], text, lambda _: [Number(limits[which])], exact=dtype.kind == "f"
        )[0]

    def combine(self, fold: str, a: Value, b: Value) -> Value:
        dtype = self.program.dtype(a.type)

        def run(state: State) -> list[Number]:
            value = folding.SIMPLE[fold](state[a].value, state[b].value)
            if dtype.kind != "f":
                return [bounded.wrap(value, dtype)]
            if fold == "add":
                return [rounded(value, 0, self.program.epsilon(a.type))]
            return [Number(value)]

        return self.emit([a.type], f"dspk.combine {fold} {a}, {b}", run)[0]

    def number(self, type: str) -> Value:
        """An unrounded number of any type."""
        if self.chance(0.2):
            return self.combine(
                self.pick("min", "max"), self.number(type), self.number(type)
            )
        if self.chance(0.2):
            small = ["epsilon", "tiny"] * (self.program.dtype(type).kind == "f")
            return self.limit(self.pick("min", "max", *small), type)
        return self.load_input(type)[0]

    def compare(self, a: Value, b: Value) -> Value:
        order, function = self.pick(*ORDERS.items())
        return self.emit(
            ["i1"],
            f"dspk.compare {order} {a}, {b}",
            lambda state: [Number(function(state[a].value, state[b].value))],
        )[0]

    def key(self, value: Value) -> Value:
        """A value that depends on all of a number's key, or on the way back."""
        dtype = self.program.dtype(value.type)
        # A cast extends the sign, but the key of a generic type is wide already.
        kind = "u" if value.type == "count" else "i"

        def run(state: State) -> list[Number]:
            key = key_of(state[value].value, dtype)
            return [Number(key.astype(f"{kind}{dtype.itemsize}").astype(np.int64))]

        [key] = self.emit(["key"], f"dspk.key {value}", run)
        if self.chance(0.4):
            text = f"dspk.key {key} to {value.type}"
            return self.usable(self.emit([value.type], text, lambda s: [s[value]]))
        [wide] = self.emit(["i64"], f"dspk.cast {key} to i64", lambda s: [s[key]])
        return self.digest(wide)

    def any_type(self) -> Value:
        type = self.pick("count", *dict.fromkeys(e for e in ELEMENTS if e != "complex"))
        a = self.number(type)
        op = self.pick("key", "compare", "combine")
        if op == "key":
            return self.key(a)
        if op == "compare":
            return self.compare(a, self.number(type))
        fold = self.pick(*folding.SIMPLE)
        return self.usable([self.combine(fold, a, self.number(type))])
