"""Scans, compaction, sorting and medians."""

from typing import Any

import numpy as np

import dspk
from row import Array, Peer, Row, Target, normal, torch


def median_of_magnitudes(x: Array) -> Any:
    return np.median(np.abs(x), axis=1)


def less_median(x: Array) -> Any:
    return x - np.median(x, axis=1, keepdims=True)


ROWS = [
    Row(
        name="scan",
        data=lambda: [np.random.default_rng(0).integers(0, 16, 1 << 26, np.int32)],
        cases=lambda: [[np.arange(5003, dtype=np.int32)]],
        call=lambda x: dspk.cumsum(x, dtype=np.int32),
        reference=np.cumsum,
        peers=[
            Peer("numpy", "NumPy", lambda x: np.cumsum(x, dtype=np.int32)),
            Peer("torch", "PyTorch", lambda x: torch.cumsum(x, 0, dtype=torch.int32)),
        ],
        gpu=Target("PyTorch", 1.08),
        cpu=Target("NumPy", 1.3),
        flops=1 << 26,
        bytes=8 << 26,
    ),
    Row(
        name="compact",
        data=lambda: [normal(1 << 26)],
        cases=lambda: [[normal(5003)]],
        call=lambda x: dspk.compact(x, above=0),
        reference=lambda x: x[x > 0],
        peers=[
            Peer("numpy", "NumPy", lambda x: x[x > 0]),
            Peer("torch", "PyTorch", lambda x: x[x > 0]),
        ],
        gpu=Target("PyTorch", 1.4),
        cpu=Target("NumPy", 4),
        flops=1 << 26,
        bytes=6 << 26,
        tolerance=0,
    ),
    Row(
        name="sort",
        data=lambda: [normal(1 << 24)],
        cases=lambda: [[normal(5003)]],
        call=lambda x: dspk.argsort(x, kind="stable"),
        reference=lambda x: np.argsort(x, kind="stable"),
        peers=[
            Peer("numpy", "NumPy", lambda x: np.argsort(x, kind="stable")),
            Peer("torch", "PyTorch", lambda x: torch.sort(x, stable=True).indices),
        ],
        gpu=Target("PyTorch", 1.08),
        cpu=Target("NumPy", 3),
        flops=1 << 24,
        bytes=12 << 24,
    ),
    Row(
        name="median",
        data=lambda: [normal(384, 60000)],
        cases=lambda: [[normal(5, 3001)]],
        call=lambda x: dspk.median(x, axis=1, absolute=True),
        reference=median_of_magnitudes,
        peers=[
            Peer("numpy", "NumPy", median_of_magnitudes),
            # PyTorch takes the lower of the middle two, which is less work.
            Peer("torch", "PyTorch", lambda x: x.abs().median(1).values),
        ],
        gpu=Target("PyTorch", 13),
        cpu=Target("NumPy", 3),
        flops=384 * 60000,
        bytes=4 * 384 * 60000,
        tolerance=1e-7,
    ),
    Row(
        name="common-median",
        data=lambda: [normal(60000, 384)],
        cases=lambda: [[normal(37, 385)]],
        call=lambda x: dspk.signal.common_reference(x, "median", axis=0),
        reference=less_median,
        peers=[
            Peer("numpy", "NumPy", less_median),
            Peer("torch", "PyTorch", lambda x: x - x.median(1, keepdim=True).values),
        ],
        gpu=Target("PyTorch", 5),
        cpu=Target("NumPy", 6),
        flops=2 * 384 * 60000,
        bytes=8 * 384 * 60000,
        tolerance=1e-7,
        peer_tolerance=2e-2,
    ),
]
