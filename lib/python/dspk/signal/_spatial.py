"""Combining the channels of each sample. `axis` is that of time."""

from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, check_choice, to_host
from .._exchange import wrap
from ._samples import Samples, place_taps

__all__ = ["common_reference", "spatial_filter"]


def common_reference(
    x: ArrayLike,
    statistic: Literal["average", "median", "lower_median"] = "median",
    axis: int = -1,
    *,
    groups: ArrayLike | None = None,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """Subtracts from each sample a statistic of its group of channels at that time.

    `x` is a matrix with time along `axis`. `groups` has a label for each channel;
    by default they are all one group. Of an even count, "median" is the mean of
    the middle two, and "lower_median" the lower. Complex samples have only an average.
    """
    check_choice("statistic", statistic, _native.ReferenceStatistic.__members__)
    samples = Samples(
        "common_reference", x, axis, dtype, device, takes_complex=statistic == "average"
    )
    samples.require_matrix()
    labels = []
    if groups is not None:
        given = to_host(groups)
        if given.shape != samples.matrix.shape[1:]:
            raise ValueError(
                f"'groups' has shape {given.shape}, "
                f"but there are {samples.matrix.shape[1]} channels"
            )
        labels = np.unique(given, return_inverse=True)[1].tolist()
    y, which = samples.empty(len(samples)), _native.ReferenceStatistic[statistic]
    _native.common_reference(samples.call.stream, samples.matrix, y, which, labels)
    return samples.result(y)


def spatial_filter(
    x: ArrayLike,
    weights: ArrayLike,
    axis: int = -1,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """Makes a channel from each row of `weights`, which weighs every channel of `x`.

    `x` is a matrix with time along `axis`. Either may be complex.
    """
    rows = wrap(weights)[0]
    samples = Samples(
        "spatial_filter",
        x,
        axis,
        dtype,
        device,
        takes_complex=True,
        gives_complex=rows.dtype.kind == "c",
    )
    samples.require_matrix()
    call = samples.call
    rows = place_taps(call, rows, samples.dtype)
    # Counts would take the weights' type.
    matrix = call.place(samples.matrix, samples.dtype)
    return samples.result(_native.spatial_filter(call.stream, matrix, rows))
