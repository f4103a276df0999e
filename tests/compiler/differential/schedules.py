"""Random schedules that the rules of docs/schedules.md allow."""

import math
import os
import random
import re
from collections.abc import Mapping

from differential.program import Kind, Loop, Program

# Each group of the text form with its words, or a switch with None.
Schedule = dict[str, list[str] | None]

# Copies of a body. More would find little else, and take long to compile.
MAX_COPIES = 16
# The same in a team or a dealt reduction, which the compiler copies again for
# its last round. It counts a GPU's vector, which is made of scalars.
MAX_DEALT_COPIES = 4
MAX_LANES = 128


def is_gpu(target: str) -> bool:
    return target.startswith(("sm_", "gfx", "vulkan"))


def show(schedule: Schedule) -> str:
    groups = [
        name if words is None else f"{name}({' '.join(words)})"
        for name, words in schedule.items()
    ]
    return " ".join(groups) or "none"


def parse(text: str) -> Schedule:
    groups = re.finditer(r"(\w+)\((.*?)\)|\S+", text.removeprefix("none"))
    return {g[1] or g[0]: g[2].split() if g[1] else None for g in groups}


def number(schedule: Mapping[str, list[str] | None], axis: str, option: str) -> int:
    found = re.search(rf"\b{option}=(\d+)", " ".join(schedule.get(axis) or []))
    return int(found[1]) if found else 1


def block_size(schedule: Schedule, axis: str) -> int:
    return math.prod(number(schedule, axis, o) for o in ("lanes", "tile", "vector"))


def within(room: int, *values: int) -> list[int]:
    return [value for value in values if value <= room] or [1]


