"""Try a task before its verdicts are believed: its solution must pass, and an empty answer fail."""

from __future__ import annotations

import functools
import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from ..backends.backend import unconfinable
from ..benchmarks.task import Task
from ..core.errors import InputError, first_few, note, note_once
from ..core.verdict import Verdict

Submit = Callable[[str], "Future[Verdict]"]  # starts a program against the task's tests

# An empty answer fails with one of these once the tests have reached it.
_ERRORS_OF_AN_EMPTY_ANSWER = "AssertionError", "AttributeError", "TypeError", "NameError"
PASSES_A_CONSTANT = (
    "can be passed by one constant answer, so a pass there shows little. See "
    "`human-eval check-problems --strength`"
)
_QUOTED_CHARS = 300  # of a result, in a complaint
_MISSING = re.compile(
    r"(?:No module named '|in the tests or in a )(?P<module>\w+)"
    r"|No such file or directory: '(?:[^'\0]{0,200}/human-eval-\w+/\w+/)?(?P<file>[^'\0]{1,200})'"
)
_STARTS_A_PROCESS = re.compile(
    r"\b(?:subprocess\.(?:run|Popen|call|check_\w+|get\w*output)|ProcessPoolExecutor"
    r"|os\.(?:system|popen|fork|spawn\w+|exec\w+|posix_spawnp?)|create_subprocess_\w+"
    r"|(?:multiprocessing|mp)\.(?:Process|Pool|Manager))\("
    r"|^from (?:subprocess|multiprocessing) import .*\b(?:run|Popen|call|check_\w+|Process|Pool)\b",
    re.MULTILINE,
)
_LINE_OR_ADDRESS = re.compile(r"line \d+|0x[0-9a-f]+")


def copy_hint(result: str, tests: str, problem_file: str | None) -> str | None:
    """The remedy, if a program failed for want of a file that the problems come with."""
    missing = _MISSING.search(result)
    if missing is None:
        return None
    module = missing["module"]
    file = missing["file"]
    top_name = os.path.normpath(module or file).partition(os.sep)[0]
    if top_name in ("", ".", ".."):
        return None

    if problem_file:
        names = [top_name]
        if module:
            names.append(f"{top_name}.py")
        for name in names:
            path = os.path.join(os.path.dirname(problem_file), name)
            if os.path.exists(path):
                return (
                    f"{name} is beside the problem file. Give it to the samples with `copy={path}`"
                )
    if file and file in tests:
        return f"The tests name {file}. If they do not make it, give {top_name} with `copy`"
    return None


class Finding(NamedTuple):
    """What a task's controls show."""

    complaints: list[str]
    passes_anything: bool = False
    fails_anything: Verdict | None = None  # how the tests fail before they reach any answer
    passes_a_constant: bool = False  # which makes the tests weak, and is no complaint


