"""Products, covariance, eigenproblems and PCA."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

import dspk
from row import Array, Lazy, Peer, torch
from rows.linalg import recompose

from ..answer import error_of
from ..case import Arguments, Case, dspk_call, generates
from ..draw import CHANNELS, FLOATS, REALS, Draw
from ..libraries import by_numpy, by_torch, floats, mirrored, own, spelled_out
from ..operand import Operand, given

decomposition: Any = Lazy("sklearn.decomposition")

MOST_DIMENSIONS = 1000


@generates("linalg", "matmul", "linalg.matmul")
def matmul(draw: Draw, name: str) -> Case:
    types, kind = (
        [draw.choice(FLOATS)],
        draw.choice(("square", "thin", "thin", "stack")),
    )
    shapes: list[tuple[int, ...]]
    if kind == "square":
        side = draw.length_near(
            min(math.isqrt(draw.elements), round(draw.most_steps ** (1 / 3)))
        )
        shapes = [(side, side), (side, side)]
    else:
        most = min(MOST_DIMENSIONS, math.isqrt(draw.elements))
        k, n = draw.between(2, most), draw.between(1, most)
        rows = min(draw.elements // max(k, n), draw.most_steps // (k * n))
        if kind == "stack":
            m = draw.between(2, most)
            count = max(min(rows // m, draw.elements // (k * n)), 2)
            shapes = [(count, m, k), (count, k, n)]
        else:
            m = draw.length_near(rows)
            # The long axis is that of the rows, of the columns, or of the sum.
            orders: list[list[tuple[int, ...]]] = [
                [(m, k), (k, n)],
                [(n, k), (k, m)],
                [(n, m), (m, k)],
            ]
            shapes = draw.choice([*orders, [(m, k), (k,)]])
    operands = [draw.array(shape, types) for shape in shapes]
    case = mirrored(
        "matmul", Arguments(*operands), peers=[by_torch("matmul", lambda a, b: a @ b)]
    )
    return replace(case, call=dspk_call(name))


def _draw_mixed(draw: Draw) -> tuple[Operand, int]:
    """A matrix whose channels have like gains, and its axis of time."""
    x = draw.signal(REALS, ndims=[2], least_channels=2, offset=1)
    x = draw.afford(x, x.size / x.length, 16)
    return replace(x, axis=None), x.time


@generates("linalg", "signal.spatial_filter")
def spatial_filter(draw: Draw, name: str) -> Case:
    x, axis = _draw_mixed(draw)
    count = x.shape[1 - axis]
    weights = draw.noise(
        [draw.choice((count, draw.between(1, count))), count], x.float_type
    )

    def product(a: Any, w: Any) -> Any:
        return w @ floats(a) if axis else floats(a) @ w.T

    return spelled_out(
        name,
        Arguments(x, weights, axis),
        lambda xp, a, w: product(a, w),
        peers=[by_torch("matmul", product)],
    )


def _moments(x: Any, centered: bool) -> Any:
    """Of x [channels, samples], in any library."""
    x = floats(x)
    if centered:
        x = x - x.mean(1)[:, None]
    return x @ x.T / (x.shape[1] - centered)


@generates("linalg", "cov", "linalg.second_moment", "linalg.CovarianceAccumulator")
def covariance(draw: Draw, name: str) -> Case:
    (x, axis), centered = _draw_mixed(draw), name != "linalg.second_moment"

    def product(a: Any) -> Any:
        return _moments(a.swapaxes(1, axis), centered)

    def accumulate(a: Any) -> Any:
        sums = dspk.linalg.CovarianceAccumulator()
        sums.add(a, axis)
        return sums.covariance()

    case = spelled_out(
        name,
        Arguments(x, rowvar=bool(axis)),
        lambda xp, a: product(a),
        peers=[by_torch("matmul", product)],
    )
    return replace(case, call=accumulate) if "Accumulator" in name else case


@generates("linalg", "corrcoef")
def corrcoef(draw: Draw, name: str) -> Case:
    x, axis = _draw_mixed(draw)

    def formula(a: Any) -> Any:
        products = _moments(a.swapaxes(1, axis), centered=True)
        scales = products.diagonal() ** -0.5
        return products * scales * scales[:, None]

    return spelled_out(
        name,
        Arguments(x, rowvar=bool(axis)),
        lambda xp, a: formula(a),
        peers=[by_torch("matmul", formula)],
    )


def _draw_order(draw: Draw) -> int:
    """Of a square matrix. Its eigenproblem takes some ten steps for each cube."""
    affordable = round((draw.most_steps / 3) ** (1 / 3))
    return draw.between(2, min(MOST_DIMENSIONS, math.isqrt(draw.elements), affordable))


def _covariances(draw: Draw, batch: list[int], order: int) -> Operand:
    """Symmetric, and well within what float32 can invert."""
    samples = draw.rng.standard_normal((*batch, order, 2 * order + 8))
    matrices = samples @ samples.swapaxes(-1, -2) / samples.shape[-1]
    return given(matrices.astype(draw.choice(FLOATS)), draw.layout(matrices.ndim))


@generates("linalg", "linalg.eigh", "linalg.eigvalsh")
def eigh(draw: Draw, name: str) -> Case:
    order, function = _draw_order(draw), name.removeprefix("linalg.")
    most = min(draw.elements // order**2, draw.most_steps // (3 * order**3))
    count = draw.choice([c for c in CHANNELS if c <= most] or [1])
    a = _covariances(draw, [count] if count > 1 else [], order)
    peers = [by_torch(function, lambda m: getattr(torch.linalg, function)(m))]
    if function == "eigvalsh":
        return mirrored(name, Arguments(a), peers=peers)

    def judge(matrix: Array, values: Array, vectors: Array) -> float:
        wide = matrix.astype(float)
        identity = np.broadcast_to(np.eye(order), wide.shape)
        expected = np.linalg.eigvalsh(wide), wide, identity
        return max(map(error_of, recompose(values, vectors), expected))

    return mirrored(name, Arguments(a), peers=peers, reference=None, judge=judge)


@generates("linalg", "linalg.whitening")
def whitening(draw: Draw, name: str) -> Case:
    def formula(xp: Any, covariance: Any) -> Any:
        values, vectors = xp.linalg.eigh(covariance)
        return vectors / values**0.5 @ vectors.T

    peer = by_torch("eigh", lambda covariance: formula(torch, covariance))
    arguments = Arguments(_covariances(draw, [], _draw_order(draw)))
    return spelled_out(name, arguments, formula, peers=[peer])


def draw_table(draw: Draw, least_rows: int) -> tuple[int, int]:
    """The rows and the dimensions of a set of points."""
    dimensions = draw.between(2, min(MOST_DIMENSIONS, draw.elements // least_rows))
    return max(draw.length_near(draw.elements // dimensions), least_rows), dimensions


@generates("linalg", "linalg.pca", "cluster.PCA")
def pca(draw: Draw, name: str) -> Case:
    rows, dimensions = draw_table(draw, least_rows=16)
    rows = min(rows, max(draw.most_steps // dimensions**2, 16))
    count = draw.between(1, min(rows - 1, dimensions))
    noise = draw.noise([rows, dimensions], draw.choice(FLOATS)).store()
    noise /= np.arange(1, dimensions + 1) ** 0.5
    x = given(noise, draw.layout(2))

    def fit(library: Any, a: Any, **options: Any) -> tuple[Any, Any]:
        model = library.PCA(count, **options).fit(a)
        return model.components_, model.explained_variance_

    def by_eigh(xp: Any, a: Any) -> Any:
        values, vectors = xp.linalg.eigh(_moments(a.T, centered=True))
        return xp.flip(vectors[:, -count:], (1,)).T, xp.flip(values[-count:], (0,))

    def by_svd(xp: Any, a: Any) -> Any:
        _, values, vectors = xp.linalg.svd(a - a.mean(0), full_matrices=False)
        return vectors[:count], values[:count] ** 2 / (rows - 1)

    exact = _moments(noise.T.astype(float), centered=True)
    spectrum = np.linalg.eigvalsh(exact)[::-1][:count]

    def judge(a: Array, components: Array, variances: Array) -> float:
        """The components must be orthonormal, and hold the largest variances."""
        v = components.astype(float)
        return max(
            error_of(variances, spectrum),
            error_of(v @ exact @ v.T, np.diag(spectrum)),
            error_of(v @ v.T, np.eye(count)),
        )

    method = by_eigh if rows > dimensions else by_svd
    peers = [
        Peer("numpy", "scikit-learn", lambda a: fit(decomposition, a, random_state=0)),
        *by_numpy("eigh or svd", method),
        by_torch("eigh or svd", lambda a: method(torch, a)),
    ]
    case = own(name, Arguments(x, count), judge=judge, peers=peers)
    if name == "cluster.PCA":
        return replace(case, call=lambda a: fit(dspk.cluster, a))
    return replace(case, call=lambda a: dspk.linalg.pca(a, count)[1:])
