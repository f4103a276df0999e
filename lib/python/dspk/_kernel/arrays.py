"""Subscripts, loads and stores."""

import ast
from dataclasses import replace

from . import races
from .arithmetic import binary
from .conditions import choose, compare, extreme, truth
from .conversions import bounded, integer, join, typed
from .facts import Form
from .program import Program
from .source import Refusal
from .values import (
    BOOL,
    INDEX,
    INT,
    Array,
    Binds,
    Depends,
    Number,
    Span,
    Type,
    Value,
    View,
    literal,
    number,
)

EDGES = "zero", "clamp", "drop", "live"
Slice = tuple[Value | None, Value | None]


def _always_overruns(program: Program, index: Number, last: Number) -> bool:
    room = program.least(last.form - index.form)
    return room is not None and not room.symbols and room.constant < 0


def _in_range(program: Program, view: View, index: Number, length: Number) -> Number:
    """A subscript as Python takes it: from the end if negative, and checked."""
    zero = literal(0)
    last = binary(program, "-", length, literal(1))
    is_natural = index.low >= 0 or program.proves(index.form)
    first = zero if is_natural else binary(program, "-", zero, length)
    message = (
        f"this subscript of '{view.array.name}' is out of range; if that is meant, "
        f"write {view.array.name}.zero[...], .clamp[...] or .drop[...]"
    )
    is_below = program.proves(last.form - index.form)
    is_formula = index.depends < Depends.DATA
    # A term that saturates is caught only by the checks of both ends together.
    if index.as_index and (is_natural or not is_below):
        # The text is repeated below, which a helper's effects must not be.
        is_formula = "@" not in index.as_index.replace("@whole(", "")
        index = replace(index, text=index.as_index, type=INDEX, binds=Binds.SUM)
    checked = index
    if not is_natural or not is_below:
        checked = bounded(program, index, first, last, IndexError, message)
        if checked.text != index.text and _always_overruns(program, index, last):
            raise Refusal(message)
    if is_natural:
        return checked
    if checked.is_constant:
        return binary(program, "-", length, literal(-checked.constant))
    if index.high < 0 or program.proves(-index.form - 1):
        return binary(program, "+", length, checked)
    # It keeps its form, which is right for the iterations that show a race.
    text = f"@wrapped({checked.text}, {length.text})"
    plain = index if is_formula else None
    return Number(text, checked.type, form=index.form, is_wrapped=True, formula=plain)


def _cut(program: Program, span: Span, bounds: Slice) -> Span:
    def place(bound: Value | None, default: Number) -> Number:
        if bound is None:
            return default
        at = integer(bound, "the bound of a slice")
        if not program.proves(at.form):
            back = binary(program, "+", span.length, at)
            back = extreme(program, "max", back, literal(0), "")
            is_negative = compare(program, "<", at, literal(0))
            at = choose(program, is_negative, back, at)
        return extreme(program, "min", at, span.length, "")

    start, stop = place(bounds[0], literal(0)), place(bounds[1], span.length)
    length = extreme(program, "max", binary(program, "-", stop, start), literal(0), "")
    return Span(binary(program, "+", span.start, start), length)


def select(program: Program, view: View, keys: list[Value | Slice]) -> View:
    """The view with its first free axes fixed or cut."""
    name, rank = view.array.name, len(view.shape)
    if len(keys) > rank:
        raise Refusal(f"this has {len(keys)} subscripts, but the array has {rank} axes")
    is_edge = view.edge not in ("", "live")
    if view.edge and (len(keys) < rank or any(isinstance(k, tuple) for k in keys)):
        raise Refusal(f".{view.edge} takes an integer for each axis")
    axes, remaining = list(view.axes), iter(keys)
    for position, span in enumerate(view.axes):
        if not isinstance(span, Span) or (key := next(remaining, None)) is None:
            continue
        if isinstance(key, tuple):
            axes[position] = _cut(program, span, key)
            continue
        if isinstance(key, Number) and key.type.is_bool:
            raise Refusal("a condition is no subscript; convert it with int()")
        index = integer(key, "a subscript")
        is_whole = span.length.form == view.array.shape[position].form
        if not is_edge:
            index = _in_range(program, view, index, span.length)
        elif not is_whole:
            raise Refusal(f"a slice of '{name}' has no .{view.edge}; use the array's")
        if not is_whole:
            moved = binary(program, "+", span.start, index)
            index = replace(moved, is_wrapped=index.is_wrapped, formula=None)
        axes[position] = index
    return replace(view, axes=tuple(axes))


