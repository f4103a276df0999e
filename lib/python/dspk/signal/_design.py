"""Filters and windows, designed on the host in float64."""

import numbers
import operator
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, check_choice, to_host
from .._namespaces import in_namespace

__all__ = ["bessel", "butter", "cheby1", "firwin", "get_window", "iirnotch"]

Floats: TypeAlias = npt.NDArray[np.float64]
WindowSpec: TypeAlias = str | float | tuple[Any, ...]
Output: TypeAlias = Literal["ba", "zpk", "sos"]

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
_WINDOW_NAMES = {
    "barthann": ("brthan", "bth"),
    "bartlett": ("bart", "brt"),
    "blackman": ("black", "blk"),
    "blackmanharris": ("blackharr", "bkh"),
    "bohman": ("bman", "bmn"),
    "boxcar": ("box", "ones", "rect", "rectangular"),
    "chebwin": ("cheb",),
    "cosine": ("halfcosine",),
    "dpss": (),
    "exponential": ("poisson",),
    "flattop": ("flat", "flt"),
    "gaussian": ("gauss", "gss"),
    "general_cosine": (),
    "general_gaussian": ("general_gauss", "ggs"),
    "general_hamming": (),
    "hamming": ("hamm", "ham"),
    "hann": ("han",),
    "kaiser": ("ksr",),
    "kaiser_bessel_derived": ("kbd",),
    "lanczos": ("sinc",),
    "nuttall": ("nutl", "nut"),
    "parzen": ("parz", "par"),
    "taylor": ("taylorwin",),
    "triang": ("triangle", "tri"),
    "tukey": ("tuk",),
}
_WINDOWS = {
    alias: name for name, aliases in _WINDOW_NAMES.items() for alias in (name, *aliases)
}
# From SciPy's parameters of a window to the library's, for those that have any.
_PARAMETERS: dict[str, Callable[..., Any]] = {
    "chebwin": lambda at: [at],
    "dpss": lambda NW: [NW],
    "exponential": lambda center=None, tau=1: (
        [tau] if center is None else [tau, center]
    ),
    "gaussian": lambda std: [std],
    "general_cosine": lambda a: to_host(a),
    "general_gaussian": lambda p, sig: [sig, p],
    "general_hamming": lambda alpha: [alpha, 1 - alpha],
    "kaiser": lambda beta: [beta],
    "kaiser_bessel_derived": lambda beta: [beta],
    "taylor": lambda nbar=4, sll=30, norm=True: [sll, nbar, norm],
    "tukey": lambda alpha=0.5: [alpha],
}
_WINDOW_TYPES = dict(
    _native.WindowType.__members__,
    general_gaussian=_native.WindowType.gaussian,
    general_hamming=_native.WindowType.general_cosine,
)


def _edges(name: str, values: ArrayLike) -> Any:
    edges = to_host(values, np.float64)
    if edges.ndim > 1:
        raise ValueError(f"'{name}' must be a number or a vector")
    return edges.reshape(-1).tolist()


def _rate(fs: float | None) -> float:
    if fs is not None and np.ndim(fs) != 0:
        raise ValueError("'fs' must be a single number")
    return 2.0 if fs is None else float(fs)


def _design_iir(
    design: Callable[[int, Any], Any],
    order: int,
    edges: ArrayLike,
    btype: str,
    analog: bool,
    output: str,
    fs: float | None,
) -> Any:
    btype, output = btype.lower(), output.lower()
    check_choice("btype", btype, _BANDS)
    check_choice("output", output, ("ba", "zpk", "sos"))
    if order != int(order):
        raise ValueError(f"the order is {order}, but must be a whole number")
    if analog and fs is not None:
        raise ValueError("an analog filter cannot be given 'fs'")
    frequencies = _edges("Wn", edges)
    band = _native.Band(_BANDS[btype], frequencies, _rate(fs), bool(analog))
    result = design(int(order), band)
    if output != "zpk":
        return result.ba() if output == "ba" else result.sos().reshape(-1, 6)
    zeros, poles, gain = result.zpk()
    return (zeros.real.copy() if len(frequencies) == 1 else zeros), poles, gain


def butter(
    N: int,
    Wn: ArrayLike,
    btype: str = "low",
    analog: bool = False,
    output: Output = "ba",
    fs: float | None = None,
) -> Any:
    """scipy.signal.butter. sosfilt takes output="sos"."""
    return _design_iir(_native.IirDesign.butter, N, Wn, btype, analog, output, fs)


