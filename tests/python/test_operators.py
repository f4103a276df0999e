"""On a dspk.Array, Python's syntax gives NumPy's answer."""

import copy
import math
import operator
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dspk

X = np.arange(6).reshape(2, 3)
BINARY = "== != < <= > >= + - * / // % ** @ & | ^ << >>"


@pytest.mark.parametrize("symbol", BINARY.split())
def test_an_operator_computes_on_the_device(symbol, device):
    host = X + (1.0 if symbol == "@" else 1)
    row = np.array([3, 2, 1])
    others = [
        row,
        [3, 2, 1],
        dspk.asarray(row, device="cpu"),
        dspk.asarray(row, device=device),
    ]
    for y in others + [2, np.int8(2), np.array(2)] * (symbol != "@"):
        for text in (f"x {symbol} y", f"y {symbol} x[0]"):
            got = eval(text, {"x": dspk.asarray(host, device=device), "y": y})
            assert (type(got), got.device) == (dspk.Array, device)
            assert_array_equal(
                got, eval(text, {"x": host, "y": np.asarray(y)}), strict=True
            )


@pytest.mark.parametrize("symbol", BINARY.split()[6:])
def test_an_operator_updates_in_place(symbol, device):
    host = X + (1.0 if symbol in ("@", "/") else 1)
    for y in [np.eye(3)[::-1]] if symbol == "@" else [2, np.array([3, 2, 1], np.int8)]:
        array = dspk.asarray(host, device=device, copy=True)
        names, expected = {"x": array, "y": y}, host.copy()
        exec(f"x {symbol}= y", names)
        exec(f"x {symbol}= y", {"x": expected, "y": y})
        assert names["x"] is array
        assert_array_equal(array, expected, strict=True)


def test_numpy_updates_its_own_array_in_place(device):
    alias = host = X.copy()
    host += dspk.asarray(X, device=device)
    assert host is alias
    assert_array_equal(host, 2 * X)


def test_an_array_stays_on_its_device_when_it_is_written(device):
    x = dspk.zeros(3, device="cpu")
    x += dspk.ones(3, device=device)
    x[:1] = dspk.full(1, 5, device=device)
    assert x.device == "cpu"
    assert_array_equal(x, [5, 1, 1])
    out = np.zeros(3, np.float32)
    assert dspk.multiply(x, 2, out=out, device=device) is out
    assert_array_equal(out, [10, 2, 2])


@pytest.mark.parametrize("use", [operator.neg, operator.pos, operator.invert, abs, sum])
def test_other_arithmetic(use, device):
    assert_array_equal(use(dspk.asarray(X - 2, device=device)), use(X - 2), strict=True)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("x += 0.5", TypeError, "gives float64 here, which cannot be stored in"),
        ("x /= 2", TypeError, "cannot be stored in an array of int8"),
        ("x += None", TypeError, "NoneType cannot change"),
        ("x + 'a'", TypeError, "unsupported operand"),
        ("x + 128", OverflowError, "128 does not fit in int8"),
        ("x[0] = -129", OverflowError, "-129 does not fit in int8"),
        ("x[0] = [1, 2, 300]", OverflowError, "300"),
        ("x[0] = float('nan')", OverflowError, "nan does not fit"),
        ("x[x > 1] = 999", OverflowError, "999 does not fit"),
        ("x[0] = 1j", TypeError, "complex128 cannot become int8"),
        ("x **= -1", ValueError, "negative power"),
        ("x + x.T", ValueError, r"\[2, 3\] and \[3, 2\] cannot be broadcast"),
        ("x[0] += x", ValueError, r"\[2, 3\] cannot be broadcast to \[3\]"),
        ("x[:, 0] = x[0]", ValueError, "cannot be broadcast"),
        ("-(x > 0)", TypeError, "not defined for bool; use ~"),
        ("dspk.broadcast_to(x, (2, 2, 3))[:] = 0", ValueError, "read-only"),
        ("np.add(x, 1, out=x)", TypeError, "cannot write to a dspk.Array"),
        ("del x[0]", ValueError, "cannot be deleted"),
    ],
)
def test_a_refusal_changes_nothing(text, error, message, device):
    x = dspk.asarray(X, np.int8, device)
    with pytest.raises(error, match=message):
        exec(text, {"x": x, "dspk": dspk, "np": np})
    assert_array_equal(x, X)


def test_a_read_only_array_is_not_written():
    host = X.copy()
    host.flags.writeable = False
    for text in ("x += 1", "x[0] = 1", "x[x > 0] = 1", "x[:] = x"):
        with pytest.raises(ValueError, match="read-only"):
            exec(text, {"x": dspk.asarray(host, device="cpu")})


def test_the_namespace():
    x = dspk.asarray(X, device="cpu")
    xp = x.__array_namespace__()
    assert xp is dspk
    assert xp.astype(x, xp.bool).dtype == xp.bool
    assert xp.iinfo(x).bits == 64
    assert xp.can_cast(xp.int16, xp.float32)
    assert not xp.can_cast(x, xp.float32)
    assert xp.result_type(xp.float32, 1j) == xp.complex64
    with pytest.raises(ValueError, match="does not know version"):
        x.__array_namespace__(api_version="1.0")
    assert not {"abs", "all", "any", "bool", "pow", "round"} & set(dspk.__all__)


USES = [
    *(bool, int, float, complex, hash, len, bytes, operator.index, math.sqrt),
    *(np.sqrt, np.sum, np.transpose, np.flip, np.ravel, np.any, np.isnan),
    lambda x: 4 in x,
    lambda x: 7 in x,
    lambda x: [np.asarray(row) for row in x],
    lambda x: [np.asarray(row) for row in reversed(x)],
    lambda x: np.array(list(x)),
    lambda x: f"{x:.2f}",
    lambda x: np.arange(10, 20)[x],
    lambda x: np.equal(x, 4),
]


@pytest.mark.parametrize(
    "host",
    [X, X[1], X[:0], *map(np.array, (0, 4, 2.5, True, 1j, [4], [0.0, 4.0]))],
    ids=repr,
)
@pytest.mark.filterwarnings("error")
def test_all_else_is_as_in_numpy(host, device):
    for use in USES:
        array = dspk.asarray(host, device=device)
        try:
            expected = use(host)
        except Exception as error:
            with pytest.raises(type(error)):
                use(array)
        else:
            assert_array_equal(use(array), expected, strict=True)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_has_its_own_memory(duplicate):
    result = duplicate(dspk.asarray(X, device="cpu"))
    assert_array_equal(result, X)
    assert not np.shares_memory(result, X)


def test_a_copy_that_was_forbidden_is_not_made(device):
    array = dspk.asarray(X, device=device)
    with pytest.raises(ValueError, match="must be copied"):
        array.__array__(np.float32, copy=False)


def test_a_recording_says_what_to_write():
    recording = dspk.Recording(X)
    with pytest.raises(TypeError, match=re.escape("write x[:] == y")):
        operator.eq(recording, 0)
    assert_array_equal(recording == X, np.ones(X.shape, bool), strict=True)
