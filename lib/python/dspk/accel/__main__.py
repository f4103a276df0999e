"""Runs a script as `python` would, with the calls of SciPy and scikit-learn in dspk."""

import argparse
import atexit
import builtins
import contextlib
import os
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType
from typing import Any

from . import install, profile
from ._settings import WHEN

_WITH_VALUES = ("--device", "--when")


def _parse(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """This command's options, and the words from the script's name on."""
    parser = argparse.ArgumentParser(
        "python -m dspk.accel",
        "%(prog)s [options] (script | -m module | -c code | -) [argument ...]",
        __doc__,
        allow_abbrev=False,
    )
    parser.add_argument(
        "--profile",
        action="store_true",
        help="at the end, list each call, where it ran and why, and its time",
    )
    parser.add_argument(
        "--device",
        help="cpu forbids a GPU; cuda, hip:1 and so on name the GPU to use where it is "
        "faster; the default is DSPK_DEVICE, or else auto",
    )
    parser.add_argument(
        "--when",
        choices=WHEN,
        default="faster",
        help="when to use dspk for a call that it answers alike (default: faster)",
    )
    own = 0
    while own < len(words) and (words[own] == "-h" or words[own].startswith("--")):
        own += 2 if words[own] in _WITH_VALUES else 1
    options, rest = parser.parse_args(words[:own]), words[own:]
    if rest and rest[0][:2] in ("-m", "-c") and rest[0][2:]:
        rest[:1] = rest[0][:2], rest[0][2:]
    if rest in ([], ["-m"], ["-c"]):
        parser.error("name a script, a module or code to run")
    if rest[0] not in ("-m", "-c", "-") and not os.path.exists(rest[0]):
        parser.error(f"there is no script {rest[0]!r}")
    try:
        install(device=options.device, when=options.when)
    except (ValueError, RuntimeError) as error:
        parser.error(str(error))
    return options, rest


def _start_profile() -> None:
    """It ends after the script's own exit handlers and threads."""
    stack, owner = contextlib.ExitStack(), os.getpid()
    recorded = stack.enter_context(profile())

    @atexit.register
    def report() -> None:
        if os.getpid() == owner:
            stack.close()
            with contextlib.suppress(OSError, ValueError):
                sys.stdout.flush()
            print(recorded, file=sys.__stderr__)


def _set_first_path(folder: str, is_needed: bool = False) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder
    elif is_needed:
        sys.path.insert(0, folder)


def _is_archive(path: str) -> bool:
    import zipimport

    with contextlib.suppress(ImportError):
        return bool(zipimport.zipimporter(path))
    return False


def _run(words: list[str]) -> None:
    main = sys.modules["__main__"] = ModuleType("__main__")
    names = vars(main)
    names.update(__builtins__=builtins, __annotations__={})
    # What `python -m` itself calls. The public run_module restores __main__ after it.
    run_module = runpy._run_module_as_main  # type: ignore[attr-defined]
    source: str | bytes
    first, sys.argv = words[0], words
    if first == "-m":
        run_module(words.pop(1))
        return
    if first == "-c":
        _set_first_path("")
        source, path = words.pop(1), "<string>"
    elif first == "-":
        _set_first_path("")
        source, path = sys.stdin.buffer.read(), "<stdin>"
        names.update(__file__=path, __cached__=None)
    else:
        path = os.path.join(os.getcwd(), first)
        if os.path.isdir(path) or _is_archive(path):
            _set_first_path(path, is_needed=True)
            run_module("__main__", False)
            return
        _set_first_path(os.path.dirname(os.path.realpath(path)))
        loader = SourceFileLoader("__main__", path)
        names.update(__file__=path, __cached__=None, __loader__=loader)
        source = loader.get_data(path)
    exec(compile(source, path, "exec", dont_inherit=True), names)


def _hide_own_frames(start: TracebackType | None) -> None:
    """Makes the traceback that is about to be shown begin in the script."""
    show = sys.excepthook
    while start and start.tb_frame.f_globals is globals():
        start = start.tb_next

    def show_trimmed(kind: Any, error: BaseException, _: Any) -> None:
        sys.excepthook = show
        show(kind, error.with_traceback(start), start)

    sys.excepthook = show_trimmed


def main() -> None:
    # The package was left hollow. Whoever imports it next gets the whole.
    if not hasattr(sys.modules["dspk"], "Array"):
        del sys.modules["dspk"]
    options, words = _parse(sys.argv[1:])
    if options.profile:
        _start_profile()
    try:
        _run(words)
    except SystemExit:
        raise
    except BaseException as error:
        _hide_own_frames(error.__traceback__)
        raise


if __name__ == "__main__":
    main()
