"""Rewrites `break`, `continue` and `return`, which the dialect lacks, as branches.

What follows an `if` that may jump moves into the sides that do not. A loop that may
be left gets a flag, and `return` assigns RESULT.
"""

import ast
from collections.abc import Iterator
from typing import TypeVar

from .source import Refusal

# No Python name can be these. The translator's own names may be unassigned.
RESULT = "<result>"
_RETURNED = "<returned>"
# Past so many copies of what follows, an `if` sets a flag instead. Copies keep what
# each side knows and assigns, but double with each such `if`.
_MOST_COPIES = 4

_Node = TypeVar("_Node", bound=ast.AST)


class Loop(ast.For):
    """A `for` that ends early once the name `flag` is false."""

    flag: str


def _within(nodes: list[ast.stmt], enters_loops: bool) -> Iterator[ast.stmt]:
    for node in nodes:
        yield node
        if isinstance(node, ast.If) or (isinstance(node, ast.For) and enters_loops):
            yield from _within(node.body + node.orelse, enters_loops)


def _returns(nodes: list[ast.stmt]) -> list[ast.Return]:
    return [node for node in _within(nodes, True) if isinstance(node, ast.Return)]


def _jumps(nodes: list[ast.stmt], *kinds: type) -> bool:
    return bool(_returns(nodes)) or any(
        isinstance(node, kinds) for node in _within(nodes, False)
    )


def _ends(nodes: list[ast.stmt]) -> bool:
    """Whether control cannot run past these statements."""
    return any(
        isinstance(node, ast.Return | ast.Raise)
        or (isinstance(node, ast.If) and _ends(node.body) and _ends(node.orelse))
        for node in nodes
    )


def _at(place: ast.AST, node: _Node) -> _Node:
    return ast.fix_missing_locations(ast.copy_location(node, place))


def _set(place: ast.AST, name: str, value: ast.expr | bool) -> ast.stmt:
    value = ast.Constant(value) if isinstance(value, bool) else value
    return _at(place, ast.Assign([ast.Name(name, ast.Store())], value))


def _ways_past(nodes: list[ast.stmt]) -> int:
    """How many copies there would be of what follows these statements."""
    ways = 1
    for node in nodes:
        if isinstance(node, ast.Break | ast.Continue | ast.Return):
            return 0
        if isinstance(node, ast.If) and _jumps([node], ast.Break, ast.Continue):
            ways *= _ways_past(node.body) + _ways_past(node.orelse)
    return ways


def _rewrite(nodes: list[ast.stmt], flags: list[str]) -> list[ast.stmt]:
    done: list[ast.stmt] = []
    for position, node in enumerate(nodes):
        rest = nodes[position + 1 :]
        match node:
            case ast.Continue():
                return done
            case ast.Break():
                return [*done, _set(node, flags[-1], False)]
            case ast.Return(value=value):
                done += [_set(node, RESULT, value)] if value else []
                done += [_set(node, _RETURNED, True)] if flags else []
                return done + [_set(node, flag, False) for flag in flags]
            case ast.If(test=test, body=body, orelse=orelse):
                if not _jumps([node], ast.Break, ast.Continue):
                    rest = []
                elif (
                    _ways_past([node]) > 1 and _ways_past([node, *rest]) > _MOST_COPIES
                ):
                    flag = f"<passed{node.lineno}>"
                    passes, mark = ast.Name(flag, ast.Load()), [_set(node, flag, True)]
                    sides = (_rewrite(side + mark, flags) for side in (body, orelse))
                    return [
                        *done,
                        _set(node, flag, False),
                        _at(node, ast.If(test, *sides)),
                        _at(node, ast.If(passes, _rewrite(rest, flags), [])),
                    ]
                sides = (_rewrite(side + rest, flags) for side in (body, orelse))
                done.append(_at(node, ast.If(test, *sides)))
                if rest:
                    return done
            case ast.For(target=target, iter=steps, body=body, orelse=[]):
                flag = f"<going{len(flags) or ''}>"
                loop = Loop(target, steps, _rewrite(body, [*flags, flag]), [], None)
                loop.flag = flag if _jumps(body, ast.Break) else ""
                done += [_set(node, flag, True)] if loop.flag else []
                if not _returns(body):
                    done.append(_at(node, loop))
                    continue
                has_returned = ast.Name(_RETURNED, ast.Load())
                after = ast.If(has_returned, [], _rewrite(rest, flags))
                start = _set(node, _RETURNED, False)
                return [*done, start, _at(node, loop), _at(node, after)]
            case _:
                done.append(node)
    return done


def without_jumps(body: list[ast.stmt]) -> tuple[list[ast.stmt], ast.expr | None]:
    """A function's statements, and the expression for its result, if it has one."""
    returns = _returns(body)
    if not any(node.value for node in returns):
        return _rewrite(body, []), None
    if not _ends(body) or not all(node.value for node in returns):
        raise Refusal("this may end without a value; end every path with `return v`")
    if returns == [body[-1]]:
        return _rewrite(body[:-1], []), returns[0].value
    return _rewrite(body, []), _at(returns[-1], ast.Name(RESULT, ast.Load()))


def assigned(nodes: list[ast.stmt]) -> list[str]:
    """The names that these statements bind, in order."""
    names: dict[str, None] = {}
    for node in _within(nodes, True):
        targets: list[ast.expr] = []
        match node:
            case ast.Assign(targets=found):
                targets = found
            case ast.AugAssign() | ast.AnnAssign() | ast.For():
                targets = [node.target]
            case ast.FunctionDef(name=name):
                names[name] = None
        for each in (each for target in targets for each in ast.walk(target)):
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
                names[each.id] = None
    return [*names]
