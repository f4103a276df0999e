import numpy as np
import pytest
import scipy.signal

import dspk
from checking import relative_error

TOLERANCES = {np.float32: 1e-5, np.float64: 1e-12}
BOTH = ["dense", "transposed"]


def band_pass(sections, edges=(300, 6000)):
    return scipy.signal.butter(sections, edges, "band", fs=30000, output="sos")


def run(device, function, sos, x, *arguments, **options):
    return function(sos, x, *arguments, **options, device=device)


@pytest.mark.parametrize(
    ("sections", "dtype", "layouts"),
    [
        (3, np.float32, [*BOTH, "strided", "reversed"]),
        (5, np.float32, BOTH),
        (2, np.float64, BOTH),
    ],
)
def test_sosfiltfilt(check, rng, sections, dtype, layouts):
    sos, x = band_pass(sections), (rng.normal(size=(701, 11)) + 3).astype(dtype)
    check(
        lambda x: dspk.signal.sosfiltfilt(sos, x, axis=0),
        scipy.signal.sosfiltfilt(sos, x.astype(np.float64), axis=0),
        x,
        tolerance=TOLERANCES[dtype],
        dtype=dtype,
        layouts=layouts,
    )


def test_state_in_and_out(check, rng):
    sos, x = band_pass(3), rng.normal(size=(2, 333, 3)).astype(np.float32)
    zi = rng.normal(size=(3, 2, 2, 3)).astype(np.float32)
    check(
        lambda x, zi: dspk.signal.sosfilt(sos, x, 1, zi),
        scipy.signal.sosfilt(sos, x.astype(np.float64), 1, zi.astype(np.float64)),
        x,
        zi,
        tolerance=1e-5,
        dtype=(np.float32, np.float64),
        layouts=BOTH,
    )


@pytest.mark.parametrize("channels", [1, 5])
def test_complex_samples(check, device, rng, channels):
    sos = band_pass(2)
    x = (rng.normal(size=(301, channels, 2)) @ [1, 1j] + 3j).astype(np.complex64)
    zi = rng.normal(size=(2, 2, channels, 2)) @ [1, 1j]

    def both(signal, x, zi):
        return *signal.sosfilt(sos, x, 0, zi), signal.sosfiltfilt(sos, x, 0)

    check(
        lambda x, zi: both(dspk.signal, x, zi),
        both(scipy.signal, x.astype(complex), zi),
        x,
        zi,
        tolerance=1e-5,
        dtype=(np.complex64, np.complex128, np.complex64),
    )
    stream = dspk.signal.IirFilter(sos, 0, device=device)
    pieces = [stream(x[:99]), stream(np.asfortranarray(x[99:]))]
    assert relative_error(np.vstack(pieces), scipy.signal.sosfilt(sos, x, 0)) < 1e-5


def test_complex_sections(check, device, rng):
    sos = band_pass(3) * np.tile(np.exp(0.4j * np.arange(3)), 2)
    x, zi = rng.normal(size=(900, 2)).astype(np.float32), rng.normal(size=(3, 2, 2))

    def both(signal, x, zi):
        return *signal.sosfilt(sos, x, 0, zi), signal.sosfiltfilt(sos, x, 0)

    check(
        lambda x, zi: both(dspk.signal, x, zi),
        both(scipy.signal, x.astype(float), zi),
        x,
        zi,
        tolerance=1e-6,
        dtype=(np.complex64, np.complex128, np.complex64),
        layouts=BOTH,
    )
    steady = scipy.signal.sosfilt_zi(sos)
    assert relative_error(dspk.signal.sosfilt_zi(sos), steady) < 1e-12
    stream = dspk.signal.IirFilter(sos, 0, steady=True, device=device)
    expected, _ = scipy.signal.sosfilt(sos, x, 0, steady[..., None] * x[0])
    assert relative_error(np.vstack([stream(x[:99]), stream(x[99:])]), expected) < 1e-6


@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.complex64])
@pytest.mark.parametrize("channels", [1, 3])
def test_narrow_signals_go_in_pieces(device, rng, dtype, channels):
    sos, x = band_pass(7), (rng.normal(size=(150_001, channels)) * 99).astype(dtype)
    for name in ("sosfilt", "sosfiltfilt"):
        ours = getattr(dspk.signal, name)(sos, x, 0, dtype=np.float32, device=device)
        theirs = getattr(scipy.signal, name)(sos, x * np.float64(1), 0)
        assert relative_error(ours, theirs) < 1e-5


