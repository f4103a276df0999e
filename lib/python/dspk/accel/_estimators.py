"""scikit-learn's models in dspk. Each fills in the estimator that it is given."""

import copy
import functools
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.utils.validation import check_random_state, check_X_y, validate_data

from .. import _native, cluster
from ..cluster._estimator import place_points
from ._dispatch import CANCELS, need
from ._job import Job
from ._rounding import EPS, TOLERANCE, need_finite
from ._samples import Values
from ._tables import dense, is_euclidean, judged_rows

_FLOATS = [np.float64, np.float32]
# Beyond so many columns, scikit-learn's matrix products are as fast as dspk's
# differences.
_MOST_COLUMNS = 256
_MOST_GPU_COLUMNS = 64
# With fewer rows for each coordinate of a mixture's means, a component is likely to be
# singular, and dspk's fit to be wasted.
_ROWS_PER_PARAMETER = 4
# The element that gives a component its sign must lead by so many rounding errors.
# Less accelerates more fits, and risks a flipped component.
_SIGN_MARGIN = 10
# The rounding errors that gather in one of scikit-learn's sums of products. Fewer take
# data that lie further from zero, with a greater risk of another answer.
_SUM_ROUNDINGS = 16


def _need_class(estimator: Any, name: str) -> None:
    """A subclass may have its own versions of the steps that dspk would skip."""
    kind = type(estimator)
    is_theirs = kind.__module__.startswith("sklearn.") and kind.__name__ == name
    need(is_theirs, f"not a plain {name}")


def _need_narrow(job: Job, X: Any) -> None:
    job.need_faster(dense(X).shape[1] <= _MOST_COLUMNS, "no faster in many columns")


def silhouette_samples(job: Job, X: Any, labels: Any, metric: Any, kwds: Any) -> Any:
    need(metric != "minkowski" and is_euclidean(metric, None, kwds), "not Euclidean")
    _need_narrow(job, X)
    need(np.ndim(labels) == 1, "the labels are no vector")
    X, labels = check_X_y(X, labels)
    # scikit-learn finds distances from products, in float64.
    rows = judged_rows(X)
    error = _SUM_ROUNDINGS * EPS["d"] * (rows**2).mean()
    need(error <= TOLERANCE["d"] * rows.var(axis=0).mean(), CANCELS)
    device = job.choose(X, X.size * len(X))
    return need_finite(cluster.silhouette_samples(X, labels, device=device))


def _mixture_error(kind: str, means: Values, factors: Values) -> float:
    """The share by which scikit-learn's variances and densities may be off."""
    precisions = factors**2
    if kind in ("full", "tied"):
        precisions = precisions.sum(axis=-1)
    elif kind == "spherical":
        precisions = precisions[:, None]
    offset = (means**2 * precisions).max()
    # Only a full covariance is summed about its mean.
    return float(
        _SUM_ROUNDINGS * EPS["d"] * (offset**0.5 if kind == "full" else offset)
    )


def _need_regular(covariances: Values, factors: Values) -> None:
    """No column may be so nearly a sum of others that rounding decides the rest."""
    worst = (np.diagonal(covariances, 0, -1, -2) * (factors**2).sum(axis=-1)).max()
    need(_SUM_ROUNDINGS * EPS["d"] * worst <= TOLERANCE["d"], CANCELS)


def mixture(job: Job, self: Any, X: Any, y: Any) -> Any:
    """scikit-learn draws the start, so a seed gives the same mixture."""
    _need_class(self, "GaussianMixture")
    is_plain = self.max_iter > 0 and not (self.verbose or self.warm_start)
    need(is_plain, "an option that dspk lacks")
    need(self.n_init == 1, "rounding decides among equally good starts")
    _need_narrow(job, X)
    X = validate_data(self, X, dtype=_FLOATS, ensure_min_samples=2)
    need(X.dtype == np.float64, "in float32, rounding decides when it stops")
    need(len(X) >= self.n_components, "too few points")
    is_tall = len(X) >= _ROWS_PER_PARAMETER * self.n_components * X.shape[1]
    job.need_faster(is_tall, "too few points")
    self._check_parameters(X, xp=np)
    judged_rows(X)

    generator = check_random_state(self.random_state)
    # If this declines, scikit-learn must draw the same numbers again.
    drawn = copy.deepcopy(generator)
    start = copy.copy(self)
    start._initialize_parameters(X, drawn, xp=np)
    # Covariances are factored on the host, which in many columns leaves a GPU idle.
    device = job.choose(X, X.size * self.n_components, X.shape[1] <= _MOST_GPU_COLUMNS)
    call, points = place_points("GaussianMixture", device, X)
    options = _native.MixtureOptions()
    options.type = _native.CovarianceType[self.covariance_type]
    options.max_iterations = int(self.max_iter)
    options.tolerance, options.regularization = float(self.tol), float(self.reg_covar)
    given = start.weights_, start.means_, None, start.precisions_cholesky_
    *arrays, history, converged = _native.fit_mixture(
        call.stream,
        points,
        int(self.n_components),
        options,
        *(each if each is None else call.place(each, np.float64) for each in given),
        None,
    )
    need(converged, "it does not converge, of which scikit-learn warns")
    weights, means, covariances, _, factors, labels = (a.numpy().copy() for a in arrays)
    need(weights.min() * len(X) > X.shape[1], "a component has too few points")
    error = _mixture_error(self.covariance_type, means, need_finite(factors))
    need(error <= TOLERANCE["d"], CANCELS)
    if self.covariance_type in ("full", "tied"):
        _need_regular(covariances, factors)
    margins = abs(abs(np.diff(history)) - self.tol)
    need((margins > error).all(), "rounding decides when it stops")

    generator.set_state(drawn.get_state(legacy=False))
    self._set_parameters((weights, means, covariances, factors))
    self.converged_, self.n_iter_ = True, len(history)
    self.lower_bounds_ = list(np.array(history))
    self.lower_bound_ = self.lower_bounds_[-1]
    return labels.astype(np.intp)


