"""Collect the runs under some paths, and tell which model and which problem set each is of."""

from __future__ import annotations

import collections
import os
import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from ..core import files
from ..core.digests import digest
from ..core.errors import InputError, note
from ..runs import folder
from ..runs.manifest import is_run_folder
from .loading import Run

_RESULTS_SUFFIX = re.compile(r"(?:\.jsonl?(?:\.gz)?)?_results(?:\.[\w+-]+)?\.jsonl(?:\.gz)?$")
_UNNAMED = "unnamed set"


class _ProblemSet(NamedTuple):
    name: str
    # What tells it from another set of that name: its hash or its task ids, if either is known.
    identity: str | frozenset[str] | None


def runs_under(arguments: list[str]) -> list[Run]:
    """Each run once. An unfinished run that was not named is left out, with a note.

    An argument is a path, or NAME=PATH for runs that are to have that name as their model's.
    """
    runs: dict[str, Run] = {}  # by real path
    paths = set()
    for argument in arguments:
        name, path = _name_and_path(argument)
        paths.add(path)
        run_paths = list(_run_paths(os.path.expanduser(path)))
        if not run_paths:
            raise InputError(f"{path} holds no finished run folder and no *_results.jsonl file")
        for run_path in run_paths:
            real_path = os.path.realpath(run_path)
            if real_path not in runs:
                runs[real_path] = Run(run_path)
            elif name and runs[real_path].model != name:
                raise InputError(f"{run_path} is given twice, and can have only one name")
            if name:
                runs[real_path].model = name
    return _without_copies(list(runs.values()), paths)


def _name_and_path(argument: str) -> tuple[str, str]:
    """Trainers put an equals sign in paths, as in step=500, so a name may have one too."""
    if os.path.lexists(os.path.expanduser(argument)):
        return "", argument
    splits = [
        (argument[: sign.start()], argument[sign.end() :]) for sign in re.finditer("=", argument)
    ]
    for name, path in splits:
        if os.path.lexists(os.path.expanduser(path)):
            return name, path
    return "", argument


def _run_paths(path: str) -> Iterator[str]:
    """The run folders and results files at or below `path`."""
    if not os.path.isdir(path):
        yield path
        return
    for parent, subfolders, file_names in os.walk(path):
        skipped_prefixes = ["."]
        if files.REPLACED in subfolders:
            subfolders.remove(files.REPLACED)
        if is_run_folder(Path(parent)):
            skipped_prefixes.append(folder.TASK_FOLDERS)
            if folder.SUMMARY in file_names or parent == path:
                yield os.path.normpath(parent)
            else:
                note(f"{parent} is an unfinished run, and is left out")
        # os.walk goes on into the folders that are left in this list, in its order.
        subfolders[:] = sorted(
            name for name in subfolders if not name.startswith(tuple(skipped_prefixes))
        )
        for name in sorted(file_names):
            if _RESULTS_SUFFIX.search(name):
                yield os.path.normpath(os.path.join(parent, name))


def _without_copies(runs: list[Run], named_paths: set[str]) -> list[Run]:
    """Drop the results file that `evaluate --out_dir` leaves as well as its folder."""
    if all(run.manifest for run in runs):
        return runs
    folder_contents = {_contents(run) for run in runs if run.manifest}

    def is_copy(run: Run) -> bool:
        if run.manifest or run.name in named_paths:
            return False
        return _contents(run) in folder_contents

    return [run for run in runs if not is_copy(run)]


def _contents(run: Run) -> str:
    """A value that is equal for a run folder and its results file."""
    verdicts = [[(entry.row, entry.passed) for entry in entries] for entries in run.tasks.values()]
    return digest([run.model, _set_of(run).name, verdicts])


def _set_of(run: Run) -> _ProblemSet:
    """What the run itself says of its problem set."""
    if run.label:
        return _ProblemSet(run.label.name, run.label.sha256)
    if all(re.fullmatch(r"HumanEval/\d+", task_id) for task_id in run.tasks):
        return _ProblemSet("humaneval", None)
    return _ProblemSet(_UNNAMED, None)


