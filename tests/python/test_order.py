import numpy as np
import pytest

import dspk

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

METHODS = ("linear", "lower", "higher", "midpoint", "nearest")
TWO_LAYOUTS = ["dense", "strided"]


def hard_rows(rng, length, dtype=np.float32):
    """Ordinary values, and then rows that break careless selections and sorts."""
    info = np.finfo(dtype)
    x = rng.normal(size=(10, length)).astype(dtype)
    x[1] = 2.5
    x[2] = rng.integers(-2, 3, length)
    x[3] = rng.choice([-0.0, 0.0, -1, 1], length)
    x[4] = rng.integers(-9, 9, length) * info.smallest_subnormal
    x[5] = rng.choice([-np.inf, np.inf, info.max, info.min, 1], length)
    x[6, rng.integers(length)] = np.nan
    x[7] = rng.choice([np.nan, -np.nan, -np.inf, 3], length)
    x[8] = rng.permutation(np.where(np.arange(length) < length // 2, -1e30, 7))
    x[9] = 1 + rng.integers(0, 5000, length) * info.eps
    return x


def summable(device, x):
    """Without the row of subnormals where arithmetic may flush them to zero."""
    return np.delete(x, 4, 0) if device.startswith("vulkan") else x


def same_bits(expected):
    def compare(result):
        assert result.dtype == expected.dtype
        assert np.ascontiguousarray(result).tobytes() == expected.tobytes()

    return compare


def numpy_mad(x):
    return np.median(np.abs(x - np.median(x, 1, keepdims=True)), 1)


@pytest.mark.subgroups
@pytest.mark.parametrize("length", [6, 19, 384, 4098])
def test_median_and_mad(check, device, rng, length):
    x = summable(device, hard_rows(rng, length))
    wanted = np.median(x, 1), np.median(np.abs(x), 1), numpy_mad(x)

    def compare(*results):
        np.testing.assert_array_equal(results, wanted, strict=True)

    check(
        lambda x: (dspk.median(x, 1), dspk.median(x, 1, absolute=True), dspk.mad(x, 1)),
        compare,
        x,
    )


@pytest.mark.parametrize("share", [0, 1e-4, 0.3, 0.9999, 1])
def test_quantiles_of_rows_that_mislead_a_sample(check, rng, share):
    x = rng.normal(size=(6, 40961)).astype(np.float32)
    x[1].sort()
    x[2] = np.arange(40961) % 20
    x[3, ::509] = 0
    x[4, :2048] += 100
    x[5] = rng.random(40961) < 0.7
    wanted = np.quantile(x.astype(float), share, 1)
    check(
        lambda x: dspk.quantile(x, share, 1),
        wanted,
        x,
        tolerance=1e-7,
        layouts=["dense"],
    )


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("length", [4, 384, 1026])
def test_subtract_median(check, device, rng, length, lower):
    x = summable(device, hard_rows(rng, length))
    centres = np.quantile(x, 0.5, 1, method="lower") if lower else np.median(x, 1)
    # What rounding the mean of the middle two lost is subtracted as well.
    lost = (
        0 if lower else np.median(x.astype(float), 1, keepdims=True) - centres[:, None]
    )
    expected = (
        x - centres[:, None] - np.nan_to_num(lost, posinf=0, neginf=0).astype("f")
    )
    check(
        lambda x: dspk.subtract_median(x, lower=lower),
        lambda y: np.testing.assert_array_equal(y, expected, strict=True),
        x,
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "length", [1, 2, 3, 8, 9, 32, 33, 385, 1023, 1024, 1025, 20002]
)
def test_order_statistics_at_every_size(device, rng, length, dtype):
    x = hard_rows(rng, length, dtype)
    equal = np.testing.assert_array_equal
    for k in (0, length // 3, -1):
        equal(dspk.kth_value(x, k, device=device), np.sort(x)[:, k], strict=True)
    x = summable(device, x)
    equal(dspk.median(x, 1, device=device), np.median(x, 1), strict=True)
    equal(dspk.mad(x, 1, device=device), numpy_mad(x), strict=True)
    fractions = [0.0, 0.137, 0.5, 0.75, 1.0]
    for method in METHODS:
        wanted = [np.quantile(x, q, 1, method=method) for q in fractions]
        result = dspk.quantile(x, fractions, 1, method=method, device=device)
        equal(result, np.array(wanted), strict=True)


@pytest.mark.parametrize("length", [7, 100, 4099])
def test_several_quantiles_with_and_without_nan(check, device, rng, length):
    x = summable(device, hard_rows(rng, length))
    x[0, rng.random(length) < 0.3] = np.nan
    x[1] = np.nan
    shares = [0.0, 0.3, 0.5, 1.0]
    wanted = (
        [np.quantile(x, q, 1) for q in shares],
        [np.nanquantile(x, q, 1) for q in shares],
    )
    check(
        lambda x: (dspk.quantile(x, shares, 1), dspk.nanquantile(x, shares, 1)),
        lambda *results: np.testing.assert_array_equal(results, wanted, strict=True),
        x,
        layouts=["dense", "transposed"],
    )


@pytest.mark.parametrize("dtype", "fd")
@pytest.mark.parametrize("length", [1, 2, 11, 61, 1501])
def test_nan_is_skipped_as_by_numpy(device, rng, length, dtype):
    x = rng.normal(size=(length, 20)).astype(dtype)
    x[rng.random(x.shape) < np.linspace(0, 1, 20)] = np.nan
    equal = np.testing.assert_array_equal
    equal(dspk.nanmedian(x, 0, device=device), np.nanmedian(x, 0), strict=True)
    for method in METHODS:
        options = {"axis": 0, "method": method}
        shares = [0.0, 0.1, 0.7, 1.0]
        wanted = np.array([np.nanquantile(x, q, **options) for q in shares])
        equal(dspk.nanquantile(x, shares, device=device, **options), wanted)
    wide = x.astype(float)
    equal(dspk.nanpercentile(wide, 30, 0, device=device), np.nanpercentile(wide, 30, 0))


@pytest.mark.filterwarnings("error")
def test_only_rows_without_numbers_warn():
    x = np.array([[np.nan, np.nan], [-np.inf, np.inf], [np.nan, 1]])
    np.testing.assert_array_equal(dspk.nanmedian(x[1:], 1), [np.nan, 1])
    with pytest.warns(RuntimeWarning, match="All-NaN slice") as caught:
        dspk.nanquantile(x, 0.5, 1)
    assert caught[0].filename == __file__
    with pytest.warns(RuntimeWarning, match="empty slice"):
        assert np.isnan(dspk.nanmedian(x[:0]))


@pytest.mark.parametrize("length", [4, 100])
def test_order_statistics_of_int16(check, rng, length):
    x = rng.integers(-(1 << 15), 1 << 15, (5, length), np.int16)
    x[1] >>= 14
    wanted = (
        np.median(x, 1),
        numpy_mad(x),
        np.percentile(x.astype(float), [10, 77.7], 1),
        np.sort(x)[:, 2],
        x - np.median(x, 1, keepdims=True),
    )
    check(
        lambda x: (
            dspk.median(x, 1),
            dspk.mad(x, 1),
            dspk.percentile(x, [10, 77.7], 1),
            dspk.kth_value(x, 2),
            dspk.subtract_median(x),
        ),
        wanted,
        x,
        dtype=tuple(each.dtype for each in wanted),
        layouts=["dense", "transposed"],
    )


def test_long_rows_of_int16(device, rng):
    x = rng.integers(-(1 << 15), 1 << 15, (2, 70001), np.int16)
    x[1] >>= 13
    equal = np.testing.assert_array_equal
    equal(dspk.sort(x, device=device), np.sort(x), strict=True)
    equal(dspk.mad(x, 1, device=device), numpy_mad(x), strict=True)
    wanted = np.quantile(x.astype(float), [0.2, 0.99999], 1)
    equal(dspk.quantile(x, [0.2, 0.99999], 1, device=device), wanted, strict=True)


def test_quantiles_of_data_that_mislead_interpolation(rng):
    spread = np.exp(rng.uniform(-700, 700, 3000))
    x = np.array([spread, -spread, spread * rng.choice([-1, 1], 3000)])
    for k in (0, 1, 700, 2998):
        np.testing.assert_array_equal(
            dspk.kth_value(x, k, device="cpu"), np.sort(x)[:, k]
        )


def reference_top(x, k, largest):
    """Ranks reverse the order without moving ties, or taking NaN's negative."""
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(-ranks if largest else ranks, kind="stable")[..., :k]
    return np.take_along_axis(x, order, -1), order


@pytest.mark.parametrize(
    ("length", "k", "largest"), [(20, 3, True), (1000, 30, True), (700, 1, False)]
)
def test_top_k(check, rng, length, k, largest):
    x = hard_rows(rng, length)
    check(
        lambda x: dspk.top_k(x, k, largest=largest),
        reference_top(x, k, largest),
        x,
        dtype=(x.dtype, np.int64),
        layouts=TWO_LAYOUTS,
    )


@pytest.mark.parametrize("dtype", "bhiLd")
@pytest.mark.parametrize("k", [0, 5, 300, 2000])
def test_top_k_of_any_type_and_count(rng, dtype, k):
    x = rng.integers(-(1 << 63), 1 << 63, 99).astype(dtype)[
        rng.integers(0, 99, (2000, 3))
    ]
    for largest in (False, True):
        found = dspk.top_k(x, k, 0, largest=largest, device="cpu")
        for result, wanted in zip(found, reference_top(x.T, k, largest), strict=True):
            np.testing.assert_array_equal(result, wanted.T, strict=True)


def test_more_long_rows_than_one_batch(rng):
    x = rng.random((4099, 1025), np.float32)
    np.testing.assert_array_equal(dspk.mad(x, 1, device="cpu"), numpy_mad(x))


@pytest.mark.parametrize("dtype", "hlf")
@pytest.mark.parametrize("axis", [None, 0, 1, (0, 2)])
def test_axes_and_types_follow_numpy(rng, axis, dtype):
    x = rng.integers(-999, 999, (4, 6, 5)).astype(dtype)
    equal = np.testing.assert_array_equal
    for keepdims in (False, True):
        options = {"axis": axis, "keepdims": keepdims}
        equal(dspk.median(x, **options), np.median(x, **options), strict=True)
        for q, method in ((0.3, "linear"), ([[0.1, 0.9]], "higher")):
            wanted = np.quantile(x, q, method=method, **options)
            equal(dspk.quantile(x, q, method=method, **options), wanted, strict=True)


def test_large_integers_are_selected_exactly():
    x = (1 << 60) + np.array([3, 1, 2])
    assert dspk.kth_value(x, 1) == (1 << 60) + 2


@pytest.mark.subgroups
@pytest.mark.parametrize("length", [61, 2817])
def test_argsort_is_stable(check, rng, length):
    x = hard_rows(rng, length)
    check(dspk.argsort, np.argsort(x, kind="stable"), x, dtype=np.int64)


def test_sort_keeps_the_bits_of_zeros_and_nan(check, rng):
    x = hard_rows(rng, 1409)
    wanted = np.take_along_axis(x, np.argsort(x, kind="stable"), 1)
    check(dspk.sort, same_bits(wanted), x, layouts=TWO_LAYOUTS)


def test_sorts_of_int16(check, rng):
    x = rng.integers(-(1 << 15), 1 << 15, (2, 700), np.int16)
    x[0, :9] = 32767
    wanted = np.sort(x), np.argsort(x, kind="stable")
    check(lambda x: (dspk.sort(x), dspk.argsort(x)), wanted, x, layouts=["dense"])


def test_sort_of_several_merged_sequences(check, rng):
    x = hard_rows(rng, 9001, np.float64)[[0, 3, 7]]
    wanted = np.take_along_axis(x, np.argsort(x, kind="stable"), 1)
    check(dspk.sort, same_bits(wanted), x, layouts=["dense"])


@pytest.mark.parametrize("dtype", "hfd")
def test_sorts_of_any_shape(device, rng, dtype):
    for length in np.geomspace(1, 30000, 24).astype(int):
        count = rng.integers(1, 2 + min(40000 // length, 300))
        x = (rng.normal(size=(count, length)) * 300).round().astype(dtype)
        order = np.argsort(x, kind="stable")
        same_bits(np.take_along_axis(x, order, 1))(dspk.sort(x, device=device))
        np.testing.assert_array_equal(dspk.argsort(x, device=device), order)


def test_sort_pairs_of_several_chunks(check, rng):
    keys = rng.integers(-(1 << 31), 1 << 31, 999, np.int32)[rng.integers(0, 999, 11265)]
    values = rng.normal(size=11265).astype(np.float32)
    order = np.argsort(keys, kind="stable")
    check(
        dspk.sort_pairs, (keys[order], values[order]), keys, values, layouts=["dense"]
    )


def test_sort_pairs_of_the_widest_types(check, rng):
    keys = rng.integers(-(1 << 63), 1 << 63, 50)[rng.integers(0, 50, 1500)]
    values = rng.normal(size=1500)
    order = np.argsort(keys, kind="stable")
    check(
        dspk.sort_pairs, (keys[order], values[order]), keys, values, layouts=["dense"]
    )


@pytest.mark.parametrize("length", [0, 1, 2, 3, 256, 257, 1407, 1408, 40001])
def test_sorts_at_every_size(device, rng, length):
    x = hard_rows(rng, max(length, 1))[:, :length]
    result = dspk.argsort(x, device=device)
    np.testing.assert_array_equal(result, np.argsort(x, kind="stable"), strict=True)


@pytest.mark.parametrize("dtype", "?bHiIlLd")
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_sorted_types_and_axes(rng, dtype, axis):
    x = rng.integers(-(1 << 63), 1 << 63, (300, 2, 3)).astype(dtype)
    equal = np.testing.assert_array_equal
    equal(dspk.sort(x, axis, device="cpu"), np.sort(x, axis), strict=True)
    equal(dspk.argsort(x, axis, device="cpu"), np.argsort(x, axis, kind="stable"))


def test_empty_axes_and_bad_arguments():
    assert np.isnan(dspk.median(np.zeros((2, 0)), 1)).all()
    assert dspk.median(np.zeros((0, 2)), 1).shape == (0,)
    x = np.ones(5)
    with pytest.raises(ValueError, match="out of range"):
        dspk.kth_value(x, 5)
    with pytest.raises(ValueError, match=r"\[0, 1\]"):
        dspk.quantile(x, np.nan)
    with pytest.raises(ValueError, match=r"\[0, 100\]"):
        dspk.percentile(x, 101)
    with pytest.raises(ValueError, match="out of range"):
        dspk.top_k(x, 6)
    with pytest.raises(ValueError, match="'method'"):
        dspk.quantile(x, 0.5, method="cubic")
    with pytest.raises(ValueError, match="shape"):
        dspk.sort_pairs(x, x[1:])


def test_whole_quantiles_are_the_extremes_themselves():
    assert dspk.quantile(np.array([1, 2, np.inf]), 1, device="cpu") == np.inf
    assert (
        dspk.nanquantile(np.float32([-np.inf, np.nan, 2]), 0, device="cpu") == -np.inf
    )
    ends = dspk.quantile(np.array([2**62 + 1, 3]), [0, 1], device="cpu")
    assert ends.tolist() == [3, 2**62 + 1]


@pytest.mark.parametrize("method", ["linear", "higher", "nearest"])
def test_a_quantile_of_no_integers_is_nan(method):
    with pytest.warns(RuntimeWarning, match="empty slice"):
        found = dspk.nanquantile(
            np.zeros(0, np.int16), 0.5, method=method, device="cpu"
        )
    assert np.isnan(found)
