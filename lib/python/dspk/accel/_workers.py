"""Accelerating the workers of multiprocessing and joblib too.

A forked one inherits everything. Any other starts by unpickling a dictionary from its
parent, which here gets one more entry.
"""

import os
from collections.abc import Callable
from typing import Any

from . import _hooks
from ._settings import settings

_SPAWNERS = (
    "multiprocessing.spawn",
    "joblib.externals.loky.backend.spawn",
    "loky.backend.spawn",
)
# A worker does not yet have its parent's sys.path, and is given that afterwards.
_START = """
import sys
sys.path.append(root)
import dspk.accel
dspk.accel.install()
profile = spool and dspk.accel.Profile(spool)
dspk.accel.settings.change(device, when, profile)
"""


class _Start:
    def __reduce__(self) -> tuple[Any, ...]:
        names = {
            "root": os.path.dirname(os.path.dirname(os.path.dirname(__file__))),
            "device": settings.device,
            "when": settings.when,
            "spool": settings.profile and settings.profile.spool,
        }
        return exec, (_START, names)


class _Preparation:
    original: Callable[..., Any]
    test = "True"
    mark: type | None = None

    def offer(self, arguments: dict[str, Any]) -> Any:
        return self.original(**arguments) | {"dspk.accel": _Start()}


def install() -> None:
    for module in _SPAWNERS:
        _hooks.divert(module, "get_preparation_data", ["name"], _Preparation())
