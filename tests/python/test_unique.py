import numpy as np
import pytest

import dspk

equal = np.testing.assert_array_equal
ALL = {"return_index": True, "return_inverse": True, "return_counts": True}
SPECIAL = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0]


def values_of(rng, shape, dtype):
    """With many ties, and with the ends of the type's range."""
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        ends = np.iinfo(dtype)
        return rng.choice(np.array([ends.min, ends.max, *range(20)], dtype), shape)
    return rng.choice(np.array([*SPECIAL, *range(-9, 9)]), shape).astype(dtype)


def all_equal(results, wanted):
    for result, each in zip(results, wanted, strict=True):
        equal(result, each, strict=True)


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted(check, rng, side):
    a, v = np.sort(values_of(rng, 385, "f")), values_of(rng, (61, 5), "f")
    check(lambda a, v: dspk.searchsorted(a, v, side), np.searchsorted(a, v, side), a, v)


@pytest.mark.parametrize(
    "types", ["??", "bb", "BB", "hh", "HH", "Ii", "LL", "fd", "lf"]
)
def test_searchsorted_of_any_type_and_length(rng, types):
    v = values_of(rng, 61, types[1])
    for length in (0, 1, 2, 3, 64, 65):
        a = values_of(rng, length, types[0])
        for side in ("left", "right"):
            result = dspk.searchsorted(a, v, side, np.argsort(a), device="cpu")
            equal(result, np.searchsorted(np.sort(a), v, side), strict=True)


def test_searchsorted_of_a_number_and_of_nothing():
    equal(dspk.searchsorted([1, 2, 3], 2.5), np.int64(2), strict=True)
    assert dspk.searchsorted([1, 2, 3], np.zeros((0, 2))).shape == (0, 2)


@pytest.mark.parametrize("equal_nan", [False, True])
def test_unique(check, rng, equal_nan):
    x = values_of(rng, 200, "f")
    check(
        lambda x: dspk.unique(x, equal_nan=equal_nan, **ALL),
        np.unique(x, equal_nan=equal_nan, **ALL),
        x,
        layouts=["dense", "strided"],
    )


@pytest.mark.parametrize("dtype", "?bBhHiIlLfd")
@pytest.mark.parametrize("shape", [(), (0,), (1,), (70, 1001)])
def test_unique_follows_numpy(rng, dtype, shape):
    x = values_of(rng, shape, dtype).T
    equal(dspk.unique(x, device="cpu"), np.unique(x), strict=True)
    for options in ({"return_counts": True}, {"return_inverse": True}, ALL):
        all_equal(dspk.unique(x, device="cpu", **options), np.unique(x, **options))


@pytest.mark.parametrize("dtype", "bBhHiIl")
def test_unique_of_a_narrow_range(device, rng, dtype):
    options = {"return_inverse": True, "return_counts": True}
    for least in (0, np.iinfo(dtype).min, np.iinfo(dtype).max - 99):
        x = least + 3 * rng.integers(0, 34, 3000, dtype)
        all_equal(dspk.unique(x, device=device, **options), np.unique(x, **options))


@pytest.mark.parametrize("dtype", "hd")
def test_unique_slices(device, rng, dtype):
    x = rng.integers(-1, 1, (40, 2, 3)).astype(dtype)
    for axis in (0, 1, -1):
        results = dspk.unique(x, axis=axis, device=device, **ALL)
        all_equal(results, np.unique(x, axis=axis, **ALL))


def test_bad_arguments():
    with pytest.raises(ValueError, match="'side'"):
        dspk.searchsorted([1], [1], "middle")
    with pytest.raises(ValueError, match="must be a vector"):
        dspk.searchsorted([[1]], [1])
    with pytest.raises(ValueError, match="'sorter' has shape"):
        dspk.searchsorted([1, 2], [1], sorter=[0])
    with pytest.raises(NotImplementedError, match="real"):
        dspk.unique([1j])
