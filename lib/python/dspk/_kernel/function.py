"""`@dspk.kernel`: a Python function that is compiled for each kind of call."""

import ast
import functools
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

import numpy as np

from .._call import Call
from .._devices import choose_stream, devices
from .._exchange import wrap
from .._native import Array, Stream
from .._packs import Kernel
from . import signature, source
from .build import Build
from .layouts import layout_of, sizes_of
from .program import FAULT
from .signature import Parameter
from .translation import Layout, Translation, text_of, translate

# The dtype of each array given, and the sign of each `int`: -1, 0 or 1.
_Types = tuple[tuple[str, np.dtype[Any] | int], ...]
_NUMBERS = int, float, complex, np.number, np.bool_
# What a number's parameter takes, by the kind of its dtype.
_ACCEPTED: dict[str, tuple[type, ...]] = {
    "b": (bool, np.bool_),
    "i": (int, np.integer),
    "u": (int, np.integer),
    "f": (int, float, np.integer, np.floating),
    "c": _NUMBERS,
}


class Report(str):
    """Text that a notebook shows as it is."""

    def __repr__(self) -> str:
        return str(self)


@functools.cache
def _target_of(device: str) -> str:
    return next(info.target for info in devices() if info.name == device)


class PythonKernel:
    """A function under `@dspk.kernel`. Calling it returns its Out arrays."""

    def __init__(self, function: Callable[..., None]) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError("@dspk.kernel takes a function that is written in Python")
        functools.update_wrapper(self, function)
        self._function = function
        source.remember(function)
        self._place, self._parameters = signature.read(function)
        self._translations: dict[_Types, Translation] = {}
        self._kernels: dict[tuple[_Types, Layout, str], Kernel] = {}
        self._latest: tuple[_Types, Layout, str] | None = None

    def __repr__(self) -> str:
        return f"<dspk.kernel {self._function.__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        function = self._function
        if not function.__qualname__.endswith(".__wrapped__"):
            # Its own name now gives this object, and pickle finds functions by name.
            function.__qualname__ += ".__wrapped__"
        return _unpickle, (function, source.remember(function))

    def _bind(
        self, arguments: tuple[Any, ...], named: dict[str, Any]
    ) -> dict[str, Any]:
        name = self._function.__name__
        given: dict[str, Any] = {}
        remaining = iter(self._parameters)
        for argument in arguments:
            # A number passes over the outputs that are left out before it.
            is_number = isinstance(argument, _NUMBERS)
            p = next(
                (p for p in remaining if not (is_number and p.access == "out")), None
            )
            if p is None:
                raise TypeError(f"{name}() is given too many arguments")
            given[p.name] = argument
        if twice := given.keys() & named.keys():
            raise TypeError(f"{name}() is given '{twice.pop()}' twice")
        given |= named
        outputs = {p.name for p in self._parameters if p.access == "out"}
        return {n: v for n, v in given.items() if v is not None or n not in outputs}

    def _choose(
        self, arrays: Mapping[str, Array], given: Mapping[str, Any], stream: Stream
    ) -> tuple[_Types, Layout, str]:
        """What the call is compiled for."""
        name = self._function.__name__
        for p in self._parameters:
            array = arrays.get(p.name)
            if array is None:
                if p.access in ("in", "inout"):
                    raise TypeError(f"{name}() is given no '{p.name}'")
            elif array.ndim != len(p.shape):
                wanted = ", ".join(map(ast.unparse, p.shape))
                raise ValueError(
                    f"{name}: {p.name} has shape {array.shape}, but must be [{wanted}]"
                )
            elif p.type is not None and array.dtype != p.type:
                raise TypeError(
                    f"{name}: {p.name} holds {array.dtype}, but must hold {p.type}"
                )
        numbers = {
            p.name: given.get(p.name, p.default)
            for p in self._parameters
            if p.type is int
        }
        types: _Types = (
            *((name, array.dtype) for name, array in arrays.items()),
            *(
                (name, int(v > 0) - int(v < 0))
                for name, v in numbers.items()
                if isinstance(v, int | np.integer)
            ),
        )
        return types, layout_of(self._parameters, arrays), stream.device

    def _translation(self, types: _Types) -> Translation:
        found = self._translations.get(types)
        if found and not all(read() is held for read, held in found.guards):
            self._translations, self._kernels, found = {}, {}, None
        if found is None:
            found = translate(
                self._function, self._place, self._parameters, dict(types)
            )
            self._translations[types] = found
        return found

    def _build(self, choice: tuple[_Types, Layout, str]) -> Build:
        types, layout, device = choice
        translation = self._translation(types)
        known = tuple(
            pair for pair in layout.fixed_sizes if pair[0] in translation.names
        )
        return Build(translation, Layout(layout.unit_axes, known), _target_of(device))

    def _numbers(self, translation: Translation, given: dict[str, Any]) -> list[Any]:
        name = self._function.__name__
        numbers: list[tuple[str, int | complex]] = []
        declared = {p.name: p for p in self._parameters}
        defaults = {p.name: p.default for p in self._parameters if not p.is_array}
        for key, value in (defaults | given).items():
            p = declared.get(key)
            if key not in translation.names:
                raise TypeError(f"{name}() has no parameter '{key}'")
            if p and p.is_array:
                continue
            if value is Parameter.default:
                raise TypeError(f"{name}() is given no '{key}'")
            kind = np.dtype(p.type if p else int).kind
            if not isinstance(value, _ACCEPTED[kind]):
                wanted = (p.type if p else int).__name__
                raise TypeError(f"{name}: '{key}' must be {wanted}, but is {value!r}")
            parts: list[Any] = [value]
            if kind == "c":
                parts = [parts[0].real, parts[0].imag]
            numbers += zip(
                translation.names[key],
                map(complex if kind in "fc" else int, parts),
                strict=True,
            )
        return numbers

    def __call__(
        self, /, *arguments: Any, device: str | None = None, **named: Any
    ) -> Any:
        given = self._bind(arguments, named)
        listed = [p for p in self._parameters if p.is_array and p.name in given]
        call = Call(device, *(given[p.name] for p in listed))
        placed = {
            p.name: call.place(
                array if p.access == "in" else wrap(given[p.name], written=True)[0]
            )
            for p, array in zip(listed, call.arrays, strict=True)
        }
        self._latest = choice = self._choose(placed, given, call.stream)
        translation = self._translation(choice[0])
        numbers = self._numbers(translation, given)
        if (kernel := self._kernels.get(choice)) is None:
            kernel = self._kernels[choice] = self._build(choice).kernel()

        # These are `inout` in the dialect, so the runtime does not make them.
        sizes = sizes_of(self._parameters, placed)
        sizes |= {name: value for name, value in numbers if isinstance(value, int)}
        for p in self._parameters:
            if p.name in translation.zeroed and p.name not in placed:
                scope = self._function.__globals__ | source.captured(self._function)
                shape = [max(eval(ast.unparse(n), scope | sizes), 0) for n in p.shape]
                placed[p.name] = call.zeros(shape, translation.dtypes[p.name])
        arrays = [(translation.names[name][0], array) for name, array in placed.items()]
        if translation.faults:
            arrays.append((FAULT, call.zeros((), np.int32)))
        try:
            made = dict(kernel._native.launch(call.stream, arrays, numbers))
        except NotImplementedError as error:
            raise translation.unmet(sizes) or error from None
        if translation.faults and (code := int(arrays[-1][1].numpy())):
            raise translation.faults[code].error()

        outputs = []
        for p in self._parameters:
            if p.access in ("out", "inout"):
                array = (
                    placed[p.name]
                    if p.name in placed
                    else made[translation.names[p.name][0]]
                )
                if p.name in translation.booleans:
                    array = array.view(np.bool_)
                result = call.result(array, out=given.get(p.name))
                outputs += [result] * (p.access == "out")
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    def _chosen(
        self, arguments: tuple[Any, ...], device: str | None
    ) -> tuple[_Types, Layout, str]:
        """For these arguments; or else for the latest call, or for float32."""
        if arguments:
            given = self._bind(arguments, {})
            listed = [
                p.name for p in self._parameters if p.is_array and p.name in given
            ]
            call = Call(device, *(given[name] for name in listed))
            return self._choose(
                dict(zip(listed, call.arrays, strict=True)), given, call.stream
            )
        inputs = [p.name for p in self._parameters if p.access in ("in", "inout")]
        types: _Types = tuple((name, np.dtype(np.float32)) for name in inputs)
        types, layout, latest = self._latest or (types, Layout(), "")
        return (
            types,
            layout,
            latest if latest and not device else choose_stream(device).device,
        )

    @property
    def source(self) -> str:
        """The kernel in the dialect, for the latest call, or before any for floats."""
        types, layout, _ = self._chosen((), None)
        return Report(text_of(self._translation(types).lines(layout)))

    def check(
        self,
        *arrays: Any,
        ranges: Mapping[str, tuple[Any, ...]] | None = None,
        sizes: str = "",
        device: str | None = None,
        seed: int = 0,
    ) -> str:
        """Runs `dspk-compile --check`, and raises CompileError if that finds a fault.

        It takes the types of `arrays`, or else those of the latest call, and draws
        its own values. `ranges` bounds those, as in {"rows": (0, "N - 1", "distinct")},
        and `sizes` the sizes, as in "M <= N, K <= 16".
        """
        choice = self._chosen(arrays, None)
        inputs = self._translation(choice[0]).inputs(ranges or {}, sizes)
        return Report(self._build(choice).check(inputs, device, seed))

    def explain(self, *arrays: Any, device: str | None = None) -> str:
        """What `dspk-compile --explain` says, and what is checked as it runs."""
        choice = self._chosen(arrays, device)
        faults = self._translation(choice[0]).faults.values()
        checks = (
            f"\nchecked as it runs, for {f.kind.__name__}:\n{f.place}" for f in faults
        )
        return Report(self._build(choice).explain() + "".join(dict.fromkeys(checks)))

    def tune(
        self,
        /,
        *arguments: Any,
        device: str | None = None,
        budget: float = 30,
        **named: Any,
    ) -> str:
        """Runs `dspk-tune` for `budget` seconds, at the sizes of a call's arguments.

        Later calls with these types and this layout use the winner, in any process.
        """
        given = self._bind(arguments, named)
        listed = [p.name for p in self._parameters if p.is_array and p.name in given]
        call = Call(device, *(given[name] for name in listed))
        arrays = dict(zip(listed, call.arrays, strict=True))
        self._latest = choice = self._choose(arrays, given, call.stream)
        translation = self._translation(choice[0])
        values = {p.name: p.default for p in self._parameters} | given
        sizes = sizes_of(self._parameters, arrays)
        for name, value in values.items():
            if isinstance(value, int | np.integer) and name not in [
                p.name for p in self._parameters if p.type not in (int, bool)
            ]:
                sizes[name] = int(value)
        sizes = {
            name: size for name, size in sizes.items() if name in translation.names
        }
        report = self._build(choice).tune(choice[2], sizes, budget)
        self._kernels.pop(choice, None)
        return Report(report)


# A worker unpickles a kernel for each task, and would otherwise translate it anew.
@functools.lru_cache(maxsize=64)
def _kernel_of(function: FunctionType) -> PythonKernel:
    return PythonKernel(function)


def _unpickle(
    function: FunctionType, texts: list[tuple[FunctionType, str]]
) -> PythonKernel:
    for each, text in texts:
        source.texts.setdefault(each.__code__, text)
    return _kernel_of(function)
