"""Principal component analysis, as an estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, to_host
from ..linalg._pca import fit_components
from ._estimator import Estimator, RandomState, seed_of, whole
from ._features import Names

__all__ = ["PCA"]


@dataclass(eq=False, repr=False)
class PCA(Estimator):
    """As scikit-learn's. A variance that is only rounding is 0, and whitens to 0.

    An `n_components` between 0 and 1 is the share of the variance to explain.
    "auto" chooses a method by the table's shape, and always converges. The three
    options after `svd_solver` are for "randomized".
    """

    n_components: int | float | None = None
    _: KW_ONLY
    whiten: bool = False
    svd_solver: str = "auto"
    iterated_power: int | str = "auto"
    n_oversamples: int = 10
    random_state: RandomState = None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        call, points = self._place(X, least_rows=2)
        most = min(points.shape)
        share, count = self._wanted(most)
        mean, components, variances, total = fit_components(
            call, points, count, self.svd_solver, **self._random_options()
        )
        spectrum = variances.numpy()
        shares = spectrum / (total or 1)
        if share is not None:
            count = min(int(np.searchsorted(shares.cumsum(), share, "right")) + 1, most)

        def export(values: npt.NDArray[Any]) -> Any:
            return call.result(call.place(values[:count]))

        self.mean_, self.components_ = (
            call.result(mean),
            call.result(components[:count]),
        )
        self.explained_variance_ = export(spectrum)
        self.explained_variance_ratio_ = export(shares)
        self.singular_values_ = export(np.sqrt(spectrum * (len(points) - 1)))
        rest = max(total - float(spectrum[:count].sum(dtype=float)), 0.0)
        self.noise_variance_ = rest / (most - count) if count < most else 0.0
        self.n_components_ = count
        self.n_samples_ = len(points)
        self._record_features(X, points)
        return self

    def transform(self, X: ArrayLike) -> Any:
        self._check_features(X)
        call, points, axes = self._place_beside(X, self.components_)
        self._check_finite(call, points)
        if self.whiten:
            deviations = self._deviations()
            deviations[deviations == 0] = np.inf
            axes = call.place(axes.numpy() / deviations, points.dtype)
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

    def _wanted(self, most: int) -> tuple[float | None, int]:
        """The share of the variance to explain, if any, and the components to find."""
        wanted = self.n_components
        if wanted is None:
            return None, most
        if isinstance(wanted, float | np.floating) and 0 < wanted < 1:
            return float(wanted), most
        if not 1 <= whole("n_components", wanted) <= most:
            raise ValueError(f"'n_components' is {wanted}, but must be 1 to {most}")
        return None, int(wanted)

    def _random_options(self) -> dict[str, Any]:
        if self.svd_solver != "randomized":
            return {}
        options = {
            "oversamples": whole("n_oversamples", self.n_oversamples),
            "seed": seed_of(self.random_state),
        }
        if self.iterated_power != "auto":
            options["iterations"] = whole("iterated_power", self.iterated_power)
        return options

    def _deviations(self) -> npt.NDArray[Any]:
        return np.asarray(np.sqrt(to_host(self.explained_variance_))[:, None])
