"""One call in dspk: its threads, its memory, and the device that it runs on."""

import functools
import os
import sys
from typing import Any

import numpy as np

from .. import _native
from .._devices import HOST
from . import _gpu
from ._dispatch import Declined
from ._routes import Route
from ._settings import settings

# joblib sets these in its workers, and scripts set them to share a machine.
_THREAD_VARIABLES = (
    "DSPK_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
)
# A call that takes a core less than this stays on one. Less lets more calls use
# threads, and makes them spend microseconds on finding the script's limits.
_SHORT_SECONDS = 1e-4
# dspk keeps memory for reuse, which NumPy then cannot use. It gives that back before a
# large call unless the last was as large, and after a huge one. Less holds less, and
# takes more page faults.
_LARGE_BYTES, _HUGE_BYTES = 1 << 24, 1 << 27
# Tuning changes the last digits from call to call, which a script does not expect.
_IS_TUNED = bool(os.environ.get("DSPK_TUNE"))

_last_large_bytes = 0


@functools.cache
def _thread_pools(has_sklearn: bool) -> list[Any]:
    """Finding them is slow. BLAS is loaded from the start, and OpenMP with sklearn."""
    return list(sys.modules["threadpoolctl"].ThreadpoolController().lib_controllers)


def _script_limit() -> int:
    """The fewest threads that the script allows BLAS, OpenMP or dspk."""
    most: int = _native.thread_limit()
    if most == 1:
        return 1
    values = (os.environ.get(name, "").partition(",")[0] for name in _THREAD_VARIABLES)
    limits = [int(value) for value in values if value.isdecimal()]
    processes = sys.modules.get("multiprocessing.process")
    if not limits and processes and processes.parent_process():
        # A pool has a worker for each core, since SciPy uses only one.
        return 1
    # Only a script that has imported it can have set limits through it.
    if "threadpoolctl" in sys.modules:
        limits += [pool.num_threads for pool in _thread_pools("sklearn" in sys.modules)]
    return min([most, *filter(None, limits)])


class Job:
    """An adapter's first argument. It must be ended, in the thread that made it."""

    device = "cpu"
    # `workers` or `n_jobs`, which count back from all cores if they are negative.
    most_threads: int | None = None
    _bytes = 0

    def __init__(self, route: Route) -> None:
        self.route = route
        self.why = "faster" if settings.when == "faster" else "as asked"
        self._cap_before = _native.cap_threads(1)
        self._pause = None if _IS_TUNED else _native.TuningPause()

    def run(self, adapter: Any, arguments: dict[str, Any]) -> Any:
        # An overflow in an adapter declines the call, and only the original warns.
        with np.errstate(all="raise", under="ignore"):
            return adapter(self, **arguments)

    def end(self) -> None:
        _native.cap_threads(self._cap_before)
        if self._pause:
            self._pause.end()
        if self._bytes >= _HUGE_BYTES:
            _native.trim_memory(HOST)

    def need_faster(self, condition: Any, reason: str) -> None:
        if not condition and settings.when != "always":
            raise Declined(reason)

    def choose(
        self, data: Any, work: float | None = None, suits_gpu: bool = True
    ) -> str:
        """The fastest device for `work` units, or else one for each element.

        Until this is called, the job has one thread.
        """
        core_seconds = (data.size if work is None else work) * self.route.core_ns / 1e9
        if settings.when == "always" and settings.device != "auto":
            self.device = settings.device
        if core_seconds < _SHORT_SECONDS:
            return self.device
        threads = self._allow_threads()
        self._make_room(data.nbytes)
        may_move = suits_gpu and self.device == "cpu" and settings.device != "cpu"
        if may_move and (gpu := _gpu.if_faster(core_seconds, threads, data.nbytes)):
            self.device, self.why = gpu, "faster than the CPU, with the copies"
        return self.device

    def _allow_threads(self) -> int:
        threads, asked = _script_limit(), self.most_threads
        if asked is not None:
            asked += (os.cpu_count() or 1) + 1 if asked < 0 else 0
            threads = max(min(threads, asked), 1)
        _native.cap_threads(threads)
        return threads

    def _make_room(self, size: int) -> None:
        global _last_large_bytes
        self._bytes = size
        if size >= _LARGE_BYTES and size != _last_large_bytes:
            _last_large_bytes = size
            _native.trim_memory(HOST)
