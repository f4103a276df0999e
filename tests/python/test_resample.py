import numpy as np
import pytest
import scipy.signal

import dspk
from checking import relative_error
from signals import noise, widened

TOLERANCES = {np.float32: 1e-6, np.float64: 1e-13}
BOTH = ["dense", "transposed"]
MODES = ["constant", "edge", "reflect", "antireflect", "symmetric", "wrap", "line"]
MODES += ["smooth", "antisymmetric"]


@pytest.mark.parametrize(
    ("up", "down", "dtype", "layouts"),
    [
        (1, 12, np.float32, [*BOTH, "strided", "reversed"]),
        (6, 14, np.float32, BOTH),
        (5, 1, np.float32, BOTH),
        (1, 3, np.float64, ["transposed"]),
    ],
)
def test_resample_poly(check, rng, up, down, dtype, layouts):
    x = rng.normal(size=(1201, 11)).astype(dtype)
    check(
        lambda x: dspk.signal.resample_poly(x, up, down),
        scipy.signal.resample_poly(x.astype(np.float64), up, down),
        x,
        tolerance=TOLERANCES[dtype],
        dtype=dtype,
        layouts=layouts,
    )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("samples", [2, 5, 200])
def test_extensions(device, rng, mode, samples):
    if (mode, samples) == ("antisymmetric", 2):
        samples = 7  # The low-pass would leave nothing of so short a period.
    x, h = rng.normal(size=(3, samples)).astype(np.float32), rng.normal(size=41)
    ours = dspk.signal.upfirdn(h, x, 2, 3, mode=mode, device=device)
    theirs = scipy.signal.upfirdn(h, x.astype(np.float64), 2, 3, mode=mode)
    assert relative_error(ours, theirs) < 2e-6
    ours = dspk.signal.resample_poly(x, 1, 4, 1, padtype=mode, device=device)
    theirs = scipy.signal.resample_poly(x.astype(np.float64), 1, 4, 1, padtype=mode)
    assert relative_error(ours, theirs) < 1e-5


@pytest.mark.parametrize(
    ("up", "down", "shape", "dtype"),
    [
        (160, 147, (20001, 1), "f"),
        (147, 160, (20001, 2), "f"),
        (3, 2, (20001, 3), "h"),
        (1, 7, (20001, 1), "F"),
        (2, 1, (9001, 3), "D"),
        (5, 11, (20001, 1), "d"),
        (3, 1, (101, 300), "f"),
    ],
)
def test_few_channels_and_complex_samples(check, rng, up, down, shape, dtype):
    x = noise(rng, shape, dtype)
    check(
        lambda x: dspk.signal.resample_poly(x, up, down),
        scipy.signal.resample_poly(widened(x), up, down),
        x,
        tolerance=1e-6 if dtype in "fF" else 1e-13,
        dtype="d" if dtype == "h" else dtype,
        layouts=BOTH,
    )


def test_any_ratio_and_part(rng):
    for _ in range(100):
        up, down = np.exp(rng.uniform(0, 5.5, 2)).astype(int)
        channels = rng.choice([1, 2, 3, 20])
        samples = 2 + int(rng.uniform(0, 1) ** 3 * 3e5 * min(down / up, 1) / channels)
        x = noise(rng, (samples, channels), rng.choice(list("fdF")))
        x = x.copy(rng.choice(["C", "F"]))
        taps = noise(rng, [rng.integers(1, 12 * up)], rng.choice(list("ddD")))
        whole = scipy.signal.resample_poly(widened(x), up, down, window=taps)
        start = rng.integers(len(whole))
        resampler = dspk.signal.Resampler(up, down, taps)
        first = np.clip(resampler.inputs_for(start, len(whole))[0], 0, samples)
        part = resampler(x[first:], start, first_input=first, device="cpu")
        error = np.abs(part - whole[start:]).max()
        assert error <= 1e-6 * np.abs(whole).max(), (up, down, x.shape, start)


def test_nan_reaches_only_its_outputs(check, rng):
    x, h = noise(rng, (9001, 2), "f"), rng.normal(size=60)
    x[4000, 0] = x[-1, 1] = np.nan
    expected = np.isnan(scipy.signal.upfirdn(h, x, 3, 2, 0))
    check(
        lambda x: dspk.signal.upfirdn(h, x, 3, 2, 0),
        lambda y: np.testing.assert_array_equal(np.isnan(y), expected),
        x,
        layouts=BOTH,
    )


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("f", {"padtype": "mean"}),
        ("F", {"padtype": "mean"}),
        ("h", {"padtype": "median"}),
        ("f", {"padtype": "minimum"}),
        ("f", {"padtype": "maximum", "window": [0.3j, 1, -0.2]}),
        ("f", {"cval": 70}),
        ("F", {"cval": 70}),
        ("F", {"padtype": "smooth", "window": [0.1, 0.3j, 1, -0.2, 1j, 2, 1]}),
    ],
)
def test_levels_and_complex_taps(check, rng, dtype, options):
    x = noise(rng, (61, 3), dtype) + 300
    check(
        lambda x: dspk.signal.resample_poly(x, 2, 3, **options),
        scipy.signal.resample_poly(widened(x), 2, 3, **options),
        x,
        tolerance=1e-6,
        layouts=BOTH,
    )


