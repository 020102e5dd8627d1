"""A contest's rules: each test starts clean, and the worker or a checker judges the answer.

The program never shares a process with an expected answer, so there is nothing to confirm.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import NamedTuple

from ...core import integers
from ...core.job import Details, Job, Outcome
from ...sandbox.spec import Limits, RunResult, RunSpec
from ..judge import WRONG_ANSWER, Judge
from .answers import ERROR, TIME_LIMIT, WRONG, shorten
from .cases import Pairs
from .checking import Checker
from .comparing import LIVECODEBENCH, Comparison, OutputComparer
from .problem import payload_of, with_counts
from .programs import Solver
from .series import Series

_MOST_CHECKED_OUTPUT = 64 << 20  # bytes. For a checker, the output must be kept whole
_LEAST_SECONDS = 0.001


class _TestResult(NamedTuple):
    outcome: Outcome
    metadata: Details  # as the leaderboard's grader describes a failure. Empty for a pass


class _Test(NamedTuple):
    number: int
    input: str
    wanted: str


class ContestRules:
    """Judges one job."""

    def __init__(self, judge: Judge, job: Job, solver: Solver, pairs: Pairs) -> None:
        self._judge = judge
        self._payload = payload_of(judge.tests)
        self._job = job
        self._solver = solver
        self._pairs = pairs
        self._series = Series(job, solver, pairs, judge.sandbox)
        self._comparison = LIVECODEBENCH
        if "comparison" in self._payload:
            self._comparison = Comparison(**self._payload["comparison"])
        self._checker = None
        if source := self._payload.get("checker"):
            self._checker = Checker(source, job, judge.sandbox)
            if job.is_control:
                self._checker.try_out(pairs)

    def outcome(self) -> Outcome:
        results: list[object] = []  # for each test that ran, True or an error code
        first_failure = None
        seconds = 0.0
        is_near_limit = False
        for number, (test_input, wanted) in enumerate(self._pairs):
            outcome, metadata = self._try(_Test(number, test_input, wanted), self._limits(seconds))
            seconds += outcome.seconds
            if "near_limit" in outcome.details:
                is_near_limit = True
            if not metadata:
                results.append(True)
                continue
            results.append(metadata["error_code"])
            if first_failure is None:
                first_failure = outcome
                metadata.update(inputs=shorten(test_input), expected=shorten(wanted))
                first_failure.details.update(test=number, metadata=metadata)
            if self._job.mode != "count" or outcome.kind == "timeout":
                break

        passed = Outcome("passed", "passed", 0, {"metadata": {"execution time": seconds}})
        outcome = first_failure or passed
        outcome.details["results"] = results
        if is_near_limit and first_failure is None:
            outcome.details["near_limit"] = True
        return with_counts(self._job, outcome._replace(seconds=round(seconds, 6)), self._pairs)

    def _limits(self, seconds_used: float) -> Limits:
        seconds = self._job.timeout
        if self._job.total_timeout is not None:
            seconds_left = max(self._job.total_timeout - seconds_used, _LEAST_SECONDS)
            seconds = min(seconds, seconds_left)
        return Limits(seconds, self._job.memory_limit)

    def _try(self, test: _Test, limits: Limits) -> _TestResult:
        spec = self._solver.spec(limits, test.input)
        if name := self._payload.get("input_file"):
            spec = spec._replace(stdin=b"", files={**spec.files, name: spec.stdin or b""})
        if self._payload["function"]:
            return self._judge_the_value(spec, test)
        if self._checker is None and "output_file" not in self._payload:
            return self._compare_as_it_comes(spec, test)
        return self._judge_the_whole_output(spec, test)

    def _run(self, spec: RunSpec, test: _Test) -> RunResult:
        run = self._series.result_of(test.number, spec.limits)
        if run is None:
            return self._judge.sandbox.run(spec)
        if spec.stdout_reader is not None:
            feed = spec.stdout_reader()
            feed(run.stdout)
        return run

    def _ending(self, run: RunResult) -> Outcome:
        """How the program ended. It has passed if it gave any answer."""
        return self._judge.outcome(self._job, run, self._solver.report(run))

    def _compare_as_it_comes(self, spec: RunSpec, test: _Test) -> _TestResult:
        comparers = []  # one for each of the sandbox's attempts

        def new_reader() -> Callable[[bytes], None]:
            comparers.append(OutputComparer(test.wanted, self._comparison))
            return comparers[-1].feed

        run = self._run(spec._replace(stdout_reader=new_reader), test)
        ending = self._ending(run)
        if ending.kind != "passed":
            return _failed_run(ending)
        if comparers[-1].is_right():
            return _TestResult(ending, {})
        return self._wrong_answer(run, comparers[-1].shown())

    def _judge_the_whole_output(self, spec: RunSpec, test: _Test) -> _TestResult:
        name = self._payload.get("output_file")
        limits = spec.limits._replace(output=_MOST_CHECKED_OUTPUT)
        run = self._run(spec._replace(limits=limits, fetch=(name,) if name else ()), test)
        ending = self._ending(run)
        if ending.kind != "passed":
            return _failed_run(ending)
        output = run.stdout if name is None else run.fetched.get(name, b"")
        comparer = OutputComparer(test.wanted, self._comparison)
        comparer.feed(output)
        if self._checker is not None:
            return self._ask_the_checker(run, test, output, comparer.shown())
        if comparer.is_right():
            return _TestResult(ending, {})
        return self._wrong_answer(run, comparer.shown())

    def _judge_the_value(self, spec: RunSpec, test: _Test) -> _TestResult:
        run = self._run(spec._replace(stdout_reader=lambda: _discard), test)
        ending = self._ending(run)
        if ending.kind != "passed":
            return _failed_run(ending)
        value = _returned_value(run)
        if self._checker is not None:
            return self._ask_the_checker(run, test, _as_json(value), _shown(value))
        if any(self._comparison.same_value(value, right) for right in self._right_values(test)):
            return _TestResult(ending, {})
        return self._wrong_answer(run, _shown(value))

    def _right_values(self, test: _Test) -> list[object]:
        with integers.of_any_length():
            value = json.loads(test.wanted)
        if self._payload.get("is_wrapped"):
            return [value, *value]
        return [value]

    def _ask_the_checker(
        self, run: RunResult, test: _Test, output: bytes, shown: str
    ) -> _TestResult:
        assert self._checker is not None
        ruling = self._checker.verdict(test.number, test.input, output, test.wanted)
        if ruling.kind == "accepted":
            return _TestResult(self._ending(run), {})
        result = self._wrong_answer(run, shown)
        if ruling.message:
            result.metadata["checker"] = ruling.message
        return result

    def _wrong_answer(self, run: RunResult, shown: str) -> _TestResult:
        metadata = {"output": shown, "error_code": WRONG, "error_message": "Wrong Answer"}
        return _TestResult(self._judge.outcome(self._job, run, WRONG_ANSWER), metadata)


def _discard(printed: bytes) -> None:
    """What a function prints is no part of its answer."""


def _shown(value: object) -> str:
    if isinstance(value, bytes):  # which names a type that JSON cannot hold
        value = value.decode("utf-8", "replace")
    elif isinstance(value, str):  # in quotes, as the expected value is
        value = json.dumps(value, ensure_ascii=False)
    try:
        return shorten(value)
    except ValueError:  # an integer of too many digits
        return "<too large to show>"


def _as_json(value: object) -> bytes:
    """Empty for a value that JSON cannot hold, which is no answer."""
    try:
        return json.dumps(value).encode()
    except (TypeError, ValueError):
        return b""


def _failed_run(outcome: Outcome) -> _TestResult:
    """For a program that gave no answer."""
    if outcome.kind == "timeout":
        return _TestResult(
            outcome, {"error_code": TIME_LIMIT, "error_message": "Time Limit Exceeded"}
        )
    if outcome.kind == "wrong_answer":  # one of the program's own assertions failed
        outcome = outcome._replace(kind="exception")
    metadata = {
        "error": shorten(_raised(outcome)),
        "error_code": ERROR,
        "error_message": "Runtime Error",
    }
    return _TestResult(outcome, metadata)


def _returned_value(run: RunResult) -> object:
    """From a well-formed report. Bytes stand for a missing value, since they equal no answer."""
    assert isinstance(run.report, tuple)
    _, _, details = run.report
    return details.get("value", b"")


def _raised(outcome: Outcome) -> str:
    message = outcome.result.removeprefix("failed: ")
    if "error" in outcome.details:
        return f"{outcome.details['error']}: {message}"
    return message
