"""Kernels whose scratch the launch sizes, and kernels that accumulate floats."""

import math
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

import dspk
from test_packs import pytestmark  # noqa: F401

INPUTS = Path(__file__).parents[1] / "compiler" / "Inputs"
REALS = pytest.mark.parametrize("real", [np.float32, np.float64])
# The general variant and the fast ones.
LAYOUTS = ("dense", "strided")


@pytest.fixture(scope="module")
def scratch():
    return dspk.compile(INPUTS / "workspace.mlir")


@pytest.fixture(scope="module")
def floats():
    return dspk.compile(INPUTS / "floats.mlir")


@pytest.mark.parametrize("window", [1, 5, 37, 300])
def test_private_scratch_takes_any_size(scratch, check, rng, window):
    x = rng.normal(size=window + 700).astype(np.float32)
    expected = np.sort(sliding_window_view(x, window))[:, window // 2]
    check(lambda x: scratch.medians(x, K=window), expected, x, layouts=LAYOUTS)


def test_millions_of_iterations_share_a_workspace(scratch, device, rng):
    x = rng.normal(size=3_000_001).astype(np.float32)
    # A square for each would take 3 TB.
    assert_array_equal(scratch.corner(x, K=500, device=device), x)


@pytest.mark.subgroups
@pytest.mark.parametrize("shape", [(3, 100_003), (20_011, 7), (0, 5), (5, 0)])
def test_a_teams_scratch_takes_any_size(scratch, check, rng, shape):
    x = (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(np.complex64)
    check(scratch.reverse, x[:, ::-1], x, layouts=LAYOUTS)


def test_constant_scratch_may_pass_fast_memory(scratch, check, rng):
    x = rng.normal(size=(300, 20_000)).astype(np.float32)
    check(scratch.copy, x, x, layouts=LAYOUTS)


@pytest.mark.parametrize("k", [0, 3, 500])
def test_a_selection_takes_any_k(scratch, check, rng, k):
    x = rng.normal(size=(70, 600))
    check(lambda x: scratch.least(x, K=k), np.sort(x)[:, :k], x, layouts=LAYOUTS)


def test_empty_scratch_holds_nothing_and_absurd_scratch_is_refused(scratch, device):
    x = np.ones(5, np.float32)
    for side in (0, -3):
        assert_array_equal(scratch.corner(x, K=side, device=device), 0 * x)
    for side, message in [(10**7, "needs a workspace of"), (2**62, "overflows")]:
        with pytest.raises(NotImplementedError, match=message):
            scratch.corner(x, K=side, device=device)


ALTERNATE = """
dspk.kernel @alternate(%x: in i32[%R, %S], %y: out i32[%R, %S], %D: index) plain {
  dspk.parallel (%r < %R) {
    %halves = dspk.scratch i32[2, %S]
    dspk.loop (%t < %S) { %halves[0, %t] = %x[%r, %t] }
    dspk.loop (%d < %D, %t < %S) {
      %halves[1 - %d mod 2, %S - 1 - %t] = %halves[%d mod 2, %t] + 1
    }
    dspk.loop (%t < %S) { %y[%r, %t] = %halves[%D mod 2, %t] }
  }
}
"""


def test_a_loops_parity_picks_a_half_of_scratch(device, rng):
    """NVIDIA's Vulkan driver gets it wrong from 64-bit operations."""
    kernel = dspk.compile(ALTERNATE).alternate
    x = rng.integers(1000, size=(3, 5), dtype=np.int32)
    for rounds in range(6):
        expected = x[:, :: (-1) ** rounds] + rounds
        assert_array_equal(kernel(x, D=rounds, device=device), expected)


def updating(kernel, device, *starts):
    """Makes a call that gives `kernel` fresh `inout` arrays, and returns them."""

    def call(*arrays):
        results = tuple(dspk.asarray(start.copy(), device=device) for start in starts)
        kernel(*arrays, *results)
        return results

    return call


def exact_sums(bins, weights, start):
    return np.array(
        [math.fsum([first, *weights[bins == b]]) for b, first in enumerate(start)]
    )


@REALS
@pytest.mark.subgroups
def test_each_sum_is_accurate_on_its_own_scale(floats, check, device, rng, real):
    info = np.finfo(real)
    scales = np.geomspace(float(info.tiny) * 1e3, float(info.max) / 1e4, 41)
    bins = rng.integers(0, len(scales), 20_000).astype(np.int32)
    weights = (rng.normal(size=len(bins)) * scales[bins]).astype(real)
    start = (rng.normal(size=len(scales)) * scales).astype(real)
    expected = exact_sums(bins, weights, start)
    # A GPU rounds once. A CPU's float sum strays like a random walk.
    bound = info.eps * np.abs(expected)
    if device == "cpu":
        bound = 2 * info.eps * exact_sums(bins, np.abs(weights), np.abs(start))

    def judge(sums):
        assert np.all(np.abs(sums - expected) <= bound)

    call = updating(floats.histogram, device, start)
    check(call, judge, bins, weights, layouts=LAYOUTS)


@REALS
def test_special_values_act_as_in_a_float_sum(floats, check, device, real):
    inf, nan, info = np.inf, np.nan, np.finfo(real)
    cases = [
        (1, [inf, 2], inf),
        (1, [-inf, -inf], -inf),
        (1, [inf, -inf], nan),
        (1, [2, nan], nan),
        (1, [-nan], nan),
        (inf, [-info.max], inf),
        (inf, [-inf], nan),
        (nan, [1], nan),
        (-inf, [], -inf),
        (0, [info.max, info.max], inf),
        (0, [-info.max], -info.max),
        (-info.max, [info.max, info.max], info.max),
        (0, [info.tiny], info.tiny),
        (3, [-1, -2], 0),
        (1, [-info.eps / 2], 1 - info.eps / 2),
    ]
    start, terms, expected = zip(*cases, strict=True)
    bins = np.repeat(np.arange(len(cases), dtype=np.int32), [*map(len, terms)])
    weights = np.concatenate(terms).astype(real)
    call = updating(floats.histogram, device, np.array(start, real))
    check(
        call,
        lambda sums: assert_array_equal(sums, np.array(expected, real)),
        bins,
        weights,
        layouts=LAYOUTS,
    )


@REALS
def test_extremes_propagate_nan(floats, check, device, rng, real):
    bins = rng.integers(0, 50, 100_000).astype(np.int32)
    x = (rng.normal(size=len(bins)) + bins - 25).astype(real)
    x[:4] = np.nan, -np.nan, np.inf, -np.inf
    start = rng.normal(0, 20, 53).astype(real)
    start[[7, 8]] = np.nan, -np.nan
    low, high = start.copy(), start.copy()
    with np.errstate(invalid="ignore"):
        np.minimum.at(low, bins, x)
        np.maximum.at(high, bins, x)
    call = updating(floats.extremes, device, start, start)
    check(call, (low, high), bins, x, layouts=LAYOUTS)


@REALS
@pytest.mark.parametrize("side", [9, 150])
def test_complex_samples_are_gridded(floats, check, device, rng, real, side):
    count, width = 20_000, 3
    at = rng.integers(-width, side + 1, (count, 2)).astype(np.int32)
    z = (rng.normal(size=count) + 1j * rng.normal(size=count)).astype(
        np.result_type(real, 1j)
    )
    taps = rng.normal(size=(width, width)).astype(real)
    padded = np.zeros((side + 2 * width,) * 2, complex)
    for (i, j), tap in np.ndenumerate(taps.astype(float)):
        np.add.at(padded, tuple((at + width + (i, j)).T), z.astype(complex) * tap)
    check(
        updating(floats.grid, device, np.zeros((side, side), z.dtype)),
        padded[width:-width, width:-width],
        at,
        z,
        taps,
        tolerance=50 * np.finfo(real).eps,
        layouts=LAYOUTS,
    )


@REALS
@pytest.mark.subgroups
def test_a_team_accumulates_into_scratch_and_its_row(floats, check, rng, real):
    bins = rng.integers(0, 70, (33, 1000)).astype(np.int32)
    weights = rng.integers(-1000, 1000, bins.shape).astype(real) / 8
    sums = np.array([np.bincount(*row, 70) for row in zip(bins, weights, strict=True)])
    check(lambda *x: floats.rows(*x, B=70), (sums, sums), bins, weights)


def test_elements_of_one_iteration_and_of_all(floats, check, device, rng):
    x = rng.integers(-100, 100, (500, 37)).astype(np.float32)
    call = updating(floats.columns, device, np.ones(37, np.float32))
    check(call, 1 + x.sum(0), x)
    call = updating(floats.total, device, np.ones((), np.float32))
    check(call, 1 + x.sum(), x.ravel(), layouts=LAYOUTS)


def test_every_run_gives_the_same_bits(floats, device, rng):
    bins = rng.integers(0, 16, 1_000_000).astype(np.int32)
    weights = (rng.normal(size=len(bins)) * rng.lognormal(0, 3, len(bins))).astype("f4")
    call = updating(floats.histogram, device, np.zeros(16, np.float32))
    results = set()
    try:
        for threads in (1, 2, 3, None, None):
            dspk.set_thread_limit(threads)
            results.add(call(bins, weights)[0].numpy().tobytes())
    finally:
        dspk.set_thread_limit(None)
    assert len(results) == 1
