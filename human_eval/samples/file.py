"""Read a sample file of any known shape, whole, before anything runs."""

from __future__ import annotations

import collections
import contextlib
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator

from ..benchmarks.task import Benchmark, Task
from ..core.errors import IncompleteError, InputError, UnknownTaskError, first_few, note
from ..core.findings import Finding
from ..extraction import chat
from ..inputs.delimited import parse_list
from ..inputs.records import PathLike, Place, Records, Row, line_error
from ..settings import JudgingSettings
from . import formats
from .harness_logs import FILTER_KEY
from .matching import PromptIndex
from .models import Models
from .own_solutions import OwnSolutions, has_unread_output
from .own_tests import LoggedTests
from .rows import keys_of, read_sample_rows
from .sample import (
    Sample,
    is_no_sample,
    language_of,
    reopened_if_unclosed,
    reply_of,
    sample_of,
    task_id_of,
    was_extracted,
)
from .spool import Spool

_NUMBER = re.compile(r"\s*[\d.]+\s*")
_FIELD_SIZE = 500  # characters: a guess, which is quicker than measuring each field of each row

# The findings that count rows, by kind.
_MESSAGES = {
    "completion_and_solution": "{count} rows hold both 'completion' and 'solution'. 'completion' "
    "is scored",
    "null_completion": "{count} of {total} completions are null. Each counts as a failure",
    "filtered_out": "{count} rows are skipped, as the filters leave out their tasks",
    "not_a_sample": "{count} rows are skipped, as they are not samples",
    "inexact_prompt": "{count} rows have no id, and a prompt that is not quite any task's. Each is "
    "matched by its signature and first sentence",
    "unread_output": "{count} rows are scored by 'solution' or 'code', though another key looks "
    "like a model's output. To score that, name it with `completion_key`",
    "list_as_text": "{count} completions are a list saved as text. To score each item, pass "
    '`completion_key="completion"`',
}


