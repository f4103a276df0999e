"""A pipeline as a SpikeInterface preprocessor, and the sorter "dspk".

It needs `dspk[spikeinterface]`.
"""

import functools
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native, spikes
from ._devices import set_thread_limit, thread_limit
from ._pipeline import Pipeline
from ._recording import Probe, Recording, open

try:
    import threadpoolctl
    from spikeinterface.core import BaseRecording, BaseRecordingSegment, BaseSorting
    from spikeinterface.extractors import read_phy
    from spikeinterface.preprocessing.basepreprocessor import (
        BasePreprocessor,
        BasePreprocessorSegment,
    )
    from spikeinterface.sorters import BaseSorter, sorterlist
except ModuleNotFoundError as error:
    error.add_note("dspk.spikeinterface needs the extra dspk[spikeinterface]")
    raise

__all__ = ["DspkSorter", "PipelineRecording", "as_recording", "preprocess"]

_FILTERS = {"filter", "notch", "sos", "fir"}
# Properties that hold for the input's samples only.
_OUTDATED = {
    "gain_to_uV",
    "offset_to_uV",
    "gain_to_physical_unit",
    "offset_to_physical_unit",
    "physical_unit",
    "inter_sample_shift",
}


def preprocess(
    recording: BaseRecording, pipeline: Pipeline, *, device: str | None = None
) -> "PipelineRecording":
    """The pipeline's result on each segment, which is computed as it is read.

    Whitening is fitted now, on the CPU, to the longest segment. Copies and
    worker processes keep that fit. `device` is opened by the first read.
    """
    return PipelineRecording(recording, pipeline, device)


def as_recording(
    recording: BaseRecording, segment_index: int | None = None
) -> Recording:
    """One segment, with its gains, geometry and delays. No sample is read."""
    segment = _Traces(recording, recording._check_segment_index(segment_index))
    names = [str(name) for name in recording.channel_ids]
    rate = recording.sampling_frequency
    return Recording(segment, rate, names=names, **_describe_channels(recording))


class PipelineRecording(BasePreprocessor):
    """What preprocess() returns. SpikeInterface's files name this class."""

    def __init__(
        self,
        recording: BaseRecording,
        pipeline: Pipeline | str,
        device: str | None = None,
        channel_info: dict[str, Any] | None = None,
    ) -> None:
        """A copy is given `pipeline` as JSON, and the original's `channel_info`.

        SpikeInterface drops most of a recording's properties when it copies it.
        """
        if not isinstance(recording, BaseRecording):
            raise TypeError(
                f"'recording' must be SpikeInterface's, not {type(recording).__name__}"
            )
        if isinstance(pipeline, str):
            pipeline = Pipeline.from_json(pipeline)
        if channel_info is None:
            channel_info = _describe_channels(recording)
        # The result's names then say which of these channels it still has.
        columns = [str(column) for column in range(recording.get_num_channels())]
        rate = recording.sampling_frequency
        sources = [
            Recording(_Traces(recording, index), rate, names=columns, **channel_info)
            for index in range(recording.get_num_segments())
        ]
        # A process that has opened no GPU may still fork workers that do.
        fitted = pipeline.fit(max(sources, key=len), device="cpu")
        results = [fitted(source, device="cpu") for source in sources]

        self._describe_as(results[0], recording)
        if any(stage["stage"] in _FILTERS for stage in pipeline.stages):
            self.annotate(is_filtered=True)
        if (device or os.environ.get("DSPK_DEVICE") or "cpu") != "cpu":
            self._preferred_mp_context = "spawn"
        for parent, source, result in zip(
            recording._recording_segments, sources, results, strict=True
        ):
            segment = _Segment(parent, fitted, source, result, device)
            self.add_recording_segment(segment)
        self.extra_requirements.append("dspk")
        self._kwargs = {
            "recording": recording,
            "pipeline": fitted.to_json(),
            "device": None if device is None else str(device),
            "channel_info": channel_info,
        }

    @property
    def pipeline(self) -> Pipeline:
        """As fitted: with a matrix in place of each whitening stage."""
        return Pipeline.from_json(self._kwargs["pipeline"])

    def _describe_as(self, result: Recording, parent: BaseRecording) -> None:
        kept = [int(name) for name in result.names or ()]
        if len(set(kept)) != result.channels:
            # They are not the probe's channels, so none of its properties hold.
            ids = [str(channel) for channel in range(result.channels)]
            BaseRecording.__init__(self, result.rate, ids, result.dtype)
            self.annotate(is_filtered=parent.is_filtered())
            self._preferred_mp_context = parent.get_preferred_mp_context()
        elif kept == list(range(parent.get_num_channels())):
            super().__init__(parent, result.rate, dtype=result.dtype)
        else:
            # This also rewires the probe.
            chosen = parent.select_channels(parent.channel_ids[kept])
            super().__init__(chosen, result.rate, dtype=result.dtype)
        self._parent = parent

        for name in _OUTDATED.intersection(self.get_property_keys()):
            self.delete_property(name)
        if result.unit == "uV":
            self.set_channel_gains(1.0)
            self.set_channel_offsets(0.0)
        if result.delays is not None:
            self.set_property("inter_sample_shift", result.delays)


