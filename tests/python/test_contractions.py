"""Products on hard data, by every variant: those on matrix units lose nothing."""

import numpy as np
import pytest
import scipy.linalg

import dspk
from signals import noise

ROWS, TERMS, COLUMNS = 131, 331, 70


def powers(rng, count, reach):
    return 10.0 ** rng.uniform(-reach, reach, count)


def spoil(case, a, b, rng):
    if case == "scaled rows and columns":
        a *= powers(rng, ROWS, 15)[:, None]
        b *= powers(rng, COLUMNS, 15)
    elif case == "scaled terms":
        scales = powers(rng, TERMS, 15)
        a *= scales
        b /= scales[:, None]
    elif case == "rows a million apart":
        a *= powers(rng, ROWS, 3)[:, None]
    elif case == "one huge value":
        a[:, 77], b[77, 1:] = 1e7, 0
    elif case == "subnormals":
        a *= 1e-41
        b *= 1e30
    elif case == "cancellation":
        a += 1000
        b -= b.mean(0)
    elif case == "one sign":
        a[:], b[:] = abs(a), abs(b)
    elif case == "not finite":
        a[3, 5], a[70, -1], b[9, 11], b[200, 69] = np.nan, np.inf, -np.inf, np.nan
        b[-1, 4] = 0


def held_to_a_chain(a, b):
    """Asserts that a product errs about as little as a chain of float32 sums.

    Each output is judged beside the sum of its own terms' magnitudes. The margins
    allow for another draw of the same roundings.
    """
    chain = np.zeros((len(a), b.shape[1]), np.float32)
    exact, scale = np.zeros(chain.shape), np.zeros(chain.shape)
    with np.errstate(invalid="ignore"):
        for column, row in zip(a.T.astype(float), b.astype(float), strict=True):
            terms = np.outer(column, row)
            chain = (chain + terms).astype(np.float32)
            exact += terms
            scale += abs(terms)
    finite = np.isfinite(exact)

    def errors(result):
        return abs(result[finite] - exact[finite]) / scale[finite]

    def verify(result):
        np.testing.assert_array_equal(result[~finite], exact[~finite])
        assert np.linalg.norm(errors(result)) <= 1.1 * np.linalg.norm(errors(chain))
        assert errors(result).max() <= 2 * errors(chain).max()

    return verify


@pytest.mark.parametrize(
    "case",
    [
        "normal",
        "scaled rows and columns",
        "scaled terms",
        "rows a million apart",
        "one huge value",
        "subnormals",
        "cancellation",
        "one sign",
        "not finite",
    ],
)
def test_hard_products(check, device, rng, case):
    if case == "subnormals" and device.startswith("vulkan"):
        pytest.skip("Vulkan may flush subnormals to zero")
    a, b = rng.normal(size=(ROWS, TERMS)), rng.normal(size=(TERMS, COLUMNS))
    spoil(case, a, b, rng)
    a, b = a.astype(np.float32), b.astype(np.float32)
    check(dspk.matmul, held_to_a_chain(a, b), a, b, layouts=["dense", "transposed"])


def test_a_permutation_moves_every_bit(check, rng):
    a, order = noise(rng, (ROWS, 200), "f"), rng.permutation(200)
    moves = np.eye(200, dtype=np.float32)[:, order]
    check(dspk.matmul, a[:, order], a, moves, layouts=["dense"])


def filtered(taps):
    return lambda x: dspk.signal.fir(x, taps, "valid", axis=0, method="direct")


def test_channels_of_a_long_filter_keep_their_own_scale(check, rng):
    x = (rng.normal(size=(600, 70)) * powers(rng, 70, 15)).astype(np.float32)
    taps = noise(rng, [301], "f")
    band = scipy.linalg.convolution_matrix(taps, len(x), "valid")
    check(filtered(taps), held_to_a_chain(band, x), x, layouts=["dense", "transposed"])


@pytest.mark.parametrize("dtype", "fd")
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_what_is_not_finite_stays_in_its_windows(check, rng, dtype, value):
    x, taps = noise(rng, (1200, 70), dtype), abs(noise(rng, [301], dtype))
    x[600, 3] = x[0, 69] = value
    wanted = np.transpose(
        [np.convolve(row, taps, "valid") for row in x.T.astype(float)]
    )
    tolerance = 10 * np.finfo(dtype).eps
    check(filtered(taps), wanted, x, tolerance=tolerance, layouts=["dense"])
