"""The matrix product."""

import math
from typing import Any

import numpy as np

from .. import _native
from .._call import ArrayLike, Call, DType
from .._native import Array
from .._shaping import broadcast

__all__ = ["matmul"]


def _product_type(a: Array, b: Array) -> DType:
    dtype: DType = np.promote_types(a.dtype, b.dtype)
    if dtype.char not in "fdFD":
        raise NotImplementedError(
            f"dspk's matmul gives floats or complex numbers, but NumPy's gives {dtype}"
        )
    return dtype


def _are_like_stacks(left: tuple[int, ...], right: tuple[int, ...]) -> bool:
    return len(left) == len(right) == 3 and left[0] == right[0]


def _as_batch(array: Array, batch: tuple[int, ...]) -> Array:
    """[B, M, N] for the broadcast shape `batch`, or [1, M, N]."""
    own, matrix = array.shape[:-2], array.shape[-2:]
    if math.prod(own) == 1:
        return array.reshape(1, *matrix)
    if own != batch:
        array = broadcast(array, (*batch, *matrix))
    return array.reshape(math.prod(batch), *matrix)


def matmul(
    x1: ArrayLike, x2: ArrayLike, /, out: Any = None, *, device: str | None = None
) -> Any:
    """numpy.matmul, for results that are not integers, and computed in that type.

    A large transposed or sliced matrix of real numbers is not copied. A stack with
    several leading axes is, if they are not evenly spaced.
    """
    call = Call(device, x1, x2)
    a, b = call.arrays
    dtype, left, right = a.dtype, a.shape, b.shape
    if not left or not right or left[-1] != right[-2 if len(right) > 1 else 0]:
        raise ValueError(f"matmul: cannot multiply {left} by {right}")
    if dtype is b.dtype and dtype.char in "fdFD":
        a, b = call.place(a), call.place(b)
    else:
        dtype = _product_type(a, b)
        a, b = call.place(a, dtype), call.place(b, dtype)
    if out is None and (len(left) <= 2 >= len(right) or _are_like_stacks(left, right)):
        return call.result(_native.product(call.stream, a, b))
    if a.ndim == b.ndim == 2:
        c = call.output(out, (a.shape[0], b.shape[1]), dtype)
        _native.matmul(call.stream, a, b, c)
        return call.result(c, out)

    # A vector is one row on the left or one column on the right, of no axis.
    kept = a.shape[-2:-1] + (b.shape[-1:] if b.ndim > 1 else ())
    a, b = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    c = call.empty((math.prod(batch), a.shape[-2], b.shape[-1]), dtype)
    _native.matmul(call.stream, _as_batch(a, batch), _as_batch(b, batch), c)
    return call.result(c.reshape(batch + kept), out)