class SampleFile:
    """A checked copy of the samples, kept on disk. It can be read often, one pass at a time.

    Attributes:
        counts: How many samples each task has, by the task's key in `benchmark.tasks`.
        findings: What a reader of the score should know about the file. Each is also noted.
    """

    def __init__(
        self,
        path: PathLike,
        benchmark: Benchmark,
        judging: JudgingSettings | None = None,
        completion_key: str | None = None,
        skip_unknown: bool = False,
        is_set_named: bool = True,
    ) -> None:
        self.path = os.fspath(path)
        self.benchmark = benchmark
        self.counts: collections.Counter[str] = collections.Counter()
        self.findings: list[Finding] = []
        self.models = Models()
        self._judging = judging
        self._skip_unknown = skip_unknown
        self._prompts = PromptIndex(benchmark)
        self._rows_by_finding: collections.Counter[str] = collections.Counter()
        self._unknown_tasks: dict[str, InputError] = {}  # the error of each id's first row
        self._filter_names: set[str] = set()
        self._unopened_replies = 0  # those that close reasoning which their prompt opened
        self._logged_tests = LoggedTests(benchmark)
        self._is_key_named = completion_key is not None
        self._own_solutions = OwnSolutions()
        self._is_a_tools_file = False
        self._bare_number: object = None  # an id that is only a number, if one was matched
        self._spool = Spool()
        try:
            self._read(read_sample_rows(path, benchmark, completion_key, self._note_record))
            if finding := self._logged_tests.finding(self.path, is_set_named):
                self._report(finding)
            if not is_set_named:
                self._refuse_bare_numbers()
            self._report_unknown_tasks()
            self._report_counted_rows()
            self._require_a_sample()
            self._add_caveats()
        except BaseException:
            self.close()
            raise

    def _note_record(self, record: Row) -> None:
        self._is_a_tools_file = True
        for problem in formats.problems_in(record):
            self._logged_tests.add(problem)

    def _refuse_bare_numbers(self) -> None:
        """Many sets number their tasks, so only a plain file of just these tasks means this one."""
        is_whole = len(self.counts) == len(self.benchmark.tasks) and not self._unknown_tasks
        if self._bare_number is not None and (self._is_a_tools_file or not is_whole):
            raise InputError(
                f"{self.path}: ids such as {self._bare_number!r} do not say which benchmark the "
                f'samples are for. Name it, as in `benchmark="{self.benchmark.name}"`, or give its '
                "`problem_file`"
            )

    def _read(self, rows: Records) -> None:
        left_out = self.benchmark.left_out
        for place, row in rows:
            if left_out and str(row.get("task_id", row.get("question_id"))) in left_out:
                self._rows_by_finding["filtered_out"] += 1
                continue
            if is_no_sample(row) and self.counts:
                self._skip_no_sample(place, row)
                continue
            try:
                self._add(row)
            except UnknownTaskError as error:
                self._skip_unknown_task(place, error)
            except InputError as error:
                raise line_error(self.path, place, str(error)) from None
        self._spool.flush()

    def _add(self, row: Row) -> None:
        task, row = self._task_of(row)
        sample = sample_of(task, row, self._judging, language_of(task, row))
        if FILTER_KEY in row:
            self._require_one_filter(str(row[FILTER_KEY]))
        self._count_findings(sample)
        self.models.add(row)
        if not self._is_key_named:
            self._own_solutions.add(task, row)
        has_reply = sample.is_reply or was_extracted(row)
        if has_reply and chat.closes_unopened_reasoning(reply_of(row)):
            self._unopened_replies += 1
        task_key = str(task.id)
        if self._bare_number is None and _NUMBER.fullmatch(str(task_id_of(row))):
            self._bare_number = task_id_of(row)
        self.counts[task_key] += 1
        rough_size = _FIELD_SIZE * len(row) + len(sample.code or "")
        self._spool.append(
            (task_key, sample.task.extension, row, sample.code, sample.is_reply), rough_size
        )

    def _task_of(self, row: Row) -> tuple[Task, Row]:
        """The task and the row. A row that is matched by its prompt gains an id for the results."""
        task_id = row.get("task_id")
        if isinstance(task_id, str):
            return self.benchmark.find(task_id), row
        if "task_id" in row or "question_id" in row or not isinstance(row.get("prompt"), str):
            return self.benchmark.find(task_id_of(row)), row
        with contextlib.suppress(InputError):
            return self.benchmark.find(row.get("name")), row
        match = self._prompts.find(row["prompt"])
        if not match.is_exact:
            self._rows_by_finding["inexact_prompt"] += 1
        return match.task, {"task_id": match.task.id, **row}

    def _skip_no_sample(self, place: Place, row: Row) -> None:
        if not self._skip_unknown:
            problem = f"the row is no sample. Its keys are: {keys_of(row)}"
            remedy = "Remove it, or skip such rows with `ignore_incomplete=True`"
            raise line_error(self.path, place, f"{problem}. {remedy}")
        self._rows_by_finding["not_a_sample"] += 1

    def _skip_unknown_task(self, place: Place, cause: UnknownTaskError) -> None:
        error = line_error(self.path, place, str(cause))
        if not self._skip_unknown:
            raise InputError(f"{error} `ignore_incomplete=True` skips such rows") from None
        self._unknown_tasks.setdefault(str(cause.task_id), error)
        self._rows_by_finding["unknown_task"] += 1

    def _require_one_filter(self, name: str) -> None:
        self._filter_names.add(name)
        if len(self._filter_names) > 1:
            raise InputError("the log holds each reply under several filters. Keep one")

    def _count_findings(self, sample: Sample) -> None:
        row = sample.row
        if sample.code is None:
            self._rows_by_finding["null_completion"] += 1
        if "completion" not in row:
            if has_unread_output(row):
                self._rows_by_finding["unread_output"] += 1
            return
        if "solution" in row:
            self._rows_by_finding["completion_and_solution"] += 1
        completion = row["completion"]
        may_be_a_list = completion and completion.startswith("[")
        if may_be_a_list and not sample.task.answers_are_values and parse_list(completion):
            self._rows_by_finding["list_as_text"] += 1

    def _report(self, finding: Finding) -> None:
        if finding not in self.findings:
            self.findings.append(finding)
            note(finding.message)

    def _report_unknown_tasks(self) -> None:
        if not self._unknown_tasks:
            return
        if not self.counts:
            first_error = next(iter(self._unknown_tasks.values()))
            raise first_error
        count = self._rows_by_finding["unknown_task"]
        ids = tuple(self._unknown_tasks)
        message = f"{count} rows of unknown tasks are skipped: {first_few(ids)}"
        self._report(Finding("unknown_task", message, samples=count, tasks=ids))

    def _report_counted_rows(self) -> None:
        for kind, template in _MESSAGES.items():
            count = self._rows_by_finding[kind]
            if count:
                message = template.format(count=count, total=len(self))
                self._report(Finding(kind, message, samples=count))

    def _add_caveats(self) -> None:
        """Those about the tasks that have samples. They were noted when the problems were read."""
        for caveat in self.benchmark.caveats:
            tasks = tuple(key for key in caveat.tasks if key in self.counts)
            if tasks or not caveat.tasks:
                self.findings.append(caveat._replace(tasks=tasks))

    def _require_a_sample(self) -> None:
        if self.counts:
            return
        remedy = "Was it written in full?"
        if self._rows_by_finding["filtered_out"]:
            remedy = "Widen the filters"
        raise InputError(f"{self.path}: the file holds no samples. {remedy}")

    def require_every_task(self, ignore_incomplete: bool) -> None:
        """Raise IncompleteError if a task has no sample, or with `ignore_incomplete` report it."""
        missing = tuple(key for key in self.benchmark.tasks if key not in self.counts)
        if not missing:
            return
        total = len(self.benchmark.tasks)
        if not ignore_incomplete:
            raise IncompleteError(
                f"Some problems are not attempted. {self.path} has no sample for {len(missing)} of "
                f"{total} tasks: {first_few(missing)}. `ignore_incomplete=True` scores the rest"
            )
        example = next(iter(self.counts))
        message = (
            f"scoring {len(self.counts)} of {total} tasks of {self.benchmark.name}, such as "
            f"{example}. The rest have no sample"
        )
        self._report(Finding("incomplete", message, tasks=missing))

    def require_one_model(self) -> None:
        """Raise InputError if the samples are no model's, or else check that they are of one."""
        self._own_solutions.refuse(self.path)
        if finding := self.models.check(self.path):
            self._report(finding)

    def leave_out(self, keys: Iterable[str]) -> None:
        """Drop the samples of these tasks."""
        for key in keys:
            del self.counts[key]

    def digest(self) -> str:
        """The SHA-256 of the rows, as JSON Lines. It depends on the order of each row's keys."""
        sha256 = hashlib.sha256()
        for sample in self:
            sha256.update(json.dumps(sample.row).encode() + b"\n")
        return sha256.hexdigest()

    def __len__(self) -> int:
        return sum(self.counts.values())

    def __iter__(self) -> Iterator[Sample]:
        return (sample for _, sample in self.numbered())

    def numbered(
        self, wants: Callable[[str], bool] = lambda code: True
    ) -> Iterator[tuple[int, Sample]]:
        """The samples whose code the caller `wants`, each with its number among all."""
        number = -1
        tasks = self.benchmark.tasks
        for task_key, language, row, code, is_reply in self._spool:
            if task_key not in self.counts:
                continue
            number += 1
            if not wants(code or ""):
                continue
            sample = Sample(tasks[task_key].in_language(language), row, code, is_reply)
            if self._unopened_replies and self._began_in_reasoning(sample):
                reply = reply_of(row)
                reopened = reopened_if_unclosed(reply)
                if reopened != reply:
                    sample = sample._replace(code=reopened, is_reply=True)
            yield number, sample

    def _began_in_reasoning(self, sample: Sample) -> bool:
        """A guess, in a file where some replies show that the chat template opens the reasoning."""
        if not sample.is_reply and not was_extracted(sample.row):
            return False
        finish_reason = sample.row.get("finish_reason")
        if finish_reason:
            return bool(finish_reason == "length")
        return self._unopened_replies > len(self) / 2

    def close(self) -> None:
        self._spool.close()
