"""What the spike sorter's stages refuse."""

import re
from dataclasses import replace

import numpy as np
import pytest

import dspk
import spike_cases as cases
from dspk.spikes import stages
from spike_cases import RATE
from spike_reference import settings

CHANNELS, WAVEFORMS = cases.probe(5), cases.waveforms(settings({}))
CENTRES = stages.place_centers(CHANNELS)
TEMPLATES = stages.Templates(np.ones((2, 5, 6)), [1, 2])
SPIKES = stages.Spikes(
    samples=[10, 500, 900], anchors=[0, 1, 2], features=np.ones((3, 5, 6))
)
CLUSTERS = stages.Clusters([0, 1, 1], TEMPLATES)
NOISE = np.random.default_rng(0).standard_normal((300, 5), np.float32)
SPOILT = np.where(np.arange(300)[:, None] == 150, [0, 0, np.nan, 0, 0], NOISE)


def batches(data=NOISE, rate=RATE, positions=CHANNELS.positions, **given):
    recording = dspk.Recording(data, rate, positions=positions)
    return stages.Preprocessor(recording, **{"batch_size": 150} | given)


def detector():
    return stages.Detector(CHANNELS, WAVEFORMS)


def pursuit(templates=TEMPLATES):
    return stages.Pursuit(CHANNELS, templates, WAVEFORMS)


def cluster(**changes):
    return stages.cluster_spikes(replace(SPIKES, **changes), CENTRES, CHANNELS)


def finish(clusters=CLUSTERS, rate=RATE, **changes):
    spikes = replace(SPIKES, **changes)
    return stages.finish_units(spikes, clusters, CENTRES, CHANNELS, WAVEFORMS, rate)


def drift(samples=(10, 70000), amplitudes=(20, 20), depths=(9, 9), count=2):
    spikes = stages.Spikes(samples=samples, amplitudes=amplitudes, depths=depths)
    return stages.estimate_drift(spikes, count, CHANNELS)


REFUSALS = {
    "'nt' is 60, but must be odd": lambda: batches(nt=60),
    "'nt0min' is 61": lambda: batches(nt0min=61),
    "'n_pcs' is 6, but must be from 1 to 5": lambda: batches(nt=5),
    "'Th_learned' is nan": lambda: batches(Th_learned=np.nan),
    "under half the rate": lambda: batches(rate=500),
    "needs the sampling rate": lambda: batches(rate=None),
    "needs the channels' positions": lambda: batches(positions=None),
    "channels 0 and 1 are both at": lambda: batches(positions=np.zeros((5, 2))),
    "'bad_channels' names 5": lambda: batches(bad_channels=[5]),
    "no channel is left": lambda: batches(bad_channels=[0, 1, 2, 3, 4]),
    "channel 2 holds NaN": lambda: batches(SPOILT)[0],
    "the recording is silent": lambda: batches(0 * NOISE).fit_whitening(),
    "axis 0 of 'matrix' has length 4": lambda: batches().set_whitening(np.eye(4)),
    "the matrix must be finite": lambda: batches().set_whitening(SPOILT[148:153]),
    "each of the 2 batches": lambda: batches().set_drift(stages.Drift([9], [[1]])),
    "ascending depths": lambda: batches().set_drift(stages.Drift([9, 3], np.eye(2))),
    "must be f32 rows of 61": lambda: stages.learn_waveforms(NOISE),
    "too few spikes: 0": lambda: stages.learn_waveforms(
        stages.collect_clips(batches())
    ),
    "are its positions in micrometres": lambda: stages.place_centers(
        replace(CHANNELS, positions=CHANNELS.positions * 1e7)
    ),
    "axis 0 of 'basis' has length 61": lambda: stages.Detector(
        CHANNELS, replace(WAVEFORMS, basis=WAVEFORMS.basis.T)
    ),
    "detect: the batch is f32 [300, 5]": lambda: detector().detect(NOISE),
    "5 rows of over 122 samples": lambda: pursuit().match(NOISE[:122].T),
    "no batch has been matched": lambda: pursuit().residual(),
    "Pursuit: needs a template": lambda: pursuit(stages.Templates(None, [])),
    "templates must be finite": lambda: pursuit(
        replace(TEMPLATES, weights=TEMPLATES.weights * np.inf)
    ),
    "have a spike each": lambda: stages.learn_templates(
        replace(TEMPLATES, counts=[1, 0]), WAVEFORMS
    ),
    "each spike's depth": lambda: drift(depths=None),
    "in the order of their batches": lambda: drift(samples=(70000, 10)),
    "beyond the 1 batches": lambda: drift(count=1),
    "depths and amplitudes must be finite": lambda: drift(depths=(9, np.nan)),
    "each train must ascend": lambda: stages.correlogram([2, 1], [1], RATE),
    "'first' must hold integers": lambda: stages.correlogram([0.5], [1], RATE),
    "the rate is 0": lambda: finish(rate=0),
    "has 3 bins": lambda: stages.refractoriness([1, 2, 3]),
    "each spike needs one of the": lambda: cluster(anchors=[0, 1, 999]),
    "each spike needs 5 by 6 features": lambda: cluster(features=None),
    "features must be finite": lambda: cluster(features=SPIKES.features * np.nan),
    "one of the 2 templates": lambda: finish(replace(CLUSTERS, labels=[0, 1, 2])),
    "in order of time": lambda: finish(samples=[10, 900, 500]),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises(ValueError, match=re.escape(message)):
        REFUSALS[message]()


def test_a_misspelt_parameter():
    with pytest.raises(TypeError, match="no parameter 'th_universal'"):
        stages.place_centers(CHANNELS, th_universal=9)


def test_a_batch_beyond_the_last():
    with pytest.raises(IndexError, match="no batch 2 among 2"):
        batches()[2]


def test_no_spikes_give_no_clusters_and_no_units():
    none = stages.Spikes(samples=[], anchors=[], features=np.zeros((0, 5, 6)))
    clusters = stages.cluster_spikes(none, CENTRES, CHANNELS)
    assert clusters.templates.weights.shape == (0, 5, 6)
    units = stages.finish_units(none, clusters, CENTRES, CHANNELS, WAVEFORMS, RATE)
    assert (len(units.samples), len(units.good)) == (0, 0)
