import numpy as np
import pytest

import dspk
from checking import relative_error
from dspk.linalg import CovarianceAccumulator, second_moment


def signal(rng, channels, samples, offset=0.0):
    mixed = rng.normal(size=(channels, samples)) + rng.normal(size=samples)
    return (mixed + offset).astype(np.float32)


@pytest.mark.parametrize("shape", [(131, 333), (3, 4999), (2, 2), (1, 61)])
def test_every_layout(check, rng, shape):
    x = signal(rng, *shape)
    check(dspk.cov, np.cov(x), x, tolerance=2e-6, dtype=np.float32)


def test_float64(check, rng):
    x = rng.normal(size=(9, 2500)) + 1e3
    check(dspk.cov, np.cov(x), x, tolerance=1e-14, layouts=["dense"])


def test_a_large_offset_does_not_cancel(check, rng):
    x = signal(rng, 5, 3001, offset=3e6)
    x[2] = 1234.567

    def expect(result):
        assert relative_error(result, np.cov(x)) < 2e-6
        assert np.array_equal(result, result.T)
        assert not result[2].any()

    check(dspk.cov, expect, x, layouts=["dense", "transposed"])


def test_error_does_not_grow_with_length(device, rng):
    x = signal(rng, 2, 3_000_000, offset=5)
    assert relative_error(dspk.cov(x, device=device), np.cov(x)) < 3e-7


def test_second_moment(check, rng):
    x = signal(rng, 7, 500, offset=2)
    expected = x.astype(np.float64) @ x.T / 500
    check(second_moment, expected, x, tolerance=1e-6, layouts=["dense"])


@pytest.mark.parametrize("centered", [True, False])
def test_accumulates_only_the_windows_given(device, rng, centered):
    x = signal(rng, 6, 9000, offset=1e6) + np.linspace(0, 9, 9000, dtype=np.float32)
    windows = [x[:, :1], x[:, 5:5], x[:, 100:2600], *np.hsplit(x[:, 6000:], 300)]
    sums = CovarianceAccumulator(centered=centered, device=device)
    for window in windows:
        sums.add(window.T, axis=0)
    used = np.hstack(windows).astype(np.float64)
    assert sums.count == used.shape[1]
    expected = np.cov(used) if centered else used @ used.T / sums.count
    assert relative_error(sums.covariance(), expected) < 2e-6
    assert relative_error(sums.mean(), used.mean(axis=1)) < 1e-7


def test_two_windows_in_every_variant(check, rng):
    def accumulate(first, second):
        sums = CovarianceAccumulator()
        sums.add(first)
        sums.add(second)
        return sums.covariance()

    x = signal(rng, 19, 300, offset=1e3)
    check(accumulate, np.cov(x), *np.hsplit(x, [77]), tolerance=2e-6, layouts=["dense"])


def test_more_partial_sums_than_one_window_holds(rng):
    x = signal(rng, 2900, 4, offset=100)
    x = np.tile(x, 513)[:, :2050]
    result = dspk.cov(x, device="cpu")[:8, :8]
    assert relative_error(result, np.cov(x[:8])) < 2e-5


@pytest.mark.parametrize(
    "options",
    [{"rowvar": False}, {"bias": True}, {"ddof": 3}, {"dtype": np.float64}],
)
def test_options_as_numpy(rng, options):
    x = rng.integers(-99, 99, (5, 8), np.int16)
    assert relative_error(dspk.cov(x, **options), np.cov(x, **options)) < 1e-14
    assert relative_error(dspk.cov(x[0], **options), np.cov(x[0], **options)) < 1e-14


def test_correlation(check, rng):
    x = signal(rng, 19, 300, offset=1e3) * np.float32(np.logspace(-9, 9, 19))[:, None]
    x[4], x[5] = 3, -2 * x[6]
    with np.errstate(invalid="ignore"):
        expected = np.corrcoef(x)

    def expect(result):
        assert relative_error(result, expected) < 2e-6
        assert np.array_equal(result, result.T, equal_nan=True)
        assert np.nanmax(abs(result)) == 1

    check(dspk.corrcoef, expect, x, dtype=np.float32, layouts=["dense", "transposed"])


@pytest.mark.parametrize("name", ["cov", "corrcoef"])
def test_a_second_array_adds_variables(device, rng, name):
    ours, theirs = getattr(dspk, name), getattr(np, name)
    x, y = signal(rng, 3, 40), rng.normal(size=(2, 40))
    for a, b, rowvar in [(x[0], y[0], True), (x, y, True), (x.T, y[0], False)]:
        result = ours(a, b, rowvar, device=device)
        assert relative_error(result, theirs(a, b, rowvar)) < 1e-14
    with pytest.raises(ValueError, match="40 and 39 observations"):
        ours(x, y[:, 1:])


def test_refusals():
    with pytest.raises(ValueError, match="1 samples are too few"):
        dspk.cov(np.ones((3, 1)))
    with pytest.raises(ValueError, match="3 axes"):
        dspk.cov(np.ones((3, 3, 3)))
    with pytest.raises(NotImplementedError, match="fweights"):
        dspk.cov(np.ones((3, 3)), fweights=[1, 2, 3])
    sums = CovarianceAccumulator(centered=False)
    with pytest.raises(ValueError, match="no window"):
        sums.covariance()
    sums.add(np.ones((3, 5)))
    with pytest.raises(ValueError, match=r"must be f64 \[5, 3\]"):
        sums.add(np.ones((4, 5)))
    assert sums.count == 5


@pytest.mark.parametrize("scale", [1e-24, 1e-21, 1e20])
def test_correlation_does_not_depend_on_a_channels_scale(device, scale):
    x = np.float32([[1, 2, 4], [2, 1, 7]])
    found = dspk.corrcoef(x * np.float32([[scale], [1]]), device=device)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, np.corrcoef(x), rtol=1e-6)
