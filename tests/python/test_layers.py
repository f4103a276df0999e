"""The folders depend on each other only as docs/architecture.md says."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.quick

ROOT = Path(__file__).parents[2]
TABLE_ROW = re.compile(r"^\| `([\w/]+)/` \|.*\|(.*)\|$", re.MULTILINE)
USES = {
    folder: re.findall(r"`([\w/]+)`", uses)
    for folder, uses in TABLE_ROW.findall((ROOT / "docs/architecture.md").read_text())
}
ALGORITHMS = re.compile(
    r"fir|iir|fft|hdbscan|kmeans|matmul|gemm|stencil|convol.*|spikes?|whiten.*|jacobi"
)
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def sources(folder):
    found = (ROOT / folder).rglob("*")
    return [path for path in found if path.suffix in (".cpp", ".h", ".td")]


def folder_of(path):
    return max((f for f in USES if path.is_relative_to(ROOT / f)), key=len)


def owner_of(header):
    """None for a generated header, or one of another library."""
    if header.startswith(("llvm/", "mlir/", "lld/")):
        return "LLVM"
    places = (ROOT / top / header for top in ("", "runtime/include", "lib/include"))
    return next((folder_of(path) for path in places if path.is_file()), None)


def allowed(folder):
    return {folder}.union(*map(allowed, USES.get(folder, [])))


@pytest.mark.parametrize("folder", USES)
def test_includes_follow_the_table(folder):
    assert (ROOT / folder).is_dir()
    assert [
        f"{path.relative_to(ROOT)} includes {header}"
        for path in sources(folder)
        if folder_of(path) == folder
        for header in re.findall(
            r'^#include ["<](.*)[">]', path.read_text(), re.MULTILINE
        )
        if owner_of(header) not in {None, *allowed(folder)}
    ] == []


def test_what_applications_link_has_no_llvm():
    assert "LLVM" in allowed("passes")
    assert "LLVM" not in allowed("lib/python")


@pytest.mark.parametrize(
    "folder", ["dialect", "passes", "codegen", "tools/dspk-compile", "runtime"]
)
def test_the_toolkit_names_no_algorithm(folder):
    """Comments may give one as an example."""
    assert [
        f"{path.relative_to(ROOT)}: {word}"
        for path in sources(folder)
        if path.suffix != ".td"
        for word in WORD.findall(re.sub("//.*", "", path.read_text()))
        if ALGORITHMS.fullmatch(word.lower())
    ] == []
