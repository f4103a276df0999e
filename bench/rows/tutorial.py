"""The tutorial's kernels, from docs/examples, against torch.compile."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.ndimage
import scipy.special

import dspk
from row import Array, Peer, Row, Target, normal, packs, torch

BEAT_TORCH = Target("torch.compile", 1)


def compiled(*functions: Callable[..., Any]) -> list[Peer]:
    """Each function as a peer on a GPU, and on the CPU."""

    def peers_of(function: Callable[..., Any]) -> list[Peer]:
        def prepare(*arrays: Any) -> list[Any]:
            fused = torch.compile(function, dynamic=False)
            return [fused, *map(torch.as_tensor, arrays)]

        def call(fused: Callable[..., Any], *tensors: Any) -> Any:
            return fused(*tensors)

        gpu = Peer("torch", BEAT_TORCH.peer, call, prepare)
        return [gpu, Peer("numpy", BEAT_TORCH.peer, call, prepare)]

    return [peer for function in functions for peer in peers_of(function)]


def beamform(sensors: int, beams: int, length: int, reach: int) -> Row:
    def data() -> list[Array]:
        # A line of sensors, steered from one end to the other.
        steering = np.outer(np.linspace(-1, 1, beams), np.linspace(-1, 1, sensors))
        delays = (reach - 1) / 2 * (1 + steering)
        return [normal(sensors, length + reach), delays.astype(np.float32)]

    def call(x: dspk.Array, delays: dspk.Array) -> Any:
        y = dspk.empty((beams, length), x.dtype, x.device)
        return packs.kernel("beamform")(x, delays, y, reach=reach)

    def reference(x: Array, delays: Array) -> Array:
        t = np.arange(length + reach)
        y = np.zeros((beams, length))
        for (beam, sensor), delay in np.ndenumerate(delays):
            y[beam] += np.interp(t[:length] + delay, t, x[sensor])
        return y

    def by_gathering(x: Any, delays: Any) -> Any:
        shifts, sensor = delays.long(), torch.arange(sensors, device=x.device)
        shifted = x.unfold(1, length, 1)
        early, late = shifted[sensor, shifts], shifted[sensor, shifts + 1]
        return torch.lerp(early, late, delays.frac()[..., None]).sum(1)

    return Row(
        name="beamform",
        data=data,
        call=call,
        reference=reference,
        peers=compiled(by_gathering),
        gpu=BEAT_TORCH,
        cpu=BEAT_TORCH,
        flops=4 * sensors * beams * length,
        bytes=4 * (sensors + beams) * length,
    )


def cfar(rows: int, gates: int, train: int, guard: int, factor: float) -> Row:
    reach = train + guard

    def call(power: dspk.Array) -> Any:
        hits = dspk.empty(power.shape, np.uint8, power.device)
        return packs.kernel("cfar")(
            power, hits, train=train, guard=guard, factor=factor
        )

    def judge(power: Array, hits: Array) -> float:
        """How far from its threshold a misjudged cell lies, relative to that."""
        window = np.pad(np.zeros(2 * guard + 1), train, constant_values=1)
        sums, counts = (
            scipy.ndimage.correlate1d(cells, window, mode="constant")
            for cells in (power.astype(np.float64), np.ones(gates))
        )
        excess = power / (factor * sums / counts) - 1
        return float(np.abs(excess[hits != (excess > 0)]).max(initial=0))

    def decide(power: Any, noise: Any) -> Any:
        before = (torch.arange(gates, device=power.device) - guard).clamp(0, train)
        return power * (before + before.flip(0)) > factor * noise

    def by_slices(power: Any) -> Any:
        padded = torch.nn.functional.pad(power, (reach, reach))
        starts = [*range(train), *range(reach + guard + 1, 2 * reach + 1)]
        return decide(power, sum(padded[:, at : at + gates] for at in starts))

    def by_unfolding(power: Any) -> Any:
        padded = torch.nn.functional.pad(power, (reach, reach))
        sums = padded.unfold(1, train, 1).sum(-1)
        return decide(power, sums[:, :gates] + sums[:, -gates:])

    def by_pooling(power: Any) -> Any:
        padded = torch.nn.functional.pad(power, (reach, reach))
        means = torch.nn.functional.avg_pool1d(padded, train, 1)
        return decide(power, train * (means[:, :gates] + means[:, -gates:]))

    return Row(
        name="cfar",
        data=lambda: [normal(rows, gates) ** 2],
        call=call,
        judge=judge,
        peers=compiled(by_slices, by_unfolding, by_pooling),
        gpu=BEAT_TORCH,
        cpu=BEAT_TORCH,
        # Running sums would need no more.
        flops=6 * rows * gates,
        bytes=5 * rows * gates,
    )


def estep(points: int, features: int, components: int) -> Row:
    def data() -> list[Array]:
        means, spread = normal(2, features, components, seed=1)
        x = means.T[np.arange(points) % components] + normal(points, features)
        return [x, means, np.exp(spread / 4), normal(components, seed=2)]

    def call(x: dspk.Array, *model: dspk.Array) -> Any:
        shares = dspk.empty((points, components), x.dtype, x.device)
        likelihood = dspk.empty(points, x.dtype, x.device)
        return packs.kernel("estep")(x, *model, shares, likelihood)

    def reference(x: Array, means: Array, scales: Array, offsets: Array) -> Any:
        squares = (((x[:, [d]] - means[d]) * scales[d]) ** 2 for d in range(features))
        scores = offsets - sum(squares) / 2
        return scipy.special.softmax(scores, 1), scipy.special.logsumexp(scores, 1)

    def normalize(scores: Any) -> Any:
        best = scores.amax(1, keepdim=True)
        densities = (scores - best).exp()
        total = densities.sum(1, keepdim=True)
        return densities / total, (best + total.log())[:, 0]

    def by_broadcasting(x: Any, means: Any, scales: Any, offsets: Any) -> Any:
        z = (x[..., None] - means) * scales
        return normalize(offsets - z.square().sum(1) / 2)

    def by_expanding(x: Any, means: Any, scales: Any, offsets: Any) -> Any:
        """As scikit-learn does: one matrix product, which cancels digits."""
        precisions = scales.square()
        constant = offsets - (means.square() * precisions).sum(0) / 2
        weights = torch.cat([-precisions / 2, means * precisions])
        return normalize(torch.addmm(constant, torch.cat([x * x, x], 1), weights))

    return Row(
        name="estep",
        data=data,
        call=call,
        reference=reference,
        peers=compiled(by_broadcasting, by_expanding),
        gpu=BEAT_TORCH,
        cpu=BEAT_TORCH,
        flops=4 * points * features * components,
        bytes=4 * points * (features + components + 1),
    )


ROWS = [
    beamform(sensors=64, beams=91, length=16384, reach=128),
    cfar(rows=1024, gates=4096, train=16, guard=2, factor=8),
    estep(points=100_000, features=16, components=64),
]
