"""Pipelines against SciPy on the whole signal: by window, by range and live."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage, signal

import dspk
from checking import relative_error
from dspk import Pipeline, Recording, _native
from dspk._devices import stream_of
from pipeline_reference import Counting, convolved, inverse_root, resampled, run_live

pytestmark = pytest.mark.quick

RATE = 30000
TOLERANCE = 1e-5
BAND = signal.butter(5, [300, 6000], "bandpass", fs=RATE, output="sos")
LOW = signal.butter(3, 900, fs=RATE, output="sos")
TAPS = np.array([0.1, -0.3, 0.9, 0.5, 0.2, -0.4])


def from_steady_state(sos, x):
    return signal.sosfilt(sos, x, 0, signal.sosfilt_zi(sos)[..., None] * x[0])[0]


def zero_phase(design, *arguments):
    sos = design(*arguments, fs=RATE, output="sos")
    return lambda x: signal.sosfiltfilt(sos, x, 0)


def nearest(function, window):
    return lambda x: function(x, (window, 1), mode="nearest")


START = Pipeline()
CASES = {
    "none": (START, lambda x: x),
    "bandpass": (START.bandpass(300, 6000), lambda x: signal.sosfiltfilt(BAND, x, 0)),
    "causal": (
        START.bandpass(300, 6000, phase="causal"),
        lambda x: signal.sosfilt(BAND, x, 0),
    ),
    "steady": (
        START.sos(LOW, phase="causal_steady"),
        lambda x: from_steady_state(LOW, x),
    ),
    "bandstop": (
        START.bandstop(900, 4000, order=2),
        zero_phase(signal.butter, 2, [900, 4000], "bandstop"),
    ),
    "bessel": (
        START.filter("highpass", 500, order=2, family="bessel"),
        zero_phase(signal.bessel, 2, 500, "highpass"),
    ),
    "chebyshev": (
        START.filter("bandstop", [900, 4000], order=2, family="chebyshev", ripple=1),
        zero_phase(signal.cheby1, 2, 1, [900, 4000], "bandstop"),
    ),
    "notch": (
        START.notch(1000, 5),
        lambda x: signal.filtfilt(*signal.iirnotch(1000, 5, RATE), x, 0),
    ),
    "fir": (START.fir(TAPS), lambda x: convolved(x, TAPS)),
    "same": (
        START.fir(TAPS, ends="zero"),
        lambda x: signal.convolve(x, TAPS[:, None], "same"),
    ),
    "lfilter": (START.fir(TAPS, causal=True), lambda x: signal.lfilter(TAPS, 1, x, 0)),
    "gain": (START.fir([3]).scale(-0.5), lambda x: -1.5 * x),
    "down": (START.resample(2500), lambda x: resampled(x, 1, 12)),
    "ratio": (START.resample(44100), lambda x: resampled(x, 147, 100)),
    "poly": (
        START.resample(44100, ends="zero"),
        lambda x: signal.resample_poly(x, 147, 100),
    ),
    "mean": (START.moving("mean", 100), nearest(ndimage.uniform_filter, 100)),
    "median": (START.moving("median", 7), nearest(ndimage.median_filter, 7)),
    "max": (START.moving("max", 4), nearest(ndimage.maximum_filter, 4)),
    "chain": (
        START.bandpass(300, 6000).resample(up=2, down=3).sos(LOW).moving("min", 3),
        lambda x: nearest(ndimage.minimum_filter, 3)(
            signal.sosfiltfilt(LOW, resampled(signal.sosfiltfilt(BAND, x, 0), 2, 3), 0)
        ),
    ),
}


def noise(rng, samples, channels=5):
    """Counts on an offset and a slow wave, which both dwarf the pass band."""
    wave = 400 * np.sin(np.arange(samples)[:, None] / 500 + np.arange(channels))
    return (rng.normal(-500, 40, (samples, channels)) + wave).astype(np.int16)


def assert_same_every_way(pipeline, recording, expected, windows, device="cpu"):
    for window in windows:
        result = pipeline(recording, device=device, window=window)
        assert result.shape == expected.shape
        assert relative_error(result[:], expected) < TOLERANCE, window
    count, peak = len(expected), np.abs(expected).max()
    for start, stop in [(0, 1), (count // 2, count * 3 // 5), (count - 1, count)]:
        error = np.abs(result[start:stop] - expected[start:stop]).max(initial=0)
        assert error < TOLERANCE * peak, (start, stop)


@pytest.mark.parametrize("name", CASES)
def test_each_stage_by_window_by_range_and_live(rng, name):
    pipeline, reference = CASES[name]
    counts, gains = noise(rng, 6007), rng.uniform(0.5, 2, 5)
    recording = Recording(counts, RATE, gains=gains, offsets=7, sync_channels=[2])
    expected = reference(np.delete(counts * gains + 7, 2, axis=1))
    assert_same_every_way(pipeline, recording, expected, [None, 17, 1000])
    live = run_live(pipeline, recording, [1, 0, 3, 700, 61])
    assert relative_error(live, expected) < TOLERANCE


@pytest.mark.parametrize("name", ["chain", "causal", "fir"])
def test_float64_stays_float64(rng, name):
    pipeline, reference = CASES[name]
    x = rng.normal(size=(3001, 3))
    result = pipeline(Recording(x, RATE))[:]
    assert result.dtype == np.float64
    assert relative_error(result, reference(x)) < 1e-11
    assert relative_error(pipeline(Recording(x, RATE), window=300), result) < 1e-11


@pytest.mark.parametrize("samples", [1, 2, 3, 34, 35, 61])
def test_signals_shorter_than_a_margin(rng, samples):
    x = rng.normal(size=(samples, 2)).astype(np.float32)
    expected = signal.sosfiltfilt(BAND, x.astype(float), 0, padlen=min(33, samples - 1))
    for window in [None, 1]:
        result = START.bandpass(300, 6000)(Recording(x, RATE), window=window)
        assert np.abs(result[:] - expected).max() < TOLERANCE
        for name in ["down", "mean", "lfilter"]:
            pipeline, reference = CASES[name]
            result = pipeline(Recording(x, RATE), window=window)
            assert relative_error(result, reference(x.astype(float))) < TOLERANCE


def test_no_samples():
    empty = Recording(np.empty((0, 3), np.int16), RATE)
    assert CASES["chain"][0](empty)[:].shape == (0, 3)
    assert CASES["chain"][0].live(empty).finish().shape == (0, 3)


def test_a_slow_band_pass_has_no_seams(rng):
    recording = Recording(noise(rng, 12 * RATE, 2), RATE)
    pipeline = START.bandpass(5, 200)
    expected = zero_phase(signal.butter, 5, [5, 200], "bandpass")(recording[:] * 1.0)
    assert_same_every_way(pipeline, recording, expected, [len(recording), RATE])
    result = pipeline(recording)
    seconds = [result[start : start + RATE] for start in range(0, len(result), RATE)]
    assert relative_error(np.concatenate(seconds), expected) < TOLERANCE


@pytest.mark.parametrize("phase", ["causal", "zero"])
def test_a_very_low_cutoff_does_not_depend_on_the_window(rng, phase):
    recording = Recording(rng.normal(-500, 20, (40 * RATE, 2)).astype(np.int16), RATE)
    sos = signal.butter(2, 0.5, "highpass", fs=RATE, output="sos")
    reference = signal.sosfilt if phase == "causal" else signal.sosfiltfilt
    expected = reference(sos, recording[:] * 1.0, 0)
    pipeline = START.highpass(0.5, order=2, phase=phase)
    assert_same_every_way(pipeline, recording, expected, [None, RATE])


@pytest.mark.parametrize(
    ("band", "edges"), [("bandpass", [300, 6000]), ("bandpass", [30, 200])]
)
def test_counts_around_32768(rng, band, edges):
    counts = rng.normal(32768, 20, (RATE, 3)).astype(np.uint16)
    expected = zero_phase(signal.butter, 5, edges, band)(counts * 1.0)
    pipeline = START.filter(band, edges)
    assert_same_every_way(pipeline, Recording(counts, RATE), expected, [None, 999])


@pytest.mark.parametrize(
    ("pipeline", "gain"),
    [
        *[(START.resample(rate), 1) for rate in [2500, 70, 20000, 44100, 90000, 29999]],
        (START.fir(signal.firwin(201, 0.01)), 1),
        (START.fir(TAPS, causal=True, ends="nearest"), TAPS.sum()),
        (START.align([0.3, -1.5]), 1),
        (START.lowpass(100), 1),
        (START.moving("mean", 99), 1),
    ],
)
def test_a_constant_stays_constant_to_its_ends(pipeline, gain):
    recording = Recording(np.full((9001, 2), 1000, np.int16), RATE)
    expected = np.full(pipeline(recording).shape, 1000.0 * gain)
    assert_same_every_way(pipeline, recording, expected, [None, 1000])
    assert relative_error(run_live(pipeline, recording, [1, 999]), expected) < TOLERANCE


def test_align_undoes_the_delays():
    delays = np.array([0, 1 / 13, 0.5, 12 / 13, -2.25])

    def wave(t):
        return 9 + np.sin(0.3 * t) + np.cos(2.5 * t)

    time = np.arange(500)[:, None]
    recording = Recording(wave(time + delays).astype(np.float32), delays=delays)
    result = START.align()(recording)
    assert result.delays is None
    assert np.abs(result[40:-40] - wave(time[40:-40])).max() < 2e-4
    assert_same_every_way(START.align(), recording, result[:], [7])
    for delay in [-100, 100]:
        shifted = recording[:][np.clip(time[:, 0] - delay, 0, 499)]
        assert_same_every_way(START.align([delay] * 5), recording, shifted, [7])


@pytest.mark.parametrize("dtype", ["int16", "uint16", "float32", "float64"])
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_every_variant_that_scales(check, device, rng, dtype, precision):
    if device != "cpu" and (dtype, precision) != ("int16", "float32"):
        pytest.skip("other types differ only in one conversion, and compile slowly")
    counts = rng.integers(0, 32768, (61, 70)).astype(dtype) * 2
    gains, channels = rng.uniform(1, 2, 70), rng.permutation(70)[:67]
    like = Recording(counts, gains=gains, offsets=-32768 * gains)
    pipeline = Pipeline(channels=channels, dtype=precision)
    check(
        lambda x: pipeline.live(like, device=device).push(x),
        ((counts - 32768.0) * gains)[:, channels],
        counts,
        tolerance=1e-6 if precision == "float32" else 1e-15,
        dtype=np.dtype(precision),
        layouts=["dense", "strided"],
    )


def test_every_variant_of_a_causal_high_pass(check, device, rng):
    if device != "cpu" and any(
        info.software for info in dspk.devices() if info.name == device
    ):
        pytest.skip("the recursive kernels take minutes to compile on this device")
    counts = noise(rng, 131, 35)
    sos = signal.butter(2, 0.2, "highpass", output="sos")
    pipeline, like = START.sos(sos, phase="causal_steady"), Recording(counts)
    check(
        lambda block: pipeline.live(like, device=device).push(block),
        from_steady_state(sos, counts * 1.0),
        counts,
        tolerance=2e-6,
        layouts=["dense"],
    )


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "uint32", "int64"])
def test_rare_stored_types(rng, dtype):
    limits = np.iinfo(dtype)
    counts = rng.integers(limits.min, limits.max, (99, 3), dtype)
    for result in [START(counts, window=10), run_live(START, Recording(counts), [50])]:
        assert relative_error(result, counts.astype(float)) < 1e-7


def test_transfers_overlap_without_allocating(device, rng):
    """More windows than there are buffers, on a device with streams of its own."""
    pipeline, reference = CASES["fir"]
    counts = noise(rng, 30000, 33)
    result = pipeline(counts, device=device, window=1000)
    assert relative_error(result, reference(counts * 1.0)) < TOLERANCE
    before = _native.memory_stats(stream_of(device))[2]
    assert relative_error(result, reference(counts * 1.0)) < TOLERANCE
    # A few, since threads finish in any order; not some for each of 30 windows.
    assert _native.memory_stats(stream_of(device))[2] - before < 10


def test_each_sample_is_read_once(rng):
    source = Counting(noise(rng, 20000, 2))
    pipeline, recording = CASES["chain"][0], Recording(source, RATE)
    pipeline(recording, window=1000).read()
    assert source.rows == 20000

    first, end = pipeline.input_range(recording, 6000, 6100)
    assert 6000 < first < 9000 < 9150 < end < 12000
    pipeline(recording, window=1000).read(6000, 6100)
    assert 150 < source.rows - 20000 <= end - first


def test_pickling_and_threads(rng, tmp_path):
    pipeline, reference = CASES["chain"]
    counts = noise(rng, 9000)
    np.save(tmp_path / "in.npy", counts)
    assert pickle.loads(pickle.dumps(pipeline)) == pipeline
    stored = pickle.dumps(pipeline(dspk.open(tmp_path / "in.npy", rate=RATE)))
    assert len(stored) < 2000
    result = pickle.loads(stored)
    assert result.rate == 20000
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(lambda i: result[i : i + 500], range(0, len(result), 500))
    assert relative_error(np.concatenate([*parts]), reference(counts * 1.0)) < TOLERANCE


def test_a_failing_source_stops_the_run(tmp_path):
    class Failing:
        shape, dtype = (9000, 2), np.dtype(np.int16)

        def __getitem__(self, key):
            if key.stop > 5000:
                raise KeyError("unplugged")
            return np.ones((key.stop - key.start, 2))

    result = START.scale(2)(Failing(), window=100)
    with pytest.raises(KeyError, match="unplugged"):
        result.save(tmp_path / "out.npy")
    assert not list(tmp_path.iterdir())
    assert (result[:4000] == 2).all()


def lower_median(x):
    return np.sort(x, axis=1)[:, (x.shape[1] - 1) // 2]


CENTRES = {
    "average": lambda x: x.mean(axis=1),
    "median": lambda x: np.median(x, axis=1),
    "lower_median": lower_median,
}


@pytest.mark.parametrize("statistic", CENTRES)
def test_reference_by_group_without_sync(rng, statistic):
    counts = noise(rng, 500, 11)
    shanks = np.array([0, 1, 1, 0, 3, 0, 1, 3, 0, 3, -1])
    recording = Recording(counts, shanks=shanks, sync_channels=[10])
    x, labels = counts[:, :10] * 1.0, shanks[:10]
    whole = x - CENTRES[statistic](x)[:, None]
    assert_same_every_way(START.reference(statistic), recording, whole, [None, 61])
    for label in set(labels):
        x[:, labels == label] -= CENTRES[statistic](x[:, labels == label])[:, None]
    for options in [{"by_shank": True}, {"groups": labels * 7}]:
        assert_same_every_way(START.reference(statistic, **options), recording, x, [61])


def test_matrix(rng):
    counts, weights = noise(rng, 500), rng.normal(size=(3, 5))
    expected = counts @ weights.T
    assert_same_every_way(START.matrix(weights), Recording(counts), expected, [61])


def mixed(rng, samples, channels):
    mixing = np.eye(channels) + 0.3 * rng.uniform(size=(channels, channels))
    return (rng.normal(0, 99, (samples, channels)) @ mixing - 500).astype(np.int16)


def test_preprocessing(rng):
    recording = Recording(mixed(rng, 9000, 12), RATE)
    x = signal.sosfiltfilt(BAND, recording[:] * 1.0, 0)
    x -= np.median(x, axis=1, keepdims=True)
    expected = x @ inverse_root(np.cov(x.T))
    pipeline = START.bandpass(300, 6000).reference().whiten()
    assert_same_every_way(pipeline, recording, expected, [None, 700])

    with pytest.raises(ValueError, match="fit it to a recording first"):
        pipeline.live(recording)
    fitted = pipeline.fit(recording)
    assert fitted.stages[2]["stage"] == "matrix"
    assert relative_error(run_live(fitted, recording, [999]), expected) < TOLERANCE


def test_local_whitening_from_sampled_windows(rng):
    counts = mixed(rng, 4000, 6)
    heights = np.array([0, 10, 21, 33, 46, 60])
    recording = Recording(counts, positions=np.c_[np.zeros(6), heights])
    fitted = START.whiten(3, windows=2, window_samples=1000).fit(recording)
    covariance = np.cov(np.r_[counts[500:1500], counts[2500:3500]].T)
    expected = np.zeros((6, 6))
    for channel, height in enumerate(heights):
        near = np.argsort(np.abs(heights - height))[:3]
        expected[channel, near] = inverse_root(covariance[np.ix_(near, near)])[0]
    assert relative_error(fitted.stages[0]["weights"], expected) < TOLERANCE


def test_whitening_what_has_no_variance(rng):
    """An average reference leaves one such direction, and dead channels others."""
    counts = mixed(rng, 9000, 9)
    counts[:, 7:] = 123
    groups = [0] * 7 + [1, 1]
    pipeline = START.highpass(300).reference("average", groups=groups).whiten()
    result = pipeline(Recording(counts, RATE))[:]
    variances = np.linalg.eigvalsh(np.cov(result.T))
    np.testing.assert_allclose(variances, [0, 0, 0, 1, 1, 1, 1, 1, 1], atol=1e-4)
    assert_same_every_way(pipeline, Recording(counts, RATE), result, [700])


def test_the_frozen_file_of_version_1(rng):
    path = Path(__file__).parent / "data" / "pipeline-v1.json"
    pipeline = Pipeline.load(path)
    assert Pipeline.from_json(pipeline.to_json()) == pipeline

    counts = mixed(rng, 2000, 5)
    x = counts[:, [3, 0, 1, 2]] * 1.0
    x[1:, 3] = x[:-1, 3].copy()
    band = signal.cheby1(3, 1, [30, 300], "bandpass", fs=1000, output="sos")
    x = signal.lfilter(
        *signal.iirnotch(50, 10, 1000), signal.sosfiltfilt(band, x, 0), 0
    )
    x = from_steady_state(np.array([[0.5, 0, 0, 1, -0.5, 0]]), x)
    x = signal.lfilter([0.25, 0.75], 1, x, 0)
    x = (x - lower_median(x)[:, None]) @ [[1, 0], [0, 1], [2, 0], [0, -1]]
    x = x @ inverse_root(np.cov(x.T) + 0.001 * np.eye(2))
    x = resampled(resampled(x, 2, 5), 3, 2)
    expected = 2 * np.sqrt(nearest(ndimage.uniform_filter, 5)(x * x))
    assert relative_error(pipeline(Recording(counts, 1000, gains=9)), expected) < 1e-11


def test_the_frozen_file_with_a_bridge_and_ends():
    path = Path(__file__).parent / "data" / "pipeline-v1-bridge.json"
    pipeline = Pipeline.load(path)
    assert pipeline.to_json() == path.read_text()
    x = signal.convolve([1, 2, 3, 4, 9], [0.25, 0.5, 0.25], "same")
    expected = signal.resample_poly(0.25 * x + 0.75 * np.r_[x[0], x[:-1]], 3, 2)
    result = pipeline(np.array([1, np.nan, np.nan, 4, 9]))[:, 0]
    assert relative_error(result, expected) < 1e-11


def test_a_calibrated_rate_takes_the_nearest_simple_ratio():
    result = START.resample(2500)(Recording(np.zeros(1200), 30000.390639481))
    assert (len(result), result.rate) == (100, 30000.390639481 / 12)
    assert START.resample(400)(Recording(np.zeros(9), 1333)).rate == 400


@pytest.mark.parametrize(
    ("pipeline", "cause"),
    [
        (START.scale(2).bandpass(300, 20000), "stage 2 (filter)"),
        (START.resample(1000).lowpass(600), "stage 2 (filter)"),
        (START.sos([1, 0, 0, 1, -2.5, 1]), "stage 1 (sos)"),
        (START.fir([]), "at least one tap"),
        (START.align(), "does not give sampling delays"),
        (START.align([0.5]), "1 delays for 3 channels"),
        (START.moving("mean", 0), "window is 0"),
        (START.resample(-1), "must be positive"),
        (START.reference(groups=[0, 1]), "2 labels of groups for 3 channels"),
        (START.reference(groups=[0, 1, 0]), "channel 1 of its input is alone"),
        (START.reference(by_shank=True), "does not give shanks"),
        (START.whiten(2), "every channel's position"),
        (START.whiten(windows=1, window_samples=3), "needs more than 3 samples"),
        (START.matrix([[1, 2]]), "a row has 2 weights"),
        (Pipeline(channels=[3]), "only 0 to 2"),
    ],
)
def test_stages_that_do_not_suit_the_input(pipeline, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        pipeline(Recording(np.zeros((99, 3)), RATE))


def test_misuse():
    with pytest.raises(ValueError, match="sampling rate"):
        START.lowpass(1)(np.zeros((9, 2)))
    live = START.live(Recording(np.zeros((0, 2), np.int16)))
    with pytest.raises(ValueError, match=re.escape("must be int16 [samples, 2]")):
        live.push(np.zeros((4, 3), np.int16))
    live.finish()
    with pytest.raises(ValueError, match="has finished"):
        live.push(np.zeros((4, 2), np.int16))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "has version 2"),
        ('"dspk-pipeline"', '"other"', "'format'"),
        ('"order"', '"ordre"', "stage 1: 'ordre' is not one of"),
        ('"order":5', '"order":2.5', "'order': 2.5 is not a whole number"),
        ('"order":5', '"order":4294967301', "not a whole number"),
        ('"zero"', '"minimum"', "is not one of zero, causal"),
        ('"edges"', '"edge"', "'edges': it is missing"),
        ("]\n}", "", "parse error"),
    ],
)
def test_bad_pipeline_files(old, new, cause):
    text = START.lowpass(1).to_json()
    assert old in text
    with pytest.raises(ValueError, match=re.escape(cause)):
        Pipeline.from_json(text.replace(old, new))
