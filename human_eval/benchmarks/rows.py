"""Problems that a caller gives as single rows."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from typing import Any

from ..core.errors import InputError, note_once
from . import families
from .task import Task

_MOST_CHARACTERS = 64 << 20  # of the rows that a cache holds
_OVERHEAD = 10_000  # what a task is taken to cost, beside its row


class TaskCache:
    """Finds a row's task by its content, since callers edit and rebuild their rows.

    Rows differ in size by a factor of a million, so it is bounded by size and not by count.
    """

    def __init__(self, name: str | None) -> None:
        self._name = name
        self._tasks: dict[object, Task] = {}
        self._size = 0

    def task_of(self, row: Mapping[str, Any]) -> Task:
        try:
            key = tuple((column, _content_of(value)) for column, value in row.items())
        except (pickle.PicklingError, TypeError, AttributeError):
            return self._new_task(row)  # nothing tells whether it is a row that was seen before
        task = self._tasks.get(key)
        if task is not None:
            return task
        if self._size > _MOST_CHARACTERS:
            self._tasks = {}
            self._size = 0
        task = self._tasks[key] = self._new_task(row)
        self._size += _OVERHEAD + sum(len(text) for _, text in key)
        return task

    def _new_task(self, row: Mapping[str, Any]) -> Task:
        try:
            task = families.task_of(row, self._name)
        except InputError as error:
            task_id = row.get("task_id", row.get("question_id"))
            if task_id is None:
                raise
            raise InputError(f"task {task_id}: {error}") from None
        if task.caveat:
            note_once(task.caveat)
        return task


def _content_of(value: object) -> str | bytes:
    """Not its `repr`, which numpy and pandas abbreviate. A string remembers its own hash."""
    if isinstance(value, str):
        return value
    return pickle.dumps(value)


def as_the_reference_reads(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """Without the inputs that would be used in place of the row's `test`, if it has one."""
    if "test" not in row:
        return row
    family = families.recognise(row)
    if family is None or not family.task.ignores_test:
        return row
    return {column: value for column, value in row.items() if column not in family.keys}


def extract_code(reply: str, problem: Mapping[str, Any]) -> str:
    """Find the program in a model's reply.

    Args:
        reply: What the model wrote: code, or a chat reply with prose, fences and reasoning.
        problem: A row, as `read_problems` gives them.

    Returns:
        The whole program. It includes the problem's prompt, where that is code, and none of the
        tests. It is empty if the reply ends inside its reasoning.

    Raises:
        InputError: `problem` is not a row, cannot be read, or does not say what it asks for.
    """
    if not isinstance(problem, Mapping):
        raise InputError(f"{problem!r} is not a problem's row. Pass one from read_problems()")
    family = families.recognise(problem)
    if family is None:
        unneeded = {"test": "def check(f): pass"}
    elif family.task.needs_its_set:
        names = " or ".join(published.name for published in family.sets)
        raise InputError(
            f"this row may be of {names}, so extract_code cannot tell what a reply to it means. "
            f'Judge the reply with Evaluator(benchmark="{family.sets[0].name}", extract=True), '
            'or the other set. The verdict has the code in details["extracted_code"]'
        )
    else:
        unneeded = dict.fromkeys(family.hidden_keys, "")
    return families.task_of({**unneeded, **problem}).extract(reply, "official").code