class _Trial:
    """A task's solution and empty answer, from when they are submitted until they are read."""

    def __init__(self, task: Task, submit: Submit, is_hooked_though_open: bool) -> None:
        self._task = task
        self._is_hooked_though_open = is_hooked_though_open
        self._submit = submit
        self._solution = None
        if task.solution is not None:
            self._solution = submit(task.solution)
        self._empty = submit(task.empty_answer())
        self._constant = None
        if constant := task.constant_answer():
            self._constant = submit(constant)

    def conclude(self, hint_for: Callable[[str], str | None]) -> Finding:
        """Wait for the controls. `hint_for` may know a remedy for a control's result."""
        solution = None
        if self._solution is not None:
            solution = self._solution.result()
        empty = self._empty.result()

        if self._needs_more_than_the_hook_allows(solution, empty):
            refusal = unconfinable("its tests or its solution need a process, a socket or ctypes")
            remedy = "`check-problems` can write the other tasks to a new file"
            raise InputError(f"{self._task.tests.origin}: {refusal}. {remedy}")
        finding = self._finding(solution, empty)
        if finding.complaints:
            for verdict in (solution, empty):
                if verdict is None:
                    continue
                if hint := hint_for(verdict.result):
                    finding.complaints[-1] += f". {hint}"
                    break
        if self._constant is not None and not empty.passed:
            return finding._replace(passes_a_constant=self._constant.result().passed)
        return finding

    def _needs_more_than_the_hook_allows(self, solution: Verdict | None, empty: Verdict) -> bool:
        if solution is not None:
            return "hook_refused" in solution.details
        # With no solution to lead the tests to their end, their text must show it.
        source = self._task.tests.payload.get("source", "")
        if self._is_hooked_though_open and _STARTS_A_PROCESS.search(source):
            return True
        return "hook_refused" in empty.details and empty.details.get("error") == "PermissionError"

    def _finding(self, solution: Verdict | None, empty: Verdict) -> Finding:
        complaints = self._lesser_complaints(solution, empty)
        if empty.passed:
            if not self._task.compares or self._judge_an_answer_that_raises().passed:
                return Finding([*complaints, "its tests pass any answer"], passes_anything=True)
            return Finding([*complaints, "an empty answer passes"])
        if self._may_end_early(solution, empty):
            raising = self._judge_an_answer_that_raises()
            if _is_same_failure(raising, empty):
                result = empty.result[:_QUOTED_CHARS]
                complaint = f"its tests end before they try the answer ({result})"
                return Finding([*complaints, complaint], fails_anything=empty)
        return Finding(complaints)

    def _lesser_complaints(self, solution: Verdict | None, empty: Verdict) -> list[str]:
        """Those that do not make the task's verdicts worthless."""
        complaints = []
        if complaint := self._task.complaint():
            complaints.append(complaint)
        if solution is not None and not solution.passed:
            complaints.append(f"its own solution: {solution.result[:_QUOTED_CHARS]}")
        best = empty if solution is None else solution
        outcomes = best.details.get("tests", {})
        skipped = [name for name, outcome in outcomes.items() if outcome == "skipped"]
        if skipped:
            complaints.append(
                f"some of its tests are skipped, and decide nothing: {first_few(skipped)}"
            )
        return complaints

    def _may_end_early(self, solution: Verdict | None, empty: Verdict) -> bool:
        """Whether the empty answer's failure may have come before the tests reached it."""
        if solution is not None:
            return empty.kind != "wrong_answer" and _is_same_failure(solution, empty)
        if empty.kind == "exception" and self._task.language == "python":
            return empty.details.get("error") not in _ERRORS_OF_AN_EMPTY_ANSWER
        return empty.kind == "syntax"

    def _judge_an_answer_that_raises(self) -> Verdict:
        return self._submit(self._task.empty_answer(raises=True)).result()


class Controls:
    """One task's controls. They start at once, and any thread may wait for them."""

    def __init__(
        self, task: Task, submit: Submit, problem_file: str | None, is_hooked_though_open: bool
    ) -> None:
        """The last says that the tests may start processes, and that the audit hook allows none."""
        self._origin = task.tests.origin
        self._lock = threading.Lock()
        self._is_noted = False
        source = task.tests.payload.get("source", "")
        self._hint_for = functools.partial(copy_hint, tests=source, problem_file=problem_file)
        # The finding replaces the trial, whose task may be too large to keep.
        self._state: _Trial | Finding = _Trial(task, submit, is_hooked_though_open)

    def finding(self) -> Finding:
        """Wait for the controls. If one gets no verdict, this raises what a sample would."""
        with self._lock:
            if isinstance(self._state, _Trial):
                self._state = self._state.conclude(self._hint_for)
            return self._state

    def review(self, verdict: Verdict, refuse: bool) -> Verdict:
        """Return `verdict`, with a note for anything that is wrong with the task.

        With `refuse`, raise InputError if the verdict comes from tests that did not really run.
        """
        finding = self.finding()
        is_void = finding.passes_anything or _is_same_failure(verdict, finding.fails_anything)
        if is_void and refuse:
            raise InputError(f"{self._origin}: {finding.complaints[-1]}. Mend its tests")
        if finding.passes_a_constant and refuse:
            note_once(f"{self._origin} {PASSES_A_CONSTANT}")
        if finding.complaints and not self._is_noted:
            self._is_noted = True
            note(f"{self._origin} misbehaves: {'; '.join(finding.complaints)}")
        elif verdict.kind == "exception":
            hint = self._hint_for(verdict.result)
            if hint is not None:
                note_once(f"a sample could not import or open a file. {hint}")
        return verdict


def _is_same_failure(one: Verdict, other: Verdict | None) -> bool:
    if other is None or one.passed or one.kind != other.kind:
        return False
    return _LINE_OR_ADDRESS.sub("", one.result) == _LINE_OR_ADDRESS.sub("", other.result)
