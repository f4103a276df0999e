"""Chains of filters over recordings of any length, or over live blocks."""

import json
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._call import ArrayLike, Call
from ._devices import choose_stream
from ._recording import PathLike, Recording
from ._sources import to_recording

__all__ = ["LivePipeline", "Pipeline"]

Phase: TypeAlias = Literal["zero", "causal", "causal_steady"]
Ends: TypeAlias = Literal["nearest", "zero"]
Part: TypeAlias = Literal["magnitude", "power", "real", "imaginary", "both"]
Family: TypeAlias = Literal["butterworth", "bessel", "chebyshev"]

MEMORY: int = _native.PIPELINE_MEMORY


def _to_json(document: dict[str, Any]) -> str:
    def plain(value: Any) -> Any:
        if np.ma.is_masked(value):
            raise TypeError("dspk would ignore the array's mask; pass array.filled()")
        if np.iscomplexobj(value):
            raise TypeError(
                "only the taps of fir and a matrix's weights may be complex"
            )
        return np.asarray(value).tolist()

    return json.dumps(document, default=plain, allow_nan=False)


def _in_parts(name: str, values: npt.ArrayLike) -> dict[str, Any]:
    """A file has complex numbers as two lists."""
    if not np.iscomplexobj(values):
        return {name: values}
    return {name: np.real(values), "imaginary": np.imag(values)}


