"""Changing the sampling rate by a ratio of whole numbers."""

import operator
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, check_choice, to_host
from ._design import WindowSpec, parse_window
from ._samples import Samples

__all__ = ["Resampler", "decimate", "resample_poly", "upfirdn"]

_EXTENSIONS = {
    "constant": _native.Extension.zero,
    "edge": _native.Extension.edge,
    "reflect": _native.Extension.even,
    "antireflect": _native.Extension.odd,
    "symmetric": _native.Extension.symmetric,
    "wrap": _native.Extension.wrap,
    "line": _native.Extension.line,
}
_UNSUPPORTED = ("mean", "median", "minimum", "maximum", "smooth", "antisymmetric")


def _extension(name: str, value: str, cval: float | None) -> Any:
    if value in _UNSUPPORTED:
        raise NotImplementedError(f"dspk does not support {name}={value!r}")
    if cval:
        raise NotImplementedError("dspk supports only cval=0")
    check_choice(name, value, _EXTENSIONS)
    return _EXTENSIONS[value]


def _taps(name: str, taps: ArrayLike) -> Any:
    vector = to_host(taps)
    if vector.dtype.kind == "c":
        raise NotImplementedError("dspk resamples only with real taps")
    if vector.ndim != 1:
        raise ValueError(f"'{name}' has shape {vector.shape}, but must be a vector")
    return vector.tolist()


class Resampler:
    """The filter of resample_poly, for use on parts of a long signal.

    first, last = resampler.inputs_for(start, stop)
    first = max(first, 0)
    part = resampler(x[first:last], start, stop, first_input=first)
    """

    def __init__(
        self, up: int, down: int, window: WindowSpec | ArrayLike = ("kaiser", 5.0)
    ) -> None:
        up, down = operator.index(up), operator.index(down)
        if isinstance(window, str | tuple | float | int | np.floating):
            spec = float(window) if isinstance(window, np.floating) else window
            self._filter = _native.Polyphase.design(up, down, parse_window(spec))
        else:
            self._filter = _native.Polyphase.centered(up, down, _taps("window", window))

    def output_length(self, samples: int) -> int:
        """The length of the whole result for a signal of this length."""
        return int(self._filter.output_length(operator.index(samples)))

    def inputs_for(self, start: int, stop: int) -> tuple[int, int]:
        """The inputs that these outputs depend on; they may lie beyond the signal."""
        first, last = self._filter.inputs_for(start, stop)
        return first, last

    def __call__(
        self,
        x: ArrayLike,
        start: int = 0,
        stop: int | None = None,
        *,
        first_input: int = 0,
        axis: int = 0,
        padtype: str = "constant",
        dtype: npt.DTypeLike | None = None,
        device: str | None = None,
    ) -> Any:
        """Outputs `start` to `stop`, from the inputs from `first_input` on.

        By default they go on to the end of `x`.
        """
        extension = _extension("padtype", padtype, None)
        samples = Samples("resample_poly", x, axis, dtype, device)
        if stop is None:
            stop = self.output_length(first_input + len(samples))
        y = samples.empty(max(stop - start, 0))
        stream, matrix = samples.call.stream, samples.matrix
        _native.resample(stream, matrix, self._filter, y, extension, first_input, start)
        return samples.result(y)


def resample_poly(
    x: ArrayLike,
    up: int,
    down: int,
    axis: int = 0,
    window: WindowSpec | ArrayLike = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: float | None = None,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """scipy.signal.resample_poly.

    `padtype` is constant (with zeros), edge, reflect, antireflect, symmetric, wrap
    or line. Integers give float64 unless `dtype` says otherwise.
    """
    _extension("padtype", padtype, cval)
    resampler = Resampler(up, down, window)
    return resampler(x, axis=axis, padtype=padtype, dtype=dtype, device=device)


def upfirdn(
    h: ArrayLike,
    x: ArrayLike,
    up: int = 1,
    down: int = 1,
    axis: int = -1,
    mode: str = "constant",
    cval: float = 0,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """scipy.signal.upfirdn, with the modes and types of resample_poly."""
    extension, taps = _extension("mode", mode, cval), _taps("h", h)
    polyphase = _native.Polyphase(operator.index(up), operator.index(down), taps)
    samples = Samples("upfirdn", x, axis, dtype, device)
    upsampled = (len(samples) - 1) * up + len(taps)
    y = samples.empty(max(-(-upsampled // max(down, 1)), 0))
    _native.resample(samples.call.stream, samples.matrix, polyphase, y, extension, 0, 0)
    return samples.result(y)


def decimate(
    x: ArrayLike,
    q: int,
    n: int | None = None,
    ftype: Literal["iir", "fir"] = "iir",
    axis: int = -1,
    zero_phase: bool = True,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """scipy.signal.decimate, with its own IIR or FIR filter."""
    if not isinstance(ftype, str):
        raise NotImplementedError("dspk's decimate supports only ftype='iir' or 'fir'")
    check_choice("ftype", ftype, ("iir", "fir"))
    q, n = operator.index(q), None if n is None else operator.index(n)
    samples = Samples("decimate", x, axis, dtype, device)
    y = samples.empty(-(-len(samples) // max(q, 1)))
    stream, fir = samples.call.stream, ftype == "fir"
    _native.decimate(stream, samples.matrix, q, y, fir, n, bool(zero_phase))
    return samples.result(y)
