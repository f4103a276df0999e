"""Filters that are given as a numerator and a denominator."""

from typing import Any

import numpy as np

from .. import _native
from .._axes import Channels
from .._call import ArrayLike, Call, float_type, require_real, to_host

__all__ = ["lfilter"]


def lfilter(
    b: ArrayLike,
    a: ArrayLike,
    x: ArrayLike,
    axis: int = -1,
    zi: ArrayLike | None = None,
    *,
    device: str | None = None,
) -> Any:
    """scipy.signal.lfilter for FIR filters, whose `a` is one number.

    For a recursive filter, use sosfilt. `zi` is not supported.
    """
    if zi is not None:
        raise NotImplementedError("dspk's lfilter supports only zi=None")
    denominator = np.atleast_1d(to_host(a))
    if denominator.ndim != 1 or not denominator[:1].any():
        raise ValueError("'a' must be a number, or a vector that starts with no 0")
    if denominator[1:].any():
        raise NotImplementedError(
            "dspk's lfilter supports only FIR filters; use sosfilt for this one"
        )
    call = Call(device, x, b if denominator[0] == 1 else to_host(b) / denominator[0])
    data, weights = call.arrays
    require_real("lfilter", data, weights)
    dtype = float_type(data)
    raw = data.dtype.char in "hH"
    channels = Channels(call.place(data, None if raw else dtype), axis)
    weights = call.place_weights(weights if weights.ndim else weights[None], dtype)
    y = _native.fir(
        call.stream,
        channels.matrix,
        weights,
        _native.Mode.causal,
        None,
        _native.FirMethod.direct,
    )
    return call.result(channels.restore(y))
