"""Nearest neighbours, clustering and PCA, as scikit-learn's estimators."""

from ._estimator import ConvergenceWarning, NotFittedError
from ._graph import GraphClustering
from ._hdbscan import HDBSCAN
from ._kmeans import KMeans, kmeans_plusplus
from ._neighbors import NearestNeighbors
from ._pca import PCA

__all__ = [
    "HDBSCAN",
    "PCA",
    "ConvergenceWarning",
    "GraphClustering",
    "KMeans",
    "NearestNeighbors",
    "NotFittedError",
    "kmeans_plusplus",
]
