import itertools

import numpy as np
import pytest
import scipy.signal

import dspk
from checking import relative_error
from signals import noise, widened


def reference(x, taps, mode):
    x, taps = (a.astype(np.result_type(a, np.float64)) for a in (x, taps))
    full = scipy.signal.fftconvolve(x, np.atleast_2d(taps), axes=-1)
    samples, count = x.shape[-1], taps.shape[-1]
    first, length = {
        "full": (0, samples + count - 1),
        "valid": (min(samples, count) - 1, abs(samples - count) + 1),
        "same": ((count - 1) // 2, samples),
        "causal": (0, samples),
    }[mode]
    return full[..., first : first + length]


@pytest.mark.parametrize(
    ("samples", "count", "mode"),
    [
        (1, 1, "full"),
        (5000, 61, "same"),
        (5000, 513, "valid"),
        (5000, 514, "causal"),
        (9001, 4097, "full"),
        (300, 2500, "valid"),
        (300, 2500, "same"),
    ],
)
def test_overlap_save(check, rng, samples, count, mode):
    x = rng.standard_normal((3, samples), np.float32)
    taps = rng.standard_normal(count, np.float32)
    check(
        lambda x, taps: dspk.signal.fir(x, taps, mode, method="fft"),
        reference(x, taps, mode),
        x,
        taps,
        tolerance=1e-6,
        dtype=np.float32,
    )


def test_overlap_save_in_double_precision(check, rng):
    x, taps = rng.standard_normal((2, 5000)), rng.standard_normal(700)
    check(
        lambda x, taps: dspk.signal.fir(x, taps, method="fft"),
        reference(x, taps, "full"),
        x,
        taps,
        tolerance=1e-14,
        layouts=["dense"],
    )


@pytest.mark.parametrize("dtype", [np.int16, np.uint16])
def test_counts_with_gains(check, rng, dtype):
    x = rng.integers(0, 32768, (19, 3000)).astype(dtype)
    gain, taps = rng.random(19, np.float32), rng.standard_normal(300, np.float32)
    check(
        lambda x, taps, gain: dspk.signal.fir(x, taps, gain=gain, method="auto"),
        reference(x * gain.astype(np.float64)[:, None], taps, "full"),
        x,
        taps,
        gain,
        tolerance=2e-6,
        dtype=np.float32,
        layouts=["transposed"],
    )


@pytest.mark.parametrize("shape", [(1, 1_200_000), (37, 70_000)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_many_pieces_and_batches(rng, shape, order):
    x = rng.integers(-500, 500, shape).astype(np.int16, order)
    gain = rng.random(shape[0], np.float32)
    taps = rng.standard_normal(3000, np.float32)
    expected = reference(x * gain.astype(np.float64)[:, None], taps, "same")
    result = dspk.signal.fir(x, taps, "same", gain=gain, method="fft", device="cpu")
    assert np.abs(result - expected).max() <= 1e-6 * np.abs(expected).max()


def test_channels_do_not_mix(check, rng):
    x = rng.standard_normal((3, 3000), np.float32)
    x[0, 100], x[2] = np.nan, 1e30
    taps = rng.standard_normal(200, np.float32)
    check(
        lambda x, taps: dspk.signal.fir(x, taps, method="fft")[1:2],
        reference(x[1:2], taps, "full"),
        x,
        taps,
        tolerance=1e-6,
        layouts=["dense"],
    )


@pytest.mark.parametrize("mode", ["full", "valid", "same"])
@pytest.mark.parametrize(
    ("types", "first", "second", "axes"),
    [
        ("ff", (300,), (61,), None),
        ("ff", (300, 3), (62, 1), None),
        ("ff", (2, 200, 3), (2, 50, 1), 1),
        ("ff", (1, 200), (4, 50), [-1]),
        ("FF", (3, 200), (1, 50), 1),
        ("fF", (3, 50), (1, 200), 1),
        ("Ff", (200, 3), (57, 3), 0),
        ("ff", (41, 3, 37), (9, 3, 12), [0, 2]),
        ("FF", (2, 41, 37), (1, 5, 4), [1, 2]),
    ],
)
def test_fftconvolve(check, rng, mode, types, first, second, axes):
    a, b = noise(rng, first, types[0]), noise(rng, second, types[1])
    check(
        lambda a, b: dspk.signal.fftconvolve(a, b, mode, axes),
        scipy.signal.fftconvolve(widened(a), widened(b), mode, axes),
        a,
        b,
        tolerance=1e-6,
        dtype=np.result_type(a, b),
        layouts=["dense", "transposed"],
    )


def test_very_long_filter(rng):
    x, taps = rng.standard_normal(100_000), rng.standard_normal(70_000)
    expected = scipy.signal.oaconvolve(x, taps, "valid")
    result = dspk.signal.oaconvolve(x, taps, "valid", device="cpu")
    assert np.abs(result - expected).max() <= 1e-14 * np.abs(expected).max()


@pytest.mark.parametrize(
    ("first", "second", "axes", "error", "message"),
    [
        ((4, 4), (2,), None, ValueError, "equally many"),
        ((4, 4), (2, 2), 0, ValueError, "differ along axis 1"),
        ((4, 4), (2, 1), [0, 0], ValueError, "distinct"),
        ((4,), (2,), [], ValueError, "one or more"),
    ],
)
def test_refusals(first, second, axes, error, message):
    with pytest.raises(error, match=message):
        dspk.signal.fftconvolve(np.ones(first), np.ones(second), axes=axes)


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize(
    ("types", "first", "second"),
    [
        ("ff", (61, 385), (3, 4)),
        ("hf", (61, 85), (5, 1)),
        ("Ff", (13, 17, 19), (2, 3, 4)),
        ("fF", (31, 33), (6, 3)),
        ("DD", (7, 5), (31, 33)),
        ("dd", (31, 33), (9, 8)),
    ],
)
def test_correlate(check, rng, method, types, first, second):
    a, b = noise(rng, first, types[0]), noise(rng, second, types[1])
    check(
        lambda a, b: dspk.signal.correlate(a, b, "same", method),
        scipy.signal.correlate(widened(a), widened(b), "same"),
        a,
        b,
        tolerance=1e-14 if types.lower() == "dd" else 2e-6,
        dtype=np.result_type(a, b),
    )


def test_any_rank_mode_and_axes(rng):
    for _ in range(400):
        rank = rng.integers(1, 5)
        first, second = rng.choice([1, 1, 2, 3, 8, 11], (2, rank))
        axes = rng.permutation(rank)[: rng.integers(1, rank + 1)].tolist()
        second = np.where(rng.random(rank) < 0.2, first, second)
        a, b = (noise(rng, s, rng.choice(list("fdFDhl"))) for s in (first, second))
        a, mode = a.copy(rng.choice(["C", "F"])), rng.choice(["full", "same", "valid"])
        name = rng.choice(["convolve", "correlate", "fftconvolve"])
        last = axes if name == "fftconvolve" else rng.choice(["auto", "fft"])
        ours, theirs = (getattr(each, name) for each in (dspk.signal, scipy.signal))
        try:
            dtype = theirs(a, b, mode, last).dtype
        except ValueError:
            with pytest.raises(ValueError):
                ours(a, b, mode, last, device="cpu")
            continue
        if name == "fftconvolve" and a.size * b.size > 1:
            # SciPy keeps integers wherever it has no axis to transform.
            dtype = np.result_type(*(c if c.dtype.kind != "i" else "d" for c in (a, b)))
        y = ours(a, b, mode, last, device="cpu")
        expected = theirs(widened(a), widened(b), mode, last)
        if dtype.kind == "i":
            expected = np.round(expected).astype(np.int64).astype(dtype)
        case = name, a.shape, b.shape, mode, last
        assert y.dtype == dtype and relative_error(y, expected) < 1e-5, case


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize(
    ("first", "second"), [((700, 900), (7, 9)), ((70, 80, 90), (3, 5, 4))]
)
def test_many_tiles(device, rng, method, first, second):
    a, b = noise(rng, first, "f"), noise(rng, second, "f")
    y = dspk.signal.convolve(a, b, method=method, device=device)
    assert relative_error(y, scipy.signal.fftconvolve(widened(a), widened(b))) < 2e-6


@pytest.mark.parametrize(
    ("first", "second", "bits"),
    [((61, 37), (3, 4), 62), ((9000,), (5000,), 10), ((9000,), (5000,), 25)],
)
def test_integers_are_exact(check, rng, first, second, bits):
    a, b = (rng.integers(-(2**bits), 2**bits, shape) for shape in (first, second))
    expected = scipy.signal.convolve(a, b, method="direct")
    check(dspk.signal.convolve, expected, a, b, layouts=["dense", "reversed"])


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.uint64, np.float16])
def test_other_types(device, rng, dtype):
    a, b = (rng.choice([0, 0, 0, 20], n).astype(dtype) for n in (40, 5))
    y = dspk.signal.convolve(a, b, device=device)
    np.testing.assert_array_equal(y, np.convolve(a, b), strict=True)


@pytest.mark.parametrize("name", ["convolve2d", "correlate2d"])
def test_boundaries(device, rng, name):
    for _ in range(120):
        dtype, mode = rng.choice(list("dDl")), rng.choice(["full", "same", "valid"])
        shapes = rng.choice([1, 2, 3, 6, 17], (2, 2))
        if mode == "valid":
            shapes = rng.permutation(np.sort(shapes, 0))
        a, b = (noise(rng, shape, dtype) for shape in shapes)
        boundary = rng.choice(["fill", "wrap", "symm"])
        options = mode, boundary, rng.choice([0, -70]) if boundary == "fill" else 0
        y = getattr(dspk.signal, name)(a, b, *options, device=device)
        expected = getattr(scipy.signal, name)(a, b, *options)
        case = a.shape, b.shape, dtype, options
        assert y.dtype == expected.dtype and relative_error(y, expected) < 1e-13, case


def test_nan_stays_local_in_an_image(device, rng):
    a, b = rng.normal(size=(200, 200)), rng.normal(size=(45, 45))
    y = dspk.signal.convolve2d(a, b, device=device)
    assert relative_error(y, scipy.signal.fftconvolve(a, b)) < 1e-13
    a[0, 199] = np.nan
    is_nan = np.isnan(dspk.signal.convolve2d(a, b, device=device))
    assert is_nan[:45, 199:].all() and is_nan.sum() == b.size


@pytest.mark.parametrize(("mode", "boundary"), [("valid", "fill"), ("same", "symm")])
def test_a_kernel_that_cancels_an_offset(device, rng, mode, boundary):
    a = (rng.normal(size=(50, 60)) + 3e4).astype(np.float32)
    b = np.array([[1, 4, 1], [4, -20, 4], [1, 4, 1]], np.float32) / 6
    y = dspk.signal.convolve2d(a, b, mode, boundary, device=device)
    expected = scipy.signal.convolve2d(widened(a), widened(b), mode, boundary)
    assert y.dtype == np.float32 and relative_error(y, expected) < 1e-6


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_correlation_lags(mode):
    for first, second in np.ndindex(6, 6):
        np.testing.assert_array_equal(
            dspk.signal.correlation_lags(first + 1, second + 1, mode),
            scipy.signal.correlation_lags(first + 1, second + 1, mode),
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: dspk.signal.convolve(x, x[:0]), "neither may be empty"),
        (lambda x: dspk.signal.convolve(x, x.T, "valid"), "at least as large"),
        (lambda x: dspk.signal.convolve(x, x, method="quick"), "'method'"),
        (lambda x: dspk.signal.convolve2d(x[0], x[0]), "must be matrices"),
        (lambda x: dspk.signal.convolve2d(x, x, fillvalue=1j), "'fillvalue'"),
        (lambda x: dspk.signal.convolve2d(x, x, "same", "wrap", 1), "another boundary"),
        (
            lambda x: dspk.signal.convolve(*np.ones((2, 2, 2, 2, 2)), method="direct"),
            "up to 3 axes",
        ),
    ],
)
def test_bad_calls_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones((2, 3)))


