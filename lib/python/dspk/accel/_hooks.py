"""Changing other packages when they are imported, and changing them back.

scipy.signal and scikit-learn have no hooks. A wrapper in a function's place would miss
the names that were imported earlier, add a frame to warnings and tracebacks, and slow
tiny calls. So the function stays, and its source is compiled again with a prologue.
"""

import __future__

import ast
import functools
import linecache
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import CodeType, FunctionType, ModuleType
from typing import Any, Protocol

Undo = Callable[[], None]
Change = Callable[[ModuleType], Undo]

# The string stands for the hook, which takes its place among the constants.
_HOOK = "<dspk.accel>"
_PROLOGUE = (
    "if ({wanted}) and (_dspk_result := {hook}.offer(locals())) is not NotImplemented"
    " and _dspk_result.__class__ is not {hook}.mark: return _dspk_result"
)

_changes: defaultdict[str, list[Change]] = defaultdict(list)
_undos: list[Undo] = []
# For each module, why a change to it could not be made.
failures: dict[str, str] = {}


class Hook(Protocol):
    original: Callable[..., Any]
    # The expression in {hook} and an argument's {name} that says whether to offer a
    # call. As a method it would cost the smallest calls a tenth of their time.
    test: str
    # The class of results that also let the function go on. It holds them meanwhile.
    mark: type | None

    def offer(self, arguments: dict[str, Any]) -> Any:
        """The call's result, or NotImplemented for the function to go on."""


def _parse(code: CodeType) -> tuple[ast.Module, ast.FunctionDef]:
    """The function's source alone, at its own lines and columns."""
    lines = linecache.getlines(code.co_filename)
    first = code.co_firstlineno - 1
    indent = len(lines[first]) - len(lines[first].lstrip())
    end = max(line for _, _, line in code.co_lines() if line)
    while end < len(lines) and lines[end][: indent + 1].isspace():
        end += 1
    # A method is indented, so it needs a block to be in.
    before = ("if 1:" if indent else "") + "\n" * first
    module = ast.parse(before + "".join(lines[first:end]))
    return module, next(n for n in ast.walk(module) if isinstance(n, ast.FunctionDef))


@functools.cache
def _with_prologue(code: CodeType, watched: tuple[str, ...], test: str) -> CodeType:
    module, definition = _parse(code)
    wanted = " or ".join(test.format(hook=repr(_HOOK), name=name) for name in watched)
    # On the line of the `def`.
    text = _PROLOGUE.format(wanted=wanted, hook=repr(_HOOK))
    (prologue,) = ast.parse("\n" * (definition.lineno - 1) + text).body
    definition.body.insert(ast.get_docstring(definition, False) is not None, prologue)

    flags = code.co_flags & __future__.annotations.compiler_flag
    made = compile(module, code.co_filename, "exec", flags, dont_inherit=True)
    (new,) = (c for c in made.co_consts if getattr(c, "co_name", "") == code.co_name)
    if (
        set(new.co_varnames) != {*code.co_varnames, "_dspk_result"}
        or not set(new.co_names) >= set(code.co_names)
        or not set(watched) <= {*code.co_varnames, *code.co_cellvars}
    ):
        raise ValueError(f"the source of {code.co_qualname} is not as expected")
    changed: CodeType = new.replace(co_qualname=code.co_qualname)
    return changed


def divert(module_name: str, name: str, watched: Sequence[str], hook: Hook) -> None:
    """Offers the hook a function's calls, if a watched argument passes its test."""

    def add_prologue(module: ModuleType) -> Undo:
        function: Any = functools.reduce(getattr, name.split("."), module)
        # Inside its decorators, which check the arguments.
        while hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        code = function.__code__
        original = FunctionType(code, function.__globals__, None, function.__defaults__)
        original.__kwdefaults__ = function.__kwdefaults__
        hook.original = original
        new = _with_prologue(code, tuple(watched), hook.test)
        constants = tuple(hook if each == _HOOK else each for each in new.co_consts)
        function.__code__ = new.replace(co_consts=constants)
        return lambda: setattr(function, "__code__", code)

    change(module_name, add_prologue)


def _apply(make: Change, module: ModuleType) -> None:
    try:
        _undos.append(make(module))
    except Exception as error:
        # Another release may be laid out otherwise. It must still import and run.
        failures[module.__name__] = f"{type(error).__name__}: {error}"


class _Loader:
    """Another loader, followed by the changes."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_loader"), name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        for make in _changes.get(module.__spec__.name, ()):
            _apply(make, module)


class _Finder:
    @classmethod
    def find_spec(cls, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _changes:
            return None
        for finder in sys.meta_path[sys.meta_path.index(cls) + 1 :]:
            find = getattr(finder, "find_spec", None)
            if find and (spec := find(name, path, target)):
                spec.loader = spec.loader and _Loader(spec.loader)
                found: ModuleSpec = spec
                return found
        return None


def change(module_name: str, make: Change) -> None:
    """Changes a module now if it is imported, and whenever it is imported later."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    _changes[module_name].append(make)
    if module := sys.modules.get(module_name):
        _apply(make, module)


def is_active() -> bool:
    return bool(_changes)


def undo_all() -> None:
    if _Finder in sys.meta_path:
        sys.meta_path.remove(_Finder)
    _changes.clear()
    failures.clear()
    while _undos:
        _undos.pop()()
