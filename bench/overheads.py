"""The rows that measure the runtime and the tuner, not a kernel."""

import os
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

from bridge import Device, Dspk
from report import Result
from timing import median_ms, wall_ms

LIMIT = "limit"


class Overheads:
    """Each method gives one row, or None where the row does not apply."""

    def __init__(
        self, dspk: Dspk, device: Device, scratch: Path, workloads: list[Result]
    ) -> None:
        self.dspk, self.device, self.scratch = dspk, device, scratch
        self.workloads = workloads

    def figures(self, name: str) -> list[float]:
        return [row.details[name] for row in self.workloads if name in row.details]

    def runtime_size(self, row: str) -> Result:
        """The whole runtime as a stripped shared library."""
        size = (self.dspk.folder / "libdspk-whole-runtime.so").stat().st_size / 1e6
        result = Result(row, self.device.name, None, "2 MB", target=1, ratio=2 / size)
        result.details = {"megabytes": size}
        return result

    def launch_overhead(self, row: str) -> Result:
        """Over cuLaunchKernel, or on the CPU over a function call.

        Other drivers' figure is the whole launch, which has no target.
        """
        self.dspk.configure(tune=True)
        ours_ms, raw_ms = self.dspk.time_pair_ms("timeLaunch", self.device)
        if self.device.driver not in ("cpu", "cuda"):
            return Result(row, self.device.name, ours_ms)
        # Noise can put the difference below the clock's resolution.
        extra_ms = max(ours_ms - raw_ms, 1e-6)
        result = Result(row, self.device.name, extra_ms, LIMIT, 0.002, 1)
        result.details = {"launch_ms": ours_ms, "raw_ms": raw_ms}
        return result

    def first_result(self, row: str) -> Result:
        """A whole process that filters on the CPU, once its caches are warm."""
        program = self.dspk.folder / "first-result"
        environment = os.environ | {"DSPK_CACHE_DIR": str(self.scratch / row)}
        ms = median_ms(
            lambda: wall_ms(lambda: subprocess.check_call(program, env=environment))
        )
        return Result(row, "cpu", ms, LIMIT, 20, 1)

    def replay(self, row: str) -> Result:
        self.dspk.configure(tune=True)
        ms, separate_ms = self.dspk.time_pair_ms("timeReplay", self.device)
        return Result(row, self.device.name, ms, "separate launches", separate_ms, 1)

    def tuning_time(self, row: str) -> Result | None:
        """For a class of problem, in the workload that took longest."""
        if not (times_ms := self.figures("tuning_ms")):
            return None
        limit_ms = 2000 if self.device.driver == "cpu" else 1000
        return Result(row, self.device.name, max(times_ms), LIMIT, limit_ms, 1)

    def untuned(self, row: str) -> Result | None:
        """Geometric means over the workloads."""
        if not self.workloads:
            return None
        ms = statistics.geometric_mean(self.figures("untuned_ms"))
        tuned_ms = statistics.geometric_mean(each.ms or 0 for each in self.workloads)
        return Result(row, self.device.name, ms, "dspk tuned", tuned_ms, 1 / 1.3)

    def vulkan_vs_cuda(self, row: str) -> Result | None:
        """Geometric means over the workloads."""
        if not (times_ms := self.figures("cuda_ms")):
            return None
        ms = statistics.geometric_mean(each.ms or 0 for each in self.workloads)
        cuda_ms = statistics.geometric_mean(times_ms)
        return Result(row, self.device.name, ms, "dspk on CUDA", cuda_ms, 0.7)


OVERHEAD_ROWS: dict[str, Callable[[Overheads, str], Result | None]] = {
    "runtime-size": Overheads.runtime_size,
    "launch-overhead": Overheads.launch_overhead,
    "first-result": Overheads.first_result,
    "replay": Overheads.replay,
}

# These summarise whichever workloads ran.
SUMMARY_ROWS: dict[str, Callable[[Overheads, str], Result | None]] = {
    "tuning-time": Overheads.tuning_time,
    "untuned": Overheads.untuned,
    "vulkan-vs-cuda": Overheads.vulkan_vs_cuda,
}
