import warnings

import numpy as np
import pytest

import dspk
from checking import relative_error

MOMENTS = ("sum", "mean", "var", "std")
EXTREMES = ("min", "max", "argmin", "argmax")
SKIPPING = tuple(f"nan{name}" for name in MOMENTS + EXTREMES)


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
@pytest.mark.parametrize("dtype", "?bBhHIilLfd")
def test_axes_and_types_follow_numpy(rng, name, dtype):
    x = rng.integers(0, 100, (3, 61, 7)).astype(dtype).transpose(1, 2, 0)
    for axis in (None, 0, 1, -1) + (() if "arg" in name else ((0, 2), ())):
        for keepdims in (False, True):
            wanted = getattr(np, name)(x, axis, keepdims=keepdims)
            result = getattr(dspk, name)(x, axis, keepdims=keepdims, device="cpu")
            assert result.dtype == wanted.dtype
            exact = getattr(np, name)(x.astype(np.float64), axis, keepdims=keepdims)
            assert relative_error(result, exact) < (1e-6 if dtype == "f" else 1e-14)


@pytest.mark.parametrize("dtype", "HL")
@pytest.mark.parametrize("shape", [(3, 40), (3, 9001)])
def test_integers_in_their_own_type(check, rng, shape, dtype):
    x = rng.integers(0, 1 << 16, shape).astype(dtype)
    names = ("sum", "min", "argmax", "mean", "std")
    check(
        lambda x: tuple(getattr(dspk, name)(x, axis=1) for name in names),
        tuple(getattr(np, name)(x, axis=1) for name in names),
        x,
        tolerance=1e-13,
        layouts=["dense", "transposed"],
    )


@pytest.mark.parametrize("shape", [(7, 19), (3, 17001)])
def test_nan_is_skipped(check, rng, shape):
    x = rng.normal(1000, 1, shape).astype(np.float32)
    x[rng.random(shape) < 0.3] = np.nan
    x[1, :-3], x[1, -3:] = np.nan, (998, 1002, 1001)
    check(
        lambda x: tuple(getattr(dspk, name)(x, axis=1) for name in SKIPPING),
        tuple(getattr(np, name)(x.astype(np.float64), axis=1) for name in SKIPPING),
        x,
        tolerance=1e-5,
        layouts=["dense", "transposed"],
    )


def outcome(function, *arguments, **options):
    """The result or the error, and whether there was a warning about the data."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments, **options)
        except ValueError as error:
            return str(error), False
    return result, any("slice" in str(each.message) for each in caught)


@pytest.mark.parametrize("name", SKIPPING)
@pytest.mark.parametrize("length", [3, 9000])
def test_slices_of_nan_alone_warn_as_in_numpy(device, name, length):
    options = {"ddof": 1} if name in ("nanvar", "nanstd") else {}
    for numbers in ([], [2], [2, 5], [np.inf, -np.inf], [3, np.inf]):
        x = np.full((2, length), np.nan, np.float32)
        x[0], x[1, : len(numbers)] = 1, numbers
        wanted, warns = outcome(getattr(np, name), x, 1, **options)
        result, warned = outcome(getattr(dspk, name), x, 1, device=device, **options)
        assert warned == warns
        if isinstance(wanted, str):
            assert result == wanted
        else:
            assert result.dtype == wanted.dtype
            np.testing.assert_allclose(result, wanted, 1e-6)


@pytest.mark.parametrize("dtype", "bBhHiIlL")
def test_integers_at_the_ends_of_their_range(rng, dtype):
    ends = np.iinfo(dtype)
    x = rng.choice(np.array([ends.min, ends.max, 1], dtype), (70001, 2))
    x[:, 1] = ends.min if ends.min else ends.max
    for name in MOMENTS + EXTREMES + SKIPPING:
        for data, axis in ((x, 0), (x.T.copy(), 1)):
            result = getattr(dspk, name)(data, axis, device="cpu")
            assert relative_error(result, getattr(np, name)(data, axis)) < 1e-11


def random_view(rng, dtype):
    """Of up to four axes, which are permuted, stepped, cut and reversed."""
    shape = rng.choice([1, 2, 3, 5, 19], rng.integers(1, 5))
    most = 200000 // shape.prod()
    shape[rng.integers(len(shape))] *= max(int(most ** rng.random()), 1)
    x = rng.integers(-99, 99, shape).astype(dtype)
    cuts = [np.s_[:]] * 4 + [np.s_[::2], np.s_[::-1], np.s_[-2::-1], np.s_[1:]]
    x = x[tuple(cuts[rng.integers(8 if n > 1 else 6)] for n in shape)]
    return x.transpose(rng.permutation(x.ndim))


@pytest.mark.parametrize("dtype", "hd")
def test_any_axes_of_any_view(device, rng, dtype):
    for _ in range(150 if device == "cpu" else 10):
        x = random_view(rng, dtype)
        some = tuple(np.flatnonzero(rng.random(x.ndim) < 0.5).tolist())
        one = int(rng.integers(x.ndim))
        for name in ("sum", "mean", "var", "max", "argmin"):
            for axis in (None, one) + (() if "arg" in name else (some,)):
                result = getattr(dspk, name)(x, axis, device=device)
                error = relative_error(result, getattr(np, name)(x, axis))
                assert error < 1e-11, (name, x.shape, x.strides, axis)


def test_zeros_tie_but_keep_their_sign(device):
    x = np.float32([[-0.0, 0.0, -1], [-0.0, -0.0, -1]])
    assert dspk.argmax(x, 1, device=device).tolist() == [0, 0]
    assert np.signbit(dspk.max(x, 1, device=device)[1])


def test_outliers_and_offsets_cancel_nothing(device, rng):
    x = rng.normal(1e6, 1, (4, 8000)).astype(np.float32)
    x[1, 0], x[2, :128], x[3] = 0, 2e6, 0.1
    for data, axis in ((x, 1), (x.T.copy(), 0)):
        result = dspk.var(data, axis, device=device)
        wanted = data.var(axis, np.float64)
        np.testing.assert_allclose(result, wanted, 1e-5, 1e-20)


def test_a_result_type_is_honoured(rng):
    x = rng.integers(0, 1 << 16, 70001).astype(np.uint16)
    for name, types in (("sum", "hiLfd"), ("mean", "fd"), ("nanstd", "fd")):
        for dtype in types:
            result = getattr(dspk, name)(x, dtype=dtype, device="cpu")
            assert result.dtype == dtype
            assert relative_error(result, getattr(np, name)(x, dtype=dtype)) < 1e-6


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
    with pytest.warns(RuntimeWarning, match="empty slice"):
        assert np.isnan(dspk.mean(x, 1, device=device)).all()
    with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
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
