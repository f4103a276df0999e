"""Principal component analysis."""

import operator
from typing import Any, NamedTuple

from .. import _native
from .._call import ArrayLike, Call, float_type, require_real

__all__ = ["PcaResult", "pca"]


class PcaResult(NamedTuple):
    """As the attributes of these names in scikit-learn's PCA."""

    mean: Any
    components: Any
    explained_variance: Any

    def transform(self, x: ArrayLike, *, device: str | None = None) -> Any:
        """(x - mean) @ components.T, for x [samples, features]."""
        call = Call(device, x, self.mean, self.components)
        require_real("transform", *call.arrays)
        dtype = float_type(call.arrays[0])
        arrays = [call.place(array, dtype) for array in call.arrays]
        return call.result(_native.project(call.stream, *arrays))


def pca(
    x: ArrayLike,
    n_components: int | None = None,
    *,
    centered: bool = True,
    device: str | None = None,
) -> PcaResult:
    """The principal components of x [samples, features], by falling variance.

    The largest element of each is positive. centered=False subtracts no mean, so
    they are x's right singular vectors, and the variances are mean squares.
    """
    call = Call(device, x)
    (data,) = call.arrays
    require_real("pca", data)
    data = call.place(data, float_type(data))
    if n_components is None:
        n_components = min(data.shape, default=0)
    fit = _native.fit_pca(
        call.stream, data, operator.index(n_components), bool(centered)
    )
    return PcaResult(*map(call.result, fit))
