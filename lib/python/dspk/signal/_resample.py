"""Changing the sampling rate by a ratio of whole numbers."""

import functools
import operator
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, check_choice, to_host, without_half
from .._exchange import from_numpy
from . import _lfilter
from ._design import WindowSpec, parse_window
from ._samples import Samples

__all__ = ["Resampler", "decimate", "resample_poly", "upfirdn"]

_EXTENSIONS = {
    "constant": _native.Extension.zero,
    "edge": _native.Extension.edge,
    "reflect": _native.Extension.even,
    "antireflect": _native.Extension.odd,
    "symmetric": _native.Extension.symmetric,
    "antisymmetric": _native.Extension.antisymmetric,
    "wrap": _native.Extension.wrap,
    "line": _native.Extension.line,
    "smooth": _native.Extension.smooth,
}
_BACKGROUNDS = {
    name: _native.Background[name] for name in ("mean", "median", "minimum", "maximum")
}
_PADTYPES = (*_EXTENSIONS, *_BACKGROUNDS)
_NO_BACKGROUND = _native.Background.none

# resample_poly keeps so many of the filters that it has designed, if their factors
# are at most so large. More would design less often, and hold more memory.
_KEPT_FILTERS, _LARGEST_KEPT = 16, 4096


def _ends(padtype: str, cval: complex | None) -> tuple[Any, complex, Any]:
    """The library's extension, fill and background."""
    if cval is not None and padtype != "constant":
        raise ValueError(f"'cval' has no effect on ends that are {padtype!r}")
    return (
        _EXTENSIONS.get(padtype, _EXTENSIONS["constant"]),
        complex(cval or 0),
        _BACKGROUNDS.get(padtype, _NO_BACKGROUND),
    )


def _factor(name: str, value: Any) -> int:
    if value != int(value):
        raise ValueError(f"'{name}' is {value!r}, but must be a whole number")
    return int(value)


def _taps(name: str, taps: ArrayLike) -> _native.Array:
    vector = to_host(taps)
    if vector.ndim != 1:
        raise ValueError(f"'{name}' has shape {vector.shape}, but must be a vector")
    dtype = np.complex128 if vector.dtype.kind == "c" else np.float64
    return from_numpy(np.ascontiguousarray(vector, dtype))


def _is_named(window: WindowSpec | ArrayLike) -> bool:
    return isinstance(window, str | tuple | float | int | np.floating)


def _samples(
    x: ArrayLike,
    axis: int,
    dtype: npt.DTypeLike | None,
    device: str | None,
    gives_complex: bool = False,
) -> Samples:
    if isinstance(x, np.ndarray) and x.dtype == np.float16:
        x = x.astype(np.float32)
    samples = Samples("resample", x, axis, dtype, device, takes_complex=True)
    if gives_complex:
        samples.give_complex()
    return samples


class Resampler:
    """The filter of resample_poly, for use on parts of a long signal.

    first, last = resampler.inputs_for(start, stop)
    first = max(first, 0)
    part = resampler(x[first:last], start, stop, first_input=first)
    """

    def __init__(
        self, up: int, down: int, window: WindowSpec | ArrayLike = ("kaiser", 5.0)
    ) -> None:
        up, down = _factor("up", up), _factor("down", down)
        if _is_named(window):
            spec: Any = float(window) if isinstance(window, np.floating) else window
            self._filter = _native.Polyphase.design(up, down, parse_window(spec))
        else:
            self._filter = _native.Polyphase.centered(up, down, _taps("window", window))
        # The taps where they were last used: on which stream, and as which type.
        self._placed: tuple[object, Any] = None, None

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
        cval: complex | None = None,
        dtype: npt.DTypeLike | None = None,
        device: str | None = None,
    ) -> Any:
        """Outputs `start` to `stop`, from the inputs from `first_input` on.

        By default they go on to the end of `x`.
        """
        check_choice("padtype", padtype, _PADTYPES)
        samples = _samples(x, axis, dtype, device, self._filter.is_complex)
        if stop is None:
            stop = self.output_length(first_input + len(samples))
        y = samples.empty(max(stop - start, 0))
        stream = samples.call.stream
        place = stream.device, stream.handle, samples.dtype.char
        last_place, resampler = self._placed
        if place != last_place:
            resampler = _native.Resampler(stream, self._filter, samples.dtype, True)
            self._placed = place, resampler
        resampler.apply(samples.matrix, y, first_input, start, *_ends(padtype, cval))
        return samples.result(y)


