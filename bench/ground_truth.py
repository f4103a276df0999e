"""Simulated recordings whose spikes are known, and how well a sorting finds them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from row import Array, Lazy

spikeinterface: Any = Lazy("spikeinterface.core")
generation: Any = Lazy("spikeinterface.generation")

RATE = 30000
MICROVOLTS_PER_COUNT = 0.195
# The limits of SpikeInterface's comparison. Spikes 0.4 ms apart are the same,
# and the others are accuracies.
SAME_SPIKE = 12
WELL_SORTED = 0.8
PAIRED = 0.5
FALSE_UNIT = 0.2


@dataclass(frozen=True)
class Trains:
    """Each spike's sample and unit, in order of time."""

    samples: Array
    units: Array

    @classmethod
    def load(cls, path: Path) -> "Trains":
        with np.load(path) as arrays:
            return cls(arrays["samples"], arrays["units"])

    def save(self, path: Path) -> None:
        np.savez(path, samples=self.samples, units=self.units)


@dataclass(frozen=True)
class Simulation:
    channels: int
    units: int
    seconds: int
    drifting: bool = False

    def generate(self, seed: int) -> tuple[Any, Any]:
        """SpikeInterface's recording in microvolts, and its sorting."""
        if not self.drifting:
            recording, truth = spikeinterface.generate_ground_truth_recording(
                durations=[float(self.seconds)],
                sampling_frequency=float(RATE),
                num_channels=self.channels,
                num_units=self.units,
                seed=seed,
            )
            return recording, truth
        # A piece of a Neuropixels 2.0, which goes 40 um down and up again.
        zigzag = {
            "drift_mode": "zigzag",
            "non_rigid_gradient": None,
            "period_s": self.seconds,
        }
        _, recording, truth = generation.generate_drifting_recording(
            num_units=self.units,
            duration=float(self.seconds),
            sampling_frequency=float(RATE),
            generate_probe_kwargs={
                "num_columns": 2,
                "num_contact_per_column": self.channels // 2,
                "xpitch": 32,
                "ypitch": 15,
            },
            generate_displacement_vector_kwargs={
                "drift_start_um": [0, 20],
                "drift_stop_um": [0, -20],
                "motion_list": [zigzag],
            },
            seed=seed,
        )
        return recording, truth

    def write(self, folder: Path, seed: int) -> None:
        """recording.bin as int16, probe.json as Kilosort's, and lastly truth.npz."""
        recording, truth = self.generate(seed)
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "recording.bin").open("wb") as file:
            for start in range(0, self.seconds * RATE, RATE):
                counts = recording.get_traces(0, start, start + RATE)
                counts = np.rint(counts / MICROVOLTS_PER_COUNT)
                counts.clip(-32768, 32767).astype(np.int16).tofile(file)
        x, y = recording.get_channel_locations().T.tolist()
        probe = {
            "chanMap": list(range(self.channels)),
            "xc": x,
            "yc": y,
            "kcoords": [0] * self.channels,
            "n_chan": self.channels,
        }
        (folder / "probe.json").write_text(json.dumps(probe) + "\n")
        spikes = truth.to_spike_vector()
        Trains(spikes["sample_index"], spikes["unit_index"]).save(folder / "truth.npz")


SIMULATIONS = {
    "32": Simulation(32, 20, 120),
    "384": Simulation(384, 200, 60),
    "drifting": Simulation(64, 40, 120, drifting=True),
}


def count_matches(first: Trains, second: Trains) -> Array:
    """[first's units, second's units]: the spikes that both have, each used once."""
    low = np.searchsorted(second.samples, first.samples - SAME_SPIKE)
    near = np.searchsorted(second.samples, first.samples + SAME_SPIKE, "right") - low
    i = np.repeat(np.arange(len(near)), near)
    j = np.arange(len(i)) - np.repeat(np.cumsum(near) - near - low, near)
    shape = (first.units.max() + 1, second.units.max() + 1)
    pairs = np.ravel_multi_index((first.units[i], second.units[j]), shape)
    size = shape[0] * shape[1]
    counts = (
        np.bincount(np.unique(spike * size + pairs) % size, minlength=size)
        for spike in (i, j)
    )
    matches: Array = np.minimum(*counts).reshape(shape)
    return matches


def score(truth: Trains, found: Trains) -> dict[str, float]:
    """Units are paired one to one, and a true unit without a pair scores 0."""
    matches = count_matches(truth, found)
    sizes = np.bincount(found.units)
    accuracy = matches / (np.bincount(truth.units)[:, None] + sizes - matches)
    eligible = np.where(accuracy >= PAIRED, accuracy, 0)
    paired = eligible[linear_sum_assignment(eligible, maximize=True)]
    return {
        "well_sorted": int(np.sum(paired >= WELL_SORTED)),
        "true_units": len(accuracy),
        "mean_accuracy": float(paired.sum() / len(accuracy)),
        "false_units": int(np.sum(accuracy.max(0)[sizes > 0] < FALSE_UNIT)),
        "found_units": int(np.count_nonzero(sizes)),
    }


def share_found(first: Trains, second: Trains) -> float:
    """The share of `first`'s spikes that are in the unit most like theirs."""
    return float(count_matches(first, second).max(1).sum() / len(first.samples))
