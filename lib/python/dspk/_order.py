"""Sorting, and order statistics that equal NumPy's exactly."""

import operator
from typing import Any

import numpy as np

from . import _native
from ._axes import normalize_axis
from ._call import (
    ArrayLike,
    Call,
    check_choice,
    float_type,
    require,
    require_real,
    to_host,
)
from ._lanes import Axes, Reduced, along
from ._native import Array

__all__ = [
    "argsort",
    "kth_value",
    "mad",
    "median",
    "quantile",
    "sort",
    "sort_pairs",
    "subtract_median",
]

_KINDS = ("quicksort", "mergesort", "heapsort", "stable")
# NumPy's ways to estimate a quantile that the library lacks.
_OTHER_METHODS = (
    "averaged_inverted_cdf",
    "closest_observation",
    "hazen",
    "interpolated_inverted_cdf",
    "inverted_cdf",
    "median_unbiased",
    "normal_unbiased",
    "weibull",
)


def _widened(call: Call, data: Array) -> Array:
    """The sorts move elements of 4 or 8 bytes."""
    return call.place(data, np.int32 if data.dtype.itemsize < 4 else None)


def _keys(function: str, call: Call, kind: str | None, order: None) -> Array:
    require(function, order=(order, None))
    if kind is not None:
        check_choice("kind", kind, _KINDS)
    require_real(function, call.arrays[0])
    return _widened(call, call.arrays[0])


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
    device: str | None = None,
) -> Any:
    """As numpy.sort. Every `kind` is a stable radix sort."""
    require("sort", descending=(bool(descending), False))
    call = Call(device, a)
    if axis is not None:
        # Unlike argsort, NumPy's sort refuses a scalar.
        normalize_axis(axis, call.arrays[0].ndim)
    channels = along(_keys("sort", call, kind, order), axis)
    keys = _native.sort(call.stream, channels.matrix, 0)
    return call.result(channels.restore(call.place(keys, call.arrays[0].dtype)))


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
    device: str | None = None,
) -> Any:
    """As numpy.argsort. Every `kind` is a stable radix sort."""
    require("argsort", descending=(bool(descending), False))
    call = Call(device, a)
    channels = along(_keys("argsort", call, kind, order), axis)
    positions = _native.argsort(call.stream, channels.matrix, 0)
    return call.result(channels.restore(positions))


def sort_pairs(
    keys: ArrayLike, values: ArrayLike, axis: int = -1, *, device: str | None = None
) -> tuple[Any, Any]:
    """The keys in stable order, and values of the same shape in that order."""
    call = Call(device, keys, values)
    first, second = call.arrays
    if first.shape != second.shape:
        raise ValueError(f"'keys' has shape {first.shape}, but 'values' {second.shape}")
    channels = along(_keys("sort_pairs", call, None, None), axis)
    payloads = channels.flatten(_widened(call, second))
    ordered, moved = _native.sort_pairs(call.stream, channels.matrix, payloads, 0)
    return (
        call.result(channels.restore(call.place(ordered, first.dtype))),
        call.result(channels.restore(call.place(moved, second.dtype))),
    )


def _floats(rows: Reduced) -> Array:
    return rows.matrix(float_type(rows.call.arrays[0]))


def _sorted_integers(function: str, rows: Reduced, absolute: bool) -> Array:
    """A float could not hold every integer that may be selected."""
    if absolute:
        raise NotImplementedError(f"dspk's {function} takes `absolute` only of floats")
    matrix = rows.matrix(np.int32 if rows.dtype.itemsize < 4 else rows.dtype)
    ordered: Array = _native.sort(rows.call.stream, matrix, 0)
    return ordered


def kth_value(
    a: ArrayLike,
    k: int,
    axis: Axes = -1,
    *,
    keepdims: bool = False,
    absolute: bool = False,
    device: str | None = None,
) -> Any:
    """Element `k` of numpy.sort(a, axis), or with `absolute` of sort(abs(a))."""
    rows = Reduced("kth_value", a, axis, device)
    call, k = rows.call, operator.index(k)
    if not -rows.count <= k < rows.count:
        raise ValueError(f"k = {k} is out of range for an axis of {rows.count}")
    k %= rows.count
    if rows.dtype.kind == "f":
        values = _native.kth_value(call.stream, _floats(rows), k, absolute)
    else:
        ordered = _sorted_integers("kth_value", rows, absolute)
        values = _native.gather(call.stream, ordered, call.place([k]), 0)[0]
    return call.result(rows.restore(call.place(values, rows.dtype), keepdims))


def median(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    absolute: bool = False,
    device: str | None = None,
) -> Any:
    """As numpy.median, or with `absolute` the median of abs(a).

    The input is never overwritten, even where that is allowed.
    """
    rows = Reduced("median", a, axis, device)
    values = _native.median(rows.call.stream, _floats(rows), absolute)
    return rows.call.result(rows.restore(values, keepdims), out)


def mad(
    a: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    device: str | None = None,
) -> Any:
    """The median absolute deviation from the median, unscaled."""
    rows = Reduced("mad", a, axis, device)
    values = _native.mad(rows.call.stream, _floats(rows), 0)
    return rows.call.result(rows.restore(values, keepdims))


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: None = None,
    absolute: bool = False,
    device: str | None = None,
) -> Any:
    """As numpy.quantile, or with `absolute` the quantiles of abs(a).

    The methods are linear, lower, higher, midpoint and nearest. float32 stays
    float32 for any `q`, and is rounded as NumPy does for a single Python float.
    """
    require("quantile", weights=(weights, None))
    if method in _OTHER_METHODS:
        raise NotImplementedError(f"dspk's quantile does not support method={method!r}")
    check_choice("method", method, _native.QuantileMethod.__members__)
    fractions = to_host(q, np.float64)
    if not np.all((fractions >= 0) & (fractions <= 1)):
        raise ValueError("quantiles must be in the range [0, 1]")
    rows = Reduced("quantile", a, axis, device)
    call, flat = rows.call, fractions.ravel()
    rounding = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}.get(method)
    if rounding is None or rows.dtype.kind == "f":
        which = _native.QuantileMethod[method]
        matrix = _floats(rows)
        values = _native.quantiles(call.stream, matrix, flat.tolist(), which, absolute)
    else:
        ordered = _sorted_integers("quantile", rows, absolute)
        ranks = call.place(rounding((rows.count - 1) * flat).astype(np.int64))
        values = call.place(_native.gather(call.stream, ordered, ranks, 0), rows.dtype)
    values = values.reshape((*fractions.shape, values.shape[-1]))
    return call.result(rows.restore(values, keepdims), out)


def subtract_median(
    a: ArrayLike, axis: int = -1, *, lower: bool = False, device: str | None = None
) -> Any:
    """`a` less its medians along the axis.

    With `lower`, the median of an even count is the lower of the middle two.
    """
    call = Call(device, a)
    (data,) = call.arrays
    require_real("subtract_median", data)
    channels = along(call.place(data, float_type(data)), axis)
    x = channels.matrix
    if abs(x.strides[0]) < abs(x.strides[1]):
        y = call.empty(x.shape[::-1], x.dtype).T
    else:
        y = call.empty(x.shape, x.dtype)
    _native.subtract_median(call.stream, x, y, lower)
    return call.result(channels.restore(y))
