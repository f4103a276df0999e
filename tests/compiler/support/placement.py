"""Lays an array out in memory in awkward ways, with poison all around it."""

import random
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Longer than any vector, so that a stray access lands in it.
GUARD_ELEMENTS = 64


class Style(Enum):
    ALIGNED = "rows aligned to any vector"
    TIGHT = "dense, with no guard band"
    ODD = "odd offset and row strides, some negative"
    ANY = "any order of axes, with gaps"


@dataclass(frozen=True)
class Placed:
    memory: Array
    shape: tuple[int, ...]
    offset: int
    strides: tuple[int, ...]
    fence_end: bool

    @property
    def view(self) -> Array:
        size = self.memory.itemsize
        strides = [stride * size for stride in self.strides]
        start = self.memory[self.offset :]
        return np.lib.stride_tricks.as_strided(start, self.shape, strides)

    def copy(self) -> "Placed":
        return replace(self, memory=self.memory.copy())

    def __str__(self) -> str:
        return f"shape {self.shape}, strides {self.strides}, offset {self.offset}"


def poison(count: int, dtype: np.dtype[Any]) -> Array:
    """Huge as an integer or a float, so that reading it shows in any result."""
    return np.full(count * dtype.itemsize, 0x6B, np.uint8).view(dtype)


def place(values: Array, unit_axis: int, style: Style, rng: random.Random) -> Placed:
    """Copies `values`. Every style but ANY gives `unit_axis` the stride 1."""
    axes = list(range(values.ndim))
    rng.shuffle(axes)
    if style is not Style.ANY:
        axes.sort(key=lambda axis: axis != unit_axis)
    guard = 0 if style is Style.TIGHT else GUARD_ELEMENTS
    irregular = style in (Style.ODD, Style.ANY)
    start = offset = guard + (rng.choice([1, 3]) if irregular else 0)
    step = rng.choice([1, 2, 3]) if style is Style.ANY else 1
    strides = [0] * values.ndim
    for axis in axes:
        length = max(values.shape[axis], 1)
        strides[axis] = step
        may_reverse = style is Style.ANY or (irregular and axis != unit_axis)
        if may_reverse and rng.random() < 0.4:
            strides[axis] = -step
            offset += step * (length - 1)
        step *= length
        if style is Style.ALIGNED:
            step += -step % 64
        elif irregular:
            step += 1 + step % 2
    placed = Placed(
        poison(start + step + guard, values.dtype),
        values.shape,
        offset,
        tuple(strides),
        fence_end=style is Style.TIGHT and rng.random() < 0.5,
    )
    placed.view[...] = values
    return placed


def changed_outside(before: Placed, after: Placed) -> bool:
    """Whether anything but the array's own elements differs."""
    restored = after.copy()
    restored.view[...] = before.view
    return restored.memory.tobytes() != before.memory.tobytes()
