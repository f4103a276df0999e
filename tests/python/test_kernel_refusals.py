"""Python that has no translation is refused at its line, with what to write."""

import linecache
import re
import textwrap

import numpy as np
import pytest

import dspk

HEAD = """\
import math
import numpy as np
import dspk
from dspk import In, InOut, Out, lang, parallel, scratch

TABLE = np.ones(300)

def endless(v):
    return endless(v) + 1

def sometimes(v):
    if v > 0:
        return v

def emptied(a, i):
    a[i] = 0
    return 1

@dspk.kernel
def kernel(x: In["N"], rows: In[np.int16, "N"], y: Out["N"], z: InOut["N"]):
"""
LOOP = "for i in parallel(len(x)):\n"


def define(text, name="<test>"):
    """Runs the text as a notebook's cell."""
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    names = {}
    exec(compile(text, name, "exec"), names)
    return names["kernel"]


def refusal(body):
    """The error, which must show the line that is marked with #."""
    kernel = define(HEAD + textwrap.indent(body, "    ") + "\n")
    with pytest.raises(dspk.CompileError) as caught:
        kernel(np.ones(4), np.zeros(4, np.int16), z=np.ones(4))
    for line in body.splitlines():
        assert not line.endswith("#") or line.strip() in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("y[i] = x[i + 1] #", "x.zero"),
        ("y[i] = x[i / 2] #", "divide with //"),
        ("y[i] = x[x[i] > 0] #", "int()"),
        ("y[i] = x[i, 0] #", "has 1 axes"),
        ("y[i] = x * 2 #", "x[i]"),
        ("y[i] = x.std() #", "sum("),
        ("y[i] = np.dot(x, x) #", "write a fold"),
        ("y[i] = sum(x[::2]) #", "range("),
        ("y[:] = 0 #", "write a loop"),
        ("x[i] = 0 #", "Out or InOut"),
        ("y[i] = TABLE[0] #", "parameters"),
        ("y[i] = missing #", "not defined"),
        ("y[i] = math.gamma(x[i]) #", "write it as a helper"),
        ("y[i] = math.exp(1j * x[i]) #", "cmath.exp"),
        ("y[i] = round(x[i], 2) #", "not supported"),
        ("y[i] = x[i] or 1 #", "a if a else b"),
        ("y[i] = x[i] ^ 2 #", "write **"),
        ("y[i] = ~(x[i] > 0) #", "not"),
        ("y[i] = rows[i] // 0 #", "by zero"),
        ("y[i] = rows[i] ** i #", "float(base)"),
        ("y[i] = i % 2**64 #", "np.uint64"),
        ("y[i] = 9**9**9 #", "64 bits"),
        ("y[i] = lang.popcount(i) #", "np.uint32"),
        ("y[i] = [1, 2][0] #", "tuple"),
        ("y[i] = (v := x[i]) #", "name the value"),
        ("y[i] = endless(x[i]) #", "recursive"),
        ("y[i] = sometimes(x[i]) #", "return v"),
        ("y[i] = z[i] + emptied(z, i) #", "call it alone"),
        ("y[i] = lang.scan(sum, x[i]) #", "team"),
        ("y[i] = lang.reduce(endless, x) #", "@fold"),
        ("z[i] = 1j #", "imaginary"),
        ("print(i) #", "no translation"),
        ("while x[i] > 0: #\n    pass", "with a `break`"),
        ("try: #\n    pass\nfinally:\n    pass", "no translation"),
        ("for j in range(2): #\n    pass\nelse:\n    pass", "flag"),
        ("if x[i] > 0:\n    v = 1\ny[i] = v #", "before the `if`"),
        ("for j in range(i):\n    y[i] = v #\n    v = 1", "before the loop"),
        ("h = 2**63 + 1\nfor v in rows:\n    h = (h ^ v) % 7\ny[i] = h", "np.uint64("),
        ("pairs = zip(x, z) #", "where it is made"),
        ("y[i] = (1, 2)[::0][0] #", "cannot be 0"),
        ("y[i] = rows[i] * 0x9E3779B97F4A7C15 #", "np.uint64"),
        ("y[i] = np.uint32(i) + rows[i] #", "int() around"),
        (
            "h = rows[i]\nfor j in range(i):\n    h = np.uint32(h)\ny[i] = h",
            "convert with",
        ),
        ("a = x\nif i:\n    a = z\ny[i] = a[i]", "carry an index"),
        ("s = scratch(i) #", "the most that it may need"),
        ("s = scratch(2, int)\ns[0] = x[i] #", "int()"),
        ("y[i] = 0\nbreak", "range()"),
        # In Python these iterations would run in order.
        ("y[0] = x[i] #", "+="),
        ("z[i] = z[i - 1] #", "second array"),
        ("if i and z[i] > 6:\n    z[i] = z[i - 1] #", "second array"),
        ("z[i] = z[(i + 1) % len(z)] #", "second array"),
        ("if x[i] > z[0]:\n    z[0] = x[i] #", "second array"),
        ("y[i // 2] = x[i] #", "+="),
        ("z[i] /= z[0] #", "second array"),
        ("z[rows[i]] = z[rows[i]] + 1 #", "+="),
        ("z[rows[i]] *= 2 #", "accumulate"),
        ("for j in parallel(2):\n    for k in parallel(2): #\n        pass", "twice"),
    ],
)
def test_in_the_loop(body, advice):
    assert advice in refusal(LOOP + textwrap.indent(body, "    "))


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (f"total = 0\n{LOOP}    total += x[i] #", "sum("),
        (f"y[0] = 0\n{LOOP}    y[i] = 1", "kernel of its own"),
        (f"{LOOP}    y[i] = 1\nz[0] = 1 #", "second kernel"),
        (f"if len(x) > 1:\n    {LOOP}        y[i] = 1", "put those inside"),
        ("for i in parallel(rows[0]): #\n    y[i] = 1", "with an `if` inside"),
        ("return x[0] #", "Out arrays"),
        ("z[0] = 1", "nothing is stored in 'y'"),
    ],
)
def test_around_the_loop(body, advice):
    assert advice in refusal(body)


def test_the_compilers_own_errors_show_python_too():
    message = refusal(f"{LOOP}    y[i] = lang.bitcast(x[i], np.int16) #")
    assert "bitcast takes" in message and "mlir" not in message


@pytest.mark.parametrize(
    ("parameters", "advice"),
    [
        ("x", "needs an annotation"),
        ("*x: float", "name each one"),
        ("device: int", "another name"),
        ("x: dspk.In['N +']", "no length"),
        ("x: dspk.In[np.float16, 'N']", "float16"),
    ],
)
def test_signatures(parameters, advice):
    text = (
        f"import dspk, numpy as np\n@dspk.kernel\ndef kernel({parameters}):\n    pass\n"
    )
    with pytest.raises(dspk.CompileError, match=f"(?s){re.escape(advice)}.*line 3"):
        define(text)


def test_words_need_a_kernel():
    with pytest.raises(RuntimeError, match="only under"):
        dspk.parallel(3)
