"""Each row of the benchmark on its small cases, through all variants and plans."""

import dataclasses
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2] / "bench"))

from rows import ROWS
from workloads import Problem

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("row", [r for r in ROWS if r.cases], ids=lambda r: r.name)
def test_row(check, row):
    for inputs in row.cases():
        problem = Problem(dataclasses.replace(row, data=lambda inputs=inputs: inputs))

        def judge(*results, problem=problem):
            problem.check(results, row.tolerance)

        check(row.call, judge, *inputs)
