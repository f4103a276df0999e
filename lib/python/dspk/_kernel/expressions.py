"""Python's expressions."""

from __future__ import annotations

import ast
import functools
import inspect
import operator
from collections.abc import Callable
from dataclasses import replace
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import lang
from . import arrays, folds, helpers, sequences, steps, tuples
from .arithmetic import binary, invert, negate
from .conditions import choose, compare, logical, opposite, truth
from .conversions import convert, integer
from .functions import FUNCTIONS, conjugate, part, type_named
from .scope import Closure
from .source import Definition, Refusal
from .values import (
    Method,
    Number,
    Static,
    Tuple,
    Type,
    Value,
    View,
    describe,
    leaves,
    literal,
    number,
    with_leaves,
)

if TYPE_CHECKING:
    from .translator import Translator

OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitXor: "^",
    ast.BitOr: "|",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.GtE: ">=",
    ast.Gt: ">",
}
_ADVICE: dict[type, str] = {
    ast.NamedExpr: "name the value in a statement, or in a helper that the term calls",
    ast.List: "write a tuple, or make an array with scratch()",
    ast.ListComp: "write a generator in sum(), or fill scratch() in a loop",
    ast.Slice: "write a loop",
    ast.JoinedStr: "a kernel has no text",
}


def operate(t: Translator, op: ast.operator, a: Value, b: Value) -> Number:
    if type(op) not in OPERATORS:
        raise Refusal("@ has no translation; write sum(a[i, k] * b[k, j] for k in ...)")
    return binary(t.program, OPERATORS[type(op)], number(a), number(b))


def _comparison(t: Translator, op: ast.cmpop, a: Value, b: Value) -> Number:
    program = t.program
    if isinstance(op, ast.NotIn | ast.IsNot):
        positive = ast.In() if isinstance(op, ast.NotIn) else ast.Is()
        return opposite(program, _comparison(t, positive, a, b))
    if isinstance(op, ast.In):
        tests = (_comparison(t, ast.Eq(), a, v) for v in steps.items_of(program, b))
        return functools.reduce(
            functools.partial(logical, program, "or"), tests, literal(False)
        )
    if isinstance(op, ast.Is):
        if Static(None) not in (a, b):
            raise Refusal("`is` compares only with None; write ==")
        return literal(a == b)
    if isinstance(op, ast.Eq | ast.NotEq) and all(
        isinstance(v, Static) and isinstance(v.object, str | None) for v in (a, b)
    ):
        return literal((a == b) == isinstance(op, ast.Eq))
    if isinstance(op, ast.Eq | ast.NotEq) and any(
        isinstance(v, Static) and isinstance(v.object, Type) for v in (a, b)
    ):
        first, second = (t.concrete(type_named(t, v)) for v in (a, b))
        return literal((first == second) == isinstance(op, ast.Eq))
    return compare(program, OPERATORS[type(op)], number(a), number(b))


def _lazily(
    t: Translator, op: str, first: Number, others: list[Callable[[], Number]]
) -> Number:
    """`and` or `or`, whose later sides are translated under the earlier ones."""
    if not others or (first.is_constant and first.constant != (op == "and")):
        return first
    if first.is_constant:
        return _lazily(t, op, others[0](), others[1:])
    with t.program.given(first, op == "and"):
        rest = _lazily(t, op, others[0](), others[1:])
    return logical(t.program, op, first, rest)


def _chain(t: Translator, node: ast.Compare) -> Number:
    values = [t.value(node.left)]

    def link(op: ast.cmpop, right: ast.expr) -> Number:
        values.append(t.value(right))
        return _comparison(t, op, *values[-2:])

    links = [
        functools.partial(link, op, right)
        for op, right in zip(node.ops, node.comparators, strict=True)
    ]
    return _lazily(t, "and", links[0](), [*links[1:]])


def _logic(
    t: Translator, node: ast.BoolOp, side: Callable[[ast.expr], Number]
) -> Number:
    first, *others = (functools.partial(side, each) for each in node.values)
    op = "and" if isinstance(node.op, ast.And) else "or"
    return _lazily(t, op, first(), [*others])


