"""What the functions of recursive filters do with their arguments."""

import operator
from typing import Literal, TypeAlias

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, check_choice
from .._native import Array
from ._samples import Samples

Padding: TypeAlias = Literal["odd", "even", "constant"] | None

_DOUBLE = {"f": np.dtype(np.float64), "c": np.dtype(np.complex128)}
_EXTENSIONS = {
    "odd": _native.Extension.odd,
    "even": _native.Extension.even,
    "constant": _native.Extension.edge,
}


def pad_arguments(
    padtype: Padding, padlen: int | None
) -> tuple[_native.Extension, int | None]:
    if padtype is None:
        return _native.Extension.odd, 0
    check_choice("padtype", padtype, _EXTENSIONS)
    return _EXTENSIONS[padtype], None if padlen is None else operator.index(padlen)


def filtered_samples(
    function: str,
    x: ArrayLike,
    axis: int,
    dtype: npt.DTypeLike | None,
    device: str | None,
    *others: Array | None,
) -> Samples:
    """Their result is complex if the coefficients or the state in `others` are."""
    gives_complex = False
    for other in others:
        if other is not None and other.dtype.kind == "c":
            gives_complex = True
    return Samples(
        function,
        x,
        axis,
        dtype,
        device,
        takes_complex=True,
        gives_complex=gives_complex,
    )


def place_state(samples: Samples, zi: Array) -> Array:
    """On the signal's device, and with double precision."""
    return samples.call.place(zi, _DOUBLE[samples.dtype.kind])
