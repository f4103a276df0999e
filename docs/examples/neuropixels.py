"""Prepares a Neuropixels recording for spike sorting, and extracts its LFP.

python neuropixels.py run_g0_t0.imec0.ap.bin results/
"""

import argparse
from pathlib import Path

import dspk

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("recording", help="SpikeGLX's .bin, or Open Ephys's folder")
parser.add_argument("folder", type=Path, help="where to write")
parser.add_argument("--device", default="auto", help="default: a GPU, else the CPU")
options = parser.parse_args()
options.folder.mkdir(parents=True, exist_ok=True)

recording = dspk.open(options.recording)
print(recording)

# A pipeline takes every channel but sync, in microvolts.
pipeline = dspk.Pipeline().bandpass(300, 6000)
if recording.delays is not None:
    # Channels are sampled in turn, and a median removes only what coincides.
    pipeline = pipeline.align()
has_geometry = recording.positions is not None
pipeline = pipeline.reference("median", by_shank=has_geometry)
pipeline = pipeline.whiten(neighbors=32 if has_geometry else None)

# The saved file holds the fitted matrix, and `dspk process --pipeline` reads it.
pipeline = pipeline.fit(recording, device=options.device)
pipeline.save(options.folder / "spikes.json")

# Only what is asked for is computed, so a first look is quick.
spikes = pipeline(recording, device=options.device)
print(f"The first samples have a standard deviation of {spikes[:3000].std():.2f}")
spikes.save(options.folder / "spikes.npy")

lfp = dspk.Pipeline().resample(2500)(recording, device=options.device)
lfp.save(options.folder / "lfp.npy")
