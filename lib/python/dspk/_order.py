"""Sorting, and order statistics that equal NumPy's exactly."""

import operator
import warnings
from typing import Any

import numpy as np

from . import _native
from ._axes import normalize_axis
from ._call import (
    ArrayLike,
    Call,
    DType,
    check_choice,
    float_type,
    require,
    require_real,
    to_host,
)
from ._lanes import Axes, Reduced, along
from ._native import Array
from ._reduce import max as largest_of

__all__ = [
    "argsort",
    "kth_value",
    "mad",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "quantile",
    "sort",
    "sort_pairs",
    "subtract_median",
    "top_k",
]

_KINDS = ("quicksort", "mergesort", "heapsort", "stable")
_METHODS = dict(_native.QuantileMethod.__members__)
# The host looks through so many results sooner than a kernel starts.
_FEW_RESULTS = 16384
# The methods that take an element, and so keep an integer's type.
_ROUNDINGS = {"lower": np.floor, "higher": np.ceil, "nearest": np.rint}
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
    """The sorts carry values of 4 or 8 bytes."""
    return call.place(data, np.int32 if data.dtype.itemsize < 4 else None)


def _key_type(dtype: DType) -> DType:
    """The narrowest type that the library sorts and that holds such keys."""
    return np.promote_types(dtype, np.int16) if dtype.itemsize < 4 else dtype


def _keys(function: str, call: Call, kind: str | None, order: None) -> Array:
    require(function, order=(order, None))
    if kind is not None:
        check_choice("kind", kind, _KINDS)
    require_real(function, call.arrays[0])
    return call.place(call.arrays[0], _key_type(call.arrays[0].dtype))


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
    """As numpy.sort. Every `kind` is a stable sort."""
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
    """As numpy.argsort. Every `kind` is a stable sort."""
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


def top_k(
    a: ArrayLike,
    k: int,
    axis: int | None = -1,
    *,
    largest: bool = True,
    device: str | None = None,
) -> tuple[Any, Any]:
    """The `k` largest elements along the axis, in order, and their indices.

    With `largest=False` they are the smallest, from the least up. NaN counts as
    the largest, and of equal elements the earlier goes first.
    """
    call = Call(device, a)
    channels = along(_keys("top_k", call, None, None), axis)
    k, length = operator.index(k), channels.matrix.shape[0]
    if not 0 <= k <= length:
        raise ValueError(f"k = {k} is out of range for an axis of {length}")
    values, indices = _native.top_k(call.stream, channels.matrix, k, bool(largest))
    return (
        call.result(channels.restore(call.place(values, call.arrays[0].dtype))),
        call.result(channels.restore(indices)),
    )


def _selected_type(data: Array) -> DType:
    return data.dtype if data.dtype == np.int16 else float_type(data)


def _selectable(rows: Reduced) -> Array:
    return rows.matrix(_selected_type(rows.call.arrays[0]))


def _warn_of_no_numbers(rows: Reduced, matrix: Array, values: Array) -> None:
    """As NumPy does where NaN is skipped. It waits for the device."""

    def has_nan(array: Array) -> bool:
        few = array if array.size <= _FEW_RESULTS else largest_of(array)
        return bool(np.isnan(to_host(few)).any())

    if rows.count == 0:
        warnings.warn("Mean of empty slice", RuntimeWarning, stacklevel=4)
    # Infinities may give NaN too, but a least element is NaN only if all are.
    elif (
        rows.dtype.kind == "f"
        and has_nan(values)
        and has_nan(_native.kth_value(rows.call.stream, matrix, 0, False))
    ):
        warnings.warn("All-NaN slice encountered", RuntimeWarning, stacklevel=4)


def _sorted_integers(function: str, rows: Reduced, absolute: bool) -> Array:
    """A float could not hold every integer that may be selected."""
    if absolute:
        raise NotImplementedError(f"dspk's {function} takes `absolute` only of floats")
    matrix = rows.matrix(_key_type(rows.dtype))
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
    if rows.dtype.kind == "f" or (rows.dtype == np.int16 and not absolute):
        values = _native.kth_value(call.stream, _selectable(rows), k, absolute)
    else:
        ordered = _sorted_integers("kth_value", rows, absolute)
        values = _native.gather(call.stream, ordered, call.place([k]), 0)[0]
    return call.result(rows.restore(call.place(values, rows.dtype), keepdims))


