"""Calls one row in a process that has done nothing else, for its time and memory."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import dspk
from rows import ROWS
from timing import CACHES, wall_ms
from workloads import Problem


def measure(problem: Problem, device: str, mode: str, folder: Path) -> dict[str, float]:
    """The caches are in `folder`, so they are warm when it is given again."""
    np.savez(folder / "inputs.npz", *problem.inputs)
    environment = os.environ | dict.fromkeys(CACHES, str(folder)) | {"DSPK_TUNE": mode}
    command = [sys.executable, __file__, problem.row.name, device, str(folder)]
    figures: dict[str, float] = json.loads(
        subprocess.check_output(command, env=environment)
    )
    result = np.load(folder / "result.npy")
    figures["error"] = problem.check([result], problem.row.tolerance)
    figures["data_mb"] = sum(a.nbytes for a in (*problem.inputs, result)) / 1e6
    return figures


def resident_mb(field: str) -> float | None:
    """Some sandboxes lack the peak. getrusage's would count the parent's too."""
    for line in Path("/proc/self/status").read_text().splitlines():
        if line.startswith(f"{field}:"):
            return int(line.split()[1]) * 1024 / 1e6
    return None


def main(name: str, device: str, folder: Path) -> None:
    row = next(row for row in ROWS if row.name == name)
    dspk.set_thread_limit(1)
    dspk.synchronize(device)
    before_mb = resident_mb("VmRSS")
    with np.load(folder / "inputs.npz") as arrays:
        inputs = [dspk.asarray(array, device=device) for array in arrays.values()]
    dspk.synchronize(device)
    results = []

    def call() -> None:
        results.append(row.call(*inputs))
        dspk.synchronize(device)

    figures = {"first_ms": wall_ms(call)}
    if before_mb and (peak_mb := resident_mb("VmHWM")):
        figures["host_mb"] = peak_mb - before_mb
    np.save(folder / "result.npy", results.pop().numpy())
    figures["second_ms"] = wall_ms(call)
    print(json.dumps(figures))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
