"""Polyphase resampling, with SciPy's default filter."""

import scipy.signal

import dspk
from row import Peer, Row, Target, cupy_signal, normal

DOWN = 12
TAPS = 20 * DOWN + 1

ROWS = [
    Row(
        name="resample",
        data=lambda: [normal(384, 60000)],
        cases=lambda: [[normal(19, 701)], [normal(1, 5)]],
        call=lambda x: dspk.signal.resample_poly(x, 1, DOWN, axis=1),
        reference=lambda x: scipy.signal.resample_poly(x, 1, DOWN, axis=1),
        peers=[
            Peer("numpy", "SciPy", lambda x: scipy.signal.resample_poly(x, 1, DOWN, 1)),
            Peer("cupy", "CuPy", lambda x: cupy_signal.resample_poly(x, 1, DOWN, 1)),
        ],
        gpu=Target("CuPy", 15),
        cpu=Target("SciPy", 10),
        flops=2 * TAPS * 384 * 60000 / DOWN,
        bytes=4 * 384 * 60000 * (1 + 1 / DOWN),
    )
]
