"""What it costs to call the README's kernel, beside the work that it does.

    python bench/kernel_calls.py [DEVICE]

It prints the milliseconds of a first call, which compiles; of the first call in a
later process, which reads the cache; of a bare launch; and of whole warm calls on each
kind of array.
"""

import functools
import importlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from typing import Any, no_type_check

import numpy as np

import dspk
from dspk import In, Out, _native
from timing import CACHES

# The processes that are started for each figure, of which the median counts.
PROCESSES = 3
# Warm calls are timed in batches, of which the median counts. A batch must not fill
# a GPU's queue, or it would time the GPU.
BATCH, BATCHES = 200, 25


@no_type_check
def fir(x: In["T", "C"], h: In["K"], y: Out["T - K + 1", "C"]) -> None:
    for t, c in dspk.parallel(*y.shape):
        y[t, c] = sum(h[k] * x[t + k, c] for k in range(len(h)))


def first_call_here_ms(device: str) -> float:
    """From the decorator to the result, with dspk imported and the device open."""
    x, h = (
        dspk.asarray(np.ones(shape, np.float32), device=device)
        for shape in [(600, 385), 61]
    )
    start = time.perf_counter()
    y = dspk.kernel(fir)(x, h)
    dspk.synchronize(device)
    ms = (time.perf_counter() - start) * 1e3
    assert (y.numpy() == 61).all()
    return ms


def starts_ms(device: str) -> tuple[float, float]:
    """A first call with every cache empty, and one in the process that follows."""
    command = [sys.executable, __file__, device, "--once"]
    pairs = []
    for _ in range(PROCESSES):
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | dict.fromkeys(CACHES, folder)
            # An installed package has its bytecode.
            environment["PYTHONDONTWRITEBYTECODE"] = ""
            outputs = [subprocess.check_output(command, env=environment) for _ in "12"]
            pairs.append([*map(float, outputs)])
    first, later = np.median(pairs, axis=0)
    return float(first), float(later)


def kinds_of_array(device: str) -> dict[str, Callable[[Any], Any]]:
    """Those that lie on the device, each as the way to make one of NumPy's."""
    kinds: dict[str, Callable[[Any], Any]] = {
        "dspk": functools.partial(dspk.asarray, device=device)
    }
    if device == "cpu":
        kinds["numpy"] = np.asarray
    if device.startswith(("cpu", "cuda")) and importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        kinds["torch"] = functools.partial(torch.tensor, device=device)
    if device in ("cuda", "cuda:0") and importlib.util.find_spec("cupy"):
        kinds["cupy"] = importlib.import_module("cupy").asarray
    return kinds


def each_ms(call: Callable[[], Any]) -> float:
    batches = []
    for _ in range(BATCHES):
        # Reading the result waits for the queue.
        assert (dspk.asarray(call()).numpy() == 2).all()
        batches.append(timeit.timeit(call, number=BATCH) / BATCH * 1e3)
    return float(np.median(batches))


def warm_calls_ms(device: str) -> tuple[dict[str, float], float]:
    """Whole calls on tiny arrays, with the output made or given; and their launch."""
    kernel, figures = dspk.kernel(fir), {}
    for kind, make in kinds_of_array(device).items():
        x, h, y = (make(np.ones(shape, np.float32)) for shape in [(8, 2), 2, (7, 2)])
        for output, arguments in {"made": (x, h), "given": (x, h, y)}.items():
            call = functools.partial(kernel, *arguments, device=device)
            figures[f"{kind}_{output}_ms"] = each_ms(call)
    bound = _native.KernelCall(kernel._native, (x, h, y), {}, device)
    launcher = kernel._prepare(bound).launcher
    return figures, each_ms(functools.partial(bound.launch, launcher))


def main(device: str = "cpu", once: str = "") -> None:
    if once:
        print(first_call_here_ms(device))
        return
    first, later = starts_ms(device)
    figures = {"first_call_ms": first, "later_process_ms": later}
    calls, figures["launch_ms"] = warm_calls_ms(device)
    for name, ms in (figures | calls).items():
        print(f"{name:<20}{ms:10.4g}")


if __name__ == "__main__":
    main(*sys.argv[1:])
