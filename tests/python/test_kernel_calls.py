"""Calling, caching, checking and tuning a function under `@dspk.kernel`."""

import importlib
import linecache
import os
import pickle
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import dspk
from dspk import In, InOut, Out, _compiler

GAIN = 2.0
X = np.arange(6, dtype=np.float32)


def shaped(v):
    return v * GAIN


@dspk.kernel
def scale(x: In["N"], y: Out["N"], offset: float = 0.0):
    for i in dspk.parallel(len(x)):
        y[i] = shaped(x[i]) + offset


@dspk.kernel
def fir(x: In["T", "C"], h: In["K"], y: Out["T - K + 1", "C"]):
    for t, c in dspk.parallel(*y.shape):
        y[t, c] = sum(h[k] * x[t + k, c] for k in range(len(h)))


def run_python(folder, script, **environment):
    (folder / "script.py").write_text(textwrap.dedent(script))
    done = subprocess.run(
        [sys.executable, "-B", "script.py"],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_arguments(device):
    assert (scale(X, device=device) == 2 * X).all()
    assert (scale(X, 1, device=device) == 2 * X + 1).all()
    out = np.zeros(12, np.float32)[::2]
    assert scale(offset=np.float32(3), y=out, x=X[::-1], device=device) is out
    assert (out == 2 * X[::-1] + 3).all()
    kept = scale(dspk.asarray(X, device=device))
    assert kept.device == device and (kept.numpy() == 2 * X).all()
    assert scale([1, 2]).tolist() == [2, 4] and scale(X[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "named", "error", "message"),
    [
        ([], {}, TypeError, "no 'x'"),
        ([X, X, 1, 2], {}, TypeError, "too many"),
        ([X], {"x": X}, TypeError, "twice"),
        ([X], {"gain": 1}, TypeError, "no parameter 'gain'"),
        ([X], {"offset": 1j}, TypeError, "must be float"),
        ([X[None]], {}, ValueError, r"must be \[N\]"),
        ([X, X[:2].copy()], {}, ValueError, "must have shape"),
    ],
)
def test_wrong_arguments(arguments, named, error, message):
    with pytest.raises(error, match=message):
        scale(*arguments, **named)


def test_a_written_array_overlaps_no_other(device):
    with pytest.raises(ValueError, match="y is written, but overlaps x"):
        scale(X, X, device=device)


def test_each_layout_gets_a_fast_case(rng):
    x, h = rng.standard_normal((6000, 3)), rng.standard_normal(40)
    expected = np.transpose([np.correlate(column, h) for column in x.T])
    np.testing.assert_allclose(fir(x, h), expected, atol=1e-12)
    assert "%C = 3" in fir.source
    y = fir(np.asfortranarray(x), h)
    np.testing.assert_allclose(y, expected, atol=1e-12)
    assert "%x: 0" in fir.source and y.flags.f_contiguous


def test_sizes_cost_few_compilations(monkeypatch):
    @dspk.kernel
    def total(x: In["N", "K"], y: Out["N"]):
        for n in dspk.parallel(len(x)):
            y[n] = sum(x[n])

    def compilations(*shapes):
        runs.clear()
        for shape in shapes:
            assert (total(np.ones(shape, np.float32), device="cpu") == shape[1]).all()
        return len(runs)

    runs, run = [], _compiler.run
    monkeypatch.setattr(
        _compiler, "run", lambda *a, **k: runs.append(a) or run(*a, **k)
    )
    monkeypatch.setattr("dspk._kernel.build._keep", lambda made, path: None)
    monkeypatch.setattr("dspk._kernel.layouts._MOST_FIXINGS", 3)
    assert compilations((3, 5), (40, 7), (2, 900)) == 1
    assert compilations((5000, 20), (16000, 20)) == 1
    assert "--size=N=8192" in runs[0][1]
    assert compilations((17000, 20), (5000, 21)) == 2
    # Ragged rows end up sharing one kernel, and earlier lengths keep theirs.
    assert compilations(*((5000, length) for length in range(22, 40))) == 1
    assert "%K = " not in total.source
    assert compilations((6000, 21)) == 0
    assert "%K = 21" in total.source


@pytest.mark.parametrize("dtype", [np.float32, np.int32, np.int64])
def test_a_subscript_that_data_shift_keeps_its_meaning(dtype, device):
    @dspk.kernel
    def delayed(x: In["M", "T"], shifts: In["M"], y: Out["N"]):
        for t in dspk.parallel(len(y)):
            y[t] = sum(x[m, t + int(shifts[m])] for m in range(len(x)))

    x = np.arange(70 * 400, dtype=np.float32).reshape(70, 400) % 97
    shifts = np.linspace(-400, 100, 70).round().astype(dtype)
    places = np.arange(300) + shifts.astype(int)[:, None]
    expected = np.take_along_axis(x, places, 1).sum(0)
    np.testing.assert_array_equal(delayed(x, shifts, N=300, device=device), expected)
    assert "is gathered" not in delayed.explain() or device != "cpu"
    far = [2**31 - 128, -(2**31), *([2**32, -(2**32)] * (dtype != np.int32))]
    for shift in (101, -401, *far):
        shifts[33] = shift
        with pytest.raises(IndexError):
            delayed(x, shifts, N=300, device=device)


def test_the_source_compiles_for_other_programs():
    @dspk.kernel
    def double(x: InOut["N"]):
        for i in dspk.parallel(len(x)):
            x[i] *= 2

    for x in (np.ones(3, np.float32), np.ones(3)):
        dspk.compile(double.source, targets="host").double(x)
        assert (x == 2).all()


def test_a_changed_constant_or_helper_is_seen(monkeypatch):
    assert scale(X)[1] == 2
    monkeypatch.setitem(globals(), "GAIN", 5)
    assert scale(X)[1] == 5
    monkeypatch.setitem(globals(), "shaped", lambda v: -v)
    assert scale(X)[1] == -1

    taps = [1, 2]

    @dspk.kernel
    def total(y: Out[()]):
        y[()] = sum(taps)

    assert total() == 3
    taps.append(4)
    assert total() == 7


SCRIPT = """
    import numpy as np
    import dspk
    from helper import shaped

    @dspk.kernel
    def apply(x: dspk.In["N"], y: dspk.Out["N"]):
        for i in dspk.parallel(len(x)):
            y[i] = shaped(x[i])

    print(apply(np.ones(1))[0])
"""


def test_the_cache_goes_by_content(tmp_path):
    cache = tmp_path / "cache"

    def result(helper):
        (tmp_path / "helper.py").write_text(f"def shaped(v):\n    return {helper}\n")
        printed = run_python(tmp_path, SCRIPT, DSPK_CACHE_DIR=str(cache))
        packs = {pack: pack.stat().st_mtime_ns for pack in cache.rglob("*.dspk")}
        return float(printed), packs

    value, packs = result("v + 2")
    assert (value, len(packs)) == (3, 1)
    assert result("v + 2  # The same.") == (3, packs)
    assert result("v - 2")[0] == -1
    for pack in packs:
        pack.write_bytes(pack.read_bytes()[:100])
    assert result("v + 2")[0] == 3


def test_a_file_edited_since_its_import_is_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    path = tmp_path / "edited_helper.py"
    path.write_text("def shaped(v):\n    return v + 2\n")
    helper = importlib.import_module("edited_helper")
    path.write_text("def shaped(v):\n    return v - 20\n")

    @dspk.kernel
    def apply(y: Out[()]):
        y[()] = helper.shaped(1)

    with pytest.raises(dspk.CompileError, match="reload"):
        apply()
    importlib.reload(helper)
    assert apply() == -19


def test_a_notebooks_cell(monkeypatch):
    cell = textwrap.dedent(SCRIPT).replace("from helper import shaped", "shaped = abs")
    lines = cell.splitlines(keepends=True)
    monkeypatch.setitem(
        linecache.cache, "<cell 1>", (len(cell), None, lines, "<cell 1>")
    )
    names = {}
    exec(compile(cell, "<cell 1>", "exec"), names)
    assert names["apply"](-X).tolist() == X.tolist()
    with pytest.raises(dspk.CompileError, match="put it in a file"):
        exec(cell.replace("apply", "other"), {})


def test_pickling():
    assert (pickle.loads(pickle.dumps(scale))(X) == 2 * X).all()


def test_a_dask_worker_needs_no_source_file(tmp_path):
    pytest.importorskip("distributed")
    script = """
        import os
        import dask.array as da
        import distributed
        import numpy as np
        import dspk

        def main():
            def twice(v):
                return 2 * v

            @dspk.kernel
            def apply(x: dspk.In["N"], y: dspk.Out["N"]):
                for i in dspk.parallel(len(x)):
                    y[i] = twice(x[i])

            with distributed.Client(n_workers=1, dashboard_address=None):
                os.remove(__file__)
                x = da.ones(8, chunks=4).map_blocks(apply, meta=np.ones(0))
                print(x.sum().compute())

        if __name__ == "__main__":
            main()
    """
    assert run_python(tmp_path, script) == "16.0"


def test_check_finds_a_race_that_data_cause():
    @dspk.kernel
    def scatter(x: In["M"], rows: In[np.int32, "M"], y: Out["N"]):
        for m in dspk.parallel(len(x)):
            y[rows[m]] = x[m]

    with pytest.raises(dspk.CompileError, match=r"(?s)race.*y\[rows\[m\]\] = x\[m\]"):
        scatter.check(ranges={"rows": (0, "N - 1")}, device="cpu")
    ranges = {"rows": (0, "N-1", "distinct")}
    report = scatter.check(ranges=ranges, sizes="M <= N", device="cpu")
    assert report.startswith("scatter: ok")


def test_explain_names_python_lines():
    @dspk.kernel
    def gather(x: In["N"], rows: In["M"], y: Out["M"]):
        for m in dspk.parallel(len(y)):
            y[m] = x[rows[m]]

    report = gather.explain(X, rows=np.zeros(3, int))
    assert "schedule" in report and "mlir" not in report
    assert "IndexError" in report and "y[m] = x[rows[m]]" in report


def test_tuning_is_kept_for_later_calls(rng):
    try:
        _compiler.find("dspk-tune")
    except FileNotFoundError:
        pytest.skip("dspk-tune was not built")
    x, h = rng.standard_normal((300, 40)), rng.standard_normal(9)
    before = fir(x, h)
    winner = fir.tune(x, h, budget=2).splitlines()[1].partition("ms")[2].strip()
    np.testing.assert_allclose(fir(x, h), before, atol=1e-12)
    assert winner in dspk.kernel(fir.__wrapped__).explain(x, h)


def test_what_is_not_written_is_zero_in_memory_that_was_used(device):
    @dspk.kernel
    def some(x: In["N"], even: Out["N"], sums: Out["N"]):
        for i in dspk.parallel(len(x)):
            if i % 2 == 0:
                even[i] = x[i]
            sums[i] += x[i]

    for _ in range(3):
        even, sums = some(X + 1, device=device)
        assert (even.tolist(), sums.tolist()) == ([1, 0, 3, 0, 5, 0], [*(X + 1)])
        scale(X + 7, device=device)


def test_calls_of_one_shape_may_differ_in_all_else(device):
    @dspk.kernel
    def divide(x: In["N"], y: Out["N"], by: int = 2):
        for i in dspk.parallel(len(x)):
            y[i] = x[i] // by

    x = np.arange(-3, 3)
    for _ in range(2):
        for values in (x.astype(np.int8), x.astype(np.uint8), x > 0):
            assert divide(values, device=device).tolist() == [*(values // 2)]
        assert divide(x, np.int8(-2), device=device).tolist() == [*(x // -2)]
        assert divide(x, 3, device=device).tolist() == [*(x // 3)]
        with pytest.raises(ZeroDivisionError):
            divide(x, 0, device=device)
        with pytest.raises(TypeError, match="must be int"):
            divide(x, 3.0, device=device)
        with pytest.raises(OverflowError, match="64 bits"):
            divide(x, 2**70, device=device)


def test_threads_compile_once_and_keep_their_results_apart(device, monkeypatch):
    runs, run = [], _compiler.run

    def counted(*arguments, **named):
        runs.append(arguments)
        return run(*arguments, **named)

    monkeypatch.setattr(_compiler, "run", counted)
    monkeypatch.setattr(dspk._native, "cache_directory", lambda: None)
    kernel = dspk.kernel(scale.__wrapped__)

    def work(n):
        x = np.arange(n % 7, dtype=np.float32)
        return (kernel(x, n, device=device) == 2 * x + n).all()

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(work, range(300)))
    assert len(runs) == 1


def test_processes_share_a_cache(tmp_path):
    (tmp_path / "helper.py").write_text("def shaped(v):\n    return v + 2\n")
    (tmp_path / "script.py").write_text(textwrap.dedent(SCRIPT))
    environment = os.environ | {"DSPK_CACHE_DIR": str(tmp_path / "cache")}

    def start(_):
        command = [sys.executable, "-B", tmp_path / "script.py"]
        return float(subprocess.check_output(command, env=environment))

    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(start, range(4))] == [3] * 4
    assert [path.suffix for path in (tmp_path / "cache/python").iterdir()] == [".dspk"]
