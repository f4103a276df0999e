"""Zero-phase filters whose margins are too long to hold."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import signal

import dspk
from checking import relative_error
from commands import needs_a_memory_cap
from dspk import Pipeline, Recording
from pipeline_reference import Counting, inverse_root, resampled

RATE = 1000
START = Pipeline()
# So little that every zero-phase filter below goes by checkpoints.
SCARCE = 20_000


def zero_phase(x, *design):
    return signal.sosfiltfilt(signal.butter(*design, fs=RATE, output="sos"), x, 0)


def notched(x, frequency):
    return signal.filtfilt(*signal.iirnotch(frequency, 30, RATE), x, 0)


def less_median(x):
    return x - np.median(x, axis=1, keepdims=True)


CASES = {
    "highpass": (START.highpass(2), lambda x: zero_phase(x, 5, 2, "highpass")),
    "lowpass": (START.lowpass(3, order=4), lambda x: zero_phase(x, 4, 3)),
    "many sections": (
        START.bandpass(4, 200, order=7),
        lambda x: zero_phase(x, 7, [4, 200], "bandpass"),
    ),
    "between others": (
        START.reference().highpass(2).reference().resample(up=2, down=3),
        lambda x: resampled(
            less_median(zero_phase(less_median(x), 5, 2, "highpass")), 2, 3
        ),
    ),
    "several": (
        START.notch(50).highpass(2).notch(100),
        lambda x: notched(zero_phase(notched(x, 50), 5, 2, "highpass"), 100),
    ),
}


def drifting(rng, samples, channels=5):
    steps = rng.normal(0, 3, (samples, channels))
    return (rng.normal(-500, 40, steps.shape) + steps.cumsum(0)).astype(np.int16)


def assert_close(result, expected, peaks, tolerance=1e-5):
    assert (np.abs(result - expected) < tolerance * peaks).all()


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-5), ("f8", 1e-10)])
def test_whole_and_by_ranges_in_any_order(rng, name, dtype, tolerance):
    pipeline, reference = CASES[name]
    x = drifting(rng, 50_003).astype(dtype)
    expected = reference(x.astype(float))
    peaks, count = np.abs(expected).max(axis=0), len(expected)
    for window in [None, 333]:
        source = Counting(x)
        result = pipeline(Recording(source, RATE), window=window, memory=SCARCE)
        assert_close(result[:], expected, peaks, tolerance)
        assert source.rows >= 2 * len(x)
    result = pipeline(Recording(x, RATE), memory=SCARCE)
    for start in [count // 2, count - 1, 0, *rng.integers(0, count, 3)]:
        rows = slice(start, start + 700)
        assert_close(result[rows], expected[rows], peaks, tolerance)


def test_every_variant(check, device, rng):
    pipeline, reference = CASES["highpass"]
    counts = drifting(rng, 701, 19)
    recording = Recording(counts, RATE)
    check(
        lambda: pipeline(recording, device=device, memory=SCARCE)[:],
        reference(counts * 1.0),
        tolerance=1e-5,
        layouts=["dense"],
    )


def test_every_length_around_the_ends_of_segments(rng):
    sos = signal.butter(2, 30, "highpass", fs=RATE, output="sos")
    for samples in [1, 2, *range(9, 130)]:
        x = rng.normal(7, 1, (samples, 2))
        expected = signal.sosfiltfilt(sos, x, 0, padlen=min(9, samples - 1))
        result = START.sos(sos)(x, window=7, memory=1)
        assert np.abs(result[:] - expected).max() < 1e-11, samples


def test_a_hundredth_of_a_hertz(rng):
    """SciPy's own arithmetic is good to about 1e-6 here."""
    counts = drifting(rng, 600_000, 2)
    sos = signal.butter(3, 0.01, "highpass", fs=30000, output="sos")
    whole = dspk.signal.sosfiltfilt(sos, counts * 1.0, axis=0, device="cpu")
    assert relative_error(whole, signal.sosfiltfilt(sos, counts * 1.0, 0)) < 1e-4
    for dtype, tolerance in [("float32", 1e-6), ("float64", 1e-11)]:
        result = Pipeline(dtype=dtype).sos(sos)(counts, memory=SCARCE)
        assert relative_error(result[:], whole) < tolerance


def test_wide_integers_keep_their_digits(rng):
    counts = drifting(rng, 30_000)
    pipeline, reference = CASES["highpass"]
    result = pipeline(Recording(counts + np.int64(2**60), RATE), memory=SCARCE)
    parts = [result[start : start + 7000] for start in range(0, len(result), 7000)]
    assert relative_error(np.concatenate(parts), reference(counts * 1.0)) < 1e-10


