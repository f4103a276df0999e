import numpy as np
import pytest

from checking import relative_error
from dspk.cluster import PCA
from dspk.linalg import PcaResult, pca


def table(rng, rows, columns, deviations, dtype=np.float32):
    """With these deviations along random directions."""
    count = len(deviations)
    scores = np.linalg.qr(rng.normal(size=(rows, count)))[0] * rows**0.5
    axes = np.linalg.qr(rng.normal(size=(columns, count)))[0]
    return (scores * deviations @ axes.T).astype(dtype)


def by_svd(x):
    """The components, and their variances."""
    centred = x - x.mean(axis=0, dtype=np.float64)
    _, singular, rows = np.linalg.svd(centred, full_matrices=False)
    rows *= np.sign(rows[range(len(rows)), np.abs(rows).argmax(axis=1)])[:, None]
    return rows, singular**2 / (len(x) - 1)


def assert_orthonormal(components, tolerance):
    wide = components.astype(np.float64)
    assert relative_error(wide @ wide.T, np.eye(len(wide))) < tolerance


@pytest.mark.parametrize("centered", [True, False])
def test_pca(check, rng, centered):
    axes = np.linalg.qr(rng.normal(size=(11, 11)))[0]
    x = (rng.normal(size=(501, 11)) * 0.7 ** np.arange(11) @ axes).astype(np.float32)
    x += 1e4 * centered
    mean = x.mean(axis=0, dtype=np.float64) * centered
    _, singular, rows = np.linalg.svd(x - mean, full_matrices=False)
    rows *= np.sign(rows[range(11), np.abs(rows).argmax(axis=1)])[:, None]
    check(
        lambda x: pca(x, 4, centered=centered),
        (mean, rows[:4], singular[:4] ** 2 / (501 - centered)),
        x,
        tolerance=1e-5,
        layouts=["dense"],
    )


def test_transform_centres_before_it_multiplies(check, rng):
    x = rng.normal(1e5, size=(301, 61)).astype(np.float32)
    components = rng.normal(size=(6, 61)).astype(np.float32)
    mean = x.mean(axis=0)
    check(
        PcaResult(mean, components, None).transform,
        (x.astype(np.float64) - mean) @ components.T,
        x,
        tolerance=1e-6,
    )


@pytest.mark.parametrize("solver", ["auto", "full", "covariance_eigh", "randomized"])
@pytest.mark.parametrize("shape", [(14, 45), (45, 14)])
def test_every_solver(check, rng, shape, solver):
    x = table(rng, *shape, 0.6 ** np.arange(13)) + 3
    rows, variances = by_svd(x)
    check(
        lambda x: pca(x, 2, svd_solver=solver)[1:],
        (rows[:2], variances[:2]),
        x,
        tolerance=2e-5,
        layouts=["transposed" if solver == "auto" else "dense"],
    )


@pytest.mark.parametrize(("dtype", "tolerance"), [("f", 1e-4), ("d", 1e-9)])
@pytest.mark.parametrize("power", [0, 1])
def test_a_few_of_many_converge_on_any_spectrum(rng, dtype, tolerance, power):
    x = (rng.normal(size=(700, 600)) / np.arange(1, 601) ** power).astype(dtype)
    centred = x - x.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(centred.T @ centred / 699)
    fit = pca(x, 2, device="cpu")
    assert relative_error(fit.explained_variance, variances[:-3:-1]) < tolerance
    assert relative_error(abs(fit.components), abs(axes.T[:-3:-1])) < 10 * tolerance


def test_randomized_follows_its_options(rng):
    x = rng.normal(size=(90, 60))

    def found(**options):
        model = PCA(3, svd_solver="randomized", device="cpu", **options)
        return model.fit(x).explained_variance_

    assert np.array_equal(found(random_state=1), found(random_state=1))
    assert not np.array_equal(found(random_state=1), found(random_state=2))
    exact = by_svd(x)[1][:3]
    assert relative_error(found(iterated_power=0, random_state=0), exact) > 0.01
    assert relative_error(found(iterated_power=300, random_state=0), exact) < 1e-12
    assert relative_error(found(n_oversamples=99), exact) < 1e-12