def test_long_signal_carries_state_through_levels(check, rng):
    # This filter remembers the start of the signal at its end.
    sos = scipy.signal.butter(2, 2e-5, output="sos")
    x = (rng.normal(size=100_003) + 1).astype(np.float32)
    expected = scipy.signal.sosfilt(sos, x.astype(np.float64))
    call = lambda x: dspk.signal.sosfilt(sos, x)  # noqa: E731
    check(call, expected, x, tolerance=1e-4, layouts=["dense"])


@pytest.mark.parametrize("sections", [1, 4, 6, 7, 11])
def test_any_count_of_sections(device, rng, sections):
    sos, x = band_pass(sections), rng.normal(size=(3, 400)).astype(np.float32)
    zi = rng.normal(size=(sections, 3, 2)) * np.abs(dspk.signal.sosfilt_zi(sos)).max()
    wide = x.astype(np.float64)
    results = run(device, dspk.signal.sosfilt, sos, x, zi=zi)
    for ours, theirs in zip(
        results, scipy.signal.sosfilt(sos, wide, zi=zi), strict=True
    ):
        assert relative_error(ours, theirs) < 1e-4
    ours = run(device, dspk.signal.sosfiltfilt, sos, x)
    assert relative_error(ours, scipy.signal.sosfiltfilt(sos, wide)) < 1e-4


@pytest.mark.parametrize(
    ("padtype", "padlen"),
    [("even", None), ("constant", 40), (None, None), ("odd", 0), ("odd", 149)],
)
def test_padding(device, rng, padtype, padlen):
    sos = scipy.signal.cheby1(3, 1, 0.1, output="sos")
    x = rng.normal(size=(150, 2)).astype(np.float32)
    ours = run(device, dspk.signal.sosfiltfilt, sos, x, 0, padtype, padlen)
    theirs = scipy.signal.sosfiltfilt(sos, x.astype(np.float64), 0, padtype, padlen)
    assert relative_error(ours, theirs) < 1e-5


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (1, 1), (2, 385), (129, 1)])
def test_small_shapes(device, rng, shape):
    sos, x = band_pass(3), rng.normal(size=shape).astype(np.float32)
    zi = rng.normal(size=(3, 2, shape[1]))
    results = run(device, dspk.signal.sosfilt, sos, x, 0, zi)
    expected = scipy.signal.sosfilt(sos, x, 0, zi) if x.size else (x, zi)
    for ours, theirs in zip(results, expected, strict=True):
        assert relative_error(ours, theirs) < 1e-5


@pytest.mark.parametrize(("dtype", "middle"), [(np.int16, 0), (np.uint16, 32768)])
def test_counts(check, rng, dtype, middle):
    sos = scipy.signal.butter(2, 0.2, output="sos")
    x = (rng.integers(-32000, 32000, (90, 19)) + middle).astype(dtype)
    expected = scipy.signal.sosfiltfilt(sos, x.astype(np.float64), 0)
    call = lambda x: dspk.signal.sosfiltfilt(sos, x, 0, dtype=np.float32)  # noqa: E731
    check(call, expected, x, tolerance=1e-6, dtype=np.float32, layouts=BOTH)
    wide = dspk.signal.sosfiltfilt(sos, x, 0, device="cpu")
    assert wide.dtype == np.float64 and relative_error(wide, expected) < 1e-13


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_float32_at_a_very_low_cutoff(check, rng, order):
    sos = scipy.signal.butter(order, 0.5, "high", fs=30000, output="sos")
    x = (rng.normal(size=(60000, 2)) * [0, 20] - 500).astype(np.float32)
    expected = scipy.signal.sosfilt(sos, x.astype(np.float64), 0)
    call = lambda x: dspk.signal.sosfilt(sos, x, 0)  # noqa: E731
    print(check(call, expected, x, tolerance=1e-6, layouts=["dense"]))


def test_gain_below_the_range_of_float32(device, rng):
    sos = scipy.signal.butter(20, 0.004, output="sos")
    assert sos[0, 0] < np.finfo(np.float32).tiny
    x = rng.normal(size=5000).astype(np.float32)
    expected = scipy.signal.sosfilt(sos, x.astype(np.float64))
    assert relative_error(run(device, dspk.signal.sosfilt, sos, x), expected) < 1e-4


@pytest.mark.parametrize("samples", [1500, 40_000])
def test_nan_reaches_every_later_sample_of_its_channel(check, rng, samples):
    sos, x = band_pass(3), rng.normal(size=(2, samples)).astype(np.float32)
    x[1, 200] = np.nan
    expected = scipy.signal.sosfilt(sos, x.astype(np.float64))
    call = lambda x: dspk.signal.sosfilt(sos, x)  # noqa: E731
    check(call, expected, x, tolerance=1e-5, layouts=["dense"])


