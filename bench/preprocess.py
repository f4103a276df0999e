"""The row that runs a whole pipeline, from a file in the page cache to host memory."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

import numpy as np
import scipy.signal

import dspk
from report import Result
from row import Array
from timing import median_ms, wall_ms
from workloads import error_of

NAME = "preprocess"
RATE = 30000
SIGNAL_CHANNELS = 384
BAND = (300, 6000)
# Longer hides more of a run's start and end, and needs 70 MB a second.
GPU_SECONDS = 60
CPU_SECONDS = 6
GPU_TARGET = 200
CPU_TARGET = 3
TOLERANCE = 1e-5
# SpikeInterface's margins of 5 ms leave seams.
PEER_TOLERANCE = 5e-2


def write_recording(path: Path, seconds: int) -> None:
    """One second of noise that the channels partly share, rotated each second."""
    rng = np.random.default_rng(0)
    shape = (RATE, SIGNAL_CHANNELS + 1)
    counts = rng.normal(0, 40, shape) + rng.normal(0, 20, (RATE, 1))
    with path.open("wb") as file:
        for second in range(seconds):
            np.roll(counts.astype(np.int16), second, axis=1).tofile(file)


def check(result: Array, source: dspk.Recording, weights: Array, limit: float) -> float:
    """Against float64, on a second that crosses several windows' seams."""
    start, margin = len(source) // 2 - RATE // 3, RATE // 10
    x = source[start - margin : start + RATE + margin, :SIGNAL_CHANNELS]
    sos = scipy.signal.butter(5, BAND, "bandpass", fs=RATE, output="sos")
    x = scipy.signal.sosfiltfilt(sos, x.astype(np.float64), axis=0)[margin:-margin]
    expected = (x - np.median(x, axis=1, keepdims=True)) @ weights.T
    if abs(expected.std() - 1) > 0.05:
        raise ValueError("the fitted matrix does not whiten")
    error = error_of(result[start : start + RATE], expected)
    if not error <= limit:
        raise ValueError(f"the result is off by {error:.2g} of the peak")
    return error


def run_spikeinterface(path: Path, weights: Array, out: Array) -> None:
    """In its default chunks of a second, and with dspk's matrix."""
    core: Any = importlib.import_module("spikeinterface.core")
    steps: Any = importlib.import_module("spikeinterface.preprocessing")
    chain = core.read_binary(path, RATE, "int16", SIGNAL_CHANNELS + 1)
    chain = chain.select_channels(chain.channel_ids[:SIGNAL_CHANNELS])
    chain = steps.bandpass_filter(chain, *BAND, dtype="float32")
    chain = steps.common_reference(chain, operator="median")
    chain = steps.whiten(chain, W=weights.T.astype(np.float32))
    for start in range(0, len(out), RATE):
        out[start : start + RATE] = chain.get_traces(0, start, start + RATE)


def measure(device: str, scratch: Path) -> Result:
    """The whitening matrix is fitted beforehand, which `fit_ms` reports."""
    on_cpu = device == "cpu"
    seconds = CPU_SECONDS if on_cpu else GPU_SECONDS
    path = scratch / "recording.dat"
    write_recording(path, seconds)
    source = dspk.open(path, channels=SIGNAL_CHANNELS + 1, dtype=np.int16, rate=RATE)
    pipeline = dspk.Pipeline(channels=range(SIGNAL_CHANNELS))
    pipeline = pipeline.bandpass(*BAND).reference("median").whiten()

    dspk.set_tuning_mode("on")
    dspk.set_thread_limit(1 if on_cpu else None)
    fitted = pipeline.fit(source, device=device)
    details = {"fit_ms": wall_ms(lambda: pipeline.fit(source, device=device))}
    weights = np.array(fitted.stages[-1]["weights"])
    result = fitted(source, device=device)
    out = np.empty(result.shape, np.float32)

    def run_ms() -> float:
        return wall_ms(lambda: result.read(out=out))

    ms = median_ms(run_ms)
    details["error"] = check(out, source, weights, TOLERANCE)
    details["real_time"] = 1000 * seconds / ms
    dspk.set_thread_limit(None)
    if not on_cpu:
        target = None if device.startswith("vulkan") else GPU_TARGET
        return Result(
            NAME, device, ms, "real time", 1000 * seconds, target, None, details
        )

    details["all_cores_ms"] = median_ms(run_ms)
    peer_ms = None
    if importlib.util.find_spec("spikeinterface"):
        out.fill(0)
        peer_ms = median_ms(
            lambda: wall_ms(lambda: run_spikeinterface(path, weights, out))
        )
        check(out, source, weights, PEER_TOLERANCE)
    else:
        print(f"{NAME}: no peer, since SpikeInterface is missing", file=sys.stderr)
    return Result(
        NAME, device, ms, "SpikeInterface", peer_ms, CPU_TARGET, None, details
    )
