"""Threads, signals, settings and the command."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.testing import assert_array_equal

import dspk


def run_python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(
        command,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
    )


def test_threads_share_a_device(device):
    def scale(factor):
        x = np.arange(5000, dtype=np.float32)
        for _ in range(10):
            assert_array_equal(dspk.signal.fir(x, [factor], device=device), factor * x)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(scale, range(8)))


# Python switches threads only when told to, so the second runs only if the call
# lets the GIL go. The call is a tuning run, whose launches last for seconds, and
# whose timings would reach the cache if the interrupt waited for its end.
INTERRUPTED = """
import os, signal, sys, threading
import numpy as np
import dspk
from dspk import _native

x, taps = dspk.zeros((20000, 64), "f4"), dspk.zeros(2000, "f4")
arguments = x._stream, x, taps, _native.Mode.valid, None, _native.FirMethod.direct
calling = threading.Event()

def interrupt():
    calling.wait()
    os.kill(os.getpid(), signal.SIGINT)

sys.setswitchinterval(1000)
threading.Thread(target=interrupt).start()
try:
    calling.set()
    _native.fir(*arguments)
except KeyboardInterrupt:
    print("interrupted with", len(_native.tuned_problems()), "tuned")
print(dspk.signal.fir([1.0], [2.0]))
"""


def test_a_call_frees_the_gil_and_yields_to_ctrl_c(tmp_path):
    run = run_python(
        "-c",
        INTERRUPTED,
        DSPK_TUNE="on",
        DSPK_TUNE_BUDGET="60",
        DSPK_DEVICE="cpu",
        DSPK_CACHE_DIR=str(tmp_path),
    )
    assert run.stdout.splitlines() == ["interrupted with 0 tuned", "[2.]"], run.stderr


def test_a_forked_child_can_use_the_cpu():
    x = np.ones((64, 5000), np.float32)
    expected = dspk.signal.fir(x, [1, 2], device="cpu")
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            os._exit(
                not np.array_equal(dspk.signal.fir(x, [1, 2], device="cpu"), expected)
            )
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_settings_take_effect():
    threads, mode = dspk.thread_limit(), dspk.tuning_mode()
    dspk.set_thread_limit(1)
    dspk.set_tuning_mode("cached")
    assert (dspk.thread_limit(), dspk.tuning_mode()) == (1, "cached")
    dspk.set_thread_limit(None)
    dspk.set_tuning_mode(mode)
    assert dspk.thread_limit() == threads


def test_events_are_in_order(device):
    start = dspk.Event(device)
    dspk.zeros(1 << 20, device=device)
    assert dspk.Event(device).seconds_since(start) > 0


def test_the_command_runs():
    assert run_python("-m", "dspk", "--version").stdout == f"dspk {dspk.__version__}\n"
    failed = run_python("-m", "dspk", "run", "missing.dspk", "fir")
    assert failed.returncode == 1
    assert "missing.dspk" in failed.stderr
