"""Compiles one program for one target, and checks it on a device."""

import os
import random
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from support.emulator import Emulator
from support.placement import Style
from support.runtime import RefusedError, Runtime, Variant

from differential import schedules
from differential.cases import Case
from differential.generator import generate
from differential.program import Program
from differential.schedules import Schedule

SCHEDULES = 2
# The share of kernels that get the compiler's own schedules instead.
OWN_SHARE = 0.15
STYLES = [Style.ALIGNED, Style.TIGHT, Style.ODD, Style.ALIGNED, Style.ODD, Style.ANY]
# Seconds after which the compiler or a kernel is taken to hang.
PATIENCE = 120
COMPILER_ENVIRONMENT = {
    "DSPK_VARIANT_CACHE": "",
    # Freed memory is overwritten, so that a use of it crashes every time.
    "GLIBC_TUNABLES": "glibc.malloc.perturb=165:glibc.malloc.tcache_count=0",
}

# Its refusal of loops that the data count is the runtime's duty.
OLD_LAVAPIPE = "silently ends a thread's loops"


class MismatchError(Exception):
    """The compiler failed, or its code did."""


@dataclass
class Trial:
    seed: int
    target: str
    program: Program
    schedules: list[Schedule]

    @staticmethod
    def make(seed: int, target: str) -> "Trial":
        program = generate(seed)
        rng = random.Random(f"{seed}/{schedules.is_gpu(target)}")
        proposed = [schedules.propose(program, target, rng) for _ in range(SCHEDULES)]
        return Trial(seed, target, program, proposed * (rng.random() >= OWN_SHARE))

    def compile(self, compiler: Path, pack: Path) -> None:
        source = pack.with_suffix(".mlir")
        source.write_text(str(self.program))
        types = f"{self.program.real},{self.program.count}"
        while True:
            command = [str(compiler), str(source), "-j1", "-o", str(pack)]
            command += ["--target", self.target, "--type", types]
            command += [f"--schedule={schedules.show(s)}" for s in self.schedules]
            try:
                result = subprocess.run(
                    command,
                    capture_output=True,
                    text=True,
                    timeout=PATIENCE,
                    env=os.environ | COMPILER_ENVIRONMENT,
                )
            except subprocess.TimeoutExpired:
                raise MismatchError("the compiler hangs") from None
            if result.returncode == 0:
                return
            if not schedules.mend(self.schedules, self.program, result.stderr):
                raise MismatchError(f"the compiler failed\n{result.stderr[:2000]}")

    def must_accept(self, variant: Variant, case: Case) -> bool:
        subgroup = re.search(r"subgroup=(\d+)", variant.schedule)
        if subgroup and int(subgroup[1]) != schedules.subgroup_size(self.target):
            return False
        if variant.layout == "general":
            return True
        if "limit=" in variant.schedule or case.style is Style.ANY:
            return False
        return case.style is Style.ALIGNED or "align(" not in variant.schedule

    def check(
        self, runtime: Runtime | Emulator, pack: Path, device: str
    ) -> Counter[str]:
        """Runs every variant on every case, and counts what it did."""
        counts: Counter[str] = Counter()
        unwanted = [f"set(L={length})" for length in self.program.lengths[1:]]
        variants = runtime.variants(pack)
        fast = [variant for variant in variants if variant.layout != "general"]
        for i in range(SCHEDULES):
            schedule = schedules.parse(fast[i % len(fast)].schedule)
            for j, style in enumerate(STYLES):
                rng = random.Random(f"{self.seed}/{i}/{j}")
                case = Case.make(self.program, schedule, rng, style, plain=j == 0)
                for number, variant in enumerate(variants):
                    if any(text in variant.schedule for text in unwanted):
                        continue
                    arguments = case.arguments()
                    try:
                        runtime.launch(pack, number, device, arguments)
                        problem = case.judge(arguments)
                        counts["launches"] += 1
                    except RefusedError as error:
                        needed = self.must_accept(variant, case)
                        needed &= OLD_LAVAPIPE not in str(error)
                        problem = f"refused: {error}" if needed else ""
                        counts["refusals"] += 1
                    except RuntimeError as error:
                        problem = f"the launch failed: {error}"
                    if problem:
                        raise MismatchError(
                            f"wrong on {device}\n{problem}\n"
                            f"variant {variant.layout}: {variant.schedule}\n{case}"
                        )
        return counts

    def report(self, problem: object) -> str:
        lines = [f"FAILED: seed {self.seed}, {self.target}, {self.program.real}"]
        lines += [f"schedule: {schedules.show(s)}" for s in self.schedules]
        return "\n".join([*lines, str(problem), str(self.program)])
