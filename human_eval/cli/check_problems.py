"""Run each task's own solution, which must pass, and an empty one, which must fail. Lists the tasks
that misbehave, and exits with 1 if there are any.
"""

from typing import Any

from ..checks.problems import misbehaving
from ..errors import printable
from . import flags
from .parsing import Command


def run(**settings: Any) -> int:
    benchmark, complaints = misbehaving(**settings)
    for key, complaint in complaints:
        known = f" (known: {benchmark.faults[key]})" if key in benchmark.faults else ""
        print(printable(f"{key}: {complaint}{known}"))
    total = len(benchmark.tasks)
    print(f"{len(dict(complaints))} of {total} tasks misbehave.")
    if unsolved := sum(task.solution is None for task in benchmark.tasks.values()):
        print(f"{unsolved} have no solution of their own, and were tried with an empty one only.")
    return int(bool(complaints))


COMMAND = Command(
    run,
    __doc__,
    [],
    list(dict.fromkeys(["problem_file", *flags.PROBLEMS, *flags.JUDGING, *flags.RUNNING])),
    by_position=1,
)
