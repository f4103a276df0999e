"""The ten algorithms in Triton, as someone who knows it would write them.

Blocks are chosen by hand, and not tuned: small where a launch has few independent
iterations, so that they reach every multiprocessor. Complex arrays are pairs of floats.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from triton import cdiv, next_power_of_2
from triton.language import constexpr, tensor
from triton.language.extra import libdevice

pairs = torch.view_as_real


@triton.jit
def _backproject(projections: tensor, directions: tensor, image: tensor, A: int, D: int,
                 H: int, W: int, BY: constexpr, BX: constexpr) -> None:  # fmt: skip
    y = tl.program_id(1) * BY + tl.arange(0, BY)[:, None]
    x = tl.program_id(0) * BX + tl.arange(0, BX)[None, :]
    up, across = y - (H - 1) / 2, x - (W - 1) / 2
    total = tl.zeros((BY, BX), tl.float32)
    for a in range(A):
        cos, sin = tl.load(directions + 2 * a), tl.load(directions + 2 * a + 1)
        place = across * cos + up * sin + (D - 1) / 2
        whole = tl.floor(place)
        d = whole.to(tl.int32)
        low = tl.load(projections + a * D + d, (d >= 0) & (d < D), 0.0)
        high = tl.load(projections + a * D + d + 1, (d >= -1) & (d < D - 1), 0.0)
        total += low + (place - whole) * (high - low)
    tl.store(image + y * W + x, total, (y < H) & (x < W))


def backproject(projections: Any, directions: Any, image: Any) -> None:
    grid = cdiv(image.shape[1], 32), cdiv(image.shape[0], 16)
    sizes = *projections.shape, *image.shape
    _backproject[grid](projections, pairs(directions), image, *sizes, 16, 32)


@triton.jit
def _goertzel(x: tensor, frequencies: tensor, y: tensor, R: int, T: int, F: int,
              BLOCK: constexpr) -> None:  # fmt: skip
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < R * F
    angle = 6.283185307179586 * tl.load(frequencies + i % F)
    cos, sin = tl.cos(angle), tl.sin(angle)
    end = x + i // F * T + T - 1
    last, before = tl.zeros((BLOCK,), tl.float32), tl.zeros((BLOCK,), tl.float32)
    for t in tl.range(T, loop_unroll_factor=8):
        last, before = tl.load(end - t, inside) + 2 * cos * last - before, last
    tl.store(y + 2 * i, last - cos * before, inside)
    tl.store(y + 2 * i + 1, -sin * before, inside)


def goertzel(x: Any, frequencies: Any, y: Any) -> None:
    grid = (cdiv(y.numel(), 128),)
    _goertzel[grid](x, frequencies, pairs(y), *x.shape, len(frequencies), 128)


@triton.jit
def _gridding(values: tensor, places: tensor, grid: tensor, N: int, H: int, W: int,
              scale: float, BLOCK: constexpr) -> None:  # fmt: skip
    n = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = n < N
    x, y = tl.load(places + 2 * n, inside), tl.load(places + 2 * n + 1, inside)
    re, im = tl.load(values + 2 * n, inside), tl.load(values + 2 * n + 1, inside)
    for i in tl.static_range(4):
        for j in tl.static_range(4):
            row = tl.floor(y).to(tl.int32) + i - 1
            column = tl.floor(x).to(tl.int32) + j - 1
            dx, dy = column - x, row - y
            weight = tl.exp(scale * (dx * dx + dy * dy))
            lands = inside & (row >= 0) & (row < H) & (column >= 0) & (column < W)
            cell = grid + 2 * (row * W + column)
            tl.atomic_add(cell, weight * re, lands, sem="relaxed")
            tl.atomic_add(cell + 1, weight * im, lands, sem="relaxed")


def gridding(values: Any, places: Any, grid: Any, width: float) -> None:
    arrays, sizes = map(pairs, (values, places, grid)), (len(values), *grid.shape)
    _gridding[(cdiv(len(values), 128),)](*arrays, *sizes, -0.5 / width**2, 128)


@triton.jit
def _lms(x: tensor, d: tensor, w: tensor, errors: tensor, T: int, C: int, K: int,
         rate: float, BK: constexpr, BC: constexpr) -> None:  # fmt: skip
    c = tl.program_id(0) * BC + tl.arange(0, BC)
    k = tl.arange(0, BK)[:, None]
    inside = (k < K) & (c < C)[None, :]
    taps = tl.load(w + k * C + c[None, :], inside, 0.0)
    for t in range(T):
        past = tl.load(x + (t - k) * C + c[None, :], inside & (k <= t), 0.0)
        error = tl.load(d + t * C + c, c < C) - tl.sum(taps * past, axis=0)
        taps += rate * error[None, :] * past
        tl.store(errors + t * C + c, error, c < C)
    tl.store(w + k * C + c[None, :], taps, inside)


def lms(x: Any, d: Any, w: Any, errors: Any, rate: float) -> None:
    grid, blocks = (cdiv(x.shape[1], 8),), (next_power_of_2(len(w)), 8)
    _lms[grid](x, d, w, errors, *x.shape, len(w), rate, *blocks, num_warps=1)


@triton.jit
def _lomb_scargle(t: tensor, y: tensor, omega: tensor, power: tensor, N: int, F: int,
                  BF: constexpr, BN: constexpr) -> None:  # fmt: skip
    f = tl.program_id(0) * BF + tl.arange(0, BF)
    rate = tl.load(omega + f, f < F)[:, None]
    yc = tl.zeros((BF, BN), tl.float32)
    ys, cc, cs = yc, yc, yc
    for first in range(0, N, BN):
        n = first + tl.arange(0, BN)[None, :]
        phase, sample = rate * tl.load(t + n, n < N, 0.0), tl.load(y + n, n < N, 0.0)
        cos, sin = tl.cos(phase), tl.sin(phase)
        yc += sample * cos
        ys += sample * sin
        cc += tl.where(n < N, cos * cos - sin * sin, 0.0)
        cs += cos * sin
    re, im = tl.sum(yc, axis=1), tl.sum(ys, axis=1)
    across, up = tl.sum(cc, axis=1), 2 * tl.sum(cs, axis=1)
    angle, size = libdevice.atan2(up, across) / 2, tl.sqrt(across * across + up * up)
    even = re * tl.cos(angle) + im * tl.sin(angle)
    odd = im * tl.cos(angle) - re * tl.sin(angle)
    tl.store(power + f, even * even / (N + size) + odd * odd / (N - size), f < F)


def lomb_scargle(t: Any, y: Any, omega: Any, power: Any) -> None:
    grid = (cdiv(len(omega), 8),)
    _lomb_scargle[grid](t, y, omega, power, len(t), len(omega), 8, 32)


@triton.jit
def _warping(a: tensor, b: tensor, row: tensor, cost: tensor, N: int, M: int, P: int,
             BLOCK: constexpr) -> None:  # fmt: skip
    p = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = p < P
    far = tl.full((BLOCK,), float("inf"), tl.float32)
    for j in range(M):
        tl.store(row + j * P + p, far, inside)
    left = far
    for i in range(N):
        sample = tl.load(a + i * P + p, inside)
        diagonal, left = tl.where(i == 0, 0.0, far), far
        for j in tl.range(M, loop_unroll_factor=4):
            gap = sample - tl.load(b + j * P + p, inside)
            up = tl.load(row + j * P + p, inside)
            left = gap * gap + tl.minimum(tl.minimum(diagonal, up), left)
            diagonal = up
            tl.store(row + j * P + p, left, inside)
    tl.store(cost + p, left, inside)


def warping(a: Any, b: Any, cost: Any) -> None:
    grid, row = (cdiv(len(cost), 32),), torch.empty_like(b)
    _warping[grid](a, b, row, cost, len(a), *b.shape, 32, num_warps=1)


@triton.jit
def _beamform(x: tensor, delays: tensor, y: tensor, M: int, T: int, reach: int,
              BLOCK: constexpr) -> None:  # fmt: skip
    # Beams come first, so that those that run together share samples in the cache.
    b, t = tl.program_id(0), tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    inside = t < T - reach
    total = tl.zeros((BLOCK,), tl.float32)
    for m in range(M):
        delay = tl.load(delays + b * M + m)
        shift = tl.minimum(tl.maximum(delay.to(tl.int32), 0), reach - 1)
        early = tl.load(x + m * T + shift + t, inside)
        late = tl.load(x + m * T + shift + t + 1, inside)
        total += early + (delay - shift) * (late - early)
    tl.store(y + b * (T - reach) + t, total, inside)


def beamform(x: Any, delays: Any, y: Any, reach: int) -> None:
    _beamform[len(y), cdiv(y.shape[1], 1024)](x, delays, y, *x.shape, reach, 1024)


@triton.jit
def _cfar(power: tensor, hits: tensor, G: int, train: int, guard: int, factor: float,
          BLOCK: constexpr) -> None:  # fmt: skip
    start, g = tl.program_id(0) * G, tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    row = power + start
    noise = tl.zeros((BLOCK,), tl.float32)
    for k in range(train):
        before, beyond = g - guard - train + k, g + guard + 1 + k
        noise += tl.load(row + before, (before >= 0) & (before < G), 0.0)
        noise += tl.load(row + beyond, beyond < G, 0.0)
    cells = tl.minimum(tl.maximum(g - guard, 0), train)
    cells += tl.minimum(tl.maximum(G - 1 - g - guard, 0), train)
    hit = tl.load(row + g, g < G) * cells > noise * factor
    tl.store(hits + start + g, hit.to(tl.uint8), g < G)


def cfar(power: Any, hits: Any, train: int, guard: int, factor: float) -> None:
    rows, gates = power.shape
    _cfar[rows, cdiv(gates, 512)](power, hits, gates, train, guard, factor, 512)


@triton.jit
def _estep(x: tensor, means: tensor, scales: tensor, offsets: tensor, shares: tensor,
           likelihood: tensor, N: int, D: int, K: int, BN: constexpr,
           BK: constexpr) -> None:  # fmt: skip
    n, k = tl.program_id(0) * BN + tl.arange(0, BN), tl.arange(0, BK)[None, :]
    distance = tl.zeros((BN, BK), tl.float32)
    for d in range(D):
        mean = tl.load(means + d * K + k, k < K, 0.0)
        scale = tl.load(scales + d * K + k, k < K, 0.0)
        gap = (tl.load(x + n * D + d, n < N)[:, None] - mean) * scale
        distance += gap * gap
    logs = tl.load(offsets + k, k < K, -float("inf")) - 0.5 * distance
    best = tl.max(logs, axis=1)
    densities = tl.exp(logs - best[:, None])
    total = tl.sum(densities, axis=1)
    inside = (n < N)[:, None] & (k < K)
    tl.store(shares + n[:, None] * K + k, densities / total[:, None], inside)
    tl.store(likelihood + n, best + tl.log(total), n < N)


def estep(x: Any, means: Any, *others: Any) -> None:
    components = next_power_of_2(means.shape[1])
    points = max(2048 // components, 1)
    sizes = len(x), *means.shape, points, components
    _estep[(cdiv(len(x), points),)](x, means, *others, *sizes)


@triton.jit
def _envelope(x: tensor, y: tensor, T: int, C: int, decay: float,
              BLOCK: constexpr) -> None:  # fmt: skip
    c = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    level = tl.zeros((BLOCK,), tl.float32)
    for t in tl.range(T, num_stages=8):
        level = tl.maximum(tl.abs(tl.load(x + t * C + c, c < C)), decay * level)
        tl.store(y + t * C + c, level, c < C)


def envelope(x: Any, y: Any, decay: float) -> None:
    _envelope[(cdiv(x.shape[1], 32),)](x, y, *x.shape, decay, 32, num_warps=1)
