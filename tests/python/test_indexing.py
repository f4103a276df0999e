import numpy as np
import pytest

import dspk

equal = np.testing.assert_array_equal
VECTOR_LAYOUTS = ["dense", "strided", "reversed"]


@pytest.mark.subgroups
def test_compact_by_threshold(check, rng):
    x = rng.normal(size=40001).astype(np.float32)
    x[[0, 7, 9000, -1]] = np.inf, np.nan, 0.25, 5
    check(
        lambda x: (dspk.compact(x, above=0.25), dspk.flatnonzero(x, above=0.25)),
        (x[x > 0.25], np.flatnonzero(x > 0.25)),
        x,
        dtype=(np.float32, np.int64),
        layouts=VECTOR_LAYOUTS,
    )


def test_compact_by_mask(check, rng):
    x, mask = rng.normal(size=(4099, 3)).astype(np.float32), rng.random(4099) < 0.3
    check(
        lambda x, mask: (dspk.compact(x, mask), dspk.flatnonzero(mask)),
        (x[mask], np.flatnonzero(mask)),
        x,
        mask,
    )


@pytest.mark.parametrize("shape", [(61, 35), (5, 61, 7)])
def test_compact_by_a_whole_mask(check, rng, shape):
    x, mask = rng.normal(size=shape).astype(np.float32), rng.random(shape) < 0.1
    check(dspk.compact, x[mask], x, mask, layouts=["dense", "transposed"])


@pytest.mark.parametrize("length", [0, 1, 2, 3, 255, 256, 257, 2049])
def test_compact_keeps_none_some_or_all(device, rng, length):
    x = rng.normal(size=length).astype(np.float32)
    for above in (-np.inf, 0, np.inf):
        equal(dspk.compact(x, above=above, device=device), x[x > above], strict=True)


@pytest.mark.parametrize(
    ("values", "above"),
    [
        (np.float32([0.1, 0.2]), 0.1),
        (np.float32([0.1, 0.2]), np.float64(0.1)),
        (np.int16([-2, -1, 0]), -1.5),
        (np.int32([1, 2]), 1e30),
        ((1 << 60) + np.arange(3), (1 << 60) + 1),
    ],
)
def test_thresholds_compare_as_in_numpy(values, above):
    equal(dspk.compact(values, above=above), values[values > above], strict=True)


def test_positions_past_32_bits():
    # Pages that are only read take no memory.
    mask = np.zeros((1 << 31) + 300, bool)
    positions = [7, (1 << 31) - 1, 1 << 31, len(mask) - 1]
    mask[positions] = True
    assert dspk.flatnonzero(mask, device="cpu").tolist() == positions


def test_take(check, rng):
    x = rng.normal(size=(61, 35)).astype(np.float32)
    indices = rng.integers(-61, 61, 385)
    check(lambda x, i: dspk.take(x, i, 0), x[indices], x, indices, dtype=np.float32)


def test_transposed(check, rng):
    x = rng.normal(size=(61, 385)).astype(np.float32)
    check(dspk.transposed, x.T, x, dtype=np.float32)


@pytest.mark.parametrize("dtype", "?hLFD")
def test_every_type_moves(device, rng, dtype):
    x = rng.integers(0, 3, (4, 5, 6)).astype(dtype)
    x = x * (1 + 2j) if x.dtype.kind == "c" else x
    for axis in (None, 0, 1, -1):
        for indices in (2, [[0, -1], [3, 3]], np.int32([])):
            result = dspk.take(x, indices, axis, device=device)
            equal(result, np.take(x, indices, axis), strict=True)
    equal(dspk.transposed(x[0], device=device), x[0].T, strict=True)
    equal(dspk.compact(x, x != 0, device=device), x[x != 0], strict=True)


def test_bad_indices_and_masks(device):
    x = np.ones(5)
    for index in (5, -6, 1 << 40):
        with pytest.raises(ValueError, match=f"index {index} is out of range"):
            dspk.take(x, [0, index], device=device)
    with pytest.raises(TypeError, match="'indices' is float64"):
        dspk.take(x, [1.0], device=device)
    with pytest.raises(IndexError, match="does not fit"):
        dspk.compact(x, np.ones(4, bool), device=device)
    with pytest.raises(TypeError, match="either"):
        dspk.compact(x, device=device)


@pytest.mark.parametrize("shape", [(3, 70, 2), (70, 5, 1), (2, 70, 9)])
def test_take_along_the_middle_axis(check, rng, shape):
    x = rng.normal(size=shape).astype(np.float32)
    indices = rng.integers(-shape[1], shape[1], shape[1] - 1)
    check(lambda x, i: dspk.take(x, i, 1), x[:, indices], x, indices)


def test_take_from_a_view_of_many_axes(device, rng):
    x = rng.normal(size=(3, 4, 5, 6, 7))[1:, ::-1, ::2, 1:, 1:].transpose(2, 0, 4, 1, 3)
    for axis in range(x.ndim):
        result = dspk.take(x, [1, 0, 1], axis, device=device)
        equal(result, np.take(x, [1, 0, 1], axis), strict=True)


@pytest.mark.parametrize("above", [-40000, -32768, -0.5, 32766, 1e9])
def test_int16_is_compared_as_it_is(device, rng, above):
    x = rng.choice(np.int16([-32768, -1, 0, 32767]), 1001)
    kept = x.astype(int) > above
    equal(dspk.compact(x, above=above, device=device), x[kept], strict=True)
    equal(dspk.flatnonzero(x, above=above, device=device), np.flatnonzero(kept))
