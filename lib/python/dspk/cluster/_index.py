"""What the estimators that search for neighbours share."""

from typing import Any

import numpy as np

from .. import _native
from .._call import ArrayLike, Call, check_choice, float_type, require
from .._exchange import wrap
from .._native import Array
from ._estimator import place_queries
from ._features import values_of

# All are exact, so one search serves for each.
_ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree")
_EUCLIDEAN = ("euclidean", "l2", "minkowski")


def metric_of(estimator: Any, *others: str) -> str:
    """Checks the parameters of a search. Some estimators have `others` as metrics."""
    name, metric = type(estimator).__name__, estimator.metric
    check_choice("algorithm", estimator.algorithm, _ALGORITHMS)
    require(name, metric_params=(estimator.metric_params or None, None))
    if not isinstance(metric, str) or metric not in _EUCLIDEAN + others:
        listed = ", ".join(map(repr, ("euclidean", *others)))
        raise NotImplementedError(f"dspk's {name} supports only the metrics {listed}")
    if metric == "minkowski" and (p := getattr(estimator, "p", None)) is not None:
        require(name, p=(p, 2))
    return "euclidean" if metric in _EUCLIDEAN else metric


class Index:
    """The fitted rows, and a native index for each device and type that asked."""

    def __init__(self, x: ArrayLike, metric: str, call: Call, points: Array) -> None:
        self.rows, self.metric = values_of(x), metric
        self._built: dict[tuple[str, str], Any] = {}
        self._get(call, points.dtype, points)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_built": {}}

    def prepare(
        self, name: str, device: str | None, x: ArrayLike | None
    ) -> tuple[Call, Any, Array | None]:
        """The index and the queries, in the wider type. x decides the result's kind."""
        if x is None:
            call = Call(device, self.rows)
            return call, self._get(call, float_type(call.arrays[0])), None
        call, queries = place_queries(name, device, x, wrap(self.rows)[0])
        return call, self._get(call, queries.dtype), queries

    def _get(
        self, call: Call, dtype: np.dtype[Any], placed: Array | None = None
    ) -> Any:
        key = call.stream.device, dtype.char
        if key not in self._built:
            points = call.place(self.rows, dtype) if placed is None else placed
            metric = _native.Metric[self.metric]
            self._built[key] = _native.NeighborIndex(call.stream, points, metric)
            call.finish()
        return self._built[key]
