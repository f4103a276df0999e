"""One call in dspk: the threads that it may use, and the device that it runs on."""

import functools
import os
import sys
from typing import Any, Self

from .. import _native
from .._devices import HOST
from . import _gpu
from ._dispatch import need
from ._routes import Route
from ._settings import settings

# joblib sets these in its workers, and scripts set them to share a machine.
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# Around a call on so much data, dspk gives back the memory that it keeps for reuse,
# which NumPy could not use. Less holds less, and takes more page faults in a loop.
_LARGE_BYTES = 1 << 24
# Tuning changes the last digits from call to call, which a script does not expect.
_IS_TUNED = bool(os.environ.get("DSPK_TUNE"))


@functools.cache
def _thread_pools(has_sklearn: bool) -> list[Any]:
    """Finding them is slow. BLAS is loaded from the start, and OpenMP with sklearn."""
    return list(sys.modules["threadpoolctl"].ThreadpoolController().lib_controllers)


def _script_limit() -> int:
    """The fewest threads that the script allows BLAS, OpenMP or dspk."""
    limits = [_native.thread_limit()]
    if limits[0] > 1:
        for name in _THREAD_VARIABLES:
            value = os.environ.get(name, "").partition(",")[0]
            limits.append(int(value) if value.isdecimal() else 0)
        # Only a script that has imported it can have set limits through it.
        if "threadpoolctl" in sys.modules:
            pools = _thread_pools("sklearn" in sys.modules)
            limits += [pool.num_threads for pool in pools]
    return int(min(filter(None, limits)))


class Job:
    """An adapter's first argument. As a context, it limits this thread's calls."""

    __slots__ = (
        "_cap_before",
        "_is_large",
        "_pause",
        "_threads",
        "device",
        "route",
        "why",
    )

    def __init__(self, route: Route) -> None:
        self.route, self.device, self._is_large = route, "cpu", False
        self.why = "faster" if settings.when == "faster" else "as asked"

    def __enter__(self) -> Self:
        self._threads = _script_limit()
        self._cap_before = _native.cap_threads(self._threads)
        self._pause = None if _IS_TUNED else _native.TuningPause()
        return self

    def __exit__(self, *_: object) -> None:
        if self._pause:
            self._pause.end()
        if self._is_large:
            _native.trim_memory(HOST)
        _native.cap_threads(self._cap_before)

    def limit_threads(self, count: int | None) -> None:
        """To `workers` or `n_jobs`, which count back from all cores if negative."""
        if count is not None:
            count += (os.cpu_count() or 1) + 1 if count < 0 else 0
            self._threads = max(min(self._threads, count), 1)
            _native.cap_threads(self._threads)

    def need_faster(self, condition: Any, reason: str) -> None:
        need(condition or settings.when == "always", reason)

    def choose(self, data: Any, work: float | None = None) -> str:
        """The fastest device for `work` units, or else one for each element."""
        self._is_large = data.nbytes >= _LARGE_BYTES
        if self._is_large:
            _native.trim_memory(HOST)
        if settings.device == "cpu":
            return self.device
        if settings.when == "always" and settings.device != "auto":
            self.device = settings.device
            return self.device
        core_seconds = (data.size if work is None else work) * self.route.core_ns / 1e9
        if gpu := _gpu.if_faster(core_seconds, self._threads, data.nbytes):
            self.device, self.why = gpu, "faster than the CPU, with the copies"
        return self.device
