"""Exact HDBSCAN."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

from .. import _native
from .._call import ArrayLike, check_choice, require
from ._estimator import Clusterer, Progress, whole, whole_or_none
from ._neighbors import ALGORITHMS

__all__ = ["HDBSCAN"]


@dataclass(eq=False, repr=False)
class HDBSCAN(Clusterer):
    """Clusters by density. Noise has the label -1.

    Besides `labels_` and `probabilities_`, a fit leaves the minimum spanning tree
    of mutual reachability: `tree_edges_` [N - 1, 2], by rising `tree_weights_`.
    """

    min_cluster_size: int = 5
    min_samples: int | None = None
    cluster_selection_epsilon: float = 0.0
    _: KW_ONLY
    max_cluster_size: None = None
    metric: str = "euclidean"
    alpha: float = 1.0
    algorithm: str = "auto"
    cluster_selection_method: str = "eom"
    allow_single_cluster: bool = False
    store_centers: None = None
    progress: Progress | None = None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        require(
            "HDBSCAN",
            max_cluster_size=(self.max_cluster_size, None),
            metric=(self.metric, "euclidean"),
            alpha=(self.alpha, 1.0),
            allow_single_cluster=(self.allow_single_cluster, False),
            store_centers=(self.store_centers, None),
        )
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        method = self.cluster_selection_method
        check_choice("cluster_selection_method", method, ("eom", "leaf"))
        call, points = self._place(X, least_rows=2)
        fit = _native.hdbscan(
            call.stream,
            points,
            whole("min_cluster_size", self.min_cluster_size),
            whole_or_none("min_samples", self.min_samples),
            method == "leaf",
            float(self.cluster_selection_epsilon),
            True,  # Prunes.
            self.progress,
        )
        self.labels_, self.probabilities_, self.tree_edges_, self.tree_weights_ = map(
            call.result, fit
        )
        self._record_features(X, points)
        return self
