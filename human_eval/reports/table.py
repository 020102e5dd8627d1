"""Models down and benchmarks across, as the document that `table --format=json` prints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean

from ..benchmarks.families import GROUPS, SETS, family_of_set
from ..benchmarks.family import Group
from ..core.errors import InputError, first_few
from ..inputs.records import Document
from ..settings import JudgingSettings
from . import collecting, comparison, findings, ranking, scores, steps
from .intervals import Estimate
from .loading import Run

_AVERAGE = "average"
# The findings that a cell's remarks or another footnote give, or that lower no score.
_NEED_NO_FOOTNOTE = {
    *findings.REMARKS,
    *("incomplete", "filtered_out", "left_out_by_filter", "misbehaving", "near_limit"),
}

_Names = dict[Run, str]  # the model's name, for each run
_Columns = dict[str, list[Run]]


def table(runs: list[Run], ks: list[int], has_average: bool = False) -> Document:
    columns = collecting.by_problem_set(runs)
    names = collecting.model_names(columns)
    averaged = list(columns)  # a base score is not a benchmark of its own
    columns, footnotes = _with_base_columns(columns, names)
    models = steps.in_order(list(dict.fromkeys(names[run] for run in runs)))
    cells = []
    for column, members in columns.items():
        for k in ks:
            by_model = {names[run]: cell for run, cell in _cells(members, k).items()}
            for model in models:
                if model in by_model:
                    cells.append({"model": model, "benchmark": column, "k": k, **by_model[model]})
    for k in ks:
        if not any(cell["k"] == k for cell in cells):
            raise InputError(f"no run has {k} samples of each task. Choose a smaller `k`")

    def add_means(group: Group) -> None:
        if means := list(_means(group, cells)):
            cells.extend(means)
            columns[group.name] = []
            footnotes[group.name] = [group.footnote]
            averaged.append(group.name)

    for group in GROUPS.values():
        add_means(group)
    if has_average:
        add_means(_average_of(averaged))
    return {
        "version": scores.VERSION,
        "models": models,
        "benchmarks": list(columns),
        "k": ks,
        "cells": cells,
        "footnotes": {column: notes for column, notes in footnotes.items() if notes},
    }


def _average_of(columns: Iterable[str]) -> Group:
    """A group's mean stands for its members, so that it counts as one benchmark."""
    members = list(columns)
    for group in GROUPS.values():
        if group.name in members:
            members = [column for column in members if column not in group.members]
    footnote = (
        f"The average is the plain mean of {', '.join(members)}, for models that have them all."
    )
    return Group(collecting.unused_name(_AVERAGE, members), tuple(members), footnote)


def _means(group: Group, cells: list[Document]) -> Iterator[Document]:
    """A cell for each model that has a score on every set of the group.

    Their errors are not independent, so each is the mean of theirs, which is the most it can be.
    """
    by_model_and_k: dict[tuple[str, int], list[Document]] = {}
    for cell in cells:
        if cell["benchmark"] in group.members:
            by_model_and_k.setdefault((cell["model"], cell["k"]), []).append(cell)
    for members in by_model_and_k.values():
        if len(members) != len(group.members):
            continue
        tasks = sum(cell["tasks"] for cell in members)
        mean = {**members[0], "benchmark": group.name, "run": "", "tasks": tasks, "mark": None}
        mean["findings"] = []
        mean["remarks"] = []
        for field in Estimate._fields:
            values = [cell[field] for cell in members]
            mean[field] = None if None in values else fmean(values)
        yield mean


def _with_base_columns(columns: _Columns, names: _Names) -> tuple[_Columns, dict[str, list[str]]]:
    """All the columns, and their footnotes. `names` gains the new runs.

    Papers give a set's base score beside its full one.
    """
    all_columns = {}
    footnotes = {}
    for column, runs in columns.items():
        bases = {}
        for run in runs:
            if base := run.on_base_inputs():
                bases[base] = names[run]
        names.update(bases)
        for heading, members in ((f"{column} base", list(bases)), (column, runs)):
            if members:
                all_columns[heading] = members
                footnotes[heading] = _footnotes(column, members, names)
    return all_columns, footnotes


