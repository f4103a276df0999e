"""Reductions and prefix sums, as in NumPy."""

from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native
from ._call import ArrayLike, Call, DType, float_type, require_real
from ._lanes import Axes, Reduced, along, number_type

__all__ = ["argmax", "argmin", "cumsum", "max", "mean", "min", "std", "sum", "var"]


def _sum_types(given: DType, dtype: npt.DTypeLike | None) -> tuple[DType, DType]:
    """The type of NumPy's sum, and the type to add in. Integers wrap alike."""
    if dtype is not None:
        result = np.dtype(dtype)
    elif given.kind == "f":
        result = given
    else:
        result = np.dtype(np.uint64 if given.kind == "u" else np.int64)
    if result.kind not in "iu" and result.char not in "fd":
        raise NotImplementedError(f"dspk cannot sum as {result}")
    return result, result if result.char in "fdi" else np.dtype(np.int64)


def _finish(
    name: str,
    rows: Reduced,
    working: DType,
    result: DType,
    out: Any,
    keepdims: bool,
    ddof: float = 0,
) -> Any:
    call = rows.call
    matrix = rows.matrix(working, ordered=name.startswith("arg"))
    values = _native.reduce(call.stream, _native.Reduction[name], matrix, ddof)
    return call.result(rows.restore(call.place(values, result), keepdims), out)


def _moment(
    name: str,
    rows: Reduced,
    dtype: npt.DTypeLike | None,
    out: Any,
    keepdims: bool,
    ddof: float = 0,
) -> Any:
    result = float_type(rows.call.arrays[0]) if dtype is None else np.dtype(dtype)
    if result.char not in "fd":
        raise NotImplementedError(f"dspk's {name} gives only float32 or float64")
    working = np.promote_types(rows.dtype, result)
    return _finish(name, rows, working, result, out, keepdims, ddof)


def _extreme(
    name: str, a: ArrayLike, axis: Axes, out: Any, keepdims: bool, device: str | None
) -> Any:
    rows = Reduced(name, a, axis, device)
    result = np.dtype(np.int64) if name.startswith("arg") else rows.dtype
    return _finish(name, rows, number_type(rows.dtype), result, out, keepdims)


def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.sum. Along any axis, the error hardly grows with the length."""
    rows = Reduced("sum", a, axis, device)
    result, working = _sum_types(rows.dtype, dtype)
    return _finish("sum", rows, working, result, out, keepdims)


def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.mean."""
    return _moment("mean", Reduced("mean", a, axis, device), dtype, out, keepdims)


def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.var. The data is centred first, so an offset cancels nothing."""
    return _moment("var", Reduced("var", a, axis, device), dtype, out, keepdims, ddof)


def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.std. The data is centred first, so an offset cancels nothing."""
    return _moment("std", Reduced("std", a, axis, device), dtype, out, keepdims, ddof)


def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.min: NaN if any element is."""
    return _extreme("min", a, axis, out, keepdims, device)


def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.max: NaN if any element is."""
    return _extreme("max", a, axis, out, keepdims, device)


def argmin(
    a: ArrayLike,
    axis: int | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    device: str | None = None,
) -> Any:
    """As numpy.argmin: the first NaN, or else the first of the least."""
    return _extreme("argmin", a, axis, out, keepdims, device)


def argmax(
    a: ArrayLike,
    axis: int | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    device: str | None = None,
) -> Any:
    """As numpy.argmax: the first NaN, or else the first of the largest."""
    return _extreme("argmax", a, axis, out, keepdims, device)


def cumsum(
    a: ArrayLike,
    axis: int | None = None,
    dtype: npt.DTypeLike | None = None,
    out: Any = None,
    *,
    exclusive: bool = False,
    starts: ArrayLike | None = None,
    device: str | None = None,
) -> Any:
    """As numpy.cumsum.

    With `exclusive`, each sum stops before its own element. `starts` is boolean,
    in the shape of `a`: the sum starts afresh wherever it is true.
    """
    call = Call(device, a) if starts is None else Call(device, a, starts)
    data = call.arrays[0]
    require_real("cumsum", data)
    result, working = _sum_types(data.dtype, dtype)
    channels = along(call.place(data, working), axis)
    flags = None
    if starts is not None:
        flags = call.place(call.arrays[1])
        if flags.dtype != np.bool_ or flags.shape != data.shape:
            raise ValueError(
                f"'starts' is {flags.dtype} {flags.shape}, "
                f"but must be bool {data.shape}"
            )
        flat = axis is None or flags.ndim == 0
        flags = channels.flatten(flags.reshape(flags.size) if flat else flags)
    sums = _native.prefix_sum(call.stream, channels.matrix, exclusive, flags)
    return call.result(channels.restore(call.place(sums, result)), out)
