import numpy as np
import pytest
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view

import dspk
from checking import relative_error
from signals import noise, widened

TOLERANCES = {np.float32: 1e-6, np.float64: 1e-14}


def convolved(x, taps, mode, axis):
    x, taps = widened(x), widened(taps)
    if mode == "causal":
        return scipy.signal.lfilter(taps, 1, x, axis)
    return np.apply_along_axis(scipy.signal.convolve, axis, x, taps, mode, "direct")


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_fir(check, rng, dtype):
    x, taps = rng.normal(size=(131, 19)).astype(dtype), rng.normal(size=9).astype(dtype)
    check(
        lambda x, taps: dspk.signal.fir(x, taps, "same", axis=0),
        convolved(x, taps, "same", 0),
        x,
        taps,
        tolerance=TOLERANCES[dtype],
        dtype=dtype,
    )


@pytest.mark.parametrize(
    ("types", "shape", "count"),
    [
        ("ff", (9001, 3), 7),
        ("ff", (3001, 2), 301),
        ("hf", (9001, 2), 5),
        ("Ff", (2001, 1), 33),
        ("Ff", (2001, 19), 9),
        ("FF", (2001, 3), 9),
        ("FF", (2001, 2), 301),
        ("fF", (701, 3), 4),
        ("hF", (701, 3), 4),
        ("DD", (701, 2), 12),
    ],
)
def test_few_channels_and_complex_numbers(check, rng, types, shape, count):
    x, taps = noise(rng, shape, types[0]), noise(rng, [count], types[1])
    check(
        lambda x, taps: dspk.signal.fir(x, taps, "same", axis=0),
        convolved(x, taps, "same", 0),
        x,
        taps,
        tolerance=1e-14 if "D" in types else 2e-6,
        dtype=np.result_type(x, taps),
    )


def test_any_shape_and_mode(rng):
    for _ in range(150):
        channels = rng.choice([1, 2, 3, 19, 300])
        samples = int(np.exp(rng.uniform(0, np.log(300_000 / channels))))
        count = int(np.exp(rng.uniform(0, 6)))
        x = noise(rng, (samples, channels), rng.choice(list("fdFh")))
        x = x.copy(rng.choice(["C", "F"]))[:: rng.choice([1, 1, -2])]
        taps = noise(rng, [count], rng.choice(list("fdD")))
        mode = rng.choice(["full", "same", "valid"])
        y = dspk.signal.fir(x, taps, mode, 0, device="cpu")
        expected = scipy.signal.fftconvolve(widened(x), widened(taps)[:, None], mode, 0)
        assert relative_error(y, expected) < 1e-5, (x.shape, x.strides, count, mode)


@pytest.mark.parametrize(("dtype", "count"), [("f", 5), ("F", 5), ("F", 201)])
def test_nan_stays_in_its_windows(check, rng, dtype, count):
    x, taps = noise(rng, (4000, 3), dtype), noise(rng, [count], dtype)
    x[-1, 0] = x[0, 2] = np.nan
    expected = np.isnan(convolved(x, taps, "full", 0))
    check(
        lambda x: dspk.signal.fir(x, taps, axis=0),
        lambda y: np.testing.assert_array_equal(np.isnan(y), expected),
        x,
        layouts=["dense", "transposed"],
    )


@pytest.mark.parametrize("mode", ["full", "valid", "same", "causal"])
@pytest.mark.parametrize(("samples", "count"), [(9001, 7001), (2500, 9001)])
def test_long_direct_filters_are_summed_in_parts(device, rng, samples, count, mode):
    x, taps = rng.random((2, samples), np.float32) + 1, np.full(count, 0.1)
    y = dspk.signal.fir(x, taps, mode, device=device)
    assert y.dtype == np.float32
    assert relative_error(y, convolved(x, taps, mode, 1)) < 2e-5


def test_gains_with_complex_taps(device, rng):
    x, taps, gain = noise(rng, (3, 90), "h"), noise(rng, [7], "F"), rng.random(3)
    y = dspk.signal.fir(x, taps, gain=gain, device=device)
    assert y.dtype == np.complex64
    assert relative_error(y, convolved(x * gain[:, None], taps, "full", 1)) < 1e-6


