"""Matrix products, covariance, symmetric eigenproblems, PCA and whitening."""

from numpy.linalg import LinAlgError

from ._covariance import CovarianceAccumulator, second_moment
from ._eigh import EighResult, eigh, eigvalsh
from ._matmul import matmul
from ._pca import PcaResult, pca
from ._whitening import nearest_channels, whitening

__all__ = [
    "CovarianceAccumulator",
    "EighResult",
    "LinAlgError",
    "PcaResult",
    "eigh",
    "eigvalsh",
    "matmul",
    "nearest_channels",
    "pca",
    "second_moment",
    "whitening",
]
