"""FIR filters."""

from typing import Any, Literal

import numpy as np

from .. import _native
from .._axes import Channels
from .._call import (
    ArrayLike,
    Call,
    check_choice,
    float_type,
    require_real,
    to_host,
)

__all__ = ["fir", "fir_bank", "lfilter"]

Mode = Literal["full", "valid", "same", "causal"]
_MODES = dict(_native.Mode.__members__)
_METHODS = dict(_native.FirMethod.__members__)


def _mode(name: str) -> Any:
    check_choice("mode", name, _MODES)
    return _MODES[name]


def fir(
    x: ArrayLike,
    taps: ArrayLike,
    mode: Mode = "full",
    axis: int = -1,
    *,
    gain: ArrayLike | None = None,
    method: Literal["direct", "fft", "auto"] = "direct",
    device: str | None = None,
) -> Any:
    """Convolves `x` along `axis` with the vector `taps`.

    The modes are those of scipy.signal.convolve, and "causal" keeps as many
    outputs as there are samples, from the first.

    int16 and uint16 samples are converted as they are read, and give float32 if
    the taps are float32. They may have a `gain` for each channel.

    The "fft" method is faster for long filters, but lets a NaN spread through its
    channel. "auto" takes whichever is faster.
    """
    check_choice("method", method, _METHODS)
    call = Call(device, x, taps)
    data, weights = call.arrays
    require_real("fir", data, weights)
    raw = data.dtype.char in "hH"
    dtype = float_type(weights if raw else data)
    channels = Channels(call.place(data, None if raw else dtype), axis)

    gains = None
    if gain is not None:
        if not raw:
            raise ValueError(f"'gain' is for int16 and uint16, but 'x' is {data.dtype}")
        gains = call.place(gain, dtype)
        shape = data.shape[: channels.axis] + data.shape[channels.axis + 1 :]
        if gains.shape != shape:
            raise ValueError(f"'gain' has shape {gains.shape}, but must have {shape}")
        gains = channels.flatten(gains[(slice(None),) * channels.axis + (None,)])[0]

    weights = call.place_weights(weights, dtype)
    y = _native.fir(
        call.stream, channels.matrix, weights, _mode(mode), gains, _METHODS[method]
    )
    return call.result(channels.restore(y))


def fir_bank(
    x: ArrayLike,
    taps: ArrayLike,
    mode: Mode = "full",
    axis: int = -1,
    *,
    device: str | None = None,
) -> Any:
    """Filters `x` by each row of `taps`: result[f] is fir(x, taps[f], ...)."""
    call = Call(device, x, taps)
    data, weights = call.arrays
    require_real("fir_bank", data, weights)
    dtype = float_type(data)
    channels = Channels(call.place(data, dtype), axis)
    weights = call.place_weights(weights, dtype)
    y = _native.fir_bank(call.stream, channels.matrix, weights, _mode(mode))
    return call.result(channels.restore(y))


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
        _MODES["causal"],
        None,
        _METHODS["direct"],
    )
    return call.result(channels.restore(y))
