"""The functions that work element by element, against NumPy."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dspk
from dspk import _native

TYPES = [np.dtype(char) for char in "?bBhHiIlLfdFD"]
OPERATIONS = list(_native.operations)
UNARY = OPERATIONS[: OPERATIONS.index("add")]
BINARY = OPERATIONS[OPERATIONS.index("add") : OPERATIONS.index("clip")]
# NumPy orders complex numbers, which the standard does not.
ORDERING = ["greater", "greater_equal", "less", "less_equal", "maximum", "minimum"]
# Of the result's magnitude, in units of the type's epsilon.
REAL_ERROR, COMPLEX_ERROR = 4, 8

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def special_values(dtype, device="cpu"):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = [0, 1, 2, 3, 7, 8, 31, 33, 64, 100, info.max, info.max - 1, info.min]
        values.append(info.max // 2 + 1)
        return np.array(values + [-1, -2, -7] * (dtype.kind == "i"), dtype)
    info = np.finfo(dtype)
    sizes = [0, 1e-9, 0.3, 0.5, 1, 1.5, 2, 2.5, 7, 40, 89, 710, 3e7, 1e19, np.inf]
    sizes.append(info.max)
    if not device.startswith("vulkan"):
        # Vulkan may flush the least numbers.
        sizes += [info.tiny, info.smallest_subnormal * 5]
    parts = np.array([np.nan, *sizes, *(-np.array(sizes, info.dtype))], info.dtype)
    if dtype.kind == "f":
        return parts
    return np.array([*itertools.product(parts, parts)]).view(dtype).ravel()


def ordinary_values(rng, dtype, count):
    if dtype.kind in "biu":
        return rng.integers(-128, 128, count).astype(dtype)
    parts = rng.standard_normal((2, count)) * 10 ** rng.uniform(-3, 1.3, (2, count))
    return (parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)


def reference(name, *operands):
    """NumPy's result, computed in more precision where it is rounded."""
    if name == "reciprocal":
        name, operands = "divide", (True, *operands)
    function = getattr(np, name)
    if name in ORDERING and np.result_type(*operands).kind == "c":
        raise TypeError
    dtype = function(*(np.ones(1, np.result_type(x)) for x in operands)).dtype
    if name in ("conj", "round") and operands[0].dtype == bool:
        return operands[0]
    if dtype.kind not in "fc":
        return function(*operands)
    dtype = np.promote_types(dtype, np.float32)
    if name in ("nextafter", "floor_divide"):
        return function(*operands, dtype=dtype)
    wide = [
        np.asarray(x).astype(np.result_type(x, dtype)).astype(np.result_type(x, "g"))
        for x in operands
    ]
    return function(*wide).astype(dtype)


def assert_matches(result, expected, operands, signs=True, error=None):
    result = np.asarray(result)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "biu":
        return assert_array_equal(result, expected)
    info = np.finfo(expected.dtype)
    error = error or (REAL_ERROR if expected.dtype.kind == "f" else COMPLEX_ERROR)
    parts = [(result.real, expected.real), (result.imag, expected.imag)]
    size = np.fmax(*(np.where(np.isfinite(p), np.abs(p), 0) for _, p in parts))
    good = np.ones(expected.shape, bool)
    for got, wanted in parts:
        close = np.abs(got - wanted) <= error * info.eps * size + info.tiny
        good &= close | (got == wanted) | (np.isnan(got) & np.isnan(wanted))
        # The standard leaves the signs of zeros beside NaN or infinity open.
        is_plain = np.isfinite(expected) & signs
        for operand in operands if expected.dtype.kind == "c" else ():
            is_plain = is_plain & np.isfinite(np.asarray(operand, complex))
        good &= ~is_plain | (wanted != 0) | (np.signbit(got) == np.signbit(wanted))
    shown = [np.broadcast_to(x, good.shape)[~good][:6] for x in operands]
    assert good.all(), f"{shown} gave {result[~good][:6]}, not {expected[~good][:6]}"


