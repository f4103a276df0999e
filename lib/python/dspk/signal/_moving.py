"""Statistics of every whole window along an axis.

T samples give T - window + 1 results. A huge value, NaN or infinity affects only
the windows that hold it. Integers give float64 unless `dtype` says otherwise.
"""

import operator
from typing import Any

import numpy.typing as npt

from .. import _native
from .._call import ArrayLike
from ._samples import Samples

__all__ = ["moving_max", "moving_mean", "moving_median", "moving_min", "moving_rms"]


def _moving(
    statistic: str,
    x: ArrayLike,
    window: int,
    axis: int,
    dtype: npt.DTypeLike | None,
    device: str | None,
) -> Any:
    window = operator.index(window)
    samples = Samples(f"moving_{statistic}", x, axis, dtype, device)
    y = samples.empty(max(len(samples) - max(window, 1) + 1, 0))
    stream, which = samples.call.stream, _native.Statistic[statistic]
    _native.moving(stream, which, samples.matrix, window, y)
    return samples.result(y)


def moving_mean(
    x: ArrayLike,
    window: int,
    axis: int = -1,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """The mean of every whole window, at a fixed cost a sample."""
    return _moving("mean", x, window, axis, dtype, device)


def moving_rms(
    x: ArrayLike,
    window: int,
    axis: int = -1,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """The root mean square of every whole window, at a fixed cost a sample."""
    return _moving("rms", x, window, axis, dtype, device)


def moving_min(
    x: ArrayLike,
    window: int,
    axis: int = -1,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """The least sample of every whole window, at a fixed cost a sample."""
    return _moving("min", x, window, axis, dtype, device)


def moving_max(
    x: ArrayLike,
    window: int,
    axis: int = -1,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """The greatest sample of every whole window, at a fixed cost a sample."""
    return _moving("max", x, window, axis, dtype, device)


def moving_median(
    x: ArrayLike,
    window: int,
    axis: int = -1,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """The median of every whole window, at a cost in proportion to its length."""
    return _moving("median", x, window, axis, dtype, device)
