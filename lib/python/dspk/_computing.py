"""Brings the operands of any library, and numbers, to the library's operations."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._call import ArrayLike, Call
from ._exchange import wrap
from ._native import Array

Operand: TypeAlias = ArrayLike | complex

_ARRAYS = frozenset({np.ndarray, Array})


def as_number(operand: object) -> Any:
    """A number as the native functions take it, or else None.

    Python's have no type of their own, and NumPy's do.
    """
    if type(operand) in _ARRAYS:
        return None
    if isinstance(operand, np.generic):
        if operand.dtype.char not in "?bBhHiIlLqQfdFD":
            raise TypeError(f"dspk has no numbers of {operand.dtype}")
        return operand.item(), operand.dtype
    if isinstance(operand, int):
        return operand if isinstance(operand, bool) else int(operand)
    if isinstance(operand, float):
        return float(operand)
    return complex(operand) if isinstance(operand, complex) else None


def place_operands(
    device: str | None, operands: Sequence[Any]
) -> tuple[Call, tuple[Any, ...]]:
    """The call, and the operands for a native function on its stream."""
    if _ARRAYS.issuperset(map(type, operands)):
        call = Call(device, *operands)
        return call, tuple(map(call._place, call.arrays))
    numbers = list(map(as_number, operands))
    pairs = zip(operands, numbers, strict=True)
    call = Call(device, *[operand for operand, number in pairs if number is None])
    arrays = map(call._place, call.arrays)
    return call, tuple([next(arrays) if n is None else n for n in numbers])


def compute(
    code: int, operands: Sequence[Any], out: Any = None, device: str | None = None
) -> Any:
    """The operation of this code, into `out` if that is given."""
    if out is None:
        if device is None:
            result = _native.try_computing(code, *operands)
            if result is not None:
                return result
        call, placed = place_operands(device, operands)
        return call.result(_native.compute(call.stream, code, placed))

    if device is None and _native.try_computing_into(code, *operands, out):
        return out
    target = wrap(out, written=True)[0]
    if device is None and (type(out) is Array or target.device != "cpu"):
        call, placed = place_operands(target.device, [target, *operands])
        _native.compute_into(call.stream, code, placed[1:], placed[0])
        call.finish()
        return out
    call, placed = place_operands(device, operands)
    if target.device == call.stream.device:
        _native.compute_into(call.stream, code, placed, call.place(target))
        call.finish()
        return out
    result = call.empty(target.shape, target.dtype)
    _native.compute_into(call.stream, code, placed, result)
    return call.result(result, out)


def assign(target: Array, value: Any, mask: Array | None = None) -> None:
    """target[...] = value, or target[mask] = value."""
    if mask is None and _native.try_assigning(value, target):
        return
    if isinstance(value, list | tuple):
        # NumPy then checks that each number fits.
        value = np.asarray(value, target.dtype)
    operands = [target, value] if mask is None else [target, value, mask]
    call, placed = place_operands(target.device, operands)
    condition = None if mask is None else placed[2]
    _native.assign(call.stream, placed[1], placed[0], condition)
    call.finish()
