"""The `xp` and `device` of SciPy's functions that make an array from numbers."""

from typing import Any

import numpy.typing as npt


def in_namespace(values: npt.NDArray[Any], xp: Any, device: Any) -> Any:
    """`values` as an array of the array API namespace `xp`, on its `device`."""
    if xp is None and device in (None, "cpu"):
        return values
    if xp is None:
        raise ValueError(f"'device' is {device!r}, but NumPy has only 'cpu'; give 'xp'")
    return xp.asarray(values) if device is None else xp.asarray(values, device=device)
