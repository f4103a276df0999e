import numpy as np
import pytest
import scipy.sparse

import dspk

equal = np.testing.assert_array_equal
TWO_LAYOUTS = ["dense", "strided"]


def offsets_of(counts):
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


@pytest.mark.subgroups
@pytest.mark.parametrize("bins", [7, 5000])
def test_histogram(check, rng, bins):
    x = rng.normal(size=20001).astype(np.float32)
    on_edges = np.histogram_bin_edges(x, bins, (-2, 3))
    x[: bins + 1], x[-3:] = on_edges, (np.nan, np.inf, -np.inf)
    wanted = np.histogram(x, bins, (-2, 3))
    check(
        lambda x: dspk.histogram(x, bins, (-2, 3)),
        wanted,
        x,
        dtype=(np.int64, np.float32),
        layouts=TWO_LAYOUTS,
    )


@pytest.mark.parametrize("dtype", "hfd")
@pytest.mark.parametrize("bins", [1, 10, [-50, 0.1, 0.1, 7, np.inf], [0, 3, 4]])
@pytest.mark.parametrize("length", [0, 1, 385])
def test_histogram_follows_numpy(rng, length, bins, dtype):
    x = rng.normal(0, 20, (length, 3)).astype(dtype)
    for result, wanted in zip(
        dspk.histogram(x, bins), np.histogram(x, bins), strict=True
    ):
        equal(result, wanted, strict=True)


def test_histogram_as_a_density(rng):
    x = rng.normal(size=1000)
    equal(dspk.histogram(x, density=True)[0], np.histogram(x, density=True)[0])


@pytest.mark.parametrize("groups", [1, 300, 9000])
def test_bincount_and_counting_sort(check, rng, groups):
    keys = rng.integers(0, groups, 20001, np.int32)
    counts = np.bincount(keys, minlength=groups + 2)
    check(
        lambda keys: (
            dspk.bincount(keys, minlength=groups + 2),
            *dspk.counting_sort(keys, groups + 2),
        ),
        (counts, np.argsort(keys, kind="stable"), offsets_of(counts)),
        keys,
        layouts=TWO_LAYOUTS,
    )


@pytest.mark.parametrize("counts", [[], [0], [0, 0, 3, 1, 0, 0, 9000, 2, 0]])
def test_expand_and_repeat(check, counts):
    counts = np.array(counts, np.int64)
    x = np.arange(len(counts), dtype=np.float32)
    offsets, items = offsets_of(counts), np.repeat(np.arange(len(counts)), counts)
    check(
        lambda x, counts: (*dspk.expand(counts), dspk.repeat(x, counts)),
        (offsets, items, np.arange(len(items)) - offsets[items], x[items]),
        x,
        counts,
        layouts=TWO_LAYOUTS,
    )


@pytest.mark.parametrize("axis", [None, 0, -1])
def test_repeat_by_one_number(rng, axis):
    x = rng.normal(size=(2, 3, 4))
    equal(dspk.repeat(x, 3, axis), np.repeat(x, 3, axis), strict=True)


def test_flatten_rows(check, rng):
    x = rng.normal(size=(385, 7)).astype(np.float32)
    lengths = rng.integers(0, 8, 385)
    wanted = x[np.arange(7) < lengths[:, None]], offsets_of(lengths)
    check(dspk.flatten_rows, wanted, x, lengths, layouts=TWO_LAYOUTS)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (61, 385)])
def test_dense_to_csr(check, rng, shape):
    x = rng.choice([0, -0.0, 0, 0, np.nan, -2, 1], shape).astype(np.float32)
    x[::5] = 0
    csr = scipy.sparse.csr_array(x)
    check(dspk.dense_to_csr, (csr.data, csr.indices, csr.indptr), x)


@pytest.mark.parametrize("types", ["bl", "Bi", "Id", "lH", "lL", "?f"])
def test_integers_are_converted_on_the_device(check, rng, types):
    source, target = types
    x = rng.integers(-(1 << 40), 1 << 40, (257, 256)).astype(source)
    check(
        lambda x: dspk.asarray(x, target),
        x.astype(target),
        x,
        dtype=np.dtype(target),
        layouts=["transposed"],
    )


