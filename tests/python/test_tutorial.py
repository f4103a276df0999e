"""The tutorial's kernels, in docs/examples."""

import functools
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.special
import scipy.stats

import dspk

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
pytestmark = pytest.mark.skipif(
    not shutil.which(os.environ.get("DSPK_COMPILER") or "dspk-compile"),
    reason="dspk-compile is neither in PATH nor in DSPK_COMPILER",
)


@functools.cache
def kernel(name, device):
    (target,) = (info.target for info in dspk.devices() if info.name == device)
    return dspk.compile(EXAMPLES / f"{name}.mlir", targets=target, types="f32")[name]


@pytest.mark.parametrize(
    ("sensors", "beams", "length", "reach"), [(1, 1, 1, 1), (7, 5, 331, 13)]
)
def test_beamform(check, device, rng, sensors, beams, length, reach):
    x = rng.standard_normal((sensors, length + reach), np.float32)
    delays = reach * rng.random((beams, sensors), np.float32)
    delays[0, 0], delays[-1, -1] = 0, reach
    t = np.arange(length + reach)
    expected = np.zeros((beams, length))
    for (beam, sensor), delay in np.ndenumerate(delays.astype(float)):
        expected[beam] += np.interp(t[:length] + delay, t, x[sensor])

    def call(x, delays, out):
        return kernel("beamform", device)(x, delays, out, reach=reach)

    check(call, expected, x, delays, tolerance=1e-6, out=np.float32)


@pytest.mark.parametrize(
    ("gates", "train", "guard"), [(1, 1, 0), (9, 20, 3), (331, 1, 0), (331, 19, 2)]
)
def test_cfar(check, device, rng, gates, train, guard):
    # Sums of these are exact, so no cell is too close to call.
    power = rng.geometric(0.05, (5, gates)).astype(np.float32)
    expected = np.zeros(power.shape, np.uint8)
    for gate in range(gates):
        distance = abs(np.arange(gates) - gate)
        cells = power[:, (guard < distance) & (distance <= guard + train)].astype(float)
        expected[:, gate] = power[:, gate] * cells.shape[1] > 1.5 * cells.sum(1)

    def call(power, out):
        return kernel("cfar", device)(power, out, train=train, guard=guard, factor=1.5)

    check(call, expected, power, out=np.uint8)


@pytest.mark.parametrize(
    ("points", "features", "components"), [(1, 1, 1), (37, 3, 2), (61, 13, 45)]
)
def test_estep(check, device, rng, points, features, components):
    x = rng.standard_normal((points, features), np.float32)
    means = rng.standard_normal((features, components), np.float32)
    scales = rng.uniform(0.5, 2, means.shape).astype(np.float32)
    # So low that every density underflows, unless it is taken relative to the best.
    weights = np.log(rng.dirichlet(np.ones(components))) - 100
    sigmas = 1 / scales.astype(float)
    offsets = weights + scipy.stats.norm.logpdf(0, 0, sigmas).sum(0)
    scores = weights + scipy.stats.norm.logpdf(x[..., None], means, sigmas).sum(1)
    expected = scipy.special.softmax(scores, 1), scipy.special.logsumexp(scores, 1)

    arrays = x, means, scales, offsets.astype(np.float32)
    # float32 holds a score near -130 to 8e-6, and a share's error is a few of those.
    check(kernel("estep", device), expected, *arrays, tolerance=2e-5)
