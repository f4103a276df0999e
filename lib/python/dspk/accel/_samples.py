"""What the adapters of SciPy's functions do with arrays."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from .. import _native
from .._devices import HOST
from .._exchange import from_numpy
from ._dispatch import Declined, need

Values: TypeAlias = npt.NDArray[Any]


def samples(x: Any) -> Values:
    """The data of a call, of those kinds that SciPy turns into plain arrays."""
    if type(x) is not np.ndarray:
        is_plain = type(x) is np.memmap or type(x).__module__.startswith("pandas")
        need(is_plain, "not a NumPy array")
    array = np.asarray(x)
    if array.dtype.char not in "bBhHiIlLqQfdFD" or not array.dtype.isnative:
        raise Declined("dspk does not take this dtype")
    if not (array.ndim and array.size):
        raise Declined("empty, or one number")
    return array


def coefficients(source: Any) -> Values:
    """Taps and the like, which may also be lists and numbers."""
    if isinstance(source, list | tuple | int | float | complex | np.generic):
        source = np.atleast_1d(source)
    array = samples(source)
    need(np.isfinite(array).all(), "NaN or infinity in the coefficients")
    return array


def need_whole(*values: Any) -> None:
    """SciPy takes floats for some counts, and refuses them for others."""
    for value in values:
        if value is not None and type(value) is not int:
            need(isinstance(value, np.integer), "a count is no integer")


def promoted(*arrays: Values) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.result_type(*arrays)
    need(dtype.char in "fdFD", "dspk does not take this dtype")
    return dtype


def arranged(y: Values, order: Sequence[int] | None = None) -> Values:
    """Dense, with its axes in this order in memory; by default as in C."""
    view = y if order is None else y.transpose(order)
    if view.flags.c_contiguous:
        return y
    if y.dtype.char in "fdFD":
        dense = _native.empty(HOST, view.shape, y.dtype)
        _native.arrange(HOST, from_numpy(view), dense)
        copy: Values = dense.numpy()
    else:
        copy = view.copy()
    return copy if order is None else copy.transpose(np.argsort(order))


def order_of(x: Values) -> list[int]:
    """The axes from the slowest in memory, as NumPy keeps them in a result."""
    return sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis]))


def with_axis_at(place: int, axis: int, ndim: int) -> list[int]:
    """The order of the axes after one is moved."""
    order = [other for other in range(ndim) if other != axis % ndim]
    order.insert(place % ndim, axis % ndim)
    return order
