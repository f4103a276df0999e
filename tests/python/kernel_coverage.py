"""Fails if the tests never launched some kernel, and lists unreached variants.

Each run of pytest leaves in DSPK_TEST_RECORDS what its audits launched. A file
that the library does not call yet is left to `dspk-compile --check`.
"""

import json
import os
import re
import sys
from collections import defaultdict
from pathlib import Path

SKIPPED = 77
ROOT = Path(__file__).parents[2]


def save(name, shard, devices):
    """`devices` maps each name to its variants, "built" and "launched"."""
    if folder := os.environ.get("DSPK_TEST_RECORDS"):
        Path(folder).mkdir(parents=True, exist_ok=True)
        record = {"run": name, "shard": shard, "devices": devices}
        Path(folder, f"{os.getpid()}.json").write_text(json.dumps(record))


def uncalled_kernels():
    """Those of the files whose header the library does not include."""
    sources = [*ROOT.glob("lib/**/*.cpp"), *ROOT.glob("lib/**/*.h")]
    library = "".join(path.read_text() for path in sources)
    return {
        kernel
        for path in ROOT.glob("kernels_src/**/*.mlir")
        if f'"{path.stem}.dspk.h"' not in library
        for kernel in re.findall(r"dspk\.kernel\s+@(\w+)", path.read_text())
    }


def main():
    files = Path(os.environ["DSPK_TEST_RECORDS"]).glob("*.json")
    records = [json.loads(file.read_text()) for file in files]
    shards = defaultdict(set)
    for record in records:
        shards[record["run"]].add(tuple(record["shard"]))
    whole = {run for run, done in shards.items() if len(done) == min(done)[1]}
    if "cpu" not in whole:
        print("Skipped: not all of the tests on the CPU have run")
        return SKIPPED

    built, launched = defaultdict(set), defaultdict(set)
    for record in records:
        if record["run"] in whole:
            for device, variants in record["devices"].items():
                built[device].update(map(tuple, variants["built"]))
                launched[device].update(map(tuple, variants["launched"]))

    for device, variants in built.items():
        missed = sorted(variants - launched[device])
        print(f"{device}: {len(missed)} of {len(variants)} variants were not reached")
        for kernel, variant in missed:
            print(f"  {kernel} {variant}")

    def kernels(by_device):
        return {kernel for variants in by_device.values() for kernel, _ in variants}

    untested = sorted(kernels(built) - kernels(launched) - uncalled_kernels())
    if untested:
        print(f"FAILED: no test launches {', '.join(untested)} through `check`")
    return 1 if untested else 0


if __name__ == "__main__":
    sys.exit(main())