@pytest.mark.parametrize("solver", ["auto", "full", "randomized"])
def test_small_variances_under_a_common_mode(device, rng, solver):
    x = 1000 * rng.normal(size=(2000, 1)) + 0.1 * rng.normal(size=(2000, 5))
    x = x.astype(np.float32)
    model = PCA(svd_solver=solver, whiten=True, device=device)
    scores = model.fit_transform(x)
    np.testing.assert_allclose(model.explained_variance_, by_svd(x)[1], 1e-3)
    assert relative_error(np.cov(scores.T), np.eye(5)) < 5e-3


@pytest.mark.parametrize(("dtype", "decades"), [("f", 4), ("d", 12)])
@pytest.mark.parametrize("shape", [(200, 40), (41, 300)])
def test_variances_that_the_covariance_would_lose(rng, shape, dtype, decades):
    x = table(rng, *shape, np.logspace(0, -decades, 40), dtype)
    fit = pca(x, 40, device="cpu")
    np.testing.assert_allclose(fit.explained_variance, by_svd(x)[1][:40], 2e-3)
    assert_orthonormal(fit.components, 30 * np.finfo(dtype).eps)


@pytest.mark.parametrize("solver", ["auto", "full", "covariance_eigh", "randomized"])
@pytest.mark.parametrize("dtype", "fd")
@pytest.mark.parametrize(("shape", "offset"), [((300, 9), 1e3), ((12, 70), 50)])
def test_whitening_amplifies_no_rounding(rng, shape, offset, dtype, solver):
    x = table(rng, *shape, [5, 2, 1], float) + offset
    x[:, 1] = 0.3
    x = x.astype(dtype)
    model = PCA(svd_solver=solver, whiten=True, random_state=0, device="cpu")
    scores = model.fit_transform(x)
    assert not model.explained_variance_[3:].any()
    assert not scores[:, 3:].any()
    assert relative_error(np.cov(scores[:, :3].T), np.eye(3)) < 1e-4
    assert_orthonormal(model.components_, 30 * np.finfo(dtype).eps)
    assert relative_error(model.inverse_transform(scores), x) < 1e-6


def test_a_column_of_a_tiny_scale_is_not_rounding(rng):
    x = (rng.normal(size=(400, 6)) * np.logspace(6, -6, 6)).astype(np.float32)
    np.testing.assert_allclose(pca(x).explained_variance, by_svd(x)[1], 1e-3)


@pytest.mark.parametrize("shape", [(7, 3), (3, 7)])
@pytest.mark.parametrize("solver", ["auto", "randomized"])
def test_a_constant_table(shape, solver):
    model = PCA(svd_solver=solver).fit(np.full(shape, 0.1, np.float32))
    assert not model.explained_variance_ratio_.any()
    assert_orthonormal(model.components_, 1e-6)


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_some_components_equal_scikit_learn(rng, shape):
    x = rng.normal(size=shape) + 5
    theirs = pytest.importorskip("sklearn.decomposition").PCA(3).fit(x)
    ours = PCA(3, device="cpu").fit(x)
    for name, wanted in vars(theirs).items():
        if name.endswith("_"):
            np.testing.assert_allclose(getattr(ours, name), wanted, 1e-8, err_msg=name)


def test_refusals():
    with pytest.raises(ValueError, match="4 components"):
        pca(np.ones((9, 3)), 4)
    with pytest.raises(ValueError, match=r"must be f64 \[2, 3\]"):
        pca(np.eye(3)).transform(np.ones((2, 4)))
    with pytest.raises(ValueError, match="'svd_solver' is 'qr'"):
        pca(np.eye(3), svd_solver="qr")
    with pytest.raises(ValueError, match="1 rows are too few"):
        pca(np.ones((1, 3)))
    with pytest.raises(ValueError, match="negative"):
        PCA(1, svd_solver="randomized", n_oversamples=-1).fit(np.eye(3))
    for shape in [(9, 3), (3, 9)]:
        for wild in [np.nan, np.inf, 1e30]:
            x = np.ones(shape, np.float32)
            x[1, 2] = wild
            with pytest.raises(ValueError, match="NaN or infinity, or its squares"):
                pca(x)
