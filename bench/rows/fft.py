"""Batches of Fourier transforms."""

import math

import scipy.fft

import dspk
from row import Peer, Row, Target, complex_normal, cupy, torch

BATCH, LENGTH = 16384, 1024

ROWS = [
    Row(
        name="fft",
        data=lambda: [complex_normal(BATCH, LENGTH)],
        cases=lambda: [[complex_normal(5, length)] for length in (61, LENGTH)],
        call=lambda z: dspk.fft.fft(z),
        reference=scipy.fft.fft,
        peers=[
            Peer("numpy", "scipy.fft", scipy.fft.fft),
            Peer("cupy", "cuFFT", lambda z: cupy.fft.fft(z)),
            Peer("torch", "cuFFT", lambda z: torch.fft.fft(z)),
        ],
        gpu=Target("cuFFT", 0.8),
        cpu=Target("scipy.fft", 1.3),
        flops=5 * BATCH * LENGTH * math.log2(LENGTH),
        bytes=16 * BATCH * LENGTH,
    )
]