def condition(t: Translator, node: ast.expr) -> Number:
    if isinstance(node, ast.BoolOp):
        return _logic(t, node, t.condition)
    value = t.value(node)
    if isinstance(value, Static) and isinstance(value.object, str | None):
        return literal(bool(value.object))
    return truth(t.program, value)


def _strict_condition(t: Translator, node: ast.expr) -> Number:
    value = number(t.value(node))
    if not value.type.is_bool:
        raise Refusal("here `and` and `or` take conditions; write `a if a else b`")
    return value


def _choice(t: Translator, node: ast.IfExp) -> Value:
    program = t.program
    test = t.condition(node.test)
    if test.is_constant:
        return t.value(node.body if test.constant else node.orelse)
    sides = []
    for holds, side in ((True, node.body), (False, node.orelse)):
        with program.given(test, holds):
            sides.append(t.value(side))
    if len(leaves(sides[0])) != len(leaves(sides[1])):
        raise Refusal("the two sides give different numbers of values")
    if not all(isinstance(leaf, Number) for side in sides for leaf in leaves(side)):
        raise Refusal("`if` chooses between numbers, as in `a[i] if c else b[i]`")
    pairs = zip(*map(leaves, sides), strict=True)
    return with_leaves(
        sides[0], [choose(program, test, number(a), number(b)) for a, b in pairs]
    )


def _attribute(t: Translator, owner: Value, name: str) -> Value:
    if isinstance(owner, View):
        return sequences.attribute(t, owner, name)
    if isinstance(owner, Tuple) and name in ("shape", "size"):
        return tuples.shape(owner) if name == "shape" else literal(len(leaves(owner)))
    if isinstance(owner, Number) and name in ("real", "imag"):
        return part(t, owner, name[:2])
    if isinstance(owner, Number) and name in ("conjugate", "conj"):
        return Static(Method(lambda: conjugate(t, owner)))
    if isinstance(owner, Static) and isinstance(owner.object, Type) and name == "type":
        to = owner.object
        return Static(Method(lambda a: convert(t.program, number(a), to)))
    if not isinstance(owner, Static):
        raise Refusal(f"in a kernel, {describe(owner)} has no .{name}")
    return t.known(t.outside.attribute(owner.object, name), name)


def _bounds(t: Translator, node: ast.Slice) -> arrays.Slice:
    if node.step and number(t.value(node.step)).constant != 1:
        raise Refusal("a slice takes no step; loop over range(start, stop, step)")
    lower, upper = (
        t.value(each) if each else None for each in (node.lower, node.upper)
    )
    return lower, upper


def select(t: Translator, view: View, key: ast.expr) -> View:
    keys: list[Value | arrays.Slice] = []
    for each in key.elts if isinstance(key, ast.Tuple) else [key]:
        if isinstance(each, ast.Slice):
            keys.append(_bounds(t, each))
        elif isinstance(key, ast.Tuple):
            keys += t.values([each])
        else:
            value = t.value(each)
            keys += value.items if isinstance(value, Tuple) else [value]
    return arrays.select(t.program, view, keys)


def _subscript(t: Translator, node: ast.Subscript) -> Value:
    owner = t.value(node.value)
    if isinstance(owner, View):
        found = select(t, owner, node.slice)
        return found if found.shape else arrays.load(t.program, found)
    if isinstance(owner, Tuple):
        return tuples.subscript(t, owner, node.slice)
    if isinstance(owner, Static) and isinstance(owner.object, dict):
        key = t.value(node.slice)
        held = key.object if isinstance(key, Static) else number(key).constant
        if held not in owner.object:
            raise Refusal("the key must be a constant that the dictionary has")
        read = functools.partial(operator.getitem, owner.object, held)
        return t.outside.constant(t.outside.watch((id(owner.object), held), read))
    raise Refusal(f"{describe(owner)} takes no subscript")


def _unknown(function: Any) -> Refusal:
    name = getattr(function, "__name__", "this")
    if name in ("dot", "prod", "argmin", "argmax", "std", "var"):
        advice = "write a fold, as in sum(x[i] for i in range(n)) or lang.argmin(...)"
    elif name == "print":
        advice = "store what you would see in an Out array"
    else:
        advice = "write it as a helper, from the functions in docs/python-kernels.md"
    return Refusal(f"{name}() has no translation; {advice}")


