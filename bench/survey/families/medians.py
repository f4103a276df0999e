"""Medians and quantiles."""

import statistics
from dataclasses import replace
from typing import Any

import numpy as np

from row import Peer, torch

from ..case import Arguments, Case, generates
from ..draw import REALS, Draw
from ..libraries import bottleneck, by_torch, floats, mirrored, spelled_out
from .reductions import draw_reduction


def _lower_median(x: Any, axis: int | None, keepdims: bool = False) -> Any:
    x = floats(x)
    return x.median() if axis is None else x.median(axis, keepdims).values


def _torch_peer(call: Any) -> Peer:
    """PyTorch takes the lower of the middle two, which is less work."""
    return by_torch("median", call, same_result=False)


@generates("medians", "median", "nanmedian")
def median(draw: Draw, name: str) -> Case:
    x, axis, rest = draw_reduction(draw)

    def in_torch(a: Any) -> Any:
        method = getattr(floats(a), name)
        return method() if axis is None else method(axis).values

    peers = [
        Peer("numpy", "bottleneck", lambda a: getattr(bottleneck, name)(a, axis)),
        _torch_peer(in_torch),
    ]
    return mirrored(name, Arguments(x, axis=axis), peers=peers, **rest)


@generates("medians", "quantile", "percentile", "nanquantile", "nanpercentile")
def quantile(draw: Draw, name: str) -> Case:
    x, axis, rest = draw_reduction(draw)
    fractions = draw.choice((0.25, 0.95, 0.999, [0.25, 0.75], [0.05, 0.5, 0.95]))
    if rest and isinstance(fractions, list):
        rest["result_channels"] = [axis + 1 for axis in rest["result_channels"]]

    def prepare(a: Any) -> list[Any]:
        return [a, torch.tensor(fractions, dtype=floats(a).dtype, device=a.device)]

    in_torch = name.replace("percentile", "quantile")
    peer = by_torch(
        in_torch,
        lambda a, q: getattr(torch, in_torch)(floats(a), q, axis),
        prepare=prepare,
    )
    given = (np.array(fractions) * (1 if name == in_torch else 100)).tolist()
    arguments = Arguments(x, given, axis)
    if not name.startswith("nan"):
        return mirrored(name, arguments, peers=[peer], **rest)

    # NumPy's own loops over the rows in Python, and CuPy has none. Noise has no NaN,
    # so these peers only look for one.
    def formula(xp: Any, a: Any) -> Any:
        function = name if xp.isnan(a).any() else name.removeprefix("nan")
        return getattr(xp, function)(a, given, axis)

    return spelled_out(name, arguments, formula, peers=[peer], **rest)


@generates("medians", "kth_value")
def kth_value(draw: Draw, name: str) -> Case:
    x = draw.signal(REALS)
    axis, k = x.time, int(draw.rng.integers(x.length))
    peers = [
        Peer(
            "numpy",
            "bottleneck",
            lambda a: bottleneck.partition(a, k, axis).take(k, axis),
        ),
        by_torch("kthvalue", lambda a: a.kthvalue(k + 1, axis).values),
        by_torch("sort", lambda a: a.sort(axis).values.select(axis, k)),
    ]
    return spelled_out(
        name,
        Arguments(x, k, axis),
        lambda xp, a: xp.partition(a, k, axis).take(k, axis),
        peers=peers,
        channels=x.channels,
        result_channels=range(len(x.channels)),
    )


@generates("medians", "mad", "signal.noise_level")
def deviation(draw: Draw, name: str) -> Case:
    x = draw.signal(REALS, offset=3)
    axis = x.time
    factor = 1 if name == "mad" else 1 / statistics.NormalDist().inv_cdf(0.75)

    def formula(xp: Any, a: Any) -> Any:
        return factor * xp.median(abs(a - xp.median(a, axis, keepdims=True)), axis)

    def by_lower(a: Any) -> Any:
        return factor * _lower_median(abs(a - _lower_median(a, axis, True)), axis)

    return spelled_out(
        name,
        Arguments(x, axis),
        formula,
        peers=[_torch_peer(by_lower)],
        channels=x.channels,
        result_channels=range(len(x.channels)),
    )


@generates("medians", "subtract_median")
def subtract_median(draw: Draw, name: str) -> Case:
    x = draw.signal(REALS, offset=3)
    return spelled_out(
        name,
        Arguments(x, x.time),
        lambda xp, a: a - xp.median(a, x.time, keepdims=True),
        peers=[_torch_peer(lambda a: a - _lower_median(a, x.time, True))],
        channels=x.channels,
    )


@generates("medians", "signal.common_reference")
def common_reference(draw: Draw, name: str) -> Case:
    x = draw.signal(REALS, ndims=[2], least_channels=2)
    across, is_median = 1 - x.time, draw.chance(0.7)

    def formula(xp: Any, a: Any) -> Any:
        return a - (xp.median if is_median else xp.mean)(a, across, keepdims=True)

    def in_torch(a: Any) -> Any:
        a = floats(a)
        return a - (
            _lower_median(a, across, True) if is_median else a.mean(across, True)
        )

    return spelled_out(
        name,
        # Channels that are mixed have like gains.
        Arguments(replace(x, axis=None), "median" if is_median else "average", x.time),
        formula,
        peers=[_torch_peer(in_torch)],
    )
