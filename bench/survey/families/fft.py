"""Fourier, cosine and sine transforms."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from row import Lazy, Peer, torch

from ..case import Arguments, Case, generates
from ..draw import CHANNELS, COMPLEXES, REALS, TYPES, Draw
from ..libraries import by_torch, floats, mirrored
from ..operand import Operand

pyfftw: Any = Lazy("pyfftw.interfaces")

# The inputs of each transform. That of irfft is half a spectrum.
_FOURIER = {
    "fft": TYPES,
    "ifft": COMPLEXES,
    "rfft": REALS,
    "irfft": COMPLEXES,
}
_COSINES = ("dct", "idct", "dst", "idst")


def _peers(function: str, x: Operand, options: dict[str, Any]) -> list[Peer]:
    def by_fftw(samples: Any) -> list[Any]:
        # It keeps its plans, as the others do.
        pyfftw.cache.enable()
        pyfftw.cache.set_keepalive_time(2)
        return [getattr(pyfftw.scipy_fft, function), samples]

    def by_torch_fft(samples: Any) -> list[Any]:
        transform = getattr(torch.fft, function)
        if x.dtype.kind != "i" or "shift" in function:
            return [transform, samples]
        return [lambda counts, **named: transform(floats(counts), **named), samples]

    def call(transform: Any, samples: Any) -> Any:
        return transform(samples, **options)

    renamed = {"dim" if k in ("axis", "axes") else k: v for k, v in options.items()}
    peers = []
    if "shift" not in function:
        peers.append(Peer("numpy", "pyfftw", call, by_fftw))
        if hasattr(np.fft, function):
            by_numpy = functools.partial(getattr(np.fft, function), **options)
            peers.append(Peer("numpy", "NumPy fft", by_numpy))
    if "fft" in function:
        peers.append(
            by_torch(
                "fft", lambda f, samples: f(samples, **renamed), prepare=by_torch_fft
            )
        )
    return peers


def _case(name: str, x: Operand, channels: Sequence[int], **options: Any) -> Case:
    peers = _peers(name.removeprefix("fft."), x, options)
    return mirrored(name, Arguments(x, **options), peers=peers, channels=channels)


@generates("fft", *(f"fft.{function}" for function in _FOURIER))
def fourier(draw: Draw, name: str) -> Case:
    function = name.removeprefix("fft.")
    x = draw.signal(_FOURIER[function], least=8)
    if function == "irfft":
        half = x.resized(x.time, x.length // 2 + 1)
        return _case(name, half, x.channels, n=x.length, axis=x.time)
    if draw.chance(0.15):
        padded = 1 << x.length.bit_length()
        return _case(name, x, x.channels, n=padded, axis=x.time)
    return _case(name, x, x.channels, axis=x.time)


def _draw_grid(
    draw: Draw, name: str, types: Sequence[str]
) -> tuple[Operand, tuple[int, ...], list[int]]:
    """An array, the axes to transform, and that of its batch if it has one."""
    rank = 2 if name.endswith("2") else draw.choice((2, 3))
    counts = [count for count in CHANNELS if 64 * count <= draw.elements]
    batch = [draw.choice(counts)] if rank == 2 and draw.chance(0.4) else []
    shape = draw.sides(rank, draw.elements // (batch or [1])[0])
    channels = [draw.choice((0, 2)) for _ in batch]
    for axis, count in zip(channels, batch, strict=True):
        shape.insert(axis, count)
    axes = tuple(axis for axis in range(len(shape)) if axis not in channels)
    return draw.array(shape, types), axes, channels


@generates("fft", *(f"fft.{function}{rank}" for function in _FOURIER for rank in "2n"))
def fourier_of_grid(draw: Draw, name: str) -> Case:
    function = name.removeprefix("fft.")[:-1]
    x, axes, channels = _draw_grid(draw, name, _FOURIER[function])
    if function != "irfft":
        return _case(name, x, channels, axes=axes)
    half = x.resized(axes[-1], x.shape[axes[-1]] // 2 + 1)
    return _case(name, half, channels, s=tuple(x.shape[a] for a in axes), axes=axes)


def _draw_type(draw: Draw) -> int:
    return draw.choice((1, 2, 2, 2, 3, 4))


@generates("fft", *(f"fft.{function}" for function in _COSINES))
def cosine(draw: Draw, name: str) -> Case:
    x, norm = draw.signal(REALS, least=8), draw.choice((None, "ortho"))
    return _case(name, x, x.channels, type=_draw_type(draw), axis=x.time, norm=norm)


@generates("fft", *(f"fft.{function}n" for function in _COSINES))
def cosine_of_grid(draw: Draw, name: str) -> Case:
    x, axes, channels = _draw_grid(draw, name, REALS)
    return _case(name, x, channels, type=_draw_type(draw), axes=axes)


@generates("fft", "fft.fftshift", "fft.ifftshift")
def shift(draw: Draw, name: str) -> Case:
    x = draw.signal()
    if draw.chance(0.5):
        return _case(name, x, ())
    return _case(name, x, x.channels, axes=x.time)
