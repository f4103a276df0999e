"""Declining the calls whose answers overflow or cancellation would decide.

The original's answer is the one that counts, even where it is the less accurate. Scales
are judged from a few samples, since a pass over the data would cost much of the gain.
"""

import cmath
from typing import Any

import numpy as np

from .. import _native
from .._devices import HOST
from .._exchange import from_numpy
from ._dispatch import CANCELS, need
from ._samples import Values

# By the precision of a result: how far rounding may move it, relative to its peak,
# before dspk's counts as another answer. More accelerates worse-conditioned problems.
TOLERANCE = {"d": 1e-7, "f": 1e-3}
EPS = {char: float(np.finfo(char).eps) for char in "df"}
# The magnitudes of data whose sums of squares neither overflow nor underflow; and those
# of a result's total. Wider limits take more calls whose steps differ in doing so.
_USUAL = {"d": (1e-120, 1e100), "f": (1e-16, 1e12)}
_POSSIBLE = {"d": (1e-290, 1e290), "f": (1e-34, 1e30)}
# The samples that judge a channel, and the elements of data that pay for them. More
# samples and fewer elements miss less, and take longer.
_POINTS, _ELEMENTS_PER_CHANNEL = 8, 1024

_NOT_FINITE = "NaN, infinity or extreme values"


def _precision(dtype: np.dtype[Any]) -> str:
    return "f" if dtype.char in "fF" else "d"


def need_finite(x: Values) -> Values:
    """Of data or a result. How far such a value spreads depends on the algorithm."""
    if x.dtype.kind in "fc":
        parts = x if x.dtype.kind == "f" else x[..., None].view(x.real.dtype)
        add = _native.Reduction.sum
        total, _ = _native.reduce(HOST, add, from_numpy(parts), None, 0, False)
        size, (least, most) = abs(total.numpy().item()), _POSSIBLE[parts.dtype.char]
        need(size == 0 or least < size < most, _NOT_FINITE)
    return x


def need_finite_at(y: Values, index: int, axis: int) -> Values:
    """The same for a result that carries them to this place, as a recursion does."""
    if y.dtype.char in "fF":
        # dspk may have computed it in float64, and so outlasted an overflow.
        return need_finite(y)
    if y.ndim == 1:
        need(cmath.isfinite(y.item(index)), _NOT_FINITE)
    else:
        need(np.isfinite(y.swapaxes(axis, 0)[index]).all(), _NOT_FINITE)
    return y


def need_usual(peak: float, dtype: np.dtype[Any]) -> None:
    least, most = _USUAL[_precision(dtype)]
    need(peak == 0 or least < peak < most, _NOT_FINITE)


def _channels(x: Values, axis: int, length: int) -> Values:
    """With time first. Of channels that are short by `length`, only some."""
    x = x.swapaxes(axis, 0)
    if x.ndim == 1 or length >= _ELEMENTS_PER_CHANNEL:
        return x
    longest = max(range(1, x.ndim), key=x.shape.__getitem__)
    return x.swapaxes(1, longest)[:, :: _ELEMENTS_PER_CHANNEL // length]


def _sample(x: Any, length: int) -> Values:
    """Away from the ends, where filters ring. An odd step seldom matches a period."""
    step = length // _POINTS | 1
    points: Values = x[step // 2 :: step]
    return points if points.dtype.kind in "fc" else points.astype(np.float64)


def _need_above_rounding(
    given: Values, left: Values, gain: float, dtype: np.dtype[Any]
) -> None:
    """In each channel of two samples: the data, and what is left of them."""
    sizes, precision = np.abs(given), _precision(dtype)
    sizes.sort(axis=0)
    levels, peaks = sizes[len(sizes) // 2], np.maximum.reduce(np.abs(left))
    share = gain * EPS[precision] / TOLERANCE[precision]
    if sizes.ndim == 1:
        need_usual(float(sizes[-1]), dtype)
        need(float(levels) * share <= float(peaks), CANCELS)
    else:
        need_usual(float(sizes[-1].max()), dtype)
        need((levels * share <= peaks).all(), CANCELS)


def need_uncancelled(x: Values, y: Values, axis: int | None, gain: float) -> Values:
    """`y` is made of `x`, with errors of `gain` times the rounding of its samples.

    Without an axis, each array counts as one channel.
    """
    if y.dtype.kind not in "fc":
        return y
    if axis is None:
        given, left = _sample(x.flat, x.size), _sample(y.flat, y.size)
    else:
        length = x.shape[axis]
        given = _sample(_channels(x, axis, length), length)
        left = _sample(_channels(y, axis, length), y.shape[axis])
    _need_above_rounding(given, left, gain, y.dtype)
    return y


def need_varying(x: Values, axis: int, width: int) -> None:
    """The spectra of frames that are nearly straight lines are mostly rounding."""
    rows, lag = _channels(x, axis, x.shape[axis]), (width - 1) // 4 | 1
    length = len(rows) - 2 * lag
    first, middle, last = (
        _sample(rows[start : start + length], length) for start in (0, lag, 2 * lag)
    )
    # An error in a frame's trend gathers in a few bins, and the signal may fill all.
    gain, dtype = 4 * width**0.5, np.result_type(x, np.float32)
    _need_above_rounding(middle, (first - middle) + (last - middle), gain, dtype)
