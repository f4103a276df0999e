"""Mixtures of Gaussians."""

import math
import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, Call, check_choice, require, to_host
from .._native import Array
from ._estimator import (
    ConvergenceWarning,
    Estimator,
    Progress,
    RandomState,
    generator_of,
    like_theirs,
    seed_of,
    whole,
)
from ._features import values_of

__all__ = ["GaussianMixture"]


class _Scores(NamedTuple):
    call: Call
    labels: Array
    likelihoods: Array
    mean: float
    probabilities: Array


def _choose(name: str, value: str, choices: Any) -> Any:
    check_choice(name, value, choices.__members__)
    return choices[value]


@dataclass(eq=False, repr=False)
class GaussianMixture(Estimator):
    """Fits `n_components` Gaussians by expectation and maximisation."""

    n_components: int = 1
    _: KW_ONLY
    covariance_type: str = "full"
    tol: float = 1e-3
    reg_covar: float = 1e-6
    max_iter: int = 100
    n_init: int = 1
    init_params: str = "kmeans"
    weights_init: ArrayLike | None = None
    means_init: ArrayLike | None = None
    precisions_init: ArrayLike | None = None
    random_state: RandomState = None
    warm_start: bool = False
    verbose: int = 0
    verbose_interval: int = 10
    progress: Progress | None = None

    _kind = "density_estimator"

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        self._fit(X)
        return self

    def fit_predict(self, X: ArrayLike, y: object = None) -> Any:
        return self._fit(X)

    def predict(self, X: ArrayLike) -> Any:
        self._check_features(X)
        scores = self._score(X)
        return scores.call.result(scores.labels)

    def predict_proba(self, X: ArrayLike) -> Any:
        self._check_features(X)
        scores = self._score(X, with_probabilities=True)
        return scores.call.result(scores.probabilities)

    def score_samples(self, X: ArrayLike) -> Any:
        """The log of the mixture's density at each row."""
        self._check_features(X)
        scores = self._score(X)
        return scores.call.result(scores.likelihoods)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean of `score_samples`."""
        self._check_features(X)
        return self._score(X).mean

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion. Less is better."""
        self._check_features(X)
        scores = self._score(X)
        rows = len(scores.labels)
        return -2 * rows * scores.mean + self._count_parameters() * math.log(rows)

    def aic(self, X: ArrayLike) -> float:
        """Akaike's information criterion. Less is better."""
        self._check_features(X)
        scores = self._score(X)
        return -2 * len(scores.labels) * scores.mean + 2 * self._count_parameters()

    def sample(self, n_samples: int = 1) -> tuple[npt.NDArray[Any], npt.NDArray[Any]]:
        """(points, components), sorted by component. NumPy's generator draws them."""
        self._check_fitted()
        if whole("n_samples", n_samples) < 1:
            raise ValueError(f"'n_samples' is {n_samples}, but must be at least 1")
        weights, means = to_host(self.weights_, float), to_host(self.means_)
        spreads, rng = to_host(self.covariances_), generator_of(self.random_state)
        counts = rng.multinomial(n_samples, weights / weights.sum())
        parts = []
        for k, (mean, count) in enumerate(zip(means, counts, strict=True)):
            spread = spreads if self.covariance_type == "tied" else spreads[k]
            if spread.ndim == 2:
                parts.append(rng.multivariate_normal(mean, spread, count))
            else:
                parts.append(
                    mean + rng.standard_normal((count, len(mean))) * spread**0.5
                )
        points = np.concatenate(parts, dtype=means.dtype)
        return points, np.repeat(np.arange(len(counts)), counts)

    def _type(self) -> Any:
        return _choose("covariance_type", self.covariance_type, _native.CovarianceType)

    def _fit(self, x: ArrayLike) -> Any:
        require("GaussianMixture", verbose=(self.verbose, 0))
        options = _native.MixtureOptions()
        options.type = self._type()
        options.start = _choose("init_params", self.init_params, _native.MixtureStart)
        options.seed = seed_of(self.random_state)
        options.restarts = whole("n_init", self.n_init)
        options.max_iterations = whole("max_iter", self.max_iter)
        options.tolerance = float(self.tol)
        options.regularization = float(self.reg_covar)
        call, points = self._place(x, least_rows=2)
        given = [self.weights_init, self.means_init, self.precisions_init, None]
        if self.warm_start and hasattr(self, "converged_"):
            given = [self.weights_, self.means_, None, self.precisions_cholesky_]
            options.reached = self.lower_bound_
        *arrays, history, converged = _native.fit_mixture(
            call.stream,
            points,
            whole("n_components", self.n_components),
            options,
            *(a if a is None else call.place(values_of(a), np.float64) for a in given),
            self.progress,
        )
        results = [call.result(array) for array in arrays]
        self.weights_: Any = results[0]
        self.means_: Any = results[1]
        self.covariances_, self.precisions_ = results[2:4]
        self.precisions_cholesky_: Any = results[4]
        self.converged_, self.n_iter_ = converged, len(history)
        self.lower_bounds_ = history
        self.lower_bound_: float = history[-1] if history else options.reached
        self._record_features(x, points)
        if history and not converged:
            warnings.warn(
                "Best performing initialization did not converge. Try another start, "
                "or a larger 'max_iter' or 'tol'.",
                like_theirs(ConvergenceWarning),
                stacklevel=3,
            )
        return results[5]

    def _score(self, x: ArrayLike, with_probabilities: bool = False) -> _Scores:
        call, points, means = self._place_beside(x, self.means_)
        scores = _native.score_mixture(
            call.stream,
            points,
            self._type(),
            call.place(self.weights_),
            means,
            call.place(self.precisions_cholesky_),
            with_probabilities,
        )
        call.finish()
        return _Scores(call, *scores)

    def _count_parameters(self) -> int:
        count, size = len(self.means_), self.n_features_in_
        triangle = size * (size + 1) // 2
        of_spreads = {
            "full": count * triangle,
            "tied": triangle,
            "diag": count * size,
            "spherical": count,
        }
        return of_spreads[self.covariance_type] + count * size + count - 1
