"""Runs a call through all its variants and plans, on awkwardly placed arrays."""

import functools
import os
from collections import defaultdict

import numpy as np

import dspk
from dspk import _native

LAYOUTS = ("dense", "transposed", "strided", "reversed")

# Elements around each array. A multiple of 64 keeps the dense ones aligned.
MARGIN = 256

# By device, the variants that audits have launched.
launched = defaultdict(set)


def relative_error(result, expected):
    """The largest difference over the largest magnitude that is expected.

    It is infinite if the two differ in where they have NaN or infinity.
    """
    result, expected = np.asarray(result), np.asarray(expected)
    assert result.shape == expected.shape
    if result.dtype.kind in "biu" and expected.dtype.kind in "biu":
        return 0.0 if np.array_equal(result, expected) else np.inf
    finite = np.isfinite(expected)
    if not np.array_equal(result[~finite], expected[~finite], equal_nan=True):
        return np.inf
    wanted = expected[finite].astype(np.result_type(expected, np.float64))
    worst = np.abs(result[finite] - wanted).max(initial=0)
    if worst == 0:
        return 0.0
    peak = np.abs(wanted).max()
    return float(worst / peak) if peak > 0 and np.isfinite(worst) else np.inf


def _geometry(shape, layout):
    """The strides and offset, in elements, and the length of the whole memory."""
    axes = list(range(len(shape)))
    strides, step = [0] * len(shape), 3 if layout == "strided" else 1
    for axis in axes if layout == "transposed" else reversed(axes):
        strides[axis] = step
        step *= max(shape[axis], 1)
        if layout == "strided":
            step += 1 + step % 2
    offset = MARGIN + (layout == "strided")
    if layout == "reversed":
        strides, offset = [-stride for stride in strides], MARGIN + step - 1
    return strides, offset, step + 2 * MARGIN + 1


class Placed:
    """An array on a device, with guards around it and between its elements."""

    def __init__(self, values, layout, device, written=False):
        values = np.asarray(values)
        strides, offset, length = _geometry(values.shape, layout)
        # NaN or -1, so that a result which reads a guard is wrong.
        self.before = np.full(length * values.itemsize, 0xFF, np.uint8)
        self.written = written
        self.select = lambda memory: np.ndarray(
            values.shape,
            values.dtype,
            memory,
            offset * values.itemsize,
            [stride * values.itemsize for stride in strides],
        )
        self.select(self.before)[...] = values
        # A guard with the bits of a fresh buffer would hide a copy from one.
        guards = np.ones_like(self.before)
        self.select(guards)[...] = 0
        self.before[:: values.itemsize][guards[:: values.itemsize] == 1] = 0xFE
        self.memory = dspk.empty(length, values.dtype, device)
        self.array = self.memory._strided(values.shape, strides, offset)
        self.reset()

    def reset(self):
        source = dspk.asarray(self.before.view(self.memory.dtype), device="cpu")
        self.memory._stream.copy(source, self.memory)

    def is_intact(self):
        after = self.memory.numpy().view(np.uint8).copy()
        if self.written:
            self.select(after)[...] = self.select(self.before)
        return np.array_equal(after, self.before)


@functools.cache
def _depth(device):
    """How many variants to try. lavapipe takes a second or two to compile each."""
    limit = os.environ.get("DSPK_TEST_SOFTWARE_VARIANTS")
    if limit and device != "cpu":
        (info,) = (info for info in dspk.devices() if info.name == device)
        if info.software:
            return int(limit)
    return 1 << 32


def _as_tuple(value):
    return tuple(value) if isinstance(value, tuple) else (value,)


def _to_host(value):
    return value.numpy() if isinstance(value, dspk.Array) else value


def _compare(results, expected, tolerance, dtype):
    if dtype is not None:
        types = _as_tuple(dtype)
        assert tuple(result.dtype for result in results[: len(types)]) == types
    if callable(expected):
        expected(*results)
        return 0.0
    errors = [
        relative_error(result, wanted)
        for result, wanted in zip(results, _as_tuple(expected), strict=True)
    ]
    assert max(errors) <= tolerance, f"relative errors {errors} exceed {tolerance}"
    return max(errors)


def check(
    device,
    call,
    expected,
    *arrays,
    tolerance=0.0,
    dtype=None,
    layouts=LAYOUTS,
    out=None,
):
    """Asserts that call(*arrays) gives `expected`; returns the worst error.

    The call gets dspk.Arrays in each of `layouts`, and is repeated until every
    eligible variant and plan has run. It must leave its inputs as they were.

    expected   an array, a tuple of them, or a function that gets the results as
               NumPy arrays and asserts what must hold
    tolerance  of relative_error; integers must always be equal
    dtype      of the result, or a tuple for the first few results
    out        the dtype of a guarded array to pass as out=
    """
    worst = 0.0
    for layout in layouts:
        placed = [Placed(array, layout, device) for array in arrays]
        inputs = [each.array for each in placed]
        options = {}
        if out is not None:
            size = np.size(expected) * np.dtype(out).itemsize
            poison = np.full(size, 0xFF, np.uint8).view(out).reshape(np.shape(expected))
            placed.append(Placed(poison, layout, device, written=True))
            options["out"] = placed[-1].array

        audit, more = _native.Audit(_depth(device)), True
        while more:
            if out is not None:
                placed[-1].reset()
            try:
                audit.begin_round()
                try:
                    results = _as_tuple(call(*inputs, **options))
                finally:
                    more = audit.end_round()
                results = tuple(map(_to_host, results))
                worst = max(worst, _compare(results, expected, tolerance, dtype))
                if out is not None:
                    _compare((options["out"].numpy(),), expected, tolerance, None)
                for index, each in enumerate(placed):
                    assert each.is_intact(), f"array {index} or its guards changed"
            except Exception as error:
                error.add_note(f"with {layout} arrays on {device}, after launching:")
                for kernel, variant in sorted(audit.launched):
                    error.add_note(f"  {kernel} {variant}")
                raise
            launched[device] |= audit.launched
    return worst
