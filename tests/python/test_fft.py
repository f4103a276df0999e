import numpy as np
import pytest
import scipy.fft

import dspk
from checking import relative_error

TOLERANCES = {np.float32: 1e-6, np.float64: 1e-14}


def noise(rng, shape, real, is_complex=True):
    values = rng.standard_normal(shape).astype(real)
    return values + 1j * noise(rng, shape, real, False) if is_complex else values


def check_transform(check, name, x, layouts=("dense",), **options):
    wide = x.astype(np.result_type(x, np.float64))
    check(
        lambda x: getattr(dspk.fft, name)(x, **options),
        getattr(scipy.fft, name)(wide, **options),
        x,
        tolerance=TOLERANCES[np.finfo(x.dtype).dtype.type],
        dtype=getattr(scipy.fft, name)(x, **options).dtype,
        layouts=layouts,
    )


@pytest.mark.parametrize("length", [256, 512, 1024, 2048, 4096])
def test_powers_of_two(check, rng, length):
    x = noise(rng, (3, length), np.float32)
    check_transform(check, "fft", x)
    check_transform(check, "ifft", x)
    check_transform(check, "rfft", noise(rng, (3, 2 * length), np.float32, False))


@pytest.mark.parametrize("real", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [1, 17, 32])
@pytest.mark.parametrize("length", [8, 2 * 7 * 11, 13 * 16, 3 * 5 * 49, 2 * 1009])
def test_every_radix_in_either_tile(check, rng, real, rows, length):
    z, x = noise(rng, (rows, length), real), noise(rng, (rows, length), real, False)
    check_transform(check, "ifft", z)
    check_transform(check, "irfft", z, n=length)
    for name in ("fft", "ifft", "rfft"):
        check_transform(check, name, x)


@pytest.mark.subgroups
def test_tiles_and_trips(check, rng):
    check_transform(check, "fft", noise(rng, (19, 48), np.float32))
    check_transform(check, "fft", noise(rng, (1, 6000), np.float32))


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.parametrize("length", [44_100, 3**9, 40_009, 2 * 20_011])
def test_longer_than_a_tile(check, rng, name, length):
    x = noise(rng, (2, length), np.float32, name == "irfft")
    check_transform(check, name, x, n=length)


@pytest.mark.parametrize("shape", [(60, 9), (6000, 32), (2, 100, 17)])
def test_columns(check, rng, shape):
    check_transform(check, "ifft", noise(rng, shape, np.float32), axis=-2)


def test_three_trips(rng, device):
    x = noise(rng, 1 << 24, np.float32)
    expected = scipy.fft.fft(x.astype(complex))
    error = np.abs(dspk.fft.fft(x, device=device) - expected).max()
    assert error <= 1e-6 * np.abs(expected).max()


