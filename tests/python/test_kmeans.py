"""k-means and its seeding."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import chisquare

from cluster_reference import blobs, renumbered
from dspk.cluster import ConvergenceWarning, KMeans, kmeans_plusplus

pytestmark = pytest.mark.quick


def lloyd(x, centres, most):
    """The centres, labels and inertia, and the iterations as scikit-learn counts."""
    x, before, iterations = x.astype(np.float64), None, 0
    while iterations < most:
        iterations += 1
        labels = cdist(x, centres).argmin(1)
        if np.array_equal(labels, before):
            break
        centres = np.array([x[labels == k].mean(0) for k in range(len(centres))])
        before = labels
    squares = cdist(x, centres, "sqeuclidean")
    return centres, squares.argmin(1), squares.min(1).sum(), iterations


@pytest.mark.parametrize(("columns", "most"), [(1, 2), (11, 300)])
def test_iterations(check, rng, columns, most):
    x, _ = blobs(rng, 333, columns, 4, spread=1)

    def fit(x, init):
        model = KMeans(5, init=init, max_iter=most, tol=0).fit(x)
        return model.cluster_centers_, model.labels_, model.inertia_, model.n_iter_

    wanted = lloyd(x, x[:5], most)
    check(fit, wanted, x, x[:5], tolerance=1e-6, layouts=["dense", "strided"])


def test_equals_scikit_learn(rng):
    theirs = pytest.importorskip("sklearn.cluster").KMeans
    x, _ = blobs(rng, 900, 3, 5, spread=1, dtype=np.float64)
    a, b = KMeans(7, init=x[:7], device="cpu").fit(x), theirs(7, init=x[:7]).fit(x)
    np.testing.assert_allclose(a.cluster_centers_, b.cluster_centers_, atol=1e-12)
    np.testing.assert_array_equal(a.labels_, b.labels_)
    np.testing.assert_array_equal(a.predict(x + 1), b.predict(x + 1))
    assert a.n_iter_ == b.n_iter_
    assert (a.inertia_, a.score(x + 1)) == pytest.approx((b.inertia_, b.score(x + 1)))


def test_transform(check, rng):
    x, centres = (rng.standard_normal((n, 19), np.float32) for n in (77, 13))

    def transform(x, centres):
        return KMeans(13, init=centres).fit(centres).transform(x)

    wanted = cdist(x, centres)
    check(transform, wanted, x, centres, tolerance=1e-6, layouts=["dense", "strided"])


@pytest.mark.subgroups
@pytest.mark.parametrize("count", [131, 301], ids=["one launch", "rounds"])
def test_seeds_find_every_blob(check, rng, count):
    x, truth = blobs(rng, count, 13, 9, spread=100)

    def verify(centres, rows):
        np.testing.assert_array_equal(centres, x[rows])
        assert sorted(truth[rows]) == list(range(9))

    def seed(x):
        return kmeans_plusplus(x, 9, random_state=1, n_local_trials=11)

    check(seed, verify, x, layouts=["dense", "strided"])


def test_draws_follow_the_squared_distances(rng):
    # Three tiles of points, judged in groups of ten.
    x = np.sort(rng.standard_normal(150)).astype(np.float32)[:, None]
    options = {"n_local_trials": 1, "device": "cpu"}
    rows = [kmeans_plusplus(x, 2, random_state=i, **options)[1] for i in range(1500)]
    first, second = (np.bincount(each // 10) for each in np.transpose(rows))
    squares = cdist(x, x, "sqeuclidean")
    chances = (squares / squares.sum(1, keepdims=True)).mean(0)
    assert chisquare(first).pvalue > 1e-3
    assert chisquare(second, 1500 * chances.reshape(15, 10).sum(1)).pvalue > 1e-3


def test_draws_of_one_launch_follow_them_too():
    x = np.float32([[0], [1], [3], [4.5]])
    options = {"n_local_trials": 1, "device": "cpu"}
    rows = [kmeans_plusplus(x, 2, random_state=i, **options)[1] for i in range(3000)]
    counts = np.bincount(np.dot(rows, [4, 1]), minlength=16)
    squares = cdist(x, x, "sqeuclidean")
    chances = (squares / squares.sum(1, keepdims=True)).ravel() / 4
    assert chisquare(counts[chances > 0], 3000 * chances[chances > 0]).pvalue > 1e-3


def test_the_best_candidate_wins(device, rng):
    # So many trials draw every point that could win.
    x, _ = blobs(rng, 70, 3, 4)
    options = {"n_local_trials": 170, "random_state": 0, "device": device}
    rows = kmeans_plusplus(x, 3, **options)[1]
    squares = cdist(x, x, "sqeuclidean")
    for taken in (1, 2):
        left = np.minimum(squares[rows[:taken]].min(0), squares).sum(1)
        assert left[rows[taken]] <= np.sort(left)[2]


def test_one_seed_one_result_and_restarts_help(device, rng):
    x = rng.standard_normal((200, 2), np.float32)

    def fit(seed, **options):
        return KMeans(12, random_state=seed, device=device, **options).fit(x)

    first = fit(3)
    np.testing.assert_array_equal(first.cluster_centers_, fit(3).cluster_centers_)
    assert first.inertia_ != fit(4).inertia_
    assert fit(3, n_init=8).inertia_ < first.inertia_


def test_a_common_offset(device, rng):
    x, truth = blobs(rng, 400, 6, 3)
    model = KMeans(3, random_state=0, device=device).fit(x + 1e6)
    np.testing.assert_array_equal(renumbered(model.labels_), renumbered(truth))
    means = [x[model.labels_ == k].mean(0) for k in range(3)]
    np.testing.assert_allclose(model.cluster_centers_ - 1e6, means, atol=1 / 16)


def test_too_few_distinct_points(device, rng):
    distinct = rng.standard_normal((9, 4), np.float32)
    x = np.tile(distinct, (20, 1))
    with pytest.warns(ConvergenceWarning, match="only 9 of the 10"):
        model = KMeans(10, random_state=0, device=device).fit(x)
    np.testing.assert_array_equal(model.cluster_centers_[model.labels_], x)
    assert (len(model.cluster_centers_), model.inertia_) == (9, 0)
    with pytest.warns(ConvergenceWarning, match="only 9 of the 10"):
        centres, _ = kmeans_plusplus(x, 10, random_state=0, device=device)
    assert sorted(centres.tolist()) == sorted(distinct.tolist())


def test_a_centre_without_members_is_dropped():
    with pytest.warns(ConvergenceWarning, match="only 2 of the 3"):
        model = KMeans(3, init=[[0], [99], [4]], device="cpu").fit([[0], [1], [5]])
    assert model.cluster_centers_.tolist() == [[0.5], [5]]
    assert model.labels_.tolist() == [0, 0, 1]


def test_cancelling(rng):
    def cancel(stage, done, total):
        raise TimeoutError(stage)

    with pytest.raises(TimeoutError, match="iterations"):
        KMeans(progress=cancel, device="cpu").fit(rng.standard_normal((500, 2)))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"n_clusters": 7}, ValueError, "7 clusters of 6 points"),
        ({"n_clusters": 2.5}, TypeError, "'n_clusters' is 2.5"),
        ({"init": np.eye(2)}, ValueError, "'initial' is f64"),
        ({"init": "random"}, NotImplementedError, "init="),
        ({"n_init": 0}, ValueError, "restart"),
        ({"random_state": -1}, ValueError, "random_state"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        KMeans(2, device="cpu").set_params(**options).fit(np.eye(6))
