"""Clustering by modularity on a graph of neighbours."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike
from ._estimator import Clusterer, Progress, RandomState, seed_of, whole, whole_or_none

__all__ = ["GraphClustering"]

Rows = npt.NDArray[np.int64]


@dataclass(eq=False, repr=False, kw_only=True)
class GraphClustering(Clusterer):
    """Finds the number of clusters itself, and leaves no point as noise.

    Points link to their nearest landmarks, and take labels by modularity. The
    labels merge into a tree, which is cut where its halves have a valley between them.
    docs/clustering.md describes the parameters.
    """

    n_neighbors: int = 10
    n_seeds: int | None = None
    landmark_step: int | None = None
    max_landmarks: int = 25000
    min_rows: int = 20
    max_iter: int = 200
    confirm_splits: bool = True
    seed_from_origin: bool = False
    overwrite_last_column: bool = False
    keep_whole: Callable[[Rows, Rows], bool] | None = None
    random_state: RandomState = None
    progress: Progress | None = None

    def fit(
        self, X: ArrayLike, y: object = None, *, sizes: Iterable[int] | None = None
    ) -> Self:
        """`sizes` divides the rows into consecutive, independent problems.

        Each one's labels follow those of the last; `cluster_counts_` counts them.
        """
        call, points = self._place(X)
        options = _native.GraphOptions()
        options.seed = seed_of(self.random_state)
        options.sizes = [] if sizes is None else [whole("sizes", n) for n in sizes]
        options.min_rows = whole("min_rows", self.min_rows)
        options.landmark_step = whole_or_none("landmark_step", self.landmark_step)
        options.max_landmarks = whole("max_landmarks", self.max_landmarks)
        options.neighbors = whole("n_neighbors", self.n_neighbors)
        options.seeds = whole_or_none("n_seeds", self.n_seeds)
        options.max_iterations = whole("max_iter", self.max_iter)
        options.confirm_splits = bool(self.confirm_splits)
        options.seed_from_origin = bool(self.seed_from_origin)
        options.overwrite_last_column = bool(self.overwrite_last_column)
        rule = self.keep_whole
        labels, counts = _native.graph_cluster(
            call.stream,
            points,
            options,
            rule and (lambda left, right: bool(rule(np.array(left), np.array(right)))),
            self.progress,
        )
        self.labels_ = call.result(labels)
        self.cluster_counts_, self.n_clusters_ = np.array(counts), sum(counts)
        self._record_features(X, points)
        return self
