"""Convolution and correlation of arrays with any number of axes."""

import numbers
import operator
import warnings
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from .. import _native
from .._axes import normalize_axis
from .._call import (
    ArrayLike,
    Call,
    DType,
    check_choice,
    complex_type,
    convert,
    float_type,
    real_type,
)
from .._native import Array

__all__ = [
    "convolve",
    "convolve2d",
    "correlate",
    "correlate2d",
    "correlation_lags",
    "fftconvolve",
    "oaconvolve",
]

Mode = Literal["full", "valid", "same"]
Method = Literal["auto", "direct", "fft"]
Boundary = Literal["fill", "wrap", "symm"]
Axes = int | Iterable[int] | None

_MODES = {name: _native.Mode[name] for name in ("full", "valid", "same")}
_METHODS = dict(_native.FirMethod.__members__)
_BOUNDARIES = {
    "fill": _native.Extension.zero,
    "pad": _native.Extension.zero,
    "wrap": _native.Extension.wrap,
    "circular": _native.Extension.wrap,
    "symm": _native.Extension.symmetric,
    "symmetric": _native.Extension.symmetric,
}
_NUMPY_TYPES = np.ndarray, np.generic
_INT64, _HALF = np.dtype(np.int64), np.dtype(np.float16)


def _is_half(source: ArrayLike) -> bool:
    return isinstance(source, _NUMPY_TYPES) and source.dtype.char == "e"


class _Pair:
    """The two arrays of a call, and the `dtype` of its result."""

    __slots__ = ("call", "dtype", "first", "second")

    def __init__(self, in1: ArrayLike, in2: ArrayLike, device: str | None) -> None:
        halves = _is_half(in1), _is_half(in2)
        self.call = Call(
            device,
            np.asarray(in1, np.float32) if halves[0] else in1,
            np.asarray(in2, np.float32) if halves[1] else in2,
        )
        self.first, self.second = first, second = self.call.arrays
        if first.ndim != second.ndim:
            raise ValueError(
                f"'in1' has {first.ndim} axes and 'in2' has {second.ndim}, "
                "but they must have equally many"
            )
        self.dtype: DType = np.promote_types(
            _HALF if halves[0] else first.dtype, _HALF if halves[1] else second.dtype
        )

    def _place(self, array: Array, is_raw: bool) -> Array:
        if self.dtype.kind not in "fc":
            return self.call.place(array, _INT64)
        if array.dtype == self.dtype:
            return self.call.place(array)
        precision = np.promote_types(self.dtype, np.float32)
        dtype = (complex_type if array.dtype.kind == "c" else real_type)(precision)
        return self.call.place(array, None if is_raw else dtype)

    def run(self, function: Any, *options: Any) -> Array:
        first = self._place(self.first, self.first.dtype.char in "hH")
        second = self.second
        # The library reads taps that are on the host, to choose its precision.
        is_read = second.device == "cpu" and second.dtype.char in "fF"
        if not (is_read and self.dtype.char in "fF"):
            second = self._place(second, False)
        y: Array = function(self.call.stream, first, second, *options)
        return y

    def result(self, y: Array) -> Any:
        if self.dtype.char == "e":
            return self.call.result(y).astype(_HALF)
        return self.call.result(y if y.dtype == self.dtype else convert(y, self.dtype))


def _mode(name: str) -> Any:
    check_choice("mode", name, _MODES)
    return _MODES[name]


def _convolve(
    in1: ArrayLike,
    in2: ArrayLike,
    correlates: bool,
    mode: Mode,
    method: Method,
    device: str | None,
) -> Any:
    check_choice("method", method, _METHODS)
    pair = _Pair(in1, in2, device)
    y = pair.run(_native.convolve_n, correlates, _mode(mode), None, _METHODS[method])
    # As in SciPy, the first output stands for all. A GPU's is not waited for.
    if method == "fft" and y.device == "cpu" and not np.isfinite(y.numpy().flat[0]):
        warnings.warn(
            "Use of fft convolution spreads a NaN or an infinity far; "
            "method='direct' keeps it to the outputs that weigh it",
            RuntimeWarning,
            stacklevel=3,
        )
    return pair.result(y)


