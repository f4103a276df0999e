"""A Python kernel means what its function means as ordinary Python."""

import cmath
import importlib
import math
import re
from pathlib import Path

import numpy as np
import pytest

import dspk
from dspk import In, InOut, Out, lang, parallel, scratch
from dspk.lang import accumulate, argmax, argmin, fold, reduce, scan
from plain_python import agrees

ALGORITHMS = Path(__file__).parents[2] / "docs" / "examples" / "algorithms"


def floats(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def is_checked(kernel):
    return "dspk_fault" in kernel.source


@pytest.mark.parametrize("path", sorted(ALGORITHMS.glob("*.py")), ids=lambda p: p.stem)
def test_algorithms(path, device, rng, monkeypatch):
    def f(*shape):
        return floats(rng, *shape)

    def u(high, *shape):
        return high * rng.random(shape, np.float32)

    arguments, named = {
        "backproject": ([f(7, 19), np.exp(1j * u(3, 7))], {"H": 9, "W": 13}),
        "beamform": ([f(5, 70), u(6, 3, 5), 6], {}),
        "cfar": ([u(1, 3, 67) ** 4, 5, 2, 1.5], {}),
        "envelope": ([f(41, 19)], {}),
        "estep": ([f(33, 3), f(3, 5), u(1, 3, 5), f(5)], {}),
        "goertzel": ([f(3, 50), 0.1 + u(0.3, 7)], {}),
        "gridding": ([f(50), u(9, 50) + 1j * u(7, 50), f(7, 9)], {"width": 0.8}),
        "lms": ([f(40, 3), f(40, 3), f(5, 3), 0.01], {}),
        "lomb_scargle": ([u(9, 50), f(50), 1 + u(3, 21)], {}),
        "warping": ([f(9, 19), f(11, 19)], {}),
    }[path.stem]
    monkeypatch.syspath_prepend(ALGORITHMS)
    kernel = getattr(importlib.import_module(path.stem), path.stem)
    agrees(kernel, *arguments, device=device, **named)
    assert not is_checked(kernel)
    # No loop carries float64 for float32 data.
    assert not re.search(r"^ *%\w+ = f64\(", kernel.source, re.MULTILINE)
    function = path.read_text().partition("\n\n\n")[2]
    assert len([line for line in function.splitlines() if line]) < 20


@dspk.kernel
def fir(x: In["T", "C"], h: In["K"], y: Out["T - K + 1", "C"]):
    for t, c in dspk.parallel(*y.shape):
        y[t, c] = sum(h[k] * x[t + k, c] for k in range(len(h)))


@pytest.mark.quick
@pytest.mark.subgroups
@pytest.mark.parametrize(
    ("samples", "taps", "result"),
    ["fff", "fdd", "FfF", "hff", "hhl", "Bdd"],
)
def test_outputs_take_the_type_of_what_is_stored(samples, taps, result, device, rng):
    x = (9000 * floats(rng, 37, 3)).astype(int).astype(samples)
    h = (9000 * floats(rng, 5)).astype(taps)
    assert agrees(fir, x, h, device=device).dtype == result


def test_an_empty_output_has_length_zero():
    @dspk.kernel
    def lengths(x: In["N"], y: Out["N - 3"], n: Out[2]):
        for i in range(len(y)):
            y[i] = x[i]
        n[0], n[1] = len(y), y.shape[0]

    assert agrees(lengths, np.ones(1))[1].tolist() == [0, 0]


# Subscripts.


def test_negative_subscripts_count_from_the_end(device, rng):
    @dspk.kernel
    def shifts(x: In["N"], rows: In["N"], y: Out["N", 4], by: int):
        for i in parallel(len(x)):
            y[i, 0], y[i, 1], y[i, -2] = x[i - 1], x[-1 - i], x[rows[i]]
            y[i, -1] = x[(i + by) % len(x)] + x[-2] + x[1:][i - 3] + x[:-1][i - 3]

    rows = rng.integers(-21, 21, 21, np.int32)
    agrees(shifts, floats(rng, 21), rows, by=-30, device=device)


@pytest.mark.parametrize("row", [5, -6, 2**32, -(2**40)])
def test_a_subscript_out_of_range_raises(row, device):
    @dspk.kernel
    def gather(x: In["N"], rows: In["M"], y: Out["M"]):
        for i in parallel(len(y)):
            y[i] = x[rows[i]]

    with pytest.raises(IndexError, match=r"(?s)x.zero.*y\[i\] = x\[rows\[i\]\]"):
        gather(np.ones(5, np.float32), np.array([0, 1, row, 2]), device=device)
    assert gather(np.ones(5, np.float32), np.array([-5, 4]), device=device).sum() == 2


def test_sizes_that_overrun_are_refused_before_the_launch():
    @dspk.kernel
    def head(x: In["N"], y: Out["W"], W: int):
        for i in parallel(W):
            y[i] = x[i]

    assert head(np.arange(5.0), W=3).tolist() == [0, 1, 2]
    assert not is_checked(head)
    with pytest.raises(IndexError, match=r"(?s)W <= N.*y\[i\] = x\[i\]"):
        head(np.arange(5.0), W=6)


def test_what_is_plainly_in_range_is_not_checked(rng):
    @dspk.kernel
    def plain(
        x: In["T"],
        codes: In[np.uint8, "T"],
        table: In[256],
        y: Out["(T - W) // hop + 1", 6],
        W: int,
        hop: int,
    ):
        assert W >= 1 and hop >= 1
        T = len(x)
        for f in parallel(len(y)):
            t = f * hop
            y[f, 0] = sum(x[t + n] for n in range(W))
            y[f, 1] = x[t - 1] if t > 0 else 0
            y[f, 2] = table[codes[t]] + x[min(t + 3, T - 1)] + x[abs(t - T + 1)]
            y[f, 3] = sum(x[max(t - 2, 0) : t + 3]) + x[t // 2] + x[(t + 5) % T]
            j = codes[t] - 9
            if j < 0:
                j = 0
            y[f, 4] = x[j] if j < T else 0
            y[f, 5] = sum(x[i] for i in range(T - 1, t, -3))

    codes = rng.integers(0, 256, 50, np.uint8)
    agrees(plain, floats(rng, 50), codes, floats(rng, 256), W=8, hop=3)
    assert not is_checked(plain)


def test_edges_rows_and_slices(device, rng):
    def energy(row):
        return sum(v * v for v in row)

    @dspk.kernel
    def views(x: In["N", "C"], y: Out["N", 4], z: Out["N"], start: int):
        for i in parallel(len(x)):
            row = x[i]
            y[i, 0] = row.zero[i - 2] + x.clamp[i + 3, -1]
            y[i, 1] = energy(row) + energy(x[:, 0]) + len(row[start:-1])
            y[i, 2] = sum(a * b for a, b in zip(row[1:], reversed(row), strict=False))
            y[i, 3] = sum(k * v for k, v in enumerate(x[i, start:], 1))
            z.drop[i - 1] = i

    for start in (-9, -2, 1, 9):
        agrees(views, floats(rng, 7, 5), start=start, device=device)


# Integers.


def test_division_rounds_down(device):
    @dspk.kernel
    def divide(a: In["N"], b: In["N"], y: Out["N", 6], by: int):
        for i in parallel(len(a)):
            y[i, 0], y[i, 1] = divmod(a[i], b[i])
            y[i, 2], y[i, 3] = (i - 5) // by, (i - 5) % by
            y[i, 4], y[i, 5] = a[i] // -3, -i % 4

    a = np.array([7, -7, 7, -7, 0, -128, 127, 1], np.int8)
    b = np.array([2, 2, -2, -2, 5, -1, -128, 10], np.int8)
    agrees(divide, a, b, by=-3, device=device)
    agrees(divide, a.astype("f"), b.astype("f") / 4, by=3, device=device)
    with pytest.raises(ZeroDivisionError, match="divmod"):
        divide(a, 0 * b, by=1, device=device)
    with pytest.raises(ZeroDivisionError, match="i - 5"):
        divide(a, b, by=0, device=device)


@pytest.mark.parametrize("dtype", "bBhHi")
def test_elements_do_not_overflow(dtype, device):
    @dspk.kernel
    def exact(x: In["N"], y: Out["N", 5]):
        for i in parallel(len(x)):
            a, b = x[i], x[i - 1]
            y[i, 0], y[i, 1], y[i, 2] = a - b, (a + a) // 2, a * b
            y[i, 3], y[i, 4] = abs(a) + (a << 9) + ~b, -a + sum(x) + i * 2654435761

    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.max, limits.max, limits.min, 1], dtype)
    agrees(exact, x, device=device)


