"""Under dspk.accel, scikit-learn's estimators end as they do without it."""

import itertools

import numpy as np
import pytest

from accelerated import assert_same, compare, installed
from dspk import _native
from dspk._devices import HOST
from dspk._exchange import from_numpy

pytest.importorskip("sklearn")
pandas = pytest.importorskip("pandas")

from scipy.sparse import csr_matrix  # noqa: E402
from sklearn import base, cluster, metrics, mixture, neighbors  # noqa: E402
from sklearn.decomposition import PCA  # noqa: E402
from sklearn.model_selection import GridSearchCV  # noqa: E402
from sklearn.pipeline import make_pipeline  # noqa: E402


def blobs(rng, rows=300, columns=4):
    labels = rng.integers(0, 3, rows)
    centers = rng.normal(0, 4, (3, columns))
    return centers[labels] + rng.normal(size=(rows, columns)), labels


def named(x):
    return pandas.DataFrame(x, columns=[f"c{i}" for i in range(x.shape[1])])


def fitted(model, x, *others, **options):
    return base.clone(model).fit(x, *others, **options)


CALLS = {
    "kneighbors": lambda x, y: (
        neighbors.NearestNeighbors().fit(x).kneighbors(x[::2], 7)
    ),
    "own": lambda x, y: neighbors.NearestNeighbors().fit(x).kneighbors(),
    "graph": lambda x, y: neighbors.kneighbors_graph(x, 4, mode="distance"),
    "classifier": lambda x, y: neighbors.KNeighborsClassifier().fit(x, y).predict(x),
    "outliers": lambda x, y: neighbors.LocalOutlierFactor().fit(x),
    "dbscan": lambda x, y: cluster.DBSCAN(1.1).fit(x),
    "weighted": lambda x, y: cluster.DBSCAN(1.1).fit(x, sample_weight=y),
    "hdbscan": lambda x, y: cluster.HDBSCAN(copy=True).fit(x),
    "silhouettes": lambda x, y: metrics.silhouette_samples(x, y),
    "score": lambda x, y: metrics.silhouette_score(x, np.array(list("abc"))[y]),
    "pca": lambda x, y: PCA(2).fit(x),
    "share": lambda x, y: PCA(0.9, svd_solver="full").fit(x),
    "whitened": lambda x, y: PCA(whiten=True).fit_transform(x),
    "table": lambda x, y: PCA(2).set_output(transform="pandas").fit_transform(x),
    "mixture": lambda x, y: mixture.GaussianMixture(3, random_state=1).fit(x),
}
each_call = pytest.mark.parametrize("name", CALLS)


@each_call
def test_on_each_device(name, device, rng):
    x, y = blobs(rng)
    compare(lambda: CALLS[name](x, y), device=device, looseness=100)


@each_call
def test_every_kind_of_table(name, rng):
    x, y = blobs(rng, 150)
    compare(lambda: CALLS[name](named(x), y), looseness=100)
    compare(lambda: CALLS[name](np.asfortranarray(x), y), looseness=100)
    for table in (
        np.round(x).astype(int),
        np.round(x, 1),
        np.vstack([x[:-9], x[:9]]),
        csr_matrix(x) if name not in ("pca", "table", "whitened") else x,
        x.tolist(),
        np.where(x > 5, np.nan, x),
        x[:3],
        x[:0],
        x[:, 0],
    ):
        compare(lambda t=table: CALLS[name](t, y), in_dspk=None, looseness=1e4)
    compare(
        lambda: CALLS[name](x.astype(np.float32), y),
        in_dspk=None,
        looseness=1e4 if name == "score" else 1,
    )


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree", "ball_tree"])
@pytest.mark.parametrize("dtype", "fd")
def test_searches(algorithm, dtype, rng):
    x, _ = blobs(rng, 400, 20)
    x = x.astype(dtype)
    model = neighbors.NearestNeighbors(algorithm=algorithm).fit(x[:300])
    compare(lambda: model.kneighbors(x[300:]), looseness=1e4)
    compare(lambda: model.kneighbors(x[300:], 300, False))
    for count in (0, 301, 2.5):
        compare(lambda count=count: model.kneighbors(x, count), in_dspk=False)
    compare(lambda: model.kneighbors(x[:, 1:]), in_dspk=False)
    compare(lambda: model.kneighbors(named(x)), in_dspk=False, why="names")
    # A few copies are ties, which only a tree can be asked about alone.
    x[:2] = x[2]
    model.fit(x)
    compare(lambda: model.kneighbors(), in_dspk=algorithm != "brute", looseness=1e4)


