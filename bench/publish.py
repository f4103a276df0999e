"""Writes runs of the benchmark into docs/performance.md, and redraws its chart."""

import argparse
import json
import re
import sys
from pathlib import Path

import chart
import tables

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
BEGIN, END = "<!-- Written by bench/publish.py. -->", "<!-- End. -->"


def with_section(page: str, heading: str, section: str) -> str:
    """Replaces what is generated under `heading`, and keeps the prose after it."""
    title = f"\n## {heading}\n\n"
    before, found, after = page.partition(title)
    if not found:
        raise ValueError(f"the page has no heading '## {heading}'; add it first")
    after = re.sub(rf"\A{re.escape(BEGIN)}(?s:.*?){re.escape(END)}\n\n", "", after)
    return f"{before}{title}{BEGIN}\n\n{section}\n\n{END}\n\n{after}"


def read_run(path: Path) -> tables.Run:
    run = json.loads(path.read_text())
    if not isinstance(run, dict) or "results" not in run:
        raise ValueError(f"{path} is not what the benchmark's --json writes")
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heading", nargs="?", help="of the device's section")
    parser.add_argument("runs", nargs="*", type=Path, help="files from --json")
    parser.add_argument("--page", type=Path, default=PAGE)
    options = parser.parse_args()
    if options.heading and not options.runs:
        parser.error("a heading needs at least one run")

    page = options.page.read_text()
    if options.runs:
        section = tables.section([*map(read_run, options.runs)])
        page = with_section(page, options.heading, section)
    drawing = chart.draw(page)
    options.page.write_text(page)
    options.page.with_name("speed.svg").write_text(drawing)


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as failure:
        sys.exit(f"publish: error: {failure}")
