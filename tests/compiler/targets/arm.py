"""Runs an aarch64 variant, against the same kernel in float64 on this machine.

That needs no reference for each kernel, and the conformance suite has checked
the host's results.
"""

import random
import re
import subprocess
from pathlib import Path

import numpy as np
from support.emulator import Emulator, dtype_of
from support.pack import Compiled, evaluate
from support.placement import Placed, Style, changed_outside, place, poison
from support.runtime import RefusedError, Runtime

from targets.inspections import RejectedError, output_of

# For a kernel's sizes in turn: odd, and past a tile where they count points.
SHAPE_SIZES = [211, 53, 13, 11, 5]
PARAMETER = 7
TOLERANCE = 1e-5


def make_arguments(compiled: Compiled) -> dict[str, Placed | float]:
    kernel, variant = compiled.kernel, compiled.variant
    fixed = {entry["size"]: entry["value"] for entry in variant.get("fixed_sizes", [])}
    arguments: dict[str, Placed | float] = {}
    sizes: dict[int, int] = {}
    spare = iter(SHAPE_SIZES)
    for i, size in enumerate(kernel["sizes"]):
        if size["kind"] == "Shape":
            sizes[i] = fixed.get(i, next(spare, 3))
        else:
            arguments[size["name"]] = sizes[i] = fixed.get(i, PARAMETER)
    noise = np.random.default_rng(0)
    for declared, element, layout in zip(
        kernel["arguments"], compiled.instance["types"], variant["layouts"], strict=True
    ):
        dtype = dtype_of(element)
        if declared["access"] == "Value":
            arguments[declared["name"]] = 0.5 if dtype.kind == "f" else 2
            continue
        shape = [evaluate(expr, sizes) for expr in declared.get("shape", [])]
        data = poison(int(np.prod(shape)), dtype).reshape(shape)
        if declared["access"] != "Out":
            parts = noise.uniform(-9, 9, [2, *shape])
            data[...] = parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]
        style = Style.ALIGNED if layout["alignment"] > dtype.itemsize else Style.ODD
        if variant["layout_name"] == "general":
            style = Style.ANY
        arguments[declared["name"]] = place(
            data, layout["unit_axis"], style, random.Random(0)
        )
    return arguments


def doubled(value: Placed | float) -> Placed | float:
    if not isinstance(value, Placed):
        return value
    dtype = {"f": np.float64, "c": np.complex128}.get(value.memory.dtype.kind)
    wide = value.view.astype(dtype or value.memory.dtype)
    return place(wide, 0, Style.TIGHT, random.Random(0))


class ArmInspector:
    def __init__(self, compiler: Path, bridge: Path, sources: list[Path]) -> None:
        self.compiler, self.sources = compiler, sources
        self.emulator, self.runtime = Emulator(), Runtime(bridge)

    def run_reference(
        self, compiled: Compiled, arguments: dict[str, Placed | float]
    ) -> None:
        name = compiled.kernel["name"]
        types = compiled.instance["name"].replace("f32", "f64")
        pack = self.emulator.folder / f"{name}-{types}.dspk"
        if not pack.exists():
            options = ["--kernel", name, "--type", types, "--layout", "general"]
            command = [self.compiler, *self.sources, *options, "-o", pack]
            subprocess.run(list(map(str, command)), check=True)
        for variant in range(len(self.runtime.variants(pack))):
            try:
                return self.runtime.launch(pack, variant, "cpu", arguments)
            except RefusedError:
                continue  # It is for another value of a tunable.
        raise RejectedError("no general variant runs on the host")

    def __call__(self, compiled: Compiled, code: Path) -> tuple[int, int]:
        assembly = output_of("llvm-objdump", "-d", code)
        is_vector = re.search(r"\bv\d+\.(4s|2d)", assembly)
        if "vector=" in compiled.variant["schedule"] and not is_vector:
            raise RejectedError("it has no NEON instruction")

        actual = make_arguments(compiled)
        before = {n: a.copy() for n, a in actual.items() if isinstance(a, Placed)}
        expected = {name: doubled(value) for name, value in actual.items()}
        try:
            self.emulator.run(compiled, actual)
        except (RefusedError, RuntimeError) as error:
            raise RejectedError(f"it did not run: {error}") from None
        self.run_reference(compiled, expected)
        for name, original in before.items():
            got, wanted = actual[name], expected[name]
            assert isinstance(got, Placed) and isinstance(wanted, Placed)
            if changed_outside(original, got):
                raise RejectedError(f"memory beside {name} was written")
            peak = np.abs(wanted.view * 1.0).max()
            if not np.abs(got.view * 1.0 - wanted.view).max() <= TOLERANCE * peak:
                raise RejectedError(f"{name} differs from the float64 result")
        return 0, 0
