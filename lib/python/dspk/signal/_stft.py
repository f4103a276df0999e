"""The spectrum of each frame, and the way back."""

import functools
import math
import warnings
from typing import Any, Literal

import numpy as np

from .. import _native
from .._axes import Channels, normalize_axis
from .._call import ArrayLike, Call, check_choice, complex_type, float_type, real_type
from .._native import Array
from ._design import WindowSpec
from ._framing import (
    Detrend,
    Floats,
    Frames,
    Window,
    check_rate,
    find_hop,
    frame_type,
    make_window,
    whole,
)

__all__ = ["istft", "spectrogram", "stft"]

_BOUNDARIES = {
    "zeros": _native.Extension.zero,
    "even": _native.Extension.even,
    "odd": _native.Extension.odd,
    "constant": _native.Extension.edge,
}
# The least sum of squared windows that can be divided by.
_LEAST_COVER = 1e-10


def _open(call: Call, axis: int, *framing: Any) -> tuple[Channels, Frames]:
    (data,) = call.arrays
    dtype = frame_type(data)
    channels = Channels(call.place(data, dtype), axis)
    return channels, Frames(channels.matrix.shape[0], dtype, *framing)


def _nothing(call: Call) -> tuple[Floats, Floats, Any]:
    """What SciPy gives for no samples."""
    shape = call.arrays[0].shape
    return np.empty(shape), np.empty(shape), call.result(call.empty(shape, float))


def _close(
    call: Call, channels: Channels, frames: Frames, bins: Array, fs: float, start: float
) -> tuple[Floats, Floats, Any]:
    stack = channels.restore(bins.transpose(1, 2, 0))
    times = np.arange(stack.shape[0], dtype=np.float64) * frames.hop
    times += start
    result = call.result(stack.transpose(*range(1, stack.ndim), 0))
    return frames.frequencies(fs), times / fs, result


def stft(
    x: ArrayLike,
    fs: float = 1.0,
    window: WindowSpec | ArrayLike = "hann",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = False,
    return_onesided: bool = True,
    boundary: Literal["zeros", "even", "odd", "constant"] | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: Literal["spectrum", "psd"] = "spectrum",
    *,
    device: str | None = None,
) -> tuple[Floats, Floats, Any]:
    """scipy.signal.stft.

    Bins take the place of `axis`, and frames lie along a new last axis. The
    frequencies and times are NumPy's.
    """
    if boundary is not None:
        check_choice("boundary", boundary, _BOUNDARIES)
    call = Call(device, x)
    if call.arrays[0].size == 0:
        return _nothing(call)
    channels, frames = _open(
        call, axis, window, nperseg, noverlap, nfft, detrend, return_onesided
    )
    samples, width = channels.matrix.shape[0], frames.width
    if boundary is not None:
        frames.before = frames.after = width // 2
        frames.extension = _BOUNDARIES[boundary]
    if padded:
        frames.after += (
            (width - frames.before - samples - frames.after) % frames.hop % width
        )
    frames.scale = 1 / frames.window.gain(scaling, check_rate(fs))
    bins = _native.stft(
        call.stream, frames.prepare(call, channels, samples), frames.framing()
    )
    return _close(call, channels, frames, bins, fs, 0 if boundary else width / 2)


def spectrogram(
    x: ArrayLike,
    fs: float = 1.0,
    window: WindowSpec | ArrayLike = ("tukey", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Literal["density", "spectrum"] = "density",
    axis: int = -1,
    mode: Literal["psd", "complex", "magnitude", "angle", "phase"] = "psd",
    *,
    device: str | None = None,
) -> tuple[Floats, Floats, Any]:
    """scipy.signal.spectrogram, with its axes as stft has them."""
    check_choice("mode", mode, ("complex", *_native.BinValue.__members__))
    check_choice("scaling", scaling, _native.Scaling.__members__)
    fs = check_rate(fs)
    call = Call(device, x)
    if call.arrays[0].size == 0:
        return _nothing(call)
    channels, frames = _open(
        call, axis, window, nperseg, noverlap, nfft, detrend, return_onesided, 8
    )
    matrix = frames.prepare(call, channels, channels.matrix.shape[0])
    if mode == "complex":
        frames.scale = 1 / frames.window.gain(
            "psd" if scaling == "density" else scaling, fs
        )
        bins = _native.stft(call.stream, matrix, frames.framing())
    else:
        options = getattr(_native.Scaling, scaling), getattr(_native.BinValue, mode)
        bins = _native.spectrogram(call.stream, matrix, frames.framing(), fs, *options)
    return _close(call, channels, frames, bins, fs, frames.width / 2)


@functools.lru_cache(8)
def _has_gaps(window: Window, hop: int, count: int, skipped: int) -> bool:
    """Whether some sample lies under no window but where that is zero."""
    squares = window.values**2
    cover = np.zeros((count - 1) * hop + len(squares))
    for first in range(0, count * hop, hop):
        cover[first : first + len(squares)] += squares
    return bool((cover[skipped : len(cover) - skipped] <= _LEAST_COVER).any())


def istft(
    Zxx: ArrayLike,
    fs: float = 1.0,
    window: WindowSpec | ArrayLike = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
    scaling: Literal["spectrum", "psd"] = "spectrum",
    *,
    device: str | None = None,
) -> tuple[Floats, Any]:
    """scipy.signal.istft: the times, and the signal whose stft is nearest `Zxx`."""
    call = Call(device, Zxx)
    (data,) = call.arrays
    if data.ndim < 2:
        raise ValueError(f"'Zxx' has shape {data.shape}, but must have bins and frames")
    along, across = (
        normalize_axis(time_axis, data.ndim),
        normalize_axis(freq_axis, data.ndim),
    )
    if along == across:
        raise ValueError("'time_axis' and 'freq_axis' must differ")
    count, bins = data.shape[along], data.shape[across]
    usual = 2 * (bins - 1) if input_onesided else bins
    width = usual if nperseg is None else int(nperseg)
    taper = make_window(window, width)
    length = whole(nfft) or (width if input_onesided and width == usual + 1 else usual)
    if nfft is not None and nfft < width:
        raise ValueError(f"'nfft' is {nfft}, but must be at least 'nperseg', {width}")
    hop, skipped = find_hop(width, noverlap, width // 2), width // 2 if boundary else 0
    gain = taper.gain(scaling, check_rate(fs))
    # So many frames show both ends and the middle.
    if count and _has_gaps(taper, hop, min(count, width // hop + 2), skipped):
        message = "NOLA condition failed: no window covers some samples"
        warnings.warn(message, stacklevel=2)

    dtype = complex_type(float_type(data))
    others = [axis for axis in range(data.ndim) if axis not in (along, across)]
    outer = [data.shape[axis] for axis in others]
    spectra = call.place(data, dtype).transpose(*others, along, across)
    samples = max(width + (count - 1) * hop - 2 * skipped, 0)
    x = call.empty(
        (math.prod(outer), samples), real_type(dtype) if input_onesided else dtype
    )
    framing = taper.framing(
        1.0,
        hop,
        length,
        _native.Detrend.none,
        not input_onesided,
        skipped,
        skipped,
        0,
        _native.Extension.zero,
    )
    _native.istft(
        call.stream, spectra.reshape(x.shape[0], count, bins), framing, x.T, gain
    )
    order = list(range(len(outer)))
    order.insert(along - (across < along), len(outer))
    times = np.arange(samples, dtype=np.float64)
    times /= fs
    return times, call.result(x.reshape(*outer, samples).transpose(order))
