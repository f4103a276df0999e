"""NumPy and SciPy, on one thread."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.ndimage
import scipy.signal

from peers import Ceilings, Peer, Peers
from rows import SGEMM, Array, Data, Row
from timing import median_ms, wall_ms


class CpuPeers(Peers):
    def offer(self, row: Row, data: Data) -> Iterator[Peer]:
        x = data.signal
        if data.taps is None:
            start = row.window // 2
            valid = slice(start, start + row.result_shape[0])

            def moving_power() -> Any:
                power = x.real * x.real + x.imag * x.imag
                return scipy.ndimage.uniform_filter1d(power, row.window, 0)[valid]

            yield "SciPy uniform_filter1d", moving_power
        elif row.cpu.peer != SGEMM:
            h = np.expand_dims(data.taps, 1 - row.axis)
            fft, overlap_add = scipy.signal.fftconvolve, scipy.signal.oaconvolve
            yield "SciPy fftconvolve", lambda: fft(x, h, "valid", row.axis)
            yield "SciPy oaconvolve", lambda: overlap_add(x, h, "valid", row.axis)

    def time_ms(self, work: Callable[[], object]) -> float:
        return median_ms(lambda: wall_ms(work))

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
