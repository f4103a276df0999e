"""DBSCAN's labels equal scikit-learn's."""

import numpy as np
import pytest

from cluster_reference import awkward, blobs, dbscan, rows_for_tree
from commands import sample
from dspk.cluster import DBSCAN


def fitter(*arguments, **options):
    def fit(x, *weights):
        model = DBSCAN(*arguments, **options).fit(x, None, *weights)
        return model.labels_, model.core_sample_indices_

    return fit


@pytest.mark.parametrize(
    ("rows", "columns", "eps", "samples"),
    [
        (1, 1, 1, 1),
        (1, 1, 1, 2),
        (301, 2, 1.5, 5),
        (400, 40, 34, 4),
        (800, 31, 33, 130),
    ],
)
def test_sizes(check, rng, rows, columns, eps, samples):
    # Whole numbers leave no distance to rounding.
    x = (4 * blobs(rng, rows, columns, 4)[0]).round()
    wanted = dbscan(x, eps, samples)
    layouts = ["dense", "strided"][: 1 + (columns == 2)]
    check(fitter(eps, min_samples=samples), wanted, x, layouts=layouts)


@pytest.mark.parametrize("least", [0, -1])
def test_weights(check, rng, least):
    x = (4 * blobs(rng, 300, 2, 4)[0]).round()
    weights = (rng.integers(2 * least, 5, len(x)) / 2).astype(np.float32)
    check(fitter(2), dbscan(x, 2, 5, weights), x, weights, layouts=["dense"])


def test_in_a_tree(check, device, rng):
    rows = rows_for_tree(device)
    x = rng.integers(1.5 * np.sqrt(rows), size=(rows, 2)).astype(np.float32)
    wanted = dbscan(x, 2, 7)
    assert wanted[0].max() > 20
    check(fitter(2, min_samples=7), wanted, x, layouts=["dense"])


@pytest.mark.parametrize("kind", ["ties", "offset", "outliers", "copies", "line"])
@pytest.mark.parametrize("rows", [500, 4000])
def test_awkward_points_equal_scikit_learn(rng, kind, rows):
    theirs = pytest.importorskip("sklearn.cluster").DBSCAN
    x, options = awkward(rng, kind, rows, 3), {"eps": 0.26, "min_samples": 4}
    ours, wanted = DBSCAN(device="cpu", **options).fit(x), theirs(**options).fit(x)
    for name in ("labels_", "core_sample_indices_", "components_"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(wanted, name))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cluster/clusterable_data.npy", {"eps": 0.025}),
        ("ephys/oe_stereotrode_waveforms/stereotrode1.npy", {"metric": "cosine"}),
    ],
)
def test_real_tables(name, options):
    theirs = pytest.importorskip("sklearn.cluster").DBSCAN
    x = np.load(sample(name))
    x, options = x.reshape(len(x), -1).astype(float), {"eps": 0.1} | options
    labels = DBSCAN(device="cpu", **options).fit_predict(x)
    np.testing.assert_array_equal(labels, theirs(**options).fit_predict(x))
    assert labels.max() >= 0


def test_cosine(device, rng):
    x, truth = blobs(rng, 200, 30, 3)
    x *= rng.lognormal(0, 3, (200, 1))
    labels = DBSCAN(0.1, metric="cosine", device=device).fit_predict(x)
    assert len(set(labels)) == len(set(zip(labels, truth, strict=True))) == 3


@pytest.mark.parametrize(
    ("options", "weight", "error", "message"),
    [
        ({"eps": 0}, 1, ValueError, "must be positive"),
        ({"eps": np.nan}, 1, ValueError, "must be positive"),
        ({"min_samples": 0}, 1, ValueError, "at least 1 sample"),
        ({"metric": "precomputed"}, 1, NotImplementedError, "'euclidean', 'cosine'"),
        ({}, np.nan, ValueError, "'weights' has NaN in row 0"),
    ],
)
def test_bad_input(options, weight, error, message):
    with pytest.raises(error, match=message):
        DBSCAN(device="cpu", **options).fit(np.eye(6), sample_weight=weight)
