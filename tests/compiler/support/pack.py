"""Reads a pack with flatc, independently of the runtime's reader."""

import ctypes
import functools
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
HEADER_BYTES = 24

Table = dict[str, Any]

OPCODES: dict[str, Callable[[int, int], int]] = {
    "Add": lambda a, b: a + b,
    "Mul": lambda a, b: a * b,
    "FloorDiv": lambda a, b: a // b if b > 0 else 0,
    "CeilDiv": lambda a, b: -(-a // b) if b > 0 else 0,
    "Mod": lambda a, b: a % b if b > 0 else 0,
    "Min": min,
    "Max": max,
}


def evaluate(expr: Table, sizes: Mapping[int, int]) -> int:
    stack: list[int] = []
    for token in expr["postfix"]:
        if token["opcode"] == "Constant":
            stack.append(token["value"])
        elif token["opcode"] == "Size":
            stack.append(sizes[token["value"]])
        else:
            stack[-2:] = [OPCODES[token["opcode"]](*stack[-2:])]
    return stack[0]


def decompress(frame: bytes) -> bytes:
    zstd = ctypes.CDLL("libzstd.so.1")
    length = ctypes.c_size_t(len(frame))
    size = zstd.ZSTD_getFrameContentSize(frame, length)
    result = ctypes.create_string_buffer(size)
    if zstd.ZSTD_decompress(result, ctypes.c_size_t(size), frame, length) != size:
        raise ValueError("a variant's code is not one zstd frame")
    return result.raw


@dataclass
class Compiled:
    """A variant, with the tables of Pack.fbs that it lies in."""

    kernel: Table
    instance: Table
    variant: Table

    @functools.cached_property
    def code(self) -> bytes:
        return decompress(bytes(self.variant["code"]))

    @property
    def key(self) -> tuple[str, str, str, str]:
        """What a tuning table knows it by."""
        layout, schedule = self.variant["layout_name"], self.variant["schedule"]
        return self.kernel["name"], self.instance["name"], layout, schedule

    def __str__(self) -> str:
        return "{} {} {}: {}".format(*self.key)


def read_pack(path: Path) -> Iterator[Compiled]:
    with tempfile.TemporaryDirectory() as folder:
        body = Path(folder, "pack.bin")
        body.write_bytes(path.read_bytes()[HEADER_BYTES:])
        flags = ["--json", "--strict-json", "--defaults-json", "--raw-binary"]
        schema = ROOT / "runtime/pack/Pack.fbs"
        subprocess.run(["flatc", *flags, "-o", folder, schema, "--", body], check=True)
        pack = json.loads(body.with_suffix(".json").read_text())
    for kernel in pack["kernels"]:
        for instance in kernel["instances"]:
            for variant in instance["variants"]:
                yield Compiled(kernel, instance, variant)
