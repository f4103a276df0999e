"""The syntax of Python functions, and errors that point into it."""

import ast
import functools
import linecache
import os
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import TypeAlias

Definition: TypeAlias = ast.FunctionDef | ast.Lambda


class Refusal(Exception):
    """Python that has no translation. The translator adds where it stands."""


@dataclass(frozen=True)
class Place:
    """A piece of Python, and the call that led to it."""

    file: str
    text: str
    node: ast.stmt | ast.expr | ast.arg
    caller: "Place | None" = None

    def __str__(self) -> str:
        """As in a traceback."""
        node = self.node
        # Columns count bytes.
        line = self.text.split("\n")[node.lineno - 1].encode()
        end = node.end_col_offset if node.end_lineno == node.lineno else len(line)
        before = len(line[: node.col_offset].decode().lstrip())
        marks = " " * before + "^" * len(line[node.col_offset : end].decode())
        shown = f'  File "{self.file}", line {node.lineno}\n'
        shown += f"    {line.decode().strip()}\n    {marks}"
        return f"{self.caller}\n{shown}" if self.caller else shown


# The text of each function's file, as it was when the function was first seen. A
# pickled kernel brings its own, since a worker may have no such file.
texts: dict[CodeType, str] = {}


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _read(function: FunctionType) -> str:
    file = function.__code__.co_filename
    linecache.checkcache(file)
    return "".join(linecache.getlines(file, function.__globals__))


def remember(function: FunctionType) -> list[tuple[FunctionType, str]]:
    """Keeps and lists the text of the function, and of those that it names."""
    found: dict[FunctionType, str] = {}
    pending = [function]
    while pending:
        each = pending.pop()
        code = each.__code__
        if each in found or (each.__module__ or "").startswith(("dspk.", "numpy.")):
            continue
        if not texts.get(code):
            texts[code] = _read(each)
        found[each] = texts[code]
        names = {name for inner in _codes(code) for name in inner.co_names}
        named = [each.__globals__.get(name) for name in names]
        named += [*captured(each).values(), *(each.__defaults__ or ())]
        for value in named:
            if isinstance(value, tuple | list) and all(map(callable, value)):
                named += value
            elif isinstance(value, FunctionType):
                pending.append(value)
    return [*found.items()]


def captured(function: FunctionType) -> dict[str, object]:
    """The values that a closure has so far."""
    values = {}
    cells = function.__closure__ or ()
    for name, cell in zip(function.__code__.co_freevars, cells, strict=True):
        try:
            values[name] = cell.cell_contents
        except ValueError:
            continue
    return values


@functools.lru_cache(maxsize=32)
def _parse(text: str, file: str) -> ast.Module:
    return ast.parse(text, file)


def _defines(node: ast.AST, code: CodeType) -> bool:
    if isinstance(node, ast.FunctionDef):
        first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
        return (node.name, first) == (code.co_name, code.co_firstlineno)
    if not isinstance(node, ast.Lambda) or node.lineno != code.co_firstlineno:
        return False
    # A line may hold several, so the code must lie in this one's body.
    body = node.body
    return code.co_name == "<lambda>" and (
        (body.lineno, body.end_lineno, body.col_offset, body.end_col_offset)
        in code.co_positions()
    )


def _meaning(value: object) -> object:
    """Of code, all but its table of lines, which differs between builds of Python."""
    if not isinstance(value, CodeType):
        return type(value), value
    constants = [*map(_meaning, value.co_consts)]
    return value.co_firstlineno, value.co_code, value.co_names, constants


def _is_current(code: CodeType, tree: ast.Module) -> bool:
    """Whether the text is what the function was compiled from."""
    # A notebook's cell cannot change, and pytest rewrites what has an `assert`.
    if not os.path.isfile(code.co_filename) or "@pytest_ar" in code.co_names:
        return True
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    fresh = compile(tree, code.co_filename, "exec", flags, dont_inherit=True)
    return any(_meaning(each) == _meaning(code) for each in _codes(fresh))


@functools.cache
def _locate(code: CodeType, file: str, text: str) -> Definition:
    name = code.co_name
    if not text:
        raise Refusal(
            f"the source of {name}() cannot be found, as with `python -c`, the plain "
            "prompt or %%time; put it in a file, or in a notebook's cell of its own"
        )
    try:
        tree = _parse(text, file)
        found = [node for node in ast.walk(tree) if _defines(node, code)]
        if found and _is_current(code, tree):
            assert isinstance(found[0], Definition)
            return found[0]
    except SyntaxError:
        pass
    raise Refusal(
        f"{name}() is not what {file} now holds; reload its module, or restart Python"
    )


def locate(function: FunctionType, caller: Place | None = None) -> Place:
    """The function's `def` or `lambda`."""
    code = function.__code__
    if not texts.get(code):
        texts[code] = _read(function)
    text = texts[code]
    return Place(code.co_filename, text, _locate(code, code.co_filename, text), caller)
