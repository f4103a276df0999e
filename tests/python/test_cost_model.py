"""bench/run_model.py, which compares the cost model's choices with a search's."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import dspk

SCRIPT = Path(__file__).parents[2] / "bench" / "run_model.py"
BUILD = Path(dspk.__file__).parents[2]


@pytest.mark.skipif(not (BUILD / "bin/dspk-tune").exists(), reason="needs dspk-tune")
def test_packs_are_timed_without_the_package(tmp_path):
    command = [sys.executable, SCRIPT, "--folder", tmp_path, "--device", "cpu"]
    making = [
        "record",
        "compile",
        "--build",
        BUILD,
        "--calls",
        "matmul",
        "--cases",
        "1",
    ]
    making += ["--elements", "1e5", "--kernels", "matmul", "--types", "f64"]
    subprocess.run(
        [*command, *making, "--sample", "1", "--candidates", "2"], check=True
    )

    timing = ["time", "--budget", "2", "--json", tmp_path / "results.json"]
    subprocess.run([*command, *timing], env=os.environ | {"PYTHONPATH": ""}, check=True)
    (result,) = json.loads((tmp_path / "results.json").read_text())
    assert (result["problem"]["kernel"], result["problem"]["types"]) == (
        "matmul",
        "f64",
    )
    assert result["first"] and result["timed"] > 1 and not result["faults"]
    assert result["ratio"] == result["first_ms"] / result["best_ms"] >= 1
