"""Under dspk.accel, SciPy's calls give what they give without it."""

import functools
import itertools
import os

import numpy as np
import pytest

import dspk
from accelerated import compare, installed, outcome
from dspk import accel

signal = pytest.importorskip("scipy.signal")
fft = pytest.importorskip("scipy.fft")

SOS = signal.butter(3, [0.05, 0.4], "band", output="sos")
B, A = signal.butter(3, 0.2)
TAPS = signal.firwin(21, 0.3)
SOS32, B32, A32, TAPS32 = (each.astype(np.float32) for each in (SOS, B, A, TAPS))


def along(values, x, axis):
    shape = [1] * np.ndim(x)
    shape[axis] = -1
    return np.reshape(values, shape)


def state(x, axis, length, *leading):
    shape = list(np.shape(x))
    shape[axis] = length
    shape = (*leading, *shape)
    return np.cos(np.arange(np.prod(shape))).reshape(shape)


CALLS = {
    "sosfilt": lambda x, k: signal.sosfilt(SOS, x, k),
    "sosfilt32": lambda x, k: signal.sosfilt(SOS32, x, k),
    "sosfilt_zi": lambda x, k: signal.sosfilt(SOS, x, k, state(x, k, 2, 3)),
    "sosfiltfilt": lambda x, k: signal.sosfiltfilt(SOS, x, k),
    "sosfiltfilt_even": lambda x, k: signal.sosfiltfilt(SOS32, x, k, "even", 7),
    "lfilter": lambda x, k: signal.lfilter(B, A, x, k),
    "lfilter32": lambda x, k: signal.lfilter(B32, A32, x, k),
    "lfilter_zi": lambda x, k: signal.lfilter(B, 2 * A, x, k, state(x, k, 3)),
    "lfilter_taps": lambda x, k: signal.lfilter(TAPS, 2, x, k),
    "lfilter_taps_zi": lambda x, k: signal.lfilter(TAPS, [1], x, k, state(x, k, 20)),
    "filtfilt": lambda x, k: signal.filtfilt(B, A, x, k),
    "filtfilt_taps": lambda x, k: signal.filtfilt(TAPS[:9], 1, x, k),
    "filtfilt_gust": lambda x, k: signal.filtfilt(B, A, x, k, method="gust"),
    "upfirdn": lambda x, k: signal.upfirdn(TAPS, x, 2, 3, k),
    "upfirdn32": lambda x, k: signal.upfirdn(TAPS32, x, 3, 2, k, "reflect"),
    "resample_poly": lambda x, k: signal.resample_poly(x, 2, 3, k),
    "resample": lambda x, k: signal.resample(x, 50, axis=k),
    "decimate": lambda x, k: signal.decimate(x, 3, axis=k),
    "savgol": lambda x, k: signal.savgol_filter(x, 9, 3, 1, axis=k),
    "detrend": lambda x, k: signal.detrend(x, k, bp=[20]),
    "fftconvolve": lambda x, k: signal.fftconvolve(x, along(TAPS, x, k), "same", k),
    "oaconvolve": lambda x, k: signal.oaconvolve(along(TAPS32, x, k), x, axes=k),
    "convolve": lambda x, k: signal.convolve(x, along(TAPS[:4], x, k), "same"),
    "correlate": lambda x, k: signal.correlate(x, along(B, x, k), "same", "direct"),
    "medfilt": lambda x, k: signal.medfilt(x, 3),
    "hilbert": lambda x, k: signal.hilbert(x, axis=k),
    "welch": lambda x, k: signal.welch(x, 10, nperseg=32, axis=k),
    "periodogram": lambda x, k: signal.periodogram(x, axis=k),
    "csd": lambda x, k: signal.csd(x, np.flip(x), window=TAPS, axis=k),
    "spectrogram": lambda x, k: signal.spectrogram(x, nperseg=32, axis=k),
    "stft": lambda x, k: signal.stft(x, nperseg=16, axis=k),
    "istft": lambda x, k: signal.istft(
        signal.stft(x, nperseg=16, axis=k)[2], 2, freq_axis=k
    ),
    "fft": lambda x, k: fft.fft(x, axis=k),
    "irfft": lambda x, k: fft.irfft(x, 51, k, "ortho"),
    "rfftn": lambda x, k: fft.rfftn(x),
    "dct": lambda x, k: fft.dct(x, 3, axis=k),
    "idstn": lambda x, k: fft.idstn(x, axes=[k]),
}
# SciPy refuses these, or warns.
MAY_BE_LEFT = {(name, "D") for name in ("medfilt", "hilbert", "rfftn", "savgol")}
each_call = pytest.mark.parametrize("name", CALLS)


