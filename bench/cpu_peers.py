"""NumPy and SciPy, on one thread."""

from collections.abc import Callable
from typing import Any

import numpy as np

from peers import Ceilings, Peers
from row import Array
from timing import wall_ms


class CpuPeers(Peers):
    def __init__(self) -> None:
        self.loaders = {"numpy": np.asarray}

    def run_ms(self, work: Callable[[], object]) -> float:
        return wall_ms(work)

    def synchronize(self) -> None:
        """They queue nothing."""

    def trim_memory(self) -> None:
        """They have no pool."""

    def to_numpy(self, result: Any) -> Array:
        return np.asarray(result)

    def measure_ceilings(self) -> Ceilings:
        source = np.ones(1 << 26, np.float32)
        copy = np.empty_like(source)
        n = 2048
        a, b, c = np.ones((3, n, n), np.float32)
        return Ceilings(
            2 * source.nbytes / self.time_ms(lambda: np.copyto(copy, source)),
            2 * n**3 / self.time_ms(lambda: np.matmul(a, b, out=c)),
        )
