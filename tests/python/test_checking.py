"""The checker itself must reach every variant, and notice each kind of fault."""

import numpy as np
import pytest

import checking
import dspk
from dspk import _native

pytestmark = pytest.mark.quick

X = np.arange(12, dtype=np.float32).reshape(3, 4)


def test_an_audit_reaches_every_variant_of_every_plan():
    z = dspk.zeros((100, 64), np.complex64, "cpu")
    audit, more, rounds = _native.Audit(), True, []
    while more:
        audit.begin_round()
        dspk.signal.moving_power(z, 5, axis=0)
        more = audit.end_round()
        rounds += audit.launched
    assert sorted(rounds) == sorted(audit.eligible)
    kernels = [kernel for kernel, _ in rounds]
    assert min(map(kernels.count, ["moving_power_direct", "moving_power_chunked"])) > 1


def test_a_shallow_audit_still_reaches_every_plan():
    z = dspk.zeros((100, 64), np.complex64, "cpu")
    audit, more, kernels = _native.Audit(1), True, []
    while more:
        audit.begin_round()
        dspk.signal.moving_power(z, 5, axis=0)
        more = audit.end_round()
        kernels += [kernel for kernel, _ in audit.launched]
    assert sorted(kernels) == ["moving_power_chunked", "moving_power_direct"]


def test_unwritten_memory_is_noticed(check, device):
    dspk.zeros(X.shape, X.dtype, device)
    with pytest.raises(AssertionError, match="inf"):
        check(lambda: dspk.empty(X.shape, X.dtype, device), 0 * X, tolerance=1e-6)


def test_a_write_to_an_input_is_noticed(check):
    def clear(x):
        copy = x.copy()
        x._stream.zero(x[0])
        return copy

    with pytest.raises(AssertionError, match="array 0 or its guards"):
        check(clear, X, X)


def test_a_write_between_the_outputs_is_noticed(check):
    def spill(x, out):
        x._stream.zero(out._strided([1], [1], 1))
        x._stream.copy(x, out)
        return out

    with pytest.raises(AssertionError, match="array 1 or its guards"):
        check(spill, X, X, out=X.dtype, layouts=["strided"])


@pytest.mark.parametrize(
    ("result", "expected", "error"),
    [
        ([1.0, 4.5], [1.0, 4.0], 0.125),
        ([np.nan, 1.0], [np.nan, 1.0], 0),
        ([np.nan, 1.0], [0.0, 1.0], np.inf),
        ([0.0, 1.0], [np.inf, 1.0], np.inf),
        ([1e-30], [0.0], np.inf),
        ([1 << 60], [(1 << 60) + 1], np.inf),
    ],
)
def test_relative_error(result, expected, error):
    assert checking.relative_error(result, expected) == error
