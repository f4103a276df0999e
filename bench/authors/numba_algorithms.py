"""The ten algorithms in Numba, as someone who knows it would write them.

The innermost loop runs along memory wherever the algorithm allows, and over slices,
whose indices Numba knows are not negative, so that LLVM can make vectors of it.
Constants have the arrays' type, so that float32 stays float32.
"""

from typing import Any

import numba
import numpy as np

# All of fastmath but the promise that nothing is infinite, which `warping` breaks.
FAST = {"nnan", "nsz", "arcp", "contract", "afn", "reassoc"}
jit = numba.njit(fastmath=FAST, error_model="numpy", nogil=True, cache=True)


@jit
def backproject(projections: Any, directions: Any, image: Any) -> None:
    real = image.dtype.type
    (angles, detectors), (height, width) = projections.shape, image.shape
    # With zeros at its ends, a projection needs no tests.
    padded = np.zeros(detectors + 3, image.dtype)
    image[:] = 0
    for a in range(angles):
        padded[1:-2] = projections[a]
        cos, sin = directions[a].real, directions[a].imag
        for y in range(height):
            first = real(
                (y - (height - 1) / 2) * sin
                - (width - 1) / 2 * cos
                + (detectors + 1) / 2
            )
            for x in range(width):
                place = min(max(first + real(x) * cos, real(0)), real(detectors + 1))
                d = np.uint32(place)
                low, high = padded[d], padded[d + np.uint32(1)]
                image[y, x] += low + (place - real(d)) * (high - low)


@jit
def goertzel(x: Any, frequencies: Any, y: Any) -> None:
    turns = np.exp(2j * np.pi * frequencies).astype(y.dtype)
    gains = turns.real + turns.real
    for r in range(x.shape[0]):
        last, before = np.zeros_like(gains), np.zeros_like(gains)
        for sample in x[r, ::-1]:
            for f in range(len(gains)):
                last[f], before[f] = sample + gains[f] * last[f] - before[f], last[f]
        y[r] = last - turns * before


@jit
def gridding(values: Any, places: Any, grid: Any, width: float) -> None:
    real = grid.real.dtype.type
    scale = real(-0.5 / width**2)
    for n in range(len(values)):
        x, y = places[n].real, places[n].imag
        top, left = int(np.floor(y)) - 1, int(np.floor(x)) - 1
        for row in range(max(top, 0), min(top + 4, grid.shape[0])):
            for column in range(max(left, 0), min(left + 4, grid.shape[1])):
                dx, dy = real(column) - x, real(row) - y
                grid[row, column] += np.exp(scale * (dx * dx + dy * dy)) * values[n]


@jit
def lms(x: Any, d: Any, w: Any, errors: Any, rate: float) -> None:
    (samples, channels), step = x.shape, x.dtype.type(rate)
    for t in range(samples):
        error, taps = errors[t], min(len(w), t + 1)
        for c in range(channels):
            error[c] = d[t, c]
        for k in range(taps):
            for c in range(channels):
                error[c] -= w[k, c] * x[t - k, c]
        for k in range(taps):
            for c in range(channels):
                w[k, c] += step * error[c] * x[t - k, c]


@jit
def lomb_scargle(t: Any, y: Any, omega: Any, power: Any) -> None:
    for f in range(len(omega)):
        yc = ys = cc = cs = power.dtype.type(0)
        for n in range(len(t)):
            cos, sin = np.cos(omega[f] * t[n]), np.sin(omega[f] * t[n])
            yc += y[n] * cos
            ys += y[n] * sin
            cc += cos * cos - sin * sin
            cs += cos * sin
        doubled = complex(cc, 2 * cs)
        turned = complex(yc, ys) * np.exp(-0.5j * np.angle(doubled))
        size = abs(doubled)
        power[f] = turned.real**2 / (len(t) + size) + turned.imag**2 / (len(t) - size)


@jit
def warping(a: Any, b: Any, cost: Any) -> None:
    above = np.full((len(b) + 1, len(cost)), np.inf, cost.dtype)
    row = above.copy()
    above[0] = 0
    for i in range(len(a)):
        row[0] = np.inf
        for j in range(len(b)):
            diagonal, up, left, here = above[j], above[j + 1], row[j], row[j + 1]
            for p in range(len(cost)):
                gap = a[i, p] - b[j, p]
                here[p] = gap * gap + min(diagonal[p], up[p], left[p])
        above, row = row, above
    cost[:] = above[-1]


@jit
def beamform(x: Any, delays: Any, y: Any, reach: int) -> None:
    for b in range(len(y)):
        beam = y[b]
        beam[:] = 0
        for m in range(len(x)):
            shift = min(max(int(delays[b, m]), 0), reach - 1)
            share = delays[b, m] - x.dtype.type(shift)
            early, late = x[m, shift:], x[m, shift + 1 :]
            for t in range(len(beam)):
                beam[t] += early[t] + share * (late[t] - early[t])


@jit
def cfar(power: Any, hits: Any, train: int, guard: int, factor: float) -> None:
    gates, reach, scale = power.shape[1], train + guard, power.dtype.type(factor)
    padded = np.zeros(gates + 2 * reach, power.dtype)
    noise, cells = np.empty(gates, power.dtype), np.empty(gates, power.dtype)
    for g in range(gates):
        after = gates - 1 - g
        cells[g] = min(max(g - guard, 0), train) + min(max(after - guard, 0), train)
    for d in range(len(power)):
        row = padded[reach:]
        for g in range(gates):
            row[g], noise[g] = power[d, g], 0
        for k in range(train):
            before, beyond = padded[k:], padded[reach + guard + 1 + k :]
            for g in range(gates):
                noise[g] += before[g] + beyond[g]
        for g in range(gates):
            hits[d, g] = power[d, g] * cells[g] > noise[g] * scale


@jit
def estep(
    x: Any, means: Any, scales: Any, offsets: Any, shares: Any, likelihood: Any
) -> None:
    real, components = x.dtype.type, len(offsets)
    for n in range(len(x)):
        row = shares[n]
        for k in range(components):
            row[k] = offsets[k]
        for d in range(x.shape[1]):
            for k in range(components):
                gap = (x[n, d] - means[d, k]) * scales[d, k]
                row[k] -= real(0.5) * gap * gap
        best, total = row[0], real(0)
        for k in range(components):
            best = max(best, row[k])
        for k in range(components):
            row[k] = np.exp(row[k] - best)
            total += row[k]
        for k in range(components):
            row[k] /= total
        likelihood[n] = best + np.log(total)


@jit
def envelope(x: Any, y: Any, decay: float) -> None:
    level, gain = np.zeros(x.shape[1], x.dtype), x.dtype.type(decay)
    for t in range(len(x)):
        for c in range(len(level)):
            level[c] = max(abs(x[t, c]), gain * level[c])
            y[t, c] = level[c]
