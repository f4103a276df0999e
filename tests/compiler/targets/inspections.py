"""What each vendor's own tools say of a GPU variant's code."""

import re
import subprocess
from pathlib import Path

from support.pack import Compiled

# SPIR-V's optional capabilities, as a pack names them.
FEATURES = {name: name for name in ("Float64", "Int16", "Int8", "Int64Atomics")}
FEATURES["GroupNonUniformShuffle"] = "SubgroupShuffle"


class RejectedError(Exception):
    """The code is not valid, or is not what its pack says."""


def output_of(*command: str | Path) -> str:
    result = subprocess.run(command, text=True, capture_output=True)
    if result.returncode != 0:
        raise RejectedError(f"{command[0]} failed: {result.stdout}{result.stderr}")
    return result.stdout + result.stderr


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise RejectedError(f"{what}: {found} in the code, but {wanted} is expected")


def numbers(pattern: str, text: str) -> list[int]:
    return [int(digits) for digits in re.findall(pattern, text)]


def expect_shared_memory(found: int, compiled: Compiled) -> None:
    # The optimiser may drop an array that nothing reads, and tools pad the last.
    declared = compiled.variant["fast_memory_bytes"]
    if found > declared + -declared % 16:
        raise RejectedError(f"it uses {found} bytes of shared memory, not {declared}")


def expect_subgroup(shuffles: bool, compiled: Compiled) -> None:
    if shuffles and not compiled.variant["subgroup_size"]:
        raise RejectedError("it shuffles, but takes subgroups of any size")


def inspect_ptx(compiled: Compiled, code: Path) -> tuple[int, int]:
    """Like the other inspections, gives its registers and its spills."""
    variant = compiled.variant
    # Only a variant that says so may need the instructions of one chip alone.
    chip = variant["target"] + "a" * ("GroupedProducts" in str(variant["features"]))
    log = output_of("ptxas", "-v", "-arch", chip, code, "-o", "/dev/null")
    expect("entries", re.findall(r"entry function '(\w+)'", log), [variant["entry"]])
    expect_shared_memory(sum(numbers(r"(\d+) bytes smem", log)), compiled)
    expect(
        "bits of arguments",
        numbers(r"\.param \.[a-z](\d+) ", code.read_text()),
        [8 * field["bytes"] for field in variant["parameters"]],
    )
    expect_subgroup("shfl.sync" in code.read_text(), compiled)
    [registers] = numbers(r"Used (\d+) registers", log)
    if registers * variant["threads"] > 1 << 16:
        raise RejectedError(f"no block has {registers} registers for each thread")
    [spills] = numbers(r"(\d+) bytes spill stores", log)
    return registers, spills


def inspect_spirv(compiled: Compiled, code: Path) -> tuple[int, int]:
    variant = compiled.variant
    output_of("spirv-val", "--target-env", "vulkan1.2", code)
    text = output_of("spirv-dis", code)
    expect("entries", re.findall(r'OpEntryPoint .*"(\w+)"', text), [variant["entry"]])
    expect("threads", numbers(r"LocalSize (\d+) 1 1", text), [variant["threads"]])
    expect_subgroup("OpGroupNonUniform" in text, compiled)
    features = str(variant["features"]).split()
    for capability, feature in FEATURES.items():
        if f"OpCapability {capability}\n" in text:
            expect(f"the need of {feature}", True, feature in features)
    return 0, 0  # Only a driver allocates registers.


def inspect_hsaco(compiled: Compiled, code: Path) -> tuple[int, int]:
    variant = compiled.variant
    assembly = output_of("llvm-objdump", "-d", code)
    if "s_endpgm" not in assembly or re.search(r"<unknown>|\.long", assembly):
        raise RejectedError("it does not disassemble")
    expect("undefined symbols", output_of("llvm-nm", "-D", "-u", code).split(), [])

    notes = output_of("llvm-readelf", "--notes", code)

    def field(name: str) -> list[int]:
        return numbers(rf"\.{name}: +(\d+)", notes)

    expect("target", re.findall(r"amdhsa--(gfx\w+)", notes), [variant["target"]])
    expect("symbols", re.findall(r"\.symbol: +(\w+)\.kd", notes), [variant["entry"]])
    expect("offsets", field("offset"), [p["offset"] for p in variant["parameters"]])
    expect("sizes", field("size"), [p["bytes"] for p in variant["parameters"]])
    expect("threads", field("max_flat_workgroup_size"), [variant["threads"]])
    wave = 32 if variant["target"] == "gfx1100" else 64
    expect("wave size", field("wavefront_size"), [variant["subgroup_size"] or wave])
    expect_shared_memory(field("group_segment_fixed_size")[0], compiled)
    return field("vgpr_count")[0], field("vgpr_spill_count")[0]
