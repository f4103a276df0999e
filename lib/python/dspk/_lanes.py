"""Between an array with NumPy's `axis` and the matrix that the primitives take."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

from ._axes import Channels, normalize_axis
from ._call import ArrayLike, Call, DType, require_real
from ._native import Array

Axes: TypeAlias = int | Sequence[int] | None


def number_type(dtype: DType) -> DType:
    """The type in which the kernels order and compare such values."""
    if dtype.kind == "f" or dtype in (np.int32, np.int64):
        return dtype
    if dtype == np.uint64:
        raise NotImplementedError("dspk cannot compare uint64; convert the data first")
    return np.dtype(np.int64)


def as_indices(call: Call, name: str, source: ArrayLike) -> Array:
    """Any integers as int64, on the call's device."""
    array = call.place(source)
    if array.dtype == np.int64:
        return array
    if array.size and not np.can_cast(array.dtype, np.int64):
        raise TypeError(f"'{name}' is {array.dtype}, but must fit in int64")
    return call.place(array, np.int64)


def reduced_axes(axis: int | Sequence[int], ndim: int) -> list[int]:
    """In ascending order, and none of them negative."""
    if type(axis) is int or not isinstance(axis, Sequence):
        return [normalize_axis(axis, ndim)]
    axes = sorted(normalize_axis(each, ndim) for each in axis)
    if len(set(axes)) < len(axes):
        raise ValueError(f"'axis' is {axis}, which names an axis twice")
    return axes


class Reduced:
    """An array as a matrix [N, C], where N counts all the axes that are reduced."""

    def __init__(
        self, function: str, a: ArrayLike, axis: Axes, device: str | None
    ) -> None:
        self.call = Call(device, a)
        (self._data,) = self.call.arrays
        require_real(function, self._data)
        self.dtype = self._data.dtype
        ndim = self._data.ndim
        self._axes = list(range(ndim)) if axis is None else reduced_axes(axis, ndim)
        self.count = math.prod(self._data.shape[each] for each in self._axes)

    def matrix(self, dtype: npt.DTypeLike) -> Array:
        """The reduced elements come in any order."""
        data = self.call.place(self._data, dtype)
        if len(self._axes) == 1:
            self._channels = Channels(data, self._axes[0])
            return self._channels.matrix
        kept = [axis for axis in range(data.ndim) if axis not in self._axes]
        axes = sorted(self._axes, key=lambda axis: -abs(data.strides[axis]))
        shape = (*(data.shape[axis] for axis in kept), self.count)
        self._channels = Channels(data.transpose([*kept, *axes]).reshape(shape), -1)
        return self._channels.matrix

    def restore(self, values: Array, keepdims: bool) -> Array:
        """From [..., C] to the axes that are kept, behind the leading ones."""
        result = self._channels.restore_reduced(values)
        if not keepdims:
            return result
        lengths = enumerate(self._data.shape)
        shape = (1 if axis in self._axes else length for axis, length in lengths)
        return result.reshape((*values.shape[:-1], *shape))


def with_axis(array: Array, axis: int | None) -> tuple[Array, int]:
    """The array and that axis, or for None the flattened array and its own.

    As in NumPy, a scalar counts as a vector of one element.
    """
    if axis is None or (array.ndim == 0 and axis in (0, -1)):
        return array.reshape(array.size), 0
    return array, normalize_axis(axis, array.ndim)


def along(array: Array, axis: int | None) -> Channels:
    """Those of with_axis()."""
    return Channels(*with_axis(array, axis))


def in_memory_order(array: Array) -> Array:
    """With its axes so permuted that flattening a dense array copies nothing."""
    if array.ndim < 2:
        return array
    strides = array.strides
    return array.transpose(sorted(range(array.ndim), key=lambda a: -abs(strides[a])))
