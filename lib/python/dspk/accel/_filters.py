"""scipy.signal's filters in dspk, with SciPy's types, layouts and limits.

Here and in the other adapters, a function takes a Job and the original's arguments. It
returns what the original would, or raises, and then has changed nothing.
"""

import functools
import math
from typing import Any

import numpy as np

from .. import signal
from ._convolutions import PRODUCTS_PER_UNIT, convolve_directly
from ._dispatch import need
from ._job import Job
from ._rounding import EPS, TOLERANCE, need_finite, need_finite_at, need_uncancelled
from ._samples import (
    Values,
    arranged,
    coefficients,
    need_whole,
    order_of,
    promoted,
    samples,
    with_axis_at,
)

# The filters whose conditioning is remembered. More find roots less often.
_KEPT_FILTERS = 64
# Finding the poles takes the cube of their number. More take longer to check.
_MOST_POLES = 64
# Beside those of the poles, the angles at which a filter's peak gain is sought.
_ANGLES = np.linspace(-np.pi, np.pi, 33)
# SciPy takes taps that differ by less than 2e-16 for symmetric, so they must be larger.
_LEAST_TAP = 1e-12

_Rows = tuple[tuple[complex, ...], ...]


def _on_circle(polynomial: tuple[complex, ...], angles: Values) -> Values:
    powers = np.exp(-1j * np.outer(angles, np.arange(len(polynomial))))
    sizes: Values = abs((powers * polynomial).sum(axis=1))
    return sizes


@functools.lru_cache(_KEPT_FILTERS)
def _gains(numerators: _Rows, denominators: _Rows) -> tuple[float, float]:
    """The most that a stage amplifies its own rounding, and that all do a signal."""
    worst = 1.0
    angles: list[Values] = [_ANGLES]
    for a in denominators:
        poles = np.roots(a)
        if not a[0] or (abs(poles) >= 1).any():
            return math.inf, math.inf
        if poles.size:
            angles.append(np.angle(poles))
            peaks = np.exp(1j * angles[-1])
            least = abs(a[0]) * abs(peaks[:, None] - poles).prod(axis=1).min()
            worst = max(worst, sum(map(abs, a)) / float(least))
    tried = np.concatenate(angles)
    stages = zip(numerators, denominators, strict=True)
    gains = [_on_circle(b, tried) / _on_circle(a, tried) for b, a in stages]
    return worst, float(np.prod(gains, axis=0).max())


def _rounding_gain(
    b: Values, a: Values, dtype: np.dtype[Any], passes: int = 1
) -> float:
    """From the rounding of the data to the result, for stages in rows."""
    noise, peak = _gains(tuple(map(tuple, b.tolist())), tuple(map(tuple, a.tolist())))
    need(noise < math.inf, "the filter is not stable")
    precision = dtype.char.lower()
    is_conditioned = noise * EPS[precision] <= TOLERANCE[precision]
    need(is_conditioned, "rounding shapes this filter's result")
    # Only a part of the errors falls in the narrow band that a pair of poles amplifies.
    return float(noise**0.75 * peak**passes)


def _sections(sos: Any, *others: Values) -> tuple[Values, np.dtype[Any]]:
    sos = np.atleast_2d(coefficients(sos))
    need(sos.shape[1:] == (6,) and (sos[:, 3] == 1).all(), "malformed sections")
    return sos, promoted(sos, *others)


def _need_few_poles(job: Job, a: Values, x: Values) -> None:
    reason = "too many poles to check"
    need(len(a) - 1 <= _MOST_POLES, reason)
    job.need_faster((len(a) - 1) ** 3 <= x.size, reason)


def _polynomials(b: Any, a: Any) -> tuple[Values, Values]:
    b, a = coefficients(b), coefficients(a)
    need(b.ndim == a.ndim == 1 and a[0], "malformed coefficients")
    return b, a


def _states(zi: Any) -> list[Values]:
    return [] if zi is None else [coefficients(zi)]


def _need_sound(x: Values, result: Any, axis: int, gain: float) -> None:
    """A recursion's output, which may come with its final state."""
    y, *states = result if isinstance(result, tuple) else [result]
    need_uncancelled(x, need_finite_at(y, -1, axis), axis, gain)
    for state in states:
        need(np.isfinite(state.astype(y.dtype)).all(), "the state overflows")


