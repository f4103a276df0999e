"""SpikeInterface: a probe's recording is parted into spikes and field potentials."""

import sys

import numpy as np
import spikeinterface.core as si
import spikeinterface.preprocessing as pre

rate, channels, seconds = 30000, 64, 10
noise = np.random.default_rng(0).normal(0, 30, (seconds * rate, channels))
recording = si.NumpyRecording(noise.astype(np.int16), rate)

shifts = np.arange(channels) % 12 / 13
spikes = pre.highpass_filter(recording, 300, dtype="float32")
spikes = pre.phase_shift(spikes, inter_sample_shift=shifts)
spikes = pre.common_reference(pre.bandpass_filter(spikes, 300, 6000))
field = pre.notch_filter(pre.resample(recording, 2500, dtype="float32"), 50)


def by_seconds(source: si.BaseRecording) -> np.ndarray:
    step = int(source.sampling_frequency)
    starts = range(0, seconds * step, step)
    return np.vstack([source.get_traces(0, at, at + step) for at in starts])


np.savez(sys.argv[1], spikes=by_seconds(spikes)[::10], field=by_seconds(field))
