"""Finding peaks, and cutting out what surrounds them.

`axis` is that of time. int16 and uint16 samples give float32 values.
"""

import operator
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _native
from .._call import ArrayLike, check_choice, to_host
from .._exchange import from_numpy, wrap
from .._native import Array
from ._samples import Samples

__all__ = ["Peaks", "cut_clips", "detect_peaks", "noise_level"]


class Peaks(NamedTuple):
    """Three vectors, ordered by sample and then by channel."""

    samples: Any
    channels: Any
    values: Any


def _samples(function: str, x: ArrayLike, axis: int, device: str | None) -> Samples:
    samples = Samples(function, x, axis, None, device)
    if samples.matrix.dtype.kind in "iu":
        samples.dtype = np.dtype(np.float32)
    return samples


def _neighbors(table: ArrayLike | None) -> Array | None:
    if table is None:
        return None
    rows = to_host(table)
    if rows.dtype.kind not in "iu":
        raise ValueError(f"'neighbors' is {rows.dtype}, but must list channels")
    # What int32 cannot hold must stay out of range, and not wrap.
    limit = np.iinfo(np.int32).max
    return from_numpy(rows.astype(np.float64).clip(-limit, limit).astype(np.int32))


def _indices(samples: Samples, name: str, indices: ArrayLike) -> Array:
    array = wrap(indices)[0]
    if array.dtype.kind not in "iu" and 0 not in array.shape:
        raise ValueError(f"'{name}' is {array.dtype}, but must hold integers")
    return samples.call.place(array, np.int64)


def noise_level(x: ArrayLike, axis: int = -1, *, device: str | None = None) -> Any:
    """Each channel's median absolute deviation, as a normal standard deviation.

    It leaves out bursts, and gaps: stretches that are zeroed, held or bridged by a
    line, or hold NaN or infinity.
    """
    samples = _samples("noise_level", x, axis, device)
    levels = _native.noise_level(samples.call.stream, samples.matrix)
    return samples.call.result(samples.channels.restore_reduced(levels))


def detect_peaks(
    x: ArrayLike,
    threshold: ArrayLike,
    axis: int = -1,
    *,
    polarity: Literal["positive", "negative", "both"] = "positive",
    distance: int = 1,
    neighbors: ArrayLike | None = None,
    start: int = 0,
    stop: int | None = None,
    device: str | None = None,
) -> Peaks:
    """The samples that are higher than `threshold`, and than all near them.

    `x` is a vector or a matrix, and `threshold` a number or one for each channel.
    A sample's height is its value, its negated value or its magnitude, by
    `polarity`. Near means within `distance` samples, on its own channel or one in
    its row of `neighbors`, a table of channels filled with -1. Of equals, the
    first counts as higher, and NaN is ignored.

    Only peaks from `start` and before `stop` are returned. Ranges that meet, each
    with `distance` samples around it, find every peak once.
    """
    check_choice("polarity", polarity, _native.Polarity.__members__)
    samples = _samples("detect_peaks", x, axis, device)
    samples.require_matrix(or_vector=True)
    if np.isscalar(threshold) or getattr(threshold, "ndim", 1) == 0:
        threshold = np.full(samples.matrix.shape[1], to_host(threshold))
    found = _native.find_peaks(
        samples.call.stream,
        samples.matrix,
        samples.place("threshold", threshold),
        _native.Polarity[polarity],
        operator.index(distance),
        _neighbors(neighbors),
        operator.index(start),
        None if stop is None else operator.index(stop),
    )
    return Peaks(*map(samples.call.result, found))


def cut_clips(
    x: ArrayLike,
    samples: ArrayLike,
    before: int,
    after: int,
    axis: int = -1,
    *,
    channels: ArrayLike | None = None,
    neighbors: ArrayLike | None = None,
    device: str | None = None,
) -> Any:
    """[clips, before + after, channels]: the signal around each of `samples`.

    With `channels`, a clip holds only its channel's row of `neighbors`, or without
    those, only that channel. Samples beyond the signal's ends are zero, and so are
    neighbors of -1. An index outside the signal is an error.
    """
    signal = _samples("cut_clips", x, axis, device)
    signal.require_matrix(or_vector=True)
    clips = _native.cut_clips(
        signal.call.stream,
        signal.matrix,
        _indices(signal, "samples", samples),
        operator.index(before),
        operator.index(after),
        None if channels is None else _indices(signal, "channels", channels),
        _neighbors(neighbors),
    )
    return signal.call.result(clips)
