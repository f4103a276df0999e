import numpy as np
import pytest
import scipy.signal

from dspk import signal

ANY = (None, None)
MEASURES = dict.fromkeys(["plateau_size", "height", "threshold", "width"], ANY)


def flat(found):
    peaks, properties = found
    return peaks, *(properties[name] for name in sorted(properties))


def agree(found, wanted):
    assert found[1].keys() == wanted[1].keys()
    for result, value in zip(flat(found), flat(wanted), strict=True):
        assert result.dtype == value.dtype
        np.testing.assert_allclose(result, value, rtol=1e-12, atol=1e-11)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_all_conditions(check, rng, dtype):
    x = rng.normal(size=1501).cumsum().repeat(rng.integers(1, 4, 1501)).astype(dtype)
    options = {
        "plateau_size": (None, 2),
        "height": np.median(x),
        "threshold": (0, np.linspace(0.5, 3, x.size)),
        "distance": 11.5,
        "prominence": (np.linspace(0.1, 1, x.size), None),
        "width": (2, 90),
        "wlen": 700,
        "rel_height": 0.7,
    }
    wanted = scipy.signal.find_peaks(x, **options)
    assert len(wanted[0]) > 9
    check(
        lambda x: flat(signal.find_peaks(x, **options)),
        flat(wanted),
        x,
        tolerance=1e-13,
    )


def hard_signals(rng):
    t = np.arange(20_000)
    noise = rng.normal(size=t.size)
    wild = noise.cumsum()
    wild[[5, 9000, 9100, 15_000]] = np.nan, np.nan, -np.inf, 1e30
    yield from (noise, wild, t % 2 * t, t % 2 * -t, np.sin(t / 900) + 1e-3 * noise)
    yield from (np.ones(length) for length in range(4))


@pytest.mark.parametrize("distance", [None, 1, 3, 40, 5000, np.inf])
def test_hard_signals(device, rng, distance):
    for x in hard_signals(rng):
        apart = distance and min(distance, 1e9)
        agree(
            signal.find_peaks(x, distance=distance, **MEASURES, device=device),
            scipy.signal.find_peaks(x, distance=apart, **MEASURES),
        )


@pytest.mark.parametrize("rel_height", [0.5, 2 / 3, 1, 3])
def test_counts_with_many_ties(device, rng, rel_height):
    x = rng.integers(-1, 2, 9000).cumsum().astype(np.int16)
    agree(
        signal.find_peaks(x, rel_height=rel_height, **MEASURES, device=device),
        scipy.signal.find_peaks(x, rel_height=rel_height, **MEASURES),
    )
    peaks, _ = signal.find_peaks([0, 1, 0, 1, 0], distance=3, device=device)
    assert peaks.tolist() == [3]


@pytest.mark.filterwarnings("ignore:some peaks")
@pytest.mark.parametrize("wlen", [None, 2, 70.5])
def test_prominences_and_widths_of_any_samples(device, rng, wlen):
    x, peaks = rng.normal(size=700).cumsum(), rng.permutation(700)
    with pytest.warns(signal.PeakPropertyWarning, match="prominence of 0"):
        data = signal.peak_prominences(x, peaks, wlen, device=device)
    np.testing.assert_array_equal(data, scipy.signal.peak_prominences(x, peaks, wlen))
    wanted = scipy.signal.peak_widths(x, peaks, 0.3, wlen=wlen)
    for options in {"wlen": wlen}, {"prominence_data": data}:
        with pytest.warns(signal.PeakPropertyWarning, match="width of 0"):
            widths = signal.peak_widths(x, peaks, 0.3, **options, device=device)
        np.testing.assert_allclose(widths, wanted, atol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: signal.find_peaks([x]), "1-D"),
        (lambda x: signal.find_peaks(x, distance=0.5), "distance"),
        (lambda x: signal.find_peaks(x, height=np.ones(4)), "must match"),
        (lambda x: signal.find_peaks(x, prominence=1, wlen=1), "wlen"),
        (lambda x: signal.find_peaks(x, width=1, rel_height=-1), "rel_height"),
        (lambda x: signal.peak_prominences(x, [3]), "valid index"),
        (lambda x: signal.peak_widths(x, [1], 1, ([1.0], [0], [2**40])), "invalid"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call([0.0, 1.0, 0.0])
