import numpy as np
import pytest
import scipy.signal

from checking import relative_error
from dspk import signal

MODES = ["interp", "mirror", "constant", "nearest", "wrap"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("window", "order", "deriv"), [(11, 3, 0), (8, 4, 2)])
def test_savgol_filter(check, rng, mode, window, order, deriv):
    x = rng.normal(size=(61, 5)).astype(np.float32)
    arguments = window, order, deriv, 0.3, 0, mode, 2.5
    check(
        lambda x: signal.savgol_filter(x, *arguments),
        scipy.signal.savgol_filter(x.astype(float), *arguments),
        x,
        tolerance=2e-6,
        dtype=np.float32,
        layouts=["dense", "transposed"],
    )


@pytest.mark.parametrize("mode", MODES)
def test_savgol_filter_of_short_integer_and_complex_signals(device, rng, mode):
    for length in (7, 8) if mode == "interp" else (1, 2, 3, 8):
        re, im = rng.integers(-99, 99, (2, 3, length), np.int16)
        for window in (1, 2, 7):
            options = {"window_length": window, "polyorder": window // 3, "mode": mode}
            real = scipy.signal.savgol_filter(re, **options, cval=4)
            both = real + 1j * scipy.signal.savgol_filter(im, **options)
            for x, wanted in (re, real), (re + 1j * im, both):
                y = signal.savgol_filter(x, **options, cval=4, device=device)
                assert relative_error(y, wanted) < 1e-13


def test_savgol_filter_keeps_polynomials_in_long_windows(device):
    t = np.linspace(-1, 1, 6001)
    curve = np.polynomial.Chebyshev.basis(9)
    y = signal.savgol_filter(curve(t), 2001, 9, 1, t[1] - t[0], device=device)
    assert relative_error(y, curve.deriv()(t)) < 1e-12


def test_a_derivative_beside_an_offset(device, rng):
    x = rng.normal(32000, size=(2, 500)).astype(np.float32)
    wanted = scipy.signal.savgol_filter(x.astype(float) - 32000, 31, 3, 1)
    assert (
        relative_error(signal.savgol_filter(x, 31, 3, 1, device=device), wanted) < 1e-5
    )


@pytest.mark.parametrize("use", ["conv", "dot"])
@pytest.mark.parametrize("pos", [None, 0, 4.25])
def test_savgol_coeffs(use, pos):
    for fit in (5, 4, 0), (6, 2, 1), (21, 4, 3), (7, 1, 2):
        taps = signal.savgol_coeffs(*fit, -0.5, pos, use)
        wanted = scipy.signal.savgol_coeffs(*fit, -0.5, pos, use)
        np.testing.assert_allclose(taps, wanted, atol=1e-10)


@pytest.mark.parametrize(
    "options", [{}, {"type": "constant"}, {"bp": [700, 3, 4, 700, 9001]}], ids=str
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
def test_detrend(check, rng, options, dtype):
    x = rng.normal(size=(9001, 3)) + 3e4 + np.arange(9001)[:, None] * [0, 1, -9]
    x = (x * (1 + 2j) if dtype is np.complex64 else x).astype(dtype)
    check(
        lambda x: signal.detrend(x, 0, **options),
        scipy.signal.detrend(x.astype(np.result_type(x, float)), 0, **options),
        x,
        tolerance=1e-9 if dtype is np.float64 else 1e-6,
        dtype=dtype,
    )


@pytest.mark.parametrize("samples", [1, 2, 9])
@pytest.mark.parametrize("channels", [1, 2, 4, 5])
@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_detrend_of_few_samples_and_channels(device, rng, samples, channels, dtype):
    x = rng.normal(size=(samples, channels)).astype(dtype)
    y = signal.detrend(x, 0, "constant", device=device)
    np.testing.assert_allclose(y, x - x.mean(0), atol=1e-14)


def test_detrend_in_place_and_of_integers(device, rng):
    counts = rng.integers(-99, 99, (4, 30, 5), np.int16)
    wanted = scipy.signal.detrend(counts, 1)
    assert relative_error(signal.detrend(counts, 1, device=device), wanted) < 1e-14
    x = counts.astype(float)
    assert signal.detrend(x, 1, overwrite_data=True, device=device) is x
    assert relative_error(x, wanted) < 1e-14


def test_a_nan_stays_between_its_breakpoints(device):
    y = signal.detrend([1, 2, 3, np.nan, 5, 4, 4, 4], bp=[3, 5], device=device)
    np.testing.assert_array_equal(y, [0, 0, 0, np.nan, np.nan, 0, 0, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: signal.savgol_filter(x, 3, 3), "polyorder"),
        (lambda x: signal.savgol_filter(x, 11, 3), "size of x"),
        (lambda x: signal.savgol_filter(x, 5, 3, -1), "negative"),
        (lambda x: signal.savgol_filter(x, 5, 3, 1, 0), "0 apart"),
        (lambda x: signal.savgol_filter(x, 5, 3, mode="odd"), "mode"),
        (lambda x: signal.savgol_coeffs(5, 3, pos=5), "pos"),
        (lambda x: signal.detrend(x, bp=10), "breakpoint"),
        (lambda x: signal.detrend(x, type="cubic"), "type"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones(9))


def test_a_complex_constant_is_refused():
    with pytest.raises(TypeError, match="must be real"):
        signal.savgol_filter(np.ones(9, complex), 5, 1, cval=np.complex128(1j))
