"""Selecting, repeating and rearranging elements, and finding peaks."""

import statistics
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.ndimage
import scipy.signal

from row import Array, Peer, torch

from ..case import Arguments, Case, generates
from ..draw import REALS, TYPES, Draw
from ..libraries import Library, both, by_torch, floats, mirrored, own, spelled_out
from ..operand import COUNTS, Operand, given

# The longest signals on which CuPy is a peer. It thins peaks one by one from the host,
# and one of its threads walks all the way to a peak's base.
CUPY_THINNED, CUPY_WALKED = 10**4, 10**7


def _level(draw: Draw, x: Operand, least_share: float, most_share: float) -> float:
    """That a share of the noise exceeds. Every type holds it exactly."""
    level = -statistics.NormalDist().inv_cdf(draw.scale(least_share, most_share))
    return round(level * COUNTS) if x.dtype.kind == "i" else round(level * 64) / 64


def _draw_mask(draw: Draw, shape: tuple[int, ...]) -> Operand:
    return given(draw.rng.random(shape, np.float32) < draw.scale(1e-3, 0.9))


@generates("reductions", "compact")
def compact(draw: Draw, name: str) -> Case:
    x = replace(draw.signal(REALS), axis=None)
    if draw.chance(0.5):
        return spelled_out(
            name,
            Arguments(x, _draw_mask(draw, x.shape)),
            lambda xp, a, mask: a[mask],
            peers=[by_torch("index", lambda a, mask: a[mask])],
        )
    level = _level(draw, x, 1e-3, 0.9)
    return spelled_out(
        name,
        Arguments(x, above=level),
        lambda xp, a: a[a > level],
        peers=[by_torch("index", lambda a: a[a > level])],
    )


@generates("reductions", "flatnonzero")
def flatnonzero(draw: Draw, name: str) -> Case:
    def nonzero(mask: Any) -> Any:
        return mask.reshape(-1).nonzero()[:, 0]

    x = replace(draw.signal(REALS), axis=None)
    if draw.chance(0.5):
        arguments = Arguments(_draw_mask(draw, x.shape))
        return mirrored(name, arguments, peers=[by_torch("nonzero", nonzero)])
    level = _level(draw, x, 1e-3, 0.9)
    return spelled_out(
        name,
        Arguments(x, above=level),
        lambda xp, a: xp.flatnonzero(a > level),
        peers=[by_torch("nonzero", lambda a: nonzero(a > level))],
    )


