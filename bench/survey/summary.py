"""The survey's tables, with the worst first."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from .families import FAMILIES, Family
from .outcome import Outcome

Score = Callable[[Outcome], float | None]


def _show(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3g}" if value < 1000 else f"{value:.0f}"


def _case_line(*cells: str) -> str:
    return "{:>7}{:>9}{:>9}{:>9}  {:<24} {:<32} {}".format(*cells).rstrip()


def case_line(outcome: Outcome) -> str:
    peer = outcome.peer
    times = outcome.ms, outcome.first_ms, outcome.peers_ms.get(peer or "")
    is_ok = outcome.status == "ok"
    verdict = _show(outcome.ratio()) if is_ok else outcome.status.upper()
    line = _case_line(
        verdict, *map(_show, times), peer or "-", outcome.id, outcome.text
    )
    return line if is_ok else f"{line}\n{'':9}{outcome.message}"


def _badness(outcome: Outcome) -> tuple[bool, float]:
    return outcome.status == "ok", outcome.ratio() or math.inf


def _figures(
    outcomes: Sequence[Outcome], score: Score = Outcome.ratio
) -> dict[str, Any]:
    good = [outcome for outcome in outcomes if outcome.status == "ok"]
    ratios = [ratio for outcome in good if (ratio := score(outcome))]
    return {
        "cases": len(outcomes),
        "bad": len(outcomes) - len(good),
        "without_peer": len(good) - len(ratios),
        "mean": statistics.geometric_mean(ratios) if ratios else None,
        "worst": min(ratios, default=None),
    }


def _grouped(outcomes: Iterable[Outcome], key: str) -> dict[str, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        groups[getattr(outcome, key)].append(outcome)
    return groups


def _scores(family: Family, target: float, on_cpu: bool) -> Iterator[tuple[str, Score]]:
    """The ways to rate a family's cases. The last is the one that has the target."""

    def or_bandwidth(outcome: Outcome) -> float | None:
        share = (outcome.copy_ms or 0) / (outcome.ms or math.inf)
        return max(outcome.ratio() or 0, target * min(share / family.copy_share, 1))

    yield "", Outcome.ratio
    if on_cpu and family.cpu_peer:
        yield f", to {family.cpu_peer}", lambda outcome: outcome.ratio(family.cpu_peer)
    if family.copy_share:
        yield ", or a copy", or_bandwidth


def summarize(outcomes: Sequence[Outcome], on_cpu: bool) -> list[dict[str, Any]]:
    rows, groups = [], _grouped(outcomes, "family")
    for name in filter(groups.__contains__, FAMILIES):
        family = FAMILIES[name]
        target, least = family.cpu_mean if on_cpu else family.gpu_mean, family.least
        for label, score in _scores(family, target, on_cpu):
            row = {"family": name + label, **_figures(groups[name], score)}
            rows.append(row)
        met = (row["mean"] or 0) >= target and row["worst"] >= least and not row["bad"]
        row.update(target=target, least=least, met=met)
    return rows


def _print_figures(heading: str, rows: Iterable[dict[str, Any]]) -> None:
    form = "{:<28}{:>6}{:>5}{:>9}{:>8}{:>8}{:>8}{:>7}  {}"
    titles = ["cases", "bad", "no peer", "mean", "worst", "target", "least", "met"]
    if heading == "call":
        titles[-3:] = "", "", ""
    print("\n" + form.format(heading, *titles).rstrip())
    for row in rows:
        counts = (row[key] for key in (heading, "cases", "bad", "without_peer"))
        ratios = [_show(row[key]) for key in ("mean", "worst")]
        goal = ["", "", ""]
        if "met" in row:
            goal = [
                _show(row["target"]),
                _show(row["least"]),
                ("NO", "yes")[row["met"]],
            ]
        print(form.format(*counts, *ratios, *goal).rstrip())


def _print_peer_failures(outcomes: Iterable[Outcome]) -> None:
    counts: Counter[str] = Counter()
    examples = {}
    for outcome in outcomes:
        for peer, reason in outcome.peer_failures.items():
            counts[peer] += 1
            examples[peer] = f"{outcome.id}: {reason[:100]}"
    if counts:
        print("\nPeers that gave no time, how often, and an example:")
    for peer, count in counts.most_common():
        print(f"  {peer:<28}{count:>4}  {examples[peer]}")


def print_summary(outcomes: Sequence[Outcome], on_cpu: bool, worst: int) -> None:
    """Every case that is wrong or failed is listed, and then the `worst` slowest."""
    _print_peer_failures(outcomes)
    bad = sum(outcome.status != "ok" for outcome in outcomes)
    print("\n" + _case_line("ratio", "ms", "first", "peer ms", "peer", "case", ""))
    for outcome in sorted(outcomes, key=_badness)[: bad + worst]:
        print(case_line(outcome))
    calls = [
        {"call": name, **_figures(members)}
        for name, members in _grouped(outcomes, "call").items()
    ]
    _print_figures("call", sorted(calls, key=lambda row: row["mean"] or 0))
    _print_figures("family", summarize(outcomes, on_cpu))
