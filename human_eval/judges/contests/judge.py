"""Judge a program on each test, by the leaderboard's rules or by a contest's."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator

from ...core.job import Job, Outcome
from .. import compiling
from ..confirming import steps
from ..confirming.plain import Proof
from ..judge import Judge
from . import programs
from .answers import ERROR
from .by_contest import ContestRules
from .by_leaderboard import LeaderboardRules
from .leaderboard import as_graded
from .problem import pairs_of, payload_of
from .stdin import DIGITS


class ContestJudge(Judge):
    def check(self, job: Job) -> Outcome:
        with _longer_integers():
            return self._check(job)

    def _check(self, job: Job) -> Outcome:
        payload = payload_of(self.tests)
        if "rules" in payload:
            job = job._replace(strict=payload["rules"] == "contest")
        if job.tests.language:
            return self._in_another_language(job)
        source = job.code
        in_child = job.compile_in_child or compiling.is_risky(source)
        if not job.strict and not in_child:
            source = compiling.with_cpu_limit(
                lambda code: as_graded(code, payload["function"]), source
            )
        program = compiling.for_child(source, in_child)
        if isinstance(program, Outcome):
            return _as_not_compiled(program)

        pairs = pairs_of(self.tests)
        graded_job = job._replace(code=source, compile_in_child=in_child)
        if not job.strict:
            outcome = LeaderboardRules(self, graded_job, program, pairs).outcome()
        else:
            kind = programs.PythonFunction if payload["function"] else programs.PythonScript
            outcome = ContestRules(self, graded_job, kind(graded_job, program), pairs).outcome()
        asked = [payload["function"]] if payload["function"] else []
        if steps.has_earned(job, outcome) and Proof(asked).has_no_code(job):
            # It prints nothing, which is right wherever nothing is expected.
            return steps.overturn(job, outcome, "it holds no code")
        return outcome

    def _in_another_language(self, job: Job) -> Outcome:
        built = programs.build(self, job)
        if isinstance(built, Outcome):
            outcome = _as_not_compiled(built)
        else:
            outcome = ContestRules(self, job, built, pairs_of(self.tests)).outcome()
        outcome.details["language"] = job.tests.language
        return outcome


def _as_not_compiled(outcome: Outcome) -> Outcome:
    metadata = {"error_code": ERROR, "error_message": outcome.result}
    outcome.details.update(results=[ERROR], metadata=metadata)
    return outcome


@contextlib.contextmanager
def _longer_integers() -> Iterator[None]:
    """Allow integers of `DIGITS` digits. Other benchmarks' programs must get the usual limit."""
    if not hasattr(sys, "get_int_max_str_digits"):
        yield
        return
    usual = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(DIGITS)
    try:
        yield
    finally:
        sys.set_int_max_str_digits(usual)
