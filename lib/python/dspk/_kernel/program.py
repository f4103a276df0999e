"""The text that one pass of the translator writes, and what it knows on the way."""

import contextlib
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from .facts import MOST_TERMS, Cases, Facts, Form, possible, replacing, tightened
from .prelude import FAULT, PRELUDE
from .source import Place, Refusal
from .values import INDEX, LONGEST, Array, Binds, Depends, Number, Type

# Code after a branch that sometimes jumps is written once for each side, and a loop
# over a tuple once for each item. This bounds the time that a refusal takes.
_MOST_LINES = 20_000


class Line(NamedTuple):
    text: str
    place: Place


class Fault(NamedTuple):
    """An exception that the kernel may report."""

    kind: type[Exception]
    message: str
    place: Place

    def error(self) -> Exception:
        error = self.kind(self.message)
        error.add_note(str(self.place))
        return error


class Requirement(NamedTuple):
    """A condition on sizes, which each launch tests."""

    text: str
    # What Python would have raised.
    fault: Fault


@dataclass(eq=False)
class Region:
    """A loop, a fold or a branch that is being translated."""

    kind: str
    # Symbols from this one on, and facts from this one on, arose within it.
    first_symbol: int
    first_fact: int
    axes: list[int] = field(default_factory=list)
    # Whether its facts say all that indices have to do with whether its body runs.
    is_told: bool = True
    # Whether it runs its body for every value of its axes.
    is_whole: bool = True
    accesses: list[Any] = field(default_factory=list)


def plain_name(name: str) -> str:
    """A name in the letters that the dialect takes: θ is theta."""
    return "".join(
        c if c.isascii() else unicodedata.name(c, "x").split()[-1].lower()
        for c in name.strip("<>")
    ).replace("-", "_")


