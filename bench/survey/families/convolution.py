"""FIR filters and convolutions."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.fft
import scipy.signal

from row import Array, Peer, torch

from ..case import Arguments, Case, dspk_call, generates
from ..draw import REALS, Draw
from ..libraries import SCIPY, Library, along, both, by_torch, floats, mirrored, own
from ..operand import Operand, given

MOST_TAPS = 10**5
MODES = ("full", "same", "valid")
# Up to this many taps, every method is a peer. Beyond, no direct one can beat a
# transform; and a call that keeps a NaN within its windows, as only a direct method
# can, has only direct peers.
SHORT = 256


def _kept(mode: str, samples: int, taps: int) -> slice:
    """The part of the full convolution."""
    start = {"same": (taps - 1) // 2, "valid": taps - 1}.get(mode, 0)
    count = {"full": samples + taps - 1, "valid": samples - taps + 1}.get(mode, samples)
    return slice(start, start + count)


class Filtering:
    """The ways to convolve a signal along its axis with one vector of taps."""

    def __init__(self, x: Operand, taps: int, mode: str) -> None:
        self.axis, self.taps, self.mode = x.time, taps, mode
        self.kept = _kept(mode, x.length, taps)
        self.shape = [taps if axis == x.time else 1 for axis in range(len(x.shape))]
        self.size = scipy.fft.next_fast_len(x.length + taps - 1, real=True)

    def _by_scipy(self, function: Any, x: Any, h: Any) -> Any:
        full = function(x, h.reshape(self.shape), "full", self.axis)
        return along(full, self.axis, self.kept)

    def by_transform(self, library: Library, x: Any, h: Any) -> Any:
        return self._by_scipy(library.signal.fftconvolve, x, h)

    def by_blocks(self, library: Library, x: Any, h: Any) -> Any:
        return self._by_scipy(library.signal.oaconvolve, x, h)

    def reference(self, x: Array, h: Array) -> Any:
        return self.by_blocks(SCIPY, x, h)

    def by_ndimage(self, library: Library, x: Any, h: Any) -> Any:
        x = x.astype(library.xp.result_type(x.dtype, h.dtype), copy=False)
        # Its outputs are those of "same" for an odd length, and one later otherwise.
        first, count = (
            self.kept.start - self.taps // 2,
            self.kept.stop - self.kept.start,
        )
        before, after = max(-first, 0), max(first + count - x.shape[self.axis], 0)
        if before or after:
            widths = [(before, after) if n > 1 else (0, 0) for n in self.shape]
            x = library.xp.pad(x, widths)
        y = library.ndimage.convolve1d(x, h.reshape(-1), self.axis, mode="constant")
        return along(y, self.axis, slice(first + before, first + before + count))

    def by_rows(self, x: Array, h: Array) -> Any:
        full = np.apply_along_axis(np.convolve, self.axis, x, h.reshape(-1))
        return along(full, self.axis, self.kept)

    def by_conv1d(self, x: Any, h: Any) -> Any:
        rows = x.to(torch.promote_types(x.dtype, h.dtype)).movedim(self.axis, -1)
        # PyTorch correlates, and pads both ends alike.
        padding = 0 if self.mode == "valid" else self.taps - 1
        y = torch.nn.functional.conv1d(
            rows.reshape(-1, 1, rows.shape[-1]),
            h.reshape(1, 1, -1).flip(-1).to(rows.dtype),
            padding=padding,
        )
        y = y.reshape(*rows.shape[:-1], -1)
        return (y[..., self.kept] if padding else y).movedim(-1, self.axis)

    def by_torch_transform(self, x: Any, h: Any) -> Any:
        is_complex, fft = x.is_complex() or h.is_complex(), torch.fft
        there, back = (fft.fft, fft.ifft) if is_complex else (fft.rfft, fft.irfft)
        where = self.size, self.axis
        product = there(floats(x), *where) * there(h.reshape(self.shape), *where)
        return along(back(product, *where), self.axis, self.kept)

    def peers(self, direct: bool) -> list[Peer]:
        peers = []
        if self.taps <= SHORT or not direct:
            peers += both("oaconvolve", self.by_blocks)
            peers += both("fftconvolve", self.by_transform)
            peers.append(by_torch("fft", self.by_torch_transform))
        if self.taps <= SHORT:
            peers += both("convolve1d", self.by_ndimage)
        if self.taps <= SHORT or direct:
            peers.append(Peer("numpy", "NumPy convolve", self.by_rows))
            peers.append(by_torch("conv1d", self.by_conv1d))
        return peers


def _draw_count(draw: Draw, x: Operand) -> int:
    return draw.between(3, min(MOST_TAPS, x.length // 2))


def _draw_taps(draw: Draw, x: Operand, shape: Sequence[int]) -> Operand:
    """In the signal's precision. Half of the complex signals get complex taps."""
    is_real = x.dtype.kind != "c" or draw.chance(0.5)
    return draw.noise(shape, x.float_type.char.lower() if is_real else x.dtype)


