"""Sharing memory with other libraries, in order with their streams.

Work on PyTorch's and CuPy's arrays is queued on the caller's current stream, so
it is ordered as their own operations are, and needs no events. Any other
producer is told through DLPack to make the device's own stream wait.

native/Exchange.cpp shares the arrays of NumPy, PyTorch and CuPy that dspk can use
as they lie, since every call pays for that. It hands all else to _adapt.
"""

import operator
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._devices import HOST, default_stream, stream_of
from ._native import Array, Stream
from ._native import wrap as wrap

# Turns a result into the kind of array that the caller passed.
Exporter = Callable[[Array], Any]

# DLPack's numbers for the kinds of device.
_DLPACK_TYPES = {"cpu": 1, "cuda": 2, "vulkan": 7, "hip": 10}
_SHARED_DRIVERS = {1: "cpu", 2: "cuda", 10: "hip"}
# Pinned memory counts as the host's, and managed memory as the GPU's.
_READ_DRIVERS = _SHARED_DRIVERS | {3: "cpu", 11: "cpu", 13: "cuda"}
# The flags of a capsule.
_READ_ONLY, _IS_COPIED = 1, 2

# Handles up to this one are default streams: the null stream as 0 or 1, and the
# calling thread's own as 2.
_LAST_DEFAULT_STREAM: int = _native.last_default_stream
# Those of them that the array API standard allows for each driver.
_DEFAULT_STREAMS = {"cuda": (1, 2), "hip": (0,)}
# A consumer's `stream` that asks for no synchronization.
_UNORDERED = -1


def _device_name(dlpack_device: tuple[int, int]) -> str:
    kind, index = dlpack_device
    driver = _READ_DRIVERS.get(kind)
    if driver is None:
        raise TypeError(f"dspk cannot use memory of DLPack's device type {kind}")
    return driver if driver == "cpu" else f"{driver}:{index}"


def _check_written(written: bool, reason: str) -> None:
    if written:
        raise ValueError(f"an array that is written must not be {reason}")


def _adapt_strided(array: Any, written: bool) -> Any:
    """For NumPy's arrays and CuPy's."""
    if array.dtype.char not in "?bBhHiIlLqQfdFD":
        raise TypeError(f"dspk has no arrays of {array.dtype}; convert the data first")
    if _native.can_share(array):
        return array
    _check_written(written, "byte-swapped or unaligned")
    return array.astype(array.dtype.newbyteorder("="))


def from_numpy(array: NDArray[Any], written: bool = False) -> Array:
    return wrap(np.asarray(array), written)[0]


def _adapt_torch(torch: Any, tensor: Any, written: bool) -> Any:
    # The public way builds an object, which takes several microseconds.
    current_stream = getattr(torch._C, "_cuda_getCurrentRawStream", None) or (
        lambda index: torch.cuda.current_stream(index).cuda_stream
    )
    _native.meet_torch(torch, bool(torch.version.hip), current_stream)
    if tensor.requires_grad:
        raise ValueError("dspk computes no gradients; pass tensor.detach()")
    if not (tensor.is_cuda or tensor.is_cpu):
        raise TypeError(f"dspk cannot use a tensor on {tensor.device}")
    if tensor.is_conj() or tensor.is_neg():
        _check_written(written, "lazily conjugated or negated")
    return tensor.resolve_conj().resolve_neg()


def _adapt_cupy(cupy: Any, array: Any, written: bool) -> Any:
    _native.meet_cupy(cupy, cupy.cuda.runtime.is_hip, cupy.cuda.get_current_stream)
    return _adapt_strided(array, written)


def _request_capsule(source: Any, stream: Stream, written: bool) -> tuple[Any, bool]:
    """The producer's memory, ready on `stream`, and whether it may be written."""
    order = {} if stream is HOST else {"stream": stream.handle}
    sharing = {"copy": False} if written else {}
    try:
        capsule = source.__dlpack__(
            **order, max_version=_native.dlpack_version, **sharing
        )
    except TypeError:
        # The standard's way to find a producer from before DLPack 1.0.
        capsule = source.__dlpack__(**order)
    flags = _native.capsule_flags(capsule)
    if flags is None:
        # It may be immutable, as JAX's arrays are. NumPy assumes the same.
        _check_written(written, "shared by DLPack 0.x, which hides what is read-only")
        return capsule, False
    if flags & _READ_ONLY:
        _check_written(written, "read-only")
    if flags & _IS_COPIED:
        _check_written(written, "copied by its library")
    return capsule, not flags & _READ_ONLY