class Program:
    """`learned` outlasts the pass, whose text is right if it adds nothing to that."""

    def __init__(self, place: Place, learned: dict[object, Any]) -> None:
        self.place = place
        self.learned = learned
        self.has_learned = False
        # The type that `lang.real` gives, and the one of results.
        self.real = self.result_float = Type("f64")
        self.lines: list[Line] = []
        self.functions: dict[str, list[Line]] = {}
        # The array of each store and accumulation so far.
        self.stores: list[Array] = []
        self.reads_written = False
        self.faults: list[Fault] = []
        self.requirements: dict[Form, Requirement] = {}
        self.regions: list[Region] = []
        # The names in sight, and those that no end of a block hides.
        self.names: set[str] = set()
        self.everywhere = {FAULT}
        self.facts: list[Form] = []
        self._written = 0
        self._axis_names: dict[str, object] = {}
        self._symbols: dict[object, int] = {}
        self._definitions: dict[int, list[Cases]] = {}
        # The symbols that data decide.
        self.data: set[int] = set()
        # The texts of symbols that are sizes, and the last values of those that
        # count from 0.
        self.sizes: dict[int, str] = {}
        self.given_sizes: list[int] = []
        self.lasts: dict[int, Form] = {}

    def learn(self, key: object, value: Any) -> None:
        if key not in self.learned or self.learned[key] != value:
            self.learned[key] = value
            self.has_learned = True

    # Text.

    def write(self, text: str) -> None:
        self._written += 1
        if self._written > _MOST_LINES:
            raise Refusal("this kernel is too long, once its helpers are written out")
        self.lines.append(Line(text, self.place))

    def nest(self, head: str, body: list[Line], end: str = "}") -> None:
        self.write(head)
        self.lines += [Line("  " + text, place) for text, place in body]
        if end:
            self.write(end)

    def new_name(self, wanted: str, axis: object = None) -> str:
        """A name that nothing in sight has.

        Axes of one name share a schedule, so only those alike in `axis` get one.
        """
        wanted = plain_name(wanted)
        for count in itertools.count(1):
            name = wanted if count == 1 else f"{wanted}_{count}"
            if name not in self.names | self.everywhere and (
                axis is None or self._axis_names.setdefault(name, axis) == axis
            ):
                break
        self.names.add(name)
        return f"%{name}"

    def define(self, wanted: str, lines: list[Line]) -> str:
        """The name of a function whose text, from its parameters on, is `lines`."""
        wanted = plain_name(wanted)
        for count in itertools.count(1):
            name = wanted if count == 1 else f"{wanted}_{count}"
            known = lines[:0] if name in PRELUDE else self.functions.get(name, lines)
            if [line.text for line in known] == [line.text for line in lines]:
                break
        self.functions[name] = known
        return f"@{name}"

    @contextlib.contextmanager
    def apart(self) -> Iterator[list[Line]]:
        """Collects what is written meanwhile, whose names then go out of sight."""
        outer, names = self.lines, set(self.names)
        self.lines = []
        yield self.lines
        self.lines, self.names = outer, names

    @contextlib.contextmanager
    def region(self, kind: str) -> Iterator[Region]:
        """Facts that are added meanwhile hold only within it."""
        region = Region(kind, len(self._symbols), len(self.facts))
        self.regions.append(region)
        yield region
        self.regions.pop()
        del self.facts[region.first_fact :]

    @contextlib.contextmanager
    def given(self, condition: Number, holds: bool = True) -> Iterator[None]:
        """For code that runs only if the condition holds, or only if it fails."""
        with self.region("branch") as region:
            saying = condition.if_true if holds else condition.if_false
            self.facts += saying.facts
            region.is_whole = False
            region.is_told = not saying.is_partial
            yield

    @property
    def parallels(self) -> list[Region]:
        return [region for region in self.regions if region.kind == "parallel"]

    # Integers.

    def symbol(self, *definitions: Cases, key: object = None) -> int:
        """A new symbol, or the one that has this key."""
        symbol = self._symbols.setdefault(key or object(), len(self._symbols))
        self._definitions.setdefault(symbol, list(definitions))
        return symbol

    def note(self, symbol: int, *cases: Facts) -> None:
        """At least one of the cases always holds."""
        if cases not in self._definitions[symbol]:
            self._definitions[symbol].append(cases)

    def unknown(self, number: Number, key: object = None) -> Number:
        """The number as a symbol of its own, of which only its bounds are known."""
        if number.type.is_float:
            return number
        least, most = number.type.range
        low, high = max(number.low, least), min(number.high, most)
        if number.type.scalar == "u64":
            low, high = least, most
        symbol = self.symbol(key=key)
        form = Form.symbol(symbol)
        # A bound too far off to settle anything would only slow the proofs.
        bounds = [(form - low, low), (-form + high, high)]
        self.note(symbol, tuple(f for f, bound in bounds if abs(bound) < LONGEST))
        if number.depends == Depends.DATA:
            self.data.add(symbol)
        if number.depends == Depends.SIZES:
            self.sizes[symbol] = number.within(Binds.ATOM)
        return replace(number, low=low, high=high, form=form)

    def computed(self, number: Number) -> Number:
        """An integer with a form that is worth following."""
        return self.unknown(number) if len(number.form.terms) > MOST_TERMS else number

    def axis(self, text: str, count: Number) -> Number:
        """The index of the innermost region, from 0 to below `count`."""
        high = min(max(count.high - 1, 0), LONGEST)
        index = self.unknown(
            Number(text, INDEX, depends=Depends.AXES, low=0, high=high)
        )
        (symbol,) = index.form.symbols
        self.lasts[symbol] = count.form - 1
        self.facts.append(count.form - 1 - index.form)
        self.regions[-1].axes.append(symbol)
        return index

    def possible(
        self, claims: Facts, known: list[Form], examples: Mapping[int, Form]
    ) -> bool | None:
        known = [*known, *self.requirements]
        return possible(claims, known, self._definitions, examples)

    def copies(self, symbols: set[int]) -> dict[int, Form]:
        """The same symbols as another iteration has them."""
        made = {s: self.symbol() for s in sorted(symbols)}
        forms = {s: Form.symbol(copy) for s, copy in made.items()}
        for symbol, copy in made.items():
            self._definitions[copy] = [
                replacing(cases, forms) for cases in self._definitions[symbol]
            ]
        return forms

    def behind(self, forms: Iterable[Form]) -> set[int]:
        """The symbols of the forms, and those that define them."""
        found: set[int] = set()
        while new := {s for form in forms for s in form.symbols} - found:
            found |= new
            forms = [
                f for s in new for c in self._definitions[s] for fs in c for f in fs
            ]
        return found

    def proves(self, fact: Form) -> bool:
        """Whether the form is never negative here."""
        if not fact.symbols:
            return fact.constant >= 0
        return self.possible((-fact - 1,), self.facts, {}) is False

    def least(self, form: Form) -> Form | None:
        """The least value that the loops around us give a form, if sizes decide it."""
        # Under a branch, that value may never be reached.
        if not all(region.is_whole for region in self.regions):
            return None
        while axes := form.symbols & self.lasts.keys():
            axis = max(axes)
            first, second = (form.replacing({axis: Form.of(n)}) for n in (0, 1))
            slope = second - first
            if first + slope * Form.symbol(axis) != form:
                return None
            if self.proves(slope):
                form = first
            elif self.proves(-slope):
                form = first + slope * self.lasts[axis]
            else:
                return None
        return form if form.symbols <= self.sizes.keys() else None

    def secures(self, fact: Form, kind: type[Exception], message: str) -> bool:
        """Whether the fact is proved, perhaps by requiring something of the sizes."""
        if self.proves(fact):
            return True
        least = self.least(fact)
        if least is None or not least.symbols:
            return False
        self.require(least, kind, message)
        return True

    def require(self, fact: Form, kind: type[Exception], message: str) -> None:
        fact = tightened(fact)

        def side(sign: int) -> str:
            products = [
                [str(factor * sign)] * (factor * sign != 1 or not product)
                + [self.sizes[symbol] for symbol in product]
                for product, factor in reversed(fact.terms)
                if factor * sign > 0
            ]
            return " + ".join(map(" * ".join, products)) or "0"

        text = f"{side(-1)} <= {side(1)}"
        self.requirements.setdefault(
            fact, Requirement(text, Fault(kind, message, self.place))
        )

    def check(
        self, function: str, arguments: list[str], kind: type[Exception], message: str
    ) -> str:
        """A call of one of the prelude's checks."""
        return f"@{function}({', '.join([*arguments, self.fault(kind, message)])})"

    def fault(self, kind: type[Exception], message: str) -> str:
        """The array of faults and this one's number, as a check's last arguments."""
        self.faults.append(Fault(kind, message, self.place))
        return f"%{FAULT}, {fault_code(len(self.faults) - 1)}"

    def fail(self, kind: type[Exception], message: str, unless: Number | None) -> None:
        """A statement that reports a fault."""
        array, code = self.fault(kind, message).split(", ")
        where = f" where (not {unless.within(Binds.NOT)})" if unless else ""
        self.write(f"dspk.accumulate max {code}, {array}[]{where}")


def fault_code(position: int) -> int:
    """The highest code is reported, and an earlier fault may cause later ones."""
    return 1_000_000 - position


def names_in(lines: list[Line]) -> list[str]:
    """The names of values in the text, in order."""
    found = re.findall(r"%(\w+)", " ".join(line.text for line in lines))
    return [*dict.fromkeys(found)]
