"""Calls of the user's own functions.

Each call is translated where it stands, with all that is known of its arguments.
It becomes a `dspk.func`, which calls with the same text share.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from dataclasses import replace
from types import FunctionType
from typing import TYPE_CHECKING, Any

from .conversions import join, typed
from .jumps import assigned, without_jumps
from .program import Line, Program, names_in
from .scope import Closure, Scope
from .source import Definition, Place, Refusal, locate
from .values import (
    INT,
    Binds,
    Depends,
    Number,
    Static,
    Tuple,
    Type,
    Value,
    View,
    describe,
    leaves,
    listed,
    number,
    with_leaves,
)

if TYPE_CHECKING:
    from .translator import Translator


def parameters(node: Definition) -> list[ast.arg]:
    given = node.args
    if given.vararg or given.kwarg:
        raise Refusal("a kernel's function takes no *args or **kwargs; name each one")
    return [*given.posonlyargs, *given.args, *given.kwonlyargs]


@functools.lru_cache(maxsize=256)
def body_of(node: Definition) -> tuple[list[ast.stmt], ast.expr | None]:
    if isinstance(node, ast.Lambda):
        return [], node.body
    return without_jumps(node.body)


def own_names(node: Definition) -> frozenset[str]:
    return frozenset([p.arg for p in parameters(node)] + assigned(body_of(node)[0]))


def _closure(t: Translator, function: Any) -> Closure:
    if isinstance(function, Closure):
        return function
    for name in ("__code__", "__defaults__"):
        read = functools.partial(getattr, function, name)
        t.outside.watch_identity((id(function), name), read)
    if function.__kwdefaults__:
        t.outside.watch(id(function), lambda: [*function.__kwdefaults__.values()])
    place = locate(function)
    assert isinstance(place.node, Definition)
    names = [p.arg for p in (*place.node.args.posonlyargs, *place.node.args.args)]
    defaults = dict(zip(names[::-1], (function.__defaults__ or ())[::-1], strict=False))
    defaults |= function.__kwdefaults__ or {}
    values = {name: t.outside.constant(held) for name, held in defaults.items()}
    return Closure(place, Scope(function, frozenset()), values)


def is_helper(held: Any) -> bool:
    library = (getattr(held, "__module__", None) or "").partition(".")[0]
    return isinstance(held, Closure) or (
        isinstance(held, FunctionType) and library not in ("dspk", "numpy", "scipy")
    )


def _match(
    closure: Closure, arguments: list[Value], named: dict[str, Value]
) -> dict[str, Value]:
    node = closure.place.node
    assert isinstance(node, Definition)
    names = [p.arg for p in parameters(node)]
    if len(arguments) > len(names) - len(node.args.kwonlyargs):
        raise Refusal("this passes too many arguments")
    given = dict(zip(names, arguments, strict=False))
    if wrong := [name for name in named if name in given or name not in names]:
        raise Refusal(f"this passes '{wrong[0]}' twice, or it is no parameter")
    given = closure.defaults | given | named
    if missing := [name for name in names if name not in given]:
        raise Refusal(f"this passes no '{missing[0]}'")
    return {name: given[name] for name in names}


def together(program: Program, text: str, like: Value) -> Value:
    """The numbers that one text gives."""
    found = leaves(like)
    if not isinstance(like, Tuple):
        return like
    names = [f"%v{position}" for position in range(len(found))]
    items = []
    for name, leaf in zip(names, found, strict=True):
        line = Line(f"({', '.join(names)}) = {name}", program.place)
        pick = program.define(f"item_{name[2:]}_of_{len(names)}", [line])
        items.append(replace(number(leaf), text=f"{pick}({text})", binds=Binds.ATOM))
    rebuilt = with_leaves(like, items)
    assert isinstance(rebuilt, Tuple)
    return replace(rebuilt, text=text)


def converted(program: Program, value: Tuple, like: list[Number]) -> str:
    """The tuple's one text, with each number in the type of its like."""
    assert value.text
    old = [number(leaf) for leaf in leaves(value)]
    if all(a.text == b.text for a, b in zip(old, like, strict=True)):
        return value.text
    names = [f"%v{position}" for position in range(len(old))]
    results = [f"{n.type}({name})" for name, n in zip(names, like, strict=True)]
    line = Line(f"({', '.join(names)}) = {', '.join(results)}", program.place)
    return f"{program.define('converted', [line])}({value.text})"


def _expand(
    t: Translator, closure: Closure, given: dict[str, Value]
) -> tuple[list[Line], Value]:
    node = closure.place.node
    assert isinstance(node, Definition)
    program = t.program
    caller = program.place
    if _is_within(caller, node):
        raise Refusal("a kernel's functions cannot be recursive; write a loop")
    scope = Scope(closure.scope.function, own_names(node), closure.scope, {**given})
    program.place = replace(closure.place, caller=caller)
    statements, last = body_of(node)
    with program.apart() as lines, t.inside(scope), t.instance(caller.node, id(node)):
        t.block(statements)
        result = t.value_alone(last) if last else Static(None)
    program.place = caller
    return lines, result


def _is_within(place: Place | None, node: Definition) -> bool:
    """Whether so many calls of the function are under way that it must recurse."""
    depth = 0
    while place:
        depth += any(each is place.node for each in ast.walk(node))
        place = place.caller
    # A function may be given a lambda that calls it in turn.
    return depth > 4


def _text(head: str, lines: list[Line], result: str, place: Place) -> list[Line]:
    if not lines and result:
        return [Line(f"{head} = {result}", place)]
    body = lines + [Line(f"dspk.yield {result}", place)] * bool(result)
    inner = [Line("  " + text, where) for text, where in body]
    return [Line(f"{head} {{", place), *inner, Line("}", place)]


