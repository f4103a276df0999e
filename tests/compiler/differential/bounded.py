"""Float64 arithmetic that also bounds how far a correct kernel may be from it.

The bound follows each operation, and holds for any order of a reduction and
with or without fused multiply-adds. So a tolerance is a few units in the last
place of the kernel's own type, however its terms cancel. An infinite bound
means that rounding decides the result, which is then not judged.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

# Past these, float32 may have overflowed or lost a subnormal.
HUGE, TINY = 1e30, 1e-37


@dataclass(frozen=True)
class Number:
    """A value at every parallel point. Integers and booleans have no error."""

    value: Any
    error: Any = 0.0

    @property
    def size(self) -> Any:
        """The magnitude that errors scale with; NaN and infinity are exact."""
        return np.where(np.isfinite(self.value), np.abs(self.value), 0.0)


def rounded(value: Any, error: Any, epsilon: float) -> Number:
    size = Number(value).size
    error = error + epsilon * size + np.where(size > 0, TINY, 0.0)
    return Number(value, np.where((size < HUGE) & (error < HUGE), error, np.inf))


def select(condition: Any, a: Number, b: Number) -> Number:
    return Number(
        np.where(condition, a.value, b.value), np.where(condition, a.error, b.error)
    )


def multiply(a: Number, b: Number, epsilon: float) -> Number:
    error = a.size * b.error + b.size * a.error + a.error * b.error
    for infinite, other in (a, b), (b, a):
        sign_is_open = (other.error > 0) & (other.size <= other.error)
        error = np.where(np.isinf(infinite.value) & sign_is_open, np.inf, error)
    return rounded(a.value * b.value, error, epsilon)


def wrap(value: Any, dtype: Any) -> Number:
    return Number(np.asarray(value).astype(dtype).astype(np.int64))


def saturate(value: Any, dtype: Any) -> Number:
    limits = np.iinfo(dtype)
    clipped = np.clip(np.nan_to_num(value, nan=0.0), limits.min, limits.max)
    return Number(np.trunc(clipped).astype(np.int64))


def disagrees(actual: Any, expected: Number) -> Any:
    same = (actual == expected.value) | (np.isnan(actual) & np.isnan(expected.value))
    # The reference rounds too, as much as a float64 kernel does.
    close = np.abs(actual - expected.value) <= 2 * expected.error
    return ~(same | close | np.isinf(expected.error))
