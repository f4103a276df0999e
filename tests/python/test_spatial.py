import numpy as np
import pytest

import dspk
from checking import relative_error
from signals import noise

BOTH = ["dense", "transposed"]
STATISTICS = {
    "average": lambda x: x.mean(1),
    "median": lambda x: np.median(x, 1),
    "lower_median": lambda x: np.quantile(x, 0.5, 1, method="lower"),
}
GROUPS = {
    "one": None,
    "together": [7] * 8 + [2] + [5] * 13,
    "scattered": list("abc" * 7 + "a"),
}


def referenced(x, statistic, groups):
    x, labels = x.astype(np.float64), np.array(groups or [0] * x.shape[1])
    for label in set(labels):
        x[:, labels == label] -= STATISTICS[statistic](x[:, labels == label])[:, None]
    return x


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("groups", GROUPS.values(), ids=GROUPS)
def test_common_reference(check, rng, statistic, groups):
    x = (rng.normal(size=(67, 22)) + 2).astype(np.float32)
    check(
        lambda x: dspk.signal.common_reference(x, statistic, axis=0, groups=groups),
        referenced(x, statistic, groups),
        x,
        tolerance=1e-6,
        dtype=np.float32,
        layouts=[*BOTH, "strided"],
    )


@pytest.mark.parametrize("statistic", STATISTICS)
@pytest.mark.parametrize("shape", [(385, 9), (1, 3), (2000, 2), (4, 0)])
def test_reference_of_counts_in_float64(rng, statistic, shape):
    x = rng.integers(32700, 32800, shape).astype(np.uint16)
    result = dspk.signal.common_reference(x, statistic, device="cpu")
    assert result.dtype == np.float64
    assert relative_error(result, referenced(x.T, statistic, None).T) < 1e-12


@pytest.mark.parametrize("axis", [0, 1])
def test_spatial_filter(device, rng, axis):
    x, weights = rng.integers(-99, 99, (70, 9), np.int16), rng.normal(size=(4, 9))
    given = np.ascontiguousarray(np.moveaxis(x, 0, axis))
    result = dspk.signal.spatial_filter(given, weights, axis, dtype="f", device=device)
    assert relative_error(np.moveaxis(result, axis, 0), x @ weights.T) < 1e-6


def test_a_channel_alone_in_its_group_is_warned_of(capfd):
    x = np.arange(24.0).reshape(3, 8)
    dspk.signal.common_reference(x, groups=[4, 4, 4], device="cpu")
    assert not capfd.readouterr().err
    dspk.signal.common_reference(x, groups=[4, 7, 4], device="cpu")
    assert "channel 1 is alone in its group" in capfd.readouterr().err
    dspk.signal.common_reference(x[:1], device="cpu")
    assert "channel 0 is alone in its group" in capfd.readouterr().err


def test_bad_arguments():
    x = np.ones((3, 8))
    for call, message in [
        (lambda: dspk.signal.common_reference(x, groups=[0, 1]), "3 channels"),
        (lambda: dspk.signal.common_reference(x, "mode"), "must be one of"),
        (lambda: dspk.signal.common_reference(x[0]), "must be a matrix"),
        (lambda: dspk.signal.spatial_filter(x, np.eye(8)), "each of the 3 channels"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("types", ["Ff", "fF", "DD"])
def test_complex_spatial_filter(check, rng, types):
    x, weights = noise(rng, (7, 131), types[0]), noise(rng, (3, 7), types[1])
    check(
        dspk.signal.spatial_filter,
        weights.astype(complex) @ x,
        x,
        weights,
        tolerance=1e-14 if "D" in types else 1e-6,
        dtype=np.result_type(x, weights),
    )


def test_complex_average_reference(check, rng):
    x = rng.normal(size=(6, 262)).astype(np.float32).view(np.complex64)
    pairs = x.astype(complex).reshape(3, 2, -1)
    check(
        lambda x: dspk.signal.common_reference(x, "average", groups=[0, 1] * 3),
        (pairs - pairs.mean(0)).reshape(x.shape),
        x,
        tolerance=1e-6,
        dtype=np.complex64,
    )
    with pytest.raises(NotImplementedError, match="real"):
        dspk.signal.common_reference(x, "median")
