"""The variables by which a loop or a branch carries a name.

Each assignment gets a new name in the dialect, so no text ever changes its meaning.
A name that is read across the end of a loop's body or of a branch is *carried*: it
gets a variable of one type, which is assigned only at that end.
"""

import math
from dataclasses import dataclass, replace

from .conversions import element_among, held_in, typed, union
from .program import Line, Program
from .source import Refusal
from .values import (
    INT,
    Number,
    Static,
    Value,
    View,
    describe,
    leaves,
    literal,
    with_leaves,
)

# Starts the key of something learned that makes all else that was learned void.
SETTLED = "settled"


@dataclass(frozen=True)
class _Kind:
    """What a carried number may be. Bounds that keep growing are given up."""

    like: Number
    growths: int = 0

    def widened(self, values: list[Number]) -> "_Kind":
        type = union([self.like, *values])
        unsigned = [
            v.type
            for v in (self.like, *values)
            if not v.type.weak and v.type.scalar[0] == "u"
        ]
        is_sentinel = all(
            v.is_constant or not v.type.weak for v in (self.like, *values)
        )
        if unsigned and type.scalar[0] == "i" and not is_sentinel:
            name = f"np.uint{unsigned[0].scalar[1:]}"
            raise Refusal(
                f"a name here is sometimes an {name}, which wraps, and sometimes an "
                f"integer that it may not hold; convert with {name}() or int()"
            )
        if type.is_integer and type.weak:
            type = INT
        low, high = self.like.low, self.like.high
        least = min(low, *(value.low for value in values))
        most = max(high, *(value.high for value in values))
        grows = (least, most) != (low, high)
        if grows and self.growths > 0:
            least = low if least == low else min(type.range[0], least)
            most = high if most == high else max(type.range[1], most)
        # While it has held only constants, it takes the type of what it meets.
        constant = 0 if all(v.is_constant for v in (self.like, *values)) else None
        like = Number("", type, constant=constant, low=least, high=most)
        if type.weak:
            like = replace(like, or_else=element_among([self.like, *values]))
        return _Kind(like, self.growths + grows)


def numbers_in(name: str, value: Value) -> list[Number]:
    found = leaves(value)
    numbers = [leaf for leaf in found if isinstance(leaf, Number)]
    if len(numbers) < len(found):
        rows = ", as in rows[i % 2] for two rows that take turns" * isinstance(
            value, View
        )
        raise Refusal(
            f"'{name}' is {describe(value)}, so a loop or an `if` cannot change it; "
            f"carry an index or a number instead{rows}"
        )
    return numbers


class Carried:
    """The variables that carry one name through one loop or branch."""

    def __init__(self, program: Program, key: object, name: str) -> None:
        self._program, self._key, self._name = program, key, name
        self._shape: Value | None
        self._kinds: list[_Kind]
        self._shape, self._kinds = program.learned[key] or (None, [])
        self._texts = [program.new_name(name) for _ in self._kinds]

    def starting(self, start: Value) -> Value:
        """A loop's first value, in the type that `ending` has found for it."""
        type = self._program.learned.get((SETTLED, self._key))
        return typed(start, type) if type and isinstance(start, Number) else start

    def ending(self, start: Value | None, end: Value) -> None:
        """Notes if a loop's float is wide only because it starts as a constant.

        In `level = max(x[t], decay * level)`, the product is one of Python's floats
        until an element has been chosen. That is not worth float64 throughout.
        """
        if isinstance(start, Number) and isinstance(end, Number) and end.or_else:
            is_exact = start.constant in (0, 1, -1, math.inf, -math.inf)
            if is_exact and (SETTLED, self._key) not in self._program.learned:
                self._program.learn((SETTLED, self._key), end.or_else)

    def take(self, values: list[Value]) -> None:
        """Learns that it must be able to hold these."""
        shape, kinds = self._program.learned[self._key] or (None, [])
        for value in values:
            found = numbers_in(self._name, value)
            outline = with_leaves(value, [Static(None)] * len(found))
            if shape not in (None, outline):
                raise Refusal(f"'{self._name}' must keep one length, if it is a tuple")
            shape = outline
            kinds = kinds or [_Kind(each).widened([each]) for each in found]
        columns = zip(*(numbers_in(self._name, value) for value in values), strict=True)
        kinds = [k.widened([*c]) for k, c in zip(kinds, columns, strict=True)]
        self._program.learn(self._key, (shape, kinds))

    def assignments(self, value: Value | None) -> list[tuple[str, str]]:
        """Each variable, and the text that gives it its part of the value, or 0."""
        found = (
            numbers_in(self._name, value) if value else [literal(0)] * len(self._kinds)
        )
        return [
            (text, "false" if kind.like.type.is_bool and not value else new)
            for text, kind, each in zip(self._texts, self._kinds, found, strict=False)
            if (new := self._converted(each, kind)) != text
        ]

    def _converted(self, value: Number, kind: _Kind) -> str:
        type = kind.like.type
        return typed(held_in(self._program, value, type), type).text

    def value(self, meanwhile: Value) -> Value:
        if self._shape is None:
            return meanwhile
        numbers = [
            self._program.unknown(replace(kind.like, text=text, constant=None))
            for text, kind in zip(self._texts, self._kinds, strict=True)
        ]
        return with_leaves(self._shape, numbers)


def assign(program: Program, pairs: list[tuple[str, str]]) -> None:
    if not pairs:
        return
    last = program.lines[-1] if program.lines else None
    targets, texts = (", ".join(each) for each in zip(*pairs, strict=True))
    if last and last.text.startswith(f"{texts} = "):
        program.lines[-1] = Line(targets + last.text.removeprefix(texts), last.place)
    else:
        program.write(f"{targets} = {texts}")
