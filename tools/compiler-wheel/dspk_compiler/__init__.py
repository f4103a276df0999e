"""Where dspk-compile and dspk-tune lie, and the commands that start them."""

import os
import signal
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))

with open(os.path.join(_FOLDER, "VERSION"), encoding="ascii") as _file:
    __version__ = _file.read()


def path(tool: str) -> str:
    """The program itself, which starts without Python."""
    return os.path.join(_FOLDER, "bin", tool)


def _become(tool: str) -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(path(tool), [tool, *sys.argv[1:]])


def run_compile() -> None:
    _become("dspk-compile")


def run_tune() -> None:
    _become("dspk-tune")