@generates("signal", "signal.fir")
def fir(draw: Draw, name: str) -> Case:
    x = draw.signal()
    count, mode = _draw_count(draw, x), draw.choice((*MODES, "causal"))
    method = draw.choice(("direct", "auto"))
    if method == "direct":
        x = draw.afford(x, count, 2 * count)
    ways = Filtering(x, count, mode)
    return own(
        name,
        Arguments(x, _draw_taps(draw, x, [count]), mode, x.time, method=method),
        reference=ways.reference,
        peers=ways.peers(direct=method == "direct"),
        channels=x.channels,
    )


@generates("signal", "signal.fir_bank")
def fir_bank(draw: Draw, name: str) -> Case:
    filters = draw.between(2, 32)
    draw.elements = min(draw.elements, max(draw.most_elements // filters, 64))
    x = draw.signal()
    count, mode = _draw_count(draw, x), draw.choice((*MODES, "causal"))
    x = draw.afford(x, filters * count, 2 * count)
    ways = Filtering(x, count, mode)

    def each(peer: Peer) -> Peer:
        def call(x: Any, bank: Any) -> Any:
            results = [peer.call(x, h) for h in bank]
            return (torch if peer.library == "torch" else np).stack(results)

        return replace(peer, call=call)

    def by_conv1d(x: Any, bank: Any) -> Any:
        rows = floats(x).movedim(ways.axis, -1)
        weights = bank.flip(-1)[:, None].to(rows.dtype)
        flat = rows.reshape(-1, 1, rows.shape[-1])
        y = torch.nn.functional.conv1d(flat, weights, padding=count - 1)[..., ways.kept]
        y = y.movedim(1, 0).reshape(filters, *rows.shape[:-1], -1)
        return y.movedim(-1, ways.axis + 1)

    return own(
        name,
        Arguments(x, _draw_taps(draw, x, [filters, count]), mode, x.time),
        reference=lambda x, bank: np.stack([ways.reference(x, h) for h in bank]),
        peers=[*map(each, ways.peers(direct=True)), by_torch("bank", by_conv1d)],
        channels=x.channels,
        result_channels=[axis + 1 for axis in x.channels],
    )


def lfilter_fir(draw: Draw, name: str) -> Case:
    """The cases of lfilter that have no denominator."""
    x = draw.signal()
    count = _draw_count(draw, x)
    x = draw.afford(x, count, 2 * count)
    b, ways = _draw_taps(draw, x, [count]), Filtering(x, count, "causal")
    a = given(np.ones(1, b.dtype.char.lower()), on_host=True)

    def reordered(peer: Peer) -> Peer:
        return replace(peer, prepare=lambda b, a, x: (x, b))

    return mirrored(
        name,
        Arguments(replace(b, on_host=True), a, x, x.time),
        reference=lambda b, a, x: ways.reference(x, b),
        peers=[*map(reordered, ways.peers(direct=True))],
        channels=x.channels,
    )


def _along_one_axis(draw: Draw, name: str) -> Case:
    x = draw.signal()
    count, mode = _draw_count(draw, x), draw.choice(MODES)
    ways = Filtering(x, count, mode)
    h = _draw_taps(draw, x, ways.shape)
    if not name.endswith(("fftconvolve", "oaconvolve")):
        return _over_all_axes(name, x, h, mode, ways.peers(direct=False))
    return own(
        name,
        Arguments(x, h, mode, x.time),
        reference=ways.reference,
        peers=ways.peers(direct=False),
        channels=x.channels,
    )


def _transform_peers(mode: str) -> list[Peer]:
    def by(function: str, library: Library, x: Any, h: Any) -> Any:
        return getattr(library.signal, function)(x, h, mode)

    def by_torch_transform(x: Any, h: Any) -> Any:
        pairs = list(zip(x.shape, h.shape, strict=True))
        sizes = [scipy.fft.next_fast_len(n + k - 1, real=True) for n, k in pairs]
        fft = torch.fft
        there, back = (
            (fft.fftn, fft.ifftn) if x.is_complex() else (fft.rfftn, fft.irfftn)
        )
        full = back(there(floats(x), sizes) * there(h, sizes), sizes)
        return full[tuple(_kept(mode, *pair) for pair in pairs)]

    return [
        *both("oaconvolve", functools.partial(by, "oaconvolve")),
        *both("fftconvolve", functools.partial(by, "fftconvolve")),
        by_torch("fft", by_torch_transform),
    ]


def _reversed(h: Any) -> Any:
    """The taps that convolve as `h` correlates."""
    if hasattr(h, "astype"):
        return h[(slice(None, None, -1),) * h.ndim].conj().copy()
    return h.flip(tuple(range(h.ndim))).conj().resolve_conj()


def _over_all_axes(
    name: str, x: Operand, h: Operand, mode: str, peers: list[Peer]
) -> Case:
    """`peers` convolve."""
    turn = _reversed if "correlate" in name else lambda h: h
    peers = [replace(peer, prepare=lambda x, h: (x, turn(h))) for peer in peers]
    rest: dict[str, Any] = {
        "reference": lambda x, h: scipy.signal.oaconvolve(x, turn(h), mode),
        "channels": x.channels if x.axis is not None else (),
    }
    # SciPy's call of this name may be direct. If it is not, it is among the peers.
    if "aconvolve" in name or "fft" in name or h.size > SHORT:
        return own(name, Arguments(x, h, mode), peers=peers, **rest)
    return mirrored(name, Arguments(x, h, mode), peers=peers, **rest)


def _draw_image(draw: Draw, ndim: int) -> tuple[Operand, Operand]:
    x = draw.array(draw.sides(ndim, draw.elements, least=8))
    side = draw.between(3, min(min(x.shape) // 2, round(MOST_TAPS ** (1 / ndim))))
    return x, _draw_taps(draw, x, [side] * ndim)


def _image_peers(h: Operand, mode: str) -> list[Peer]:
    def by_convolution(x: Any, h: Any) -> Any:
        x, functions = floats(x), torch.nn.functional
        convolve = functions.conv2d if x.ndim == 2 else functions.conv3d
        weights = h.flip(tuple(range(h.ndim))).to(x.dtype)[None, None]
        full = convolve(x[None, None], weights, padding=[k - 1 for k in h.shape])[0, 0]
        pairs = zip(x.shape, h.shape, strict=True)
        return full[tuple(_kept(mode, *pair) for pair in pairs)]

    def by_ndimage(library: Library, x: Any, h: Any) -> Any:
        return library.ndimage.convolve(floats(x), h, mode="constant")

    peers = _transform_peers(mode)
    if h.size <= SHORT:
        peers.append(by_torch("conv", by_convolution))
        if mode == "same" and h.size % 2:
            peers += both("ndimage.convolve", by_ndimage)
    return peers


@generates(
    "signal",
    *("signal.convolve", "signal.correlate", "signal.fftconvolve", "signal.oaconvolve"),
)
def convolve(draw: Draw, name: str) -> Case:
    if draw.chance(0.7):
        return _along_one_axis(draw, name)
    (x, h), mode = _draw_image(draw, draw.choice((2, 2, 3))), draw.choice(MODES)
    return _over_all_axes(name, x, h, mode, _image_peers(h, mode))


@generates("signal", "signal.convolve2d", "signal.correlate2d")
def convolve2d(draw: Draw, name: str) -> Case:
    (x, h), mode = _draw_image(draw, 2), draw.choice(MODES)
    if name == "signal.correlate2d":
        # SciPy centres an even kernel otherwise than in correlate.
        h = replace(h, shape=tuple((side - 1) | 1 for side in h.shape))
    return _over_all_axes(name, x, h, mode, _image_peers(h, mode))


@generates("signal", "signal.savgol_filter")
def savgol_filter(draw: Draw, name: str) -> Case:
    x = draw.signal(REALS)
    window = draw.odd_between(5, min(1001, x.length // 2))
    x, order = draw.afford(x, window, 2 * window), draw.choice((2, 3, 4))
    mode = draw.choice(("interp", "interp", "mirror", "nearest"))
    deriv, axis = draw.choice((0, 0, 1)), x.time
    return mirrored(
        name,
        Arguments(x, window, order, deriv=deriv, axis=x.time, mode=mode),
        reference=lambda x: _savgol(x, window, order, deriv, axis, mode),
        channels=x.channels,
        double_tolerance=1e-9,
    )


def _savgol(x: Array, window: int, order: int, deriv: int, axis: int, mode: str) -> Any:
    """SciPy fits in powers of the index, which loses digits in long windows."""
    half, legendre = window // 2, np.polynomial.legendre
    places = np.linspace(-1, 1, window)
    fit = np.linalg.pinv(legendre.legvander(places, order))
    # Row i gives the result at sample i of a window.
    weights = legendre.legval(places, legendre.legder(fit, deriv, 1 / half)).T
    x = np.moveaxis(x, axis, -1)
    widths = [(0, 0)] * (x.ndim - 1) + [(half, half)]
    padded = (
        np.pad(x, widths, "edge") if mode == "nearest" else np.pad(x, widths, "reflect")
    )
    taps = weights[half, ::-1].reshape([1] * (x.ndim - 1) + [-1])
    y = scipy.signal.oaconvolve(padded, taps, "valid", -1)
    if mode == "interp":
        y[..., :half] = x[..., :window] @ weights[:half].T
        y[..., -half:] = x[..., -window:] @ weights[-half:].T
    return np.moveaxis(y, -1, axis)


@generates("signal", "signal.fractional_delay")
def fractional_delay(draw: Draw, name: str) -> Case:
    reach = draw.choice((8, 16, 32, 32))
    x = draw.signal(least=4 * reach)
    axis, delays = x.time, draw.rng.uniform(0, 1, x.resized(x.time, 1).shape)
    # The Kaiser-windowed sinc of docs/fft.md, in which each channel has its own taps.
    shape = [-1 if a == axis else 1 for a in range(len(x.shape))]
    places = np.arange(-reach, reach + 1).reshape(shape) - delays
    window = np.i0(10 * np.sqrt(np.maximum(1 - (places / reach) ** 2, 0)))
    taps = np.sinc(places) * window * (np.abs(places) < reach)
    taps /= taps.sum(axis, keepdims=True)
    each, delay = delays.squeeze(axis), dspk_call(name)

    def by(function: str, library: Library, x: Any, taps: Any) -> Any:
        return getattr(library.signal, function)(x, taps, "same", axis)

    return Case(
        text=f"{x}, axis={axis}, reach={reach}",
        inputs=[x, replace(given(taps.astype(x.float_type.char.lower())), axis=axis)],
        call=lambda x, taps: delay(x, each, axis, reach=reach),
        reference=functools.partial(by, "oaconvolve", SCIPY),
        peers=[
            *both("oaconvolve", functools.partial(by, "oaconvolve")),
            *both("fftconvolve", functools.partial(by, "fftconvolve")),
        ],
        channels=x.channels,
    )
