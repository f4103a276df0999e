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


@pytest.mark.parametrize("name", ["welch", "stft", "spectrogram"])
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


@pytest.mark.parametrize("boundary", ["zeros", "even", "odd", "constant", None])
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


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
@pytest.mark.parametrize("width", [1000, 4099, 20_000])
def test_long_frames(check, rng, dtype, width):
    x = make_signal(rng, (2, 41_000), dtype)
    onesided = dtype is np.float32
    check_like_scipy(check, "welch", x, nperseg=width, return_onesided=onesided)


@pytest.mark.parametrize("frames", [1, 4, 35])
def test_median_of_the_frames(check, rng, frames):
    x = make_signal(rng, (3, 32 * (frames + 1)), np.float32)
    check_like_scipy(check, "welch", x, nperseg=64, average="median")


@pytest.mark.parametrize(
    "options", [{}, {"nfft": 100}, {"nfft": 999, "window": "hann"}]
)
def test_periodogram(check, rng, options):
    check_like_scipy(
        check, "periodogram", make_signal(rng, (19, 500), np.float32), **options
    )


@pytest.mark.parametrize("mode", ["complex", "magnitude", "angle", "phase"])
def test_spectrogram_modes(check, rng, mode):
    # The bins of a real signal lie on the cut between -pi and pi.
    x = make_signal(rng, (2, 900), np.complex128)
    options = {"nperseg": 50, "detrend": False, "return_onesided": False}
    check_like_scipy(check, "spectrogram", x, mode=mode, **options)


def test_a_function_detrends(rng, device):
    x = make_signal(rng, (2, 400, 3), np.float64)
    options = {"nperseg": 40, "detrend": lambda frames: frames - frames[..., :1]}
    expected = scipy.signal.stft(np.moveaxis(x, 1, -1), **options)[2]
    result = dspk.signal.stft(x, axis=1, device=device, **options)[2]
    np.testing.assert_allclose(result, np.moveaxis(expected, 2, 1), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "options"),
    [("csd", {}), ("csd", {"average": "median"}), ("coherence", {})],
)
@pytest.mark.parametrize("other", [(3, 3000), (1, 2500), (3000,)])
def test_two_signals(check, rng, name, options, other):
    x, y = make_signal(rng, (3, 3000), np.float32), make_signal(rng, other, np.float32)
    repeated = np.broadcast_to(y, (3, other[-1]))
    expected = getattr(scipy.signal, name)(
        wide(x), wide(repeated), nperseg=64, **options
    )[1]
    check(
        lambda x, y: getattr(dspk.signal, name)(x, y, nperseg=64, **options)[1],
        expected,
        x,
        y,
        tolerance=1e-5,
        layouts=("dense", "transposed"),
    )


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize(
    "options",
    [{}, {"nperseg": 61, "noverlap": 50, "nfft": 80, "scaling": "psd", "fs": 8.0}],
)
def test_istft_restores_the_signal(check, rng, dtype, options):
    x = make_signal(rng, (2, 2000), dtype)
    onesided = dtype is np.float32
    spectra = scipy.signal.stft(x, return_onesided=onesided, **options)[2]
    check(
        lambda z: dspk.signal.istft(z, input_onesided=onesided, **options)[1][:, :2000],
        wide(x),
        spectra,
        tolerance=2e-6 if onesided else 1e-12,
        dtype=dtype,
    )


def test_istft_in_pieces_and_along_other_axes(rng):
    spectra = scipy.signal.stft(make_signal(rng, (3, 300_000), np.float64))[2].T
    axes = {"time_axis": 0, "freq_axis": 1}
    ours, theirs = (
        dspk.signal.istft(spectra, **axes),
        scipy.signal.istft(spectra, **axes),
    )
    np.testing.assert_allclose(ours[1], theirs[1], atol=1e-11)
    np.testing.assert_allclose(ours[0], np.arange(len(theirs[1])))


def test_istft_warns_of_uncovered_samples():
    with pytest.warns(UserWarning, match="NOLA"):
        dspk.signal.istft(np.ones((5, 9), complex), noverlap=0)


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e30])
def test_a_bad_sample_stays_in_its_frames(check, rng, bad):
    x = make_signal(rng, (2, 4000), np.float32)
    expected = scipy.signal.stft(wide(x), nperseg=64)[2][..., 4:]
    x[:, 40] = bad
    check(
        lambda x: dspk.signal.stft(x, nperseg=64)[2][..., 4:],
        expected,
        x,
        tolerance=2e-6,
    )


