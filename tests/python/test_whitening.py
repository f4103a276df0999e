import numpy as np
import pytest

import dspk
from checking import relative_error
from dspk.linalg import nearest_channels, whitening


def correlated(rng, channels, samples=2000):
    x = rng.normal(size=(channels + 1, samples))
    return (x[1:] + 0.6 * x[:-1]).astype(np.float32)


def inverse_root(covariance, epsilon):
    values, vectors = np.linalg.eigh(covariance.astype(np.float64))
    return vectors / np.sqrt(values + epsilon) @ vectors.T


@pytest.mark.parametrize("channels", [1, 7, 35])
def test_global_whitening(check, rng, channels):
    covariance = np.atleast_2d(np.cov(correlated(rng, channels))).astype(np.float32)
    check(
        lambda covariance: whitening(covariance, 0.01),
        inverse_root(covariance, 0.01),
        covariance,
        tolerance=5e-6,
        dtype=np.float32,
        layouts=["strided"],
    )


@pytest.mark.parametrize(("epsilon", "gain"), [(1e-6, 1e3), (0, 0)])
def test_a_constant_channel_gives_finite_whitening(device, rng, epsilon, gain):
    x = correlated(rng, 9) + 1000
    x[4] = 1234.567
    w = whitening(dspk.cov(x, device=device), epsilon, device=device)
    assert relative_error(w[4], gain * np.eye(9)[4]) < 1e-6
    white = np.cov(w.astype(np.float64) @ x)
    assert relative_error(white, np.diag(np.arange(9) != 4).astype(float)) < 2e-5


@pytest.mark.parametrize("seed", range(6))
def test_rounding_is_not_amplified(device, seed):
    """An average reference leaves an eigenvalue of rounding, of either sign."""
    x = 100 * correlated(np.random.default_rng(seed), 8)
    x[:7] -= x[:7].mean(0)
    x[7] *= 1e-5
    w = whitening(dspk.cov(x, device=device), 0, device=device)
    variances = np.linalg.eigvalsh(np.cov(w.astype(np.float64) @ x))
    assert relative_error(variances, np.sign(np.arange(8.0))) < 1e-4


def test_the_default_suits_any_unit(device, rng):
    x = 1e-5 * rng.normal(size=(8, 8)) @ rng.normal(size=(8, 5000))
    w = whitening(dspk.cov(x, device=device), device=device)
    np.testing.assert_allclose(np.cov(w @ x), np.eye(8), atol=1e-8)


@pytest.mark.parametrize("hum", [1, 30, 100])
@pytest.mark.parametrize("local", [False, True])
def test_float32_of_an_ill_conditioned_covariance(device, rng, hum, local):
    x = rng.normal(size=(16, 3000)) + hum * np.sin(np.arange(3000))
    covariance = np.cov(x).astype(np.float32)
    table = (np.arange(16)[:, None] + np.arange(16)) % 16 if local else None
    w = whitening(covariance, neighbors=table, device=device)
    expected = inverse_root(covariance.astype(float), 0)
    assert w.dtype == np.float32
    assert np.all(np.abs(w - expected).max(1) < 1e-4 * np.abs(expected).max(1))


@pytest.mark.parametrize(("hum", "channels"), [(600, 16), (3000, 16), (3000, 4)])
def test_a_covariance_that_float32_has_drowned_is_refused(device, rng, hum, channels):
    x = rng.normal(size=(16, 3000))
    x[:channels] += hum * np.sin(np.arange(3000))
    with pytest.raises(ValueError, match="compute it from f64"):
        whitening(np.cov(x).astype(np.float32), device=device)


def test_local_whitening(check, rng):
    covariance = np.cov(correlated(rng, 41)).astype(np.float32)
    table = nearest_channels(rng.uniform(size=(41, 2)), 9)
    expected = np.zeros((41, 41))
    for row, near in zip(expected, table, strict=True):
        row[near] = inverse_root(covariance[np.ix_(near, near)], 0)[0]
    check(
        lambda covariance: whitening(covariance, neighbors=table),
        expected,
        covariance,
        tolerance=3e-6,
        layouts=["dense", "reversed"],
    )


def test_nearest_channels():
    positions = np.array([[0, 0], [0, 20], [0, 40], [0, 20]])
    expected = [[0, 1, 3, 2], [1, 3, 0, 2], [2, 1, 3, 0], [3, 1, 0, 2]]
    assert nearest_channels(positions, 32).tolist() == expected
    assert nearest_channels(positions + 1e9, 2).tolist() == [e[:2] for e in expected]
    with pytest.raises(ValueError, match="not finite"):
        nearest_channels([[0], [np.nan]], 2)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[0, 1], [1, 3], [2, 0]], "channel 1 has neighbour 3, but there are 3"),
        ([[0, -1], [1, 0], [2, 0]], "neighbour -1"),
        ([[0, 1], [0, 1], [2, 0]], "first neighbour of channel 1"),
        ([[0, 1], [1, 0], [2, 2]], "neighbour 2 twice"),
        ([[0, 1], [1, 0]], "each of 3 channels"),
        ([[0.0], [1.0], [2.0]], "integers"),
    ],
)
def test_a_bad_table_is_refused(table, message):
    with pytest.raises(ValueError, match=message):
        whitening(np.eye(3), neighbors=table)


def test_refusals():
    with pytest.raises(ValueError, match="'epsilon' is -1"):
        whitening(np.eye(3), -1)
    with pytest.raises(ValueError, match="must be square"):
        whitening(np.ones((3, 2)))
    with pytest.raises(ValueError, match="NaN"):
        whitening(np.full((3, 3), np.nan))


@pytest.mark.parametrize("seed", range(4))
def test_whitening_after_a_common_average(seed):
    x = 1e4 * np.random.default_rng(seed).normal(size=(16, 5000))
    x = (x - x.mean(0)).astype(np.float32)
    weights = dspk.linalg.whitening(dspk.cov(x, device="cpu"), device="cpu")
    variances = np.linalg.eigvalsh(np.cov(weights.astype(float) @ x))
    assert np.abs(variances[1:] - 1).max() < 2e-3
