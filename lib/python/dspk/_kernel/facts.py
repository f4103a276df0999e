"""Proofs about integers, which spare a kernel the checks that Python would make.

An integer's `Form` is a polynomial in symbols: sizes, axes, and values about which
only some bounds are known. A fact says that a form is not negative. To prove one,
we show that its opposite contradicts those known, by Fourier-Motzkin elimination
with each product of symbols as one unknown. A proof that fails costs only speed.
"""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

# The facts that an elimination may hold, and the either-or definitions that a proof
# may go through. More of either proves more, and takes longer to translate.
_MOST_FACTS = 200
_MOST_CASES = 5
# Longer polynomials are not worth following.
MOST_TERMS = 24

Product: TypeAlias = tuple[int, ...]


@dataclass(frozen=True)
class Form:
    """A sum of products of symbols, each with a factor. The empty product is 1."""

    terms: tuple[tuple[Product, int], ...] = ()

    @staticmethod
    def of(value: "Form | int") -> "Form":
        if isinstance(value, Form):
            return value
        return Form((((), value),) if value else ())

    @staticmethod
    def symbol(number: int) -> "Form":
        return Form((((number,), 1),))

    @staticmethod
    def summing(terms: Iterable[tuple[Product, int]]) -> "Form":
        factors: dict[Product, int] = {}
        for product, factor in terms:
            factors[product] = factors.get(product, 0) + factor
        return Form(tuple(sorted([term for term in factors.items() if term[1]])))

    def __add__(self, other: "Form | int") -> "Form":
        return Form.summing(self.terms + Form.of(other).terms)

    def __neg__(self) -> "Form":
        return self * -1

    def __sub__(self, other: "Form | int") -> "Form":
        return self + -other

    def __mul__(self, other: "Form | int") -> "Form":
        if not isinstance(other, Form):
            # A factor leaves the terms in order.
            return Form(tuple([(p, a * other) for p, a in self.terms if other]))
        return Form.summing(
            (tuple(sorted(p + q)), a * b) for p, a in self.terms for q, b in other.terms
        )

    @functools.cached_property
    def symbols(self) -> frozenset[int]:
        return frozenset(symbol for product, _ in self.terms for symbol in product)

    @property
    def constant(self) -> int:
        return dict(self.terms).get((), 0)

    @property
    def is_linear(self) -> bool:
        return all(len(product) <= 1 for product, _ in self.terms)

    def replacing(self, values: Mapping[int, "Form"]) -> "Form":
        if self.symbols.isdisjoint(values):
            return self
        total = Form()
        for product, factor in self.terms:
            term = Form.of(factor)
            for symbol in product:
                term *= values.get(symbol, Form.symbol(symbol))
            total += term
        return total


# Facts that all hold; and several such lists, of which at least one does.
Facts: TypeAlias = tuple[Form, ...]
Cases: TypeAlias = tuple[Facts, ...]


def equal(a: Form, b: Form) -> Facts:
    return a - b, b - a


@functools.lru_cache(maxsize=4096)
def tightened(fact: Form) -> Form:
    """The same fact about integers, in its lowest terms."""
    common = math.gcd(*(factor for product, factor in fact.terms if product))
    return Form.summing((p, a // common) for p, a in fact.terms) if common > 1 else fact


@functools.lru_cache(maxsize=4096)
def _can_hold(facts: frozenset[Form]) -> bool | None:
    """None if they may seem to only because fractions or products were allowed."""
    is_sure = all(fact.is_linear for fact in facts)
    while len(facts) <= _MOST_FACTS:
        if any(not fact.symbols and fact.constant < 0 for fact in facts):
            return False
        bounds: dict[Product, tuple[list[tuple[Form, int]], ...]] = {}
        for fact in facts:
            for product, factor in fact.terms:
                if product:
                    sides = bounds.setdefault(product, ([], []))
                    sides[factor < 0].append((fact, abs(factor)))
        if not bounds:
            return is_sure or None
        # An integer lies between its bounds if those on one side are whole.
        is_rough, _, cheapest = min(
            (
                all(any(factor > 1 for _, factor in side) for side in sides),
                math.prod(map(len, sides)),
                product,
            )
            for product, sides in bounds.items()
        )
        is_sure &= not is_rough
        lower, upper = bounds[cheapest]
        facts -= {fact for fact, _ in lower + upper}
        facts |= {tightened(p * b + q * a) for p, a in lower for q, b in upper}
    return None


def _with_products(facts: Facts) -> frozenset[Form]:
    """Adds what follows for products: from i < n and 0 <= w, that i w + w <= n w."""
    products = {p for fact in facts for p, _ in fact.terms if len(p) > 1}
    found = set(facts)
    for symbol in {symbol for product in products for symbol in product}:
        signs = [f for f in facts if f.symbols == {symbol} and f.is_linear]
        partners = {s for p in products if symbol in p for s in p} - {symbol}
        found |= {
            fact * sign
            for fact in facts
            if fact.is_linear and fact.symbols & partners
            for sign in signs
        }
    return frozenset(map(tightened, found))


def _can_all_hold(facts: Facts, open_cases: Sequence[Cases]) -> bool | None:
    answer = _can_hold(_with_products(facts))
    if answer is False or not open_cases:
        return answer
    for case in open_cases[0]:
        if (answer := _can_all_hold(facts + case, open_cases[1:])) is not False:
            break
    return answer


def possible(
    claims: Facts,
    known: Iterable[Form],
    definitions: Mapping[int, list[Cases]],
    examples: Mapping[int, Form],
) -> bool | None:
    """Whether the claims can all hold, given the facts and what symbols mean.

    It is None if that is not found out. A symbol that stands in a product takes its
    value in `examples`, if it has one.
    """
    facts, others = list(claims), list(known)
    open_cases: list[Cases] = []
    seen: set[int] = set()
    mentioned = list(claims)
    # Only what shares a symbol with the claims, however indirectly, can matter.
    while new := {s for fact in mentioned for s in fact.symbols} - seen:
        seen |= new
        mentioned = [fact for fact in others if fact.symbols & new]
        facts += mentioned
        for symbol in sorted(new, reverse=True):
            for cases in definitions.get(symbol, ()):
                if len(cases) == 1:
                    facts += cases[0]
                else:
                    open_cases.append(cases)
                mentioned += [fact for case in cases for fact in case]
    every = facts + [fact for cases in open_cases for case in cases for fact in case]
    multiplied = {s for f in every for p, _ in f.terms if len(p) > 1 for s in p}
    if values := {s: examples[s] for s in multiplied & examples.keys()}:
        facts = [fact.replacing(values) for fact in facts]
        open_cases = [replacing(cases, values) for cases in open_cases]
    answer = _can_all_hold(tuple(facts), open_cases[:_MOST_CASES])
    return None if answer and len(open_cases) > _MOST_CASES else answer


def replacing(cases: Cases, values: Mapping[int, Form]) -> Cases:
    return tuple(tuple(fact.replacing(values) for fact in case) for case in cases)
