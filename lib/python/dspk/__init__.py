"""Signal processing on any CPU or GPU, with the names of NumPy and SciPy.

Every call takes NumPy, PyTorch, CuPy or dspk arrays, and returns the kind that
it was given. It runs where the data lies, unless `device=` names another place.
"""

import typing as _typing

from . import accel

# `python -m dspk.accel` leaves NumPy for the script to import, which may first set its
# threads. It then discards this hollow package.
if not accel._is_starting():
    from . import _methods, cluster, fft, lang, linalg, signal, spikes
    from ._arrays import *
    from ._counting import *
    from ._devices import *
    from ._dtypes import *
    from ._elementwise import *
    from ._indexing import *
    from ._kernel import kernel as kernel
    from ._native import Array as Array
    from ._native import __version__ as __version__
    from ._order import *
    from ._packs import *
    from ._pipeline import *
    from ._recording import *
    from ._reduce import *
    from ._shaping import *
    from ._truth import *
    from .lang import In as In
    from .lang import InOut as InOut
    from .lang import Out as Out
    from .lang import parallel as parallel
    from .lang import scratch as scratch
    from .linalg._covariance import corrcoef as corrcoef
    from .linalg._covariance import cov as cov
    from .linalg._matmul import matmul as matmul

    __array_api_version__ = _methods.API_VERSIONS[-1]

# For help(). Type checkers follow the imports, and cannot read a computed list.
if not _typing.TYPE_CHECKING:
    # `from dspk import *` leaves these of Python's own alone.
    _BUILTINS = ("abs", "all", "any", "bool", "pow", "round")
    __all__ = [name for name in dir() if name[0] != "_" and name not in _BUILTINS]
    __all__.append("__version__")
