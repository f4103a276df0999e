"""Filters and windows, as in scipy.signal."""

from ._fir import fir, fir_bank, lfilter
from ._power import moving_power

__all__ = [
    "fir",
    "fir_bank",
    "lfilter",
    "moving_power",
]
