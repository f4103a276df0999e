"""The local maxima of a vector, and their properties."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import _native
from .._call import ArrayLike, Call, float_type, require_real
from .._exchange import wrap
from .._native import Array

__all__ = ["PeakPropertyWarning", "find_peaks", "peak_prominences", "peak_widths"]

Condition: TypeAlias = ArrayLike | Sequence[ArrayLike | None] | None

_PROMINENCES = ("prominences", "left_bases", "right_bases")
_WIDTHS = ("widths", "width_heights", "left_ips", "right_ips")
# Longer than any signal.
_LONGEST_WINDOW = 2**62


class PeakPropertyWarning(RuntimeWarning):
    """A peak has a prominence or a width of 0."""


def _signal(function: str, x: ArrayLike, device: str | None) -> tuple[Call, Array]:
    call = Call(device, x)
    (data,) = call.arrays
    require_real(function, data)
    if data.ndim != 1:
        raise ValueError(f"'x' has shape {data.shape}, but must be a 1-D array")
    return call, call.place(data, None if data.dtype.char in "hH" else float_type(data))


def _indices(call: Call, name: str, source: ArrayLike) -> Array:
    array = wrap(source)[0]
    if array.size and not np.can_cast(array.dtype, np.int64):
        raise TypeError(f"cannot safely cast '{name}' from {array.dtype} to int64")
    return call.place(array, np.int64)


def _window(wlen: float | None) -> int | None:
    return None if wlen is None else math.ceil(min(wlen, _LONGEST_WINDOW))


def _limits(call: Call, x: Array, condition: Any) -> tuple[Any, Any] | None:
    """As in SciPy, anything of two elements is a pair, and all else the least."""
    if condition is None:
        return None
    try:
        least, most = condition
    except (TypeError, ValueError):
        least, most = condition, None

    def place(side: str, limit: Any) -> Array | float | None:
        if limit is None:
            return None
        if len(getattr(limit, "shape", ())) == 0:
            return float(limit)
        array = call.place(limit, np.float64)
        if array.shape != x.shape:
            raise ValueError(f"array size of {side} interval border must match x")
        return array

    return place("lower", least), place("upper", most)


def _report(found: tuple[list[tuple[str, Array]], bool, bool]) -> dict[str, Array]:
    vectors, *zeros = found
    for name, is_zero in zip(("prominence", "width"), zeros, strict=True):
        if is_zero:
            message = f"some peaks have a {name} of 0"
            warnings.warn(message, PeakPropertyWarning, stacklevel=3)
    return dict(vectors)


def find_peaks(
    x: ArrayLike,
    height: Condition = None,
    threshold: Condition = None,
    distance: float | None = None,
    prominence: Condition = None,
    width: Condition = None,
    wlen: float | None = None,
    rel_height: float = 0.5,
    plateau_size: Condition = None,
    *,
    device: str | None = None,
) -> tuple[Any, dict[str, Any]]:
    """The places of the local maxima that meet the conditions, and their properties.

    A condition is the least value, or a pair of the least and the greatest. Each is
    a number, None, or an array like `x`. Of equal peaks that are nearer than
    `distance`, the later is kept.
    """
    call, data = _signal("find_peaks", x, device)
    conditions = plateau_size, height, threshold, prominence, width
    found = _native.find_peaks(
        call.stream,
        data,
        *(_limits(call, data, condition) for condition in conditions),
        None if distance is None else float(distance),
        _window(wlen),
        float(rel_height),
    )
    properties = {name: call.result(each) for name, each in _report(found).items()}
    return properties.pop("peaks"), properties


def peak_prominences(
    x: ArrayLike,
    peaks: ArrayLike,
    wlen: float | None = None,
    *,
    device: str | None = None,
) -> tuple[Any, ...]:
    """The prominences of the peaks, and their left and right bases.

    A base is the lowest sample before one that is higher than the peak, within a
    window of `wlen` around it. The prominence is the height above the higher base.
    """
    call, data = _signal("peak_prominences", x, device)
    places = _indices(call, "peaks", peaks)
    found = _report(_native.peak_prominences(call.stream, data, places, _window(wlen)))
    return tuple(call.result(found[name]) for name in _PROMINENCES)


def peak_widths(
    x: ArrayLike,
    peaks: ArrayLike,
    rel_height: float = 0.5,
    prominence_data: Sequence[ArrayLike] | None = None,
    wlen: float | None = None,
    *,
    device: str | None = None,
) -> tuple[Any, ...]:
    """The widths of the peaks, their levels, and where the signal crosses those.

    A level is `rel_height` times the prominence below its peak. `prominence_data`
    is what `peak_prominences` gives; without it that is called with `wlen`.
    """
    call, data = _signal("peak_widths", x, device)
    stream, places = call.stream, _indices(call, "peaks", peaks)
    if prominence_data is None:
        found = _report(_native.peak_prominences(stream, data, places, _window(wlen)))
        given = [found[name] for name in _PROMINENCES]
    elif any(each is None for each in prominence_data):
        raise TypeError("'prominence_data' must hold arrays, and not None")
    else:
        prominences, left, right = prominence_data
        given = [call.place(prominences, np.float64)]
        given += [_indices(call, "prominence_data", bases) for bases in (left, right)]
        if any(each.shape != places.shape for each in given):
            raise ValueError(
                "arrays in `prominence_data` must have the same shape as `peaks`"
            )
    found = _report(
        _native.peak_widths(stream, data, places, *given, float(rel_height))
    )
    return tuple(call.result(found[name]) for name in _WIDTHS)
