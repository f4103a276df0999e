"""Cuts a failing trial down to one that a person can read."""

import copy
import re
from collections.abc import Callable

from differential.program import walk
from differential.schedules import Schedule, parse
from differential.trial import Trial


def shrink(trial: Trial, failure: Callable[[Trial], str], kind: str) -> None:
    """Drops schedules, options and ops while the `failure` starts with `kind`."""

    def attempt(schedule: Schedule) -> bool:
        saved, trial.schedules = trial.schedules, [copy.deepcopy(schedule)]
        live = {array.name[1:] for array in trial.program.live_arrays()}
        for group in {"stage", "align", "ahead"} & schedule.keys():
            trial.schedules[0][group] = [a for a in schedule[group] or [] if a in live]
        if failure(trial).startswith(kind):
            return True
        trial.schedules = saved
        return False

    # The compiler's own schedule, if that is what failed.
    quoted = re.findall(r"chosen: ([^]\n]*)", "" if trial.schedules else failure(trial))
    if not any(map(attempt, trial.schedules or map(parse, quoted))):
        return
    for name, words in copy.deepcopy(trial.schedules[0]).items():
        rest = {n: w for n, w in trial.schedules[0].items() if n != name}
        if name == "set" or attempt(rest):
            continue
        for word in words or []:
            fewer = [w for w in trial.schedules[0].get(name) or [] if w != word]
            attempt(trial.schedules[0] | {name: fewer})

    # Stores and regions first, since each takes much else with it.
    ops = [*walk(trial.program.body)][::-1]
    for op in sorted(ops, key=lambda op: bool(op.results) and not op.blocks):
        types = {value.type for value in op.results}
        if op.essential or not types <= {"real", "i32", "i1", "index"}:
            continue
        length = len(str(trial.program))
        op.dropped = True
        op.dropped = len(str(trial.program)) < length and attempt(trial.schedules[0])
