"""Prints the reference of the language's ops, from their TableGen records.

python3 tools/describe_ops.py > docs/ops.md
"""

import argparse
import json
import shutil
import subprocess
import textwrap
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]

# The last of these files includes the others. Those not listed are the compiler's own.
SECTIONS = {
    "Dialect.td": "Types",
    "Ops.td": "Ops",
    "FoldOps.td": "Folds",
    "CheckOps.td": "For the checker",
}

# No source spells this type; a signature or a scratch does.
UNSPELLED = "Dspk_ArrayType"

INTRODUCTION = """\
<!-- tools/describe_ops.py makes this page from dialect/ir/*.td. Edit those. -->
# Op reference

The types and ops that a kernel file may hold, beside MLIR's `arith`, `math` and
`scf.if`. The [language](language.md) says how they fit together."""

Record = dict[str, Any]


def read_records(tblgen: Path) -> list[Record]:
    """The types and ops that authors write, in the order of their files."""
    includes = [f"-I{ROOT}", f"-I{tblgen.resolve().parents[1] / 'include'}"]
    source = ROOT / "dialect/ir" / list(SECTIONS)[-1]
    dump = json.loads(
        subprocess.check_output([tblgen, "--dump-json", *includes, source])
    )
    members = dump["!instanceof"]
    names = {*members["Dspk_Type"], *members["Dspk_Op"]}
    names -= {UNSPELLED, *members["Dspk_Internal"]}
    return sorted((dump[name] for name in names), key=place_of)


def place_of(record: Record) -> tuple[str, int]:
    path, _, line = record["!locs"][0].rpartition(":")
    return Path(path).name, int(line)


def name_of(record: Record) -> str:
    if "opName" in record:
        return f"dspk.{record['opName']}"
    return f"!dspk.{record['mnemonic']}"


def describe(record: Record) -> str:
    summary = record["summary"]
    description = textwrap.dedent(record["description"]).strip()
    if not summary or not description:
        raise SystemExit(f"{name_of(record)} needs a summary and a description")
    return f"### `{name_of(record)}`\n\n*{summary}*\n\n{description}"


def link_to(record: Record) -> str:
    name = name_of(record)
    return f"[`{name.partition('.')[2]}`](#{name.lstrip('!').replace('.', '')})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tblgen", default="llvm-tblgen-22", help="LLVM 22's")
    wanted = parser.parse_args().tblgen
    if not (tblgen := shutil.which(wanted)):
        raise SystemExit(f"cannot find {wanted}; name it with --tblgen")
    records = read_records(Path(tblgen))

    index, sections = [], []
    for file, title in SECTIONS.items():
        members = [record for record in records if place_of(record)[0] == file]
        index.append(f"- {title}: {', '.join(map(link_to, members))}")
        sections += [f"## {title}", *map(describe, members)]
    print(INTRODUCTION, "\n".join(index), *sections, sep="\n\n")


if __name__ == "__main__":
    main()
