"""Times every public call on fresh random cases, and prints the worst first.

A ratio is the fastest peer's time over dspk's, so above 1 dspk is faster.
"""

import argparse
import json
import math
import os
import secrets
import signal
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from machine import find_device
from provenance import describe_run
from report import replace_json
from survey.case import is_offered
from survey.draw import LEAST_ELEMENTS, CaseId
from survey.families import FAMILIES, GENERATORS
from survey.outcome import Outcome
from survey.summary import case_line, print_summary, summarize
from survey.workers import Settings, run_cases
from threads import limit_peer_threads

CPU_ELEMENTS, GPU_ELEMENTS = 10**7, 10**8
# More workers would keep a GPU no busier, and each takes memory on it.
MOST_GPU_JOBS = 8
# The seconds after which dspk or a peer is given up on a case.
CPU_PATIENCE, GPU_PATIENCE = 60, 20


def parse_families(text: str) -> list[str]:
    names = text.split(",")
    if unknown := [name for name in names if name not in FAMILIES]:
        raise argparse.ArgumentTypeError(f"there is no family '{unknown[0]}'")
    return names


def parse_calls(text: str) -> list[str]:
    """A name may leave out its module."""
    calls = []
    for word in text.split(","):
        found = [name for name in GENERATORS if word == name.rpartition(".")[2]]
        if word not in GENERATORS and not found:
            raise argparse.ArgumentTypeError(f"there is no generator for '{word}'")
        calls += [word] if word in GENERATORS else found
    return calls


def parse_id(text: str) -> CaseId:
    case = CaseId.parse(text)
    parse_calls(case.call)
    return case


def parse_elements(text: str) -> int:
    if not LEAST_ELEMENTS <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"it must be {LEAST_ELEMENTS} or more")
    return int(float(text))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("ids", nargs="*", type=parse_id, help="run only these cases, as printed before")
    add("--device", default="auto", help="default: a GPU, else cpu")
    add("--family", type=parse_families, default=FAMILIES, help=", ".join(FAMILIES))
    add("--calls", type=parse_calls, default=GENERATORS, help="such as fir,fft.rfft")
    add("--seed", type=int, default=secrets.randbelow(10**4), help="default: a new one")
    add("--cases", type=int, default=8, help="for each call (default: 8)")
    add("--elements", type=parse_elements, help="the most (default: 1e7; GPU: 1e8)")
    add("--seconds", type=float, default=math.inf, help="begin no case after this")
    add("--patience", type=int, help="seconds for dspk or a peer (60; GPU: 20)")
    add("--clock", choices=("device", "wall", "cpu"), default="device")
    add("--tune", choices=("auto", "on", "off"), default="auto", help="dspk's mode")
    add("--jobs", type=int, help="processes (default: 1; on a GPU up to 8)")
    add("--worst", type=int, default=40, help="how many of the slowest cases to list")
    add("--json", type=Path, help="also write the results here, after each case")
    add("--show", type=Path, nargs="+", help="run nothing; print these files' results")
    options = parser.parse_args()
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder '{options.json.parent}' for --json")
    if options.seed < 0:
        parser.error("--seed must not be negative")
    return options


def is_chosen(options: argparse.Namespace, call: str) -> bool:
    return call in options.calls and GENERATORS[call].family in options.family


def list_cases(options: argparse.Namespace, on_cpu: bool) -> list[CaseId]:
    """The calls take turns, so that a run which is cut short has met them all."""
    calls = [call for call in GENERATORS if is_chosen(options, call)]
    if absent := [call for call in calls if not is_offered(call)]:
        print(f"This dspk lacks {', '.join(absent)}.")
    most = options.elements or (CPU_ELEMENTS if on_cpu else GPU_ELEMENTS)
    return [
        CaseId(call, options.seed, index, most)
        for index in range(options.cases)
        for call in calls
        if call not in absent
    ]


def survey(options: argparse.Namespace, scratch: Path) -> list[Outcome]:
    device = find_device(options.device)
    on_cpu, cores = device.name == "cpu", len(os.sched_getaffinity(0))
    cases = options.ids or list_cases(options, on_cpu)
    jobs = options.jobs or (1 if on_cpu else min(max(cores // 2, 1), MOST_GPU_JOBS))
    limit_peer_threads(1 if on_cpu else max(cores // jobs, 1))
    print(f"{device.name}: {device.model}; {len(cases)} cases", flush=True)

    run = describe_run(device.name) | {"clock": options.clock, "tuning": options.tune}
    patience = options.patience or (CPU_PATIENCE if on_cpu else GPU_PATIENCE)
    settings = Settings(device.name, options.clock, options.tune, patience, scratch)
    outcomes: list[Outcome] = []
    try:
        for outcome in run_cases(cases, settings, jobs, options.seconds):
            outcomes.append(outcome)
            print(case_line(outcome), file=sys.stderr, flush=True)
            if options.json:
                results = [asdict(o) | {"ratio": o.ratio()} for o in outcomes]
                families = summarize(outcomes, on_cpu)
                replace_json(
                    options.json, run | {"families": families, "cases": results}
                )
    finally:
        print_summary(outcomes, on_cpu, options.worst)
        if len(outcomes) < len(cases):
            print(f"\nThe run ended after {len(outcomes)} of {len(cases)} cases.")
    return outcomes


def show(options: argparse.Namespace) -> list[Outcome]:
    runs = [json.loads(path.read_text()) for path in options.show]
    outcomes = [
        Outcome(**{key: value for key, value in case.items() if key != "ratio"})
        for run in runs
        for case in run["cases"]
        if is_chosen(options, case["call"])
    ]
    print_summary(outcomes, runs[0]["hardware"]["driver"] == "cpu", options.worst)
    return outcomes


def main() -> None:
    options = parse_options()
    # So that a run which is stopped still prints its tables.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("survey: stopped"))
    with tempfile.TemporaryDirectory(prefix="dspk-survey-") as scratch:
        outcomes = show(options) if options.show else survey(options, Path(scratch))
    if bad := sum(outcome.status != "ok" for outcome in outcomes):
        raise RuntimeError(f"{bad} of {len(outcomes)} cases were wrong or failed")


if __name__ == "__main__":
    try:
        main()
    except (OSError, RuntimeError, ValueError) as failure:
        sys.exit(f"survey: error: {failure}")
