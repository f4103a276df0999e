"""What the functions of one signal do with it and with their result."""

from typing import Any

import numpy as np
import numpy.typing as npt

from .._axes import Channels
from .._call import (
    ArrayLike,
    Call,
    DType,
    complex_type,
    convert,
    float_type,
    real_type,
    require_real,
)
from .._exchange import wrap
from .._native import Array


def real_array(name: str, source: ArrayLike) -> Array:
    array = wrap(source)[0]
    if array.dtype.kind == "c":
        raise ValueError(f"'{name}' is {array.dtype}, but must be real")
    return array


def place_taps(call: Call, taps: Array, dtype: DType) -> Array:
    """Call.place_weights, for taps that may be complex. They get only its precision."""
    if taps.dtype.kind != "c":
        return call.place_weights(taps, real_type(dtype))
    if taps.device == "cpu" and dtype.char in "fF":
        return taps
    return call.place(taps, complex_type(dtype))


class Samples:
    """A signal on its device, as `matrix` [T, C], and the `dtype` to compute in.

    int16 and uint16 samples stay as they are, for the library to convert. Samples
    that float32 cannot hold are computed in float64, and only the result is rounded.

    Complex samples are refused unless the function `takes_complex`. One that
    `gives_complex`, as with complex coefficients, has a complex `dtype` for any.
    """

    __slots__ = ("_wanted", "call", "channels", "dtype", "matrix", "shape")

    def __init__(
        self,
        function: str,
        x: ArrayLike,
        axis: int,
        dtype: npt.DTypeLike | None,
        device: str | None,
        *,
        takes_complex: bool = False,
        gives_complex: bool = False,
    ) -> None:
        self.call = Call(device, x)
        (data,) = self.call.arrays
        if not takes_complex:
            require_real(function, data)
        self.dtype = float_type(data) if dtype is None else np.dtype(dtype)
        if self.dtype.char not in ("fdFD" if takes_complex else "fd"):
            raise ValueError(f"'dtype' is {self.dtype}, but must be float32 or float64")
        if gives_complex or data.dtype.kind == "c":
            self.dtype = complex_type(self.dtype)
        self._wanted = self.dtype
        self.dtype = np.promote_types(data.dtype, self.dtype)
        raw = data.dtype.char in "hH"
        self.shape: tuple[int, ...] = data.shape
        self.channels = Channels(
            self.call.place(data, None if raw else self.dtype), axis
        )
        self.matrix = self.channels.matrix

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    def give_complex(self) -> None:
        """Makes `dtype` and the result complex, and leaves `matrix` as it is."""
        self.dtype, self._wanted = complex_type(self.dtype), complex_type(self._wanted)

    def require_matrix(self, or_vector: bool = False) -> None:
        if len(self.shape) != 2 and not (or_vector and len(self.shape) == 1):
            wanted = "a vector or a matrix" if or_vector else "a matrix"
            raise ValueError(f"'x' has shape {self.shape}, but must be {wanted}")

    def place(self, name: str, source: ArrayLike) -> Array:
        """Another array, on the signal's device and of `dtype`."""
        if self.dtype.kind == "c":
            return self.call.place(source, self.dtype)
        return self.call.place(real_array(name, source), self.dtype)

    def empty(self, length: int) -> Array:
        """A matrix [length, C] in the signal's memory order."""
        along_time, across = self.matrix.strides
        count = self.matrix.shape[1]
        if abs(along_time) < abs(across):
            return self.call.empty((count, length), self.dtype).T
        return self.call.empty((length, count), self.dtype)

    def result(self, matrix: Array) -> Any:
        if matrix.dtype != self._wanted:
            matrix = convert(matrix, self._wanted)
        return self.call.result(self.channels.restore(matrix))
