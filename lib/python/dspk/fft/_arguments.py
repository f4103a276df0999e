"""The arguments that the transforms share."""

import operator
import os
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .. import _native
from .._axes import normalize_axis
from .._call import check_choice

Norm = Literal["backward", "ortho", "forward"] | None
Integers = int | Sequence[int] | None
_NORMS = {None: _native.Norm.backward, **_native.Norm.__members__}


def parse_norm(norm: Norm) -> Any:
    if norm not in _NORMS:
        check_choice("norm", str(norm), _native.Norm.__members__)
    return _NORMS[norm]


def _integers(name: str, values: Any) -> list[int]:
    try:
        listed = values if isinstance(values, tuple | list) else np.atleast_1d(values)
        return [operator.index(value) for value in listed]
    except TypeError as error:
        raise ValueError(f"'{name}' must be an integer or a list of them") from error


def pair_up(s: Integers, axes: Integers, ndim: int) -> list[tuple[int, int | None]]:
    """Each axis of a transform over several, with its length if that is given."""
    lengths = None if s is None else _integers("s", s)
    count = ndim if lengths is None else len(lengths)
    given = range(-count, 0) if axes is None else _integers("axes", axes)
    named = [normalize_axis(axis, ndim) for axis in given]
    if lengths is None:
        return [(axis, None) for axis in named]
    if len(named) != len(lengths):
        raise ValueError(f"'s' has {len(lengths)} lengths, for {len(named)} axes")
    return [(a, None if n == -1 else n) for a, n in zip(named, lengths, strict=True)]


class Workers:
    """A context in which the CPU uses no more threads than SciPy's `workers`."""

    def __init__(self, workers: int) -> None:
        cores, self._count = os.cpu_count() or 1, operator.index(workers)
        if self._count == 0 or self._count < -cores:
            raise ValueError(
                f"'workers' is {workers}, but must not be 0 or below -{cores}"
            )
        if self._count < 0:
            self._count += cores + 1

    def __enter__(self) -> None:
        self._before = _native.cap_threads(self._count)

    def __exit__(self, *_: object) -> None:
        _native.cap_threads(self._before)
