import itertools

import numpy as np
import pytest
import scipy.fft

import dspk
from checking import relative_error

NAMES = ["dct", "idct", "dst", "idst"]
TOLERANCES = {np.float32: 2e-6, np.float64: 1e-13}


def wide(x):
    return x.astype(np.result_type(x, np.float64))


def check_like_scipy(check, name, x, *arguments, tolerance, **options):
    expected = getattr(scipy.fft, name)(wide(x), *arguments, **options)
    check(
        lambda x: getattr(dspk.fft, name)(x, *arguments, **options),
        expected,
        x,
        tolerance=tolerance,
        dtype=x.dtype if x.dtype.kind in "fc" else np.float64,
    )


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", ["dct", "dst"])
@pytest.mark.parametrize("type", [1, 2, 3, 4])
def test_every_variant(check, rng, type, name, dtype):
    for shape in [(3, 135), (2, 150)]:
        x = rng.normal(size=shape).astype(dtype)
        check_like_scipy(
            check, name, x, type, norm="ortho", tolerance=TOLERANCES[dtype]
        )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("type", [1, 2, 3, 4])
def test_lengths_and_norms(rng, name, type):
    lengths = [*range(2 if type == 1 and "dct" in name else 1, 11), 61, 64, 510, 1021]
    for length, norm, orthogonalize in itertools.product(
        lengths, [None, "ortho", "forward"], [None, False, True]
    ):
        x = rng.normal(size=(2, length))
        ours, theirs = (
            getattr(module, name)(x, type, norm=norm, orthogonalize=orthogonalize)
            for module in (dspk.fft, scipy.fft)
        )
        assert relative_error(ours, theirs) < 1e-13, (length, norm, orthogonalize)


@pytest.mark.parametrize(
    ("name", "shape", "dtype", "options"),
    [
        ("dct", (70, 5), np.float32, {"axis": 0, "n": 90, "workers": 1}),
        ("idst", (3, 80, 4), np.complex64, {"axis": 1, "n": 67, "type": 4}),
        ("idct", (100,), np.complex128, {"type": 1}),
        ("dst", (2, 77), np.int16, {}),
        ("dct", (100, 13), np.float32, {"n": 8, "norm": "ortho"}),
        ("idct", (5, 7, 19), np.float64, {"axis": 1, "n": 9, "type": 3}),
        ("dst", (2, 6, 37), np.float32, {"axis": 1, "type": 4}),
        ("idctn", (20, 5, 17), np.float64, {"type": 1, "norm": "ortho"}),
        ("dctn", (40, 8, 8), np.float32, {"axes": (1, 2), "norm": "ortho"}),
        ("idctn", (5, 70, 3), np.complex128, {}),
        ("dstn", (4, 9, 6), np.float64, {"s": (12, 5), "type": 1}),
        ("idstn", (4, 9, 6), np.float64, {"s": (-1, 3), "axes": (-1, 0)}),
        ("dct", (0, 5), np.float32, {}),
        ("dst", (2, 0), np.float32, {"n": 3}),
    ],
)
def test_axes_and_types(check, rng, name, shape, dtype, options):
    x = 100 * (rng.normal(size=shape) + 1j * rng.normal(size=shape))
    x = (x if np.dtype(dtype).kind == "c" else x.real).astype(dtype)
    tolerance = 2e-6 if np.dtype(dtype).char in "fF" else 1e-13
    check_like_scipy(check, name, x, tolerance=tolerance, **options)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((1_000_000,), 0), ((3000, 300), 1), ((3000, 300), 0), ((3, 200, 2001), 1)],
)
def test_large_arrays_keep_their_channels_apart(rng, shape, axis):
    x = rng.normal(size=shape).astype(np.float32) + 1000
    x *= 10 ** rng.uniform(-6, 6, x.take([0], axis).shape).astype(np.float32)
    for type in (2, 3, 4):
        expected = scipy.fft.dct(wide(x), type, axis=axis)
        errors = abs(dspk.fft.dct(x, type, axis=axis) - expected).max(axis)
        assert (errors < 1e-5 * abs(expected).max(axis)).all()


@pytest.mark.parametrize("length", [8, 100])
def test_a_nan_stays_in_its_row(rng, length):
    x = rng.normal(size=(50, length))
    x[7, 3] = np.nan
    assert np.flatnonzero(np.isnan(dspk.fft.dct(x)).any(1)).tolist() == [7]


def test_complex_samples_are_orthogonalized_too(rng):
    x = rng.normal(size=9)
    ours = dspk.fft.dct(x * (1 + 2j), orthogonalize=True)
    expected = scipy.fft.dct(x, orthogonalize=True) * (1 + 2j)
    assert relative_error(ours, expected) < 1e-14


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("dct", {"type": 5}, "type is 5"),
        ("dct", {"type": 1, "n": 1}, "length is 1"),
        ("dst", {"n": 0}, "length is 0"),
        ("idct", {"axis": 2}, "axis 2"),
        ("idst", {"norm": "none"}, "'norm'"),
        ("idst", {"workers": 0}, "'workers'"),
        ("dctn", {"axes": (0, -2)}, "twice"),
        ("dctn", {"axes": (0, 1), "s": 3}, "1 lengths"),
        ("dstn", {"s": 2.5}, "integer"),
    ],
)
def test_bad_arguments(name, options, message):
    with pytest.raises(ValueError, match=message):
        getattr(dspk.fft, name)(np.ones((3, 4)), **options)