@generates("reductions", "take")
def take(draw: Draw, name: str) -> Case:
    x = draw.signal()
    axis = int(draw.rng.integers(len(x.shape)))
    count = draw.between(max(x.shape[axis] // 100, 1), x.shape[axis])
    indices = given(draw.rng.integers(x.shape[axis], size=count))
    peer = by_torch("index_select", lambda a, rows: a.index_select(axis, rows))
    return mirrored(name, Arguments(x, indices, axis), peers=[peer])


def _draw_counts(draw: Draw) -> int:
    """The most outputs of one item. It leaves room for them among the elements."""
    most = draw.between(2, min(100, draw.elements // 32))
    draw.elements = 2 * draw.elements // most
    return most


@generates("reductions", "repeat")
def repeat(draw: Draw, name: str) -> Case:
    most, x = _draw_counts(draw), draw.signal()
    counts = given(draw.rng.integers(most + 1, size=x.length))
    peer = by_torch("repeat_interleave", lambda a, n: a.repeat_interleave(n, x.time))
    return mirrored(
        name, Arguments(x, counts, x.time), peers=[peer], channels=x.channels
    )


def offsets_of(xp: Any, counts: Any) -> Any:
    """`xp` may be PyTorch too."""
    return xp.concatenate([xp.zeros_like(counts[:1]), counts.cumsum(0)])


@generates("reductions", "expand")
def expand(draw: Draw, name: str) -> Case:
    most = _draw_counts(draw)
    counts = given(draw.rng.integers(most + 1, size=draw.length_near(draw.elements)))

    def formula(xp: Any, counts: Any) -> Any:
        offsets, items = offsets_of(xp, counts), xp.arange(len(counts)).repeat(counts)
        return offsets, items, xp.arange(len(items)) - offsets[items]

    def by_interleaving(counts: Any) -> Any:
        offsets, items = offsets_of(torch, counts), torch.repeat_interleave(counts)
        places = torch.arange(len(items), device=counts.device) - offsets[items]
        return offsets, items, places

    peers = [by_torch("repeat_interleave", by_interleaving)]
    return spelled_out(name, Arguments(counts), formula, peers=peers)


def _draw_matrix(draw: Draw, types: tuple[str, ...]) -> Operand:
    if draw.chance(0.5):
        return draw.array(draw.sides(2, draw.elements), types)
    return replace(draw.signal(types, ndims=[2]), axis=None)


@generates("reductions", "flatten_rows")
def flatten_rows(draw: Draw, name: str) -> Case:
    x = _draw_matrix(draw, TYPES)
    rows, width = x.shape
    lengths = given(draw.rng.integers(width + 1, size=rows))

    def formula(xp: Any, a: Any, lengths: Any) -> Any:
        return a[xp.arange(width) < lengths[:, None]], offsets_of(xp, lengths)

    def by_mask(a: Any, lengths: Any) -> Any:
        places = torch.arange(width, device=a.device)
        return a[places < lengths[:, None]], offsets_of(torch, lengths)

    peers = [by_torch("index", by_mask)]
    return spelled_out(name, Arguments(x, lengths), formula, peers=peers)


@generates("reductions", "dense_to_csr")
def dense_to_csr(draw: Draw, name: str) -> Case:
    x = _draw_matrix(draw, REALS)
    values = replace(x, layout=type(x.layout)()).store()
    values[values <= _level(draw, x, 1e-3, 0.45)] = 0

    def formula(xp: Any, a: Any) -> Any:
        mask = a != 0
        return a[mask], mask.nonzero()[1], offsets_of(xp, mask.sum(1))

    def by_sparse(a: Any) -> Any:
        csr = a.to_sparse_csr()
        return csr.values(), csr.col_indices(), csr.crow_indices()

    peers = [by_torch("to_sparse_csr", by_sparse)]
    return spelled_out(name, Arguments(given(values, x.layout)), formula, peers=peers)


@generates("reductions", "transposed")
def transposed(draw: Draw, name: str) -> Case:
    def by_clone(a: Any) -> Any:
        return a.T.clone(memory_format=torch.contiguous_format)

    return spelled_out(
        name,
        Arguments(_draw_matrix(draw, TYPES)),
        lambda xp, a: a.T.copy(order="C"),
        peers=[by_torch("clone", by_clone)],
    )


def _peaks(x: Array, threshold: float, distance: int) -> tuple[Array, Array, Array]:
    """Of x [samples, channels]. Of equal samples the earlier is the higher."""
    padded = np.pad(x, [(distance, distance), (0, 0)], constant_values=-np.inf)
    # Element t is the greatest of the `distance` samples before sample t.
    before = scipy.ndimage.maximum_filter1d(padded, distance, 0)[distance // 2 :]
    after = before[distance + 1 :]
    is_peak = (x > threshold) & (x > before[: len(x)]) & (x >= after[: len(x)])
    samples, channels = np.nonzero(is_peak)
    return samples, channels, x[is_peak]


@generates("reductions", "signal.detect_peaks")
def detect_peaks(draw: Draw, name: str) -> Case:
    x = draw.signal(REALS, ndims=[2], least=128)
    axis, distance = x.time, draw.between(1, 60)
    threshold = _level(draw, x, 1e-4, 0.1)

    def by_filter(library: Library, a: Any) -> Any:
        a = a.swapaxes(0, axis)
        highest = library.ndimage.maximum_filter1d(a, 2 * distance + 1, 0)
        found = ((a == highest) & (a > threshold)).nonzero()
        return *found, a[found]

    def by_pooling(a: Any) -> Any:
        rows = floats(a).swapaxes(1, axis)
        highest = torch.nn.functional.max_pool1d(rows, 2 * distance + 1, 1, distance)
        found = ((rows == highest) & (rows > threshold)).T.nonzero(as_tuple=True)
        return *found, rows.T[found]

    peers = [*both("maximum_filter1d", by_filter), by_torch("max_pool1d", by_pooling)]
    return own(
        name,
        Arguments(replace(x, axis=None), threshold, axis, distance=distance),
        reference=lambda a: _peaks(a.swapaxes(0, axis), threshold, distance),
        # They keep both of two equal samples.
        peers=[replace(peer, same_result=False) for peer in peers],
    )


@generates("reductions", "signal.find_peaks")
def find_peaks(draw: Draw, name: str) -> Case:
    x = replace(draw.signal(REALS, ndims=[1]), axis=None)
    options: dict[str, Any] = {"height": _level(draw, x, 1e-3, 0.5)}
    if draw.chance(0.4):
        options["prominence"] = 4 * (COUNTS if x.dtype.kind == "i" else 1)
    # SciPy takes equal peaks in no stated order, and only float64 has none.
    if x.dtype == np.float64 and draw.chance(0.7):
        options["distance"] = draw.between(2, 1000)
    most = CUPY_WALKED if "prominence" in options else x.size
    if "distance" in options:
        most = CUPY_THINNED
    return mirrored(
        name,
        Arguments(x, **options),
        pick=lambda result: result[0],
        in_cupy=x.size <= most,
    )


@generates("reductions", "signal.peak_prominences", "signal.peak_widths")
def peak_shapes(draw: Draw, name: str) -> Case:
    x = replace(draw.signal(REALS, ndims=[1]), axis=None)
    height = _level(draw, x, 1e-2, 0.5)
    peaks = scipy.signal.find_peaks(x.layout.view_of(x.store()), height)[0]
    return mirrored(name, Arguments(x, given(peaks)), in_cupy=x.size <= CUPY_WALKED)


@generates("reductions", "signal.cut_clips")
def cut_clips(draw: Draw, name: str) -> Case:
    x, length = draw.signal(REALS, ndims=[2], least=256), draw.between(8, 128)
    before, count = length // 3, draw.between(1, x.length // length)
    places = np.sort(draw.rng.integers(before, x.length - length, size=count))
    steps = given(np.arange(length) - before)

    def gather(a: Any, places: Any, steps: Any) -> Any:
        return a.swapaxes(0, x.time)[places[:, None] + steps]

    case = spelled_out(
        name,
        Arguments(x, given(places), before, length - before, x.time),
        lambda xp, *inputs: gather(*inputs),
        peers=[Peer("torch", "PyTorch index", gather)],
    )
    return replace(
        case,
        inputs=[*case.inputs, steps],
        call=lambda a, places, steps: case.call(a, places),
    )
