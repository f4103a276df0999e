"""What the adapters of scikit-learn do with its tables."""

from typing import Any

import numpy as np

from ._dispatch import need
from ._samples import Values


def dense(X: Any) -> Any:
    """A table that scikit-learn turns into a NumPy array without a warning."""
    if type(X) not in (np.ndarray, np.memmap):
        is_frame = type(X).__module__.startswith("pandas") and X.ndim == 2
        need(is_frame, "not a NumPy array or a DataFrame")
        need(all(isinstance(each, np.dtype) for each in X.dtypes), "extension dtypes")
    return X


def weights_of(sample_weight: Any, X: Values) -> Values | None:
    from sklearn.utils.validation import _check_sample_weight

    if sample_weight is None:
        return None
    weights: Values = _check_sample_weight(sample_weight, X)
    need((weights >= 0).all(), "negative weights")
    return weights


def is_euclidean(metric: Any, p: Any = None, parameters: Any = None) -> bool:
    named = metric in ("euclidean", "l2") or (metric == "minkowski" and p in (2, None))
    return named and not parameters
