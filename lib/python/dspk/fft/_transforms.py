"""The Fourier transforms."""

import operator
from collections.abc import Callable
from typing import Any, Literal

from .. import _native
from .._axes import Channels
from .._call import ArrayLike, Call, check_choice, complex_type, float_type, require

__all__ = ["fft", "ifft", "irfft", "rfft"]

Norm = Literal["backward", "ortho", "forward"] | None
_NORMS = dict(_native.Norm.__members__)


def _transform(
    native: Callable[..., _native.Array],
    x: ArrayLike,
    n: int | None,
    axis: int,
    norm: Norm,
    workers: int | None,
    plan: None,
    device: str | None,
) -> Any:
    if workers not in (None, -1):
        raise NotImplementedError(
            "dspk's transforms support only workers=None or -1; see set_thread_limit"
        )
    require("fft", plan=(plan, None))
    name = "backward" if norm is None else norm
    check_choice("norm", name, _NORMS)
    call = Call(device, x)
    (data,) = call.arrays
    dtype = float_type(data)
    if native is _native.irfft:
        dtype = complex_type(dtype)
    elif native is _native.rfft and dtype.kind == "c":
        raise TypeError(f"rfft: 'x' is {dtype}, but must be real")
    channels = Channels(call.place(data, dtype), axis)
    length = None if n is None else operator.index(n)
    y = native(call.stream, channels.matrix, length, _NORMS[name])
    return call.result(channels.restore(y))


def fft(
    x: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    device: str | None = None,
) -> Any:
    """The transform along `axis` of `x`, cut or padded with zeros to `n` samples."""
    return _transform(_native.fft, x, n, axis, norm, workers, plan, device)


def ifft(
    x: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    device: str | None = None,
) -> Any:
    """The inverse of fft."""
    return _transform(_native.ifft, x, n, axis, norm, workers, plan, device)


def rfft(
    x: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    device: str | None = None,
) -> Any:
    """The first n // 2 + 1 bins of the transform of a real signal."""
    return _transform(_native.rfft, x, n, axis, norm, workers, plan, device)


def irfft(
    x: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    device: str | None = None,
) -> Any:
    """The inverse of rfft. Without `n`, K bins give 2 (K - 1) samples."""
    return _transform(_native.irfft, x, n, axis, norm, workers, plan, device)
