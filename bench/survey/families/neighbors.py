"""Neighbours, and clustering by density."""

import functools
import math
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from dspk import cluster
from row import Array, Lazy, Peer
from rows.cluster import faiss, fast_hdbscan, sklearn_cluster, sklearn_neighbors

from ..answer import error_of
from ..case import Case, generates
from ..draw import Draw
from ..libraries import by_torch
from ..operand import given
from .cluster import draw_blobs, sample_rows, torch_nearest
from .linalg import draw_table

sklearn_metrics: Any = Lazy("sklearn.metrics")
cupy_spatial: Any = Lazy("cupyx.scipy.spatial")

# Up to here, trees are peers. Their cases are not cut to what suits a full search.
TREE_DIMENSIONS = 16


@generates("cluster", "cluster.NearestNeighbors")
def neighbors(draw: Draw, name: str) -> Case:
    rows, dimensions = draw_table(draw, least_rows=64)
    k, has_trees = draw.between(1, min(1000, rows // 2)), dimensions <= TREE_DIMENSIONS
    affordable = 3 * draw.most_steps // (rows * dimensions)
    count = draw.between(max(rows // 100, 1), rows)
    count = max(min(count, affordable, draw.most_elements // k), 1)
    points = draw_blobs(draw, rows + count, dimensions, 20, apart=1)
    x, queries, some = (
        points[:rows],
        points[rows:],
        sample_rows(count, rows * dimensions),
    )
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
        by_torch("topk", lambda x, queries: torch_nearest(x, queries, k)),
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
        some = sample_rows(len(edges), 20 * x.size)
        distances = cdist(x[edges[some].ravel()], x)
        cores = np.partition(distances, size - 1)[:, size - 1].reshape(-1, 2).max(1)
        lengths = distances[::2][np.arange(len(cores)), edges[some, 1]]
        return error_of(weights[some], np.maximum(cores, lengths))

    def peer(label: str, library: Any) -> Peer:
        def call(x: Array) -> Any:
            # fast_hdbscan takes no other layout.
            rows = np.ascontiguousarray(x)
            return library.HDBSCAN(min_cluster_size=size).fit(rows).labels_

        return Peer("numpy", label, call, same_result=False)

    peers = [peer("scikit-learn", sklearn_cluster)] if rows <= most_for_pairs else []
    x = given(draw_blobs(draw, rows, dimensions, 10, apart=4), draw.layout(2))
    return Case(
        text=f"{x}, min_cluster_size={size}",
        inputs=[x],
        call=fit,
        judge=judge,
        peers=[*peers, peer("fast_hdbscan", fast_hdbscan)],
    )


def _afford_pairs(draw: Draw, rows: int, dimensions: int) -> Array:
    """Blobs, of no more points than scikit-learn can search among themselves."""
    most = math.isqrt(3 * draw.most_steps // dimensions)
    return draw_blobs(draw, min(rows, most), dimensions, 10, apart=4)


def _radius_for(x: Array, neighbors: int) -> float:
    """Within it, a typical point has so many others."""
    distances = cdist(x[:: max(len(x) // 50, 1)], x)
    return 1.001 * float(np.median(np.partition(distances, neighbors)[:, neighbors]))


@generates("cluster", "cluster.DBSCAN")
def dbscan(draw: Draw, name: str) -> Case:
    rows, dimensions = draw_table(draw, least_rows=100)
    x = _afford_pairs(draw, rows, dimensions)
    samples = draw.between(3, min(100, len(x) // 20))
    eps = _radius_for(x, round(samples * draw.scale(1, 3)))

    def fit(library: Any, x: Any) -> Any:
        return library.DBSCAN(eps, min_samples=samples).fit(x).labels_

    wanted = fit(sklearn_cluster, x.astype(float))
    operand = given(x, draw.layout(2))
    return Case(
        text=f"{operand}, eps={eps:.3g}, min_samples={samples}",
        inputs=[operand],
        call=functools.partial(fit, cluster),
        judge=lambda x, labels: 1 - sklearn_metrics.rand_score(wanted, labels),
        peers=[Peer("numpy", "scikit-learn", functools.partial(fit, sklearn_cluster))],
        # Rounding decides a few pairs that lie at the radius.
        tolerance=0.01,
    )


@generates("cluster", "cluster.kneighbors_graph", "cluster.radius_neighbors_graph")
def graph(draw: Draw, name: str) -> Case:
    x = _afford_pairs(draw, *draw_table(draw, least_rows=100))
    k, function = draw.between(1, min(100, len(x) // 4)), name.partition(".")[2]
    reach = k if function == "kneighbors_graph" else _radius_for(x, k)

    def degrees(library: Any, x: Any) -> Any:
        """How many points link to each."""
        return np.bincount(getattr(library, function)(x, reach).indices, None, len(x))

    wanted = degrees(sklearn_neighbors, x.astype(float))
    operand = given(x, draw.layout(2))
    return Case(
        text=f"{operand}, {reach:.3g}",
        inputs=[operand],
        call=functools.partial(degrees, cluster),
        judge=lambda x, found: float(abs(found - wanted).sum() / wanted.sum()),
        peers=[
            Peer("numpy", "scikit-learn", functools.partial(degrees, sklearn_neighbors))
        ],
        # Rounding decides a few pairs that are all but tied.
        tolerance=0.01,
    )