def is_rounded(name, dtype="d"):
    """Whether SciPy takes a step in float32, although its result is float64."""
    if name == "fftconvolve":
        return dtype == "f"
    return name in ("oaconvolve", "sosfiltfilt_even") and dtype != "f"


def layouts(rng):
    """Pairs of an array and an axis."""
    x = rng.standard_normal((70, 4, 80)) * 100
    yield x[:, 0, 0].copy(), 0
    yield x[:, 0].copy(), 0
    yield x[:, 0].copy(), 1
    yield x[:, 0].copy().T, 1
    yield x[::-1, 1], 0
    yield x.transpose(1, 0, 2).copy(), 1


@each_call
def test_every_type_and_layout(name, rng):
    for (x, axis), dtype in itertools.product(layouts(rng), "dfhD"):
        data = x + 1j * np.flip(x) if dtype == "D" else x.astype(dtype, copy=False)
        data.flags.writeable = False
        compare(
            lambda data=data, axis=axis: CALLS[name](data, axis),
            in_dspk=None if (name, dtype) in MAY_BE_LEFT else True,
            looseness=1e5 if is_rounded(name, dtype) else 1,
        )


@each_call
def test_on_each_device(name, device, rng):
    x = rng.standard_normal((3, 90))
    looseness = 1e5 if is_rounded(name) else 1
    compare(lambda: CALLS[name](x, 1), device=device, looseness=looseness)


@each_call
def test_unusual_data(name, rng, tmp_path):
    pandas = pytest.importorskip("pandas")
    x = rng.standard_normal(90)
    mapped = np.memmap(tmp_path / "x", float, "w+", shape=90)
    mapped[:] = x
    looseness = 1e5 if is_rounded(name) else 1
    compare(lambda: CALLS[name](mapped, 0), looseness=looseness)
    for data in (
        pandas.Series(x),
        np.where(np.arange(90) == 40, np.nan, x),
        np.where(np.arange(90) == 89, -np.inf, x),
        np.ma.masked_less(x, -1),
        x.tolist(),
        x[:0],
        x[:2],
        x[0],
        x > 0,
        x.astype(np.float16),
        x.astype(">f8"),
        x.astype(str),
        (x * 1e4).astype(np.int16).view(np.uint16),
        None,
    ):
        call = lambda data=data: CALLS[name](data, 0)  # noqa: E731
        compare(call, in_dspk=None, looseness=looseness)
    compare(lambda: CALLS[name](x, 3), in_dspk=None)


@pytest.mark.parametrize("function", [signal.convolve2d, signal.correlate2d])
def test_images(function, rng):
    for mode, boundary, shape, dtype in itertools.product(
        ["full", "same", "valid"], ["fill", "wrap", "symm"], [(3, 4), (2, 9)], "dBF"
    ):
        image = rng.uniform(0, 200, (12, 9)).astype(dtype)
        kernel = rng.integers(-3, 4, shape) * (1 + 2j if dtype == "F" else 1)
        arguments = image, kernel, mode, boundary
        compare(lambda arguments=arguments: function(*arguments))
    compare(lambda: signal.medfilt2d(image.real.astype(np.uint8), (3, 5)))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_one_bad_sample_in_a_long_signal_is_noticed(value, device, rng):
    """These look at only one sample of the result."""
    is_software = any(info.software for info in dspk.devices() if info.name == device)
    if is_software and not os.environ.get("DSPK_TEST_THOROUGH"):
        pytest.skip("it compiles many shaders, and DSPK_TEST_THOROUGH is not set")
    first_order, taps = signal.butter(1, 0.3, output="sos"), [[1, 2, 1, 1, 0, 0.0]]
    calls = [
        *(functools.partial(signal.sosfilt, sos) for sos in (SOS, first_order, taps)),
        *(functools.partial(signal.sosfiltfilt, sos) for sos in (SOS32, first_order)),
        functools.partial(signal.lfilter, [0, 1], [1, -0.5]),
        functools.partial(signal.lfilter, TAPS, [1, 0, 0, 0.1]),
        functools.partial(signal.filtfilt, B, A),
        *(signal.hilbert, fft.rfft, fft.irfft, fft.dct, fft.idst, fft.ifftn),
    ]
    for shape, dtype in ((9001, "d"), ((3, 7001), "f"), (9000, "D")):
        for place in (0, -1, *rng.integers(7000, size=2)):
            x = rng.standard_normal(shape).astype(dtype)
            x.flat[place] = value
            with installed(device=device) as profile:
                for call in calls:
                    outcome(functools.partial(call, x))
            assert not any(entry.device for entry in profile.entries), str(profile)


