"""A problem for each kernel, fast layout and precision, from recorded launches."""

import itertools
import json
import math
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCES = Path(__file__).parents[2] / "kernels_src"
COMPLEX_OF = {"f32": "c64", "f64": "c128"}


@dataclass(frozen=True)
class Problem:
    source: str
    kernel: str
    types: str
    layout: str
    sizes: dict[str, int]

    @property
    def name(self) -> str:
        return f"{self.kernel} {self.types} {self.layout}"

    @property
    def sizes_text(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.sizes.items())

    def options(self) -> list[str]:
        """Those that dspk-compile and dspk-tune share."""
        return ["--kernel", self.kernel, "--type", self.types, "--layout", self.layout]


class Launch:
    """An entry of the tuning cache, in the format of docs/tuning.md."""

    def __init__(self, entry: dict[str, Any], kernel: dict[str, Any]) -> None:
        shapes = [json.loads(s) for s in re.findall(r"\[.*?\]", entry["sample"])]
        arrays = [a for a in kernel["arguments"] if a["access"] != "value"]
        buckets = re.findall(r"(\w+)~(-?\d+)", entry["problem"])
        self.sizes = {name: int(bucket) for name, bucket in buckets}
        self.elements = sum(map(math.prod, shapes))
        lengths = {
            formula: length
            for array, shape in zip(arrays, shapes, strict=True)
            for formula, length in zip(array["shape"], shape, strict=True)
        }
        # The class has each size rounded down to a power of two. The sample has it
        # exactly, but perhaps halved.
        for name in self.sizes.keys() & lengths.keys():
            growth = 1 << max(
                self.sizes[name].bit_length() - lengths[name].bit_length(), 0
            )
            self.sizes[name] = lengths[name] * growth
            self.elements *= growth

        types = re.findall(r"\w+:(\w+)", entry["problem"])
        is_array = [argument["access"] != "value" for argument in kernel["arguments"]]
        self.instance: str = next(
            instance["name"]
            for instance in kernel["instances"]
            if [*itertools.compress(instance["types"], is_array)] == types
        )
        self.layouts = [timing["candidate"].split()[0] for timing in entry["timings"]]

    def merit(self, layout: str) -> tuple[bool, bool, int]:
        """As a problem for that layout: that it took it, that it could, its size."""
        return self.layouts[:1] == [layout], layout in self.layouts, self.elements


def _library(
    build: Path, is_chosen: Callable[[str], bool]
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each chosen kernel's source, and what `dspk inspect` says of it."""
    for source in sorted(SOURCES.glob("*/*.mlir")):
        pack = build / "lib" / "dspk_library.kernels" / f"{source.stem}.dspk"
        if pack.exists() and any(
            map(is_chosen, re.findall(r"@(\w+)", source.read_text()))
        ):
            command = [sys.executable, "-m", "dspk", "inspect", str(pack), "--json"]
            for kernel in json.loads(subprocess.check_output(command))["kernels"]:
                if is_chosen(kernel["name"]):
                    yield source, kernel


def _fixed_sizes(source: Path, kernel: str, layout: str) -> list[str]:
    clause = rf"@{kernel}\b.*?\bfast {layout}\((.*?)\)"
    found = re.search(clause, source.read_text(), re.DOTALL)
    return re.findall(r"%(\w+) *=", found[1]) if found else []


def _in_each_precision(instance: str, names: Sequence[str]) -> Iterator[str]:
    """A name starts with its precision, which its real and complex types follow."""
    own, *others = instance.split(",")
    for real, pair in COMPLEX_OF.items():
        follows = {own: real, COMPLEX_OF[own]: pair}
        rests = others, [follows.get(other, other) for other in others]
        guesses = (",".join([real, *rest]) for rest in rests)
        yield from itertools.islice(filter(names.__contains__, guesses), 1)


def find_problems(
    entries: Sequence[dict[str, Any]], build: Path, is_chosen: Callable[[str], bool]
) -> tuple[list[Problem], list[str]]:
    """Also the kernels that have a fast layout, but were never launched."""
    by_kernel = defaultdict(list)
    for entry in entries:
        # The classes of plans do not name their arrays.
        if named := re.match(r"(\w+)\(\w+:", entry["problem"]):
            by_kernel[named[1]].append(entry)

    problems, unreached = [], []
    for source, kernel in _library(build, is_chosen):
        name = kernel["name"]
        layouts = sorted(
            {variant["layout"] for variant in kernel["variants"]} - {"general"}
        )
        launches = [Launch(entry, kernel) for entry in by_kernel[name]]
        if not launches:
            unreached += [name] if layouts else []
            continue
        for layout in layouts:
            launch = max(launches, key=lambda launch: launch.merit(layout))
            fixed = _fixed_sizes(source, name, layout)
            sizes = {size: n for size, n in launch.sizes.items() if size not in fixed}
            names = [instance["name"] for instance in kernel["instances"]]
            problems += [
                Problem(str(source.relative_to(SOURCES)), name, types, layout, sizes)
                for types in _in_each_precision(launch.instance, names)
            ]
    return problems, unreached
