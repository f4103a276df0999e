"""What a generator makes, and the list of all generators."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dspk
from row import Peer

from .draw import CaseId, Draw
from .operand import Operand


@dataclass(frozen=True, kw_only=True)
class Case:
    """`call`, `reference` and the peers all take the inputs, each in its own kind."""

    # The arguments, for people.
    text: str
    inputs: Sequence[Operand]
    call: Callable[..., Any]
    peers: Sequence[Peer]
    # Gets NumPy's arrays in double precision.
    reference: Callable[..., Any] | None = None
    # In its place, where answers may differ: the error of (*inputs, *results).
    judge: Callable[..., float] | None = None
    # The signal's axes whose entries never mix. Each channel is judged against
    # its own peak, and of a large case only some are.
    channels: Sequence[int] = ()
    # Where those axes are in the results, if they have moved.
    result_channels: Sequence[int] | None = None
    # For double precision, where the reference itself is less exact than is usual.
    double_tolerance: float = 1e-10
    # For either precision, where chance or ties move the judge's figure.
    tolerance: float | None = None


@dataclass(frozen=True)
class Generator:
    family: str
    make: Callable[[Draw, str], Case]


# By the call's name below `dspk`.
GENERATORS: dict[str, Generator] = {}

Make = Callable[[Draw, str], Case]


def generates(family: str, *calls: str) -> Callable[[Make], Make]:
    """Registers a function that draws a case for any of these calls."""

    def register(make: Make) -> Make:
        GENERATORS.update(dict.fromkeys(calls, Generator(family, make)))
        return make

    return register


def draw_case(case: CaseId) -> Case:
    return GENERATORS[case.call].make(Draw(case), case.call)


def dspk_call(name: str) -> Any:
    return operator.attrgetter(name)(dspk)


def is_offered(name: str) -> bool:
    """The survey may be run on an older package."""
    try:
        dspk_call("Pipeline" if name.startswith("command.") else name)
    except AttributeError:
        return False
    return True


class Arguments:
    """Those of a call, with operands where each library's arrays will go."""

    def __init__(self, *positional: Any, **named: Any) -> None:
        self.positional, self.named = positional, named
        self.inputs = [a for a in positional if isinstance(a, Operand)]

    def __str__(self) -> str:
        named = (f"{name}={value}" for name, value in self.named.items())
        return ", ".join([*map(str, self.positional), *named])

    def bind(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function`, of the arrays alone. This adds little to a small call's time."""
        if len(self.inputs) == len(self.positional):
            return functools.partial(function, **self.named)
        places = [i for i, a in enumerate(self.positional) if isinstance(a, Operand)]

        def call(*arrays: Any) -> Any:
            positional = list(self.positional)
            for place, array in zip(places, arrays, strict=True):
                positional[place] = array
            return function(*positional, **self.named)

        return call
