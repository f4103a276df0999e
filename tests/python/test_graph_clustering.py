"""Graph clustering."""

import numpy as np
import pytest

from cluster_reference import blobs, graph_cluster, renumbered
from dspk.cluster import GraphClustering


@pytest.mark.parametrize("overwrite", [False, True])
def test_equals_the_reference(check, rng, overwrite):
    sizes = [100, 63, 65, 97, 80, 100]
    problems = [blobs(rng, size, 3, 3, spread=1.5)[0] + 3 for size in sizes]
    starts = np.cumsum([0, *sizes])
    wanted = [graph_cluster(x, 6, 2, 7, overwrite) for x in problems]
    scores = [score for _, tested in wanted for score in tested.values()]
    assert np.nanmin(scores) < 0.6 < np.nanmax(scores)
    asked = set()

    def note(*halves):
        start = starts[starts <= halves[0][0]][-1]
        asked.add(tuple(frozenset(half - start) for half in halves))

    def fit(x):
        asked.clear()
        model = GraphClustering(
            n_seeds=6,
            landmark_step=2,
            n_neighbors=7,
            confirm_splits=False,
            seed_from_origin=True,
            overwrite_last_column=overwrite,
            keep_whole=note,
            random_state=0,
        )
        return model.fit_predict(x, sizes=sizes)

    def verify(labels):
        for part, (own, _) in zip(np.split(labels, starts[1:-1]), wanted, strict=True):
            np.testing.assert_array_equal(renumbered(part), own)
        assert asked == {halves for _, tested in wanted for halves in tested}

    check(
        fit, verify, np.vstack(problems), layouts=["strided" if overwrite else "dense"]
    )


def test_blobs_alone_and_as_a_batch(device, rng):
    shapes = [(1100, 5), (7, 2), (0, 1), (300, 1), (90, 2)]
    problems = [blobs(rng, rows, 8, count) for rows, count in shapes]
    model = GraphClustering(n_seeds=30, random_state=5, device=device)
    alone = [model.fit_predict(x) if len(x) else np.int32([]) for x, _ in problems]
    for index in (0, 3):
        truth = problems[index][1]
        np.testing.assert_array_equal(renumbered(alone[index]), renumbered(truth))
    # The regression overfits blobs of so few points, and may split them.
    counts = [len(set(labels)) for labels in alone]
    assert len(set(zip(alone[4], problems[4][1], strict=True))) == counts[4]
    assert counts[:4] == [5, 1, 0, 1]

    model.fit(np.vstack([x for x, _ in problems]), sizes=[n for n, _ in shapes])
    assert model.cluster_counts_.tolist() == counts
    firsts = np.cumsum(model.cluster_counts_) - model.cluster_counts_
    wanted = np.concatenate([a + first for a, first in zip(alone, firsts, strict=True)])
    np.testing.assert_array_equal(model.labels_, wanted)


def test_defaults_under_a_common_offset(rng):
    x, truth = blobs(rng, 3000, 10, 8, dtype=np.float64)
    labels = GraphClustering(random_state=0, device="cpu").fit_predict(x + 1e6)
    np.testing.assert_array_equal(renumbered(labels), renumbered(truth))


def test_fewer_distinct_points_than_seeds(device, rng):
    distinct, which = rng.standard_normal((3, 2), np.float32), rng.integers(3, size=200)
    model = GraphClustering(random_state=0, device=device)
    labels = model.fit_predict(distinct[which])
    np.testing.assert_array_equal(renumbered(labels), renumbered(which))
    assert model.fit(np.zeros((50, 2), np.float32)).n_clusters_ == 1


def test_the_hook_keeps_a_node_whole(rng):
    # Two blobs that share their landmarks, and so are parted only by bimodality.
    x = np.float32(rng.standard_normal((60, 1)) + 20 * (np.arange(60) % 2)[:, None])
    model = GraphClustering(n_seeds=2, landmark_step=3, n_neighbors=13, device="cpu")
    assert model.set_params(random_state=0).fit(x).n_clusters_ == 2
    assert model.set_params(keep_whole=lambda left, right: True).fit(x).n_clusters_ == 1


def test_cancelling(rng):
    def cancel(stage, done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        GraphClustering(progress=cancel, device="cpu").fit(rng.random((99, 2)))


def test_bad_input():
    x = np.eye(30, dtype=np.float32)
    model = GraphClustering(device="cpu")
    with pytest.raises(ValueError, match="add up to the 30 rows"):
        model.fit(x, sizes=[10, 10])
    with pytest.raises(ValueError, match="overflow f32"):
        model.fit(x * 1e30)
    with pytest.raises(ValueError, match="must be 1 to 32"):
        model.set_params(n_neighbors=33).fit(x)


@pytest.mark.parametrize(("scale", "offset"), [(1e-4, 0), (1, 1e4)])
def test_units_and_offset_do_not_matter(scale, offset):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4500, 4)) + 10 * (np.arange(4500) % 3)[:, None]
    model = GraphClustering(device="cpu")
    assert len(set(model.fit_predict(x * scale + offset))) == 3
