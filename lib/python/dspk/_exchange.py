"""Sharing memory with other libraries, in order with their streams.

Work on PyTorch's and CuPy's arrays is queued on the caller's current stream, so
it is ordered as their own operations are, and needs no events. Any other
producer is told through DLPack to make the device's own stream wait.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._devices import HOST, stream_of
from ._native import Array, Stream

# Turns a result into the kind of array that the caller passed.
Exporter = Callable[[Array], Any]

_DLPACK_TYPES = {"cpu": 1, "cuda": 2, "hip": 10}
# Pinned memory counts as the host's, and managed memory as the GPU's.
_DRIVERS = {1: "cpu", 2: "cuda", 3: "cpu", 10: "hip", 11: "cpu", 13: "cuda"}
# DLPack's number for CUDA's null stream, which the libraries call 0.
_CUDA_NULL_STREAM = 1

# Each stream is kept with whatever owns it, since the pool may yet use it.
_adopted: dict[tuple[str, int], tuple[Stream, object]] = {}


def _adopt(device: str, handle: int, owner: object = None) -> Stream:
    if handle == _CUDA_NULL_STREAM:
        handle = 0
    found = _adopted.get((device, handle))
    if found is None:
        found = _adopted[device, handle] = Stream.adopt(device, handle), owner
    return found[0]


def _device_name(dlpack_device: tuple[int, int]) -> str:
    kind, index = dlpack_device
    driver = _DRIVERS.get(kind)
    if driver is None:
        raise TypeError(f"dspk cannot use memory of DLPack's device type {kind}")
    return driver if driver == "cpu" else f"{driver}:{index}"


def _check_written(written: bool, reason: str) -> None:
    if written:
        raise ValueError(f"an array that is written must not be {reason}")


def _capsule(array: Array) -> Any:
    """For a consumer that is on the array's stream already."""
    return _native.capsule(array, *array_dlpack_device(array))


def from_numpy(array: NDArray[Any], written: bool = False) -> Array:
    dtype, flags = array.dtype, array.flags
    if dtype.char not in "?bBhHiIlLqQfdFD":
        raise TypeError(f"dspk has no arrays of {dtype}; convert the data first")
    # NumPy aligns a complex number only to its parts.
    split = dtype.kind == "c" and any(s % dtype.itemsize for s in array.strides)
    if split or not (dtype.isnative and flags.aligned):
        _check_written(written, "byte-swapped or unaligned")
        return from_numpy(array.astype(dtype.newbyteorder("=")))
    return _native.borrow(HOST, array, flags.writeable, True)


def to_numpy(array: Array) -> Any:
    return array.numpy() if array.ndim else array.numpy()[()]


def _from_torch(torch: Any, tensor: Any, written: bool) -> tuple[Array, Exporter]:
    if tensor.requires_grad:
        raise ValueError("dspk computes no gradients; pass tensor.detach()")
    if tensor.is_conj() or tensor.is_neg():
        _check_written(written, "lazily conjugated or negated")
        tensor = tensor.resolve_conj().resolve_neg()
    if tensor.is_cuda:
        index = tensor.get_device()
        # The public way builds an object, which takes several microseconds.
        raw = getattr(torch._C, "_cuda_getCurrentRawStream", None)
        handle = raw(index) if raw else torch.cuda.current_stream(index).cuda_stream
        stream = _adopt(f"{'hip' if torch.version.hip else 'cuda'}:{index}", handle)
    elif tensor.is_cpu:
        stream = HOST
    else:
        raise TypeError(f"dspk cannot use a tensor on {tensor.device}")

    def export(array: Array) -> Any:
        array = _native.move_to(stream, array)
        if min(array.strides, default=0) < 0:
            # PyTorch has no negative strides.
            array = array.copy()
        return torch.from_dlpack(_capsule(array))

    return _native.borrow(stream, torch.to_dlpack(tensor), True, True), export


