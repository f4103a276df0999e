import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import dspk
from checking import relative_error

STATISTICS = {
    "mean": np.mean,
    "rms": lambda windows, axis: np.sqrt(np.mean(windows**2, axis)),
    "min": np.min,
    "max": np.max,
    "median": np.median,
}


def expected(name, x, window, axis=0):
    with np.errstate(invalid="ignore"):
        windows = sliding_window_view(x.astype(np.float64), window, axis)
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
        lambda y: np.testing.assert_allclose(y, wanted, rtol=1e-6),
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
