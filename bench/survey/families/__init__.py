"""The generators, and each family's targets."""

import importlib
import pkgutil
from dataclasses import dataclass

from ..case import GENERATORS

__all__ = ["FAMILIES", "GENERATORS", "Family"]

# Each module registers its generators.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


@dataclass(frozen=True)
class Family:
    """Targets for the geometric mean of the ratios, and for the least of them."""

    cpu_mean: float
    gpu_mean: float
    least: float
    # Where the CPU's targets are stated against one library, and not the fastest.
    cpu_peer: str = ""
    # Where a case at this share of a copy's bandwidth counts as meeting the mean.
    copy_share: float = 0


FAMILIES = {
    "signal": Family(4, 4, 1),
    "spectra": Family(3, 3, 1),
    "fft": Family(1.5, 0.9, 0.7, cpu_peer="SciPy"),
    "reductions": Family(1.5, 1.5, 0.8, copy_share=0.85),
    "elementwise": Family(1, 1, 0.5, copy_share=0.85),
    "medians": Family(5, 5, 1),
    "sorts": Family(1.2, 1.2, 0.7),
    "linalg": Family(1.1, 1.5, 0.7),
    "cluster": Family(3, 3, 1),
}
