"""dspk.Array, and the layer between a caller's arrays and the library."""

import gc
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dspk
from dspk._axes import Channels
from dspk._call import Call, require

pytestmark = pytest.mark.quick


def scrambled(rng, dtype=np.float32):
    """An array with up to four axes, in any order and with any strides."""
    shape = rng.integers(rng.random() > 0.1, 7, rng.integers(1, 5))
    array = rng.uniform(0, 100, shape).astype(dtype)
    array = array.transpose(rng.permutation(array.ndim))
    return array[tuple(slice(None, None, rng.choice([1, 1, 2, -1])) for _ in shape)]


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLqQfdFD", ">f4", ">i2"])
def test_arrays_come_back_unchanged(device, rng, dtype):
    for _ in range(5):
        x = scrambled(rng, dtype)
        array = dspk.asarray(x, device=device)
        assert (array.shape, array.size, array.device) == (x.shape, x.size, device)
        assert array.dtype == x.dtype.newbyteorder("=")
        assert_array_equal(array.numpy(), x)


@pytest.mark.parametrize(("source", "target"), ["df", "id", "fF", "DF", "Bf", "fi"])
def test_types_are_converted(check, rng, source, target):
    x = rng.uniform(0, 250, (3, 151, 149))
    x = (x + 1j * x[::-1] if source == "D" else x).astype(source)
    check(
        lambda x: dspk.asarray(x, target),
        x.astype(target),
        x,
        dtype=target,
        layouts=["transposed", "strided"],
    )


def test_small_arrays_are_converted(device):
    for x in (np.array(2.5), np.ones((0, 3)), np.arange(3.0)):
        converted = dspk.asarray(dspk.asarray(x, device=device), np.float32)
        assert_array_equal(converted, x.astype(np.float32), strict=True)


def test_indexing_is_numpys(rng):
    def item(length):
        if length and rng.random() < 0.25:
            return int(rng.integers(-length, length))
        ends = [None, *range(-8, 9)]
        return slice(rng.choice(ends), rng.choice(ends), rng.choice([1, 2, 5, -1, -3]))

    for _ in range(500):
        x = scrambled(rng)
        key = [item(length) for length in x.shape]
        if rng.random() < 0.5:
            key[: rng.integers(len(key) + 1)] = [...]
        if rng.random() < 0.5:
            key.insert(rng.integers(len(key) + 1), None)
        key = tuple(key)
        assert_array_equal(dspk.asarray(x)[key].numpy(), x[key], strict=True)


def test_reshape_copies_only_when_numpy_does(rng):
    for _ in range(500):
        x = scrambled(rng)
        shape, rest = [], max(x.size, 1)
        for _ in range(rng.integers(4)):
            shape.append(rng.choice([n for n in range(1, rest + 1) if rest % n == 0]))
            rest //= shape[-1]
        result, expected = dspk.asarray(x).reshape(*shape, -1), x.reshape(*shape, -1)
        assert_array_equal(result.numpy(), expected, strict=True)
        assert np.shares_memory(result.numpy(), x) == np.shares_memory(expected, x)


def test_views_on_a_device(device, rng):
    z = rng.normal(size=(4, 5, 12)).view(complex)
    array = dspk.asarray(z, device=device)
    assert array.strides == z.strides
    assert_array_equal(
        array.transpose(1, -1, 0)[::-2].imag, z.transpose(1, 2, 0)[::-2].imag
    )
    assert_array_equal(array.T.real.reshape(-1), z.T.real.reshape(-1))
    assert_array_equal(array.real.view(np.int64), z.real.view(np.int64))
    assert_array_equal([row.numpy() for row in array], z)
    assert_array_equal(dspk.zeros((2, 3), np.int16, device), np.zeros((2, 3), np.int16))
    assert not dspk.zeros(1, device=device)

    restored = pickle.loads(pickle.dumps(array[1:, ::-1]))
    assert restored.device == device
    assert_array_equal(restored, z[1:, ::-1])


def test_channels_flatten_and_restore_any_axis(rng):
    for _ in range(300):
        x = scrambled(rng)
        axis = rng.integers(-x.ndim, x.ndim)
        channels = Channels(dspk.asarray(x), axis)
        matrix = channels.matrix.numpy()
        sums = dspk.asarray(np.stack([matrix.cumsum(0), matrix]))
        assert_array_equal(channels.restore(sums), [x.cumsum(axis), x])
        assert_array_equal(channels.restore(sums[0]), x.cumsum(axis))
        peaks = dspk.asarray(matrix.max(0, initial=0))
        for keep in (False, True):
            expected = x.max(axis, initial=0, keepdims=keep)
            assert_array_equal(
                channels.restore_reduced(peaks, keep), expected, strict=True
            )


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axis", [0, -1])
def test_dense_arrays_flatten_without_a_copy(order, axis):
    x = np.zeros((3, 4, 5, 6), order=order)
    assert np.shares_memory(Channels(dspk.asarray(x), axis).matrix.numpy(), x)