def _name(closure: Closure) -> str:
    return getattr(closure.place.node, "name", "lambda")


def outlined(
    t: Translator,
    name: str,
    arguments: dict[str, Value],
    expand: Callable[[dict[str, Value]], tuple[list[Line], Value]],
) -> Value:
    """The call of a new function, whose lines and result `expand` gives."""
    program = t.program
    passed: dict[str, str] = {}

    def parameter(name: str, value: Value) -> Value:
        """What costs something to compute is passed, and computed once."""
        if isinstance(value, Tuple) and value.text:
            new = [_as(program.new_name(name), number(v)) for v in leaves(value)]
            passed[", ".join(each.text for each in new)] = value.text
            return with_leaves(value, new)
        if isinstance(value, Tuple):
            return Tuple(tuple(parameter(name, item) for item in value.items))
        if isinstance(value, View):
            return t.map_view(value, functools.partial(parameter, name))
        if t.is_settled(value) or number(value).depends < Depends.DATA:
            return value
        text = program.new_name(name)
        passed[text] = number(value).text
        return _as(text, number(value))

    visible = set(program.names)
    lines, result = expand({n: parameter(n, value) for n, value in arguments.items()})
    program.names = visible
    if not lines and not passed and _is_cheap(result):
        return result

    is_none = result == Static(None)
    if not is_none and not all(isinstance(leaf, Number) for leaf in leaves(result)):
        raise Refusal(f"this helper returns {describe(result)}; it can return numbers")
    values = [] if is_none else [number(leaf) for leaf in leaves(result)]
    # The dialect would give a literal the type of whatever it met.
    yielded = ", ".join(typed(v, v.type).text for v in values)
    if isinstance(result, Tuple) and result.text:
        yielded = result.text
    # What it uses of the names around the call is passed under the same names.
    used = names_in([*lines, Line(yielded, program.place)])
    around = visible | program.everywhere
    passed |= {f"%{each}": f"%{each}" for each in used if each in around}
    definition = _text(f"({', '.join(passed)})", lines, yielded, program.place)
    text = f"{program.define(name, definition)}({', '.join(passed.values())})"
    if is_none:
        return Static(Effect(text))
    return together(program, text, with_leaves(result, [_as(text, v) for v in values]))


def _as(text: str, value: Number) -> Number:
    """The same number, as a name or a call gives it."""
    return replace(
        value,
        text=text,
        binds=Binds.ATOM,
        depends=Depends.DATA,
        constant=None,
        rounded=None,
    )


def call(
    t: Translator,
    function: Any,
    arguments: list[Value],
    named: dict[str, Value],
    is_alone: bool,
) -> Value:
    program = t.program
    closure = _closure(t, function)
    stores = len(program.stores)
    given = _match(closure, arguments, named)
    result = outlined(t, _name(closure), given, functools.partial(_expand, t, closure))
    writes = any(array.text[1:] in program.names for array in program.stores[stores:])
    if writes and not is_alone:
        # Elsewhere its text might be repeated, or moved past a load.
        raise Refusal("this helper stores to an array; call it alone, as in v = f(...)")
    return result


class Effect(str):
    """The call of a function that returns nothing."""


def _is_cheap(value: Value) -> bool:
    """Whether it reads better written out than as a call."""
    return not all(isinstance(leaf, Number) for leaf in leaves(value)) or all(
        number(leaf).depends < Depends.DATA for leaf in leaves(value)
    )


def define_fold(
    t: Translator, fold: Value, terms: list[Number]
) -> tuple[str, list[Number]]:
    """The name of a function under `@fold`, and its identity in the types it folds."""
    program = t.program
    function = fold.object if isinstance(fold, Static) else None
    if not hasattr(function, "dspk_fold"):
        raise Refusal("a fold is sum, min, max, or a function under @fold(identity)")
    assert function is not None
    constants, commutes = function.dspk_fold
    if len(constants) != len(terms):
        raise Refusal(f"this fold takes {len(constants)} terms, but has {len(terms)}")
    closure = _closure(t, function)
    node = closure.place.node
    assert isinstance(node, Definition)
    identity = [number(t.outside.constant(constant)) for constant in constants]
    names = [p.arg for p in parameters(node)]
    likes = [terms, identity]
    types: list[Type] = []
    # Its results are its next arguments, so their types must agree.
    while types != (types := [join(each) for each in zip(*likes, strict=True)]):
        types = [INT if each.is_integer and each.weak else each for each in types]
        with program.apart(), program.region("branch") as region:
            region.is_whole = False
            visible = set(program.names)
            arguments = [
                program.unknown(Number(program.new_name(name), type))
                for name, type in zip(names, 2 * types, strict=False)
            ]
            if len(names) != 2 * len(terms):
                raise Refusal("a fold takes the earlier terms, and as many later ones")
            lines, result = _expand(t, closure, _match(closure, [*arguments], {}))
        results = [number(leaf) for leaf in leaves(result)]
        if len(results) != len(terms):
            raise Refusal(f"this fold must return {len(terms)} values")
        likes = [arguments[: len(terms)], results]

    if (visible | program.everywhere) & {
        *names_in([*lines, Line(listed(result), program.place)])
    }:
        raise Refusal(
            "a fold only computes with its parameters, and nothing in it may need a "
            "check; for integers that may wrap, convert with np.uint64()"
        )
    head = f"({', '.join(each.text for each in arguments)}) identity "
    head += f"({', '.join(each.text for each in identity)})" + " commutative" * commutes
    name = program.define(
        _name(closure), _text(head, lines, listed(result), program.place)
    )
    return name, [typed(each, type) for each, type in zip(identity, types, strict=True)]
