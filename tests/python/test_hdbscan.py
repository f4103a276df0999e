"""HDBSCAN's tree against Prim and Kruskal, and its labels against scikit-learn."""

import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

import dspk
from cluster_reference import (
    awkward,
    blobs,
    hdbscan,
    kruskal,
    prim,
    reachability,
    renumbered,
    rows_for_tree,
    widened,
)
from commands import sample
from dspk import _native
from dspk.cluster import HDBSCAN


def fit_theirs(x, **options):
    cluster = pytest.importorskip("sklearn.cluster")
    return cluster.HDBSCAN(copy=True, **options).fit(x.astype(np.float64))


def untied(model):
    """Points that do not join two parts of the tree at one and the same height."""
    ends = np.column_stack([model.tree_edges_.ravel(), model.tree_weights_.repeat(2)])
    pairs, counts = np.unique(ends, axis=0, return_counts=True)
    return ~np.isin(np.arange(len(model.labels_)), pairs[counts > 1, 0])


@pytest.mark.parametrize(
    ("rows", "columns", "samples"), [(2, 1, 1), (1100, 3, 5), (200, 1000, 128)]
)
def test_the_tree_weighs_as_prims(check, rng, rows, columns, samples):
    x, _ = blobs(rng, rows, columns, 7)
    weights = reachability(x, samples)

    def fit(x):
        model = HDBSCAN(min_samples=samples).fit(x)
        return model.tree_edges_, model.tree_weights_

    def verify(edges, found):
        np.testing.assert_allclose(found, prim(weights), rtol=2e-6)
        np.testing.assert_allclose(found, weights[*edges.T], rtol=2e-6)

    check(fit, verify, x, layouts=["dense", "strided"][: 1 + (columns == 3)])


@pytest.mark.subgroups
def test_tied_edges_go_by_index(check, rng):
    x = (rng.integers(5, size=(200, 3)) + 9 * rng.integers(2, size=(200, 3))).astype(
        "f"
    )
    wanted = kruskal(reachability(x, 4))
    check(lambda x: HDBSCAN(4).fit(x).tree_edges_, wanted, x, layouts=["dense"])


def test_in_a_tree_the_edges_are_delaunays_lightest(check, device, rng):
    x = blobs(rng, rows_for_tree(device), 2, 9, spread=20)[0]
    x = np.unique(x, axis=0)
    starts, ends = Delaunay(x).vertex_neighbor_vertices
    own = np.arange(len(x)).repeat(np.diff(starts))
    lengths = np.linalg.norm(x[own].astype(float) - x[ends], axis=1)
    graph = csr_array((lengths, ends, starts))
    wanted = np.sort(minimum_spanning_tree(graph).data)

    def verify(weights):
        np.testing.assert_allclose(weights, wanted, rtol=2e-6)

    check(lambda x: HDBSCAN(5, 1).fit(x).tree_weights_, verify, x, layouts=["dense"])


@pytest.mark.parametrize(
    ("kind", "samples"), [("normal", 200), ("ties", 9), ("outliers", 5), ("copies", 5)]
)
def test_a_tree_gives_what_all_pairs_give(rng, kind, samples):
    x = awkward(rng, kind, 14000, 2).astype(np.float32)
    # So many columns rule out a tree.
    few, many = (
        HDBSCAN(20, samples, device="cpu").fit(np.pad(x, [(0, 0), (0, zeros)]))
        for zeros in (0, 29)
    )
    for name in ("tree_weights_", "labels_", "probabilities_"):
        np.testing.assert_array_equal(getattr(few, name), getattr(many, name))


