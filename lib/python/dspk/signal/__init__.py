"""Filters and windows, as in scipy.signal."""

import typing as _typing

from ._convolve import *
from ._delay import *
from ._design import *
from ._find_peaks import *
from ._fir import *
from ._fourier_resample import *
from ._iir import *
from ._lfilter import *
from ._medfilt import *
from ._moving import *
from ._peaks import *
from ._power import *
from ._resample import *
from ._smoothing import *
from ._spatial import *
from ._spectral import *
from ._stft import *

# For help(). Type checkers follow the imports, and cannot read a computed list.
if not _typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if name[0] != "_"]