def _cells(runs: list[Run], k: int) -> dict[Run, Document]:
    """One column's cells. A run with fewer than k samples of a task has none."""
    estimates = {}
    for run in runs:
        if by_k := scores.estimates(run, [k]):
            estimates[run] = by_k[k]
    marks = ranking.marks(estimates, k)
    cells = {}
    for run, estimate in estimates.items():
        run_findings = findings.findings_of(run)
        cells[run] = {
            "run": run.name,
            "tasks": len(run.tasks),
            **estimate._asdict(),
            "mark": marks.get(run),
            "findings": [finding.as_document() for finding in run_findings],
            "remarks": findings.remarks(run, run_findings),
        }
    return cells


def _footnotes(column: str, runs: list[Run], names: _Names) -> list[str]:
    """What a reader must know before comparing the scores of one column."""
    return [
        *_notes_on_the_source(column, runs),
        *_notes_on_tasks(column, runs, names),
        *_notes_on_conditions(runs, names),
        *_notes_on_shared_conditions(runs, names),
        *_notes_on_filtered_samples(runs, names),
        *_notes_on_findings(runs, names),
        *_notes_on_missing_records(runs, names),
    ]


def _notes_on_findings(runs: Sequence[Run], names: _Names) -> Iterator[str]:
    models_by_message: dict[str, list[str]] = {}
    for run in runs:
        for finding in findings.findings_of(run):
            if finding.kind not in _NEED_NO_FOOTNOTE:
                models_by_message.setdefault(finding.message, []).append(names[run])
    return _sentences(models_by_message, len(runs))


def _sentences(models_by_message: dict[str, list[str]], run_count: int) -> Iterator[str]:
    """Each message, with its models unless it holds for all the runs."""
    for message, models in models_by_message.items():
        if len(models) == run_count:
            yield f"{message[0].upper()}{message[1:]}."
        else:
            yield f"For {first_few(models)}: {message}."


def _listed(values: dict[Run, str], names: _Names) -> str:
    """As in "3 for a, b; 5 for c"."""
    models_by_value: dict[str, list[str]] = {}
    for run, value in values.items():
        models_by_value.setdefault(value, []).append(names[run])
    parts = [f"{value} for {first_few(models)}" for value, models in models_by_value.items()]
    return "; ".join(parts)


def _notes_on_the_source(column: str, runs: list[Run]) -> Iterator[str]:
    if column.startswith(("custom", "unnamed set")) and not any(run.manifest for run in runs):
        yield f"This column is from {first_few([run.name for run in runs])}."


def _notes_on_tasks(column: str, runs: list[Run], names: _Names) -> Iterator[str]:
    if len({frozenset(run.tasks) for run in runs}) > 1:
        sizes = _listed({run: str(len(run.tasks)) for run in runs}, names)
        yield f"The runs are on different tasks ({sizes}). A test uses those in both runs."
        ranked = set(ranking.ranked(runs))
        if unranked := [names[run] for run in runs if run not in ranked]:
            yield (
                "A run with far fewer tasks than the largest is not compared with the others: "
                f"{first_few(unranked)}."
            )
    elif any(_is_on_a_subset(run, column) for run in runs):
        yield f"These scores are on a subset of {len(runs[0].tasks)} of the benchmark's tasks."
    misbehaving = {key for run in runs for key in run.summary.get("misbehaving", ())}
    if misbehaving:
        tasks = first_few(sorted(misbehaving))
        yield f"The tests of {tasks} misbehave, which may skew these scores."


def _is_on_a_subset(run: Run, column: str) -> bool:
    if "-subset" in run.results.get("benchmarkId", ""):
        return True
    published = SETS.get(column)
    if published is None or published.size is None:
        return False
    return len(run.tasks) < published.size


