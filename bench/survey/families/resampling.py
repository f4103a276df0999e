"""Changes of the sampling rate."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

import dspk
from row import Array, Lazy, Peer, torch

from ..case import Arguments, Case, generates
from ..draw import AUDIO_RATES, Draw
from ..libraries import by_torch, floats, mirrored
from ..operand import Operand

soxr: Any = Lazy("soxr")


def _draw_ratio(draw: Draw) -> tuple[int, int]:
    """Also leaves room for the output among the case's elements."""
    if draw.chance(0.4):
        up, down = map(int, draw.rng.choice(AUDIO_RATES, 2, replace=False))
    elif draw.chance(0.6):
        up, down = 1, draw.between(2, 50)
    else:
        up, down = draw.between(2, 10), draw.choice((1, 1, 3, 7, 11))
        up += up == down
    common = math.gcd(up, down)
    draw.elements = min(draw.elements, draw.most_elements * down // up)
    return up // common, down // common


def _by_soxr(x: Operand, up: int, down: int) -> list[Peer]:
    def call(samples: Array) -> Any:
        columns = np.moveaxis(floats(samples), x.time, 0).reshape(x.length, -1)
        return soxr.resample(columns, down, up)

    is_real = x.dtype.kind != "c"
    return [Peer("numpy", "soxr", call, same_result=False)] if is_real else []


@generates("signal", "signal.resample_poly", "signal.Resampler")
def resample_poly(draw: Draw, name: str) -> Case:
    up, down = _draw_ratio(draw)
    x = draw.signal(least=max(16, 16 * down // up))
    case = mirrored(
        "signal.resample_poly",
        Arguments(x, up, down, x.time),
        peers=_by_soxr(x, up, down),
        channels=x.channels,
    )
    if name == "signal.resample_poly":
        return case
    resampler = dspk.signal.Resampler(up, down)
    return replace(case, call=lambda samples: resampler(samples, axis=x.time))


@generates("signal", "signal.upfirdn")
def upfirdn(draw: Draw, name: str) -> Case:
    up, down = _draw_ratio(draw)
    x = draw.signal(least=max(16, 16 * down // up))
    count = draw.between(max(up, 3), min(10**5, up * x.length // 2))
    # SciPy's products are not in vectors.
    x = draw.afford(x, 4 * count / down, 2 * count // up)
    h = replace(draw.noise([count], x.float_type.char.lower()), on_host=True)
    return mirrored(name, Arguments(h, x, up, down, x.time), channels=x.channels)


@generates("signal", "signal.decimate")
def decimate(draw: Draw, name: str) -> Case:
    q, ftype = draw.between(2, 13), draw.choice(("iir", "fir"))
    x = draw.signal(least=16 * q)
    return mirrored(
        name,
        Arguments(x, q, ftype=ftype, axis=x.time, zero_phase=draw.chance(0.75)),
        channels=x.channels,
    )


@generates("signal", "signal.resample")
def resample(draw: Draw, name: str) -> Case:
    up, down = _draw_ratio(draw)
    x = draw.signal(least=max(16, 16 * down // up))
    count, axis = x.length * up // down, x.time

    def by_real_transform(samples: Any) -> Any:
        kept = min(count, x.length)
        bins = torch.fft.rfft(floats(samples).movedim(axis, -1), norm="forward")
        bins = bins[..., : kept // 2 + 1]
        if kept % 2 == 0 and count != x.length:
            # The last bin is alone in one of the spectra, and a pair in the other.
            bins[..., -1] *= 2 if count < x.length else 0.5
        return torch.fft.irfft(bins, count, norm="forward").movedim(-1, axis)

    return mirrored(
        name,
        Arguments(x, count, axis=axis),
        peers=[by_torch("fft", by_real_transform)] if x.dtype.kind != "c" else [],
        channels=x.channels,
    )
