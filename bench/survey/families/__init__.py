"""The generators, and each family's targets."""

from dataclasses import dataclass

from ..case import GENERATORS
from . import convolution, fft, iir, moving, resampling, spectra

__all__ = ["FAMILIES", "GENERATORS"]

# Importing each registers its generators.
_MODULES = convolution, iir, resampling, moving, spectra, fft


@dataclass(frozen=True)
class Family:
    """Targets for the geometric mean of the ratios, and for the least of them."""

    cpu_mean: float
    gpu_mean: float
    least: float
    # Where the CPU's targets are stated against one library, and not the fastest.
    cpu_peer: str = ""


FAMILIES = {
    "signal": Family(4, 4, 1),
    "spectra": Family(3, 3, 1),
    "fft": Family(1.5, 0.9, 0.7, cpu_peer="SciPy"),
    "reductions": Family(1.5, 1.5, 0.8),
    "medians": Family(5, 5, 1),
    "sorts": Family(1.2, 1.2, 0.7),
    "linalg": Family(1.1, 1.5, 0.7),
    "cluster": Family(3, 3, 1),
}
