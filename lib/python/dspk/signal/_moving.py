"""Statistics of every whole window along an axis.

T samples give T - window + 1 results. A huge value, NaN or infinity affects only
the windows that hold it. Integers give float64 unless `dtype` says otherwise.
All but the minimum, maximum and median take complex samples too.
"""

import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, real_type
from ._samples import Samples

__all__ = [
    "moving_max",
    "moving_mean",
    "moving_median",
    "moving_min",
    "moving_rms",
    "moving_std",
    "moving_sum",
    "moving_var",
]


def _moving(
    statistic: str,
    x: ArrayLike,
    window: int,
    axis: int,
    dtype: npt.DTypeLike | None,
    device: str | None,
    ddof: int = 0,
) -> Any:
    window = operator.index(window)
    orders = statistic in ("min", "max", "median")
    samples = Samples(
        f"moving_{statistic}", x, axis, dtype, device, takes_complex=not orders
    )
    loses_phase = samples.dtype.kind == "c" and statistic not in ("mean", "sum")
    if loses_phase:
        samples.dtype = real_type(samples.dtype)
    y = samples.empty(max(len(samples) - max(window, 1) + 1, 0))
    stream, which = samples.call.stream, _native.Statistic[statistic]
    _native.moving(stream, which, samples.matrix, window, y, operator.index(ddof))
    if not loses_phase:
        return samples.result(y)
    wanted = None if dtype is None else real_type(np.dtype(dtype))
    return samples.call.result(samples.channels.restore(samples.call.place(y, wanted)))


def moving_sum(
    x: ArrayLike,
    window: int,
    axis: int = -1,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """The sum of every whole window, at a fixed cost a sample."""
    return _moving("sum", x, window, axis, dtype, device)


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


def moving_var(
    x: ArrayLike,
    window: int,
    axis: int = -1,
    *,
    ddof: int = 0,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """The variance of every whole window, at a fixed cost a sample.

    The divisor is `window - ddof`. An offset or a drift costs no digits.
    """
    return _moving("var", x, window, axis, dtype, device, ddof)


def moving_std(
    x: ArrayLike,
    window: int,
    axis: int = -1,
    *,
    ddof: int = 0,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """The standard deviation of every whole window, at a fixed cost a sample.

    The divisor is `window - ddof`. An offset or a drift costs no digits.
    """
    return _moving("std", x, window, axis, dtype, device, ddof)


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
    """The median of every whole window, which may be of any length."""
    return _moving("median", x, window, axis, dtype, device)
