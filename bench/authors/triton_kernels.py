"""FIR filters, moving power and the matrix product in Triton, in IEEE float32.

Each program writes a tile of BM x BN of an output of M x N. Sizes and strides are
constants.
"""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
import triton
import triton.language as tl
from triton.language import constexpr, tensor


def grid(*tiles: tuple[int, int, int], **others: Sequence[int]) -> list[Any]:
    """Each (BM, BN, warps), with every choice of the other constants."""
    return [
        triton.Config(
            {"BM": rows, "BN": columns, **dict(zip(others, choice, strict=True))}, warps
        )
        for rows, columns, warps in tiles
        for choice in itertools.product(*others.values())
    ]


# Wide tiles suit filters down columns, and tall ones filters along rows.
FIR_GRID = grid(
    (8, 128, 4), (16, 128, 4), (32, 32, 4), (64, 32, 4), (64, 64, 8),
    (512, 1, 4), (1024, 1, 4), (2048, 1, 8), (256, 8, 4),
    JAM=(4, 16),
)  # fmt: skip
DOT_GRID = grid(
    (16, 128, 2), (32, 64, 2), (32, 128, 4), (64, 32, 2), (64, 64, 4), (64, 128, 4),
    (128, 64, 4), (128, 128, 4), (128, 128, 8),
    BK=(16, 32),
)  # fmt: skip
POWER_GRID = grid(
    (16, 256, 4), (32, 128, 2), (32, 256, 4), (32, 512, 4), (64, 128, 4), (64, 256, 4)
)


@triton.autotune(FIR_GRID, key=["M", "N", "K"])
@triton.jit
def fir_direct(x: tensor, h: tensor, y: tensor, M: constexpr, N: constexpr,
               K: constexpr, XT: constexpr, XC: constexpr, YT: constexpr, YC: constexpr,
               BM: constexpr, BN: constexpr, JAM: constexpr) -> None:  # fmt: skip
    t = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    c = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    inside = (t < M) & (c < N)
    total = tl.zeros((BM, BN), tl.float32)
    for k in tl.range(K, loop_unroll_factor=JAM):
        total += tl.load(h + K - 1 - k) * tl.load(x + t * XT + c * XC + k * XT, inside)
    tl.store(y + t * YT + c * YC, total, inside)


# Triton cannot slide a window through registers, so fir_direct loads once for
# each product. This multiplies by a banded matrix instead: more flops, fewer loads.
@triton.autotune(DOT_GRID, key=["M", "N", "K"])
@triton.jit
def fir_toeplitz(x: tensor, h: tensor, y: tensor, M: constexpr, N: constexpr,
                 K: constexpr, XT: constexpr, XC: constexpr, YT: constexpr,
                 YC: constexpr, BM: constexpr, BN: constexpr,
                 BK: constexpr) -> None:  # fmt: skip
    first, rows, steps = tl.program_id(0) * BM, tl.arange(0, BM), tl.arange(0, BK)
    c = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(0, BM + K - 1, BK):
        k = step + steps[None, :] - rows[:, None]
        band = tl.load(h + K - 1 - k, (k >= 0) & (k < K), 0.0)
        s = first + step + steps[:, None]
        samples = tl.load(x + s * XT + c * XC, (s < M + K - 1) & (c < N), 0.0)
        total = tl.dot(band, samples, total, input_precision="ieee")
    t = first + rows[:, None]
    tl.store(y + t * YT + c * YC, total, (t < M) & (c < N))


# A running sum, which starts anew in each tile.
@triton.autotune(POWER_GRID, key=["M", "N", "W"])
@triton.jit
def moving_power(z: tensor, y: tensor, M: constexpr, N: constexpr, W: constexpr,
                 BM: constexpr, BN: constexpr) -> None:  # fmt: skip
    first, c = tl.program_id(0) * BM, tl.program_id(1) * BN + tl.arange(0, BN)
    pairs = z + 2 * (first * N + c[:, None]) + tl.arange(0, 2)[None, :]
    total = tl.zeros((BN,), tl.float32)
    for k in tl.static_range(BM + W - 1):
        inside = (c[:, None] < N) & (first + k < M + W - 1)
        new = tl.load(pairs + 2 * N * k, inside)
        total += tl.sum(new * new, 1)
        if k >= W - 1:
            t = first + k - W + 1
            tl.store(y + t * N + c, total * (1 / W), (c < N) & (t < M))
            old = tl.load(pairs + 2 * N * (k - W + 1), inside)
            total -= tl.sum(old * old, 1)


@triton.autotune(DOT_GRID, key=["M", "N", "K"])
@triton.jit
def matmul(a: tensor, b: tensor, c: tensor, M: constexpr, N: constexpr, K: constexpr,
           BM: constexpr, BN: constexpr, BK: constexpr) -> None:  # fmt: skip
    i = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    j = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(0, K, BK):
        k = step + tl.arange(0, BK)
        left = tl.load(a + i * K + k[None, :], (i < M) & (k[None, :] < K), 0.0)
        right = tl.load(b + k[:, None] * N + j, (k[:, None] < K) & (j < N), 0.0)
        total = tl.dot(left, right, total, input_precision="ieee")
    tl.store(c + i * N + j, total, (i < M) & (j < N))


def launcher(
    name: str, shape: tuple[int, int], inputs: Sequence[Any], constants: Sequence[int]
) -> Callable[[], Any]:
    """The kernel on these inputs. Its first launch tunes it."""
    inputs = [torch.view_as_real(x) if x.is_complex() else x for x in inputs]
    m, n = shape
    if name == "matmul":
        constants = [inputs[0].shape[1]]
    elif name.startswith("fir"):
        (x, h), (axis,) = inputs, constants
        # The kernels count time first.
        step = -1 if axis else 1
        constants = [len(h), *x.stride()[::step], *[n, 1][::step]]
        m, n = (n, m) if axis else (m, n)
    kernel = globals()[name][
        lambda tile: (triton.cdiv(m, tile["BM"]), triton.cdiv(n, tile["BN"]))
    ]

    def launch() -> Any:
        output = inputs[0].new_empty(shape)
        kernel(*inputs, output, m, n, *constants)
        return output

    return launch
