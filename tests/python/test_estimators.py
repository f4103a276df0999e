"""PCA, and what makes the classes of dspk.cluster estimators."""

import pickle
import warnings

import numpy as np
import pytest

import dspk
from cluster_reference import blobs, renumbered
from dspk.cluster import HDBSCAN, PCA, GaussianMixture, KMeans, NearestNeighbors

CLASSES = [kind for kind in vars(dspk.cluster).values() if hasattr(kind, "fit")]


def their(kind):
    module = {NearestNeighbors: "neighbors", PCA: "decomposition"}
    module = (module | {GaussianMixture: "mixture"}).get(kind, "cluster")
    return getattr(pytest.importorskip(f"sklearn.{module}"), kind.__name__)


@pytest.mark.parametrize("options", [{}, {"n_components": 0.9, "whiten": True}])
def test_pca_equals_scikit_learn(rng, options):
    x = rng.standard_normal((80, 6)) @ rng.standard_normal((6, 6)) + 5
    theirs = pytest.importorskip("sklearn.decomposition").PCA(**options).fit(x)
    ours = PCA(device="cpu", **options).fit(x)
    for name, wanted in vars(theirs).items():
        if name.endswith("_"):
            np.testing.assert_allclose(getattr(ours, name), wanted, 1e-7, err_msg=name)
    scores = theirs.transform(x)
    np.testing.assert_allclose(ours.transform(x), scores, atol=1e-9)
    restored = theirs.inverse_transform(scores)
    np.testing.assert_allclose(ours.inverse_transform(scores), restored, atol=1e-9)


def test_results_stay_on_the_device(device, rng):
    x, truth = blobs(rng, 200, 9, 3)
    scores = PCA(2).fit_transform(dspk.asarray(x, device=device))
    model = KMeans(3, random_state=0).fit(scores)
    assert scores.device == model.labels_.device == device
    labels = model.predict(scores.numpy())
    np.testing.assert_array_equal(renumbered(labels), renumbered(truth))


def test_in_a_pipeline_of_scikit_learn(rng):
    make_pipeline = pytest.importorskip("sklearn.pipeline").make_pipeline
    clone = pytest.importorskip("sklearn.base").clone
    x, truth = blobs(rng, 200, 9, 3)
    steps = make_pipeline(PCA(2, device="cpu"), KMeans(random_state=0, device="cpu"))
    fitted = clone(steps).set_params(kmeans__n_clusters=3).fit(x)
    labels = pickle.loads(pickle.dumps(fitted)).predict(x)
    np.testing.assert_array_equal(renumbered(labels), renumbered(truth))


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks(kind):
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    results = checks.check_estimator(kind(device="cpu"), on_fail=None)
    failed = {
        r["check_name"]: r["exception"] for r in results if r["status"] == "failed"
    }
    assert len(results) > 30 and not failed


def test_an_unfitted_class_raises_both_libraries_error():
    theirs = pytest.importorskip("sklearn.exceptions").NotFittedError
    with pytest.raises(theirs) as caught:
        KMeans().predict([[0]])
    assert isinstance(caught.value, dspk.cluster.NotFittedError)
    assert pickle.loads(pickle.dumps(caught.value)).args == caught.value.args


@pytest.mark.parametrize("kind", CLASSES)
def test_parameters(kind):
    model = kind().set_params(device="cpu")
    assert repr(kind(**model.get_params())) == f"{kind.__name__}(device='cpu')"
    with pytest.raises(ValueError, match="no parameter 'colour'"):
        model.set_params(colour=1)


@pytest.mark.parametrize(
    "kind", [GaussianMixture, HDBSCAN, KMeans, NearestNeighbors, PCA]
)
def test_defaults_are_scikit_learns(kind):
    theirs = their(kind)()
    ours = kind().get_params()
    for name in ours.keys() - {"device", "progress"}:
        assert ours[name] == getattr(theirs, name), name


# Each class's methods that take rows like those of its fit.
METHODS = [
    (GaussianMixture, "predict"),
    (GaussianMixture, "score"),
    (KMeans, "predict"),
    (KMeans, "score"),
    (KMeans, "transform"),
    (NearestNeighbors, "kneighbors"),
    (PCA, "transform"),
]


