"""Random Python kernels of integers, against Python itself.

They try the proofs that drop checks, the narrow types, and the rewritten jumps.
DSPK_TEST_PROGRAMS says how many to run.
"""

import linecache
import os
import random

import numpy as np
import pytest

import dspk
from plain_python import Elements, agrees, as_python

PROGRAMS = int(os.environ.get("DSPK_TEST_PROGRAMS", "12"))
ERRORS = IndexError, ZeroDivisionError


class Writer:
    def __init__(self, seed):
        self.pick = random.Random(seed).choice

    def number(self, names, depth):
        pick = self.pick
        if depth == 0:
            return pick(
                [*names, *names, "k", "len(a)", pick("012379"), "-1", "-4", "70"]
            )

        def sub():
            return self.number(names, pick(range(depth)))

        def term():
            return self.number([*names, "g"], depth - 1)

        return pick(
            [
                lambda: f"({sub()} {pick('+-+-*&|^')} {sub()})",
                lambda: (
                    f"({sub()} {pick(['//', '%'])} {pick([*'2358k', '-3', 'len(a)'])})"
                ),
                lambda: f"({sub()} {pick(['//', '%'])} ({sub()} | 1))",
                lambda: f"({sub()} {pick(['<<', '>>'])} {pick(['1', '3', '(i & 3)'])})",
                lambda: f"{pick(['min', 'max'])}({sub()}, {sub()})",
                lambda: f"{pick(['abs', '-', '~'])}({sub()})",
                lambda: f"({sub()} if {self.test(names, depth - 1)} else {sub()})",
                lambda: f"int({self.test(names, depth - 1)})",
                lambda: self.load(sub()),
                lambda: self.load(sub()),
                lambda: f"sum({term()} for g in {self.steps(names)})",
            ]
        )()

    def load(self, at):
        x = self.pick("ab")
        return self.pick(
            [
                f"{x}[{at}]",
                f"{x}[{at} % len(a)]",
                f"{x}[min({at}, 5) // 9 % -7]",
                f"{x}[max(min({at}, len(a) - 1), {self.pick(['0', '-1', '-len(a)'])})]",
                f"{x}.zero[{at}]",
                f"({x}[{at}] if {self.pick(['0', '-2'])} <= {at} < len(a) else 3)",
                f"sum({x}[{at} : i + k])",
            ]
        )

    def test(self, names, depth):
        def compare():
            op = self.pick(["<", "<=", "==", "!=", ">=", ">"])
            return f"{self.number(names, depth)} {op} {self.number(names, 0)}"

        forms = ["{}", "{}", "not {}", "{} and {}", "{} or {}", "not ({} or {})"]
        return self.pick(forms).format(compare(), compare())

    def steps(self, names):
        a, b = (f"{self.number(names, 1)} % 9" for _ in range(2))
        return self.pick(
            [
                f"range({a})",
                f"range({a}, {b})",
                f"range({a}, -2, -2)",
                "range(i)",
                "range(3)",
            ]
        )

    def block(self, names, depth, jumps):
        lines = []
        for _ in range(self.pick([1, 2, 3])):
            kind = self.pick(["set", "set", "swap", "if", "for"][: 5 if depth else 3])
            if kind == "set":
                value = f"{self.number(names, 2)}{self.pick([' % 1009', ' % 7 - 3'])}"
                lines.append(f"{self.pick('uv')} {self.pick(['=', '+='])} {value}")
            elif kind == "swap":
                lines.append(f"u, v = v, {self.pick(names)}")
            elif kind == "if":
                lines.append(f"if {self.test(names, 1)}:")
                lines += self.block(names, depth - 1, jumps)
                lines += ["    " + self.pick(["pass", "pass", *jumps])]
                lines += self.pick(
                    [[], ["else:", *self.block(names, depth - 1, jumps)]]
                )
            else:
                lines.append(f"for j{depth} in {self.steps(names)}:")
                inner = [*jumps[:1], "break", "continue"]
                lines += self.block([*names, f"j{depth}"], depth - 1, inner)
        return ["    " + line for line in lines]

    def program(self):
        return "\n".join(
            [
                "from dspk import In, Out, kernel, parallel",
                "def helper(a, b, i, k):",
                "    u, v = a[i], 1",
                *self.block(["i", "u", "v"], 2, ["return v, u + 1"]),
                f"    return u, {self.number(['i', 'u', 'v'], 3)}",
                "@kernel",
                'def run(a: In["N"], b: In["N"], y: Out[int, "N", 2], k: int):',
                "    for i in parallel(len(a)):",
                "        y[i, 0], y[i, 1] = helper(a, b, i, k)\n",
            ]
        )


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_random_programs(seed, device):
    text, name = Writer(seed).program(), f"<program {seed}>"
    print(text)
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    names = {}
    exec(compile(text, name, "exec"), names)
    rng = np.random.default_rng(seed)
    a = rng.integers(-9, 9, 11).astype(rng.choice([*"bBil"]))
    b = rng.integers(-(2**15), 2**15, 11).astype(np.int16)
    k = int(rng.choice([-2, 3, 3, 20]))
    try:
        y = Elements(np.zeros((11, 2), int))
        as_python(names["run"].__wrapped__)(Elements(a), Elements(b), y, k)
    except ERRORS:
        with pytest.raises((*ERRORS, dspk.CompileError)):
            names["run"](a, b, k=k, device=device)
    else:
        agrees(names["run"], a, b, k=k, device=device)
