"""Selecting, repeating and rearranging elements.

A call whose result's size depends on the data, or that checks indices, waits for
the device.
"""

import math
from typing import Any

import numpy as np

from . import _native
from ._call import ArrayLike, Call, require, require_real
from ._lanes import as_indices, number_type, with_axis
from ._native import Array

__all__ = ["compact", "flatnonzero", "take", "transposed"]

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def _mask(call: Call, name: str, source: Array) -> Array:
    if source.dtype != np.bool_:
        raise TypeError(f"'{name}' is {source.dtype}, but must be bool")
    return call.place(source)


def _threshold(function: str, call: Call, above: float) -> tuple[Array, float]:
    """The flattened data, and a threshold that its type can hold."""
    data = call.arrays[0]
    require_real(function, data)
    dtype = data.dtype
    # A threshold below every int16 needs a wider type.
    if dtype != np.int16 or above < -(1 << 15):
        dtype = number_type(dtype)
    if dtype.kind == "f":
        # NumPy rounds a Python float to the data's type, as the library does, and
        # compares a wider scalar in its own type. Rounding down does too.
        if type(above) is not float or abs(above) > _LARGEST_FLOAT32:
            with np.errstate(over="ignore"):
                near = dtype.type(above)
            if near > above:
                near = np.nextafter(near, dtype.type(-np.inf))
            above = float(near)
    else:
        if math.isnan(above) or above > np.iinfo(dtype).max:
            above = np.iinfo(dtype).max
        if above < np.iinfo(dtype).min:
            raise ValueError(f"'above' is {above}, which is below every {dtype}")
        above = int(above) if isinstance(above, int | np.integer) else math.floor(above)
    return call.place(data, dtype).reshape(data.size), above


def compact(
    a: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    above: float | None = None,
    device: str | None = None,
) -> Any:
    """a[mask] for a boolean array, or a[a > above] without making one."""
    if above is not None and mask is None:
        call = Call(device, a)
        kept = _native.compact_above(call.stream, *_threshold("compact", call, above))
        return call.result(call.place(kept, call.arrays[0].dtype))
    if above is not None or mask is None:
        raise TypeError("compact takes either 'mask' or 'above'")

    call = Call(device, a, mask)
    data, flags = call.arrays
    if flags.shape != data.shape[: flags.ndim]:
        raise IndexError(f"a mask of shape {flags.shape} does not fit {data.shape}")
    rest = data.shape[flags.ndim :]
    x, keeps = call.place(data), _mask(call, "mask", flags)
    if rest:
        x = x.reshape((flags.size, *rest))
        kept = _native.compact(call.stream, x, keeps.reshape(flags.size), 0)
    else:
        kept = _native.compact_all(call.stream, x, keeps)
    return call.result(kept.view(data.dtype))


def flatnonzero(
    a: ArrayLike, *, above: float | None = None, device: str | None = None
) -> Any:
    """As numpy.flatnonzero of a boolean array, or of `a > above`."""
    call = Call(device, a)
    if above is None:
        mask = _mask(call, "a", call.arrays[0])
        return call.result(_native.find(call.stream, mask.reshape(mask.size)))
    data, threshold = _threshold("flatnonzero", call, above)
    return call.result(_native.find_above(call.stream, data, threshold))


def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: Any = None,
    mode: str = "raise",
    *,
    device: str | None = None,
) -> Any:
    """As numpy.take, but an index out of range raises ValueError."""
    if mode != "raise":
        require("take", mode=(mode, "raise"))
    call = Call(device, a, indices)
    data, wanted = call.arrays
    x, axis = with_axis(call.place(data), axis)
    flat = as_indices(call, "indices", wanted).reshape(wanted.size)
    result = _native.gather(call.stream, x, flat, axis).view(data.dtype)
    if wanted.ndim != 1:
        result = result.reshape((*x.shape[:axis], *wanted.shape, *x.shape[axis + 1 :]))
    return call.result(result, out)


def transposed(a: ArrayLike, *, device: str | None = None) -> Any:
    """The transpose of a matrix, as a dense copy in C order."""
    call = Call(device, a)
    data = call.place(call.arrays[0])
    return call.result(_native.transposed(call.stream, data).view(data.dtype))
