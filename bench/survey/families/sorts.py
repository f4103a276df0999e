"""Sorts."""

from dataclasses import replace
from typing import Any

import numpy as np

from row import Peer, torch

from ..case import Arguments, Case, generates
from ..draw import REALS, Draw
from ..libraries import along, by_numpy, by_torch, mirrored, own, spelled_out
from .gathers import offsets_of
from .reductions import draw_keys


@generates("sorts", "sort")
def sort(draw: Draw, name: str) -> Case:
    x = draw.signal(REALS, least=4)
    peer = by_torch(name, lambda a: a.sort(x.time).values)
    return mirrored(name, Arguments(x, x.time), peers=[peer], channels=x.channels)


@generates("sorts", "argsort")
def argsort(draw: Draw, name: str) -> Case:
    x, kind = draw.signal(REALS, least=4), draw.choice((None, "stable"))
    peers = [
        by_torch(name, lambda a: a.argsort(dim=x.time, stable=True)),
        # CuPy's is always stable.
        Peer("cupy", "CuPy argsort", lambda a: a.argsort(x.time)),
        Peer("numpy", "NumPy argsort", lambda a: a.argsort(x.time, kind)),
    ]
    return own(
        name,
        Arguments(x, x.time, kind),
        # dspk's is stable in any case.
        reference=lambda a: np.argsort(a, x.time, "stable"),
        peers=[replace(peer, same_result=bool(kind)) for peer in peers],
        channels=x.channels,
    )


def _stable_order(keys: Any, axis: int) -> Any:
    return (
        keys.argsort(axis, "stable")
        if isinstance(keys, np.ndarray)
        else keys.argsort(axis)
    )


@generates("sorts", "sort_pairs")
def sort_pairs(draw: Draw, name: str) -> Case:
    x = draw.signal(REALS, least=4)

    def formula(xp: Any, *pair: Any) -> Any:
        order = _stable_order(pair[0], x.time)
        return [xp.take_along_axis(a, order, x.time) for a in pair]

    def by_sort(keys: Any, values: Any) -> Any:
        ordered, order = keys.sort(dim=x.time, stable=True)
        return ordered, values.gather(x.time, order)

    return spelled_out(
        name,
        Arguments(x, draw.like(x), x.time),
        formula,
        peers=[by_torch("sort", by_sort)],
        channels=x.channels,
    )


@generates("sorts", "top_k")
def top_k(draw: Draw, name: str) -> Case:
    x = draw.signal(REALS, least=4)
    axis, k = x.time, draw.between(1, min(x.length, 1000))

    def picked(xp: Any, a: Any, order: Any) -> Any:
        return xp.take_along_axis(a, order, axis), order

    def reference(a: Any) -> Any:
        return picked(np, a, along(_stable_order(-a, axis), axis, slice(k)))

    def by_partition(xp: Any, a: Any) -> Any:
        best = along(xp.argpartition(a, -k, axis), axis, slice(-k, None))
        order = xp.argsort(-xp.take_along_axis(a, best, axis), axis)
        return picked(xp, a, xp.take_along_axis(best, order, axis))

    peers = [
        *by_numpy("argpartition", by_partition),
        by_torch("topk", lambda a: tuple(a.topk(k, axis))),
    ]
    return own(
        name,
        Arguments(x, k, axis),
        reference=reference,
        # They break ties in any way.
        peers=[replace(peer, same_result=False) for peer in peers],
        channels=x.channels,
    )


@generates("sorts", "counting_sort")
def counting_sort(draw: Draw, name: str) -> Case:
    keys, groups = draw_keys(draw)

    def formula(xp: Any, a: Any) -> Any:
        counts = xp.bincount(a, minlength=groups)
        return _stable_order(a, 0), offsets_of(xp, counts)

    def by_sort(a: Any) -> Any:
        counts = torch.bincount(a, minlength=groups)
        return a.argsort(stable=True), offsets_of(torch, counts)

    peers = [by_torch("sort", by_sort)]
    return spelled_out(name, Arguments(keys, groups), formula, peers=peers)
