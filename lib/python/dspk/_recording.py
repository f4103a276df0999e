"""Recordings of any length, read a range at a time."""

import contextlib
import operator
import os
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._call import DType
from ._exchange import from_numpy
from ._operators import without_operators

__all__ = ["Probe", "Recording", "open", "read_probe"]

PathLike: TypeAlias = str | os.PathLike[str]
Floats: TypeAlias = npt.NDArray[np.float64]
Indices: TypeAlias = npt.NDArray[np.int64]

# Read at once for an index that keeps only some of it. Less saves memory, and
# makes a pipeline compute more margins.
PIECE_BYTES = 128 << 20

_MASKED = "dspk would ignore the array's mask; pass array.filled()"


@contextlib.contextmanager
def _warnings_for_caller() -> Iterator[Callable[[str], None]]:
    messages: list[str] = []
    yield messages.append
    for message in messages:
        # Past this generator, contextlib and the public function.
        warnings.warn(message, stacklevel=4)


def _if_known(values: Sequence[Any], dtype: npt.DTypeLike) -> Any:
    return np.array(values, dtype) if values else None


@without_operators("x[:]")
class Recording:
    """A matrix of [samples, channels] that is read only where it is indexed.

    dspk.open gives one for a file, and calling a Pipeline gives one for its
    result. It can be pickled, and read by several threads at once. What is
    given for each channel is None where it is not known.
    """

    def __init__(
        self,
        data: Any,
        rate: float | None = None,
        *,
        gains: npt.ArrayLike | None = None,
        offsets: npt.ArrayLike | None = None,
        unit: str = "",
        names: Sequence[str] | None = None,
        positions: npt.ArrayLike | None = None,
        shanks: npt.ArrayLike | None = None,
        delays: npt.ArrayLike | None = None,
        sync_channels: Sequence[int] = (),
        auxiliary_channels: Sequence[int] = (),
        gaps: Sequence[tuple[int, int]] = (),
    ) -> None:
        """Wraps `data` without copying it.

        It may be anything that has a `shape` and a `dtype`, and whose
        `data[start:stop]` gives rows: a NumPy, HDF5 or Zarr array, for instance.
        A vector is one channel.
        """
        if isinstance(data, np.ma.MaskedArray):
            raise TypeError(_MASKED)
        if not hasattr(data, "shape"):
            raise TypeError(
                f"a {type(data).__name__} has no shape; pass an array, or give "
                "SpikeInterface's recording to dspk.spikeinterface.as_recording"
            )
        if len(data.shape) not in (1, 2):
            raise ValueError(
                f"a recording is [samples, channels], but 'data' is {data.shape}"
            )
        info = _native.RecordingInfo()
        info.samples, info.channels = (*data.shape, 1)[:2]
        info.dtype = _supported(data.dtype)
        info.rate, info.unit = rate, unit
        info.sync_channels = list(sync_channels)
        info.auxiliary_channels = list(auxiliary_channels)
        info.gaps = list(gaps)
        lists = {
            "gains": gains,
            "offsets": offsets,
            "names": names,
            "positions": positions,
            "shanks": shanks,
            "delays": delays,
        }
        for name, given in lists.items():
            if np.ma.is_masked(given):
                raise TypeError(f"'{name}': {_MASKED}")
            if given is not None:
                values = np.full(info.channels, given) if np.isscalar(given) else given
                setattr(info, name, np.asarray(values).tolist())
        info.files = _files_behind(data)

        # Pipelines read ahead on several threads, which only NumPy is known to bear.
        lock = (
            contextlib.nullcontext()
            if isinstance(data, np.ndarray)
            else threading.Lock()
        )

        def fill(first: int, block: _native.Array) -> None:
            with lock:
                rows = np.asanyarray(data[first : first + len(block)])
            # Some sources, such as netCDF's, give a mask only when they are read.
            if np.ma.is_masked(rows):
                raise TypeError(_MASKED)
            block.numpy()[...] = np.asarray(rows).reshape(block.shape)

        options = lists | {
            "unit": unit,
            "sync_channels": sync_channels,
            "auxiliary_channels": auxiliary_channels,
            "gaps": gaps,
        }
        self._adopt(
            _native.callback_reader(info, fill), Recording, (data, rate), options
        )
        self._fill = fill

    def _adopt(
        self,
        reader: Any,
        make: Callable[..., "Recording"],
        arguments: tuple[Any, ...],
        options: dict[str, Any],
    ) -> "Recording":
        """A copy is make(*arguments, **options), which `reader` may rely on."""
        self._reader = reader
        self._info = reader.info()
        self._recipe = (make, arguments, options)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _remake, self._recipe

    @property
    def shape(self) -> tuple[int, int]:
        return self.samples, self.channels

    @property
    def ndim(self) -> int:
        return 2

    @property
    def samples(self) -> int:
        return int(self._info.samples)

    @property
    def channels(self) -> int:
        """All columns, sync channels included."""
        return int(self._info.channels)

    @property
    def dtype(self) -> DType:
        """As stored."""
        dtype: DType = self._info.dtype
        return dtype

    @property
    def rate(self) -> float | None:
        """In Hz."""
        rate: float | None = self._info.rate
        return rate

    @property
    def format(self) -> str:
        """One of spikeglx, openephys, audio, npy, csv and raw; or empty."""
        return str(self._info.format)

    @property
    def gains(self) -> Floats | None:
        """A channel's value in `unit` is stored * gain + offset."""
        gains: Floats | None = _if_known(self._info.gains, np.float64)
        return gains

    @property
    def offsets(self) -> Floats | None:
        offsets: Floats | None = _if_known(self._info.offsets, np.float64)
        return offsets

    @property
    def unit(self) -> str:
        """Of the signal: "uV", "full scale" for audio, a sensor's own, or empty."""
        return str(self._info.unit)

    @property
    def units(self) -> list[str] | None:
        """Each channel's unit, where `unit` does not hold for all."""
        return self._info.units or None

    @property
    def names(self) -> list[str] | None:
        return self._info.names or None

    @property
    def positions(self) -> Floats | None:
        """[channels, 2] in micrometres; NaN for a channel off the probe."""
        positions: Floats | None = _if_known(self._info.positions, np.float64)
        return positions

    @property
    def shanks(self) -> Indices | None:
        """From 0; -1 for a channel off the probe."""
        shanks: Indices | None = _if_known(self._info.shanks, np.int64)
        return shanks

    @property
    def delays(self) -> Floats | None:
        """How long after its row's time each channel was sampled, in samples."""
        delays: Floats | None = _if_known(self._info.delays, np.float64)
        return delays

    @property
    def sync_channels(self) -> list[int]:
        """Digital words, which pipelines leave out."""
        return list(self._info.sync_channels)

    @property
    def auxiliary_channels(self) -> list[int]:
        """Other columns that are not signal, which pipelines leave out too."""
        return list(self._info.auxiliary_channels)

    @property
    def gaps(self) -> list[tuple[int, int]]:
        """Where the recorder lost samples: the row after each gap, and how many."""
        return list(self._info.gaps)

    def read(
        self,
        start: int = 0,
        stop: int | None = None,
        *,
        out: npt.NDArray[Any] | None = None,
    ) -> npt.NDArray[Any]:
        """Samples `start` to `stop`, which must lie within the recording."""
        stop = self.samples if stop is None else stop
        if not 0 <= start <= stop <= self.samples:
            raise IndexError(
                f"samples {start} to {stop} are not among "
                f"the recording's {self.samples}"
            )
        shape = (stop - start, self.channels)
        if out is None:
            out = np.empty(shape, self.dtype)
        elif isinstance(out, np.ma.MaskedArray):
            raise TypeError(f"'out': {_MASKED}")
        elif out.shape != shape:
            raise ValueError(f"'out' has shape {out.shape}, but must have {shape}")
        self._reader.read(start, from_numpy(out, written=True))
        return out

    def save(
        self,
        path: PathLike,
        *,
        dtype: npt.DTypeLike | None = None,
        scale: bool | None = None,
        clip: bool = False,
        round: bool = False,
        multiply: float = 1,
        progress: Callable[[int, int], object] | None = None,
    ) -> None:
        """Writes .npy, .wav, .csv, .tsv, or raw .bin, .dat or .raw, in flat memory.

        The file appears only once it is complete, and never replaces the input.
        What its format cannot hold goes into PATH.dspk.json, which `open` reads.

        scale     whether gains are applied; by default only audio's are
        clip      whether values beyond `dtype` are a warning, not an error
        round     whether to round to `dtype` even where that ruins a channel
        multiply  a factor for all but sync channels, which the saved gains undo
        progress  called with the samples done, and their total
        """
        stored = None if dtype is None else _supported(dtype)
        with _warnings_for_caller() as warn:
            self._reader.save(
                path, stored, scale, clip, round, multiply, progress, warn
            )

    def __len__(self) -> int:
        return self.samples

    def __getitem__(self, key: Any) -> Any:
        """An index or slice of samples, then any NumPy index of channels."""
        rows, *columns = key if isinstance(key, tuple) and key else (key,)
        if rows is Ellipsis:
            return self.read()[key]
        if not isinstance(rows, slice):
            row = range(self.samples)[operator.index(rows)]
            return self.read(row, row + 1)[(0, *columns)]
        wanted = range(self.samples)[rows]
        if wanted.step == 1 and all(_takes_all(each) for each in columns):
            return self._take(wanted, columns)
        # What is not wanted is dropped piece by piece.
        stride = abs(wanted.step) * max(self.channels, 1) * self.dtype.itemsize
        count = max(PIECE_BYTES // stride, 1)
        starts = range(0, max(len(wanted), 1), count)
        return np.concatenate(
            [self._take(wanted[i : i + count], columns).copy() for i in starts]
        )

    def _take(self, rows: range, columns: list[Any]) -> Any:
        low, high = sorted((rows[0], rows[-1])) if rows else (0, -1)
        return self.read(low, high + 1)[(slice(None, None, rows.step), *columns)]

    def __array__(
        self, dtype: npt.DTypeLike | None = None, copy: bool | None = None
    ) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("a recording cannot become an array without a copy")
        return np.asarray(self.read(), dtype)

    def __repr__(self) -> str:
        rate = "" if self.rate is None else f" at {self.rate:g} Hz"
        return f"<dspk.Recording: {self.dtype} {self.shape}{rate}>"


def _files_behind(data: Any) -> list[PathLike]:
    """The files that `data` is read from, which saving must not replace."""
    if isinstance(data, Recording):
        return list(data._info.files)
    while isinstance(data, np.ndarray):
        if isinstance(data, np.memmap) and data.filename:
            return [data.filename]
        data = data.base
    return []


def _takes_all(index: Any) -> bool:
    return index is Ellipsis or (isinstance(index, slice) and index == slice(None))


def _supported(dtype: npt.DTypeLike) -> DType:
    native: DType = np.dtype(dtype).newbyteorder("=")
    if native.char not in "bBhHiIlLqQfdFD":
        raise TypeError(f"a recording cannot hold {native}")
    return native


def _remake(
    make: Callable[..., Recording], arguments: tuple[Any, ...], options: dict[str, Any]
) -> Recording:
    return make(*arguments, **options)


def open(
    path: PathLike,
    *,
    rate: float | None = None,
    probe: PathLike | None = None,
    gain_uv: float | None = None,
    stream: str | None = None,
    channels: int | None = None,
    dtype: npt.DTypeLike | None = None,
    header_bytes: int = 0,
    axis: int = 0,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> Recording:
    """Opens SpikeGLX, Open Ephys binary, WAV, npy, CSV, TSV or raw binary.

    The options say what the file does not. One that does not apply is an error.

    rate       in Hz; replaces the file's own
    probe      a .json, .mat or .prb file; replaces the file's own geometry
    gain_uv    microvolts a count
    stream     part of a stream's name, if a folder holds several
    channels, dtype, header_bytes   for raw binary that dspk did not write
    axis       1 if a npy or raw file is [channels, samples]
    delimiter, decimal, header      for a table in which these are ambiguous
    """
    if dtype is not None and not np.dtype(dtype).isnative:
        raise NotImplementedError("raw binary must be little-endian")
    given = {
        "rate": rate,
        "probe": None if probe is None else Path(probe).absolute(),
        "gain_uv": gain_uv,
        "stream": stream,
        "channels": channels,
        "dtype": None if dtype is None else _supported(dtype),
        "header_bytes": header_bytes,
        "axis": axis,
        "delimiter": delimiter,
        "decimal": decimal,
        "header": header,
    }
    options = _native.OpenOptions()
    for name, value in given.items():
        if value is not None:
            setattr(options, name, value)
    # Raises FileNotFoundError and its kin, as callers expect.
    os.stat(path)
    with _warnings_for_caller() as warn:
        reader = _native.open_recording(path, options, warn)
    recording = Recording.__new__(Recording)
    return recording._adopt(reader, open, (Path(path).absolute(),), given)


@dataclass(frozen=True, eq=False)
class Probe:
    """The connected contacts of an electrode array, in the file's order."""

    channels: Indices
    """The recording's column for each contact, from 0."""
    positions: Floats
    """[contacts, 2] in micrometres."""
    shanks: Indices
    wired: bool
    """False if the file gives no wiring, so that contact i is channel i."""


def read_probe(path: PathLike) -> Probe:
    """Reads probeinterface's or Kilosort's .json, a MATLAB .mat, or a .prb file.

    A .prb file is evaluated within bounds, and never executed.
    """
    rows, wired = _native.read_probe(path)
    table = np.array(rows, np.float64)
    channels, shanks = table[:, 0].astype(np.int64), table[:, 3].astype(np.int64)
    return Probe(channels, table[:, 1:3].copy(), shanks, wired)
