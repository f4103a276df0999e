"""Compiles the library's kernels for one target, and inspects every variant."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from support.emulator import CROSS_COMPILER, QEMU
from support.pack import ROOT, Compiled, read_pack

from targets.arm import ArmInspector
from targets.inspections import (
    RejectedError,
    inspect_hsaco,
    inspect_ptx,
    inspect_spirv,
)

SKIPPED = 77
# The whole library takes minutes a target, and ARM's references cover only these.
FILTERS = ["fir", "fir_bank", "moving_power"]
LIBRARY = sorted((ROOT / "kernels_src").rglob("*.mlir"))
SOURCES = [path for path in LIBRARY if path.stem in FILTERS]
# Whatever the library comes to use, every op of a team is inspected.
SOURCES.append(ROOT / "tests/compiler/Inputs/teams.mlir")
TABLES = sorted((ROOT / "kernels_src/tuning").glob("*.json"))
TOOLS = {
    "sm_": ["ptxas"],
    "vul": ["spirv-val", "spirv-dis"],
    "gfx": ["llvm-objdump", "llvm-nm", "llvm-readelf"],
    "aar": ["llvm-objdump", QEMU, CROSS_COMPILER],
}


def tuned_keys(
    target: str, types: list[str], sources: list[Path]
) -> set[tuple[str, ...]]:
    text = "".join(path.read_text() for path in sources)
    kernels = re.findall(r"dspk.kernel @(\w+)", text)
    return {
        (entry["kernel"], entry["types"], entry["layout"], entry["schedule"])
        for table in (json.loads(path.read_text()) for path in TABLES)
        if table["target"] == target
        for entry in table["entries"]
        if entry["kernel"] in kernels and set(entry["types"].split(",")) <= set(types)
    }


def main() -> int:
    parser = argparse.ArgumentParser(prog="targets", description=__doc__)
    parser.add_argument("target")
    parser.add_argument("--compiler", type=Path, required=True, help="dspk-compile")
    parser.add_argument("--bridge", type=Path, required=True)
    parser.add_argument("--type", default="f32,i16", help="as for dspk-compile")
    options = parser.parse_args()
    family = options.target[:3]
    for tool in TOOLS[family]:
        if not shutil.which(tool):
            print(f"Skipped: {tool} is not installed")
            return SKIPPED
    inspect: Callable[[Compiled, Path], tuple[int, int]] = (
        ArmInspector(options.compiler, options.bridge, SOURCES)
        if family == "aar"
        else {"sm_": inspect_ptx, "vul": inspect_spirv, "gfx": inspect_hsaco}[family]
    )

    whole = os.environ.get("DSPK_TEST_THOROUGH") and family != "aar"
    sources = sorted({*SOURCES, *LIBRARY}) if whole else SOURCES
    tuned = tuned_keys(options.target, options.type.split(","), sources)
    problems = []
    with tempfile.TemporaryDirectory() as folder:
        pack, code = Path(folder, "library.dspk"), Path(folder, "code")
        command = [options.compiler, *sources, "--target", options.target, "-o", pack]
        command += ["--type", options.type, *(f"--table={path}" for path in TABLES)]
        subprocess.run(command, check=True)
        variants = list(read_pack(pack))
        for compiled in variants:
            code.write_bytes(compiled.code)
            try:
                registers, spills = inspect(compiled, code)
            except RejectedError as error:
                problems.append(f"{compiled}: {error}")
                continue
            if registers:
                print(f"{registers:3} registers, {spills:4} spilled  {compiled}")
            # A proposal that spills only loses its race, and `resident` asks for it.
            if spills and compiled.key in tuned and "resident" not in compiled.key[-1]:
                problems.append(f"{compiled}: it is tuned, but spills")
    for stale in tuned - {compiled.key for compiled in variants}:
        problems.append(f"{' '.join(stale)}: it is in a table, but not in the pack")
    for problem in problems:
        print(f"FAILED: {problem}")
    print(f"{len(variants)} variants, {len(tuned)} tuned, {len(problems)} failures")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
