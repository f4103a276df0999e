"""Arrays that stay on a device from call to call."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._call import ArrayLike, convert
from ._devices import choose_stream
from ._exchange import dlpack, dlpack_device, wrap
from ._native import Array
from ._operators import without_operators

__all__ = ["asarray", "empty", "zeros"]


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


# The special methods of dspk.Array.


def _as_numpy(
    array: Array, dtype: DTypeLike | None = None, copy: bool | None = None
) -> NDArray[Any]:
    if copy is False and array.device != "cpu":
        raise ValueError(f"an array on {array.device} must be copied to the host")
    if copy is False and dtype is not None and array.dtype != dtype:
        raise ValueError(f"an array of {array.dtype} must be copied to change type")
    host = array.numpy()
    return np.array(host, dtype) if copy else np.asarray(host, dtype)


def _on_host(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda array, *arguments: function(array.numpy(), *arguments)


def _as_index(array: Array) -> int:
    # NumPy tries this on whatever it is indexed by, so refusing must be cheap.
    if array.ndim:
        raise TypeError("an array with axes is no integer; index it first")
    return operator.index(array.numpy())


def _rows(array: Array) -> Iterator[Array]:
    return map(array.__getitem__, range(len(array)))


def _format(array: Array, form: str) -> str:
    return format(array.numpy(), form) if form else repr(array)


def _describe(array: Array) -> str:
    return f"<dspk.Array {array.dtype}{list(array.shape)} on {array.device}>"


def _reduce(array: Array) -> tuple[Any, ...]:
    return asarray, (array.numpy(), None, array.device)


for _name, _method in {
    "array": _as_numpy,
    "bool": _on_host(bool),
    "bytes": _on_host(bytes),
    "complex": _on_host(complex),
    "contains": _on_host(operator.contains),
    "copy": Array.copy,
    "dlpack": dlpack,
    "dlpack_device": dlpack_device,
    "float": _on_host(float),
    "format": _format,
    "hash": None,
    "index": _as_index,
    "int": _on_host(int),
    "iter": _rows,
    "reduce": _reduce,
    "repr": _describe,
}.items():
    setattr(Array, f"__{_name}__", _method)
without_operators("x.numpy()")(Array)
