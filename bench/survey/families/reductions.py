"""Reductions, scans and histograms."""

from dataclasses import replace
from typing import Any

import numpy as np

from row import Peer, torch

from ..case import Arguments, Case, generates
from ..draw import REALS, Draw
from ..libraries import bottleneck, by_torch, floats, mirrored
from ..operand import Operand, given

# In standard deviations. It keeps a channel's one result away from zero.
OFFSET = 8
# The spread of fewer samples may be a tiny remainder, and is judged with the others.
LEAST_JUDGED_ALONE = 16


def draw_reduction(draw: Draw) -> tuple[Operand, int | None, dict[str, Any]]:
    """An array, the axis to reduce, and the fields of a Case that follow from them."""
    x = draw.signal(REALS, offset=OFFSET)
    across = int(draw.rng.integers(len(x.shape)))
    axis = draw.choice((x.time, x.time, across, across, None))
    if axis is None or x.shape[axis] < LEAST_JUDGED_ALONE:
        return x, axis, {}
    kept = [a for a in range(len(x.shape)) if a != axis]
    return x, axis, {"channels": kept, "result_channels": range(len(kept))}


# PyTorch's form of each. That of None reduces every axis.
_IN_TORCH = {
    "sum": lambda x, axis: x.sum(axis),
    "mean": lambda x, axis: floats(x).mean(axis),
    "var": lambda x, axis: floats(x).var(axis, correction=0),
    "std": lambda x, axis: floats(x).std(axis, correction=0),
    "min": lambda x, axis: x.min() if axis is None else x.amin(axis),
    "max": lambda x, axis: x.max() if axis is None else x.amax(axis),
    "argmin": lambda x, axis: x.argmin(axis),
    "argmax": lambda x, axis: x.argmax(axis),
}


@generates("reductions", *_IN_TORCH)
def reduction(draw: Draw, name: str) -> Case:
    x, axis, rest = draw_reduction(draw)
    peers = [
        by_torch(name, lambda a: _IN_TORCH[name](a, axis)),
        Peer(
            "numpy", "bottleneck", lambda a: getattr(bottleneck, f"nan{name}")(a, axis)
        ),
    ]
    return mirrored(name, Arguments(x, axis=axis), peers=peers, **rest)


@generates("reductions", "cumsum")
def cumsum(draw: Draw, name: str) -> Case:
    x = draw.signal(REALS)
    return mirrored(
        name,
        Arguments(x, axis=x.time),
        peers=[by_torch(name, lambda a: a.cumsum(x.time))],
        channels=x.channels,
    )


@generates("reductions", "histogram")
def histogram(draw: Draw, name: str) -> Case:
    x, bins = replace(draw.signal(REALS), axis=None), draw.between(10, 10**4)
    # Edges that every type holds exactly, so that rounding moves no element.
    width = 2.0 ** np.round(np.log2((8000 if x.dtype.kind == "i" else 8) / bins))
    ends = float(-(bins // 2) * width), float((bins - bins // 2) * width)

    def by_histc(a: Any) -> Any:
        return torch.histc(floats(a), bins, *ends)

    return mirrored(
        name,
        Arguments(x, bins, ends),
        pick=lambda result: result[0],
        peers=[by_torch("histc", by_histc, same_result=False)],
    )


def draw_keys(draw: Draw) -> tuple[Operand, int]:
    """Integers, and the count of the groups that they name."""
    groups = draw.between(2, min(10**6, draw.elements))
    dtype = draw.choice((np.int32, np.int64))
    keys = draw.rng.integers(groups, size=draw.length_near(draw.elements), dtype=dtype)
    return given(keys, draw.layout(1)), groups


@generates("reductions", "bincount")
def bincount(draw: Draw, name: str) -> Case:
    keys, groups = draw_keys(draw)
    peer = by_torch(name, lambda a: torch.bincount(a, minlength=groups))
    return mirrored(name, Arguments(keys, minlength=groups), peers=[peer])
