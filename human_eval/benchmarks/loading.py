"""Load the problems that the settings select, and tell which set they are."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any

from ..core import integers
from ..core.digests import sha256_of
from ..core.errors import InputError, MissingFileError, UsageError, note_once
from ..core.findings import Finding
from ..inputs import datasets
from ..inputs.records import PathLike, line_error
from ..inputs.rows import read_problem_rows, read_rows
from ..settings import Settings, TaskSettings
from . import families, names
from .family import Family, Published
from .task import CUSTOM, Benchmark, NativeResults, Task

_LARGEST_ROW = 1 << 30
_CAVEAT = "caveat"  # the kind of finding


@integers.of_any_length()
def load(settings: Settings, keeps_going: bool = False) -> Benchmark:
    """The problems that `settings` select. Raises InputError.

    With `keeps_going`, a row that cannot be read is only listed, unless none can be.
    """
    names.check_name(settings.tasks)
    name = settings.tasks.benchmark
    path = _problem_file(settings.tasks)
    family = _family_of_file(path) or families.family_of_set(name)
    if family is not None and family.load is not None:
        benchmark = family.load(settings.tasks, path)
    elif settings.tasks != TaskSettings(name, settings.tasks.problem_file):
        raise UsageError(
            "`release`, `start_date`, `end_date` and `difficulty` need "
            f'`benchmark="{names.names_with_filters()[0]}"`'
        )
    elif path is not None:
        benchmark = _load_rows(path, name, keeps_going)
    else:
        name = name or families.DEFAULT
        benchmark = _load_rows(file_of(families.SETS[name]), name, keeps_going)
    if not benchmark.tasks:
        raise InputError(f"{path}: the file holds no problems")
    if name is not None and not _answers_to(benchmark, name):
        raise UsageError(f"{path} does not have {name}'s shape. Leave out `benchmark` to use it")
    if settings.judging.timeout == "auto":
        next(iter(benchmark.tasks.values())).require_solutions()
    return benchmark


def file_of(published: Published) -> PathLike:
    """An intact copy of the set's file, fetched now if there is none. Raises InputError."""
    assert published.source is not None
    return datasets.obtain(published.source)


def default_source() -> datasets.Source:
    source = families.SETS[families.DEFAULT].source
    assert source is not None
    return source


def checked_path(path: PathLike | None) -> PathLike:
    """`path`, except that the default problems are fetched if need be, and verified."""
    if path is None:
        return datasets.obtain(default_source())
    return datasets.checked(path, default_source())


def _problem_file(settings: TaskSettings) -> str | None:
    if settings.problem_file is None:
        return None
    path = os.path.expanduser(checked_path(settings.problem_file))
    if not os.path.isfile(path):
        raise MissingFileError(f"{path}: no such file. `problem_file` must be a regular file")
    return path


def _family_of_file(path: str | None) -> Family | None:
    """By its first row."""
    if path is None:
        return None
    _, row = next(read_rows(path, max_record=_LARGEST_ROW), (0, None))
    return families.recognise(row) if isinstance(row, dict) else None


def _answers_to(benchmark: Benchmark, name: str) -> bool:
    if benchmark.name in (name, f"{name}-{CUSTOM}"):
        return True
    published = families.SETS.get(benchmark.name)
    return published is not None and published.converts == name


class _Rows:
    """The tasks of a problem file, and what tells whether it is a published one."""

    def __init__(self, path: PathLike, name: str | None, keeps_going: bool) -> None:
        self.tasks: dict[str, Task] = {}
        self.unreadable: dict[str, InputError] = {}
        self.have_the_named_shape = True
        self._digest = hashlib.sha256()
        named_family = families.family_of_set(name)
        for line, row in read_problem_rows(path, needs_ids=False):
            key = str(row["task_id"])
            try:
                self.tasks[key] = families.task_of(row, name)
            except InputError as error:
                self.unreadable[key] = line_error(path, line, str(error))
                if not keeps_going:
                    break
            family = families.recognise(row)
            self.have_the_named_shape &= family is named_family
            if family is not None and _is_known_by_its_rows(family):
                self._digest.update(_canonical_line(row))

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()


def _is_known_by_its_rows(family: Family) -> bool:
    return any(published.source and published.source.rows_sha256 for published in family.sets)


def _canonical_line(row: Mapping[str, Any]) -> bytes:
    fields = dict(row)
    if "id" in fields:
        del fields["task_id"]  # the reader added it
    text = json.dumps(
        fields, sort_keys=True, separators=(",", ":"), ensure_ascii=False, default=str
    )
    return text.encode("utf-8", "replace") + b"\n"


def _identify(name: str | None, hashes: set[str]) -> Published | None:
    """The published set that has one of these hashes. Of several, the one that is named."""
    matches = [
        published
        for published in families.SETS.values()
        if published.source and {published.source.sha256, published.source.rows_sha256} & hashes
    ]
    for published in matches:
        if published.name == name:
            return published
    return matches[0] if matches else None


def _load_rows(path: PathLike, name: str | None, keeps_going: bool) -> Benchmark:
    """The file, read as the set of that name, or else as what it turns out to be."""
    sha256 = sha256_of(path)
    rows = _Rows(path, name, keeps_going)
    if rows.unreadable and not (keeps_going and rows.tasks):
        raise next(iter(rows.unreadable.values()))
    tasks = rows.tasks

    published = _identify(name, {sha256, rows.sha256})
    if published is not None:
        facts = published
        caveats = [Finding(_CAVEAT, published.caveat)] if published.caveat else []
    else:
        facts = _facts_of_a_custom_set(name if rows.have_the_named_shape else None)
        caveats = _caveats_of(tasks)
    for caveat in caveats:
        note_once(caveat.message)
    if facts.timeout is not None:
        for task in tasks.values():
            task.timeout = facts.timeout

    standard = set(map(str, facts.split or tasks))
    if name is not None and (published is not None or standard & tasks.keys()):
        tasks = {key: task for key, task in tasks.items() if key in standard}
    first_task = next(iter(rows.tasks.values()), None)
    return Benchmark(
        name=facts.name,
        tasks=tasks,
        files=[str(path)],
        sha256=sha256,
        standard=standard,
        faults=facts.faults,
        native_results=getattr(first_task, "native_results", None) or NativeResults,
        unreadable={key: str(error) for key, error in rows.unreadable.items()},
        caveats=caveats,
    )


def _caveats_of(tasks: Mapping[str, Task]) -> list[Finding]:
    keys_by_caveat: dict[str, list[str]] = {}
    for key, task in tasks.items():
        if task.caveat:
            keys_by_caveat.setdefault(task.caveat, []).append(key)
    return [Finding(_CAVEAT, text, tasks=tuple(keys)) for text, keys in keys_by_caveat.items()]


def _facts_of_a_custom_set(name: str | None) -> Published:
    """A file in a published set's shape keeps that set's split."""
    if name is None:
        return Published(CUSTOM)
    return Published(f"{name}-{CUSTOM}", split=families.SETS[name].split)
