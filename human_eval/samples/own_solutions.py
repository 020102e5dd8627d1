"""A data set's rows, with a model's answers added, still hold the problems' own solutions."""

from __future__ import annotations

import collections
import re

from .. import benchmarks
from ..benchmarks.task import Task
from ..core.errors import InputError
from ..inputs.records import Row
from .sample import text_of

_MODEL_OUTPUT_KEY = re.compile("(?:model_)?(?:generat|output|response|predict|completions)")


def has_unread_output(row: Row) -> bool:
    """Whether a key that is never scored by default looks like a model's output."""
    return any(_MODEL_OUTPUT_KEY.match(key) for key in row)


_FEWEST_COLUMNS = 2  # a sample's id and its text


class OwnSolutions:
    """Counts the rows that would be scored by their problem's own code, as the file is read.

    A model may write one solution word for word, so only most of a key's rows are a sign.
    """

    def __init__(self) -> None:
        self._rows: collections.Counter[str] = collections.Counter()  # by the key that is scored
        self._own: collections.Counter[str] = collections.Counter()

    def add(self, task: Task, row: Row) -> None:
        key, text = text_of(row)
        self._rows[key] += 1
        if not text or text.isspace():
            return
        if _is_the_problems_column(task, row, key) and _is_the_problems_code(task, text):
            self._own[key] += 1

    def refuse(self, path: str) -> None:
        for key, count in self._own.items():
            if count > self._rows[key] / 2:
                raise InputError(
                    f"{path}: {count} rows would be scored by {key!r}, which holds the problem's "
                    "own code. Name the key of the model's answers with `completion_key`. To score "
                    f'that code itself, pass `completion_key="{key}"`'
                )


def _is_the_problems_column(task: Task, row: Row, key: str) -> bool:
    """Whether the row is the problem's own, so that `key` may have come with it."""
    if key == "completion":  # few sets keep a solution there, and those keep it nowhere else
        if len(row) <= _FEWEST_COLUMNS or not benchmarks.recognise(row):
            return False
        if not has_unread_output(row) and "reply" not in row:
            return False
        return list(row.values()).count(row[key]) == 1
    statement = task.fields.get("prompt")
    # A sample may have a `prompt` in place of an id.
    if statement and any(row[column] == statement for column in row if column != "prompt"):
        return True
    return benchmarks.recognise(row) is not None


def _is_the_problems_code(task: Task, text: str) -> bool:
    """Whatever the spacing, since a table changes line ends. A solution may begin with a prompt."""
    words = text.split()
    if words == task.fields.get("code", "").split():
        return True
    return words == (task.solution or "").split()[-len(words) :]
