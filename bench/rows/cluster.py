"""Nearest neighbours, k-means++ and HDBSCAN."""

import dataclasses
import math
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dspk import cluster
from row import Array, Lazy, Peer, Row, Target, normal, torch

faiss: Any = Lazy("faiss")
fast_hdbscan: Any = Lazy("fast_hdbscan")
sklearn_cluster: Any = Lazy("sklearn.cluster")
sklearn_neighbors: Any = Lazy("sklearn.neighbors")

NEIGHBORS, SEEDS, BLOBS, MIN_CLUSTER = 10, 200, 20, 20
TRIALS = 2 + int(math.log(SEEDS))
# The queries, and the tree's edges, that are compared with all points in float64.
# More would take longer than the rows.
SAMPLED_QUERIES, SAMPLED_EDGES = 1000, 50


def squares_between(a: Array, b: Array) -> Array:
    a, b = a.astype(np.float64), b.astype(np.float64)
    squares: Array = (a**2).sum(1)[:, None] - 2 * a @ b.T + (b**2).sum(1)
    return np.maximum(squares, 0, out=squares)


def judge_neighbors(x: Array, queries: Array, distances: Array, found: Array) -> float:
    some = slice(None, None, len(queries) // SAMPLED_QUERIES)
    exact = np.sqrt(squares_between(queries[some], x))
    wanted = np.sort(np.partition(exact, NEIGHBORS)[:, :NEIGHBORS])
    answers = np.stack([distances[some], np.take_along_axis(exact, found[some], 1)])
    return float(np.abs(answers - wanted).max() / wanted.max())


def torch_neighbors(x: Any, queries: Any) -> tuple[Any, Any]:
    partial = torch.addmm((x * x).sum(1), queries, x.T, alpha=-2)
    least, found = partial.topk(NEIGHBORS, largest=False)
    return (least + (queries * queries).sum(1, keepdim=True)).sqrt(), found


def faiss_neighbors(x: Array, queries: Array) -> tuple[Array, Array]:
    squares, found = faiss.knn(queries, x, NEIGHBORS)
    return np.sqrt(squares), found


def knn(queries: int) -> Row:
    def search(library: Any) -> Any:
        return lambda x, q: (
            library.NearestNeighbors(n_neighbors=NEIGHBORS).fit(x).kneighbors(q)
        )

    return Row(
        name="knn",
        data=lambda: (normal(25000, 60), normal(queries, 60, seed=1)),
        call=search(cluster),
        judge=judge_neighbors,
        peers=[
            Peer("numpy", "scikit-learn", search(sklearn_neighbors)),
            Peer("numpy", "faiss", faiss_neighbors),
            Peer("torch", "PyTorch", torch_neighbors),
        ],
        gpu=Target("PyTorch", 11.5),
        cpu=Target("scikit-learn", 2),
        flops=2 * 25000 * queries * 60,
        bytes=4 * 60 * (25000 + queries) + 12 * NEIGHBORS * queries,
    )


def judge_seeds(x: Array, centers: Array, rows: Array) -> float:
    """By how much they leave more than greedy k-means++ in float64 does."""
    if len(set(rows)) != SEEDS or not np.array_equal(centers, x[rows]):
        return math.inf
    squares, rng = squares_between(x, x), np.random.default_rng(0)
    left = squares[0]
    for _ in range(SEEDS - 1):
        drawn = rng.choice(len(x), TRIALS, p=left / left.sum())
        left = min(np.minimum(left, squares[drawn]), key=np.sum)
    return max(float(squares[rows].min(0).sum() / left.sum()) - 1, 0)


def torch_seeds(x: Any) -> tuple[Any, Any]:
    """It never waits for the device."""
    norms = (x * x).sum(1)
    left, rows = torch.full_like(norms, 1e30), []
    for _ in range(SEEDS):
        drawn = (left / torch.empty_like(left).exponential_()).topk(TRIALS).indices
        squares = torch.addmm(norms, x[drawn], x.T, alpha=-2) + norms[drawn, None]
        after = torch.minimum(squares.clamp_(min=0), left)
        best = after.sum(1).argmin(0, keepdim=True)
        left = after[best][0]
        rows.append(drawn[best])
    chosen = torch.cat(rows)
    return x[chosen], chosen


def blobs(rows: int) -> list[Array]:
    """Point i is of blob i mod 20. Centres are as far apart as a blob's points."""
    return [normal(rows, 61) + normal(BLOBS, 61, seed=1)[np.arange(rows) % BLOBS]]


def fit_hdbscan(x: Any) -> tuple[Any, Any, Any]:
    model = cluster.HDBSCAN(MIN_CLUSTER).fit(x)
    return model.labels_, model.tree_edges_, model.tree_weights_


def judge_tree(x: Array, edges: Array, weights: Array) -> float:
    graph = coo_array((weights, tuple(edges.T)), shape=(len(x), len(x)))
    if connected_components(graph, directed=False)[0] != 1:
        return math.inf
    some = np.linspace(0, len(edges) - 1, SAMPLED_EDGES).astype(int)
    squares = squares_between(x[edges[some].ravel()], x)
    cores = np.partition(squares, MIN_CLUSTER - 1)[:, MIN_CLUSTER - 1].reshape(-1, 2)
    lengths = squares[::2][np.arange(len(some)), edges[some, 1]]
    wanted = np.sqrt(np.maximum(cores.max(1), lengths))
    return float(np.abs(weights[some] - wanted).max() / wanted.max())


def judge_hdbscan(x: Array, labels: Array, *tree: Array) -> float:
    """Close blobs may share a cluster, but few points may leave that of their blob."""
    members = np.flatnonzero(labels >= 0)
    table = np.zeros((labels.max() + 1, BLOBS))
    np.add.at(table, (labels[members], members % BLOBS), 1)
    if len(table) < 2 or table.max(0).sum() < 0.95 * len(members):
        return math.inf
    return judge_tree(x, *tree) if tree else 0


def hdbscan(name: str, rows: int) -> Row:
    def fit(library: Any, **options: Any) -> Any:
        return lambda x: (
            library.HDBSCAN(min_cluster_size=MIN_CLUSTER, **options).fit(x).labels_
        )

    return Row(
        name=name,
        data=lambda: blobs(rows),
        call=fit_hdbscan,
        judge=judge_hdbscan,
        peers=[
            Peer("numpy", "scikit-learn", fit(sklearn_cluster, copy=False)),
            Peer("numpy", "fast_hdbscan", fit(fast_hdbscan)),
        ],
        gpu=Target("0.6 s", 1, ms=600) if rows == 500000 else Target("-", None),
        cpu=Target("scikit-learn", 6),
        # Each pair once.
        flops=rows * rows * 61,
        bytes=4 * rows * 61,
    )


ROWS = [
    dataclasses.replace(knn(100000), without_gpu=knn(20000)),
    Row(
        name="seeding",
        data=lambda: [normal(1416, 102)],
        call=lambda x: cluster.kmeans_plusplus(x, SEEDS, random_state=0),
        judge=judge_seeds,
        peers=[
            Peer(
                "numpy",
                "scikit-learn",
                lambda x: sklearn_cluster.kmeans_plusplus(x, SEEDS, random_state=0),
            ),
            Peer("torch", "PyTorch", torch_seeds),
        ],
        gpu=Target("PyTorch", 23),
        cpu=Target("scikit-learn", 4),
        flops=2 * SEEDS * TRIALS * 1416 * 102,
        bytes=4 * 1416 * 102,
        # Chance moves the sum by a few thousandths.
        tolerance=0.01,
        peer_tolerance=0.01,
    ),
    dataclasses.replace(
        hdbscan("hdbscan", 500000), without_gpu=hdbscan("hdbscan", 20000)
    ),
    *(
        dataclasses.replace(hdbscan(f"hdbscan-{n}k", 1000 * n), needs_gpu=True)
        for n in (20, 50, 200)
    ),
]
