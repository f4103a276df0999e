"""Matrices that make channels uncorrelated, and of unit variance."""

import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, Call, float_type, require_real, to_host
from .._exchange import from_numpy

__all__ = ["nearest_channels", "whitening"]


def nearest_channels(positions: ArrayLike, count: int) -> npt.NDArray[np.int64]:
    """For each row of `positions`, itself and then the nearest others: [C, count].

    It lists all channels if there are fewer. Of two equally far, the lower is first.
    """
    points = to_host(positions, np.float64)
    width, channels = _native.nearest_channels(
        from_numpy(points), operator.index(count)
    )
    return np.array(channels, np.int64).reshape(len(points), width)


def whitening(
    covariance: ArrayLike,
    epsilon: float = 0,
    *,
    neighbors: ArrayLike | None = None,
    device: str | None = None,
) -> Any:
    """The matrix W for which W @ x is white, given the covariance of x [C, T].

    W is the inverse square root of covariance + epsilon I (ZCA). If epsilon is 0, a
    direction without variance gets gain 0.

    With `neighbors`, a table such as nearest_channels gives, row c is instead the
    first row of the W of the channels neighbors[c], and zero in other columns.
    """
    call = Call(device, covariance)
    (data,) = call.arrays
    require_real("whitening", data)
    data = call.place(data, float_type(data))
    if neighbors is None:
        return call.result(_native.whitening(call.stream, data, float(epsilon)))
    table = to_host(neighbors)
    if table.ndim != 2 or table.dtype.kind not in "iu":
        raise ValueError(
            f"whitening: 'neighbors' is {table.dtype} {table.shape}, "
            "but must be a matrix of integers"
        )
    channels = table.astype(np.int64).ravel().tolist()
    return call.result(
        _native.local_whitening(
            call.stream, data, table.shape[1], channels, float(epsilon)
        )
    )
