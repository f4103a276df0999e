"""Measures one case: its answer, dspk and the peers."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, Protocol

import numpy as np

import dspk
from machine import find_device, find_peers
from row import Array, Peer, torch
from timing import DeviceClock, process_ms, wall_ms

from .answer import Answer, Mismatch, as_results
from .case import Case, draw_case
from .draw import LEAST_ELEMENTS, CaseId
from .families import FAMILIES
from .outcome import Outcome

Clock = Literal["device", "wall", "cpu"]
Work = Callable[[], Any]

# Runs go on for this long, and to this count unless that takes ten times as long.
# More steadies the best time, and leaves time for fewer cases.
SECONDS = 0.04
MIN_RUNS = 3
MAX_RUNS = 200
# A peer that takes this many times as long as another is not run again.
HOPELESS = 2
# Only to show that a peer does the same job; running sums lose digits.
PEER_TOLERANCE = 1e-3
# Cases up to this size leave room on a GPU for the other workers' cases.
SHARED_ELEMENTS = 1 << 22


class Watch(Protocol):
    """Whoever survives this process, and takes turns at the device for it."""

    def begin(self, outcome: Outcome, peer: str | None, step: str) -> None: ...

    def hold_device(self, alone: bool) -> None: ...

    def release_device(self) -> None: ...


def best_ms(measure_ms: Callable[[], float], rival_ms: float = math.inf) -> float:
    start, times = time.perf_counter(), [measure_ms()]
    while len(times) < MAX_RUNS:
        spent = time.perf_counter() - start
        if spent > SECONDS and min(times) > HOPELESS * rival_ms:
            break
        if spent > SECONDS * (1 if len(times) >= MIN_RUNS else 10):
            break
        times.append(measure_ms())
    return min(times)


def describe(failure: BaseException) -> str:
    return f"{type(failure).__name__}: {' '.join(str(failure).split())[:200]}"


class Bench:
    """A device, its peers and a clock."""

    def __init__(self, device: str, clock: Clock, watch: Watch) -> None:
        info = find_device(device)
        self.device, self.clock, self.watch = info.name, clock, watch
        self.peers = find_peers(info)
        self.device_clock = DeviceClock(self.device)
        dspk.set_thread_limit(1 if self.device == "cpu" else None)
        if self.peers and "torch" in self.peers.loaders:
            # Its search takes seconds, for each new shape.
            torch.backends.cudnn.benchmark = False

    def measure(self, name: CaseId, outcome: Outcome) -> None:
        """Fills in the outcome. It skips the peers that have failed there before."""
        try:
            self.watch.begin(outcome, None, "the generator")
            case = draw_case(name)
            outcome.text = case.text
            if self.device != "cpu":
                self._rehearse(name, outcome)
            self.watch.begin(outcome, None, "the reference")
            stored = [operand.store() for operand in case.inputs]
            answer = Answer(case, self._views(case, stored))
            fetched = self._race(case, stored, answer, outcome)
            self._tidy()
            self.watch.begin(outcome, None, "the comparison")
            error = answer.error(fetched)
        except Mismatch as mismatch:
            outcome.status, outcome.message = "wrong", str(mismatch)
        except Exception as failure:
            outcome.message = describe(failure)
        else:
            outcome.status = "ok" if error <= answer.tolerance(fetched) else "wrong"
            outcome.error = error if math.isfinite(error) else None
            if outcome.status == "wrong":
                outcome.message = f"off by {error:.2g} of a channel's peak"
        if outcome.status == "failed":
            self.watch.begin(outcome, None, "dspk")
            self._tidy()

    def _rehearse(self, name: CaseId, outcome: Outcome) -> None:
        """A tiny twin of the case makes the peers compile most of their kernels.

        That takes seconds, during which other workers may use the device.
        """
        twin = draw_case(replace(name, most_elements=LEAST_ELEMENTS))
        stored = [operand.store() for operand in twin.inputs]
        failures = dict(outcome.peer_failures)
        self._try_peers(twin, stored, None, outcome)
        outcome.peer_failures = failures

    def _tidy(self) -> None:
        """This raises if a fault has spoiled the process's use of the device."""
        dspk.synchronize(self.device)
        dspk.trim_memory(self.device)
        if self.peers:
            self.peers.synchronize()
            self.peers.trim_memory()
        self.watch.release_device()

    @staticmethod
    def _views(case: Case, stored: Sequence[Any]) -> list[Any]:
        pairs = zip(case.inputs, stored, strict=True)
        return [operand.layout.view_of(array) for operand, array in pairs]

    def _race(
        self, case: Case, stored: Sequence[Array], answer: Answer, outcome: Outcome
    ) -> list[Array]:
        """Times everything, and returns the part of dspk's results that is checked."""
        size = sum(operand.size for operand in case.inputs)
        # Peers compile as they first run, which several workers can do at once.
        self.watch.hold_device(alone=size > SHARED_ELEMENTS)
        rivals = self._try_peers(case, stored, answer, outcome)

        self.watch.hold_device(alone=True)
        for name, work in rivals.items():
            self.watch.begin(outcome, name, "its timing")
            rival_ms = min(outcome.peers_ms.values(), default=math.inf)
            try:
                outcome.peers_ms[name] = best_ms(self._peer_timer(work), rival_ms)
            except Exception as failure:
                self._excuse(outcome, name, failure)
        rivals.clear()

        self.watch.begin(outcome, None, "dspk")
        if self.peers:
            self.peers.trim_memory()
        return self._time_dspk(case, stored, answer, outcome)

    def _try_peers(
        self,
        case: Case,
        stored: Sequence[Array],
        answer: Answer | None,
        outcome: Outcome,
    ) -> dict[str, Work]:
        """Those that run here, and give the answer."""
        if not (peers := self.peers):
            return {}

        @functools.cache
        def inputs_for(library: str) -> list[Any]:
            return self._views(case, [peers.loaders[library](a) for a in stored])

        def attempt(peer: Peer) -> Work:
            inputs = peer.prepare(*inputs_for(peer.library))
            work = functools.partial(peer.call, *inputs)
            result = work()
            peers.synchronize()
            if answer and peer.same_result:
                error = answer.rough_error(result, peers.to_numpy)
                if not error <= max(PEER_TOLERANCE, case.tolerance or 0):
                    raise Mismatch(f"off by {error:.2g} of a channel's peak")
            return work

        rivals = {}
        for peer in case.peers:
            if peer.library in peers.loaders and peer.name not in outcome.peer_failures:
                self.watch.begin(outcome, peer.name, "its first call")
                try:
                    rivals[peer.name] = attempt(peer)
                except Exception as failure:
                    self._excuse(outcome, peer.name, failure)
        return rivals

    def _excuse(self, outcome: Outcome, peer: str, failure: Exception) -> None:
        outcome.peer_failures[peer] = describe(failure)
        assert self.peers
        try:
            self.peers.synchronize()
        except Exception:
            # A GPU's fault lasts as long as the process. Another takes the case over.
            raise SystemExit(f"{peer}: {describe(failure)}") from None

    def _time_dspk(
        self, case: Case, stored: Sequence[Array], answer: Answer, outcome: Outcome
    ) -> list[Array]:
        pairs = zip(case.inputs, stored, strict=True)
        inputs = [operand.view_on(self.device, array) for operand, array in pairs]
        work = functools.partial(case.call, *inputs)
        wait = functools.partial(dspk.synchronize, self.device)
        wait()
        outcome.first_ms = self._host_ms(work, wait)
        if self.clock == "device":
            outcome.ms = best_ms(lambda: self.device_clock.run_ms(work))
        else:
            outcome.ms = best_ms(lambda: self._host_ms(work, wait))
        # The last call is checked, since it runs whatever the tuner has chosen.
        results = as_results(work())
        if FAMILIES[outcome.family].copy_share:
            moved = (*case.inputs, *results)
            outcome.copy_ms = self._copy_ms(
                sum(a.size * a.dtype.itemsize for a in moved)
            )
        return answer.fetch(results, dspk.Array.numpy)

    def _copy_ms(self, traffic: int) -> float | None:
        """Of a dense copy that reads and writes so many bytes in all."""
        if not self.peers:
            return None
        # NumPy's or CuPy's, and NumPy hands the latter's work on to it.
        load = next(iter(self.peers.loaders.values()))
        source = load(np.ones(traffic // 16 + 1))
        copy = functools.partial(np.copyto, source.copy(), source)
        return best_ms(self._peer_timer(copy))

    def _peer_timer(self, work: Work) -> Callable[[], float]:
        peers = self.peers
        assert peers
        if self.clock == "device":
            return lambda: peers.run_ms(work)
        return lambda: self._host_ms(work, peers.synchronize)

    def _host_ms(self, work: Work, wait: Work) -> float:
        clock_ms = process_ms if self.clock == "cpu" else wall_ms
        return clock_ms(work if self.device == "cpu" else lambda: (work(), wait()))
