"""The names of a table's columns, by scikit-learn's rules and in its words.

Programs filter its warnings, and match its errors, by their text.
"""

import sys
import warnings
from collections.abc import Collection
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from .._call import without_half

Names: TypeAlias = npt.NDArray[np.object_]

# The most names that a message lists.
_LISTED = 5


def _columns(x: Any) -> list[Any] | None:
    """The labels of an Arrow table, or of a DataFrame from pandas or Polars."""
    # Of the class, since a DataFrame's columns are attributes too.
    for attribute in ("column_names", "columns"):
        if hasattr(type(x), attribute):
            return list(getattr(x, attribute))
    return None


def values_of(x: Any) -> Any:
    """An array as it is; the numbers of a table or a list as NumPy's array."""
    # Whoever has a sparse array has imported its module.
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(x):
        raise TypeError("sparse input is not supported; pass X.toarray()")
    is_table = _columns(x) is not None
    if not is_table and not isinstance(x, np.ndarray) and hasattr(x, "__dlpack__"):
        return x
    values = x if isinstance(x, np.ndarray) else np.asarray(x)
    if values.dtype != object:
        return without_half(values)
    # As when columns of bool, or nullable ones, are among others.
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError) as error:
        kind = ValueError if is_table else type(error)
        raise kind(f"X holds a value that is no number: {error}") from None


def names_of(x: Any) -> Names | None:
    """None unless `x` is a table whose columns have text for names."""
    labels = _columns(x) or []
    named = [isinstance(label, str) for label in labels]
    if not any(named):
        return None
    if not all(named):
        raise TypeError(
            "Feature names are only supported if all input features have string "
            "names; write X.columns = X.columns.astype(str)"
        )
    return np.array(labels, object)


def check_names(estimator: str, fitted: Names | None, given: Names | None) -> None:
    """Warns the caller of a public method that has called this through one more."""
    if fitted is not None and given is not None:
        if not np.array_equal(fitted, given):
            raise ValueError(_describe_difference(set(fitted), set(given)))
    elif fitted is not None:
        warnings.warn(
            "X does not have valid feature names, "
            f"but {estimator} was fitted with feature names",
            stacklevel=4,
        )
    elif given is not None:
        warnings.warn(
            f"X has feature names, but {estimator} was fitted without feature names",
            stacklevel=4,
        )


def _describe_difference(fitted: set[str], given: set[str]) -> str:
    lines = ["The feature names should match those that were passed during fit."]
    if unseen := given - fitted:
        lines += ["Feature names unseen at fit time:", *_bullets(unseen)]
    if missing := fitted - given:
        lines += ["Feature names seen at fit time, yet now missing:"]
        lines += _bullets(missing)
    if fitted == given:
        lines += ["Feature names must be in the same order as they were in fit."]
    return "".join(f"{line}\n" for line in lines)


def _bullets(names: Collection[str]) -> list[str]:
    listed = sorted(names)[:_LISTED] + ["..."] * (len(names) > _LISTED)
    return [f"- {name}" for name in listed]