def test_integers_wrap_as_they_did(rng):
    image = rng.integers(0, 256, (20, 30), np.uint8)
    for kernel in (image[:3, :3], image[:3, :3].view(np.int8)):
        compare(lambda kernel=kernel: signal.convolve2d(image, kernel))
        compare(lambda kernel=kernel: signal.correlate(image, kernel, method="direct"))
    counts = rng.integers(-32768, 32768, 500, np.int16)
    compare(lambda: signal.sosfiltfilt(SOS, counts))


def test_other_libraries_arrays_are_left_to_scipy(rng):
    class Tensor:
        """As PyTorch's, whose size is a method."""

        def size(self):
            raise AssertionError

        def __array__(self, dtype=None, copy=None):
            return np.cos(np.arange(50_000.0))

    for function in (fft.rfft, signal.hilbert, lambda x: signal.sosfilt(SOS, x)):
        call = functools.partial(function, Tensor())
        compare(call, when="faster", in_dspk=None, why="not a NumPy array")


def test_direct_sums_stay_exact(rng):
    mask = (rng.random((200, 200)) < 1e-3).astype(float)
    for call in (
        lambda: signal.convolve2d(mask, np.ones((31, 31)), "same"),
        lambda: signal.lfilter(np.ones(600), 1, mask.ravel()),
        lambda: signal.convolve(mask.ravel(), np.ones(600), method="direct"),
    ):
        np.testing.assert_array_equal(compare(call), call())


def test_what_would_differ_is_left_to_scipy(rng):
    x = rng.standard_normal(3000)
    narrow = signal.butter(8, 0.02)
    for why, call in [
        ("rounding shapes", lambda: signal.filtfilt(*narrow, x)),
        ("not stable", lambda: signal.lfilter([1], [1, -1.5], x)),
        ("malformed", lambda: signal.sosfilt(2 * SOS, x)),
        ("NaN", lambda: signal.sosfilt(SOS, np.append(x, np.nan))),
        ("ignores", lambda: fft.dct(1j * x, orthogonalize=True)),
        ("ignores", lambda: fft.dct(1j * x, norm="ortho", orthogonalize=False)),
        ("no vector", lambda: signal.upfirdn(2, x)),
        ("no faster", lambda: signal.find_peaks(x)),
    ]:
        compare(call, in_dspk=False, why=why, looseness=0)
    compare(lambda: signal.welch(x[:99]), in_dspk=None, why="window is longer")
    compare(lambda: signal.welch(x, detrend=0), in_dspk=False)
    compare(lambda: fft.fft(x, device="cpu"), in_dspk=False)
    compare(lambda: fft.fft(x, 8, n=8), in_dspk=False)


def test_what_cancellation_decides_is_left_to_scipy(rng):
    z = rng.standard_normal(4000)
    raised = (z + 1e4).astype(np.float32)
    high = signal.butter(4, 0.01, "high", output="sos").astype(np.float32)
    b, a = (each.astype(np.float32) for each in signal.butter(2, 0.02, "high"))
    slope = np.float32([1e6, -2e6, 1e6])
    for call in (
        lambda: signal.sosfiltfilt(high, raised),
        lambda: signal.sosfilt(high, np.stack([1e4 * z, raised], dtype=np.float32)),
        lambda: signal.lfilter(1e6 * b, a, raised),
        lambda: signal.filtfilt(b, a, raised),
        lambda: signal.upfirdn(slope, raised * 9 + 1e6),
        lambda: signal.convolve(raised * 9 + 1e6, slope, "valid", "direct"),
        lambda: signal.detrend(raised + 1e6),
        lambda: signal.savgol_filter(z + 1e11, 21, 3, deriv=2),
    ):
        compare(call, in_dspk=False, why="cancellation", looseness=0)
    compare(lambda: signal.savgol_filter(z, 11, 2, 1, 1e17), in_dspk=False, why="taps")
    compare(lambda: signal.sosfiltfilt(SOS, raised))

    flat = np.stack([z, np.full(4000, 3.3)])
    for call in (
        lambda: signal.welch(raised + 1e6, detrend="linear"),
        lambda: signal.spectrogram(np.arange(4000.0) / 3, detrend="linear"),
        lambda: np.isnan(signal.coherence(flat, z[None] + [[0], [1]])[1]),
    ):
        compare(call, in_dspk=None, why="cancellation", looseness=0)