def test_silence_leaves_no_subnormal_numbers():
    x = np.zeros((20000, 64), np.float32)
    x[0] = 1
    tail = np.abs(dspk.signal.sosfilt(band_pass(3), x, 0, device="cpu")[-1000:])
    assert np.all((tail == 0) | (tail >= np.finfo(np.float32).tiny))
    assert tail.max() < 1e-28


def test_steady_state_and_normalisation(device, rng):
    sos = scipy.signal.butter(3, 0.05, output="sos")
    zi = scipy.signal.sosfilt_zi(sos)
    assert relative_error(dspk.signal.sosfilt_zi(sos * [[3], [-2]]), zi) < 1e-12
    x = rng.normal(size=99).astype(np.float32)
    ours = run(device, dspk.signal.sosfilt, sos * [[3], [-2]], x)
    assert relative_error(ours, scipy.signal.sosfilt(sos, x)) < 1e-5


def test_integrator(device):
    ours = run(device, dspk.signal.sosfilt, [1, 0, 0, 1, -1, 0], np.ones(999, "f"))
    assert np.array_equal(ours, np.arange(1, 1000))


@pytest.mark.parametrize("steady", [False, True])
def test_pieces_equal_the_whole(device, rng, steady):
    sos = band_pass(3, (5, 200))
    x = (rng.normal(size=(9000, 3)) * 50 + 20).astype(np.float32)
    zi = scipy.signal.sosfilt_zi(sos)[..., None] * x[0] * steady
    expected, _ = scipy.signal.sosfilt(sos, x.astype(np.float64), 0, zi)
    stream = dspk.signal.IirFilter(sos, 0, steady=steady, device=device)
    for cuts in ([0, 1, 1, 700, 5001], [4000]):
        stream.reset()
        pieces = [stream(piece) for piece in np.split(x, cuts)]
        assert relative_error(np.concatenate(pieces), expected) < 1e-5
    with pytest.raises(ValueError, match="2 channels, but the earlier ones had 3"):
        stream(x[:, :2])


def test_settling_length_makes_chunks_meet(rng):
    sos, x = band_pass(3, (5, 200)), rng.normal(size=150_000).astype(np.float32)
    margin = dspk.signal.settling_length(sos, 1e-6)
    response = np.abs(scipy.signal.sosfilt(sos, np.r_[1, np.zeros(200_000)]))
    left = response[::-1].cumsum()[::-1] / response.sum()
    assert left[margin] <= 1e-6 < left[margin - 5]
    whole = dspk.signal.sosfiltfilt(sos, x, device="cpu")
    chunk = dspk.signal.sosfiltfilt(
        sos, x[60000 - margin : 90000 + margin], device="cpu"
    )
    assert relative_error(chunk[margin:-margin], whole[60000:90000]) < 1e-5


def test_bad_filters_and_arguments():
    x, good, integrator = np.ones(30), band_pass(2), [1, 0, 0, 1, -1, 0]
    for call, message in [
        (lambda: dspk.signal.sosfilt([1, 0, 0, 1, -2.1, 1.1], x), "unstable.*1.1"),
        (lambda: dspk.signal.sosfilt([1, 0, 0, 1, 0, 1.01], x), "unstable"),
        (lambda: dspk.signal.sosfilt([1, 0, 0, 1, 1.1j, 0], x), "unstable.*1.1"),
        (lambda: dspk.signal.sosfilt([1, 0, 0, 0, 1, 0], x), r"a\[0\] = 0"),
        (lambda: dspk.signal.sosfilt([1, np.nan, 0, 1, 0, 0], x), "NaN"),
        (lambda: dspk.signal.sosfilt(np.ones((0, 6)), x), "no sections"),
        (lambda: dspk.signal.sosfilt([1, 2, 3], x), "must have"),
        (lambda: dspk.signal.sosfilt(good, x, zi=np.ones(2)), r"must have \(2, 2\)"),
        (lambda: dspk.signal.sosfilt(good, x, dtype=int), "float32 or float64"),
        (lambda: dspk.signal.sosfiltfilt(good, x[:15]), "padding is 15"),
        (lambda: dspk.signal.sosfiltfilt(integrator, x), "no steady state"),
        (lambda: dspk.signal.settling_length(integrator), "from settling"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
