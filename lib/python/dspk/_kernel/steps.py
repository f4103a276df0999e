"""What loops and folds run over."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .arithmetic import binary, negate
from .arrays import load, select
from .conditions import extreme
from .conversions import bounded, exact, integer
from .program import Program
from .source import Refusal
from .values import Number, Static, Steps, Tuple, Value, View, describe, literal

# An array that is unpacked, as in `a, b = x[i]`, is written out up to this length.
_MOST_ITEMS = 64


@dataclass(frozen=True)
class Parallel:
    """The value of `parallel(...)`."""

    axes: tuple[Steps, ...]


def at(program: Program, view: View, index: Number) -> Value:
    """An element of a vector, or a row of anything else."""
    row = select(program, view, [index])
    return row if row.shape else load(program, row)


def length(program: Program, count: Number) -> Number:
    """A count as Python sees it, which is never negative."""
    found = extreme(program, "max", count, literal(0), "")
    return found if found is count else replace(found, formula=count)


def steps_of(program: Program, value: Value) -> Steps:
    if isinstance(value, Steps):
        return value
    if isinstance(value, View) and value.shape:
        return Steps(value.shape[0], lambda index: at(program, value, index))
    if isinstance(value, Static) and isinstance(value.object, range):
        bounds = value.object.start, value.object.stop, value.object.step
        return steps_in_range(program, *map(literal, bounds))
    if isinstance(value, Static) and isinstance(value.object, Parallel):
        raise Refusal("parallel() stands directly after `in`; here write range()")
    raise Refusal(
        f"a loop runs over a range or an array, but this is {describe(value)}"
    )


def items_of(program: Program, value: Value) -> tuple[Value, ...]:
    if isinstance(value, Tuple):
        return value.items
    if isinstance(value, View | Steps):
        steps = steps_of(program, value)
        if steps.count.is_constant and steps.count.constant <= _MOST_ITEMS:
            return tuple(steps.item(literal(i)) for i in range(steps.count.constant))
    raise Refusal(
        f"this must be a tuple, or an array of a short fixed length, but it is "
        f"{describe(value)}"
    )


def steps_in_range(program: Program, *bounds: Value) -> Steps:
    given = [exact(program, integer(bound, "a bound of range()")) for bound in bounds]
    if not 1 <= len(given) <= 3:
        raise Refusal("range() takes a stop, or a start, a stop and a step")
    start, stop, step = (
        [literal(0)] * (len(given) == 1) + given + [literal(1)] * (len(given) < 3)
    )
    if start.low >= 0 and step.low > 0:
        stop = stop.formula or stop
    is_down = step.high < 0 or (step.low < 0 and program.proves(-step.form - 1))
    stride = negate(program, step) if is_down else step
    message = "the step of range() must be positive, or a negative constant"
    stride = bounded(program, stride, literal(1), None, ValueError, message)
    span = binary(program, "-", *((start, stop) if is_down else (stop, start)))
    if stride.constant != 1:
        padded = binary(program, "+", span, binary(program, "-", stride, literal(1)))
        span = binary(program, "//", padded, stride)

    def item(index: Number) -> Number:
        offset = binary(program, "*", index, stride)
        return binary(program, "-" if is_down else "+", start, offset)

    return Steps(span, item, is_plain=(start.constant, step.constant) == (0, 1))


def reverse(program: Program, value: Value) -> Value:
    if isinstance(value, Tuple):
        return Tuple(value.items[::-1])
    steps = steps_of(program, value)
    last = binary(program, "-", steps.count, literal(1))
    return Steps(
        steps.count,
        lambda i: steps.item(binary(program, "-", last, i)),
        is_iterator=True,
    )


def enumerated(program: Program, value: Value, start: Value | None = None) -> Value:
    first = integer(start or literal(0), "the start")

    def pair(index: Number, item: Value) -> Tuple:
        return Tuple((binary(program, "+", index, first), item))

    if isinstance(value, Tuple):
        return Tuple(tuple(pair(literal(i), v) for i, v in enumerate(value.items)))
    steps = steps_of(program, value)
    return replace(
        steps, item=lambda index: pair(index, steps.item(index)), is_iterator=True
    )


def zipped(program: Program, values: Sequence[Value], strict: bool) -> Value:
    if any(isinstance(value, Tuple) for value in values):
        columns = [items_of(program, value) for value in values]
        if strict and len(set(map(len, columns))) > 1:
            raise Refusal("the arguments of zip() differ in length")
        return Tuple(tuple(map(Tuple, zip(*columns, strict=False))))
    every = [steps_of(program, value) for value in values]
    count = every[0].count
    for steps in every[1:]:
        if strict:
            message = "the arguments of zip() differ in length"
            count = bounded(
                program, count, steps.count, steps.count, ValueError, message
            )
        else:
            count = extreme(program, "min", count, steps.count, "")
    return Steps(
        count,
        lambda i: Tuple(tuple(steps.item(i) for steps in every)),
        is_iterator=True,
    )
