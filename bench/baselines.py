"""The plain CUDA kernels of baselines.cu, as peers."""

from pathlib import Path
from typing import Any

import numpy as np

from row import Peer, cupy


def baseline(
    name: str, function: str, window: int, *, per_column: bool = False
) -> Peer:
    """A kernel with a thread for each valid output, or else for each column."""

    def prepare(*inputs: Any) -> tuple[Any, ...]:
        source = Path(__file__).with_name("baselines.cu").read_text()
        samples, channels = inputs[0].shape
        output = cupy.empty((samples - window + 1, channels), cupy.float32)
        sizes = map(np.int32, (*output.shape, window))
        return cupy.RawKernel(source, function), output, (*inputs, output, *sizes)

    def launch(kernel: Any, output: Any, arguments: tuple[Any, ...]) -> Any:
        threads, block = (output.shape[1], 64) if per_column else (output.size, 256)
        kernel((-(-threads // block),), (block,), arguments)
        return output

    return Peer("cupy", name, launch, prepare)
