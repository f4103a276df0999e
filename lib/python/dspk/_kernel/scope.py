"""The names that a function sees: its own, and those of the enclosing scopes."""

import builtins
import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any, TypeAlias

import numpy as np

from .conversions import convert
from .program import Program
from .source import Place, Refusal, captured
from .values import Static, Tuple, Type, Value, literal

# Something that was read from outside: how to read it again, and what it was.
Guard: TypeAlias = tuple[Callable[[], object], object]

# What these hold does not change.
_STEADY = "builtins", "cmath", "dspk", "dspk.lang", "math", "numpy", "operator"
# An array of the enclosing scope is written into the kernel if it is no larger. Each
# element adds to the cost of a subscript that is not constant.
_MOST_ELEMENTS = 64


@dataclass(frozen=True)
class Unusable:
    """A name whose value the dialect cannot give here."""

    reason: str


@dataclass(frozen=True)
class Uncarried:
    """A name that a loop or a branch changes, and has not been asked to carry.

    Reading it asks for that in the next pass, and meanwhile gives `value`.
    """

    key: object
    value: "Binding"


Binding: TypeAlias = Value | Unusable | Uncarried


@dataclass
class Scope:
    """One call of a function."""

    # The function that it is, or is written in.
    function: FunctionType
    own: frozenset[str]
    parent: "Scope | None" = None
    names: dict[str, Binding] = field(default_factory=dict)


@dataclass(frozen=True)
class Closure:
    """A `def` or a `lambda` inside a kernel or a helper."""

    place: Place
    scope: Scope
    defaults: dict[str, Value]


def resolve(program: Program, binding: Binding) -> Value:
    while isinstance(binding, Uncarried):
        if binding.key not in program.learned:
            program.learn(binding.key, None)
        binding = binding.value
    if isinstance(binding, Unusable):
        raise Refusal(binding.reason)
    return binding


def _is_immutable(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_immutable, value))
    return isinstance(value, int | float | complex | str | np.number | np.bool_)


def _shortcut(value: Any) -> Any:
    """What lets `_holds` compare objects, which is far quicker than their values."""
    if type(value) is list and all(map(_is_immutable, value)):
        return [*value]
    return value if _is_immutable(value) else object()


def _holds(read: Callable[[], Any], value: Any, shortcut: Any) -> bool:
    """For what is made anew each time that it is read, or can change in place."""
    try:
        now = read()
        if now is shortcut or (
            type(now) is type(shortcut) is list
            and len(now) == len(shortcut)
            and all(map(operator.is_, now, shortcut))
        ):
            return True
        return bool(_snapshot(now) == value)
    except (AttributeError, LookupError, ValueError):
        return False


@dataclass(frozen=True)
class _Kept:
    held: Any = field(compare=False)


def _snapshot(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [*map(_snapshot, value)]
    if isinstance(value, np.ndarray) and value.size <= _MOST_ELEMENTS:
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, int | float | complex | str | np.generic):
        return type(value), repr(value)
    # With the object, so that its address is not used again.
    return id(value), _Kept(value)


class Outside:
    """Reads the enclosing scopes, and keeps guards that tell when they change."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self.guards: dict[object, Guard] = {}

    def constant(self, held: Any) -> Value:
        if isinstance(held, np.bool_ | np.int64):
            return literal(held.item())
        if type(held) is np.ndarray and held.size <= _MOST_ELEMENTS:
            is_exact = held.dtype.kind in "iu" and held.dtype.char not in "ILQ"
            return self.constant(
                held.tolist() if is_exact else [*held] if held.ndim else held[()]
            )
        if isinstance(held, np.number):
            return convert(self._program, literal(held.item()), Type.of(held.dtype))
        if isinstance(held, int | float | complex):
            return literal(held)
        if isinstance(held, tuple | list) and not hasattr(held, "_fields"):
            return Tuple(tuple(map(self.constant, held)))
        if hasattr(held, "__dlpack__") and not isinstance(held, type):
            raise Refusal(
                "make this array one of the kernel's parameters; only NumPy's, of up "
                f"to {_MOST_ELEMENTS} elements, can come from the enclosing scope"
            )
        return Static(held)

    def watch(self, key: object, read: Callable[[], Any]) -> Any:
        """What `read` gives, guarded by its value."""
        held = read()
        holds = functools.partial(_holds, read, _snapshot(held), _shortcut(held))
        self.guards[key] = holds, True
        return held

    def watch_identity(self, key: object, read: Callable[[], Any]) -> Any:
        held = read()
        if isinstance(held, tuple | list | np.ndarray):
            return self.watch(key, read)
        self.guards[key] = read, held
        return held

    def attribute(self, owner: Any, name: str) -> Value:
        if not hasattr(owner, name):
            raise Refusal(f"this has no attribute '{name}'")
        if isinstance(owner, ModuleType) and owner.__name__ in _STEADY:
            return self.constant(getattr(owner, name))
        read = functools.partial(getattr, owner, name)
        return self.constant(self.watch((id(owner), name), read))

    def name(self, function: FunctionType, name: str) -> Any:
        """What a name that is not the function's own stands for."""
        code = function.__code__
        if name in code.co_freevars:
            if name not in captured(function):
                raise Refusal(f"'{name}' has no value yet")
            assert function.__closure__
            cell = function.__closure__[code.co_freevars.index(name)]
            read = functools.partial(getattr, cell, "cell_contents")
            return self.watch_identity(id(cell), read)
        names = function.__globals__
        held = self.watch_identity(
            (id(names), name), functools.partial(names.get, name)
        )
        if name in names:
            return held
        if not hasattr(builtins, name):
            raise Refusal(f"the name '{name}' is not defined")
        return getattr(builtins, name)
