"""How, where and from what source a run was made."""

import datetime
import functools
import importlib.metadata
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import dspk

# The distributions whose versions move the peers' times.
PEERS = (
    *("numpy", "scipy", "scikit-learn", "spikeinterface", "kilosort", "faiss-cpu"),
    *("fast_hdbscan", "halide", "cupy-cuda12x", "cupy-cuda13x", "torch", "triton"),
    *("bottleneck", "soxr", "pyfftw"),
)


def find_commit() -> str | None:
    """None outside a checkout."""
    command = ["git", "-C", str(Path(__file__).parent), "describe", "--always"]
    try:
        return subprocess.check_output(
            [*command, "--dirty", "--exclude=*"], text=True, stderr=subprocess.DEVNULL
        ).strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def find_versions() -> dict[str, str]:
    return {
        name: found.version
        for name in PEERS
        for found in importlib.metadata.distributions(name=name)
    }


@functools.cache
def describe_run(device: str) -> dict[str, Any]:
    info = next(info for info in dspk.devices() if info.name == device)
    # Without their folders, paths are the same on every machine.
    script, *arguments = (re.sub(r"[^=]*/", "", word) for word in sys.argv)
    return {
        "command": shlex.join([f"bench/{script}", *arguments]),
        "commit": find_commit(),
        "date": datetime.date.today().isoformat(),
        "hardware": {
            "driver": device.partition(":")[0],
            "driver_version": info.driver_version,
            "model": info.model,
            "target": info.target,
            "units": info.units,
        },
        "versions": find_versions(),
    }