@pytest.mark.filterwarnings("ignore:overflow")
def test_numpy_integers_wrap_and_masks_are_exact(device, rng):
    @dspk.kernel
    def hashes(x: In["N", "L"], y: Out["N"], z: Out["N"]):
        for i in parallel(len(x)):
            h, g = np.uint32(2166136261), 2166136261
            for byte in x[i]:
                h = (h ^ byte) * 16777619
                g = ((g ^ byte) * 16777619) & 0xFFFFFFFF
            y[i], z[i] = h ^ (h >> 15), g ^ (g >> 15)

    y, z = agrees(hashes, rng.integers(0, 256, (9, 7), np.uint8), device=device)
    assert y.dtype == np.uint32 and (y == z).all() and not is_checked(hashes)


@pytest.mark.filterwarnings("ignore:overflow")
def test_unsigned_integers_keep_their_width_beside_pythons(device):
    @dspk.kernel
    def seeds(t: In[np.uint64, "N"], y: Out["N", 3], seed: int):
        for i in parallel(len(t)):
            s = np.uint32(12345) + i ^ seed
            y[i, 0] = int((s * 747796405 + 2891336453) >> 8)
            y[i, 1] = int(t[i]) - int(t[i - 1])
            y[i, 2] = int(t[i] * 0x9E3779B97F4A7C15 % 1000) + (i < 2**63)

    agrees(seeds, np.uint64([100, 90, 2**62]), seed=7, device=device)
    with pytest.raises(OverflowError, match="uint32"):
        seeds(np.uint64([1]), seed=2**32, device=device)
    with pytest.raises(OverflowError, match="63 bits"):
        seeds(np.uint64([2**63]), seed=1, device=device)


