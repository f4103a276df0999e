"""Arrays that stay on a device from call to call."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._call import ArrayLike, convert
from ._computing import assign
from ._devices import choose_stream
from ._exchange import dlpack, dlpack_device, wrap
from ._native import Array

__all__ = [
    "asarray",
    "empty",
    "empty_like",
    "full",
    "full_like",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


def asarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    *,
    copy: bool | None = None,
) -> Array:
    """`a` as a dspk.Array, sharing its memory unless the type or device differs.

    With copy=True it never shares, and with copy=False it raises if it cannot.
    """
    if isinstance(a, list | tuple | int | float | complex) and dtype is not None:
        # NumPy then checks that each number fits.
        a = np.asarray(a, dtype)
    source, foreign = wrap(a)
    array = _converted_and_placed(source, dtype, device, foreign is not None)
    is_shared = (array.device, array._address) == (source.device, source._address)
    if copy is False and array.size and not is_shared:
        raise ValueError("the array must be copied to change its type or its device")
    return array.copy() if copy and is_shared else array


def _converted_and_placed(
    array: Array, dtype: DTypeLike | None, device: str | None, is_foreign: bool
) -> Array:
    if dtype is not None and array.dtype != dtype:
        array = convert(array, dtype)
    if device is None and (not is_foreign or array.device != "cpu"):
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


def full(
    shape: int | Sequence[int],
    fill_value: complex,
    dtype: DTypeLike | None = None,
    device: str | None = None,
) -> Array:
    """An array of one value in C order. By default it has the value's type."""
    array = empty(shape, wrap(fill_value)[0].dtype if dtype is None else dtype, device)
    assign(array, fill_value)
    return array


def ones(
    shape: int | Sequence[int], dtype: DTypeLike = float, device: str | None = None
) -> Array:
    """An array of ones in C order."""
    return full(shape, 1, np.dtype(dtype), device)


def empty_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, device: str | None = None
) -> Array:
    """An uninitialised array in C order, by default of x's type and on its device."""
    model = wrap(x)[0]
    return empty(
        model.shape, model.dtype if dtype is None else dtype, device or model.device
    )


def full_like(
    x: ArrayLike,
    /,
    fill_value: complex,
    dtype: DTypeLike | None = None,
    device: str | None = None,
) -> Array:
    """As empty_like, but filled with one value."""
    array = empty_like(x, dtype, device)
    assign(array, fill_value)
    return array


def zeros_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, device: str | None = None
) -> Array:
    """As empty_like, but filled with zeros."""
    return full_like(x, 0, dtype, device)


def ones_like(
    x: ArrayLike, /, dtype: DTypeLike | None = None, device: str | None = None
) -> Array:
    """As empty_like, but filled with ones."""
    return full_like(x, 1, dtype, device)


# The special methods that convert a dspk.Array. _methods.py has those that compute.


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
