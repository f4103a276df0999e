"""Sends the calls of SciPy and scikit-learn to dspk, where that is faster.

    python -m dspk.accel script.py
    dspk.accel.install()
    %load_ext dspk.accel

What dspk does not support, would answer differently or would run slower goes to
the original. Importing this imports neither NumPy, SciPy nor scikit-learn.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from . import _fft_backend, _hooks, _workers
from ._dispatch import Gate
from ._profile import Entry, Profile
from ._routes import ROUTES
from ._settings import WHEN, When, settings

__all__ = ["Entry", "Profile", "install", "is_installed", "profile", "uninstall"]


def install(*, device: str | None = None, when: When = "faster") -> None:
    """Accelerates the calls that follow, whichever name they are made by.

    `device` is "cpu" to forbid a GPU, a GPU's name to use that one where it is faster,
    or "auto" for the best. By default it is DSPK_DEVICE, or else "auto". `when` is
    "faster"; or for comparisons "always", whatever the time, or "never". Calling it
    again only changes these.
    """
    if when not in WHEN:
        raise ValueError(f"'when' is {when!r}, but must be one of {', '.join(WHEN)}")
    device = device or os.environ.get("DSPK_DEVICE") or "auto"
    if device not in ("auto", "cpu"):
        from .._devices import stream_of

        device = stream_of(device).device
    settings.change(device, when, settings.profile)
    if not is_installed():
        for route in ROUTES:
            _hooks.divert(route.module, route.function, route.arrays, Gate(route))
        _hooks.change("scipy.fft", _fft_backend.install)
        _workers.install()


def uninstall() -> None:
    """Gives SciPy and scikit-learn their calls back."""
    _hooks.undo_all()


def is_installed() -> bool:
    return _hooks.is_active()


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Records the calls of all threads meanwhile. Print the result for a table."""
    if not is_installed():
        raise RuntimeError("there is nothing to profile before dspk.accel.install()")
    before, recorded = settings.profile, Profile()
    recorded.outer = before
    settings.change(settings.device, settings.when, recorded)
    try:
        yield recorded
    finally:
        settings.change(settings.device, settings.when, before)
        recorded.close()


def load_ipython_extension(shell: Any) -> None:
    def dspk_profile(line: str, cell: str) -> None:
        """Runs the cell, and lists where its calls ran, why, and for how long."""
        with profile() as recorded:
            shell.run_cell(cell)
        print(recorded)

    if not is_installed():
        install()
    shell.register_magic_function(dspk_profile, "cell")


def unload_ipython_extension(shell: Any) -> None:
    uninstall()


def _is_starting() -> bool:
    """Whether Python is importing this package for `python -m dspk.accel`."""
    if getattr(sys, "argv", [])[:1] != ["-m"] or len(sys.argv) > len(sys.orig_argv):
        return False
    return sys.orig_argv[-len(sys.argv)].endswith(__name__)
