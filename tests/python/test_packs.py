"""dspk.load and dspk.compile."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dspk

COMPILER = shutil.which(os.environ.get("DSPK_COMPILER") or "dspk-compile")
pytestmark = pytest.mark.skipif(
    not COMPILER, reason="dspk-compile is neither in PATH nor in DSPK_COMPILER"
)

SOURCE = """
dspk.kernel @step(%x: in real[%N], %total: inout real[%N], %y: out real[%N - %lag],
                  %lag: index, %by: real = 1.0) {
  dspk.parallel (%n < %N) {
    %now = dspk.load %x[%n]
    %later = dspk.load %x[%n + %lag] edge zero
    %scaled = arith.mulf %later, %by : !dspk.real
    dspk.store %scaled, %y[%n] where (%n < %N - %lag)
    %before = dspk.load %total[%n]
    %sum = arith.addf %before, %now : !dspk.real
    dspk.store %sum, %total[%n]
  }
}
"""
X = np.arange(7, dtype=np.float32)


@pytest.fixture(scope="module")
def pack():
    return dspk.compile(SOURCE, types="f32")


def test_packed_arrays_keep_what_is_not_written():
    smooth = dspk.compile(
        """
        dspk.kernel @smooth(%x: in real[%T], %h: in real[%K], %y: inout real[%T]) {
          dspk.parallel (%t < %T - %K + 1) {
            %y[%t] += sum (%k < %K) %h[%k] * %x[%t + %k]
          }
        }
        """,
        types="f32",
    ).smooth
    x, h = np.arange(60_000, dtype=np.float32) % 7, np.ones(64, np.float32)
    y = np.ones(40_000, np.float32)
    smooth(x[::-3], h, y[::2], device="cpu")
    expected = np.ones(40_000)
    expected[: 2 * (20_000 - 63) : 2] += np.correlate(x[::-3], h)
    assert_array_equal(y, expected)


def test_a_kernel_makes_its_outputs_and_updates_in_place(pack, device):
    total = np.ones(14, np.float32)[::2]
    assert_array_equal(pack.step(X, total, lag=2, by=3, device=device), 3 * X[2:])
    assert_array_equal(total, 1 + X)

    x, y = dspk.asarray(X, device=device), dspk.zeros(6, np.float32, device)
    assert pack["step"](x, y=y, total=total, lag=np.int8(1), by=0.5) is y
    assert_array_equal(y, X[1:] / 2)
    assert_array_equal(total, 1 + 2 * X)


def test_files_compile_and_load(tmp_path):
    source, file = tmp_path / "step.mlir", tmp_path / "step.dspk"
    source.write_text(SOURCE)
    subprocess.check_call([COMPILER, source, "--target", "host", "-o", file])
    for pack in (dspk.load(file), dspk.compile(str(source), targets=["host"])):
        assert list(pack) == ["step"]
        assert "total: inout" in repr(pack.step)
        y = pack.step(X.astype(float), np.zeros(7), lag=3, device="cpu")
        assert_array_equal(y, X[3:].astype(float), strict=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda p: p.stop, AttributeError, "there are step"),
        (lambda p: p.step(X, X.copy()), ValueError, "lag"),
        (lambda p: p.step(X, X.copy(), lag=1, gain=2), ValueError, "gain"),
        (lambda p: p.step(X, X.copy(), lag="1"), TypeError, "'lag'"),
        (lambda p: p.step(X, X.copy(), lag=1.5), ValueError, "lag"),
        (lambda p: p.step(X, X.copy(), x=X, lag=1), TypeError, "twice"),
        (lambda p: p.step(X, X, X, X), TypeError, "only 3"),
        (lambda p: p.step(X, X[1:].copy(), lag=1), ValueError, "total"),
        (lambda p: p.step(X, [0.0] * 7, lag=1), ValueError, "list"),
        (lambda p: dspk.load("missing.dspk"), OSError, "missing.dspk"),
        (lambda p: dspk.load(__file__), ValueError, "test_packs.py"),
        (lambda p: dspk.compile("dspk.kernel ?"), dspk.CompileError, "source.mlir:1"),
    ],
)
def test_mistakes_are_named(pack, call, error, message):
    with pytest.raises(error, match=message):
        call(pack)


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setenv("DSPK_COMPILER", "no-such-compiler")
    with pytest.raises(FileNotFoundError, match="no-such-compiler"):
        dspk.compile(SOURCE)
