"""Measures one row: dspk untuned and tuned, then its peers."""

import functools
import math
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.fft

import dspk
from dspk import _native
from peers import Peers
from report import Result
from row import SGEMM, Array, Peer, Row
from source import count_lines
from timing import DeviceClock, median_ms, wall_ms

# The elements compared at once. Temporaries of a whole result take seconds.
PIECE = 1 << 16


def error_of(result: Array, reference: Array) -> float:
    """The largest error, relative to the peak. Integers may have none."""
    if np.squeeze(result).shape != np.squeeze(reference).shape:
        raise ValueError(f"the result has shape {result.shape}, not {reference.shape}")
    got, want = result.reshape(-1), reference.reshape(-1)
    if want.dtype.kind in "iu":
        return 0 if np.array_equal(got, want) else math.inf
    pieces = [slice(start, start + PIECE) for start in range(0, want.size, PIECE)]
    error = np.max([np.abs(got[piece] - want[piece]).max() for piece in pieces])
    return float(error / max(np.abs(want[piece]).max() for piece in pieces))


def widen(a: Array) -> Array:
    return a if a.dtype.kind in "iu" else a.astype(np.result_type(a, np.float64))


def as_tuple(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, tuple) else (result,)


class Problem:
    """A row's inputs, and what must come of them."""

    def __init__(self, row: Row) -> None:
        self.row, self.inputs = row, row.data()
        if not row.reference:
            return
        wide = map(widen, self.inputs)
        with scipy.fft.set_workers(-1):
            self.expected = row.comparable(*as_tuple(row.reference(*wide)))

    def check(self, results: Sequence[Array], tolerance: float) -> float:
        if self.row.judge:
            error = self.row.judge(*self.inputs, *results)
        else:
            pairs = zip(self.row.comparable(*results), self.expected, strict=True)
            error = float(np.max([error_of(*pair) for pair in pairs]))
        if not error <= tolerance:
            raise ValueError(f"the result is off by {error:.2g} of the peak")
        return error


class Job:
    """A row's library call, with its inputs on the device."""

    def __init__(self, problem: Problem, device: str) -> None:
        self.problem, self.device = problem, device
        inputs = [dspk.asarray(array, device=device) for array in problem.inputs]
        self.call: Callable[[], Any] = functools.partial(problem.row.call, *inputs)
        self.clock = DeviceClock(device)

    def run_ms(self) -> float:
        return self.clock.run_ms(self.call)

    def check(self) -> float:
        results = as_tuple(self.call())
        error = self.problem.check(
            [result.numpy() for result in results], self.problem.row.tolerance
        )
        # The pool reuses this memory, and the next check must not pass by it.
        for result in results:
            result._stream.zero(result)
        return error


class Workloads:
    def __init__(
        self, device: dspk.DeviceInfo, peers: Peers | None, scratch: Path
    ) -> None:
        self.device, self.peers, self.scratch = device.name, peers, scratch
        self.ceilings = peers.measure_ceilings() if peers else None
        self.results: list[Result] = []
        self.is_vulkan = device.name.startswith("vulkan")
        # The same GPU through CUDA.
        twins = (
            other.name
            for other in dspk.devices()
            if other.name.startswith("cuda") and other.model == device.model
        )
        self.cuda = next(twins, None) if self.is_vulkan else None

    def measure(self, row: Row) -> Result:
        problem = Problem(row)
        ms, details = self.time_dspk(Job(problem, self.device))
        if self.cuda:
            job = Job(problem, self.cuda)
            details["cuda_ms"] = median_ms(job.run_ms)
            details["cuda_ratio"] = details["cuda_ms"] / ms
            job.check()

        timed = self.time_peers(problem)
        peers_ms = {peer.name: peer_ms for peer, peer_ms, _ in timed}
        known_ms = peers_ms | {f"dspk {each.row}": each.ms for each in self.results}
        if self.ceilings:
            details["roofline"] = self.ceilings.roofline_ms(row) / ms
            known_ms[SGEMM] = row.flops / self.ceilings.flops_per_ms

        goal = row.cpu if self.device == "cpu" else row.gpu
        # Vulkan's target is its share of CUDA's speed over all rows.
        target = None if self.is_vulkan else goal.ratio
        peer_ms = known_ms.get(goal.peer, goal.ms)
        errors = {peer.name: error for peer, _, error in timed}
        if goal.peer in errors:
            details["peer_error"] = errors[goal.peer]
        result = Result(row.name, self.device, ms, goal.peer, peer_ms, target)
        result.details, result.peers_ms = details, peers_ms
        if sources := {peer.name: peer.source for peer, *_ in timed if peer.source}:
            result.lines = count_lines({"dspk": row.source, **sources})
        self.results.append(result)
        return result

    def time_dspk(self, job: Job) -> tuple[float, dict[str, float]]:
        _native.set_cache_directory(tempfile.mkdtemp(dir=self.scratch))
        dspk.set_thread_limit(1)
        dspk.set_tuning_mode("off")
        details = {"untuned_ms": median_ms(job.run_ms)}
        job.check()

        dspk.set_tuning_mode("on")
        first_ms = wall_ms(job.run_ms)
        ms = median_ms(job.run_ms)
        details["error"] = job.check()
        if classes := len(_native.tuned_problems()):
            details["tuning_ms"] = (first_ms - ms) / classes

        if self.device == "cpu":
            dspk.set_thread_limit(None)
            details["all_cores_ms"] = median_ms(job.run_ms)
            job.check()
        return ms, details

    def time_peers(self, problem: Problem) -> list[tuple[Peer, float, float]]:
        """Times and errors, the slowest first: of one name, the fastest is last."""
        timed = []
        row, peers = problem.row, self.peers
        for peer in row.peers:
            if not peers or peer.library not in peers.loaders:
                continue
            try:
                inputs = map(peers.loaders[peer.library], problem.inputs)
                work = functools.partial(peer.call, *peer.prepare(*inputs))
                results = [peers.to_numpy(result) for result in as_tuple(work())]
                error = problem.check(results, row.peer_tolerance)
                timed.append((peer, peers.time_ms(work), error))
            except ModuleNotFoundError as missing:
                print(f"{row.name}: {missing.name} is not installed", file=sys.stderr)
            except Exception as failure:  # One broken peer must not end the run.
                print(f"{row.name}: {peer.name} failed: {failure}", file=sys.stderr)
        return sorted(timed, key=lambda entry: -entry[1])