@pytest.mark.parametrize(("is_tied", "rows"), [(False, 1500), (True, 4000)])
def test_pruning_changes_nothing(device, rng, is_tied, rows):
    x, _ = blobs(rng, rows, 2, 12, spread=10)
    x = dspk.asarray(x.round() if is_tied else x, device=device)
    pruned, full = (
        _native.export_hdbscan(
            x._stream,
            _native.hdbscan(
                x._stream, x, 10, None, False, 0.0, prunes, None, False, None
            ),
        )
        for prunes in (True, False)
    )
    assert pruned[0].numpy().max() > 3
    for ours, wanted in zip(pruned, full, strict=True):
        np.testing.assert_array_equal(ours.numpy(), wanted.numpy())


@pytest.mark.parametrize("method", ["eom", "leaf"])
def test_equals_scikit_learn_without_ties(rng, method):
    # With two samples, no core distance exceeds any edge of its point.
    x, _ = blobs(rng, 800, 2, 12, dtype=np.float64)
    options = {"min_samples": 2, "cluster_selection_method": method}
    ours = HDBSCAN(8, device="cpu", **options).fit(x)
    theirs = fit_theirs(x, min_cluster_size=8, **options)
    np.testing.assert_array_equal(ours.labels_, renumbered(theirs.labels_))
    np.testing.assert_allclose(ours.probabilities_, theirs.probabilities_, rtol=1e-12)

    # scikit-learn 1.9 raises TypeError when an epsilon merges clusters.
    wanted = widened(x, theirs.labels_, 8, 1.0)
    assert 0 < wanted.max() < ours.labels_.max()
    ours.set_params(cluster_selection_epsilon=1.0)
    np.testing.assert_array_equal(ours.fit_predict(x), wanted)


@pytest.mark.parametrize("method", ["eom", "leaf"])
@pytest.mark.parametrize(
    ("blob_count", "options"),
    [
        (1, {"allow_single_cluster": True}),
        (1, {"allow_single_cluster": True, "min_cluster_size": 150}),
        (5, {"allow_single_cluster": True, "max_cluster_size": 50}),
        (5, {"max_cluster_size": 50}),
    ],
)
def test_limits_on_clusters_equal_scikit_learns(rng, method, blob_count, options):
    x, _ = blobs(rng, 400, 2, blob_count, dtype=np.float64)
    options = {"min_samples": 2, "cluster_selection_method": method} | options
    ours, theirs = HDBSCAN(device="cpu", **options).fit(x), fit_theirs(x, **options)
    np.testing.assert_array_equal(ours.labels_, renumbered(theirs.labels_))
    np.testing.assert_allclose(ours.probabilities_, theirs.probabilities_, rtol=1e-12)


def test_edges_of_equal_weight_join_at_once(rng):
    few = np.array([[0, 0, 0]] * 5 + [[1, 0, 0]] * 2 + [[1, 1, 0]], float)
    cases = [(few, 2, 2), (blobs(rng, 120, 2, 5, dtype=float)[0], 4, 6)]
    cases += [(rng.integers(n, size=(90, 2)).astype(float), 4, 3) for n in (9, 25)]
    for x, size, samples in cases:
        wanted = hdbscan(x, size, samples)
        for _ in range(8):
            order = rng.permutation(len(x))
            labels = HDBSCAN(size, samples, device="cpu").fit_predict(x[order])
            np.testing.assert_array_equal(labels, renumbered(wanted[order]))


def test_stored_centres(check, rng):
    x = blobs(rng, 330, 3, 3, spread=20)[0] + 1000
    model = HDBSCAN(15, 2, device="cpu").fit(x)
    centroids, medoids = [], []
    for label in range(model.labels_.max() + 1):
        own = model.labels_ == label
        weights = model.probabilities_[own]
        centroids.append(np.average(x[own], 0, weights))
        medoids.append(x[own][(cdist(x[own], x[own]) @ weights).argmin()])

    def fit(x):
        model = HDBSCAN(15, 2, store_centers="both").fit(x)
        return model.centroids_, model.medoids_

    check(fit, (centroids, medoids), x, tolerance=2e-7, layouts=["dense"])
    model.set_params(store_centers="both").fit(np.ones((20, 3)))
    assert model.centroids_.shape == model.medoids_.shape == (0, 3)


