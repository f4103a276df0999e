"""Filters and windows, designed on the host in float64."""

import functools
import operator
from typing import Any, Literal, TypeAlias

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, check_choice, require, to_host

__all__ = ["bessel", "butter", "cheby1", "firwin", "get_window", "iirnotch"]

Floats: TypeAlias = npt.NDArray[np.float64]
WindowSpec: TypeAlias = str | float | tuple[Any, ...]
Output: TypeAlias = Literal["ba", "sos"]

_BAND_NAMES = {
    "lowpass": ("low", "lp", "l"),
    "highpass": ("high", "hp", "h"),
    "bandpass": ("band", "pass", "bp"),
    "bandstop": ("bands", "stop", "bs"),
}
_BANDS = {
    alias: _native.BandType[name]
    for name, aliases in _BAND_NAMES.items()
    for alias in (name, *aliases)
}
_WINDOWS = dict(_native.WindowType.__members__)
_WINDOWS.update(rect=_WINDOWS["boxcar"], rectangular=_WINDOWS["boxcar"])
# The windows that take a parameter, with its default if there is one.
_PARAMETERS = {"kaiser": None, "gaussian": None, "tukey": 0.5}


def _edges(name: str, values: ArrayLike) -> list[float]:
    edges = np.atleast_1d(to_host(values, np.float64))
    if edges.ndim != 1:
        raise ValueError(f"'{name}' must be a number or a vector")
    return list(edges)


def _band(edges: ArrayLike, btype: str, fs: float | None) -> Any:
    check_choice("btype", btype.lower(), _BANDS)
    rate = 2.0 if fs is None else float(fs)
    return _native.Band(_BANDS[btype.lower()], _edges("Wn", edges), rate)


def _coefficients(rows: Any, order: int, edges: ArrayLike, output: str) -> Any:
    if output == "zpk":
        raise NotImplementedError("dspk's designs support only output='ba' or 'sos'")
    check_choice("output", output, ("ba", "sos"))
    sos = np.array(rows)
    if output == "sos":
        return sos
    length = order * len(_edges("Wn", edges)) + 1
    halves = sos[:, :3], sos[:, 3:]
    return tuple(functools.reduce(np.convolve, half)[:length] for half in halves)


def butter(
    N: int,
    Wn: ArrayLike,
    btype: str = "low",
    analog: bool = False,
    output: Output = "ba",
    fs: float | None = None,
) -> Any:
    """scipy.signal.butter, for digital filters. sosfilt takes output="sos"."""
    require("butter", analog=(analog, False))
    rows = _native.butter(operator.index(N), _band(Wn, btype, fs))
    return _coefficients(rows, N, Wn, output)


def cheby1(
    N: int,
    rp: float,
    Wn: ArrayLike,
    btype: str = "low",
    analog: bool = False,
    output: Output = "ba",
    fs: float | None = None,
) -> Any:
    """scipy.signal.cheby1, for digital filters."""
    require("cheby1", analog=(analog, False))
    rows = _native.cheby1(operator.index(N), float(rp), _band(Wn, btype, fs))
    return _coefficients(rows, N, Wn, output)


def bessel(
    N: int,
    Wn: ArrayLike,
    btype: str = "low",
    analog: bool = False,
    output: Output = "ba",
    norm: Literal["phase", "delay", "mag"] = "phase",
    fs: float | None = None,
) -> Any:
    """scipy.signal.bessel, for digital filters of an order up to 20."""
    require("bessel", analog=(analog, False))
    check_choice("norm", norm, _native.BesselNorm.__members__)
    band = _band(Wn, btype, fs)
    rows = _native.bessel(operator.index(N), band, _native.BesselNorm[norm])
    return _coefficients(rows, N, Wn, output)


def iirnotch(w0: float, Q: float, fs: float = 2.0) -> tuple[Floats, Floats]:
    """scipy.signal.iirnotch. np.hstack of the result is a section for sosfilt."""
    (row,) = _native.iir_notch(float(w0), float(Q), float(fs))
    return np.array(row[:3]), np.array(row[3:])


def parse_window(window: WindowSpec) -> Any:
    """The library's form of what scipy.signal.get_window takes."""
    if not isinstance(window, tuple):
        window = (window,) if isinstance(window, str) else ("kaiser", window)
    name, *given = window
    check_choice("window", name, _WINDOWS)
    parameter = given[0] if given else _PARAMETERS.get(name, 0)
    if parameter is None or len(given) > (name in _PARAMETERS):
        takes = "one parameter" if name in _PARAMETERS else "no parameters"
        raise ValueError(f"the {name} window takes {takes}")
    return _native.Window(_WINDOWS[name], float(parameter))


def get_window(window: WindowSpec, Nx: int, fftbins: bool = True) -> Floats:
    """scipy.signal.get_window.

    The windows are boxcar, bartlett, hann, hamming, blackman, blackmanharris,
    nuttall, flattop, ("kaiser", beta), ("tukey", alpha) and ("gaussian", std).
    A name may end in "_periodic" or "_symmetric", which overrides `fftbins`.
    """
    name, *given = window if isinstance(window, tuple) else (window,)
    if isinstance(name, str) and name.endswith(("_periodic", "_symmetric")):
        window, fftbins = (name.rpartition("_")[0], *given), name.endswith("_periodic")
    values = _native.get_window(parse_window(window), operator.index(Nx), bool(fftbins))
    return np.array(values, np.float64)


def firwin(
    numtaps: int,
    cutoff: ArrayLike,
    *,
    width: float | None = None,
    window: WindowSpec = "hamming",
    pass_zero: bool | str = True,
    scale: bool = True,
    fs: float | None = None,
) -> Floats:
    """scipy.signal.firwin, with the windows of get_window and without `width`."""
    require("firwin", width=(width, None))
    edges = _edges("cutoff", cutoff)
    if isinstance(pass_zero, str):
        check_choice("pass_zero", pass_zero, _BAND_NAMES)
        if pass_zero.startswith("band") != (len(edges) > 1):
            raise ValueError(f"a {pass_zero} filter cannot have {len(edges)} cutoffs")
        pass_zero = pass_zero in ("lowpass", "bandstop")
    taps = _native.firwin(
        operator.index(numtaps),
        edges,
        parse_window(window),
        bool(pass_zero),
        bool(scale),
        2.0 if fs is None else float(fs),
    )
    return np.array(taps)
