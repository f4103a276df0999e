"""What reductions, scans and selections give, on a row of terms for each point."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from differential.bounded import Number, rounded, wrap
from differential.program import indent

SIMPLE: dict[str, np.ufunc] = {"add": np.add, "min": np.minimum, "max": np.maximum}
INTEGERS = {"i1": np.bool_, "i32": np.int32, "i64": np.int64}


@dataclass(frozen=True)
class Fold:
    types: list[str]
    identity: list[float]
    # Takes the earlier values and then the later ones.
    apply: Callable[..., Sequence[Any]]
    # Empty for a combiner.
    name: str = ""
    # A combiner's ops, on %a0, %a1 and so on, and the later %b0, %b1.
    body: Sequence[str] = ()
    commutes: bool = True
    # Whether it multiplies reals, so that order decides between NaN and infinity.
    multiplies: bool = False

    def show_region(self, prefix: str, identity: str) -> str:
        earlier, later = (
            ", ".join(f"%{side}{i}" for i in range(len(self.types))) for side in "ab"
        )
        head = " combine" + " commutative" * self.commutes
        head += f" ({earlier}) with ({later}) identity (IDENTITY) {{"
        text = "\n".join([head, *indent(self.body), "}"])
        return text.replace("%", prefix).replace("IDENTITY", identity)


def limits(dtype: Any) -> tuple[float, float]:
    if np.dtype(dtype).kind == "f":
        return -np.inf, np.inf
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def simple(name: str, types: list[str]) -> Fold:
    def identity(type: str) -> float:
        return 0 if name == "add" else limits(INTEGERS.get(type, float))[name == "min"]

    def apply(*values: Any) -> list[Any]:
        return [*map(SIMPLE[name], values[: len(types)], values[len(types) :])]

    return Fold(types, [*map(identity, types)], apply, name)


COMBINERS = [
    # Compositions of x -> gain * x + offset, written as (offset, gain).
    Fold(
        ["real", "real"],
        [0.0, 1.0],
        lambda a0, a1, b0, b1: (a0 * b1 + b0, a1 * b1),
        body=[
            "%carried = arith.mulf %a0, %b1 : !dspk.real",
            "%offset = arith.addf %carried, %b0 : !dspk.real",
            "%gain = arith.mulf %a1, %b1 : !dspk.real",
            "dspk.yield %offset, %gain",
        ],
        commutes=False,
        multiplies=True,
    ),
    # A polynomial hash, which every term and its place change.
    Fold(
        ["i32", "i32"],
        [0, 0],
        lambda a0, a1, b0, b1: (a0 * (2 * b1 + 1) + b0, a1 * (2 * b1 + 1) + b1),
        body=[
            "%one = arith.constant 1 : i32",
            "%even = arith.shli %b1, %one : i32",
            "%odd = arith.addi %even, %one : i32",
            "%p0 = arith.muli %a0, %odd : i32",
            "%p1 = arith.muli %a1, %odd : i32",
            "%s0 = arith.addi %p0, %b0 : i32",
            "%s1 = arith.addi %p1, %b1 : i32",
            "dspk.yield %s0, %s1",
        ],
        commutes=False,
    ),
    # A sum that starts again at each flag.
    Fold(
        ["real", "i1"],
        [0.0, 0],
        lambda a0, a1, b0, b1: (np.where(b1, b0, a0 + b0), a1 | b1),
        body=[
            "%sum = arith.addf %a0, %b0 : !dspk.real",
            "%kept = arith.select %b1, %b0, %sum : !dspk.real",
            "%flag = arith.ori %a1, %b1 : i1",
            "dspk.yield %kept, %flag",
        ],
        commutes=False,
    ),
    # The last term that is not zero.
    Fold(
        ["i32"],
        [0],
        lambda a0, b0: (np.where(b0 == 0, a0, b0),),
        body=[
            "%zero = arith.constant 0 : i32",
            "%empty = dspk.compare eq %b0, %zero",
            "%last = arith.select %empty, %a0, %b0 : i32",
            "dspk.yield %last",
        ],
        commutes=False,
    ),
    Fold(
        ["i32", "i64", "real"],
        [-7, 0, 0.0],
        lambda a0, a1, a2, b0, b1, b2: (((a0 ^ b0) ^ -7), a1 ^ b1, a2 + b2),
        body=[
            "%bias = arith.constant -7 : i32",
            "%both = arith.xori %a0, %b0 : i32",
            "%narrow = arith.xori %both, %bias : i32",
            "%wide = arith.xori %a1, %b1 : i64",
            "%sum = dspk.combine add %a2, %b2",
            "dspk.yield %narrow, %wide, %sum",
        ],
    ),
]


def prefixes(fold: Fold, active: Any, tables: Sequence[Any]) -> list[Any]:
    """Column n has the fold of the active terms among a row's first n."""
    parts = []
    for table, type, identity in zip(tables, fold.types, fold.identity, strict=True):
        part = np.full(
            (len(table), table.shape[1] + 1), identity, INTEGERS.get(type, float)
        )
        part[:, 1:][active] = table[active]
        parts.append(part)
    for step in range(active.shape[1].bit_length()):
        reach = 1 << step
        joined = fold.apply(
            *(p[:, :-reach] for p in parts), *(p[:, reach:] for p in parts)
        )
        for part, values in zip(parts, [np.array(j) for j in joined], strict=True):
            part[:, reach:] = values
    return parts