def call(t: Translator, node: ast.Call, evaluate: Callable[[ast.expr], Value]) -> Value:
    is_alone = node is t.alone
    callee = t.value(node.func)
    if not isinstance(callee, Static):
        raise Refusal(f"this is {describe(callee)}, and cannot be called")
    function = callee.object
    if function is lang.accumulate:
        raise Refusal("accumulate() gives no value, so it stands on a line of its own")
    if isinstance(function, FunctionType) and str(function.__module__).startswith(
        "dspk._"
    ):
        # The library's functions have NumPy's names and meaning.
        function = getattr(np, function.__name__, function)
    match node.args:
        case [ast.ListComp() as terms] if function in (sum, min, max, any, all):
            # Nothing can tell a list that is only folded from a generator.
            arguments: list[Value] = [Static(folds.Generator(terms, t.scope))]
        case _:
            arguments = t.values(node.args, evaluate)
    if any(keyword.arg is None for keyword in node.keywords):
        raise Refusal("** has no translation in a call; name each argument")
    named = {str(keyword.arg): t.value(keyword.value) for keyword in node.keywords}
    if helpers.is_helper(function):
        return helpers.call(t, function, arguments, named, is_alone)
    if isinstance(function, Method):
        translation = function.call
    elif getattr(function, "__hash__", None) and function in FUNCTIONS:
        translation = functools.partial(FUNCTIONS[function], t)
    else:
        raise _unknown(function)
    try:
        inspect.signature(translation).bind(*arguments, **named)
    except TypeError as error:
        raise Refusal(f"in a kernel, this call is not supported: {error}") from None
    return translation(*arguments, **named)


def iterable(t: Translator, node: ast.expr) -> Value:
    """What a `for` runs over, with its bounds computed before its body can run."""
    makers = range, reversed, enumerate, zip, lang.unrolled, lang.parallel
    if isinstance(node, ast.Call) and t.value(node.func) in [*map(Static, makers)]:
        return call(t, node, t.iterable)
    return t.named("bound", t.value(node))


def closure(t: Translator, node: Definition) -> Value:
    given = node.args
    names = [p.arg for p in (*given.posonlyargs, *given.args)][::-1]
    defaults = [*zip(names, given.defaults[::-1], strict=False)]
    defaults += [
        (p.arg, default)
        for p, default in zip(given.kwonlyargs, given.kw_defaults, strict=True)
        if default
    ]
    values = {name: t.value(default) for name, default in defaults}
    if not all(map(t.is_settled, values.values())):
        raise Refusal("a default here must be a constant or a name")
    place = replace(t.program.place, node=node, caller=None)
    return Static(Closure(place, t.scope, values))


def translate(t: Translator, node: ast.expr) -> Value:
    program = t.program
    match node:
        case ast.Constant(value=held):
            return t.outside.constant(held)
        case ast.Name(id=name):
            return t.look_up(name)
        case ast.Tuple(elts=items):
            return Tuple(tuple(t.values(items)))
        case ast.BinOp(left=left, op=op, right=right):
            return operate(t, op, t.value(left), t.value(right))
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return opposite(program, t.condition(operand))
        case ast.UnaryOp(op=op, operand=operand):
            value = number(t.value(operand))
            if isinstance(op, ast.UAdd):
                return value if value.type.is_float else integer(value, "")
            return (negate if isinstance(op, ast.USub) else invert)(program, value)
        case ast.Compare():
            return _chain(t, node)
        case ast.BoolOp():
            return _logic(t, node, functools.partial(_strict_condition, t))
        case ast.IfExp():
            return _choice(t, node)
        case ast.Attribute(value=owner, attr=name):
            return _attribute(t, t.value(owner), name)
        case ast.Subscript():
            return _subscript(t, node)
        case ast.Call():
            return call(t, node, t.value)
        case ast.Lambda():
            return closure(t, node)
        case ast.GeneratorExp():
            return Static(folds.Generator(node, t.scope))
    advice = _ADVICE.get(type(node), "a kernel has numbers, tuples and arrays")
    raise Refusal(f"this has no translation; {advice}")
