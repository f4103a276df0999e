"""Iterations of a `parallel` that touch the same element.

In Python they would run in order, so the kernel would mean something else. This
refuses the races that subscripts alone show, and `check()` finds the others.
"""

from typing import NamedTuple

from .facts import Facts, Form, equal
from .program import Program, Region
from .source import Refusal
from .values import Array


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


def _own_symbols(region: Region, *accesses: Access) -> set[int]:
    forms = [form for a in accesses for form in a.subscripts + a.facts]
    return {s for form in forms for s in form.symbols if s >= region.first_symbol}


def _may_meet(program: Program, region: Region, a: Access, b: Access) -> bool:
    """Whether two different iterations may reach one element by these accesses."""
    own = _own_symbols(region, a, b) - program.sizes.keys()
    other = {s: Form.symbol(program.symbol(key=("other", s))) for s in own}
    claims = [*a.facts, *(fact.replacing(other) for fact in b.facts)]
    claims += [
        form for s in own & program.lasts.keys() for form in (Form.symbol(s), other[s])
    ]
    for first, second in zip(a.subscripts, b.subscripts, strict=True):
        claims += equal(first, second.replacing(other))
    outside = program.facts[: region.first_fact]
    return any(
        not program.rules_out(*claims, gap - 1, known=outside)
        for axis in region.axes
        for gap in (Form.symbol(axis) - other[axis], other[axis] - Form.symbol(axis))
    )


def _is_evident(program: Program, region: Region, access: Access) -> bool:
    """Whether its facts and subscripts say exactly which elements it touches."""
    inside = program.regions[program.regions.index(region) :]
    own = _own_symbols(region, access) - program.sizes.keys()
    return (
        all(each.is_told for each in inside)
        and own <= {axis for each in inside for axis in each.axes}
        and all(form.is_linear for form in access.subscripts + access.facts)
    )


def _access(
    program: Program, region: Region, array: Array, kind: str, forms: tuple[Form, ...]
) -> Access:
    return Access(array, kind, forms, tuple(program.facts[region.first_fact :]))


def is_owned(program: Program, array: Array, forms: tuple[Form, ...]) -> bool:
    """Whether no other iteration can reach this element by the same statement."""
    for region in sharing(program, array):
        access = _access(program, region, array, "store", forms)
        if _may_meet(program, region, access, access):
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
                and _may_meet(program, region, access, other)
            ):
                raise Refusal(_advice(array, {kind, other.kind}))


def _advice(array: Array, kinds: set[str]) -> str:
    if kinds == {"store"}:
        return (
            f"several iterations of parallel() store to one element of '{array.name}'; "
            "add with +=, fold with accumulate(), or loop in order with range()"
        )
    return (
        f"one iteration of parallel() writes an element of '{array.name}' that another "
        "uses; write to a second array, or loop in order with range()"
    )
