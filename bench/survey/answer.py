"""A case's answer in float64, and how far other results are from it."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from row import Array

from .case import Case

# The promise of docs/precision.md.
SINGLE_TOLERANCE = 1e-4
# Of a larger case, only so many elements' channels are checked, and at least one.
CHECKED_ELEMENTS = 1 << 21
# A peer must only show that it does the same job, so this much of each axis will do.
GLIMPSE = 1 << 16

Download = Callable[[Any], Array]
Index = tuple[slice, ...]


class Mismatch(Exception):
    """The results differ from the answer in their number or shape."""


def error_of(result: Array, answer: Array, channels: Sequence[int] = ()) -> float:
    """The largest error, relative to its channel's peak. Integers may have none."""
    if result.shape != answer.shape:
        raise Mismatch(f"the result has shape {result.shape}, not {answer.shape}")
    if answer.dtype.kind in "biu" or not answer.size:
        return 0 if np.array_equal(result, answer) else math.inf
    within = tuple(axis for axis in range(answer.ndim) if axis not in channels)
    peaks = np.maximum(np.abs(answer).max(within), np.finfo(float).tiny)
    with np.errstate(over="ignore"):
        return float(np.max(np.abs(result - answer).max(within) / peaks))


def as_results(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def _widened(x: Array) -> Array:
    """Samples in double precision. Masks and indices stay as they are."""
    return x.astype(np.result_type(x, float)) if x.dtype.char in "hfF" else x


def _index(parts: dict[int, slice], ndim: int) -> Index:
    return tuple(parts.get(axis, slice(None)) for axis in range(ndim))


def _fetch(array: Any, index: Index, download: Download) -> Array:
    if isinstance(array, np.ndarray | np.generic | int | float):
        return np.asarray(np.asarray(array)[index])
    return download(array[index] if index else array)


class Answer:
    def __init__(self, case: Case, inputs: Sequence[Array]) -> None:
        self.case = case
        signals = [x for x in case.inputs if x.axis is not None] or case.inputs[:1]
        self.signal = signals[0]
        moved = case.result_channels
        self.channels = case.channels if moved is None else moved
        parts = self._choose_channels()
        self.parts = dict(zip(self.channels, parts.values(), strict=True))
        self.inputs = [
            x[_index(parts, x.ndim)] if operand in signals else x
            for operand, x in zip(case.inputs, inputs, strict=True)
        ]
        if case.reference:
            wide = map(_widened, self.inputs)
            self.expected = [np.asarray(y) for y in as_results(case.reference(*wide))]

    def _choose_channels(self) -> dict[int, slice]:
        """Evenly spaced, and with the last, which a vector's tail would hold."""
        parts, excess = {}, self.signal.size / CHECKED_ELEMENTS
        for axis in self.case.channels:
            count = self.signal.shape[axis]
            step = min(math.ceil(excess), count) if excess > 1 else 1
            parts[axis] = slice((count - 1) % step, None, step)
            excess /= step
        return parts

    def fetch(self, result: Any, download: Download) -> list[Array]:
        """The checked part of each result, on the host."""
        return [
            _fetch(y, _index(self.parts, np.ndim(y)), download)
            for y in as_results(result)
        ]

    def error(self, fetched: Sequence[Array]) -> float:
        if self.case.judge:
            return self.case.judge(*self.inputs, *fetched)
        return self._compare(fetched, self.expected)

    def rough_error(self, result: Any, download: Download) -> float:
        """On the start of each axis, which spares a GPU the wait for all of it."""
        if self.case.judge:
            return self.error(self.fetch(result, download))
        results = as_results(result)
        starts = [(slice(GLIMPSE),) * np.ndim(y) for y in results]
        return self._compare(
            [
                _fetch(y[_index(self.parts, y.ndim)] if start else y, start, download)
                for y, start in zip(results, starts, strict=True)
            ],
            [np.asarray(y[(slice(GLIMPSE),) * y.ndim]) for y in self.expected],
        )

    def _compare(self, results: Sequence[Array], expected: Sequence[Array]) -> float:
        if len(results) != len(expected):
            raise Mismatch(f"there are {len(results)} results, not {len(expected)}")
        pairs = zip(results, expected, strict=True)
        return float(np.max([error_of(*pair, self.channels) for pair in pairs]))

    def tolerance(self, fetched: Sequence[Array]) -> float:
        """Integers may give either precision, and are judged by the one they gave."""
        if self.case.tolerance:
            return self.case.tolerance
        given = self.signal.dtype
        types = [y.dtype for y in fetched] if given.kind == "i" else [given]
        is_single = any(dtype.char in "fF" for dtype in types)
        return SINGLE_TOLERANCE if is_single else self.case.double_tolerance
