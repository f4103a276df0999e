"""Reductions, scans and histograms."""

from dataclasses import replace
from typing import Any

import numpy as np

from row import Peer, torch

from ..case import Arguments, Case, generates
from ..draw import FLOATS, REALS, Draw
from ..libraries import bottleneck, by_torch, floats, mirrored
from ..operand import Operand, given

# In standard deviations. It keeps a channel's one result away from zero.
OFFSET = 8
# The spread of fewer samples may be a tiny remainder, and is judged with the others.
LEAST_JUDGED_ALONE = 16
# The share of the counts that have weights.
WEIGHTED = 0.3


def draw_reduction(
    draw: Draw, types: tuple[str, ...] = REALS
) -> tuple[Operand, int | None, dict[str, Any]]:
    """An array, the axis to reduce, and the fields of a Case that follow from them."""
    x = draw.signal(types, offset=OFFSET)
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


# The share of a signal that is NaN.
LEAST_MISSING, MOST_MISSING = 1e-3, 0.2


@generates("reductions", *(f"nan{name}" for name in _IN_TORCH))
def nan_reduction(draw: Draw, name: str) -> Case:
    x, axis, rest = draw_reduction(draw, FLOATS)
    values = replace(x, layout=type(x.layout)()).store()
    share = draw.scale(LEAST_MISSING, MOST_MISSING)
    missing = draw.rng.random(values.shape, np.float32) < share
    # Every slice keeps a number.
    np.moveaxis(missing, axis or 0, 0)[0] = False
    values[missing] = np.nan
    peers = [Peer("numpy", "bottleneck", lambda a: getattr(bottleneck, name)(a, axis))]
    if name in ("nansum", "nanmean"):
        peers.append(by_torch(name, lambda a: getattr(a, name)(axis)))
    arguments = Arguments(given(values, x.layout), axis=axis)
    return mirrored(name, arguments, peers=peers, **rest)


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

    if draw.chance(WEIGHTED):
        weights = replace(draw.like(x), dtype=np.dtype(np.float64), offset=OFFSET)
        return mirrored(
            name, Arguments(x, bins, ends, None, weights), pick=lambda result: result[0]
        )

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
    if draw.chance(WEIGHTED):
        weights = replace(draw.noise(keys.shape, np.float64), offset=OFFSET)
        peer = by_torch(name, lambda a, w: torch.bincount(a, w, groups))
        return mirrored(name, Arguments(keys, weights, groups), peers=[peer])
    peer = by_torch(name, lambda a: torch.bincount(a, minlength=groups))
    return mirrored(name, Arguments(keys, minlength=groups), peers=[peer])


@generates("reductions", "searchsorted")
def searchsorted(draw: Draw, name: str) -> Case:
    values = replace(draw.signal(REALS, ndims=[1]), axis=None)
    table = draw.noise([draw.between(2, draw.elements)], values.dtype)
    side = draw.choice(("left", "right"))
    peer = by_torch(name, lambda a, v: torch.searchsorted(a, v.contiguous(), side=side))
    arguments = Arguments(given(np.sort(table.store())), values, side)
    return mirrored(name, arguments, peers=[peer])


@generates("reductions", "unique")
def unique(draw: Draw, name: str) -> Case:
    x = replace(draw.signal(REALS), axis=None)
    if draw.chance(0.5):
        x = draw_keys(draw)[0]
    options = {
        option: True
        for option in ("return_inverse", "return_counts")
        if draw.chance(0.4)
    }
    peer = by_torch(name, lambda a: torch.unique(a, **options))
    return mirrored(name, Arguments(x, **options), peers=[peer])