def _from_dlpack(source: Any, written: bool) -> tuple[Array, Exporter]:
    stream = stream_of(_device_name(source.__dlpack_device__()))
    capsule, writable = _request_capsule(source, stream, written)
    array = _native.borrow(stream, capsule, writable, stream is HOST)
    if stream is HOST:
        # It may be unaligned.
        array = from_numpy(array.numpy(), written)

    def export(result: Array) -> Any:
        result = _native.move_to(stream, result)
        if hasattr(source, "__array_namespace__"):
            return source.__array_namespace__().from_dlpack(result)
        return result

    return array, export


def _adapt(source: Any, written: bool) -> tuple[Any, Exporter | None]:
    """An array that can be shared, and any special way back to the source's kind."""
    # Whoever has one of their arrays has imported them.
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(source, torch.Tensor):
        return _adapt_torch(torch, source, written), None
    if cupy and isinstance(source, cupy.ndarray):
        return _adapt_cupy(cupy, source, written), None
    if not isinstance(source, np.ndarray):
        if hasattr(source, "__dlpack__"):
            return _from_dlpack(source, written)
        _check_written(written, f"a {type(source).__name__}")
    elif isinstance(source, np.ma.MaskedArray):
        raise TypeError("dspk would ignore the array's mask; pass array.filled()")
    return _adapt_strided(np.asarray(source), written), None


_native.set_helpers(_adapt, stream_of, default_stream)


# dspk.Array as a producer.


def dlpack_device(array: Array) -> tuple[int, int]:
    """The array API standard's __dlpack_device__."""
    driver, _, index = array.device.partition(":")
    return _DLPACK_TYPES[driver], int(index or 0)


def _sharing_device(place: tuple[int, int]) -> str:
    """The name of a device whose memory a capsule can hold."""
    kind, index = place
    if kind == _DLPACK_TYPES["vulkan"]:
        raise BufferError("Vulkan's memory cannot be shared; use numpy()")
    if kind not in _SHARED_DRIVERS or (kind == _DLPACK_TYPES["cpu"] and index != 0):
        raise BufferError(f"dspk has no memory on DLPack's device ({kind}, {index})")
    try:
        return stream_of(_device_name(place)).device
    except (RuntimeError, ValueError) as error:
        raise BufferError(f"the array cannot be moved: {error}") from error


def _consumer_handle(device: str, stream: int | None) -> int:
    """The handle of the stream that a consumer on a GPU names."""
    if stream is None:
        return 0
    handle, defaults = operator.index(stream), _DEFAULT_STREAMS[device.split(":")[0]]
    if handle <= _LAST_DEFAULT_STREAM and handle not in (_UNORDERED, *defaults):
        allowed = ", ".join(map(str, (None, _UNORDERED, *defaults)))
        raise ValueError(
            f"'stream' is {handle}, but on {device} must be {allowed} or a handle"
        )
    return handle


def dlpack(
    array: Array,
    /,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """The array API standard's __dlpack__."""
    device = _sharing_device(dlpack_device(array) if dl_device is None else dl_device)
    moves = device != array.device
    if moves and copy is not None and not copy:
        raise BufferError(f"an array on {array.device} must be copied to {device}")
    copied = moves or bool(copy)
    if array._read_only and not copied and (max_version or (0,))[0] < 1:
        raise BufferError(
            "DLPack 0.x cannot mark an array as read-only; pass array.copy()"
        )

    if device != "cpu":
        handle = _consumer_handle(device, stream)
    elif stream is None or moves:
        # Some consumers name the stream of the GPU that the array leaves.
        handle = _UNORDERED
    else:
        raise ValueError(f"'stream' is {stream!r}, but on the CPU must be None")
    # Nothing says how long any other stream lives, so it cannot be adopted.
    known = handle >= 0 and _native.can_adopt(device, handle)
    if known or moves:
        target = _native.adopt(device, handle) if known else stream_of(device)
        array = _native.move_to(target, array)
    if copied and not moves:
        array = array.copy()
    # The consumer cannot know which stream a copy is on, and pinned memory is
    # read after the call that uploads it.
    if moves or (not known and (copied or handle != _UNORDERED)):
        array._stream.synchronize()

    lent = _native.lend(array, *dlpack_device(array))
    capsule = lent.__dlpack__(max_version=max_version)
    if copied:
        _native.add_capsule_flags(capsule, _IS_COPIED)
    return capsule
