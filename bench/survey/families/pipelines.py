"""A chain of filters, through each of the interfaces that run one."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.signal

import dspk
from dspk import _native
from row import Array, Peer, cupy

from ..case import Case, generates
from ..draw import REALS, Draw
from ..libraries import CUPY, SCIPY, Library, both
from ..operand import Operand
from .iir import LEAST_SAMPLES, TOLERANCE

RATE = 30000


class Chain:
    """A band-pass of a recording's [samples, channels]."""

    def __init__(self, draw: Draw, causal: bool) -> None:
        x = draw.signal(REALS, ndims=[2], least=LEAST_SAMPLES)
        self.x: Operand = replace(x, shape=(x.length, x.size // x.length), axis=0)
        low = draw.between(max(8 * RATE // x.length, 1), 2000)
        self.band, self.causal = (low, draw.between(2 * low, 12000)), causal
        self.sos = scipy.signal.butter(5, self.band, "bandpass", fs=RATE, output="sos")
        phase: Any = "causal" if causal else "zero"
        self.pipeline = dspk.Pipeline().bandpass(*self.band, phase=phase)

    def by(self, library: Library, x: Any) -> Any:
        function = library.signal.sosfilt if self.causal else library.signal.sosfiltfilt
        return function(library.xp.asarray(self.sos), x, axis=0)

    def case(self, call: Any, peers: list[Peer], on_host: bool) -> Case:
        return Case(
            text=f"{self.x}, {self.band[0]} to {self.band[1]} Hz",
            inputs=[replace(self.x, on_host=on_host)],
            call=call,
            reference=lambda x: self.by(SCIPY, x),
            peers=peers,
            channels=[1],
            double_tolerance=TOLERANCE,
        )

    def peers_from_host(self, read: Any, write: Any) -> list[Peer]:
        """They pay for the trips to the device, as dspk does."""
        return [
            Peer(
                "numpy", "SciPy sosfiltfilt", lambda x: write(self.by(SCIPY, read(x)))
            ),
            Peer(
                "cupy",
                "CuPy sosfiltfilt",
                lambda x: write(self.by(CUPY, cupy.asarray(read(x))).get()),
                lambda x: [x.get()],
            ),
        ]


@generates("signal", "Pipeline")
def pipeline(draw: Draw, name: str) -> Case:
    chain = Chain(draw, causal=False)
    peers = chain.peers_from_host(np.asarray, np.asarray)
    return chain.case(lambda x: chain.pipeline(dspk.Recording(x, RATE))[:], peers, True)


@generates("signal", "LivePipeline")
def live_pipeline(draw: Draw, name: str) -> Case:
    chain = Chain(draw, causal=True)
    like = dspk.Recording(np.empty((0, chain.x.shape[1]), chain.x.dtype), RATE)
    peers = both("sosfilt", chain.by)
    return chain.case(lambda x: chain.pipeline.live(like).push(x), peers, False)


@generates("signal", "command.process")
def process_command(draw: Draw, name: str) -> Case:
    """From file to file. The command is C++ alone, and runs in this process."""
    chain, folder = Chain(draw, causal=False), tempfile.TemporaryDirectory()

    def path(file: str) -> Path:
        return Path(folder.name, file)

    def write(y: Array) -> Any:
        np.save(path("peer.npy"), y)
        return np.load(path("peer.npy"), "r")

    def run(x: Array) -> Any:
        words: list[Any] = ["process", path("x.npy"), "-o", path("y.npy"), "--quiet"]
        words += ["--rate", str(RATE), "--bandpass", "{},{}".format(*chain.band)]
        if status := _native.run_command_line([*map(os.fsencode, words)]):
            raise RuntimeError(f"the command ended with status {status}")
        return np.load(path("y.npy"), "r")

    np.save(path("x.npy"), chain.x.layout.view_of(chain.x.store()))
    peers = chain.peers_from_host(lambda x: np.load(path("x.npy")), write)
    return chain.case(run, peers, on_host=True)
