"""Whether any or all elements are true.

Python's own `any` and `all` are out of reach in this module.
"""

from typing import Any

import numpy as np

from . import _reduce
from ._arrays import full
from ._call import ArrayLike, Call
from ._lanes import Axes, reduced_axes

__all__ = ["all", "any"]


def _fold(
    identity: bool, x: ArrayLike, axis: Axes, keepdims: bool, device: str | None
) -> Any:
    call = Call(device, x)
    truths = call.place(call.arrays[0], np.bool_)
    if truths.size == 0:
        axes = None if axis is None else tuple(reduced_axes(axis, truths.ndim))
        shape = np.any(np.empty(truths.shape), axes, keepdims=keepdims).shape
        return call.result(call.place(full(shape, identity, device="cpu")))
    extreme = _reduce.min if identity else _reduce.max
    return call.result(extreme(truths, axis, keepdims=keepdims))


def all(
    x: ArrayLike,
    /,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    device: str | None = None,
) -> Any:
    """As numpy.all."""
    return _fold(True, x, axis, keepdims, device)


def any(
    x: ArrayLike,
    /,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    device: str | None = None,
) -> Any:
    """As numpy.any."""
    return _fold(False, x, axis, keepdims, device)
