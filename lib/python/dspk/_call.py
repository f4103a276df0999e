"""What every public function does with its arguments and its results.

def scale(x: ArrayLike, factor: float, *, device: str | None = None) -> Any:
    call = Call(device, x)
    (data,) = call.arrays
    data = call.place(data, float_type(data))
    return call.result(_native.scale(call.stream, data, factor))
"""

import warnings
from collections.abc import Collection, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._exchange import wrap
from ._native import Array


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


ArrayLike: TypeAlias = npt.ArrayLike | SupportsDLPack
DType: TypeAlias = np.dtype[Any]


def convert(array: Array, dtype: npt.DTypeLike) -> Array:
    """A copy of another type, where the array lies."""
    target = np.dtype(dtype)
    if array.dtype.kind == "c" and target.kind in "iuf":
        message = "Casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=3)
        array = array.real
    return _native.astype(array, target if target.isnative else target.newbyteorder())


class Call(_native.Call):
    """One call's stream, and the kind of array that it returns.

    `arrays` holds the inputs as dspk.Arrays, each still where it lay. The first
    on a GPU decides the device, unless the caller named one. The first that is
    not NumPy's decides the kind of the results.
    """

    __slots__ = ()

    def place(self, source: ArrayLike, dtype: npt.DTypeLike | None = None) -> Array:
        """Any array, ready for a native function: on the device, and of `dtype`."""
        array = source if type(source) is Array else wrap(source)[0]
        if dtype is not None and array.dtype != dtype:
            array = convert(array, dtype)
        return self._place(array)

    def place_weights(self, weights: Array, dtype: DType) -> Array:
        """Real taps or weights, for a native function that computes in `dtype`.

        Those on the host stay there, unrounded: the library reads them to choose
        its precision.
        """
        if weights.device != "cpu" or dtype.char != "f":
            return self.place(weights, dtype)
        return weights if weights.dtype.char in "fd" else convert(weights, np.float64)

    def empty(self, shape: Sequence[int], dtype: npt.DTypeLike) -> Array:
        return _native.empty(self.stream, shape, np.dtype(dtype))

    def zeros(self, shape: Sequence[int], dtype: npt.DTypeLike) -> Array:
        array = self.empty(shape, dtype)
        self.stream.zero(array)
        return array

    def output(self, out: Any, shape: Sequence[int], dtype: npt.DTypeLike) -> Array:
        """Where to write the result: the caller's `out` if that is safe.

        Pass what this returns to result(), with `out`.
        """
        if out is not None:
            target = self._target(out, shape, dtype)
            if target.device == self.stream.device and not any(
                _native.may_overlap(target, array) for array in self.arrays
            ):
                return self.place(target)
        return self.empty(shape, dtype)

    def result(self, array: Array, out: Any = None) -> Any:
        """`array` as the caller's kind; or `out`, filled with it."""
        if out is not None:
            # It must outlive finish(), since a loan ends by waiting for its stream.
            target = self._target(out, array.shape, array.dtype)
            self._fill(target, array)
        self.finish()
        if out is not None:
            return out
        return self._export(array)

    def _target(self, out: Any, shape: Sequence[int], dtype: npt.DTypeLike) -> Array:
        target = wrap(out, written=True)[0]
        if target.shape != tuple(shape) or target.dtype != dtype:
            raise ValueError(
                f"'out' is {target.dtype} {target.shape}, "
                f"but must be {np.dtype(dtype)} {tuple(shape)}"
            )
        return target


def to_host(source: ArrayLike, dtype: npt.DTypeLike | None = None) -> npt.NDArray[Any]:
    """Any array as NumPy's, for small ones that the host must read."""
    if hasattr(source, "__dlpack__") and not isinstance(source, np.ndarray):
        source = wrap(source)[0].numpy()
    return np.asarray(source, dtype)


def without_half(source: ArrayLike, dtype: npt.DTypeLike = np.float32) -> ArrayLike:
    """For the calls in which SciPy takes float16, of which dspk has no arrays."""
    if isinstance(source, np.ndarray) and source.dtype.char == "e":
        return source.astype(dtype)
    return source


_FLOAT_TYPES = {char: np.dtype(char) for char in "fdFD"}


def float_type(data: Array, *coefficients: Array) -> DType:
    """The type to compute in: the data's precision, and complex if anything is.

    So float32 data stays float32 whatever its coefficients, and integers become
    float64, as in SciPy.
    """
    char: str = data.dtype.char
    if char not in _FLOAT_TYPES:
        char = "d"
    for array in coefficients:
        if array.dtype.kind == "c":
            char = char.upper()
    return _FLOAT_TYPES[char]


def real_type(dtype: DType) -> DType:
    """float32 for complex64, and so on. It takes what float_type returns."""
    return _FLOAT_TYPES[dtype.char.lower()]


def complex_type(dtype: DType) -> DType:
    """complex64 for float32, and so on. It takes what float_type returns."""
    return _FLOAT_TYPES[dtype.char.upper()]


def require(function: str, **arguments: tuple[object, object]) -> None:
    """Refuses arguments that dspk supports only at one value.

    require("median", overwrite_input=(overwrite_input, False))
    """
    for name, (value, supported) in arguments.items():
        if value is not supported and not (np.isscalar(value) and value == supported):
            raise NotImplementedError(
                f"dspk's {function} supports only {name}={supported!r}"
            )


def require_real(function: str, *arrays: Array) -> None:
    for array in arrays:
        if array.dtype.kind == "c":
            raise NotImplementedError(f"dspk's {function} supports only real arrays")


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"'{name}' is {value!r}, but must be one of {listed}")
