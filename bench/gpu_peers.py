"""CuPy and PyTorch."""

from collections.abc import Callable
from typing import Any

import cupy
import numpy as np
import torch

from peers import Ceilings, Peers
from row import Array
from timing import FLUSH_BYTES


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
        self.start, self.stop = cupy.cuda.Event(), cupy.cuda.Event()
        self.loaders = {
            "cupy": cupy.asarray,
            "torch": lambda array: torch.from_numpy(array).cuda(),
        }

    def run_ms(self, work: Callable[[], object]) -> float:
        self.flush.data.memset_async(0, FLUSH_BYTES)
        self.start.record()
        work()
        self.stop.record()
        self.stop.synchronize()
        return float(cupy.cuda.get_elapsed_time(self.start, self.stop))

    def synchronize(self) -> None:
        cupy.cuda.runtime.deviceSynchronize()

    def trim_memory(self) -> None:
        cupy.fft.config.get_plan_cache().clear()
        cupy.get_default_memory_pool().free_all_blocks()
        cupy.get_default_pinned_memory_pool().free_all_blocks()
        torch.backends.cuda.cufft_plan_cache.clear()
        torch.cuda.empty_cache()

    def to_numpy(self, result: Any) -> Array:
        is_torch = isinstance(result, torch.Tensor)
        return np.asarray(result.cpu() if is_torch else result.get())

    def free_bytes(self) -> int:
        return int(cupy.cuda.runtime.memGetInfo()[0])

    def measure_ceilings(self) -> Ceilings:
        source = torch.rand(1 << 28, device="cuda")
        copy = torch.empty_like(source)
        n = 8192
        a, b, c = torch.randn(3, n, n, device="cuda")
        return Ceilings(
            2 * 4 * source.numel() / self.time_ms(lambda: copy.copy_(source)),
            2 * n**3 / self.time_ms(lambda: torch.matmul(a, b, out=c)),
        )
