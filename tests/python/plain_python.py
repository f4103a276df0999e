"""Runs a kernel's function as ordinary Python, in float64 and exact integers."""

import cmath
import functools
import itertools
import math
import types

import numpy as np

import dspk
from dspk import lang


class Elements:
    """An array whose elements read as Python's own numbers."""

    def __init__(self, array, edge=""):
        self.array, self.edge = array, edge

    def __getattr__(self, name):
        if name in ("zero", "clamp", "drop", "live"):
            return Elements(self.array, name)
        return getattr(self.array, name)

    def __len__(self):
        return len(self.array)

    def _outside(self, key):
        pairs = zip(np.atleast_1d(key), self.array.shape, strict=True)
        return not all(0 <= i < n for i, n in pairs)

    def __getitem__(self, key):
        if self.edge == "clamp":
            key = tuple(np.clip(np.atleast_1d(key), 0, np.subtract(self.shape, 1)))
        elif self.edge and self._outside(key):
            return self.array.dtype.type(0).item()
        found = self.array[key]
        if np.ndim(found):
            return Elements(found)
        return found if found.dtype.char in "IL" else found.item()

    def __setitem__(self, key, value):
        if not (self.edge and self._outside(key)):
            self.array[key] = value


def _parallel(*counts):
    ranges = [each if isinstance(each, range) else range(each) for each in counts]
    return ranges[0] if len(ranges) == 1 else itertools.product(*ranges)


def _reduce(fold, terms):
    terms = [*terms]
    if hasattr(fold, "dspk_fold"):
        step = lambda a, b: fold(*a, *np.atleast_1d(b))  # noqa: E731
        first = fold.dspk_fold[0]
        return functools.reduce(lambda a, b: np.atleast_1d(step(a, b)), terms, first)
    is_tuple = isinstance(terms[0], tuple)
    return tuple(map(fold, zip(*terms, strict=True))) if is_tuple else fold(terms)


def _select(pick):
    return lambda terms: pick(((v, i) for i, v in enumerate(terms)), key=lambda p: p[0])


_WORDS = {
    lang.parallel: _parallel,
    lang.unrolled: lambda steps: steps,
    lang.scratch: lambda shape, dtype=float: Elements(np.zeros(shape, dtype)),
    lang.reduce: _reduce,
    lang.argmin: _select(min),
    lang.argmax: _select(max),
    lang.real: float,
    lang.index: int,
    lang.cis: lambda angle: cmath.exp(1j * angle),
    lang.norm: lambda z: abs(z) ** 2,
    lang.rsqrt: lambda v: 1 / math.sqrt(v),
}


def as_python(function):
    """A copy of the function, whose module has the words as ordinary functions."""
    names = dict(function.__globals__)

    def copy(each):
        code, defaults, cells = each.__code__, each.__defaults__, each.__closure__
        return types.FunctionType(code, names, None, defaults, cells)

    for name, value in names.items():
        if value is dspk:
            names[name] = types.SimpleNamespace(
                **{word.__name__: plain for word, plain in _WORDS.items()}
            )
        elif isinstance(value, types.FunctionType):
            is_own = value.__globals__ is function.__globals__ and not vars(value)
            names[name] = copy(value) if is_own else _WORDS.get(value, value)
    return copy(function)


def _wide(array):
    return array.astype({"f": float, "c": complex}.get(array.dtype.kind, array.dtype))


def agrees(kernel, *arguments, device="cpu", tolerance=1e-4, **named):
    """Asserts that the kernel does what its function does, and returns its outputs."""
    parameters = kernel.__wrapped__.__annotations__
    inputs = [n for n, kind in parameters.items() if not isinstance(kind, lang.Out)]
    given = dict(zip(inputs, arguments, strict=False)) | named
    before = {n: _wide(v) for n, v in given.items() if isinstance(v, np.ndarray)}
    result = kernel(*arguments, device=device, **named)
    outputs = [n for n, kind in parameters.items() if isinstance(kind, lang.Out)]
    made = result if isinstance(result, tuple) else [result] * len(outputs)
    after = given | {n: np.asarray(v) for n, v in zip(outputs, made, strict=True)}
    arrays = {n: _wide(np.zeros_like(after[n])) for n in outputs} | before
    numbers = {n: v for n, v in given.items() if n not in arrays and n in parameters}
    as_python(kernel.__wrapped__)(
        **{n: Elements(v) for n, v in arrays.items()}, **numbers
    )
    for name, expected in arrays.items():
        if expected.dtype.kind in "fc":
            finite = np.where(np.isfinite(expected), abs(expected), 0)
            scale = finite.max(axis=0, initial=0) if expected.ndim else finite
            scale = np.where(scale > 0, scale, 1)
            with np.errstate(invalid="ignore"):
                np.testing.assert_allclose(
                    after[name] / scale, expected / scale, 0, tolerance, err_msg=name
                )
        else:
            np.testing.assert_array_equal(after[name], expected, err_msg=name)
    return result
