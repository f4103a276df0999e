"""The covariance of channels, at once or window by window."""

import functools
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
    """The variables of the call's arrays as [T, C]. A vector is one variable."""
    require_real(function, *call.arrays)
    if dtype is None:
        dtype = functools.reduce(np.promote_types, map(float_type, call.arrays))
    tables = []
    for data in call.arrays:
        if data.ndim not in (1, 2):
            raise ValueError(f"{function}: the data has {data.ndim} axes, not 1 or 2")
        data = call.place(data, dtype)
        tables.append(data[:, None] if data.ndim == 1 else data.T if rowvar else data)
    if len(tables) == 1:
        return tables[0]
    x, y = tables
    if len(x) != len(y):
        raise ValueError(f"{function}: there are {len(x)} and {len(y)} observations")
    joined = call.empty((x.shape[1] + y.shape[1], len(x)), dtype).T
    call.stream.copy(x, joined[:, : x.shape[1]])
    call.stream.copy(y, joined[:, x.shape[1] :])
    return joined


def _matrix(
    function: str,
    call: Call,
    rowvar: bool,
    dtype: npt.DTypeLike | None,
    native: Any,
    *arguments: int,
) -> Any:
    """What cov and corrcoef share: their types, and a scalar for one variable."""
    working = None
    if dtype is not None:
        if np.dtype(dtype).char not in "fd":
            raise NotImplementedError(
                f"dspk's {function} supports only float32 and float64"
            )
        # Samples that `dtype` cannot hold are not rounded before they are centred.
        working = np.result_type(dtype, *(data.dtype for data in call.arrays))
    x = _samples(function, call, rowvar, working)
    result = call.place(native(call.stream, x, *arguments), dtype)
    return call.result(result.reshape(()) if result.size == 1 else result)


def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: None = None,
    aweights: None = None,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """numpy.cov, without weights. float32 data stays float32.

    Neither a long signal nor a large offset costs digits. No more observations
    than `ddof` is an error, where NumPy warns and gives NaN.
    """
    require("cov", fweights=(fweights, None), aweights=(aweights, None))
    if ddof is None:
        ddof = 0 if bias else 1
    if ddof != int(ddof):
        raise ValueError("ddof must be an integer")
    call = Call(device, m) if y is None else Call(device, m, y)
    return _matrix("cov", call, rowvar, dtype, _native.covariance, int(ddof))


def corrcoef(
    x: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """numpy.corrcoef. float32 data stays float32.

    The coefficients of a constant variable are NaN. Fewer than two observations
    is an error, where NumPy warns and gives NaN.
    """
    call = Call(device, x) if y is None else Call(device, x, y)
    return _matrix("corrcoef", call, rowvar, dtype, _native.correlation)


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