class Pipeline:
    """A chain of stages. Each method returns a longer one, and leaves this alone.

        pipeline = dspk.Pipeline().bandpass(300, 6000).reference("median").whiten()
        result = pipeline(dspk.open("run.ap.bin"), device="cuda")
        result[30_000:60_000]
        result.save("clean.npy")

    It gives what its stages would give on the whole signal at once, to 1e-4 of
    each channel's peak, whichever range is read. It is plain data, and can be
    pickled. A NaN or infinity in its input is an error, unless it begins with
    bridge(). Samples may be complex, except for a median, a minimum or a maximum.

    A recursive filter's `phase` is "zero" as sosfiltfilt, "causal" as sosfilt,
    or "causal_steady" to start as if the first sample had always been there.
    """

    def __init__(
        self,
        stages: Sequence[dict[str, Any]] = (),
        *,
        channels: Sequence[int] | None = None,
        apply_gains: bool = True,
        dtype: npt.DTypeLike | None = None,
    ) -> None:
        """Begins with `stages`, as a pipeline file lists them.

        channels     the input's columns to take; by default its signal channels
        apply_gains  whether the input's gains and offsets are applied first
        dtype        of the result: float32, or by default float64 for 64-bit input;
                     a complex result has parts of that type
        """
        if channels is not None and len(channels) == 0:
            raise ValueError("'channels' is empty")
        document = {
            "format": "dspk-pipeline",
            "version": 1,
            "channels": [] if channels is None else channels,
            "apply_gains": apply_gains,
            "dtype": None if dtype is None else np.dtype(dtype).name,
            "stages": stages,
        }
        self._json: str = _native.check_pipeline(_to_json(document))

    @classmethod
    def from_json(cls, text: str) -> "Pipeline":
        return cls._of(_native.check_pipeline(text))

    @classmethod
    def load(cls, path: PathLike) -> "Pipeline":
        return cls._of(_native.load_pipeline(path))

    @classmethod
    def _of(cls, checked: str) -> "Pipeline":
        pipeline = cls.__new__(cls)
        pipeline._json = checked
        return pipeline

    def to_json(self) -> str:
        return self._json

    def save(self, path: PathLike) -> None:
        """Writes the file that load() and `dspk process --pipeline` read."""
        _native.save_pipeline(self._json, path)

    @property
    def stages(self) -> list[dict[str, Any]]:
        """A copy of them, with every default filled in."""
        return list(json.loads(self._json)["stages"])

    def _then(self, stage: str, **settings: Any) -> "Pipeline":
        document = json.loads(self._json)
        given = {name: value for name, value in settings.items() if value is not None}
        document["stages"].append({"stage": stage, **given})
        return self.from_json(_to_json(document))

    def bridge(self, limit: int = 10000) -> "Pipeline":
        """Fills each run of NaN or infinite samples with a straight line.

        It must be the first stage. A gap of more than `limit` samples is an error.
        """
        return self._then("bridge", limit=limit)

    def filter(
        self,
        band: Literal["lowpass", "highpass", "bandpass", "bandstop"],
        edges: float | Sequence[float],
        *,
        order: int = 5,
        phase: Phase = "zero",
        family: Family = "butterworth",
        ripple: float | None = None,
    ) -> "Pipeline":
        """A recursive filter with `edges` in Hz. Chebyshev's `ripple` is in dB."""
        return self._then(
            "filter",
            band=band,
            edges=np.atleast_1d(edges),
            order=order,
            phase=phase,
            family=family,
            ripple=ripple,
        )

    def bandpass(
        self, low: float, high: float, *, order: int = 5, phase: Phase = "zero"
    ) -> "Pipeline":
        """A Butterworth filter, in Hz."""
        return self.filter("bandpass", [low, high], order=order, phase=phase)

    def bandstop(
        self, low: float, high: float, *, order: int = 5, phase: Phase = "zero"
    ) -> "Pipeline":
        """A Butterworth filter, in Hz."""
        return self.filter("bandstop", [low, high], order=order, phase=phase)

    def highpass(
        self, edge: float, *, order: int = 5, phase: Phase = "zero"
    ) -> "Pipeline":
        """A Butterworth filter, in Hz."""
        return self.filter("highpass", edge, order=order, phase=phase)

    def lowpass(
        self, edge: float, *, order: int = 5, phase: Phase = "zero"
    ) -> "Pipeline":
        """A Butterworth filter, in Hz."""
        return self.filter("lowpass", edge, order=order, phase=phase)

    def notch(
        self, frequency: float, quality: float = 30, *, phase: Phase = "zero"
    ) -> "Pipeline":
        """Removes a band of `frequency` / `quality` Hz."""
        return self._then("notch", frequency=frequency, quality=quality, phase=phase)

    def sos(self, sections: npt.ArrayLike, *, phase: Phase = "zero") -> "Pipeline":
        """A recursive filter in SciPy's second-order sections."""
        return self._then("sos", sections=np.atleast_2d(sections), phase=phase)

    def fir(
        self, taps: npt.ArrayLike, *, causal: bool = False, ends: Ends | None = None
    ) -> "Pipeline":
        """A convolution that keeps the length: centred, or as lfilter.

        `ends` is what lies beyond the signal: by default its "nearest" sample, but
        for a causal filter "zero".
        """
        return self._then("fir", **_in_parts("taps", taps), causal=causal, ends=ends)

    def align(self, delays: npt.ArrayLike | None = None) -> "Pipeline":
        """Undoes each channel's sampling delay: by default, the recording's own."""
        return self._then("align", delays=delays)

    def reference(
        self,
        statistic: Literal["average", "median", "lower_median"] = "median",
        *,
        groups: npt.ArrayLike | None = None,
        by_shank: bool = False,
    ) -> "Pipeline":
        """Subtracts a statistic across channels. `groups` has a label for each."""
        return self._then(
            "reference", statistic=statistic, groups=groups, by_shank=by_shank
        )

    def whiten(
        self,
        neighbors: int | None = None,
        *,
        epsilon: float = 0,
        windows: int = 20,
        window_samples: int = 10000,
    ) -> "Pipeline":
        """Decorrelates all channels, or each among its nearest `neighbors`.

        It is fitted to evenly spaced `windows` of its input. `epsilon` is added to
        the covariance's eigenvalues; at 0, a direction without variance stays zero.
        """
        return self._then(
            "whiten",
            neighbors=neighbors,
            epsilon=epsilon,
            windows=windows,
            window_samples=window_samples,
        )

    def matrix(self, weights: npt.ArrayLike) -> "Pipeline":
        """Makes a channel from each row of `weights`: x @ weights.T."""
        return self._then("matrix", **_in_parts("weights", weights))

    def resample(
        self,
        rate: float | None = None,
        *,
        up: int | None = None,
        down: int | None = None,
        ends: Ends = "nearest",
    ) -> "Pipeline":
        """Resamples to within 0.01% of `rate` Hz, or by `up` / `down`.

        The filter is resample_poly's, and a constant stays constant up to the ends.
        With `ends="zero"`, the result is exactly that of resample_poly.
        """
        if (rate is None) == (up is None and down is None):
            raise ValueError("give either 'rate', or 'up' and 'down'")
        if rate is None:
            up, down = 1 if up is None else up, 1 if down is None else down
        return self._then("resample", rate=rate, up=up, down=down, ends=ends)

    def moving(
        self, statistic: Literal["mean", "rms", "min", "max", "median"], window: int
    ) -> "Pipeline":
        """A statistic of the `window` samples around each, repeating the ends."""
        return self._then("moving", statistic=statistic, window=window)

    def scale(self, factor: float) -> "Pipeline":
        return self._then("scale", factor=factor)

    def to_complex(self, zero: float = 0) -> "Pipeline":
        """Makes a complex channel of each two, I and then Q, each less `zero`."""
        return self._then("to_complex", zero=zero)

    def to_real(self, part: Part = "magnitude") -> "Pipeline":
        """The "power" is the magnitude's square, and "both" parts are two channels."""
        return self._then("to_real", part=part)

    def fit(
        self, recording: Any, *, device: str | None = None, memory: int = MEMORY
    ) -> "Pipeline":
        """This pipeline with a matrix in place of each whitening stage."""
        source = to_recording(recording)
        stream = choose_stream(device)
        return self._of(
            _native.fit_pipeline(stream, self._json, source._reader, memory)
        )

    def __call__(
        self,
        recording: Any,
        *,
        device: str | None = None,
        window: int | None = None,
        memory: int = MEMORY,
    ) -> Recording:
        """The result on a Recording or an array, which is computed as it is read.

        Whitening is fitted now, and a pickled result keeps that fit. `window` is
        the number of samples that are read and uploaded at once. `memory` is about
        the bytes that zero-phase filters may take in each read; one whose margin
        does not fit has its input computed twice instead.
        """
        source = to_recording(recording)
        needs_fit = '"stage":"whiten"' in self._json
        fitted = self.fit(source, device=device, memory=memory) if needs_fit else self
        reader = _native.apply_pipeline(
            choose_stream(device), fitted._json, source._reader, window, memory
        )
        options = {"device": device, "window": window, "memory": memory}
        return Recording.__new__(Recording)._adopt(reader, fitted, (source,), options)

    def input_range(
        self, recording: Any, start: int, stop: int, *, memory: int = MEMORY
    ) -> tuple[int, int]:
        """The samples that may be read to compute `start` to `stop` of the result."""
        info = to_recording(recording)._info
        first, end = _native.pipeline_input_range(self._json, info, start, stop, memory)
        return first, end

    def live(self, like: Recording, *, device: str | None = None) -> "LivePipeline":
        """Starts a run over blocks with the type, channels and rate of `like`.

        `like` needs no samples: dspk.Recording(np.empty((0, 64), "int16"), 30_000).
        Whitening must have been fitted.
        """
        return LivePipeline(self, to_recording(like), device)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pipeline) and self._json == other._json

    def __hash__(self) -> int:
        return hash(self._json)

    def __repr__(self) -> str:
        names = ", ".join(stage.get("band", stage["stage"]) for stage in self.stages)
        return f"<dspk.Pipeline: {names or 'no stages'}>"


class LivePipeline:
    """One run of a pipeline over a signal that arrives in blocks."""

    def __init__(self, pipeline: Pipeline, like: Recording, device: str | None) -> None:
        self._stream = choose_stream(device)
        self._live = _native.Live(self._stream, pipeline.to_json(), like._info)
        self._call = Call(self._stream.device)

    @property
    def rate(self) -> float | None:
        """Of the result, in Hz."""
        rate: float | None = self._live.info().rate
        return rate

    def push(self, block: ArrayLike) -> Any:
        """Takes [samples, channels], and returns the next samples of the result.

        They are fewer, or none, while a stage waits for what comes later.
        """
        call = Call(self._stream.device, block)
        # The state lives on one stream, whichever the block came from.
        call.stream = self._stream
        (data,) = call.arrays
        result = call.result(self._live.push(call.place(data)))
        self._call = call
        return result

    def finish(self) -> Any:
        """Ends the signal, and returns the rest, as the kind of the last block."""
        return self._call.result(self._live.finish())
