"""Making arrays that stay on a device from call to call."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._call import ArrayLike, convert
from ._devices import choose_stream
from ._exchange import wrap
from ._native import Array


def asarray(
    a: ArrayLike, dtype: DTypeLike | None = None, device: str | None = None
) -> Array:
    """`a` as a dspk.Array, sharing its memory unless the type or device differs."""
    array, exporter = wrap(a)
    if dtype is not None and array.dtype != dtype:
        array = convert(array, dtype)
    if device is None and (exporter is None or array.device != "cpu"):
        return array
    stream = choose_stream(device)
    if stream.device != array.device:
        array = _native.move_to(stream, array)
        # Pinned memory is read later, and the caller may overwrite it.
        stream.synchronize()
    return array


def empty(
    shape: int | Sequence[int], dtype: DTypeLike = float, device: str | None = None
) -> Array:
    """An uninitialised array in C order."""
    lengths = shape if isinstance(shape, Sequence) else (shape,)
    return _native.empty(choose_stream(device), lengths, np.dtype(dtype))


def zeros(
    shape: int | Sequence[int], dtype: DTypeLike = float, device: str | None = None
) -> Array:
    """An array of zeros in C order."""
    array = empty(shape, dtype, device)
    array._stream.zero(array)
    return array
