"""Read a finished run, from a run folder or a plain results file."""

from __future__ import annotations

import copy
import dataclasses
import functools
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import benchmarks
from ..benchmarks import families
from ..benchmarks.family import Published
from ..benchmarks.task import CUSTOM, Benchmark, Task
from ..core.errors import InputError, UsageError
from ..core.estimator import counted
from ..engine.engine import Engine
from ..inputs import datasets
from ..inputs.records import Document, PathLike, Row, line_error, read_records
from ..judges.inside import OVERTURNED
from ..keywords import EvaluatorKeywords
from ..runs import folder, labels, recorded
from ..runs.manifest import read_document, read_manifest
from ..runs.omissions import UNFINISHED_KEY
from ..samples.sample import sample_of, task_id_of, text_of
from ..settings import Settings
from .kinds import kind_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Of a sample's details, those that a report reads. A run may have millions of samples.
_KEPT_DETAILS = (
    "result",
    "extracted_code",
    "endless_line",
    "test",
    "metadata",
    "base_status",
    "plus_status",
    "refused",
    "extraction_steps",
    "language",
)
# A plain results file also has the user's columns, under any name. Scoring writes these, or reads
# them as a report does.
_OWN_COLUMNS = "passed", "result", "extracted_code", "extraction_steps", "language"
# Scoring sets each of these columns to true, and only beside a result that starts so.
_MARKS = {"refused": "failed: the sample ", "overturned": OVERTURNED}
_BASE_AND_PLUS_COLUMNS = {"base_status", "plus_status", "base_fail_tests", "plus_fail_tests"}


class Entry(NamedTuple):
    """One sample as it was judged."""

    row: Row  # its text
    details: Document
    kind: str
    error: str  # the exception's type, if that is its kind

    @property
    def passed(self) -> bool:
        return self.kind == "passed"

    def code(self, task: Task) -> str | None:
        """The very code that ran."""
        code = self.details.get("extracted_code")
        if isinstance(code, str):
            return code
        return sample_of(task, self.row).code

    def on_base_inputs(self) -> Entry:
        if self.details.get("base_status") == "pass":
            return self._replace(kind="passed")
        return self


def _has_a_verdict(details: object) -> bool:
    if not isinstance(details, dict):
        return False
    return isinstance(details.get("passed"), bool) and isinstance(details.get("result"), str)


def _details_among(row: Row) -> Document:
    """What scoring wrote in a row of a plain results file, and none of the user's own columns."""
    details = {name: row[name] for name in _OWN_COLUMNS if name in row}
    for name, start in _MARKS.items():
        if row.get(name) is True and row["result"].startswith(start):
            details[name] = True
    if row.keys() >= _BASE_AND_PLUS_COLUMNS:
        details["base_status"] = row["base_status"]
        details["plus_status"] = row["plus_status"]
    return details


def _contradicts_its_statuses(entry: Entry) -> bool:
    if "base_status" not in entry.details:
        return False
    statuses = [entry.details["base_status"], entry.details["plus_status"]]
    passed_both = statuses == ["pass", "pass"]
    return passed_both != entry.passed