def test_only_the_steps_of_a_cancelling_call_are_left(monkeypatch):
    """Without a profile, the original goes on in its own frame."""
    flat, taken, rfft = np.full(4000, 3.3), [], dspk.fft.rfft
    expected = signal.welch(flat)[1]
    monkeypatch.setattr(
        dspk.fft, "rfft", lambda *a, **k: taken.append(1) or rfft(*a, **k)
    )
    accel.install(device="cpu", when="always")
    try:
        np.testing.assert_array_equal(signal.welch(flat)[1], expected)
        # Its traceback keeps the frame.
        with pytest.raises(ValueError) as raised:
            signal.welch(flat, average="neither")
        assert not taken
        fft.rfft(flat)
        assert taken and raised.tb
    finally:
        accel.uninstall()


@each_call
def test_overflows_are_scipys(name, rng):
    """With its warnings, whether all samples are huge or only a few."""
    z = rng.standard_normal(200)
    few = np.where(abs(np.arange(200) - 100) < 3, 3e38, z)
    for x in (z * 1e18, z * 5e37, few):
        call = functools.partial(CALLS[name], x.astype(np.float32), 0)
        compare(call, in_dspk=None, looseness=1e5 if is_rounded(name, "f") else 1)
    compare(lambda: CALLS[name](z * 4e307, 0), in_dspk=None)


def test_mixed_spectra_fail_as_they_did(rng):
    z = rng.standard_normal(1000)
    compare(lambda: signal.csd(z, 1j * z), in_dspk=None, why="only one is complex")
    compare(lambda: signal.csd(1j * z, z), in_dspk=None, why="only one is complex")


def test_long_filters_cost_no_more_than_they_did(rng, monkeypatch):
    x, taps = rng.standard_normal((100, 100)), rng.standard_normal(3000)
    monkeypatch.setattr(np, "roots", lambda _: pytest.fail("it looks for the poles"))
    echo = np.r_[1, np.zeros(1599), -0.5]
    compare(lambda: signal.lfilter([1], echo, x.ravel()), in_dspk=False, why="poles")
    zi = np.ones((100, 2999))
    call = functools.partial(signal.lfilter, taps, 1, x)
    compare(lambda: call(zi=zi), when="faster", in_dspk=False, why="the longer")
    compare(call, when="faster")


@pytest.mark.parametrize("function", [fft.fft, fft.ifftn, fft.dct, fft.rfft, fft.irfft])
@pytest.mark.parametrize("dtype", "dD")
def test_overwriting(function, dtype):
    def call():
        x = np.cos(np.arange(64.0)).astype(dtype)
        y = function(x, overwrite_x=True)
        return y, x, np.shares_memory(x, y), y is x

    compare(call, in_dspk=None if function is fft.rfft else True)


def test_the_cost_rule(rng):
    x = rng.standard_normal(100_000)
    for function in (fft.rfft, lambda x: signal.sosfilt(SOS, x)):
        compare(lambda f=function: f(x), when="faster", why="faster")
        compare(lambda f=function: f(x[:99]), when="faster", in_dspk=False, why="small")
        compare(lambda f=function: f(x), when="never", in_dspk=False)


def test_the_scripts_own_backends_come_first():
    class Theirs:
        __ua_domain__ = "numpy.scipy.fft"
        __ua_function__ = staticmethod(lambda *_: "theirs")

    x = np.ones(8)
    with installed() as profile:
        for backend in (Theirs, "scipy"):
            with fft.set_backend(backend):
                assert isinstance(fft.fft(x), str) == (backend is Theirs)
        with fft.skip_backend("scipy"), pytest.raises(NotImplementedError):
            fft.fft(x)
    assert not profile.entries
    fft.set_global_backend(Theirs)
    try:
        with installed():
            assert fft.fft(x) == "theirs"
        assert fft.fft(x) == "theirs"
    finally:
        fft.set_global_backend("scipy", try_last=True)
