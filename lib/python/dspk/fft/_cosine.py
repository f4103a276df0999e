"""The cosine and sine transforms."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _native
from .._axes import normalize_axis
from .._call import ArrayLike, Call, check_choice, float_type
from ._transforms import Norm

__all__ = ["dct", "dctn", "dst", "dstn", "idct", "idctn", "idst", "idstn"]

Integers = int | Sequence[int] | None
# Each axis to transform, with its length if that is given.
Pairs = list[tuple[int, int | None]]
_NORMS = dict(_native.Norm.__members__)


def _integers(name: str, values: Any) -> list[int]:
    try:
        return [operator.index(value) for value in np.atleast_1d(values)]
    except TypeError as error:
        raise ValueError(f"'{name}' must be an integer or a list of them") from error


def _pair_up(s: Integers, axes: Integers, ndim: int) -> Pairs:
    lengths = None if s is None else _integers("s", s)
    count = ndim if lengths is None else len(lengths)
    named = range(-count, 0) if axes is None else _integers("axes", axes)
    if lengths is None:
        return [(axis, None) for axis in named]
    if len(named) != len(lengths):
        raise ValueError(f"'s' has {len(lengths)} lengths, for {len(named)} axes")
    return [(a, None if n == -1 else n) for a, n in zip(named, lengths, strict=True)]


def _transform(
    native: Callable[..., _native.Array],
    x: ArrayLike,
    type: int,
    pairs_for: Callable[[int], Pairs],
    norm: Norm,
    workers: int | None,
    orthogonalize: bool | None,
    device: str | None,
) -> Any:
    if workers not in (None, -1):
        raise NotImplementedError(
            "dspk's transforms support only workers=None or -1; see set_thread_limit"
        )
    name = "backward" if norm is None else norm
    check_choice("norm", name, _NORMS)
    if isinstance(x, np.ndarray) and x.dtype.char == "e":
        x = x.astype(np.float32)
    call = Call(device, x)
    (data,) = call.arrays
    y = native(
        call.stream,
        call.place(data, float_type(data)),
        operator.index(type),
        [
            (normalize_axis(axis, data.ndim), None if n is None else operator.index(n))
            for axis, n in pairs_for(data.ndim)
        ],
        _NORMS[name],
        None if orthogonalize is None else bool(orthogonalize),
    )
    return call.result(y)


def dct(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    device: str | None = None,
) -> Any:
    """The cosine transform along `axis` of `x`, cut or padded to `n` samples."""
    return _transform(
        _native.dct,
        x,
        type,
        lambda _: [(axis, n)],
        norm,
        workers,
        orthogonalize,
        device,
    )


def idct(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    device: str | None = None,
) -> Any:
    """The inverse of dct with the same type, norm and orthogonalize."""
    return _transform(
        _native.idct,
        x,
        type,
        lambda _: [(axis, n)],
        norm,
        workers,
        orthogonalize,
        device,
    )


def dst(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    device: str | None = None,
) -> Any:
    """The sine transform along `axis` of `x`, cut or padded to `n` samples."""
    return _transform(
        _native.dst,
        x,
        type,
        lambda _: [(axis, n)],
        norm,
        workers,
        orthogonalize,
        device,
    )


def idst(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    device: str | None = None,
) -> Any:
    """The inverse of dst with the same type, norm and orthogonalize."""
    return _transform(
        _native.idst,
        x,
        type,
        lambda _: [(axis, n)],
        norm,
        workers,
        orthogonalize,
        device,
    )


def dctn(
    x: ArrayLike,
    type: int = 2,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    device: str | None = None,
) -> Any:
    """dct along each of `axes`, which are by default the last len(s), or all."""
    pairs = functools.partial(_pair_up, s, axes)
    return _transform(_native.dct, x, type, pairs, norm, workers, orthogonalize, device)


def idctn(
    x: ArrayLike,
    type: int = 2,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    device: str | None = None,
) -> Any:
    """idct along each of `axes`, which are by default the last len(s), or all."""
    pairs = functools.partial(_pair_up, s, axes)
    return _transform(
        _native.idct, x, type, pairs, norm, workers, orthogonalize, device
    )


def dstn(
    x: ArrayLike,
    type: int = 2,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    device: str | None = None,
) -> Any:
    """dst along each of `axes`, which are by default the last len(s), or all."""
    pairs = functools.partial(_pair_up, s, axes)
    return _transform(_native.dst, x, type, pairs, norm, workers, orthogonalize, device)


def idstn(
    x: ArrayLike,
    type: int = 2,
    s: Integers = None,
    axes: Integers = None,
    norm: Norm = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
    *,
    device: str | None = None,
) -> Any:
    """idst along each of `axes`, which are by default the last len(s), or all."""
    pairs = functools.partial(_pair_up, s, axes)
    return _transform(
        _native.idst, x, type, pairs, norm, workers, orthogonalize, device
    )
