"""Under dspk.accel, scikit-learn's estimators end as they do without it."""

import functools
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
from sklearn import base, cluster, config_context, metrics, mixture, neighbors  # noqa: E402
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


@pytest.mark.parametrize(
    "seed",
    [
        lambda: np.random.seed(1),
        lambda: np.random.set_state(np.random.RandomState(0).get_state()),
        lambda: np.random.set_bit_generator(np.random.MT19937(0)),
        lambda: (np.random.set_bit_generator(np.random.PCG64(0)), np.random.seed(0)),
    ],
)
def test_the_global_generator_is_drawn_from_as_it_was(seed, rng):
    x, _ = blobs(rng)

    def call(model):
        seed()
        return fitted(model, x), np.random.random()

    before = np.random.get_bit_generator()
    np.random.set_bit_generator(np.random.MT19937())
    try:
        compare(lambda: call(cluster.KMeans(8)), in_dspk=False, why="random")
        compare(lambda: call(mixture.GaussianMixture(3)), looseness=100)
        compare(lambda: call(mixture.GaussianMixture(3, max_iter=1)), in_dspk=False)
    finally:
        np.random.set_bit_generator(before)


def test_what_cancellation_decides_is_left_to_scikit_learn(rng):
    x = rng.standard_normal((600, 16)) * np.linspace(1, 3, 16)
    y, constant = rng.standard_normal(600), np.c_[x, np.full(600, 1e5)]
    regressor = neighbors.KNeighborsRegressor(weights="distance")
    calls = [
        lambda: PCA(0.9).fit((x + 1000).astype(np.float32)),
        lambda: PCA(0.9).fit(x + 1e7),
        lambda: PCA(2, svd_solver="full").fit_transform((x + 1e5).astype(np.float32)),
        lambda: regressor.fit(x + 1e4, y).predict(x + 1e4),
        lambda: metrics.silhouette_samples(x + 1e7, y > 0),
    ]
    for kind, table in [
        *itertools.product(["diag", "tied"], [constant, x + 1e7]),
        ("spherical", x + 1e7),
        ("full", np.c_[x, x[:, 0]] * 1e3),
    ]:
        model = mixture.GaussianMixture(2, covariance_type=kind, random_state=0)
        calls.append(functools.partial(fitted, model, table))
    for call in calls:
        compare(call, in_dspk=False, looseness=0)
    compare(lambda: PCA(3).fit(x + 10), looseness=100)
    compare(lambda: regressor.fit(x + 10, y).predict(x[:99] + 11), looseness=100)


@each_call
def test_extreme_tables_are_left_to_scikit_learn(name, rng):
    x, y = blobs(rng, 99)
    for table in (x * 1e153, x * 1e-162):
        compare(lambda t=table: CALLS[name](t, y), in_dspk=False, looseness=0)


def test_distances_stay_float32_where_they_were(rng):
    x = blobs(rng, columns=20)[0].astype(np.float32)
    with config_context(enable_cython_pairwise_dist=False):
        model = neighbors.NearestNeighbors().fit(x)
        compare(model.kneighbors, in_dspk=False, why="float32")
        compare(lambda: model.kneighbors(x + 1), in_dspk=False, why="float32")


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
