import numpy as np
import pytest
import scipy.fft

import dspk


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
@pytest.mark.parametrize(
    ("shape", "axes", "dtype"),
    [
        ((101,), None, np.float32),
        ((6, 35), None, np.complex128),
        ((3, 4, 1, 9), (0, -1, 0), np.float64),
        ((19, 35), None, np.int16),
        ((5, 7), 1, np.int32),
        ((5, 7), 0, np.int64),
        ((5, 7), None, np.uint8),
        ((5, 0), None, np.float32),
    ],
)
def test_shifts(check, rng, name, shape, axes, dtype):
    x = rng.integers(-100, 100, shape).astype(dtype)
    expected = getattr(scipy.fft, name)(x, axes)
    check(lambda x: getattr(dspk.fft, name)(x, axes), expected, x, dtype=dtype)


def test_fast_lengths():
    targets = [*range(300), *(7**power + 1 for power in range(3, 21))]
    for name in ("next_fast_len", "prev_fast_len"):
        ours, theirs = (getattr(module, name) for module in (dspk.fft, scipy.fft))
        for real in (False, True):
            assert [ours(n, real) for n in targets] == [
                theirs(n, real) for n in targets
            ]
        for target in (-1, 2**62):
            with pytest.raises(ValueError, match="target"):
                ours(target)


def test_frequencies_in_a_namespace():
    assert dspk.fft.fftfreq(4, 0.5, xp=np).tolist() == [0, 0.5, -1, -0.5]
    assert dspk.fft.rfftfreq(4, device="cpu").tolist() == [0, 0.25, 0.5]
