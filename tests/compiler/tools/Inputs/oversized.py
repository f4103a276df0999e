"""Writes a kernel file past each of the compiler's limits into this folder."""

from pathlib import Path

STORE = "dspk.store %v, %y[0]"


def kernel(body, parameters=""):
    signature = f"%y: out real[%N], %v: real{parameters}"
    return f"dspk.kernel @k({signature}) plain {{\n{body}\n}}\n"


def lines(count, line):
    """`line` for each i, and the next j."""
    return "".join(line.format(i=i, j=i + 1) + "\n" for i in range(count))


def nest(depth, count):
    return kernel(
        lines(depth, "dspk.loop (%i{i} < " + count + " {{") + STORE + "}" * depth
    )


def chain(steps, expression):
    body = "%n0 = dspk.index %N + 1\n" + lines(
        steps, "%n{j} = dspk.index " + expression
    )
    return kernel(body + f"dspk.store %v, %y[%n{steps}]")


def doubling(levels, leaf):
    """Functions that each call the next twice."""
    signature = "(%y: out real[%N], %v: real)"
    call = "dspk.call @f{j}(%y, %v)\n"
    return (
        lines(levels, "dspk.func @f{i}" + signature + " {{\n" + 2 * call + "}}")
        + f"dspk.func @f{levels}{signature} {{\n{leaf}\n}}\n"
        + kernel(call.format(j=0))
    )


PADDING = "// " + "." * (2 << 20) + "\n"
FILES = {
    "long": 2 * PADDING,
    "halves": 'dspk.import "half.mlir"\n' + PADDING,
    "half": PADDING,
    **{
        f"import{i}": f'dspk.import "import{i + 1}.mlir"\n' + kernel(STORE)
        for i in range(65)
    },
    "import65": "",
    "brackets": "dspk.example @k(%x = " + "[" * 1_000_000,
    "parentheses": kernel("dspk.store %v, %y[" + "(" * 100 + "0" + ")" * 100 + "]"),
    "negations": kernel("%y[0] = " + "not " * 100_000 + "true"),
    "conditionals": kernel("%y[0] = " + "true ? 1 : " * 100_000 + "2"),
    "branches": kernel("if (true) {} else " * 100_000 + "{}"),
    "powers": kernel("%y[0] = " + "%v ** " * 100_000 + "2"),
    "upstream-type": kernel("%a = arith.negf %v : " + "tuple<" * 100_000),
    "self-applied": kernel("%f = (%g) -> %g(%g)\n%f(%f)"),
    "lambdas": kernel("%f = () -> 1\n" + "%f = () -> %f()\n" * 60_000),
    "axes": kernel("%y[0] = sum (" + lines(50_000, "%a{i} < 1,") + "%b < 1) 1"),
    "long-formula": kernel("%y[0] = %v" + " + %v" * 500_000),
    "reread": f"dspk.func @f() {{\n{PADDING}}}\n" + kernel("@f()\n" * 1000),
    "instances": "dspk.kernel @k<"
    + ", ".join(f"t{i}: real | complex" for i in range(40))
    + ">("
    + ", ".join(f"%x{i}: in t{i}[]" for i in range(40))
    + ") {}",
    "product": kernel(
        "%n = dspk.index " + " * ".join(f"(%a{i} + 1)" for i in range(40)),
        lines(40, ", %a{i}: index"),
    ),
    "sum": kernel("%n = dspk.index 0" + lines(3000, " + %N mod 1{i}")),
    "divisors": kernel("%n = dspk.index " + "%N ceildiv (" * 40 + "%N" + ")" * 40),
    "squares": chain(40, "(%n{i} + 1) * (%n{i} + %N)"),
    "chain": chain(5000, "%n{i} + 1"),
    "loops": nest(25, "%N)"),
    "deepest": nest(24, "%N)"),
    "calls": doubling(20, STORE),
    "inlined": doubling(10, lines(1000, STORE)),
    "unrolled": nest(1, "1000000000) unrolled"),
    "unrolled-nest": nest(8, "100) unrolled"),
    "unrolled-row": kernel(1000 * f"dspk.loop (%i < 30000) unrolled {{ {STORE} }}\n"),
    "scratch": kernel("%s = dspk.scratch real[65536, 65536, 65536]"),
    "tunables": lines(40, 'dspk.tunable @t{i} [1, 2] "A choice."')
    + kernel(STORE, lines(40, ", %t{i}: @t{i}")),
}

for name, text in FILES.items():
    Path(f"{name}.mlir").write_text(text)
