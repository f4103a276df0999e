"""How dspk.accel is started, stopped and inherited, and what it reports."""

import concurrent.futures
import functools
import inspect
import multiprocessing.process
import os
import pickle
import subprocess
import sys
import textwrap
import traceback
import warnings

import numpy as np
import pytest

import dspk
from accelerated import assert_same, installed
from dspk import _native, accel
from dspk.accel import _dispatch, _gpu, _hooks, _job, _routes

signal = pytest.importorskip("scipy.signal")
fft = pytest.importorskip("scipy.fft")

SOS = signal.butter(2, 0.2, output="sos")
X = np.cos(np.arange(60_000.0))


@pytest.fixture
def python(tmp_path):
    """Runs Python in a folder that holds the given files."""

    def run(*words, stdin=None, **files):
        for name, text in files.items():
            path = tmp_path / f"{name.replace('_', '/', 1)}.py"
            path.parent.mkdir(exist_ok=True)
            path.write_text(textwrap.dedent(text))
        paths = os.pathsep.join(os.path.abspath(path) for path in sys.path if path)
        return subprocess.run(
            [sys.executable, *words],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": paths, "DSPK_DEVICE": "cpu"},
            input=stdin,
            capture_output=True,
            text=True,
        )

    return run


SURROUNDINGS = """
import sys, __main__
print(__name__, sys.argv, sys.path[:2], vars(__main__) is globals(), sorted(globals()))
print(globals().get("__file__"), __package__, __spec__ and __spec__.name)
print("numpy" in sys.modules, "scipy" in sys.modules, "sklearn" in sys.modules)
def fail(): {}[0]
exec(sys.argv[-1])
"""


@pytest.mark.parametrize(
    "words",
    [
        ["job/main.py", "--profile", "-m", "pass"],
        ["job/main.py", "fail()"],
        ["job/main.py", "sys.exit(3)"],
        ["job/main.py", "sys.exit('words')"],
        ["job/main.py", "raise KeyboardInterrupt"],
        ["job/broken.py"],
        ["-m", "job.main", "fail()"],
        ["-mjob.main", "pass"],
        ["-m", "job.missing"],
        ["job", "pass"],
        ["-c", SURROUNDINGS, "pass"],
        ["-", "pass"],
    ],
    ids=lambda words: " ".join(words)[:30],
)
def test_a_script_runs_as_under_python(python, words):
    files = {
        "job_main": SURROUNDINGS,
        "job___main__": SURROUNDINGS,
        "job_broken": "1 +",
    }
    expected = python(*words, stdin=SURROUNDINGS, **files)
    got = python("-m", "dspk.accel", *words, stdin=SURROUNDINGS)
    assert (got.stdout, got.returncode) == (expected.stdout, expected.returncode)
    assert got.stderr == expected.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a script"),
        (["missing.py"], "there is no script"),
        (["--device", "abacus", "-c", "pass"], "abacus"),
    ],
)
def test_wrong_commands(python, words, message):
    done = python("-m", "dspk.accel", *words)
    assert done.returncode == 2 and message in done.stderr


WORKERS = """
import multiprocessing, sys
import numpy as np
from scipy.fft import rfft

def work(count):
    return rfft(np.ones(count))[0].real

if __name__ == "__main__":
    import joblib
    print(work(10), "dspk._native" in sys.modules, work(20_000))
    for count, method in enumerate(["fork", "spawn", "forkserver"], 20_001):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(round(pool.apply(work, [count])))
    print(*map(round, joblib.Parallel(2)([joblib.delayed(work)(20_004)])))
    import dspk.signal, dspk.accel
    print(dspk.accel.is_installed(), dspk.asarray([5]).numpy())
    sys.exit(4)
"""