def _notes_on_conditions(runs: list[Run], names: _Names) -> Iterator[str]:
    for label, values in _differing_conditions(runs).items():
        texts = {run: comparison.shown(value) for run, value in values.items()}
        if label == "prompt":  # which is too long to show
            numbers = {text: n for n, text in enumerate(dict.fromkeys(texts.values()), 1)}
            texts = {run: f"wording {numbers[text]}" for run, text in texts.items()}
        yield f"The runs differ in {label}: {_listed(texts, names)}."


def _notes_on_shared_conditions(runs: list[Run], names: _Names) -> Iterator[str]:
    """Runs that agree with each other may still not compare with published scores."""
    differing = _differing_conditions(runs)
    models_by_message: dict[str, list[str]] = {}
    for run in runs:
        for label, message in _departures(run):
            if label not in differing:
                models_by_message.setdefault(message, []).append(names[run])
    return _sentences(models_by_message, len(runs))


def _departures(run: Run) -> Iterator[tuple[str, str]]:
    """Each condition of a run folder that is not the standard one: its label, and a message."""
    if not run.manifest:
        return
    settings = run.manifest["settings"]
    judge = settings.get("judge", JudgingSettings.judge)
    if judge != JudgingSettings.judge:
        yield "judge", f"the judge was {judge}"
    if turns := run.decoding.get("repair_turns"):
        yield "repair_turns", f"replies were repaired, with repair_turns set to {turns}"
    timeout = settings.get("timeout")
    if timeout == "auto":
        yield "time limit", "the time limit was scaled from each task's solution"
    elif timeout not in (None, _standard_timeout(run)):
        yield "time limit", f"the time limit was set to {timeout:g} s"
    if total := settings.get("total_timeout"):
        yield "total time limit", f"the total time limit was set to {total:g} s"
    memory = settings.get("memory_limit", JudgingSettings.memory_limit)
    if memory != JudgingSettings.memory_limit:
        yield "memory limit", f"the memory limit was set to {memory >> 20} MiB"
    if settings.get("allow_processes"):
        yield "child processes", "samples were allowed to start processes"


def _standard_timeout(run: Run) -> float | None:
    """None for a set that is not a published one."""
    published = run.published
    if published is None:
        return None
    family = family_of_set(published.name)
    assert family is not None
    return published.timeout or family.task.timeout


def _differing_conditions(runs: list[Run]) -> dict[str, dict[Run, object]]:
    """Each condition that the runs differ in, with its value for each run that records it."""
    folders = [run for run in runs if run.manifest]
    generated = [run for run in folders if run.manifest["generation"]]
    differing: dict[str, dict[Run, object]] = {}
    for group in (generated, folders):
        if group:
            for label, values in comparison.conditions(group).items():
                differing[label] = dict(zip(group, values))
    # Counted from the samples and not read from a manifest, so that plain files have it too.
    differing.pop("samples per task", None)
    counts = {run: frozenset(map(len, run.tasks.values())) for run in runs}
    if len(set(counts.values())) > 1:
        differing["samples per task"] = {run: _range_of(counts[run]) for run in runs}
    return differing


def _range_of(counts: frozenset[int]) -> str:
    if len(counts) == 1:
        return str(min(counts))
    return f"{min(counts)} to {max(counts)}"


def _notes_on_filtered_samples(runs: list[Run], names: _Names) -> Iterator[str]:
    counts = {}
    for run in runs:
        if "filtered" in run.summary:
            counts[run] = str(sum(run.summary["filtered"].values()))
    if counts:
        yield f"Samples that a content filter stopped are left out: {_listed(counts, names)}."


def _notes_on_missing_records(runs: list[Run], names: _Names) -> Iterator[str]:
    plain = [names[run] for run in runs if not run.manifest]
    if plain and len(runs) > 1:
        yield f"The prompt, judge and limits are not recorded for {first_few(plain)}."
    folders = [run for run in runs if run.manifest]
    not_generated = [names[run] for run in folders if not run.manifest["generation"]]
    if 0 < len(not_generated) < len(folders):
        yield f"The prompt and decoding are not recorded for {first_few(not_generated)}."
