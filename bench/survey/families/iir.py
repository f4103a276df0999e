"""Recursive filters, and the removal of trends."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.signal

import dspk
from row import Peer

from ..case import Arguments, Case, generates
from ..draw import Draw
from ..libraries import SCIPY, Library, both, floats, mirrored
from ..operand import Operand, given
from .convolution import lfilter_fir

# Longer than any of these filters' padding.
LEAST_SAMPLES = 128
# SciPy's recurrences lose this much at the lowest cutoffs, even in float64.
TOLERANCE = 1e-6


def _design(
    draw: Draw, x: Operand, most_order: int, lowest: float, output: str
) -> tuple[Any, str]:
    """A filter whose lowest edge has a few periods in the signal."""
    order = draw.between(1, most_order)
    kind = draw.choice(("lowpass", "highpass", "bandpass", "bandpass", "bandstop"))
    edges = [draw.scale(max(lowest, 8 / x.length), 0.4)]
    if kind.startswith("band"):
        edges.append(draw.scale(2 * edges[0], 0.9))
        order = order if output == "sos" else -(-order // 2)
    text = f"{kind} of order {order} at {', '.join(f'{edge:.2g}' for edge in edges)}"
    return scipy.signal.butter(order, np.squeeze(edges), kind, output=output), text


def _in_single(function: str, x: Operand) -> list[Peer]:
    """Rounded coefficients are faster, and count where they are accurate enough."""
    if x.dtype.char not in "fF":
        return []

    def call(library: Library, *inputs: Any) -> Any:
        return getattr(library.signal, function)(*inputs, axis=x.time)

    def rounded(*inputs: Any) -> list[Any]:
        return [*(c.astype("f") for c in inputs[:-1]), inputs[-1]]

    peers = both(f"{function} in float32", call)
    return [replace(peer, prepare=rounded) for peer in peers]


def _case(name: str, x: Operand, coefficients: Any, design: str) -> Case:
    operands = [given(c, on_host=True) for c in coefficients]
    case = mirrored(
        name,
        Arguments(*operands, x, axis=x.time),
        peers=_in_single(name.removeprefix("signal."), x),
        channels=x.channels,
        double_tolerance=TOLERANCE,
    )
    return replace(case, text=f"{x}, axis={x.time}, {design}")


@generates("signal", "signal.sosfilt", "signal.sosfiltfilt")
def cascade(draw: Draw, name: str) -> Case:
    x = draw.signal(least=LEAST_SAMPLES)
    sos, design = _design(draw, x, 10, 1e-4, "sos")
    return _case(name, x, [sos], design)


@generates("signal", "signal.IirFilter")
def iir_filter(draw: Draw, name: str) -> Case:
    x = draw.signal(least=LEAST_SAMPLES)
    sos, design = _design(draw, x, 10, 1e-4, "sos")
    return replace(
        _case("signal.sosfilt", x, [sos], design),
        call=lambda sos, samples: dspk.signal.IirFilter(sos, x.time)(samples),
    )


@generates("signal", "signal.lfilter", "signal.filtfilt")
def transfer_function(draw: Draw, name: str) -> Case:
    if name == "signal.lfilter" and draw.chance(0.4):
        return lfilter_fir(draw, name)
    x = draw.signal(least=LEAST_SAMPLES)
    # Beyond these, a quotient of polynomials no longer holds the filter.
    return _case(name, x, *_design(draw, x, 6, 0.03, "ba"))


@generates("signal", "signal.detrend")
def detrend(draw: Draw, name: str) -> Case:
    x, kind = draw.signal(offset=3), draw.choice(("linear", "constant"))
    axis = x.time

    def by_projection(library: Library, x: Any) -> Any:
        x = floats(x)
        y = x - x.mean(axis, keepdims=True)
        if kind == "constant":
            return y
        shape = [-1 if a == axis else 1 for a in range(x.ndim)]
        t = library.xp.linspace(-1, 1, x.shape[axis], dtype=x.real.dtype).reshape(shape)
        return y - t * ((y * t).sum(axis, keepdims=True) / (t * t).sum())

    return mirrored(
        name,
        Arguments(x, axis, kind),
        reference=functools.partial(by_projection, SCIPY),
        peers=both("projection", by_projection),
        channels=x.channels,
    )
