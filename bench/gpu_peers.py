"""CuPy, PyTorch and the plain kernels of baselines.cu."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cupy
import cupyx.scipy.signal
import numpy as np
import torch

from peers import Ceilings, Peer, Peers
from rows import SGEMM, Array, Data, Row
from timing import median_ms

FLUSH_BYTES = 256 << 20  # As kFlushBytes in Jobs.cpp.
F = torch.nn.functional


def find_gpu(model: str) -> int | None:
    """The number by which CuPy knows a GPU of this model."""
    runtime = cupy.cuda.runtime
    for index in range(runtime.getDeviceCount()):
        if runtime.getDeviceProperties(index)["name"].decode() == model:
            return index
    return None


class GpuPeers(Peers):
    """Both libraries queue on the default stream, where the events are."""

    def __init__(self, index: int) -> None:
        cupy.cuda.Device(index).use()
        torch.cuda.set_device(index)
        torch.backends.cuda.matmul.allow_tf32 = False
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self.flush = cupy.empty(FLUSH_BYTES, cupy.uint8)
        self.baselines = Path(__file__).with_name("baselines.cu").read_text()

    def offer(self, row: Row, data: Data) -> Iterator[Peer]:
        x = cupy.asarray(data.signal)
        if data.taps is None:
            return self.offer_power(row, x)
        return self.offer_fir(row, x, cupy.asarray(data.taps))

    def offer_fir(self, row: Row, x: Any, h: Any) -> Iterator[Peer]:
        if row.axis == 0:
            outputs = row.result_shape[0] * row.shape[1]
            naive = self.baseline("firThreadPerOutput", row, outputs, 256, x, h)
            yield "thread per output", naive
        if row.gpu.peer == SGEMM:
            return
        if not row.filters:
            kernel = cupy.expand_dims(h, 1 - row.axis)
            fft = cupyx.scipy.signal.fftconvolve
            yield "CuPy fftconvolve", lambda: fft(x, kernel, "valid", row.axis)

        # PyTorch correlates, so its taps are reversed.
        signal, taps = torch.from_dlpack(x), torch.from_dlpack(h).flip(-1)
        if row.axis == 0:
            image, column = signal[None, None], taps.reshape(1, 1, -1, 1)
            yield "PyTorch conv2d", lambda: F.conv2d(image, column)
        else:
            batch, bank = signal[:, None], taps.reshape(-1, 1, row.window)
            yield "PyTorch conv1d", lambda: F.conv1d(batch, bank).transpose(0, 1)

    def offer_power(self, row: Row, z: Any) -> Iterator[Peer]:
        window = row.window
        naive = self.baseline("powerThreadPerColumn", row, row.shape[1], 64, z)
        yield "thread per column", naive

        def by_cumsum() -> Any:
            sums = cupy.zeros((row.shape[0] + 1, row.shape[1]), cupy.float32)
            cupy.cumsum(z.real * z.real + z.imag * z.imag, 0, out=sums[1:])
            return (sums[window:] - sums[:-window]) / window

        def power(pairs: Any) -> Any:
            return pairs[..., 0] ** 2 + pairs[..., 1] ** 2

        def by_pooling(pairs: Any) -> Any:
            return F.avg_pool2d(power(pairs)[None], (window, 1), stride=1)

        def by_unfolding(pairs: Any) -> Any:
            return power(pairs).unfold(0, window, 1).mean(-1)

        pairs = torch.view_as_real(torch.from_dlpack(z))
        yield "CuPy cumsum", by_cumsum
        yield "PyTorch avg_pool2d", lambda: by_pooling(pairs)
        if row.gpu.peer == "torch.compile":
            pooling, unfolding = map(torch.compile, (by_pooling, by_unfolding))
            yield "torch.compile", lambda: pooling(pairs)
            yield "torch.compile", lambda: unfolding(pairs)

    def baseline(
        self, name: str, row: Row, threads: int, block: int, *inputs: Any
    ) -> Callable[[], Any]:
        kernel = cupy.RawKernel(self.baselines, name)
        output = cupy.empty(row.result_shape, cupy.float32)
        sizes = tuple(np.int32(size) for size in (*row.result_shape, row.window))

        def launch() -> Any:
            kernel((-(-threads // block),), (block,), (*inputs, output, *sizes))
            return output

        return launch

    def time_ms(self, work: Callable[[], object]) -> float:
        start, stop = cupy.cuda.Event(), cupy.cuda.Event()

        def measure_ms() -> float:
            self.flush.data.memset_async(0, FLUSH_BYTES)
            start.record()
            work()
            stop.record()
            stop.synchronize()
            return float(cupy.cuda.get_elapsed_time(start, stop))

        return median_ms(measure_ms)

    def to_numpy(self, result: Any) -> Array:
        is_torch = isinstance(result, torch.Tensor)
        return np.asarray(result.cpu() if is_torch else result.get())

    def measure_ceilings(self) -> Ceilings:
        source = torch.rand(1 << 28, device="cuda")
        copy = torch.empty_like(source)
        n = 8192
        a, b, c = torch.randn(3, n, n, device="cuda")
        return Ceilings(
            2 * 4 * source.numel() / self.time_ms(lambda: copy.copy_(source)),
            2 * n**3 / self.time_ms(lambda: torch.matmul(a, b, out=c)),
        )