def test_a_choice_rounds_nothing(device):
    @dspk.kernel
    def times(x: In["N"], ticks: In["N"], y: Out["N", 4]):
        for i in parallel(len(x)):
            t, best = 1e9 + i, math.inf
            y[i, 0] = max(t, x[i]) - 1e9
            y[i, 1] = (x[i] if x[i] > 5 else 10**9 + i) % 8
            if x[i] > 5:
                t = x[i]
            for tick in ticks:
                best = min(best, tick)
            y[i, 2], y[i, 3] = t % 16, best - 2**40

    x = np.float32([1, 2, 7, 4])
    agrees(times, x, 2**40 + np.arange(3, 7), device=device)
    with pytest.raises(OverflowError, match="highest"):
        times(x, np.full(4, 2**60), device=device)


def test_a_huge_factor_of_an_index(device):
    @dspk.kernel
    def spread(y: Out[3], seed: int):
        for i in parallel(3):
            y[i] = seed * 6364136223846793005 + i

    assert spread(seed=1, device=device)[2] == 6364136223846793007
    with pytest.raises(OverflowError, match="64 bits"):
        spread(seed=2, device=device)


def test_what_does_not_fit_raises(device):
    @dspk.kernel
    def narrow(x: In["N"], y: Out[np.int16, "N"]):
        for i in parallel(len(x)):
            y[i] = int(x[i]) * int(x[i])

    assert narrow(np.float32([-181.9]), device=device) == 181**2
    for value, error in [
        (182, OverflowError),
        (2**32, OverflowError),
        ("nan", ValueError),
    ]:
        with pytest.raises(error, match=r"int\(x\[i\]\)"):
            narrow(np.float32([0, value]), device=device)


