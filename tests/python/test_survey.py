"""The survey's generators on tiny cases, and what it makes of bad results."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "bench"))

from survey import families  # noqa: F401
from survey.answer import Answer, error_of
from survey.case import draw_case
from survey.draw import CaseId

BENCH = Path(__file__).parents[2] / "bench"
TINY = 3000


def inputs_of(case):
    return [operand.layout.view_of(operand.store()) for operand in case.inputs]


def test_an_id_decides_its_case():
    name = CaseId("signal.fir", 7, 3, 25000)
    assert CaseId.parse(str(name)) == name
    first, again, other = map(draw_case, [name, name, replace(name, index=4)])
    assert first.text == again.text != other.text
    assert all(map(np.array_equal, inputs_of(first), inputs_of(again)))


def test_each_channel_is_judged_on_its_own_scale():
    answer = np.array([[1e6, 1e6], [1.0, 1.0]])
    assert error_of(answer + 0.5, answer, channels=[0]) == 0.5
    assert error_of(answer + 0.5, answer) == 0.5e-6
    assert np.isnan(error_of(answer * [1, np.nan], answer, channels=[0]))


def test_a_large_case_is_checked_on_some_channels(monkeypatch):
    monkeypatch.setattr("survey.answer.CHECKED_ELEMENTS", 200)
    drawn = (draw_case(CaseId("signal.hilbert", 0, i, TINY)) for i in range(99))
    case = next(c for c in drawn if c.inputs[0].size >= 19 * c.inputs[0].length)
    (x,) = inputs_of(case)
    answer, y = Answer(case, [x]), case.call(x)
    assert answer.expected[0].size < x.size / 2
    assert answer.error(answer.fetch(y, np.asarray)) < 1e-4
    y[(-1,) * y.ndim] = np.nan
    assert np.isnan(answer.error(answer.fetch(y, np.asarray)))


# Workers import the main script again, so they have these generators too.
FAULTY = """
import os, sys
sys.path.append({bench!r})
import run_survey
from row import Peer
from survey.case import Case, generates

def crash(x):
    os.kill(os.getpid(), 9)

CALLS = dict(sum=abs, min=lambda x: 2 * x, max=lambda x: 1 / 0, mean=crash, std=abs)

@generates("signal", *CALLS)
def faulty(draw, name):
    peers = [Peer("numpy", "sound", abs), Peer("numpy", "wrong", lambda x: -x)]
    peers += [Peer("numpy", "fatal", crash)] * (name == "std")
    x = draw.signal(["float32"])
    return Case(text="", inputs=[x], call=CALLS[name], reference=abs, peers=peers)

if __name__ == "__main__":
    run_survey.main()
"""


def test_no_bad_case_is_hidden_or_ends_the_run(tmp_path):
    script, results = tmp_path / "faulty.py", tmp_path / "results.json"
    script.write_text(FAULTY.format(bench=str(BENCH)))
    ids = [f"{call}/0/0/1e3" for call in ("sum", "min", "max", "mean", "std")]
    command = [sys.executable, script, *ids, "--device", "cpu", "--json", results]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode and "3 of 5 cases were wrong or failed" in run.stderr
    assert run.stdout.count("FAILED") == 2 and run.stdout.count("WRONG") == 1

    sound, wrong, raised, crashed, rerun = json.loads(results.read_text())["cases"]
    assert [case["status"] for case in (sound, wrong, rerun)] == ["ok", "wrong", "ok"]
    assert "ZeroDivisionError" in raised["message"]
    assert "dspk crashed" in crashed["message"]
    assert [*rerun["peers_ms"]] == ["sound"]
    assert {*rerun["peer_failures"]} == {"wrong", "fatal"}
