"""scikit-learn's searches for neighbours in dspk.

They are made in float64, as there. Where rounding or a tie would decide the answer,
scikit-learn gives it.
"""

import math
from typing import Any

import numpy as np
from sklearn.metrics._pairwise_distances_reduction import ArgKmin
from sklearn.utils.validation import validate_data

from .. import _native, cluster
from .._devices import HOST
from .._exchange import from_numpy
from ._dispatch import CANCELS, need
from ._job import Job
from ._rounding import EPS, TOLERANCE, need_finite
from ._samples import Values, need_whole
from ._tables import dense, is_euclidean, judged_rows, weights_of

# Up to so many columns scikit-learn searches a tree, as dspk mostly does.
_TREE_COLUMNS = 15
# A query in a tree takes as long as measuring so many points. More favours a GPU.
_TREE_VISITS = 15000
# dspk arranges the fitted rows for each call, which so many queries repay; and for a
# tree, one query for so many rows. Fewer and more would lose on some tables.
_LEAST_QUERIES, _ROWS_PER_QUERY = 256, 4
# So many queries go first, to show whether ties are common. More waste less time on
# tables with rare ties, and more on others.
_TRIAL_QUERIES = 32
# The share of tied queries that a tree may be asked again. More gains less.
_MOST_TIED = 0.3
_TIES = "scikit-learn has its own order for tied distances"


def _rounding(columns: int) -> float:
    """A generous bound on the relative error of a sum of so many squares."""
    return 8 * math.sqrt(columns) * EPS["d"]


def _work(queries: Values, points: Values) -> int:
    is_tree = points.shape[1] <= _TREE_COLUMNS
    return queries.size * (min(len(points), _TREE_VISITS) if is_tree else len(points))


def _tied_rows(distances: Values, columns: int, scale: Any = None) -> Values:
    """Squared distances are off by a share of `scale`, or else of themselves."""
    squares = distances * distances
    error = _rounding(columns) * (squares[:, -1:] if scale is None else scale)
    return np.flatnonzero((np.diff(squares, axis=1) <= error).any(axis=1))


def _measure_as_a_tree(queries: Values, points: Values, indices: Values) -> Values:
    """To its last bit, since HDBSCAN and OPTICS compare distances for equality."""
    squares = np.zeros(indices.shape)
    for own, others in zip(queries.T, points.T, strict=True):
        steps = np.ascontiguousarray(others).take(indices)
        steps -= own[:, None]
        steps *= steps
        squares += steps
    return np.sqrt(squares, out=squares)


def _need_accurate(distances: Values, scale: Values) -> None:
    """The root magnifies the error of a small square."""
    error = EPS["d"] * scale
    slips = np.sqrt(distances[:, :1] ** 2 + error) - distances[:, :1]
    need(slips.max() <= TOLERANCE["d"] * distances.max(), CANCELS)


