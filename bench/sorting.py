"""Sorts one simulated recording, and scores the result against its true spikes."""

import argparse
import importlib.util
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import dspk
import dspk.spikes
from ground_truth import RATE, SIMULATIONS, Trains, score, share_found
from report import Result, print_heading, print_result, write_json

NAME = "spike-sort"
SEED = 42
TARGET = 10
# Kilosort 4.1.5 on the 384-channel recording and an H200.
GPU_PEER_MS = 66000
# Its well-sorted units, mean accuracy and false units at SEED. Of the 207 units
# that it found in the larger recording, those beyond the true 200 count as false.
KILOSORT_SCORES = {"32": (15, 0.746, 2), "384": (170, 0.853, 207 - 200)}
# The least share of one device's spikes that another must find.
AGREEMENT = 0.99
# Timed sorts on a GPU, after a warm-up. The CPU has time for one.
GPU_RUNS = 3


@dataclass(frozen=True)
class Case:
    """A recording, the folder that it is kept in, and how it is sorted."""

    name: str
    root: Path
    seed: int = SEED
    nblocks: int = 0

    @property
    def folder(self) -> Path:
        return self.root / f"{self.name}-{self.seed}"

    def truth(self) -> Trains:
        """Generates the recording, unless it is there."""
        if not (self.folder / "truth.npz").exists():
            SIMULATIONS[self.name].write(self.folder, self.seed)
        return Trains.load(self.folder / "truth.npz")

    def sort(self, device: str) -> tuple[Trains, dict[str, float]]:
        """The spikes, and the time in all and by stage."""
        wall, cpu = time.perf_counter(), time.process_time()
        recording = dspk.open(
            self.folder / "recording.bin",
            probe=self.folder / "probe.json",
            channels=SIMULATIONS[self.name].channels,
            dtype=np.int16,
            rate=RATE,
        )
        with tempfile.TemporaryDirectory(dir=self.root) as output:
            found = dspk.spikes.sort(
                recording, output, device=device, nblocks=self.nblocks
            )
        seconds = {
            "wall": time.perf_counter() - wall,
            "cpu": time.process_time() - cpu,
            **{each.stage.replace(" ", "_"): each.seconds for each in found.times},
        }
        times = {f"{name}_ms": 1000 * value for name, value in seconds.items()}
        return Trains(found.samples, found.units), times

    def run_kilosort(self, python: str) -> tuple[Trains, float, float]:
        """The spikes, and the wall and CPU times in ms."""
        script = Path(__file__).with_name("run_kilosort.py")
        flags = [f"--rate={RATE}", f"--nblocks={self.nblocks}"]
        subprocess.run([python, script, self.folder, *flags], check=True)
        path = self.folder / "kilosort.npz"
        with np.load(path) as run:
            wall, cpu = float(run["seconds"]), float(run["cpu_seconds"])
        return Trains.load(path), 1000 * wall, 1000 * cpu


def check_scores(case: Case, scores: dict[str, float]) -> None:
    if case.seed != SEED or case.nblocks or case.name not in KILOSORT_SCORES:
        return
    well_sorted, accuracy, false_units = KILOSORT_SCORES[case.name]
    if (
        scores["well_sorted"] < well_sorted - 1
        or scores["mean_accuracy"] < accuracy - 0.01
        or scores["false_units"] > false_units + 2
    ):
        raise ValueError(f"the sorting is worse than Kilosort's: {scores}")


def measure_case(
    case: Case,
    device: str,
    *,
    warm: bool = True,
    kilosort: str | None = None,
    against: str | None = None,
) -> Result:
    """`kilosort` is a Python that has it, and `against` another device."""
    truth, on_cpu = case.truth(), device == "cpu"
    dspk.set_thread_limit(1 if on_cpu else None)
    dspk.set_tuning_mode("on" if warm else "off")
    if warm:
        case.sort(device)
    runs = [case.sort(device) for _ in range(GPU_RUNS if warm and not on_cpu else 1)]
    dspk.set_thread_limit(None)
    ms = statistics.median_low(times["wall_ms"] for _, times in runs)
    found, times = next(run for run in runs if run[1]["wall_ms"] == ms)
    del times["wall_ms"]
    details = score(truth, found) | times
    if against:
        details["agreement"] = share_found(case.sort(against)[0], found)

    peer, peer_ms = "Kilosort", None
    if kilosort:
        theirs, peer_ms, details["kilosort_cpu_ms"] = case.run_kilosort(kilosort)
        details |= {f"kilosort_{k}": v for k, v in score(truth, theirs).items()}
    elif case.name == "384" and not on_cpu:
        peer, peer_ms = "Kilosort's 66 s", GPU_PEER_MS
    target = None if device.startswith("vulkan") else TARGET
    return Result(NAME, device, ms, peer, peer_ms, target, None, details)


def check(case: Case, result: Result) -> None:
    check_scores(case, result.details)
    if (share := result.details.get("agreement", 1)) < AGREEMENT:
        raise ValueError(f"only {share:.2%} of the other device's spikes are found")


def measure(device: dspk.DeviceInfo, scratch: Path, cuda: str | None) -> Result:
    """The benchmark's row. `cuda` is a Vulkan device's GPU through CUDA."""
    case = Case("32" if device.name == "cpu" or device.software else "384", scratch)
    kilosort = None
    if device.name == "cpu":
        if importlib.util.find_spec("kilosort"):
            kilosort = sys.executable
        else:
            print(f"{NAME}: no peer, since Kilosort is missing", file=sys.stderr)
    result = measure_case(case, device.name, kilosort=kilosort, against=cuda)
    check(case, result)
    return result


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("recording", choices=SIMULATIONS)
    add("--seed", type=int, default=SEED)
    add("--nblocks", type=int, default=0, help="1 or more corrects drift")
    add("--device", default="auto", help="default: a GPU, else cpu")
    add("--against", metavar="DEVICE", help="also compare with this device's spikes")
    add("--kilosort", metavar="PYTHON", help="also run that interpreter's Kilosort")
    add("--once", action="store_true", help="no warm-up and no tuning")
    add("--keep", type=Path, metavar="FOLDER", help="where recordings are reused")
    add("--json", type=Path, help="also write the result here")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    device = dspk.empty(0, "u1", options.device).device
    with tempfile.TemporaryDirectory(prefix="dspk-bench-") as scratch:
        root = options.keep or Path(scratch)
        case = Case(options.recording, root, options.seed, options.nblocks)
        result = measure_case(
            case,
            device,
            warm=not options.once,
            kilosort=options.kilosort,
            against=options.against,
        )
    print_heading()
    print_result(result)
    if options.json:
        write_json(options.json, [result])
    check(case, result)


if __name__ == "__main__":
    try:
        main()
    except (OSError, RuntimeError, ValueError, subprocess.SubprocessError) as failure:
        sys.exit(f"bench: error: {failure}")
