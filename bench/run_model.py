"""Times each kernel's untuned first choice against the best that a search finds.

The steps are `record`, which notes the sizes of the library's launches; `compile`,
which writes two packs for each problem; and `time`. Each leaves its results in the
folder. The last needs only Python and that folder.
"""

import argparse
import functools
import json
import math
import random
import subprocess
import sys
import time
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from model.contest import describe, judge, print_summary
from model.packs import compile_packs, read_problems
from model.problems import Problem, find_problems

STEPS = ("record", "compile", "time")
LAUNCHES = "launches.json"


def words(text: str) -> list[str]:
    return text.split(",")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("steps", nargs="*", help=f"any of {', '.join(STEPS)}; default: all")
    add("--build", type=Path, default="build", help="CMake's folder")
    add("--folder", type=Path, help="default: model, in the build folder")
    add(
        "--device",
        default="auto",
        help="to record and time on; default: a GPU, else cpu",
    )
    add("--target", help="to compile for; default: that of the device")
    add("--calls", type=words, default=[], help="the survey's, such as signal.fir,sum")
    add("--cases", type=int, default=4, help="to record of each call (default: 4)")
    add("--elements", type=float, default=4e6, help="the most in a case (default: 4e6)")
    add("--seed", type=int, default=1)
    add(
        "--kernels",
        type=words,
        default=["*"],
        help="names or patterns, such as 'iir_*'",
    )
    add("--types", type=words, default=["f32", "f64"], help="default: f32,f64")
    add("--sample", type=int, help="take only so many problems, at random")
    add("--candidates", type=int, default=40, help="of each search (default: 40)")
    add("--budget", type=float, default=10, help="seconds for a pack (default: 10)")
    add("--seconds", type=float, default=math.inf, help="begin no timing after this")
    add("--json", type=Path, help="also write the results here, after each problem")
    options = parser.parse_args()
    if unknown := sorted(set(options.steps) - set(STEPS)):
        parser.error(f"there is no step '{unknown[0]}'")
    options.folder = (options.folder or options.build / "model").resolve()
    return options


def is_chosen(options: argparse.Namespace, kernel: str) -> bool:
    return any(fnmatch(kernel, pattern) for pattern in options.kernels)


def choose(options: argparse.Namespace, problems: list[Problem]) -> list[Problem]:
    """In a random order, so that a run which is cut short is a fair sample."""
    chosen = [
        problem
        for problem in problems
        if is_chosen(options, problem.kernel)
        and problem.types.split(",")[0] in options.types
    ]
    if not chosen:
        raise ValueError("none of the recorded launches is of these kernels and types")
    random.Random(options.seed).shuffle(chosen)
    return chosen[: options.sample]


def run_record(options: argparse.Namespace) -> None:
    # Imported here and below, since the last step must run without the package.
    from machine import find_device
    from model.launches import record

    device, elements = find_device(options.device).name, int(options.elements)
    entries = record(options.calls, options.cases, options.seed, elements, device)
    (options.folder / LAUNCHES).write_text(json.dumps(entries))


def run_compile(options: argparse.Namespace) -> None:
    from machine import find_device

    entries = json.loads((options.folder / LAUNCHES).read_text())
    wanted = functools.partial(is_chosen, options)
    problems, unreached = find_problems(entries, options.build, wanted)
    if unreached:
        print(f"No case launched {', '.join(unreached)}.")
    target = options.target or find_device(options.device).target
    chosen = choose(options, problems)
    compile_packs(chosen, options.folder, options.build, target, options.candidates)


def run_time(options: argparse.Namespace) -> None:
    deadline, verdicts = time.monotonic() + options.seconds, []
    for problem in choose(options, read_problems(options.folder)):
        if time.monotonic() > deadline:
            break
        verdicts.append(judge(problem, options.folder, options.device, options.budget))
        print(describe(verdicts[-1]), file=sys.stderr, flush=True)
        if options.json:
            results = [asdict(v) | {"ratio": v.ratio} for v in verdicts]
            options.json.write_text(json.dumps(results, indent=2) + "\n")
    print_summary(verdicts)


def main() -> None:
    options = parse_options()
    options.folder.mkdir(parents=True, exist_ok=True)
    for step, run in zip(STEPS, (run_record, run_compile, run_time), strict=True):
        if step in (options.steps or STEPS):
            run(options)


if __name__ == "__main__":
    try:
        main()
    except (OSError, RuntimeError, ValueError, subprocess.SubprocessError) as failure:
        sys.exit(f"model: error: {failure}")
