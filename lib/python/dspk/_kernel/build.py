"""Running the compiler on a translation, and keeping its packs on disk."""

import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import _compiler, _native
from .._compiler import CompileError
from .._packs import Kernel, load
from .prelude import FAULT
from .program import Line
from .translation import Layout, Translation, text_of

_SOURCE = "kernel.mlir"
# Where tuning tables are kept if the cache is off, until the process ends.
_tables: dict[str, str] = {}


def _in_python(output: str, lines: list[Line]) -> str:
    """The compiler's words, with the Python in place of each line that they quote."""

    def place(match: re.Match[str]) -> str:
        text = lines[int(match[1]) - 1].text
        if match[2] == "warning" and f"%{FAULT}[]" in text:
            # It says only that no input failed one of the translator's own checks.
            return ""
        severity = "" if match[2] == "error" else f"{match[2]}: "
        return f"{severity}{match[3]}\n{lines[int(match[1]) - 1].place}"

    def line(match: re.Match[str]) -> str:
        at = lines[int(match[1]) - 1].place
        return f"{os.path.basename(at.file)}:{at.node.lineno}"

    quoted = rf"^{_SOURCE}:(\d+):\d+: (\w+): (.*)(?:\n.*\n *\^.*)?"
    output = re.sub(quoted, place, output, flags=re.MULTILINE)
    return re.sub(rf"{_SOURCE}:(\d+)", line, output).replace("%", "").strip()


class Build:
    """A translation, for one layout and one target."""

    def __init__(self, translation: Translation, layout: Layout, target: str) -> None:
        self._translation, self._layout, self._target = translation, layout, target
        self._types = ["--type", translation.real] if translation.real else []
        self._text = text_of(translation.lines(layout))
        self._sizes = [
            f"--size={translation.names[name][0]}={size}"
            for name, size in layout.rough_sizes
        ]

    def _path(self, suffix: str, *also: str) -> Path:
        """In the cache, under a hash of all that decides what the file holds."""
        options = self._target, *self._types, *self._sizes
        parts = [_compiler.identity(), *options, self._text, *also]
        digest = hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]
        folder = _native.cache_directory() or os.devnull
        return Path(folder, "python", f"{self._translation.name[:64]}-{digest}{suffix}")

    def _table(self) -> str:
        path = self._path(".json")
        try:
            return _tables.get(path.name) or path.read_text(encoding="utf-8")
        except OSError:
            return ""

    @contextlib.contextmanager
    def _folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="dspk-") as folder:
            yield Path(folder)

    def _run(
        self, tool: str, folder: Path, options: list[str], inputs: str = ""
    ) -> str:
        lines = self._translation.lines(self._layout, inputs)
        (folder / _SOURCE).write_text(text_of(lines), encoding="utf-8")
        run = _compiler.run(tool, [_SOURCE, *self._types, *options], cwd=folder)
        if run.returncode != 0:
            message = _in_python(run.stderr, lines)
            raise CompileError(message or f"{tool} ended with {run.returncode}")
        return _in_python(run.stderr + run.stdout, lines)

    def _compile(self, folder: Path, *options: str, inputs: str = "") -> str:
        tuned = []
        if table := self._table():
            (folder / "table.json").write_text(table, encoding="utf-8")
            tuned = ["--table", "table.json"]
        return self._run(
            "dspk-compile", folder, [*options, *self._sizes, *tuned], inputs
        )

    def _kernel(self) -> Kernel:
        """From the cache, or else compiled now."""
        path = self._path(".dspk", self._table())
        with contextlib.suppress(OSError, ValueError):
            return load(path)[self._translation.name]
        with self._folder() as folder:
            self._compile(folder, "--target", self._target, "-o", "kernel.dspk")
            _keep(folder / "kernel.dspk", path)
            return load(folder / "kernel.dspk")[self._translation.name]

    def launcher(self) -> Any:
        """The kernel, with what a native call must know of its translation."""
        translation = self._translation
        names, faults = translation.names, translation.faults
        return _native.Launcher(
            self._kernel()._native,
            names,
            [names[name][0] for name in translation.filled],
            [names[name][0] for name in translation.booleans],
            FAULT if faults else "",
            lambda code: faults[code].error(),
        )

    def check(self, inputs: str, device: str | None, seed: int) -> str:
        options = [
            "--check",
            "--seed",
            str(seed),
            *(["--device", device] if device else []),
        ]
        with self._folder() as folder:
            return self._compile(folder, *options, inputs=inputs)

    def explain(self) -> str:
        with self._folder() as folder:
            return self._compile(folder, "--explain", "--target", self._target)

    def tune(self, device: str, sizes: dict[str, int], budget: float) -> str:
        options = ["--device", device, "--budget", str(budget), "--quiet"]
        for name, size in sizes.items():
            options += ["--size", f"{self._translation.names[name][0]}={size}"]
        with self._folder() as folder:
            table = folder / "table.json"
            if earlier := self._table():
                table.write_text(earlier, encoding="utf-8")
            report = self._run("dspk-tune", folder, [*options, "-o", table.name])
            path = self._path(".json")
            _tables[path.name] = table.read_text(encoding="utf-8")
            _keep(table, path)
            return report


def _keep(made: Path, path: Path) -> None:
    """Publishes a file whole. A cache that cannot be written only costs time."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            copy = Path(folder, path.name)
            copy.write_bytes(made.read_bytes())
            copy.replace(path)
