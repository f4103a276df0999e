"""Times a problem's packs with dspk-tune. It needs neither dspk's package nor LLVM."""

import os
import re
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .packs import pack_path
from .problems import Problem

# The most that the first choice should take, as a multiple of the best's time.
TARGET = 1.15
# dspk-tune interrupts no run, so it is given up at this many times its budget.
PATIENCE = 10

TIMED = re.compile(r"^ *([\d.]+) ms  (.*)$", re.MULTILINE)
FAULTY = re.compile(r"^ *((?:disagreed|failed)  .*)$", re.MULTILINE)
# Its progress follows the order of the estimates.
FIRST = re.compile(r"^\[ *1/\d+\] +[\d.]+ ms  (.*)$", re.MULTILINE)


@dataclass
class Verdict:
    problem: Problem
    first: str = ""
    first_ms: float | None = None
    best: str = ""
    best_ms: float | None = None
    timed: int = 0
    # The candidates that were wrong or did not run, or why nothing was timed.
    faults: list[str] = field(default_factory=list)

    @property
    def ratio(self) -> float | None:
        return self.first_ms / self.best_ms if self.first_ms and self.best_ms else None


def _tune(
    problem: Problem, kind: str, folder: Path, device: str, budget: float
) -> subprocess.CompletedProcess[str]:
    command: list[str | Path] = [
        folder / "dspk-tune",
        pack_path(folder, problem, kind),
        *problem.options(),
    ]
    command += ["--size", problem.sizes_text, "--device", device]
    command += ["--budget", str(budget), "--show", str(10**6)]
    libraries = filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")])
    settings = {"DSPK_NUM_THREADS": "1", "LD_LIBRARY_PATH": ":".join(libraries)}
    return subprocess.run(
        command,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        check=True,
        timeout=PATIENCE * max(budget, 3),
    )


def judge(problem: Problem, folder: Path, device: str, budget: float) -> Verdict:
    verdict = Verdict(problem)
    try:
        proposed = _tune(problem, "proposed", folder, device, budget)
        searched = _tune(problem, "searched", folder, device, budget)
    except subprocess.SubprocessError as failure:
        said = getattr(failure, "stderr", None)
        lines = said.splitlines() if isinstance(said, str) else []
        verdict.faults = [(lines or [str(failure)])[-1]]
        return verdict

    output = proposed.stdout + searched.stdout
    times: dict[str, float] = {}
    for ms, schedule in TIMED.findall(output):
        times[schedule] = min(float(ms), times.get(schedule, float(ms)))
    verdict.faults, verdict.timed = FAULTY.findall(output), len(times)
    verdict.best = min(times, key=times.__getitem__)
    verdict.best_ms = times[verdict.best]
    if first := FIRST.search(proposed.stderr):
        verdict.first, verdict.first_ms = first[1], times.get(first[1])
    return verdict


def describe(verdict: Verdict) -> str:
    problem, ratio = verdict.problem, verdict.ratio
    figure = f"{ratio:.2f}" if ratio else "FAILED"
    lines = [f"{figure:>6}  {problem.name}  {problem.sizes_text}"]
    if ratio:
        lines.append(f"first {verdict.first_ms:9.4f} ms  {verdict.first}")
        lines.append(
            f"best  {verdict.best_ms:9.4f} ms  {verdict.best}  (of {verdict.timed})"
        )
    return f"\n{'':8}".join(lines + verdict.faults)


def print_summary(verdicts: Sequence[Verdict]) -> None:
    for verdict in sorted(verdicts, key=lambda v: (bool(v.ratio), -(v.ratio or 0))):
        print(describe(verdict))
    ratios = defaultdict(list)
    for verdict in verdicts:
        if verdict.ratio:
            for group in (verdict.problem.types.split(",")[0], "all"):
                ratios[group].append(verdict.ratio)
    print(f"\ntypes  problems  within {TARGET}    mean   worst")
    for group, found in sorted(ratios.items()):
        within, mean = sum(r <= TARGET for r in found), statistics.geometric_mean(found)
        print(f"{group:<5}{len(found):>10}{within:>13}{mean:>8.2f}{max(found):>8.2f}")
    if failed := sum(not verdict.ratio for verdict in verdicts):
        print(f"{failed} more could not be timed.")
