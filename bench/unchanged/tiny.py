"""Nothing but calls that are too small for dspk."""

import sys

import numpy as np
from scipy import fft, signal

b, a = signal.butter(2, 0.2)
sos = signal.butter(2, 0.2, output="sos")
total = np.zeros(64)
for block in np.random.default_rng(0).standard_normal((40000, 64)):
    total += fft.irfft(fft.rfft(block))
    total += fft.dct(block)
    total += signal.lfilter(b, a, block)
    total += signal.sosfilt(sos, block)
    total += signal.convolve(block, b, "same", "direct")

np.savez(sys.argv[1], total=total)
