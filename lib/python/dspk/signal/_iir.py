"""Cascades of second-order sections."""

import operator
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, check_choice, to_host
from .._exchange import wrap
from ._samples import Samples

__all__ = ["IirFilter", "settling_length", "sosfilt", "sosfilt_zi", "sosfiltfilt"]

_EXTENSIONS = {
    "odd": _native.Extension.odd,
    "even": _native.Extension.even,
    "constant": _native.Extension.edge,
}


def _rows(sos: ArrayLike) -> Any:
    rows = np.atleast_2d(to_host(sos))
    if rows.dtype.kind == "c":
        raise NotImplementedError("dspk supports only real sections")
    if rows.ndim != 2 or rows.shape[1] != 6:
        raise ValueError(f"'sos' has shape {rows.shape}, but must have (sections, 6)")
    return rows.tolist()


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

    float32 data stays float32, but the final state is always float64. Integers give
    float64 unless `dtype` says otherwise. An unstable filter is refused. To filter
    a signal in pieces, IirFilter is faster than `zi`.
    """
    rows = _rows(sos)
    samples = Samples(
        "sosfilt",
        x,
        axis,
        dtype,
        device,
        takes_complex=True,
        gives_complex=zi is not None and wrap(zi)[0].dtype.kind == "c",
    )
    call, y = samples.call, samples.empty(len(samples))
    if zi is None:
        _native.sosfilt(call.stream, samples.matrix, rows, y, None, None)
        return samples.result(y)

    shape = [len(rows), *samples.shape]
    shape[1 + samples.channels.axis] = 2
    given = call.place(zi, np.promote_types(samples.dtype, np.float64))
    if given.shape != tuple(shape):
        raise ValueError(f"'zi' has shape {given.shape}, but must have {tuple(shape)}")
    initial = samples.channels.flatten_stack(given)
    final = call.empty(initial.shape, initial.dtype)
    _native.sosfilt(call.stream, samples.matrix, rows, y, initial, final)
    return samples.result(y), call.result(samples.channels.restore(final))


def sosfilt_zi(sos: ArrayLike) -> npt.NDArray[np.float64]:
    """scipy.signal.sosfilt_zi: the state after an input of 1 for ever."""
    return np.array(_native.sosfilt_zi(_rows(sos)))


def sosfiltfilt(
    sos: ArrayLike,
    x: ArrayLike,
    axis: int = -1,
    padtype: Literal["odd", "even", "constant"] | None = "odd",
    padlen: int | None = None,
    *,
    dtype: npt.DTypeLike | None = None,
    device: str | None = None,
) -> Any:
    """scipy.signal.sosfiltfilt: forward and then backward, for no phase shift.

    Types are as for sosfilt.
    """
    if padtype is None:
        padtype, padlen = "odd", 0
    check_choice("padtype", padtype, _EXTENSIONS)
    samples = Samples("sosfiltfilt", x, axis, dtype, device, takes_complex=True)
    y = samples.empty(len(samples))
    _native.sosfiltfilt(
        samples.call.stream,
        samples.matrix,
        _rows(sos),
        y,
        _EXTENSIONS[padtype],
        None if padlen is None else operator.index(padlen),
    )
    return samples.result(y)


def settling_length(sos: ArrayLike, tolerance: float = 1e-6) -> int:
    """The samples after which `tolerance` of the impulse response is left.

    The response is measured by its absolute sum. This is the margin that
    filtering a part of a signal needs.
    """
    return int(_native.settling_length(_rows(sos), float(tolerance)))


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
        self._rows, self._steady = _rows(sos), bool(steady)
        self._options = axis, dtype, device
        self.reset()

    def reset(self) -> None:
        """Makes the next piece the first of a new signal."""
        self._filter: Any = None

    def __call__(self, x: ArrayLike) -> Any:
        samples = Samples("IirFilter", x, *self._options, takes_complex=True)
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
