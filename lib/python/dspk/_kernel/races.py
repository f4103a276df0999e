"""Iterations of a `parallel` that touch the same element.

In Python they would run in order, so the kernel would mean something else. This
refuses the races that subscripts alone show, and `check()` finds the others.
"""

from typing import NamedTuple

from .facts import Facts, Form, equal
from .program import Program, Region
from .source import Refusal
from .values import Array

# A size that multiplies an index is tried at this value, for a race to be found.
_EXAMPLE = 7


class Access(NamedTuple):
    array: Array
    # "load", "store", or the fold that it accumulates by.
    kind: str
    subscripts: tuple[Form, ...]
    # What has become known since the `parallel` began.
    facts: Facts


def sharing(program: Program, array: Array) -> list[Region]:
    """The parallel loops around us whose iterations share the array."""
    return [r for r in program.regions[array.depth :] if r.kind == "parallel"]


def _own_symbols(program: Program, region: Region, forms: Facts) -> set[int]:
    """Those that each iteration has for itself."""
    found = program.behind(forms) - program.sizes.keys()
    return {symbol for symbol in found if symbol >= region.first_symbol}


def _meet(
    program: Program, region: Region, a: Access, b: Access, by_example: bool
) -> list[bool | None]:
    """For each way in which two iterations differ, whether they reach one element."""
    axes = tuple(map(Form.symbol, region.axes))
    same = {p for p, q in zip(a.subscripts, b.subscripts, strict=True) if p == q}
    if same.issuperset(axes):
        # The usual case, which needs no proof.
        return [False]
    other = program.copies(_own_symbols(program, region, b.subscripts + b.facts + axes))
    claims = a.facts + tuple(fact.replacing(other) for fact in b.facts)
    for first, second in zip(a.subscripts, b.subscripts, strict=True):
        claims += equal(first, second.replacing(other))
    outside = program.facts[: region.first_fact]
    examples = dict.fromkeys(program.given_sizes * by_example, Form.of(_EXAMPLE))
    return [
        program.possible((*claims, gap - 1), outside, examples)
        for axis in axes
        for gap in (axis - axis.replacing(other), axis.replacing(other) - axis)
    ]


def _is_evident(program: Program, region: Region, access: Access) -> bool:
    """Whether indices alone say which element it touches, if data let it run."""

    def is_of_data(*forms: Form) -> bool:
        return bool(program.behind(forms) & program.data)

    # As in `if owner[j] == i`.
    is_assigned = any(
        is_of_data(fact) and fact.symbols & {*region.axes} for fact in access.facts
    )
    inside = program.regions[program.regions.index(region) :]
    return all(each.is_told for each in inside) and not (
        is_assigned or is_of_data(*access.subscripts)
    )


def _access(
    program: Program, region: Region, array: Array, kind: str, forms: tuple[Form, ...]
) -> Access:
    return Access(array, kind, forms, tuple(program.facts[region.first_fact :]))


def is_owned(program: Program, array: Array, forms: tuple[Form, ...]) -> bool:
    """Whether no other iteration can reach this element by the same statement."""
    for region in sharing(program, array):
        access = _access(program, region, array, "store", forms)
        if set(_meet(program, region, access, access, by_example=False)) != {False}:
            return False
    return True


def record(program: Program, array: Array, kind: str, forms: tuple[Form, ...]) -> None:
    """Notes an access, and refuses it if it races with itself or an earlier one."""
    if array.access == "in":
        return
    for region in sharing(program, array):
        access = _access(program, region, array, kind, forms)
        if access in region.accesses or not _is_evident(program, region, access):
            continue
        region.accesses.append(access)
        for other in region.accesses:
            conflicts = other.kind != kind or kind == "store"
            if (
                other.array is array
                and conflicts
                and any(_meet(program, region, access, other, by_example=True))
            ):
                raise Refusal(_advice(array, {kind, other.kind}))


def _advice(array: Array, kinds: set[str]) -> str:
    if kinds == {"store"}:
        return (
            f"several iterations of parallel() store to one element of '{array.name}'; "
            "add with +=, fold with accumulate(), loop in order with range(), or "
            "`assert` what keeps them apart"
        )
    return (
        f"one iteration of parallel() writes an element of '{array.name}' that another "
        "uses; write to a second array, or loop in order with range()"
    )
