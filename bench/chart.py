"""The chart of the performance page, drawn from that page's own tables."""

import math
import re
from collections.abc import Iterator
from html import escape

# By device and row, the named peer's time over dspk's.
Ratios = dict[str, dict[str, float]]

# Okabe and Ito's, which the colour-blind can tell apart.
COLORS = ("#009e73", "#0072b2", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9")
TICKS = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128)
# The peers that are no program.
YARDSTICKS = ("SGEMM's rate", "real time", "0.6 s")
# In pixels: the whole width, that of the rows' names, and the height of a line.
WIDTH, NAMES, LINE = 760, 130, 18


def read_ratios(page: str) -> Ratios:
    """From each section's first table, the rows whose peer is another program."""
    ratios: Ratios = {}
    for title, text in re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", page, re.MULTILINE):
        table = re.search(r"(^\|.*\n)+", text, re.MULTILINE)
        lines = table[0].splitlines() if table else []
        rows = [[cell.strip(" `*") for cell in line.split("|")] for line in lines]
        records = [dict(zip(rows[0], row, strict=True)) for row in rows[2:]]
        names = {record.get("row") for record in records}
        for record in records:
            peer = record.get("peer", "").removeprefix("dspk ")
            if peer and peer not in {*names, *YARDSTICKS} and record["ratio"]:
                ratios.setdefault(title, {})[record["row"]] = float(record["ratio"])
    return ratios


def x_of(ratio: float) -> float:
    share = math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return round(NAMES + min(max(share, 0), 1) * (WIDTH - NAMES - 24), 1)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{escape(words)}</text>'


def dot(x: float, y: float, color: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="4.5" fill="{color}" opacity="0.85"/>'


def shapes(ratios: Ratios, rows: list[str], top: int) -> Iterator[str]:
    bottom = top + LINE * len(rows)
    yield text(NAMES, LINE, "Times as fast as each row's peer, in float32")
    for tick in TICKS:
        color = "#444" if tick == 1 else "#ddd"
        yield f'<path d="M{x_of(tick)} {top - LINE // 2}V{bottom}" stroke="{color}"/>'
        yield text(x_of(tick), bottom + LINE // 2, f"{tick:g}", "middle")
    for index, row in enumerate(rows):
        y = top + LINE * index
        yield f'<path d="M{NAMES} {y}H{x_of(TICKS[-1])}" stroke="#eee"/>'
        yield text(NAMES - 12, y, row, "end")
    for index, (device, found) in enumerate(ratios.items()):
        color, y = COLORS[index % len(COLORS)], LINE * (2 + index)
        yield dot(NAMES + 4, y, color) + text(NAMES + 16, y, device)
        for row, ratio in found.items():
            yield dot(x_of(ratio), top + LINE * rows.index(row), color)


def draw(page: str) -> str:
    ratios = read_ratios(page)
    rows = [*dict.fromkeys(row for found in ratios.values() for row in found)]
    top = LINE * (3 + len(ratios))
    size = f'width="{WIDTH}" height="{top + LINE * (len(rows) + 2)}"'
    font = 'font-family="sans-serif" font-size="12"'
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>',
        f'<rect {size} fill="white"/>',
        *shapes(ratios, rows, top),
        "</svg>\n",
    ]
    return "\n".join(lines)
