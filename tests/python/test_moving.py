import numpy as np
import pytest
import scipy.ndimage
import scipy.signal
from numpy.lib.stride_tricks import sliding_window_view

import dspk
from checking import relative_error

STATISTICS = {
    "mean": np.mean,
    "rms": lambda windows, axis: np.sqrt(np.mean(abs(windows) ** 2, axis)),
    "sum": np.sum,
    "var": np.var,
    "std": np.std,
    "min": np.min,
    "max": np.max,
    "median": np.median,
}

FOLDS = ["rms", "min", "std"]


def expected(name, x, window, axis=0):
    with np.errstate(invalid="ignore"):
        windows = sliding_window_view(x.astype(np.result_type(x, float)), window, axis)
        return STATISTICS[name](windows, -1)


def moving(name, *arguments, **options):
    return getattr(dspk.signal, f"moving_{name}")(*arguments, **options)


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize("window", [5, 38])
def test_statistics(check, rng, name, window):
    x = rng.normal(size=(403, 11)).astype(np.float32)
    check(
        lambda x: moving(name, x, window, axis=0),
        expected(name, x, window),
        x,
        tolerance=0 if name in ("min", "max") else 1e-6,
        dtype=np.float32,
    )


@pytest.mark.parametrize("name", STATISTICS)
def test_a_wild_sample_affects_only_its_windows(check, rng, name):
    x = rng.uniform(1, 2, (3, 300)).astype(np.float32)
    x[0, 50], x[1, 99], x[1, 200:202], x[2, 7], x[2, 100:140] = (
        1e15,
        np.inf,
        np.nan,
        -np.inf,
        np.inf,
    )
    wanted = expected(name, x, 17, 1)
    check(
        lambda x: moving(name, x, 17),
        lambda y: np.testing.assert_allclose(y, wanted, rtol=2e-6),
        x,
        layouts=["dense", "transposed"],
    )


@pytest.mark.parametrize("name", STATISTICS)
def test_windows_of_any_length_and_counts(rng, name):
    x = rng.integers(-4, 4, (2, 61, 3), np.int16)
    for window in (1, 2, 3, 30, 31, 60, 61):
        result = moving(name, x, window, 1, device="cpu")
        assert result.dtype == np.float64
        assert relative_error(result, expected(name, x, window, 1)) < 1e-14
    assert moving(name, x, 62, 1, device="cpu").shape == (2, 0, 3)
    with pytest.raises(ValueError, match="at least 1"):
        moving(name, x, 0)


def same_as(wanted, rtol):
    return lambda y: np.testing.assert_allclose(y, wanted, rtol=rtol)


