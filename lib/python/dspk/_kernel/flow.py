"""Loops and branches."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from .carried import Carried, assign, numbers_in
from .conditions import either
from .conversions import bounded
from .jumps import Loop, assigned
from .scope import Binding, Uncarried, Unusable, resolve
from .source import Refusal
from .steps import Parallel, items_of, steps_of
from .values import (
    INT,
    Depends,
    Number,
    Static,
    Steps,
    Tuple,
    Value,
    literal,
)

if TYPE_CHECKING:
    from .translator import Translator

# The copies of a body that loops of constant count may be written out as. More give
# larger stencils narrow integers, and take longer to translate.
_MOST_COPIES = 25


def _unbound(name: str, what: str) -> Unusable:
    return Unusable(f"'{name}' may have no value here; give it one before the {what}")


def _is_own(name: str) -> bool:
    return name.startswith("<")


def translate_if(t: Translator, node: ast.If) -> None:
    program, names = t.program, t.scope.names
    condition = t.condition(node.test)
    if condition.is_constant:
        return t.block(node.body if condition.constant else node.orelse)
    changed = assigned(node.body + node.orelse)
    keys = {name: t.key(node, name) for name in changed}
    carried = {
        name: Carried(program, key, name)
        for name, key in keys.items()
        if key in program.learned
    }
    before = dict(names)
    bodies, ends = [], []
    for holds, side in ((True, node.body), (False, node.orelse)):
        with program.apart() as lines, program.given(condition, holds):
            t.block(side)
            end = {name: names[name] for name in changed if name in names}
            pairs = []
            for name, variable in carried.items():
                if name in end:
                    end[name] = value = resolve(program, end[name])
                    variable.take([value])
                    if value is not before.get(name):
                        pairs += variable.assignments(value)
            assign(program, pairs)
        bodies.append(lines)
        ends.append(end)
        names.clear()
        names.update(before)

    for name in changed:
        sides = [end[name] for end in ends if name in end]
        if not sides:
            continue
        if len(sides) < 2 and not _is_own(name):
            names[name] = _unbound(name, "`if`")
        elif name not in carried:
            # Until it is carried, a constant would hide what the other side gives.
            sides.sort(key=lambda side: isinstance(side, Number) and side.is_constant)
            names[name] = Uncarried(keys[name], sides[0])
        else:
            values = [resolve(program, side) for side in sides]
            kept = [value for value in values if value is before.get(name)]
            for pair in carried[name].assignments(kept[0] if kept else None):
                program.write(" = ".join(pair))
            names[name] = joined = carried[name].value(values[0])
            if isinstance(joined, Number) and len(values) == 2:
                first, second = (numbers_in(name, value)[0] for value in values)
                names[name] = either(program, joined, condition, first, second)
    program.nest(f"if ({condition.text}) {{", bodies[0], "" if bodies[1] else "}")
    if bodies[1]:
        program.nest("} else {", bodies[1])


def _over_items(t: Translator, node: Loop, items: tuple[Value, ...]) -> None:
    """A loop over a tuple is written out."""
    body = node.body
    if node.flag:
        going = ast.copy_location(ast.Name(node.flag, ast.Load()), node)
        body = t.cached(
            node, lambda: [ast.copy_location(ast.If(going, body, []), node)]
        )
    outer, t.copies = t.copies, t.copies * len(items)
    for position, item in enumerate(items):
        with t.instance(node, position):
            t.bind(node.target, item)
            t.block(body)
    t.copies = outer
    if node.flag:
        _forget_target(t, node)


def _forget_target(t: Translator, node: Loop) -> None:
    for name in assigned([ast.Assign([node.target], node.iter)]):
        t.scope.names[name] = Unusable(
            f"'{name}' has no value after its loop; assign it to another name within"
        )


def axis_name(t: Translator, target: ast.expr, kind: str, steps: Steps) -> str:
    names = [each.id for each in ast.walk(target) if isinstance(each, ast.Name)]
    name = (names[0] if names else "i") + "_step" * (not steps.is_plain)
    return t.program.new_name(name, (kind, steps.count.form))


def _ordered(t: Translator, node: Loop, steps: Steps) -> None:
    program, names = t.program, t.scope.names
    changed = assigned([node])
    keys = {name: t.key(node, name) for name in changed}
    if node.flag in keys and keys[node.flag] not in program.learned:
        program.learn(keys[node.flag], None)
    before = {
        name: names[name]
        for name in changed
        if name in names and not isinstance(names[name], Unusable)
    }
    carried = {
        name: Carried(program, key, name)
        for name, key in keys.items()
        if key in program.learned
    }
    count = steps.count
    starts: dict[str, Value] = {}
    for name, variable in carried.items():
        start = None
        if name in before:
            start = starts[name] = variable.starting(resolve(program, before[name]))
            variable.take([start])
        elif not _is_own(name):
            message = f"'{name}' is read after this loop, which must run to assign it"
            count = bounded(
                program, count, literal(1), None, UnboundLocalError, message
            )
        for pair in variable.assignments(start):
            program.write(" = ".join(pair))

    def carry(name: str, meanwhile: Binding) -> Binding:
        if name in carried:
            return carried[name].value(resolve(program, meanwhile))
        return Uncarried(keys[name], meanwhile)

    for name in changed:
        if name in before:
            names[name] = carry(name, starts.get(name, before[name]))
        elif _is_own(name):
            names.pop(name, None)
        else:
            names[name] = names.get(name) or _unbound(name, "loop")
    going = names.get(node.flag)
    with program.apart() as lines, program.region("loop") as region:
        region.is_whole = region.is_told = not node.flag
        axis = axis_name(t, node.target, "loop", steps)
        t.bind(node.target, steps.item(program.axis(axis, steps.count)))
        t.block(node.body)
        pairs = []
        for name, variable in carried.items():
            if name in names:
                value = resolve(program, names[name])
                variable.ending(starts.get(name), value)
                variable.take([value])
                pairs += variable.assignments(value)
        assign(program, pairs)
    for name in changed:
        if name in names and not isinstance(names[name], Unusable):
            names[name] = carry(name, names[name])
    head = f"dspk.loop ({axis} < {count.text})"
    if isinstance(going, Number):
        head += f" while ({going.text})"
    program.nest(head + " unrolled" * steps.is_unrolled + " {", lines)


def _where(t: Translator, body: list[ast.stmt]) -> tuple[Number | None, list[ast.stmt]]:
    """A body that is one test of indices lets whole tiles be skipped."""
    match body:
        case [ast.If(test=test, body=inner, orelse=[])] if not t.program.lines:
            condition = t.condition(test)
            if condition.depends < Depends.DATA and not condition.is_constant:
                return condition, inner
    return None, body


def _parallel(t: Translator, node: Loop, loop: Parallel) -> None:
    program, names = t.program, t.scope.names
    if node.flag:
        raise Refusal(
            "iterations of parallel() are independent, so none can `break` or "
            "`return`; write `continue`, or loop in order with range()"
        )
    t.enter_parallel(loop)
    hidden = {
        name: Unusable(
            f"iterations of parallel() are independent, so '{name}' cannot pass into "
            "or out of one that assigns it; write sum(... for ...), store to an "
            "array, or loop in order with range()"
        )
        for name in assigned([node])
    }
    names.update({name: hidden[name] for name in hidden if name in names})
    targets = node.target.elts if isinstance(node.target, ast.Tuple) else [node.target]
    targets = targets + [node.target] * len(loop.axes)
    kind = f"parallel {len(program.parallels)}"
    with program.apart() as lines, program.region("parallel"):
        axes, items = [], []
        for target, steps in zip(targets, loop.axes, strict=False):
            name = axis_name(t, target, kind, steps)
            axes.append(f"{name} < {steps.count.text}")
            items.append(steps.item(program.axis(name, steps.count)))
        is_one = len(items) == 1 and not isinstance(node.target, ast.Tuple)
        item = items[0] if is_one else Tuple(tuple(items))
        # Nothing may be written before a `where`.
        are_indices = all(
            isinstance(i, Number) and i.depends < Depends.DATA for i in items
        )
        t.bind(node.target, item, inline=are_indices)
        condition, body = _where(t, node.body)
        with program.given(condition) if condition else t.instance(node, 0):
            t.block(body)
    names.update(hidden)
    where = f" where ({condition.text})" if condition else ""
    t.leave_parallel(f"dspk.parallel ({', '.join(axes)}){where} {{", lines)


def _is_worth_writing_out(t: Translator, node: Loop, steps: Steps) -> bool:
    """A short sum of integers then keeps its bounds, and so a narrow type."""
    count = steps.count.constant
    if not count or not 0 < count * t.copies <= _MOST_COPIES or node.flag:
        return False
    key = t.key(node, "<written out>")
    for name in assigned(node.body):
        _, kinds = t.program.learned.get(t.key(node, name)) or (None, [])
        if any(kind.like.type == INT and kind.growths > 1 for kind in kinds):
            t.program.learn(key, True)
    return key in t.program.learned and not t.has_teams


def translate_for(t: Translator, node: Loop) -> None:
    over = t.iterable(node.iter)
    if isinstance(over, Static) and isinstance(over.object, Parallel):
        return _parallel(t, node, over.object)
    if isinstance(over, Tuple):
        return _over_items(t, node, items_of(t.program, t.named("item", over)))
    steps = steps_of(t.program, over)
    if _is_worth_writing_out(t, node, steps):
        return _over_items(t, node, items_of(t.program, steps))
    _ordered(t, node, steps)
