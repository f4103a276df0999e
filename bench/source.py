"""The lines of source of a kernel: those that are neither blank nor comments."""

import ast
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

KERNELS = Path(__file__).parents[1] / "kernels_src"


@dataclass(frozen=True)
class Source:
    """Some top-level definitions of a Python or MLIR file."""

    path: Path
    names: tuple[str, ...]

    def count(self) -> int:
        text = self.path.read_text()
        find = find_python if self.path.suffix == ".py" else find_mlir
        lines = (line.strip() for name in self.names for line in find(text, name))
        return sum(not line.startswith(("#", "//")) for line in lines if line)


def find_python(text: str, name: str) -> list[str]:
    for node in ast.parse(text).body:
        if isinstance(node, ast.FunctionDef) and node.name == name:
            first = (node.decorator_list[0] if node.decorator_list else node).lineno
            return text.splitlines()[first - 1 : node.end_lineno]
    raise ValueError(f"there is no function '{name}' to count the lines of")


def find_mlir(text: str, name: str) -> list[str]:
    pattern = rf"^dspk\.(kernel|func) @{name}\b.*?(?=^dspk\.|\Z)"
    if found := re.search(pattern, text, re.MULTILINE | re.DOTALL):
        return found[0].splitlines()
    raise ValueError(f"there is no kernel '{name}' to count the lines of")


def dspk_source(file: str, *names: str) -> Source:
    return Source(KERNELS / file, names)


def count_lines(sources: Mapping[str, Source | None]) -> dict[str, int]:
    """A copy of the benchmark's folder alone has no kernels_src to count."""
    return {
        name: source.count()
        for name, source in sources.items()
        if source and source.path.exists()
    }