def test_counts_and_keys_out_of_range(device):
    on = {"device": device}
    with pytest.raises(ValueError, match="holds -1"):
        dspk.bincount([3, -1], **on)
    with pytest.raises(ValueError, match="holds 4"):
        dspk.counting_sort([4, 0], 4, **on)
    for count in (-1, 1 << 62):
        with pytest.raises(ValueError, match=f"count of {count}"):
            dspk.expand([count] * 4, **on)
    with pytest.raises(ValueError, match=r"count of 4 is out of the range \[0, 3\]"):
        dspk.flatten_rows(np.ones((2, 3)), [1, 4], **on)
    with pytest.raises(ValueError, match="'counts'"):
        dspk.repeat([1, 2, 3], [1, 2], **on)
    with pytest.raises(ValueError, match="not finite"):
        dspk.histogram([1, np.nan], **on)


@pytest.mark.parametrize("dtype", "hfd")
@pytest.mark.parametrize("edges", [1, 100, 5000, [-300, -0.5, 0.2, 0.7, 90, 299.5]])
def test_histogram_on_and_beside_its_edges(device, rng, dtype, edges):
    ends = (-299.7, 300.1)
    exact = np.histogram_bin_edges(np.zeros(0, dtype), edges, ends)
    beside = [np.nextafter(exact, side) for side in (-np.inf, np.inf)]
    x = np.concatenate([exact, *beside, rng.normal(0, 200, 70001)]).astype(dtype)
    result = dspk.histogram(x, edges, ends, device=device)[0]
    equal(result, np.histogram(x, edges, ends)[0], strict=True)


def test_weights(check, rng):
    x = rng.normal(size=20001).astype(np.float32)
    keys, weights = rng.integers(0, 50, 20001), rng.normal(size=20001)
    check(
        lambda x, keys, weights: (
            dspk.histogram(x, 30, (-2, 2), weights=weights)[0],
            dspk.bincount(keys, weights, 60),
        ),
        (
            np.histogram(x, 30, (-2, 2), weights=weights)[0],
            np.bincount(keys, weights, 60),
        ),
        x,
        keys,
        weights,
        tolerance=1e-13,
        layouts=TWO_LAYOUTS,
    )


@pytest.mark.parametrize("dtype", "hlfd")
@pytest.mark.parametrize("density", [False, True])
def test_weights_have_numpys_types(rng, dtype, density):
    x = np.asfortranarray(rng.normal(size=(50, 7)))
    keys = rng.integers(0, 9, 350, np.uint8)
    weights = rng.integers(0, 9, x.shape).astype(dtype)
    result = dspk.histogram(x, 5, None, density, weights)[0]
    wanted = np.histogram(x, 5, None, density, weights)[0]
    np.testing.assert_allclose(result, wanted, 1e-6, strict=True)
    flat = weights.ravel()
    equal(dspk.bincount(keys, flat), np.bincount(keys, flat), strict=True)
    with pytest.raises(ValueError, match="'weights' has shape"):
        dspk.bincount(keys, flat[1:])


@pytest.mark.parametrize("dtype", "?bBhHiI")
def test_bincount_of_any_integers(device, rng, dtype):
    keys = rng.integers(0, 120, 70001).astype(dtype)
    equal(dspk.bincount(keys, device=device), np.bincount(keys), strict=True)
    if keys.dtype.kind == "i":
        keys[5] = -2
        with pytest.raises(ValueError, match="holds -2"):
            dspk.bincount(keys, device=device)


@pytest.mark.parametrize("dtype", "BhfD")
def test_short_counts_of_any_type(check, rng, dtype):
    x, counts = rng.integers(0, 99, (300, 40)).astype(dtype), rng.integers(0, 41, 300)
    items, offsets = np.repeat(np.arange(300), counts), offsets_of(counts)
    places = np.arange(len(items)) - offsets[items]
    check(
        lambda x, counts: (
            dspk.repeat(x[:, 0], counts),
            dspk.flatten_rows(x, counts)[0],
            *dspk.expand(counts),
        ),
        (x[items, 0], x[items, places], offsets, items, places),
        x,
        counts,
        layouts=["dense"] if dtype != "f" else TWO_LAYOUTS,
    )
