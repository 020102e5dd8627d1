"""Why a sample failed, found by running it again, confined, with its tests instrumented."""

from __future__ import annotations

import math
import os
import re
from contextlib import closing
from typing import NamedTuple

from ..benchmarks.task import Facts, Task
from ..core.job import Job
from ..core.verdict import Verdict
from ..engine.engine import Engine
from ..judges.compiling import lines_of
from ..judges.inside import OVERTURNED
from .kinds import ends_inside_reasoning
from .loading import Entry, Run

_LACKS_A_FILE = re.compile("No module named|No such file|Permission denied")
_SYNTAX_ERROR_LINE = re.compile(r"\(<string>, line (\d{1,9})\)$")
_LOOP = re.compile(r"\s*(?:while|for)\b")
_BRIEF_TIMEOUT = 0.5  # seconds: enough to see where a sample that timed out is spending them


class Explanation(NamedTuple):
    code: str
    facts: Facts
    line: int | None = None  # of the code, where it failed
    language: str = "python"


class _Sample(NamedTuple):
    task: Task
    entry: Entry
    code: str | None


def explain(run: Run, entries: list[tuple[Task, Entry]], brief: bool = False) -> list[Explanation]:
    """With `brief`, samples that timed out are not given their whole limit again."""
    samples = []
    for task, entry in entries:
        answered = task.in_language(entry.details.get("language"))
        samples.append(_Sample(answered, entry, entry.code(answered)))
    with closing(run.engine()) as engine:
        jobs = [_rerun_job(engine, sample, brief) for sample in samples]
        verdicts = list(engine.check_many(jobs))

    explanations = []
    for sample, job, verdict in zip(samples, jobs, verdicts):
        rerun = None if job is None else verdict
        code = sample.code or ""
        facts = _facts(sample.task, sample.entry, code, rerun)
        line = _failing_line(sample.task, sample.entry, code, rerun)
        explanations.append(Explanation(code, facts, line, sample.task.language))
    return explanations


def _rerun_job(engine: Engine, sample: _Sample, brief: bool) -> Job | None:
    """None if running the sample again would show nothing new."""
    entry = sample.entry
    if entry.passed or _recorded_cause(entry):
        return None
    if sample.task.explain_stored(entry.details) is not None:
        return None
    job = engine.job_for_task(sample.task, sample.code, "explain")
    if job is None:
        return None
    if brief and entry.kind == "timeout" and not job.auto_timeout:
        return job._replace(timeout=min(job.timeout, _BRIEF_TIMEOUT))
    return job


def _recorded_cause(entry: Entry) -> str:
    """The cause of a failure that running the sample again would not show. Empty for any other."""
    if entry.details["result"].startswith(OVERTURNED):
        return "The benchmark's own harness would pass it, but the pass was not earned."
    if ends_inside_reasoning(entry.details):
        return "The reply stops before its reasoning is closed. A draft in there is no answer."
    return ""


def _failing_line(task: Task, entry: Entry, code: str, rerun: Verdict | None) -> int | None:
    """A syntax error's line, the loop that timed out, or the sample's own line that raised."""
    details = dict(entry.details)
    if rerun is not None:
        details.update(rerun.details)
    lines = lines_of(code.rstrip())
    if syntax_error := _SYNTAX_ERROR_LINE.search(entry.details["result"]):
        number = int(syntax_error[1])
        return number if 0 < number <= len(lines) else None

    # A sample is not to blame for a line of its prompt, such as one in a helper that it calls.
    prompt_length = len(os.path.commonprefix([lines, lines_of(task.fields.get("prompt", ""))]))
    own_lines = range(prompt_length + 1, len(lines) + 1)
    if details.get("endless_line") in own_lines:
        return int(details["endless_line"])
    traceback: list[int] = [number for number in details.get("lines", ()) if number in own_lines]
    if entry.kind == "timeout":
        loops = [loop for number in traceback for loop in _loops_around(number, lines)]
        if not traceback:  # it caught its time-out, or was in a call that cannot be interrupted
            loops = [number for number in own_lines if _LOOP.match(lines[number - 1])]
        whiles = [number for number in loops if lines[number - 1].lstrip().startswith("while")]
        if whiles and (traceback or len(whiles) == 1):
            return whiles[0]
        if loops and (traceback or len(loops) == 1):
            return loops[0]
    return traceback[-1] if traceback else None


def _loops_around(number: int, lines: list[str]) -> list[int]:
    """The loops that a line is in, or begins, outermost first. They are found by indentation."""
    loops: list[int] = []
    depth = math.inf
    for above in range(number, 0, -1):
        line = lines[above - 1]
        indentation = len(line) - len(line.lstrip())
        if line.strip() and not line.lstrip().startswith("#") and indentation < depth:
            depth = indentation
            if _LOOP.match(line):
                loops.insert(0, above)
    return loops


def _facts(task: Task, entry: Entry, code: str, rerun: Verdict | None) -> Facts:
    facts = [("Result", entry.details["result"].removesuffix(": "))]
    if entry.passed:
        return facts
    if cause := _recorded_cause(entry):
        return [*facts, ("Cause", cause)]
    if rerun is not None and rerun.passed:
        cause = "It passes now. It is flaky, or the run had another judge, limit or set of tests."
        return [*facts, ("Run again", cause)]
    if entry.kind == "cut_off":
        facts.append(("Cause", "The reply was cut off at the token limit."))
    if not code.strip():
        return [*facts, ("Cause", "The reply was empty, or held no code in a fence.")]

    if rerun is None:
        details = entry.details
        facts += task.explain_stored(details) or []
    else:
        details = rerun.details
        if rerun.result != entry.details["result"] and _LACKS_A_FILE.search(rerun.result):
            cause = "It fails otherwise now. Give the run's --copy, --allow_read or --python again."
            facts.append(("Run again", cause))
        facts += task.explain(code, rerun)
    if "endless_line" in details:
        facts.append(("Proof", f"the loop at line {details['endless_line']} can never end"))
    return facts