def test_python_floats_keep_their_precision(device):
    @dspk.kernel
    def tone(x: In["N"], y: Out["N"], first: int, frequency: float):
        for t in parallel(len(x)):
            y[t] = x[t] * cmath.exp(2j * math.pi * frequency * (first + t))

    x = np.ones(9, np.float32)
    y = agrees(tone, x, first=10**8, frequency=0.123, device=device, tolerance=1e-6)
    assert y.dtype == np.complex64


# Functions of numbers.


def test_functions_of_floats(device, rng):
    functions = (
        *(math.sqrt, math.exp, math.log, math.log2, math.log10, math.log1p, math.sin),
        *(np.cos, math.tan, math.asin, np.arccos, math.atan, math.tanh, math.sinh),
        *(np.cosh, math.erf, np.sinc, np.exp2, math.degrees, np.sign, np.square),
        lambda v: math.atan2(v, -2) + math.hypot(v, 3) + math.copysign(2, v - 0.5),
        lambda v: math.log(v, 3) + v**0.5 + 2**v + v**-2 + v**1.7 + pow(v, 0),
        lambda v: round(v * 9) + math.floor(-v * 9) + math.ceil(v) + int(-v * 9),
        lambda v: np.rint(v * 9) + v * 9 % -2 + math.fmod(-v * 9, 2) + v // 0.125,
        lambda v: np.clip(v, 0.2, 0.6) + np.where(v > 0.5, 1, 2) + (0.2 < v < 0.7),
    )

    @dspk.kernel
    def apply(x: In["N"], y: Out["N", "len(functions)"]):
        for i in parallel(len(x)):
            for k, function in enumerate(functions):
                y[i, k] = function(x[i])

    agrees(apply, 0.05 + 0.9 * rng.random(17, np.float32), device=device)


def test_nan_goes_as_in_python(device):
    @dspk.kernel
    def extremes(a: In["N"], b: In["N"], y: Out["N", 6]):
        for i in parallel(len(a)):
            y[i, 0], y[i, 1] = min(a[i], b[i]), max(a[i], b[i], 0)
            y[i, 2], y[i, 3] = np.minimum(a[i], b[i]), np.fmax(a[i], b[i])
            y[i, 4] = math.isnan(a[i]) + 2 * math.isinf(a[i]) + 4 * math.isfinite(a[i])
            y[i, 5] = not a[i] or a[i] != b[i]

    a, b = np.float32([np.nan, 1, -np.inf, 0]), np.float32([1, np.nan, 2, 0])
    agrees(extremes, a, b, device=device)


def test_complex_numbers(device, rng):
    @dspk.kernel
    def mix(z: In["N"], y: Out["N", 4], gain: complex = 1 - 2j):
        for i in parallel(len(z)):
            v = z[i]
            y[i, 0] = v * gain / (v.conjugate() + 3) - 1j
            y[i, 1] = complex(abs(v), cmath.phase(v)) + v.imag * 2j + (2j * v.real).real
            y[i, 2] = np.exp(v) + cmath.log(v) + v**3 + v**-1 + v**0.5
            y[i, 3] = v if v != 0 and v.real > 0 else 1

    agrees(mix, floats(rng, 9) + 1j * floats(rng, 9), device=device)


