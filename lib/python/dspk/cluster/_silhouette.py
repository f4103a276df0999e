"""How well labels part their points."""

from typing import Any

import numpy as np

from .. import _native
from .._call import ArrayLike, Call, require
from .._exchange import wrap
from .._indexing import take
from .._native import Array
from ._estimator import Progress, RandomState, generator_of, place_points, whole

__all__ = ["silhouette_samples", "silhouette_score"]


def _place(
    name: str, x: ArrayLike, labels: Any, metric: str, device: str | None
) -> tuple[Call, Array, Array]:
    if metric != "l2":
        require(name, metric=(metric, "euclidean"))
    call, points = place_points(name, device, x)
    if isinstance(labels, np.ndarray) or not hasattr(labels, "__dlpack__"):
        labels = np.asarray(labels)
        is_whole = labels.dtype.kind in "iub"
    else:
        labels = wrap(labels)[0]
        is_whole = labels.dtype.kind in "iub"
        labels = labels if is_whole else labels.numpy()
    if labels.shape != points.shape[:1]:
        raise ValueError(
            f"{name}: 'labels' has shape {labels.shape}, "
            f"but must hold one for each of the {len(points)} rows"
        )
    if not is_whole:
        labels = np.unique(labels, return_inverse=True)[1]
    dtype = np.int32 if labels.dtype == np.int32 else np.int64
    return call, points, call.place(labels, dtype)


def silhouette_samples(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: str = "euclidean",
    device: str | None = None,
    progress: Progress | None = None,
) -> Any:
    """From -1 to 1 for each row: how much nearer its own cluster is than the next.

    Labels may be numbers or text. Each value is a cluster, even -1.
    """
    call, points, codes = _place("silhouette_samples", X, labels, metric, device)
    return call.result(_native.silhouettes(call.stream, points, codes, progress))


def silhouette_score(
    X: ArrayLike,
    labels: ArrayLike,
    *,
    metric: str = "euclidean",
    sample_size: int | None = None,
    random_state: RandomState = None,
    device: str | None = None,
    progress: Progress | None = None,
) -> float:
    """The mean of `silhouette_samples`, of all rows or of `sample_size` random ones."""
    call, points, codes = _place("silhouette_score", X, labels, metric, device)
    if sample_size is not None:
        if whole("sample_size", sample_size) < 1:
            raise ValueError(f"'sample_size' is {sample_size}, but must be at least 1")
        rows = generator_of(random_state).permutation(len(points))[:sample_size]
        points, codes = (take(a, call.place(rows), axis=0) for a in (points, codes))
    score: float = _native.silhouette_score(call.stream, points, codes, progress)
    call.finish()
    return score
