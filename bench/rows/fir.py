"""FIR filters and banks of them, keeping the valid outputs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.signal

import dspk
from authors import halide, triton
from baselines import baseline
from row import SGEMM, Array, Peer, Row, Target, cupy_signal, normal, torch
from source import dspk_source


def convolve(function: Callable[..., Any], x: Any, h: Any, axis: int) -> Any:
    return function(x, h[None] if axis else h[:, None], "valid", axis)


def by_transform(axis: int) -> list[Peer]:
    return [
        Peer(
            "numpy",
            "SciPy fftconvolve",
            lambda x, h: convolve(scipy.signal.fftconvolve, x, h, axis),
        ),
        Peer(
            "numpy",
            "SciPy oaconvolve",
            lambda x, h: convolve(scipy.signal.oaconvolve, x, h, axis),
        ),
        Peer(
            "cupy",
            "CuPy fftconvolve",
            lambda x, h: convolve(cupy_signal.fftconvolve, x, h, axis),
        ),
    ]


# PyTorch correlates, so its taps are reversed.
CONV1D = Peer(
    "torch",
    "PyTorch conv1d",
    lambda x, h: torch.nn.functional.conv1d(x, h).transpose(0, 1),
    lambda x, h: (x[:, None], h.flip(-1).reshape(-1, 1, h.shape[-1])),
)
CONV2D = Peer(
    "torch",
    "PyTorch conv2d",
    lambda x, h: torch.nn.functional.conv2d(x, h),
    lambda x, h: (x[None, None], h.flip(-1).reshape(1, 1, -1, 1)),
)


def naive(taps: int) -> Peer:
    return baseline("thread per output", "firThreadPerOutput", taps)


def by_authors(shape: tuple[int, int], axis: int) -> list[Peer]:
    """`shape` is the output's."""
    return [
        halide("fir_rows" if axis else "fir_columns", shape),
        triton("fir_direct", shape, axis),
        triton("fir_toeplitz", shape, axis),
    ]


def fir(
    name: str,
    shape: tuple[int, int],
    axis: int,
    taps: int,
    *,
    direct: bool,
    **rest: Any,
) -> Row:
    """Unless it is `direct`, dspk may use transforms."""
    outputs = (shape[axis] - taps + 1) * shape[1 - axis]

    def call(x: dspk.Array, h: dspk.Array) -> Any:
        if direct:
            return dspk.signal.fir(x, h, "valid", axis)
        return convolve(dspk.signal.fftconvolve, x, h, axis)

    return Row(
        name=name,
        data=lambda: (normal(*shape), normal(taps, seed=1)),
        call=call,
        reference=lambda x, h: convolve(scipy.signal.oaconvolve, x, h, axis),
        # Two real transforms, of four times the filter's length.
        flops=outputs * (2 * taps if direct else 5 * math.log2(4 * taps)),
        bytes=4 * (math.prod(shape) + outputs),
        source=dspk_source("signal/fir.mlir", "fir") if direct else None,
        **rest,
    )


def bank_reference(x: Array, bank: Array) -> Array:
    return np.stack([convolve(scipy.signal.oaconvolve, x, h, 1) for h in bank])


# fmt: off
ROWS = [
    fir("fir512", (2048, 512), 0, 512, direct=False,
        peers=[*by_transform(0), CONV2D, naive(512)],
        gpu=Target("CuPy fftconvolve", 8), cpu=Target("SciPy fftconvolve", 2.5)),
    fir("fir512-direct", (60000, 385), 0, 512, direct=True,
        peers=[naive(512), *by_authors((59489, 385), 0)],
        gpu=Target(SGEMM, 1.62), cpu=Target(SGEMM, 0.8)),
    fir("fir61", (60000, 385), 0, 61, direct=True,
        peers=[*by_transform(0), CONV2D, naive(61), *by_authors((59940, 385), 0)],
        gpu=Target("PyTorch conv2d", 26), cpu=Target("SciPy oaconvolve", 4)),
    fir("fir61-rows", (384, 60000), 1, 61, direct=True,
        peers=[*by_transform(1), CONV1D, *by_authors((384, 59940), 1)],
        gpu=Target("PyTorch conv1d", 5), cpu=Target("SciPy oaconvolve", 3)),
    fir("fir4097", (384, 60000), 1, 4097, direct=False,
        peers=by_transform(1),
        gpu=Target("CuPy fftconvolve", 8), cpu=Target("SciPy fftconvolve", 1.5)),
    Row(name="bank",
        data=lambda: (normal(384, 60000), normal(6, 61, seed=1)),
        call=lambda x, bank: dspk.signal.fir_bank(x, bank, "valid"),
        reference=bank_reference,
        peers=[CONV1D],
        gpu=Target("PyTorch conv1d", 19), cpu=Target(SGEMM, 0.6),
        flops=2 * 61 * 6 * 384 * 59940, bytes=4 * 384 * (60000 + 6 * 59940)),
]
# fmt: on
