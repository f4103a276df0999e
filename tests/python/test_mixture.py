"""Mixtures of Gaussians."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from cluster_reference import blobs, real_table, renumbered
from dspk.cluster import ConvergenceWarning, GaussianMixture

TYPES = ["full", "tied", "diag", "spherical"]
ATTRIBUTES = ["weights_", "means_", "covariances_", "precisions_"]
ATTRIBUTES += ["precisions_cholesky_", "lower_bounds_", "lower_bound_", "n_iter_"]


def start(means, kind):
    """The arguments that leave nothing to chance."""
    count, size = means.shape
    unit = {"full": [np.eye(size)] * count, "tied": np.eye(size)}
    unit |= {"diag": np.ones((count, size)), "spherical": np.ones(count)}
    return {
        "n_components": count,
        "covariance_type": kind,
        "weights_init": np.full(count, 1 / count),
        "means_init": means,
        "precisions_init": np.array(unit[kind]),
    }


def em(x, means, kind, iterations):
    """The weights and means, and then each point's shares and log likelihood."""
    x, (count, size) = x.astype(float), means.shape
    weights, spreads = np.full(count, 1 / count), [np.eye(size)] * count
    for iteration in range(iterations + 1):
        pairs = zip(means, spreads, strict=True)
        logs = np.transpose([multivariate_normal(*pair).logpdf(x) for pair in pairs])
        likelihoods = logsumexp(logs + np.log(weights), 1)
        shares = weights * np.exp(logs - likelihoods[:, None])
        if iteration == iterations:
            break
        weights, means = shares.mean(0), shares.T @ x / shares.sum(0)[:, None]
        spreads = [np.atleast_2d(np.cov(x.T, aweights=s, ddof=0)) for s in shares.T]
        spreads = {
            "full": spreads,
            "tied": [np.average(spreads, 0, weights)] * count,
            "diag": [np.diag(np.diag(s)) for s in spreads],
            "spherical": [np.diag(s).mean() * np.eye(size) for s in spreads],
        }[kind] + 1e-6 * np.eye(size)
    return weights, means, shares, likelihoods


@pytest.mark.filterwarnings("ignore::dspk.cluster.ConvergenceWarning")
@pytest.mark.parametrize(
    ("kind", "columns"), [("full", 19), ("tied", 5), ("diag", 7), ("spherical", 1)]
)
def test_iterations(check, rng, kind, columns):
    x, _ = blobs(rng, 389, columns, 3, spread=1)
    options = start(x[:3], kind) | {"max_iter": 3, "tol": 0}

    def fit(x):
        model = GaussianMixture(**options).fit(x)
        scores = model.predict_proba(x), model.score_samples(x)
        return model.weights_, model.means_, *scores

    layouts = ["strided" if kind == "tied" else "dense"]
    check(fit, em(x, x[:3], kind, 3), x, tolerance=1e-4, layouts=layouts)


@pytest.mark.filterwarnings("ignore::dspk.cluster.ConvergenceWarning")
def test_many_dimensions(check, rng):
    x, _ = blobs(rng, 701, 83, 2, spread=0.1)
    options = start(x[:2] / 10, "full") | {"max_iter": 1}

    def fit(x):
        return GaussianMixture(**options).fit(x).score_samples(x)

    check(fit, em(x, x[:2] / 10, "full", 1)[3], x, tolerance=1e-5, layouts=["dense"])


def assert_alike(x, options, tolerance):
    theirs = pytest.importorskip("sklearn.mixture").GaussianMixture(**options)
    ours = GaussianMixture(device="cpu", **options)
    np.testing.assert_array_equal(ours.fit_predict(x), theirs.fit_predict(x))
    for name in [*ATTRIBUTES, "converged_"]:
        wanted = getattr(theirs, name)
        close = {"rtol": 0, "atol": tolerance * np.abs(wanted).max(), "err_msg": name}
        np.testing.assert_allclose(getattr(ours, name), wanted, **close)
    for name in ["predict", "predict_proba", "score_samples", "score", "bic", "aic"]:
        got, wanted = (getattr(model, name)(x[::2] + 0.1) for model in (ours, theirs))
        np.testing.assert_allclose(got, wanted, tolerance, tolerance, err_msg=name)
    return ours, theirs


