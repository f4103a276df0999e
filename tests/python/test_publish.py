"""bench/publish.py, which writes the performance page's tables and chart."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = "# Performance\n\n## A device\n\nIts prose.\n\n## Another\n\nMore prose.\n"


def publish(page, *arguments):
    command = [sys.executable, ROOT / "bench/publish.py", "--page", page, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def write_run(path, ms, model="Abacus"):
    result = {"row": "sums", "group": "workload", "ms": ms, "target": 2}
    result |= {"peer": "Pencil", "peer_ms": 12, "ratio": 12 / ms, "met": ms <= 6}
    result |= {"details": {"roofline": 0.5}, "lines": {"dspk": 9, "Slate": 20}}
    result |= {"peers_ms": {"Fingers": 1234.5, "Pencil": 12, "Slate": 6}}
    run = {"command": "bench/run.py", "ceilings": None, "versions": {"pencil": "2"}}
    run |= {"hardware": {"model": model, "target": "beads"}, "results": [result]}
    path.write_text(json.dumps(run))
    return path


def test_a_run_replaces_the_last_and_keeps_the_prose(tmp_path):
    page = tmp_path / "performance.md"
    page.write_text(PAGE)
    for ms in (3, 8):
        done = publish(page, "A device", write_run(tmp_path / "run.json", ms))
        assert done.returncode == 0, done.stderr
    text = page.read_text()
    assert [line for line in text.splitlines() if "`sums`" in line] == [
        "| `sums` | 8 | Pencil | 12 | **1.5** | 2 | 50% | Fingers 1234 |",
        "| `sums` | 8 | 9 | Slate | 6 | 20 | 0.75 |",
    ]
    assert text.endswith(PAGE.partition("device\n")[2])
    assert ">sums<" in (tmp_path / "speed.svg").read_text()


def test_a_refusal_leaves_the_page(tmp_path):
    page = tmp_path / "performance.md"
    page.write_text(PAGE)
    one, other = (write_run(tmp_path / name, 3, name) for name in ("a", "b"))
    assert "no heading" in publish(page, "A typo", one).stderr
    assert "different hardware" in publish(page, "A device", one, other).stderr
    assert page.read_text() == PAGE


def test_the_chart_is_of_the_pages_figures(tmp_path):
    page = tmp_path / "performance.md"
    page.write_text((ROOT / "docs/performance.md").read_text())
    assert publish(page).returncode == 0
    assert (tmp_path / "speed.svg").read_text() == (ROOT / "docs/speed.svg").read_text()
