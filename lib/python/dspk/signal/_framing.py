"""From SciPy's arguments to the frames that the library cuts."""

import functools
import itertools
import math
import warnings
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from .. import _native
from .._axes import Channels
from .._call import ArrayLike, Call, DType, check_choice, to_host
from .._exchange import from_numpy
from .._native import Array
from ._design import WindowSpec, get_window

Floats = npt.NDArray[np.float64]
Detrend = Literal["constant", "linear", False] | Callable[[Any], Any]

# Of the windows that are longer than this, only the last is remembered. A higher
# limit serves scripts that alternate between long ones, and holds more memory.
_LONG = 1 << 16
_numbers = itertools.count(1)


class Window:
    """A window's values, and the native framing that last held them."""

    def __init__(self, values: Floats, lasts: bool = False) -> None:
        self.values, self._lasts = np.ascontiguousarray(values, np.float64), lasts
        self._last: tuple[Any, Any] = None, None

    def framing(self, scale: float, *settings: Any) -> Any:
        """`settings` are Framing's others, in order."""
        key, framing = self._last
        if key != (scale, settings):
            values = self.values if scale == 1 else self.values * scale
            number = next(_numbers) if self._lasts else 0
            framing = _native.Framing(from_numpy(values), *settings, number)
            self._last = (scale, settings), framing
        return framing

    @functools.cached_property
    def sums(self) -> tuple[float, float]:
        """Of its values, and of their squares."""
        return float(self.values.sum()), float(self.values @ self.values)

    def gain(self, scaling: str, fs: float) -> float:
        """What stft divides its bins by."""
        check_choice("scaling", scaling, ("spectrum", "psd"))
        total, squares = self.sums
        return math.sqrt(fs * squares) if scaling == "psd" else abs(total)


def _design(window: WindowSpec, width: int) -> Window:
    return Window(get_window(window, width), lasts=True)


_short_windows = functools.lru_cache(32)(_design)
_long_windows = functools.lru_cache(1)(_design)


def make_window(window: Any, width: int | None) -> Window:
    """A window of that width; an array may leave it open."""
    if width is not None and width < 1:
        raise ValueError(f"'nperseg' is {width}, but must be positive")
    if isinstance(window, str | tuple) and width is not None:
        if not isinstance(window, str) and not all(map(np.isscalar, window)):
            return _design(window, width)
        return (_long_windows if width > _LONG else _short_windows)(window, width)
    values = to_host(window)
    if values.ndim != 1 or values.dtype.kind == "c" or not len(values):
        raise ValueError("'window' must be a name, a tuple or a real vector")
    if width not in (None, len(values)):
        raise ValueError(f"'nperseg' is {width}, but the window has {len(values)}")
    return Window(values)


def whole(value: Any) -> int | None:
    """A count, which SciPy also takes as a float."""
    return None if value is None else int(value)


def check_rate(fs: float) -> float:
    if not 0 < fs < math.inf:
        raise ValueError(f"'fs' is {fs}, but must be positive and finite")
    return float(fs)


def find_hop(width: int, noverlap: int | None, default: int) -> int:
    overlap = default if noverlap is None else int(noverlap)
    if overlap >= width:
        raise ValueError(f"'noverlap' is {overlap}, but must be less than {width}")
    return width - overlap


def frame_type(*arrays: Array) -> DType:
    """As in SciPy, integers of up to 16 bits are taken in single precision."""
    return functools.reduce(np.promote_types, (a.dtype for a in arrays), np.dtype("f"))


class Frames:
    """How signals of so many `samples` are cut and transformed."""

    def __init__(
        self,
        samples: int,
        dtype: DType,
        window: WindowSpec | ArrayLike,
        nperseg: int | None,
        noverlap: int | None,
        nfft: int | None,
        detrend: Detrend,
        return_onesided: bool,
        overlap_divisor: int = 2,
    ) -> None:
        width = whole(nperseg)
        if isinstance(window, str | tuple):
            width = 256 if width is None else width
            if width > samples:
                warnings.warn(
                    f"'nperseg' is {width}, but 'x' has {samples} samples: using those",
                    stacklevel=4,
                )
                width = samples
        self.window = make_window(window, width)
        self.width = width = len(self.window.values)
        if width > samples:
            raise ValueError(f"'window' has {width} values, for {samples} samples")
        self.hop = find_hop(width, noverlap, width // overlap_divisor)
        self.length = width if nfft is None else int(nfft)
        self.two_sided = not return_onesided or dtype.kind == "c"

        self._function = detrend if callable(detrend) else None
        self._detrend = _native.Detrend.none
        if detrend and not callable(detrend):
            name = {"c": "constant", "l": "linear"}.get(detrend, detrend)
            check_choice("detrend", name, ("constant", "linear"))
            self._detrend = getattr(_native.Detrend, name)
        self.scale, self.before, self.after = 1.0, 0, 0
        self.extension = _native.Extension.zero

    def framing(self) -> Any:
        """For the matrices that prepare() gives."""
        edges = self.before, self.after, self.before, self.extension
        hop = self.hop
        if self._function:
            hop, edges = self.width, (0, 0, 0, self.extension)
        return self.window.framing(
            self.scale, hop, self.length, self._detrend, self.two_sided, *edges
        )

    def prepare(self, call: Call, channels: Channels, samples: int) -> Array:
        """The signal's matrix; or if a function detrends, its frames end to end."""
        if not self._function:
            return channels.matrix
        after = self.after + samples - channels.matrix.shape[0]
        plain = self.window.framing(
            1.0,
            self.hop,
            self.width,
            self._detrend,
            False,
            self.before,
            after,
            self.before,
            self.extension,
        )
        frames = _native.cut_frames(call.stream, channels.matrix, plain)
        stack = channels.restore_reduced(frames.transpose(1, 2, 0))
        given = stack.transpose(*range(2, stack.ndim), 0, 1)
        made = call.place(self._function(call.result(given)), frames.dtype)
        if made.shape != given.shape:
            raise ValueError(f"'detrend' turned {given.shape} into {made.shape}")
        joined = made.reshape(*made.shape[:-2], frames.shape[1] * self.width)
        order = list(range(joined.ndim - 1))
        order.insert(channels.axis, joined.ndim - 1)
        return channels.flatten(joined.transpose(order))

    def frequencies(self, fs: float) -> npt.NDArray[Any]:
        if self.two_sided:
            return np.fft.fftfreq(self.length, 1 / fs)
        bins = np.arange(self.length // 2 + 1, dtype=np.float64)
        bins *= 1 / (self.length * (1 / fs))
        return bins
