"""The rows that measure the runtime and the tuner, not a kernel."""

import functools
import os
import statistics
import subprocess
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np

import dspk
import kernel_calls
import scripts
from dspk import _native
from report import Result
from timing import CACHES, median_ms, wall_ms

LIMIT = "limit"

# The processes that run a short script in each mode, of which the quickest counts.
# More see through more noise, and take longer.
SCRIPT_RUNS = 5


class Overheads:
    """Each method gives one row, or None where the row does not apply."""

    def __init__(
        self, folder: Path, device: str, scratch: Path, workloads: list[Result]
    ) -> None:
        self.folder, self.device, self.workloads = folder, device, workloads
        self.environment = os.environ | {
            "DSPK_CACHE_DIR": str(scratch / "programs"),
            "DSPK_TUNE": "on",
        }

    def measure(self, row: str) -> Result | None:
        if result := (OVERHEAD_ROWS | SUMMARY_ROWS)[row](self, row):
            result.group = "runtime"
        return result

    def time_launches_ms(self, job: str) -> list[float]:
        command = [str(self.folder / "time-launches"), self.device, job]
        environment = self.environment | {"DSPK_NUM_THREADS": "1"}
        output = subprocess.check_output(command, env=environment)
        return [float(seconds) * 1e3 for seconds in output.split()]

    def figures(self, name: str) -> list[float]:
        return [row.details[name] for row in self.workloads if name in row.details]

    def runtime_size(self, row: str) -> Result:
        """The whole runtime as a stripped shared library."""
        size = (self.folder / "libdspk-whole-runtime.so").stat().st_size / 1e6
        result = Result(row, self.device, None, "2 MB", target=1, ratio=2 / size)
        result.details = {"megabytes": size}
        return result

    def launch_overhead(self, row: str) -> Result:
        """Over cuLaunchKernel, or on the CPU over a function call.

        Other drivers' figure is the whole launch, which has no target.
        """
        ours_ms, raw_ms = self.time_launches_ms("launch")
        if not self.device.startswith(("cpu", "cuda")):
            return Result(row, self.device, ours_ms)
        # Noise can put the difference below the clock's resolution.
        extra_ms = max(ours_ms - raw_ms, 1e-6)
        result = Result(row, self.device, extra_ms, LIMIT, 0.002, 1)
        result.details = {"launch_ms": ours_ms, "raw_ms": raw_ms}
        return result

    def python_overhead(self, row: str) -> Result:
        """What the package adds to the C++ call. On the CPU, for NumPy's arrays."""
        inputs = np.ones((8, 2), np.float32), np.ones(2, np.float32)
        x, h = (dspk.asarray(array, device=self.device) for array in inputs)
        given = inputs if self.device == "cpu" else (x, h)
        bare = x._stream, x.T, h, _native.Mode.valid, None, _native.FirMethod.direct

        def each_ms(call: Callable[[], object]) -> float:
            def measure_ms() -> float:
                dspk.synchronize(self.device)
                return timeit.timeit(call, number=100) * 10

            return median_ms(measure_ms)

        whole_ms = each_ms(
            lambda: dspk.signal.fir(given[0], given[1], "valid", device=self.device)
        )
        extra_ms = whole_ms - each_ms(lambda: _native.fir(*bare))
        result = Result(row, self.device, extra_ms, LIMIT, 0.02, 1)
        result.details = {"call_ms": whole_ms}
        return result

    def first_result(self, row: str) -> Result:
        """A whole process that filters on the CPU, once its caches are warm."""
        program = self.folder / "first-result"
        ms = median_ms(
            lambda: wall_ms(
                lambda: subprocess.check_call(program, env=self.environment)
            )
        )
        return Result(row, self.device, ms, LIMIT, 20, 1)

    def kernel_first_call(self, row: str) -> Result:
        return Result(row, self.device, self.kernel_starts_ms[0], LIMIT, 2000, 1)

    def kernel_later_process(self, row: str) -> Result:
        return Result(row, self.device, self.kernel_starts_ms[1], LIMIT, 50, 1)

    @functools.cached_property
    def kernel_starts_ms(self) -> tuple[float, float]:
        return kernel_calls.starts_ms(self.device)

    def kernel_warm_call(self, row: str) -> Result:
        """What a call adds to its launch, for the slowest kind of array."""
        calls, launch_ms = kernel_calls.warm_calls_ms(self.device)
        extra_ms = max(calls.values()) - launch_ms
        result = Result(row, self.device, extra_ms, LIMIT, 0.01, 1)
        result.details = calls | {"launch_ms": launch_ms}
        return result

    def replay(self, row: str) -> Result:
        ms, separate_ms = self.time_launches_ms("replay")
        return Result(row, self.device, ms, "separate launches", separate_ms, 1)

    def short_script(self, row: str) -> Result:
        """The drivers' caches stay warm, since compiling would hide the tuner."""
        runs = [
            scripts.measure(row, self.device, mode, ["DSPK_CACHE_DIR"])
            for mode in ("off", "auto") * SCRIPT_RUNS
        ]
        untuned, auto = (min(runs[i::2], key=lambda run: run["ms"]) for i in (0, 1))
        result = Result(
            row, self.device, auto["ms"], "untuned", untuned["ms"], 1 / 1.25
        )
        result.details = {
            "over_untuned": auto["ms"] / untuned["ms"],
            "tuned_classes": max(run["tuned_classes"] for run in runs),
        }
        return result

    def long_loop(self, row: str) -> Result:
        """A step at the end of a minute that starts with every cache cold."""
        figures = scripts.measure(row, self.device, "auto", CACHES)
        ms, tuned_ms = figures["ms"], figures["tuned_ms"]
        result = Result(row, self.device, ms, "tuned", tuned_ms, 1 / 1.05)
        result.details = {
            "end_over_tuned": ms / tuned_ms,
            "whole_over_tuned": figures["whole_ms"] / tuned_ms,
            "untuned_over_tuned": figures["untuned_ms"] / tuned_ms,
        }
        return result

    def tuning_time(self, row: str) -> Result | None:
        """For a class of problem, in the workload that took longest."""
        if not (times_ms := self.figures("tuning_ms")):
            return None
        limit_ms = 2000 if self.device == "cpu" else 1000
        return Result(row, self.device, max(times_ms), LIMIT, limit_ms, 1)

    def untuned(self, row: str) -> Result | None:
        """Geometric means over the workloads."""
        if not self.workloads:
            return None
        ms = statistics.geometric_mean(self.figures("untuned_ms"))
        tuned_ms = statistics.geometric_mean(each.ms or 0 for each in self.workloads)
        return Result(row, self.device, ms, "dspk tuned", tuned_ms, 1 / 1.3)

    def vulkan_vs_cuda(self, row: str) -> Result | None:
        """Geometric means over the workloads."""
        if not (times_ms := self.figures("cuda_ms")):
            return None
        ms = statistics.geometric_mean(each.ms or 0 for each in self.workloads)
        cuda_ms = statistics.geometric_mean(times_ms)
        return Result(row, self.device, ms, "dspk on CUDA", cuda_ms, 0.7)


OVERHEAD_ROWS: dict[str, Callable[[Overheads, str], Result | None]] = {
    "runtime-size": Overheads.runtime_size,
    "launch-overhead": Overheads.launch_overhead,
    "python-overhead": Overheads.python_overhead,
    "first-result": Overheads.first_result,
    "kernel-first-call": Overheads.kernel_first_call,
    "kernel-later-process": Overheads.kernel_later_process,
    "kernel-warm-call": Overheads.kernel_warm_call,
    "replay": Overheads.replay,
    "small-shapes": Overheads.short_script,
    "everyday-calls": Overheads.short_script,
    "long-loop": Overheads.long_loop,
}

# These summarise whichever workloads ran.
SUMMARY_ROWS: dict[str, Callable[[Overheads, str], Result | None]] = {
    "tuning-time": Overheads.tuning_time,
    "untuned": Overheads.untuned,
    "vulkan-vs-cuda": Overheads.vulkan_vs_cuda,
}