def test_hdbscan_keeps_the_order_of_equal_edges(rng):
    for columns, size, samples in itertools.product([1, 2, 9], [3, 20], [2, None]):
        x, _ = blobs(rng, 700, columns)
        model = cluster.HDBSCAN(size, samples, copy=True, store_centers="centroid")
        with installed() as profile:
            got = fitted(model, x)
        assert [e.device for e in profile.entries] == ["cpu"], str(profile)
        assert_same(got, fitted(model, x))


def test_growing_a_tree_checks_its_graph():
    def grow(points, ends, weights):
        arrays = np.array(ends, np.int32), np.array(weights, float)
        found = _native.grow_tree(HOST, points, *map(from_numpy, arrays))
        return [each.numpy().tolist() for each in found]

    square = [[3, 0], [0, 2], [2, 1], [1, 3]]
    assert grow(4, square, [1, 1, 2, 2]) == [[[0, 2], [0, 3], [2, 1]], [1, 1, 2]]
    with pytest.raises(ValueError, match="only 4 of 5"):
        grow(5, square, [1, 1, 2, 2])
    with pytest.raises(ValueError, match="ends at 3"):
        grow(3, square, [1, 1, 2, 2])


def test_dbscan_leaves_pairs_at_eps(rng):
    x = rng.integers(0, 30, (400, 2)) * 0.1
    compare(lambda: cluster.DBSCAN(0.1, min_samples=3).fit(x), in_dspk=False, why="eps")
    compare(lambda: cluster.DBSCAN(0.15, min_samples=3).fit(x))
    compare(lambda: cluster.DBSCAN(0.01, min_samples=99).fit(x))
    compare(lambda: cluster.DBSCAN(-1).fit(x), in_dspk=False)


def test_pca_leaves_what_rounding_decides(rng):
    x, _ = blobs(rng, columns=2)
    x /= x.std(axis=0)
    compare(lambda: PCA().fit(x), in_dspk=False, why="sign")
    compare(lambda: PCA().fit(np.hstack([x, x])), in_dspk=False, why="alike or 0")
    model = PCA(1, svd_solver="randomized", random_state=0)
    compare(lambda: fitted(model, x), in_dspk=False, why="random")


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_mixtures_draw_as_they_did(kind, rng):
    x, _ = blobs(rng)

    def call(**options):
        state = np.random.RandomState(3)
        model = mixture.GaussianMixture(4, covariance_type=kind, random_state=state)
        return model.set_params(**options).fit_predict(x), model, state.random()

    compare(call, looseness=100)
    compare(lambda: call(max_iter=1), in_dspk=False, why="converge")


@pytest.fixture
def unseeded():
    before = np.random.get_bit_generator()
    np.random.set_bit_generator(np.random.MT19937(0))
    yield
    np.random.set_bit_generator(before)


def test_kmeans_only_without_a_seed(rng, unseeded):
    x, labels = blobs(rng, columns=30)
    model, weights = cluster.KMeans(3, n_init=5), rng.uniform(1, 2, len(x))
    expected = fitted(model, named(x), sample_weight=weights)
    with installed() as profile:
        got = fitted(model, named(x), sample_weight=weights)
    assert [entry.device for entry in profile.entries] == ["cpu"]
    assert metrics.adjusted_rand_score(got.labels_, labels) == 1
    np.testing.assert_array_equal(got.predict(named(x)), got.labels_)
    order = got.predict(named(expected.cluster_centers_))
    got.cluster_centers_ = got.cluster_centers_[order]
    got.labels_ = np.argsort(order).astype(got.labels_.dtype)[got.labels_]
    got.n_iter_ = expected.n_iter_
    assert_same(got, expected)

    class Theirs(cluster.KMeans):
        pass

    compare(lambda: Theirs(1).fit(x).inertia_, in_dspk=False, why="plain")
    compare(lambda: model.fit(x[[0, 0, 1, 1]]).inertia_, in_dspk=False, why="empty")

    def globally_seeded():
        np.random.seed(1)
        return fitted(model, x)

    for call in (
        lambda: cluster.KMeans(3, random_state=0).fit(x),
        lambda: cluster.KMeans(3, init=x[:3]).fit(x),
        globally_seeded,
    ):
        compare(call, in_dspk=False, why="seeded")


def test_a_search_over_a_pipeline(rng):
    x, y = blobs(rng)

    class Theirs(neighbors.KNeighborsClassifier):
        pass

    def search():
        grid = {"pca__n_components": [1, 3], "theirs__weights": ["uniform", "distance"]}
        found = GridSearchCV(make_pipeline(PCA(), Theirs()), grid, cv=2).fit(
            named(x), y
        )
        return found.best_params_, found.cv_results_["mean_test_score"]

    compare(search)
