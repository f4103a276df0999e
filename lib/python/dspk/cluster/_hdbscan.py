"""Exact HDBSCAN."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from .. import _native
from .._call import ArrayLike, check_choice, require
from ._estimator import Clusterer, Progress, whole, whole_or_none
from ._index import Index, metric_of

__all__ = ["HDBSCAN"]


@dataclass(eq=False, repr=False)
class HDBSCAN(Clusterer):
    """Clusters by density. Noise has the label -1.

    Besides `labels_` and `probabilities_`, a fit leaves the minimum spanning tree
    of mutual reachability: `tree_edges_` [N - 1, 2], by rising `tree_weights_`.
    `algorithm`, `leaf_size`, `n_jobs` and `copy` change nothing.
    """

    min_cluster_size: int = 5
    min_samples: int | None = None
    cluster_selection_epsilon: float = 0.0
    _: KW_ONLY
    max_cluster_size: int | None = None
    metric: str = "euclidean"
    metric_params: None = None
    alpha: float = 1.0
    algorithm: str = "auto"
    leaf_size: int = 40
    n_jobs: int | None = None
    cluster_selection_method: str = "eom"
    allow_single_cluster: bool = False
    store_centers: str | None = None
    copy: bool | str = "warn"
    progress: Progress | None = None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        require("HDBSCAN", alpha=(self.alpha, 1.0))
        metric, method = metric_of(self), self.cluster_selection_method
        check_choice("cluster_selection_method", method, ("eom", "leaf"))
        if (stored := self.store_centers) is not None:
            check_choice("store_centers", stored, ("centroid", "medoid", "both"))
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
            bool(self.allow_single_cluster),
            whole_or_none("max_cluster_size", self.max_cluster_size),
        )
        centers = {}
        if stored in ("centroid", "both"):
            centers["centroids_"] = _native.find_centroids(call.stream, points, fit)
        if stored in ("medoid", "both"):
            centers["medoids_"] = _native.find_medoids(
                call.stream, points, fit, self.progress
            )
        self._index, self._fit = Index(X, metric, call, points), fit
        self.labels_, self.probabilities_, self.tree_edges_, self.tree_weights_ = map(
            call.result, _native.export_hdbscan(call.stream, fit)
        )
        for stale in ("centroids_", "medoids_"):
            vars(self).pop(stale, None)
        vars(self).update({name: call.result(each) for name, each in centers.items()})
        self._record_features(X, points)
        return self

    def predict(self, X: ArrayLike, return_probabilities: bool = False) -> Any:
        """The cluster that each new row would join, or -1; and how firmly."""
        self._check_features(X)
        call, index, queries = self._index.prepare("HDBSCAN", self.device, X)
        labels, probabilities = _native.assign_to_clusters(
            call.stream, index, self._fit, queries, self.progress
        )
        if return_probabilities:
            return call.result(labels), call.result(probabilities)
        return call.result(labels)
