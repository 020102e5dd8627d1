"""One sample: its row, and the program or the reply that the row holds."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from ..benchmarks.task import Task
from ..benchmarks.training import rules
from ..core.errors import InputError
from ..extraction import chat
from ..inputs.json_tables import ID_KEYS
from ..inputs.records import Row
from ..settings import JudgingSettings
from .formats import TEXT_KEYS
from .rows import keys_of

_NOT_CODE_KEY = re.compile(
    "id$|name|prompt|question|instruction|test|canonical|entry_point|reason|error"
)


class Sample(NamedTuple):
    task: Task
    row: Row  # as the user gave it
    code: str | None  # the program to run; None for a null completion
    is_reply: bool = False  # a worker is still to take the program out of `code`


def text_of(row: Row) -> tuple[str, str | None]:
    """The key that holds a row's text, and the text. Raises InputError."""
    for key in TEXT_KEYS:
        if key not in row:
            continue
        text = row[key]
        if text is None or isinstance(text, str):
            return key, text
        remedy = "Write one row for each sample"
        if isinstance(text, list):
            remedy += f', or pass `completion_key="{key}"`'
        raise InputError(f"{key!r} is a {type(text).__name__}, not text. {remedy}")
    raise InputError(
        f"the row has no 'completion'. Its keys are: {keys_of(row)}. Name the one that "
        f'holds the code, as in `completion_key="{_likeliest_code_key(row)}"`'
    )


def _likeliest_code_key(row: Row) -> str:
    keys = [key for key in row if isinstance(row[key], (str, list))]
    keys = [key for key in keys if not _NOT_CODE_KEY.search(key)]
    return max(keys, key=lambda key: len(str(row[key])), default="NAME")


def task_id_of(row: Row) -> Any:
    """The id under the first key that may hold one. Raises InputError."""
    ids = [row[key] for key in ("task_id", "question_id", *ID_KEYS) if key in row]
    if not ids or type(ids[0]) not in (str, int, float):
        raise InputError(
            f"the row has no 'task_id'. Its keys are: {keys_of(row)}. Rename the one "
            "that names the task"
        )
    return ids[0]


def is_no_sample(row: Row) -> bool:
    """Such as a last row with a script's totals. It names no task, and holds no code."""
    if row.get("task_id"):
        return False
    keys = row.keys() & {"task_id", "prompt", *ID_KEYS, *TEXT_KEYS}
    if "task_id" in keys:  # in a table, every row has every key
        return all(row[key] == "" for key in keys)
    return not keys


def reply_of(row: Row) -> str:
    """What the model wrote. A generated row keeps that beside the code taken from it."""
    reply = row.get("reply")
    if isinstance(reply, str):
        return reply
    _, text = text_of(row)
    return text or ""


def as_continued(reply: str, prompt: object) -> str:
    """The reply, with the opening of its reasoning if that was in the prompt."""
    if isinstance(prompt, str) and chat.opens_reasoning(prompt):
        return reopened_if_unclosed(reply)
    return reply


def reopened_if_unclosed(reply: str) -> str:
    """The reply with the opening of its reasoning, which it needs only if it never closes it."""
    reopened = chat.OPENING + reply
    if chat.ends_in_reasoning(reopened):
        return reopened
    return reply


def was_extracted(row: Row) -> bool:
    """Whether the row's code has already been taken out of a reply, as in a generated row."""
    return "extraction_steps" in row


def language_of(task: Task, row: Row) -> str | None:
    """The key of the language that a contest's sample names, if any. Raises InputError."""
    if not task.is_a_contest:
        return None
    language = rules.language_of(row)
    if language is not None and task.in_language(language).extension != language:
        raise InputError(
            f"its language is {language}, and task {task.id} can only be answered in "
            f"{task.language}. Leave the row out"
        )
    return language


def sample_of(
    task: Task, row: Row, judging: JudgingSettings | None = None, language: str | None = None
) -> Sample:
    """What is to be judged for this row. Raises InputError.

    `language` is from `language_of`, and outranks a reply's fence. A row that this package wrote
    needs none, since it holds the key itself.
    """
    if task.answers_are_values and not isinstance(row.get("completion") or "", str):
        raise InputError('an answer must be Python\'s text for a value, as in "[1, 2]". Use repr')
    key, text = text_of(row)
    if text is None:
        return Sample(task, row, None)
    if judging and judging.extract and task.may_be_a_reply(key):
        answered = task.in_language(language) if language else task.for_reply(text)
        return Sample(answered, row, as_continued(text, row.get("prompt")), is_reply=True)
    task = task.in_language(language or str(row.get("language")))
    if was_extracted(row) and chat.ends_in_reasoning(reply_of(row)):
        return Sample(task, row, reply_of(row), is_reply=True)  # so that it fails as cut off
    return Sample(task, row, task.program(text, key))
