"""The Fourier transforms."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from .. import _native
from .._axes import normalize_axis
from .._call import ArrayLike, Call, complex_type, float_type, require, without_half
from .._native import Array
from ._arguments import Integers, Norm, Workers, pair_up, parse_norm

__all__ = [
    "fft",
    "fft2",
    "fftn",
    "ifft",
    "ifft2",
    "ifftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftn",
]


def _run(
    native: Callable[..., Array],
    call: Call,
    axes: Sequence[int],
    lengths: Sequence[int] | None,
    norm: Norm,
    workers: int | None,
    plan: None,
) -> Any:
    if plan is not None:
        require("fft", plan=(plan, None))
    (data,) = call.arrays
    dtype = float_type(data)
    if native is _native.irfft:
        dtype = complex_type(dtype)
    elif native is _native.rfft and dtype.kind == "c":
        raise TypeError(f"rfft: 'x' is {dtype}, but must be real")
    arguments = call.stream, call.place(data, dtype), axes, lengths, parse_norm(norm)
    if workers is None:
        return call.result(native(*arguments))
    with Workers(workers):
        return call.result(native(*arguments))


def _along_one(
    native: Callable[..., Array], call: Call, n: int | None, axis: int, *others: Any
) -> Any:
    axes = (normalize_axis(axis, call.arrays[0].ndim),)
    return _run(
        native, call, axes, None if n is None else (operator.index(n),), *others
    )


def _along_several(
    native: Callable[..., Array], call: Call, s: Integers, axes: Integers, *others: Any
) -> Any:
    (data,) = call.arrays
    pairs = pair_up(s, axes, data.ndim)
    if not pairs and native in (_native.fft, _native.ifft):
        return call.result(call.place(data).copy())
    lengths = [data.shape[axis] if n is None else n for axis, n in pairs]
    named = [axis for axis, _ in pairs]
    return _run(native, call, named, None if s is None else lengths, *others)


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
    return _along_one(
        _native.fft, Call(device, without_half(x)), n, axis, norm, workers, plan
    )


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
    return _along_one(
        _native.ifft, Call(device, without_half(x)), n, axis, norm, workers, plan
    )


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
    return _along_one(
        _native.rfft, Call(device, without_half(x)), n, axis, norm, workers, plan
    )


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
    return _along_one(
        _native.irfft, Call(device, without_half(x)), n, axis, norm, workers, plan
    )


def fftn(
    x: ArrayLike,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    device: str | None = None,
) -> Any:
    """fft along each of `axes`, with the lengths `s`."""
    return _along_several(
        _native.fft, Call(device, without_half(x)), s, axes, norm, workers, plan
    )


def ifftn(
    x: ArrayLike,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    device: str | None = None,
) -> Any:
    """The inverse of fftn."""
    return _along_several(
        _native.ifft, Call(device, without_half(x)), s, axes, norm, workers, plan
    )


def rfftn(
    x: ArrayLike,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    device: str | None = None,
) -> Any:
    """rfft along the last of `axes`, and fft along the others."""
    return _along_several(
        _native.rfft, Call(device, without_half(x)), s, axes, norm, workers, plan
    )


def irfftn(
    x: ArrayLike,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    device: str | None = None,
) -> Any:
    """The inverse of rfftn."""
    return _along_several(
        _native.irfft, Call(device, without_half(x)), s, axes, norm, workers, plan
    )


def fft2(
    x: ArrayLike,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    device: str | None = None,
) -> Any:
    """fftn, by default along the last two axes."""
    return _along_several(
        _native.fft, Call(device, without_half(x)), s, axes, norm, workers, plan
    )


def ifft2(
    x: ArrayLike,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    device: str | None = None,
) -> Any:
    """ifftn, by default along the last two axes."""
    return _along_several(
        _native.ifft, Call(device, without_half(x)), s, axes, norm, workers, plan
    )


def rfft2(
    x: ArrayLike,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    device: str | None = None,
) -> Any:
    """rfftn, by default along the last two axes."""
    return _along_several(
        _native.rfft, Call(device, without_half(x)), s, axes, norm, workers, plan
    )


def irfft2(
    x: ArrayLike,
    s: Integers = None,
    axes: Integers = (-2, -1),
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: None = None,
    device: str | None = None,
) -> Any:
    """irfftn, by default along the last two axes."""
    return _along_several(
        _native.irfft, Call(device, without_half(x)), s, axes, norm, workers, plan
    )