@pytest.fixture
def table(rng):
    x, _ = blobs(rng, 60, 7, 3)
    return pytest.importorskip("pandas").DataFrame(x, columns=list("gfedcba"))


def complaint(call, *arguments):
    """The type and text of its error or warning."""
    with warnings.catch_warnings(), pytest.raises((ValueError, UserWarning)) as caught:
        warnings.simplefilter("error")
        call(*arguments)
    return caught.type, str(caught.value)


@pytest.mark.parametrize(("kind", "method"), METHODS)
def test_other_features_get_scikit_learns_complaint(kind, method, table):
    values = table.to_numpy()
    for fitted, given in [
        (table, table.iloc[:, ::-1]),
        (table, table.iloc[:, 1:]),
        (table, table.assign(h=1.0)),
        (table, table.add_prefix("new ")),
        (table, values),
        (values, table),
        (values, values[:, 1:]),
    ]:
        ours, theirs = kind(device="cpu").fit(fitted), their(kind)().fit(fitted)
        expected = complaint(getattr(theirs, method), given)
        assert complaint(getattr(ours, method), given) == expected


@pytest.mark.parametrize(("kind", "method"), METHODS)
def test_a_table_gives_what_its_values_do(kind, method, table):
    model = kind(device="cpu").fit(table)
    with pytest.warns(UserWarning, match="does not have valid feature names") as caught:
        expected = getattr(model, method)(table.to_numpy())
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        np.testing.assert_array_equal(getattr(model, method)(table), expected)


@pytest.mark.parametrize("kind", CLASSES)
def test_a_fit_records_its_features(kind, table):
    model = kind(device="cpu").fit(table)
    with pytest.raises(TypeError, match="all input features have string names"):
        model.fit(table.rename(columns={"a": 0}))
    with pytest.raises(ValueError):
        model.fit(table.iloc[:, :2] * np.nan)
    names = np.array(list("gfedcba"), object)
    np.testing.assert_array_equal(model.feature_names_in_, names, strict=True)
    assert model.n_features_in_ == 7

    model.fit(table.set_axis(range(7), axis=1).iloc[:, :3])
    assert model.n_features_in_ == 3 and not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize("kind", [KMeans, PCA])
def test_the_names_of_outputs(kind, table):
    ours, theirs = kind(3, device="cpu").fit(table), their(kind)(3).fit(table)
    for names in (None, table.columns):
        expected = theirs.get_feature_names_out(names)
        got = ours.get_feature_names_out(names)
        np.testing.assert_array_equal(got, expected, strict=True)
    for fitted, names in [(table, list("abcdefg")), (table.to_numpy(), ["a"])]:
        expected = complaint(theirs.fit(fitted).get_feature_names_out, names)
        assert complaint(ours.fit(fitted).get_feature_names_out, names) == expected
    with pytest.raises(dspk.cluster.NotFittedError):
        kind().get_feature_names_out()


def test_initial_centres_need_the_same_columns(table):
    with pytest.raises(ValueError, match="same order"):
        KMeans(3, init=table.iloc[:3, ::-1], device="cpu").fit(table)


def test_columns_of_mixed_types(table):
    mixed = table.assign(a=table["a"] > 0).astype({"b": "Float64"})
    expected = PCA(2, device="cpu").fit_transform(mixed.to_numpy(float))
    np.testing.assert_array_equal(PCA(2, device="cpu").fit_transform(mixed), expected)
    with pytest.raises(ValueError, match=r"no number: .*'setosa'"):
        PCA(2, device="cpu").fit(table.assign(kind="setosa"))


# To a mixture, `reg_covar` makes such points copies, as in scikit-learn.
@pytest.mark.parametrize(
    "kind", [k for k in CLASSES if k is not dspk.cluster.GaussianMixture]
)
def test_points_whose_squares_underflow_are_refused(rng, kind):
    x = 1e-25 * rng.standard_normal((60, 3), np.float32)
    with pytest.raises(ValueError, match="underflow f32; scale the points up"):
        kind(device="cpu").fit(x)
