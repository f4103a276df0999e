import numpy as np
import pytest
import scipy.signal

import dspk


def wide(x):
    return x.astype(np.result_type(x, np.float64))


def make_signal(rng, shape, dtype):
    values = rng.standard_normal(shape) + np.linspace(3, 5, shape[-1])
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def check_like_scipy(check, name, x, layouts=("dense",), **options):
    """The last result is on the device, after any frequencies and times."""
    *axes, expected = getattr(scipy.signal, name)(wide(x), **options)

    def call(x):
        *ours, result = getattr(dspk.signal, name)(x, **options)
        for our, theirs in zip(ours, axes, strict=True):
            np.testing.assert_allclose(our, theirs, rtol=1e-12)
        return result

    single = x.dtype.char in "fF"
    char = expected.dtype.char
    check(
        call,
        expected,
        x,
        tolerance=2e-6 if single else 1e-12,
        dtype=np.dtype({"d": "f", "D": "F"}[char] if single else char),
        layouts=layouts,
    )


FRAMINGS = [
    {},
    {"fs": 30000.0, "nperseg": 512, "noverlap": 100, "detrend": "constant"},
    {"nperseg": 61, "nfft": 75, "detrend": "linear", "window": ("kaiser", 6)},
    {"nperseg": 32, "noverlap": -9, "detrend": False, "return_onesided": False},
    {"window": np.linspace(1, 2, 30), "nperseg": 30, "scaling": "spectrum"},
    {"nperseg": 1, "detrend": False, "window": "boxcar"},
]


@pytest.mark.parametrize("name", ["welch", "stft"])
@pytest.mark.parametrize("options", FRAMINGS)
def test_framings(check, rng, name, options):
    x = make_signal(rng, (3, 2001), np.float32)
    check_like_scipy(check, name, x, **options)


@pytest.mark.parametrize("name", ["welch", "stft"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_axes_and_layouts(check, rng, name, axis):
    x = np.moveaxis(make_signal(rng, (2, 3, 300), np.float32), -1, axis)
    layouts = ("dense", "transposed", "strided", "reversed")
    check_like_scipy(check, name, x, layouts, nperseg=32, axis=axis)


@pytest.mark.parametrize("name", ["welch", "stft"])
@pytest.mark.parametrize("dtype", [np.complex64, np.float64])
def test_types(check, rng, name, dtype):
    x = make_signal(rng, (700,), dtype)
    onesided = dtype is np.float64
    check_like_scipy(
        check, name, x, nperseg=32, detrend="linear", return_onesided=onesided
    )


@pytest.mark.parametrize("boundary", ["zeros", None])
@pytest.mark.parametrize("padded", [True, False])
def test_stft_ends(check, rng, boundary, padded):
    x = make_signal(rng, (2, 500), np.float32)
    options = {"boundary": boundary, "padded": padded, "scaling": "psd", "fs": 8.0}
    check_like_scipy(check, "stft", x, nperseg=63, noverlap=20, **options)


@pytest.mark.parametrize("name", ["welch", "stft"])
@pytest.mark.parametrize("shape", [(1, 400_000), (40, 20_000)])
def test_many_batches(rng, name, shape):
    x = np.asfortranarray(make_signal(rng, shape, np.float32))
    expected = getattr(scipy.signal, name)(wide(x))[-1]
    result = getattr(dspk.signal, name)(x, device="cpu")[-1]
    assert np.abs(result - expected).max() <= 3e-6 * np.abs(expected).max()


def test_welch_beside_a_large_offset(check, rng):
    x = rng.integers(32766, 32771, (2, 3000)).astype(np.float32)
    check_like_scipy(check, "welch", x)


def test_short_signal_shortens_the_window(rng):
    x = rng.standard_normal(100)
    with pytest.warns(UserWarning, match="100 samples"):
        power = dspk.signal.welch(x, device="cpu")[1]
    np.testing.assert_allclose(power, scipy.signal.welch(x, nperseg=100)[1])


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("welch", {"nperseg": 8, "noverlap": 8}, ValueError, "noverlap"),
        ("welch", {"nperseg": 8, "nfft": 4}, ValueError, "transforms of 4"),
        ("welch", {"fs": 0}, ValueError, "fs"),
        ("stft", {"window": np.ones(8)}, ValueError, "nperseg"),
        ("hilbert", {"N": 0}, ValueError, "0 points"),
    ],
)
def test_refusals(name, options, error, message):
    with pytest.raises(error, match=message):
        getattr(dspk.signal, name)(np.ones(300), **options)


@pytest.mark.parametrize("length", [None, 1, 2, 61, 512])
def test_hilbert(check, rng, length):
    x = make_signal(rng, (3, 420), np.float32)
    check(
        lambda x: dspk.signal.hilbert(x, length),
        scipy.signal.hilbert(wide(x), length),
        x,
        tolerance=1e-6,
        dtype=np.complex64,
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_delay_of_sinusoids(check, rng, dtype):
    """Up to 0.9 of the Nyquist frequency, and away from the ends."""
    speeds = np.linspace(0, 0.9 * np.pi, 19)[:, None]
    delays = rng.uniform(-2, 2, 19)
    t = np.arange(301)
    check(
        lambda x: dspk.signal.fractional_delay(x, delays)[:, 34:-34],
        np.cos(speeds * (t - delays[:, None]))[:, 34:-34],
        np.cos(speeds * t).astype(dtype),
        tolerance=3e-5,
        dtype=dtype,
    )


def test_whole_delays_of_counts_are_exact(check, rng):
    x = rng.integers(0, 65536, (2, 50, 3)).astype(np.uint16)
    delays = np.array([[0, 1, -2], [3, -4, 5]])
    padded = np.pad(x, [(0, 0), (5, 5), (0, 0)]).astype(np.float64)
    places = 5 + np.arange(50)[:, None] - delays[:, None]
    check(
        lambda x: dspk.signal.fractional_delay(x, delays, 1, dtype=np.float32),
        np.take_along_axis(padded, places, 1),
        x,
        dtype=np.float32,
    )


@pytest.mark.parametrize("delays", [np.nan, 1e9, [0.5, 0.5], 1j])
def test_bad_delays(delays):
    with pytest.raises(ValueError, match="delay"):
        dspk.signal.fractional_delay(np.ones((3, 10)), delays)
