"""Finding and running the compiler's programs, which this package does not hold."""

import importlib
import os
import shutil
import subprocess
from collections.abc import Iterable

from ._native import __version__

_COMPILER = "dspk-compile"


class CompileError(Exception):
    """The compiler refused the source. The message holds its diagnostics."""


def _named_by_environment(tool: str) -> str | None:
    named = os.environ.get("DSPK_COMPILER")
    if not named:
        return None
    compiler = shutil.which(named)
    if compiler is None:
        raise FileNotFoundError(f"DSPK_COMPILER is '{named}', which is not a program")
    if tool == _COMPILER:
        return compiler
    return shutil.which(tool, path=os.path.dirname(os.path.abspath(compiler)))


def _from_wheel(tool: str) -> str | None:
    try:
        wheel = importlib.import_module("dspk_compiler")
    except ModuleNotFoundError:
        return None
    if wheel.__version__ != __version__:
        raise RuntimeError(
            f"dspk is version {__version__}, but its compiler is {wheel.__version__}; "
            f"run: pip install 'dspk[compiler]=={__version__}'"
        )
    return str(wheel.path(tool))


def find(tool: str) -> str:
    """The absolute path of "dspk-compile" or "dspk-tune".

    DSPK_COMPILER and its folder come first, then the compiler's wheel, then PATH.
    """
    found = _named_by_environment(tool) or _from_wheel(tool) or shutil.which(tool)
    if found is None:
        raise FileNotFoundError(
            f"{tool} is not installed; run: pip install 'dspk[compiler]'"
        )
    return os.path.abspath(found)


def identity() -> str:
    """Text that changes whenever the compiler does. It starts no process."""
    path = os.path.realpath(find(_COMPILER))
    status = os.stat(path)
    return f"{__version__} {path!a} {status.st_size} {status.st_mtime_ns}"


def run(
    tool: str,
    arguments: Iterable[str | os.PathLike[str]],
    cwd: str | os.PathLike[str] | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs a tool and captures its output. The caller judges its exit status."""
    return subprocess.run(
        [find(tool), *arguments],
        cwd=cwd,
        # So that dspk-tune uses the same compiler, from any folder.
        env=os.environ | {"DSPK_COMPILER": find(_COMPILER)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
