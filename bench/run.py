"""Times dspk and its peers in one run. A ratio above 1 means dspk is faster."""

from threads import limit_peer_threads

limit_peer_threads(1)

import argparse
import functools
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import dspk
import preprocess
import sorting
from dspk import _native
from machine import find_device, find_peers
from overheads import OVERHEAD_ROWS, SUMMARY_ROWS, Overheads
from report import Result, print_heading, print_result, write_json
from row import packs
from rows import ROWS
from studies import STUDY_ROWS, Studies
from workloads import Workloads

WORKLOAD_NAMES = [row.name for row in ROWS]
FILE_NAMES = [preprocess.NAME, sorting.NAME]
ROW_NAMES = [*WORKLOAD_NAMES, *FILE_NAMES, *STUDY_ROWS, *OVERHEAD_ROWS, *SUMMARY_ROWS]
GROUPS = {
    "workloads": WORKLOAD_NAMES,
    "studies": [*STUDY_ROWS],
    "runtime": [*OVERHEAD_ROWS],
}


def parse_rows(text: str) -> set[str]:
    """Adds the rows that those named are measured against."""
    names = {name for word in text.split(",") for name in GROUPS.get(word, [word])}
    if unknown := sorted(names.difference(ROW_NAMES)):
        raise argparse.ArgumentTypeError(
            f"no row '{unknown[0]}'; there are {', '.join(ROW_NAMES)}"
        )
    for row in ROWS:
        if row.name in names and row.cpu.peer.startswith("dspk "):
            names.add(row.cpu.peer.removeprefix("dspk "))
    if names.intersection(SUMMARY_ROWS) and names.isdisjoint(WORKLOAD_NAMES):
        names.update(WORKLOAD_NAMES)
    return names


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default="build", help="CMake's folder")
    parser.add_argument("--device", default="auto", help="default: a GPU, else cpu")
    parser.add_argument(
        "--rows",
        type=parse_rows,
        default=ROW_NAMES,
        help=", ".join([*GROUPS, *ROW_NAMES]),
    )
    parser.add_argument("--json", type=Path, help="also write the results here")
    options = parser.parse_args()
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder '{options.json.parent}' for --json")
    return options


# Measures one row. A study gives several results, and a row that does not apply None.
Step = Callable[[], Result | Iterable[Result] | None]


def plan(
    device: dspk.DeviceInfo, workloads: Workloads, overheads: Overheads
) -> Iterator[tuple[str, Step]]:
    """Every row that the device has, in order."""
    rows, scratch = ROWS, workloads.scratch
    if device.name == "cpu" or device.software:
        rows = [row.without_gpu or row for row in rows if not row.needs_gpu]
    for row in rows:
        yield row.name, functools.partial(workloads.measure, row)
    yield preprocess.NAME, lambda: preprocess.measure(device.name, scratch)
    yield sorting.NAME, lambda: sorting.measure(device, scratch, workloads.cuda)
    studies = Studies(device.name, workloads.peers, scratch)
    for name in STUDY_ROWS:
        yield name, functools.partial(studies.measure, name)
    for name in OVERHEAD_ROWS | SUMMARY_ROWS:
        yield name, functools.partial(overheads.measure, name)


def run(options: argparse.Namespace, device: dspk.DeviceInfo, scratch: Path) -> None:
    """A row that fails is an error at the end, once the others have run."""
    names = set(options.rows)
    packs.folder = options.build.resolve() / "bench"
    has_peers = not names.isdisjoint([*WORKLOAD_NAMES, "peak-memory"])
    workloads = Workloads(device, find_peers(device) if has_peers else None, scratch)
    overheads = Overheads(packs.folder, device.name, scratch, workloads.results)
    if ceilings := workloads.ceilings:
        copy, sgemm = ceilings.bytes_per_ms / 1e6, ceilings.flops_per_ms / 1e6
        print(f"Ceilings: copy {copy:.0f} GB/s, SGEMM {sgemm:.0f} GFLOP/s")
    print_heading()

    results, failed = [], []
    for name, step in plan(device, workloads, overheads):
        if name not in names:
            continue
        try:
            outcome = step() or []
            for result in [outcome] if isinstance(outcome, Result) else outcome:
                print_result(result)
                results.append(result)
                # After each, so that a run which is cut short leaves its figures.
                if options.json:
                    write_json(options.json, results, ceilings)
        except Exception as failure:
            print(f"{name}: FAILED: {failure!r}", file=sys.stderr, flush=True)
            failed.append(name)
        dspk.trim_memory(device.name)
    if failed:
        raise RuntimeError(f"these rows failed: {', '.join(failed)}")


def main() -> None:
    options = parse_options()
    device = find_device(options.device)
    print(f"{device.name}: {device.model}")
    with tempfile.TemporaryDirectory(prefix="dspk-bench-") as scratch:
        _native.set_cache_directory(scratch)
        dspk.set_tuning_mode("on")
        run(options, device, Path(scratch))


if __name__ == "__main__":
    try:
        main()
    except (OSError, RuntimeError, ValueError) as failure:
        sys.exit(f"bench: error: {failure}")
