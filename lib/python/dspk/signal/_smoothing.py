"""Fitting polynomials to a signal: Savitzky-Golay filters, and removing trends."""

import operator
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, check_choice, to_host
from ._samples import Samples

__all__ = ["detrend", "savgol_coeffs", "savgol_filter"]

_EXTENSIONS = {
    "mirror": _native.Extension.even,
    "constant": _native.Extension.zero,
    "nearest": _native.Extension.edge,
    "wrap": _native.Extension.wrap,
    "interp": None,
}


def _fit(window_length: int, polyorder: int, deriv: int, delta: float) -> Any:
    sizes = map(operator.index, (window_length, polyorder, deriv))
    return _native.Savgol(*sizes, float(delta))


def savgol_coeffs(
    window_length: int,
    polyorder: int,
    deriv: int = 0,
    delta: float = 1.0,
    pos: float | None = None,
    use: Literal["conv", "dot"] = "conv",
    *,
    xp: Any = None,
    device: Any = None,
) -> Any:
    """The taps that fit a polynomial to a window, and evaluate it at `pos`.

    They are in the order for a convolution, or for a dot product. They are NumPy's
    unless `xp` names another array library, which is also given `device`.
    """
    check_choice("use", use, ("conv", "dot"))
    fit = _fit(window_length, polyorder, deriv, delta)
    taps = _native.savgol_taps(fit, None if pos is None else float(pos))
    xp = np if xp is None else xp
    placement = {} if device is None else {"device": device}
    return xp.asarray(
        taps[::-1] if use == "dot" else taps, dtype=xp.float64, **placement
    )


def savgol_filter(
    x: ArrayLike,
    window_length: int,
    polyorder: int,
    deriv: int = 0,
    delta: float = 1.0,
    axis: int = -1,
    mode: Literal["mirror", "constant", "nearest", "wrap", "interp"] = "interp",
    cval: float = 0.0,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """Smooths or differentiates by a polynomial fit to the window around each sample.

    `mode` says how the signal goes on. With "interp" it does not, and its ends are
    taken from the polynomials of the first and the last window.
    """
    check_choice("mode", mode, _EXTENSIONS)
    if np.iscomplexobj(cval):
        raise TypeError(f"'cval' is {cval}, but must be real")
    fit = _fit(window_length, polyorder, deriv, delta)
    samples = Samples("savgol_filter", x, axis, dtype, device, takes_complex=True)
    y = samples.empty(len(samples))
    _native.savgol_filter(
        samples.call.stream, samples.matrix, fit, y, _EXTENSIONS[mode], float(cval)
    )
    return samples.result(y)


def detrend(
    data: ArrayLike,
    axis: int = -1,
    type: Literal["linear", "l", "constant", "c"] = "linear",
    bp: ArrayLike = 0,
    overwrite_data: bool = False,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """Subtracts the line that fits best between the breakpoints `bp`, or the mean.

    As in SciPy, `bp` and `overwrite_data` apply only to lines. The latter puts the
    result in `data`, if that can be written and has the result's type.
    """
    check_choice("type", type, ("linear", "l", "constant", "c"))
    linear = type in ("linear", "l")
    breakpoints = list(map(operator.index, to_host(bp).flat)) if linear else []
    samples = Samples("detrend", data, axis, dtype, device, takes_complex=True)
    y = samples.empty(len(samples))
    _native.detrend(samples.call.stream, samples.matrix, y, linear, breakpoints)
    (given,) = samples.call.arrays
    in_place = overwrite_data and linear and hasattr(data, "__dlpack__")
    if in_place and given.dtype == y.dtype and dtype is None and not given._read_only:
        return samples.call.result(samples.channels.restore(y), data)
    return samples.result(y)
