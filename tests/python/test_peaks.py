import numpy as np
import pytest
import scipy.signal
import scipy.stats

import dspk

HEIGHTS = {"positive": np.positive, "negative": np.negative, "both": np.abs}


def line_of(channels):
    table = np.arange(channels)[:, None] + [-2, -1, 0, 1, 2]
    return np.where((table >= 0) & (table < channels), table, -1)


def peaks_of(x, threshold, polarity, distance, neighbors):
    height, found = HEIGHTS[polarity](x.astype(np.float64)), []
    for t, c in np.argwhere(height > threshold):
        near = sorted({c, *neighbors[c]} - {-1})
        first = max(t - distance, 0)
        best = np.nanargmax(height[first : t + distance + 1, near])
        if divmod(best, len(near)) == (t - first, near.index(c)):
            found.append((t, c))
    samples, channels = np.array(found, np.int64).reshape(-1, 2).T
    return samples, channels, x[samples, channels]


@pytest.mark.parametrize("polarity", HEIGHTS)
def test_peaks_among_ties_and_nan(check, rng, polarity):
    x = (rng.normal(size=(301, 19)) * 2).round().astype(np.float32)
    x[rng.random(x.shape) < 0.02] = np.nan
    threshold, table = rng.integers(1, 5, 19).astype(np.float32), line_of(19)
    expected = peaks_of(x, threshold, polarity, 3, table)
    assert len(expected[0]) > 50
    check(
        lambda x, threshold: dspk.signal.detect_peaks(
            x, threshold, 0, polarity=polarity, distance=3, neighbors=table
        ),
        expected,
        x,
        threshold,
        dtype=(np.int64, np.int64, np.float32),
        layouts=["dense", "transposed", "strided"],
    )


def test_none_and_very_many(device):
    x = np.tile(np.int16([0, 5]), 200_000)
    found = dspk.signal.detect_peaks(x, 1, device=device)
    assert np.array_equal(found.samples, np.arange(1, len(x), 2))
    assert not found.channels.any() and np.all(found.values == 5)
    for signal in (x, x[:0]):
        found = dspk.signal.detect_peaks(signal, 5, device=device)
        assert [vector.shape for vector in found] == [(0,)] * 3


def test_one_channel_agrees_with_scipy(rng):
    x = np.r_[-9, rng.normal(size=999), -9]
    found = dspk.signal.detect_peaks(x, 0.5, device="cpu")
    assert np.array_equal(found.samples, scipy.signal.find_peaks(x, 0.5)[0])
    assert np.array_equal(found.values, x[found.samples])


def test_batches_find_each_peak_once(device, rng):
    x, table, found = rng.normal(size=(500, 5)).astype(np.float32), line_of(5), []
    for start in range(0, 500, 25):
        first = max(start - 7, 0)
        batch = dspk.signal.detect_peaks(
            x[first : start + 25 + 7],
            1,
            0,
            distance=7,
            neighbors=table,
            start=start - first,
            stop=start - first + 25,
            device=device,
        )
        found.append([batch.samples + first, batch.channels])
    assert np.array_equal(np.hstack(found), peaks_of(x, 1, "positive", 7, table)[:2])


def test_clips(check, rng):
    x, table = rng.normal(size=(90, 7)).astype(np.float32), line_of(7)
    samples, channels = np.array([0, 89, 40, 3, 40]), np.array([6, 0, 3, 1, 2])
    padded = np.pad(x, [(4, 9), (0, 1)])
    whole = np.stack([padded[t : t + 13] for t in samples])
    near = np.take_along_axis(whole, table[channels][:, None], 2)
    check(
        lambda x, samples, channels: tuple(
            dspk.signal.cut_clips(x, samples, 4, 9, 0, **options)
            for options in (
                {},
                {"channels": channels},
                {"channels": channels, "neighbors": table},
            )
        ),
        (whole[..., :7], near[..., 2:3], near),
        x,
        samples,
        channels,
    )


def test_clips_refuse_indices_outside_the_signal(device):
    x = np.ones((3, 20), np.float32)
    assert dspk.signal.cut_clips(x, [], 1, 2, device=device).shape == (0, 3, 3)
    for sample, channel in [(20, 0), (-1, 0), (2**32, 0), (0, 3), (0, -1)]:
        with pytest.raises(ValueError, match="'channels'" if channel else "'samples'"):
            dspk.signal.cut_clips(
                x, [1, sample], 1, 2, channels=[1, channel], device=device
            )


def test_noise_level(check, rng):
    x = (rng.normal(size=(2, 3, 500)) * 30 + 100).astype(np.int16)
    expected = scipy.stats.median_abs_deviation(x, -1, scale="normal")
    check(dspk.signal.noise_level, expected, x, tolerance=1e-6, layouts=["dense"])


def test_bad_arguments():
    x, detect = np.ones((3, 20)), dspk.signal.detect_peaks
    for call, message in [
        (lambda: detect(x, [1, 2]), r"must be f64 \[3\]"),
        (lambda: detect(x, 1, distance=-1), "distance is -1"),
        (lambda: detect(x, 1, stop=21), "outside the 20 samples"),
        (lambda: detect(x, 1, neighbors=[[1], [3], [0]]), "names channel 3"),
        (lambda: detect(x, 1, neighbors=[[1], [2**32], [0]]), "names channel"),
        (lambda: detect(x, 1, neighbors=[[1]]), "each of the 3 channels"),
        (lambda: detect(x, 1, neighbors=np.eye(3, dtype=bool)), "must list channels"),
        (lambda: detect(x[None], 1), "a vector or a matrix"),
        (lambda: dspk.signal.cut_clips(x, [0.5], 1, 1), "must hold integers"),
        (lambda: dspk.signal.cut_clips(x, [0], -1, 1), "-1 samples back"),
        (lambda: dspk.signal.cut_clips(x, [0], 1, 1, neighbors=line_of(3)), "needs"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
