"""What dspk is compared with on one kind of device."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from row import Array, Row
from timing import median_ms


@dataclass(frozen=True)
class Ceilings:
    """A large copy, and a large SGEMM."""

    bytes_per_ms: float
    flops_per_ms: float

    def roofline_ms(self, row: Row) -> float:
        return max(row.bytes / self.bytes_per_ms, row.flops / self.flops_per_ms)


class Peers(ABC):
    # By the library of each Peer that runs here, how to give it an input.
    loaders: dict[str, Callable[[Array], Any]]

    @abstractmethod
    def run_ms(self, work: Callable[[], object]) -> float:
        """One run, by the method that dspk is timed with."""

    def time_ms(self, work: Callable[[], object]) -> float:
        return median_ms(lambda: self.run_ms(work))

    @abstractmethod
    def synchronize(self) -> None:
        """Waits for the work that the libraries have queued."""

    @abstractmethod
    def trim_memory(self) -> None:
        """Gives back what the libraries keep for reuse."""

    @abstractmethod
    def to_numpy(self, result: Any) -> Array: ...

    @abstractmethod
    def measure_ceilings(self) -> Ceilings: ...

    def free_bytes(self) -> int | None:
        """By the driver's count, where the device has memory of its own."""
        return None
