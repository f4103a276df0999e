"""Neighbours and clustering."""

import functools
import math
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from dspk import cluster
from row import Array, Peer, torch
from rows.cluster import faiss, sklearn_cluster

from ..case import Case, generates
from ..draw import FLOATS, Draw
from ..libraries import by_torch
from ..operand import given
from .linalg import draw_table

# A judge compares so many numbers directly, which decides how many rows it samples.
JUDGED_STEPS = 10**8
# PyTorch's matrix of distances is made in parts of this many.
TORCH_PAIRS = 1 << 28
ITERATIONS = 10


def draw_blobs(
    draw: Draw, rows: int, dimensions: int, count: int, apart: float
) -> Array:
    """Point i is of blob i mod `count`, and has a deviation of 1 from its centre."""
    points = draw.noise([rows, dimensions], draw.choice(FLOATS)).store()
    for blob in range(count):
        points[blob::count] += apart * draw.rng.standard_normal(dimensions)
    return points


def sample_rows(count: int, steps_each: int) -> slice:
    return slice(None, None, -(-count // min(max(JUDGED_STEPS // steps_each, 1), 1000)))


def torch_nearest(x: Any, queries: Any, k: int) -> tuple[Any, Any]:
    norms, parts = (x * x).sum(1), queries.split(max(TORCH_PAIRS // len(x), 1))
    partial = (torch.addmm(norms, part, x.T, alpha=-2) for part in parts)
    pick = (lambda p: p.topk(k, largest=False)) if k > 1 else lambda p: p.min(1, True)
    least, found = map(torch.cat, zip(*map(pick, partial), strict=True))
    return (least + (queries * queries).sum(1, True)).clamp(min=0).sqrt(), found


def _draw_for_centers(draw: Draw, least: int) -> tuple[Array, int]:
    """Points, and a count of centres. Each takes some ten passes over the points."""
    rows, dimensions = draw_table(draw, least_rows=20 * least)
    k = draw.between(least, min(1000, rows // 20))
    rows = min(rows, max(draw.most_steps // (10 * k * max(dimensions, 8)), 20 * k))
    return draw_blobs(draw, rows, dimensions, 20, apart=1), k


def _cover(x: Array, centers: Array) -> float:
    """The inertia of a sample of the points."""
    some = x[sample_rows(len(x), centers.size)]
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
            labels = torch_nearest(centers, x, 1)[1][:, 0]
            sums = torch.zeros_like(centers).index_add_(0, labels, x)
            centers = sums / torch.bincount(labels, minlength=k).clamp(min=1)[:, None]
        torch_nearest(centers, x, 1)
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


@generates("cluster", "cluster.GraphClustering")
def graph_clustering(draw: Draw, name: str) -> Case:
    """No other library has this method, so it has a time but no ratio."""
    rows, dimensions = draw_table(draw, least_rows=400)
    rows, count = (
        min(rows, math.isqrt(3 * draw.most_steps // dimensions)),
        draw.between(2, 4),
    )
    points = draw_blobs(draw, max(rows, 400), dimensions, count, apart=30)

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
