"""Computing with, storing into and joining arrays however they lie in memory."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dspk

TYPES = "?bHilfdFD"


class Twins:
    """The same memory in NumPy and on a device, and the same views of both."""

    def __init__(self, rng, device, shape, dtype):
        self.host = rng.integers(0, 9, shape).astype(dtype)
        self.array = dspk.asarray(self.host, device=device, copy=True)

    def views(self, key=(), axes=None):
        axes = range(self.host.ndim) if axes is None else axes
        return [a.transpose(tuple(axes))[(*key, ...)] for a in (self.host, self.array)]

    def assert_equal(self):
        assert_array_equal(self.array, self.host, strict=True)


def draw_key(rng, shape, room):
    """Slices of these lengths, forwards or backwards, within axes of `room`."""
    key = []
    for length, most in zip(shape, room, strict=True):
        step = int(rng.choice([1, 1, 1, 2])) if 2 * length <= most else 1
        span = max((length - 1) * step + 1, 0)
        start = int(rng.integers(most - span + 1))
        if length and rng.random() < 0.2:
            key.append(slice(start + span - 1, start - 1 if start else None, -step))
        else:
            key.append(slice(start, start + span, step))
    return key


def draw_views(rng, device, shape, dtype):
    axes = rng.permutation(len(shape)) if rng.random() < 0.3 else np.arange(len(shape))
    room = [n * int(rng.choice([1, 1, 1, 2])) + int(rng.random() < 0.3) for n in shape]
    twins = Twins(rng, device, [room[a] for a in np.argsort(axes)], dtype)
    return twins, *twins.views(draw_key(rng, shape, room), axes.tolist())


def draw_shape(rng):
    rank = int(rng.choice([0, 1, 1, 2, 2, 2, 3, 3, 4, 5, 8]))
    lengths = [1, 2, 2, 3] if rank > 4 else [0, 1, 1, 2, 3, 3, 5, 5, 17, 17, 40]
    return [int(n) for n in rng.choice(lengths, rank)]


def draw_broadcast(rng, shape):
    if rng.random() < 0.5:
        return shape
    return [
        n if rng.random() < 0.6 else 1 for n in shape[rng.integers(len(shape) + 1) :]
    ]


def test_random_layouts(device, rng):
    for _ in range(300):
        shape, types = draw_shape(rng), rng.choice(list(TYPES), 3)
        if rng.random() < 0.6:
            types[:] = types[0]
        _, x, a = draw_views(rng, device, draw_broadcast(rng, shape), types[0])
        _, y, b = draw_views(rng, device, draw_broadcast(rng, shape), types[1])
        twins, z, c = draw_views(rng, device, shape, types[2])
        assert_array_equal(a * b, x * y, strict=True)
        assert_array_equal(a != b, x != y, strict=True)
        assert_array_equal(dspk.where(c, a, b), np.where(z, x, y), strict=True)
        if np.can_cast(np.result_type(x, z), z.dtype, "same_kind"):
            z += x
            c += a
            twins.assert_equal()
        if y.dtype.kind != "c" or z.dtype.kind == "c":
            z[...], c[...] = y, b
            twins.assert_equal()
        z[...], c[...] = 7, 7
        twins.assert_equal()


def test_overlapping_operands(device, rng):
    for _ in range(200):
        side, rank = int(rng.choice([4, 9, 33])), int(rng.integers(1, 3))
        twins = Twins(rng, device, [side] * rank, rng.choice(list("bifD")))
        shape = [int(rng.integers(side - 2, side + 1)) for _ in range(rank)]
        (x, a), (y, b), (z, c) = (
            twins.views(
                draw_key(rng, shape, [side] * rank), rng.permutation(rank).tolist()
            )
            for _ in range(3)
        )
        np.subtract(x, y, out=z), dspk.subtract(a, b, out=c)
        x += y
        a += b
        y[...], b[...] = z.copy(), c
        z -= z[:1]
        c -= c[:1]
        twins.assert_equal()


def test_an_array_with_itself(device, rng):
    twins = Twins(rng, device, 1000, np.complex64)
    for xp, z in zip((np, dspk), twins.views(), strict=True):
        z *= z
        z[1:] = z[:-1]
        z += z[::-1]
        z.real[:] = z.imag
        z[::2] += z[1::2]
        z[:500] = z.real[:500]
        xp.negative(z, out=z)
        xp.subtract(1, z, out=z)
        bits = z.view(np.int64)
        xp.bitwise_and(bits, 1 << 30, out=z.real)
    twins.assert_equal()
    twins = Twins(rng, device, 300, np.uint8)
    for xp, x in zip((np, dspk), twins.views(), strict=True):
        xp.less(x, 4, out=x.view(bool))
        mask = x.view(bool)
        mask[mask] = False
    twins.assert_equal()


@pytest.mark.parametrize("shape", [(300_001,), (9, 40_003), (70_001, 3), (5, 301, 203)])
def test_arrays_of_several_pieces(shape, device, rng):
    x = rng.integers(-99, 99, shape).astype(np.float64)
    others = [x[..., :1], x[:1], x.astype(np.int8), np.asfortranarray(x), x[..., ::-1]]
    a = dspk.asarray(x, device=device)
    for y in others:
        b = dspk.asarray(y, device=device)
        assert_array_equal(a - b, x - y)
        expected, result = x.copy(), a.copy()
        expected[..., 1:] *= np.broadcast_to(y, shape)[..., :-1]
        result[..., 1:] *= dspk.broadcast_to(b, shape)[..., :-1]
        assert_array_equal(result, expected)


def test_a_result_lies_as_its_operands_do(device):
    x = dspk.ones((5, 7), np.float32, device)
    for result in (x.T * 2, x[:, 0] + x.T, dspk.exp(x.T), x.T.astype(np.int32)):
        assert result.strides == (4, 28)


def test_complex_numbers_that_are_aligned_only_to_their_parts():
    z = np.arange(41, dtype=np.float32)[1:].view(np.complex64)
    expected = np.where(z.real > 9, z, 1j)
    dspk.where(z.real > 9, z, 1j, out=z)
    assert_array_equal(z, expected)


@pytest.mark.subgroups
def test_every_variant_of_a_copy(check, rng):
    for dtype in "bhilD":
        x = rng.integers(0, 100, (3, 19, 37)).astype(dtype)
        check(
            lambda a, out: dspk.positive(a, out=out),
            x,
            x,
            out=x.dtype,
            layouts=["strided"],
        )
        check(
            lambda a: dspk.concat([a, a[..., ::-1]], 2),
            np.concat([x, x[..., ::-1]], 2),
            x,
        )


def test_masks(device, rng):
    twins = Twins(rng, device, (6, 5, 4), np.float32)
    rows, columns = rng.random(6) < 0.5, np.array([True, False, True, True, False])
    for x in twins.views():
        x[x > 6] = -1
        x[x == 2] += 0.5
        x[x > 99] = x[x > 99]
        x[x < 1] = np.arange(len(x[x < 1]))
        x[rows] = [1, 2, 3, 4]
        x[rows] += x[0]
        x[:, columns] *= 2
        x[1:, columns, ::2] = [[9], [8], [7]]
        x[..., x[0] > 3] = np.int8(5)
        x[x[..., 0] > 3] = [[4, 3, 2, 1]]
    twins.assert_equal()
    host, array = twins.views()
    for key in ([3, -1], (slice(1, 3), [4, 0]), (..., np.array([[1], [0]])), rows, []):
        assert_array_equal(array[key], host[key], strict=True)
    with pytest.raises(ValueError, match="chooses 3 places, but there are 2 values"):
        array[0, :, 0][columns] = [1, 2]
    for key in (columns, [6], [0.5], ([0], [0]), (0, [0]), 1.0):
        with pytest.raises(IndexError):
            array[key]
    with pytest.raises(NotImplementedError, match="not through integers"):
        array[[0]] = 1
    twins.assert_equal()


def test_joining(device, rng):
    for _ in range(60):
        shape = draw_shape(rng)[:7] or [3]
        axis = int(rng.integers(-len(shape), len(shape)))
        hosts, arrays = [], []
        for dtype in rng.choice(list(TYPES), rng.integers(1, 4)):
            shape[axis] = int(rng.integers(0, 5))
            _, host, array = draw_views(rng, device, shape, dtype)
            hosts.append(host), arrays.append(array)
        for along in (axis, None):
            expected = np.concatenate(hosts, along)
            assert_array_equal(dspk.concatenate(arrays, along), expected, strict=True)
        expected = np.stack([host, host], axis)
        assert_array_equal(dspk.stack([array, host], axis), expected, strict=True)
    x = dspk.ones((2, 3), device=device)
    for parts in ([], [x, x.T], [x, x[0]], [x[0, 0]]):
        with pytest.raises(ValueError, match=r"at least one|differ|axis"):
            dspk.concat(parts)


def test_views_and_makers(device):
    x = np.arange(24).reshape(2, 1, 3, 4)
    for name, *arguments in [
        ("broadcast_to", (5, 2, 6, 3, 4)),
        ("expand_dims", -1),
        ("squeeze", 1),
        ("flip",),
        ("flip", (0, -1)),
        ("permute_dims", (3, 0, 2, 1)),
        ("moveaxis", 0, -1),
        ("moveaxis", (0, 1), (2, 0)),
        ("matrix_transpose",),
        ("reshape", (4, -1)),
        ("zeros_like",),
        ("ones_like", np.int8),
        ("full_like", 2.5),
        ("real",),
        ("any",),
        ("all", 2),
    ]:
        result = getattr(dspk, name)(dspk.asarray(x, device=device), *arguments)
        assert result.device == device
        assert_array_equal(result, getattr(np, name)(x, *arguments), strict=True)
    empty = dspk.empty((0, 3), device=device)
    assert_array_equal(dspk.all(empty, 0), [True] * 3)
    assert not dspk.any(empty)
    assert [a.shape for a in dspk.broadcast_arrays(x, [[1], [2], [3]])] == [x.shape] * 2
    with pytest.raises(ValueError, match="must be copied"):
        dspk.reshape(dspk.asarray(x).T, -1, copy=False)
    with pytest.raises(ValueError, match="must be copied"):
        dspk.asarray(x, np.int8, copy=False)
