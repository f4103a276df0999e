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


def test_highest_bessel_order():
    ours, theirs = (
        module.bessel(20, 0.2, output="sos") for module in (dspk.signal, scipy.signal)
    )
    assert relative_error(ours, theirs) < 1e-7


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
    ("taps", "cutoff", "options"),
    [
        (1, 0.3, {}),
        (30, 0.3, {"window": ("kaiser", 5.0)}),
        (31, 0.3, {"pass_zero": False}),
        (64, [300, 6000], {"pass_zero": "bandpass", "fs": 30000}),
        (61, [0.1, 0.2, 0.5, 0.9], {"scale": False, "window": "hann"}),
    ],
)
def test_firwin(taps, cutoff, options):
    ours = dspk.signal.firwin(taps, cutoff, **options)
    assert relative_error(ours, scipy.signal.firwin(taps, cutoff, **options)) < 1e-14


@pytest.mark.parametrize(
    ("name", "arguments", "options", "message"),
    [
        ("butter", (0, 0.1), {}, "order is 0"),
        ("butter", (2, 300), {}, "between 0 and 1"),
        ("butter", (2, np.nan), {}, "between 0 and 1"),
        ("butter", (2, 0.1, "band"), {}, "two edges"),
        ("butter", (2, [0.2, 0.1], "band"), {}, "must rise"),
        ("butter", (2, 0.1), {"fs": -1}, "sampling rate"),
        ("butter", (64, 1e-7), {}, "too high"),
        ("bessel", (21, 0.1), {}, "from 1 to 20"),
        ("cheby1", (2, -1, 0.1), {}, "ripple"),
        ("iirnotch", (0.5, 0), {}, "quality"),
        ("firwin", (30, 0.3), {"pass_zero": False}, "odd number"),
        ("firwin", (31, 0.3), {"pass_zero": "bandpass"}, "1 cutoffs"),
        ("get_window", ("kaiser", 8), {}, "one parameter"),
        ("get_window", (("hann", 1), 8), {}, "no parameters"),
        ("get_window", ("parzen", 8), {}, "must be one of"),
    ],
)
def test_bad_designs(name, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(dspk.signal, name)(*arguments, **options)


def test_unsupported_arguments_raise():
    for options in ({"analog": True}, {"output": "zpk"}):
        with pytest.raises(NotImplementedError):
            dspk.signal.butter(2, 0.1, **options)


def test_a_window_name_may_say_its_symmetry():
    for name, periodic in [("tukey_periodic", True), ("tukey_symmetric", False)]:
        ours = dspk.signal.get_window((name, 0.7), 12, fftbins=not periodic)
        assert np.allclose(ours, scipy.signal.get_window(("tukey", 0.7), 12, periodic))
