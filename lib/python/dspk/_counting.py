"""Histograms, and rows of unequal length.

Such rows lie end to end, row r at offsets[r]:offsets[r + 1]. Counts, offsets and
indices are int64. These calls wait for the device, to check or size their data.
"""

import operator
from typing import Any

import numpy as np

from . import _native
from ._call import ArrayLike, Call, float_type, require, require_real, to_host
from ._lanes import along, as_indices, number_type
from ._native import Array

__all__ = [
    "bincount",
    "counting_sort",
    "dense_to_csr",
    "expand",
    "flatten_rows",
    "histogram",
    "repeat",
]


def _keys(call: Call, name: str, source: Array) -> Array:
    if source.dtype == np.int32:
        return call.place(source)
    return as_indices(call, name, source)


def histogram(
    a: ArrayLike,
    bins: int | ArrayLike = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: None = None,
    *,
    device: str | None = None,
) -> tuple[Any, Any]:
    """As numpy.histogram, for a number of bins or their edges.

    Integers are compared as float64.
    """
    require("histogram", weights=(weights, None))
    if isinstance(bins, str):
        raise NotImplementedError("dspk's histogram takes a number of bins, or edges")
    call = Call(device, a)
    (data,) = call.arrays
    require_real("histogram", data)
    x = call.place(data, float_type(data)).reshape(data.size)

    given = to_host(bins)
    ends = []
    if given.ndim == 0 and range is None and x.size:
        for which in (_native.Reduction.min, _native.Reduction.max):
            ends.append(_native.reduce(call.stream, which, x, 0).numpy())
    edges = np.histogram_bin_edges(np.array(ends, x.dtype), given, range)
    x = call.place(x, np.result_type(x.dtype, edges.dtype))
    counts = _native.histogram(call.stream, x, edges.astype(np.float64).tolist())
    if density:
        tallies = counts.numpy()
        counts = call.place(tallies / np.diff(edges).astype(float) / tallies.sum())
    return call.result(counts), call.result(call.place(edges))


def bincount(
    x: ArrayLike,
    /,
    weights: None = None,
    minlength: int = 0,
    *,
    device: str | None = None,
) -> Any:
    """As numpy.bincount, without weights."""
    require("bincount", weights=(weights, None))
    call = Call(device, x)
    values = _keys(call, "x", call.arrays[0])
    return call.result(_native.bincount(call.stream, values, operator.index(minlength)))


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
    channels = along(call.place(data), axis)
    counts = as_indices(call, "repeats", given)
    if counts.size == 1 and counts.ndim <= 1:
        counts = counts._strided((len(channels.matrix),), (0,), 0)
    rows = _native.repeat(call.stream, channels.matrix, counts, 0)
    return call.result(channels.restore(rows.view(data.dtype)))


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
