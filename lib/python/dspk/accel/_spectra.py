"""scipy.signal's spectra in dspk."""

import functools
import sys
from typing import Any

import numpy as np

from .. import signal
from ._dispatch import need
from ._job import Job
from ._rounding import need_finite, need_finite_at, need_varying
from ._samples import (
    Values,
    arranged,
    coefficients,
    need_whole,
    samples,
    with_axis_at,
)

# SciPy's default for a window that is given by name.
_DEFAULT_WIDTH = 256
# The spectrograms of many signals shorter than this are faster in SciPy.
_SHORT_SIGNAL = 256


def _is_named(window: Any) -> bool:
    return isinstance(window, str | tuple)


def _check_framing(options: dict[str, Any]) -> None:
    need_whole(options["nperseg"], options["noverlap"], options["nfft"])
    need((options["noverlap"] or 0) >= 0, "the frames leave gaps")
    # A NumPy number could change the type of the frequencies.
    need(isinstance(options["fs"], int | float | np.integer), "an unusual rate")
    if not _is_named(options["window"]):
        options["window"] = window = coefficients(options["window"])
        need(window.dtype.char != "f", "the window is of single precision")
        need(window.sum() > 0, "the window has no gain")


def _framed(source: Any, options: dict[str, Any]) -> Values:
    """The signal, unless the call would warn or run the script's own code."""
    x = samples(source)
    _check_framing(options)
    width = options["nperseg"] or _DEFAULT_WIDTH
    if not _is_named(options["window"]):
        width = len(options["window"])
    need(width > 2, "the window may have no gain")
    need(width <= x.shape[options["axis"]], "the window is longer than the data")
    is_known = options["detrend"] is False or options["detrend"] in (
        "constant",
        "linear",
    )
    need(is_known, "its own way to detrend")
    need_varying(need_finite(x), options["axis"], width)
    return x


def _by_bin(spectrum: tuple[Values, Values], axis: int) -> tuple[Values, Values]:
    frequencies, power = spectrum
    return frequencies, arranged(need_finite(power), with_axis_at(-1, axis, power.ndim))


def welch(job: Job, x: Any, **options: Any) -> Any:
    need(isinstance(x, np.ndarray), "not a NumPy array")
    x = _framed(x, options)
    return _by_bin(signal.welch(x, **options, device=job.choose(x)), options["axis"])


def csd(job: Job, x: Any, y: Any, **options: Any) -> Any:
    need(isinstance(y, np.ndarray), "not a NumPy array")
    first = _framed(x, options)
    second = first if y is x else _framed(y, options)
    need(first.shape == second.shape, "the signals differ in shape")
    need(np.iscomplexobj(first) == np.iscomplexobj(second), "only one is complex")
    if second is first and y is not x:
        second = first[...]
    spectrum = signal.csd(first, second, **options, device=job.choose(first))
    return _by_bin(spectrum, options["axis"])


def _by_frame(job: Job, run: Any, x: Any, options: dict[str, Any]) -> Any:
    x = _framed(x, options)
    need(x.dtype.kind != "c" or not options["return_onesided"], "SciPy warns of this")
    frequencies, times, bins = run(x, **options, device=job.choose(x))
    return frequencies, times, need_finite(bins)


def spectrogram(job: Job, x: Any, **options: Any) -> Any:
    need(options["mode"] not in ("angle", "phase"), "rounding decides a phase of pi")
    is_long = np.shape(x)[options["axis"]] >= _SHORT_SIGNAL
    job.need_faster(is_long, "no faster on short signals")
    return _by_frame(job, signal.spectrogram, x, options)


def stft(job: Job, x: Any, **options: Any) -> Any:
    x = samples(x)
    need(x.dtype.kind in "fc" or options["boundary"] != "odd", "integers may wrap")
    return _by_frame(job, signal.stft, x, options)


@functools.lru_cache(8)
def _covers(window: Any, width: int, overlap: int) -> bool:
    return bool(sys.modules["scipy.signal"].check_NOLA(window, width, overlap))


def istft(job: Job, Zxx: Any, **options: Any) -> Any:
    bins = samples(Zxx)
    _check_framing(options)
    need(bins.dtype.kind == "c" and options["input_onesided"], "an unusual spectrum")
    usual = 2 * (bins.shape[options["freq_axis"]] - 1)
    width = options["nperseg"] or usual
    overlap = width // 2 if options["noverlap"] is None else options["noverlap"]
    need((options["nfft"] or width) in (usual, usual + 1), "the bins do not fit")
    need(options["boundary"] and _is_named(options["window"]), "SciPy may warn of gaps")
    need(_covers(options["window"], width, overlap), "SciPy may warn of gaps")
    _, x = signal.istft(need_finite(bins), **options, device=job.choose(bins))
    # SciPy counts the times along the first axis, whichever that is.
    return np.arange(len(x)) / float(options["fs"]), need_finite(x)


def hilbert(job: Job, x: Any, N: Any, axis: int) -> Any:
    x = samples(x)
    need_whole(N, axis)
    y = signal.hilbert(x, N, axis, device=job.choose(need_finite(x)))
    return arranged(need_finite_at(y, 0, axis))
