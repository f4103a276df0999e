"""The languages that a kernel's author would pick instead of dspk, as peers.

Each takes a kernel's name, its output's shape, and its arguments beside the row's
inputs. Compiling and tuning are not timed.
"""

from pathlib import Path
from typing import Any

from row import Lazy, Peer
from source import Source

halide_kernels: Any = Lazy("authors.halide_kernels")
triton_kernels: Any = Lazy("authors.triton_kernels")


def halide(name: str, shape: tuple[int, int], *constants: int) -> Peer:
    def prepare(*inputs: Any) -> list[Any]:
        return [halide_kernels.fastest(name, shape, inputs, constants)]

    source = Source(Path(__file__).with_name("halide_kernels.py"), (name,))
    return Peer("numpy", "Halide", lambda work: work(), prepare, source)


def triton(name: str, shape: tuple[int, int], *constants: int) -> Peer:
    def prepare(*inputs: Any) -> list[Any]:
        return [triton_kernels.launcher(name, shape, inputs, constants)]

    source = Source(Path(__file__).with_name("triton_kernels.py"), (name,))
    return Peer("torch", "Triton", lambda work: work(), prepare, source)