@pytest.mark.parametrize("kind", TYPES)
def test_equals_scikit_learn_with_ties_copies_and_an_offset(rng, kind):
    x = np.repeat(blobs(rng, 300, 3, 4, spread=3, dtype=float)[0].round(), 2, 0) + 50
    options = start(np.unique(x, axis=0)[::50], kind) | {"random_state": 7}
    ours, theirs = assert_alike(x, options, 1e-7)
    for got, wanted in zip(ours.sample(50), theirs.sample(50), strict=True):
        np.testing.assert_allclose(got, wanted, 1e-6)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("name", ["iris", "clusterable"])
def test_equals_scikit_learn_on_real_tables(name, kind):
    x = real_table(name)
    assert_alike(x, start(x[:: len(x) // 3][:3], kind), 1e-8)


@pytest.mark.parametrize("init", ["kmeans", "k-means++", "random_from_data", "random"])
def test_starts(check, rng, init):
    x, truth = blobs(rng, 150, 2, 2, spread=9)
    options = {"init_params": init, "n_init": 3, "tol": 1e-5, "max_iter": 900}
    model = GaussianMixture(2, covariance_type="diag", random_state=0, **options)

    def verify(labels):
        np.testing.assert_array_equal(renumbered(labels), renumbered(truth))

    check(model.fit_predict, verify, x, layouts=["dense"])


@pytest.mark.parametrize("kind", TYPES)
def test_far_clusters_keep_their_variances_in_float32(device, rng, kind):
    truth = np.arange(600) % 2
    x = np.float32(rng.standard_normal((600, 3)) + 1e5 * (truth + 1)[:, None])
    # The first means are a thousand deviations off.
    options = start(x[:2] + 1e3, kind) | {"max_iter": 1, "device": device}
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        narrow, wide = (GaussianMixture(**options).fit(a) for a in (x, x.astype(float)))
    assert narrow.covariances_.dtype == np.float32
    np.testing.assert_allclose(narrow.covariances_, wide.covariances_, atol=1e-5)
    assert 0.8 < wide.covariances_.max() < 1.3


@pytest.mark.filterwarnings("ignore::dspk.cluster.ConvergenceWarning")
@pytest.mark.parametrize("kind", TYPES)
def test_a_warm_start_continues(rng, kind):
    x, _ = blobs(rng, 200, 3, 3, spread=1, dtype=float)
    options = {"covariance_type": kind, "tol": 0, "random_state": 0, "device": "cpu"}
    whole = GaussianMixture(3, max_iter=4, **options).fit(x)
    halves = GaussianMixture(3, max_iter=2, warm_start=True, **options).fit(x).fit(x)
    np.testing.assert_allclose(halves.means_, whole.means_, 1e-12)
    unmoved = halves.set_params(max_iter=0).fit(x)
    np.testing.assert_allclose(unmoved.covariances_, whole.covariances_, 1e-10)


def test_factors_that_are_set_by_hand_may_be_lower_triangular(rng):
    x, _ = blobs(rng, 100, 3, 2, dtype=float)
    model = GaussianMixture(2, random_state=0, device="cpu").fit(x)
    wanted = model.score_samples(x)
    model.precisions_cholesky_ = np.linalg.cholesky(model.precisions_)
    np.testing.assert_allclose(model.score_samples(x), wanted, 1e-10)


def test_too_few_distinct_points():
    x = np.tile(np.float32([[0, 1], [5, 2]]), (10, 1))
    model = GaussianMixture(3, random_state=0, device="cpu").fit(x)
    np.testing.assert_allclose(np.sort(model.weights_), [0, 0.5, 0.5], atol=1e-6)
    with pytest.raises(ValueError, match=r"not positive definite.*reg_covar"):
        model.set_params(reg_covar=0).fit(x)


def test_cancelling(rng):
    def cancel(stage, done, total):
        if stage == "mixture":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        GaussianMixture(2, progress=cancel, device="cpu").fit(rng.random((99, 2)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 7}, "7 components of 6 points"),
        ({"covariance_type": "round"}, "'covariance_type' is 'round'"),
        ({"init_params": "pca"}, "'init_params' is 'pca'"),
        ({"reg_covar": -1}, "may not be negative"),
        ({"weights_init": [0.5, 0.6]}, "must sum to 1"),
        ({"means_init": np.eye(2)}, "'means'"),
        ({"means_init": np.full((2, 6), np.nan)}, "'means' holds NaN"),
        ({"precisions_init": [np.tri(6)] * 2}, "symmetric and positive definite"),
        ({"precisions_init": [-np.eye(6)] * 2}, "symmetric and positive definite"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(2, device="cpu").set_params(**options).fit(np.eye(6))
