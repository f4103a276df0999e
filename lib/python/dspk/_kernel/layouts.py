"""What a call's variants are specialised to, beside its types."""

import ast
from collections.abc import Mapping

from .._native import Array
from .signature import Parameter
from .translation import Layout

# An axis up to this length is fixed, so that its loops unroll and its scratch lies
# in registers. Each other length then costs a compilation.
_LONGEST_FIXED = 16
# That is not worth a compilation unless some array has this many elements.
_FEWEST_ELEMENTS = 1 << 14


def sizes_of(
    parameters: list[Parameter], arrays: Mapping[str, Array]
) -> dict[str, int]:
    """The sizes that are whole axes of the arrays given."""
    return {
        node.id: length
        for p in parameters
        if p.name in arrays
        for node, length in zip(p.shape, arrays[p.name].shape, strict=False)
        if isinstance(node, ast.Name)
    }


def _unit_axis(array: Array) -> int:
    strides = zip(array.strides, array.shape, strict=True)
    found = [
        i for i, (s, n) in enumerate(strides) if s == array.dtype.itemsize and n > 1
    ]
    return found[-1] if found else array.ndim - 1


def layout_of(parameters: list[Parameter], arrays: Mapping[str, Array]) -> Layout:
    if max((array.size for array in arrays.values()), default=0) < _FEWEST_ELEMENTS:
        return Layout()
    units = {name: _unit_axis(array) for name, array in arrays.items()}
    # An output that is made runs along the size that the largest array does.
    largest = max(arrays, key=lambda name: arrays[name].size)
    shape = next(p.shape for p in parameters if p.name == largest)
    along = {n.id for n in ast.walk(shape[units[largest]]) if isinstance(n, ast.Name)}
    for p in parameters:
        if p.is_array and p.name not in arrays and units[largest] != len(shape) - 1:
            for axis, length in enumerate(p.shape):
                if any(getattr(n, "id", None) in along for n in ast.walk(length)):
                    units[p.name] = axis
    ranks = {p.name: len(p.shape) for p in parameters}
    numbers = {p.name for p in parameters if not p.is_array}
    return Layout(
        tuple((name, axis) for name, axis in units.items() if axis != ranks[name] - 1),
        tuple(
            (name, length)
            for name, length in sizes_of(parameters, arrays).items()
            if 0 < length <= _LONGEST_FIXED and name not in numbers
        ),
    )
