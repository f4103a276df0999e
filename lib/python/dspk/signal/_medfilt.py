"""Median filters over any number of axes."""

import warnings
from typing import Any

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, Call, to_host

__all__ = ["medfilt", "medfilt2d"]


def _filter(
    x: ArrayLike, kernel_size: npt.ArrayLike | None, device: str | None, image: bool
) -> Any:
    if not hasattr(x, "__dlpack__"):
        x = np.asarray(x)
    if isinstance(x, np.ndarray):
        _require_ordered(x.dtype)
    call = Call(device, x)
    (data,) = call.arrays
    _require_ordered(data.dtype)
    # SciPy has a filter of its own for these, and passes others on to medfilt.
    image = image and data.dtype.char in "Bfd"
    if image and data.ndim != 2:
        raise ValueError(f"'input' has shape {data.shape}, but must be a matrix")
    if data.ndim == 0:
        data = data.reshape(1)

    sizes = to_host(3 if kernel_size is None else kernel_size)
    if sizes.ndim == 0:
        sizes = sizes.repeat(data.ndim)
    if sizes.ndim != 1 or (sizes % 2 != 1).any():
        raise ValueError("Each element of kernel_size should be odd.")
    if not image and any(k > n for k, n in zip(sizes, data.shape, strict=False)):
        warnings.warn(
            "kernel_size exceeds volume extent: the volume will be zero-padded.",
            stacklevel=3,
        )
    y = _native.median_filter(call.stream, call.place(data), list(map(int, sizes)))
    return call.result(y)


def _require_ordered(dtype: np.dtype[Any]) -> None:
    if dtype.kind not in "iu" and dtype.char not in "fd":
        raise ValueError(f"dtype={dtype} is not supported by medfilt")


def medfilt(
    volume: ArrayLike,
    kernel_size: npt.ArrayLike | None = None,
    *,
    device: str | None = None,
) -> Any:
    """The median of the box around each element, with zeros beyond the edges.

    `kernel_size` is odd, and one for all axes or one for each; by default 3. The
    result has the type of `volume`. A box that holds NaN gives NaN.
    """
    return _filter(volume, kernel_size, device, image=False)


def medfilt2d(
    input: ArrayLike,
    kernel_size: npt.ArrayLike | None = 3,
    *,
    device: str | None = None,
) -> Any:
    """`medfilt` of a matrix."""
    return _filter(input, kernel_size, device, image=True)