def test_an_edited_window_is_read_again(rng):
    x, window = rng.standard_normal(300), np.ones(16)
    dspk.signal.welch(x, window=window)
    window[:8] = 0.5
    expected = scipy.signal.welch(x, window=window)[1]
    np.testing.assert_allclose(dspk.signal.welch(x, window=window)[1], expected)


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
        ("welch", {"average": "mode"}, ValueError, "average"),
        ("stft", {"boundary": "wrap"}, ValueError, "boundary"),
        ("spectrogram", {"mode": "power"}, ValueError, "mode"),
        ("istft", {}, ValueError, "bins and frames"),
        ("hilbert", {"N": 0}, ValueError, "0 points"),
    ],
)
def test_refusals(name, options, error, message):
    with pytest.raises(error, match=message):
        getattr(dspk.signal, name)(np.ones(300), **options)


@pytest.mark.parametrize("rows", [3, 17])
@pytest.mark.parametrize("length", [None, 1, 2, 61, 512, 40_000, 30_011])
def test_hilbert(check, rng, rows, length):
    x = make_signal(rng, (rows, 420), np.float32)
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


@pytest.mark.parametrize("lengths", [(1024, 2048), (1060, 1010)])
def test_coherence_of_unequal_lengths_takes_each_signals_own_power(check, rng, lengths):
    x, y = (rng.normal(size=(2, length)) for length in lengths)
    wanted = scipy.signal.coherence(x, y, nperseg=64)[1]
    check(
        lambda x, y: dspk.signal.coherence(x, y, nperseg=64)[1],
        wanted,
        x,
        y,
        tolerance=1e-12,
    )
    with pytest.raises(NotImplementedError, match="equal lengths"):
        dspk.signal.coherence(x, y, detrend=abs)


@pytest.mark.parametrize("name", ["spectrogram", "welch"])
@pytest.mark.parametrize(
    ("samples", "nperseg", "slope"), [(200, 16, 1e4), (20_000, 4096, 100)]
)
def test_a_steep_drift_costs_no_digits(device, rng, name, samples, nperseg, slope):
    x = (rng.normal(size=samples) + slope * np.arange(samples)).astype(np.float32)
    options = {"nperseg": nperseg, "detrend": "linear"}
    wanted = getattr(scipy.signal, name)(x.astype(float), **options)[-1]
    result = getattr(dspk.signal, name)(x, **options, device=device)[-1]
    np.testing.assert_allclose(result, wanted, atol=1e-5 * wanted.max())


@pytest.mark.parametrize("length", [3000, 2500])
def test_coherence_holds_where_powers_do_not_fit_a_float(check, rng, length):
    x = rng.normal(size=(5, 3000))
    y = (x + rng.normal(size=x.shape))[:, :length]
    wanted = scipy.signal.coherence(x, y, nperseg=64)[1]
    check(
        lambda x, y: dspk.signal.coherence(x, y, nperseg=64)[1],
        wanted,
        (x * np.array([[3e17, 1e-23, 1e30, 1e-30, 1]]).T).astype(np.float32),
        (y * np.array([[1e16, 1, 1e30, 1e30, 1]]).T).astype(np.float32),
        tolerance=1e-5,
    )


@pytest.mark.parametrize("scale", [1e18, 1e-17])
@pytest.mark.parametrize("name", ["welch", "periodogram", "spectrogram", "csd"])
def test_powers_near_the_ends_of_a_float(device, rng, name, scale):
    if device.startswith("vulkan"):
        # It has no subnormal numbers, and so leaves no room for long sums.
        scale = min(scale, 1e17)
    x = (rng.normal(size=40_000) * scale).astype(np.float32)
    signals = [x, np.roll(x, 1)] if name == "csd" else [x]
    wanted = getattr(scipy.signal, name)(*map(wide, signals))[-1]
    result = getattr(dspk.signal, name)(*signals, device=device)[-1]
    np.testing.assert_allclose(wide(result), wanted, atol=1e-5 * abs(wanted).max())


def test_coherence_is_nan_where_even_a_double_overflows(device, rng):
    x = rng.normal(size=3000)
    assert np.isnan(dspk.signal.coherence(x * 1e160, x, device=device)[1]).all()
