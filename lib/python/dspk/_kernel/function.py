"""`@dspk.kernel`: a Python function that is compiled for each kind of call."""

import ast
import functools
import os
import threading
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from .. import _native
from .._compiler import CompileError
from .._devices import choose_stream, stream_of
from . import signature, source
from .build import Build
from .layouts import layout_of, sizes_of
from .scope import Guard
from .translation import Layout, Translation, text_of, translate

# The dtype of each array given, and the sign of each `int`: -1, 0 or 1.
_Types = tuple[tuple[str, np.dtype[Any] | int], ...]
# What a call is compiled for. The last is its device.
_Choice = tuple[_Types, Layout, str]

# The forms of call that a kernel remembers, at about 400 bytes each, before it starts
# afresh. A loop over more than this chooses again every time.
_MOST_FORMS = 4096


class _Ready(NamedTuple):
    """All that a warm call needs."""

    choice: _Choice
    guards: list[Guard]
    launcher: Any


class Report(str):
    """Text that a notebook shows as it is."""

    def __repr__(self) -> str:
        return str(self)


def _hold(guards: list[Guard]) -> bool:
    # all() of a generator takes twice as long.
    for read, held in guards:  # noqa: SIM110
        if read() is not held:
            return False
    return True


class PythonKernel:
    """A function under `@dspk.kernel`. Calling it returns its Out arrays."""

    def __init__(self, function: Callable[..., None]) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError("@dspk.kernel takes a function that is written in Python")
        functools.update_wrapper(self, function)
        self._function = function
        source.remember(function)
        self._place, self._parameters = signature.read(function)
        self._native = _native.Parameters(function.__name__)
        for p in self._parameters:
            if p.is_array:
                self._native.add_array(p.name, p.access)
            elif p.default is signature.Parameter.default:
                self._native.add_number(p.name, p.type)
            else:
                self._native.add_number(p.name, p.type, p.default)
        self._translations: dict[_Types, Translation] = {}
        self._by_choice: dict[_Choice, _Ready] = {}
        self._by_form: dict[bytes, _Ready] = {}
        self._latest: _Choice | None = None
        # Threads wait for one compilation. Each process has its own lock, since a
        # fork may copy one that is held.
        self._locks: dict[int, threading.RLock] = {}

    def __repr__(self) -> str:
        return f"<dspk.kernel {self._function.__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        function = self._function
        if not function.__qualname__.endswith(".__wrapped__"):
            # Its own name now gives this object, and pickle finds functions by name.
            function.__qualname__ += ".__wrapped__"
        return _unpickle, (function, source.remember(function))

    def _lock(self) -> threading.RLock:
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def _arrays(self, given: Mapping[str, Any]) -> dict[str, _native.Array]:
        names = (p.name for p in self._parameters if p.is_array)
        return {name: given[name] for name in names if name in given}

    def _sizes(self, given: Mapping[str, Any]) -> dict[str, int]:
        """The lengths that are whole axes, and the integers that act as sizes."""
        values = {p.name for p in self._parameters if p.type not in (int, bool)}
        return sizes_of(self._parameters, self._arrays(given)) | {
            name: int(value)
            for name, value in given.items()
            if isinstance(value, int | np.integer | np.bool_) and name not in values
        }

    def _choose(self, call: Any) -> _Choice:
        """It may depend only on what the call's `form` holds."""
        name = self._function.__name__
        given = call.arguments
        arrays = self._arrays(given)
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
        integers = {
            p.name: given.get(p.name) for p in self._parameters if p.type is int
        }
        types: _Types = (
            *((name, array.dtype) for name, array in arrays.items()),
            *(
                (name, int(v > 0) - int(v < 0))
                for name, v in integers.items()
                if isinstance(v, int | np.integer | np.bool_)
            ),
        )
        compiled = [layout for _, layout, _ in list(self._by_choice)]
        layout = layout_of(self._parameters, arrays, self._sizes(given), compiled)
        return types, layout, call.stream.device

    def _translation(self, types: _Types) -> Translation:
        with self._lock():
            found = self._translations.get(types)
            if found and not _hold(found.guards):
                self._translations, self._by_choice, self._by_form = {}, {}, {}
                found = None
            if found is None:
                found = self._translations[types] = translate(
                    self._function, self._place, self._parameters, dict(types)
                )
            return found

    def _build(self, choice: _Choice) -> Build:
        types, layout, device = choice
        translation = self._translation(types)
        fixed, rough = (
            tuple(pair for pair in sizes if pair[0] in translation.names)
            for sizes in (layout.fixed_sizes, layout.rough_sizes)
        )
        target = stream_of(device).target
        return Build(translation, Layout(layout.unit_axes, fixed, rough), target)

    def _prepare(self, call: Any) -> _Ready:
        """For a new form of call, or after a change to the enclosing scope."""
        self._latest = choice = self._choose(call)
        with self._lock():
            guards = self._translation(choice[0]).guards
            ready = self._by_choice.get(choice)
            if ready is None:
                ready = _Ready(choice, guards, self._build(choice).launcher())
                self._by_choice[choice] = ready
            if len(self._by_form) >= _MOST_FORMS:
                self._by_form = {}
            self._by_form[call.form] = ready
        return ready

    def __call__(
        self, /, *arguments: Any, device: str | None = None, **named: Any
    ) -> Any:
        call = _native.KernelCall(self._native, arguments, named, device)
        ready = self._by_form.get(call.form)
        if ready is None or not _hold(ready.guards):
            ready = self._prepare(call)
        self._latest = ready.choice
        try:
            return call.launch(ready.launcher)
        except NotImplementedError as error:
            sizes = self._sizes(call.arguments)
            raise self._translation(ready.choice[0]).unmet(sizes) or error from None

    def _chosen(
        self, arguments: tuple[Any, ...], named: dict[str, Any], device: str | None
    ) -> _Choice:
        """For these arguments; or else for the latest call, or for float32."""
        if arguments or named:
            return self._choose(
                _native.KernelCall(self._native, arguments, named, device)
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
        types, layout, _ = self._chosen((), {}, None)
        try:
            return Report(text_of(self._translation(types).lines(layout)))
        except CompileError as error:
            if self._latest is None:
                error.add_note("Before any call, an array without a type holds floats.")
            raise

    def check(
        self,
        /,
        *arguments: Any,
        ranges: Mapping[str, tuple[Any, ...]] | None = None,
        sizes: str = "",
        device: str | None = None,
        seed: int = 0,
        **named: Any,
    ) -> str:
        """Runs `dspk-compile --check`, and raises CompileError if that finds a fault.

        It takes the types of a call's arguments, or else of the latest call, and draws
        its own values. `ranges` bounds those, as in {"rows": (0, "N - 1", "distinct")},
        and `sizes` the sizes, as in "M <= N, K <= 16".
        """
        choice = self._chosen(arguments, named, None)
        inputs = self._translation(choice[0]).inputs(ranges or {}, sizes)
        return Report(self._build(choice).check(inputs, device, seed))

    def explain(
        self, /, *arguments: Any, device: str | None = None, **named: Any
    ) -> str:
        """What `dspk-compile --explain` says, and what is checked as it runs."""
        choice = self._chosen(arguments, named, device)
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
        call = _native.KernelCall(self._native, arguments, named, device)
        self._latest = choice = self._choose(call)
        names = self._translation(choice[0]).names
        sizes = self._sizes(call.arguments)
        sizes = {name: size for name, size in sizes.items() if name in names}
        report = self._build(choice).tune(choice[2], sizes, budget)
        with self._lock():
            self._by_choice.pop(choice, None)
            self._by_form = {}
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
