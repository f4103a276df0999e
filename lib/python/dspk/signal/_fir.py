"""FIR filters."""

from typing import Any, Literal

from .. import _native
from .._axes import Channels
from .._call import ArrayLike, Call, check_choice, float_type, real_type
from ._samples import place_taps, real_array

__all__ = ["fir", "fir_bank"]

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

    Either may be complex. The modes are those of scipy.signal.convolve, and
    "causal" keeps as many outputs as there are samples, from the first.

    int16 and uint16 samples are converted as they are read, and give float32 if
    the taps are float32. They may have a `gain` for each channel.

    The "fft" method is faster for long filters, but lets a NaN spread through its
    channel. "auto" takes whichever is faster.
    """
    check_choice("method", method, _METHODS)
    call = Call(device, x, taps)
    data, weights = call.arrays
    raw = data.dtype.char in "hH"
    dtype = float_type(weights if raw else data)
    channels = Channels(call.place(data, None if raw else dtype), axis)

    gains = None
    if gain is not None:
        if not raw:
            raise ValueError(f"'gain' is for int16 and uint16, but 'x' is {data.dtype}")
        gains = call.place(real_array("gain", gain), real_type(dtype))
        shape = data.shape[: channels.axis] + data.shape[channels.axis + 1 :]
        if gains.shape != shape:
            raise ValueError(f"'gain' has shape {gains.shape}, but must have {shape}")
        gains = channels.flatten(gains[(slice(None),) * channels.axis + (None,)])[0]

    weights = place_taps(call, weights, dtype)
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
    dtype = float_type(data)
    channels = Channels(call.place(data, dtype), axis)
    weights = place_taps(call, weights, dtype)
    y = _native.fir_bank(call.stream, channels.matrix, weights, _mode(mode))
    return call.result(channels.restore(y))
