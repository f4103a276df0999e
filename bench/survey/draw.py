"""The distributions of size, shape, type and layout."""

import itertools
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from .operand import Layout, Operand

T = TypeVar("T")

LEAST_ELEMENTS = 1000
CHANNELS = (1, 2, 3, 19, 64, 1000)
AUDIO_RATES = (8000, 16000, 22050, 44100, 48000)
# Where a method's cost grows faster than its data, a case may take this many steps
# for each element of the largest one. More would let a single peer take minutes.
STEPS_PER_ELEMENT = 300

FLOATS = ("float32", "float64")
REALS = (*FLOATS, "int16")
COMPLEXES = ("complex64", "complex128")
# Float32, float64, complex and int16 are equally likely.
TYPES = (*REALS, *REALS, *COMPLEXES)


@dataclass(frozen=True)
class CaseId:
    """All that decides a case."""

    call: str
    seed: int
    index: int
    most_elements: int

    def __str__(self) -> str:
        most = np.format_float_scientific(self.most_elements, trim="-", exp_digits=1)
        return f"{self.call}/{self.seed}/{self.index}/{most.replace('+', '')}"

    @staticmethod
    def parse(text: str) -> "CaseId":
        call, seed, index, most = text.split("/")
        return CaseId(call, int(seed), int(index), int(float(most)))


def _is_prime(n: int) -> bool:
    return n > 1 and all(n % d for d in range(2, math.isqrt(n) + 1))


class Draw:
    """The random choices of one case."""

    def __init__(self, case: CaseId) -> None:
        key = zlib.crc32(case.call.encode())
        self.rng = np.random.default_rng([case.seed, key, case.index])
        self.most_elements = case.most_elements
        self.elements = self.between(LEAST_ELEMENTS, case.most_elements)
        self.most_steps = STEPS_PER_ELEMENT * case.most_elements

    def choice(self, options: Sequence[T]) -> T:
        return options[int(self.rng.integers(len(options)))]

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def scale(self, low: float, high: float) -> float:
        """Log-uniform. If the range is empty, `high` holds."""
        return float(high * (min(low, high) / high) ** self.rng.random())

    def between(self, low: int, high: int) -> int:
        """Log-uniform, with both ends."""
        return min(int(self.scale(min(low, high), high + 1)), high)

    def odd_between(self, low: int, high: int) -> int:
        return (self.between(low, high) - 1) | 1

    def length_near(self, target: int) -> int:
        """A length as people have them, from about 0.7 to 1.4 times the target."""
        target = max(target, 2)
        kind = self.choice(("binary", "decimal", "audio", "odd", "prime"))
        if kind == "binary":
            return 1 << round(math.log2(target))
        if kind == "odd":
            return target | 1
        if kind == "prime":
            return next(filter(_is_prime, itertools.count(target)))
        # A round time at that rate, or where that is too short, a round count.
        rate = self.choice(AUDIO_RATES) if kind == "audio" and target > 500 else 1
        return round(rate * float(f"{target / rate:.0e}"))

    def layout(self, ndim: int) -> Layout:
        orders: Sequence[Literal["C", "F"]] = ("C", "F") if ndim > 1 else ("C",)
        order, axis = self.choice(orders), int(self.rng.integers(ndim))
        if self.chance(0.6):
            return Layout(order)
        return Layout(order, "sliced" if self.chance(0.5) else "stepped", axis)

    def noise(self, shape: Sequence[int], dtype: DTypeLike) -> Operand:
        """Dense, and in C order."""
        return Operand(tuple(shape), np.dtype(dtype), int(self.rng.integers(1 << 62)))

    def array(self, shape: Sequence[int], types: Sequence[str] = TYPES) -> Operand:
        """Of any of these types, in any layout."""
        noise = self.noise(shape, self.choice(types))
        return replace(noise, layout=self.layout(len(shape)))

    def like(self, other: Operand) -> Operand:
        """Other numbers, in the same form."""
        return replace(other, seed=int(self.rng.integers(1 << 62)))

    def signal(
        self,
        types: Sequence[str] = TYPES,
        *,
        ndims: Sequence[int] = (1, 2, 2, 3),
        least: int = 16,
        least_channels: int = 1,
        offset: int = 0,
    ) -> Operand:
        """With time along any axis, and `least` samples or more."""
        shape: list[int] = []
        room = self.elements
        for _ in range(self.choice(ndims) - 1):
            counts = [c for c in CHANNELS if least_channels <= c <= room // least]
            shape.append(self.choice(counts or [least_channels]))
            room //= shape[-1]
        axis = int(self.rng.integers(len(shape) + 1))
        shape.insert(axis, max(self.length_near(room), least))
        return replace(self.array(shape, types), axis=axis, offset=offset)

    def sides(self, count: int, elements: int, least: int = 4) -> list[int]:
        """Lengths of like size, whose product is about `elements`."""
        lengths = []
        for left in range(count, 0, -1):
            spread = self.scale(1 / 3, 3) if left > 1 else 1
            side = round(elements ** (1 / left) * spread)
            lengths.append(max(self.length_near(side), least))
            elements = max(elements // lengths[-1], 1)
        return lengths

    def afford(self, x: Operand, steps: float, least: int) -> Operand:
        """`x`, cut to the work limit if an element takes so many `steps`.

        The parameter that costs them keeps its range. The signal is shortened, to
        no less than `least`, and then loses channels.
        """
        for axis in (x.time, *x.channels):
            excess = x.size * steps / self.most_steps
            if excess > 1:
                floor = min(least, x.length) if axis == x.time else 1
                x = x.resized(axis, max(int(x.shape[axis] / excess), floor))
        return x
