"""Nearest neighbours, clustering and PCA, as scikit-learn's estimators."""

import typing as _typing

from ._dbscan import *
from ._estimator import *
from ._graph import *
from ._hdbscan import *
from ._kmeans import *
from ._mixture import *
from ._neighbors import *
from ._pca import *
from ._silhouette import *

# For help(). Type checkers follow the imports, and cannot read a computed list.
if not _typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if name[0] != "_"]
