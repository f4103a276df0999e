"""The ten algorithms of docs/examples/algorithms: their shapes and their inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Shape = tuple[int, ...]
# A drawn size is at most this many times larger or smaller than a fixed one.
SPREAD = 2.0


@dataclass(frozen=True)
class Problem:
    """A kernel's arguments, which it takes in this order."""

    inputs: list[Any]
    outputs: list[Any]
    numbers: dict[str, Any]


@dataclass(frozen=True)
class Algorithm:
    make: Callable[..., Problem]
    sizes: str
    on_cpu: tuple[Shape, Shape]
    on_gpu: tuple[Shape, Shape]
    # Of the error's norm, relative to that of the result.
    tolerance: float = 1e-4

    @property
    def name(self) -> str:
        return self.make.__name__

    def shapes(self, on_gpu: bool, seed: int | None) -> list[Shape]:
        fixed = self.on_gpu if on_gpu else self.on_cpu
        if seed is None:
            return list(fixed)
        rng = np.random.default_rng([seed, *self.name.encode()])
        return [
            tuple(round(size * SPREAD ** rng.uniform(-1, 1)) for size in shape)
            for shape in fixed
        ]


def noise(*shape: int) -> Any:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def uniform(low: float, high: float, *shape: int) -> Any:
    return np.random.default_rng([1, *shape]).uniform(low, high, shape).astype("f4")


def zeros(*shape: int, dtype: str = "f4") -> Any:
    return np.zeros(shape, dtype)


def backproject(angles: int, detectors: int, side: int) -> Problem:
    directions = np.exp(1j * np.pi * np.arange(angles) / angles).astype("c8")
    return Problem([noise(angles, detectors), directions], [zeros(side, side)], {})


def goertzel(rows: int, samples: int, tones: int) -> Problem:
    inputs = [noise(rows, samples), uniform(0.05, 0.45, tones)]
    return Problem(inputs, [zeros(rows, tones, dtype="c8")], {})


def gridding(samples: int, side: int) -> Problem:
    values, places = noise(2 * samples), uniform(0, side, 2 * samples)
    grid = zeros(side, side, dtype="c8")
    return Problem([values.view("c8"), places.view("c8")], [grid], {"width": 0.8})


def lms(samples: int, channels: int, taps: int) -> Problem:
    x = noise(samples, channels)
    wanted = np.roll(x, 2, axis=0) + uniform(-0.5, 0.5, samples, channels)
    outputs = [zeros(taps, channels), zeros(samples, channels)]
    return Problem([x, wanted], outputs, {"rate": 0.005})


def lomb_scargle(samples: int, frequencies: int) -> Problem:
    omega = np.linspace(0.1, 10, frequencies, dtype="f4")
    times = np.sort(uniform(0, 100, samples))
    return Problem([times, noise(samples), omega], [zeros(frequencies)], {})


def warping(first: int, second: int, pairs: int) -> Problem:
    inputs = [noise(first, pairs), uniform(-2, 2, second, pairs)]
    return Problem(inputs, [zeros(pairs)], {})


def beamform(sensors: int, samples: int, beams: int, reach: int) -> Problem:
    inputs = [noise(sensors, samples), uniform(0, reach, beams, sensors)]
    return Problem(inputs, [zeros(beams, samples - reach)], {"reach": reach})


def cfar(rows: int, gates: int, train: int, guard: int) -> Problem:
    numbers = {"train": train, "guard": guard, "factor": 3.0}
    return Problem([noise(rows, gates) ** 2], [zeros(rows, gates, dtype="u1")], numbers)


def estep(points: int, columns: int, components: int) -> Problem:
    model = [noise(columns, components), uniform(0.5, 1.5, columns, components)]
    inputs = [noise(points, columns), *model, uniform(-3, 0, components)]
    return Problem(inputs, [zeros(points, components), zeros(points)], {})


def envelope(samples: int, channels: int) -> Problem:
    x = noise(samples, channels)
    return Problem([x], [zeros(samples, channels)], {"decay": 0.99})


ALGORITHMS = [
    Algorithm(
        backproject,
        "angles, detectors, side",
        ((180, 256, 256), (90, 725, 512)),
        ((720, 512, 512), (360, 1449, 1024)),
        tolerance=1e-3,  # A place of 1000 has only 14 bits of fraction.
    ),
    Algorithm(
        goertzel,
        "rows, samples, tones",
        ((256, 4000, 8), (32, 2048, 100)),
        ((16384, 2000, 8), (384, 4096, 200)),
        tolerance=5e-3,  # The phase's error grows with the samples.
    ),
    Algorithm(
        gridding,
        "samples, side",
        ((200_000, 256), (500_000, 1024)),
        ((2_000_000, 512), (4_000_000, 2048)),
    ),
    Algorithm(
        lms,
        "samples, channels, taps",
        ((10000, 64, 16), (4000, 384, 32)),
        ((4000, 4096, 16), (20000, 384, 32)),
    ),
    Algorithm(
        lomb_scargle,
        "samples, frequencies",
        ((500, 5000), (5000, 500)),
        ((1000, 100_000), (10000, 10000)),
        tolerance=1e-3,  # So has a phase of 1000.
    ),
    Algorithm(
        warping,
        "lengths, pairs",
        ((100, 100, 1000), (300, 250, 64)),
        ((100, 100, 50000), (300, 250, 4096)),
    ),
    Algorithm(
        beamform,
        "sensors, samples, beams, reach",
        ((64, 16384, 91, 64), (16, 48000, 36, 24)),
        ((64, 16384, 91, 64), (32, 262_144, 64, 24)),
    ),
    Algorithm(
        cfar,
        "rows, gates, train, guard",
        ((256, 4096, 16, 2), (512, 1000, 8, 4)),
        ((1024, 4096, 16, 2), (8192, 1000, 8, 4)),
        tolerance=1e-2,  # A few cells lie within rounding of their threshold.
    ),
    Algorithm(
        estep,
        "points, columns, components",
        ((20000, 16, 64), (100_000, 3, 8)),
        ((200_000, 16, 64), (2_000_000, 3, 8)),
    ),
    Algorithm(
        envelope,
        "samples, channels",
        ((30000, 384), (480_000, 8)),
        ((30000, 384), (2000, 16384)),
    ),
]
