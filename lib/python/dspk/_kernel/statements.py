"""Python's statements, but for loops and branches."""

from __future__ import annotations

import ast
import itertools
from dataclasses import replace
from typing import TYPE_CHECKING

from .. import lang
from . import arrays, expressions, flow, folds, helpers, sequences, steps
from .arithmetic import negate
from .jumps import Loop
from .source import Refusal
from .values import (
    Array,
    Depends,
    Number,
    Static,
    Steps,
    Tuple,
    Value,
    View,
    leaves,
    listed,
    number,
)

if TYPE_CHECKING:
    from .translator import Translator

_ADVICE: dict[type, str] = {
    ast.While: "every loop is counted; write `for _ in range(most):` with a `break`",
    ast.For: "in place of a loop's `else`, set a flag before its `break`",
    ast.Match: "write `if` and `elif`",
    ast.Global: "return the value, or store it in an array",
    ast.Nonlocal: "return the value, or store it in an array",
    ast.Import: "import it outside the kernel",
    ast.ImportFrom: "import it outside the kernel",
}
_RACE = (
    "other iterations of parallel() may change this element meanwhile; write +=, "
    "or accumulate(max, element, term) and the like"
)


def _make_scratch(t: Translator, name: str, scratch: sequences.Scratch) -> View:
    program = t.program
    key = None if scratch.type else t.key(program.place.node, name)
    type = scratch.type or arrays.inferred_type(program, key)
    text = program.new_name(name)
    depth = len(program.regions)
    view = View.of(Array(name, text, scratch.shape, "scratch", type, key, depth))
    shape = ", ".join(length.text for length in scratch.shape)
    program.write(f"{text} = dspk.scratch {t.stored_type(type)}[{shape}]")
    t.has_scratch = True
    if scratch.fill is None:
        return view

    fill = t.named("fill", scratch.fill)
    is_team = len(program.parallels) == 1 and t.has_teams
    kind = "parallel" if is_team else "loop"
    with program.apart() as lines, program.region(kind):
        axes = [program.new_name("element", (kind, n.form)) for n in scratch.shape]
        indices = itertools.starmap(program.axis, zip(axes, scratch.shape, strict=True))
        arrays.store(program, replace(view, axes=tuple(indices)), fill)
    counts = (f"{axis} < {n.text}" for axis, n in zip(axes, scratch.shape, strict=True))
    if axes:
        program.nest(f"dspk.{kind} ({', '.join(counts)}) {{", lines)
    else:
        program.lines += lines
    return view


def bind(t: Translator, target: ast.expr, value: Value, inline: bool) -> None:
    """Assigns. If `inline`, nothing is written, and each use repeats the text."""
    match target:
        case ast.Name(id=name):
            held = value.object if isinstance(value, Static) else None
            if isinstance(held, sequences.Scratch) and not inline:
                value = _make_scratch(t, name, held)
            elif isinstance(
                held, folds.Generator | helpers.Effect | steps.Parallel
            ) or (isinstance(value, Steps) and value.is_iterator):
                raise Refusal("this cannot be named; use it where it is made")
            elif isinstance(value, Steps) and value.count.depends == Depends.DATA:
                raise Refusal(
                    "a range that data bound cannot be named; name its bounds"
                )
            t.scope.names[name] = value if inline else t.named(name, value)
        case ast.Tuple(elts=targets) | ast.List(elts=targets):
            items = steps.items_of(t.program, value)
            if len(items) != len(targets):
                raise Refusal(f"this gives {len(items)} values to {len(targets)} names")
            # All are computed before any is assigned.
            whole = value if isinstance(value, Tuple) else Tuple(items)
            names = [getattr(each, "id", "value") for each in targets]
            named = whole if inline else t.named(names, whole)
            for each, item in zip(
                targets, steps.items_of(t.program, named), strict=True
            ):
                bind(t, each, item, inline)
        case ast.Subscript() if not inline:
            arrays.store(t.program, t.element(target), value)
        case _:
            raise Refusal("a kernel assigns to names and to elements, as in y[i] = v")


def _alone(t: Translator, node: ast.expr) -> Value:
    """If it is the call of a helper that stores, that happens here and once."""
    stores = len(t.program.stores)
    value = t.value_alone(node)
    return t.named("result", value) if len(t.program.stores) > stores else value


