"""Run a stateless program's quick tests one after another in one process, and not each in a fork.

A fork costs more than most tests. A series has far less time than one test may take, so every test
in it is within the limits. If a series meets any limit, its results are dropped, and each test
that is left gets a process of its own.
"""

from __future__ import annotations

from ...core.job import Job
from ...sandbox.spec import Limits, RunResult, Sandbox
from . import stateless
from .cases import Pairs
from .problem import payload_of
from .programs import PythonSolver, Solver
from .testing import SERIES_SECONDS

_FEWEST_TESTS = 4  # for fewer, the proof would cost more than the forks
_MOST_SECONDS = 2.5 * SERIES_SECONDS
_MOST_OF_THE_LIMIT = 0.5  # a test that took more would be reported as near its limit
_LARGEST_INPUT = 1 << 16  # characters. A larger test is seldom quick
_MOST_INPUT = 1 << 20  # of a whole series


class Series:
    """For one job. Ask for the tests in their order."""

    def __init__(self, job: Job, solver: Solver, pairs: Pairs, sandbox: Sandbox) -> None:
        self._pairs = pairs
        self._sandbox = sandbox
        self._results: dict[int, RunResult] = {}  # by the test's number
        self._solver: PythonSolver | None = None  # None if there are to be no more series
        uses_files = bool(payload_of(job.tests).keys() & {"input_file", "output_file"})
        if uses_files or len(pairs) < _FEWEST_TESTS or not isinstance(solver, PythonSolver):
            return
        if stateless.is_stateless(job, solver.starred):
            self._solver = solver

    def result_of(self, number: int, limits: Limits) -> RunResult | None:
        """What the test would give in a process of its own. None if it needs one."""
        if number not in self._results and self._solver is not None:
            inputs = self._inputs_from(number)
            if inputs:
                results = self._run(self._solver, inputs, limits)
                self._results = dict(enumerate(results, start=number))
                if not results:
                    self._solver = None
        return self._results.pop(number, None)

    def _inputs_from(self, number: int) -> list[str]:
        inputs = []
        total = 0
        for test_input, _ in self._pairs[number:]:
            total += len(test_input)
            if len(test_input) > _LARGEST_INPUT or total > _MOST_INPUT:
                break
            inputs.append(test_input)
        return inputs

    def _run(self, solver: PythonSolver, inputs: list[str], limits: Limits) -> list[RunResult]:
        """The results of the first few inputs, or of all."""
        seconds = min(_MOST_SECONDS, _MOST_OF_THE_LIMIT * limits.seconds)
        run = self._sandbox.run(solver.series_spec(Limits(seconds, limits.memory), inputs))
        if run.exceeded or run.exit_code or not isinstance(run.report, list):
            return []
        results = []
        for report, stdout, stderr in run.report:
            _, kind, _ = report
            exit_code = 0 if kind == "passed" else 1
            share = run.seconds / len(run.report)
            results.append(RunResult(exit_code, None, report, share, stdout, stderr))
        return results
