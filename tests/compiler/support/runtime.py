"""dspk's runtime, through Bridge.cpp."""

import ctypes
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from support.placement import Placed

BRIDGE = "libdspk-test-bridge.so"
REFUSED = 1


class RefusedError(Exception):
    """The call is right, but the variant or the device cannot serve it."""


class Variant(NamedTuple):
    layout: str
    schedule: str


class Argument(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_char_p),
        ("integer", ctypes.c_int64),
        ("real", ctypes.c_double),
        ("memory", ctypes.c_void_p),
        ("bytes", ctypes.c_int64),
        ("fence_end", ctypes.c_bool),
        ("offset", ctypes.c_int64),
        ("rank", ctypes.c_int64),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
    )


def encode(name: str, value: Placed | float) -> Argument:
    if isinstance(value, int):
        return Argument(name.encode(), b"integer", integer=value)
    if isinstance(value, float):
        return Argument(name.encode(), b"real", real=value)
    dims = ctypes.c_int64 * len(value.shape)
    return Argument(
        name.encode(),
        f"{value.memory.dtype.kind}{8 * value.memory.itemsize}".encode(),
        memory=value.memory.ctypes.data,
        bytes=value.memory.nbytes,
        fence_end=value.fence_end,
        offset=value.offset,
        rank=len(value.shape),
        shape=dims(*value.shape),
        strides=dims(*value.strides),
    )


class Runtime:
    def __init__(self, bridge: Path) -> None:
        self.library = ctypes.CDLL(str(bridge.resolve()))
        self.library.getReply.restype = ctypes.c_char_p

    def call(self, name: str, *arguments: object) -> list[list[str]]:
        function = getattr(self.library, name)
        function.restype = ctypes.c_uint8
        status = function(
            *(str(a).encode() if isinstance(a, str | Path) else a for a in arguments)
        )
        reply = self.library.getReply().decode()
        if status:
            raise (RefusedError if status == REFUSED else RuntimeError)(reply)
        return [line.split("\t") for line in reply.splitlines()]

    def devices(self, wanted: tuple[str, ...] = ("",)) -> dict[str, str]:
        """The best target of each device that a name, a driver or "gpus" selects."""
        return {
            name: target
            for name, target, kind in self.call("listDevices")
            if name.startswith(wanted) or kind in wanted
        }

    def supports(self, device: str, target: str) -> bool:
        try:
            self.call("checkTarget", device, target)
        except RefusedError:
            return False
        return True

    def variants(self, pack: Path) -> list[Variant]:
        return [Variant(*line) for line in self.call("listVariants", pack)]

    def launch(
        self,
        pack: Path,
        variant: int,
        device: str,
        arguments: Mapping[str, Placed | float],
    ) -> None:
        """Runs a variant of the pack's only kernel, updating arrays in place."""
        raw = (Argument * len(arguments))(*(encode(*a) for a in arguments.items()))
        self.call("launchVariant", pack, variant, device, raw, len(arguments))
