"""Signal processing on any CPU or GPU, with the names of NumPy and SciPy.

Every call takes NumPy, PyTorch, CuPy or dspk arrays, and returns the kind that
it was given. It runs where the data lies, unless `device=` names another place.
"""

from . import signal
from ._arrays import asarray, empty, zeros
from ._devices import (
    DeviceInfo,
    Event,
    devices,
    set_thread_limit,
    set_tuning_mode,
    synchronize,
    thread_limit,
    trim_memory,
    tuning_mode,
)
from ._native import Array, __version__
from ._packs import CompileError, Kernel, Pack, compile, load
from ._pipeline import LivePipeline, Pipeline
from ._recording import Probe, Recording, open, read_probe

__all__ = [
    "Array",
    "CompileError",
    "DeviceInfo",
    "Event",
    "Kernel",
    "LivePipeline",
    "Pack",
    "Pipeline",
    "Probe",
    "Recording",
    "__version__",
    "asarray",
    "compile",
    "devices",
    "empty",
    "load",
    "open",
    "read_probe",
    "set_thread_limit",
    "set_tuning_mode",
    "signal",
    "synchronize",
    "thread_limit",
    "trim_memory",
    "tuning_mode",
    "zeros",
]