@pytest.mark.parametrize("name", FOLDS)
@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize("window", [16, 95, 431, 2303])
def test_few_channels(check, rng, name, channels, window):
    """Each window is judged on its own, beside a step, a spike and a NaN."""
    x = rng.uniform(1, 2, (window + 3100 // channels, channels)).astype(np.float32)
    x[-40:] += 3e4
    x[17, 0], x[-9, -1] = -1e15, np.nan
    wanted = same_as(expected(name, x, window), 1e-5)
    check(lambda x: moving(name, x, window, 0), wanted, x, layouts=["dense"])


@pytest.mark.parametrize("name", FOLDS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_window_length(device, rng, name, dtype):
    """Chunks, tiles and levels of totals all begin and end somewhere among these."""
    tolerance = 1e-5 if dtype is np.float32 else 1e-12
    for window in np.unique(np.geomspace(2, 60_000, 70).astype(int)):
        outputs, channels = rng.integers(1, 4000), rng.choice([1, 2, 3, 4, 19])
        x = rng.normal(size=(window + outputs - 1, channels)).astype(dtype)
        x = np.asarray(x, order=rng.choice(["C", "F"]))
        some = np.append(rng.integers(outputs, size=12), [0, outputs - 1])
        wanted = [expected(name, x[t : t + window], window)[0] for t in some]
        y = moving(name, x, window, 0, device=device)
        assert relative_error(y[some], wanted) < tolerance, (window, x.shape)


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e6), (np.float64, 1e13)])
@pytest.mark.parametrize("shape", [(1,), (5,)])
@pytest.mark.parametrize("window", [3, 100, 9001])
def test_an_offset_and_a_drift_cost_no_digits(
    device, rng, dtype, offset, shape, window
):
    x = rng.normal(size=(window + 100, *shape))
    x = (x + offset + 1e-3 * np.arange(len(x))[:, None]).astype(dtype)
    x[window // 2] += 1000
    wanted = expected("var", x.astype(float) - offset, window) * window / (window - 1)
    y = dspk.signal.moving_var(x, window, 0, ddof=1, device=device)
    np.testing.assert_allclose(y, wanted, rtol=2e-5 if dtype is np.float32 else 1e-12)
    constant = np.full_like(x, offset / 3)
    assert not dspk.signal.moving_std(constant, window, 0, device=device).any()


@pytest.mark.parametrize("name", ["mean", "sum", "rms", "var", "std"])
@pytest.mark.parametrize("window", [4, 70])
def test_complex_samples(check, rng, name, window):
    z = (rng.normal(size=(200, 3)) + 1j * rng.normal(2, size=(200, 3))).astype("F")
    check(
        lambda z: moving(name, z, window, 0),
        expected(name, z, window),
        z,
        tolerance=2e-6,
        dtype=np.complex64 if name in ("mean", "sum") else np.float32,
    )


@pytest.mark.parametrize("window", [2, 301, 600])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_medians_by_every_plan(check, rng, window, dtype):
    """Ties, and a median that leaps across ranks that its window does not hold."""
    t = np.arange(window + 4300)
    x = np.stack([rng.normal(size=t.size), t % 2 * np.where(t < 2000, 9, 1), -t], 1)
    x = (x - [0, 0.5, 0]).astype(dtype)
    x[[40, 3000, 3001, 4000], 0] = np.nan, np.inf, -0.0, -np.inf
    wanted = np.median(sliding_window_view(x, window, 0), -1)
    check(lambda x: moving("median", x, window, 0), wanted, x, layouts=["dense"])


def test_medians_of_many_channels_and_of_long_windows(check, device, rng):
    x = rng.integers(-99, 99, (50, 70)).astype(np.float32)
    check(lambda x: moving("median", x, 9, 0), expected("median", x, 9), x)
    x = rng.normal(size=300_000).cumsum()
    wanted = scipy.ndimage.median_filter(x, 50_001)[25_000:-25_000]
    assert np.array_equal(moving("median", x, 50_001, device=device), wanted)


@pytest.mark.parametrize(
    ("shape", "size"),
    [((301,), 31), ((23, 37), 3), ((23, 37), (1, 7)), ((5, 19, 4), (3, 5, 3))],
)
def test_medfilt(check, rng, shape, size):
    x = rng.normal(1, size=shape).astype(np.float32)
    wanted = scipy.signal.medfilt(x, size)
    check(lambda x: dspk.signal.medfilt(x, size), wanted, x, dtype=np.float32)


@pytest.mark.parametrize("dtype", "bBhHiIlL")
def test_medfilt_keeps_integers(check, rng, dtype):
    limits = np.iinfo(dtype)
    x = rng.integers(max(limits.min, -(2**53)), min(limits.max, 2**53), (9, 11), dtype)
    wanted = np.sort(sliding_window_view(np.pad(x, 1), (3, 3)).reshape(9, 11, 9))[
        ..., 4
    ]
    check(dspk.signal.medfilt2d, wanted, x, dtype=x.dtype, layouts=["dense", "strided"])


def test_medfilt_of_nan_and_of_too_little():
    y = dspk.signal.medfilt([1, 2, np.nan, 4, 5, 6])
    np.testing.assert_array_equal(y, [1, np.nan, np.nan, np.nan, 5, 5])
    with pytest.warns(UserWarning, match="zero-padded"):
        assert dspk.signal.medfilt([3, 4], 5).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: moving("var", np.ones(9), 3, ddof=3), ValueError, "ddof"),
        (lambda: moving("max", np.ones(9, complex), 3), NotImplementedError, "real"),
        (lambda: dspk.signal.medfilt(np.ones(9), 4), ValueError, "odd"),
        (lambda: dspk.signal.medfilt(np.ones(9), -3), ValueError, "positive"),
        (lambda: dspk.signal.medfilt(np.ones(9), (3, 3)), ValueError, "each axis"),
        (lambda: dspk.signal.medfilt(np.ones(9, bool)), ValueError, "not supported"),
        (lambda: dspk.signal.medfilt([1, 2**53 + 1, 3]), ValueError, "beyond"),
        (lambda: dspk.signal.medfilt2d(np.ones(9)), ValueError, "matrix"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()
