"""Principal component analysis."""

import operator
from typing import Any, NamedTuple

from .. import _native
from .._call import ArrayLike, Call, check_choice, float_type, require_real
from .._native import Array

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


def fit_components(
    call: Call,
    data: Array,
    count: int,
    solver: str,
    *,
    centered: bool = True,
    oversamples: int = 10,
    iterations: int = 7,
    seed: int = 0,
) -> Any:
    """The mean, the components, their variances and the total variance."""
    # What ARPACK offers, a few converged components, is among the choices of "auto".
    check_choice("svd_solver", solver, (*_native.PcaMethod.__members__, "arpack"))
    method = _native.PcaMethod["auto" if solver == "arpack" else solver]
    return _native.fit_pca(
        call.stream, data, count, centered, method, oversamples, iterations, seed
    )


def pca(
    x: ArrayLike,
    n_components: int | None = None,
    *,
    centered: bool = True,
    svd_solver: str = "auto",
    device: str | None = None,
) -> PcaResult:
    """The principal components of x [samples, features], by falling variance.

    The largest element of each is positive. centered=False subtracts no mean, so
    they are x's right singular vectors, and the variances are mean squares. A
    variance that is only rounding is 0. `svd_solver` is as in dspk.cluster.PCA.
    """
    call = Call(device, x)
    (data,) = call.arrays
    require_real("pca", data)
    data = call.place(data, float_type(data))
    if n_components is None:
        n_components = min(data.shape, default=0)
    count = operator.index(n_components)
    found = fit_components(call, data, count, svd_solver, centered=bool(centered))
    return PcaResult(*map(call.result, found[:3]))
