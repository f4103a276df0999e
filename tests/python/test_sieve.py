"""Searches large enough for the filter give what a pass over all pairs gives."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

import dspk
from cluster_reference import awkward
from dspk.cluster import HDBSCAN, NearestNeighbors

REFERENCES, COLUMNS = 20001, 31


@pytest.fixture
def dtype(device):
    """A CPU filters only doubles."""
    return np.float64 if device == "cpu" else np.float32


@pytest.fixture
def queries(device):
    """Enough that the filter repays its launches on the device."""
    (info,) = (info for info in dspk.devices() if info.name == device)
    return max(2501, 80 * info.units)


@pytest.mark.parametrize(
    "case", ["normal", "ties", "offset", "outliers", "far clusters", "tiny", "copies"]
)
def test_lists_equal_those_of_few_queries(check, device, rng, dtype, queries, case):
    x = awkward(rng, case, REFERENCES + queries // 2, COLUMNS).astype(dtype)
    x, q = x[:REFERENCES], x[-queries:]
    finder = NearestNeighbors(n_neighbors=2, device=device).fit(x)
    # So few queries at a time take the pass over all pairs.
    parts = [finder.kneighbors(q[i : i + 500]) for i in range(0, queries, 500)]
    distances, indices = map(np.concatenate, zip(*parts, strict=True))
    exact = np.sort(cdist(q[-100:], x))[:, :2]
    np.testing.assert_allclose(distances[-100:], exact, rtol=2e-6)

    def search(x, q):
        return NearestNeighbors(n_neighbors=2).fit(x).kneighbors(q)

    check(search, (distances, indices), x, q, layouts=["dense"])


def test_far_clusters_are_joined_by_their_lightest_edge(check, rng, dtype):
    # No list reaches the other cluster, so every point takes part in the last scan.
    x = rng.standard_normal((REFERENCES, 3)).astype(dtype)
    x[::2, 0] += 14
    gap = KDTree(x[::2]).query(x[1::2])[0].min()

    # So many columns rule out a tree.
    x = np.pad(x, [(0, 0), (0, COLUMNS - 3)])

    def verify(weights):
        np.testing.assert_allclose(weights.max(), gap, rtol=2e-6)

    def fit(x):
        return HDBSCAN(min_samples=2).fit(x).tree_weights_

    check(fit, verify, x, layouts=["dense"])
