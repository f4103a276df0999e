"""Pipelines over Dask arrays, and on Dask's workers. Needs `dspk[dask]`."""

import bisect
import functools
import itertools
import json
import logging
import os
import threading
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from ._devices import devices as find_devices
from ._pipeline import Pipeline
from ._recording import Recording
from ._sources import is_spikeinterfaces, to_recording

try:
    import dask.array as da
    import distributed
    from dask.highlevelgraph import HighLevelGraph
except ModuleNotFoundError as error:
    error.add_note("dspk.dask needs the extra dspk[dask]")
    raise

__all__ = ["apply", "local_cluster"]

# Tasks that a GPU's worker runs at once. With two, one can use the device while
# the other's chunk is read or stored; each holds its chunk and pinned memory.
_GPU_WORKER_THREADS = 2
# Of a Dask array, a task is handed the overlap that it needs, up to this size.
# More takes a worker's memory; beyond it, tasks compute their input themselves.
_MOST_OVERLAP_BYTES = 256 << 20


def apply(
    pipeline: Pipeline,
    source: Any,
    *,
    rate: float | None = None,
    chunks: int | str | Sequence[int] | None = None,
    device: str | None = None,
) -> da.Array:
    """The pipeline's result as a Dask array of [samples, channels].

    Each chunk is computed from just the input that it needs, overlap included.
    Whitening is fitted now, on this process's CPU, and workers get its matrix.

    source  a Dask array or a Recording, which may wrap one to describe it;
            or SpikeInterface's recording of one segment. Workers open a file
            themselves, by the same path.
    rate    of an array, in Hz
    chunks  the samples in each, or a size such as "64MiB". By default a Dask
            array's own, unless it is resampled; otherwise Dask's choice.
    device  where each worker computes; by default its DSPK_DEVICE, or its CPU
    """
    if isinstance(source, Recording) or is_spikeinterfaces(source):
        if rate is not None:
            raise ValueError("'rate' is for an array; a Recording has its own")
        source = to_recording(source)
    elif np.isnan(source.shape).any():
        raise ValueError("the array's chunk sizes are unknown; compute_chunk_sizes()")
    else:
        source = Recording(source, rate)
    fitted = pipeline.fit(source, device="cpu")
    like = fitted(source, device="cpu")
    data, options = _unwrap(source)

    if chunks is None:
        chunks = "auto" if data is None or len(data) != len(like) else data.chunks[0]
    sizes, channels = da.core.normalize_chunks(
        (chunks if isinstance(chunks, int | str | np.integer) else tuple(chunks), -1),
        like.shape,
        dtype=like.dtype,
    )
    ranges = list(itertools.pairwise([0, *itertools.accumulate(map(int, sizes))]))

    reach = _without_square_matrices(fitted)
    if data is not None and _overlap_is_too_long(reach, source, len(like)):
        source, data = Recording(_Unfolding(data), source.rate, **options), None

    # Not a hash of the arguments, since a file may change under the same path.
    token = uuid.uuid4().hex
    name, job = f"dspk-{token}", f"dspk-job-{token}"
    graph: dict[Any, Any] = {}
    if data is None:
        graph[job] = _FileJob(fitted, source, device)
        for index, (start, stop) in enumerate(ranges):
            graph[name, index, 0] = (_FileJob.run, job, start, stop)
    else:
        graph[job] = _ArrayJob(fitted, data, source.rate, options, device)
        bounds = [0, *itertools.accumulate(data.chunks[0])]
        for index, (start, stop) in enumerate(ranges):
            needed = reach.input_range(source, start, stop) if start < stop else (0, 0)
            parts = _add_parts(graph, f"dspk-overlap-{token}", data, bounds, *needed)
            graph[name, index, 0] = (_ArrayJob.run, job, start, stop, needed[0], parts)
    layers = HighLevelGraph.from_collections(
        name, graph, dependencies=[] if data is None else [data]
    )
    return da.Array(layers, name, (sizes, channels), meta=np.empty((0, 0), like.dtype))


