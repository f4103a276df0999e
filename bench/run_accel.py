"""Runs the scripts in bench/unchanged with and without dspk.accel, and compares them.

It fails if their results differ, or a target is missed. The time in calls is that of
all the calls that dspk.accel sees, whether it takes them or not, as --profile sums it.
With --clock cpu, times are summed over all threads, which suits a busy machine.
"""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SCRIPTS = {
    path.stem: path for path in sorted(Path(__file__).parent.glob("unchanged/*.py"))
}
Times = dict[str, float]
LEAST_GAIN, MOST_TINY_LOSS = 3, 0.05
# Of each result's peak, by its type. Integers must be equal.
TOLERANCES = {"d": 1e-9, "f": 1e-5}


def run(script: Path, output: Path, *options: str) -> tuple[Times, str]:
    """How long it took, and what it said."""
    prefix = ["-m", "dspk.accel", *options] if options else []
    start = time.perf_counter()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [sys.executable, *prefix, script, output], stderr=subprocess.PIPE, text=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        sys.exit(done.stderr)
    cpu = sum(after[:2]) - sum(before[:2])
    return {"wall": time.perf_counter() - start, "cpu": cpu}, done.stderr


def in_calls(profile: str) -> Times:
    wall, cpu = re.findall(r"calls took ([\d.]+) s \(([\d.]+)", profile)[-1]
    return {"wall": float(wall), "cpu": float(cpu)}


def difference(expected: Path, got: Path) -> tuple[float, bool]:
    """The largest, as a share of its result's peak, and whether all are tolerated."""
    worst, is_same = 0.0, True
    with np.load(expected) as theirs, np.load(got) as ours:
        for name, old in theirs.items():
            new = ours[name]
            if (new.dtype, new.shape) != (old.dtype, old.shape):
                return np.inf, False
            error = float(np.abs(new - old).max() / np.abs(old).max())
            is_same &= error <= TOLERANCES.get(old.dtype.char, 0)
            worst = max(worst, error)
    return worst, is_same


def compare(name: str, folder: Path, options: argparse.Namespace) -> bool:
    script, expected, got = SCRIPTS[name], folder / "theirs.npz", folder / "ours.npz"
    device, clock = ("--device", options.device), options.clock
    plain, accelerated, before, after = [], [], [], []
    for _ in range(options.repeats):
        plain.append(run(script, expected)[0][clock])
        accelerated.append(run(script, got, *device)[0][clock])
        if name != "tiny":
            before.append(run(script, folder / "_", "--profile", "--when", "never")[1])
            after.append(run(script, folder / "_", "--profile", *device)[1])
    error, is_same = difference(expected, got)
    old, new = min(plain), min(accelerated)
    line = f"{name}: results within {error:.1e}; the script took {old:.2f} s, then "
    line += f"{new:.2f} s ({new / old - 1:+.1%})"
    is_met = new / old - 1 <= MOST_TINY_LOSS
    if before:
        profiles = [
            min(runs, key=lambda p: in_calls(p)[clock]) for runs in (before, after)
        ]
        if options.profile:
            print(*profiles, sep="\n")
        old, new = (in_calls(profile)[clock] for profile in profiles)
        line += f"; the calls took {old:.2f} s, then {new:.2f} s ({old / new:.1f}x)"
        is_met = old / new >= LEAST_GAIN
    print(line + "; DIFFERENT" * (not is_same) + "; MISSED" * (not is_met), flush=True)
    return is_same and is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scripts", nargs="+", choices=SCRIPTS, default=list(SCRIPTS))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--clock", choices=("wall", "cpu"), default="wall")
    parser.add_argument("--repeats", type=int, default=3, help="the best one counts")
    parser.add_argument("--profile", action="store_true", help="show the profiles")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        passed = [compare(name, Path(folder), options) for name in options.scripts]
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
