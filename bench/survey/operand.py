"""An argument of a case: its numbers, and how they lie in memory."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

import dspk
from row import Array

# Noise is made in pieces of this many numbers, each from a seed of its own. So
# threads can share the work, and their count does not change the data.
PIECE = 1 << 20
# The standard deviation of integer noise, as from a converter.
COUNTS = 1000


@dataclass(frozen=True)
class Layout:
    order: Literal["C", "F"] = "C"
    # A "sliced" view leaves out both ends of an axis, and a "stepped" one every
    # other element.
    view: Literal["whole", "sliced", "stepped"] = "whole"
    axis: int = 0

    def __str__(self) -> str:
        view = "" if self.view == "whole" else f",{self.view}{self.axis}"
        return self.order + view

    def stored_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Of the dense array in C order that holds a view of `shape`."""
        lengths = list(shape)
        if self.view == "sliced":
            lengths[self.axis] += 3
        elif self.view == "stepped":
            lengths[self.axis] *= 2
        return tuple(lengths if self.order == "C" else lengths[::-1])

    def view_of(self, stored: Any) -> Any:
        """`stored` may be any library's array."""
        if self.order == "F":
            transpose = getattr(stored, "permute", stored.transpose)
            stored = transpose(tuple(reversed(range(stored.ndim))))
        if self.view == "whole":
            return stored
        part = slice(1, -2) if self.view == "sliced" else slice(None, None, 2)
        return stored[(slice(None),) * self.axis + (part,)]


def _noise(shape: tuple[int, ...], dtype: np.dtype[Any], seed: int) -> Array:
    array = np.empty(shape, dtype)
    numbers = array.reshape(-1).view(array.real.dtype)

    def fill(start: int) -> None:
        piece, rng = (
            numbers[start : start + PIECE],
            np.random.default_rng([seed, start]),
        )
        if dtype.kind == "i":
            piece[:] = COUNTS * rng.standard_normal(len(piece), np.float32)
        else:
            rng.standard_normal(dtype=piece.dtype, out=piece)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(fill, range(0, len(numbers), PIECE)))
    return array


@dataclass(frozen=True, eq=False)
class Operand:
    """Normal noise, unless it has `values`. Its memory is not taken until store()."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    seed: int = 0
    layout: Layout = Layout()
    # That of time, if it is a signal. Its channels then have unlike gains.
    axis: int | None = None
    # The noise's mean, in standard deviations.
    offset: int = 0
    values: Array | None = None
    # dspk takes it from the host on any device, as it does a filter's sections.
    on_host: bool = False

    def __str__(self) -> str:
        shape = "x".join(map(str, self.shape))
        layout = "" if self.layout == Layout() else f" {self.layout}"
        return f"{self.dtype}[{shape}{layout}]"

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def time(self) -> int:
        assert self.axis is not None, "it is not a signal"
        return self.axis

    @property
    def length(self) -> int:
        return self.shape[self.time]

    @property
    def channels(self) -> tuple[int, ...]:
        """The axes beside that of time."""
        return tuple(a for a in range(len(self.shape)) if a != self.time)

    @property
    def float_type(self) -> np.dtype[Any]:
        """What SciPy computes it in."""
        return np.dtype(float) if self.dtype.kind == "i" else self.dtype

    def resized(self, axis: int, length: int) -> "Operand":
        return replace(
            self, shape=(*self.shape[:axis], length, *self.shape[axis + 1 :])
        )

    def view_on(self, device: str, stored: Array) -> Any:
        """As dspk's call gets it: NumPy's on the CPU, and resident on a GPU."""
        stays = device == "cpu" or self.on_host
        return self.layout.view_of(
            stored if stays else dspk.asarray(stored, None, device)
        )

    def store(self) -> Array:
        """The dense array of which the operand is layout.view_of()."""
        shape = self.layout.stored_shape(self.shape)
        if self.values is not None:
            stored = np.zeros(shape, self.dtype)
            self.layout.view_of(stored)[...] = self.values
            return stored
        stored = _noise(shape, self.dtype, self.seed)
        if self.offset:
            stored += self.offset * (COUNTS if self.dtype.kind == "i" else 1)
        if self.axis is not None and self.dtype.kind != "i":
            lengths = self.resized(self.axis, 1).shape
            gains = 10 ** np.random.default_rng(self.seed).uniform(-2, 2, lengths)
            view = self.layout.view_of(stored)
            view *= gains.astype(stored.real.dtype)
        return stored


def given(
    values: Array, layout: Layout | None = None, on_host: bool = False
) -> Operand:
    layout = layout or Layout()
    return Operand(
        values.shape, values.dtype, 0, layout, values=values, on_host=on_host
    )
