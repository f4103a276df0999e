"""Spectra of frames, and the analytic signal."""

import math
import operator
import warnings
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from .. import _native
from .._axes import Channels
from .._call import ArrayLike, Call, check_choice, float_type, require, to_host
from ._design import WindowSpec, get_window

__all__ = ["hilbert", "stft", "welch"]

Floats = npt.NDArray[np.float64]
Detrend = Literal["constant", "linear", False]


class _Frames:
    """A signal on its device, and the framing that SciPy's arguments describe."""

    def __init__(
        self,
        x: ArrayLike,
        window: WindowSpec | ArrayLike,
        nperseg: int | None,
        noverlap: int | None,
        nfft: int | None,
        detrend: Detrend,
        return_onesided: bool,
        axis: int,
        device: str | None,
    ) -> None:
        if callable(detrend):
            raise NotImplementedError("dspk does not support a function as 'detrend'")
        self.detrend = _native.Detrend.none
        if detrend:
            check_choice("detrend", detrend, ("constant", "linear"))
            self.detrend = getattr(_native.Detrend, detrend)

        self.call = Call(device, x)
        (data,) = self.call.arrays
        # As in SciPy, integers of up to 16 bits are taken in single precision.
        dtype = np.promote_types(data.dtype, np.float32)
        self.channels = Channels(self.call.place(data, dtype), axis)
        self.samples: int = self.channels.matrix.shape[0]
        self.window = _make_window(window, nperseg, self.samples)
        width = len(self.window)
        overlap = width // 2 if noverlap is None else operator.index(noverlap)
        if overlap >= width:
            raise ValueError(f"'noverlap' is {overlap}, but must be less than {width}")
        self.hop = width - overlap
        self.length = width if nfft is None else operator.index(nfft)
        self.two_sided = not return_onesided or data.dtype.kind == "c"

    def framing(self, scale: float = 1, before: int = 0, after: int = 0) -> Any:
        return _native.Framing(
            (self.window * scale).tolist(),
            self.hop,
            self.length,
            self.detrend,
            self.two_sided,
            before,
            after,
        )

    def frequencies(self, fs: float) -> npt.NDArray[Any]:
        bins = np.fft.fftfreq if self.two_sided else np.fft.rfftfreq
        return bins(self.length, 1 / fs)


def _make_window(window: Any, nperseg: int | None, samples: int) -> Floats:
    if samples == 0:
        raise ValueError("'x' has no samples")
    if isinstance(window, str | tuple):
        width = 256 if nperseg is None else operator.index(nperseg)
        if width < 1:
            raise ValueError(f"'nperseg' is {width}, but must be positive")
        if width > samples:
            message = (
                f"'nperseg' is {width}, but 'x' has {samples} samples: using those"
            )
            warnings.warn(message, stacklevel=4)
        return get_window(window, min(width, samples))
    values = to_host(window)
    if values.ndim != 1 or values.dtype.kind == "c" or not 0 < len(values) <= samples:
        raise ValueError(f"'window' must be a real vector of 1 to {samples} values")
    if nperseg not in (None, len(values)):
        raise ValueError(f"'nperseg' is {nperseg}, but the window has {len(values)}")
    return values.astype(np.float64)


def _check_rate(fs: float) -> None:
    if not 0 < fs < math.inf:
        raise ValueError(f"'fs' is {fs}, but must be positive and finite")


def welch(
    x: ArrayLike,
    fs: float = 1.0,
    window: WindowSpec | ArrayLike = "hann",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: Literal["density", "spectrum"] = "density",
    axis: int = -1,
    average: str = "mean",
    *,
    device: str | None = None,
) -> tuple[Floats, Any]:
    """scipy.signal.welch, with average="mean". The frequencies are NumPy's.

    A signal of no samples is an error.
    """
    require("welch", average=(average, "mean"))
    check_choice("scaling", scaling, ("density", "spectrum"))
    _check_rate(fs)
    frames = _Frames(
        x, window, nperseg, noverlap, nfft, detrend, return_onesided, axis, device
    )
    call, channels = frames.call, frames.channels
    power = _native.welch(
        call.stream,
        channels.matrix,
        frames.framing(),
        float(fs),
        getattr(_native.Scaling, scaling),
    )
    return frames.frequencies(fs), call.result(channels.restore(power))


def stft(
    x: ArrayLike,
    fs: float = 1.0,
    window: WindowSpec | ArrayLike = "hann",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = False,
    return_onesided: bool = True,
    boundary: Literal["zeros"] | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: Literal["spectrum", "psd"] = "spectrum",
    *,
    device: str | None = None,
) -> tuple[Floats, Floats, Any]:
    """scipy.signal.stft, with a `boundary` of "zeros" or None.

    Bins take the place of `axis`, and frames lie along a new last axis. The
    frequencies and times are NumPy's.
    """
    if boundary is not None:
        require("stft", boundary=(boundary, "zeros"))
    check_choice("scaling", scaling, ("spectrum", "psd"))
    _check_rate(fs)
    frames = _Frames(
        x, window, nperseg, noverlap, nfft, detrend, return_onesided, axis, device
    )
    call, channels, weights = frames.call, frames.channels, frames.window
    width = len(weights)
    before = after = 0 if boundary is None else width // 2
    if padded:
        after += (width - before - frames.samples - after) % frames.hop % width
    gain = np.sqrt(fs * weights @ weights) if scaling == "psd" else abs(weights.sum())

    framing = frames.framing(1 / float(gain), before, after)
    spectra = _native.stft(call.stream, channels.matrix, framing)
    stack = channels.restore(spectra.transpose(1, 2, 0))
    times = np.arange(stack.shape[0]) * frames.hop + (0 if boundary else width / 2)
    result = call.result(stack.transpose(*range(1, stack.ndim), 0))
    return frames.frequencies(fs), times / fs, result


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
