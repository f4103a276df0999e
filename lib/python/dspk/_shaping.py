"""The array API standard's views of an array, and its ways to join several."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _native
from ._axes import normalize_axis
from ._call import ArrayLike, Call
from ._lanes import Axes, reduced_axes
from ._native import Array

__all__ = [
    "broadcast_arrays",
    "broadcast_to",
    "concat",
    "concatenate",
    "expand_dims",
    "flip",
    "matrix_transpose",
    "moveaxis",
    "permute_dims",
    "reshape",
    "squeeze",
    "stack",
]


def _view(x: ArrayLike, change: Callable[[Array], Array]) -> Any:
    if type(x) is Array:
        return change(x)
    call = Call(None, x)
    return call.result(change(call.arrays[0]))


def broadcast(array: Array, shape: Sequence[int]) -> Array:
    if np.broadcast_shapes(array.shape, shape) != tuple(shape):
        raise ValueError(f"the shape {array.shape} cannot be broadcast to {shape}")
    array = array[(None,) * (len(shape) - array.ndim)]
    strides = [
        0 if length == 1 else stride // array.dtype.itemsize
        for length, stride in zip(array.shape, array.strides, strict=True)
    ]
    return array._strided(shape, strides, 0)


def broadcast_to(x: ArrayLike, /, shape: Sequence[int]) -> Any:
    """A view in which `x` repeats. Of dspk's and NumPy's arrays, it is read-only."""
    # PyTorch and CuPy have no read-only arrays.
    if isinstance(x, Array | np.ndarray):
        return _view(x, lambda array: broadcast(array, shape)._as_read_only())
    return _view(x, lambda array: broadcast(array, shape))


def broadcast_arrays(*arrays: ArrayLike) -> list[Any]:
    """Views of the arrays, all in the shape to which they broadcast."""
    shape = np.broadcast_shapes(*(a.shape for a in Call(None, *arrays).arrays))
    return [broadcast_to(array, shape) for array in arrays]


def _expanded(array: Array, axis: int) -> Array:
    return array[(slice(None),) * normalize_axis(axis, array.ndim + 1) + (None,)]


def expand_dims(x: ArrayLike, /, axis: int = 0) -> Any:
    """A view with one more axis, of one element."""
    return _view(x, lambda array: _expanded(array, axis))


def _along(array: Array, axis: Axes, key: int | slice) -> Array:
    axes = range(array.ndim) if axis is None else reduced_axes(axis, array.ndim)
    return array[(*(key if a in axes else slice(None) for a in range(array.ndim)), ...)]


def squeeze(x: ArrayLike, /, axis: int | Sequence[int]) -> Any:
    """A view without these axes, each of which must have one element."""

    def change(array: Array) -> Array:
        if any(array.shape[each] != 1 for each in reduced_axes(axis, array.ndim)):
            raise ValueError(f"axis {axis} of {array.shape} is not of one element")
        return _along(array, axis, 0)

    return _view(x, change)


def flip(x: ArrayLike, /, axis: Axes = None) -> Any:
    """A view that is reversed along these axes, or along all."""
    return _view(x, lambda array: _along(array, axis, slice(None, None, -1)))


def permute_dims(x: ArrayLike, /, axes: Sequence[int]) -> Any:
    """A view with the axes in this order."""
    return _view(x, lambda array: array.transpose(axes))


def moveaxis(
    x: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int], /
) -> Any:
    """A view with some axes in new places, and the others in their order."""

    def change(array: Array) -> Array:
        # NumPy moves the axes of an array whose lengths are their numbers.
        numbered = np.empty(range(array.ndim))
        return array.transpose(np.moveaxis(numbered, source, destination).shape)

    return _view(x, change)


def matrix_transpose(x: ArrayLike, /) -> Any:
    """A view with the last two axes swapped."""
    return moveaxis(x, -1, -2)


def reshape(
    x: ArrayLike, /, shape: int | Sequence[int], *, copy: bool | None = None
) -> Any:
    """A view where the strides allow one, unless `copy` says otherwise."""

    def change(array: Array) -> Array:
        result = (array.copy() if copy else array).reshape(shape)
        if copy is False and array.size and result._address != array._address:
            raise ValueError(f"the array must be copied to take the shape {shape}")
        return result

    return _view(x, change)


def _join(call: Call, parts: Sequence[Array], axis: int) -> Any:
    axis = normalize_axis(axis, parts[0].ndim)
    return call.result(_native.concatenate(call.stream, tuple(parts), axis))


def _place_all(
    arrays: Sequence[ArrayLike], device: str | None
) -> tuple[Call, list[Array]]:
    call = Call(device, *arrays)
    if not call.arrays:
        raise ValueError("there must be at least one array to join")
    return call, [call.place(array) for array in call.arrays]


def concat(
    arrays: Sequence[ArrayLike], /, axis: int | None = 0, *, device: str | None = None
) -> Any:
    """Joins arrays along an axis, or flattened if that is None."""
    call, parts = _place_all(arrays, device)
    if axis is None:
        return _join(call, [part.reshape(part.size) for part in parts], 0)
    return _join(call, parts, operator.index(axis))


concatenate = concat


def stack(
    arrays: Sequence[ArrayLike], /, axis: int = 0, *, device: str | None = None
) -> Any:
    """Joins arrays of one shape along a new axis."""
    call, parts = _place_all(arrays, device)
    if len(shapes := {part.shape for part in parts}) > 1:
        raise ValueError(f"stack: the arrays differ in shape: {sorted(shapes)}")
    return _join(call, [_expanded(part, axis) for part in parts], axis)
