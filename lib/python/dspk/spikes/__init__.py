"""Spike sorting by Kilosort4's method. `dspk.spikes.stages` has its parts."""

from ._sort import default_parameters, sort
from ._sorting import Sorting, StageTime

__all__ = ["Sorting", "StageTime", "default_parameters", "sort"]
