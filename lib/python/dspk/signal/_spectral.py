"""Averages of the spectra of frames, and the analytic signal."""

import operator
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from .. import _native
from .._axes import Channels, normalize_axis
from .._call import ArrayLike, Call, check_choice, complex_type, float_type, real_type
from .._native import Array
from ._design import WindowSpec
from ._framing import Detrend, Floats, Frames, check_rate, frame_type

__all__ = ["coherence", "csd", "hilbert", "periodogram", "welch"]

Scaling = Literal["density", "spectrum"]
Average = Literal["mean", "median"]
_SCALINGS = dict(_native.Scaling.__members__)
_AVERAGES = dict(_native.Average.__members__)


def _options(fs: float, scaling: Scaling, average: Average) -> tuple[Any, ...]:
    check_choice("scaling", scaling, _SCALINGS)
    check_choice("average", average, _AVERAGES)
    return check_rate(fs), _SCALINGS[scaling], _AVERAGES[average]


def _broadcast(arrays: list[Array], axis: int) -> list[Array]:
    """Both with the same channels. Their lengths along `axis` may differ."""
    x, y = arrays
    if x.shape == y.shape:
        return arrays
    moved = []
    for array in arrays:
        along = normalize_axis(axis, array.ndim)
        others = [each for each in range(array.ndim) if each != along]
        moved.append(array.transpose(*others, along))
    outer = np.broadcast_shapes(*(array.shape[:-1] for array in moved))
    order = list(range(len(outer)))
    order.insert(normalize_axis(axis, len(outer) + 1), len(outer))

    def spread(array: Array) -> Array:
        steps = [
            stride // array.dtype.itemsize if length > 1 else 0
            for length, stride in zip(array.shape, array.strides, strict=True)
        ]
        steps = [0] * (len(order) - array.ndim) + steps
        return array._strided((*outer, array.shape[-1]), steps, 0).transpose(order)

    return [spread(array) for array in moved]


def _average(
    native: Callable[..., Array],
    call: Call,
    axis: int,
    fs: float,
    framing: tuple[Any, ...],
    options: tuple[Any, ...],
) -> tuple[Floats, Any]:
    dtype = frame_type(*call.arrays)
    arrays = [call.place(array, dtype) for array in call.arrays]
    if len(arrays) == 2:
        arrays = _broadcast(arrays, axis)
    if empty := [array for array in arrays if array.size == 0]:
        kind = complex_type if native is _native.csd else real_type
        shape = empty[0].shape
        return np.empty(shape), call.result(call.empty(shape, kind(dtype)))

    channels = Channels(arrays[0], axis)
    samples = max(array.shape[channels.axis] for array in arrays)
    frames = Frames(samples, dtype, *framing)
    matrices = [frames.prepare(call, channels, samples)]
    if len(arrays) == 2:
        matrices.append(frames.prepare(call, channels.like(arrays[1]), samples))
    result = native(call.stream, *matrices, frames.framing(), *options)
    return frames.frequencies(fs), call.result(channels.restore(result))


def welch(
    x: ArrayLike,
    fs: float = 1.0,
    window: WindowSpec | ArrayLike = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
    average: Average = "mean",
    *,
    device: str | None = None,
) -> tuple[Floats, Any]:
    """scipy.signal.welch: the average power of the frames.

    Here and below, the frequencies are NumPy's.
    """
    framing = window, nperseg, noverlap, nfft, detrend, return_onesided
    options = _options(fs, scaling, average)
    return _average(_native.welch, Call(device, x), axis, fs, framing, options)


def periodogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: WindowSpec | ArrayLike | None = "boxcar",
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
    *,
    device: str | None = None,
) -> tuple[Floats, Any]:
    """scipy.signal.periodogram: the power of the whole signal as one frame."""
    call = Call(device, x)
    (data,) = call.arrays
    axis = normalize_axis(axis, data.ndim)
    if nfft is not None and nfft < data.shape[axis]:
        call.arrays[0] = data = data[(slice(None),) * axis + (slice(nfft),)]
    window = "boxcar" if window is None else window
    framing = window, data.shape[axis], 0, nfft, detrend, return_onesided
    options = _options(fs, scaling, "mean")
    return _average(_native.welch, call, axis, fs, framing, options)


def csd(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    window: WindowSpec | ArrayLike = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
    average: Average = "mean",
    *,
    device: str | None = None,
) -> tuple[Floats, Any]:
    """scipy.signal.csd: the average of conj(X) Y over the frames.

    The channels are broadcast, and the shorter signal is followed by zeros. If both
    are one array, the result is real.
    """
    framing = window, nperseg, noverlap, nfft, detrend, return_onesided
    options = _options(fs, scaling, average)
    if y is x:
        return _average(_native.welch, Call(device, x), axis, fs, framing, options)
    return _average(_native.csd, Call(device, x, y), axis, fs, framing, options)


def coherence(
    x: ArrayLike,
    y: ArrayLike,
    fs: float = 1.0,
    window: WindowSpec | ArrayLike = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    axis: int = -1,
    *,
    device: str | None = None,
) -> tuple[Floats, Any]:
    """scipy.signal.coherence: |csd|² over the power of both signals."""
    framing = window, nperseg, noverlap, nfft, detrend, True
    call = Call(device, x, y)
    if callable(detrend) and len({array.shape[axis] for array in call.arrays}) > 1:
        raise NotImplementedError(
            "dspk's coherence takes a function as 'detrend' only for equal lengths"
        )
    return _average(_native.coherence, call, axis, check_rate(fs), framing, ())


def hilbert(
    x: ArrayLike, N: int | None = None, axis: int = -1, *, device: str | None = None
) -> Any:
    """scipy.signal.hilbert: the analytic signal of a real one."""
    call = Call(device, x)
    (data,) = call.arrays
    if data.dtype.kind == "c":
        raise ValueError(f"hilbert: 'x' is {data.dtype}, but must be real")
    channels = Channels(call.place(data, float_type(data)), axis)
    length = None if N is None else operator.index(N)
    y = _native.hilbert(call.stream, channels.matrix, length)
    return call.result(channels.restore(y))
