"""Neighbours and clustering."""

import functools
import math
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from dspk import cluster
from row import Array, Lazy, Peer, torch
from rows.cluster import faiss, fast_hdbscan, sklearn_cluster, sklearn_neighbors

from ..answer import error_of
from ..case import Case, generates
from ..draw import FLOATS, Draw
from ..libraries import by_torch
from ..operand import given
from .linalg import draw_table

cupy_spatial: Any = Lazy("cupyx.scipy.spatial")

# Up to here, trees are peers. Their cases are not cut to what suits a full search.
TREE_DIMENSIONS = 16
# A judge compares so many numbers directly, which decides how many rows it samples.
JUDGED_STEPS = 10**8
# PyTorch's matrix of distances is made in parts of this many.
TORCH_PAIRS = 1 << 28
ITERATIONS = 10


def _blobs(draw: Draw, rows: int, dimensions: int, count: int, apart: float) -> Array:
    """Point i is of blob i mod `count`, and has a deviation of 1 from its centre."""
    points = draw.noise([rows, dimensions], draw.choice(FLOATS)).store()
    for blob in range(count):
        points[blob::count] += apart * draw.rng.standard_normal(dimensions)
    return points


def _sample(count: int, steps_each: int) -> slice:
    return slice(None, None, -(-count // min(max(JUDGED_STEPS // steps_each, 1), 1000)))


def _torch_nearest(x: Any, queries: Any, k: int) -> tuple[Any, Any]:
    norms, parts = (x * x).sum(1), queries.split(max(TORCH_PAIRS // len(x), 1))
    partial = (torch.addmm(norms, part, x.T, alpha=-2) for part in parts)
    pick = (lambda p: p.topk(k, largest=False)) if k > 1 else lambda p: p.min(1, True)
    least, found = map(torch.cat, zip(*map(pick, partial), strict=True))
    return (least + (queries * queries).sum(1, True)).clamp(min=0).sqrt(), found


@generates("cluster", "cluster.NearestNeighbors")
def neighbors(draw: Draw, name: str) -> Case:
    rows, dimensions = draw_table(draw, least_rows=64)
    k, has_trees = draw.between(1, min(1000, rows // 2)), dimensions <= TREE_DIMENSIONS
    affordable = 3 * draw.most_steps // (rows * dimensions)
    count = draw.between(max(rows // 100, 1), rows)
    count = max(min(count, affordable, draw.most_elements // k), 1)
    points = _blobs(draw, rows + count, dimensions, 20, apart=1)
    x, queries, some = points[:rows], points[rows:], _sample(count, rows * dimensions)
    exact = cdist(queries[some], x)
    wanted = np.sort(np.partition(exact, k - 1)[:, :k])

    def judge(x: Array, queries: Array, distances: Array, found: Array) -> float:
        distances, found = (a.reshape(count, k)[some] for a in (distances, found))
        if (np.diff(np.sort(found)) == 0).any():
            return math.inf
        reached = np.take_along_axis(exact, found, 1)
        return max(error_of(distances, wanted), error_of(reached, wanted))

    def search(library: Any, x: Any, queries: Any) -> Any:
        return library.NearestNeighbors(n_neighbors=k).fit(x).kneighbors(queries)

    def by_faiss(x: Array, queries: Array) -> Any:
        squares, found = faiss.knn(queries, x, k)
        return np.sqrt(squares), found

    peers = [
        Peer("numpy", "scikit-learn", functools.partial(search, sklearn_neighbors)),
        by_torch("topk", lambda x, queries: _torch_nearest(x, queries, k)),
    ]
    if x.dtype == np.float32:
        peers.append(Peer("numpy", "faiss", by_faiss))
    if has_trees:
        peers += [
            Peer("numpy", "SciPy KDTree", lambda x, q: KDTree(x).query(q, k)),
            Peer(
                "cupy", "CuPy KDTree", lambda x, q: cupy_spatial.KDTree(x).query(q, k)
            ),
        ]
    layout = draw.layout(2)
    inputs = [given(x, layout), given(queries, layout)]
    return Case(
        text=f"{inputs[0]}, {count} queries, k={k}",
        inputs=inputs,
        call=functools.partial(search, cluster),
        judge=judge,
        peers=peers,
    )


def _draw_for_centers(draw: Draw, least: int) -> tuple[Array, int]:
    """Points, and a count of centres. Each takes some ten passes over the points."""
    rows, dimensions = draw_table(draw, least_rows=20 * least)
    k = draw.between(least, min(1000, rows // 20))
    rows = min(rows, max(draw.most_steps // (10 * k * max(dimensions, 8)), 20 * k))
    return _blobs(draw, rows, dimensions, 20, apart=1), k


def _cover(x: Array, centers: Array) -> float:
    """The inertia of a sample of the points."""
    some = x[_sample(len(x), centers.size)]
    return float(cdist(some, centers, "sqeuclidean").min(1).sum())


@generates("cluster", "cluster.KMeans")
def kmeans(draw: Draw, name: str) -> Case:
    x, k = _draw_for_centers(draw, least=2)

    def fit(library: Any, x: Any, start: Any) -> Any:
        model = library.KMeans(k, init=start, n_init=1, max_iter=ITERATIONS, tol=0)
        return model.fit(x).cluster_centers_

    def by_faiss(x: Array, start: Array) -> Any:
        limits = {"min_points_per_centroid": 1, "max_points_per_centroid": len(x)}
        model = faiss.Kmeans(x.shape[1], k, niter=ITERATIONS, **limits)
        model.train(x, init_centroids=start)
        model.assign(x)
        return model.centroids

    def by_lloyd(x: Any, centers: Any) -> Any:
        for _ in range(ITERATIONS):
            labels = _torch_nearest(centers, x, 1)[1][:, 0]
            sums = torch.zeros_like(centers).index_add_(0, labels, x)
            centers = sums / torch.bincount(labels, minlength=k).clamp(min=1)[:, None]
        _torch_nearest(centers, x, 1)
        return centers

    wide = x.astype(float)
    exact = _cover(x, fit(sklearn_cluster, wide, wide[:k]))
    peers = [
        Peer("numpy", "scikit-learn", functools.partial(fit, sklearn_cluster)),
        by_torch("Lloyd", by_lloyd),
    ]
    if x.dtype == np.float32:
        peers.append(Peer("numpy", "faiss", by_faiss))
    inputs = [given(x, draw.layout(2)), given(x[:k])]
    return Case(
        text=f"{inputs[0]}, k={k}",
        inputs=inputs,
        call=functools.partial(fit, cluster),
        judge=lambda x, start, centers: abs(_cover(x, centers) / exact - 1),
        peers=peers,
        # A point that rounding gives to another centre moves all later steps.
        tolerance=0.01,
    )


@generates("cluster", "cluster.kmeans_plusplus")
def seeding(draw: Draw, name: str) -> Case:
    x, k = _draw_for_centers(draw, least=10)
    trials = 2 + int(math.log(k))

    def seed(library: Any, x: Any) -> Any:
        return library.kmeans_plusplus(x, k, random_state=0)

    def by_torch_seeds(x: Any) -> tuple[Any, Any]:
        norms = (x * x).sum(1)
        left, rows = torch.full_like(norms, 1e30), []
        for step in range(k):
            keys = left / torch.empty_like(left).exponential_()
            drawn = keys.topk(trials if step else 1).indices
            squares = torch.addmm(norms, x[drawn], x.T, alpha=-2) + norms[drawn, None]
            after = torch.minimum(squares.clamp_(min=0), left)
            best = after.sum(1).argmin(0, keepdim=True)
            left = after[best][0]
            rows.append(drawn[best])
        chosen = torch.cat(rows)
        return x[chosen], chosen

    exact = _cover(x, seed(sklearn_cluster, x.astype(float))[0])

    def judge(x: Array, centers: Array, rows: Array) -> float:
        """By how much they cover the points worse than seeds in float64 do."""
        if len(set(rows)) != k or not np.allclose(centers, x[rows], 1e-4, 1e-4):
            return math.inf
        return max(_cover(x, centers) / exact - 1, 0)

    operand = given(x, draw.layout(2))
    return Case(
        text=f"{operand}, k={k}",
        inputs=[operand],
        call=functools.partial(seed, cluster),
        judge=judge,
        peers=[
            Peer("numpy", "scikit-learn", functools.partial(seed, sklearn_cluster)),
            by_torch("seeding", by_torch_seeds),
        ],
        # The seeds are random, and there may be few.
        tolerance=0.6,
    )


@generates("cluster", "cluster.HDBSCAN")
def hdbscan(draw: Draw, name: str) -> Case:
    rows, dimensions = draw_table(draw, least_rows=100)
    has_trees = dimensions <= TREE_DIMENSIONS
    # scikit-learn visits every pair, and slowly.
    most_for_pairs = math.isqrt(draw.most_steps // max(dimensions, 8))
    most = (
        math.isqrt(10 * draw.most_steps // dimensions) if has_trees else most_for_pairs
    )
    rows = min(rows, most)
    size = draw.between(5, min(1000, rows // 10))

    def fit(x: Any) -> Any:
        model = cluster.HDBSCAN(size).fit(x)
        return model.tree_edges_, model.tree_weights_

    def judge(x: Array, edges: Array, weights: Array) -> float:
        """The tree must span the points, and weigh their mutual reachability."""
        graph = coo_array((np.ones(len(edges)), tuple(edges.T)), shape=(rows, rows))
        if connected_components(graph, directed=False)[0] != 1:
            return math.inf
        some = _sample(len(edges), 20 * x.size)
        distances = cdist(x[edges[some].ravel()], x)
        cores = np.partition(distances, size - 1)[:, size - 1].reshape(-1, 2).max(1)
        lengths = distances[::2][np.arange(len(cores)), edges[some, 1]]
        return error_of(weights[some], np.maximum(cores, lengths))

    def peer(label: str, library: Any) -> Peer:
        def call(x: Array) -> Any:
            return library.HDBSCAN(min_cluster_size=size).fit(x).labels_

        return Peer("numpy", label, call, same_result=False)

    peers = [peer("scikit-learn", sklearn_cluster)] if rows <= most_for_pairs else []
    x = given(_blobs(draw, rows, dimensions, 10, apart=4), draw.layout(2))
    return Case(
        text=f"{x}, min_cluster_size={size}",
        inputs=[x],
        call=fit,
        judge=judge,
        peers=[*peers, peer("fast_hdbscan", fast_hdbscan)],
    )


@generates("cluster", "cluster.GraphClustering")
def graph_clustering(draw: Draw, name: str) -> Case:
    """No other library has this method, so it has a time but no ratio."""
    rows, dimensions = draw_table(draw, least_rows=400)
    rows, count = (
        min(rows, math.isqrt(3 * draw.most_steps // dimensions)),
        draw.between(2, 4),
    )
    points = _blobs(draw, max(rows, 400), dimensions, count, apart=30)

    def judge(x: Array, labels: Array) -> float:
        """The share of the points whose cluster is not mostly their own blob's."""
        table = np.zeros((labels.max() + 1, count))
        np.add.at(table, (labels, np.arange(len(x)) % count), 1)
        return float(1 - table.max(1).sum() / len(x))

    x = given(points, draw.layout(2))
    return Case(
        text=f"{x}, {count} blobs",
        inputs=[x],
        call=lambda x: cluster.GraphClustering(random_state=0).fit(x).labels_,
        judge=judge,
        peers=[],
        tolerance=0.01,
    )