@pytest.mark.parametrize("types", ["Ff", "fF"])
def test_complex_bank(check, rng, types):
    x, taps = noise(rng, (90, 21), types[0]), noise(rng, (6, 11), types[1])
    check(
        lambda x: dspk.signal.fir_bank(x, taps, axis=0),
        np.stack([convolved(x, row, "full", 0) for row in taps]),
        x,
        tolerance=1e-6,
        dtype=np.complex64,
    )


@pytest.mark.parametrize("samples", [200, 9001])
def test_complex_delay_is_that_of_the_parts(check, rng, samples):
    x, delays = noise(rng, (3, samples), "F"), [0.25, -1.5, -1.5]
    # So many channels are filtered together, and three long ones apart.
    parts = np.stack([x.real, x.imag, x.real]).astype(float)
    real, imaginary, _ = dspk.signal.fractional_delay(parts, [delays] * 3, device="cpu")
    check(
        lambda x: dspk.signal.fractional_delay(x, delays),
        real + 1j * imaginary,
        x,
        tolerance=1e-6,
        dtype=np.complex64,
    )


def test_fir_scales_raw_samples(check, rng):
    x = rng.integers(-3000, 3000, (3, 70, 5), np.int16)
    taps, gain = rng.normal(size=6).astype(np.float32), rng.uniform(1, 2, (3, 5))
    check(
        lambda x, taps, gain: dspk.signal.fir(x, taps, axis=1, gain=gain),
        convolved(x * gain[:, None], taps, "full", 1),
        x,
        taps,
        gain,
        tolerance=1e-6,
        dtype=np.float32,
        layouts=["dense", "transposed"],
    )


def test_fir_bank(check, rng):
    x, taps = rng.normal(size=(7, 90)).astype(np.float32), rng.normal(size=(6, 11))
    check(
        lambda x: dspk.signal.fir_bank(x, taps, "valid"),
        np.stack([convolved(x, row, "valid", -1) for row in taps]),
        x,
        tolerance=1e-6,
    )


@pytest.mark.parametrize("window", [17, 701])
def test_moving_power(check, rng, window):
    z = rng.normal(size=(window + 183, 10)).astype(np.float32).view(np.complex64)
    windows = sliding_window_view(np.abs(z.astype(complex)) ** 2, window, axis=0)
    check(
        lambda z: dspk.signal.moving_power(z, window, axis=0),
        windows.mean(-1),
        z,
        tolerance=1e-6,
        dtype=np.float32,
    )


def test_lfilter_matches_scipy_on_any_array(rng):
    for _ in range(150):
        shape = rng.integers(1, 12, rng.integers(1, 5))
        dtype = rng.choice(["f4", "f8", ">f4", "i2", "u1", "i8"])
        x = rng.uniform(0, 100, shape).astype(dtype)
        x = x.transpose(rng.permutation(x.ndim))
        x = x[tuple(slice(None, None, rng.choice([1, 1, 2, -1])) for _ in shape)]
        b, axis = rng.normal(size=rng.integers(1, 9)), rng.integers(-x.ndim, x.ndim)

        y = dspk.signal.lfilter(b, [2.0], x, axis)
        expected = scipy.signal.lfilter(b, [2.0], x.astype(float), axis)
        assert y.dtype == (np.float32 if "f4" in dtype else np.float64)
        error = 100 * np.abs(b).sum() * 4 * np.finfo(y.dtype).eps
        np.testing.assert_allclose(y, expected, rtol=0, atol=error)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: dspk.signal.lfilter([1], 0, x), ValueError, "'a'"),
        (lambda x: dspk.signal.fir(x, []), ValueError, "at least one tap"),
        (lambda x: dspk.signal.fir(x, [1], "wrap"), ValueError, "'mode'"),
        (lambda x: dspk.signal.fir(x, [1], axis=1), np.exceptions.AxisError, "axis 1"),
        (lambda x: dspk.signal.fir(x, [1], gain=2), ValueError, "'gain'"),
        (lambda x: dspk.signal.fir(x, [1], device="tpu"), ValueError, "tpu"),
        (lambda x: dspk.signal.moving_power(x, 0), ValueError, "window"),
    ],
)
def test_bad_calls_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones(5))
