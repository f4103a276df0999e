"""A folder of packs to time, which can be copied to a machine without the compiler."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from .problems import SOURCES, Problem

INDEX = "problems.json"
# What dspk-tune links, and another machine may lack.
LIBRARIES = re.compile(r"=> (\S*/lib(?:fmt|zstd)\.\S*)")


def pack_path(folder: Path, problem: Problem, kind: str) -> Path:
    """`kind` is "proposed" or "searched"."""
    return folder / f"{re.sub('[ ,]', '-', problem.name)}.{kind}.dspk"


def read_problems(folder: Path) -> list[Problem]:
    return [Problem(**fields) for fields in json.loads((folder / INDEX).read_text())]


def _copy_tuner(folder: Path, build: Path) -> None:
    tuner = build / "bin" / "dspk-tune"
    linked = subprocess.check_output(["ldd", tuner], text=True)
    for file in (tuner, *LIBRARIES.findall(linked)):
        shutil.copy(file, folder)


def compile_packs(
    problems: Sequence[Problem], folder: Path, build: Path, target: str, candidates: int
) -> None:
    """No table is given, so the first pack of each problem is the model's alone."""
    compiler = os.environ.get("DSPK_COMPILER") or build / "bin" / "dspk-compile"
    _copy_tuner(folder, build)
    for done, problem in enumerate(problems):
        print(f"[{done + 1}/{len(problems)}] {problem.name}", flush=True)
        command = [compiler, SOURCES / problem.source, "--target", target]
        search = ["--search", str(candidates), "--size", problem.sizes_text]
        for kind, options in {"proposed": [], "searched": search}.items():
            path = pack_path(folder, problem, kind)
            path.unlink(missing_ok=True)
            # A pack that is missing is reported with the results.
            subprocess.run([*command, *problem.options(), *options, "-o", path])
        (folder / INDEX).write_text(json.dumps([*map(asdict, problems[: done + 1])]))
