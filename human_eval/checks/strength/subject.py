"""What a trial needs from a task, whether its tests call functions or feed a program."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ...benchmarks.task import Task
from ...core.job import Job, Tests
from ...core.verdict import Verdict
from .mutants import Mutant

MOST_CONSTANTS = 20  # that are tried as answers, the commonest first
_LONGEST_SHOWN = 60  # characters
SEVERAL_ANSWERS = "a task that may have several right answers"  # a doubt


class Witness(NamedTuple):
    """An input on which a program differs from the solution."""

    input: str
    expected: str
    actual: str
    test: str  # a line that would catch the program, or "" if the input and the output are the test
    doubt: str | None  # why the input may break the task's conditions


class Runner(NamedTuple):
    job_for: Callable[[Tests, str, float], Job]  # from the tests, a program and its seconds
    judge: Callable[[Iterable[Job]], list[Verdict]]


class Subject:
    """`solution` is None unless the task has one that is in Python, and passes."""

    def __init__(self, task: Task, solution: str | None, runner: Runner) -> None:
        self.task = task
        self.solution = solution
        self.runner = runner
        self.chance = random.Random(task.tests.key)

    def cheap_answers(self) -> list[Mutant]:
        raise NotImplementedError

    def mutants(self) -> list[Mutant]:
        raise NotImplementedError

    def witnesses(self, programs: list[str]) -> list[Witness | None] | None:
        """For each, the best that is found. None if no inputs could be made."""
        raise NotImplementedError


def always(value: str) -> str:
    """A constant answer, in words."""
    shown = " ".join(value.split())
    if len(shown) > _LONGEST_SHOWN:
        shown = shown[:_LONGEST_SHOWN] + "..."
    return f"always answers `{shown}`"


ECHO = "answers with its input"
TABLE = "knows only the statement's examples"