def sosfilt(job: Job, sos: Any, x: Any, axis: int, zi: Any) -> Any:
    x, states = samples(x), _states(zi)
    sos, dtype = _sections(sos, x, *states)
    gain = _rounding_gain(sos[:, :3], sos[:, 3:], dtype)
    y = signal.sosfilt(sos, x, axis, *states, dtype=dtype, device=job.choose(x))
    _need_sound(x, y, axis, gain)
    order = with_axis_at(-1, axis, x.ndim)
    if zi is None:
        return arranged(y, order)
    *channels, time = (1 + each for each in order)
    return arranged(y[0], order), arranged(y[1].astype(dtype), [*channels, 0, time])


def lfilter(job: Job, b: Any, a: Any, x: Any, axis: int, zi: Any) -> Any:
    (b, a), x, states = _polynomials(b, a), samples(x), _states(zi)
    dtype = promoted(b, a, x, *states)
    need_whole(axis)
    if len(a) == 1:
        need(len(b) > 1, "it is only a product")
        return _apply_taps(job, b.astype(dtype) / dtype.type(a[0]), x, axis, *states)
    _need_few_poles(job, a, x)
    gain = _rounding_gain(b[None], a[None], dtype)
    need(a[1:].any(), "its poles are all at zero")
    y = signal.lfilter(b, a, x, axis, *states, dtype=dtype, device=job.choose(x))
    _need_sound(x, y, axis, gain)
    return arranged(y) if zi is None else (arranged(y[0]), arranged(y[1].astype(dtype)))


def _apply_taps(
    job: Job, taps: Values, x: Values, axis: int, zi: Values | None = None
) -> Any:
    """dspk's own lfilter may take transforms, after which no zero is exact."""
    length, shape = x.shape[axis], [1] * x.ndim
    if zi is None:
        # The others never reach the output.
        taps = taps[:length]
    shape[axis] = len(taps)
    full = convolve_directly(job, x, taps.reshape(shape), "full").swapaxes(axis, -1)
    y = full[..., :length].swapaxes(axis, -1)
    if zi is None:
        return y
    head, zi = full[..., : len(taps) - 1], zi.swapaxes(axis, -1)
    need(zi.shape == head.shape, "the state has another shape")
    head += zi
    return y, full[..., length:].swapaxes(axis, -1)


def _both_ways(
    run: Any, x: Values, dtype: np.dtype[Any], axis: int, padtype: Any, edge: int
) -> Any:
    need_whole(axis, edge)
    need(edge >= 0, "a negative length")
    if padtype != "odd" or not edge or x.dtype == dtype:
        return run(x, axis, padtype, edge, dtype=dtype)
    # SciPy extends a signal in its own type, in which it rounds or wraps.
    need(x.shape[axis] > edge, "too short for its padding")
    x = x.swapaxes(axis, 0)
    extended = np.empty_like(x, dtype, shape=(len(x) + 2 * edge, *x.shape[1:]))
    extended[edge:-edge] = x
    extended[:edge] = 2 * x[:1] - x[edge:0:-1]
    extended[-edge:] = 2 * x[-1:] - x[-2 : -edge - 2 : -1]
    return run(extended, 0, None, 0)[edge:-edge].swapaxes(axis, 0)


def sosfiltfilt(
    job: Job, sos: Any, x: Any, axis: int, padtype: Any, padlen: Any
) -> Any:
    x = samples(x)
    sos, dtype = _sections(sos, x)
    need(sos.dtype.kind in "fc", "whole coefficients")
    gain = _rounding_gain(sos[:, :3], sos[:, 3:], dtype, passes=2)
    if padlen is None:
        padlen = 3 * (2 * len(sos) + 1 - min((sos[:, 2::3] == 0).sum(axis=0)))
    run = functools.partial(signal.sosfiltfilt, sos, device=job.choose(x))
    y = _both_ways(run, x, dtype, axis, padtype, padlen)
    return need_uncancelled(x, need_finite_at(y, 0, axis), axis, gain)


def filtfilt(
    job: Job,
    b: Any,
    a: Any,
    x: Any,
    axis: int,
    padtype: Any,
    padlen: Any,
    method: str,
    irlen: Any,
) -> Any:
    (b, a), x = _polynomials(b, a), samples(x)
    need(method == "pad" and a[1:].any(), "its two passes are offered one by one")
    need(np.result_type(b, a).kind in "fc", "whole coefficients")
    dtype = promoted(b, a, x)
    _need_few_poles(job, a, x)
    gain = _rounding_gain(b[None], a[None], dtype, passes=2)
    padlen = 3 * max(len(a), len(b)) if padlen is None else padlen
    run = functools.partial(signal.filtfilt, b, a, device=job.choose(x))
    y = _both_ways(run, x, dtype, axis, padtype, padlen)
    return need_uncancelled(x, need_finite_at(y, 0, axis), axis, gain)


