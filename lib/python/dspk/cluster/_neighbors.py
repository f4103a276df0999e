"""Exact nearest neighbours."""

from dataclasses import dataclass
from typing import Any, Self

from .. import _native
from .._call import ArrayLike, check_choice, require
from ._estimator import Estimator, Progress, whole
from ._features import values_of

__all__ = ["NearestNeighbors"]

# All are exact, so one search serves for each.
ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree")


@dataclass(eq=False, repr=False, kw_only=True)
class NearestNeighbors(Estimator):
    """The nearest rows by Euclidean distance; of tied ones, the lower first."""

    n_neighbors: int = 5
    algorithm: str = "auto"
    metric: str = "minkowski"
    p: float = 2
    progress: Progress | None = None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Keeps X itself. One that lies on the device is not copied by a search."""
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        if self.metric not in ("euclidean", "l2"):
            require(
                "NearestNeighbors", metric=(self.metric, "minkowski"), p=(self.p, 2)
            )
        call, points = self._place(X)
        # A search without queries checks the points.
        _native.nearest_neighbors(call.stream, points, points[:0], 1, None)
        call.finish()
        self._fitted, self.n_samples_fit_ = values_of(X), len(points)
        self._record_features(X, points)
        return self

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """(distances, indices). Without X, of each fitted row among the others."""
        self._check_fitted()
        if n_neighbors is None:
            n_neighbors = self.n_neighbors
        if X is None:
            (call, points), queries = self._place(self._fitted), None
        else:
            self._check_features(X)
            call, queries, points = self._place_beside(X, self._fitted)
        distances, indices = _native.nearest_neighbors(
            call.stream,
            points,
            queries,
            whole("n_neighbors", n_neighbors),
            self.progress,
        )
        if not return_distance:
            return call.result(indices)
        return call.result(distances), call.result(indices)
