"""Runs aarch64 variants under qemu-user, in the place of the runtime."""

import functools
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from support.pack import ROOT, Compiled, evaluate, read_pack
from support.placement import Placed
from support.runtime import RefusedError, Variant

QEMU, CROSS_COMPILER = "qemu-aarch64", "aarch64-linux-gnu-g++"
# Arrays start on this many bytes, as the runtime's buffers do.
ALIGNMENT = 64

Arguments = Mapping[str, Placed | float]


def missing_tools() -> list[str]:
    return [tool for tool in (QEMU, CROSS_COMPILER) if not shutil.which(tool)]


def dtype_of(element: str) -> np.dtype[np.generic]:
    return np.dtype(f"{element[0].lower()}{int(element[1:]) // 8}")


def bind_sizes(compiled: Compiled, arguments: Arguments) -> dict[int, int]:
    """The value of each size. Refuses what the variant says that it cannot run."""
    kernel, variant = compiled.kernel, compiled.variant
    fixed = {entry["size"]: entry["value"] for entry in variant.get("fixed_sizes", [])}
    sizes = dict(fixed)
    for i, size in enumerate(kernel["sizes"]):
        if isinstance(given := arguments.get(size["name"]), int):
            sizes[i] = given
    for declared, layout in zip(kernel["arguments"], variant["layouts"], strict=True):
        if not isinstance(array := arguments.get(declared["name"]), Placed):
            continue
        steps = [array.offset]
        for axis, expr in enumerate(declared.get("shape", [])):
            if [token["opcode"] for token in expr["postfix"]] == ["Size"]:
                sizes[expr["postfix"][0]["value"]] = array.shape[axis]
            if array.shape[axis] <= 1:
                continue
            if axis != layout["unit_axis"]:
                steps.append(array.strides[axis])
            elif array.strides[axis] != 1:
                raise RefusedError(f"{declared['name']} has another layout")
        if any(s * array.memory.itemsize % max(layout["alignment"], 1) for s in steps):
            raise RefusedError(f"{declared['name']} is not aligned")
    if any(sizes[i] != value for i, value in fixed.items()) or any(
        evaluate(condition, sizes) < 0 for condition in variant.get("conditions", [])
    ):
        raise RefusedError("the sizes do not suit the variant")
    return sizes


class Emulator:
    def __init__(self) -> None:
        self.temporary = tempfile.TemporaryDirectory()
        self.folder = Path(self.temporary.name)
        source = Path(__file__).with_name("RunBlocks.cpp")
        flags = ["-std=c++20", f"-I{ROOT}", "-static-libstdc++", "-static-libgcc"]
        subprocess.run(
            [CROSS_COMPILER, *flags, source, "-o", self.folder / "run-blocks"],
            check=True,
        )
        libc = subprocess.check_output([CROSS_COMPILER, "-print-file-name=libc.so.6"])
        self.prefix = Path(libc.decode().strip()).resolve().parents[1]
        self.read = functools.lru_cache(1)(lambda pack: list(read_pack(pack)))

    def variants(self, pack: Path) -> list[Variant]:
        return [Variant(*compiled.key[2:]) for compiled in self.read(pack)]

    def launch(
        self, pack: Path, variant: int, device: str, arguments: Arguments
    ) -> None:
        self.run(self.read(pack)[variant], arguments)

    def run(self, compiled: Compiled, arguments: Arguments) -> None:
        variant = compiled.variant
        sizes = bind_sizes(compiled, arguments)
        values = [arguments[entry["name"]] for entry in compiled.kernel["arguments"]]
        image = bytearray(max(variant["parameter_bytes"], 1))
        arrays: dict[int, tuple[Placed, int]] = {}
        for i, value in enumerate(values):
            if isinstance(value, Placed):
                image += bytes(-len(image) % ALIGNMENT)
                arrays[i] = value, len(image)
                image += value.memory.tobytes()

        addresses = []
        for field in variant["parameters"]:
            kind, i, offset = field["kind"], field["index"], field["offset"]
            number: object
            if kind == "Address":
                array, start = arrays[i]
                number = start + array.offset * array.memory.itemsize
                addresses.append(offset)
            elif kind == "Stride":
                number = arrays[i][0].strides[field["axis"]]
            else:
                number = sizes[i] if kind == "Size" else values[i]
            element = compiled.instance["types"][i] if kind == "Value" else "I64"
            encoded = np.array(number, dtype_of(element)).tobytes()
            image[offset : offset + field["bytes"]] = encoded

        (self.folder / "code.so").write_bytes(compiled.code)
        (self.folder / "image").write_bytes(image)
        command = [QEMU, "-L", self.prefix, "./run-blocks", "./code.so"]
        command += [variant["entry"], "image", evaluate(variant["blocks"], sizes)]
        command += [variant["fast_memory_bytes"], *addresses]
        if status := subprocess.run(
            list(map(str, command)), cwd=self.folder
        ).returncode:
            raise RuntimeError(f"the emulator ended with status {status}")
        result = (self.folder / "image").read_bytes()
        for array, start in arrays.values():
            memory = array.memory
            memory[:] = np.frombuffer(result, memory.dtype, memory.size, start)
