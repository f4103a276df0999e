"""The peers' libraries. CuPy mirrors NumPy and SciPy, so one text serves both."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from row import Lazy, Peer, cupy, torch

from .case import Arguments, Case, dspk_call

bottleneck: Any = Lazy("bottleneck")


@dataclass(frozen=True)
class Library:
    kind: Literal["numpy", "cupy"]
    name: str
    xp: Any
    fft: Any
    ndimage: Any
    signal: Any

    def peer(self, name: str, call: Callable[..., Any]) -> Peer:
        """`call` takes this library, and then the inputs."""
        return Peer(self.kind, f"{self.name} {name}", functools.partial(call, self))


def _modules(package: str) -> list[Lazy]:
    return [Lazy(f"{package}.{name}") for name in ("fft", "ndimage", "signal")]


SCIPY = Library("numpy", "SciPy", Lazy("numpy"), *_modules("scipy"))
CUPY = Library("cupy", "CuPy", cupy, *_modules("cupyx.scipy"))


def both(name: str, call: Callable[..., Any]) -> list[Peer]:
    return [SCIPY.peer(name, call), CUPY.peer(name, call)]


def by_numpy(name: str, call: Callable[..., Any]) -> list[Peer]:
    """`call` takes NumPy or CuPy, and then the inputs."""
    return [
        Peer("numpy", f"NumPy {name}", functools.partial(call, SCIPY.xp)),
        Peer("cupy", f"CuPy {name}", functools.partial(call, CUPY.xp)),
    ]


def by_torch(name: str, call: Callable[..., Any], **rest: Any) -> Peer:
    return Peer("torch", f"PyTorch {name}", call, **rest)


def floats(x: Any) -> Any:
    """Integers as float64, in which SciPy and dspk compute them. Peers pay for it."""
    if hasattr(x, "astype"):
        return x.astype(float) if x.dtype.kind == "i" else x
    return x if x.is_floating_point() or x.is_complex() else x.to(torch.float64)


def along(x: Any, axis: int, part: slice) -> Any:
    return x[(slice(None),) * axis + (part,)]


def mirrored(
    name: str,
    arguments: Arguments,
    *,
    peers: Sequence[Peer] = (),
    pick: Callable[[Any], Any] | None = None,
    in_cupy: bool = True,
    **rest: Any,
) -> Case:
    """The case of a call that SciPy or NumPy has too, with the same arguments.

    `pick` keeps those results that depend on the data. `in_cupy` is false where
    CuPy would loop on the host for longer than the work limit allows.
    """
    in_scipy = name.startswith(("fft.", "signal."))
    path = name if in_scipy else f"xp.{name}"

    def bind(function: Callable[..., Any]) -> Callable[..., Any]:
        call = arguments.bind(function)
        return call if pick is None else lambda *inputs: pick(call(*inputs))

    def peer(library: Library) -> Peer:
        owner = "NumPy" if library is SCIPY and not in_scipy else library.name
        # The function is found before the clock starts.
        return Peer(
            library.kind,
            f"{owner} {name.rpartition('.')[2]}",
            operator.call,
            lambda *inputs: (bind(operator.attrgetter(path)(library)), *inputs),
        )

    rest.setdefault("reference", bind(operator.attrgetter(path)(SCIPY)))
    return Case(
        text=str(arguments),
        inputs=arguments.inputs,
        call=bind(dspk_call(name)),
        peers=[*peers, peer(SCIPY), *([peer(CUPY)] if in_cupy else [])],
        **rest,
    )


def spelled_out(
    name: str,
    arguments: Arguments,
    formula: Callable[..., Any],
    *,
    peers: Sequence[Peer] = (),
    **rest: Any,
) -> Case:
    """The case of a call that is a `formula` of NumPy or CuPy, and the inputs."""
    return own(
        name,
        arguments,
        reference=functools.partial(formula, SCIPY.xp),
        peers=[*peers, *by_numpy("formula", formula)],
        **rest,
    )


def own(name: str, arguments: Arguments, **rest: Any) -> Case:
    """The case of a call that only dspk has."""
    call = arguments.bind(dspk_call(name))
    return Case(text=str(arguments), inputs=arguments.inputs, call=call, **rest)
