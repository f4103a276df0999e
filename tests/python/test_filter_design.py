import itertools

import numpy as np
import pytest
import scipy.signal

import dspk
from checking import relative_error

BANDS = [
    ("low", 0.13),
    ("high", 0.002),
    ("high", 0.7),
    ("bandpass", (0.02, 0.4)),
    ("bandpass", (0.61, 0.66)),
    ("bandstop", (0.1, 0.23)),
    ("bandstop", (0.02, 0.8)),
]
DESIGNS = [
    ("butter", (), {}),
    ("cheby1", (0.5,), {}),
    *(("bessel", (), {"norm": norm}) for norm in ("phase", "delay", "mag")),
]
WINDOWS = [
    *("boxcar", "bartlett", "hann", "hamming"),
    *("blackman", "blackmanharris", "nuttall", "flattop"),
    *("tukey", ("tukey", 0), ("tukey", 0.3), ("tukey", 2)),
    *(("kaiser", 14), 5.0, ("gaussian", 2.5)),
    *("triang", "parzen", "bohman", "barthann", "cosine", "lanczos", "ones", "bkh"),
    *("exponential", ("poisson", None, 3), ("general gaussian", 1.5, 4)),
    *(("general_cosine", [1, 0.9, 0.3, 0.1]), ("general_hamming", 0.7)),
    *("taylor", ("taylor", 7, 45, False), ("chebwin", 60), ("dpss", 0.8)),
]


@pytest.mark.parametrize(("name", "ripple", "options"), DESIGNS)
def test_sections_are_paired_as_scipy_pairs_them(name, ripple, options):
    for order in (1, 2, 3, 4, 5, 8, 11):
        for btype, edges in BANDS:
            ours, theirs = (
                getattr(module, name)(
                    order, *ripple, edges, btype, output="sos", **options
                )
                for module in (dspk.signal, scipy.signal)
            )
            for part in (np.s_[0, :3], np.s_[1:, :3], np.s_[:, 3:]):
                assert relative_error(ours[part], theirs[part]) < 1e-10, (order, btype)


@pytest.mark.parametrize(("name", "ripple", "options"), DESIGNS)
@pytest.mark.parametrize("analog", [False, True])
def test_every_form(name, ripple, options, analog):
    for order, (btype, edges), output in itertools.product(
        (0, 1, 2, 5, 6), BANDS, ("ba", "zpk", "sos")
    ):
        ours, theirs = (
            getattr(module, name)(
                order, *ripple, edges, btype, analog, output, **options
            )
            for module in (dspk.signal, scipy.signal)
        )
        for part, expected in zip(ours, theirs, strict=True):
            if output == "zpk" and np.ndim(part):
                assert part.dtype == expected.dtype
                part, expected = (np.sort(z.round(11)) for z in (part, expected))
            assert np.shape(part) == np.shape(expected)
            assert relative_error(part, expected) < 1e-10, (order, btype, output)


def test_high_bessel_orders():
    def poles(module, order):
        return module.bessel(order, 1, analog=True, output="zpk", norm="delay")[1]

    for order in (20, 51, 72):
        ours, theirs = (poles(m, order) for m in (dspk.signal, scipy.signal))
        assert relative_error(ours, theirs) < 1e-14
    # SciPy finds none beyond 84, but the polynomial's coefficients give two sums.
    for order in range(1, 129, 9):
        roots = poles(dspk.signal, order)
        assert abs(roots.sum() / (order * (order + 1) / 2) + 1) < 1e-14
        assert abs((1 / roots).sum() + 1) < 1e-14


@pytest.mark.parametrize("order", [1, 2, 3])
def test_polynomials_and_rate(order):
    for btype, edges in (("high", 300), ("band", [300, 6000])):
        ours = dspk.signal.butter(order, edges, btype, fs=30000)
        theirs = scipy.signal.butter(order, edges, btype, fs=30000)
        assert relative_error(ours, theirs) < 1e-13