def _medians(rows: Reduced, absolute: bool, skips: bool) -> Array:
    matrix = _selectable(rows)
    values: Array = _native.median(rows.call.stream, matrix, absolute, skips)
    if skips:
        _warn_of_no_numbers(rows, matrix, values)
    return values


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
    values = _medians(rows, absolute, skips=False)
    return rows.call.result(rows.restore(values, keepdims), out)


def nanmedian(
    a: ArrayLike,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    absolute: bool = False,
    device: str | None = None,
) -> Any:
    """As numpy.nanmedian: median, leaving out NaN."""
    rows = Reduced("nanmedian", a, axis, device)
    values = _medians(rows, absolute, skips=True)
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
    values = _native.mad(rows.call.stream, _selectable(rows), 0)
    return rows.call.result(rows.restore(values, keepdims))


def _quantiles(
    function: str, rows: Reduced, q: ArrayLike, method: str, absolute: bool
) -> Array:
    """For quantile, percentile, and their forms that skip NaN."""
    if method in _OTHER_METHODS:
        raise NotImplementedError(
            f"dspk's {function} does not support method={method!r}"
        )
    check_choice("method", method, _METHODS)
    given = to_host(q)
    kind, whole = function.removeprefix("nan"), 100 if "percent" in function else 1
    flat = [each / whole for each in given.astype(np.float64).ravel().tolist()]
    if given.dtype.kind in "iu" and whole == 1 and method == "linear" and not absolute:
        # NumPy then interpolates nothing, so infinities and integers stay exact.
        method = "lower"
    if not all(0 <= each <= 1 for each in flat):
        raise ValueError(f"{kind}s must be in the range [0, {whole}]")
    call, rounding = rows.call, _ROUNDINGS.get(method)
    values: Array
    if rounding is None or rows.dtype.kind == "f" or rows.count == 0:
        matrix, skips = _selectable(rows), kind != function
        which = _METHODS[method]
        values = _native.quantiles(call.stream, matrix, flat, which, absolute, skips)
        if skips:
            _warn_of_no_numbers(rows, matrix, values)
    else:
        ordered = _sorted_integers(function, rows, absolute)
        ranks = rounding((rows.count - 1) * np.array(flat)).astype(np.int64)
        values = _native.gather(call.stream, ordered, call.place(ranks), 0)
        values = call.place(values, rows.dtype)
    return values.reshape((*given.shape, values.shape[-1]))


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
    rows = Reduced("quantile", a, axis, device)
    values = _quantiles("quantile", rows, q, method, absolute)
    return rows.call.result(rows.restore(values, keepdims), out)


def percentile(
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
    """As numpy.percentile: quantile, with `q` from 0 to 100."""
    require("percentile", weights=(weights, None))
    rows = Reduced("percentile", a, axis, device)
    values = _quantiles("percentile", rows, q, method, absolute)
    return rows.call.result(rows.restore(values, keepdims), out)


def nanquantile(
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
    """As numpy.nanquantile: quantile, leaving out NaN."""
    require("nanquantile", weights=(weights, None))
    rows = Reduced("nanquantile", a, axis, device)
    values = _quantiles("nanquantile", rows, q, method, absolute)
    return rows.call.result(rows.restore(values, keepdims), out)


def nanpercentile(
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
    """As numpy.nanpercentile: percentile, leaving out NaN."""
    require("nanpercentile", weights=(weights, None))
    rows = Reduced("nanpercentile", a, axis, device)
    values = _quantiles("nanpercentile", rows, q, method, absolute)
    return rows.call.result(rows.restore(values, keepdims), out)


def subtract_median(
    a: ArrayLike, axis: int = -1, *, lower: bool = False, device: str | None = None
) -> Any:
    """`a` less its medians along the axis.

    With `lower`, the median of an even count is the lower of the middle two.
    """
    call = Call(device, a)
    (data,) = call.arrays
    require_real("subtract_median", data)
    channels = along(call.place(data, _selected_type(data)), axis)
    x, dtype = channels.matrix, float_type(data)
    if abs(x.strides[0]) < abs(x.strides[1]):
        y = call.empty(x.shape[::-1], dtype).T
    else:
        y = call.empty(x.shape, dtype)
    _native.subtract_median(call.stream, x, y, lower)
    return call.result(channels.restore(y))
