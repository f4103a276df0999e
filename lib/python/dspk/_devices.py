"""Devices, their streams, and the settings of the whole process."""

import functools
import os
from dataclasses import dataclass
from typing import Literal

from . import _native
from ._native import Stream

__all__ = [
    "DeviceInfo",
    "Event",
    "devices",
    "set_thread_limit",
    "set_tuning_mode",
    "synchronize",
    "thread_limit",
    "trim_memory",
    "tuning_mode",
]

TuningMode = Literal["auto", "on", "cached", "off"]


@dataclass(frozen=True)
class DeviceInfo:
    """A processor. Its `name` is what `device=` takes."""

    name: str
    model: str
    target: str
    driver_version: str
    units: int
    memory_bytes: int
    cache_bytes: int
    software: bool
    unavailable_reason: str


def devices(*, unavailable: bool = False) -> list[DeviceInfo]:
    """The devices that can be used, the CPU first.

    With `unavailable`, also those that cannot, each with its reason.
    """
    found = [DeviceInfo(*row) for row in _native.devices()]
    return [info for info in found if unavailable or not info.unavailable_reason]


@functools.cache
def stream_of(device: str) -> Stream:
    """The device's own stream: one object, however the device is spelled."""
    if not isinstance(device, str):
        # Such as torch.device("cuda", 0).
        return stream_of(str(device))
    stream = Stream.of(device)
    return stream if stream.device == device else stream_of(stream.device)


HOST = stream_of("cpu")


@functools.cache
def default_stream() -> Stream:
    """Where work on host arrays runs when the call names no device."""
    return stream_of(os.environ.get("DSPK_DEVICE") or "cpu")


def choose_stream(device: str | None) -> Stream:
    return default_stream() if device is None else stream_of(device)


def synchronize(device: str | None = None) -> None:
    """Waits for the work that is queued on the device's dspk.Arrays."""
    choose_stream(device).synchronize()


def trim_memory(device: str | None = None) -> None:
    """Gives back the device's memory that dspk keeps for reuse."""
    _native.trim_memory(choose_stream(device))


class Event:
    """The point that a device's work on dspk.Arrays reaches when this is made."""

    def __init__(self, device: str | None = None) -> None:
        stream = choose_stream(device)
        self._event = _native.Event(stream)
        stream.signal(self._event)

    def seconds_since(self, start: "Event") -> float:
        """The device's time from `start` to this event. Waits for both."""
        return float(self._event.seconds_since(start._event))


def thread_limit() -> int:
    """The most threads that one call uses on the CPU."""
    return int(_native.thread_limit())


def set_thread_limit(threads: int | None) -> None:
    """Limits the threads of a call. None restores the initial limit."""
    if threads is not None and threads < 1:
        raise ValueError(f"the thread limit is {threads}, but must be at least 1")
    _native.set_thread_limit(threads or 0)


def tuning_mode() -> TuningMode:
    """See set_tuning_mode. It starts as DSPK_TUNE, or else "auto"."""
    mode: TuningMode = _native.tuning_mode()
    return mode


def set_tuning_mode(mode: TuningMode) -> None:
    """Says how a call chooses among the compiled forms of its kernels.

    "auto" measures them once a class of problem has used enough time to repay
    that, and "on" the first time that it meets the class. "cached" uses only
    earlier measurements, and "off" uses none, so that results repeat bit for bit.
    """
    _native.set_tuning_mode(mode)
