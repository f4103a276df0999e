"""The covariance of channels, at once or window by window."""

import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _native
from .._axes import normalize_axis
from .._call import ArrayLike, Call, float_type, require, require_real
from .._native import Array

__all__ = ["CovarianceAccumulator", "second_moment"]


def _samples(
    function: str, call: Call, rowvar: bool, dtype: npt.DTypeLike | None = None
) -> Array:
    """The call's array as [T, C]. A vector is one variable."""
    (data,) = call.arrays
    require_real(function, data)
    if data.ndim not in (1, 2):
        raise ValueError(f"{function}: the data has {data.ndim} axes, not 1 or 2")
    data = call.place(data, float_type(data) if dtype is None else dtype)
    if data.ndim == 1:
        return data[:, None]
    return data.T if rowvar else data


def cov(
    m: ArrayLike,
    y: None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: None = None,
    aweights: None = None,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """numpy.cov, without `y` and weights. float32 data stays float32.

    Neither a long signal nor a large offset costs digits. No more observations
    than `ddof` is an error, where NumPy warns and gives NaN.
    """
    require("cov", y=(y, None), fweights=(fweights, None), aweights=(aweights, None))
    if dtype is not None and np.dtype(dtype).char not in "fd":
        raise NotImplementedError("dspk's cov supports only float32 and float64")
    if ddof is None:
        ddof = 0 if bias else 1
    if ddof != int(ddof):
        raise ValueError("ddof must be an integer")
    call = Call(device, m)
    # Samples that `dtype` cannot hold are not rounded before they are centred.
    working = None if dtype is None else np.promote_types(call.arrays[0].dtype, dtype)
    x = _samples("cov", call, rowvar, working)
    result = call.place(_native.covariance(call.stream, x, int(ddof)), dtype)
    return call.result(result.reshape(()) if result.size == 1 else result)


def second_moment(
    m: ArrayLike, rowvar: bool = True, *, device: str | None = None
) -> Any:
    """The mean product of each pair of variables: m @ m.T / observations."""
    call = Call(device, m)
    x = _samples("second_moment", call, rowvar)
    return call.result(_native.second_moment(call.stream, x))


class CovarianceAccumulator:
    """The covariance of windows that arrive one by one, as if they were joined.

    With centered=False it is their second moment. The first window decides the
    device, the type and the kind of the results. One thread may use it at a time.
    """

    def __init__(self, *, centered: bool = True, device: str | None = None) -> None:
        self._centered = bool(centered)
        self._device = device
        self._sums: Any = None

    def add(self, x: ArrayLike, axis: int = -1) -> None:
        """Adds a window: a matrix with time along `axis`."""
        call = Call(self._device, x)
        (data,) = call.arrays
        rowvar = normalize_axis(axis, data.ndim) == 1
        if self._sums is None:
            data = _samples("covariance", call, rowvar)
            self._sums = _native.CovarianceAccumulator(
                call.stream, data.dtype, data.shape[1], self._centered
            )
            self._home, self._dtype = call, data.dtype
        else:
            call.stream = self._home.stream
            data = _samples("covariance", call, rowvar, self._dtype)
        self._sums.add(data, 0)
        call.finish()
        # The first call is kept, but must not keep its window alive.
        call.arrays.clear()

    @property
    def count(self) -> int:
        """The samples added so far."""
        return 0 if self._sums is None else int(self._sums.count())

    def mean(self) -> Any:
        """Of each channel, over all windows."""
        return self._read(_native.accumulated_mean)

    def covariance(self, ddof: int | None = None) -> Any:
        """The sums over count - ddof. The default is 1 if centered, and else 0."""
        ddof = int(self._centered) if ddof is None else operator.index(ddof)
        return self._read(_native.accumulated_covariance, ddof)

    def _read(self, function: Any, *arguments: int) -> Any:
        if self._sums is None:
            raise ValueError("covariance: no window has been added")
        return self._home.result(function(self._home.stream, self._sums, *arguments))
