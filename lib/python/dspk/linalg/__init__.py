"""Matrix products, covariance, symmetric eigenproblems, PCA and whitening."""

import typing as _typing

from numpy.linalg import LinAlgError as LinAlgError

from ._covariance import *
from ._eigh import *
from ._matmul import *
from ._pca import *
from ._whitening import *

# For help(). Type checkers follow the imports, and cannot read a computed list.
if not _typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if name[0] != "_"]
