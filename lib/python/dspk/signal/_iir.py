"""Cascades of second-order sections."""

from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, require_real, to_host
from .._exchange import from_numpy, wrap
from .._native import Array
from ._recursive import Padding, filtered_samples, pad_arguments, place_state

__all__ = ["IirFilter", "settling_length", "sosfilt", "sosfilt_zi", "sosfiltfilt"]


def _sections(sos: ArrayLike) -> Array:
    """A copy in double precision, on the host."""
    rows = np.atleast_2d(to_host(sos))
    if rows.ndim != 2 or rows.shape[1] != 6:
        raise ValueError(f"'sos' has shape {rows.shape}, but must have (sections, 6)")
    return from_numpy(rows.astype(complex if rows.dtype.kind == "c" else float))


def sosfilt(
    sos: ArrayLike,
    x: ArrayLike,
    axis: int = -1,
    zi: ArrayLike | None = None,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """scipy.signal.sosfilt. With `zi`, it also returns the final state.

    float32 data stays float32, but the final state has double precision. Integers give
    float64 unless `dtype` says otherwise. An unstable filter is refused. To filter
    a signal in pieces, IirFilter is faster than `zi`.
    """
    rows, given = _sections(sos), None if zi is None else wrap(zi)[0]
    samples = filtered_samples("sosfilt", x, axis, dtype, device, rows, given)
    call, y = samples.call, samples.empty(len(samples))
    if given is None:
        _native.sosfilt(call.stream, samples.matrix, rows, y, None, None)
        return samples.result(y)

    shape = [len(rows), *samples.shape]
    shape[1 + samples.channels.axis] = 2
    given = place_state(samples, given)
    if given.shape != tuple(shape):
        raise ValueError(f"'zi' has shape {given.shape}, but must have {tuple(shape)}")
    initial = samples.channels.flatten_stack(given)
    final = call.empty(initial.shape, initial.dtype)
    _native.sosfilt(call.stream, samples.matrix, rows, y, initial, final)
    return samples.result(y), call.result(samples.channels.restore(final))


def sosfilt_zi(sos: ArrayLike) -> npt.NDArray[Any]:
    """scipy.signal.sosfilt_zi: the state after an input of 1 for ever."""
    return np.array(_native.sosfilt_zi(_sections(sos)))


def sosfiltfilt(
    sos: ArrayLike,
    x: ArrayLike,
    axis: int = -1,
    padtype: Padding = "odd",
    padlen: int | None = None,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """scipy.signal.sosfiltfilt: forward and then backward, for no phase shift.

    Types are as for sosfilt.
    """
    rows, padding = _sections(sos), pad_arguments(padtype, padlen)
    samples = filtered_samples("sosfiltfilt", x, axis, dtype, device, rows)
    y = samples.empty(len(samples))
    _native.sosfiltfilt(samples.call.stream, samples.matrix, rows, y, *padding)
    return samples.result(y)


def settling_length(sos: ArrayLike, tolerance: float = 1e-6) -> int:
    """The samples after which `tolerance` of the impulse response is left.

    The response is measured by its absolute sum. This is the margin that
    filtering a part of a signal needs.
    """
    rows = _sections(sos)
    require_real("settling_length", rows)
    return int(_native.settling_length(rows, float(tolerance)))


class IirFilter:
    """A causal filter to call on each piece of a signal in turn.

    It starts from rest, or if `steady`, as though each channel had always held
    its first sample. All pieces must have the same type, device and channels.
    """

    def __init__(
        self,
        sos: ArrayLike,
        axis: int = -1,
        *,
        steady: bool = False,
        dtype: npt.DTypeLike | None = None,
        device: str | None = None,
    ) -> None:
        self._rows, self._steady = _sections(sos), bool(steady)
        self._options = axis, dtype, device
        self.reset()

    def reset(self) -> None:
        """Makes the next piece the first of a new signal."""
        self._filter: Any = None

    def __call__(self, x: ArrayLike) -> Any:
        samples = filtered_samples("IirFilter", x, *self._options, self._rows)
        stream, order = samples.call.stream, samples.channels.order
        if self._filter is None:
            self._filter = _native.IirFilter(
                stream, self._rows, samples.dtype, self._steady
            )
            self._stream, self._order = stream, order
        if order != self._order:
            raise ValueError("this piece's axes lie in another order than the first's")
        y = samples.empty(len(samples))
        if stream is not self._stream:
            self._stream.wait_for(stream)
        self._filter.apply(samples.matrix, y, 0)
        if stream is not self._stream:
            stream.wait_for(self._stream)
        return samples.result(y)
