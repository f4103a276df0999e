"""What the estimators share. Each is a dataclass of its parameters."""

import dataclasses
import functools
import operator
import sys
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import numpy.typing as npt

from .. import _native
from .._call import ArrayLike, Call, float_type
from .._exchange import wrap
from .._native import Array
from ._features import Names, check_names, names_of, values_of

__all__ = ["ConvergenceWarning", "NotFittedError"]

# Hears (stage, done, total), and may raise to cancel.
Progress: TypeAlias = Callable[[str, int, int], None]
RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None


class ConvergenceWarning(UserWarning):
    """Fewer clusters were found than were asked for, or a fit did not converge."""


class NotFittedError(ValueError, AttributeError):
    """An estimator was used before `fit`."""

    def __reduce__(self) -> Any:
        # The class that is raised may be one that pickle cannot name.
        return NotFittedError, self.args


@functools.cache
def _joined(ours: type, theirs: type) -> Any:
    return type(ours.__name__, (ours, theirs), {"__module__": ours.__module__})


def like_theirs(kind: type) -> Any:
    """`kind`, or a subclass that also counts as scikit-learn's class of its name.

    Whoever catches or filters theirs has imported it.
    """
    theirs = getattr(sys.modules.get("sklearn.exceptions"), kind.__name__, None)
    return kind if theirs is None else _joined(kind, theirs)


def seed_of(state: RandomState) -> int:
    """None draws from NumPy's global generator, as in scikit-learn."""
    if state is None:
        return int.from_bytes(np.random.bytes(8))
    if isinstance(state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(state.bytes(8))
    if not 0 <= operator.index(state) < 1 << 64:
        raise ValueError(f"'random_state' is {state}, but must be 0 to 2**64 - 1")
    return int(state)


def generator_of(state: RandomState) -> np.random.RandomState | np.random.Generator:
    """For what NumPy draws. An integer gives the numbers that scikit-learn gets."""
    if isinstance(state, np.random.RandomState | np.random.Generator):
        return state
    return np.random.RandomState(seed_of(state) % (1 << 32))


def whole(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"'{name}' is {value!r}, but must be an integer") from None


def whole_or_none(name: str, value: Any) -> int | None:
    return None if value is None else whole(name, value)


def place_queries(
    name: str, device: str | None, x: ArrayLike, rows: Array
) -> tuple[Call, Array]:
    """Points as wide as the fitted `rows`, on their device, in the wider type."""
    device = device or (None if rows.device == "cpu" else rows.device)
    call, points = place_points(name, device, x)
    if points.shape[1] != rows.shape[1]:
        raise ValueError(
            f"X has {points.shape[1]} features, "
            f"but {name} is expecting {rows.shape[1]} features as input."
        )
    return call, call.place(points, np.result_type(points.dtype, float_type(rows)))


def place_points(name: str, device: str | None, x: ArrayLike) -> tuple[Call, Array]:
    call = Call(device, values_of(x))
    (points,) = call.arrays
    if points.dtype.kind == "c":
        raise ValueError(f"{name}: Complex data not supported")
    if points.ndim != 2:
        raise ValueError(
            f"{name}: X has shape {points.shape}, but must have a row for each point. "
            "Reshape your data to [points, features]."
        )
    if points.shape[1] == 0:
        raise ValueError(
            f"{name}: X has 0 feature(s) (shape={points.shape}) "
            "while a minimum of 1 is required."
        )
    return call, call.place(points, float_type(points))


def place_weights(call: Call, points: Array, weights: ArrayLike | None) -> Array | None:
    """`sample_weight`, beside its points. One number serves for all."""
    if weights is None:
        return None
    if np.isscalar(weights):
        weights = np.full(len(points), weights)
    array = wrap(values_of(weights))[0]
    if array.shape != points.shape[:1] or array.dtype.kind == "c":
        raise ValueError(
            f"'sample_weight' is {array.dtype} {array.shape}, "
            f"but must hold a real number for each of the {len(points)} rows"
        )
    return call.place(array, points.dtype)


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class Estimator:
    device: str | None = None
    _kind: ClassVar[str | None] = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in dataclasses.fields(self)}

    def set_params(self, **params: Any) -> Self:
        if unknown := sorted(params.keys() - self.get_params().keys()):
            raise ValueError(f"{type(self).__name__} has no parameter '{unknown[0]}'")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        changed = (
            f"{field.name}={text}"
            for field in dataclasses.fields(self)
            if (text := repr(getattr(self, field.name))) != repr(field.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn asks, so it is installed."""
        from sklearn.utils import Tags, TargetTags, TransformerTags

        transformer = TransformerTags(preserves_dtype=["float64", "float32"])
        return Tags(
            estimator_type=self._kind,
            target_tags=TargetTags(required=False),
            transformer_tags=transformer if hasattr(self, "transform") else None,
        )

    def _place(self, x: ArrayLike, least_rows: int = 1) -> tuple[Call, Array]:
        """Begins a fit."""
        # Names that will not do are refused before the work.
        names_of(x)
        name = type(self).__name__
        call, points = place_points(name, self.device, x)
        if len(points) < least_rows:
            raise ValueError(
                f"{name}: X has {len(points)} sample(s) (shape={points.shape}) "
                f"while a minimum of {least_rows} is required."
            )
        return call, points

    def _check_finite(self, call: Call, points: Array) -> None:
        """For the methods whose native function would pass NaN on."""
        _native.check_finite(call.stream, type(self).__name__, points)

    def _record_features(self, x: ArrayLike, points: Array) -> None:
        """Ends a fit, so that one that fails leaves the last one whole."""
        self.n_features_in_ = points.shape[1]
        if (names := names_of(x)) is not None:
            self.feature_names_in_ = names
        else:
            vars(self).pop("feature_names_in_", None)

    def _check_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            message = f"this {type(self).__name__} is not fitted yet"
            raise like_theirs(NotFittedError)(message)

    def _check_features(self, x: ArrayLike) -> None:
        """Begins each public method that takes rows like those of the fit."""
        self._check_fitted()
        fitted = getattr(self, "feature_names_in_", None)
        check_names(type(self).__name__, fitted, names_of(x))

    def _name_outputs(self, count: int, input_features: npt.ArrayLike | None) -> Names:
        if input_features is not None:
            given = np.asarray(input_features, object)
            if not np.array_equal(getattr(self, "feature_names_in_", given), given):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(given) != self.n_features_in_:
                raise ValueError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(given)}"
                )
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{index}" for index in range(count)], object)

    def _place_beside(self, x: ArrayLike, fitted: Any) -> tuple[Call, Array, Array]:
        """Two matrices of one width, in the wider type. x decides the result's kind."""
        rows = wrap(fitted)[0]
        call, points = place_queries(type(self).__name__, self.device, x, rows)
        return call, points, call.place(rows, points.dtype)


class Clusterer(Estimator):
    _kind = "clusterer"
    labels_: Any
    fit: Callable[..., Self]

    def fit_predict(self, X: ArrayLike, y: object = None, **options: Any) -> Any:
        return self.fit(X, **options).labels_
