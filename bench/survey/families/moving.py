"""Statistics of moving windows."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from row import Array, Peer, torch

from ..case import Arguments, Case, generates
from ..draw import COMPLEXES, REALS, TYPES, Draw
from ..libraries import (
    CUPY,
    SCIPY,
    Library,
    along,
    both,
    bottleneck,
    by_torch,
    floats,
    own,
)
from ..operand import Operand

MOST_WINDOW = 10**6
# CuPy's rank filters take long to compile beyond this window, and then to run.
CUPY_RANK_WINDOW = 128
# The GPU's peers visit every sample of every window. Where that is over so many
# times the work limit, they are left out, and the case keeps its size.
GPU_STEPS = 10


class Windows:
    """The ways to reduce every whole window of a signal."""

    def __init__(self, draw: Draw, x: Operand, window: int) -> None:
        self.axis, self.window = x.time, window
        self.count = x.length - window + 1
        self.is_real = x.dtype.kind != "c"
        self.cost = x.size * window / draw.most_steps

    def _centred(self, y: Any) -> Any:
        start = self.window // 2
        return along(y, self.axis, slice(start, start + self.count))

    def by_filter(self, name: str, library: Library, x: Any) -> Any:
        function = getattr(library.ndimage, f"{name}_filter1d")
        return self._centred(function(floats(x), self.window, self.axis))

    def mean_by_filter(self, library: Library, x: Any) -> Any:
        return self.by_filter("uniform", library, x)

    def mean_by_cumsum(self, library: Library, x: Any) -> Any:
        sums = library.xp.cumsum(floats(x), self.axis)
        y = along(sums, self.axis, slice(self.window - 1, None)).copy()
        later = along(y, self.axis, slice(1, None))
        later -= along(sums, self.axis, slice(-self.window))
        return y / self.window

    def mean_by_torch(self, x: Any) -> Any:
        sums = floats(x).cumsum(self.axis).movedim(self.axis, -1)
        y = sums[..., self.window - 1 :].clone()
        y[..., 1:] -= sums[..., : -self.window]
        return (y / self.window).movedim(-1, self.axis)

    def median_by_rows(self, x: Array) -> Any:
        """SciPy's fast method takes only vectors."""

        def rank(which: int) -> Any:
            filtered = SCIPY.ndimage.rank_filter
            y = np.apply_along_axis(filtered, self.axis, floats(x), which, self.window)
            return self._centred(y)

        upper = rank(self.window // 2)
        return upper if self.window % 2 else (upper + rank(self.window // 2 - 1)) / 2

    def median_by_filter(self, library: Library, x: Any) -> Any:
        size = [self.window if axis == self.axis else 1 for axis in range(x.ndim)]
        return self._centred(library.ndimage.median_filter(floats(x), size))

    def by_bottleneck(self, name: str) -> list[Peer]:
        def call(x: Array) -> Any:
            y = getattr(bottleneck, f"move_{name}")(
                floats(x), self.window, axis=self.axis
            )
            return along(y, self.axis, slice(self.window - 1, None))

        return [Peer("numpy", f"bottleneck move_{name}", call)] if self.is_real else []

    def by_unfolding(self, reduce: Callable[[Any], Any], most: float) -> list[Peer]:
        def call(x: Any) -> Any:
            return reduce(floats(x).unfold(self.axis, self.window, 1))

        return [by_torch("unfold", call)] if self.cost <= most else []

    def mean_peers(self) -> list[Peer]:
        peers = [
            *self.by_bottleneck("mean"),
            *both("cumsum", self.mean_by_cumsum),
            SCIPY.peer("uniform_filter1d", self.mean_by_filter),
            by_torch("cumsum", self.mean_by_torch),
            *self.by_unfolding(lambda windows: windows.mean(-1), GPU_STEPS),
        ]
        if self.window <= CUPY_RANK_WINDOW:
            peers.append(CUPY.peer("uniform_filter1d", self.mean_by_filter))
        return peers

    def median_peers(self) -> list[Peer]:
        peers = self.by_bottleneck("median")
        peers.append(Peer("numpy", "SciPy rank_filter", self.median_by_rows))
        if self.window % 2:
            # PyTorch copies all the windows.
            peers += self.by_unfolding(lambda windows: windows.median(-1).values, 0.03)
            if self.window <= CUPY_RANK_WINDOW:
                peers.append(CUPY.peer("median_filter", self.median_by_filter))
        return peers


def _draw_window(draw: Draw, x: Operand) -> int:
    return draw.between(3, min(MOST_WINDOW, x.length // 2))


def _case(name: str, x: Operand, window: int, **rest: Any) -> Case:
    return own(name, Arguments(x, window, x.time), channels=x.channels, **rest)


def _power(x: Any) -> Any:
    x = floats(x)
    return x.real * x.real + x.imag * x.imag if "complex" in str(x.dtype) else x * x


# Each statistic of `x`, from the function that takes moving means, and the window.
_FROM_MEANS: dict[str, Callable[[Any, Any, int], Any]] = {
    "mean": lambda mean, x, window: mean(x),
    "sum": lambda mean, x, window: mean(x) * window,
    "power": lambda mean, x, window: mean(_power(x)),
    "rms": lambda mean, x, window: mean(_power(x)) ** 0.5,
    "var": lambda mean, x, window: mean(_power(x)) - _power(mean(x)),
    "std": lambda mean, x, window: abs(mean(_power(x)) - _power(mean(x))) ** 0.5,
}


@generates("signal", *(f"signal.moving_{statistic}" for statistic in _FROM_MEANS))
def from_means(draw: Draw, name: str) -> Case:
    statistic = name.removeprefix("signal.moving_")
    # An offset keeps long means from being tiny remainders.
    x = draw.signal(COMPLEXES if statistic == "power" else TYPES, offset=1)
    window = _draw_window(draw, x)
    ways = Windows(draw, x, window)

    def through(mean: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda x: _FROM_MEANS[statistic](mean, x, window)

    # Powers are real.
    ways.is_real |= statistic in ("power", "rms")
    peers = [Peer(p.library, p.name, through(p.call)) for p in ways.mean_peers()]
    if statistic in ("sum", "var", "std"):
        peers = ways.by_bottleneck(statistic) + peers
    reference = through(functools.partial(ways.mean_by_filter, SCIPY))
    # The reference's running sums drift.
    return _case(
        name, x, window, reference=reference, peers=peers, double_tolerance=1e-8
    )


@generates("signal", "signal.moving_min", "signal.moving_max")
def extreme(draw: Draw, name: str) -> Case:
    x, which = draw.signal(REALS), name[-3:]
    window = _draw_window(draw, x)
    ways = Windows(draw, x, window)
    by_filter = functools.partial(ways.by_filter, f"{which}imum")
    peers = [
        *ways.by_bottleneck(which),
        SCIPY.peer(f"{which}imum_filter1d", by_filter),
        *ways.by_unfolding(lambda w: getattr(torch, f"a{which}")(w, -1), GPU_STEPS),
    ]
    if window <= CUPY_RANK_WINDOW:
        peers.append(CUPY.peer(f"{which}imum_filter1d", by_filter))
    reference = functools.partial(by_filter, SCIPY)
    return _case(name, x, window, reference=reference, peers=peers)


@generates("signal", "signal.moving_median")
def moving_median(draw: Draw, name: str) -> Case:
    x = draw.signal(REALS)
    window = _draw_window(draw, x)
    # People mostly take odd ones.
    window |= draw.chance(0.6)
    ways = Windows(draw, x, window)
    return _case(
        name, x, window, reference=ways.median_by_rows, peers=ways.median_peers()
    )


@generates("signal", "signal.medfilt")
def medfilt(draw: Draw, name: str) -> Case:
    if draw.chance(0.25):
        return _medfilt_of_image(draw, name)
    x = draw.signal(REALS)
    window = _draw_window(draw, x) | 1
    sizes = [window if axis == x.time else 1 for axis in range(len(x.shape))]
    ways = Windows(draw, x.resized(x.time, x.length + window - 1), window)

    def padded(samples: Any) -> Any:
        widths = [(size // 2, size // 2) for size in sizes]
        if hasattr(samples, "astype"):
            return np.pad(samples, widths)
        return torch.nn.functional.pad(samples, sum(widths[::-1], ()))

    def through(call: Callable[[Any], Any]) -> Callable[[Any], Any]:
        return lambda samples: call(padded(samples))

    return own(
        name,
        Arguments(x, sizes),
        reference=through(ways.median_by_rows),
        peers=[Peer(p.library, p.name, through(p.call)) for p in ways.median_peers()],
        channels=x.channels,
    )


@generates("signal", "signal.medfilt2d")
def _medfilt_of_image(draw: Draw, name: str) -> Case:
    side = draw.odd_between(3, 11)
    # A step of SciPy's selection takes some twenty times as long as a product.
    elements = min(draw.elements, draw.most_steps // (20 * side * side))
    x = draw.array(draw.sides(2, elements, least=side), REALS)

    def by_filter(library: Library, image: Any) -> Any:
        return library.ndimage.median_filter(image, side, mode="constant")

    peers = both("median_filter", by_filter)
    if x.dtype.kind == "f":
        peers += both("medfilt2d", lambda lib, image: lib.signal.medfilt2d(image, side))
    reference = functools.partial(by_filter, SCIPY)
    return own(name, Arguments(x, side), reference=reference, peers=peers)
