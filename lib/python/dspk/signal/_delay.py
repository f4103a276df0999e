"""Delays by fractions of a sample."""

import operator
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, to_host
from ._samples import Samples

__all__ = ["fractional_delay"]


def fractional_delay(
    x: ArrayLike,
    delays: ArrayLike,
    axis: int = -1,
    *,
    reach: int = 32,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """Delays each channel by its own number of samples: y[t] = x(t - delay).

    `delays` is a number, or has the shape of `x` without `axis`. An output is
    interpolated from `reach` samples on either side, which are zero beyond the
    ends. Its error is about 2e-5 of the amplitude, up to 1 - 3.2 / reach of the
    Nyquist frequency. `dtype` may ask for float32 results from integers.
    """
    samples = Samples("fractional_delay", x, axis, dtype, device, takes_complex=True)
    others = samples.channels.order[1:]
    shape = tuple(samples.shape[other] for other in sorted(others))
    given = to_host(delays)
    if given.shape not in ((), shape) or given.dtype.kind == "c":
        raise ValueError(
            f"'delays' is {given.dtype} {given.shape}, "
            f"but must be a real number or have shape {shape}"
        )
    each = np.broadcast_to(given.astype(np.float64), shape)
    ordered = each.transpose([sorted(others).index(other) for other in others])
    y = samples.empty(len(samples))
    _native.fractional_delay(
        samples.call.stream,
        samples.matrix,
        ordered.ravel().tolist(),
        y,
        operator.index(reach),
    )
    return samples.result(y)