def bounded_prefixes(
    fold: Fold, active: Any, terms: Sequence[Number], epsilon: float
) -> list[Number]:
    """The same, with errors that hold however the terms are grouped."""

    def of_reals(fold: Fold, measure: Callable[[Number], Any]) -> list[Any]:
        pairs = zip(terms, fold.types, strict=True)
        return prefixes(
            fold, active, [measure(n) if t == "real" else n.value for n, t in pairs]
        )

    values = prefixes(fold, active, [term.value for term in terms])
    if "real" not in fold.types:
        return [wrap(value, np.int64) for value in values]
    if fold.name in ("min", "max"):
        errors = of_reals(simple("max", fold.types), lambda n: n.error)
    else:
        # Every other fold grows with the size of its terms.
        sizes = of_reals(fold, lambda n: n.size)
        reaches = of_reals(fold, lambda n: n.size + n.error)
        slack = (1 + fold.multiplies) * epsilon * np.arange(active.shape[1] + 1)
        errors = [r * (1 + slack) - s for s, r in zip(sizes, reaches, strict=True)]
    if fold.multiplies:
        finite = np.isfinite(values).all(axis=0)
        # A gain may underflow in one order, and not in another.
        errors = [np.where(finite, error + 1e-30, np.inf) for error in errors]
    return [
        rounded(value, np.maximum(error, 0), 0)
        if type == "real"
        else wrap(value, np.int64)
        for value, error, type in zip(values, errors, fold.types, strict=True)
    ]


def take(number: Number, columns: slice) -> Number:
    error = np.broadcast_to(number.error, number.value.shape)
    return Number(number.value[:, columns].ravel(), error[:, columns].ravel())


def totals(
    fold: Fold, active: Any, terms: Sequence[Number], epsilon: float
) -> list[Number]:
    numbers = bounded_prefixes(fold, active, terms, epsilon)
    return [take(number, slice(-1, None)) for number in numbers]


def scans(
    fold: Fold, active: Any, terms: Sequence[Number], epsilon: float, exclusive: bool
) -> list[Number]:
    numbers = bounded_prefixes(fold, active, terms, epsilon)
    return [take(n, slice(-1) if exclusive else slice(1, None)) for n in numbers]


def extremes(
    terms: Any, active: Any, count: int, largest: bool, dtype: np.dtype[Any]
) -> tuple[Any, Any]:
    """The `count` least or largest terms of each row, and their indices."""
    padding = (0, 0), (0, count)
    missing = np.pad(~active | np.isnan(terms), padding, constant_values=True)
    terms = np.where(missing, limits(dtype)[not largest], np.pad(terms, padding))
    order = np.lexsort((-terms if largest else terms, missing))[:, :count]
    indices = np.where(np.take_along_axis(missing, order, 1), -1, order)
    return np.take_along_axis(terms, order, 1), indices
