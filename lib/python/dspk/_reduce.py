"""Reductions and prefix sums, as in NumPy."""

import warnings
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native
from ._call import ArrayLike, Call, DType, require_real
from ._lanes import Axes, along, reduced_axes
from ._native import Array

__all__ = [
    "argmax",
    "argmin",
    "cumsum",
    "max",
    "mean",
    "min",
    "nanargmax",
    "nanargmin",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanstd",
    "nansum",
    "nanvar",
    "std",
    "sum",
    "var",
]

# By a call's name, what it finds, and whether it skips NaN.
_REDUCTIONS = {
    prefix + name: (reduction, bool(prefix))
    for name, reduction in _native.Reduction.__members__.items()
    for prefix in ("", "nan")
}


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


def _complain(name: str) -> None:
    """As NumPy does where a result has too few numbers."""
    if "arg" in name:
        raise ValueError("All-NaN slice encountered")
    if name.endswith("mean"):
        message = "Mean of empty slice"
    elif name.endswith(("var", "std")):
        message = "Degrees of freedom <= 0 for slice"
    else:
        message = "All-NaN slice encountered"
    warnings.warn(message, RuntimeWarning, stacklevel=4)


def _working_type(name: str, data: Array, result: DType) -> DType:
    """What to convert the data to, for a result of the type that was asked for."""
    if name.endswith("sum"):
        _sum_types(data.dtype, result)
        if name == "nansum" and data.dtype.kind == "f" and result.kind != "f":
            raise NotImplementedError(f"dspk's nansum cannot sum floats as {result}")
        # Integers wrap alike, whether before they are added or after.
        both_integers = result.kind != "f" and data.dtype.kind != "f"
        return data.dtype if both_integers else result
    if result.char not in "fd":
        raise NotImplementedError(f"dspk's {name} gives only float32 or float64")
    return (
        np.promote_types(data.dtype, result) if data.dtype.kind == "f" else data.dtype
    )


def _reduce(
    name: str,
    a: ArrayLike,
    axis: Axes,
    dtype: npt.DTypeLike | None,
    out: Any,
    keepdims: bool,
    device: str | None,
    ddof: float = 0,
) -> Any:
    call = Call(device, a)
    (data,) = call.arrays
    given, working = data.dtype, None
    if given.kind == "c":
        require_real(name, data)
    if dtype is not None:
        working = _working_type(name, data, np.dtype(dtype))
    axes = None if axis is None else reduced_axes(axis, data.ndim)
    reduction, skips = _REDUCTIONS[name]
    values, lacks_numbers = _native.reduce(
        call.stream, reduction, call.place(data, working), axes, ddof, skips
    )
    if given.kind == "b":
        # The library takes them as bytes.
        if name.endswith("sum"):
            values = values.view(np.dtype(np.int64))
        elif values.dtype == np.uint8:
            values = values.view(given)
    if dtype is not None:
        if values.dtype == np.uint64 and np.dtype(dtype).kind != "f":
            values = values.view(np.dtype(np.int64))
        values = call.place(values, dtype)
    if keepdims:
        lengths = enumerate(data.shape)
        shape = [1 if axes is None or each in axes else n for each, n in lengths]
        values = values.reshape(shape)
    if lacks_numbers:
        call.finish()
        _complain(name)
    return call.result(values, out)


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
    return _reduce("sum", a, axis, dtype, out, keepdims, device)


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
    return _reduce("mean", a, axis, dtype, out, keepdims, device)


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
    """As numpy.var. The data is centred, so an offset cancels nothing."""
    return _reduce("var", a, axis, dtype, out, keepdims, device, ddof)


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
    """As numpy.std. The data is centred, so an offset cancels nothing."""
    return _reduce("std", a, axis, dtype, out, keepdims, device, ddof)


def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.min: NaN if any element is."""
    return _reduce("min", a, axis, None, out, keepdims, device)


def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.max: NaN if any element is."""
    return _reduce("max", a, axis, None, out, keepdims, device)


def argmin(
    a: ArrayLike,
    axis: int | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    device: str | None = None,
) -> Any:
    """As numpy.argmin: the first NaN, or else the first of the least."""
    return _reduce("argmin", a, axis, None, out, keepdims, device)


def argmax(
    a: ArrayLike,
    axis: int | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    device: str | None = None,
) -> Any:
    """As numpy.argmax: the first NaN, or else the first of the largest."""
    return _reduce("argmax", a, axis, None, out, keepdims, device)


def nansum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.nansum: NaN counts as zero."""
    return _reduce("nansum", a, axis, dtype, out, keepdims, device)


def nanmean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.nanmean. It waits for the device, to warn of a slice of NaN alone."""
    return _reduce("nanmean", a, axis, dtype, out, keepdims, device)


def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.nanvar. It waits for the device, to warn of a slice of NaN alone."""
    return _reduce("nanvar", a, axis, dtype, out, keepdims, device, ddof)


def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: npt.DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.nanstd. It waits for the device, to warn of a slice of NaN alone."""
    return _reduce("nanstd", a, axis, dtype, out, keepdims, device, ddof)


def nanmin(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.nanmin. It waits for the device, to warn of a slice of NaN alone."""
    return _reduce("nanmin", a, axis, None, out, keepdims, device)


def nanmax(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.nanmax. It waits for the device, to warn of a slice of NaN alone."""
    return _reduce("nanmax", a, axis, None, out, keepdims, device)


def nanargmin(
    a: ArrayLike,
    axis: int | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    device: str | None = None,
) -> Any:
    """As numpy.nanargmin. It waits for the device, to refuse a slice of NaN alone."""
    return _reduce("nanargmin", a, axis, None, out, keepdims, device)


def nanargmax(
    a: ArrayLike,
    axis: int | None = None,
    out: Any = None,
    *,
    keepdims: bool = False,
    device: str | None = None,
) -> Any:
    """As numpy.nanargmax. It waits for the device, to refuse a slice of NaN alone."""
    return _reduce("nanargmax", a, axis, None, out, keepdims, device)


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
