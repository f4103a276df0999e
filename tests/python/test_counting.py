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
