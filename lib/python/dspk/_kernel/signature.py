"""A Python kernel's parameters, as its annotations declare them."""

import ast
import inspect
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any

import numpy as np

from .. import lang
from .._compiler import CompileError
from .source import Definition, Place, Refusal, locate
from .values import Type

_NUMBERS = bool, int, float, complex
_MOST_AXES = 8


@dataclass(frozen=True)
class Parameter:
    """Python 3.11.2 cannot make up a docstring for it, because of its `default`."""

    name: str
    place: Place
    # "in", "out" or "inout" for an array, and otherwise "number".
    access: str
    # Of a number, one of Python's or NumPy's classes. Of an array, the dtype that it
    # must have, if any.
    type: Any = None
    shape: tuple[ast.expr, ...] = ()
    default: Any = inspect.Parameter.empty

    @property
    def is_array(self) -> bool:
        return self.access != "number"


def error_at(place: Place, message: object) -> CompileError:
    return CompileError(f"{message}\n{place}")


def _length(item: Any) -> ast.expr:
    try:
        if isinstance(item, str | int | np.integer):
            return ast.parse(str(item).strip(), mode="eval").body
    except SyntaxError:
        pass
    raise Refusal(f'{item!r} is no length; write one as in "T", "T - K + 1" or 3')


def _parameter(given: inspect.Parameter, annotation: Any, place: Place) -> Parameter:
    name = given.name
    if name == "device":
        raise Refusal("a call takes device= itself; give this parameter another name")
    if given.kind in (given.VAR_POSITIONAL, given.VAR_KEYWORD):
        raise Refusal("a kernel takes no *args or **kwargs; name each one")
    if isinstance(annotation, lang.In | lang.Out | lang.InOut):
        items, dtype = annotation.items, None
        if items and isinstance(items[0], type | np.dtype):
            dtype, items = np.dtype(items[0]), items[1:]
            Type.of(dtype)
        if len(items) > _MOST_AXES:
            raise Refusal(f"an array has at most {_MOST_AXES} axes")
        if given.default not in (given.empty, None):
            raise Refusal("an array has no default")
        return Parameter(
            name, place, annotation.access, dtype, tuple(map(_length, items))
        )
    kind = type(given.default) if annotation is given.empty else annotation
    if isinstance(kind, type) and issubclass(kind, np.number):
        Type.of(np.dtype(kind))
    elif kind not in _NUMBERS:
        raise Refusal(
            f'\'{name}\' needs an annotation: In["T", "C"], Out[...] or InOut[...] '
            "for an array, or int, float, complex or bool for a number"
        )
    return Parameter(name, place, "number", kind, default=given.default)


def read(function: FunctionType) -> tuple[Place, list[Parameter]]:
    """Where the function stands, and its parameters."""
    try:
        place = locate(function)
    except Refusal as refusal:
        raise CompileError(str(refusal)) from None
    assert isinstance(place.node, Definition)
    nodes = {n.arg: n for n in ast.walk(place.node.args) if isinstance(n, ast.arg)}
    annotations = inspect.get_annotations(function, eval_str=True)
    parameters = []
    for name, given in inspect.signature(
        function, follow_wrapped=False
    ).parameters.items():
        at = replace(place, node=nodes[name])
        try:
            parameters.append(_parameter(given, annotations.get(name, given.empty), at))
        except Refusal as refusal:
            raise error_at(at, refusal) from None
    return place, parameters
