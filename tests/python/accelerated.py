"""Comparing a call under dspk.accel with the same call without it."""

import contextlib
import warnings

import numpy as np

from dspk import accel


@contextlib.contextmanager
def installed(**options):
    accel.install(**{"device": "cpu", "when": "always"} | options)
    try:
        with accel.profile() as profile:
            yield profile
    finally:
        accel.uninstall()


def outcome(call):
    """What a script sees: the result or the exception, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call()
        except Exception as error:
            result = error
    return result, [(each.category, str(each.message)) for each in caught]


def assert_same(got, expected, looseness=1, where="result"):
    """In type, dtype, shape and order in memory; and in value, up to rounding."""
    assert type(got) is type(expected), f"{where}: {got!r:.99} for {expected!r:.99}"
    if isinstance(expected, Exception):
        assert str(got) == str(expected), (got, expected)
    elif hasattr(expected, "get_params"):
        assert_same(vars(got), vars(expected), looseness, where)
    elif isinstance(expected, dict):
        # KMeans uses _tol only during a fit.
        assert got.keys() - {"_tol"} == expected.keys() - {"_tol"}, where
        for name in expected.keys() - {"_tol", "_tree", "random_state"}:
            assert_same(got[name], expected[name], looseness, name)
    elif isinstance(expected, tuple | list):
        for ours, theirs in zip(got, expected, strict=True):
            assert_same(ours, theirs, looseness, where)
    elif hasattr(expected, "toarray"):
        assert_same(vars(got), vars(expected), looseness, where)
    elif hasattr(expected, "to_numpy"):
        assert all(a.equals(b) for a, b in zip(got.axes, expected.axes, strict=True))
        assert_same(got.to_numpy(), expected.to_numpy(), looseness, where)
    elif isinstance(expected, np.ndarray | np.number | float):
        assert_same_array(np.asarray(got), np.asarray(expected), looseness, where)
    else:
        assert got == expected, where


def assert_same_array(got, expected, looseness, where):
    where += f": {got.dtype} {got.strides} for {expected.dtype} {expected.strides}"
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), where
    assert got.flags.writeable >= expected.flags.writeable, where
    assert got.flags.c_contiguous >= expected.flags.c_contiguous, where
    assert got.flags.f_contiguous >= expected.flags.f_contiguous, where
    if expected.dtype.names:
        for name in expected.dtype.names:
            assert_same_array(got[name], expected[name], looseness, name)
        return
    if expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, expected, where)
        return
    finite = expected[np.isfinite(expected)].astype(np.clongdouble)
    peak = np.abs(finite).max(initial=0)
    share = 1e-4 if expected.dtype.char in "fF" else 1e-11
    np.testing.assert_allclose(
        got, expected, 0, float(share * looseness * peak), True, where
    )


def compare(call, *, in_dspk=True, why=None, looseness=1, **options):
    """`in_dspk` says whether dspk must do any of it, or is None if either will do."""
    expected, expected_warnings = outcome(call)
    with installed(**options) as profile:
        got, got_warnings = outcome(call)
    assert got_warnings == expected_warnings, (got_warnings, expected_warnings)
    assert_same(got, expected, looseness)
    used = any(entry.device for entry in profile.entries)
    assert in_dspk in (None, used), str(profile)
    assert why is None or any(why in entry.why for entry in profile.entries), str(
        profile
    )
    return got