@pytest.mark.parametrize("order", [1, -1])
def test_short_ranges_do_not_each_read_a_margin(rng, order):
    pipeline, reference = CASES["highpass"]
    counts = drifting(rng, 60_000)
    source = Counting(counts)
    result = pipeline(Recording(source, RATE), memory=50_000)
    with ThreadPoolExecutor(3) as pool:
        starts = range(0, len(counts), 500)[::order]
        parts = [*pool.map(lambda start: result[start : start + 500], starts)]
    assert (
        relative_error(np.concatenate(parts[::order]), reference(counts * 1.0)) < 1e-5
    )
    # With their margins, they would read the signal 20 times.
    assert source.rows < 7 * len(counts)


def test_a_range_reads_only_what_input_range_says(rng):
    pipeline, reference = CASES["several"]
    x = drifting(rng, 200_000, 2).astype(np.float32)
    expected = reference(x.astype(float))[100_000:100_900]
    first, end = pipeline.input_range(Recording(x, RATE), 100_000, 100_900, memory=1)
    assert 0 < first < end < len(x)
    x[:first] = x[end:] = np.nan
    result = pickle.loads(pickle.dumps(pipeline(Recording(x, RATE), memory=1)))
    assert relative_error(result[100_000:100_900], expected) < 1e-5
    with pytest.raises(ValueError, match="is NaN"):
        result[:10]
    assert relative_error(result[100_000:100_900], expected) < 1e-5


def test_whitening_after_such_a_filter(rng):
    counts = drifting(rng, 20_000)
    x = CASES["highpass"][1](counts * 1.0)
    result = START.highpass(2).whiten()(Recording(counts, RATE), memory=SCARCE)
    assert relative_error(result[:], x @ inverse_root(np.cov(x.T))) < 1e-5


def test_no_memory_is_refused():
    with pytest.raises(ValueError, match="'memory' must be at least 1 byte"):
        START(np.zeros(9), memory=0)


# Twenty seconds of 384 channels: 900 MB in float32, and twice that in float64.
LONG = """
import numpy as np, dspk
period = np.random.default_rng(0).integers(-99, 99, (10_000, 384), np.int16)
pipeline = dspk.Pipeline(dtype="{dtype}").highpass({edge}).reference("average")

class Source:
    shape, dtype, ndim = (600_000, 384), period.dtype, 2

    def __getitem__(self, key):
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        return period[np.arange(*rows.indices(600_000)) % 10_000][:, columns]

{read}
alone = np.tile(period[:, 0] - period.mean(axis=1), 60)
sos = dspk.signal.butter(5, {edge}, "highpass", fs=30000, output="sos")
assert np.abs(second[:, 0] - dspk.signal.sosfiltfilt(sos, alone)[:30_000]).max() < 1e-3
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
DIRECTLY = "second = pipeline(dspk.Recording(Source(), 30000))[:30_000]"
BY_DASK = """
import dask.array, dspk.dask
data = dask.array.from_array(Source(), (30_000, -1), name=False)
second = dspk.dask.apply(pipeline, data, rate=30000)[:30_000].compute(scheduler="sync")
"""
BY_SPIKEINTERFACE = """
import dspk.spikeinterface, spikeinterface.core as si
parts = [si.NumpyRecording([period], 30000)] * 60
clean = dspk.spikeinterface.preprocess(si.concatenate_recordings(parts), pipeline)
second = clean.get_traces(end_frame=30_000)
"""


@needs_a_memory_cap
@pytest.mark.parametrize(
    ("edge", "dtype", "read", "package"),
    [
        (0.1, "float32", DIRECTLY, "dspk"),
        (0.01, "float64", DIRECTLY, "dspk"),
        (0.1, "float32", BY_DASK, "distributed"),
        (0.1, "float32", BY_SPIKEINTERFACE, "spikeinterface"),
    ],
    ids=["float32", "float64", "dask", "spikeinterface"],
)
def test_memory_is_bounded(monkeypatch, edge, dtype, read, package):
    pytest.importorskip(package)
    # By default glibc keeps some freed chunks for each thread, which adds up to
    # 130 MB as their timing happens to fall.
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", str(1 << 20))
    code = LONG.format(edge=edge, dtype=dtype, read=read)
    kilobytes = int(subprocess.check_output([sys.executable, "-c", code]))
    assert kilobytes < 400_000
