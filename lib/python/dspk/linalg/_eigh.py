"""Eigenvalues and eigenvectors of real symmetric matrices."""

import math
import operator
from typing import Any, NamedTuple

from numpy.linalg import LinAlgError

from .. import _native
from .._call import ArrayLike, Call, check_choice, float_type, require_real

__all__ = ["EighResult", "eigh", "eigvalsh"]


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


def _solve(function: Any, call: Call, triangle: str, max_sweeps: int | None) -> Any:
    (data,) = call.arrays
    require_real("eigh", data)
    check_choice("UPLO", triangle.upper(), ("L", "U"))
    if data.ndim < 2 or data.shape[-1] != data.shape[-2]:
        raise LinAlgError(f"eigh: the last two axes of {data.shape} must be equal")
    data = call.place(data, float_type(data))
    batch = data.reshape(math.prod(data.shape[:-2]), *data.shape[-2:])
    if triangle.upper() == "U":
        batch = batch.transpose(0, 2, 1)
    if max_sweeps is not None:
        max_sweeps = operator.index(max_sweeps)
    try:
        return function(call.stream, batch, max_sweeps)
    except ValueError as error:
        raise LinAlgError(*error.args) from None


def eigh(
    a: ArrayLike,
    UPLO: str = "L",
    *,
    max_sweeps: int | None = None,
    device: str | None = None,
) -> EighResult:
    """numpy.linalg.eigh of real matrices.

    Eigenvalues ascend, and each vector's sign is arbitrary. A matrix that holds NaN
    or infinity raises LinAlgError. Giving `max_sweeps` asks for Jacobi's method, and
    a matrix that needs more sweeps raises it too.
    """
    call = Call(device, a)
    shape = call.arrays[0].shape
    values, vectors = _solve(_native.eigh, call, UPLO, max_sweeps)
    return EighResult(
        call.result(values.reshape(shape[:-1])), call.result(vectors.reshape(shape))
    )


def eigvalsh(
    a: ArrayLike,
    UPLO: str = "L",
    *,
    max_sweeps: int | None = None,
    device: str | None = None,
) -> Any:
    """The eigenvalues of eigh alone, which is faster."""
    call = Call(device, a)
    values = _solve(_native.eigvalsh, call, UPLO, max_sweeps)
    return call.result(values.reshape(call.arrays[0].shape[:-1]))
