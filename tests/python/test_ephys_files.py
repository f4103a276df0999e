"""SpikeGLX, Open Ephys and probe files."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

import dspk
from commands import error_of, info, run, sample, write_spikeglx


def test_spikeglx_subset(tmp_path, rng):
    counts = rng.integers(-512, 512, (50, 5))
    path = write_spikeglx(tmp_path / "a.ap.bin", counts, "2:3,25,200,768")
    for name in [path, path.with_suffix(".meta"), tmp_path]:
        recording = dspk.open(name)
        assert_array_equal(recording, counts)
    assert (recording.rate, recording.sync_channels) == (30000, [4])
    assert_allclose(recording.gains, [2.34375, 4.6875, 4.6875, 2.34375, 1])
    assert_allclose(recording.delays * 13, [1, 1, 0, 4, 0])
    # Site 200 is switched to the second bank.
    assert_array_equal(
        recording.positions, [[11, 20], [43, 20], [59, 240], [27, 5840], [np.nan] * 2]
    )
    run("convert", path, tmp_path / "out.npy")
    assert_array_equal(np.load(tmp_path / "out.npy"), counts.astype("i2"), strict=True)
    assert "would overwrite" in error_of("convert", path.with_suffix(".meta"), path)


@pytest.mark.parametrize(("kind", "gain", "top"), [(24, 80, 8192), (2013, 100, 2048)])
def test_spikeglx_second_generation_defaults(tmp_path, kind, gain, top):
    keys = {
        "imDatPrb_type": kind,
        "acqApLfSy": "384,0,1",
        "fileSizeBytes": None,
        "~imroTbl": f"({kind},384)(0 0 0 0 0)(1 2 0 0 5)(2 3 1 0 400)",
    }
    path = write_spikeglx(tmp_path / "a.bin", np.zeros((9, 3)), "1:2,384", **keys)
    found = info(path)
    assert found["samples"] == 9
    assert_allclose(found["gain_uv"][:2], 0.6e6 / top / gain)
    assert found["geometry"] == [[559, 30], [777, 3000], None]
    assert found["shanks"] == [2, 3, None]
    assert found["delays"] == [0, 1 / 16, 0]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"imSampRate": None}, "no 'imSampRate'"),
        ({"nSavedChans": "many"}, "'many' in place of a number"),
        ({"snsApLfSy": "9,0,1"}, "does not add up"),
        ({"snsSaveChanSubset": "0:9"}, "lists 10 channels"),
        ({"~imroTbl": "(0,384)(0 0 0 500"}, "'imroTbl' is cut short"),
    ],
)
def test_spikeglx_damaged(tmp_path, keys, cause):
    path = write_spikeglx(tmp_path / "a.bin", np.zeros((9, 3)), **keys)
    assert cause in error_of("info", path)


def test_spikeglx_cut_short_or_missing(tmp_path):
    path = write_spikeglx(tmp_path / "a.bin", np.zeros((9, 3)), fileSizeBytes=600)
    with pytest.warns(UserWarning, match="holds 9 samples, but its .meta claims 100"):
        assert len(dspk.open(path)) == 9
    path.unlink()
    assert info(tmp_path)["samples"] == 100
    assert "are missing" in error_of("convert", tmp_path, tmp_path / "out.npy")


def test_open_ephys_with_several_streams(tmp_path, rng):
    counts = {}
    channels = [
        {"channel_name": name, "bit_volts": 0.25, "units": units}
        for name, units in [("CH1", ""), ("CH2", "mV"), ("ADC1", ""), ("AP_SYNC", "")]
    ]
    for take in ["recording1", "recording2"]:
        streams = []
        for name in ["ProbeA", "ProbeA-LFP"]:
            folder = tmp_path / "Record Node 1" / take / "continuous" / name
            folder.mkdir(parents=True)
            counts[take, name] = rng.integers(-99, 99, (20, 4), np.int16)
            counts[take, name].tofile(folder / "continuous.dat")
            streams.append(
                {"folder_name": name + "/", "sample_rate": 2500.0}
                | {"num_channels": 4, "channels": channels}
            )
        index = folder.parents[1] / "structure.oebin"
        index.write_text(json.dumps({"continuous": streams}))

    assert "recording2/ProbeA-LFP" in error_of("info", tmp_path)
    assert "2 streams" in error_of("info", tmp_path, "--stream", "LFP")
    recording = dspk.open(tmp_path, stream="recording1/ProbeA")
    assert_array_equal(recording, counts["recording1", "ProbeA"])
    assert_array_equal(recording.gains, [0.25, 250, 250000, 1])
    assert (recording.sync_channels, recording.auxiliary_channels) == ([3], [2])
    last = counts["recording2", "ProbeA-LFP"]
    assert_array_equal(dspk.open(folder / "continuous.dat"), last)
    assert_array_equal(dspk.open(index, stream="LFP"), last)


POSITIONS = [[0, 0], [16, -20], [200, 40.5]]
PRB = """# Three of four channels.
import numpy as np
pitch = 20
channel_groups = {
    0: {'channels': list(range(3, 1, -1)), 'graph': [(3, 2)], "label": None,
        'geometry': {3: (0, 0), np.int64(2): [2 * (3 + 5), -pitch],}},
    1: {'channels': [] + [0], 'geometry': {0: [np.float64(2e2), 81 / 2]}},
}
"""


def write_probes(folder):
    x, y = np.transpose(POSITIONS).tolist()
    part = {
        "si_units": "mm",
        "contact_positions": (np.array([*POSITIONS, [9, 9]]) / 1000).tolist(),
        "device_channel_indices": [3, 2, 0, -1],
        "shank_ids": ["a", "a", "b", "b"],
    }
    lists = {"chanMap": [3, 2, 0], "xc": x, "yc": y, "kcoords": [2, 2, 10], "n_chan": 4}
    variables = {
        "chanMap": np.array([4, 3, 1, 2], np.uint8),
        "connected": np.array([True, True, True, False]),
        "xcoords": [*x, np.nan],
        "ycoords": [*y, np.nan],
        "kcoords": [1.0, 1, 2, 2],
        "name": "a probe",
    }
    (folder / "interface.json").write_text(json.dumps({"probes": [part]}))
    (folder / "kilosort.json").write_text(json.dumps(lists))
    (folder / "klusta.prb").write_text(PRB)
    savemat(folder / "plain.mat", variables)
    savemat(folder / "compressed.mat", variables, do_compression=True)
    return sorted(folder.iterdir())


def test_every_kind_of_probe_file(tmp_path):
    for path in write_probes(tmp_path):
        probe = dspk.read_probe(path)
        assert_array_equal(probe.channels, [3, 2, 0], path.name)
        assert_allclose(probe.positions, POSITIONS)
        assert_array_equal(probe.shanks, [0, 0, 1])

        np.save(tmp_path / "in.npy", np.zeros((2, 4)))
        found = info(tmp_path / "in.npy", "--probe", path)
        assert found["auxiliary_channels"] == [1]
        assert found["shanks"] == [1, None, 0, 0]


def test_probe_files_cut_short(tmp_path):
    for path in write_probes(tmp_path):
        path.write_bytes(path.read_bytes()[:-11])
        with pytest.raises(ValueError, match=path.name):
            dspk.read_probe(path)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.prb", "x = 1\ny = print('run')", "line 2: it calls 'print'"),
        ("a.prb", "x = [i for i in range(3)]", "never executed"),
        ("a.prb", "x = 1", "'channel_groups' not found"),
        ("a.json", "{}", "neither"),
        ("a.json", '{"chanMap": [0, 0], "xc": [1, 2], "yc": [1, 2]}', "two contacts"),
        ("a.json", '{"chanMap": [0, 1], "xc": [1], "yc": [1, 2]}', "'xc' has 1"),
        ("a.json", '{"chanMap": [7], "xc": [1], "yc": [1]}', "has only 4"),
        ("a.json", '{"probes": [{"contact_positions": [[0, 0]]}]}', "how they are"),
        ("a.mat", "MATLAB 7.3 MAT-file".ljust(200), "-v7"),
    ],
)
def test_bad_probe_files(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    np.save(tmp_path / "in.npy", np.zeros((2, 4)))
    assert cause in error_of("info", tmp_path / "in.npy", "--probe", tmp_path / name)


# Channels, sync channels, microvolts a count, and shanks in use.
SPIKEGLX = {
    "NP1110_bank0_g0_t0.imec0.ap": (385, 1, 2.34375, 1),
    "NP1_saved_only_subset_of_channels": (152, 1, 2.34375, 1),
    "NP2_2013_all_channels.imec0.ap": (385, 1, 3.02734375, 4),
    "NP2_4_shanks_save_different_electrodes.imec0.ap": (385, 1, 0.762939453125, 4),
    "sample3A_g0_t0.imec.ap": (385, 1, 2.34375, 1),
    "sample3B_g0_t0.imec1.ap": (385, 1, 2.34375, 1),
    "sample3B_g0_t0.imec1.lf": (385, 1, 4.6875, 1),
    "sample3B_g0_t0.nidq": (2, 1, 152.587890625, 0),
    "sample3B_version202304.ap": (385, 1, 2.34375, 1),
    "sampleNP2.1_g0_t0.imec.ap": (385, 1, 0.762939453125, 1),
    "sampleNP2.4_4shanks_g0_t0.imec.ap": (385, 1, 0.762939453125, 4),
    "sampleNP2.4_4shanks_while_acquiring_incomplete.ap": (385, 1, 0.762939453125, 4),
    "sampleNP2QB.imec.ap": (1540, 4, 3.02734375, 4),
    "sampleNPultra_g0_t0.imec0.ap": (385, 1, 2.34375, 1),
}


@pytest.mark.parametrize("name", SPIKEGLX)
def test_real_spikeglx(tmp_path, name):
    channels, sync, gain, shanks = SPIKEGLX[name]
    text = sample(f"spikeglx/{name}.meta").read_text()
    (tmp_path / "a.meta").write_text(text)
    np.zeros((3, channels), np.int16).tofile(tmp_path / "a.bin")
    found = info(tmp_path / "a.bin")
    signal = channels - sync
    assert (found["channels"], found["samples"]) == (channels, 3)
    assert found["rate"] == float(re.search(r"SampRate=(.*)", text)[1])
    assert found["sync_channels"] == list(range(signal, channels))
    assert_allclose(found["gain_uv"][:signal], gain)
    assert len(set(found.get("shanks", [])[:signal])) == shanks
    if not shanks:
        return
    positions = np.array(found["geometry"][:signal])
    assert len(np.unique(positions, axis=0)) == signal

    # The tables that the reader did not need must agree with those that it used.
    if rows := re.search(r"snsShankMap=(.*)", text):
        shank, _, row, _ = np.array(
            re.findall(r"(\d+):(\d+):(\d+):(\d+)", rows[1]), int
        ).T
        assert_array_equal(found["shanks"][:signal], shank)
        pitch = 6 if "ultra" in name else 15 if "NP2" in name else 20
        assert_array_equal(positions[:, 1], row * pitch)
    elif "snsGeomMap" in text and "1110" not in name:
        (tmp_path / "a.meta").write_text(re.sub("snsGeomMap|muxTbl", "other", text))
        assert info(tmp_path / "a.bin") == found


@pytest.mark.parametrize(
    ("name", "shape", "rate", "gain", "sync"),
    [
        ("oe_neuropixels", (1000, 385), 30000, 0.195, [384]),
        ("oe_stereotrodes", (120000, 16), 40000, 0.05, []),
    ],
)
def test_real_open_ephys(tmp_path, name, shape, rate, gain, sync):
    folder = sample(f"ephys/{name}")
    found = info(folder)
    assert (found["samples"], found["channels"]) == shape
    assert (found["rate"], found["sync_channels"]) == (rate, sync)
    assert_allclose(found["gain_uv"][:16], gain)
    run("convert", folder, tmp_path / "out.npy")
    counts = np.fromfile(next(folder.rglob("continuous.dat")), "<i2").reshape(shape)
    assert_array_equal(np.load(tmp_path / "out.npy"), counts)


@pytest.mark.parametrize(
    ("name", "stream", "channels", "gain", "sync"),
    [
        ("np1_gui1.0.1", "", 384, 0.195, []),
        ("onebox_np2014", "ProbeA", 385, 0.195, [384]),
        ("onebox_np2014", "ADC", 12, 152.587890625, []),
        ("v0.6.7_with_spikes", "", 16, 0.05, []),
    ],
)
def test_real_open_ephys_metadata(name, stream, channels, gain, sync):
    found = info(sample(f"openephys/{name}.oebin"), "--stream", stream)
    assert (found["channels"], found["sync_channels"]) == (channels, sync)
    assert "auxiliary_channels" not in found
    assert_allclose(found["gain_uv"][:12], gain)


def test_real_probes():
    paths = sorted(sample("probes").glob("*.json"))
    assert paths
    for path in paths:
        (part,) = json.loads(path.read_text())["probes"]
        found = info(path)
        assert found["geometry"] == part["contact_positions"]
        assert found["shanks"] == [
            int(shank or 0) for shank in part.get("shank_ids", [0] * found["channels"])
        ]
        assert not found["wired"]