def _search(
    job: Job, model: Any, queries: Values | None, count: int, measures: bool
) -> tuple[Values, Values]:
    """The distances and the indices. The former count only if it `measures`.

    Without queries, each fitted row is one, and the caller drops its first result.
    """
    dropped = int(queries is None)
    queries = model._fit_X if queries is None else queries
    judged_rows(model._fit_X)
    has_tree = model._fit_method != "brute"
    if not has_tree and queries.dtype == model._fit_X.dtype == np.float32:
        is_wide = ArgKmin.is_usable_for(queries, model._fit_X, "euclidean")
        need(is_wide, "scikit-learn rounds its distances to float32 here")
    points = np.asarray(model._fit_X, np.float64)
    queries, columns = np.asarray(queries, np.float64), points.shape[1]
    device = job.choose(points, _work(queries, points))
    finder = cluster.NearestNeighbors(device=device).fit(points)

    def find(rows: Values) -> tuple[Values, Values]:
        # One more shows whether the last is tied.
        distances, indices = finder.kneighbors(rows, min(count + 1, len(points)))
        need_finite(distances)
        scale: Any = None
        if not has_tree:
            # Without one, distances come from products, which cancel.
            lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
            scale = (2 * lengths + distances[:, -1:]) ** 2
        tied = _tied_rows(distances, columns, scale)
        need(len(tied) <= has_tree * _MOST_TIED * len(rows), _TIES)
        indices = np.ascontiguousarray(indices[:, :count], np.intp)
        if not has_tree:
            if measures:
                _need_accurate(distances[:, dropped:count], scale)
            return np.ascontiguousarray(distances[:, :count]), indices
        if measures:
            distances = _measure_as_a_tree(rows, points, indices)
        distances = distances[:, :count]
        if len(tied):
            distances[tied], indices[tied] = model._tree.query(rows[tied], count)
        return distances, indices

    trial = queries[:: max(len(queries) // _TRIAL_QUERIES, 1)]
    distances, _ = find(trial)
    if has_tree and measures:
        is_exact = np.array_equal(distances, model._tree.query(trial, count)[0])
        need(is_exact, "scikit-learn rounds its distances otherwise here")
    return find(queries)


def kneighbors(
    job: Job, self: Any, X: Any, n_neighbors: Any, return_distance: bool
) -> Any:
    points = getattr(self, "_fit_X", None)
    need(type(points) in (np.ndarray, np.memmap), "not fitted to a dense table")
    assert points is not None
    parameters = dict(self.effective_metric_params_)
    p, weights = parameters.pop("p", None), parameters.pop("w", None)
    is_plain = weights is None and is_euclidean(self.effective_metric_, p, parameters)
    need(is_plain, "the metric is not Euclidean")
    rows = len(points if X is None else dense(X))
    least = 0 if self._fit_method == "brute" else len(points) // _ROWS_PER_QUERY
    is_large = min(rows, len(points)) >= _LEAST_QUERIES and rows >= least
    job.need_faster(is_large, "too few queries or points")
    count = self.n_neighbors if n_neighbors is None else n_neighbors
    need_whole(count)
    need(0 < count <= len(points) - (X is None), "too few points")
    job.most_threads = self.n_jobs

    if X is not None:
        has_names = hasattr(X, "columns") and isinstance(X.columns[0], str)
        need(has_names == hasattr(self, "feature_names_in_"), "it warns of names")
        queries = validate_data(self, X, reset=False, order="C")
        distances, indices = _search(job, self, queries, count, return_distance)
    else:
        distances, indices = _search(job, self, None, count + 1, return_distance)
        # Each row loses itself; or if it has too many copies for that, its first.
        kept = indices != np.arange(rows)[:, None]
        kept[kept.all(axis=1), 0] = False
        distances, indices = (a[kept].reshape(rows, -1) for a in (distances, indices))
    return (distances, indices) if return_distance else indices


def dbscan(job: Job, self: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    is_plain = is_euclidean(self.metric, self.p, self.metric_params)
    need(is_plain, "the metric is not Euclidean")
    rows, columns = dense(X).shape
    job.need_faster(columns <= _TREE_COLUMNS, "dspk is no faster in many columns")
    X = validate_data(self, X)
    weights = weights_of(sample_weight, X)
    need(weights is None or (weights % 1 == 0).all(), "rounding decides on weights")
    judged_rows(X)
    points = np.asarray(X, np.float64)
    job.most_threads = self.n_jobs
    device = job.choose(points, _work(points, points))

    # If a slightly smaller and larger radius agree, rounding has decided nothing.
    # The margin allows for products that cancel, and for a radius in float32.
    error = _rounding(columns) * 4 * np.einsum("ij,ij->i", points, points).max()
    is_brute = self.algorithm == "brute" or columns > _TREE_COLUMNS or rows < 12
    square = float(self.eps) ** 2
    margin = _rounding(columns) * square
    if is_brute:
        margin = error + square * np.finfo(np.result_type(X, np.float32)).eps * 4
    inner, outer = (
        cluster.DBSCAN(
            math.sqrt(square + change), min_samples=self.min_samples, device=device
        ).fit(points, sample_weight=weights)
        for change in (-margin, margin)
    )
    cores = inner.core_sample_indices_
    agree = np.array_equal(cores, outer.core_sample_indices_)
    need(agree and np.array_equal(inner.labels_, outer.labels_), "pairs lie at eps")
    self.core_sample_indices_ = cores.astype(np.intp)
    self.labels_ = inner.labels_.astype(np.intp)
    self.components_ = X[cores] if len(cores) else np.empty((0, columns))
    return self


def hdbscan(
    job: Job,
    X: Any,
    algo: str,
    min_samples: int,
    alpha: float,
    metric: Any,
    leaf_size: int,
    n_jobs: int | None,
    metric_params: Any,
) -> Any:
    """The hierarchy, from which scikit-learn selects the clusters.

    Many edges weigh the same core distance, and the labels depend on their order. So
    dspk finds all the edges that a spanning tree can have, and takes them in the order
    of Prim's algorithm, as scikit-learn does with all pairs.
    """
    from sklearn.cluster._hdbscan.hdbscan import MST_edge_dtype, _process_mst

    need(is_euclidean(metric, None, metric_params), "the metric is not Euclidean")
    need(alpha == 1, "dspk has no alpha")
    points = np.asarray(dense(X), np.float64)
    judged_rows(points)
    rows, columns = points.shape
    need(1 < min_samples < rows, "an unusual min_samples")
    job.most_threads = n_jobs
    device = job.choose(points, _work(points, points))

    finder = cluster.NearestNeighbors(device=device).fit(points)
    distances, indices = finder.kneighbors(points, min_samples + 1)
    need(not len(_tied_rows(distances, columns)), _TIES)
    cores, last = distances[:, -2], indices[:, -2]
    tree = cluster.HDBSCAN(2, min_samples, device=device).fit(points)

    # Each weight is the length of a pair. No two pairs may be as good as equally long.
    own = np.arange(rows)
    ends, lengths = tree.tree_edges_.T, tree.tree_weights_
    at_ends = cores[ends].max(axis=0)
    is_longer = lengths > at_ends * (1 + _rounding(columns))
    is_repeated = (last[last] == own) & (last < own)
    squares = np.sort(np.append(cores[~is_repeated], lengths[is_longer])) ** 2
    need((np.diff(squares) > _rounding(columns) * squares[1:]).all(), _TIES)

    near = np.stack(np.broadcast_arrays(own[:, None], indices[:, 1:-1]), axis=-1)
    pairs = np.concatenate([ends.T, near.reshape(-1, 2)], dtype=np.int32)
    weights = np.maximum(cores[pairs[:, 0]], cores[pairs[:, 1]])
    weights[: rows - 1][is_longer] = lengths[is_longer]
    grown = _native.grow_tree(HOST, rows, from_numpy(pairs), from_numpy(weights))
    edges = np.empty(rows - 1, MST_edge_dtype)
    edges["current_node"], edges["next_node"] = grown[0].numpy().T
    edges["distance"] = grown[1].numpy()
    return _process_mst(edges)
