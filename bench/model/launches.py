"""The launches that the library makes for the survey's large cases."""

import itertools
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import dspk
from dspk import _native
from survey.case import draw_case, is_offered
from survey.draw import CaseId, Draw
from survey.families import GENERATORS

# The tuner's cache notes each class of launch that has had a trial, however short.
TRIAL_SECONDS = 0.02
# Cases are within this factor of the most elements, so that schedules matter.
SPREAD = 10


def _large_cases(call: str, seed: int, elements: int) -> Iterator[CaseId]:
    cases = (CaseId(call, seed, index, elements) for index in itertools.count())
    return (case for case in cases if SPREAD * Draw(case).elements >= elements)


def record(
    calls: Sequence[str], count: int, seed: int, elements: int, device: str
) -> list[dict[str, Any]]:
    """Entries of the tuning cache, from `count` cases of each call, or of all."""
    os.environ["DSPK_TUNE_BUDGET"] = str(TRIAL_SECONDS)
    dspk.set_tuning_mode("on")
    dspk.set_thread_limit(1)
    if unknown := sorted(set(calls) - GENERATORS.keys()):
        raise ValueError(f"the survey has no generator for '{unknown[0]}'")
    with tempfile.TemporaryDirectory(prefix="dspk-model-") as folder:
        _native.set_cache_directory(folder)
        for call in filter(is_offered, calls or GENERATORS):
            for name in itertools.islice(_large_cases(call, seed, elements), count):
                case = draw_case(name)
                try:
                    case.call(*(x.view_on(device, x.store()) for x in case.inputs))
                except Exception as failure:  # The survey is where that counts.
                    print(f"{name}: {failure!r}", file=sys.stderr)
        files = sorted(Path(folder).glob("tuning-v1/*"))
        return [e for file in files for e in json.loads(file.read_text())["entries"]]