def by_problem_set(runs: list[Run]) -> dict[str, list[Run]]:
    """The columns of a table, by name. Columns and their runs keep the order of `runs`."""
    groups: dict[_ProblemSet, list[Run]] = {}
    with_hash = [run for run in runs if _set_of(run).identity is not None]
    without_hash = [run for run in runs if _set_of(run).identity is None]
    for run in with_hash:
        groups.setdefault(_set_of(run), []).append(run)
    for run in without_hash:
        groups.setdefault(_set_to_join(run, groups), []).append(run)

    places = {run: place for place, run in enumerate(runs)}

    def position(problem_set: _ProblemSet) -> int:
        first_member = groups[problem_set][0]
        return places[first_member]

    columns: dict[str, list[Run]] = {}
    for problem_set in sorted(groups, key=position):
        members = groups[problem_set]
        name = unused_name(_column_name(problem_set, members), columns)
        columns[name] = sorted(members, key=places.__getitem__)
    return columns


def _set_to_join(run: Run, groups: dict[_ProblemSet, list[Run]]) -> _ProblemSet:
    """A run with no hash joins the one set that it can be on, or else a set of its own."""
    name = _set_of(run).name
    if name == _UNNAMED:
        own_set = _ProblemSet(name, frozenset(run.tasks))
        candidates = [
            problem_set
            for problem_set, members in groups.items()
            if problem_set.name in ("custom", _UNNAMED)
            and members[0].tasks.keys() == run.tasks.keys()
        ]
    else:
        own_set = _ProblemSet(name, None)
        candidates = [problem_set for problem_set in groups if problem_set.name == name]
    if len(candidates) == 1:
        return candidates[0]
    return own_set


def _column_name(problem_set: _ProblemSet, members: list[Run]) -> str:
    """A user's own set is named after its file, if a run recorded that."""
    if problem_set.name != "custom":
        return problem_set.name
    for run in members:
        problem_file = run.manifest.get("settings", {}).get("problem_file")
        if problem_file:
            stem, _, _ = Path(problem_file).name.partition(".")
            return stem or problem_set.name
    return problem_set.name


def unused_name(name: str, taken: Container[str]) -> str:
    candidate = name
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{name} ({number})"
    return candidate


def model_names(columns: dict[str, list[Run]]) -> dict[Run, str]:
    """A run's model, or else its path without the set's name. No column has a name twice."""
    short_paths = _short_paths(columns)
    repeated_models = _repeated_models(columns)
    names: dict[Run, str] = {}
    for runs in columns.values():
        taken: set[str] = set()
        for run in runs:
            if not run.model:
                name = short_paths[run]
            elif run.model in repeated_models:
                name = f"{run.model} ({short_paths[run]})"
            else:
                name = run.model
            names[run] = unused_name(name, taken)
            taken.add(names[run])
    return names


def _repeated_models(columns: dict[str, list[Run]]) -> set[str | None]:
    """The models that have several runs in some column."""
    repeated: set[str | None] = set()
    for runs in columns.values():
        counts = collections.Counter(run.model for run in runs)
        repeated.update(model for model, count in counts.items() if count > 1)
    return repeated


def _short_paths(columns: dict[str, list[Run]]) -> dict[Run, str]:
    """Each run's path, without the folders that all the runs are in."""
    paths = {run: _path_parts(run, column) for column, runs in columns.items() for run in runs}
    shared_folders = os.path.commonprefix([parts[:-1] for parts in paths.values()])
    return {run: "/".join(parts[len(shared_folders) :]) for run, parts in paths.items()}


def _path_parts(run: Run, column: str) -> list[str]:
    """The parts of the run's path, without a results file's suffix or the column's name."""
    *parents, name = Path(os.path.abspath(run.path)).parts
    if not run.manifest:
        name = _RESULTS_SUFFIX.sub("", name).removesuffix(".jsonl")
    spelling = re.escape(column).replace(r"\+", r"(?:\+|[-_]?plus)")
    column_name = re.compile(rf"(?:^|[-_.]){spelling}(?=$|[-_.])", re.IGNORECASE)
    parts = [column_name.sub("", part).strip("-_.") for part in (*parents, name)]
    return [part for part in parts if part]
