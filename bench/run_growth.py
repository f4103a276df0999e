"""The time and the memory of clustering, at ten times the rows, the columns and k."""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import dspk
from dspk import _native, cluster
from machine import find_device
from timing import median_ms, wall_ms

GROWTH, BLOBS, STEPS = 10, 10, 10


@dataclass(frozen=True)
class Workload:
    name: str
    # The rows on a CPU, the columns and k.
    size: tuple[int, int, int]
    call: Callable[[Any, int], object]


def neighbors(x: Any, k: int) -> object:
    return cluster.NearestNeighbors(n_neighbors=k).fit(x).kneighbors()


def dbscan(x: Any, k: int) -> object:
    """A typical point has about k others within the radius."""
    finder = cluster.NearestNeighbors(n_neighbors=k).fit(x)
    eps = np.median(finder.kneighbors(x[:20])[0].numpy()[:, -1])
    return cluster.DBSCAN(eps, min_samples=k).fit(x)


def kmeans(x: Any, k: int) -> object:
    return cluster.KMeans(k, init=x[:k], max_iter=STEPS, tol=0).fit(x)


def mixture(x: Any, k: int) -> object:
    options: dict[str, Any] = {"init_params": "random_from_data", "random_state": 0}
    return cluster.GaussianMixture(k, max_iter=STEPS, tol=0, **options).fit(x)


def silhouette(x: Any, k: int) -> object:
    return cluster.silhouette_score(x, np.arange(len(x)) % k)


WORKLOADS = [
    Workload("neighbours, few columns", (20000, 2, 100), neighbors),
    Workload("neighbours, many columns", (4000, 40, 100), neighbors),
    Workload("HDBSCAN", (30000, 2, 100), lambda x, k: cluster.HDBSCAN(k).fit(x)),
    Workload("DBSCAN", (30000, 2, 10), dbscan),
    Workload("k-means", (100000, 10, 20), kmeans),
    Workload("Gaussian mixture", (20000, 5, 5), mixture),
    Workload("silhouette", (4000, 10, 5), silhouette),
    Workload("PCA", (20000, 100, 5), lambda x, k: cluster.PCA(k).fit(x)),
]


def measure(workload: Workload, size: list[int], device: str) -> tuple[float, float]:
    """Milliseconds, and the megabytes that dspk's pool took beyond the input."""
    (rows, columns, k), rng = size, np.random.default_rng(0)
    centres = 4 * rng.standard_normal((BLOBS, columns), np.float32)
    points = rng.standard_normal((rows, columns), np.float32)
    x = dspk.asarray(points + centres[np.arange(rows) % BLOBS], device=device)

    def call() -> None:
        workload.call(x, k)
        dspk.synchronize(device)

    # The pool keeps all that a call has used.
    dspk.trim_memory(device)
    before = _native.memory_stats(x._stream)[1]
    call()
    taken = _native.memory_stats(x._stream)[1] - before
    return median_ms(lambda: wall_ms(call)), taken / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto", help="default: a GPU, else cpu")
    device = find_device(parser.parse_args().device)
    dspk.set_thread_limit(1)
    warnings.simplefilter("ignore", cluster.ConvergenceWarning)
    print(f"{device.name}: {device.model}. Each growth is of time, and of memory.\n")
    print("| call | rows, columns, k | ms | MB | rows | columns | k |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for workload in WORKLOADS:
        size = list(workload.size)
        size[0] *= 1 if device.name == "cpu" else GROWTH
        ms, mb = measure(workload, size, device.name)
        cells = [workload.name, ", ".join(map(str, size)), f"{ms:.3g}", f"{mb:.3g}"]
        for axis in range(len(size)):
            grown = [n * (GROWTH if i == axis else 1) for i, n in enumerate(size)]
            grown_ms, grown_mb = measure(workload, grown, device.name)
            cells.append(f"{grown_ms / ms:.1f}, {grown_mb / mb:.1f}")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
