"""The rule for a GPU: it must save time after the copies, and repay being opened."""

import functools
import os
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .. import _native
from .._arrays import asarray
from .._devices import devices
from ..cluster import silhouette_samples
from ._settings import settings


class Speed(NamedTuple):
    # How many of the CPU's cores it is worth.
    cores: float
    # Of data, which goes there while as much comes back.
    bytes_per_second: float


# What is assumed of a GPU before it is opened and timed. More opens one sooner.
EXPECTED = Speed(cores=100, bytes_per_second=4e9)
# Launches and waits, in each call. Less sends smaller calls.
CALL_SECONDS = 5e-4
# Loading the driver, and timing the GPU. None is looked for until it would have saved
# so much, so that a script loses at most this against the better choice.
OPENING_SECONDS = 1.0
# The rows of the tables that time a core and a GPU, and the bytes that time the
# copies. More is more exact, and takes longer.
_CORE_ROWS, _GPU_ROWS, _COLUMNS, _COPIED_BYTES = 2048, 16384, 16, 1 << 24

_forgone_seconds = 0.0
_opened_by: int | None = None


def _seconds(call: Callable[[], object]) -> float:
    """The first call loads code, and is not counted."""
    call()
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _measure(device: str) -> Speed:
    def per_pair(rows: int, where: str) -> float:
        points = np.sin(np.arange(rows * _COLUMNS)).reshape(rows, _COLUMNS)
        labels = np.arange(rows) % 2
        run = functools.partial(silhouette_samples, points, labels, device=where)
        return _seconds(run) / rows**2

    block = np.ones(_COPIED_BYTES, np.uint8)
    copying = _seconds(lambda: asarray(block, device=device).numpy())
    cores = per_pair(_CORE_ROWS, "cpu") / per_pair(_GPU_ROWS, device)
    return Speed(cores, _COPIED_BYTES / copying)


@functools.cache
def _open(wanted: str) -> tuple[str, Speed] | None:
    """The GPU's name and its speed. None if there is none that can take float64."""
    before = _native.cap_threads(1)
    try:
        found = (d.name for d in devices() if d.name != "cpu" and not d.software)
        name = next(found, None) if wanted == "auto" else wanted
        return (name, _measure(name)) if name else None
    except (RuntimeError, MemoryError):
        return None
    finally:
        _native.cap_threads(before)


def _saving(speed: Speed, core_seconds: float, threads: int, size: int) -> float:
    on_gpu = CALL_SECONDS + size / speed.bytes_per_second + core_seconds / speed.cores
    return core_seconds / threads - on_gpu


def if_faster(core_seconds: float, threads: int, size: int) -> str | None:
    """The GPU, if it beats so many threads at a call on `size` bytes."""
    global _forgone_seconds, _opened_by
    if _opened_by is None:
        _forgone_seconds += max(_saving(EXPECTED, core_seconds, threads, size), 0)
        if _forgone_seconds < OPENING_SECONDS:
            return None
        _opened_by = os.getpid()
    # A forked child cannot use its parent's GPU.
    if _opened_by != os.getpid() or not (gpu := _open(settings.device)):
        return None
    name, speed = gpu
    return name if _saving(speed, core_seconds, threads, size) > 0 else None
