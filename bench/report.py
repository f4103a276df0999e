"""Results, as a table and as JSON."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from peers import Ceilings
from provenance import describe_run


@dataclass
class Result:
    """`ratio` is the peer's figure over dspk's, so that higher is better."""

    row: str
    device: str
    ms: float | None
    peer: str | None = None
    peer_ms: float | None = None
    target: float | None = None
    ratio: float | None = None
    # Further figures, with their units in their names.
    details: dict[str, float] = field(default_factory=dict)
    # The time of every peer that ran.
    peers_ms: dict[str, float] = field(default_factory=dict)
    # The lines of source of dspk's kernels, and of the peers' that are counted.
    lines: dict[str, int] = field(default_factory=dict)
    # "workload", "runtime", or the study that measured the row in another way.
    group: str = "workload"

    def __post_init__(self) -> None:
        if self.ms and self.peer_ms:
            self.ratio = self.peer_ms / self.ms

    @property
    def met(self) -> bool | None:
        if self.ratio is None or self.target is None:
            return None
        return self.ratio >= self.target


def show(value: float | None) -> str:
    return "-" if value is None else f"{value:.4g}"


def print_line(*cells: str) -> None:
    print("{:<27}{:>10}  {:<23}{:>10}{:>8}{:>8}  {}".format(*cells), flush=True)


def print_heading() -> None:
    print_line("row", "ms", "peer", "peer ms", "ratio", "target", "met")


def print_result(result: Result) -> None:
    figures = map(show, (result.peer_ms, result.ratio, result.target))
    met = {None: "-", True: "yes", False: "NO"}[result.met]
    in_study = result.group not in ("workload", "runtime")
    label = f"{result.group} {result.row}" if in_study else result.row
    print_line(label, show(result.ms), result.peer or "-", *figures, met)
    others = {f"{name}:": ms for name, ms in result.peers_ms.items()}
    others.pop(f"{result.peer}:", None)
    lines = {f"lines of {name}:": count for name, count in result.lines.items()}
    for extras in (result.details, others, lines):
        if extras:
            pairs = (f"{name} {show(value)}" for name, value in extras.items())
            print("    " + ", ".join(pairs), flush=True)


def write_json(
    path: Path, results: list[Result], ceilings: Ceilings | None = None
) -> None:
    """With how and where they were measured, as publish.py needs."""
    run = describe_run(results[0].device) | {
        "ceilings": ceilings and asdict(ceilings),
        "results": [asdict(result) | {"met": result.met} for result in results],
    }
    replace_json(path, run)


def replace_json(path: Path, run: object) -> None:
    """A run that is killed meanwhile leaves the earlier file whole."""
    partial = path.with_name(path.name + ".partial")
    partial.write_text(json.dumps(run, indent=2) + "\n")
    partial.replace(path)