def test_bits(device):
    @dspk.kernel
    def bits(x: In["N"], n: In["N"], y: Out["N", 5], same: Out["N"]):
        for i in parallel(len(x)):
            y[i, 0], y[i, 1], y[i, 2] = lang.popcount(n[i]), lang.clz(n[i]), 2 ** n[i]
            y[i, 3], y[i, 4] = lang.bitcast(x[i], np.int32), lang.highest(n.dtype)
            same[i] = lang.from_key(lang.key(x[i]), x.dtype) + lang.epsilon(x.dtype)

    x, n = np.float32([1, -2]), np.int16([7, 32])
    y, same = bits(x, n, device=device)
    assert y.T.tolist() == [[3, 1], [13, 10], [128, 2**32], [*x.view("i")], [32767] * 2]
    assert (same == x + np.finfo("f").eps).all()


# Control.


def first_above(row, limit):
    for i, v in enumerate(row):
        if v > limit:
            return i, v
    return -1, 0


def test_jumps(device, rng):
    @dspk.kernel
    def jumps(x: In["N", "T"], at: Out["N"], found: Out["N"], total: Out["N"]):
        for n in parallel(len(x)):
            if n == 2:
                continue
            at[n], found[n] = first_above(x[n], 1.2)
            running = 0
            for v in x[n]:
                if v < 0:
                    if v < -1.5:
                        break
                    continue
                for k in range(3):
                    if k > v:
                        break
                    running += v
            total[n] = running

    agrees(jumps, floats(rng, 19, 11), device=device)


def test_a_loops_names_outlast_it(device, rng):
    @dspk.kernel
    def first(x: In["N", "T"], y: Out["N"]):
        for n in parallel(len(x)):
            for t in range(x.shape[1]):
                v = x[n, t]
                if v > 1:
                    break
            y[n] = t + v

    agrees(first, floats(rng, 9, 7), device=device)
    with pytest.raises(UnboundLocalError):
        first(floats(rng, 9, 0), device=device)


def test_many_guards_stay_short(rng):
    @dspk.kernel
    def peaks(x: In["N"], y: Out["N"]):
        for i in parallel(len(x)):
            if i > 0:  # noqa: SIM102
                if x[i - 1] > x[i]:
                    continue
            if i > 1:  # noqa: SIM102
                if x[i - 2] > x[i]:
                    continue
            if i > 2:  # noqa: SIM102
                if x[i - 3] > x[i]:
                    continue
            if i > 3:  # noqa: SIM102
                if x[i - 4] > x[i]:
                    continue
            if i > 4:  # noqa: SIM102
                if x[i - 5] > x[i]:
                    continue
            y[i] = 1

    agrees(peaks, floats(rng, 99))
    assert peaks.source.count("%y[") <= 4


def test_independent_iterations_are_not_taken_for_races(rng):
    @dspk.kernel
    def relax(a: InOut["N", "N"], flat: InOut["N * N"], k: int):
        N = len(a)
        for i, j in parallel(N, N):
            flat[i * N + j] *= 2
            if i != k and j != k:
                a[i, j] -= a[i, k] * a[k, j]

    @dspk.kernel
    def red_black(a: InOut["N", "N"], sums: InOut["N"], owner: In["N"]):
        N = len(a)
        for i, j in parallel(range(1, N - 1), range(1, N - 1)):
            if (i + j) % 2 == 0:
                a[i, j] = a[i - 1, j] + a[i, j + 1]
            if owner[j] == i:
                sums[j] = i

    owner = rng.integers(0, 6, 6)
    agrees(relax, floats(rng, 6, 6), floats(rng, 36), k=2)
    agrees(red_black, floats(rng, 6, 6), floats(rng, 6), owner)