def on(device, *arrays):
    return [dspk.asarray(array, device=device) for array in arrays]


def compare(device, name, *operands, **options):
    try:
        expected = reference(name, *operands)
    except TypeError:
        with pytest.raises(TypeError, match=f"{name} is not defined for"):
            getattr(dspk, name)(*on(device, *operands))
        return
    result = getattr(dspk, name)(*on(device, *operands))
    assert result.device == device
    if expected.dtype.kind == "c" and not np.isfinite(operands[0]).all():
        result, expected = np.array(result), expected.copy()
        for array in (result, expected):
            # And those of infinities beside NaN.
            lost = np.isnan(array)
            array.real[lost], array.imag[lost] = (
                abs(array.real[lost]),
                abs(array.imag[lost]),
            )
    assert_matches(result, expected, operands, **options)


@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one_operand(name, device, rng):
    for dtype in TYPES:
        compare(device, name, ordinary_values(rng, dtype, 1000))
        values = special_values(dtype, device)
        if dtype.kind == "c" and name in (
            "square",
            "reciprocal",
            "sign",
            "expm1",
            "log1p",
        ):
            # These follow no standard of C's, and NumPy's overflow early.
            values = values[(abs(values) < 80) & (abs(values) > 1e-6)]
        compare(
            device,
            name,
            values,
            signs=dtype.kind != "c" or name not in ("reciprocal", "square"),
        )


@pytest.mark.parametrize("name", BINARY)
def test_functions_of_two_operands(name, device, rng):
    for dtype in TYPES:
        pairs = [ordinary_values(rng, dtype, 1000) for _ in range(2)]
        values = special_values(dtype, device)
        if dtype.kind == "c":
            values = values[(abs(values) < 3) & (abs(values) > 0.1)][::5]
        for x, y in (pairs, (values[:, None], values)):
            options = {"signs": dtype.kind != "c" and name not in ORDERING}
            if name == "pow" and dtype.kind == "i":
                y = np.maximum(y, 0)
            if name == "pow" and dtype.kind == "c":
                y, options["error"] = y / np.maximum(abs(y), 1), 40
            if name == "logaddexp" and dtype.kind != "c":
                # Its two terms cancel near a result of 0.
                x = abs(x)
            compare(device, name, x, y, **options)


@pytest.mark.parametrize(
    "name", ["add", "divide", "atan2", "less", "equal", "floor_divide"]
)
def test_every_pair_of_types(name, device):
    for first, second in itertools.product(TYPES, TYPES):
        x, y = (special_values(t, "vulkan") for t in (first, second))
        x, y = (
            v[np.isfinite(v) & (abs(v) < 3)][1::20] if v.dtype.kind == "c" else v
            for v in (x, y)
        )
        if name in ("divide", "floor_divide") and np.result_type(x, y).kind in "fc":
            x, y = (v[np.isfinite(v) & (v != 0)] for v in (x, y))
        compare(device, name, x[:, None], y, signs=False)
        assert dspk.result_type(first, second) == np.result_type(first, second)


NUMBERS = [True, 0, 1, 2, 3, -1, 300, 2**63, -(2**70), 0.5, -2.5, 1e300, np.nan, 2j]
NUMBERS += [np.float32(0.1), np.float64(0.1), np.int8(-3), np.uint64(5), np.True_]


@pytest.mark.parametrize(
    "name",
    [
        "subtract",
        "less",
        "not_equal",
        "maximum",
        "pow",
        "remainder",
        "bitwise_left_shift",
        "bitwise_right_shift",
    ],
)
def test_numbers_on_either_side(name, device):
    for dtype, number, side in itertools.product(TYPES, NUMBERS, (1, -1)):
        x = np.array([1, 2, 3, 5, 9 if name == "pow" else -100]).astype(dtype)
        if np.result_type(x, number).kind == "c" and name != "subtract":
            continue
        if name == "pow" and (dtype.kind == "b" or repr(number) == str(-(2**70))):
            # NumPy's shortcuts give bool other types, and two errors suit -2**70.
            continue
        operands = (dspk.asarray(x, device=device), number)[::side]
        try:
            expected = getattr(np, name)(*(x, number)[::side])
        except (OverflowError, ValueError, TypeError) as error:
            if dtype.kind == "b" and name in ("less", "not_equal"):
                continue
            kinds = [
                k
                for k in (OverflowError, ValueError, TypeError)
                if isinstance(error, k)
            ]
            with pytest.raises(kinds[0]):
                getattr(dspk, name)(*operands)
        else:
            assert_matches(
                getattr(dspk, name)(*operands), expected, (x, number), signs=False
            )


