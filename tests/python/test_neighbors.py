"""Exact nearest neighbours."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import dspk
from dspk.cluster import NearestNeighbors, NotFittedError


def search(count):
    return lambda x, *q: NearestNeighbors(n_neighbors=count).fit(x).kneighbors(*q)


def nearest(distances, count):
    order = np.argsort(distances, kind="stable")[:, :count]
    return np.take_along_axis(distances, order, 1), order


@pytest.mark.parametrize(
    ("rows", "queries", "columns", "count"),
    [(1, 1, 1, 1), (131, 70, 1, 3), (1100, 65, 7, 128), (70, 9, 1000, 70)],
)
def test_sizes(check, rng, rows, queries, columns, count):
    x, q = (rng.standard_normal((n, columns), np.float32) for n in (rows, queries))
    exact = cdist(q, x)

    def verify(distances, indices):
        # Rounding may exchange two that are all but tied.
        wanted = nearest(exact, count)[0]
        np.testing.assert_allclose(distances, wanted, rtol=2e-6)
        np.testing.assert_allclose(np.take_along_axis(exact, indices, 1), wanted, 2e-6)
        assert (np.diff(np.sort(indices)) > 0).all()

    check(search(count), verify, x, q, dtype=(np.float32, np.int64))


@pytest.mark.subgroups
def test_ties_go_to_the_lower_index(check, rng):
    x, q = (rng.integers(3, size=(n, 3)).astype(np.float32) for n in (1100, 20))
    check(search(60), nearest(cdist(q, x), 60), x, q, tolerance=1e-7, layouts=["dense"])


def test_each_point_among_the_others(check, rng):
    # Some have more copies than neighbours, and some have none.
    x = rng.poisson(1, (150, 2)).astype(np.float32)
    others = cdist(x, x) + np.diag(np.full(len(x), np.inf))
    check(search(6), nearest(others, 6), x, tolerance=1e-7, layouts=["dense"])


def test_a_common_offset_changes_nothing(device, rng):
    # Sixteenths, which float32 still holds at a million.
    x = (rng.integers(-64, 64, (300, 20)) / 16).astype(np.float32)
    finder = NearestNeighbors(n_neighbors=10, device=device)
    found = finder.fit(x + 1e6).kneighbors(x + 1e6, return_distance=False)
    np.testing.assert_array_equal(found, nearest(cdist(x, x), 10)[1])


def test_float64_and_mixed_types(rng):
    x, q = rng.standard_normal((90, 5)), rng.standard_normal((9, 5), np.float32)
    distances, indices = NearestNeighbors(device="cpu").fit(x).kneighbors(q)
    wanted = nearest(cdist(q, x), 5)
    np.testing.assert_allclose(distances, wanted[0], rtol=1e-14)
    np.testing.assert_array_equal(indices, wanted[1])


def test_progress_and_cancelling(rng):
    x, heard = rng.standard_normal((14000, 16), np.float32), []

    def cancel(*report):
        heard.append(report)
        raise KeyboardInterrupt

    finder = NearestNeighbors(device="cpu", progress=cancel).fit(x)
    limit = dspk.thread_limit()
    dspk.set_thread_limit(1)
    try:
        with pytest.raises(KeyboardInterrupt):
            finder.kneighbors()
    finally:
        dspk.set_thread_limit(limit)
    ((stage, done, total),) = heard
    assert stage == "neighbors"
    assert 0 < done < total
    assert finder.set_params(progress=None).kneighbors(x[7:8])[1][0, 0] == 7


def test_bad_input():
    x = np.zeros((9, 3), np.float32)
    finder = NearestNeighbors(device="cpu")
    with pytest.raises(NotFittedError):
        finder.kneighbors(x)
    assert finder.fit(x).kneighbors(x[:0])[1].shape == (0, 5)
    with pytest.raises(ValueError, match="10 neighbours among 9"):
        finder.kneighbors(x, 10)
    with pytest.raises(ValueError, match="9 neighbours for each of 9"):
        finder.kneighbors(n_neighbors=9)
    with pytest.raises(ValueError, match="X has 2 features"):
        finder.kneighbors(x[:, :2])
    with pytest.raises(ValueError, match="overflow f32"):
        finder.kneighbors(x + 1e30)
    with pytest.raises(ValueError, match="a row for each point"):
        finder.fit(x[0])
    with pytest.raises(NotImplementedError, match="p=2"):
        NearestNeighbors(p=1).fit(x)
    x[4, 2] = np.nan
    with pytest.raises(ValueError, match="NaN in row 4, column 2"):
        finder.fit(x)
