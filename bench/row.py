"""What a row of the benchmark is made of."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

import dspk
from source import Source

Array = npt.NDArray[Any]

# A peer that is a figure from the same run: the row's flops at SGEMM's rate.
SGEMM = "SGEMM's rate"


class Lazy:
    """A module that only some peers need, imported when they run."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        found = getattr(importlib.import_module(self._name), attribute)
        # Kept, or the search would count in a small call's time.
        setattr(self, attribute, found)
        return found


cupy: Any = Lazy("cupy")
cupy_signal: Any = Lazy("cupyx.scipy.signal")
torch: Any = Lazy("torch")


class Packs:
    """The kernels that are built for the benchmark, outside the library."""

    def __init__(self) -> None:
        self.folder = Path("build", "bench")
        self._loaded: dict[str, dspk.Kernel] = {}

    def kernel(self, name: str) -> dspk.Kernel:
        if name not in self._loaded:
            file = self.folder / "dspk-tutorial.kernels" / f"{name}.dspk"
            self._loaded[name] = dspk.load(file)[name]
        return self._loaded[name]


packs = Packs()


@dataclass(frozen=True)
class Target:
    """The least acceptable ratio of the peer's time to dspk's, if there is one.

    The peer may be SGEMM, or an earlier row, as in "dspk power16".
    """

    peer: str
    ratio: float | None
    # A fixed time, in place of a peer's.
    ms: float | None = None


@dataclass(frozen=True)
class Peer:
    """Another way to do a row's work. Where a name repeats, the fastest counts."""

    # The kind of array that it takes. NumPy's peers are the CPU's.
    library: Literal["numpy", "cupy", "torch"]
    name: str
    call: Callable[..., Any]
    # Turns the row's inputs into the call's, and is not timed.
    prepare: Callable[..., Sequence[Any]] = lambda *inputs: inputs
    # Where it is written in a kernel language.
    source: Source | None = None
    # False if it does the job by a design of its own, so that its numbers differ.
    same_result: bool = True


@dataclass(frozen=True, kw_only=True)
class Row:
    name: str
    # Makes the inputs, which are on the device before the clock starts.
    data: Callable[[], Sequence[Array]]
    # Makes small inputs, on which the tests check every variant and plan.
    cases: Callable[[], Sequence[Sequence[Array]]] | None = None
    call: Callable[..., Any]
    # Gets the inputs in double precision.
    reference: Callable[..., Any] | None = None
    # In its place, where answers may differ: the error of (*inputs, *results).
    judge: Callable[..., float] | None = None
    peers: Sequence[Peer]
    gpu: Target
    cpu: Target
    # For the roofline: the least that any method must do and move.
    flops: float
    bytes: float
    # The kernels that the call may run, where a peer's source is counted too.
    source: Source | None = None
    # Turns results into arrays that are the same for every right answer.
    comparable: Callable[..., Sequence[Array]] = lambda *results: results
    # Relative to the peak. Integers must be equal.
    tolerance: float = 1e-5
    # Only to show that a peer does the same job; running sums lose digits.
    peer_tolerance: float = 1e-3
    # For work that would take a CPU too long: a smaller row, or none at all.
    without_gpu: "Row | None" = None
    needs_gpu: bool = False


def normal(*shape: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def complex_normal(*shape: int) -> Array:
    return normal(*shape, 2).view(np.complex64)[..., 0]
