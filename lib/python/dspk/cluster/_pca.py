"""Principal component analysis, as an estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, check_choice, to_host
from ..linalg import pca
from ._estimator import Estimator, whole
from ._features import Names

__all__ = ["PCA"]


@dataclass(eq=False, repr=False)
class PCA(Estimator):
    """From the covariance's eigenvectors.

    An `n_components` between 0 and 1 is the share of the variance to explain.
    """

    n_components: int | float | None = None
    _: KW_ONLY
    whiten: bool = False
    svd_solver: str = "auto"

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        check_choice("svd_solver", self.svd_solver, ("auto", "covariance_eigh", "full"))
        call, points = self._place(X, least_rows=2)
        mean, components, variances = pca(points)
        spectrum = variances.numpy()
        shares = spectrum / (spectrum.sum() or 1)
        count = self._count(shares)

        def export(values: npt.NDArray[Any]) -> Any:
            return call.result(call.place(values[:count]))

        self.mean_, self.components_ = (
            call.result(mean),
            call.result(components[:count]),
        )
        self.explained_variance_ = export(spectrum)
        self.explained_variance_ratio_ = export(shares)
        self.singular_values_ = export(np.sqrt(spectrum * (len(points) - 1)))
        self.noise_variance_ = (
            float(spectrum[count:].mean()) if count < len(spectrum) else 0.0
        )
        self.n_components_ = count
        self.n_samples_ = len(points)
        self._record_features(X, points)
        return self

    def transform(self, X: ArrayLike) -> Any:
        self._check_features(X)
        call, points, axes = self._place_beside(X, self.components_)
        self._check_finite(call, points)
        if self.whiten:
            axes = call.place(axes.numpy() / self._deviations(), points.dtype)
        mean = call.place(self.mean_, points.dtype)
        return call.result(_native.project(call.stream, points, mean, axes))

    def fit_transform(self, X: ArrayLike, y: object = None) -> Any:
        return self.fit(X).transform(X)

    def inverse_transform(self, X: ArrayLike) -> Any:
        self._check_fitted()
        call, scores, axes = self._place_beside(X, self.components_.T)
        scale = self._deviations().T if self.whiten else 1
        # The mean is one more axis, along which every row has the score 0 - -1.
        basis = np.column_stack([axes.numpy() * scale, to_host(self.mean_)])
        origin = np.append(np.zeros(self.n_components_), -1)
        padded = call.zeros((len(scores), len(origin)), scores.dtype)
        call.stream.copy(scores, padded[:, :-1])
        small = (call.place(array, scores.dtype) for array in (origin, basis))
        return call.result(_native.project(call.stream, padded, *small))

    def get_feature_names_out(
        self, input_features: npt.ArrayLike | None = None
    ) -> Names:
        """The names of transform's columns: pca0, pca1 and so on."""
        self._check_fitted()
        return self._name_outputs(self.n_components_, input_features)

    def _count(self, shares: npt.NDArray[Any]) -> int:
        wanted, most = self.n_components, len(shares)
        if wanted is None:
            return most
        if isinstance(wanted, float | np.floating) and 0 < wanted < 1:
            return min(int(np.searchsorted(shares.cumsum(), wanted, "right")) + 1, most)
        if not 1 <= whole("n_components", wanted) <= most:
            raise ValueError(f"'n_components' is {wanted}, but must be 1 to {most}")
        return int(wanted)

    def _deviations(self) -> npt.NDArray[Any]:
        deviations = np.sqrt(to_host(self.explained_variance_))[:, None]
        return np.asarray(np.maximum(deviations, np.finfo(deviations.dtype).eps))
