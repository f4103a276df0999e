import numpy as np
import pytest
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view

import dspk

TOLERANCES = {np.float32: 1e-6, np.float64: 1e-14}


def convolved(x, taps, mode, axis):
    x, taps = x.astype(np.float64), taps.astype(np.float64)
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
    x, taps = rng.normal(size=(7, 90)).astype(np.float32), rng.normal(size=(3, 11))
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
        (lambda x: dspk.signal.lfilter([1], [1, 2], x), NotImplementedError, "sosfilt"),
        (lambda x: dspk.signal.lfilter([1], 0, x), ValueError, "'a'"),
        (lambda x: dspk.signal.lfilter([1], 1, x, zi=[]), NotImplementedError, "zi"),
        (lambda x: dspk.signal.fir(x, []), ValueError, "at least one tap"),
        (lambda x: dspk.signal.fir(x, [1j]), NotImplementedError, "real"),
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