@pytest.mark.parametrize("kind", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize(
    ("suffix", "options"),
    [
        ("2", {}),
        ("n", {"norm": "ortho"}),
        ("n", {"s": (5, 20), "axes": (3, 0)}),
        ("n", {"s": (-1, 7, 4)}),
    ],
)
def test_several_axes(check, rng, kind, suffix, options):
    x = noise(rng, (6, 3, 10, 9), np.float32, kind != "rfft")
    check_transform(check, kind + suffix, x, ("dense", "strided"), **options)


def test_rows_in_the_gaps_of_the_input(rng):
    """The kernels see rows as all the memory between them."""
    x = noise(rng, (20, 100), np.float64)[::-2, 3:63]
    np.testing.assert_allclose(dspk.fft.fft(x), scipy.fft.fft(x), atol=1e-12)


def test_more_lengths_than_are_kept(rng):
    for length in range(1, 700):
        x = noise(rng, length, np.float64)
        np.testing.assert_allclose(dspk.fft.fft(x), scipy.fft.fft(x), atol=1e-11)


@pytest.mark.parametrize("workers", [1, 2, -1])
def test_workers_change_no_result_and_no_limit(rng, workers):
    x, limit = noise(rng, (64, 600), np.float32), dspk.thread_limit()
    assert np.array_equal(dspk.fft.fft(x, workers=workers), dspk.fft.fft(x))
    assert dspk.thread_limit() == limit


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize("length", [1, 2, 3, 16, 61, 420, 510, 512, 8192])
def test_lengths_and_layouts(check, rng, name, length):
    bins = length // 2 + 1 if name == "irfft" else length
    x = noise(rng, (19, bins), np.float32, name != "rfft")
    layouts = ("dense", "transposed", "strided", "reversed")
    check_transform(check, name, x, layouts, n=length)


@pytest.mark.parametrize("length", [61, 420, 1024, 4096])
def test_double_precision(check, rng, length):
    check_transform(check, "fft", noise(rng, (2, length), np.float64))


def test_real_in_double_precision(check, rng):
    check_transform(check, "rfft", noise(rng, (2, 420), np.float64, False))
    check_transform(check, "irfft", noise(rng, (2, 211), np.float64))


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize("n", [None, 15, 24, 70])
def test_cutting_padding_and_norms(check, rng, name, norm, n):
    x = noise(rng, (2, 25, 3), np.float32, name in ("ifft", "irfft"))
    check_transform(check, name, x, n=n, axis=1, norm=norm)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.parametrize(
    "shape", [(1 << 18, 1), (100_003, 1), (1000, 385), (1024, 385)]
)
def test_large(rng, name, shape):
    """Many batches, and a chirp whose squares pass 32 bits."""
    x = noise(rng, shape, np.float32, name != "rfft")
    wide = x.astype(np.result_type(x, np.float64))
    expected = getattr(scipy.fft, name)(wide, len(x), 0)
    result = getattr(dspk.fft, name)(x, len(x), 0, device="cpu")
    assert np.abs(result - expected).max() <= 1e-6 * np.abs(expected).max()


def test_random_calls(rng):
    for _ in range(200):
        name = rng.choice(["fft", "ifft", "rfft", "irfft"])
        shape = rng.integers(2, 40, rng.integers(1, 4))
        dtype = np.dtype(rng.choice(list("hHfd" if name == "rfft" else "hHfdFD")))
        x = np.abs(100 * noise(rng, shape, np.float64)).astype(dtype)
        x = x.transpose(rng.permutation(x.ndim))[:: rng.choice([1, -1])]
        n = rng.choice([None, int(rng.integers(1, 300))])
        axis = rng.integers(-x.ndim, x.ndim)
        wide = x.astype(np.result_type(x, np.float64))
        expected = getattr(scipy.fft, name)(wide, n, axis)
        result = getattr(dspk.fft, name)(x, n, axis, device="cpu")
        assert result.dtype == getattr(scipy.fft, name)(x, n, axis).dtype
        tolerance = TOLERANCES[np.finfo(result.dtype).dtype.type]
        assert np.abs(result - expected).max() <= tolerance * np.abs(expected).max()


@pytest.mark.parametrize("length", [61, 420, 512])
def test_nan_stays_in_its_row(check, rng, length):
    x = noise(rng, (3, length), np.float32, False)
    x[1, 7] = np.nan
    expected = scipy.fft.rfft(x[::2].astype(np.float64))
    check(lambda x: dspk.fft.rfft(x)[::2], expected, x, tolerance=1e-6)


def test_no_rows_or_no_samples(device):
    assert dspk.fft.rfft(np.ones((0, 8), np.float32), device=device).shape == (0, 5)
    padded = dspk.fft.fft(np.ones((2, 0), np.float32), 4, device=device)
    assert np.array_equal(padded, np.zeros((2, 4)))


@pytest.mark.parametrize(
    ("name", "x", "options", "error", "message"),
    [
        ("fft", np.ones(0), {}, ValueError, "0 points"),
        ("fft", np.ones(4), {"n": -1}, ValueError, "-1 points"),
        ("fft", np.ones(4), {"n": 1 << 62}, ValueError, "points"),
        ("irfft", np.ones(1), {}, ValueError, "0 points"),
        ("fft", np.ones(4), {"norm": "unit"}, ValueError, "norm"),
        ("fft", np.ones(4), {"axis": 1}, IndexError, "axis"),
        ("fft", np.ones(4), {"workers": 0}, ValueError, "workers"),
        ("fftn", np.ones((4, 4)), {"axes": (0, -2)}, ValueError, "twice"),
        ("fftn", np.ones((4, 4)), {"s": (2,), "axes": (0, 1)}, ValueError, "lengths"),
        ("rfftn", np.ones(4), {"axes": ()}, ValueError, "no axis"),
        ("rfft", np.ones(4, complex), {}, TypeError, "real"),
    ],
)
def test_refusals(name, x, options, error, message):
    with pytest.raises(error, match=message):
        getattr(dspk.fft, name)(x, **options)


@pytest.mark.parametrize("name", ["fftn", "ifftn"])
@pytest.mark.parametrize(
    ("shape", "order", "options"),
    [
        ((2050, 3001), "C", {}),
        ((3001, 2050), "F", {"s": (3000, 2100), "axes": (0, 1)}),
        ((183, 190, 181), "C", {"norm": "ortho"}),
        ((2, 1500, 2001), "C", {"axes": (1, 0)}),
    ],
)
def test_half_of_a_large_real_arrays_spectrum_is_mirrored(
    device, rng, name, shape, order, options
):
    x = np.asarray(rng.standard_normal(shape, np.float32), order=order)
    y = getattr(dspk.fft, name)(x, **options, device=device)
    assert (
        relative_error(y, getattr(scipy.fft, name)(x.astype(float), **options)) < 2e-6
    )


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft", "dct"])
@pytest.mark.parametrize("shape", [(21, 130, 2), (1, 131, 3), (9, 100, 3)], ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_batches_of_a_few_alternating_channels(check, rng, name, shape, dtype):
    x = rng.standard_normal(shape, dtype)
    check(
        lambda x: getattr(dspk.fft, name)(x, axis=1),
        getattr(scipy.fft, name)(x.astype(np.float64), axis=1),
        x,
        tolerance=2e-6 if dtype is np.float32 else 1e-13,
    )


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("pitch", [400, 401])
def test_pairs_of_channels_at_any_address(device, rng, first, pitch):
    rows = rng.standard_normal((5, pitch), np.float32)
    x = rows[:, first : first + 300].reshape(5, 150, 2)
    assert np.shares_memory(x, rows)
    wanted = scipy.fft.dct(x.astype(np.float64), axis=1)
    np.testing.assert_allclose(
        dspk.fft.dct(x, axis=1, device=device), wanted, atol=1e-4
    )
