"""Detection by universal templates, on one batch of a Neuropixels 2.0.

dspk skips the places whose energy cannot reach the threshold, so its time
depends on the data. Hence the three rows.
"""

import functools
import math
from typing import Any

import numpy as np
from scipy.ndimage import correlate1d, maximum_filter1d
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import dspk
from dspk.spikes import stages
from row import SGEMM, Array, Peer, Row, Target, normal, torch

CHANNELS, SAMPLES, CENTRES = 384, 60000, 1149
# The sorter's defaults.
LENGTH, PEAK, SHAPES, SIZES, RIVALS = 61, 20, 6, 5, 100
HALF = LENGTH // 2
# As in the larger recording of `spike-sort`: 200 units at 15 Hz.
SPIKES = 6000
# The samples that are compared with float64. More would take longer than the row.
CHECKED = slice(30000, 31500)
# The samples that PyTorch takes at once. More saves launches, and needs 1 MB each.
PIECE = 3000

INDEX = np.arange(CHANNELS)
POSITIONS = np.column_stack([32.0 * (INDEX % 2), 15.0 * (INDEX // 2)])
PROBE = stages.Channels(INDEX, POSITIONS, np.zeros_like(INDEX))


@functools.cache
def waveforms() -> stages.Waveforms:
    """Troughs of several widths, each with a slower rebound."""
    t, width = np.arange(LENGTH) - PEAK, np.linspace(2, 6, SHAPES)[:, None]
    shapes = 0.3 * np.exp(-((t / width - 3) ** 2) / 4) - np.exp(-((t / width) ** 2))
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True)
    basis = np.linalg.svd(shapes, full_matrices=False)[2]
    return stages.Waveforms(basis.astype(np.float32), shapes.astype(np.float32))


def batch(spikes: int) -> list[Array]:
    """Noise of unit variance, and spikes of norm 8 to 64 that fade by e in 30 um."""
    x, rng = normal(CHANNELS, SAMPLES), np.random.default_rng(1)
    places = rng.uniform(0, POSITIONS.max(0), (spikes, 2))
    for spread in np.exp(-cdist(places, POSITIONS) / 30):
        spread *= 2 ** rng.uniform(3, 6) / np.linalg.norm(spread)
        start = rng.integers(SAMPLES - LENGTH)
        x[:, start : start + LENGTH] += np.outer(spread, rng.choice(waveforms().shapes))
    return [x]


@functools.cache
def tables() -> tuple[Array, Array, Array]:
    """For each centre: its envelopes, its channels, and the centres nearest to it."""
    centres = stages.place_centers(PROBE)
    if len(centres.positions) != CENTRES:
        raise ValueError(f"there are {len(centres.positions)} centres, not {CENTRES}")
    offsets = POSITIONS[centres.channels] - centres.positions[:, None]
    sizes = 10.0 * np.arange(1, SIZES + 1)[:, None, None]
    envelopes = np.exp(-(offsets**2).sum(2) / sizes**2)
    envelopes /= np.linalg.norm(envelopes, axis=2, keepdims=True)
    apart = cdist(centres.positions, centres.positions)
    return envelopes, centres.channels, np.argsort(apart, kind="stable")[:, :RIVALS]


@functools.cache
def detector(device: str, threshold: float) -> stages.Detector:
    return stages.Detector(PROBE, waveforms(), device=device, Th_universal=threshold)


def detect(threshold: float, x: dspk.Array) -> tuple[dspk.Array, ...]:
    found = detector(x.device, threshold).detect(x)
    parts: Any = found.samples, found.anchors, found.amplitudes, found.features
    return tuple(dspk.asarray(part, device="cpu") for part in parts)


def torch_inputs(x: Any) -> list[Any]:
    envelopes, listed, rivals = tables()
    host = waveforms().shapes, envelopes.astype(np.float32), listed.astype(int), rivals
    return [x, *(torch.from_numpy(table).to(x.device) for table in host)]


def torch_detect(
    threshold: float, x: Any, shapes: Any, envelopes: Any, listed: Any, rivals: Any
) -> tuple[Any, Any, Any]:
    """Without features."""
    functional, length = torch.nn.functional, x.shape[1]
    fits = functional.conv1d(x[:, None], shapes[:, None], padding=HALF)
    best, nearby = x.new_empty(2, len(listed), length)
    for start in range(0, length, PIECE):
        piece = slice(start, start + PIECE)
        responses = torch.einsum("smc,mckt->mskt", envelopes, fits[listed, :, piece])
        best[:, piece] = responses.abs_().amax((1, 2))
        nearby[:, piece] = best[rivals, piece].amax(1)
    nearby[:, :HALF] = nearby[:, -HALF:] = 0
    peaks = (best == functional.max_pool1d(nearby, 2 * PEAK + 1, 1, PEAK)) & (
        best > threshold
    )
    peaks[:, :LENGTH] = peaks[:, -LENGTH:] = False
    centres, samples = peaks.nonzero().T
    return samples, centres, best[centres, samples]


def judge(
    threshold: float,
    x: Array,
    samples: Array,
    centres: Array,
    amplitudes: Array,
    features: Array | None = None,
) -> float:
    """Within CHECKED, the spikes must be those of float64."""
    envelopes, listed, rivals = tables()
    first = CHECKED.start - LENGTH
    x = x[:, first : CHECKED.stop + LENGTH].astype(np.float64)
    rows = np.repeat(np.arange(CENTRES), listed.shape[1])
    best = np.zeros((CENTRES, x.shape[1]))
    for shape in waveforms().shapes:
        fits = correlate1d(x, shape)
        for envelope in envelopes:
            mixing = csr_array((envelope.ravel(), (rows, listed.ravel())))
            np.maximum(best, np.abs(mixing @ fits), out=best)
    lasting = maximum_filter1d(best, 2 * PEAK + 1)
    peaks = (best == [lasting[near].max(0) for near in rivals]) & (best > threshold)
    peaks[:, :LENGTH] = peaks[:, -LENGTH:] = False

    inside = (samples >= CHECKED.start) & (samples < CHECKED.stop)
    centres, times = centres[inside], samples[inside] - first
    if not np.array_equal(np.nonzero(peaks), (centres, times)):
        return math.inf
    pairs = [(amplitudes[inside], best[peaks])]
    if features is not None:
        window = times[:, None, None] + np.arange(-HALF, HALF + 1)
        clips = x[listed[centres][..., None], window]
        pairs.append((features[inside], clips @ waveforms().basis.T))
    errors = (np.abs(a - b).max() / np.abs(b).max() for a, b in pairs if b.size)
    return float(max(errors, default=0))


def detection(name: str, spikes: int, threshold: float, targets: bool = False) -> Row:
    peer = functools.partial(torch_detect, threshold)
    return Row(
        name=name,
        data=lambda: batch(spikes),
        call=functools.partial(detect, threshold),
        judge=functools.partial(judge, threshold),
        peers=[Peer("torch", "PyTorch", peer, torch_inputs)],
        gpu=Target("PyTorch", 46 if targets else None),
        cpu=Target(SGEMM, 0.4 if targets else None),
        # As if nothing were skipped.
        flops=2 * SAMPLES * (366 * CHANNELS + 300 * CENTRES),
        bytes=4 * CHANNELS * SAMPLES,
    )


ROWS = [
    detection("detection", SPIKES, 9, targets=True),
    detection("detection-noise", 0, 9),
    # Noise alone has the energy to reach this threshold.
    detection("detection-dense", SPIKES, 2),
]
