"""What a contest's own solution gives for inputs of our own, so that they can become tests."""

from __future__ import annotations

import json

from ...core.job import BadTestsError, Job, Outcome
from ...sandbox.spec import Limits, RunResult
from ..judge import Judge
from .checking import Checker
from .problem import pairs_of, payload_of
from .programs import PythonFunction, PythonScript, Solver

_MOST_OUTPUT = 20_000  # bytes
_MOST_SLOW_INPUTS = 3


class OutputsJudge(Judge):
    """The details hold `outputs`: a text for each input, or None if it cannot be a test."""

    def check(self, job: Job) -> Outcome:
        payload = payload_of(self.tests)
        solver = (PythonFunction if payload["function"] else PythonScript)(job, job.code)
        checker = None
        if source := payload.get("checker"):
            checker = Checker(source, job, self.sandbox)
        outputs = []
        slow_inputs = 0
        for test_input, _ in pairs_of(self.tests):
            run = self._run(solver, job, test_input)
            output = self._output_of(solver, run)
            if output and checker and not _accepts(checker, test_input, output):
                output = None
            outputs.append(output)
            slow_inputs += run.exceeded == "time"
            if slow_inputs >= _MOST_SLOW_INPUTS:
                break
        return Outcome("passed", "passed", 0.0, {"outputs": outputs})

    def _run(self, solver: Solver, job: Job, test_input: str) -> RunResult:
        payload = payload_of(self.tests)
        spec = solver.spec(Limits(job.timeout, job.memory_limit, output=_MOST_OUTPUT), test_input)
        if name := payload.get("input_file"):
            spec = spec._replace(stdin=b"", files={**spec.files, name: spec.stdin or b""})
        if name := payload.get("output_file"):
            spec = spec._replace(fetch=(name,))
        return self.sandbox.run(spec)

    def _output_of(self, solver: Solver, run: RunResult) -> str | None:
        report = solver.report(run)
        if run.exceeded or report is None or report[1] != "passed":
            return None
        if payload_of(self.tests)["function"]:
            assert isinstance(run.report, tuple)
            _, _, details = run.report
            try:
                return json.dumps(details["value"])
            except (KeyError, TypeError, ValueError):
                return None
        output = next(iter(run.fetched.values()), run.stdout).decode("utf-8", "replace")
        return output if output.strip() else None


def _accepts(checker: Checker, test_input: str, output: str) -> bool:
    try:
        return checker.verdict(0, test_input, output.encode(), output).kind == "accepted"
    except BadTestsError:
        return False
