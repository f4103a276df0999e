"""PCA, and what makes the classes of dspk.cluster estimators."""

import pickle

import numpy as np
import pytest

import dspk
from cluster_reference import blobs, renumbered
from dspk.cluster import HDBSCAN, PCA, GraphClustering, KMeans, NearestNeighbors

CLASSES = [HDBSCAN, PCA, GraphClustering, KMeans, NearestNeighbors]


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
def test_parameters(kind):
    model = kind().set_params(device="cpu")
    assert repr(kind(**model.get_params())) == f"{kind.__name__}(device='cpu')"
    with pytest.raises(ValueError, match="no parameter 'colour'"):
        model.set_params(colour=1)


@pytest.mark.parametrize(
    ("kind", "module"),
    [
        (HDBSCAN, "cluster"),
        (KMeans, "cluster"),
        (NearestNeighbors, "neighbors"),
        (PCA, "decomposition"),
    ],
)
def test_defaults_are_scikit_learns(kind, module):
    theirs = getattr(pytest.importorskip(f"sklearn.{module}"), kind.__name__)()
    ours = kind().get_params()
    for name in ours.keys() - {"device", "progress"}:
        assert ours[name] == getattr(theirs, name), name