class Proposal:
    def __init__(self, program: Program, gpu: bool, rng: random.Random) -> None:
        self.program, self.gpu, self.rng = program, gpu, rng
        self.axes = [axis[1:] for axis in program.axes]
        self.loops = {loop.name: loop for loop in program.loops}
        names = [*self.axes, *self.loops]
        rng.shuffle(names)
        self.groups: dict[str, list[str]] = {name: [] for name in names}
        self.copies = MAX_COPIES
        # The threads of each parallel point, and of a block.
        self.team = self.threads = 1

    def sometimes(
        self, probability: float, name: str, option: str, *values: int
    ) -> int:
        if self.rng.random() >= probability:
            return 1
        value = self.rng.choice(values or [1])
        if not values or value > 1:
            self.groups[name].append(f"{option}={value}" if values else option)
        return value

    def has(self, option: str, *names: str) -> bool:
        return any(number(self.groups, name, option) > 1 for name in names)

    def is_split(self, *names: str) -> bool:
        return any(self.has(option, *names) for option in ("lanes", "tile", "vector"))

    def vectorize(self, probability: float, name: str) -> None:
        self.sometimes(
            probability, name, "vector", *([2, 4] if self.gpu else [2, 4, 8, 8, 16])
        )

    def split_points(self) -> None:
        steering = [
            a for loop in self.loops.values() for a in loop.chunks_unless_split or []
        ]
        axes = [a for a in self.axes if a not in steering or self.rng.random() < 0.3]
        if self.team > 1:
            for axis in axes:
                room = MAX_LANES // self.threads
                self.threads *= self.sometimes(
                    0.4, axis, "lanes", *within(room, 2, 3, 4, 8)
                )
            return
        if axes:
            self.vectorize(
                0.25 if self.program.cooperates else 0.6, self.rng.choice(axes)
            )
        for axis in axes:
            room = MAX_LANES // self.threads
            self.threads *= self.sometimes(
                0.7, axis, "lanes", *within(room, 2, 3, 4, 8, 32)
            )
            self.copies //= self.sometimes(
                0.5, axis, "tile", *within(self.copies // 2, 2, 2, 3, 4)
            )
            self.sometimes(0.25, axis, "spread")

    def give_lanes(self, loop: Loop) -> None:
        room = self.team
        for outer in map(self.loops.get, loop.around):
            if outer and outer.kind is loop.kind is Kind.TEAM:
                room //= number(self.groups, outer.name, "lanes")
            elif outer and (outer.kind is Kind.TEAM or self.is_split(outer.name)):
                return
        # Some axis must have all the lanes, to make a team of that size.
        if loop.scans or not self.has("lanes", *self.loops):
            inner = [i for i in self.loops.values() if loop.name in i.around]
            if (
                loop.kind is Kind.TEAM
                and not loop.scans
                and any(i.kind is Kind.TEAM for i in inner)
            ):
                room = self.rng.choice(within(room, 2, 4, 8))
            self.sometimes(1, loop.name, "lanes", room)
        elif loop.kind is Kind.TEAM and room < self.team:
            self.sometimes(1, loop.name, "lanes", room)
        else:
            self.sometimes(
                0.85, loop.name, "lanes", *within(room, room, room, room, 2, 3, 8)
            )

    def deal(self, loop: Loop) -> None:
        """Shares out the iterations of a team or a reduction."""
        self.give_lanes(loop)
        in_vector = self.has("vector", *self.axes, *loop.around)
        if not in_vector:
            self.vectorize(0.5, loop.name)
        if not (loop.scans and in_vector):
            self.sometimes(
                0.35, loop.name, "tile", *within(self.room(loop), 2, 2, 3, 4)
            )
        self.sometimes(0.25 * (not loop.scans), loop.name, "spread")

    def room(self, loop: Loop) -> int:
        """The copies that may still be made of a loop's body."""
        nest = *loop.around, loop.name

        def product(*options: str) -> int:
            return math.prod(number(self.groups, n, o) for n in nest for o in options)

        room = self.copies // product("tile", "unroll")
        if self.is_split(*nest):
            made = product("tile", "unroll", *["vector"] * self.gpu)
            return min(room, MAX_DEALT_COPIES // made)
        return room

    def order(self, loop: Loop) -> None:
        """Options of a loop that is no team."""
        steering = loop.chunks_unless_split
        may_chunk = (
            self.team == 1 and steering is not None and not self.is_split(*steering)
        )
        if self.sometimes(0.5 * may_chunk, loop.name, "chunk", 2, 3, 4, 8, 16) > 1:
            self.sometimes(0.3, loop.name, "peel")
        self.sometimes(0.2 * loop.by_sizes, loop.name, "limit", 8, 20, 40)
        if (
            loop.kind is Kind.REDUCTION
            and loop.commutes
            and not self.is_split(loop.name)
        ):
            self.sometimes(0.3, loop.name, "phases", 2, 3, 4)
        self.sometimes(0.6, loop.name, "roll")

    def schedule_loop(self, loop: Loop) -> None:
        if loop.kind is not Kind.LOOP:
            self.deal(loop)
        is_team = loop.kind is Kind.TEAM or (
            loop.kind is Kind.SMALLEST and self.is_split(loop.name)
        )
        if loop.is_short and not is_team and not self.is_split(loop.name):
            self.groups[loop.name].clear()
            return
        self.sometimes(0.3, loop.name, "unroll", *within(self.room(loop), 2, 3, 4, 6))
        if not is_team:
            self.order(loop)

    def make(self, subgroup: int) -> Schedule:
        program, rng = self.program, self.rng
        dealable = any(loop.kind is not Kind.LOOP for loop in program.loops)
        if (
            self.gpu
            and dealable
            and rng.random() < (0.8 if program.cooperates else 0.2)
        ):
            sizes = [2, 4, 8, 16, 32, 64, subgroup, 2 * subgroup, 4 * subgroup]
            self.team = self.threads = rng.choice(within(MAX_LANES, *sizes))
        self.split_points()
        for loop in program.loops:
            self.schedule_loop(loop)

        schedule: Schedule = {
            n: w for n, w in self.groups.items() if w or n in self.axes
        }
        arrays = [array.name[1:] for array in program.live_arrays()]
        staged = rng.choice([0, 0.5, 1]) * (self.team == 1)
        for group, share in ("stage", staged), ("align", rng.random()):
            chosen = [array for array in arrays if rng.random() < share]
            if chosen and (
                group == "stage" or rng.random() < (0.5 if self.gpu else 0.2)
            ):
                schedule[group] = chosen
        if not self.gpu and program.cooperates and rng.random() < 0.3:
            schedule["ahead"] = [array for array in arrays if rng.random() < 0.5]
        if program.lengths:
            schedule["set"] = [f"L={program.lengths[0]}"]
        shuffles = self.team > 1 and self.threads % subgroup == 0
        for switch, probability in {
            "guarded": 0.2,
            "wide": 0.2,
            "prefetch": 0.6 * ("stage" in schedule),
            f"subgroup={subgroup}": 0.7 * shuffles,
            f"resident={rng.choice([1, 2, 8])}": 0.15 * self.gpu,
        }.items():
            if rng.random() < probability:
                schedule[switch] = None
        return schedule


def subgroup_size(target: str) -> int:
    """Of the device under test, as far as that is known."""
    if target.startswith("vulkan"):
        return int(os.environ.get("DSPK_TEST_SUBGROUP_SIZE", "32"))
    return 64 if target.startswith("gfx9") else 32


def propose(program: Program, target: str, rng: random.Random) -> Schedule:
    return Proposal(program, is_gpu(target), rng).make(subgroup_size(target))


def set_lanes(schedule: Schedule, axis: str, lanes: int) -> None:
    if words := schedule.get(axis):
        others = [word for word in words if not word.startswith("lanes=")]
        schedule[axis] = others + [f"lanes={lanes}"] * (lanes > 1)


def mend(schedules: list[Schedule], program: Program, error: str) -> bool:
    """Obeys a refusal that only the compiler's own analysis could foresee."""
    before = [show(schedule) for schedule in schedules]
    # The error quotes its schedule, though in another order.
    quoted = [
        s
        for s in schedules
        if all(word in error for words in s.values() for word in words or [])
    ]
    for schedule in quoted or schedules:
        if gone := re.search(r"schedule of '(\w+)' has no axis", error):
            schedule.pop(gone[1], None)  # The loop is dead, or was unrolled.
        elif "bytes of fast memory" in error and (staged := schedule.get("stage")):
            del staged[len(staged) // 2 :]
        elif "bytes of fast memory" in error:
            # Each worker of a selection has a list there.
            for loop in program.loops:
                if loop.kind is Kind.SMALLEST and (words := schedule.get(loop.name)):
                    words[:] = [w for w in words if not re.match("tile|vector", w)]
            for axis in program.axes:
                set_lanes(schedule, axis[1:], 1)
        elif "different ways" in error:
            for axis in program.axes:
                set_lanes(schedule, axis[1:], 1)
        # The next three follow from the loss of a loop that had most lanes.
        elif "not whole subgroups" in error:
            for name in [name for name in schedule if name.startswith("subgroup=")]:
                del schedule[name]
        elif "which is no power of two" in error:
            for loop in program.loops:
                if number(schedule, loop.name, "lanes") == 3:
                    set_lanes(schedule, loop.name, 2)
        elif scan := re.search(r"'(\w+)' scans, so needs all (\d+) lanes", error):
            set_lanes(schedule, scan[1], int(scan[2]))
    return before != [show(schedule) for schedule in schedules]