def local_cluster(
    devices: Sequence[str] | None = None, **options: Any
) -> distributed.SpecCluster:
    """Starts a worker process for each of `devices`, and restarts one that dies.

    By default they are the GPUs of the best driver, or else the CPU. A device
    may be named twice. The workers share the cores, and listen on loopback only.
    `options` go to each distributed.Nanny, such as `memory_limit`.
    """
    if devices is None:
        devices = _best_devices()
    if isinstance(devices, str) or not devices:
        raise ValueError(f"'devices' must be a list of names, not {devices!r}")
    cores = max(len(os.sched_getaffinity(0)) // len(devices), 1)
    # Each of Dask's servers has an HTTP port, even without a dashboard.
    local = {
        "host": "127.0.0.1",
        "dashboard": False,
        "dashboard_address": "127.0.0.1:0",
    }

    def worker(device: str) -> dict[str, Any]:
        threads = os.environ.get("DSPK_NUM_THREADS") or str(cores)
        env = {"DSPK_NUM_THREADS": threads, **options.get("env", {})}
        defaults = {
            "nthreads": 1 if device == "cpu" else _GPU_WORKER_THREADS,
            "memory_limit": 1 / len(devices),
            "silence_logs": logging.WARNING,
        }
        given = {**options, "env": {**env, "DSPK_DEVICE": device}}
        return {"cls": distributed.Nanny, "options": local | defaults | given}

    return distributed.SpecCluster(
        workers={index: worker(str(device)) for index, device in enumerate(devices)},
        scheduler={"cls": distributed.Scheduler, "options": local | {"port": 0}},
        silence_logs=logging.WARNING,
    )


def _best_devices() -> list[str]:
    names = [info.name for info in find_devices() if not info.software]
    # Vulkan shows again the GPUs that CUDA and HIP do.
    for driver in ("cuda", "hip", "vulkan"):
        if found := [name for name in names if name.startswith(driver)]:
            return found
    return ["cpu"]


def _unwrap(source: Recording) -> tuple[da.Array | None, dict[str, Any]]:
    """Its samples in chunks of whole rows, unless a worker can read them itself."""
    make, (data, *_), options = source._recipe
    if make is not Recording or not isinstance(data, da.Array | np.ndarray):
        return None, {}
    if isinstance(data, np.ndarray):
        data = da.from_array(data, ("auto", -1)[: data.ndim], name=False)
    return (data[:, None] if data.ndim == 1 else data.rechunk({1: -1})), options


def _without_square_matrices(pipeline: Pipeline) -> Pipeline:
    """Real ones change no overlap, but would be parsed again for every chunk."""
    document = json.loads(pipeline.to_json())
    document["stages"] = [
        stage
        for stage in document["stages"]
        if stage["stage"] != "matrix"
        or "imaginary" in stage
        or len(stage["weights"]) != len(stage["weights"][0])
    ]
    return Pipeline.from_json(json.dumps(document))


def _overlap_is_too_long(pipeline: Pipeline, source: Recording, outputs: int) -> bool:
    """Arrays that are in memory already have nothing to gain."""
    _, (data, *_), _ = source._recipe
    if outputs == 0 or not isinstance(data, da.Array) or distributed.futures_of(data):
        return False
    first, end = pipeline.input_range(source, outputs // 2, outputs // 2 + 1)
    return (end - first) * source.channels * source.dtype.itemsize > _MOST_OVERLAP_BYTES


def _cut(bounds: list[int], first: int, end: int) -> Iterator[tuple[int, slice]]:
    """The chunks that hold rows `first` to `end`, each with its own rows of those."""
    while first < end:
        chunk = bisect.bisect_right(bounds, first) - 1
        low, high = bounds[chunk : chunk + 2]
        yield chunk, slice(first - low, min(end, high) - low)
        first = high


def _add_parts(
    graph: dict[Any, Any],
    name: str,
    data: da.Array,
    bounds: list[int],
    first: int,
    end: int,
) -> list[Any]:
    """The keys that hold rows `first` to `end` of `data`, in order.

    Part of a chunk is cut by a task of its own, so that only it need travel.
    """
    keys: list[Any] = []
    for chunk, rows in _cut(bounds, first, end):
        if rows == slice(0, data.chunks[0][chunk]):
            keys.append((data.name, chunk, 0))
        else:
            keys.append((name, chunk, rows.start, rows.stop))
            graph[keys[-1]] = (da.chunk.getitem, (data.name, chunk, 0), rows)
    return keys


# A job is one key of the graph, so a worker keeps its prepared pipeline, with
# the device's buffers, for as long as Dask keeps that key.


class _FileJob:
    def __init__(
        self, pipeline: Pipeline, source: Recording, device: str | None
    ) -> None:
        self._arguments = pipeline, source, device
        self._result: Recording | None = None
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _FileJob, self._arguments

    def run(self, start: int, stop: int) -> npt.NDArray[Any]:
        # Tasks share one result, and so what it has learnt of a slow filter.
        with self._lock:
            if self._result is None:
                pipeline, source, device = self._arguments
                self._result = pipeline(source, device=device)
        return self._result.read(start, stop)


class _Unfolding:
    """A Dask array whose chunks are computed by whoever reads them."""

    def __init__(self, data: da.Array) -> None:
        self.shape, self.dtype = data.shape, data.dtype
        self._data = data
        self._bounds = [0, *itertools.accumulate(data.chunks[0])]
        # Windows are read ahead, so two may be on either side of a chunk's end.
        self._chunk = functools.lru_cache(maxsize=2)(
            lambda index: data.blocks[index].compute(scheduler="synchronous")
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _Unfolding, (self._data,)

    def __getitem__(self, rows: slice) -> npt.NDArray[Any]:
        pieces = _cut(self._bounds, rows.start, rows.stop)
        return np.concatenate([self._chunk(chunk)[part] for chunk, part in pieces])


class _Excerpt:
    """Stands for a whole array, of which it has some rows.

    So stages see true positions: where the signal ends, and a resampler's phase.
    """

    def __init__(self, shape: tuple[int, ...], dtype: npt.DTypeLike) -> None:
        self.shape, self.dtype = shape, dtype
        self.first = 0
        self.parts: Sequence[npt.NDArray[Any]] = ()

    def __getitem__(self, rows: slice) -> npt.NDArray[Any]:
        pieces, low = [], self.first
        for part in self.parts:
            if low < rows.stop and rows.start < low + len(part):
                pieces.append(part[max(rows.start - low, 0) : rows.stop - low])
            low += len(part)
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


class _ArrayJob:
    def __init__(
        self,
        pipeline: Pipeline,
        like: Any,
        rate: float | None,
        options: dict[str, Any],
        device: str | None,
    ) -> None:
        empty = _Excerpt(like.shape, like.dtype)
        self._arguments = pipeline, empty, rate, options, device
        self._idle: list[tuple[_Excerpt, Recording]] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return _ArrayJob, self._arguments

    def run(
        self, start: int, stop: int, first: int, parts: Sequence[npt.NDArray[Any]]
    ) -> npt.NDArray[Any]:
        try:
            excerpt, result = self._idle.pop()
        except IndexError:
            pipeline, like, rate, options, device = self._arguments
            excerpt = _Excerpt(like.shape, like.dtype)
            result = pipeline(Recording(excerpt, rate, **options), device=device)
        excerpt.first, excerpt.parts = first, parts
        chunk = result.read(start, stop)
        excerpt.parts = ()
        self._idle.append((excerpt, result))
        return chunk
