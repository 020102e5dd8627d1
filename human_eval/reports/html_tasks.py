"""The page's list of tasks: what its filter goes by, their messages, and which samples it shows."""

from __future__ import annotations

import re
import urllib.parse
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..benchmarks.task import Facts
from ..core.errors import InputError, note, printable
from ..inputs.records import Document
from ..judges.compiling import MAX_SOURCE, lines_of
from .explanation import Explanation, explain
from .kinds import LABELS
from .loading import Entry, Run

_MAX_CODE_CHARS = 4000
_MAX_FACT_CHARS = 600
_MAX_MESSAGE_CHARS = 200
_MOST_NUMBERS = 10  # of the samples that have one message
_NUMBER_WIDTH = 12  # digits, to which numbers are padded so that they sort as numbers


class ListedTask(NamedTuple):
    id: str
    link: str  # the id, as an address holds it
    tags: list[str]  # for the filter


class Message(NamedTuple):
    kind: str
    text: str
    samples: str  # those that have it, in words


class ShownSample(NamedTuple):
    number: int  # among its task's samples
    kind: str
    code: str
    facts: Facts
    line: int | None  # where it failed
    language: str


def listed_tasks(runs: list[Run], pairs: list[Document]) -> list[ListedTask]:
    """Every task of any run, in counting order."""
    task_ids = {task_id for run in runs for task_id in run.tasks}
    tasks = []
    for task_id in sorted(task_ids, key=_counting_order):
        entries_by_run = [run.tasks[task_id] for run in runs if task_id in run.tasks]
        tasks.append(
            ListedTask(
                id=task_id,
                link=urllib.parse.quote(printable(task_id)),
                tags=sorted(_tags(task_id, entries_by_run, pairs)),
            )
        )
    return tasks


def _counting_order(task_id: str) -> tuple[str, str]:
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(_NUMBER_WIDTH), task_id)
    return padded, task_id


def _tags(task_id: str, entries_by_run: list[list[Entry]], pairs: list[Document]) -> set[str]:
    """The values of the page's filter that select this task."""
    tags = {entry.kind for entries in entries_by_run for entry in entries}
    pass_rates = {_pass_rate(entries) for entries in entries_by_run}
    if pass_rates == {1}:
        tags.add("always")
    elif pass_rates == {0}:
        tags.add("never")
    else:
        tags.add("sometimes")
    if len(pass_rates) > 1:
        tags.add("differs")
    for number, pair in enumerate(pairs):
        if task_id in pair["better_in_a"]:
            tags.add(f"a{number}")
        if task_id in pair["better_in_b"]:
            tags.add(f"b{number}")
    return tags


def _pass_rate(entries: list[Entry]) -> float:
    return sum(entry.passed for entry in entries) / len(entries)


def messages_of(entries: list[Entry]) -> list[Message]:
    """What one task's samples came to, commonest first."""
    numbers_by_message: dict[tuple[str, str], list[int]] = {}
    for number, entry in enumerate(entries):
        numbers_by_message.setdefault(_message(entry), []).append(number)
    commonest_first = sorted(numbers_by_message.items(), key=lambda item: -len(item[1]))
    return [Message(kind, text, _in_words(numbers)) for (kind, text), numbers in commonest_first]


def _message(entry: Entry) -> tuple[str, str]:
    """The kind, and a text such as "ZeroDivisionError: division by zero"."""
    name = entry.error or LABELS.get(entry.kind, "passed")
    detail = entry.details["result"].removeprefix("failed: ").removeprefix(name).lstrip(": ")
    if entry.kind == "timeout":
        detail = entry.details["result"]
    text = f"{name}: {detail}" if detail else name
    return entry.kind, _shorten(text, _MAX_MESSAGE_CHARS)


def _in_words(numbers: list[int]) -> str:
    listed = ", ".join(map(str, numbers[:_MOST_NUMBERS]))
    if len(numbers) == 1:
        return f"sample {listed}"
    if len(numbers) > _MOST_NUMBERS:
        listed += ", ..."
    return f"{len(numbers)} samples: {listed}"


def shown_samples(run: Run, per_task: int) -> dict[str, list[ShownSample]]:
    """Of each task, one sample of each outcome and more up to `per_task`, explained."""
    picks = []
    for task_id, entries in run.tasks.items():
        picks += [(task_id, number) for number in _varied_samples(entries, per_task)]

    samples: dict[str, list[ShownSample]] = {}
    for (task_id, number), explanation in zip(picks, _explanations(run, picks)):
        sample = ShownSample(
            number=number,
            kind=run.tasks[task_id][number].kind,
            code=_shortened_code(explanation),
            facts=[(label, _shorten(text, _MAX_FACT_CHARS)) for label, text in explanation.facts],
            line=explanation.line,
            language=explanation.language,
        )
        samples.setdefault(task_id, []).append(sample)
    return samples


def _varied_samples(entries: list[Entry], room: int) -> list[int]:
    """The numbers of the samples worth showing. Other messages come before other texts."""
    numbers = range(len(entries))
    by_outcome = _first_of_each(numbers, lambda n: (entries[n].kind, entries[n].error))
    by_message = _first_of_each(numbers, lambda n: _message(entries[n]))
    by_text = _first_of_each(numbers, lambda n: str(entries[n].row))
    failures_first = sorted(by_text, key=lambda n: entries[n].passed)
    preferred = list(dict.fromkeys([*by_outcome, *by_message, *failures_first]))
    return sorted(preferred[: max(room, len(by_outcome))])


def _first_of_each(numbers: Iterable[int], group_of: Callable[[int], object]) -> list[int]:
    firsts: dict[object, int] = {}
    for number in numbers:
        firsts.setdefault(group_of(number), number)
    return list(firsts.values())


def _explanations(run: Run, picks: list[tuple[str, int]]) -> list[Explanation]:
    """Without the run's problems, each is only the sample's text and its stored result."""
    entries = [run.tasks[task_id][number] for task_id, number in picks]
    if run.manifest.get("is_shared"):  # an explanation would quote the tests
        return [_unexplained(entry) for entry in entries]
    try:
        tasks = [run.problems().find(task_id) for task_id, _ in picks]
        return explain(run, list(zip(tasks, entries)), brief=True)
    except InputError as error:
        note(f"the page explains no failure of {run.name}: {error}")
        return [_unexplained(entry) for entry in entries]


def _unexplained(entry: Entry) -> Explanation:
    text = next(iter(entry.row.values()))  # the row holds only its completion or its reply
    return Explanation(text or "", [("Result", entry.details["result"])])


def _shortened_code(explanation: Explanation) -> str:
    """The line that failed is kept."""
    up_to_the_failure = lines_of(explanation.code)[: explanation.line or 0]
    needed = sum(len(line) + 1 for line in up_to_the_failure)
    return _shorten(explanation.code, min(max(_MAX_CODE_CHARS, needed), MAX_SOURCE))


def _shorten(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n... ({len(text) - limit} more characters)"
