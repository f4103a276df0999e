import numpy as np
import pytest
import scipy.signal

import dspk
from checking import relative_error

BOTH = ["dense", "transposed"]
ROTATING = np.exp(0.7j * np.arange(5))

FILTERS = {
    "one pole": ([0.1], [2, -1.8]),
    "band": scipy.signal.butter(5, [0.3, 0.6], "band"),
    "repeated poles": ([1, 0.5], np.poly([0.75] * 4)),
    "high order": scipy.signal.butter(13, 0.5),
    "long numerator": (scipy.signal.firwin(40, 0.3), [1, -0.5]),
    "comb": ([1], np.r_[1, np.zeros(69), -0.3]),
    "complex": tuple(each * ROTATING for each in scipy.signal.butter(4, 0.3)),
    "taps": (scipy.signal.firwin(21, 0.3), [4, 0]),
    "complex taps": (ROTATING, [1]),
}


def draw(rng, shape, dtype):
    x = rng.normal(size=(*shape, 2)) @ [1, 1j] + 2
    return (x if np.dtype(dtype).kind == "c" else x.real).astype(dtype)


def widened(x):
    return x.astype(np.result_type(x, np.float64))


def order_of(b, a):
    return max(len(b), len(a)) - 1


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("f", 1e-6), ("D", 1e-12)])
def test_state_in_and_out(check, rng, name, dtype, tolerance):
    b, a = FILTERS[name]
    x, zi = draw(rng, (1301, 5), dtype), draw(rng, (order_of(b, a), 5), dtype)
    check(
        lambda x, zi: dspk.signal.lfilter(b, a, x, 0, zi),
        scipy.signal.lfilter(b, a, widened(x), 0, widened(zi)),
        x,
        zi,
        tolerance=tolerance,
        dtype=np.result_type(dtype, "F" if "complex" in name else "f"),
    )


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("d", 1e-12), ("F", 1e-6)])
def test_filtfilt(check, rng, name, dtype, tolerance):
    (b, a), x = FILTERS[name], draw(rng, (2501, 2), dtype)
    expected = scipy.signal.filtfilt(b, a, widened(x), 0)
    call = lambda x: dspk.signal.filtfilt(b, a, x, 0)  # noqa: E731
    check(call, expected, x, tolerance=tolerance, layouts=BOTH)


@pytest.mark.parametrize(
    ("b", "a", "tolerance"),
    [
        pytest.param([1], [1, -1], 1e-12, id="integrator"),
        pytest.param([1], [1, -2, 1], 1e-9, id="double integrator"),
        pytest.param([1], [1, -2 * np.cos(0.01), 1], 1e-10, id="oscillator"),
        pytest.param([1], [1, -np.exp(0.3j)], 1e-11, id="complex oscillator"),
        pytest.param([1], [1, -1.001], 1e-12, id="unstable"),
        pytest.param([1], np.r_[1, np.zeros(11), -0.9999], 1e-12, id="slow comb"),
        pytest.param(*scipy.signal.butter(2, 1e-4), 1e-9, id="slow"),
        pytest.param(*scipy.signal.butter(4, 3e-3, "high"), 1e-7, id="crowded poles"),
        pytest.param(*scipy.signal.butter(4, 0.2), 1e-12, id="fast"),
    ],
)
def test_long_signals_are_as_accurate_as_scipys(check, rng, b, a, tolerance):
    # Where a tolerance is large, SciPy's own result is about as far from the truth.
    x = draw(rng, (70_003,), "d")
    expected = scipy.signal.lfilter(b, a, x)
    call = lambda x: dspk.signal.lfilter(b, a, x)  # noqa: E731
    check(call, expected, x, tolerance=tolerance, layouts=["dense"])


def test_an_unstable_filter_stays_at_rest(device):
    x = np.r_[np.zeros(20_000), 1, 0, 0]
    y = dspk.signal.lfilter([1], [1, -3], x, device=device)
    assert np.array_equal(y, np.r_[np.zeros(20_000), 1, 3, 9])


@pytest.mark.parametrize("name", ["one pole", "high order", "complex"])
def test_nan_reaches_every_later_sample_of_its_channel(check, rng, name):
    (b, a), x = FILTERS[name], draw(rng, (2, 16_007), "f")
    x[1, 200] = np.nan
    zi = np.zeros((2, order_of(b, a)))
    expected = scipy.signal.lfilter(b, a, widened(x), zi=zi)

    def compare(*results):
        for ours, theirs in zip(results, expected, strict=True):
            assert np.array_equal(np.isnan(ours), np.isnan(theirs))
            assert relative_error(ours[0], theirs[0]) < 1e-6

    check(lambda x: dspk.signal.lfilter(b, a, x, zi=zi), compare, x, layouts=["dense"])


