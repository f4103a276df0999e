"""What a call's variants are specialised to, beside its types."""

import ast
import math
from collections.abc import Collection, Mapping

from .._native import Array
from .signature import Parameter
from .translation import Layout

# An axis up to this length is fixed, so that its loops unroll and its scratch lies
# in registers. Each other length then costs a compilation.
_LONGEST_FIXED = 64
# Once a kernel has been compiled for so many sets of fixed sizes, other calls fix
# none. More keep a few more shapes fast, and stall ragged data for longer.
_MOST_FIXINGS = 16
# Other sizes are known within a factor of 2**_ROUGH_BITS, and all from _HUGE on are
# alike. Knowing more would choose better schedules, and compile more often.
_ROUGH_BITS = 2
_HUGE = 1 << 18
# None of this is worth a compilation unless some array has so many elements, or the
# sizes multiply to so many steps.
_FEWEST_ELEMENTS = 1 << 14
_FEWEST_STEPS = 1 << 20
# Smaller calls share the schedule for sizes of this.
_SMALL = 32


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


def _roughly(size: int) -> int:
    """The geometric middle of the range that holds a size."""
    bits = max(min(abs(size), _HUGE).bit_length() - 1, 0)
    middle = 1 << (bits - bits % _ROUGH_BITS + _ROUGH_BITS // 2)
    return -middle if size < 0 else middle


def layout_of(
    parameters: list[Parameter],
    arrays: Mapping[str, Array],
    sizes: Mapping[str, int],
    compiled: Collection[Layout],
) -> Layout:
    """`sizes` has the call's integers too, and `compiled` the kernel's layouts."""
    lengths = sizes_of(parameters, arrays)
    elements = max((array.size for array in arrays.values()), default=0)
    if elements < _FEWEST_ELEMENTS and math.prod(lengths.values()) < _FEWEST_STEPS:
        return Layout(rough_sizes=tuple((name, _SMALL) for name in sorted(sizes)))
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
    fixed = tuple(
        (name, length)
        for name, length in lengths.items()
        if 0 < length <= _LONGEST_FIXED and name not in numbers
    )
    fixings = {layout.fixed_sizes for layout in compiled}
    if len(fixings) >= _MOST_FIXINGS and fixed not in fixings:
        fixed = ()
    return Layout(
        tuple((name, axis) for name, axis in units.items() if axis != ranks[name] - 1),
        fixed,
        tuple((name, _roughly(size)) for name, size in sorted(sizes.items())),
    )