def test_labels_for_new_points(check, device, rng):
    x, truth = blobs(rng, 700, 4, 3, spread=20)
    fitted, new = np.vstack([x[:600], 200 * x[:3]]), np.vstack([x[600:], -200 * x[:1]])
    model = HDBSCAN(15, device=device).fit(fitted)
    wanted = np.append(renumbered(truth)[600:], -1)
    check(model.predict, wanted, new, layouts=["dense"])

    model = pickle.loads(pickle.dumps(model))
    labels, probabilities = model.predict(fitted, return_probabilities=True)
    np.testing.assert_array_equal(labels, model.labels_)
    np.testing.assert_allclose(probabilities, model.probabilities_, rtol=1e-6)


def assert_equal_but_for_ties(x, ours, **options):
    keep, theirs = untied(ours), fit_theirs(x, **options).labels_
    assert keep.mean() > 0.6
    np.testing.assert_array_equal(
        renumbered(ours.labels_[keep]), renumbered(theirs[keep])
    )


def test_equals_scikit_learn_but_for_ties(device, rng):
    x, _ = blobs(rng, 1000, 4, 8, spread=3)
    ours = HDBSCAN(15, device=device).fit(x)
    assert_equal_but_for_ties(x, ours, min_cluster_size=15)


def test_clusterable_data(device):
    x = np.load(sample("cluster/clusterable_data.npy"))
    ours = HDBSCAN(15, device=device).fit(x.astype(np.float32))
    assert ours.labels_.max() + 1 == 6
    # Each of the tree's five splits may have a tied point.
    assert abs((ours.labels_ < 0).sum() - 565) <= 5
    assert_equal_but_for_ties(x, ours, min_cluster_size=15)


def test_copies_share_a_label(device, rng):
    distinct = blobs(rng, 60, 2, 3)[0].round()
    which = rng.permutation(np.arange(60).repeat(rng.integers(1, 25, 60)))
    model = HDBSCAN(6, device=device).fit(distinct[which])
    assert len(set(zip(which, model.labels_, strict=True))) == 60
    assert model.labels_.max() > 0
    assert ((model.probabilities_ >= 0) & (model.probabilities_ <= 1)).all()

    model.fit(np.ones((70, 2), np.float32))
    assert (model.labels_ == -1).all()
    assert not model.probabilities_.any()


def test_min_samples_counts_the_point_itself():
    model = HDBSCAN(min_samples=3, device="cpu").fit([[0], [1], [3]])
    assert model.tree_weights_.tolist() == [3, 3]


def test_progress_and_cancelling(rng):
    x, stages = blobs(rng, 300, 2, 4, spread=50)[0], []

    def cancel(stage, done, total):
        stages.append(stage)
        if stage.startswith("spanning tree"):
            raise KeyboardInterrupt

    model = HDBSCAN(device="cpu", progress=cancel)
    with pytest.raises(KeyboardInterrupt):
        model.fit(x)
    assert stages[0] == "neighbors"
    assert not hasattr(model, "labels_")


@pytest.mark.parametrize(
    ("options", "scale", "error", "message"),
    [
        ({"min_samples": 7}, 1, ValueError, "6 rows, but core distances need 7"),
        ({"min_cluster_size": 1}, 1, ValueError, "at least 2"),
        ({"cluster_selection_method": "top"}, 1, ValueError, "'eom', 'leaf'"),
        ({"metric": "cosine"}, 1, NotImplementedError, "euclidean"),
        ({}, 1e30, ValueError, "overflow f32"),
        ({}, np.nan, ValueError, "NaN in row 0, column 0"),
    ],
)
def test_bad_input(options, scale, error, message):
    with pytest.raises(error, match=message):
        HDBSCAN(device="cpu", **options).fit(np.eye(6, dtype=np.float32) * scale)
