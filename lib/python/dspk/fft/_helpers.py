"""The frequencies and the order of bins, and the lengths that transform quickly."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _native
from .._axes import normalize_axis
from .._call import ArrayLike, Call
from .._namespaces import in_namespace

__all__ = [
    "fftfreq",
    "fftshift",
    "ifftshift",
    "next_fast_len",
    "prev_fast_len",
    "rfftfreq",
]


def fftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    """The frequency of each bin of fft, for `n` samples that are `d` apart.

    The result is NumPy's, unless `xp` is another array API namespace. `device` is
    one of that namespace.
    """
    return in_namespace(np.fft.fftfreq(n, d), xp, device)


def rfftfreq(n: int, d: float = 1.0, *, xp: Any = None, device: Any = None) -> Any:
    """The same as fftfreq, for the bins of rfft."""
    return in_namespace(np.fft.rfftfreq(n, d), xp, device)


def _shift(x: ArrayLike, axes: Any, device: str | None, inverse: bool) -> Any:
    call = Call(device, x)
    (data,) = call.arrays
    if axes is not None:
        listed = axes if np.iterable(axes) else [axes]
        axes = [normalize_axis(axis, data.ndim) for axis in listed]
    y = _native.fft_shift(call.stream, call.place(data), axes, inverse)
    return call.result(y)


def fftshift(
    x: ArrayLike, axes: int | Sequence[int] | None = None, *, device: str | None = None
) -> Any:
    """`x` rolled so that bin 0 is in the middle, along `axes` or else all."""
    return _shift(x, axes, device, False)


def ifftshift(
    x: ArrayLike, axes: int | Sequence[int] | None = None, *, device: str | None = None
) -> Any:
    """The inverse of fftshift, which differs from it for odd lengths."""
    return _shift(x, axes, device, True)


def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from `target` on with no prime factor above 11.

    For a `real` transform, it has none above 5.
    """
    length: int = _native.next_fast_length(operator.index(target), bool(real))
    return length


def prev_fast_len(target: int, real: bool = False) -> int:
    """The greatest length up to `target` that next_fast_len can give."""
    length: int = _native.previous_fast_length(operator.index(target), bool(real))
    return length
