"""The backend of scipy.fft that takes the place of SciPy's own."""

import importlib
from types import ModuleType
from typing import Any

from ._dispatch import Gate
from ._hooks import Undo
from ._routes import TRANSFORMS
from ._settings import settings

_DOMAIN = "numpy.scipy.fft"


class Backend:
    __ua_domain__ = _DOMAIN

    def __init__(self, fft: ModuleType) -> None:
        self.theirs = fft._backend._ScipyBackend
        # Going straight to SciPy's functions saves what the test of size costs.
        originals = vars(fft._basic_backend) | vars(fft._realtransforms_backend)
        self._routes = {}
        for route in TRANSFORMS:
            gate = Gate(route)
            gate.original = original = originals[route.function]
            names = original.__code__.co_varnames[: original.__code__.co_argcount]
            self._routes[route.function] = route.least, original, gate, names

    def __ua_function__(self, method: Any, args: Any, kwargs: Any) -> Any:
        found = self._routes.get(method.__name__)
        if found is None:
            return self.theirs.__ua_function__(method, args, kwargs)
        least, original, gate, names = found
        size = getattr(args[0] if args else kwargs.get("x"), "size", None)
        if (type(size) is int and size >= least) or settings.sees_small:
            arguments = dict(zip(names, args, strict=False), **kwargs)
            # Otherwise the call is wrong, and SciPy says how.
            if len(arguments) == len(args) + len(kwargs) and "x" in arguments:
                result = gate.offer(arguments)
                if result is not NotImplemented:
                    return result
        return original(*args, **kwargs)

    def __eq__(self, other: object) -> bool:
        """So that skip_backend("scipy") skips this too."""
        return other is self or other is self.theirs

    def __hash__(self) -> int:
        return hash(self.theirs)


def _global_backend() -> Any:
    state = importlib.import_module("scipy._lib._uarray").get_state()
    # It has no public way to ask.
    return state._pickle()[0][_DOMAIN][0][0]


def install(fft: ModuleType) -> Undo:
    """A backend that the script chooses, before or after, is left to its work."""
    backend = Backend(fft)

    def replace(old: Any, new: Any) -> None:
        if _global_backend() is old:
            fft.set_global_backend(new, try_last=True)

    replace(backend.theirs, backend)
    return lambda: replace(backend, backend.theirs)