class _Segment(BasePreprocessorSegment):
    def __init__(
        self,
        parent: BaseRecordingSegment,
        pipeline: Pipeline,
        source: Recording,
        like: Recording,
        device: str | None,
    ) -> None:
        super().__init__(parent)
        self._start = functools.partial(pipeline, source, device=device)
        self._samples = like.samples
        if source.rate and like.rate and source.rate != like.rate:
            self.sampling_frequency = like.rate
            if parent.time_vector is not None:
                # Counting from the sample before keeps clear of the clock's gaps.
                places = np.arange(like.samples) * source.rate / like.rate
                before = np.floor(places + 1e-6).astype(np.int64)
                times = np.asarray(parent.time_vector)[before]
                self.time_vector = times + (places - before) / source.rate

    @functools.cached_property
    def _result(self) -> Recording:
        return self._start()

    def get_num_samples(self) -> int:
        return self._samples

    def get_traces(
        self, start_frame: int | None, end_frame: int | None, channel_indices: Any
    ) -> Any:
        columns = slice(None) if channel_indices is None else channel_indices
        return self._result[start_frame:end_frame, columns]


class _Traces:
    """A segment as the array that a Recording wraps."""

    def __init__(self, recording: BaseRecording, segment: int) -> None:
        self.recording, self.segment = recording, segment
        self.shape = recording.get_num_samples(segment), recording.get_num_channels()
        self.dtype = np.dtype(recording.get_dtype())

    def __getitem__(self, rows: slice) -> Any:
        return self.recording.get_traces(self.segment, rows.start, rows.stop)


def _describe_channels(recording: BaseRecording) -> dict[str, Any]:
    """The options of a Recording, as JSON can hold them."""
    known: dict[str, npt.ArrayLike] = {}
    if (gains := recording.get_channel_gains()) is not None:
        known |= {"gains": gains, "unit": "uV"}
        if (offsets := recording.get_channel_offsets()) is not None:
            known["offsets"] = offsets
    if recording.has_channel_location():
        known["positions"] = recording.get_channel_locations()
    if (shanks := _shanks(recording)) is not None:
        known["shanks"] = shanks
    if (delays := recording.get_property("inter_sample_shift")) is not None:
        known["delays"] = delays
    return {name: np.asarray(value).tolist() for name, value in known.items()}


def _shanks(recording: BaseRecording) -> list[int] | None:
    """Numbers the probes' shanks, or without a probe the channel groups."""
    if (contacts := recording.get_property("contact_vector")) is not None:
        # A probe with one shank need not name it.
        fields = {"probe_index", "shank_ids"}.intersection(contacts.dtype.names)
        labels = contacts[sorted(fields)].tolist()
    elif (labels := recording.get_channel_groups()) is None:
        return None
    numbers: dict[Any, int] = {}
    return [numbers.setdefault(label, len(numbers)) for label in labels]


class DspkSorter(BaseSorter):
    """dspk.spikes.sort, which run_sorter("dspk", ...) finds after this import."""

    sorter_name = "dspk"
    sorter_description = "Kilosort4's method on any CPU or GPU"
    requires_locations = True
    gpu_capability = "nvidia-optional"

    @classmethod
    def is_installed(cls) -> bool:
        return True

    @classmethod
    def get_sorter_version(cls) -> str:
        return _native.__version__

    @classmethod
    def _dynamic_params(cls) -> tuple[dict[str, Any], dict[str, str]]:
        return (
            spikes.default_parameters() | {"device": None},
            _native.sorter_help() | {"device": "cpu, cuda, hip or vulkan"},
        )

    @classmethod
    def _check_apply_filter_in_params(cls, params: dict[str, Any]) -> bool:
        return True

    @classmethod
    def _setup_recording(
        cls,
        recording: BaseRecording,
        sorter_output_folder: Path,
        params: dict[str, Any],
        verbose: bool,
    ) -> None:
        """The samples are read where they are, so there is nothing to copy."""

    @classmethod
    def _run_from_folder(
        cls, sorter_output_folder: Path, params: dict[str, Any], verbose: bool
    ) -> None:
        recording = cls.load_recording_from_folder(sorter_output_folder.parent)
        order = np.arange(recording.get_num_channels())
        shanks = np.array(_shanks(recording) or np.zeros_like(order))
        announce = functools.cache(lambda stage: print(f"dspk: {stage}"))
        spikes.sort(
            _open_binary(recording) or as_recording(recording),
            sorter_output_folder,
            probe=Probe(order, recording.get_channel_locations(), shanks, wired=True),
            progress=(lambda stage, *_: announce(stage)) if verbose else None,
            **params,
        )

    @classmethod
    def _get_result_from_folder(cls, sorter_output_folder: Path) -> BaseSorting:
        return read_phy(sorter_output_folder)


sorterlist.sorter_dict[DspkSorter.sorter_name] = DspkSorter


def _open_binary(recording: BaseRecording) -> Recording | None:
    """The recording's file of rows, if it is one. Phy can then show its samples."""
    if not recording.binary_compatible_with(time_axis=0, file_paths_length=1):
        return None
    file = recording.get_binary_description()
    if not np.dtype(file["dtype"]).isnative:
        return None
    return open(
        file["file_paths"][0],
        rate=recording.sampling_frequency,
        channels=file["num_channels"],
        dtype=file["dtype"],
        header_bytes=file["file_offset"],
    )


class _ThreadLimit(threadpoolctl.LibController):
    """Makes dspk keep to `max_threads_per_worker`, as BLAS does."""

    user_api = internal_api = "dspk"
    filename_prefixes = (os.path.basename(_native.__file__).lower(),)

    def get_num_threads(self) -> int:
        return thread_limit()

    def set_num_threads(self, num_threads: int) -> None:
        # Threads share one pool anyway, and would restore one another's limits.
        if threading.current_thread() is threading.main_thread():
            set_thread_limit(num_threads)

    def get_version(self) -> str:
        return _native.__version__


threadpoolctl.register(_ThreadLimit)
