import numpy as np
import pytest

import dspk
from checking import relative_error

MOMENTS = ("sum", "mean", "var", "std")
EXTREMES = ("min", "max", "argmin", "argmax")


def segmented_sums(x, starts, exclusive):
    wide = x.astype(np.float64 if x.dtype.kind == "f" else np.int64)
    rows = [
        np.concatenate([part.cumsum() for part in np.split(row, flags.nonzero()[0])])
        for row, flags in zip(wide, starts, strict=True)
    ]
    return np.array(rows) - exclusive * wide


@pytest.mark.parametrize("name", MOMENTS)
def test_moments(check, rng, name):
    x = rng.normal(3, 1, (5, 8193)).astype(np.float32)
    check(
        lambda x: getattr(dspk, name)(x, axis=1),
        getattr(np, name)(x.astype(np.float64), axis=1),
        x,
        tolerance=2e-6,
        dtype=np.float32,
    )


@pytest.mark.subgroups
@pytest.mark.parametrize("name", EXTREMES)
def test_extremes_with_ties_nan_and_infinities(check, rng, name):
    x = rng.integers(-500, 500, (5, 8193)).astype(np.float32)
    x[1, [4000, 8192]], x[2], x[3], x[4, 8192] = np.nan, np.inf, -np.inf, 600
    wanted = getattr(np, name)(x, axis=1)
    check(lambda x: getattr(dspk, name)(x, axis=1), wanted, x, dtype=wanted.dtype)


@pytest.mark.parametrize("name", MOMENTS + EXTREMES)
@pytest.mark.parametrize("dtype", "?BhIilfd")
def test_axes_and_types_follow_numpy(rng, name, dtype):
    x = rng.integers(0, 100, (3, 61, 7)).astype(dtype).transpose(1, 2, 0)
    for axis in (None, 0, 1, -1) + (() if "arg" in name else ((0, 2), ())):
        for keepdims in (False, True):
            wanted = getattr(np, name)(x, axis, keepdims=keepdims)
            result = getattr(dspk, name)(x, axis, keepdims=keepdims, device="cpu")
            assert result.dtype == wanted.dtype
            exact = getattr(np, name)(x.astype(np.float64), axis, keepdims=keepdims)
            assert relative_error(result, exact) < (1e-6 if dtype == "f" else 1e-14)


@pytest.mark.parametrize("shape", [(1 << 22, 1), (1 << 20, 4)])
def test_long_sums_and_offsets_lose_no_digits(rng, shape):
    x = rng.normal(1000, 1, shape).astype(np.float32)
    wide = x.astype(np.float64)
    assert relative_error(dspk.mean(x, 0, device="cpu"), wide.mean(0)) < 3e-7
    assert relative_error(dspk.cumsum(x, 0, device="cpu"), wide.cumsum(0)) < 2e-6
    variance = dspk.var(x, 0, ddof=1, device="cpu")
    assert relative_error(variance, wide.var(0, ddof=1)) < 1e-6


def test_empty_axes(device):
    x = np.zeros((3, 0), np.float32)
    assert dspk.sum(x, 1, device=device).tolist() == [0, 0, 0]
    assert np.isnan(dspk.mean(x, 1, device=device)).all()
    assert np.isnan(dspk.std(x, 1, device=device)).all()
    assert dspk.max(x, 0, device=device).shape == (0,)
    assert dspk.cumsum(x, 1, device=device).shape == (3, 0)
    with pytest.raises(ValueError, match="empty axis"):
        dspk.argmin(x, 1, device=device)


@pytest.mark.subgroups
@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("dtype", [np.int32, np.float32])
def test_cumsum(check, rng, dtype, exclusive):
    x = rng.uniform(-9, 12, (3, 16385)).astype(dtype)
    check(
        lambda x: dspk.cumsum(x, 1, dtype, exclusive=exclusive),
        segmented_sums(x, np.zeros(x.shape, bool), exclusive),
        x,
        tolerance=3e-6,
        dtype=dtype,
    )


@pytest.mark.subgroups
@pytest.mark.parametrize("exclusive", [False, True])
def test_segmented_cumsum(check, rng, exclusive):
    x = rng.integers(-9, 12, (4, 24581)).astype(np.float32)
    starts = rng.random(x.shape) < [[0], [1e-4], [0.05], [1]]
    starts[1, [8191, 8192]] = True
    check(
        lambda x, starts: dspk.cumsum(x, 1, exclusive=exclusive, starts=starts),
        segmented_sums(x, starts, exclusive),
        x,
        starts,
    )


def test_cumsum_looks_back_over_groups_of_chunks(check, rng):
    x = rng.integers(-9, 12, 1_100_001).astype(np.float32)
    check(dspk.cumsum, x.cumsum(dtype=float), x, layouts=["dense"])


def test_cumsum_has_the_same_bits_each_time(device, rng):
    x = dspk.asarray(rng.normal(size=3_000_001).astype(np.float32), device=device)
    assert len({dspk.cumsum(x).numpy().tobytes() for _ in range(5)}) == 1


def test_nan_stays_in_its_segment():
    x, starts = np.ones(20000), np.arange(20000) % 9000 == 0
    x[5] = np.nan
    result = dspk.cumsum(x, starts=starts, device="cpu")
    np.testing.assert_array_equal(result, segmented_sums(x[None], [starts], False)[0])


@pytest.mark.parametrize("length", [1, 2, 3, 61, 255, 256, 257, 385, 70001])
def test_cumsum_of_any_length(device, rng, length):
    x = rng.integers(-(1 << 31), 1 << 31, length, np.int32)
    assert np.array_equal(dspk.cumsum(x, device=device), x.cumsum())
    wrapped = dspk.cumsum(x, dtype=np.int32, device=device)
    assert np.array_equal(wrapped, x.cumsum(dtype=np.int32))


def test_bad_arguments():
    x = np.ones((2, 3))
    with pytest.raises(ValueError, match="twice"):
        dspk.sum(x, (0, -2))
    with pytest.raises(ValueError, match="'starts' is bool"):
        dspk.cumsum(x, starts=np.ones(6, bool))
    with pytest.raises(NotImplementedError, match="real"):
        dspk.mean(x.astype(complex))