@functools.cache
def _svd_order() -> Any:
    """That of the factors in memory, which differs among SciPy's releases."""
    return "C" if linalg.svd(np.eye(2))[0].flags.c_contiguous else "F"


def pca(
    job: Job,
    self: Any,
    X: Any,
    n_components: Any,
    xp: Any,
    is_array_api_compliant: bool,
) -> tuple[Any, ...]:
    """`X` has been checked. It returns what an SVD would, or no U for a covariance."""
    need(type(X) in (np.ndarray, np.memmap), "not a NumPy array")
    need(self.copy and n_components != "mle", "an option that dspk lacks")
    rows, columns = X.shape
    most, is_share = min(rows, columns), 0 < n_components < 1
    is_svd = self._fit_svd_solver == "full"
    need(0 < n_components <= most and (is_svd or rows > columns), "an unusual shape")
    need(n_components < rows, "the last variance is only rounding")
    job.need_faster(is_svd or columns <= _MOST_COLUMNS, "no faster in many columns")
    judged_rows(X)
    # One more shows whether the last is distinct.
    wanted = most if is_share else min(n_components + 1, most)
    model = cluster.PCA(wanted, device=job.choose(X, X.size * most)).fit(X)
    variances, shares = model.explained_variance_, model.explained_variance_ratio_

    eps, tolerance = float(np.finfo(X.dtype).eps), TOLERANCE[X.dtype.char]
    total = variances[0] / shares[0]
    need(np.isfinite(total * rows), "the squares overflow")
    # scikit-learn adds the rows one by one, so an offset rounds its mean. Without an
    # SVD, it then takes the mean's square off the products.
    offset = float(np.linalg.norm(model.mean_.astype(np.float64)))
    slip = eps * offset * rows**0.5 / 4
    need(max(slip / tolerance, eps * offset * rows) <= variances[0] ** 0.5, CANCELS)
    error = eps * variances[0] + slip * (slip if is_svd else offset)

    count = n_components
    if is_share:
        sums = shares.cumsum()
        margin = abs(sums - n_components).min()
        need(margin > most * eps + error / total, "rounding decides the count")
        count = np.searchsorted(sums, n_components, side="right") + 1
    # Rounding turns a component by about that error over its gap.
    gaps = -np.diff(variances, append=0)[:count]
    need(gaps.min() * tolerance > error, "some variances are alike or 0")
    turns = error / np.minimum(gaps, np.append(np.inf, gaps[:-1]))
    components = model.components_[:count]
    margins = components.max(axis=1) + components.min(axis=1)
    need((margins > _SIGN_MARGIN * turns).all(), "rounding decides a sign")

    rest = total - variances[:count].sum(dtype=np.float64)
    need(
        count == most or rest * tolerance > max(eps * total, error),
        "the noise is only rounding",
    )

    self.noise_variance_ = X.dtype.type(rest / (most - count)) if count < most else 0.0
    order: Any = _svd_order() if is_svd else "F"
    self.n_samples_, self.n_components_ = rows, count
    self.mean_, self.components_ = (
        np.array(model.mean_),
        np.array(components, order=order),
    )
    self.explained_variance_ = np.array(variances[:count])
    self.explained_variance_ratio_ = np.array(shares[:count])
    self.singular_values_ = np.array(model.singular_values_[:count])
    scores = None
    if is_svd:
        scores = np.divide(
            model.transform(X)[:, :count], self.singular_values_, order=order
        )
    return scores, self.singular_values_, self.components_, X, False, xp
