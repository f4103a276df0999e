"""How long something takes."""

import statistics
import time
from collections.abc import Callable

import dspk

# Runs go on until both minimums are met. Longer steadies the median.
MIN_RUNS = 3
MIN_SECONDS = 0.3
MAX_RUNS = 101
# A run this long is steady enough alone, and more would outlast the row's five minutes.
LONG_RUN_MS = 20000

# Cleared before each run on a GPU: several times any GPU's last cache.
FLUSH_BYTES = 256 << 20

# Where dspk keeps timings, and its compiler and the drivers their code.
CACHES = (
    "DSPK_CACHE_DIR",
    "DSPK_VARIANT_CACHE",
    "CUDA_CACHE_PATH",
    "MESA_SHADER_CACHE_DIR",
    "__GL_SHADER_DISK_CACHE_PATH",
)


def wall_ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def process_ms(work: Callable[[], object]) -> float:
    """The processor's time, which other programs' load changes little."""
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1e3


class DeviceClock:
    """Times dspk's work: on a GPU by events, and with the cache flushed."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.flush = dspk.empty(0 if device == "cpu" else FLUSH_BYTES, "u1", device)

    def run_ms(self, work: Callable[[], object]) -> float:
        if self.device == "cpu":
            return wall_ms(work)
        self.flush._stream.zero(self.flush)
        start = dspk.Event(self.device)
        work()
        return dspk.Event(self.device).seconds_since(start) * 1e3


def median_ms(measure_ms: Callable[[], float]) -> float:
    """The median after a warm-up."""
    measure_ms()
    deadline = time.perf_counter() + MIN_SECONDS
    times: list[float] = []
    while len(times) < MIN_RUNS or (
        len(times) < MAX_RUNS and time.perf_counter() < deadline
    ):
        times.append(measure_ms())
        if times[0] > LONG_RUN_MS:
            break
    return statistics.median(times)