def _indices(element: View) -> list[Number]:
    if element.shape:
        raise Refusal("a kernel stores one element at a time; write a loop")
    return [axis for axis in element.axes if isinstance(axis, Number)]


def _forms(element: View) -> tuple[Form, ...]:
    return tuple(index.form for index in _indices(element))


def _text(element: View, edges: tuple[str, ...]) -> str:
    name, edge = element.array.name, element.edge
    if edge not in ("", *edges):
        wanted = " or ".join(f"{name}.{each}[...]" for each in edges)
        raise Refusal(f"this takes {wanted}, and not .{edge}")
    suffix = {"": "", "live": " live"}.get(edge, f" edge {edge}")
    subscripts = ", ".join(index.text for index in _indices(element))
    return f"{element.array.text}[{subscripts}]{suffix}"


def element_type(type: Type) -> Type:
    """Elements are read as Python's integers, unless arithmetic on them may wrap."""
    return replace(type, weak=not type.is_float and type.scalar not in ("u32", "u64"))


def _either_end(element: View, wrapped: Number) -> str:
    """Two loads of neighbours, of which one is masked, are faster than a gather."""
    assert wrapped.formula
    at = wrapped.formula.within(Binds.SUM)
    length = element.array.shape[element.axes.index(wrapped)].within(Binds.PRODUCT)

    def load_at(text: str) -> str:
        index = replace(wrapped, text=text)
        axes = tuple(index if axis is wrapped else axis for axis in element.axes)
        return _text(replace(element, axes=axes), ())

    # The wrapped text holds the subscript's check, if it has one.
    is_natural = f"@after({wrapped.text}, {at}) >= 0"
    return f"({is_natural} ? {load_at(at)} : {load_at(f'{at} + {length}')})"


def load(program: Program, element: View) -> Number:
    array = element.array
    text = _text(element, ("zero", "clamp", "live"))
    wrapped = [index for index in _indices(element) if index.is_wrapped]
    if len(wrapped) == 1 and wrapped[0].formula and not element.edge:
        text = _either_end(element, wrapped[0])
    array.is_read_first |= not array.is_filled
    program.reads_written |= array.access != "in"
    if element.edge != "live":
        races.record(program, array, "load", _forms(element))
    if array.type is None:
        # A later pass will know its type.
        return literal(False)
    if array.type.is_bool:
        return program.unknown(Number(f"{text} != 0", BOOL, Binds.COMPARISON))
    # What cannot change is the same symbol each time that it is loaded.
    is_same = array.access == "in" and not any(i.is_wrapped for i in _indices(element))
    key = (array.text, element.edge, _forms(element)) if is_same else None
    return program.unknown(Number(text, element_type(array.type), is_element=True), key)


def inferred_type(program: Program, key: object) -> Type | None:
    """The type that holds all that was seen to be stored under this key."""
    stored: Number | None = program.learned.get(key)
    if stored is None:
        return None
    if stored.type.is_float and stored.type.weak:
        return replace(program.result_float, is_complex=stored.type.is_complex)
    if stored.type.is_bool:
        return BOOL
    return replace(INT if stored.type == INDEX else stored.type, weak=False)


def learn(program: Program, array: Array, value: Number) -> None:
    """Notes what is stored, for an array whose stores decide its type."""
    if array.key is not None:
        earlier = program.learned.get(array.key)
        values = [value, earlier] if earlier else [value]
        type = join(values)
        # Only constants keep their bounds, so that they fit a narrow type.
        is_constant = type == INDEX and all(v.is_constant for v in values)
        low, high = type.range
        if is_constant:
            low, high = min(v.low for v in values), max(v.high for v in values)
        elif type == INDEX:
            type = INT
        constant = 0 if is_constant else None
        program.learn(
            array.key, Number("", type, constant=constant, low=low, high=high)
        )


