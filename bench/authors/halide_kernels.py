"""FIR filters, moving power and the matrix product in Halide, scheduled by hand.

Halide lists the dense axis first, so indices are the reverse of NumPy's. Sizes
are constants, and every loop is serial.
"""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import halide as hl
import numpy as np

import dspk
from row import Array
from timing import wall_ms

TARGET = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts)
LANES = TARGET.natural_vector_size(hl.Float(32))
# Register tiles, as rows and vectors, and for a FIR how many taps are unrolled.
if LANES == 16:  # AVX-512 has twice the registers.
    FIR_TILES = [(16, 1, 8), (8, 2, 4), (12, 2, 1), (6, 4, 1)]
    MATMUL_TILES = [(12, 2), (8, 3), (6, 4)]
else:
    FIR_TILES = [(8, 1, 8), (4, 2, 2), (4, 2, 4), (6, 2, 1)]
    MATMUL_TILES = [(6, 2), (4, 3)]
# Timed runs of each choice, of which the least counts. More steadies the choice.
TRIALS = 2


def fir_columns(x: Any, h: Any, tile: tuple[int, int, int], block: int) -> Any:
    taps, (rows, vectors, jam) = h.dim(0).extent(), tile
    c, t, ci, ti, tb = hl.vars("c t ci ti tb")
    k = hl.RDom([(0, taps)])
    total, y = hl.Func(), hl.Func()
    total[c, t] += h[taps - 1 - k.x] * x[c, t + k.x]
    y[c, t] = total[c, t]

    y.split(t, tb, t, block * rows).tile(c, t, ci, ti, vectors * LANES, rows)
    y.reorder(ci, ti, t, c, tb).vectorize(ci, LANES).unroll(ci).unroll(ti)
    total.compute_at(y, t).vectorize(c, LANES).unroll(c).unroll(t)
    # Unrolled taps share their loads with the tile's other rows.
    total.update().reorder(c, t, k.x).vectorize(c, LANES).unroll(c).unroll(t)
    total.update().unroll(k.x, jam)
    x.in_().compute_at(y, c).vectorize(hl._0, LANES).unroll(hl._0)
    return y


def fir_rows(x: Any, h: Any, vectors: int) -> Any:
    taps = h.dim(0).extent()
    t, c, ti = hl.vars("t c ti")
    k, far, near = hl.RDom([(0, taps)]), hl.RVar("far"), hl.RVar("near")
    total, y = hl.Func(), hl.Func()
    total[t, c] += h[taps - 1 - k.x] * x[t + k.x, c]
    y[t, c] = total[t, c]

    y.split(t, t, ti, vectors * LANES).vectorize(ti, LANES).unroll(ti)
    total.compute_at(y, t).vectorize(t, LANES).unroll(t)
    # Taps that are a vector apart share their loads.
    total.update().split(k.x, far, near, LANES).reorder(t, far, near)
    total.update().vectorize(t, LANES).unroll(t).unroll(far).unroll(near)
    return y


def moving_power(pairs: Any, window: int, strip: int) -> Any:
    # Sums of short sums: 6 additions an output for a window of 16, not 15.
    step = math.isqrt(window)
    c, t, cs = hl.vars("c t cs")
    power, short, y = hl.Func(), hl.Func(), hl.Func()
    re, im = pairs[2 * c, t], pairs[2 * c + 1, t]
    power[c, t] = re * re + im * im
    short[c, t] = sum(power[c, t + k] for k in range(step))
    y[c, t] = sum(short[c, t + k] for k in range(0, window, step)) / window

    y.split(c, cs, c, strip).reorder(c, t, cs).vectorize(c, 2 * LANES)
    for stage in (power, short):
        stage.store_at(y, cs).compute_at(y, t).vectorize(c, 2 * LANES)
    return y


def matmul(a: Any, b: Any, tile: tuple[int, int], block: int) -> Any:
    rows, width = tile[0], tile[1] * LANES
    j, i, ji, ii, jb, depth = hl.vars("j i ji ii jb depth")
    k = hl.RDom([(0, a.dim(0).extent())])
    panel, total, c = hl.Func(), hl.Func(), hl.Func()
    panel[ji, depth, j] = b[j * width + ji, depth]
    total[j, i] += a[k.x, i] * panel[j % width, k.x, j // width]
    c[j, i] = total[j, i]

    c.tile(j, i, ji, ii, width, rows).split(j, jb, j, block).reorder(ji, ii, j, i, jb)
    c.vectorize(ji, LANES).unroll(ji).unroll(ii)
    total.compute_at(c, j).vectorize(j, LANES).unroll(j).unroll(i)
    total.update().reorder(j, i, k.x).vectorize(j, LANES).unroll(j).unroll(i)
    total.update().unroll(k.x, 2)
    panel.compute_at(c, jb).reorder(ji, j, depth).vectorize(ji, LANES).unroll(ji)
    return c


# For each kernel, the values to try of each argument of its schedule.
GRIDS: dict[Callable[..., Any], list[Sequence[Any]]] = {
    fir_columns: [FIR_TILES, (32, 128)],
    fir_rows: [(6, 8, 12, 16)],
    moving_power: [(512, 2048, 8192)],
    matmul: [MATMUL_TILES, (2, 4, 8)],
}


def fix_shape(buffer: Any, shape: Sequence[int]) -> None:
    for axis, extent in enumerate(reversed(shape)):
        stride = math.prod(shape[len(shape) - axis :])
        buffer.dim(axis).set_bounds(0, extent).set_stride(stride)


def fastest(
    name: str, shape: tuple[int, int], inputs: Sequence[Array], constants: Sequence[int]
) -> Callable[[], Array]:
    """The kernel on these inputs, with the best schedule of its grid."""
    kernel = globals()[name]
    inputs = [array.view(np.float32) for array in inputs]

    def run(compiled: Callable[..., None]) -> Array:
        # From dspk's pool, so that neither side pays for fresh pages.
        output = dspk.empty(shape, np.float32, "cpu").numpy()
        compiled(*inputs, output)
        return output

    def build(choice: tuple[Any, ...]) -> Callable[[], Array]:
        images = [hl.ImageParam(hl.Float(32), array.ndim) for array in inputs]
        for image, array in zip(images, inputs, strict=True):
            fix_shape(image, array.shape)
        output = kernel(*images, *constants, *choice)
        fix_shape(output.output_buffer(), shape)
        return functools.partial(run, output.compile_to_callable(images, TARGET))

    def time_ms(work: Callable[[], Array]) -> float:
        return min(wall_ms(work) for _ in range(TRIALS))

    return min(map(build, itertools.product(*GRIDS[kernel])), key=time_ms)
