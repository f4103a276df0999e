"""The cosine and sine transforms."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from .. import _native
from .._axes import normalize_axis
from .._call import ArrayLike, Call, float_type, without_half
from ._arguments import Integers, Norm, Workers, pair_up, parse_norm

__all__ = ["dct", "dctn", "dst", "dstn", "idct", "idctn", "idst", "idstn"]


def _one(axis: int, n: int | None, ndim: int) -> list[tuple[int, int | None]]:
    return [(normalize_axis(axis, ndim), None if n is None else operator.index(n))]


def _transform(
    native: Callable[..., _native.Array],
    x: ArrayLike,
    type: int,
    pairs_for: Callable[[int], list[tuple[int, int | None]]],
    norm: Norm,
    workers: int | None,
    orthogonalize: bool | None,
    device: str | None,
) -> Any:
    call = Call(device, without_half(x))
    (data,) = call.arrays
    arguments = (
        call.stream,
        call.place(data, float_type(data)),
        operator.index(type),
        pairs_for(data.ndim),
        parse_norm(norm),
        None if orthogonalize is None else bool(orthogonalize),
    )
    if workers is None:
        return call.result(native(*arguments))
    with Workers(workers):
        return call.result(native(*arguments))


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
    pairs = functools.partial(_one, axis, n)
    return _transform(_native.dct, x, type, pairs, norm, workers, orthogonalize, device)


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
    pairs = functools.partial(_one, axis, n)
    return _transform(
        _native.idct, x, type, pairs, norm, workers, orthogonalize, device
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
    pairs = functools.partial(_one, axis, n)
    return _transform(_native.dst, x, type, pairs, norm, workers, orthogonalize, device)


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
    pairs = functools.partial(_one, axis, n)
    return _transform(
        _native.idst, x, type, pairs, norm, workers, orthogonalize, device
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
    pairs = functools.partial(pair_up, s, axes)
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
    pairs = functools.partial(pair_up, s, axes)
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
    pairs = functools.partial(pair_up, s, axes)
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
    pairs = functools.partial(pair_up, s, axes)
    return _transform(
        _native.idst, x, type, pairs, norm, workers, orthogonalize, device
    )