def test_the_profile_has_the_calls_of_all_workers(python):
    pytest.importorskip("joblib")
    done = python("-m", "dspk.accel", "--profile", "main.py", main=WORKERS)
    printed = "10.0 False 20000.0 20001 20002 20003 20004 True [5]"
    assert (done.stdout.split(), done.returncode) == (printed.split(), 4), done.stderr
    rows = [" ".join(line.split()[2:]) for line in done.stderr.splitlines()]
    assert "1 scipy.fft.rfft float64 [10] main.py:7 SciPy too small" in rows
    for count in range(20_000, 20_005):
        (row,) = (row for row in rows if f"float64 [{count}]" in row)
        assert row.endswith(":7 dspk on cpu faster")
    assert "dspk.accel: 6 calls took" in done.stderr


def test_a_fitted_estimator_holds_nothing_of_dspk():
    cluster = pytest.importorskip("sklearn.cluster")
    decomposition = pytest.importorskip("sklearn.decomposition")
    x = np.random.default_rng(0).random((99, 3))
    for model in (
        cluster.DBSCAN(0.2),
        cluster.HDBSCAN(copy=True),
        decomposition.PCA(2),
        pytest.importorskip("sklearn.mixture").GaussianMixture(2, random_state=0),
        pytest.importorskip("sklearn.neighbors").LocalOutlierFactor(),
    ):
        with installed() as profile:
            stored = pickle.dumps(model.fit(x))
        assert any(entry.device for entry in profile.entries), str(profile)
        assert b"dspk" not in stored
        assert_same(pickle.loads(stored), model.fit(x), looseness=100)


def test_ipython(python):
    pytest.importorskip("IPython")
    session = """
        from IPython.core.interactiveshell import InteractiveShell
        run = InteractiveShell.instance().run_cell
        run("import numpy as np; from scipy.fft import fft")
        run("%load_ext dspk.accel")
        run("%%dspk_profile\\ny = fft(np.ones(2**16))")
        run("%unload_ext dspk.accel")
        run("import dspk; print(y[0], dspk.accel.is_installed())")
    """
    done = python("session.py", session=session)
    assert "dspk on cpu" in done.stdout, done.stdout + done.stderr
    assert done.stdout.endswith("(65536+0j) False\n")


def test_every_route_is_found():
    pytest.importorskip("sklearn")
    with installed():
        for route in _routes.ROUTES:
            __import__(route.module)
        assert _hooks.failures == {}


def test_a_host_that_has_changed_still_runs(monkeypatch):
    def sosfilt(sections, samples):
        return "theirs"

    monkeypatch.setattr(signal._signaltools, "sosfilt", sosfilt)
    with installed() as profile:
        assert sosfilt(SOS, X) == "theirs"
        assert "_signaltools could not be accelerated" in str(profile)


def test_an_adapter_that_cannot_be_imported_says_so_once(capsys):
    gate = _dispatch.Gate(_routes.Route("scipy.signal", "f", ("x",), "_missing.f", 1))
    assert [gate.offer({"x": X}) for _ in range(2)] == [NotImplemented] * 2
    assert capsys.readouterr().err.count("cannot be imported") == 1


def test_functions_stay_themselves():
    earlier = functools.partial(signal.sosfilt, SOS)

    def looks():
        function = signal.sosfilt
        described = inspect.getsource(function), inspect.signature(function)
        return function, function.__doc__, pickle.dumps(function), described

    before, code, finders = looks(), signal.sosfilt.__code__, [*sys.meta_path]
    with installed(when="faster") as profile:
        accel.install(device="cpu")
        assert looks() == before
        earlier(X)
        fft.fft(X)
    assert [(entry.calls, entry.device) for entry in profile.entries] == [
        (1, "cpu")
    ] * 2
    assert signal.sosfilt.__code__ is code and sys.meta_path == finders
    assert not accel.is_installed()
    assert accel._fft_backend._global_backend() is fft._backend._ScipyBackend
    with pytest.raises(RuntimeError, match="install"), accel.profile():
        pass


def test_warnings_and_tracebacks_name_the_same_lines():
    def places():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            signal.medfilt(np.ones((3, 9000)), 5)
        with pytest.raises(ValueError) as raised:
            signal.sosfilt(2 * SOS, X)
        assert raised.value.__context__ is None
        frames = traceback.extract_tb(raised.tb)
        return [(each.filename, each.lineno) for each in [*caught, *frames]]

    expected = places()
    accel.install(device="cpu")
    try:
        assert places() == expected
    finally:
        accel.uninstall()