@pytest.mark.parametrize(
    ("b", "a"),
    [scipy.signal.butter(3, 0.1, "high"), ([1, -2, 1], [1])],
    ids=["recursive", "taps"],
)
def test_float32_keeps_what_an_offset_would_drown(device, rng, b, a):
    x = (rng.normal(size=(900, 2)) + 30_000).astype(np.float32)
    ours = dspk.signal.filtfilt(b, a, x, 0, device=device)
    assert relative_error(ours, scipy.signal.filtfilt(b, a, widened(x), 0)) < 1e-5
    zi = np.outer(dspk.signal.lfilter_zi(b, a), x[0])
    expected, _ = scipy.signal.lfilter(b, a, widened(x), 0, zi)
    pieces = []
    for piece in np.split(x, [1, 1, 4, 500]):
        y, zi = dspk.signal.lfilter(b, a, piece, 0, zi, device=device)
        pieces.append(y)
    assert relative_error(np.vstack(pieces), expected) < 1e-5


@pytest.mark.parametrize("name", ["band", "taps"])
def test_one_state_serves_many_channels(device, rng, name):
    (b, a), x = FILTERS[name], rng.integers(-99, 99, (3, 17, 4), np.int16)
    for shape in [(1, order_of(b, a), 1), (3, order_of(b, a), 1)]:
        zi = rng.normal(size=shape)
        results = dspk.signal.lfilter(b, a, x, 1, zi, device=device)
        expected = scipy.signal.lfilter(b, a, x, 1, zi)
        assert max(map(relative_error, results, expected)) < 1e-12


@pytest.mark.parametrize("name", ["band", "taps"])
@pytest.mark.parametrize(
    ("padtype", "padlen"), [("even", None), ("constant", 7), (None, None), ("odd", 149)]
)
def test_padding(device, rng, name, padtype, padlen):
    (b, a), x = FILTERS[name], rng.integers(-99, 99, (150, 2), np.int16)
    ours = dspk.signal.filtfilt(b, a, x, 0, padtype, padlen, dtype="f", device=device)
    theirs = scipy.signal.filtfilt(b, a, widened(x), 0, padtype, padlen)
    assert ours.dtype == np.float32 and relative_error(ours, theirs) < 1e-6


@pytest.mark.parametrize(
    ("samples", "irlen", "dtype"),
    [(40, None, "d"), (40, 30, "D"), (301, 12, "d"), (3001, None, "f")],
)
def test_gustafssons_method(check, rng, samples, irlen, dtype):
    (b, a), x = scipy.signal.ellip(3, 1, 40, 0.2), draw(rng, (3, samples), dtype)
    check(
        lambda x: dspk.signal.filtfilt(b, a, x, method="gust", irlen=irlen),
        scipy.signal.filtfilt(b, a, widened(x), method="gust", irlen=irlen),
        x,
        tolerance=1e-6 if dtype == "f" else 1e-12,
        dtype=x.dtype,
        layouts=BOTH,
    )


@pytest.mark.parametrize("name", FILTERS)
def test_steady_state(name):
    b, a = FILTERS[name]
    ours, theirs = dspk.signal.lfilter_zi(b, a), scipy.signal.lfilter_zi(b, a)
    assert ours.dtype == theirs.dtype and relative_error(ours, theirs) < 1e-12


def test_bad_filters_and_arguments():
    x, lfilter, filtfilt = np.ones((2, 30)), dspk.signal.lfilter, dspk.signal.filtfilt
    for call, message in [
        (lambda: lfilter([1], [0, 1], x), "first coefficient of 'a' is 0"),
        (lambda: lfilter([], [1], x), "'b' is f64 .0., but must be a vector"),
        (lambda: lfilter([1], np.eye(2), x), "'a' is f64 .2, 2., but must be a vector"),
        (lambda: lfilter([1], [1, 2, 3], x, zi=[0, 0]), r"must have \(2, 2\)"),
        (lambda: lfilter([1], [1, 2, 3], x, zi=[[0]]), r"must have \(2, 2\)"),
        (lambda: filtfilt([1], [1, -1], x), "no steady state"),
        (lambda: filtfilt(np.ones(10), 1, x), "padding is 30"),
        (lambda: filtfilt([1], [2, 1], x, method="best"), "'method'"),
        (lambda: filtfilt([1], [2, 1], x, method="gust", irlen=0), "positive"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
