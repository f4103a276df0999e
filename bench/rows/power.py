"""The moving mean of |z|^2, down the columns."""

from collections.abc import Callable
from typing import Any

import scipy.ndimage

import dspk
from authors import halide, triton
from baselines import baseline
from row import Array, Peer, Row, Target, complex_normal, cupy, torch
from source import dspk_source

SAMPLES, CHANNELS = 1024, 8192
SOURCE = dspk_source(
    "signal/moving_power.mlir", "moving_power_direct", "moving_power_chunked"
)


def power(name: str, window: int, gpu: Target, cpu: Target) -> Row:
    outputs = SAMPLES - window + 1

    def by_scipy(z: Array) -> Any:
        squares = z.real * z.real + z.imag * z.imag
        means = scipy.ndimage.uniform_filter1d(squares, window, 0)
        return means[window // 2 :][: len(z) - window + 1]

    def by_cumsum(z: Any) -> Any:
        sums = cupy.zeros((SAMPLES + 1, CHANNELS), cupy.float32)
        cupy.cumsum(z.real * z.real + z.imag * z.imag, 0, out=sums[1:])
        return (sums[window:] - sums[:-window]) / window

    def by_pooling(pairs: Any) -> Any:
        squares = pairs[..., 0] ** 2 + pairs[..., 1] ** 2
        return torch.nn.functional.avg_pool2d(squares[None], (window, 1), stride=1)

    def by_unfolding(pairs: Any) -> Any:
        squares = pairs[..., 0] ** 2 + pairs[..., 1] ** 2
        return squares.unfold(0, window, 1).mean(-1)

    def compiled(function: Callable[[Any], Any]) -> Peer:
        return Peer(
            "torch",
            "torch.compile",
            lambda fused, pairs: fused(pairs),
            lambda z: (torch.compile(function), torch.view_as_real(z)),
        )

    peers = [
        Peer("numpy", "SciPy uniform_filter1d", by_scipy),
        baseline("thread per column", "powerThreadPerColumn", window, per_column=True),
        Peer("cupy", "CuPy cumsum", by_cumsum),
        Peer(
            "torch", "PyTorch avg_pool2d", by_pooling, lambda z: [torch.view_as_real(z)]
        ),
    ]
    if gpu.peer == "torch.compile":
        peers += [compiled(by_pooling), compiled(by_unfolding)]
        peers += [
            author("moving_power", (outputs, CHANNELS), window)
            for author in (halide, triton)
        ]
    return Row(
        name=name,
        data=lambda: [complex_normal(SAMPLES, CHANNELS)],
        cases=lambda: [[complex_normal(window + 131, 19)]],
        call=lambda z: dspk.signal.moving_power(z, window, axis=0),
        reference=by_scipy,
        peers=peers,
        gpu=gpu,
        cpu=cpu,
        flops=CHANNELS * (3 * SAMPLES + 4 * outputs),
        bytes=CHANNELS * (8 * SAMPLES + 4 * outputs),
        source=SOURCE,
    )


NEAR_POWER16 = Target("dspk power16", 1 / 2.5)

ROWS = [
    power(
        "power16", 16, Target("torch.compile", 1.6), Target("SciPy uniform_filter1d", 8)
    ),
    power("power500", 500, NEAR_POWER16, NEAR_POWER16),
]
