"""Convolution along one axis, by whichever way is fastest."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .. import _native
from .._axes import Channels, normalize_axis
from .._call import (
    ArrayLike,
    Call,
    DType,
    check_choice,
    complex_type,
    float_type,
    real_type,
)
from .._native import Array

__all__ = ["fftconvolve", "oaconvolve"]

Mode = Literal["full", "valid", "same"]
Axes = int | Sequence[int] | None


def _find_axis(function: str, first: Array, second: Array, axes: Axes) -> int:
    if first.ndim != second.ndim:
        raise ValueError(
            f"'in1' has {first.ndim} axes and 'in2' has {second.ndim}, "
            "but they must have equally many"
        )
    if axes is None:
        axes = range(first.ndim)
    elif not isinstance(axes, Sequence):
        axes = [axes]
    named = [normalize_axis(axis, first.ndim) for axis in axes]
    if not named or len(set(named)) != len(named):
        raise ValueError(f"'axes' is {named}, but must name distinct axes")
    # Convolving with one element is the same as broadcasting it.
    long = [axis for axis in named if 1 not in (first.shape[axis], second.shape[axis])]
    if len(long) > 1:
        raise NotImplementedError(f"dspk's {function} supports only one axis")
    return long[0] if long else max(named, key=second.shape.__getitem__)


def _broadcast(array: Array, other: Array, axis: int) -> Array:
    """`array`, repeated wherever `other` has more channels."""
    shape = list(array.shape)
    strides = [stride // array.dtype.itemsize for stride in array.strides]
    for each, length in enumerate(other.shape):
        if each == axis or length in (1, shape[each]):
            continue
        if shape[each] != 1:
            raise ValueError(
                f"the shapes {array.shape} and {other.shape} differ along axis {each}"
            )
        shape[each], strides[each] = length, 0
    return array._strided(shape, strides, 0)


def _crop(second: Array, first: Array, axis: int) -> Array:
    """The middle of `second`, wherever it would make "same" larger than `first`."""
    index = [slice(None)] * second.ndim
    for each, length in enumerate(second.shape):
        if each != axis and first.shape[each] == 1:
            index[each] = slice((length - 1) // 2, (length + 1) // 2)
    return second[tuple(index)]


def _like(array: Array, dtype: DType) -> DType:
    """The type of that precision which is complex only if `array` is."""
    return complex_type(dtype) if array.dtype.kind == "c" else real_type(dtype)


def _convolve(
    function: str,
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode,
    axes: Axes,
    device: str | None,
) -> Any:
    check_choice("mode", mode, ("full", "valid", "same"))
    call = Call(device, in1, in2)
    first, second = call.arrays
    axis = _find_axis(function, first, second, axes)
    if mode == "valid" and second.shape[axis] > first.shape[axis]:
        first, second = second, first
    dtype = np.promote_types(float_type(first), float_type(second))
    data = call.place(first, _like(first, dtype))
    taps = second
    # The library reads taps that are on the host, to choose its precision.
    if taps.device != "cpu" or taps.dtype != _like(taps, dtype):
        taps = call.place(taps, _like(taps, dtype))
    if taps.size == taps.shape[axis]:
        channels = Channels(data, axis)
        taps = taps.reshape(taps.size)
    else:
        if mode == "same":
            taps = _crop(taps, data, axis)
        channels = Channels(_broadcast(data, taps, axis), axis)
        taps = channels.flatten(_broadcast(taps, data, axis))
    y = _native.convolve(
        call.stream, channels.matrix, taps, getattr(_native.Mode, mode)
    )
    return call.result(channels.restore(y))


def fftconvolve(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    axes: Axes = None,
    *,
    device: str | None = None,
) -> Any:
    """scipy.signal.fftconvolve along one axis.

    The result has single precision only if both arrays have. Short filters are
    applied directly, where that is faster.
    """
    return _convolve("fftconvolve", in1, in2, mode, axes, device)


def oaconvolve(
    in1: ArrayLike,
    in2: ArrayLike,
    mode: Mode = "full",
    axes: Axes = None,
    *,
    device: str | None = None,
) -> Any:
    """The same as fftconvolve, which works in blocks where that is faster."""
    return _convolve("oaconvolve", in1, in2, mode, axes, device)