def test_ratios_windows_and_shapes(rng):
    for _ in range(60):
        up, down, samples = rng.integers(1, [9, 9, 70])
        windows = ["hann", ("kaiser", 8), rng.normal(size=rng.integers(1, 40))]
        window, axis = windows[rng.integers(3)], rng.integers(3)
        x = np.moveaxis(rng.normal(size=(samples, 2, 3)), 0, axis)
        ours = dspk.signal.resample_poly(x, up, down, axis, window, device="cpu")
        theirs = scipy.signal.resample_poly(x, up, down, axis, window)
        assert relative_error(ours, theirs) < 1e-12, (up, down, samples)
        h = rng.normal(size=rng.integers(1, 40))
        ours = dspk.signal.upfirdn(h, x, up, down, axis, device="cpu")
        assert relative_error(ours, scipy.signal.upfirdn(h, x, up, down, axis)) < 1e-12
    assert dspk.signal.resample_poly(np.ones((0, 3)), 2, 3).shape == (0, 3)


def test_counts(device, rng):
    x = rng.integers(32000, 33500, (300, 5)).astype(np.uint16)
    ours = dspk.signal.resample_poly(x, 1, 4, dtype=np.float32, device=device)
    assert (
        relative_error(ours, scipy.signal.resample_poly(x.astype(float), 1, 4)) < 1e-6
    )


@pytest.mark.parametrize(("up", "down"), [(1, 12), (400, 1333)])
@pytest.mark.parametrize("padtype", ["constant", "reflect"])
def test_parts_equal_the_whole(device, rng, up, down, padtype):
    x = rng.normal(size=(5000, 2)).astype(np.float32)
    whole = scipy.signal.resample_poly(x.astype(float), up, down, padtype=padtype)
    resampler = dspk.signal.Resampler(up, down)
    assert resampler.output_length(len(x)) == len(whole)
    for start, stop in [(0, 30), (30, 31), (31, 407), (390, len(whole))]:
        first, last = resampler.inputs_for(start, stop)
        first = max(first, 0)
        part = resampler(
            x[first:last],
            start,
            stop,
            first_input=first,
            padtype=padtype,
            device=device,
        )
        assert np.abs(part - whole[start:stop]).max() < 1e-6 * np.abs(whole).max()


def test_no_index_wraps(device, rng):
    # Upsampled, the end lies past 2^33. Only it is worth the reference's time.
    x = np.zeros(1333 * 18755, np.float32)
    x[-3999:] = rng.normal(size=3999)
    ours = dspk.signal.resample_poly(x, 400, 1333, device=device)
    theirs = scipy.signal.resample_poly(x[-5332:].astype(np.float64), 400, 1333)
    assert ours.shape == (400 * 18755,) and not ours[:-1600].any()
    assert relative_error(ours[-1600:], theirs) < 1e-6


@pytest.mark.parametrize("ftype", ["iir", "fir"])
@pytest.mark.parametrize("zero_phase", [True, False])
def test_decimate(device, rng, ftype, zero_phase):
    x = rng.normal(size=(3, 1001)).astype(np.float32)
    for q, n in [(4, None), (7, 5)]:
        ours = dspk.signal.decimate(x, q, n, ftype, 1, zero_phase, device=device)
        theirs = scipy.signal.decimate(x.astype(float), q, n, ftype, 1, zero_phase)
        assert ours.dtype == np.float32 and relative_error(ours, theirs) < 1e-5


@pytest.mark.parametrize("zero_phase", [True, False])
@pytest.mark.parametrize(
    "ftype",
    [
        "iir",
        "fir",
        scipy.signal.dlti([0.2, 0.5j, 0.3], 2),
        scipy.signal.dlti(*scipy.signal.butter(3, 0.3, output="zpk")),
        scipy.signal.dlti([-1], [0.3 + 0.4j], 1),
    ],
)
def test_decimate_complex_samples_by_any_system(device, rng, ftype, zero_phase):
    x = noise(rng, (201, 3), "F")
    ours = dspk.signal.decimate(x, 3, None, ftype, 0, zero_phase, device=device)
    theirs = scipy.signal.decimate(widened(x), 3, None, ftype, 0, zero_phase)
    assert ours.dtype == np.complex64 and relative_error(ours, theirs) < 1e-5


def test_bad_arguments():
    x = np.ones(40)
    for call, message in [
        (lambda: dspk.signal.resample_poly(x, 0, 2), "resample by 0/2"),
        (lambda: dspk.signal.resample_poly(x, 1, 2, window=[]), "at least one tap"),
        (lambda: dspk.signal.resample_poly(x, 1, 2, padtype="odd"), "must be one of"),
        (lambda: dspk.signal.upfirdn([1], x, 1, 0), "resample by 1/0"),
        (lambda: dspk.signal.upfirdn([1, 1], x[:0], mode="edge"), "without samples"),
        (lambda: dspk.signal.Resampler(1, 2)(x, -1), "out of range"),
        (lambda: dspk.signal.resample_poly(x, 1.5, 2), "whole number"),
        (lambda: dspk.signal.upfirdn([1], x, mode="edge", cval=1), "no effect"),
        (lambda: dspk.signal.upfirdn([1], x, cval=1j), "'fill' is complex"),
        (lambda: dspk.signal.resample_poly(x * 1j, 1, 2, padtype="median"), "no order"),
        (lambda: dspk.signal.decimate(x, 0), "resample by 1/0"),
        (lambda: dspk.signal.decimate(x, 1, ftype="fir"), "at least 2"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