def convolve(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    method: Method = "auto",
    *,
    device: str | None = None,
) -> Any:
    """scipy.signal.convolve.

    The result has the type of the arrays' product. Integers are exact with every
    `method`, and wrap as NumPy's do.
    """
    return _convolve(in1, in2, False, mode, method, device)


def correlate(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    method: Method = "auto",
    *,
    device: str | None = None,
) -> Any:
    """scipy.signal.correlate: convolve, with `in2` reversed and conjugated."""
    return _convolve(in1, in2, True, mode, method, device)


def correlation_lags(
    in1_len: int, in2_len: int, mode: Mode = "full"
) -> npt.NDArray[np.int64]:
    """scipy.signal.correlation_lags."""
    lengths = operator.index(in1_len), operator.index(in2_len)
    return np.arange(*_native.correlation_lags(*lengths, _mode(mode)), dtype=np.int64)


def _list_axes(axes: Axes, ndim: int) -> list[int]:
    if axes is None:
        return list(range(ndim))
    listed = list(axes) if isinstance(axes, Iterable) else [axes]
    if not listed or not all(isinstance(axis, numbers.Integral) for axis in listed):
        raise ValueError(f"'axes' is {axes!r}, but must be one or more whole numbers")
    return [normalize_axis(axis, ndim) for axis in listed]


def fftconvolve(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    axes: Axes = None,
    *,
    device: str | None = None,
) -> Any:
    """scipy.signal.fftconvolve.

    The result has single precision only if both arrays have. Short filters are
    applied directly, where that is faster.
    """
    pair = _Pair(in1, in2, device)
    first, second = pair.first, pair.second
    listed = _list_axes(axes, first.ndim)
    options = _mode(mode), listed, _METHODS["auto"]
    if 0 in (first.size, second.size):
        return pair.call.result(pair.call.empty((0,), np.float64))
    # The product of two single numbers keeps its type, as in SciPy.
    if first.size > 1 or second.size > 1:
        pair.dtype = np.promote_types(float_type(first), float_type(second))
    return pair.result(pair.run(_native.convolve_n, False, *options))


def oaconvolve(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    axes: Axes = None,
    *,
    device: str | None = None,
) -> Any:
    """The same as fftconvolve, which works in blocks where that is faster."""
    return fftconvolve(in1, in2, mode, axes, device=device)


def _convolve_2d(
    in1: ArrayLike,
    in2: ArrayLike,
    correlates: bool,
    mode: Mode,
    boundary: Boundary,
    fillvalue: ArrayLike,
    device: str | None,
) -> Any:
    check_choice("boundary", boundary, _BOUNDARIES)
    pair = _Pair(in1, in2, device)
    fill = np.asarray(fillvalue)
    if fill.size != 1 or (fill.dtype.kind == "c" and pair.dtype.kind != "c"):
        raise ValueError(
            f"'fillvalue' is {fillvalue!r}, but must be one number of {pair.dtype}"
        )
    options = (
        _mode(mode),
        _BOUNDARIES[boundary],
        complex(fill.astype(pair.dtype).item()),
    )
    return pair.result(pair.run(_native.convolve_2d, correlates, *options))


def convolve2d(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    boundary: Boundary = "fill",
    fillvalue: ArrayLike = 0,
    *,
    device: str | None = None,
) -> Any:
    """scipy.signal.convolve2d. A NaN reaches only the outputs that weigh it."""
    return _convolve_2d(in1, in2, False, mode, boundary, fillvalue, device)


def correlate2d(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    boundary: Boundary = "fill",
    fillvalue: ArrayLike = 0,
    *,
    device: str | None = None,
) -> Any:
    """scipy.signal.correlate2d. A NaN reaches only the outputs that weigh it."""
    return _convolve_2d(in1, in2, True, mode, boundary, fillvalue, device)
