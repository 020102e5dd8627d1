"""Judge whole programs on tests that come as text, with no prompt.

Such a test takes from the program any helper that the prompt defined, so the program could replace
it. A published task is told by its `check`, and a pass must then hold with the real helpers too.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator, Sequence

from .. import benchmarks
from ..benchmarks.functions import FunctionTask, defined_in, mentions
from ..core.verdict import Verdict
from ..data import read_problems
from ..engine.evaluator import Evaluator
from ..judges.inside import overturned

_CHECK = "def check("


def verdicts_on(
    evaluator: Evaluator, tests: Sequence[str], programs: Sequence[Sequence[str]]
) -> Iterator[tuple[int, Verdict]]:
    """The verdict on each test's programs, in order, with the number of that test."""
    samples = [(task, program) for task in range(len(tests)) for program in programs[task]]
    helpers = [_helpers_for(test) for test in tests]
    pairs = (({"task_id": task, "plain_test": tests[task]}, program) for task, program in samples)
    for verdict, (task, program) in zip(evaluator.check_many(pairs), samples):
        if verdict.passed and helpers[task]:
            row = {"task_id": task, "plain_test": f"{helpers[task]}\n{tests[task]}"}
            if not evaluator.check(row, program).passed:
                result, kind, details = overturned("it fails with the prompt's own helpers")
                verdict = dataclasses.replace(verdict, result=result, kind=kind, details=details)
        yield task, verdict


def _helpers_for(test: str) -> str:
    """The source of the prompt's helpers, if this is the test of a published task that has any."""
    if _CHECK not in test or not _takes_several_names(test):
        return ""  # without the published set, which a host may lack
    compact = _without_space(test)
    for check, helpers in _helpers_by_check().items():
        if check in compact:
            return helpers
    return ""


def _takes_several_names(test: str) -> bool:
    task = benchmarks.task_of({"plain_test": test})
    assert isinstance(task, FunctionTask)
    return len(task.names) > 1


@functools.cache
def _helpers_by_check() -> dict[str, str]:
    helpers_by_check = {}
    for row in read_problems().values():
        helpers, _, _ = row["prompt"].rpartition(f"def {row['entry_point']}(")
        if any(mentions(row["test"], name) for name in defined_in(helpers)):
            _, _, check = row["test"].partition(_CHECK)
            helpers_by_check[_without_space(check)] = helpers
    return helpers_by_check


def _without_space(source: str) -> str:
    """Harnesses differ in how they join and strip a test."""
    return "".join(source.split())
