"""Filters that are given as a numerator and a denominator."""

import operator
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, check_choice, convert, to_host
from .._devices import HOST
from .._exchange import wrap
from .._native import Array
from ._recursive import Padding, filtered_samples, pad_arguments, place_state
from ._samples import Samples

__all__ = ["filtfilt", "lfilter", "lfilter_zi"]


def _polynomial(source: ArrayLike) -> Array:
    """Floats with an axis, where they lie."""
    array = wrap(source)[0]
    if array.dtype.kind not in "fc":
        array = convert(array, np.float64)
    return array if array.ndim else array[None]


def _beside(samples: Samples, polynomial: Array) -> Array:
    """Where the library can read it: on the host, or on the signal's device."""
    return polynomial if polynomial.device == "cpu" else samples.call.place(polynomial)


def _expand_state(samples: Samples, zi: Array, order: int) -> Array:
    """As [order, C]. Only axes of channels may have one element for all."""
    axis = samples.channels.axis
    shape = (*samples.shape[:axis], order, *samples.shape[axis + 1 :])
    if zi.shape != shape:
        if (
            zi.ndim != len(shape)
            or zi.shape[axis] != order
            or any(
                own not in (1, full) for own, full in zip(zi.shape, shape, strict=True)
            )
        ):
            raise ValueError(f"'zi' has shape {zi.shape}, but must have {shape}")
        steps = zip(zi.shape, zi.strides, strict=True)
        size = zi.dtype.itemsize
        zi = zi._strided(shape, [step // size * (own > 1) for own, step in steps], 0)
    return samples.channels.flatten(zi)


def lfilter(
    b: ArrayLike,
    a: ArrayLike,
    x: ArrayLike,
    axis: int = -1,
    zi: ArrayLike | None = None,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """scipy.signal.lfilter. With `zi`, it also returns the final state.

    float32 data stays float32, and integers give float64 unless `dtype` says
    otherwise. The final state has double precision, unless no argument has.
    """
    above, below = _polynomial(b), _polynomial(a)
    given = None if zi is None else wrap(zi)[0]
    samples = filtered_samples("lfilter", x, axis, dtype, device, above, below, given)
    call, y = samples.call, samples.empty(len(samples))
    above, below = _beside(samples, above), _beside(samples, below)
    if given is None:
        _native.lfilter(call.stream, samples.matrix, above, below, y, None, None)
        return samples.result(y)

    order = max(above.size, below.size) - 1
    initial = _expand_state(samples, place_state(samples, given), order)
    is_single = given.dtype.char in "fF" and all(
        each.dtype.char in "fF" for each in (y, above, below)
    )
    final = call.empty(initial.shape, y.dtype if is_single else initial.dtype)
    _native.lfilter(call.stream, samples.matrix, above, below, y, initial, final)
    return samples.result(y), call.result(samples.channels.restore(final))


def lfilter_zi(b: ArrayLike, a: ArrayLike) -> npt.NDArray[Any]:
    """scipy.signal.lfilter_zi: the state after an input of 1 for ever."""
    above, below = _polynomial(to_host(b)), _polynomial(to_host(a))
    state = _native.lfilter_zi(HOST, above, below)
    return np.array(state.numpy(), np.result_type(above.dtype, below.dtype))


def filtfilt(
    b: ArrayLike,
    a: ArrayLike,
    x: ArrayLike,
    axis: int = -1,
    padtype: Padding = "odd",
    padlen: int | None = None,
    method: Literal["pad", "gust"] = "pad",
    irlen: int | None = None,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """scipy.signal.filtfilt: forward and then backward, for no phase shift.

    As in SciPy, `padtype` and `padlen` belong to the method "pad", and `irlen` to
    "gust". Types are as for lfilter.
    """
    check_choice("method", method, ("pad", "gust"))
    above, below = _polynomial(b), _polynomial(a)
    samples = filtered_samples("filtfilt", x, axis, dtype, device, above, below)
    y = samples.empty(len(samples))
    _native.filtfilt(
        samples.call.stream,
        samples.matrix,
        _beside(samples, above),
        _beside(samples, below),
        y,
        method == "gust",
        *pad_arguments(padtype, padlen),
        None if irlen is None else operator.index(irlen),
    )
    return samples.result(y)