def test_notch():
    ours, theirs = (m.iirnotch(50, 30, fs=2500) for m in (dspk.signal, scipy.signal))
    assert relative_error(ours, theirs) < 1e-15


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_windows(window):
    for length in (1, 2, 7, 16):
        for periodic in (False, True):
            ours = dspk.signal.get_window(window, length, periodic)
            theirs = scipy.signal.get_window(window, length, periodic)
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-14)


@pytest.mark.parametrize(
    ("window", "periodic", "tolerance"),
    [
        (("chebwin", 100), True, 1e-9),
        (("dpss", 4), False, 1e-10),
        (("dpss", 300), True, 1e-10),
        (("kbd", 12), False, 1e-14),
        (("exponential", 100, 50), True, 1e-15),
    ],
    ids=str,
)
def test_long_windows(window, periodic, tolerance):
    ours, theirs = (
        m.get_window(window, 2000, periodic) for m in (dspk.signal, scipy.signal)
    )
    assert relative_error(ours, theirs) < tolerance


@pytest.mark.parametrize(
    ("taps", "cutoff", "options"),
    [
        (1, 0.3, {}),
        (30, 0.3, {"window": ("kaiser", 5.0)}),
        (31, 0.3, {"pass_zero": False}),
        (64, [300, 6000], {"pass_zero": "bandpass", "fs": 30000}),
        (61, [0.1, 0.2, 0.5, 0.9], {"scale": False, "window": "hann"}),
        *((51, 200, {"width": width, "fs": 1000}) for width in (5, 40, 100)),
    ],
)
def test_firwin(taps, cutoff, options):
    ours = dspk.signal.firwin(taps, cutoff, **options)
    assert relative_error(ours, scipy.signal.firwin(taps, cutoff, **options)) < 1e-14


@pytest.mark.parametrize(
    ("name", "arguments", "options", "message"),
    [
        ("butter", (-1, 0.1), {}, "order is -1"),
        ("butter", (2.5, 0.1), {}, "whole number"),
        ("butter", (2, 1), {"analog": True, "fs": 2}, "analog"),
        ("butter", (2, -1), {"analog": True}, "between 0 and inf"),
        ("butter", (2, 300), {}, "between 0 and 1"),
        ("butter", (2, np.nan), {}, "between 0 and 1"),
        ("butter", (2, 0.1, "band"), {}, "two edges"),
        ("butter", (2, [0.2, 0.1], "band"), {}, "must rise"),
        ("butter", (2, 0.1), {"fs": -1}, "sampling rate"),
        ("butter", (64, 1e-7), {}, "too high"),
        ("bessel", (129, 0.1), {}, "from 0 to 128"),
        ("cheby1", (2, -1, 0.1), {}, "ripple"),
        ("iirnotch", (0.5, 0), {}, "quality"),
        ("firwin", (30, 0.3), {"pass_zero": False}, "odd number"),
        ("firwin", (31, 0.3), {"pass_zero": "bandpass"}, "1 cutoffs"),
        ("get_window", ("kaiser", 8), {}, "takes beta"),
        ("get_window", (("hann", 1), 8), {}, "no parameters"),
        ("get_window", ("hanning", 8), {}, "must be one of"),
        ("get_window", ("hann", 0), {}, "positive integer"),
        ("get_window", (("dpss", 4), 8), {}, "less than half"),
        ("get_window", (("kbd", 4), 8), {}, "symmetric"),
        ("get_window", (("exponential", 1), 8, False), {}, "centre"),
        ("get_window", (("taylor", 2.5), 8), {}, "whole number"),
        ("get_window", ("hann", 8), {"device": "cuda"}, "give 'xp'"),
        ("firwin", (31, 0.3), {"width": -1}, "width"),
    ],
)
def test_bad_designs(name, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(dspk.signal, name)(*arguments, **options)


def test_a_window_name_may_say_its_symmetry():
    for name, periodic in [("tukey_periodic", True), ("tukey_symmetric", False)]:
        ours = dspk.signal.get_window((name, 0.7), 12, fftbins=not periodic)
        assert np.allclose(ours, scipy.signal.get_window(("tukey", 0.7), 12, periodic))