def test_binary_search(device, rng):
    @dspk.kernel
    def search(table: In["M"], x: In["N"], places: Out[np.int32, "N"]):
        for i in parallel(len(x)):
            low, high = 0, len(table)
            for _ in range(64):
                if low >= high:
                    break
                middle = (low + high) // 2
                if table[middle] < x[i]:
                    low = middle + 1
                else:
                    high = middle
            places[i] = low

    table, x = np.sort(floats(rng, 37)), 2 * floats(rng, 50)
    assert (search(table, x, device=device) == np.searchsorted(table, x)).all()


def test_raise_and_assert(device):
    @dspk.kernel
    def roots(x: In["N"], y: Out["N"], limit: float):
        assert limit > 0, "the limit must be positive"
        for i in parallel(len(x)):
            if x[i] > limit:
                raise ArithmeticError("too loud")
            y[i] = x[i]

    x = np.float32([1, 2, 3])
    assert roots(x, limit=3, device=device).tolist() == [1, 2, 3]
    with pytest.raises(ArithmeticError, match="too loud"):
        roots(x, limit=2, device=device)
    with pytest.raises(AssertionError, match="must be positive"):
        roots(x, limit=-1, device=device)


def test_a_kernel_without_parallel_runs_in_order(device, rng):
    @dspk.kernel
    def keep(x: In["N"], y: Out["N"], count: Out[()], θ: float = 0.0):
        n = 0
        for v in x:
            if v > θ:
                y[n] = v
                n += 1
        count[()] = n

    agrees(keep, floats(rng, 30), device=device)


def test_constants_and_functions_of_the_enclosing_scope(rng):
    def make(weights, combine, mode, gain=None):
        options = {"bias": np.float32(0.5)}

        @dspk.kernel
        def stencil(x: In["N"], y: Out["N"]):
            for i in parallel(len(x)):
                v = combine(w * x.clamp[i + k] for k, w in enumerate(weights))
                if mode == "scaled" and gain is not None:
                    v *= gain
                y[i] = v + weights[i % len(weights)] + options["bias"]

        return stencil

    agrees(make((1, -2.5, 1), sum, "scaled", 3), floats(rng, 9))
    agrees(make([2, 1], max, "plain"), floats(rng, 9))


def test_types_as_constants():
    @dspk.kernel
    def limits(x: In["N"], y: Out[()]):
        y[()] = (
            np.finfo(x.dtype).eps if x.dtype == np.float32 else np.iinfo(np.int8).max
        )

    assert limits(np.ones(1, np.float32)) == 2**-23 and limits(np.ones(1)) == 127


def test_small_arrays_of_the_enclosing_scope(device, rng):
    sobel = np.array([[1, 2, 1], [0, 0, 0], [-1, -2, -1]])
    levels, side = np.float32([0.5, 2, 7]), np.int64(3)

    @dspk.kernel
    def edges(image: In["H", "W"], y: Out["H - 2", "W - 2"], z: Out["H - 2", "W - 2"]):
        for i, j in parallel(*y.shape):
            total = 0
            for p in range(side):
                for q in range(sobel.shape[1]):
                    total += sobel[p, q] * image[i + p, j + q]
            y[i, j] = total
            z[i, j] = levels[-(j % 3)] + sobel[i % 3][-1] + sobel[j % 3, i % 2]

    image = rng.integers(0, 256, (7, 9), np.uint8)
    agrees(edges, image, device=device)
    sobel[1, 1] = 5
    agrees(edges, image, device=device)


def test_each_thing_happens_once_and_in_order(rng):
    def advance(cursor):
        cursor[0] += 1
        return cursor[0]

    def floor(v):
        half = v / 2
        return math.floor(half)

    @dspk.kernel
    def ordered(x: In["N"], cursor: InOut[1], y: Out["N"]):
        y[cursor[0]] = advance(cursor)
        square = 3
        square **= 2
        square += advance(cursor)
        for i in range(cursor[0], len(x)):
            advance(cursor)
            y[i] = x[i] - floor(x[i]) + square

    agrees(ordered, 9 * floats(rng, 9), np.zeros(1, int))


