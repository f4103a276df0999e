"""Searches large enough for a tree give what a pass over all pairs gives."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

import checking
from cluster_reference import awkward, blobs, rows_for_tree
from dspk.cluster import NearestNeighbors

KINDS = ["normal", "ties", "offset", "outliers", "far clusters", "copies", "line"]


def has_walked(device):
    return any(kernel == "walk_nearest" for kernel, _ in checking.launched[device])


def assert_nearest(x, queries, distances, indices, is_exact):
    some = slice(None, None, len(queries) // 60)
    exact = cdist(queries[some], x)
    order = np.argsort(exact, kind="stable")[:, : indices.shape[1]]
    wanted = np.take_along_axis(exact, order, 1)
    np.testing.assert_allclose(distances[some], wanted, rtol=2e-6)
    reached = np.take_along_axis(exact, indices[some], 1)
    np.testing.assert_allclose(reached, wanted, rtol=2e-6)
    assert (np.diff(np.sort(indices)) > 0).all()
    if is_exact:
        np.testing.assert_array_equal(indices[some], order)


@pytest.mark.parametrize("kind", KINDS)
def test_awkward_points(device, rng, kind):
    rows = rows_for_tree(device)
    x = awkward(rng, kind, 2 * rows + 1, 2).astype(np.float32)
    x, queries = x[:rows], x[rows:]
    found = NearestNeighbors(n_neighbors=7, device=device).fit(x).kneighbors(queries)
    assert_nearest(x, queries, *found, is_exact=kind in ("ties", "offset", "copies"))


@pytest.mark.subgroups
def test_every_variant(check, device, rng):
    x = awkward(rng, "ties", rows_for_tree(device) + 1, 3).astype(np.float32)

    def verify(distances, indices):
        assert_nearest(x, x, distances, indices, is_exact=True)

    search = NearestNeighbors(n_neighbors=20)
    check(lambda x: search.fit(x).kneighbors(x), verify, x, layouts=["dense"])
    assert has_walked(device)


@pytest.mark.parametrize(("columns", "count"), [(1, 1), (2, 300), (5, 10), (12, 3)])
def test_any_length_and_dimension(rng, columns, count):
    # Twelve columns hold a plane, which a trial finds the tree to suit.
    x = rng.standard_normal((30001, min(columns, 5 if columns < 12 else 2)))
    x = x @ rng.standard_normal((x.shape[1], columns))
    finder = NearestNeighbors(n_neighbors=count, device="cpu").fit(x)
    distances, indices = finder.kneighbors(x[::3] + 0.01)
    wanted = KDTree(x).query(x[::3] + 0.01, range(1, count + 1))
    np.testing.assert_allclose(distances, wanted[0], rtol=1e-12)
    np.testing.assert_array_equal(indices, wanted[1])


@pytest.mark.parametrize(("columns", "dtype"), [(3, np.float64), (5, np.float32)])
def test_every_query_of_a_crowd(device, rng, columns, dtype):
    # Each starts from the last limit, and a few meet many leaves that offer little.
    x = blobs(
        rng,
        (9 if device == "cpu" else 2) * rows_for_tree(device),
        columns,
        10,
        dtype=dtype,
    )[0]
    distances = NearestNeighbors(n_neighbors=41, device=device).fit(x).kneighbors()[0]
    np.testing.assert_allclose(distances, KDTree(x).query(x, 42)[0][:, 1:], rtol=2e-6)


def test_each_point_among_the_others(device, rng):
    x = rng.integers(70, size=(rows_for_tree(device), 2)).astype(np.float32)
    indices = NearestNeighbors(n_neighbors=4, device=device).fit(x).kneighbors()[1]
    others = cdist(x[-200:], x)
    others[:, -200:] += np.diag(np.full(200, np.inf))
    wanted = np.argsort(others, kind="stable")[:, :4]
    np.testing.assert_array_equal(indices[-200:], wanted)


def test_within_a_radius(check, device, rng):
    rows = rows_for_tree(device)
    x = rng.integers(np.sqrt(rows), size=(rows, 2)).astype(np.float32)
    tree = KDTree(x)
    wanted = tree.sparse_distance_matrix(tree, 2, output_type="ndarray")
    wanted = np.sort(wanted[wanted["i"] != wanted["j"]], order=["i", "v", "j"])

    def search(x):
        finder = NearestNeighbors(radius=2).fit(x)
        graph = finder.radius_neighbors_graph(mode="distance", sort_results=True)
        return graph.data, graph.indices

    check(search, (wanted["v"], wanted["j"]), x, tolerance=1e-7, layouts=["dense"])
