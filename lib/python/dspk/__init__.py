"""Signal processing on any CPU or GPU, with the names of NumPy and SciPy.

Every call takes NumPy, PyTorch, CuPy or dspk arrays, and returns the kind that
it was given. It runs where the data lies, unless `device=` names another place.
"""

from . import cluster, fft, linalg, signal, spikes
from ._arrays import asarray, empty, zeros
from ._counting import (
    bincount,
    counting_sort,
    dense_to_csr,
    expand,
    flatten_rows,
    histogram,
    repeat,
)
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
from ._indexing import compact, flatnonzero, take, transposed
from ._native import Array, __version__
from ._order import (
    argsort,
    kth_value,
    mad,
    median,
    quantile,
    sort,
    sort_pairs,
    subtract_median,
)
from ._packs import CompileError, Kernel, Pack, compile, load
from ._pipeline import LivePipeline, Pipeline
from ._recording import Probe, Recording, open, read_probe
from ._reduce import argmax, argmin, cumsum, max, mean, min, std, sum, var
from .linalg._covariance import cov
from .linalg._matmul import matmul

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
    "argmax",
    "argmin",
    "argsort",
    "asarray",
    "bincount",
    "cluster",
    "compact",
    "compile",
    "counting_sort",
    "cov",
    "cumsum",
    "dense_to_csr",
    "devices",
    "empty",
    "expand",
    "fft",
    "flatnonzero",
    "flatten_rows",
    "histogram",
    "kth_value",
    "linalg",
    "load",
    "mad",
    "matmul",
    "max",
    "mean",
    "median",
    "min",
    "open",
    "quantile",
    "read_probe",
    "repeat",
    "set_thread_limit",
    "set_tuning_mode",
    "signal",
    "sort",
    "sort_pairs",
    "spikes",
    "std",
    "subtract_median",
    "sum",
    "synchronize",
    "take",
    "thread_limit",
    "transposed",
    "trim_memory",
    "tuning_mode",
    "var",
    "zeros",
]