def test_numbers_alone():
    assert dspk.add(1, 2.5) == 3.5
    assert dspk.sqrt(np.float32(4)).dtype == np.float32
    assert dspk.where(False, 1, 2) == 2


def test_special_powers(device):
    x = special_values(np.dtype("d"), device)
    for exponent in (2, -1, 0.5, 0, 1):
        expected = np.power(x, np.full_like(x, exponent))
        assert_matches(on(device, x)[0] ** exponent, expected, [x])
    (whole,) = on(device, np.array([-2, -1, 0, 1, 2]))
    assert_array_equal(whole ** dspk.full(5, -3, device=device), [0, -1, 0, 1, 0])
    (z,) = on(device, np.array([1j, 0, 1 + 1j]))
    assert_array_equal(z**4, [1, 0, -4])
    assert_array_equal(z**0, [1, 1, 1])
    assert_array_equal((z**1.5)[1], 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_angles_of_any_size(dtype, device, rng):
    x = (2 ** rng.uniform(15, np.finfo(dtype).maxexp - 1, 3000)).astype(dtype)
    # The nearest of all to a multiple of a right angle.
    x[0] = 16367173 * 2.0**72 if dtype == np.float32 else 6381956970095103 * 2.0**797
    x[1::2] *= -1
    for name in ("sin", "cos", "tan"):
        compare(device, name, x, error=6)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_numbers_at_the_ends_of_the_range(dtype, device):
    info = np.finfo(dtype)
    for scale in (info.max / 5, info.tiny * 64):
        x, y = (np.array(v, dtype) * scale for v in ([3 + 4j, 4 - 1j], [4 + 3j, 1j]))
        for name, operands in (("divide", (x, y)), ("abs", (x,)), ("sign", (x,))):
            compare(device, name, *operands, signs=False)
    x = np.array([1, -1j, 0], dtype)
    assert_array_equal(on(device, x)[0] / 0, x / 0)


def test_conversions(device):
    for source, target in itertools.product(TYPES, TYPES):
        x = special_values(source, device)
        (array,) = on(device, x)
        if source.kind == "c" and target.kind not in "bc":
            with pytest.raises(TypeError, match="take its real part"):
                array.astype(target)
            continue
        expected = x.astype(target)
        if source.kind == "f" and target.kind in "iu":
            info = np.iinfo(target)
            clipped = np.clip(np.nan_to_num(x.astype("g")), info.min, info.max)
            expected = clipped.astype(target)
        assert_array_equal(array.astype(target), expected, strict=True)
        assert_array_equal(array[::-2].astype(target), expected[::-2], strict=True)


def test_where_and_clip(device, rng):
    for dtype in TYPES:
        x, y, z = (
            ordinary_values(rng, dtype, (3, 70))[0:3]
            if dtype.kind in "biu"
            else ordinary_values(rng, dtype, 210).reshape(3, 70)
            for _ in range(3)
        )
        mask = rng.random(70) < 0.5
        a, b, c, m = on(device, x, y, z, mask)
        assert_array_equal(dspk.where(m, a, b), np.where(mask, x, y), strict=True)
        assert_array_equal(dspk.where(c, a, 3), np.where(z, x, 3), strict=True)
        assert_array_equal(dspk.where(m, 0.5j, b), np.where(mask, 0.5j, y), strict=True)
        if dtype.kind == "c":
            continue
        for low, high in [(1, 9), (None, 2), (2, None), (0.5, 2), (9, 1), (-999, 999)]:
            expected = np.clip(x, low, high)
            assert_array_equal(dspk.clip(a, low, high), expected, strict=True)
        assert_array_equal(dspk.clip(a, b[0], c), np.clip(x, y[0], z), strict=True)
        assert_array_equal(dspk.clip(a), x, strict=True)


CHECKED = [
    ("add", "bhilfdFD"),
    ("maximum", "BHIL"),
    ("less", "bhilfd"),
    ("equal", "FD"),
    ("floor_divide", "iIlLfd"),
    ("floor", "fd"),
    ("pow", "B"),
    ("tanh", "fdFD"),
    ("abs", "FD"),
    ("where", "bhilD"),
]


@pytest.mark.parametrize(("name", "types"), CHECKED)
def test_every_variant(name, types, check, rng):
    for dtype in map(np.dtype, types):
        operands = [ordinary_values(rng, dtype, 2 * 2309).reshape(2, -1)]
        if name not in UNARY:
            operands.append(operands[0][::-1].copy())
        if name == "where":
            operands.insert(0, rng.random((2, 2309)) < 0.5)
        expected = getattr(np, name)(*operands)
        tolerance = 16 * np.finfo(dtype).eps if dtype.kind in "fc" else 0
        function = getattr(dspk, name)
        layouts = ("dense", "strided")
        options = {"tolerance": tolerance, "layouts": layouts}
        check(function, expected, *operands, out=expected.dtype, **options)
        if name in ("add", "less"):
            row = operands[1][0]
            check(
                function,
                getattr(np, name)(operands[0], row),
                operands[0],
                row,
                **options,
            )


@pytest.mark.subgroups
@pytest.mark.parametrize(("name", "dtype"), [("add", "f"), ("add", "F"), ("less", "f")])
def test_every_variant_that_takes_strides(name, dtype, check, rng):
    """Only a GPU reads a broadcast operand where it lies."""
    x, row = (rng.integers(-9, 9, shape).astype(dtype) for shape in [(37, 61), 61])
    check(getattr(dspk, name), getattr(np, name)(x, row), x, row, layouts=["dense"])


@pytest.mark.subgroups
def test_every_variant_for_counts_beside_floats(check, rng):
    counts = rng.integers(-999, 999, (37, 61), np.int16)
    for dtype in "fd":
        gains = rng.integers(1, 9, 61).astype(dtype)
        check(dspk.multiply, counts * gains, counts, gains, dtype=np.dtype(dtype))
        check(
            dspk.add, counts + gains[:37, None], counts.astype(dtype), gains[:37, None]
        )


def test_every_variant_of_a_conversion(check, rng):
    for source, target in zip("bBhHiIlLfd", "hfbdlfiBbH", strict=True):
        x = rng.integers(0, 100, (3, 1543)).astype(source)
        check(lambda a, t=target: a.astype(t), x.astype(target), x, dtype=target)


@pytest.mark.parametrize("dtype", "FD")
def test_a_nan_in_a_complex_divisor_gives_nan(dtype, device):
    divisors = np.array([np.nan, complex(0, np.nan), complex(np.nan, 2)], dtype)
    x, y = on(device, np.full(3, 2 + 3j, dtype), divisors)
    for quotient in (x / y, x / np.nan):
        assert np.isnan(quotient.numpy().view(dtype.lower())).all()


def test_an_element_is_a_copy(device):
    (x,) = on(device, np.array([1.0, 2.0, 4.0]))
    total = x[0]
    total += x[1]
    x[1], x[2] = x[2], x[1]
    view = x[0, ...]
    view -= 9
    assert_array_equal(x, [-8, 4, 2])


def test_parts_can_be_assigned_and_broadcast_views_cannot(device):
    (z,) = on(device, np.array([1 + 1j, 2]))
    z.real += 1
    z.imag = 5
    with pytest.raises(ValueError, match="read-only"):
        dspk.broadcast_to(z, (2, 2))[0] = 9
    assert_array_equal(z, [2 + 5j, 3 + 5j])
