"""DBSCAN, in memory that is linear in the points."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

from .. import _native
from .._call import ArrayLike
from .._indexing import take
from ._estimator import Clusterer, Progress, place_weights, whole
from ._index import metric_of

__all__ = ["DBSCAN"]


@dataclass(eq=False, repr=False)
class DBSCAN(Clusterer):
    """Clusters of points with `min_samples` within `eps`. Noise has the label -1.

    `metric` is "euclidean" or "cosine". `algorithm`, `leaf_size` and `n_jobs`
    change nothing.
    """

    eps: float = 0.5
    _: KW_ONLY
    min_samples: int = 5
    metric: str = "euclidean"
    metric_params: None = None
    algorithm: str = "auto"
    leaf_size: int = 30
    p: float | None = None
    n_jobs: int | None = None
    progress: Progress | None = None

    def fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        metric = _native.Metric[metric_of(self, "cosine")]
        call, points = self._place(X)
        labels, cores = _native.dbscan(
            call.stream,
            points,
            float(self.eps),
            whole("min_samples", self.min_samples),
            place_weights(call, points, sample_weight),
            metric,
            self.progress,
        )
        self.components_ = call.result(take(points, cores, axis=0))
        self.labels_, self.core_sample_indices_ = map(call.result, (labels, cores))
        self._record_features(X, points)
        return self