def upfirdn(
    job: Job, h: Any, x: Any, up: int, down: int, axis: int, mode: str, cval: Any
) -> Any:
    need(np.ndim(h) == 1, "the taps are no vector")
    h, x = coefficients(h), samples(x)
    need_whole(up, down, axis)
    need(isinstance(cval, int | float) and math.isfinite(cval), "an unusual 'cval'")
    # The two repeat an extension differently.
    need(mode == "constant" or len(h) < x.shape[axis], "the filter is the longer")
    job.need_faster(up <= len(h), "most of the result is zeros")
    dtype = np.result_type(h.dtype, x.dtype, np.float32)
    work = x.size * (1 + len(h) / down / PRODUCTS_PER_UNIT)
    device = job.choose(need_finite(x), work)
    y = signal.upfirdn(h, x, up, down, axis, mode, cval, dtype=dtype, device=device)
    return arranged(need_uncancelled(x, need_finite(y), axis, float(abs(h).sum()) / up))


def savgol_filter(job: Job, x: Any, **options: Any) -> Any:
    x = samples(x)
    need(x.dtype.kind != "c", "SciPy drops the imaginary parts")
    window, order = options["window_length"], options["polyorder"]
    need_whole(window, order, options["deriv"])
    need(0 <= options["deriv"] <= order, "the derivative is zero")
    need(window % 2 and window <= x.shape[options["axis"]], "an even or long window")
    # SciPy fits powers of the plain positions.
    error = float(window) ** order * EPS["d"]
    need(error <= TOLERANCE["d"], "rounding shapes SciPy's fit")
    need(math.isfinite(options["cval"]), "an unusual 'cval'")
    deriv, half = options["deriv"], max(window // 2, 1)
    gain = math.factorial(deriv) / abs(half * float(options["delta"])) ** deriv
    need(gain > _LEAST_TAP * window, "SciPy rounds such small taps away")
    y = signal.savgol_filter(x, **options, device=job.choose(need_finite(x)))
    gain *= 1 + float(half) ** order * EPS["d"] / EPS[y.dtype.char]
    return arranged(need_uncancelled(x, need_finite(y), options["axis"], gain))


def detrend(
    job: Job, data: Any, axis: int, type: str, bp: Any, overwrite_data: bool
) -> Any:
    x = samples(data)
    job.need_faster(type in ("linear", "l"), "NumPy subtracts a mean as fast")
    need(not overwrite_data, "SciPy may work in place")
    need_whole(axis, *np.ravel(bp))
    need(np.ndim(bp) < 2 and np.min(bp) >= 0, "unusual breakpoints")
    y = signal.detrend(x, axis, type, bp, device=job.choose(x))  # type: ignore[arg-type]
    # A bad sample spoils its whole trend. SciPy's long sums round more than dspk's.
    need_uncancelled(x, need_finite(y), axis, x.shape[axis] ** 0.25)
    if type in ("linear", "l"):
        return arranged(y, with_axis_at(0, axis, x.ndim))
    return arranged(y, order_of(x))


def _median(job: Job, run: Any, source: Any, kernel_size: Any) -> Any:
    x = samples(source)
    sizes = np.broadcast_to(3 if kernel_size is None else kernel_size, x.ndim)
    need(np.shape(kernel_size) in ((), (x.ndim,)), "a size is missing")
    need(sizes.dtype.kind in "iu", "a count is no integer")
    need((sizes <= x.shape).all(), "the window is larger than the data")
    # SciPy passes these through float64.
    need(x.dtype.kind == "f" or x.itemsize < 8, "dspk does not round wide integers")
    device = job.choose(need_finite(x), x.size * int(sizes.prod()))
    return arranged(run(x, sizes, device=device))


def medfilt(job: Job, volume: Any, kernel_size: Any) -> Any:
    return _median(job, signal.medfilt, volume, kernel_size)


def medfilt2d(job: Job, input: Any, kernel_size: Any) -> Any:
    return _median(job, signal.medfilt2d, input, kernel_size)
