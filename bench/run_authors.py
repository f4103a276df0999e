"""Ten Python kernels, untuned, beside Numba on a core or Triton on a GPU."""

import argparse
import functools
import importlib
import os
import runpy
import statistics
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import dspk
from authors import numba_algorithms
from authors.algorithms import ALGORITHMS, Algorithm, Problem
from machine import find_device
from timing import median_ms, process_ms

EXAMPLES = Path(__file__).parents[1] / "docs/examples/algorithms"
# Each side is timed this often, in turn, and its least median counts. More rounds
# are steadier on a shared machine.
ROUNDS = 2

Kernel = Callable[..., object]


class Host:
    peer, module = "Numba", "authors.numba_algorithms"

    def put(self, array: Any) -> Any:
        return array.copy()

    def get(self, array: Any) -> Any:
        return array

    def time_ms(self, work: Callable[[], object]) -> float:
        return median_ms(lambda: process_ms(work))


class Gpu(Host):
    peer, module = "Triton", "authors.triton_algorithms"

    def __init__(self, device: str) -> None:
        self.device = device
        self.torch = importlib.import_module("torch")
        self.testing = importlib.import_module("triton.testing")
        self.torch.cuda.set_device(device)

    def put(self, array: Any) -> Any:
        return self.torch.from_numpy(array).to(self.device)

    def get(self, array: Any) -> Any:
        return array.cpu().numpy()

    def time_ms(self, work: Callable[[], object]) -> float:
        """By events, with the cache flushed."""
        return float(self.testing.do_bench(work, 5, 25, return_mode="median"))


def load_kernel(name: str) -> Kernel:
    kernel: Kernel = runpy.run_path(str(EXAMPLES / f"{name}.py"))[name]
    return kernel


def in_float64(name: str, problem: Problem) -> list[Any]:
    """The outputs of the Numba version, in double precision."""
    arrays = [
        array.astype(np.promote_types(array.dtype, "f8"))
        for array in problem.inputs + problem.outputs
    ]
    getattr(numba_algorithms, name)(*arrays, *problem.numbers.values())
    return arrays[len(problem.inputs) :]


def measure(
    algorithm: Algorithm,
    problem: Problem,
    expected: list[Any],
    kernels: dict[str, Kernel],
    place: Host,
) -> list[float]:
    """The milliseconds of each kernel, once its results have proved right."""
    arrays = [place.put(array) for array in problem.inputs + problem.outputs]
    first = len(problem.inputs)
    for who, kernel in kernels.items():
        arrays[first:] = map(place.put, problem.outputs)
        kernel(*arrays, **problem.numbers)
        for array, wanted in zip(arrays[first:], expected, strict=True):
            error = np.linalg.norm(place.get(array) - wanted) / np.linalg.norm(wanted)
            if not error <= algorithm.tolerance:
                raise SystemExit(f"{who}'s {algorithm.name} is off by {error:.2g}")

    def time_ms(kernel: Kernel) -> float:
        return place.time_ms(lambda: kernel(*arrays, **problem.numbers))

    rounds = [list(map(time_ms, kernels.values())) for _ in range(ROUNDS)]
    return [min(times) for times in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu (the default) or cuda")
    parser.add_argument("--seed", type=int, help="draw other shapes than the fixed")
    parser.add_argument("--kernels", help="only these, as in lms,cfar")
    options = parser.parse_args()
    known = {algorithm.name: algorithm for algorithm in ALGORITHMS}
    names = options.kernels.split(",") if options.kernels else list(known)
    if unknown := set(names) - set(known):
        parser.error(f"no kernel {min(unknown)}; there are {', '.join(known)}")
    if options.device == "cpu" and len(cores := os.sched_getaffinity(0)) > 1:
        # The untuned choice depends on the cores that a process starts with.
        os.sched_setaffinity(0, [max(cores)])
        os.execv(sys.executable, sys.orig_argv)
    device = find_device(options.device)
    on_gpu = device.name != "cpu"
    if on_gpu and not device.name.startswith("cuda"):
        parser.error(f"there is no peer on {device.name}; use cpu or cuda")
    dspk.set_tuning_mode("off")
    place = Gpu(device.name) if on_gpu else Host()
    peers = importlib.import_module(place.module)

    cases = [
        (known[name], shape, known[name].make(*shape))
        for name in names
        for shape in known[name].shapes(on_gpu, options.seed)
    ]
    # All references are done before anything is timed.
    with ThreadPoolExecutor(os.cpu_count() if on_gpu else 1) as pool:
        expected = [pool.submit(in_float64, a.name, problem) for a, _, problem in cases]

    print(f"{device.name}: {device.model}\n")
    print(f"| kernel | sizes | dspk, ms | {place.peer}, ms | ratio |")
    print("|---|---|--:|--:|--:|")
    ratios = []
    for (algorithm, shape, problem), wanted in zip(cases, expected, strict=True):
        name = algorithm.name
        kernel = functools.partial(load_kernel(name), device=device.name)
        kernels = {"dspk": kernel, place.peer: getattr(peers, name)}
        ours, theirs = measure(algorithm, problem, wanted.result(), kernels, place)
        ratios.append(theirs / ours)
        sizes = f"{algorithm.sizes}: {', '.join(map(str, shape))}"
        figures = f"{ours:.3g} | {theirs:.3g} | {ratios[-1]:.2f}"
        print(f"| `{name}` | {sizes} | {figures} |", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"\nThe geometric mean is {mean:.2f}, and the least {min(ratios):.2f}.")


if __name__ == "__main__":
    main()
