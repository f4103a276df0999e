"""What the adapters of scikit-learn do with its tables."""

from typing import Any

import numpy as np

from ._dispatch import need
from ._rounding import need_usual
from ._samples import Values

# The rows that judge a table's scale. More miss less, and take longer.
_JUDGED_ROWS = 64


def dense(X: Any) -> Any:
    """A table that scikit-learn turns into a NumPy array without a warning."""
    if type(X) not in (np.ndarray, np.memmap):
        is_frame = type(X).__module__.startswith("pandas") and X.ndim == 2
        need(is_frame, "not a NumPy array or a DataFrame")
        need(all(isinstance(each, np.dtype) for each in X.dtypes), "extension dtypes")
    return X


def judged_rows(X: Values) -> Values:
    """Some rows in float64, unless squares of theirs might leave the table's range."""
    rows = np.asarray(X[:: len(X) // _JUDGED_ROWS | 1], np.float64)
    need_usual(float(abs(rows).max()), X.dtype)
    return rows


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
