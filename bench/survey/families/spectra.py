"""Spectra of frames, and the analytic signal."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import scipy.signal

from row import Peer, torch

from ..case import Arguments, Case, generates
from ..draw import REALS, Draw
from ..libraries import SCIPY, Library, along, by_torch, floats, mirrored
from ..operand import Operand

# The frequencies and times come first, and do not depend on the data.
LAST = operator.itemgetter(-1)
MOST_SEGMENT = 1 << 16


class Framing:
    """A draw of SciPy's options, and the same spectra in PyTorch."""

    def __init__(self, draw: Draw, x: Operand) -> None:
        self.x = x
        most = min(MOST_SEGMENT, x.length // 4)
        target = draw.between(min(64, most), most)
        is_binary = draw.chance(0.5)
        self.length = (
            1 << target.bit_length() - 1 if is_binary else draw.length_near(target)
        )
        self.hop = self.length // draw.choice((2, 2, 4))
        self.size = 1 << self.length.bit_length() if draw.chance(0.15) else self.length
        self.window = draw.choice(("hann", "hann", "hamming", "blackman"))
        self.is_real = x.dtype.kind != "c"

    def options(self) -> dict[str, Any]:
        options = {
            "window": self.window,
            "nperseg": self.length,
            "noverlap": self.length - self.hop,
            "axis": self.x.time,
        }
        if self.size != self.length:
            options["nfft"] = self.size
        return options if self.is_real else options | {"return_onesided": False}

    def peer(self, call: Callable[..., Any]) -> Peer:
        """`call` takes the window, and then each signal with time last."""

        def prepare(*signals: Any) -> list[Any]:
            values = scipy.signal.get_window(self.window, self.length)
            # SciPy's spectra of 16-bit integers have single precision.
            dtype = "d" if self.x.dtype.char in "dD" else "f"
            window = torch.from_numpy(values.astype(dtype)).to(signals[0].device)
            return [window, *(x.movedim(self.x.time, -1) for x in signals)]

        return by_torch("fft", call, prepare=prepare)

    def spectra(self, window: Any, x: Any, detrend: bool = True) -> Any:
        """[..., frames, bins]"""
        frames = (x.to(window.dtype) if self.is_real else x).unfold(
            -1, self.length, self.hop
        )
        if detrend:
            frames = frames - frames.mean(-1, keepdim=True)
        return (torch.fft.rfft if self.is_real else torch.fft.fft)(
            frames * window, self.size
        )

    def density(self, window: Any, products: Any) -> Any:
        """Scales [..., bins], and puts the bins where time was."""
        products = products / (window * window).sum()
        if self.is_real:
            products[..., 1 : (self.size + 1) // 2] *= 2
        return products.movedim(-1, self.x.time)

    def power(self, window: Any, x: Any) -> Any:
        return self.spectra(window, x).abs().square()

    def welch(self, window: Any, x: Any) -> Any:
        return self.density(window, self.power(window, x).mean(-2))

    def spectrogram(self, window: Any, x: Any) -> Any:
        return self.density(window, self.power(window, x))

    def csd(self, window: Any, x: Any, y: Any) -> Any:
        products = self.spectra(window, x).conj() * self.spectra(window, y)
        return self.density(window, products.mean(-2))

    def coherence(self, window: Any, x: Any, y: Any) -> Any:
        a, b = self.spectra(window, x), self.spectra(window, y)
        powers = a.abs().square().sum(-2) * b.abs().square().sum(-2)
        shared = (a.conj() * b).sum(-2).abs().square()
        return (shared / powers).movedim(-1, self.x.time)

    def stft(self, window: Any, x: Any) -> Any:
        half = self.length // 2
        extra = -(x.shape[-1] + 2 * half - self.length) % self.hop
        padded = torch.nn.functional.pad(x, (half, half + extra))
        spectra = self.spectra(window / window.sum(), padded, detrend=False)
        return spectra.movedim(-1, self.x.time)

    def by_stft(self, function: str, library: Library, *signals: Any) -> Any:
        """welch, csd or coherence. SciPy's own take one frame at a time, in Python."""
        options = {"detrend": "constant", "boundary": None, "padded": False}
        a, *others = (
            library.signal.stft(x, **self.options(), **options, scaling="psd")[-1]
            for x in signals
        )

        def power(z: Any) -> Any:
            return (z.real**2 + z.imag**2).mean(-1)

        products = (a.conj() * others[0]).mean(-1) if others else power(a)
        if function == "coherence":
            return abs(products) ** 2 / (power(a) * power(others[0]))
        if self.is_real:
            doubled = along(products, self.x.time, slice(1, (self.size + 1) // 2))
            doubled *= 2
        return products


@generates(
    "spectra",
    *("signal.stft", "signal.spectrogram", "signal.welch", "signal.csd"),
    "signal.coherence",
)
def framed(draw: Draw, name: str) -> Case:
    # The frames overlap, and may be padded, so they are the larger array.
    draw.elements = min(draw.elements, draw.most_elements // 2)
    x, function = draw.signal(least=64), name.removeprefix("signal.")
    framing = Framing(draw, x)
    options = framing.options()
    signals = [x, draw.like(x)] if function in ("csd", "coherence") else [x]
    if function == "coherence":
        options.pop("return_onesided", None)
    peers = [framing.peer(getattr(framing, function))]
    rest: dict[str, Any] = {}
    if function not in ("stft", "spectrogram"):
        peers.append(SCIPY.peer("stft", functools.partial(framing.by_stft, function)))
        rest["reference"] = peers[-1].call
    arguments = Arguments(*signals, **options)
    return mirrored(
        name, arguments, pick=LAST, peers=peers, channels=x.channels, **rest
    )


@generates("spectra", "signal.periodogram")
def periodogram(draw: Draw, name: str) -> Case:
    x = draw.signal(least=64)
    framing = Framing(draw, x)
    framing.length = framing.size = framing.hop = x.length
    framing.window = draw.choice(("boxcar", "hann"))
    options = framing.options()
    del options["nperseg"], options["noverlap"]
    return mirrored(
        name,
        Arguments(x, **options),
        pick=LAST,
        peers=[framing.peer(framing.welch)],
        channels=x.channels,
    )


@generates("spectra", "signal.istft")
def istft(draw: Draw, name: str) -> Case:
    # Frames overlap, so the spectra are the larger array.
    draw.elements //= 2
    x = draw.signal(least=64)
    framing = Framing(draw, x)
    length, hop = framing.length, framing.hop
    others = [x.shape[axis] for axis in x.channels]
    shape = [
        *others,
        length // 2 + 1 if framing.is_real else length,
        x.length // hop + 1,
    ]
    spectra = draw.array(shape, ["D" if x.dtype.char in "dD" else "F"])
    options = {"window": framing.window, "nperseg": length, "noverlap": length - hop}

    def by_istft(window: Any, z: Any) -> Any:
        y = torch.istft(
            z.reshape(-1, *z.shape[-2:]),
            length,
            hop,
            window=window,
            onesided=framing.is_real,
            return_complex=not framing.is_real,
        )
        return y.reshape(*others, -1) * window.sum()

    def prepare(z: Any) -> list[Any]:
        window = torch.from_numpy(scipy.signal.get_window(framing.window, length))
        return [window.to(z.device, z.real.dtype), z]

    return mirrored(
        name,
        Arguments(spectra, **options, input_onesided=framing.is_real),
        pick=LAST,
        peers=[by_torch("istft", by_istft, prepare=prepare)],
        # It adds the frames one by one.
        in_cupy=shape[-1] <= 1000,
        channels=range(len(others)),
    )


@generates("spectra", "signal.hilbert")
def hilbert(draw: Draw, name: str) -> Case:
    x = draw.signal(REALS)

    def by_transform(samples: Any) -> Any:
        bins = torch.fft.rfft(floats(samples).movedim(x.time, -1))
        bins[..., 1 : (x.length + 1) // 2] *= 2
        return torch.fft.ifft(bins, x.length).movedim(-1, x.time)

    return mirrored(
        name,
        Arguments(x, axis=x.time),
        peers=[by_torch("fft", by_transform)],
        channels=x.channels,
    )
