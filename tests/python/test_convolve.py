import numpy as np
import pytest
import scipy.signal

import dspk


def reference(x, taps, mode):
    x, taps = (a.astype(np.result_type(a, np.float64)) for a in (x, taps))
    full = scipy.signal.fftconvolve(x, np.atleast_2d(taps), axes=-1)
    samples, count = x.shape[-1], taps.shape[-1]
    first, length = {
        "full": (0, samples + count - 1),
        "valid": (min(samples, count) - 1, abs(samples - count) + 1),
        "same": ((count - 1) // 2, samples),
        "causal": (0, samples),
    }[mode]
    return full[..., first : first + length]


@pytest.mark.parametrize(
    ("samples", "count", "mode"),
    [
        (1, 1, "full"),
        (5000, 61, "same"),
        (5000, 513, "valid"),
        (5000, 514, "causal"),
        (9001, 4097, "full"),
        (300, 2500, "valid"),
        (300, 2500, "same"),
    ],
)
def test_overlap_save(check, rng, samples, count, mode):
    x = rng.standard_normal((3, samples), np.float32)
    taps = rng.standard_normal(count, np.float32)
    check(
        lambda x, taps: dspk.signal.fir(x, taps, mode, method="fft"),
        reference(x, taps, mode),
        x,
        taps,
        tolerance=1e-6,
        dtype=np.float32,
    )


def test_overlap_save_in_double_precision(check, rng):
    x, taps = rng.standard_normal((2, 5000)), rng.standard_normal(700)
    check(
        lambda x, taps: dspk.signal.fir(x, taps, method="fft"),
        reference(x, taps, "full"),
        x,
        taps,
        tolerance=1e-14,
        layouts=["dense"],
    )


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_counts_with_gains(check, rng, dtype):
    x = rng.integers(0, 32768, (19, 3000)).astype(dtype)
    gain, taps = rng.random(19, np.float32), rng.standard_normal(300, np.float32)
    check(
        lambda x, taps, gain: dspk.signal.fir(x, taps, gain=gain, method="auto"),
        reference(x * gain.astype(np.float64)[:, None], taps, "full"),
        x,
        taps,
        gain,
        tolerance=2e-6,
        dtype=np.float32,
        layouts=["transposed"],
    )


@pytest.mark.parametrize("shape", [(1, 1_200_000), (37, 70_000)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_many_pieces_and_batches(rng, shape, order):
    x = rng.integers(-500, 500, shape).astype(np.int16, order)
    gain = rng.random(shape[0], np.float32)
    taps = rng.standard_normal(3000, np.float32)
    expected = reference(x * gain.astype(np.float64)[:, None], taps, "same")
    result = dspk.signal.fir(x, taps, "same", gain=gain, method="fft", device="cpu")
    assert np.abs(result - expected).max() <= 1e-6 * np.abs(expected).max()


def test_channels_do_not_mix(check, rng):
    x = rng.standard_normal((3, 3000), np.float32)
    x[0, 100], x[2] = np.nan, 1e30
    taps = rng.standard_normal(200, np.float32)
    check(
        lambda x, taps: dspk.signal.fir(x, taps, method="fft")[1:2],
        reference(x[1:2], taps, "full"),
        x,
        taps,
        tolerance=1e-6,
        layouts=["dense"],
    )


@pytest.mark.parametrize("mode", ["full", "valid", "same"])
@pytest.mark.parametrize(
    ("types", "first", "second", "axes"),
    [
        ("ff", (300,), (61,), None),
        ("ff", (300, 3), (62, 1), None),
        ("ff", (2, 200, 3), (2, 50, 1), 1),
        ("ff", (1, 200), (4, 50), [-1]),
        ("FF", (3, 200), (1, 50), 1),
        ("fF", (3, 50), (1, 200), 1),
        ("Ff", (200, 3), (57, 3), 0),
    ],
)
def test_fftconvolve(check, rng, mode, types, first, second, axes):
    def noise(shape, char):
        real, imaginary = rng.standard_normal((2, *shape))
        return (real + 1j * imaginary if char == "F" else real).astype(char)

    a, b = map(noise, (first, second), types)
    wide = (each.astype(np.result_type(each, np.float64)) for each in (a, b))
    check(
        lambda a, b: dspk.signal.fftconvolve(a, b, mode, axes),
        scipy.signal.fftconvolve(*wide, mode, axes),
        a,
        b,
        tolerance=1e-6,
        dtype=np.result_type(a, b),
        layouts=["dense", "transposed"],
    )


def test_very_long_filter(rng):
    x, taps = rng.standard_normal(100_000), rng.standard_normal(70_000)
    expected = scipy.signal.oaconvolve(x, taps, "valid")
    result = dspk.signal.oaconvolve(x, taps, "valid", device="cpu")
    assert np.abs(result - expected).max() <= 1e-14 * np.abs(expected).max()


@pytest.mark.parametrize(
    ("first", "second", "axes", "error", "message"),
    [
        ((4, 4), (2, 2), None, NotImplementedError, "one axis"),
        ((4, 4), (2,), None, ValueError, "equally many"),
        ((4, 4), (2, 2), 0, ValueError, "differ along axis 1"),
        ((4, 4), (2, 1), [0, 0], ValueError, "distinct"),
        ((4,), (0,), None, ValueError, "at least one tap"),
    ],
)
def test_refusals(first, second, axes, error, message):
    with pytest.raises(error, match=message):
        dspk.signal.fftconvolve(np.ones(first), np.ones(second), axes=axes)
