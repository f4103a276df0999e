"""MNE: five minutes of EEG are cleaned, and their spectra and alpha envelope found."""

import sys

import mne
import numpy as np

mne.set_log_level("ERROR")
rate, channels = 1000, 64
times = np.arange(300 * rate) / rate
volts = 1e-5 * np.random.default_rng(0).standard_normal((channels, len(times)))
volts += 2e-5 * np.sin(2 * np.pi * 10 * times) + 5e-5 * np.sin(2 * np.pi * 50 * times)
raw = mne.io.RawArray(volts, mne.create_info(channels, rate, "eeg"))

raw.notch_filter(50, method="iir")
raw.filter(1, 100)
spectrum = raw.compute_psd(fmax=100)
alpha = raw.copy().filter(8, 12, method="iir").apply_hilbert(envelope=True)
raw.resample(250, method="polyphase")

np.savez(
    sys.argv[1],
    cleaned=raw.get_data(),
    spectrum=spectrum.get_data(),
    alpha=alpha.get_data()[:, ::10],
)
