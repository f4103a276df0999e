"""Searches large enough for the filter give what a pass over all pairs gives."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import dspk
from dspk.cluster import HDBSCAN, NearestNeighbors

COLUMNS = 19


@pytest.fixture
def rows(device):
    """Enough points that the filter repays its launches on the device."""
    (info,) = (info for info in dspk.devices() if info.name == device)
    return int(1300 * info.units**0.5) + 1001


def draw(case, rng, rows):
    x = rng.standard_normal((rows, COLUMNS))
    if case == "ties":
        x = rng.integers(2, size=x.shape)
    elif case == "offset":
        x = (16 * x).round() / 16 + 1e6
    elif case == "outliers":
        x[::97] *= 1e12
    elif case == "far clusters":
        x[::2] += 1e4
    elif case == "tiny":
        x *= 1e-15
    elif case == "copies":
        x = x[rng.integers(3, size=rows)]
    return x.astype(np.float32)


@pytest.mark.parametrize(
    "case", ["normal", "ties", "offset", "outliers", "far clusters", "tiny", "copies"]
)
def test_lists_equal_those_of_few_queries(check, device, rng, rows, case):
    x = draw(case, rng, rows)
    finder = NearestNeighbors(n_neighbors=5, device=device).fit(x)
    # So few queries at a time take the pass over all pairs.
    parts = [finder.kneighbors(part) for part in np.array_split(x, 16)]
    distances, indices = map(np.concatenate, zip(*parts, strict=True))
    exact = np.sort(cdist(x[:300], x))[:, :5]
    np.testing.assert_allclose(distances[:300], exact, rtol=2e-6)

    def search(x):
        return NearestNeighbors(n_neighbors=5).fit(x).kneighbors(x)

    check(search, (distances, indices), x, layouts=["dense"])


def test_far_clusters_are_joined_by_their_lightest_edges(check, rng, rows):
    # No list reaches another cluster, so every point takes part in the last scan.
    x = rng.standard_normal((rows, COLUMNS)).astype(np.float32)
    x[::2, 0] += 14
    gap = min(cdist(part, x[1::2]).min() for part in np.array_split(x[::2], 16))

    def verify(weights):
        np.testing.assert_allclose(weights.max(), gap, rtol=2e-6)

    check(
        lambda x: HDBSCAN(min_samples=2).fit(x).tree_weights_,
        verify,
        x,
        layouts=["dense"],
    )
