"""Cascades of second-order sections."""

import math

import numpy as np
import scipy.signal

import dspk
from row import Peer, Row, Target, cupy, cupy_signal, normal

SOS = scipy.signal.butter(3, [300, 6000], "bandpass", fs=30000, output="sos")
# With float64 sections, the peers would compute in float64.
SOS32 = SOS.astype(np.float32)


def cascade(
    name: str, function: str, shape: tuple[int, int], axis: int, gpu: float, cpu: float
) -> Row:
    passes = 2 if function == "sosfiltfilt" else 1
    by_scipy = getattr(scipy.signal, function)
    return Row(
        name=name,
        data=lambda: [normal(*shape)],
        cases=lambda: [[normal(67, 131)]],
        call=lambda x: getattr(dspk.signal, function)(SOS, x, axis),
        reference=lambda x: by_scipy(SOS, x, axis),
        peers=[
            Peer("numpy", "SciPy", lambda x: by_scipy(SOS32, x, axis)),
            Peer(
                "cupy",
                "CuPy",
                lambda sos, x: getattr(cupy_signal, function)(sos, x, axis),
                lambda x: (cupy.asarray(SOS32), x),
            ),
        ],
        gpu=Target("CuPy", gpu),
        cpu=Target("SciPy", cpu),
        flops=passes * 9 * len(SOS) * math.prod(shape),
        bytes=8 * math.prod(shape),
    )


ROWS = [
    cascade("sosfiltfilt", "sosfiltfilt", (60000, 385), 0, gpu=56, cpu=7),
    cascade("sosfiltfilt-rows", "sosfiltfilt", (384, 60000), 1, gpu=20, cpu=4),
    cascade("sosfilt-long", "sosfilt", (2, 1 << 23), 1, gpu=15, cpu=2),
]
