"""The record of where each call ran, and its table."""

import contextlib
import os
import threading
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any, NamedTuple

from . import _hooks

_PACKAGES = {"scipy": "SciPy", "sklearn": "scikit-learn"}
_HEADINGS = (
    "seconds",
    "CPU",
    "calls",
    "function",
    "data",
    "called from",
    "ran in",
    "why",
)
_calling = threading.local()


class Entry(NamedTuple):
    """The calls of one function from one line, with like data and the same outcome."""

    function: str
    data: str
    caller: str
    # Empty for calls that the original made.
    device: str
    why: str
    # Whether their time is also part of another entry's.
    is_inner: bool
    calls: int = 0
    seconds: float = 0.0
    # Of all the process's threads.
    cpu_seconds: float = 0.0


def _describe(data: Any) -> str:
    try:
        return f"{getattr(data, 'dtype', type(data).__name__)} {list(data.shape)}"
    except Exception:
        return type(data).__name__


def _find_caller(frame: FrameType, function: str) -> str:
    """The nearest line outside the hosts, and the call of theirs that it made."""
    through = ""
    while frame.f_back:
        module = str(frame.f_globals.get("__name__"))
        if module.partition(".")[0] not in (*_PACKAGES, "dspk") or ".tests." in module:
            break
        name = frame.f_code.co_qualname
        if name[0] != "_" and "<" not in name and not module.startswith("dspk"):
            through = name
        frame = frame.f_back
    place = f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
    is_same = function.endswith("." + through.rpartition(".")[2])
    return place if is_same or not through else f"{place} by {through}"


class Profile:
    """Its `entries` list the calls, the longest first. str() makes a table of them."""

    def __init__(self, spool: str | None = None) -> None:
        """A worker process passes its parent's `spool`, and adds its calls to that."""
        self.outer: Profile | None = None
        self._totals: dict[Entry, tuple[int, float, float]] = {}
        self._lock = threading.Lock()
        self._owner = None if spool else os.getpid()
        if spool is None:
            import tempfile

            handle, spool = tempfile.mkstemp(prefix="dspk-profile-")
            os.close(handle)
        self.spool = spool

    @staticmethod
    @contextlib.contextmanager
    def nested() -> Iterator[bool]:
        """Says whether this thread is already in a call that is being timed."""
        before = getattr(_calling, "is_timed", False)
        _calling.is_timed = True
        try:
            yield before
        finally:
            _calling.is_timed = before

    def add(
        self,
        function: str,
        data: Any,
        frame: FrameType,
        device: str,
        why: str,
        seconds: Sequence[float],
        is_inner: bool,
    ) -> None:
        caller, why = _find_caller(frame, function), why.partition("\n")[0]
        entry = Entry(function, _describe(data), caller, device, why, is_inner)
        if self._owner == os.getpid():
            return self._count(entry, seconds)
        import json

        # A worker may outlive the profile, and must not make the file anew.
        with contextlib.suppress(OSError):
            handle = os.open(self.spool, os.O_WRONLY | os.O_APPEND)
            with open(handle, "wb", buffering=0) as file:
                file.write(json.dumps([entry, seconds]).encode() + b"\n")

    def _count(self, entry: Entry, seconds: Sequence[float]) -> None:
        with self._lock:
            calls, wall, cpu = self._totals.get(entry, (0, 0.0, 0.0))
            self._totals[entry] = calls + 1, wall + seconds[0], cpu + seconds[1]
        if self.outer:
            self.outer._count(entry, seconds)

    def close(self) -> None:
        """Takes in the calls that workers have made."""
        import json

        if self._owner != os.getpid():
            return
        with contextlib.suppress(OSError), open(self.spool, "rb") as file:
            os.unlink(self.spool)
            for line in file:
                if line.endswith(b"\n"):
                    fields, seconds = json.loads(line)
                    self._count(Entry(*fields), seconds)

    @property
    def entries(self) -> list[Entry]:
        with self._lock:
            found = [
                entry._replace(calls=calls, seconds=wall, cpu_seconds=cpu)
                for entry, (calls, wall, cpu) in self._totals.items()
            ]
        return sorted(found, key=lambda entry: -entry.seconds)

    def __str__(self) -> str:
        entries = self.entries
        rows = [_HEADINGS, *map(_row, entries)] if entries else []
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(
                cell.rjust(width) if column < 3 else cell.ljust(width)
                for column, (cell, width) in enumerate(zip(row, widths, strict=True))
            ).rstrip()
            for row in rows
        ]
        if any(entry.is_inner for entry in entries):
            lines.append("A time in brackets is also part of another row's.")
        for module, error in _hooks.failures.items():
            lines.append(f"A part of {module} could not be accelerated: {error}")
        ours = [entry for entry in entries if entry.device]
        outer = [entry for entry in entries if not entry.is_inner]
        lines.append(
            f"dspk.accel: {sum(e.calls for e in entries)} calls took {_total(outer)}, "
            f"of which {sum(e.calls for e in ours)} in dspk took {_total(ours)}."
        )
        return "\n".join(lines)


def _total(entries: list[Entry]) -> str:
    cpu = sum(entry.cpu_seconds for entry in entries)
    return f"{sum(entry.seconds for entry in entries):.4f} s ({cpu:.4f} s of CPU)"


def _row(entry: Entry) -> tuple[str, ...]:
    form = "({:.4f})" if entry.is_inner else "{:.4f}"
    host = _PACKAGES[entry.function.partition(".")[0]]
    return (
        form.format(entry.seconds),
        form.format(entry.cpu_seconds),
        str(entry.calls),
        entry.function,
        entry.data,
        entry.caller,
        f"dspk on {entry.device}" if entry.device else host,
        entry.why,
    )