def _from_cupy(cupy: Any, source: Any, written: bool) -> tuple[Array, Exporter]:
    if any(stride % source.itemsize for stride in source.strides):
        _check_written(written, "unaligned")
        source = source.copy()
    if min(source.strides, default=0) < 0:
        # CuPy can export a negative stride as a huge positive one.
        flip = tuple(slice(None, None, -1 if s < 0 else 1) for s in source.strides)
        array, exporter = _from_cupy(cupy, source[flip], written)
        return array[flip], exporter

    dlpack_device = source.__dlpack_device__()
    current = cupy.cuda.get_current_stream(dlpack_device[1])
    stream = _adopt(_device_name(dlpack_device), current.ptr, current)

    def export(array: Array) -> Any:
        return cupy.from_dlpack(_capsule(_native.move_to(stream, array)))

    # -1 asks for no synchronization.
    return _native.borrow(stream, source.__dlpack__(stream=-1), True, True), export


def _from_dlpack(source: Any, written: bool) -> tuple[Array, Exporter]:
    stream = stream_of(_device_name(source.__dlpack_device__()))
    if stream is HOST:
        array = from_numpy(np.from_dlpack(source), written)
    else:
        capsule = source.__dlpack__(stream=stream.handle)
        array = _native.borrow(stream, capsule, True, False)

    def export(result: Array) -> Any:
        result = _native.move_to(stream, result)
        if hasattr(source, "__array_namespace__"):
            return source.__array_namespace__().from_dlpack(result)
        return result

    return array, export


def wrap(source: Any, written: bool = False) -> tuple[Array, Exporter | None]:
    """Any array as a dspk.Array where it lies, and the way back to its kind.

    The exporter is None for a dspk.Array. What is `written` is never copied.
    """
    if type(source) is np.ndarray:
        return from_numpy(source, written), to_numpy
    if type(source) is Array:
        return source, None
    # Whoever has one of their arrays has imported them.
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(source, torch.Tensor):
        return _from_torch(torch, source, written)
    if cupy and isinstance(source, cupy.ndarray):
        return _from_cupy(cupy, source, written)
    if not isinstance(source, np.ndarray):
        if hasattr(source, "__dlpack__"):
            return _from_dlpack(source, written)
        _check_written(written, f"a {type(source).__name__}")
    elif isinstance(source, np.ma.MaskedArray):
        raise TypeError("dspk would ignore the array's mask; pass array.filled()")
    return from_numpy(np.asarray(source), written), to_numpy


# The special methods of dspk.Array.


def array_dlpack_device(array: Array) -> tuple[int, int]:
    driver, _, index = array.device.partition(":")
    if driver not in _DLPACK_TYPES:
        raise BufferError(f"memory on {array.device} cannot be shared; use numpy()")
    return _DLPACK_TYPES[driver], int(index or 0)


def array_dlpack(
    array: Array,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    if dl_device is not None and _device_name(dl_device) != array.device:
        if copy is False:
            raise BufferError(f"the array on {array.device} cannot move uncopied")
        array = _native.move_to(stream_of(_device_name(dl_device)), array)
    elif copy:
        array = array.copy()
    dlpack_device = array_dlpack_device(array)

    if array.device != "cpu" and stream != -1:
        handle = 0 if stream in (None, _CUDA_NULL_STREAM) else stream
        if handle == 0 or (array.device, handle) in _adopted:
            array = _native.move_to(_adopt(array.device, handle or 0), array)
        else:
            # Nothing says how long this stream lives, so it cannot be adopted.
            array._stream.synchronize()
    return _native.lend(array, *dlpack_device).__dlpack__(max_version=max_version)


def array_array(
    array: Array, dtype: DTypeLike | None = None, copy: bool | None = None
) -> NDArray[Any]:
    if copy is False and array.device != "cpu":
        raise ValueError(f"an array on {array.device} must be copied to the host")
    host = array.numpy()
    return np.array(host, dtype) if copy else np.asarray(host, dtype)


def array_bool(array: Array) -> bool:
    return bool(array.numpy())


def array_reduce(array: Array) -> tuple[Any, ...]:
    from ._arrays import asarray

    return asarray, (array.numpy(), None, array.device)


def array_repr(array: Array) -> str:
    return f"<dspk.Array {array.dtype}{list(array.shape)} on {array.device}>"
