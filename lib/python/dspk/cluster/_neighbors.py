"""Exact nearest neighbours."""

import itertools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, Call, check_choice
from .._native import Array
from ._estimator import Estimator, Progress, whole
from ._index import Index, metric_of

__all__ = ["NearestNeighbors", "kneighbors_graph", "radius_neighbors_graph"]

_MODES = ("connectivity", "distance")


def _split(values: Array, offsets: Array) -> npt.NDArray[np.object_]:
    """An array of arrays, which NumPy alone has."""
    flat, ends = values.numpy(), itertools.pairwise(offsets.numpy().tolist())
    return np.fromiter((flat[a:b] for a, b in ends), object, len(offsets) - 1)


@dataclass(eq=False, repr=False, kw_only=True)
class NearestNeighbors(Estimator):
    """The nearest rows; of tied ones, the lower first.

    `metric` is "euclidean", "cosine" or "inner_product", whose distances are the
    negated products. `algorithm`, `leaf_size` and `n_jobs` change nothing.
    """

    n_neighbors: int = 5
    radius: float = 1.0
    algorithm: str = "auto"
    leaf_size: int = 30
    metric: str = "minkowski"
    p: float = 2
    metric_params: None = None
    n_jobs: int | None = None
    progress: Progress | None = None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Copies X to the device, where it serves every later search."""
        metric = metric_of(self, "cosine", "inner_product")
        call, points = self._place(X)
        self._index, self.n_samples_fit_ = Index(X, metric, call, points), len(points)
        self.effective_metric_ = metric
        self._record_features(X, points)
        return self

    def kneighbors(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """(distances, indices). Without X, of each fitted row among the others."""
        self._check_fitted() if X is None else self._check_features(X)
        call, distances, indices = self._find_nearest(X, n_neighbors)
        if not return_distance:
            return call.result(indices)
        return call.result(distances), call.result(indices)

    def radius_neighbors(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """(distances, indices) at `radius` or less, as NumPy's arrays of arrays."""
        self._check_fitted() if X is None else self._check_features(X)
        distances, indices, offsets = self._find_within(X, radius, sort_results)
        if not return_distance:
            return _split(indices, offsets)
        return _split(distances, offsets), _split(indices, offsets)

    def kneighbors_graph(
        self,
        X: ArrayLike | None = None,
        n_neighbors: int | None = None,
        mode: str = "connectivity",
    ) -> Any:
        """SciPy's CSR matrix, with a row for each query, of ones or of distances."""
        self._check_fitted() if X is None else self._check_features(X)
        check_choice("mode", mode, _MODES)
        _, distances, indices = self._find_nearest(X, n_neighbors)
        offsets = np.arange(len(indices) + 1) * indices.shape[1]
        return self._make_graph(mode, distances, indices, offsets)

    def radius_neighbors_graph(
        self,
        X: ArrayLike | None = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """The same for the rows within a radius."""
        self._check_fitted() if X is None else self._check_features(X)
        check_choice("mode", mode, _MODES)
        distances, indices, offsets = self._find_within(X, radius, sort_results)
        return self._make_graph(mode, distances, indices, offsets.numpy())

    def _find_nearest(
        self, x: ArrayLike | None, count: int | None
    ) -> tuple[Call, Array, Array]:
        count = whole("n_neighbors", self.n_neighbors if count is None else count)
        call, index, queries = self._index.prepare(type(self).__name__, self.device, x)
        distances, indices = _native.find_nearest(
            call.stream, index, queries, count, self.progress
        )
        return call, distances, indices

    def _find_within(
        self, x: ArrayLike | None, radius: float | None, is_sorted: bool
    ) -> tuple[Array, Array, Array]:
        radius = float(self.radius if radius is None else radius)
        call, index, queries = self._index.prepare(type(self).__name__, self.device, x)
        distances, indices, offsets = _native.find_within(
            call.stream, index, queries, radius, bool(is_sorted), self.progress
        )
        return distances, indices, offsets

    def _make_graph(
        self, mode: str, distances: Array, indices: Array, offsets: npt.NDArray[Any]
    ) -> Any:
        from scipy.sparse import csr_matrix

        data = (
            distances.numpy().ravel() if mode == "distance" else np.ones(indices.size)
        )
        shape = len(offsets) - 1, self.n_samples_fit_
        return csr_matrix((data, indices.numpy().ravel(), offsets), shape)


def _queries(X: ArrayLike, include_self: bool | str, mode: str) -> ArrayLike | None:
    includes = mode == "connectivity" if include_self == "auto" else include_self
    return X if includes else None


def kneighbors_graph(
    X: ArrayLike,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: str = "minkowski",
    p: float = 2,
    metric_params: None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
    device: str | None = None,
) -> Any:
    """The graph from each row of X to its nearest, as SciPy's CSR matrix."""
    finder = NearestNeighbors(
        metric=metric, p=p, metric_params=metric_params, device=device
    ).fit(X)
    return finder.kneighbors_graph(_queries(X, include_self, mode), n_neighbors, mode)


def radius_neighbors_graph(
    X: ArrayLike,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: str = "minkowski",
    p: float = 2,
    metric_params: None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
    device: str | None = None,
) -> Any:
    """The graph from each row of X to those within a radius, as SciPy's CSR matrix."""
    finder = NearestNeighbors(
        metric=metric, p=p, metric_params=metric_params, device=device
    ).fit(X)
    return finder.radius_neighbors_graph(_queries(X, include_self, mode), radius, mode)