def _assign(t: Translator, targets: list[ast.expr], source: ast.expr) -> None:
    value = _alone(t, source)
    for target in targets:
        if (
            isinstance(target, ast.Subscript)
            and arrays.reads_again(target, source)
            and arrays.is_scattered(t.program, t.element(target))
        ):
            raise Refusal(_RACE)
    if len(targets) > 1:
        if isinstance(value, Static) and isinstance(value.object, sequences.Scratch):
            raise Refusal("give scratch one name")
        value = t.named("value", value)
    for target in targets:
        t.bind(target, value)


def _update(t: Translator, node: ast.AugAssign) -> None:
    program = t.program
    if not isinstance(node.target, ast.Subscript):
        if not isinstance(node.target, ast.Name):
            raise Refusal("a kernel assigns to names and to elements, as in y[i] += v")
        old = t.look_up(node.target.id)
        new = expressions.operate(t, node.op, old, _alone(t, node.value))
        return t.bind(node.target, new)

    element = t.element(node.target)
    is_sum = isinstance(node.op, ast.Add | ast.Sub)
    if is_sum and element.array.access != "in" and arrays.is_shared(program, element):
        term = number(t.value(node.value))
        term = negate(program, term) if isinstance(node.op, ast.Sub) else term
        return arrays.accumulate(program, "add", element, term)
    if element.array.access != "in" and arrays.is_scattered(program, element):
        raise Refusal(_RACE)
    element = t.map_view(element, lambda index: _once(t, index))
    old = arrays.load(program, replace(element, edge="zero" if element.edge else ""))
    new = expressions.operate(t, node.op, old, t.value(node.value))
    arrays.store(program, element, new, is_sum)


def _once(t: Translator, index: Value) -> Value:
    return t.named("at", index) if number(index).depends == Depends.DATA else index


def _evaluate(t: Translator, node: ast.expr) -> None:
    if isinstance(node, ast.Constant):
        return
    if isinstance(node, ast.Call) and t.value(node.func) == Static(lang.accumulate):
        return sequences.accumulate(t, node)
    value = t.value_alone(node)
    if isinstance(value, Static) and isinstance(value.object, helpers.Effect):
        t.program.write(value.object)
    elif not isinstance(node, ast.Call):
        raise Refusal("nothing uses this; assign it, as in y[i] = ...")
    elif all(isinstance(leaf, Number) for leaf in leaves(value)):
        names = ", ".join(t.program.new_name("unused") for _ in leaves(value))
        t.program.write(f"{names} = {listed(value)}")


def _message(node: ast.expr | None, default: str) -> str:
    """A constant text. Any other stands for itself, since a kernel formats nothing."""
    if isinstance(node, ast.Constant):
        return str(node.value)
    return ast.unparse(node) if node else default


def _assert(t: Translator, node: ast.Assert) -> None:
    program = t.program
    condition = t.condition(node.test)
    if condition.is_constant and condition.constant:
        return
    message = _message(node.msg, ast.unparse(node.test))
    facts = condition.if_true.facts
    is_about_sizes = condition.depends == Depends.SIZES and bool(facts)
    if is_about_sizes and not program.regions:
        for fact in facts:
            program.require(fact, AssertionError, message)
        return
    program.fail(AssertionError, message, unless=condition)
    program.facts += facts


def _raise(t: Translator, node: ast.Raise) -> None:
    made = node.exc if isinstance(node.exc, ast.Call) else None
    kind = t.value(made.func if made else node.exc) if node.exc else None
    held = kind.object if isinstance(kind, Static) else None
    if not (isinstance(held, type) and issubclass(held, Exception)):
        raise Refusal('raise a class of exception, as in raise ValueError("...")')
    first = made.args[0] if made and made.args else None
    t.program.fail(held, _message(first, ""), unless=None)


def translate(t: Translator, node: ast.stmt) -> None:
    match node:
        case ast.Assign(targets=targets, value=value):
            _assign(t, targets, value)
        case ast.AnnAssign(target=target, value=value):
            if value:
                _assign(t, [target], value)
        case ast.AugAssign():
            _update(t, node)
        case ast.If():
            flow.translate_if(t, node)
        case Loop():
            flow.translate_for(t, node)
        case ast.Expr(value=value):
            _evaluate(t, value)
        case ast.FunctionDef(name=name, decorator_list=decorators):
            if decorators:
                raise Refusal("a function with a decorator stands outside the kernel")
            t.scope.names[name] = expressions.closure(t, node)
        case ast.Assert():
            _assert(t, node)
        case ast.Raise():
            _raise(t, node)
        case ast.Pass():
            pass
        case _:
            advice = _ADVICE.get(type(node), "a kernel has `for`, `if` and assignments")
            raise Refusal(f"this has no translation; {advice}")
