"""Resampling of periodic signals through their spectra."""

import operator
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from .. import _native
from .._axes import normalize_axis
from .._call import ArrayLike, Call, check_choice, float_type, to_host, without_half
from .._exchange import wrap
from ._design import Floats, WindowSpec, get_window

__all__ = ["resample"]


def _weights(call: Call, window: Any, count: int) -> _native.Array:
    if callable(window):
        window = np.broadcast_to(window(np.fft.fftfreq(count)), count)
    elif not hasattr(window, "shape") or np.isscalar(window):
        window = np.fft.fftshift(get_window(window, count))
    weights = wrap(window)[0]
    return call.place_weights(weights, float_type(weights))


def resample(
    x: ArrayLike,
    num: int,
    t: ArrayLike | None = None,
    axis: int = 0,
    window: WindowSpec | ArrayLike | Callable[[Floats], Any] | None = None,
    domain: Literal["time", "freq"] = "time",
    *,
    device: str | None = None,
) -> Any:
    """scipy.signal.resample: `num` samples of the periodic signal that `x` samples.

    `window` weighs the bins. It is an array in the order of fft, a function of their
    frequencies, or what get_window takes. With the times `t`, the new times are
    returned too, as a NumPy array.
    """
    check_choice("domain", domain, ("time", "freq"))
    call = Call(device, without_half(x))
    (data,) = call.arrays
    axis = normalize_axis(axis, data.ndim)
    count = data.shape[axis]
    y = _native.fourier_resample(
        call.stream,
        call.place(data, float_type(data)),
        operator.index(num),
        axis,
        None if window is None else _weights(call, window, count),
        domain == "freq",
    )
    if t is None:
        return call.result(y)
    first, second = to_host(t)[:2]
    return call.result(y), first + (second - first) * (count / num) * np.arange(num)
