"""Runs cases in other processes, so that a crash or a hang loses only one.

Several workers can share a GPU. They draw data and compute answers at the same
time, and take turns at whatever is timed.
"""

import fcntl
import multiprocessing
import os
import signal
import time
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import dspk
from dspk import _native

from .draw import CaseId
from .families import GENERATORS
from .measure import Bench, Clock
from .outcome import Outcome

# A reference may take this many times a step's limit, since it keeps nobody waiting.
REFERENCE_PATIENCE = 8
# In seconds. The system takes no infinite timeout.
LONGEST_WAIT = 10**6


@dataclass(frozen=True)
class Settings:
    device: str
    clock: Clock
    tuning: Any
    # The seconds that dspk or a peer may take on one case.
    patience: int
    # For the tuner's cache and the lock.
    scratch: Path


@dataclass(frozen=True)
class Progress:
    """A worker's last word: how far it is, or with no step, that it is done."""

    outcome: Outcome
    peer: str | None = None
    step: str | None = None


class Reporter:
    """The Watch of a worker. Its alarm ends the process, even within native code."""

    def __init__(self, pipe: Connection, settings: Settings) -> None:
        self.pipe, self.patience = pipe, settings.patience
        self.lock = (settings.scratch / "device.lock").open("w")
        self.holds_device = False

    def begin(self, outcome: Outcome, peer: str | None, step: str) -> None:
        self.pipe.send(Progress(outcome, peer, step))
        signal.alarm(self.patience * (1 if self.holds_device else REFERENCE_PATIENCE))

    def hold_device(self, alone: bool) -> None:
        signal.alarm(0)
        fcntl.flock(self.lock, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        self.holds_device = True

    def release_device(self) -> None:
        fcntl.flock(self.lock, fcntl.LOCK_UN)
        self.holds_device = False


def _serve(pipe: Connection, settings: Settings) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # For pipelines and commands, whose data lies on the host.
    os.environ["DSPK_DEVICE"] = settings.device
    warnings.simplefilter("ignore")
    _native.set_cache_directory(str(settings.scratch))
    dspk.set_tuning_mode(settings.tuning)
    bench = Bench(settings.device, settings.clock, Reporter(pipe, settings))
    while True:
        try:
            case, outcome = pipe.recv()
        except EOFError:
            return
        bench.measure(case, outcome)
        signal.alarm(0)
        pipe.send(Progress(outcome))


class Worker:
    def __init__(self, settings: Settings) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, other_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(other_end, settings))
        self.process.start()
        other_end.close()
        self.progress: Progress | None = None

    def start(self, case: CaseId, outcome: Outcome) -> None:
        self.case, self.progress = case, None
        self.pipe.send((case, outcome))

    def stop(self) -> str:
        """Says how the process ended."""
        self.process.kill()
        self.process.join()
        self.pipe.close()
        code = self.process.exitcode or 0
        if code == -signal.SIGALRM:
            return "ran out of time"
        return (
            f"crashed ({signal.strsignal(-code)})" if code < 0 else "ended the process"
        )


def _after_death(worker: Worker) -> tuple[Outcome, bool]:
    """The outcome so far, and whether to try again without the peer to blame."""
    worker.process.join(timeout=10)
    how, progress = worker.stop(), worker.progress
    if progress is None:
        raise RuntimeError(f"a worker {how} as it started")
    outcome = progress.outcome
    if progress.peer:
        outcome.peer_failures[progress.peer] = f"{progress.step} {how}"
        outcome.peers_ms.clear()
    else:
        outcome.status = "failed"
        outcome.message = f"{progress.step} {how}. {outcome.message}".strip()
    return outcome, bool(progress.peer)


def run_cases(
    cases: Iterable[CaseId], settings: Settings, jobs: int, seconds: float
) -> Iterator[Outcome]:
    """In the order in which they end.

    No case is begun after so many `seconds`, and those under way get one step's time.
    """
    deadline = time.monotonic() + seconds
    waiting = deque(cases)
    busy: dict[Any, Worker] = {}

    def assign(worker: Worker | None, case: CaseId, outcome: Outcome) -> None:
        worker = worker or Worker(settings)
        busy[worker.pipe] = worker
        worker.start(case, outcome)

    def assign_next(worker: Worker | None) -> None:
        if waiting and time.monotonic() < deadline:
            case = waiting.popleft()
            family = GENERATORS[case.call].family
            assign(worker, case, Outcome(str(case), case.call, family))
        elif worker:
            worker.stop()

    try:
        for _ in range(jobs):
            assign_next(None)
        while busy:
            left = deadline + settings.patience - time.monotonic()
            if left < 0 or not (ready := wait(list(busy), min(left, LONGEST_WAIT))):
                return
            worker = busy[ready[0]]
            try:
                worker.progress = progress = worker.pipe.recv()
            except (EOFError, OSError):
                del busy[worker.pipe]
                outcome, again = _after_death(worker)
                if again:
                    assign(None, worker.case, outcome)
                else:
                    assign_next(None)
                    yield outcome
                continue
            if progress.step is None:
                assign_next(busy.pop(worker.pipe))
                yield progress.outcome
    finally:
        for worker in busy.values():
            step = worker.progress and (worker.progress.peer or worker.progress.step)
            print(f"{worker.case} was cut short in {step or 'its start'}.")
            worker.stop()
