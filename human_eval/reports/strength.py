"""The document of `check-problems --strength`, as text and as a web page."""

from __future__ import annotations

import collections
from collections.abc import Iterator

from ..core.errors import first_few
from ..inputs.records import Document
from . import html

_PROGRAMS_PER_TASK = 3  # of each sort, in the text. The page and the JSON have all
_LONGEST_VALUE = 200  # characters


def summary_of(document: Document) -> list[str]:
    mutants = document["mutants"]
    total = len(document["tasks"])
    lines = [
        f"{document['weak']} of {total} tasks are weak. A cheap answer passes {document['cheap']}."
    ]
    if known := mutants["caught"] + mutants["missed"]:
        share = mutants["caught"] / known
        lines.append(
            f"The tests catch {mutants['caught']} of the {known} mutants known to differ "
            f"({share:.1%})."
        )
    if mutants["doubtful"]:
        ids = [str(task["task_id"]) for task in document["tasks"] if _has_a_doubtful_mutant(task)]
        lines.append(
            f"Not counted: {mutants['doubtful']} that differ only on a doubtful input, in "
            f"{first_few(ids)}."
        )
    if samples := document["samples"]:
        lines.append(
            f"{samples['differ']} of the {samples['passed']} samples that pass differ from the "
            f"solution on a made-up input, and {samples['doubtful']} more on a doubtful one. On "
            f"{samples['tasks']} tasks, pass@1 is {samples['pass@1']:.1%}, and "
            f"{samples['pass@1_without']:.1%} if those {samples['differ']} fail. "
            "No verdict is changed."
        )
    by_remark = collections.defaultdict(list)
    for task in document["tasks"]:
        if task["remark"]:
            by_remark[task["remark"]].append(str(task["task_id"]))
    for remark, ids in by_remark.items():
        which = f"each of {len(ids)} tasks ({first_few(ids)})" if len(ids) > 1 else ids[0]
        lines.append(f"For {which}, {remark}.")
    return lines


def _has_a_doubtful_mutant(task: Document) -> bool:
    mutants = [program for program in task["programs"] if program["kind"] == "mutant"]
    return any(mutant["witness"]["doubt"] for mutant in mutants)


def _is_worth_showing(task: Document) -> bool:
    return bool(task["weak"]) or any(found["kind"] == "sample" for found in task["programs"])


def heading_of(task: Document) -> str:
    verdict = "weak" if task["weak"] else "not weak"
    if known := task["caught"] + task["missed"]:
        return f"{task['task_id']}: {verdict}. Its tests catch {task['caught']} of {known} mutants"
    return f"{task['task_id']}: {verdict}"


def lines_of(document: Document) -> Iterator[str]:
    for task in filter(_is_worth_showing, document["tasks"]):
        yield heading_of(task)
        by_sort = collections.defaultdict(list)
        for program in task["programs"]:
            is_doubtful = bool(program["witness"] and program["witness"]["doubt"])
            if task["weak"] or program["kind"] == "sample":
                by_sort[program["kind"], is_doubtful].append(program)
        for _, programs in sorted(by_sort.items()):
            for program in programs[:_PROGRAMS_PER_TASK]:
                yield from _lines_of_program(program)
            if len(programs) > _PROGRAMS_PER_TASK:
                yield f"  and {len(programs) - _PROGRAMS_PER_TASK} more like those"
        yield ""
    yield from summary_of(document)


def _lines_of_program(program: Document) -> Iterator[str]:
    yield f"  Passes: {program['change']}"
    witness = program["witness"]
    if witness is None:
        return
    if witness["test"]:
        yield f"    Test:     {_short(witness['test'])}"
    else:
        yield f"    Input:    {_short(repr(witness['input']))}"
        yield f"    Expected: {_short(repr(witness['expected']))}"
    actual = witness["actual"] if witness["test"] else repr(witness["actual"])
    yield f"    It gives: {_short(actual)}"
    if witness["doubt"]:
        yield f"    Doubtful: {witness['doubt']}"


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."


def as_html(document: Document) -> str:
    """Raises InputError without the `report` extra."""
    tasks = [task for task in document["tasks"] if task["programs"]]
    tasks.sort(key=lambda task: not task["weak"])
    return html.template("strength.html").render(
        benchmark=document["benchmark"],
        summary=summary_of(document),
        tasks=[{**task, "heading": heading_of(task)} for task in tasks],
        misbehaving=document["misbehaving"],
    )
