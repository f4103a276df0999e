"""The array API standard's types and constants. They are NumPy's own.

Python's own `bool` is out of reach in this module.
"""

import builtins
from math import e, inf, nan, pi
from typing import Any

import numpy as np
from numpy import (
    bool,
    complex64,
    complex128,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    isdtype,
    newaxis,
    uint8,
    uint16,
    uint32,
    uint64,
)
from numpy.typing import DTypeLike

from . import _native
from ._call import ArrayLike, Call, DType
from ._computing import as_number
from ._exchange import wrap
from ._native import Array

__all__ = [
    "astype",
    "bool",
    "can_cast",
    "complex64",
    "complex128",
    "e",
    "finfo",
    "float32",
    "float64",
    "iinfo",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "isdtype",
    "nan",
    "newaxis",
    "pi",
    "result_type",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]


def _dtype_of(source: Any) -> DType:
    is_array = hasattr(source, "__dlpack__") and not isinstance(source, type)
    return wrap(source)[0].dtype if is_array else np.dtype(source)


def astype(
    x: ArrayLike,
    dtype: DTypeLike,
    /,
    *,
    copy: builtins.bool = True,
    device: str | None = None,
) -> Any:
    """`x` in another type. Without `copy`, `x` itself if it has that type already.

    Integers wrap. Floats round toward zero and saturate, and NaN gives 0. Complex
    numbers become no real ones.
    """
    target = np.dtype(dtype)
    if type(x) is Array and device is None:
        return _native.astype(x, target) if copy or x.dtype != target else x
    call = Call(device, x)
    data = call.place(call.arrays[0])
    if copy or data.dtype != target:
        data = _native.astype(data, target)
    return call.result(data)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The type in which arrays, types and numbers meet."""
    if not arrays_and_dtypes:
        raise ValueError("result_type needs an array, a type or a number")
    numbers = map(as_number, arrays_and_dtypes)
    dtype: DType = _native.common_type(
        tuple(
            (0, _dtype_of(each)) if number is None else number
            for each, number in zip(arrays_and_dtypes, numbers, strict=True)
        )
    )
    return dtype


def can_cast(from_: Any, to: DTypeLike, /) -> builtins.bool:
    """Whether an array or a type meets `to` in `to`."""
    return result_type(from_, to) == np.dtype(to)


def finfo(type: Any, /) -> Any:
    """numpy.finfo, of a type or of an array's."""
    return np.finfo(_dtype_of(type))


def iinfo(type: Any, /) -> Any:
    """numpy.iinfo, of a type or of an array's."""
    return np.iinfo(_dtype_of(type))
