"""Runs clang-format, clang-tidy, ruff and mypy over the checkout.

clang-tidy is slow, so a file that passes is remembered under a hash of all that
decides the result: the checks, its compile command, and every file it includes.
The build must be up to date, since it supplies generated headers and those lists.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLANG_FORMAT = "clang-format-22"
CLANG_TIDY = "clang-tidy-22"


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=ROOT, text=True)


def passes(*command: str | Path) -> bool:
    """Runs a checker, showing its output only if it objects."""
    result = subprocess.run(command, cwd=ROOT, text=True, capture_output=True)
    if result.returncode != 0:
        print(result.stdout + result.stderr, end="", flush=True)
    return result.returncode == 0


def find_sources(paths: Sequence[str]) -> list[Path]:
    listing = output_of("git", "ls-files", "-co", "--exclude-standard", "--", *paths)
    return [ROOT / name for name in listing.splitlines() if (ROOT / name).is_file()]


@functools.cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def read_includes(build: Path) -> dict[Path, list[Path]]:
    """Maps each object file to the files that its last compilation read."""
    includes: dict[Path, list[Path]] = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        head, *files = record.splitlines() or [""]
        if head.endswith("(VALID)"):
            target = build / head.partition(": #deps")[0]
            includes[target] = [build / name.strip() for name in files]
    return includes


class Tidy:
    """clang-tidy, with a memory of the files that have passed."""

    def __init__(self, build: Path) -> None:
        self.build = build
        self.includes = read_includes(build)
        database = json.loads((build / "compile_commands.json").read_text())
        self.commands = {Path(entry["file"]): entry["command"] for entry in database}
        self.version = output_of(CLANG_TIDY, "--version")
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.stamps = cache / "dspk-lint"
        self.stamps.mkdir(parents=True, exist_ok=True)

    def stamp(self, source: Path) -> Path | None:
        """The file whose existence says that `source` passed, if one can."""
        command: str = self.commands.get(source, "")
        target = command.partition(" -o ")[2].partition(" ")[0]
        includes = self.includes.get(self.build / target)
        if not includes:
            return None
        # Clones in other folders share their results.
        command = command.replace(str(self.build), "").replace(str(ROOT), "")
        key = hashlib.sha256((self.version + command).encode())
        settings = [folder / ".clang-tidy" for folder in source.parents]
        for path in settings + includes:
            if path.is_file() and not path.name.startswith("cmake_pch"):
                key.update(digest(path))
        return self.stamps / key.hexdigest()

    def check(self, source: Path) -> bool:
        stamp = self.stamp(source)
        if stamp and stamp.exists():
            return True
        print(f"clang-tidy {source.relative_to(ROOT)}", flush=True)
        clean = passes(CLANG_TIDY, "--quiet", "-p", self.build, source)
        if clean and stamp:
            stamp.touch()
        return clean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("paths", nargs="*", help="check only these files or folders")
    options = parser.parse_args()

    sources = find_sources(options.paths)
    cxx = [path for path in sources if path.suffix in (".cpp", ".h")]
    python = [path for path in sources if path.suffix in (".py", ".pyi")]
    typed = [path for path in python if not path.is_relative_to(ROOT / "tests")]
    module = (sys.executable, "-m")

    results: dict[str, bool] = {}
    if cxx:
        results["clang-format"] = passes(CLANG_FORMAT, "--dry-run", "-Werror", *cxx)
    if python:
        results["ruff check"] = passes(*module, "ruff", "check", *python)
        results["ruff format"] = passes(*module, "ruff", "format", "--diff", *python)
    if typed:
        results["mypy"] = passes(*module, "mypy", *typed)
    if units := [path for path in cxx if path.suffix == ".cpp"]:
        tidy = Tidy(options.build.resolve())
        with ThreadPoolExecutor(options.jobs) as pool:
            results["clang-tidy"] = all(list(pool.map(tidy.check, units)))

    for name, clean in results.items():
        print(f"{name}: {'clean' if clean else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
