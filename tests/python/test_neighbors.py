"""Exact nearest neighbours."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import dspk
from dspk.cluster import (
    NearestNeighbors,
    NotFittedError,
    kneighbors_graph,
    radius_neighbors_graph,
)


def search(count):
    return lambda x, *q: NearestNeighbors(n_neighbors=count).fit(x).kneighbors(*q)


def nearest(distances, count):
    order = np.argsort(distances, kind="stable")[:, :count]
    return np.take_along_axis(distances, order, 1), order


@pytest.mark.parametrize(
    ("rows", "queries", "columns", "count"),
    [
        (1, 1, 1, 1),
        (131, 70, 1, 3),
        (1100, 65, 7, 128),
        (70, 9, 1000, 70),
        (40000, 3, 2, 1500),
    ],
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
@pytest.mark.parametrize(("rows", "count"), [(1100, 60), (40000, 300)])
def test_ties_go_to_the_lower_index(check, rng, rows, count):
    x, q = (rng.integers(3, size=(n, 3)).astype(np.float32) for n in (rows, 5))
    wanted = nearest(cdist(q, x), count)
    check(search(count), wanted, x, q, tolerance=1e-7, layouts=["dense"])


def test_short_lists_of_just_enough_queries(check, device, rng):
    # A tile of queries for each core shares the references out in slices.
    (info,) = (info for info in dspk.devices() if info.name == device)
    rows = 1100, 64 * info.units
    x, q = (rng.integers(3, size=(n, 31)).astype(np.float32) for n in rows)
    check(search(2), nearest(cdist(q, x), 2), x, q, tolerance=1e-7, layouts=["dense"])


def test_references_that_come_ever_nearer(device):
    x = np.arange(70000, 0, -1, np.float32)[:, None]
    indices = NearestNeighbors(n_neighbors=9, device=device).fit(x).kneighbors([[0]])[1]
    assert indices.tolist() == [list(range(69999, 69990, -1))]


@pytest.mark.parametrize("metric", ["cosine", "inner_product"])
def test_other_metrics(check, rng, metric):
    x = (rng.standard_normal((203, 9)) * rng.lognormal(0, 2, (203, 1))).astype("f")
    x[5] = 0
    wide = x.astype(float)
    products = wide @ wide.T
    lengths = np.maximum(np.linalg.norm(wide, axis=1), 1e-30)
    exact = (
        1 - products / np.outer(lengths, lengths) if metric == "cosine" else -products
    )
    exact += np.diag(np.full(len(x), np.inf))

    def verify(distances, indices):
        wanted = nearest(exact, 6)[0]
        limit = 1e-6 * (1 if metric == "cosine" else lengths[:, None] * lengths.max())
        assert (abs(distances - wanted) <= limit).all()
        assert (abs(np.take_along_axis(exact, indices, 1) - wanted) <= limit).all()

    finder = NearestNeighbors(n_neighbors=6, metric=metric)
    check(lambda x: finder.fit(x).kneighbors(), verify, x, layouts=["dense", "strided"])


def test_the_cosine_ignores_any_scale():
    x = np.float32([[1e30, 0], [1e-30, 1e-30], [-1, 0]])
    finder = NearestNeighbors(metric="cosine", device="cpu").fit(x)
    distances, indices = finder.radius_neighbors(x[:1], 2, sort_results=True)
    assert indices[0].tolist() == [0, 1, 2]
    np.testing.assert_allclose(distances[0], [0, 1 - 0.5**0.5, 2], atol=1e-6)


@pytest.mark.parametrize("radius", [0, 1, np.sqrt(3), np.inf])
def test_within_a_radius(device, rng, radius):
    x, q = (rng.integers(5, size=(n, 3)).astype(np.float32) for n in (4200, 7))
    finder = NearestNeighbors(radius=radius, device=device).fit(x)
    unsorted = finder.radius_neighbors(q, return_distance=False)
    found = finder.radius_neighbors(q, sort_results=True)
    for exact, rows, distances, indices in zip(
        cdist(q, x), unsorted, *found, strict=True
    ):
        wanted = np.argsort(exact, kind="stable")[: (exact <= radius).sum()]
        np.testing.assert_array_equal(indices, wanted)
        np.testing.assert_array_equal(np.sort(rows), np.sort(wanted))
        np.testing.assert_allclose(distances, exact[wanted], rtol=2e-7)
    assert len(finder.radius_neighbors(q[:0])[0]) == 0
    assert finder.radius_neighbors(q + 99, 1, sort_results=True)[1][0].size == 0


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("include_self", [False, True, "auto"])
def test_graphs_equal_scikit_learns(rng, mode, include_self):
    theirs = pytest.importorskip("sklearn.neighbors")
    x, options = (
        rng.standard_normal((70, 3)),
        {"mode": mode, "include_self": include_self},
    )
    for function, reach in ((kneighbors_graph, 4), (radius_neighbors_graph, 0.8)):
        ours = function(x, reach, device="cpu", **options)
        wanted = getattr(theirs, function.__name__)(x, reach, **options)
        assert (ours.format, ours.nnz) == (wanted.format, wanted.nnz)
        np.testing.assert_allclose(ours.toarray(), wanted.toarray(), rtol=1e-12)


def test_a_fit_outlasts_changes_to_its_rows(rng):
    x = rng.standard_normal((50, 2))
    finder, query = NearestNeighbors(device="cpu").fit(x), x[7:8].copy()
    x[:] = np.nan
    assert finder.kneighbors(query)[1][0, 0] == 7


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
    with pytest.raises(ValueError, match="must not be negative"):
        finder.radius_neighbors(x, -1)
    products = NearestNeighbors(metric="inner_product", device="cpu").fit(x + 1e30)
    with pytest.raises(ValueError, match="overflow f32"):
        products.kneighbors(x + 1e30)
    with pytest.raises(ValueError, match="has no radius"):
        products.radius_neighbors(x)
    x[4, 2] = np.nan
    for method in (finder.kneighbors, finder.radius_neighbors, finder.fit):
        with pytest.raises(ValueError, match="NaN in row 4, column 2"):
            method(x)
