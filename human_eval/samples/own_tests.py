"""Another tool's log may hold its own tests. They decide, unless the user names a set."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from pathlib import Path
from typing import Any

from .. import benchmarks
from ..benchmarks import families
from ..benchmarks.task import Benchmark, Task
from ..core.errors import InputError, first_few, note
from ..core.findings import Finding
from ..inputs import datasets
from ..inputs.records import PathLike, Row, line_error
from ..settings import Keywords, Settings
from . import formats, harness_logs
from .rows import read_sample_records


def selection_for(log: PathLike) -> Keywords:
    """The settings that select the log's own problems. Empty if it has none. Raises InputError."""
    log = os.path.expanduser(log)
    if not os.path.isfile(log) and not os.path.isdir(log):
        return {}  # a pipe can be read only once
    _, first_record = next(iter(read_sample_records(log)), (0, None))
    if not formats.may_hold_problems(first_record):
        return {}
    if name := harness_logs.set_named_in(first_record):
        return {"benchmark": name}
    name = _shared_set_of(log, first_record)
    if path := _problem_file_for(log, name):
        return {"problem_file": path, "benchmark": name}
    return {}


def _shared_set_of(log: PathLike, first_record: Any) -> str | None:
    """The set that the log shows, if its problems alone do not say what they ask for."""
    families_in_it = map(benchmarks.recognise, formats.problems_in(first_record))
    if not any(family and family.task.needs_its_set for family in families_in_it):
        return None
    names = (harness_logs.set_shown_by(record) for _, record in read_sample_records(log))
    return next(filter(None, names), None)


def _problem_file_for(log: PathLike, name: str | None) -> Path | None:
    """A file of the log's problems, or None if it has none, or only those of the default set.

    The file is kept under its digest, so that a run folder can name it. Raises InputError.
    """
    problems = _problems_in(log, name)
    if not problems or _are_the_default_sets(problems):
        return None
    content = "".join(json.dumps(problem) + "\n" for problem in problems).encode()
    path = datasets.cache() / "logs" / f"{hashlib.sha256(content).hexdigest()[:32]}.jsonl"
    datasets.write_to_cache(path, content)
    note(f"{os.fspath(log)} is scored by its own {len(problems)} problems, saved as {path}")
    return path


def _problems_in(log: PathLike, name: str | None) -> list[Row]:
    problems: dict[str, Row] = {}
    for place, record in read_sample_records(log):
        if not isinstance(record, dict):
            break  # reading its samples will say so
        for problem in formats.problems_in(record):
            task_id = str(problem["task_id"])
            try:
                benchmarks.task_of(problem, name)
            except InputError as error:
                raise line_error(log, place, f"in the log's own problem, {error}") from None
            if problems.setdefault(task_id, problem) != problem:
                cause = f"the log has two problems with the id {task_id!r}. Split it by task set"
                raise line_error(log, place, cause)
    return [problems[task_id] for task_id in sorted(problems, key=lambda key: (len(key), key))]


def _are_the_default_sets(problems: list[Row]) -> bool:
    if benchmarks.recognise(problems[0]) is not families.family_of_set(families.DEFAULT):
        return False
    default = benchmarks.load(Settings.of({}))
    for problem in problems:
        task = default.tasks.get(str(problem["task_id"]))
        if task is None or not _have_the_same_tests(task, benchmarks.task_of(problem)):
            return False
    return True


def _have_the_same_tests(one: Task, other: Task) -> bool:
    if source := one.runnable("").split():
        return source == other.runnable("").split()
    return one.tests.key == other.tests.key


class LoggedTests:
    """Compares a log's problems with the tasks in use, as the log is read."""

    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark = benchmark
        self._seen: set[str] = set()
        self._differing: list[str] = []
        self._foreign: list[str] = []  # those whose tests call a function of another name
        self._compared = 0

    def add(self, problem: Row) -> None:
        if str(problem["task_id"]) in self._seen:
            return
        self._seen.add(str(problem["task_id"]))
        with contextlib.suppress(InputError):  # the sample's own row says if the task is unknown
            task = self._benchmark.find(problem["task_id"])
            self._compare(task, problem)

    def _compare(self, task: Task, problem: Row) -> None:
        self._compared += 1
        try:
            logged = benchmarks.task_of(problem, self._benchmark.name.removesuffix("-custom"))
        except InputError:
            self._differing.append(str(task.id))
            return
        if _have_the_same_tests(task, logged):
            return
        self._differing.append(str(task.id))
        names = {task.fields.get("entry_point"), logged.fields.get("entry_point")}
        if len(names) == 2 and all(names):
            self._foreign.append(str(task.id))

    def finding(self, path: str, is_set_named: bool) -> Finding | None:
        """Raises InputError if the log cannot be meant for the tasks in use."""
        if not self._differing:
            return None
        if not is_set_named:
            raise InputError(f"{path} holds tests of its own. Give it as a file, not as a pipe")
        if len(self._foreign) == self._compared:
            raise InputError(
                f"{path} is a log of other problems than {self._benchmark.name}'s, with the same "
                "ids. Leave out `benchmark` and `problem_file`, to score it by its own tests"
            )
        message = (
            f"the log holds other tests than those in use here, for {len(self._differing)} of "
            f"{self._compared} tasks: {first_few(self._differing)}. To score it by its own, leave "
            "out `benchmark` and `problem_file`"
        )
        return Finding("other_tests", message, tasks=tuple(self._differing))
