"""Histograms, distinct elements, and rows of unequal length.

Such rows lie end to end, row r at offsets[r]:offsets[r + 1]. Counts, offsets and
indices are int64. These calls wait for the device, to check or size their data.
"""

import math
import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native
from ._axes import normalize_axis
from ._call import ArrayLike, Call, check_choice, float_type, require_real, to_host
from ._exchange import from_numpy
from ._lanes import as_indices, in_memory_order, number_type, with_axis
from ._native import Array

__all__ = [
    "bincount",
    "counting_sort",
    "dense_to_csr",
    "expand",
    "flatten_rows",
    "histogram",
    "repeat",
    "searchsorted",
    "unique",
]


def _keys(call: Call, name: str, source: Array) -> Array:
    if source.dtype == np.int32:
        return call.place(source)
    return as_indices(call, name, source)


def _weights(function: str, call: Call) -> Array | None:
    """The call's second array, if it has one, as a vector of floats."""
    if len(call.arrays) == 1:
        return None
    data, weights = call.arrays
    require_real(function, weights)
    if weights.shape != data.shape:
        raise ValueError(
            f"'weights' has shape {weights.shape}, but the data {data.shape}"
        )
    return call.place(weights, float_type(weights)).reshape(weights.size)


def _read_ends(call: Call, x: Array) -> npt.NDArray[Any]:
    """The least and the largest element, if there are any."""
    which = (_native.Reduction.min, _native.Reduction.max) if x.size else ()
    ends = [_native.reduce(call.stream, each, x, None, 0, False)[0] for each in which]
    return np.array([end.numpy() for end in ends], float_type(x))


def histogram(
    a: ArrayLike,
    bins: int | ArrayLike = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
    *,
    device: str | None = None,
) -> tuple[Any, Any]:
    """As numpy.histogram, for a number of bins or their edges.

    Integers are compared as float64, and weights are added in it.
    """
    if isinstance(bins, str):
        raise NotImplementedError("dspk's histogram takes a number of bins, or edges")
    call = Call(device, a) if weights is None else Call(device, a, weights)
    data = call.arrays[0]
    require_real("histogram", data)
    floats = float_type(data)
    x = call.place(data, None if data.dtype == np.int16 else floats)
    x = (in_memory_order(x) if weights is None else x).reshape(data.size)

    given = to_host(bins)
    needs_ends = given.ndim == 0 and range is None
    ends = _read_ends(call, x) if needs_ends else np.empty(0, floats)
    edges = np.histogram_bin_edges(ends, given, range)
    if x.dtype == np.float32:
        x = call.place(x, np.result_type(floats, edges.dtype))
    wide = from_numpy(np.ascontiguousarray(edges, np.float64))
    counts = _native.histogram(call.stream, x, wide, _weights("histogram", call))
    if weights is not None and call.arrays[1].dtype != np.bool_:
        counts = call.place(counts, call.arrays[1].dtype)
    if density:
        tallies = counts.numpy()
        counts = call.place(tallies / np.diff(edges).astype(float) / tallies.sum())
    return call.result(counts), call.result(call.place(edges))


