"""`dspk inspect` and `dspk run --time`."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from commands import error_of, run

COMPILER = shutil.which(os.environ.get("DSPK_COMPILER") or "dspk-compile")
pytestmark = pytest.mark.skipif(
    not COMPILER, reason="dspk-compile is neither in PATH nor in DSPK_COMPILER"
)

SOURCE = """
dspk.tunable @run [2, 4] "Longer runs make fewer iterations."

dspk.kernel @add(%x: in i16[%N], %total: inout real[%N], %y: out real[%N - %lag],
                 %lag: index = 1, %by: real = 0.5) plain {
  dspk.parallel (%n < %N) {
    %count = dspk.load %x[%n]
    %value = dspk.cast %count to real
    %before = dspk.load %total[%n]
    %sum = math.fma %value, %by, %before : !dspk.real
    dspk.store %sum, %total[%n]
    dspk.store %before, %y[%n] where (%n < %N - %lag)
  }
}

dspk.kernel @clear(%y: out real[%N, %L], %L: @run) plain {
  dspk.parallel (%n < %N, %l < %L) {
    %zero = arith.constant 0.0 : !dspk.real
    dspk.store %zero, %y[%n, %l]
  }
}
"""
N = 100_001


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds the pack, the compiler's list of its variants, and inputs."""
    folder = tmp_path_factory.mktemp("pack")
    (folder / "k.mlir").write_text(SOURCE)
    command = [COMPILER, "k.mlir", "--target=host,sm_90", "-o", "k.dspk"]
    command.append("--list-variants")
    with (folder / "variants").open("w") as variants:
        subprocess.check_call(command, cwd=folder, stderr=variants)
    np.save(folder / "x.npy", np.full(N, 4, np.int16))
    np.save(folder / "total.npy", np.ones(N, np.float32))
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_inspect_lists_what_the_compiler_made(folder):
    kernels = json.loads(run("inspect", "k.dspk", "--json").stdout)["kernels"]
    variants = [(kernel["name"], v) for kernel in kernels for v in kernel["variants"]]
    lines = [
        "{} {target} {instance} {layout}: {schedule}".format(name, **variant)
        for name, variant in variants
    ]
    assert sorted(lines) == sorted((folder / "variants").read_text().splitlines())

    text = run("inspect", "k.dspk").stdout
    for _, variant in variants:
        row = "{target} +{layout} +{threads} +{fast_memory_bytes} B  ".format(**variant)
        assert re.search(row + re.escape(variant["schedule"]), text)


def test_inspect_gives_signatures():
    (add,) = json.loads(run("inspect", "k.dspk", "add", "--json").stdout)["kernels"]
    assert add["arguments"] == [
        {"name": "x", "access": "in", "shape": ["N"]},
        {"name": "total", "access": "inout", "shape": ["N"]},
        {"name": "y", "access": "out", "shape": ["N - lag"]},
        {"name": "by", "access": "value", "default": 0.5},
    ]
    assert {"name": "lag", "kind": "parameter", "default": 1} in add["sizes"]
    assert {"name": "f64", "types": ["i16", "f64", "f64", "f64"]} in add["instances"]

    text = run("inspect", "k.dspk").stdout
    assert "add(x: in [N], total: inout [N], y: out [N - lag], by = 0.5, lag" in text
    assert "f32(x: i16, total: f32, y: f32, by: f32)" in text
    assert "tunable L in [2, 4]: Longer runs make fewer iterations." in text


def test_inspect_names_what_is_wrong():
    assert "clear" in error_of("inspect", "k.dspk", "absent")
    assert "absent.dspk" in error_of("inspect", "absent.dspk")
    assert "k.mlir" in error_of("inspect", "k.mlir")


ADD = ["run", "k.dspk", "add", "--device=cpu", "x=x.npy", "total=total.npy"]


def figures(report, label):
    (line,) = re.findall(rf"^{label} +(.*)", report, re.MULTILINE)
    return [float(number) for number in re.findall(r"\b\d[\d.e+-]*", line)]


def test_the_figures_agree_and_outputs_are_of_one_launch():
    report = run(*ADD, "total=sum.npy", "--time").stdout
    assert_array_equal(np.load("sum.npy"), np.full(N, 3))

    ms, samples, least, _ = figures(report, "time")
    rate, megabytes, roof = figures(report, "bandwidth")
    assert samples >= 5
    assert 0 < least <= ms
    assert megabytes == pytest.approx((2 + 2 * 4 + 4) * N / 1e6, rel=1e-3)
    assert rate == pytest.approx(megabytes / ms, rel=2e-3)
    share = pytest.approx(100 * rate / roof, rel=2e-3, abs=0.06)
    assert figures(report, "roofline") == [share]
    assert "memory roof" in report


def test_flops_add_the_arithmetic_roof(folder):
    before = set(folder.iterdir())
    report = run(*ADD, "--time", "--flops=1e12").stdout
    assert set(folder.iterdir()) == before

    rate, roof = figures(report, "arithmetic")
    assert rate == pytest.approx(1e6 / figures(report, "time")[0], rel=2e-3)
    assert figures(report, "roofline") == [pytest.approx(100 * rate / roof, rel=2e-3)]
    assert "arithmetic roof" in report


def test_timing_names_what_is_wrong():
    assert "total=OUT.npy" in error_of(*ADD, "y=y.npy")
    assert "'total' is missing" in error_of(*ADD[:-1], "--time")
    assert "--time" in run(*ADD, "--flops=1", status=107).stderr
    for flops in ("0", "-1", "nan", "inf"):
        assert "positive" in error_of(*ADD, "--time", f"--flops={flops}")
    empty = ["run", "k.dspk", "clear", "N=0", "--type=f32", "--device=cpu", "--time"]
    assert "nothing to time" in error_of(*empty)
