"""k-means, and its seeding."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, Call, check_choice, require
from .._indexing import take
from .._native import Array
from ._estimator import (
    Clusterer,
    ConvergenceWarning,
    Progress,
    RandomState,
    like_theirs,
    place_points,
    place_weights,
    seed_of,
    whole,
    whole_or_none,
)
from ._features import Names, check_names, names_of, values_of

__all__ = ["KMeans", "kmeans_plusplus"]


def _warn_if_fewer(found: int, asked: int, cause: str) -> None:
    if found < asked:
        message = f"found only {found} of the {asked} clusters: {cause}"
        warnings.warn(message, like_theirs(ConvergenceWarning), stacklevel=3)


def kmeans_plusplus(
    X: ArrayLike,
    n_clusters: int,
    *,
    sample_weight: ArrayLike | None = None,
    random_state: RandomState = None,
    n_local_trials: int | None = None,
    device: str | None = None,
    progress: Progress | None = None,
) -> tuple[Any, Any]:
    """(centers, indices) by greedy k-means++. No two centres are equal."""
    call, points = place_points("kmeans_plusplus", device, X)
    rows = _native.kmeans_plusplus(
        call.stream,
        points,
        whole("n_clusters", n_clusters),
        seed_of(random_state),
        whole_or_none("n_local_trials", n_local_trials),
        place_weights(call, points, sample_weight),
        progress,
    )
    _warn_if_fewer(len(rows), n_clusters, "there are no more distinct points")
    return call.result(take(points, rows, axis=0)), call.result(rows)


@dataclass(eq=False, repr=False)
class KMeans(Clusterer):
    """Lloyd's algorithm, from greedy k-means++ or from the centres in `init`.

    A centre without members is dropped, with a ConvergenceWarning.
    """

    n_clusters: int = 8
    _: KW_ONLY
    init: str | ArrayLike = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    random_state: RandomState = None
    algorithm: str = "lloyd"
    progress: Progress | None = None

    def fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        # Elkan's method gives the same result.
        check_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        call, points = self._place(X)
        initial = None
        if isinstance(self.init, str) or callable(self.init):
            require("KMeans", init=(self.init, "k-means++"))
        else:
            if names_of(self.init) is not None and names_of(X) is not None:
                check_names("KMeans", names_of(X), names_of(self.init))
            initial = call.place(values_of(self.init), points.dtype)
        centers, labels, self.inertia_, self.n_iter_ = _native.kmeans(
            call.stream,
            points,
            whole("n_clusters", self.n_clusters),
            seed_of(self.random_state),
            1 if self.n_init == "auto" else whole("n_init", self.n_init),
            whole("max_iter", self.max_iter),
            float(self.tol),
            initial,
            place_weights(call, points, sample_weight),
            self.progress,
        )
        self.cluster_centers_, self.labels_ = call.result(centers), call.result(labels)
        self._record_features(X, points)
        cause = "points repeat, or centres lost all their members"
        _warn_if_fewer(len(centers), self.n_clusters, cause)
        return self

    def predict(self, X: ArrayLike) -> Any:
        self._check_features(X)
        call, labels, _ = self._find_nearest(X, None)
        return call.result(labels)

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The inertia of X, negated."""
        self._check_features(X)
        call, _, inertia = self._find_nearest(X, sample_weight)
        call.finish()
        return -inertia

    def transform(self, X: ArrayLike) -> Any:
        """The distance from each row to each centre."""
        self._check_features(X)
        call, points, centers = self._place_beside(X, self.cluster_centers_)
        self._check_finite(call, points)
        return call.result(_native.center_distances(call.stream, points, centers))

    def fit_transform(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Any:
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def get_feature_names_out(
        self, input_features: npt.ArrayLike | None = None
    ) -> Names:
        """The names of transform's columns: kmeans0, kmeans1 and so on."""
        self._check_fitted()
        return self._name_outputs(len(self.cluster_centers_), input_features)

    def _find_nearest(
        self, x: ArrayLike, weights: ArrayLike | None
    ) -> tuple[Call, Array, float]:
        call, points, centers = self._place_beside(x, self.cluster_centers_)
        labels, inertia = _native.nearest_centers(
            call.stream, points, centers, place_weights(call, points, weights)
        )
        return call, labels, inertia
