"""Loops and branches, and the names that they carry.

Each assignment gets a new name in the dialect, so no text ever changes its meaning.
A name that is read across the end of a loop's body or of a branch is *carried*: it
gets a variable of one type, which is assigned only at that end.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from .conditions import either
from .conversions import join, typed
from .jumps import Loop, assigned
from .program import Line, Program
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
    describe,
    leaves,
    literal,
    with_leaves,
)

if TYPE_CHECKING:
    from .translator import Translator

# The copies of a body that loops of constant count may be written out as. More give
# larger stencils narrow integers, and take longer to translate.
_MOST_COPIES = 25


@dataclass(frozen=True)
class _Kind:
    """What a carried number may be. Bounds that keep growing are given up."""

    like: Number
    growths: int = 0

    def widened(self, values: list[Number]) -> _Kind:
        type = join([self.like, *values])
        if type.is_integer and type.weak:
            type = INT
        low, high = self.like.low, self.like.high
        least = min(low, *(value.low for value in values))
        most = max(high, *(value.high for value in values))
        grows = (least, most) != (low, high)
        if grows and self.growths > 0:
            least = low if least == low else min(type.range[0], least)
            most = high if most == high else max(type.range[1], most)
        like = Number("", type, low=least, high=most)
        return _Kind(like, self.growths + grows)


def _numbers(name: str, value: Value) -> list[Number]:
    found = leaves(value)
    numbers = [leaf for leaf in found if isinstance(leaf, Number)]
    if len(numbers) < len(found):
        raise Refusal(
            f"'{name}' is {describe(value)}, so a loop or an `if` cannot change it; "
            "carry an index or a number instead"
        )
    return numbers


class _Carried:
    """The variables that carry one name through one loop or branch."""

    def __init__(self, program: Program, key: object, name: str) -> None:
        self._program, self._key, self._name = program, key, name
        self._shape: Value | None
        self._kinds: list[_Kind]
        self._shape, self._kinds = program.learned[key] or (None, [])
        self._texts = [program.new_name(name) for _ in self._kinds]

    def take(self, values: list[Value]) -> None:
        """Learns that it must be able to hold these."""
        shape, kinds = self._program.learned[self._key] or (None, [])
        for value in values:
            found = _numbers(self._name, value)
            outline = with_leaves(value, [Static(None)] * len(found))
            if shape not in (None, outline):
                raise Refusal(f"'{self._name}' must keep one length, if it is a tuple")
            shape = outline
            kinds = kinds or [_Kind(each).widened([each]) for each in found]
        columns = zip(*(_numbers(self._name, value) for value in values), strict=True)
        kinds = [k.widened([*c]) for k, c in zip(kinds, columns, strict=True)]
        self._program.learn(self._key, (shape, kinds))

    def assignments(self, value: Value | None) -> list[tuple[str, str]]:
        """Each variable, and the text that gives it its part of the value, or 0."""
        found = (
            _numbers(self._name, value) if value else [literal(0)] * len(self._kinds)
        )
        return [
            (text, "false" if kind.like.type.is_bool and not value else new)
            for text, kind, each in zip(self._texts, self._kinds, found, strict=False)
            if (new := typed(each, kind.like.type).text) != text
        ]

    def value(self, meanwhile: Value) -> Value:
        if self._shape is None:
            return meanwhile
        numbers = [
            self._program.unknown(replace(kind.like, text=text))
            for text, kind in zip(self._texts, self._kinds, strict=True)
        ]
        return with_leaves(self._shape, numbers)


def _assign(program: Program, pairs: list[tuple[str, str]]) -> None:
    if not pairs:
        return
    last = program.lines[-1] if program.lines else None
    targets, texts = (", ".join(each) for each in zip(*pairs, strict=True))
    if last and last.text.startswith(f"{texts} = "):
        program.lines[-1] = Line(targets + last.text.removeprefix(texts), last.place)
    else:
        program.write(f"{targets} = {texts}")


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
        name: _Carried(program, key, name)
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
            _assign(program, pairs)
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
            names[name] = Uncarried(keys[name], sides[0])
        else:
            values = [resolve(program, side) for side in sides]
            kept = [value for value in values if value is before.get(name)]
            for pair in carried[name].assignments(kept[0] if kept else None):
                program.write(" = ".join(pair))
            names[name] = joined = carried[name].value(values[0])
            if isinstance(joined, Number) and len(values) == 2:
                first, second = (_numbers(name, value)[0] for value in values)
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
    own = assigned([ast.Assign([node.target], node.iter)])
    changed = [name for name in assigned(node.body) if name not in own]
    keys = {name: t.key(node, name) for name in changed}
    if node.flag in keys and keys[node.flag] not in program.learned:
        program.learn(keys[node.flag], None)
    carried: dict[str, _Carried] = {}
    starts: dict[str, Value] = {}
    for name in changed:
        if keys[name] in program.learned:
            carried[name] = variable = _Carried(program, keys[name], name)
            if name in names:
                starts[name] = resolve(program, names[name])
                variable.take([starts[name]])
            for pair in variable.assignments(starts.get(name)):
                program.write(" = ".join(pair))
    before = dict(names)

    def enter(fallback: Callable[[str], Binding | None]) -> None:
        for name in changed:
            held = fallback(name)
            if held is None or (name not in before and not _is_own(name)):
                names[name] = _unbound(name, "loop")
            elif name in carried:
                names[name] = carried[name].value(resolve(program, held))
            else:
                names[name] = Uncarried(keys[name], held)

    enter(before.get)
    for name in filter(_is_own, changed):
        if name not in before:
            del names[name]
    going = names.get(node.flag)
    with program.apart() as lines, program.region("loop") as region:
        region.is_whole = region.is_told = not node.flag
        axis = axis_name(t, node.target, "loop", steps)
        t.bind(node.target, steps.item(program.axis(axis, steps.count)))
        t.block(node.body)
        ends = dict(names)
        pairs = []
        for name, variable in carried.items():
            if name in ends:
                value = resolve(program, ends[name])
                variable.take([value])
                pairs += variable.assignments(value)
        _assign(program, pairs)
    enter(lambda name: before.get(name, ends.get(name)))
    _forget_target(t, node)
    head = f"dspk.loop ({axis} < {steps.count.text})"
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
        for name in assigned(node.body)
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
    _forget_target(t, node)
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
        _over_items(t, node, items_of(t.program, steps))
        return _forget_target(t, node)
    _ordered(t, node, steps)
