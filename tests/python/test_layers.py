"""The folders depend on each other only as docs/architecture.md says."""

import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.quick

ROOT = Path(__file__).parents[2]
TABLE_ROW = re.compile(r"^\| `([\w/-]+)/` \|.*\|(.*)\|$", re.MULTILINE)
# A use that has a row brings the rows that that one may use. Any other is one
# header or folder, and brings nothing.
USES = {
    folder: re.findall(r"`([\w/.-]+)`", uses)
    for folder, uses in TABLE_ROW.findall((ROOT / "docs/architecture.md").read_text())
}
TOP_FOLDERS = {".ci", "bench", "cmake", "docs", "tests"}
TOP_FOLDERS |= {Path(folder).parts[0] for folder in USES}
COMPILER = ["dialect", "passes", "codegen"]
INCLUDE = re.compile(r'^#include ["<](.*)[">]', re.MULTILINE)
ALGORITHMS = re.compile(
    r"fir|iir|fft|hdbscan|kmeans|matmul|gemm|stencil|convol.*|spikes?|whiten.*|jacobi"
)
WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def sources(folder):
    found = (ROOT / folder).rglob("*")
    return [path for path in found if path.suffix in (".cpp", ".h", ".td")]


def folder_of(path):
    return max((f for f in USES if path.is_relative_to(f)), key=len)


def includes(folder):
    """Pairs of a source and a header: "LLVM", or else its path in the checkout.

    Generated headers, and those of other libraries, are left out.
    """
    for path in sources(folder):
        for name in INCLUDE.findall(path.read_text()):
            if name.startswith(("llvm/", "mlir/", "lld/")):
                yield path.relative_to(ROOT), Path("LLVM")
            for top in ("", "runtime/include", "lib/include"):
                if (ROOT / top / name).is_file():
                    yield path.relative_to(ROOT), Path(top, name)


def reached(folder):
    rows = [use for use in USES[folder] if use in USES]
    return {folder}.union(*map(reached, rows))


def may_include(folder, header):
    if header == Path("LLVM"):
        return any("LLVM" in USES[row] for row in reached(folder))
    return folder_of(header) in reached(folder) or any(
        header.is_relative_to(use) for use in USES[folder] if use not in USES
    )


@pytest.mark.parametrize("folder", USES)
def test_includes_follow_the_table(folder):
    assert all((ROOT / name).exists() for name in {folder, *USES[folder]} - {"LLVM"})
    assert [
        f"{path} includes {header}"
        for path, header in includes(folder)
        if folder_of(path) == folder and not may_include(folder, header)
    ] == []


def test_what_applications_link_has_no_llvm():
    assert may_include("passes", Path("LLVM"))
    assert not may_include("lib/python", Path("LLVM"))


@pytest.mark.parametrize("folder", sorted(TOP_FOLDERS))
def test_private_folders_stay_private(folder):
    """Nothing depends on a program, and verify has a public header."""

    def is_private(path, header):
        if header.is_relative_to("tools"):
            return path.parts[:2] != header.parts[:2]
        return header.is_relative_to("runtime/verify") and folder != "runtime"

    assert [pair for pair in includes(folder) if is_private(*pair)] == []


def test_the_tree_holds_only_the_planned_folders():
    listed = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, capture_output=True)
    if not listed.stdout:
        pytest.skip("this is not a git checkout")
    folders = {Path(name).parent for name in listed.stdout.decode().split("\0")}
    assert {f.parts[0] for f in folders if f.parts} == TOP_FOLDERS
    rooms = {str(f) for f in folders if f.parts[1:] and f.parts[0] in COMPILER}
    assert rooms <= USES.keys()


@pytest.mark.parametrize("folder", [*COMPILER, "tools/dspk-compile", "runtime"])
def test_the_toolkit_names_no_algorithm(folder):
    """Comments may give one as an example."""
    assert [
        f"{path.relative_to(ROOT)}: {word}"
        for path in sources(folder)
        if path.suffix != ".td"
        for word in WORD.findall(re.sub("//.*", "", path.read_text()))
        if ALGORITHMS.fullmatch(word.lower())
    ] == []
