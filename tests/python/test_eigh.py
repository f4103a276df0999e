import functools

import numpy as np
import pytest

import dspk
from checking import relative_error
from dspk.linalg import LinAlgError, eigh, eigvalsh


def symmetric(rng, *shape, dtype=np.float32):
    a = rng.normal(size=(*shape, shape[-1]))
    return (a + a.swapaxes(-1, -2)).astype(dtype)


def decomposes(a, tolerance):
    """Asserts what holds whatever the vectors' signs, of each matrix."""
    exact = a.astype(np.float64)

    def expect(values, vectors):
        assert values.dtype == vectors.dtype == a.dtype
        assert (np.diff(values) >= 0).all()
        for index in np.ndindex(a.shape[:-2]):
            w, v = values[index], vectors[index].astype(np.float64)
            assert relative_error(w, np.linalg.eigvalsh(exact[index])) <= tolerance
            assert relative_error(v.T @ v, np.eye(len(w))) <= tolerance
            assert relative_error(exact[index] @ v, v * w) <= 4 * tolerance

    return expect


@pytest.mark.parametrize("shape", [(1,), (2,), (2, 5, 3), (9, 17), (31,), (11, 32)])
def test_small_matrices(check, rng, shape):
    a = symmetric(rng, *shape)
    check(eigh, decomposes(a, 2e-6), a, layouts=["dense", "strided"])


@pytest.mark.subgroups
@pytest.mark.parametrize("shape", [(33,), (2, 70)])
@pytest.mark.parametrize("sweeps", [None, 60])
def test_matrices_of_several_blocks(check, rng, shape, sweeps):
    a = symmetric(rng, *shape)
    solve = functools.partial(eigh, max_sweeps=sweeps)
    check(solve, decomposes(a, 4e-6), a, layouts=["reversed"])


def test_rounding_does_not_pile_up_over_many_rounds(rng):
    a = symmetric(rng, 256)
    decomposes(a, 1.5e-6)(*eigh(a, max_sweeps=60, device="cpu"))


def hard_matrices(rng, n):
    """With repeated, clustered and graded eigenvalues, and with bands that split."""
    axes = np.linalg.qr(rng.normal(size=(n, n)))[0]
    steps = np.arange(n)
    spectra = [steps % 3, 1 + 1e-14 * steps, 0.5**steps, steps % 2 + 1e-9 * steps]
    band = np.eye(n, k=1) + np.eye(n, k=-1)
    glued = np.diag(np.where(steps[1:] % 21, 1, 1e-9), 1)
    return np.array(
        [
            *(axes * spectrum @ axes.T for spectrum in spectra),
            np.diag(abs(steps - n // 2)) + band,
            np.diag(abs(steps % 21 - 10)) + glued + glued.T,
            2 * np.eye(n) - band,
            np.eye(n) + 1e-170 * band,
            np.diag(steps - 5.0),
            np.ones((n, n)),
            symmetric(rng, n, dtype=float) * 1e-290,
            symmetric(rng, n, dtype=float) * 1e290,
        ]
    )


@pytest.mark.parametrize("n", [29, 43, 131])
def test_hard_spectra_in_float64(device, rng, n):
    if n > 100 and any(d.software and d.name == device for d in dspk.devices()):
        pytest.skip("an emulated GPU takes too long")
    a = hard_matrices(rng, n)
    values, vectors = eigh(a, device=device)
    decomposes(a, 2e-14)(values, vectors)
    for alone, wanted in zip(eigvalsh(a, device=device), values, strict=True):
        assert relative_error(alone, wanted) < 2e-14


def test_a_large_matrix(rng):
    a = symmetric(rng, 611, dtype=np.float64)
    decomposes(a, 2e-14)(*eigh(a, device="cpu"))


def test_rows_of_zeros_keep_exact_pairs(device, rng):
    x = rng.normal(size=(50, 200))
    x[[7, 30]] = 0
    values, vectors = eigh(np.cov(x), device=device)
    assert not values[:2].any()
    assert np.count_nonzero(vectors[:, :2]) == np.count_nonzero(vectors[[7, 30]]) == 2


def test_float64(check, rng):
    a = symmetric(rng, 37, dtype=np.float64)
    check(eigh, decomposes(a, 1e-14), a, layouts=["dense"])


@pytest.mark.parametrize("n", [13, 61])
def test_awkward_spectra(device, rng, n):
    low_rank = rng.normal(size=(n, 3))
    plain = symmetric(rng, n)
    a = np.array(
        [
            np.zeros((n, n)),
            np.eye(n),
            np.ones((n, n)),
            np.eye(n, k=1) + np.eye(n, k=-1),
            low_rank @ low_rank.T,
            np.eye(n) + low_rank @ low_rank.T,
            plain * 1e30,
            plain * 1e-25,
        ],
        np.float32,
    )
    decomposes(a, 4e-6)(*eigh(a, device=device))


@pytest.mark.parametrize("n", [20, 50])
@pytest.mark.parametrize("decades", [3.5, 4.5])
def test_small_eigenvalues_of_a_graded_matrix_keep_their_digits(
    device, rng, n, decades
):
    scales = rng.permutation(np.logspace(0, -decades, n))
    x = rng.normal(size=(n, 20 * n)) * scales[:, None]
    a = np.cov(x).astype(np.float32)
    ratios = eigvalsh(a, device=device) / np.linalg.eigvalsh(a.astype(np.float64))
    assert np.abs(ratios - 1).max() < 1e-5


@pytest.mark.parametrize("n", [6, 40])
@pytest.mark.parametrize("triangle", "LU")
def test_reads_one_triangle(device, rng, n, triangle):
    a = symmetric(rng, n)
    expected = np.linalg.eigvalsh(a.astype(np.float64))
    a[np.triu_indices(n, 1) if triangle == "L" else np.tril_indices(n, -1)] = np.nan
    assert relative_error(eigvalsh(a, triangle, device=device), expected) < 2e-6


@pytest.mark.parametrize("n", [5, 40])
def test_failures_name_the_matrix(device, rng, n):
    a = symmetric(rng, 3, n)
    a[:2] = np.eye(n)
    with pytest.raises(LinAlgError, match="matrix 2 did not converge in 1 sweeps"):
        eigh(a, max_sweeps=1, device=device)
    for wild, place in [(np.nan, (1, 3, 2)), (np.inf, (1, 0, 0)), (np.inf, (1, 4, 0))]:
        spoilt = a.copy()
        spoilt[place] = wild
        with pytest.raises(LinAlgError, match="matrix 1 holds NaN or infinity"):
            eigh(spoilt, device=device)


def test_shapes_and_types_as_numpy():
    for a in (np.ones((0, 0)), np.ones((0, 3, 3), np.float32), [[2, 1], [1, 2]]):
        for ours, theirs in zip(eigh(a), np.linalg.eigh(a), strict=True):
            assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    for a in (np.ones(3), np.ones((2, 3))):
        with pytest.raises(LinAlgError, match="last two axes"):
            eigh(a)
    with pytest.raises(NotImplementedError, match="real"):
        eigh(np.eye(2, dtype=complex))
