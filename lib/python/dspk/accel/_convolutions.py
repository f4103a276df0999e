"""scipy.signal's convolutions in dspk.

What SciPy sums directly, dspk does too. Transforms would be faster for long filters,
but scripts count on exact zeros, and on whole and positive sums.
"""

import sys
from operator import le
from typing import Any

import numpy as np

from .. import signal
from ._dispatch import need
from ._job import Job
from ._rounding import need_finite, need_uncancelled
from ._samples import Values, arranged, coefficients, samples

_PADDINGS = {"fill": "constant", "wrap": "wrap", "symm": "symmetric"}
# NumPy has unrolled loops for up to so many.
_FEW_TAPS = 11
# So many products take a core a nanosecond, which here is a unit of work.
PRODUCTS_PER_UNIT = 30


def _operands(in1: Any, in2: Any) -> tuple[Values, Values]:
    first, second = (
        coefficients(each) if isinstance(each, list | tuple) else samples(each)
        for each in (in1, in2)
    )
    need(first.ndim == second.ndim, "the arrays have unequally many axes")
    return first, second


def _checked(y: Values, first: Values, second: Values) -> Values:
    taps, data = sorted((first, second), key=np.size)
    # Errors add up as a random walk does.
    sizes = np.abs(taps, dtype=np.float64) if taps.dtype.kind != "c" else np.abs(taps)
    gain = float(np.square(sizes, out=sizes).sum()) ** 0.5
    return arranged(need_uncancelled(data, need_finite(y), None, gain))


def by_transforms(job: Job, in1: Any, in2: Any, mode: Any, axes: Any) -> Any:
    first, second = _operands(in1, in2)
    # SciPy only multiplies along an axis of length one, which keeps integers whole.
    listed = range(first.ndim) if axes is None else np.atleast_1d(axes)
    is_convolved = any(min(first.shape[a], second.shape[a]) > 1 for a in listed)
    need(is_convolved, "it is only a product")
    device = job.choose(max(need_finite(first), need_finite(second), key=np.size))
    return _checked(
        signal.fftconvolve(first, second, mode, axes, device=device), first, second
    )


def convolve_directly(job: Job, first: Values, second: Values, mode: Any) -> Values:
    is_short = first.ndim == 1 and min(first.size, second.size) <= _FEW_TAPS
    job.need_faster(not is_short, "NumPy is as fast with so few taps")
    smaller, larger = sorted((need_finite(first), need_finite(second)), key=np.size)
    # dspk would multiply mostly by the zeros beyond the ends.
    job.need_faster(
        all(map(le, smaller.shape, larger.shape)), "the taps are the longer"
    )
    device = job.choose(larger, first.size * second.size / PRODUCTS_PER_UNIT)
    return _checked(
        signal.convolve(first, second, mode, "direct", device=device), first, second
    )


def convolve(job: Job, in1: Any, in2: Any, mode: Any, method: str) -> Any:
    first, second = _operands(in1, in2)
    if method == "auto":
        method = sys.modules["scipy.signal"].choose_conv_method(first, second, mode)
    need(method == "direct", "its fftconvolve is offered")
    return convolve_directly(job, first, second, mode)


def correlate(job: Job, in1: Any, in2: Any, mode: Any, method: str) -> Any:
    need(method == "direct", "its convolve is offered")
    first, second = _operands(in1, in2)
    need(first.size >= second.size, "the second array is the larger")
    return convolve_directly(job, first, np.flip(second).conj(), mode)


def _filter_image(
    job: Job,
    in1: Any,
    in2: Any,
    mode: str,
    boundary: str,
    fillvalue: Any,
    correlates: bool,
) -> Any:
    image, kernel = _operands(in1, in2)
    need(image.ndim == 2, "not a matrix")
    need(np.less_equal(kernel.shape, image.shape).all(), "the kernel is the larger")
    need(boundary in _PADDINGS, "an unusual boundary")
    need(isinstance(fillvalue, int | float) and fillvalue == 0, "it fills with a value")
    need(mode in ("full", "same", "valid"), "an unusual mode")
    if correlates:
        kernel = np.flip(kernel).conj()
    if mode != "valid":
        widths = []
        for length in kernel.shape:
            after = (length - 1 + correlates) // 2
            widths.append((length - 1 - after, after))
        full = [(length - 1, length - 1) for length in kernel.shape]
        padding: Any = _PADDINGS[boundary]
        image = np.pad(image, full if mode == "full" else widths, padding)
    return convolve_directly(job, image, kernel, "valid")


def convolve2d(job: Job, **arguments: Any) -> Any:
    return _filter_image(job, **arguments, correlates=False)


def correlate2d(job: Job, **arguments: Any) -> Any:
    return _filter_image(job, **arguments, correlates=True)
