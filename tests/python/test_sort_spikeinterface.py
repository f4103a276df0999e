"""The sorter as SpikeInterface runs it, and its folder as read_phy reads it."""

import runpy

import numpy as np
import pytest

from simulated_spikes import GRID, RATE, usual

pytest.importorskip("spikeinterface")
pytest.importorskip("pandas")

import spikeinterface.core as si
from spikeinterface.extractors import read_phy
from spikeinterface.sorters import get_sorter_params_description, run_sorter

import dspk.spikeinterface


@pytest.fixture(scope="module")
def expected():
    return usual().sort()


def assert_same(sorting, expected):
    assert sorting.unit_ids.tolist() == list(range(expected.unit_count))
    assert sorting.sampling_frequency == RATE
    for unit in sorting.unit_ids:
        train = sorting.get_unit_spike_train(unit)
        np.testing.assert_array_equal(train, expected.train(unit))


def test_read_phy(tmp_path):
    expected = usual().sort(tmp_path)
    sorting = read_phy(tmp_path, exclude_cluster_groups=["noise", "mua"])
    assert_same(sorting, expected)
    assert list(sorting.get_property("KSLabel")) == ["good"] * 4
    assert not read_phy(tmp_path, exclude_cluster_groups="good").get_num_units()


@pytest.mark.parametrize("lazy", [False, True])
def test_run_sorter(lazy, expected, tmp_path, capsys):
    path = tmp_path / "take.dat"
    usual().counts.tofile(path)
    recording = si.read_binary(path, RATE, "int16", 16)
    recording.set_dummy_probe_from_locations(GRID)
    if lazy:
        recording = recording.astype("float32")
    folder = tmp_path / "sorted"
    sorting = run_sorter("dspk", recording, folder, verbose=lazy, nblocks=0)
    assert_same(sorting, expected)
    assert capsys.readouterr().out.count("dspk: detection\n") == lazy
    written = runpy.run_path(folder / "sorter_output" / "params.py")
    assert written["dat_path"] == ([] if lazy else [str(path)])


def test_its_parameters_are_described():
    described = get_sorter_params_description("dspk")
    assert described.keys() == {*dspk.spikes.default_parameters(), "device"}
    assert all(described.values())
