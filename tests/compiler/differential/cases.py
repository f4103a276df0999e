"""Sizes, data and memory layouts to run a program on."""

import math
import random
from dataclasses import dataclass
from typing import Any

import numpy as np
from support.placement import Array, Placed, Style, changed_outside, place, poison

from differential import schedules
from differential.bounded import Number, disagrees
from differential.interpreter import evaluate, interpret, widen
from differential.program import ArrayInfo, Program
from differential.schedules import Schedule

# The interpreter's time grows with this.
MAX_POINTS = 3000
MAX_TEAM_LENGTH = 600
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 3e9, -3e9, 300.5, 2.5]


def choose_sizes(
    program: Program, schedule: Schedule, rng: random.Random, roomy: bool
) -> dict[str, int]:
    """Sizes around the schedule's blocks; if `roomy`, with interior tiles."""

    def around(axis: str) -> int:
        block = schedules.block_size(schedule, axis)
        large = [2 * block + 1, 2 * block + 13, 3 * block + 7]
        small = [0, 1, 2, 3, max(block - 1, 1), block, block + 1, 2 * block]
        return rng.choice(large if roomy else small + large)

    sizes = {size: around(axis[1:]) for axis, size in program.axes.items()}
    length = 1
    if program.cooperates:
        lengths = [around(loop.name) for loop in program.loops] or [1]
        length = min(max(rng.choices(lengths, k=1 + 2 * roomy)), MAX_TEAM_LENGTH)
    while math.prod(sizes.values()) * max(length, 1) > MAX_POINTS:
        size = rng.choice([*sizes])
        sizes[size] -= sizes[size] // 3 or sizes[size] // 2
    counts = [0, 1, 2, 3, 4, 9]
    if program.cooperates:
        sizes["%N"] = length
    else:
        counts += [16, 17, 33]
    sizes["%K"] = rng.choice([5, 7, 8] if roomy else counts)
    sizes["%J"] = rng.choice([3, 4, 5] if roomy else [0, 1, 2, 3, 7])
    sizes["%S"] = rng.randint(-2, 3)
    sizes |= {"%L": program.lengths[0]} if program.lengths else {}
    return sizes | program.fixed


def make_data(
    program: Program, array: ArrayInfo, shape: list[int], rng: Any, special: bool
) -> Array:
    dtype = program.dtype(array.element)
    if array.access == "out":
        return poison(math.prod(shape), dtype).reshape(shape)
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        if array.holds_indices or not special:
            low, high = max(low, -3), 12
        return np.asarray(rng.integers(low, high, shape, dtype, endpoint=True))
    parts = rng.uniform(-2, 2, [2, *shape])
    if special:
        chosen = rng.random(parts.shape) < 0.02
        parts[chosen] = rng.choice(SPECIAL, chosen.sum())
    data = np.array(parts[0], dtype)
    if dtype.kind == "c":
        data.imag = parts[1]
    return data


@dataclass
class Case:
    style: Style
    numbers: dict[str, float]
    # The numbers that the caller gives.
    given: list[str]
    arrays: dict[str, Placed]
    expected: dict[str, Number]

    @staticmethod
    def make(
        program: Program,
        schedule: Schedule,
        rng: random.Random,
        style: Style,
        plain: bool,
    ) -> "Case":
        """A `plain` case has interior tiles, short loops and no extreme values."""
        roomy = plain or rng.random() < 0.3
        special = not plain and rng.random() < 0.3
        sizes = choose_sizes(program, schedule, rng, roomy)
        known = {name: Number(size) for name, size in sizes.items()}
        noise = np.random.default_rng(rng.getrandbits(32))
        data, arrays = {}, {}
        for array in program.live_arrays():
            shape = [int(evaluate(size, known)) for size in array.shape]
            data[array.name] = make_data(program, array, shape, noise, special)
            arrays[array.name] = place(data[array.name], array.unit_axis, style, rng)
        numbers: dict[str, float] = {**sizes, "%gain": 0.625}
        given = [*program.parameters, "%gain", *["%L"] * bool(program.lengths)]
        return Case(style, numbers, given, arrays, interpret(program, numbers, data))

    def arguments(self) -> dict[str, Placed | float]:
        """Fresh copies, as the runtime takes them."""
        return {name[1:]: self.numbers[name] for name in self.given} | {
            name[1:]: array.copy() for name, array in self.arrays.items()
        }

    def judge(self, arguments: dict[str, Placed | float]) -> str:
        """What is wrong with the arrays after a launch, if anything."""
        for name, before in self.arrays.items():
            after, expected = arguments[name[1:]], self.expected[name]
            assert isinstance(after, Placed)
            if changed_outside(before, after):
                return f"memory beside {name} was written"
            with np.errstate(all="ignore"):
                actual = widen(after.view).value
                wrong = np.argwhere(disagrees(actual, expected))
            if len(wrong):
                at = tuple(wrong[0])
                return (
                    f"{name}{wrong[0][:-1].tolist()} is {actual[at]}, not "
                    f"{expected.value[at]} ± {2 * expected.error[at]:.1e}; "
                    f"{len(wrong)} of {actual.size} values are wrong"
                )
        return ""

    def __str__(self) -> str:
        sizes = ", ".join(f"{name} = {size}" for name, size in self.numbers.items())
        return "\n".join([sizes, *(f"{n}: {a}" for n, a in self.arrays.items())])