_kept_resampler = functools.lru_cache(_KEPT_FILTERS)(Resampler)


def _resampler(up: int, down: int, window: Any) -> Resampler:
    up, down = _factor("up", up), _factor("down", down)
    parts = window if isinstance(window, tuple) else (window,)
    is_kept = max(up, down) <= _LARGEST_KEPT and all(map(np.isscalar, parts))
    return (_kept_resampler if is_kept else Resampler)(up, down, window)


def resample_poly(
    x: ArrayLike,
    up: int,
    down: int,
    axis: int = 0,
    window: WindowSpec | ArrayLike = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: complex | None = None,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """scipy.signal.resample_poly.

    Integers give float64 unless `dtype` says otherwise. Complex samples have no
    median, minimum or maximum for `padtype`.
    """
    return _resampler(up, down, window)(
        x, axis=axis, padtype=padtype, cval=cval, dtype=dtype, device=device
    )


def _apply_causal(
    polyphase: Any, samples: Samples, length: int, ends: tuple[Any, complex, Any]
) -> Any:
    resampler = _native.Resampler(samples.call.stream, polyphase, samples.dtype, True)
    y = samples.empty(length)
    resampler.apply(samples.matrix, y, 0, 0, *ends)
    return samples.result(y)


def upfirdn(
    h: ArrayLike,
    x: ArrayLike,
    up: int = 1,
    down: int = 1,
    axis: int = -1,
    mode: str = "constant",
    cval: complex = 0,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """scipy.signal.upfirdn. The result has the precision of `x`, whatever `h` has."""
    check_choice("mode", mode, _EXTENSIONS)
    up, down, taps = _factor("up", up), _factor("down", down), _taps("h", h)
    polyphase = _native.Polyphase.causal(up, down, taps)
    samples = _samples(x, axis, dtype, device, polyphase.is_complex)
    upsampled = (len(samples) - 1) * up + taps.size
    length = max(-(-upsampled // max(down, 1)), 0)
    return _apply_causal(polyphase, samples, length, _ends(mode, cval or None))


def _decimate_by_system(
    x: ArrayLike,
    q: int,
    system: Any,
    axis: int,
    zero_phase: bool,
    dtype: npt.DTypeLike | None,
    device: str | None,
) -> Any:
    if q < 1:
        raise ValueError(f"'q' is {q}, but must be at least 1")
    b, a = np.atleast_1d(system.num), np.atleast_1d(system.den)
    if a.size == 1 and zero_phase:
        return resample_poly(x, 1, q, axis, b / a, dtype=dtype, device=device)
    samples = _samples(x, axis, dtype, device, np.result_type(a, b).kind == "c")
    length = -(-len(samples) // q)
    if a.size == 1:
        polyphase = _native.Polyphase.causal(1, q, _taps("ftype", b / a))
        return _apply_causal(polyphase, samples, length, _ends("constant", 0))
    matrix = samples.call.place(samples.matrix, samples.dtype)
    smooth = (_lfilter.filtfilt if zero_phase else _lfilter.lfilter)(b, a, matrix, 0)
    y = samples.empty(length)
    _native.arrange(samples.call.stream, smooth[::q], y)
    return samples.result(y)


def decimate(
    x: ArrayLike,
    q: int,
    n: int | None = None,
    ftype: Literal["iir", "fir"] | Any = "iir",
    axis: int = -1,
    zero_phase: bool = True,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """scipy.signal.decimate.

    `ftype` may be a system such as a scipy.signal.dlti: anything whose to_tf() has
    `num` and `den`. Its order then takes the place of `n`.
    """
    q, n = operator.index(q), None if n is None else operator.index(n)
    x = without_half(x, np.float64)
    # A continuous system has no time step.
    to_tf = getattr(ftype, "to_tf", None)
    if to_tf and getattr(ftype, "dt", True) is not None:
        return _decimate_by_system(x, q, to_tf(), axis, zero_phase, dtype, device)
    check_choice("ftype", ftype, ("iir", "fir"))
    samples = _samples(x, axis, dtype, device)
    y = samples.empty(-(-len(samples) // max(q, 1)))
    stream, fir = samples.call.stream, ftype == "fir"
    _native.decimate(stream, samples.matrix, q, y, fir, n, bool(zero_phase))
    return samples.result(y)