def bincount(
    x: ArrayLike,
    /,
    weights: ArrayLike | None = None,
    minlength: int = 0,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.bincount."""
    call = Call(device, x) if weights is None else Call(device, x, weights)
    data = call.arrays[0]
    if data.dtype.kind in "biu" and data.dtype != np.uint64:
        values = call.place(data)
    else:
        values = as_indices(call, "x", data)
    amounts = _weights("bincount", call)
    return call.result(
        _native.bincount(call.stream, values, amounts, operator.index(minlength))
    )


def searchsorted(
    a: ArrayLike,
    v: ArrayLike,
    side: str = "left",
    sorter: ArrayLike | None = None,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.searchsorted."""
    check_choice("side", side, ("left", "right"))
    call = Call(device, a, v) if sorter is None else Call(device, a, v, sorter)
    data, values = call.arrays[:2]
    require_real("searchsorted", data, values)
    common = np.promote_types(data.dtype, values.dtype)
    among = call.place(data, common)
    if sorter is not None:
        order = as_indices(call, "sorter", call.arrays[2])
        if order.shape != data.shape:
            raise ValueError(f"'sorter' has shape {order.shape}, but 'a' {data.shape}")
        among = _native.gather(call.stream, among, order, 0)
    wanted = call.place(values, common).reshape(values.size)
    places = _native.search_sorted(call.stream, among, wanted, side == "right")
    return call.result(places.reshape(values.shape))


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
    device: str | None = None,
) -> Any:
    """As numpy.unique. The values always ascend, even without `sorted`."""
    call = Call(device, ar)
    (data,) = call.arrays
    require_real("unique", data)
    x = call.place(data)
    if axis is not None:
        axis = normalize_axis(axis, x.ndim)
    if axis is None or x.ndim == 1:
        moved = None
        x = (x if return_index or return_inverse else in_memory_order(x)).reshape(
            x.size
        )
    else:
        order = [axis, *(each for each in range(x.ndim) if each != axis)]
        moved = x.transpose(order)
        x = moved.reshape(len(moved), math.prod(moved.shape[1:]))
        # NumPy compares slices as records, in which NaN differs from itself.
        equal_nan = False
    wanted = map(bool, (return_index, return_inverse, return_counts, equal_nan))
    values, firsts, inverse, counts = _native.unique(call.stream, x, *wanted)
    values = values.view(data.dtype)
    if moved is not None:
        values = values.reshape(len(values), *moved.shape[1:])
        values = values.transpose(np.argsort(order).tolist())
    elif inverse is not None:
        inverse = inverse.reshape(data.shape)
    parts = (values, firsts, inverse, counts)
    results = tuple(call.result(part) for part in parts if part is not None)
    return results if len(results) > 1 else results[0]


def counting_sort(
    keys: ArrayLike, groups: int, *, device: str | None = None
) -> tuple[Any, Any]:
    """The stable argsort of integers in range(groups), and its offsets by key."""
    call = Call(device, keys)
    values = _keys(call, "keys", call.arrays[0])
    order, offsets = _native.counting_sort(call.stream, values, operator.index(groups))
    return call.result(order), call.result(offsets)


def expand(counts: ArrayLike, *, device: str | None = None) -> tuple[Any, Any, Any]:
    """Gives each item as many outputs as `counts` says.

    Returns the offsets; and for each output, its item and its place among that
    item's outputs.
    """
    call = Call(device, counts)
    results = _native.expand(call.stream, as_indices(call, "counts", call.arrays[0]))
    offsets, items, places = map(call.result, results)
    return offsets, items, places


def repeat(
    a: ArrayLike,
    repeats: ArrayLike,
    axis: int | None = None,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.repeat."""
    call = Call(device, a, repeats)
    data, given = call.arrays
    x, axis = with_axis(call.place(data), axis)
    counts = as_indices(call, "repeats", given)
    if counts.size == 1 and counts.ndim <= 1:
        counts = counts._strided((x.shape[axis],), (0,), 0)
    return call.result(_native.repeat(call.stream, x, counts, axis).view(data.dtype))


def flatten_rows(
    padded: ArrayLike, lengths: ArrayLike, *, device: str | None = None
) -> tuple[Any, Any]:
    """The first lengths[r] elements of each row of a matrix, and their offsets."""
    call = Call(device, padded, lengths)
    data, given = call.arrays
    counts = as_indices(call, "lengths", given)
    values, offsets = _native.flatten_rows(call.stream, call.place(data), counts)
    return call.result(values.view(data.dtype)), call.result(offsets)


def dense_to_csr(a: ArrayLike, *, device: str | None = None) -> tuple[Any, Any, Any]:
    """A matrix as the (data, indices, indptr) that scipy.sparse.csr_array takes."""
    call = Call(device, a)
    (data,) = call.arrays
    require_real("dense_to_csr", data)
    x = call.place(data, number_type(data.dtype))
    values, columns, offsets = _native.dense_to_csr(call.stream, x)
    values = call.place(values, data.dtype)
    return call.result(values), call.result(columns), call.result(offsets)
