"""Read a sample file of any known shape, whole, before anything runs."""

from __future__ import annotations

import collections
import hashlib
import json
import marshal
import os
import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..errors import IncompleteError, InputError, first_few, note
from ..inputs.records import PathLike, Row, line_error, read_records
from ..settings import JudgingSettings
from .task import Benchmark, Task

_TEXT_KEYS = "completion", "solution", "code"
_BATCH = 1 << 20  # characters


class Sample(NamedTuple):
    task: Task
    row: Row  # as the user gave it
    code: str | None  # the program to run; None for a null completion
    steps: tuple[str, ...] | None  # what the extractor did, if it ran

    @property
    def extraction(self) -> Row:
        """The keys that results and details gain when the extractor ran."""
        if self.steps is None:
            return {}
        return {"extracted_code": self.code, "extraction_steps": list(self.steps)}


def text_of(row: Row) -> tuple[str, str | None]:
    """The key that holds a row's text, and the text."""
    for key in _TEXT_KEYS:
        if key in row:
            if row[key] is not None and not isinstance(row[key], str):
                kind = type(row[key]).__name__
                raise InputError(f"{key!r} is a {kind}, not text. Write one row for each sample")
            return key, row[key]
    raise InputError(f"the row has no 'completion'. Its keys are: {first_few(list(row), 8)}")


def reply_of(row: Row) -> str:
    """What the model wrote. A generated row keeps that beside the code taken from it."""
    reply = row.get("reply")
    return reply if isinstance(reply, str) else text_of(row)[1] or ""


def sample_of(task: Task, row: Row, judging: JudgingSettings | None = None) -> Sample:
    key, text = text_of(row)
    if text is None:
        return Sample(task, row, None, None)
    if judging and judging.extract and task.may_be_a_reply(key):
        return Sample(task, row, *task.extract(text, judging.judge))
    return Sample(task, row, task.program(text, key), None)


def _rows(path: PathLike, benchmark: Benchmark) -> Iterator[tuple[int, Any]]:
    """One row for each sample, from rows or from the formats that hold a list for each task."""
    in_order, lists, others = list(benchmark.tasks.values()), 0, 0
    for line, record in read_records(path):
        if isinstance(record, list) and not others:
            lists += 1
            for code in record if lists <= len(in_order) else ():
                yield line, {"task_id": in_order[lists - 1].id, "solution": code}
            continue
        others += 1
        if lists or not isinstance(record, dict):
            raise line_error(path, line, "expected an object with 'task_id' and 'completion'")
        if isinstance(record.get("code_list"), list):
            for code in record["code_list"]:
                yield line, {"question_id": record.get("question_id"), "solution": code}
        else:
            yield line, record
    if lists and lists != len(in_order):
        raise InputError(
            f"{os.fspath(path)}: {lists} lists for {len(in_order)} tasks, so which list is for "
            "which task is not known. Write rows with a 'task_id'"
        )


def task_id_of(row: Row) -> Any:
    task_id = row.get("task_id", row.get("question_id"))
    if type(task_id) not in (str, int, float):
        raise InputError(f"the row has no 'task_id'. Its keys are: {first_few(list(row), 8)}")
    return task_id


class SampleFile:
    """A checked copy of the samples, kept on disk. It can be read often, one pass at a time."""

    def __init__(
        self, path: PathLike, benchmark: Benchmark, judging: JudgingSettings | None = None
    ) -> None:
        self.path, self.benchmark = os.fspath(path), benchmark
        self.counts: collections.Counter[str] = collections.Counter()
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        self._sizes: list[int] = []
        try:
            self._read(judging)
        except BaseException:
            self.close()
            raise

    def _read(self, judging: JudgingSettings | None) -> None:
        batch, size, nulls, ambiguous = [], 0, 0, 0
        for line, row in _rows(self.path, self.benchmark):
            try:
                sample = sample_of(self.benchmark.find(task_id_of(row)), row, judging)
            except InputError as error:
                raise line_error(self.path, line, str(error)) from None
            key = str(sample.task.id)
            self.counts[key] += 1
            ambiguous += "completion" in row and "solution" in row
            nulls += sample.code is None
            batch.append(marshal.dumps((key, *sample[1:])))
            size += len(batch[-1])
            if size > _BATCH:
                self._sizes.append(self._spool.write(marshal.dumps(batch)))
                batch, size = [], 0
        self._sizes.append(self._spool.write(marshal.dumps(batch)))
        if not self.counts:
            raise InputError(f"{self.path}: the file holds no samples. Was it written in full?")
        if ambiguous:
            note(f"{ambiguous} rows hold both 'completion' and 'solution'. 'completion' is scored")
        if nulls:
            note(f"{nulls} of {len(self)} completions are null. Each counts as a failure")

    def require_every_task(self, ignore_incomplete: bool) -> None:
        missing = [key for key in self.benchmark.tasks if key not in self.counts]
        total = len(self.benchmark.tasks)
        if missing and not ignore_incomplete:
            raise IncompleteError(
                f"Some problems are not attempted. {self.path} has no sample for {len(missing)} of "
                f"{total} tasks: {first_few(missing)}. `ignore_incomplete=True` scores the rest"
            )
        if missing:
            whose = f"{self.benchmark.name}, such as {next(iter(self.counts))}"
            note(f"scoring {len(self.counts)} of {total} tasks of {whose}. The rest have no sample")

    def digest(self) -> str:
        running = hashlib.sha256()
        for sample in self:
            running.update(json.dumps(sample.row).encode() + b"\n")
        return running.hexdigest()

    def __len__(self) -> int:
        return sum(self.counts.values())

    def __iter__(self) -> Iterator[Sample]:
        self._spool.seek(0)
        for size in self._sizes:
            for key, *rest in map(marshal.loads, marshal.loads(self._spool.read(size))):
                yield Sample(self.benchmark.tasks[key], *rest)

    def close(self) -> None:
        self._spool.close()
