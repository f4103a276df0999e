"""Sorts a simulation's folder with Kilosort, on one thread and as a black box.

It leaves kilosort.npz there, with the spikes and the time taken. It needs only
Kilosort, which may so have an interpreter of its own.
"""

import os

for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"

import argparse
import importlib
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

kilosort: Any = importlib.import_module("kilosort")
# Kilosort 4.1.5 draws a plot with this function, which NumPy 2.4 removed.
vars(np).setdefault("in1d", np.isin)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rate", type=float, required=True)
    parser.add_argument("--nblocks", type=int, default=0)
    options = parser.parse_args()
    probe = json.loads((options.folder / "probe.json").read_text())
    settings = {
        "n_chan_bin": probe["n_chan"],
        "fs": options.rate,
        "nblocks": options.nblocks,
    }
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as results:
        wall, cpu = time.perf_counter(), time.process_time()
        kilosort.run_kilosort(
            settings,
            probe=kilosort.io.load_probe(options.folder / "probe.json"),
            filename=options.folder / "recording.bin",
            results_dir=results,
            device=torch.device("cpu"),
        )
        np.savez(
            options.folder / "kilosort.npz",
            seconds=time.perf_counter() - wall,
            cpu_seconds=time.process_time() - cpu,
            samples=np.load(Path(results, "spike_times.npy")),
            units=np.load(Path(results, "spike_clusters.npy")),
        )


if __name__ == "__main__":
    main()
