"""Between an array with any number of axes and the matrix that kernels take."""

import copy
import math
import operator

from numpy.exceptions import AxisError

from ._native import Array


def normalize_axis(axis: int, ndim: int) -> int:
    axis = operator.index(axis)
    if not -ndim <= axis < ndim:
        raise AxisError(axis, ndim)
    return axis % ndim


class Channels:
    """An array as a `matrix` [T, C]: `axis` first, and all others as one.

    The matrix is a view whenever the other axes are evenly spaced in some order,
    as they are for the first and the last axis of any dense array.
    """

    __slots__ = ("_lengths", "_others", "axis", "matrix")

    def __init__(self, array: Array, axis: int) -> None:
        shape = array.shape
        self.axis = axis = normalize_axis(axis, len(shape))
        if len(shape) <= 2:
            # What follows would take microseconds, which a short call notices.
            self._others = [1 - axis][: len(shape) - 1]
            self._lengths = shape[:axis] + shape[axis + 1 :]
        else:
            others = (other for other in range(len(shape)) if other != axis)
            strides = array.strides
            self._others = sorted(others, key=lambda other: -abs(strides[other]))
            self._lengths = tuple(shape[other] for other in self._others)
        self.matrix = self.flatten(array)

    def flatten(self, array: Array) -> Array:
        """Another array as [T', C]. It may differ in shape only along the axis."""
        if len(self._others) == 1:
            return array.T if self.axis else array
        if not self._others and array.ndim == 1:
            return array[:, None]
        moved = array.transpose(self.axis, *self._others)
        return moved.reshape(moved.shape[0], math.prod(self._lengths))

    def like(self, array: Array) -> "Channels":
        """Those of such another array, in the same order."""
        other = copy.copy(self)
        other.matrix = self.flatten(array)
        return other

    def flatten_stack(self, stack: Array) -> Array:
        """The same for each array along the first axis: [N, T', C]."""
        moved = stack.transpose(0, *(1 + axis for axis in self.order))
        return moved.reshape(*moved.shape[:2], math.prod(self._lengths))

    @property
    def order(self) -> list[int]:
        """The array's axes, from that of T to the fastest of C."""
        return [self.axis, *self._others]

    def restore(self, matrix: Array) -> Array:
        """From [..., T', C] to the array's own axes, behind the leading ones."""
        if len(self._others) == 1 and matrix.ndim == 2:
            return matrix.T if self.axis else matrix
        if not self._others and matrix.shape[-1] == 1:
            return matrix[..., 0]
        return self._unflatten(matrix, [self.axis, *self._others], matrix.ndim - 2)

    def restore_reduced(self, values: Array, keepdims: bool = False) -> Array:
        """From [..., C] to the array's other axes, behind the leading ones."""
        if keepdims:
            return self.restore(values[..., None, :])
        return self._unflatten(values, self._others, values.ndim - 1)

    def _unflatten(self, array: Array, axes: list[int], leading: int) -> Array:
        array = array.reshape((*array.shape[:-1], *self._lengths))
        if len(axes) < 2:
            return array
        order = [leading + axes.index(axis) for axis in sorted(axes)]
        return array.transpose(*range(leading), *order)