def test_a_fold_before_the_loop_is_computed_once(device, rng):
    @dspk.kernel
    def centre(x: In["N"], y: Out["N"]):
        mean = sum(x) / len(x)
        for i in parallel(len(x)):
            y[i] = x[i] - mean

    @dspk.kernel
    def rebase(x: InOut["N"], at: In[1]):
        origin = x[at[0]]
        for i in parallel(len(x)):
            x[i] -= origin

    agrees(rebase, floats(rng, 301), np.array([4]), device=device)
    agrees(centre, floats(rng, 301), device=device)
    assert centre.source.index("parallel") < centre.source.index("sum")


# Folds, teams and scratch.


@fold(1, 0)
def affine(g0, y0, g1, y1):
    return g0 * g1, y0 * g1 + y1


def test_folds(device, rng):
    @dspk.kernel
    def folds(x: In["N", "T"], y: Out["N", 9]):
        N, T = x.shape
        for n in parallel(N):
            y[n, 0] = sum(x[n, t] for t in range(T) if t > n and t <= 9 if x[n, t] > 0)
            y[n, 1] = max((v for v in x[n] if v > 1.5), default=-7) + min(x[n])
            y[n, 2] = any(v > 2 for v in x[n]) + 2 * all([v > -2 for v in x[n]])
            y[n, 3] = sum(x[i, t] for i in range(N) for t in range(T))
            y[n, 4] = sum((x[i, t] > 0 for i in range(n) for t in range(i)), 5)
            y[n, 5], y[n, 6] = argmin(abs(v) for v in x[n])
            y[n, 7] = x[n, argmax(x[n])[1]]
            y[n, 8] = reduce(affine, ((0.5, v) for v in x[n]))[1]

    agrees(folds, floats(rng, 7, 13), device=device)


def test_numpys_folds_of_a_row(rng):
    @dspk.kernel
    def summary(x: In["N", "T"], y: Out["N"]):
        for n in parallel(len(x)):
            y[n] = np.sum(x[n]) + x[n, 2:].mean() + x[n].max() + dspk.exp(x[n, 0])

    x = rng.standard_normal((3, 9))
    expected = x.sum(1) + x[:, 2:].mean(1) + x.max(1) + np.exp(x[:, 0])
    np.testing.assert_allclose(summary(x), expected)


def test_the_maximum_of_nothing_raises():
    @dspk.kernel
    def loudest(x: In["N"], y: Out[()]):
        y[()] = max(v for v in x if v > 0)

    with pytest.raises(ValueError, match="no terms"):
        loudest(np.array([-1.0]))


@pytest.mark.subgroups
def test_teams_and_scans(device, rng):
    @dspk.kernel
    def scans(
        x: In["R", "T"], y: Out["R", "T"], kept: Out["R", "T"], decay: float = 0.9
    ):
        for r in parallel(len(x)):
            for t in parallel(x.shape[1]):
                _, y[r, t] = scan(affine, decay, x[r, t])
                kept[r, t] = lang.exclusive_scan(sum, x[r, t] > 0)

    x = floats(rng, 3, 301)
    y, kept = scans(x, device=device)
    expected = np.array([np.convolve(row, 0.9 ** np.arange(301))[:301] for row in x])
    np.testing.assert_allclose(y, expected, atol=1e-5)
    assert y.dtype == np.float32
    assert (kept == np.cumsum(x > 0, axis=1) - (x > 0)).all()


@pytest.mark.subgroups
def test_shared_elements_accumulate(device, rng):
    @dspk.kernel
    def histograms(
        x: In["R", "N"], rows: Out["R", 256], whole: Out[256], total: Out[()]
    ):
        for r in parallel(len(x)):
            bins = np.zeros(256, np.int32)
            for i in parallel(x.shape[1]):
                bins[x[r, i]] += 1
                total[()] -= 0.5 * x[r, i]
            for b in parallel(256):
                rows[r, b] = bins[b]
                whole[b] += bins[b]

    agrees(histograms, rng.integers(0, 256, (5, 333), np.uint8), device=device)
    assert not is_checked(histograms)