def test_memory_is_shared_and_kept_alive():
    x = np.arange(1000.0)
    array = dspk.asarray(x, device="cpu")[::-1]
    assert np.shares_memory(np.from_dlpack(array), x)
    assert not np.shares_memory(np.array(array), x)
    y = dspk.signal.fir(x, [2.0])
    del x
    gc.collect()
    others = [dspk.signal.fir(np.zeros(1000), [1.0]) for _ in range(4)]
    assert not np.any(others)
    assert_array_equal(array, np.arange(1000.0)[::-1])
    assert_array_equal(y, np.arange(0.0, 2000, 2))


def test_read_only_arrays_stay_so():
    x = np.broadcast_to(np.float32(3), (4, 5))
    assert not dspk.asarray(x, device="cpu").T.numpy().flags.writeable
    assert_array_equal(dspk.signal.fir(x, [2]), 2 * x)


def test_unaligned_arrays_and_lists_are_read(rng):
    packed = np.zeros(9, [("flag", "u1"), ("value", "f4")])
    padded = np.zeros(9, [("scale", "f4"), ("value", "c8")])
    for records in (packed, padded):
        records["value"] = rng.normal(size=9)
        assert_array_equal(dspk.asarray(records["value"]), records["value"])
    assert_array_equal(dspk.signal.fir([1, 2], (1, 1)), [1.0, 3.0, 2.0], strict=True)


def test_results_are_of_the_kind_that_was_passed(device):
    x = np.arange(4, dtype=np.float32)
    from_numpy = dspk.signal.fir(x, [1, 1], device=device)
    assert type(from_numpy) is np.ndarray
    resident = dspk.signal.fir(dspk.asarray(x, device=device), [1, 1])
    assert (type(resident), resident.device) == (dspk.Array, device)
    moved = dspk.signal.fir(dspk.asarray(x, device=device), [1, 1], device="cpu")
    assert moved.device == "cpu"
    for result in (from_numpy, resident, moved):
        assert_array_equal(result, [0, 1, 3, 5, 3])


def test_any_dlpack_producer_is_read_in_place():
    class Producer:
        values = np.arange(5.0)
        __dlpack__, __dlpack_device__ = values.__dlpack__, values.__dlpack_device__

    assert np.shares_memory(dspk.asarray(Producer(), device="cpu"), Producer.values)
    assert_array_equal(dspk.signal.fir(Producer(), [2]), 2 * Producer.values)


def doubled(x, out, device=None):
    call = Call(device, x)
    data = call.place(call.arrays[0])
    target = call.output(out, data.shape, data.dtype)
    call.stream.copy(dspk.signal.fir(data, [2]), target)
    return call.result(target, out)


def test_out_is_filled_wherever_it_lies(check, device, rng):
    x = rng.normal(size=(3, 10)).astype(np.float32)
    check(doubled, 2 * x, x, out=np.float32, layouts=["dense", "reversed"])
    for out in (np.empty_like(x), dspk.empty(x.shape, x.dtype, device)):
        for where in (device, "cpu"):
            assert doubled(x, out, where) is out
            assert_array_equal(out, 2 * x)
    expected = 2 * x
    assert_array_equal(doubled(x, x[::-1], device), expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: a[3], IndexError, "index 3"),
        (lambda a: a[0, 0, 0], IndexError, "too many"),
        (lambda a: a[[0], [1]], IndexError, "integers, slices"),
        (lambda a: a[True], IndexError, "integers, slices"),
        (lambda a: a[::0], ValueError, "zero"),
        (lambda a: a.reshape(5, -1), ValueError, "cannot take"),
        (lambda a: a.reshape(-1, -1), ValueError, "negative"),
        (lambda a: a.transpose(0, 0), ValueError, "once"),
        (lambda a: a.view(np.int8), ValueError, "same size"),
        (lambda a: a.imag, TypeError, "not complex"),
        (lambda a: dspk.asarray(np.ones(2, np.float16)), TypeError, "float16"),
        (lambda a: dspk.asarray(["one"]), TypeError, "<U3"),
        (lambda a: dspk.asarray(np.ma.ones(2)), TypeError, "mask"),
        (lambda a: dspk.asarray(np.ones([1] * 9)), ValueError, "8 axes"),
        (lambda a: dspk.empty(2, np.float16), TypeError, "float16"),
        (lambda a: dspk.empty(1 << 55), MemoryError, "out of memory"),
        (lambda a: doubled(a, np.empty((4, 3))), ValueError, "'out'"),
        (lambda a: doubled(a, np.empty((3, 4), ">f8")), ValueError, "byte-swapped"),
        (lambda a: doubled(a, np.broadcast_to(0.0, (3, 4))), ValueError, "read-only"),
        (lambda a: require("f", order=("x", None)), NotImplementedError, "order=None"),
        (lambda a: dspk.set_tuning_mode("fast"), ValueError, "on, cached or off"),
        (lambda a: dspk.set_thread_limit(0), ValueError, "at least 1"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(dspk.zeros((3, 4)))
