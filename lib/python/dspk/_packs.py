"""Compiling and running an author's own kernels."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from . import _compiler, _native
from ._compiler import CompileError
from ._devices import devices

__all__ = ["CompileError", "Kernel", "Pack", "compile", "load"]


class Kernel:
    """A compiled kernel. Its repr is its signature."""

    def __init__(self, native: Any) -> None:
        self._native = native
        self._launcher = _native.Launcher(native)
        self._parameters = _native.Parameters(native.name)
        for name, access in native.arrays:
            self._parameters.add_array(name, access)
        self.name: str = native.name

    def __repr__(self) -> str:
        return f"<dspk.Kernel {self._native.signature}>"

    def with_types(self, types: str) -> "Kernel":
        """Fixes its generic types, such as "f64", for when no input decides them."""
        return Kernel(self._native.with_types(types))

    def __call__(self, /, *arrays: Any, device: str | None = None, **named: Any) -> Any:
        """Runs the kernel, and returns its `out` array, or a tuple of several.

        Arrays go in the kernel's order or by name, and numbers by name. Nothing
        is converted to another type. An `out` array that is left out is made,
        and starts as zeros; an `inout` array is changed in place.
        """
        call = _native.KernelCall(self._parameters, arrays, named, device)
        return call.launch(self._launcher)


class Pack(Mapping[str, Kernel]):
    """Kernels by name: pack["fir"], or pack.fir."""

    def __init__(self, kernels: Iterable[Kernel]) -> None:
        self._kernels = {kernel.name: kernel for kernel in kernels}

    def __getitem__(self, name: str) -> Kernel:
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        if name.startswith("__"):
            raise AttributeError(name)
        if name not in self._kernels:
            raise AttributeError(f"no kernel '{name}'; there are {', '.join(self)}")
        return self._kernels[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._kernels)

    def __len__(self) -> int:
        return len(self._kernels)

    def __repr__(self) -> str:
        return f"<dspk.Pack of {', '.join(self)}>"


def load(path: str | os.PathLike[str]) -> Pack:
    """Reads a file from dspk-compile. Trust it as you would a shared library."""
    if b"\0" in (name := os.fsencode(path)):
        raise ValueError("the path holds a null character")
    return Pack(map(Kernel, _native.load_pack(name)))


def _joined(names: str | Iterable[str]) -> str:
    return names if isinstance(names, str) else ",".join(names)


def compile(
    source: str | os.PathLike[str],
    *,
    targets: str | Iterable[str] | None = None,
    types: str | Iterable[str] | None = None,
) -> Pack:
    """Compiles kernels, given as text or as the path of a .mlir file.

    It needs the compiler: pip install 'dspk[compiler]'.
    By default it compiles for this machine's devices, and in all `types`.
    """
    if targets is None:
        targets = dict.fromkeys(info.target for info in devices())

    with tempfile.TemporaryDirectory(prefix="dspk-") as folder:
        if isinstance(source, str) and not (
            source.endswith(".mlir") and "\n" not in source
        ):
            text, source = source, Path(folder, "source.mlir")
            source.write_text(text, encoding="utf-8")
        pack = os.path.join(folder, "kernels.dspk")
        command = [os.path.abspath(source), "-o", pack]
        command += ["--target", _joined(targets)]
        if types is not None:
            command += ["--type", _joined(types)]
        run = _compiler.run("dspk-compile", command)
        if run.returncode != 0:
            message = run.stderr.replace(folder + os.sep, "").strip()
            raise CompileError(message or f"dspk-compile ended with {run.returncode}")
        return load(pack)