def test_threads():
    def work(scale):
        return signal.sosfiltfilt(SOS, scale * X), fft.rfft(scale * X)

    expected = [work(scale) for scale in range(16)]
    with installed() as profile, concurrent.futures.ThreadPoolExecutor(4) as pool:
        got = list(pool.map(work, range(16)))
    assert [(e.calls, e.device) for e in profile.entries] == [(16, "cpu")] * 2
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_allclose(np.hstack(ours), np.hstack(theirs), atol=1e-8)


def test_the_scripts_thread_limits_hold(monkeypatch):
    threadpoolctl = pytest.importorskip("threadpoolctl")
    caps = []

    def note_cap(x, **options):
        caps.append(_native.cap_threads(1))
        return x

    monkeypatch.setattr(dspk.fft, "fft", note_cap)
    monkeypatch.setattr(_native, "thread_limit", lambda: 8)
    for name in _job._THREAD_VARIABLES:
        monkeypatch.delenv(name, raising=False)

    def transform():
        """In a new thread, which no earlier set_workers has limited."""
        _native.cap_threads(7)
        with threadpoolctl.threadpool_limits(6):
            fft.fft(X)
            fft.fft(X, workers=2)
            monkeypatch.setenv("OMP_NUM_THREADS", "3")
            fft.fft(X)
            fft.fft(X, workers=4)
            with fft.set_workers(1):
                fft.fft(X)
            monkeypatch.delenv("OMP_NUM_THREADS")
        return _native.cap_threads(0)

    with installed(), concurrent.futures.ThreadPoolExecutor(1) as pool:
        assert pool.submit(transform).result() == 7
        monkeypatch.setattr(multiprocessing.process, "parent_process", lambda: "a pool")
        assert _job._script_limit() == 1
    assert caps == [6, 2, 3, 3, 1]


def test_calls_are_tuned_only_on_request(monkeypatch):
    modes = []
    monkeypatch.setattr(
        dspk.fft, "fft", lambda x, **_: modes.append(dspk.tuning_mode())
    )
    before = dspk.tuning_mode()
    dspk.set_tuning_mode("cached")
    try:
        for is_tuned in (False, True):
            monkeypatch.setattr(_job, "_IS_TUNED", is_tuned)
            with installed():
                fft.fft(X)
    finally:
        dspk.set_tuning_mode(before)
    assert modes == ["off", "cached"]


def test_a_gpu_must_repay_its_copies_and_its_opening(monkeypatch):
    opened = []
    speed = _gpu.Speed(cores=50, bytes_per_second=1e9)
    monkeypatch.setattr(
        _gpu, "_open", lambda name: opened.append(name) or ("gpu", speed)
    )
    monkeypatch.setattr(_gpu, "_forgone_seconds", 0.0)
    monkeypatch.setattr(_gpu, "_opened_by", None)
    light = {"core_seconds": 1.0, "threads": 8, "size": 8 * 10**9}
    heavy = {"core_seconds": 0.4 * _gpu.OPENING_SECONDS, "threads": 1, "size": 10**6}
    assert [_gpu.if_faster(**light) for _ in range(99)] == [None] * 99
    assert [_gpu.if_faster(**heavy) for _ in range(2)] == [None, None] and not opened
    assert _gpu.if_faster(**heavy) == "gpu"
    assert _gpu.if_faster(**light) is None
    assert _gpu.if_faster(**heavy | {"threads": 64}) is None
    monkeypatch.setattr(_gpu, "_opened_by", os.getppid())
    assert _gpu.if_faster(**heavy) is None


def test_a_device_is_timed(device, monkeypatch):
    monkeypatch.setattr(_gpu, "_GPU_ROWS", 64)
    monkeypatch.setattr(_gpu, "_CORE_ROWS", 64)
    name, speed = _gpu._open.__wrapped__(device)
    assert name == device and min(speed) > 0