def cheby1(
    N: int,
    rp: float,
    Wn: ArrayLike,
    btype: str = "low",
    analog: bool = False,
    output: Output = "ba",
    fs: float | None = None,
) -> Any:
    """scipy.signal.cheby1."""

    def design(order: int, band: Any) -> Any:
        return _native.IirDesign.cheby1(order, float(rp), band)

    return _design_iir(design, N, Wn, btype, analog, output, fs)


def bessel(
    N: int,
    Wn: ArrayLike,
    btype: str = "low",
    analog: bool = False,
    output: Output = "ba",
    norm: Literal["phase", "delay", "mag"] = "phase",
    fs: float | None = None,
) -> Any:
    """scipy.signal.bessel, of an order up to 128."""
    check_choice("norm", norm, _native.BesselNorm.__members__)

    def design(order: int, band: Any) -> Any:
        return _native.IirDesign.bessel(order, band, _native.BesselNorm[norm])

    return _design_iir(design, N, Wn, btype, analog, output, fs)


def iirnotch(
    w0: float, Q: float, fs: float = 2.0, *, xp: Any = None, device: Any = None
) -> tuple[Floats, Floats]:
    """scipy.signal.iirnotch. np.hstack of the result is a section for sosfilt."""
    if fs is None:
        raise ValueError("'fs' must be a number")
    row = _native.iir_notch(float(w0), float(Q), _rate(fs))
    return in_namespace(row[:3], xp, device), in_namespace(row[3:], xp, device)


def _split_window(window: WindowSpec) -> tuple[Any, str]:
    """The library's window, and the symmetry that its name ends with, if any."""
    if isinstance(window, str):
        window = (window,)
    elif not isinstance(window, tuple) and np.ndim(window) == 0:
        window = ("kaiser", window)
    if not (isinstance(window, tuple) and window and isinstance(window[0], str)):
        raise ValueError(
            f"'window' is {window!r}, but must be a name, a tuple of a name and its "
            "parameters, or a Kaiser window's beta"
        )
    name, _, symmetry = window[0].rpartition("_")
    if symmetry not in ("periodic", "symmetric"):
        name, symmetry = window[0], ""
    name = _WINDOWS.get(name.replace(" ", "_"), name)
    check_choice("window", name, _WINDOW_NAMES)
    try:
        first, *further = map(float, _PARAMETERS.get(name, lambda: [0])(*window[1:]))
    except TypeError as error:
        takes = _PARAMETERS.get(name)
        names = ", ".join(takes.__code__.co_varnames) if takes else "no parameters"
        raise ValueError(f"the {name} window takes {names}: {window!r}") from error
    return _native.Window(_WINDOW_TYPES[name], first, further), symmetry


def parse_window(window: WindowSpec) -> Any:
    """The library's form of a filter's window, which is symmetric."""
    parsed, symmetry = _split_window(window)
    if symmetry == "periodic":
        raise ValueError(f"'window' is {window!r}, but a filter's must be symmetric")
    return parsed


def get_window(
    window: WindowSpec,
    Nx: int,
    fftbins: bool = True,
    *,
    xp: Any = None,
    device: Any = None,
) -> Floats:
    """scipy.signal.get_window, with all of its windows and their short names.

    A name may end in "_periodic" or "_symmetric", which overrides `fftbins`.
    """
    if not isinstance(Nx, numbers.Integral) or Nx < 1:
        raise ValueError(f"'Nx' is {Nx!r}, but must be a positive integer")
    if not isinstance(fftbins, bool | np.bool_):
        raise ValueError(f"'fftbins' is {fftbins!r}, but must be True or False")
    parsed, symmetry = _split_window(window)
    periodic = symmetry == "periodic" if symmetry else bool(fftbins)
    values: Floats = in_namespace(
        _native.get_window(parsed, int(Nx), periodic), xp, device
    )
    return values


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
    """scipy.signal.firwin. A `width` replaces `window` by a Kaiser window."""
    edges = _edges("cutoff", cutoff)
    if isinstance(pass_zero, str):
        check_choice("pass_zero", pass_zero, _BAND_NAMES)
        if pass_zero.startswith("band") != (len(edges) > 1):
            raise ValueError(f"a {pass_zero} filter cannot have {len(edges)} cutoffs")
        pass_zero = pass_zero in ("lowpass", "bandstop")
    elif not isinstance(pass_zero, bool | np.bool_):
        raise ValueError(f"'pass_zero' is {pass_zero!r}, but must be a bool or a name")
    taps: Floats = _native.firwin(
        operator.index(numtaps),
        edges,
        parse_window(window),
        bool(pass_zero),
        bool(scale),
        _rate(fs),
        None if width is None else float(width),
    )
    return taps
