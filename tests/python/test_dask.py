"""Pipelines over Dask arrays and recordings, here and on a cluster that fails."""

import os
import signal as signals

import numpy as np
import pytest
from scipy import signal

import dspk
from checking import relative_error
from pipeline_reference import resampled

pytest.importorskip("distributed")

import dask.array as da
import distributed

import dspk.dask

RATE = 30000
TOLERANCE = 1e-5
SOS = signal.butter(5, [300, 6000], "bandpass", fs=RATE, output="sos")
START = dspk.Pipeline()
BAND = START.bandpass(300, 6000)
CASES = {
    "none": (START, lambda x: x),
    "zero phase": (BAND, lambda x: signal.sosfiltfilt(SOS, x, 0)),
    "causal": (START.sos(SOS, phase="causal"), lambda x: signal.sosfilt(SOS, x, 0)),
    "resampled": (
        BAND.resample(up=3, down=7),
        lambda x: resampled(signal.sosfiltfilt(SOS, x, 0), 3, 7),
    ),
}


@pytest.fixture
def x(rng):
    noise = rng.normal(0, 200, (9001, 6)) + rng.normal(0, 300, (9001, 1))
    return noise.astype(np.int16)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(
    "chunks",
    # Even; shorter than the overlap, or empty; and cut across the channels.
    [(2000, -1), ((3000, 1, 0, 40, 7, 5952, 1), -1), (4000, 4)],
    ids=["even", "ragged", "tiles"],
)
def test_array(x, case, chunks):
    pipeline, reference = CASES[case]
    data = da.from_array(x, chunks)
    expected = reference(x.astype(np.float64))
    for wanted in (None, 777):
        result = dspk.dask.apply(pipeline, data, rate=RATE, chunks=wanted)
        assert result.shape == expected.shape and result.dtype == np.float32
        if wanted or case != "resampled":
            assert result.chunksize[0] == (wanted or data.chunksize[0])
        assert relative_error(result.compute(), expected) < TOLERANCE


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_an_overlap_too_long_to_hand_over(x, monkeypatch, scheduler):
    monkeypatch.setattr(dspk.dask, "_MOST_OVERLAP_BYTES", 1000)
    data = da.from_array(x, ((3000, 1, 0, 40, 5960), 4)) + 1j
    result = dspk.dask.apply(BAND, dspk.Recording(data, RATE, gains=2), chunks=2500)
    assert data.name not in result.dask.layers
    expected = signal.sosfiltfilt(SOS, 2 * (x + 1j), 0)
    computed = result.compute(scheduler=scheduler, num_workers=2)
    assert relative_error(computed, expected) < 1e-11


def test_sources(x, tmp_path):
    np.save(tmp_path / "x.npy", x)
    expected = signal.sosfiltfilt(SOS, x.astype(np.float64), 0)
    data = da.from_array(x, (2500, -1))
    described = dspk.Recording(data, RATE, gains=0.5, sync_channels=[5])
    for source, wanted in [
        (dspk.open(tmp_path / "x.npy", rate=RATE), expected),
        (dspk.Recording(x.astype(">i2"), RATE), expected),
        (described, expected[:, :5] / 2),
        (dspk.Recording(data[:, 2], RATE), expected[:, 2:3]),
    ]:
        result = dspk.dask.apply(BAND, source, chunks="16KiB")
        assert result.numblocks[0] > 1
        assert relative_error(result.compute(), wanted) < TOLERANCE
    assert dspk.dask.apply(BAND, data[:0], rate=RATE).compute().shape == (0, 6)


def test_a_chunk_needs_only_its_neighbours(x):
    computed = []

    def note(block, block_id):
        computed.append(block_id[0])
        return block

    data = da.from_array(x, (2000, -1)).map_blocks(note, meta=x[:0])
    result = dspk.dask.apply(BAND, data, rate=RATE)
    assert not computed
    result.blocks[2].compute()
    assert sorted(computed) == [1, 2, 3]


def test_whitening_is_fitted_once(x, monkeypatch):
    pipeline = BAND.whiten().lowpass(3000)
    expected = pipeline(dspk.Recording(x, RATE))[:]
    result = dspk.dask.apply(pipeline, da.from_array(x, (2000, -1)), rate=RATE)
    monkeypatch.delattr(dspk.Pipeline, "fit")
    assert relative_error(result.compute(), expected) < TOLERANCE


def test_bad_arguments(x):
    data = da.from_array(x, (2000, -1))
    for source, options, message in [
        (data, {}, "rate"),
        (dspk.Recording(data, RATE), {"rate": RATE}, "has its own"),
        (data[data[:, 0] > 0], {"rate": RATE}, "compute_chunk_sizes"),
        (data[None], {"rate": RATE}, "samples, channels"),
        (data, {"rate": RATE, "chunks": (5, 5)}, "add up"),
    ]:
        with pytest.raises(ValueError, match=message):
            dspk.dask.apply(BAND, source, **options)
    with pytest.raises(ValueError, match="list of names"):
        dspk.dask.local_cluster("cpu")


@pytest.fixture(scope="module")
def client():
    cluster = dspk.dask.local_cluster(["cpu", "cpu"])
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


def test_each_worker_has_its_device(client):
    client.wait_for_workers(2, timeout=120)
    found = client.run(lambda: (os.getpid(), os.environ["DSPK_DEVICE"]))
    assert all(address.startswith("tcp://127.0.0.1:") for address in found)
    assert [device for _, device in set(found.values())] == ["cpu", "cpu"]


@pytest.mark.parametrize("kind", ["file", "array"])
def test_a_worker_is_killed_midway(client, x, tmp_path, kind):
    np.save(tmp_path / "x.npy", x)
    file = dspk.open(tmp_path / "x.npy", rate=RATE)
    pipeline = BAND.reference().whiten(epsilon=1e-2).resample(up=2, down=3)
    expected = pipeline(file)[:]
    source = file if kind == "file" else dspk.Recording(da.from_array(x, 700), RATE)
    log, victim, test = tmp_path / "log", tmp_path / "victim", os.getpid()

    def kill_once(block):
        """Ends the first worker that makes a sixth chunk, and so loses five."""
        worker = os.getpid()
        with log.open("a") as lines:
            lines.write(f"{worker}\n")
        if worker != test and log.read_text().split().count(str(worker)) == 6:
            try:
                victim.symlink_to(str(worker))
            except FileExistsError:
                return block
            os.kill(worker, signals.SIGKILL)
        return block

    client.wait_for_workers(2, timeout=120)
    workers = set(client.run(os.getpid).values())
    result = dspk.dask.apply(pipeline, source, chunks=250)
    watched = result.map_blocks(kill_once, meta=expected[:0])
    got = client.compute(watched).result(timeout=240)

    assert relative_error(got, expected) < TOLERANCE
    assert int(os.readlink(victim)) in workers - set(client.run(os.getpid).values())
    assert len(log.read_text().split()) > result.numblocks[0]
