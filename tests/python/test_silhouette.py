"""The silhouette."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import dspk
from cluster_reference import blobs, real_table
from dspk.cluster import KMeans, silhouette_samples, silhouette_score


def reference(x, labels):
    members = labels[:, None] == np.unique(labels)
    sums, sizes = cdist(x, x) @ members, members.sum(0)
    others = members @ sizes - 1
    own = sums[members] / np.maximum(others, 1)
    nearest = np.where(members, np.inf, sums / sizes).min(1)
    return np.where(others > 0, (nearest - own) / np.maximum(own, nearest), 0)


@pytest.mark.parametrize(("rows", "columns", "count"), [(3, 1, 2), (389, 13, 4)])
def test_equals_the_reference(check, rng, rows, columns, count):
    x, labels = blobs(rng, rows, columns, count, spread=1)
    labels[:3] = -1, 2**40, 2**40
    wanted = reference(x, labels)
    check(
        silhouette_samples,
        wanted,
        x,
        labels,
        tolerance=2e-6,
        layouts=["dense", "strided"],
    )


def test_many_small_clusters_under_an_offset(device, rng):
    x = np.float32(rng.standard_normal((257, 3)) + 1e5)
    labels = rng.integers(90, size=257, dtype=np.int32)
    scores = silhouette_samples(x, labels, device=device)
    np.testing.assert_allclose(scores, reference(x, labels), atol=1e-6)
    scores = silhouette_samples(x.astype(float), labels, device=device)
    np.testing.assert_allclose(scores, reference(x, labels), atol=1e-14)


def test_copies_have_no_silhouette(device):
    assert silhouette_score(np.ones((5, 2)), [0, 0, 1, 1, 1], device=device) == 0


@pytest.mark.parametrize("name", ["iris", "clusterable", "lattice"])
def test_equals_scikit_learn(rng, name):
    theirs = pytest.importorskip("sklearn.metrics")
    x = rng.integers(4, size=(200, 2)) if name == "lattice" else real_table(name)
    labels = np.array(list("abc"))[KMeans(3, random_state=0).fit_predict(x)]
    np.testing.assert_allclose(
        silhouette_samples(x, labels, device="cpu"),
        theirs.silhouette_samples(x, labels),
        atol=1e-7,
    )
    for options in [{}, {"sample_size": 60, "random_state": 3}]:
        ours = silhouette_score(x, labels, device="cpu", **options)
        assert ours == pytest.approx(theirs.silhouette_score(x, labels, **options))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint64, np.float32, bool])
def test_labels_on_the_device(device, rng, dtype):
    x, labels = blobs(rng, 50, 2, 2)
    placed = (dspk.asarray(a, device=device) for a in (x, labels.astype(dtype)))
    assert silhouette_score(*placed) == pytest.approx(reference(x, labels).mean(), 1e-5)


def test_cancelling():
    def cancel(stage, done, total):
        raise TimeoutError(stage)

    with pytest.raises(TimeoutError, match="silhouette"):
        silhouette_score(np.eye(3), [0, 0, 1], progress=cancel, device="cpu")


@pytest.mark.parametrize(
    ("x", "labels", "message"),
    [
        (np.eye(3), [0, 0, 0], "number of labels is 1"),
        (np.eye(3), [0, 1, 2], "number of labels is 3"),
        (np.eye(3), [0, 1], "one for each of the 3 rows"),
        (np.empty((0, 2)), [], "no points"),
        ([[0], [np.nan], [1]], [0, 0, 1], "NaN in row 1, column 0"),
        (np.float32([[0], [1e30], [1]]), [0, 0, 1], "overflow f32"),
    ],
)
def test_bad_input(x, labels, message):
    with pytest.raises(ValueError, match=message):
        silhouette_score(x, labels, device="cpu")
