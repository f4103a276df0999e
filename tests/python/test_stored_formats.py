"""Files that dspk 0.1.0 wrote open whole. Users have such, so never make them anew."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dspk
from commands import COMPILER, run

pytestmark = pytest.mark.quick

DATA = Path(__file__).parent / "data"


def stored(name):
    return json.loads((DATA / name).read_text())


def within(new, old):
    """`new` without the keys that `old` lacks, which a later dspk may add."""
    if isinstance(old, dict):
        return {key: within(new[key], old[key]) for key in old}
    if isinstance(old, list):
        return [within(*pair) for pair in zip(new, old, strict=True)]
    return new


def test_a_pack_is_described_as_it_was():
    expected = stored("kernels-v1.json")
    found = json.loads(run("inspect", DATA / "kernels-v1.dspk", "--json").stdout)
    assert within(found, expected) == expected


def test_a_pack_runs(device):
    pack = dspk.load(DATA / "kernels-v1.dspk")
    counts = np.arange(-600, 600, dtype=np.int16).reshape(5, 240)
    totals, z = np.ones(997, np.float32), np.arange(1000, dtype=np.complex64) * (1 + 2j)
    try:
        pack.gather(z, totals, lag=3, device=device)
    except NotImplementedError as error:
        if device == "cpu":
            raise
        pytest.skip(str(error))
    assert_array_equal(totals, 1 + 5 * np.arange(3, 1000) ** 2)

    # The second takes the general variants.
    for x in (counts, counts[:, ::-1]):
        for width in (4, 8):
            y = np.empty((5, 240 // width), np.float32)
            pack.pool(x, y, L=width, device=device)
            assert_array_equal(y, x.reshape(5, -1, width).sum(2) / 2)


@pytest.mark.parametrize("name", ["pipeline-v1.json", "pipeline-settings-v1.json"])
def test_a_pipeline_keeps_every_setting(name):
    expected = stored(name)
    found = json.loads(dspk.Pipeline.load(DATA / name).to_json())
    assert within(found, expected) == expected


def test_an_exported_cache_keeps_every_timing(tmp_path):
    options = {"env": os.environ | {"DSPK_CACHE_DIR": str(tmp_path / "cache")}}
    run("cache", "import", DATA / "exported-cache-v1.json", **options)
    run("cache", "export", tmp_path / "again.json", **options)
    expected = stored("exported-cache-v1.json")
    found = json.loads((tmp_path / "again.json").read_text())
    assert within(found, expected) == expected


@pytest.mark.skipif(
    not COMPILER, reason="dspk-compile is neither in PATH nor in DSPK_COMPILER"
)
def test_a_tuning_table_gives_every_schedule(tmp_path):
    table = stored("tuned-table-v1.json")
    source = DATA.parents[1] / "compiler" / "Inputs" / "scale.mlir"
    words = [COMPILER, source, "--table", DATA / "tuned-table-v1.json"]
    words += ["--target", table["target"], "--type", "f32,i16", "--list-variants"]
    words += ["-o", tmp_path / "scale.dspk"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "warning" not in done.stderr
    for entry in table["entries"]:
        assert "{types} {layout}: {schedule}\n".format(**entry) in done.stderr
