"""k-means and its seeding."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import chisquare

from cluster_reference import blobs, real_table, renumbered
from dspk.cluster import ConvergenceWarning, KMeans, kmeans_plusplus

pytestmark = pytest.mark.quick


def lloyd(x, centres, most, weights=None):
    """The centres, labels and inertia, and the iterations as scikit-learn counts."""
    x, before, iterations = x.astype(np.float64), None, 0
    weights = np.ones(len(x)) if weights is None else weights.astype(np.float64)
    while iterations < most:
        iterations += 1
        labels = cdist(x, centres).argmin(1)
        if np.array_equal(labels, before):
            break
        members = (labels == np.arange(len(centres))[:, None]) * weights
        centres = members @ x / members.sum(1, keepdims=True)
        before = labels
    squares = cdist(x, centres, "sqeuclidean")
    return centres, squares.argmin(1), squares.min(1) @ weights, iterations


@pytest.mark.parametrize(("columns", "most"), [(1, 2), (11, 300)])
def test_iterations(check, rng, columns, most):
    x, _ = blobs(rng, 333, columns, 4, spread=1)

    def fit(x, init):
        model = KMeans(5, init=init, max_iter=most, tol=0).fit(x)
        return model.cluster_centers_, model.labels_, model.inertia_, model.n_iter_

    wanted = lloyd(x, x[:5], most)
    check(fit, wanted, x, x[:5], tolerance=1e-6, layouts=["dense", "strided"])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("rows", "columns", "count"), [(9001, 2, 131), (5003, 37, 7), (400, 3, 70)]
)
def test_bounds_change_nothing(device, rng, rows, columns, count, dtype):
    # Enough rows for groups of several tiles, and iterations for most to be skipped.
    x, _ = blobs(rng, rows, columns, 5, spread=1, dtype=dtype)
    model = KMeans(count, init=x[:count], max_iter=25, tol=0, device=device).fit(x)
    squares = cdist(x, model.cluster_centers_, "sqeuclidean")
    reached = squares[np.arange(rows), model.labels_]
    np.testing.assert_allclose(reached, squares.min(1), 1e-5)
    centres, labels, inertia, iterations = lloyd(x, x[:count], 25)
    assert model.inertia_ == pytest.approx(inertia, 1e-3)
    if dtype == np.float64:
        np.testing.assert_array_equal(model.labels_, labels)
        np.testing.assert_allclose(model.cluster_centers_, centres, atol=1e-13)
        assert model.n_iter_ == iterations


def test_few_points_with_many_centres(check, rng):
    x, _ = blobs(rng, 150, 121, 4, spread=1)

    def fit(x):
        model = KMeans(37, init=x[:37], tol=0).fit(x)
        return model.cluster_centers_, model.labels_, model.inertia_, model.n_iter_

    check(fit, lloyd(x, x[:37], 300), x, tolerance=1e-6, layouts=["dense"])


def test_weights(check, rng):
    x, _ = blobs(rng, 333, 5, 4, spread=1)
    weights = np.float32(rng.exponential(size=333) ** 4 * (np.arange(333) % 7 < 6))

    def fit(x, weights):
        model = KMeans(5, init=x[:5], tol=0).fit(x, sample_weight=weights)
        score = model.score(x, sample_weight=weights)
        return model.cluster_centers_, model.labels_, -score, model.n_iter_

    wanted = lloyd(x, x[:5], 300, weights)
    check(fit, wanted, x, weights, tolerance=1e-6, layouts=["dense", "strided"])


def test_whole_weights_seed_as_copies_do(device, rng):
    x, weights = rng.standard_normal((700, 3)), rng.integers(4, size=700)
    options = {"random_state": 5, "device": device}
    weighted, rows = kmeans_plusplus(x, 9, sample_weight=weights, **options)
    copies = np.repeat(x, weights, 0)
    np.testing.assert_array_equal(weighted, kmeans_plusplus(copies, 9, **options)[0])
    assert weights[rows].all()
    a = KMeans(9, tol=0, **options).fit(x, sample_weight=weights)
    b = KMeans(9, tol=0, **options).fit(rng.permutation(copies))
    np.testing.assert_allclose(a.cluster_centers_, b.cluster_centers_, atol=1e-12)


def test_an_outlier_leaves_no_trace_in_other_centres(device):
    x = np.float32([*np.linspace(0, 1, 100), *np.linspace(50, 51, 100), 3e7])[:, None]
    model = KMeans(3, init=[[0], [0.7], [50]], tol=0, device=device).fit(x)
    np.testing.assert_allclose(model.cluster_centers_[:, 0], [0.5, 50.5, 3e7], 1e-6)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", ["iris", "clusterable", "copies"])
def test_equals_scikit_learn_on_tables(rng, name, weighted):
    theirs = pytest.importorskip("sklearn.cluster").KMeans
    if name == "copies":
        x = rng.integers(6, size=(900, 3)) + 1e4
    else:
        x = real_table(name)
    weights = rng.random(len(x)) if weighted else None
    # Off the lattice, so that rounding does not decide ties.
    init = x[:: len(x) // 5][:5] + rng.random((5, x.shape[1])) / 100
    a, b = KMeans(5, init=init, device="cpu"), theirs(5, init=init)
    got, wanted = (model.fit_transform(x, sample_weight=weights) for model in (a, b))
    np.testing.assert_allclose(got, wanted, atol=1e-5)
    np.testing.assert_array_equal(a.labels_, b.labels_)
    assert (a.inertia_, a.n_iter_) == pytest.approx((b.inertia_, b.n_iter_))


def test_ties_go_to_the_first_centre(device):
    centres = np.float32([[x, y] for x in range(-5, 6, 2) for y in range(-5, 6, 2)])
    x = np.float32([[x, y] for x in range(-6, 7) for y in range(-6, 7)])
    model = KMeans(36, init=centres, device=device).fit(centres)
    np.testing.assert_array_equal(model.predict(x), cdist(x, centres).argmin(1))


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


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1], "none may be negative"),
        ([1, np.nan, 1], "weights hold NaN"),
        (0, "all weights are zero"),
        ([1, 1], "for each of the 3 rows"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans(2, device="cpu").fit(np.eye(3), sample_weight=weights)


@pytest.mark.parametrize("options", [{}, {"init": [[0], [1]], "tol": 0}])
@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.nan, "NaN in row 70, column 0"),
        (np.inf, "inf in row 70"),
        (1e30, "overflow"),
    ],
)
def test_bad_points(device, options, value, message):
    x = np.arange(99, dtype=np.float32)[:, None]
    model = KMeans(2, device=device, **options).fit(x)
    x[70], x[80] = value, -value
    for method in (model.fit, model.predict):
        with pytest.raises(ValueError, match=message):
            method(x)
