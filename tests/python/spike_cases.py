"""Small probes, waveforms and templates to try the spike sorter's stages on."""

import numpy as np
from scipy.spatial.distance import cdist

from dspk.spikes import stages

RATE = 30000

# No size is the default, and none fills a vector.
ODD = {
    "nt": 23,
    "n_pcs": 3,
    "n_templates": 5,
    "template_sizes": 2,
    "nearest_chans": 7,
    "nearest_templates": 19,
}


def probe(count, shanks=1):
    """Each shank has two staggered columns. Shanks are 250 um apart."""
    shank, index = np.divmod(np.arange(count), -(-count // shanks))
    positions = np.column_stack([250 * shank + 32.0 * (index % 2), 10.0 * index + 5])
    return stages.Channels(np.arange(count), positions, shank)


def troughs(count, p):
    """Waveforms of unit norm and of several widths, with their peak at nt0min."""
    width = np.linspace(0.03, 0.12, count)[:, None] * p.nt
    t = (np.arange(p.nt) - p.nt0min) / width
    shapes = 0.4 * np.exp(-((t - 2.5) ** 2) / 3) - np.exp(-(t**2))
    return shapes / np.linalg.norm(shapes, axis=1, keepdims=True)


def waveforms(p):
    # The basis can also move a trough a little in time.
    moved = [np.roll(troughs(20, p), lag, 1) / (1 + lag**2) for lag in range(-2, 3)]
    basis = np.linalg.svd(np.vstack(moved))[2][: p.n_pcs]
    return stages.Waveforms(np.float32(basis), np.float32(troughs(p.n_templates, p)))


def footprint(channels, place):
    """[C], of unit norm."""
    gains = np.exp(-cdist([place], channels.positions)[0] / 25)
    return gains / np.linalg.norm(gains)


def templates(rng, channels, count, p, norm=20):
    """[count, C, P]: spikes at places along the probe, none quite like another."""
    heights = np.linspace(*channels.positions[[0, -1], 1], count)
    gains = np.array([footprint(channels, (rng.uniform(0, 32), y)) for y in heights])
    courses = rng.permutation(troughs(count, p)) @ waveforms(p).basis.T
    weights = gains[:, :, None] * courses[:, None]
    return np.float32(norm * weights * rng.uniform(0.8, 1.2, weights.shape))


def add(x, middle, wave):
    """Adds what falls within x of a [C, L] waveform."""
    columns = np.arange(wave.shape[1]) + middle - wave.shape[1] // 2
    inside = (columns >= 0) & (columns < x.shape[1])
    x[:, columns[inside]] += wave[:, inside]


def train(rng, count, mean_gap=600, dead=120):
    """Ascending samples, of which no two are within `dead`."""
    return np.cumsum(dead + rng.exponential(mean_gap - dead, count)).astype(np.int64)


def batches_of(x, size, p):
    """Each batch of [C, samples], with what turns its columns into samples."""
    padded = np.pad(x, [(0, 0), (p.nt, p.nt)])
    for start in range(0, x.shape[1], size):
        yield padded[:, start : start + size + 2 * p.nt], start - p.nt
