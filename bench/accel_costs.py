"""Measures the cost rule of dspk.accel: `least` and `core_ns` in its _routes.py.

For each call and size, it prints the worst and the mean gain over some shapes, with all
of dspk.accel's checks counted. `least` should be the first size, marked here by *, from
which the worst is about 1. From there on, the adapters' own rules apply too.
 Run it with one thread.
"""

import argparse
import functools
import math
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import fft, signal
from sklearn import cluster, decomposition, metrics, mixture, neighbors

from dspk import accel
from dspk.accel import _job, _routes

Call = functools.partial[object]
# Each timing repeats its call for so long, and keeps the best. More is steadier.
SECONDS = 0.004
# Cases at or above `least` that gain less than this are listed.
LOSS = 0.9
RNG = np.random.default_rng(0)
SOS = signal.butter(2, [0.02, 0.4], "band", output="sos")
B, A = signal.butter(4, 0.2)
TAPS = signal.firwin(61, 0.2)


def taps_along(x: Any, axis: int, count: int = len(TAPS)) -> Any:
    return np.expand_dims(TAPS[:count], 1 - axis).astype(x.dtype)


def complex_of(x: Any) -> Any:
    return x * np.complex64(1j)


# Each takes a matrix and an axis, and gives the function and its arguments.
SIGNALS: dict[str, Callable[[Any, int], tuple[Any, ...]]] = {
    "sosfilt": lambda x, k: (signal.sosfilt, SOS, x, k),
    "sosfiltfilt": lambda x, k: (signal.sosfiltfilt, SOS, x, k),
    "lfilter": lambda x, k: (signal.lfilter, B, A, x, k),
    "lfilter by taps": lambda x, k: (signal.lfilter, TAPS, 1, x, k),
    "filtfilt": lambda x, k: (signal.filtfilt, B, A, x, k),
    "detrend": lambda x, k: (signal.detrend, x, k),
    "medfilt": lambda x, k: (signal.medfilt, x.ravel(), 5 + 96 * k),
    "medfilt2d": lambda x, k: (signal.medfilt2d, x.reshape(32, -1), 3 + 2 * k),
    "upfirdn": lambda x, k: (signal.upfirdn, TAPS, x, 2, 5, k),
    "savgol_filter": lambda x, k: (signal.savgol_filter, x, 21, 3, 0, 1.0, k),
    "fftconvolve": lambda x, k: (signal.fftconvolve, x, taps_along(x, k), "full", k),
    "oaconvolve": lambda x, k: (signal.oaconvolve, x, taps_along(x, k), "full", k),
    "convolve": lambda x, k: (signal.convolve, x.ravel(), TAPS[: 5 + 56 * k]),
    "convolve2d": lambda x, k: (
        signal.convolve2d,
        x.reshape(32, -1),
        np.eye(3 + 4 * k),
    ),
    "hilbert": lambda x, k: (signal.hilbert, x, None, k),
    "welch": lambda x, k: (functools.partial(signal.welch, nperseg=64, axis=k), x),
    "spectrogram": lambda x, k: (
        functools.partial(signal.spectrogram, nperseg=64, axis=k),
        x,
    ),
    "stft": lambda x, k: (functools.partial(signal.stft, nperseg=64, axis=k), x),
    "istft": lambda x, k: (signal.istft, complex_of(x).reshape(32, -1)),
    "fft": lambda x, k: (fft.fft, complex_of(x), None, k),
    "rfft": lambda x, k: (fft.rfft, x, None, k),
    "irfft": lambda x, k: (fft.irfft, complex_of(x), 2 * x.shape[k], k),
    "fftn": lambda x, k: (fft.fftn, complex_of(x)),
    "dct": lambda x, k: (fft.dct, x, 2, None, k),
    "dctn": lambda x, k: (fft.dctn, x),
}
TABLES: dict[str, Callable[[Any, Any], tuple[Any, ...]]] = {
    "kneighbors": lambda x, y: (neighbors.NearestNeighbors().fit(x).kneighbors, x),
    "DBSCAN.fit": lambda x, y: (cluster.DBSCAN(0.3 * x.shape[1] ** 0.9).fit, x),
    "HDBSCAN.fit": lambda x, y: (cluster.HDBSCAN(copy=True).fit, x),
    "silhouette_samples": lambda x, y: (metrics.silhouette_samples, x, y),
    "GaussianMixture.fit": lambda x, y: (mixture.GaussianMixture(8).fit, x),
    "PCA.fit": lambda x, y: (decomposition.PCA(2).fit, x),
}


def bound(*parts: Any) -> Call:
    return functools.partial(parts[0], *parts[1:])


def calls_of(name: str, size: int) -> Iterator[Call]:
    if name in TABLES:
        for columns in (3, 10, 64):
            if (rows := size // columns) > 16:
                y = np.arange(rows) % 8
                x = RNG.normal(size=(rows, columns)) + RNG.normal(0, 3, (8, columns))[y]
                yield bound(*TABLES[name](x, y))
        return
    # A length of many factors, and a power of two.
    for dtype, total in ((np.float64, size // 1024 * 1152), (np.float32, size)):
        samples = RNG.standard_normal(total).astype(dtype)
        for rows, axis in ((1, 1), (8, 1), (total // 128, 1), (total // 8, 0)):
            yield bound(*SIGNALS[name](samples.reshape(rows, -1), axis))


def seconds_of(call: Call) -> float:
    call()
    best, end = math.inf, time.process_time() + SECONDS
    while (start := time.process_time()) < end or best == math.inf:
        call()
        best = min(best, time.process_time() - start)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*SIGNALS, *TABLES])
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    routes = {
        r.name.split(".", 2)[2]: r
        for r in _routes.TRANSFORMS + _routes.ROUTES
        if r.adapter
    }

    works, choose = [], _job.Job.choose

    def note_work(
        job: _job.Job, data: Any, work: float | None = None, *rest: Any
    ) -> str:
        works.append(data.size if work is None else work)
        return choose(job, data, work, *rest)

    _job.Job.choose = note_work  # type: ignore[assignment,method-assign]
    for name in options.names:
        route, cells, losses = routes[name.split()[0]], [], []
        for size in (2**power for power in range(10, 16 if name in TABLES else 19)):
            if size > 2**16 and size != 2**18:
                continue
            gains, costs = [], []
            for call in calls_of(name, size):
                accel.uninstall()
                theirs = seconds_of(call)
                when: Any = "always" if size < route.least else "faster"
                accel.install(device=options.device, when=when)
                works[:] = [math.nan]
                ours = seconds_of(call)
                gains.append(theirs / ours)
                if size >= route.least and gains[-1] < LOSS:
                    arrays = [a for a in call.args if isinstance(a, np.ndarray)]
                    given = [f"{a.dtype}{list(a.shape)}" for a in arrays]
                    losses.append(f"    {' '.join(given)}: {gains[-1]:.2f}")
                costs.append(ours / works[-1] * 1e9)
            mark = "*" if size / 2 < route.least <= size else " "
            mean = statistics.geometric_mean(gains)
            cells.append(f"{size >> 10}K{mark}{min(gains):4.1f}/{mean:<4.1f}")
        print(f"{name:20}", *cells, f"ns {np.nanmedian(costs):.2g} ({route.core_ns})")
        for loss in losses:
            print(loss)


if __name__ == "__main__":
    main()
