"""Fourier transforms of any length, as in scipy.fft.

float32 and complex64 data are transformed in single precision, and all else in
double. The frequencies of bins are NumPy's, on the host. The input is never
overwritten, even where that is allowed. A transform may use all the threads that
dspk.set_thread_limit allows, so `workers` must be None or -1.
"""

import typing as _typing

from ._cosine import *
from ._helpers import *
from ._transforms import *

# For help(). Type checkers follow the imports, and cannot read a computed list.
if not _typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if name[0] != "_"]
