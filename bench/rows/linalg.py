"""Matrix products, covariance and symmetric eigenproblems."""

import dataclasses
import math

import numpy as np

import dspk
from authors import halide, triton
from row import Array, Peer, Row, Target, normal, torch
from source import dspk_source

SIDE = 4096


def product(
    name: str, m: int, k: int, n: int, *peers: Peer, gpu: float, cpu: float
) -> Row:
    return Row(
        name=name,
        data=lambda: (normal(m, k), normal(k, n, seed=1)),
        cases=lambda: [(normal(37, k), normal(k, 19, seed=1))],
        call=lambda a, b: dspk.matmul(a, b),
        reference=np.matmul,
        peers=[
            Peer("numpy", "NumPy", np.matmul),
            Peer("torch", "cuBLAS", lambda a, b: a @ b),
            *peers,
        ],
        gpu=Target("cuBLAS", gpu),
        cpu=Target("NumPy", cpu),
        flops=2 * m * k * n,
        bytes=4 * (m * k + k * n + m * n),
        source=dspk_source("linalg/matmul.mlir", "matmul"),
    )


def square(name: str, dtype: type, gpu: float) -> Row:
    row = product(name, SIDE, SIDE, SIDE, gpu=gpu, cpu=1)
    return dataclasses.replace(
        row,
        data=lambda: [matrix.astype(dtype) for matrix in row.data()],
        cases=None,
        needs_gpu=True,
    )


def recompose(values: Array, vectors: Array) -> tuple[Array, Array, Array]:
    """What does not depend on the vectors' signs."""
    v = vectors.astype(np.float64)
    transposed = v.swapaxes(-1, -2)
    return values, (v * values[..., None, :]) @ transposed, transposed @ v


def eigh(name: str, shape: tuple[int, ...], gpu: float, cpu: float | None) -> Row:
    return Row(
        name=name,
        data=lambda: [(a := normal(*shape)) + a.swapaxes(-1, -2)],
        call=lambda a: dspk.linalg.eigh(a),
        reference=np.linalg.eigh,
        comparable=recompose,
        peers=[
            Peer("numpy", "NumPy", np.linalg.eigh),
            Peer("torch", "PyTorch", lambda a: torch.linalg.eigh(a)),
        ],
        gpu=Target("PyTorch", gpu),
        cpu=Target("NumPy", cpu),
        # As the symmetric QR algorithm needs.
        flops=9 * math.prod(shape) * shape[-1],
        bytes=8 * math.prod(shape),
    )


BY_AUTHORS = [author("matmul", (384, 60000)) for author in (halide, triton)]

ROWS = [
    product("matmul", 384, 384, 60000, *BY_AUTHORS, gpu=2, cpu=0.9),
    square("matmul-4096", np.float32, gpu=2.05),
    square("matmul-4096-f64", np.float64, gpu=0.9),
    product("projection", 100000, 61, 6, gpu=1.2, cpu=1.2),
    Row(
        name="covariance",
        data=lambda: [normal(384, 60000)],
        cases=lambda: [[normal(19, 701)]],
        call=lambda x: dspk.cov(x),
        reference=np.cov,
        peers=[
            Peer("numpy", "NumPy", lambda x: np.cov(x, dtype=np.float32)),
            Peer("torch", "torch.cov", lambda x: torch.cov(x)),
        ],
        gpu=Target("torch.cov", 2.9),
        cpu=Target("NumPy", 1),
        flops=384 * 385 * 60000,
        bytes=4 * 384 * 60000,
    ),
    eigh("eigh-batch", (384, 32, 32), gpu=1, cpu=1),
    eigh("eigh", (384, 384), gpu=0.6, cpu=None),
]
