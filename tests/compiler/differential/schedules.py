"""Random schedules that the rules of docs/schedules.md allow."""

import math
import random
import re

from differential.program import Program

# Each group of the text form with its words, or a switch with None.
Schedule = dict[str, list[str] | None]

# Copies of a body. More would find little else, and take long to compile.
MAX_COPIES = 16
MAX_LANES = 128


def is_gpu(target: str) -> bool:
    return target.startswith(("sm_", "gfx", "vulkan"))


def show(schedule: Schedule) -> str:
    groups = [
        name if words is None else f"{name}({' '.join(words)})"
        for name, words in schedule.items()
    ]
    return " ".join(groups) or "none"


def number(schedule: Schedule, axis: str, option: str) -> int:
    found = re.search(rf"\b{option}=(\d+)", " ".join(schedule.get(axis) or []))
    return int(found[1]) if found else 1


def block_size(schedule: Schedule, axis: str) -> int:
    return math.prod(number(schedule, axis, o) for o in ("lanes", "tile", "vector"))


def propose(program: Program, target: str, rng: random.Random) -> Schedule:
    gpu = is_gpu(target)
    axes = [axis[1:] for axis in program.axes]
    rng.shuffle(axes)
    groups: dict[str, list[str]] = {
        name: [] for name in axes + [loop.name for loop in program.loops]
    }

    def sometimes(probability: float, name: str, option: str, *values: int) -> int:
        if rng.random() >= probability:
            return 1
        value = rng.choice(values or [1])
        if not values or value > 1:
            groups[name].append(f"{option}={value}" if values else option)
        return value

    def within(room: int, *values: int) -> list[int]:
        return [value for value in values if value <= room] or [1]

    candidates = axes * 2 + [loop.name for loop in program.loops if loop.reorders]
    vectorized = rng.choice(candidates) if candidates and rng.random() < 0.75 else ""
    if vectorized:
        sometimes(1, vectorized, "vector", *([2, 4] if gpu else [2, 4, 8, 8, 16]))

    copies, lanes = MAX_COPIES, MAX_LANES
    for axis in axes:
        lanes //= sometimes(0.7, axis, "lanes", *within(lanes, 2, 3, 4, 8, 32))
        copies //= sometimes(0.5, axis, "tile", *within(copies // 2, 2, 2, 3, 4))
        sometimes(0.25, axis, "spread")
    for loop in program.loops:
        if loop.by_sizes and loop.outermost:
            sometimes(0.5, loop.name, "chunk", 2, 3, 4, 8, 16)
        if loop.by_sizes:
            sometimes(0.2, loop.name, "limit", 8, 20, 40)
        if loop.reorders and loop.name != vectorized:
            sometimes(0.2, loop.name, "phases", 2, 3, 4)
        copies //= sometimes(0.4, loop.name, "unroll", *within(copies, 2, 3, 4, 6))
        sometimes(0.6, loop.name, "roll")

    schedule: Schedule = {n: words for n, words in groups.items() if words or n in axes}
    arrays = [array.name[1:] for array in program.live_arrays()]
    for group, share in ("stage", rng.choice([0, 0.5, 1])), ("align", rng.random()):
        chosen = [array for array in arrays if rng.random() < share]
        if chosen and (group == "stage" or rng.random() < (0.5 if gpu else 0.2)):
            schedule[group] = chosen
    if program.lengths:
        schedule["set"] = [f"L={program.lengths[0]}"]
    for switch in "guarded", "wide":
        if rng.random() < 0.2:
            schedule[switch] = None
    return schedule


def mend(schedules: list[Schedule], error: str) -> bool:
    """Obeys a refusal that only the compiler's own analysis could foresee."""
    before = [show(schedule) for schedule in schedules]
    for schedule in schedules:
        if gone := re.search(r"schedule of '(\w+)' has no axis", error):
            schedule.pop(gone[1], None)  # The loop is dead, or was unrolled.
        elif "must be 'wide'" in error:
            schedule["wide"] = None
        elif "bytes of fast memory" in error and (staged := schedule.get("stage")):
            del staged[len(staged) // 2 :]
    return before != [show(schedule) for schedule in schedules]
