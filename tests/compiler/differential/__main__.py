"""Tests the compiler on random kernels, schedules and shapes.

`test` does all on this machine's devices. For a machine without the compiler,
`compile` fills a folder with all that `run` needs there beside Python and NumPy.
"""

import argparse
import faulthandler
import itertools
import multiprocessing
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from support.emulator import Emulator, missing_tools
from support.runtime import BRIDGE, Runtime

from differential.shrinker import shrink
from differential.trial import PATIENCE, MismatchError, Trial

T = TypeVar("T")
SKIPPED = 77


def isolated(work: Callable[[], T]) -> T:
    """Calls `work` in a process of its own, which may crash or hang."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def serve() -> None:
        try:
            sender.send(work())
        except Exception as error:
            error.add_note(traceback.format_exc())
            sender.send(error)

    # A trial holds closures, which only a fork can pass on.
    child = multiprocessing.get_context("fork").Process(target=serve)
    child.start()
    sender.close()
    try:
        if not receiver.poll(PATIENCE):
            raise MismatchError("the code hangs")
        result: T | Exception = receiver.recv()
    except EOFError:
        child.join()
        raise MismatchError(f"the code crashed, with status {child.exitcode}") from None
    finally:
        child.kill()
        child.join()
    if isinstance(result, Exception):
        raise result
    return result


def find_devices(options: argparse.Namespace) -> dict[str, list[str]]:
    """The devices that run each target."""
    runtime = Runtime(options.bridge)
    devices = runtime.devices(options.device)
    found = {
        target: [name for name in devices if runtime.supports(name, target)]
        for target in options.target or devices.values()
    }
    return {target: names for target, names in found.items() if names}


def check(
    trial: Trial, pack: Path, runtime: Runtime | Emulator, devices: dict[str, list[str]]
) -> Counter[str]:
    names = devices[trial.target]
    return sum((trial.check(runtime, pack, name) for name in names), Counter())


def finish(counts: Counter[str]) -> int:
    print(", ".join(f"{count} {name}" for name, count in sorted(counts.items())))
    return 1 if counts["failures"] else 0


def test(options: argparse.Namespace) -> int:
    emulator = None
    if options.device != ("qemu",):
        devices = isolated(lambda: find_devices(options))
    elif missing := missing_tools():
        print(f"Skipped: {missing[0]} is not installed")
        return SKIPPED
    else:
        emulator, devices = Emulator(), {"aarch64": ["qemu"]}
    if not devices:
        print("Skipped: no such device is present")
        return SKIPPED

    def attempt(trial: Trial) -> Counter[str]:
        with tempfile.TemporaryDirectory() as folder:
            pack = Path(folder, "generated.dspk")
            trial.compile(options.compiler, pack)
            return isolated(
                lambda: check(trial, pack, emulator or Runtime(options.bridge), devices)
            )

    def failure(trial: Trial) -> str:
        try:
            attempt(trial)
        except MismatchError as error:
            return str(error)
        return ""

    counts: Counter[str] = Counter(failures=0)
    for seed, target in itertools.product(options.seeds, devices):
        trial = Trial.make(seed, target)
        counts[f"kernels for {target}"] += 1
        try:
            counts.update(attempt(trial))
        except MismatchError as error:
            counts["failures"] += 1
            problem = str(error)
            if options.shrink:
                kind = problem.partition("\n")[0]
                shrink(trial, failure, kind)
                problem = failure(trial)
            print(trial.report(problem), flush=True)
    return finish(counts)


def compile_packs(options: argparse.Namespace) -> int:
    options.folder.mkdir(parents=True, exist_ok=True)
    for library in options.bridge.parent.glob("lib*.so*"):
        shutil.copy(library, options.folder)
    counts: Counter[str] = Counter(failures=0)
    for seed, target in itertools.product(options.seeds, options.target):
        trial = Trial.make(seed, target)
        try:
            trial.compile(options.compiler, options.folder / f"{seed}@{target}.dspk")
            counts["packs"] += 1
        except MismatchError as error:
            counts["failures"] += 1
            print(trial.report(error), flush=True)
    return finish(counts)


def run_packs(options: argparse.Namespace) -> int:
    """One process for all, since opening a GPU takes longer than a trial."""
    faulthandler.enable()
    packs = {pack: pack.stem.split("@") for pack in options.folder.glob("*@*.dspk")}
    options.bridge = options.folder / BRIDGE
    options.target = sorted({target for _, target in packs.values()})
    devices = find_devices(options)
    for target in set(options.target) - devices.keys():
        print(f"Skipped: no device runs {target}")
    counts: Counter[str] = Counter(failures=0)
    for pack, (seed, target) in sorted(packs.items()):
        if target not in devices or (options.seeds and int(seed) not in options.seeds):
            continue
        # Named first, so that a crash leaves it as the last word.
        print(pack.stem, end=" ", flush=True)
        trial = Trial.make(int(seed), target)
        if str(trial.program) != pack.with_suffix(".mlir").read_text():
            sys.exit("was made by another version of the generator")
        counts[f"kernels for {target}"] += 1
        try:
            counts.update(check(trial, pack, Runtime(options.bridge), devices))
        except MismatchError as error:
            counts["failures"] += 1
            print("\n" + trial.report(error), flush=True)
    print()
    return finish(counts) if devices else SKIPPED


def parse_seeds(text: str) -> range:
    first, _, end = text.partition(":")
    return range(int(first), int(end or int(first) + 1))


def main() -> int:
    parser = argparse.ArgumentParser(prog="differential", description=__doc__)
    command = parser.add_subparsers(required=True).add_parser
    both, first, second = command("test"), command("compile"), command("run")
    both.set_defaults(action=test)
    first.set_defaults(action=compile_packs)
    second.set_defaults(action=run_packs)
    for sub in both, first:
        sub.add_argument("--compiler", type=Path, required=True, help="dspk-compile")
        sub.add_argument("--bridge", type=Path, required=True, help=BRIDGE)
        sub.add_argument(
            "--seeds", type=parse_seeds, default=range(20), help="N, or FIRST:END"
        )
        sub.add_argument(
            "--target",
            type=lambda text: text.split(","),
            required=sub is first,
            help="targets, with commas; by default the best for each device",
        )
    for sub in first, second:
        sub.add_argument("folder", type=Path)
    for sub in both, second:
        sub.add_argument(
            "--device",
            type=lambda text: tuple(text.split(",")),
            default=("",),
            help="drivers, devices or gpus, with commas; or qemu. By default all",
        )
    second.add_argument("--seeds", type=parse_seeds, help="by default all")
    both.add_argument("--shrink", action="store_true", help="minimise each failure")
    options = parser.parse_args()
    return int(options.action(options))


if __name__ == "__main__":
    sys.exit(main())
