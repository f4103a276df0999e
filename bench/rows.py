"""The workloads, their speed targets, and their float64 references."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import scipy.fft
import scipy.signal

Array = npt.NDArray[Any]

# Two peers that are figures from the same run, not programs.
SGEMM = "SGEMM's rate"
POWER16 = "dspk power16"


@dataclass(frozen=True)
class Target:
    """The least acceptable ratio of the peer's time to dspk's."""

    peer: str
    ratio: float


@dataclass(frozen=True)
class Data:
    signal: Array
    taps: Array | None


@dataclass(frozen=True)
class Row:
    """A valid FIR, a bank of them, or a moving mean of |z|^2, in float32."""

    name: str
    shape: tuple[int, int]
    axis: int
    window: int
    gpu: Target
    cpu: Target
    filters: int = 0
    is_power: bool = False

    @property
    def result_shape(self) -> tuple[int, ...]:
        shape = list(self.shape)
        shape[self.axis] -= self.window - 1
        return (self.filters, *shape) if self.filters else tuple(shape)

    @property
    def flops(self) -> float:
        outputs = math.prod(self.result_shape)
        if self.is_power:
            return 3 * math.prod(self.shape) + 4 * outputs
        return 2 * self.window * outputs

    @property
    def bytes(self) -> float:
        inputs = math.prod(self.shape) * (2 if self.is_power else 1)
        return 4 * (inputs + math.prod(self.result_shape))

    def generate(self) -> Data:
        normal = np.random.default_rng(0).standard_normal
        if self.is_power:
            pairs = normal((*self.shape, 2), np.float32)
            return Data(pairs.view(np.complex64)[..., 0], None)
        taps = (self.filters, self.window) if self.filters else (self.window,)
        return Data(normal(self.shape, np.float32), normal(taps, np.float32))

    def reference(self, data: Data) -> Array:
        if data.taps is None:
            signal = np.abs(data.signal.astype(np.complex128)) ** 2
            bank = np.full(self.window, 1 / self.window)
        else:
            signal, bank = data.signal.astype(np.float64), data.taps.astype(np.float64)
        result = np.empty((max(self.filters, 1), *self.result_shape[-2:]))
        with scipy.fft.set_workers(-1):
            for output, taps in zip(result, np.atleast_2d(bank), strict=True):
                kernel = np.expand_dims(taps, 1 - self.axis)
                output[:] = scipy.signal.oaconvolve(signal, kernel, "valid", self.axis)
        return result.reshape(self.result_shape)


def error_of(result: Array, reference: Array) -> float:
    """The largest error, relative to the peak."""
    # Row by row, since temporaries of the whole size would take seconds.
    want = reference.reshape(-1, reference.shape[-1])
    rows = zip(result.reshape(want.shape), want, strict=True)
    error = np.max([np.abs(a - b).max() for a, b in rows])
    return float(error / max(want.max(), -want.min()))


# fmt: off
ROWS = (
    Row("fir512", (2048, 512), 0, 512,
        Target("CuPy fftconvolve", 8), Target("SciPy fftconvolve", 2.5)),
    Row("fir512-direct", (60000, 385), 0, 512,
        Target(SGEMM, 0.75), Target(SGEMM, 0.8)),
    Row("fir61", (60000, 385), 0, 61,
        Target("PyTorch conv2d", 15), Target("SciPy oaconvolve", 4)),
    Row("fir61-rows", (384, 60000), 1, 61,
        Target("PyTorch conv1d", 5), Target("SciPy oaconvolve", 3)),
    Row("bank", (384, 60000), 1, 61,
        Target("PyTorch conv1d", 8), Target(SGEMM, 0.6), filters=6),
    Row("power16", (1024, 8192), 0, 16,
        Target("torch.compile", 1.6), Target("SciPy uniform_filter1d", 8),
        is_power=True),
    Row("power500", (1024, 8192), 0, 500,
        Target(POWER16, 1 / 2.5), Target(POWER16, 1 / 2.5), is_power=True),
)
# fmt: on