@pytest.mark.parametrize("bins", [3, 100, 2_000_000])
def test_counts_add_to_what_is_there(bins, device, rng):
    """A CPU counts in copies if the terms are many, and else atomically."""

    @dspk.kernel
    def count(x: In["N"], counts: InOut["B"], kept: Out[()]):
        for i in parallel(len(x)):
            counts[x[i]] += 1
            if x[i] > 1:
                kept[()] += 1

    x, counts = rng.integers(0, bins, 300_001), np.ones(2 * bins, np.int32)[::2]
    assert count(x, counts, device=device) == (x > 1).sum()
    assert (counts == 1 + np.bincount(x, minlength=bins)).all()


def test_many_iterations_add_into_one_element(device, rng):
    @dspk.kernel
    def totals(z: In["N"], total: Out[()], peak: InOut[()]):
        for i in parallel(len(z)):
            total[()] += z[i]
            if z[i].real < -1:
                accumulate(max, peak[()], z[i].real)

    z, peak = floats(rng, 20_001) + 1j, np.full((), -np.inf, np.float32)
    np.testing.assert_allclose(
        totals(z, peak=peak, device=device), z.sum(dtype="D"), 1e-5
    )
    assert peak == z.real[z.real < -1].max()


def test_accumulate_and_live_loads(device, rng):
    @dspk.kernel
    def peaks(x: In["N"], labels: In["N"], best: InOut["K"], seen: InOut[np.int32, 1]):
        for _ in parallel(1):
            for i in parallel(len(x)):
                accumulate(max, best[labels[i]], x[i])
                accumulate(max, seen[0], np.int32(min(seen.live[0], 0) + 3))

    x, labels = floats(rng, 99), rng.integers(0, 4, 99)
    best, seen = np.full(4, -np.inf, np.float32), np.zeros(1, np.int32)
    peaks(x, labels, best, seen, device=device)
    assert best.tolist() == [x[labels == k].max() for k in range(4)] and seen == 3


def test_smallest(device, rng):
    @dspk.kernel
    def nearest(x: In["N", "M"], rows: Out["N", 3]):
        for n in parallel(len(x)):
            values, places = scratch(3), scratch(3, np.int32)
            lang.smallest((abs(v) for v in x[n]), values, places)
            for k in lang.unrolled(range(3)):
                rows[n, k] = places[k]

    x = floats(rng, 9, 40)
    assert (nearest(x, device=device) == np.argsort(abs(x))[:, :3]).all()


CHUNK = lang.tunable([4, 8], "Longer chunks make fewer iterations.")


def test_tunables_and_triangles(device, rng):
    @dspk.kernel
    def lower(x: In["N"], y: Out["N", "N"]):
        N = len(x)
        for block, j in parallel((N + CHUNK - 1) // CHUNK, range(1, N)):
            if j <= block * CHUNK + CHUNK:
                for i in range(block * CHUNK, min(block * CHUNK + CHUNK, N)):
                    if j <= i:
                        y[i, j] = x[i] * x[j]

    x = floats(rng, 13)
    expected = np.tril(np.outer(x, x)) * (np.arange(13) > 0)
    np.testing.assert_allclose(lower(x, device=device), expected)
    assert "dspk.tunable" in lower.source and ") where (" in lower.source


def test_conditions_in_arrays_and_parameters(device):
    @dspk.kernel
    def edges(on: In["N"], rises: Out["N"], invert: bool = False):
        for i in parallel(len(on)):
            rises[i] = (on[i] and not on.zero[i - 1]) != invert

    on = np.array([1, 1, 0, 1], bool)
    assert agrees(edges, on, device=device).dtype == bool
    agrees(edges, on, invert=True, device=device)
