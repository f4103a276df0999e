import itertools

import numpy as np
import pytest

import dspk
from checking import relative_error
from signals import noise, widened


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


@pytest.mark.parametrize(("m", "k", "n"), [(131, 61, 67), (17, 130, 6), (3, 1, 2)])
def test_every_layout(check, rng, m, k, n):
    a, b = normal(rng, m, k), normal(rng, k, n)
    expected = product(a, b)
    check(dspk.matmul, expected, a, b, tolerance=1e-6, out=np.float32)
    both = {"tolerance": 1e-6, "layouts": ["dense", "transposed"]}
    check(dspk.matmul, expected, a, b, dtype=np.float32, **both)
    check(lambda a, b: dspk.matmul(a, b.T), expected, a, b.T, **both)


def test_float64(check, rng):
    a, b = rng.normal(size=(33, 700)), rng.normal(size=(700, 9))
    check(dspk.matmul, a @ b, a, b, tolerance=1e-14, layouts=["dense"])


@pytest.mark.parametrize(
    ("types", "inner", "tolerance"),
    [("FF", 131, 1e-6), ("fF", 5001, 4e-6), ("Fd", 131, 1e-14)],
)
def test_complex_numbers(check, rng, types, inner, tolerance):
    a, b = noise(rng, (37, inner), types[0]), noise(rng, (inner, 21), types[1])
    options = {"dtype": np.result_type(a, b), "layouts": ["dense", "transposed"]}
    check(dspk.matmul, widened(a) @ widened(b), a, b, tolerance=tolerance, **options)


@pytest.mark.parametrize(("m", "k", "n"), [(70, 9, 1), (1, 33, 70), (3, 70, 5)])
def test_thin_complex_products_in_any_order(device, rng, m, k, n):
    a, b = noise(rng, (2, m, k), "D"), noise(rng, (k, n), "D")
    for left, right, order in itertools.product("CF", repeat=3):
        x, y = np.asarray(a, order=left), np.asarray(b, order=right)
        assert relative_error(dspk.matmul(x, y, device=device), a @ b) < 1e-14
        out = dspk.asarray(np.empty((m, n), complex, order), device=device)
        dspk.matmul(np.asarray(a[0], order=left), y, out=out)
        assert relative_error(out.numpy(), a[0] @ b) < 1e-14


def test_a_row_times_a_complex_matrix(check, rng):
    a, b = noise(rng, (40,), "F"), noise(rng, (40, 21), "F")
    check(dspk.matmul, widened(a) @ widened(b), a, b, tolerance=1e-6, layouts=["dense"])


@pytest.mark.parametrize(("m", "k"), [(137, 301), (301, 3), (3, 4099)])
def test_a_matrix_and_a_vector(check, rng, m, k):
    a, v = normal(rng, m, k), normal(rng, k)
    a[m // 2, k - 1] = np.nan
    check(dspk.matmul, product(a, v), a, v, tolerance=2e-6)


@pytest.mark.parametrize("columns", [3, 9])
@pytest.mark.parametrize("inner", [5, 70])
def test_many_rows_times_a_small_matrix_in_any_order(device, rng, inner, columns):
    a, b = normal(rng, 99, 2 * inner), normal(rng, inner, 2 * columns)
    for left in (a[:, :inner], a[::-1, ::2], np.asfortranarray(a)[:, :inner]):
        for right in (b[:, :columns], b[:, ::2], np.asfortranarray(b)[:, :columns]):
            result = dspk.matmul(left, right, device=device)
            assert relative_error(result, product(left, right)) < 1e-6


@pytest.mark.parametrize("inner", [2048, 5001])
def test_few_outputs_of_a_long_inner_axis(check, rng, inner):
    a, b = normal(rng, 2, 5, inner), normal(rng, inner, 3)
    check(dspk.matmul, product(a, b), a, b, tolerance=4e-6)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((7,), (7,)),
        ((7,), (7, 3)),
        ((5, 7), (7,)),
        ((7,), (2, 7, 3)),
        ((4, 5, 7), (7,)),
        ((4, 5, 7), (4, 7, 3)),
        ((1, 5, 7), (4, 7, 3)),
        ((2, 1, 5, 7), (3, 7, 4)),
        ((0, 5, 7), (7, 3)),
        ((0, 7), (7, 3)),
        ((5, 0), (0, 3)),
    ],
)
def test_broadcasts_as_numpy(check, rng, left, right):
    a, b = normal(rng, *left), normal(rng, *right)
    check(
        dspk.matmul, product(a, b), a, b, tolerance=2e-6, layouts=["dense", "strided"]
    )


def test_keeps_every_bit_of_float32(check, rng):
    a = normal(rng, 40, 40)
    check(dspk.matmul, a, a, np.eye(40, dtype=np.float32), layouts=["dense"])


def test_nan_affects_only_its_row(check, rng):
    a, b = normal(rng, 19, 67), normal(rng, 67, 21)
    a[18, 66] = np.nan
    check(dspk.matmul, product(a, b), a, b, tolerance=1e-6, layouts=["dense"])


def test_types_and_an_output_that_is_an_input(rng):
    a, counts = normal(rng, 6, 6), rng.integers(-99, 99, (6, 2), np.int16)
    assert dspk.matmul(a, counts).dtype == np.float32
    assert dspk.matmul(a, a.astype(np.float64)).dtype == np.float64
    expected = product(a, a)
    assert dspk.matmul(a, a, out=a) is a
    assert relative_error(a, expected) < 1e-6


def test_refusals():
    ones = np.ones((2, 3))
    with pytest.raises(ValueError, match=r"cannot multiply \(2, 3\) by \(2, 3\)"):
        dspk.matmul(ones, ones)
    with pytest.raises(ValueError, match="cannot multiply"):
        dspk.matmul(ones, 2.0)
    with pytest.raises(ValueError, match="broadcast"):
        dspk.matmul(np.ones((2, 3, 3)), np.ones((4, 3, 3)))
    with pytest.raises(ValueError, match="'out'"):
        dspk.matmul(ones, ones.T, out=np.empty((2, 1)))
    with pytest.raises(NotImplementedError):
        dspk.matmul(ones.astype(int), ones.T.astype(int))