def _stored(program: Program, array: Array, value: Number, is_sum: bool) -> Number:
    """The value, refused or checked if the array cannot hold it."""
    if array.access == "in":
        raise Refusal(f"'{array.name}' is In; annotate it as Out or InOut to write it")
    program.stores.append(array)
    learn(program, array, value)
    type = array.type
    if type is None or (array.key is not None and not type.is_float):
        return value
    if type.is_bool:
        return truth(program, value)
    if value.type.is_complex and not type.is_complex:
        raise Refusal(
            f"'{array.name}' would drop the imaginary part; take .real or abs()"
        )
    if type.is_float:
        if value.rounded and value.type.is_float and type.scalar != "f64":
            return typed(value, type if value.type.is_complex else type.part)
        return integer(value, "") if value.type.is_bool else value
    value = integer(value, f"what is stored in the integers '{array.name}'")
    low, high = type.range
    # A count or a sum is not worth a check unless it is narrow.
    if value.fits(low, high) or (is_sum and high >= 2**31 - 1):
        return value
    name = f"np.{'u' * (low == 0)}int{type.scalar[1:]}"
    message = f"this does not fit in '{array.name}'; clip it, or wrap it with {name}()"
    most = literal(high) if high < 2**63 else None
    return bounded(program, value, literal(low), most, OverflowError, message)


def _fills(program: Program, element: View) -> bool:
    """Whether the loops around us store to every element of the array, once."""
    regions = program.regions[element.array.depth :]
    axes = [axis for region in regions for axis in region.axes]
    wanted = {Form.symbol(axis): program.lasts[axis] + 1 for axis in axes}
    lengths = (length.form for length in element.array.shape)
    return (
        all(region.is_whole for region in regions)
        and len(axes) == len(element.axes)
        and dict(zip(_forms(element), lengths, strict=True)) == wanted
    )


def store(program: Program, element: View, value: Value, is_sum: bool = False) -> None:
    target = _text(element, ("drop",))
    array = element.array
    stored = _stored(program, array, number(value), is_sum)
    races.record(program, array, "store", _forms(element))
    array.is_filled |= _fills(program, element)
    if stored.is_constant and stored.type.is_bool:
        stored = literal(int(stored.constant))
    program.write(f"{target} = {stored.text}")


def accumulate(program: Program, fold: str, element: View, term: Number) -> None:
    target = _text(element, ("drop",))
    array = element.array
    if term.type.is_bool:
        term = integer(term, "")
    if array.key is not None and term.type.is_integer:
        term = typed(term, INT)
    term = _stored(program, array, term, is_sum=fold == "add")
    type = array.type
    if type and not type.is_float and type.scalar not in ("i32", "i64"):
        raise Refusal(
            f"iterations share elements of '{array.name}', which only int32, int64 "
            "and floats allow; give it one of those types"
        )
    array.is_read_first |= not array.is_filled
    races.record(program, array, fold, _forms(element))
    if type and type.is_complex:
        term = typed(term, type)
    program.write(f"dspk.accumulate {fold} {term.text}, {target}")


def is_shared(program: Program, element: View) -> bool:
    """Whether other iterations may come to this element."""
    if any(index.is_wrapped for index in _indices(element)):
        return bool(races.sharing(program, element.array))
    return not races.is_owned(program, element.array, _forms(element))


def is_scattered(program: Program, element: View) -> bool:
    """Whether it is shared, and data alone choose one of its subscripts."""
    varying = [form.symbols - program.sizes.keys() for form in _forms(element)]
    by_data = any(each and not each & program.lasts.keys() for each in varying)
    return by_data and not races.is_owned(program, element.array, _forms(element))


def reads_again(target: ast.expr, value: ast.expr) -> bool:
    """Whether the value names the element that is its target."""
    text = ast.unparse(target).replace(".drop[", ".zero[")
    return any(
        isinstance(node, ast.Subscript) and ast.unparse(node) == text
        for node in ast.walk(value)
    )
