"""Neighbours and clustering."""

import functools
import math
import warnings
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from dspk import cluster
from row import Array, Lazy, Peer, torch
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
# With less, a peer in float32 may find a covariance singular.
REGULARIZATION = 1e-3

sklearn_metrics: Any = Lazy("sklearn.metrics")
sklearn_mixture: Any = Lazy("sklearn.mixture")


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


def _torch_mixture(x: Any, means: Any, kind: str) -> Any:
    (k, size), rows = means.shape, len(x)
    unit = torch.eye(size, dtype=x.dtype, device=x.device)
    is_full = kind in ("full", "tied")
    factors = unit.expand(k, size, size) if is_full else torch.ones_like(means)
    weights = torch.full_like(means[:, 0], 1 / k)
    for iteration in range(ITERATIONS + 1):
        if is_full:
            squares = ((x - means[:, None]) @ factors).square().sum(2).T
        else:
            precisions = factors * factors
            squares = (x * x) @ precisions.T - 2 * x @ (means * precisions).T
            squares += (means * means * precisions).sum(1)
        scales = factors.diagonal(0, 1, 2) if is_full else factors
        shares = (weights.log() + scales.log().sum(1) - squares / 2).softmax(1)
        if iteration == ITERATIONS:
            break
        counts = shares.sum(0)[:, None] + 1e-6
        weights, means = counts[:, 0] / rows, shares.T @ x / counts
        if is_full:
            if kind == "tied":
                spreads = (x.T @ x - (counts * means).T @ means) / rows
            else:
                offsets = x - means[:, None]
                spreads = (offsets * (shares / counts.T).T[..., None]).mT @ offsets
            lower = torch.linalg.cholesky_ex(spreads + REGULARIZATION * unit)[0]
            inverse = torch.linalg.solve_triangular(lower, unit, upper=False)
            factors = inverse.mT.expand(k, size, size)
        else:
            spreads = shares.T @ (x * x) / counts - means * means + REGULARIZATION
            if kind == "spherical":
                spreads = spreads.mean(1, True).expand(k, size)
            factors = spreads.rsqrt()
    return means


@generates("cluster", "cluster.GaussianMixture")
def mixture(draw: Draw, name: str) -> Case:
    kind = draw.choice(["full", "tied", "diag", "spherical"])
    is_full = kind in ("full", "tied")
    rows, dimensions = draw_table(draw, least_rows=100)
    # A matrix needs several points for each of its rows.
    dimensions = min(dimensions, rows // 10) if is_full else dimensions
    each = 5 * dimensions if is_full else 20
    k = draw.between(2, min(100, rows // each))
    steps = 10 * k * max(dimensions * (dimensions if is_full else 1), 32)
    rows = min(rows, max(draw.most_steps // steps, each * k))
    x = draw_blobs(draw, rows, dimensions, 20, apart=1)
    unit = np.eye(dimensions)
    precisions = {"full": np.tile(unit, (k, 1, 1)), "tied": unit}
    precisions |= {"diag": np.ones((k, dimensions)), "spherical": np.ones(k)}

    def fit(library: Any, x: Any, start: Any) -> Any:
        model = library.GaussianMixture(
            k,
            covariance_type=kind,
            tol=0,
            reg_covar=REGULARIZATION,
            max_iter=ITERATIONS,
            init_params="random_from_data",
            weights_init=np.full(k, 1 / k),
            means_init=start,
            precisions_init=precisions[kind].astype(points.dtype),
        )
        with warnings.catch_warnings(action="ignore"):
            return model.fit(x).means_

    points, wide = x, x.astype(float)
    exact = _cover(x, fit(sklearn_mixture, wide, wide[:k]))
    inputs = [given(x, draw.layout(2)), given(x[:k])]
    return Case(
        text=f"{inputs[0]}, k={k}, {kind}",
        inputs=inputs,
        call=functools.partial(fit, cluster),
        judge=lambda x, start, means: abs(_cover(x, means) / exact - 1),
        peers=[
            Peer("numpy", "scikit-learn", functools.partial(fit, sklearn_mixture)),
            by_torch("EM", lambda x, start: _torch_mixture(x, start, kind)),
        ],
        tolerance=0.001,
    )


@generates("cluster", "cluster.silhouette_samples", "cluster.silhouette_score")
def silhouette(draw: Draw, name: str) -> Case:
    rows, dimensions = draw_table(draw, least_rows=100)
    rows = min(rows, math.isqrt(draw.most_steps // max(dimensions, 32)))
    k = draw.between(2, min(1000, rows // 10))
    x, labels = draw_blobs(draw, rows, dimensions, k, apart=1), np.arange(rows) % k
    function = name.removeprefix("cluster.")

    def by_torch_means(x: Any, labels: Any) -> Any:
        members = torch.nn.functional.one_hot(labels, k).to(x.dtype)
        parts = x.split(max(TORCH_PAIRS // rows, 1))
        sums = torch.cat([torch.cdist(part, x) @ members for part in parts])
        sizes = members.sum(0)
        own = (sums * members).sum(1) / (sizes[labels] - 1)
        other = (sums / sizes).masked_fill(members > 0, math.inf).amin(1)
        scores = (other - own) / torch.maximum(own, other)
        return scores.mean() if function == "silhouette_score" else scores

    exact = getattr(sklearn_metrics, function)(x.astype(float), labels)
    inputs = [given(x, draw.layout(2)), given(labels)]
    return Case(
        text=f"{inputs[0]}, {k} clusters",
        inputs=inputs,
        call=getattr(cluster, function),
        # Scores lie between -1 and 1.
        judge=lambda x, labels, scores: float(np.abs(scores - exact).max()),
        peers=[
            Peer("numpy", "scikit-learn", getattr(sklearn_metrics, function)),
            by_torch("cdist", by_torch_means),
        ],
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
