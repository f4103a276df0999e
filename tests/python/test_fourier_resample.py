import itertools

import numpy as np
import pytest
import scipy.signal

import dspk
from checking import relative_error


def draw(rng, shape, dtype):
    x = 100 * (rng.normal(size=shape) + 1j * rng.normal(size=shape))
    return (x if np.dtype(dtype).kind == "c" else x.real).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("domain", ["time", "freq"])
def test_every_parity_of_lengths(rng, dtype, domain):
    for count, num in itertools.product([1, 2, 3, 4, 7, 40, 41], repeat=2):
        x = draw(rng, count, dtype)
        for window in (None, rng.normal(size=count)):
            ours, theirs = (
                module.resample(x, num, window=window, domain=domain)
                for module in (dspk.signal, scipy.signal)
            )
            assert ours.dtype == theirs.dtype
            assert relative_error(ours, theirs) < 1e-13, (count, num)


@pytest.mark.parametrize(
    ("shape", "dtype", "num", "options"),
    [
        ((150, 3), np.float32, 64, {}),
        ((2, 61), np.float32, 200, {"axis": -1, "window": ("kaiser", 5)}),
        ((2, 90, 3), np.complex64, 135, {"axis": 1}),
        ((100,), np.complex128, 42, {"window": lambda f: np.exp(2j * f)}),
        ((64, 2), np.int16, 96, {"window": "hann"}),
        ((8, 0), np.float64, 4, {}),
    ],
)
def test_layouts_and_types(check, rng, shape, dtype, num, options):
    x = draw(rng, shape, dtype)
    expected = scipy.signal.resample(x * np.float64(1), num, **options)
    single = x.dtype.char in "fF"
    check(
        lambda x: dspk.signal.resample(x, num, **options),
        expected,
        x,
        tolerance=2e-6 if single else 1e-13,
        dtype=dtype if single else expected.dtype,
    )


def test_weights_on_the_device(check, rng):
    x, weights = rng.normal(size=(2, 50))
    check(
        lambda x, weights: dspk.signal.resample(x, 80, window=weights),
        scipy.signal.resample(x, 80, window=weights),
        x,
        weights,
        tolerance=1e-13,
    )


def test_times(rng):
    x, t = rng.normal(size=30), 5 + np.arange(30) / 4
    ours, theirs = (m.resample(x, 45, t) for m in (dspk.signal, scipy.signal))
    assert relative_error(ours, theirs) < 1e-14


@pytest.mark.parametrize(
    ("num", "options", "message"),
    [
        (0, {}, "positive"),
        (4, {"window": np.ones(5)}, "weights"),
        (4, {"domain": "space"}, "'domain'"),
        (4, {"axis": 1}, "axis 1"),
    ],
)
def test_bad_arguments(num, options, message):
    with pytest.raises(ValueError, match=message):
        dspk.signal.resample(np.ones(8), num, **options)