@pytest.mark.parametrize("name", ["convolve", "correlate"])
@pytest.mark.parametrize("mode", ["full", "same"])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize(("samples", "taps"), [(90, 31), (700, 700), (40, 45)])
def test_a_direct_sum_confines_a_nan_of_either_vector(
    check, rng, name, mode, dtype, samples, taps
):
    a, b = noise(rng, (samples,), dtype), noise(rng, (taps,), dtype)
    a[-2] = b[taps - 3] = np.nan
    if name == "correlate":
        b = b[::-1].copy()
    wanted = getattr(np, name)(widened(a), widened(b), "full")
    if mode == "same":
        wanted = wanted[(taps - 1) // 2 :][:samples]
    assert np.isfinite(wanted).any()
    check(
        lambda a, b: getattr(dspk.signal, name)(a, b, mode, "direct"),
        wanted,
        a,
        b,
        tolerance=1e-5 if dtype == np.float32 else 1e-12,
    )


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_direct_sums_of_vectors_of_any_two_lengths(device, rng, mode):
    for lengths in itertools.product([1, 2, 3, 6, 13, 40], repeat=2):
        a, b = (rng.normal(size=length) for length in lengths)
        y = dspk.signal.convolve(a, b, mode, "direct", device=device)
        assert relative_error(y, scipy.signal.convolve(a, b, mode)) < 1e-13
