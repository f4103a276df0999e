"""Computing element by element, converting arrays and joining them."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

import dspk
from row import Peer, cupy, torch

from ..case import Arguments, Case, dspk_call, generates
from ..draw import COMPLEXES, FLOATS, REALS, Draw
from ..libraries import by_numpy, by_torch
from ..operand import Operand, given

# The reference would take int16 as floats.
INTEGERS = ("int32", "int64")
ORDERED = (*FLOATS, *FLOATS, *INTEGERS)
INEXACT = (*FLOATS, *FLOATS, *COMPLEXES)
NUMBERS = (*ORDERED, *COMPLEXES)

# The calls, by their types and the range of their values. None is normal noise.
Domain = tuple[Sequence[str], tuple[float, float] | None]
UNARY: dict[str, Domain] = {
    "abs negative positive square": (NUMBERS, None),
    "asinh cos cosh exp expm1 isfinite isinf isnan sin sinh": (INEXACT, (-4, 4)),
    "acos asin atan atanh tan tanh": (INEXACT, (-0.9, 0.9)),
    "acosh log log10 log1p log2 reciprocal sqrt": (INEXACT, (1.5, 100)),
    "ceil floor round sign signbit trunc": (FLOATS, None),
    "conj": (COMPLEXES, None),
    "bitwise_invert": (INTEGERS, None),
    "logical_not": (("bool",), (0, 2)),
}
BINARY: dict[str, Domain] = {
    "add multiply subtract equal not_equal": (NUMBERS, None),
    "greater greater_equal less less_equal maximum minimum": (ORDERED, None),
    "atan2 copysign hypot logaddexp nextafter": (FLOATS, None),
    "divide pow": (INEXACT, (0.5, 3)),
    "floor_divide remainder": (ORDERED, (1, 100)),
    "bitwise_and bitwise_or bitwise_xor": (INTEGERS, None),
    "bitwise_left_shift bitwise_right_shift": (INTEGERS, (0, 16)),
    "logical_and logical_or logical_xor": (("bool",), (0, 2)),
}
DOMAINS = {
    name: domain for names, domain in (UNARY | BINARY).items() for name in names.split()
}
IN_TORCH = {
    "bitwise_invert": "bitwise_not",
    "conj": "conj_physical",
    "equal": "eq",
    "positive": "clone",
}


def _within(draw: Draw, x: Operand, bounds: tuple[float, float] | None) -> Operand:
    x = replace(x, axis=None)
    if bounds is None:
        return x
    # Sixteenths, whose quotients round down alike in either precision.
    low, high = (round(16 * bound) for bound in bounds)
    values = draw.rng.integers(low, high, x.shape, np.int16) / np.float32(16)
    if x.dtype.kind == "c":
        values = values + 0.5j * np.flip(values)
    return given((values >= 1 if x.dtype == bool else values).astype(x.dtype), x.layout)


def _draw_partner(draw: Draw, x: Operand, bounds: tuple[float, float] | None) -> Any:
    """An array in the same form, in another layout or to broadcast; or a number."""
    kind = draw.choice(("same", "same", "layout", "broadcast", "broadcast", "number"))
    if kind == "number" and x.dtype != bool:
        return 3 if x.dtype.kind == "i" else 1.75
    y = draw.noise(x.shape, x.dtype)
    if kind == "broadcast":
        y = y.resized(int(draw.rng.integers(len(x.shape))), 1)
    else:
        y = replace(y, layout=x.layout if kind == "same" else draw.layout(len(x.shape)))
    return _within(draw, y, bounds)


def _case(name: str, arguments: Arguments) -> Case:
    def peer(
        kind: Literal["numpy", "cupy", "torch"], title: str, library: Any, known: str
    ) -> Peer:
        # The function is found before the clock starts.
        return Peer(
            kind,
            f"{title} {name}",
            operator.call,
            lambda *inputs: (arguments.bind(getattr(library, known)), *inputs),
        )

    # CuPy has only the names from before the standard.
    peers = [
        peer("numpy", "NumPy", np, name),
        peer("cupy", "CuPy", cupy, getattr(np, name).__name__),
    ]
    # Some of PyTorch's functions take no numbers.
    if len(arguments.inputs) == len(arguments.positional):
        peers.append(peer("torch", "PyTorch", torch, IN_TORCH.get(name, name)))
    return Case(
        text=str(arguments),
        inputs=arguments.inputs,
        call=arguments.bind(dspk_call(name)),
        reference=arguments.bind(getattr(np, name)),
        peers=peers,
    )


@generates("elementwise", *" ".join(UNARY).split())
def unary(draw: Draw, name: str) -> Case:
    types, bounds = DOMAINS[name]
    return _case(name, Arguments(_within(draw, draw.signal(types), bounds)))


@generates("elementwise", *" ".join(BINARY).split())
def binary(draw: Draw, name: str) -> Case:
    types, bounds = DOMAINS[name]
    x = _within(draw, draw.signal(types), bounds)
    return _case(name, Arguments(x, _draw_partner(draw, x, bounds)))


@generates("elementwise", "where")
def where(draw: Draw, name: str) -> Case:
    x = _within(draw, draw.signal(NUMBERS), None)
    mask = given(draw.rng.random(x.shape, np.float32) < draw.scale(1e-2, 0.5), x.layout)
    return _case(name, Arguments(mask, x, _draw_partner(draw, x, None)))


@generates("elementwise", "clip")
def clip(draw: Draw, name: str) -> Case:
    return _case(name, Arguments(_within(draw, draw.signal(ORDERED), None), -1, 2))


@generates("elementwise", "any", "all")
def truth(draw: Draw, name: str) -> Case:
    x = draw.signal(("bool",), ndims=(2, 3))
    # Few elements decide, so that a peer cannot stop at once.
    rare = draw.rng.random(x.shape, np.float32) < 1 / x.length
    return _case(
        name, Arguments(given(rare if name == "any" else ~rare, x.layout), x.time)
    )


@generates("elementwise", "astype")
def astype(draw: Draw, name: str) -> Case:
    x = _within(draw, draw.signal(REALS), None)
    dtype = draw.choice([t for t in (*FLOATS, "int32", "complex128") if t != x.dtype])
    return Case(
        text=f"{x}, {dtype}",
        inputs=[x],
        call=lambda a: dspk.astype(a, dtype),
        reference=lambda a: a.astype(dtype),
        peers=[
            *by_numpy(name, lambda xp, a: a.astype(dtype)),
            by_torch("to", lambda a: a.to(getattr(torch, dtype))),
        ],
    )


@generates("elementwise", "concat", "concatenate", "stack")
def join(draw: Draw, name: str) -> Case:
    count = draw.between(2, 8)
    draw.elements = max(draw.elements // count, 64)
    x = _within(draw, draw.signal(), None)
    axis = int(draw.rng.integers(len(x.shape) + (name == "stack")))
    known, call = getattr(np, name).__name__, dspk_call(name)
    return Case(
        text=f"{count} of {x}, {axis}",
        inputs=[draw.like(x) for _ in range(count)],
        call=lambda *parts: call(parts, axis),
        reference=lambda *parts: getattr(np, name)(parts, axis),
        peers=[
            *by_numpy(name, lambda xp, *parts: getattr(xp, known)(parts, axis)),
            by_torch(name, lambda *parts: getattr(torch, name)(parts, axis)),
        ],
    )
