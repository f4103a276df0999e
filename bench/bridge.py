"""dspk, through the C functions of libdspk-bench.so."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, c_bool, c_char_p, c_double, c_int64, c_void_p
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rows import Array, Data, Row


class DspkError(Exception):
    pass


class Workload(ctypes.Structure):
    _fields_ = (
        ("signal", c_void_p),
        ("rows", c_int64),
        ("columns", c_int64),
        ("axis", c_int64),
        ("taps", c_void_p),
        ("filters", c_int64),
        ("window", c_int64),
    )


class Description(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("driver", c_char_p),
        ("model", c_char_p),
        ("software", c_int64),
    )


@dataclass(frozen=True)
class Device:
    name: str
    driver: str
    model: str
    software: bool


class Dspk:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.library = ctypes.CDLL(str(folder / "libdspk-bench.so"))

    def call(self, name: str, *arguments: object) -> None:
        function = self.library[name]
        function.restype = c_char_p
        if message := function(*arguments):
            raise DspkError(message.decode())

    def open(self, name: str) -> Device:
        found = Description()
        self.call("describeDevice", name.encode(), byref(found))
        texts = (text.decode() for text in (found.name, found.driver, found.model))
        name, driver, model = texts
        return Device(name, driver, model, bool(found.software))

    def configure(self, *, tune: bool, all_cores: bool = False) -> None:
        self.call("configure", c_int64(0 if all_cores else 1), c_bool(tune))

    def use_cache(self, folder: Path) -> None:
        self.call("useCache", bytes(folder))

    def count_tuned_classes(self) -> int:
        count = c_int64()
        self.call("countTunedClasses", byref(count))
        return count.value

    def time_pair_ms(self, function: str, device: Device) -> tuple[float, float]:
        first, second = c_double(), c_double()
        self.call(function, device.name.encode(), byref(first), byref(second))
        return first.value * 1e3, second.value * 1e3

    @contextmanager
    def job(self, device: Device, row: Row, data: Data) -> Iterator["Job"]:
        taps = None if data.taps is None else data.taps.ctypes.data
        work = Workload(
            data.signal.ctypes.data, *row.shape, row.axis, taps, row.filters, row.window
        )
        handle = c_void_p()
        self.call("createJob", device.name.encode(), byref(work), byref(handle))
        try:
            yield Job(self, handle, row)
        finally:
            self.call("destroyJob", handle)


@dataclass(frozen=True)
class Job:
    """A row's library call, with its arrays on the device."""

    dspk: Dspk
    handle: c_void_p
    row: Row

    def run_ms(self) -> float:
        seconds = c_double()
        self.dspk.call("timeJob", self.handle, byref(seconds))
        return seconds.value * 1e3

    def take_result(self) -> Array:
        result = np.empty(self.row.result_shape, np.float32)
        self.dspk.call("takeResult", self.handle, c_void_p(result.ctypes.data))
        return result
