"""Offering a call to dspk, and leaving it to the original if that declines."""

import functools
import importlib
import sys
import time
from collections.abc import Callable
from types import FrameType
from typing import Any

from ._routes import Route
from ._settings import settings

# inspect.CO_VARKEYWORDS, whose module is slow to import.
_HAS_OTHER_KEYWORDS = 8

# A call that is declined for this keeps its own calls too, since their rounding counts.
CANCELS = "cancellation shapes the result"
# The ids of the frames of such calls.
_marked: set[int] = set()


class Declined(Exception):
    """The original must make this call, for the reason given."""


def need(condition: Any, reason: str) -> None:
    if not condition:
        raise Declined(reason)


class _Mark:
    """Marks the frame that holds it.

    A wrapper could do that too, but would show in warnings and tracebacks.
    """

    def __init__(self, frame: FrameType) -> None:
        self._frames, self._id = _marked, id(frame)
        _marked.add(self._id)

    def __del__(self) -> None:
        self._frames.discard(self._id)


def _is_inside_marked() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame and id(frame) not in _marked:
        frame = frame.f_back
    return frame is not None


@functools.cache
def _load(adapter: str) -> Any:
    module, name = adapter.split(".")
    try:
        return getattr(importlib.import_module(f"{__package__}.{module}"), name)
    except ImportError as error:
        # Said once, and not as a warning, which the script might turn into an error.
        reason = f"a part of dspk.accel cannot be imported: {error}"
        print(reason, file=sys.stderr)
        return lambda *_, **__: need(False, reason)


def _call(function: Any, arguments: dict[str, Any]) -> Any:
    """With the values of its parameters, one of which may gather the other keywords."""
    code, given = function.__code__, dict(arguments)
    if code.co_flags & _HAS_OTHER_KEYWORDS:
        given |= given.pop(code.co_varnames[code.co_argcount + code.co_kwonlyargcount])
    return function(**given)


class Gate:
    """The hook of one route."""

    original: Callable[..., Any]
    mark: type | None = _Mark
    test = (
        "({name}.size >= {hook}.least or {hook}.settings.sees_small"
        " if {name}.__class__ is {hook}.array_type else {hook}.wants({name}))"
    )

    def __init__(self, route: Route) -> None:
        self.route, self.least, self.settings = route, route.least, settings
        # NumPy is not imported yet, so the first call finds this.
        self.array_type: type | None = None

    def wants(self, argument: Any) -> bool:
        self.array_type = self.array_type or sys.modules["numpy"].ndarray
        return settings.sees_small or self._is_large(argument)

    def offer(self, arguments: dict[str, Any]) -> Any:
        profile = settings.profile
        if profile is None:
            result, _, why = self._attempt(arguments)
            return _Mark(sys._getframe(1)) if why == CANCELS else result
        with profile.nested() as is_inner:
            start, cpu_start = time.perf_counter(), time.process_time()
            result, device, why = self._attempt(arguments)
            _held = why == CANCELS and _Mark(sys._getframe(1))
            try:
                if result is NotImplemented:
                    # Here, and not after the prologue, so that it is timed.
                    result = _call(self.original, arguments)
            finally:
                seconds = time.perf_counter() - start, time.process_time() - cpu_start
                data = arguments.get(self.route.arrays[0])
                frame = sys._getframe(1)
                profile.add(
                    self.route.name, data, frame, device, why, seconds, is_inner
                )
        return result

    def _is_large(self, argument: Any) -> bool:
        size = getattr(argument, "size", None)
        # An estimator takes None for the rows that it was fitted to.
        return argument is None or (type(size) is int and size >= self.least)

    def _attempt(self, arguments: dict[str, Any]) -> tuple[Any, str, str]:
        """The result or NotImplemented, the device if it was dspk's, and why."""
        route = self.route
        if settings.when == "never" or not route.adapter:
            return NotImplemented, "", route.why_left or "as asked"
        if _marked and _is_inside_marked():
            return NotImplemented, "", "part of a call that is left"
        # A profile is offered every call.
        if settings.profile and settings.when == "faster":
            for name in route.arrays:
                if self._is_large(arguments[name]):
                    break
            else:
                data = arguments[route.arrays[0]]
                is_array = type(getattr(data, "size", None)) is int
                why = "too small" if is_array else "not a NumPy array"
                return NotImplemented, "", why
        try:
            job = _load("_job.Job")(route)
            try:
                return job.run(_load(route.adapter), arguments), job.device, job.why
            finally:
                job.end()
        except Declined as reason:
            return NotImplemented, "", str(reason)
        except Exception as error:
            # If the call is wrong, the original says so in its own way.
            return NotImplemented, "", f"{type(error).__name__} in dspk: {error}"
