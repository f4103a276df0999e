"""Power in a moving window."""

import operator
from typing import Any

from .. import _native
from .._axes import Channels
from .._call import ArrayLike, Call, complex_type, float_type

__all__ = ["moving_power"]


def moving_power(
    z: ArrayLike,
    window: int,
    axis: int = -1,
    mean: bool = True,
    *,
    device: str | None = None,
) -> Any:
    """The mean, or else the sum, of |z|^2 over every whole window along `axis`.

    T samples give T - window + 1 results. The cost does not grow with the window,
    and a huge value, NaN or infinity affects only the windows that hold it.
    """
    call = Call(device, z)
    (data,) = call.arrays
    channels = Channels(call.place(data, complex_type(float_type(data))), axis)
    power = _native.moving_power(
        call.stream, channels.matrix, operator.index(window), bool(mean)
    )
    return call.result(channels.restore(power))