class Run:
    """`settings` say where the problems are, and how a sample is run again. Raises InputError."""

    def __init__(self, path: PathLike, **settings: Unpack[EvaluatorKeywords]) -> None:
        self.name = os.fspath(path)
        self.path = Path(path).expanduser()
        self.manifest: Document = {}  # these three are empty for a plain file
        self.summary: Document = {}
        self.results: Document = {}
        self.label: labels.Label | None  # of its problem set, if that is known
        self.given = settings
        self.models: set[str | None] = set()  # that its rows name
        self.has_unfinished_rows = False
        if self.path.is_dir():
            self._read_documents()
            self.label = recorded.label_of(self.manifest)
        else:
            self.label = labels.read(self.path)
        benchmarks.check_name(Settings.of(settings).tasks)

        entries = list(self._entries())
        if not entries:
            raise InputError(f"{self.name} holds no results. Was it written in full?")
        self.model: str | None = self.summary.get("model") or self._model_of_every_row()
        names = self._task_names({task_id for task_id, _ in entries})
        self.tasks: dict[str, list[Entry]] = {}
        for task_id, entry in entries:
            self.tasks.setdefault(names[task_id], []).append(entry)

    def _read_documents(self) -> None:
        self.manifest = read_manifest(self.path)
        if not (self.path / folder.SUMMARY).exists():
            raise InputError(
                f"{self.name} is an unfinished run. Finish it, or evaluate what it has "
                "with `ignore_incomplete=True`"
            )
        self.summary = read_document(self.path / folder.SUMMARY)
        self.results = read_document(self.path / folder.RESULTS)

    def _records(self, details_path: Path) -> Iterator[tuple[int, Any, Any]]:
        """Each sample's line number, details and row. In a plain file the last two are one."""
        if not self.manifest:
            for line, record in read_records(details_path):
                yield line, record, record
            return
        samples = read_records(self.path / folder.SAMPLES)
        for judged, sample in itertools.zip_longest(read_records(details_path), samples):
            if judged is None or sample is None:
                raise InputError(
                    f"{self.name} is damaged: its samples and details differ in number"
                )
            line, details = judged
            _, row = sample
            yield line, details, row

    def _entries(self) -> Iterator[tuple[object, Entry]]:
        """Each sample, with its task's id as the file spells it."""
        path = self.path / folder.DETAILS if self.manifest else self.path
        for line, details, row in self._records(path):
            if not _has_a_verdict(details) or not isinstance(row, dict):
                problem = "the row lacks 'passed' or 'result'. Give a results file or a run folder"
                raise line_error(path, line, problem)
            try:
                task_id = task_id_of(details)
                key, text = text_of(row)
            except InputError as error:
                raise line_error(path, line, str(error)) from None
            if not self.manifest:
                details = _details_among(row)
            if UNFINISHED_KEY in row:
                self.has_unfinished_rows = True
            model = row.get("model")
            self.models.add(model if isinstance(model, str) else None)
            kept = {name: details[name] for name in _KEPT_DETAILS if name in details}
            kind, exception = kind_of(row, text, details)
            yield task_id, Entry({key: text}, kept, kind, exception)

    def _model_of_every_row(self) -> str | None:
        if len(self.models) != 1:
            return None
        [model] = self.models
        return model

    @property
    def is_told(self) -> bool:
        """Whether the caller said which problems the run is on."""
        return bool(self.given.keys() & recorded.SELECTION)

    def _task_names(self, task_ids: set[object]) -> dict[object, str]:
        """A plain file spells ids as its sample file did, and `0` must meet `HumanEval/0`."""
        as_written = {task_id: str(task_id) for task_id in task_ids}
        if self.manifest:
            return as_written
        if self.is_told:
            return self._names_in_the_set(task_ids)
        if not self._problems_are_at_hand():
            return as_written
        try:
            names = self._names_in_the_set(task_ids)
        except InputError:
            return as_written
        if self.label or set(names.values()) == self.benchmark.tasks.keys():
            return names
        # The set is a guess, and some bare numbers may as well be another set's.
        if any(name.isdigit() for name in as_written.values()):
            return as_written
        return names

    def _names_in_the_set(self, task_ids: set[object]) -> dict[object, str]:
        return {task_id: str(self.benchmark.find(task_id).id) for task_id in task_ids}

    @property
    def published(self) -> Published | None:
        """The published set that the run says it is on."""
        if self.label is None:
            return None
        return families.set_of_a_run(self.label.name, self.label.sha256)

    @property
    def presumed_set(self) -> Published | None:
        """`published`, except that a file with no label is taken to be on the default set."""
        if self.label is None:
            return families.SETS[families.DEFAULT]
        return self.published

    def _problems_are_at_hand(self) -> bool:
        """Whether they can be loaded without a download."""
        published = self.presumed_set
        if published is None or published.source is None:
            return False
        return datasets.stored_copy(published.source) is not None

    @functools.cached_property
    def settings(self) -> Settings:
        return Settings.of(recorded.keywords(self.name, self.manifest, self.label, self.given))

    @functools.cached_property
    def benchmark(self) -> Benchmark:
        benchmark = benchmarks.load(self.settings)
        published = families.SETS.get(benchmark.name)
        if published and self.label and published.converts == self.label.name:
            return dataclasses.replace(benchmark, name=self.label.name)  # as the run was stored
        return benchmark

    def problems(self) -> Benchmark:
        """The problems, which must be the ones that the run was judged on."""
        if self.manifest and self.benchmark.sha256 != self.manifest["inputs"]["datasetHash"]:
            raise InputError(
                f"{self.benchmark.files[0]} is not the data set that {self.name} was run on. Give "
                "that one as `problem_file`"
            )
        return self.benchmark

    def entries_of(self, task_id: str) -> tuple[Task, list[Entry]]:
        task = self.problems().find(task_id)
        if str(task.id) not in self.tasks:
            message = f"{self.name} has no sample of task {task.id}"
            if task_id in self.tasks:
                message += ". Say whose ids it holds with `benchmark`"
            raise UsageError(message)
        return task, self.tasks[str(task.id)]

    def files(self) -> list[str]:
        """The run's files, which no output may replace."""
        return list(map(str, (self.path, *folder.files_in(self.path))))

    def engine(self) -> Engine:
        """For running samples again, which must not read this run."""
        hidden = folder.files_in(self.path) if self.manifest else [self.path]
        return Engine(self.settings, hidden, benchmark=self.benchmark)

    @property
    def stored_k(self) -> list[int]:
        """The k of each pass@k in the summary."""
        return [int(k) for k in re.findall(r"pass@([1-9]\d*)", str(self.summary.get("pass_at_k")))]

    @property
    def decoding(self) -> Document:
        """As it was sent: a parameter that the server refused is unset."""
        dropped = dict.fromkeys(self.summary.get("dropped", ()))
        return {**(self.manifest["inputs"]["decoding"] or {}), **dropped}

    def on_base_inputs(self) -> Run | None:
        """The run as it did on the base inputs alone, if its set has such."""
        if not self._has_base_statuses():
            return None
        base = copy.copy(self)
        base.tasks = {
            key: [entry.on_base_inputs() for entry in self.tasks[key]] for key in self.tasks
        }
        return base

    def _has_base_statuses(self) -> bool:
        """Of its own. Samples that were scored before, on another set, bring that run's along."""
        entries = list(itertools.chain.from_iterable(self.tasks.values()))
        if not any("base_status" in entry.details for entry in entries):
            return False
        if self.manifest:
            return True
        if self.label and self.label.name != CUSTOM:
            return self.label.name.removesuffix(f"-{CUSTOM}").endswith("+")
        return not any(map(_contradicts_its_statuses, entries))

    @property
    def fewest_samples(self) -> int:
        """Of any one task."""
        return min(map(len, self.tasks.values()))

    def counts(self) -> dict[str, tuple[int, int]]:
        """For each task, how many samples count, and how many of them passed."""
        counts = {}
        for key, entries in self.tasks.items():
            passed = sum(entry.passed for entry in entries)
            refused = sum("refused" in entry.details for entry in entries)
            counts[key] = counted(len(entries), passed, refused)
        return counts
