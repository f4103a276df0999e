"""Times dspk and its peers in one run. A ratio above 1 means dspk is faster."""

import os

# These are read when NumPy loads. The peers get one thread, as dspk does, and
# OpenBLAS its own choice of kernel, since a forced one would lower the ceiling.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bridge import Device, Dspk, DspkError
from cpu_peers import CpuPeers
from overheads import OVERHEAD_ROWS, SUMMARY_ROWS, Overheads
from peers import Peers
from report import Result, print_heading, print_result, write_json
from rows import ROWS
from workloads import Workloads

WORKLOAD_NAMES = [row.name for row in ROWS]
ROW_NAMES = [*WORKLOAD_NAMES, *OVERHEAD_ROWS, *SUMMARY_ROWS]


def parse_rows(text: str) -> set[str]:
    """Adds the rows that those named are measured against."""
    names = set(text.split(","))
    if unknown := sorted(names.difference(ROW_NAMES)):
        raise argparse.ArgumentTypeError(
            f"no row '{unknown[0]}'; there are {', '.join(ROW_NAMES)}"
        )
    if "power500" in names:
        names.add("power16")
    if names.intersection(SUMMARY_ROWS) and names.isdisjoint(WORKLOAD_NAMES):
        names.update(WORKLOAD_NAMES)
    return names


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="CMake's folder")
    parser.add_argument("--device", default="auto", help="default: a GPU, else cpu")
    parser.add_argument(
        "--rows", type=parse_rows, default=ROW_NAMES, help=", ".join(ROW_NAMES)
    )
    parser.add_argument("--json", type=Path, help="also write the results here")
    options = parser.parse_args()
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder '{options.json.parent}' for --json")
    return options


def find_peers(device: Device) -> Peers | None:
    if device.driver == "cpu":
        return CpuPeers()
    if device.software:
        print("A software device has no peers.")
        return None
    try:
        import gpu_peers

        index = gpu_peers.find_gpu(device.model)
    except (ImportError, RuntimeError) as error:
        print(f"No peers, since CuPy or PyTorch does not work: {error}")
        return None
    if index is None:
        print("No peers, since CuPy does not see this GPU.")
        return None
    return gpu_peers.GpuPeers(index)


def measure(
    dspk: Dspk, device: Device, names: set[str], scratch: Path
) -> Iterator[Result]:
    done: list[Result] = []
    rows = [row for row in ROWS if row.name in names]
    workloads = Workloads(dspk, device, find_peers(device) if rows else None, scratch)
    if ceilings := workloads.ceilings:
        copy, sgemm = ceilings.bytes_per_ms / 1e6, ceilings.flops_per_ms / 1e6
        print(f"Ceilings: copy {copy:.0f} GB/s, SGEMM {sgemm:.0f} GFLOP/s")
    print_heading()
    for row in rows:
        done.append(workloads.measure(row))
        yield done[-1]

    overheads = Overheads(dspk, device, scratch, done)
    for name, method in (OVERHEAD_ROWS | SUMMARY_ROWS).items():
        if name in names and (result := method(overheads, name)):
            yield result


def main() -> None:
    options = parse_options()
    dspk = Dspk(options.build.resolve() / "bench")
    results = []
    with tempfile.TemporaryDirectory(prefix="dspk-bench-") as scratch:
        dspk.use_cache(Path(scratch))
        device = dspk.open(options.device)
        print(f"{device.name}: {device.model}")
        for result in measure(dspk, device, set(options.rows), Path(scratch)):
            print_result(result)
            results.append(result)
    if options.json:
        write_json(options.json, results)


if __name__ == "__main__":
    try:
        main()
    except (DspkError, OSError) as failure:
        sys.exit(f"bench: error: {failure}")
