"""Grade a model's replies to an instance, with the official judge."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from ...core.digests import digest
from ...core.errors import note_once
from ...core.job import Job, Tests
from . import shared
from .instance import LiveCodeBenchInstance, tests_of


@dataclass
class ModelResponse:
    """One reply of a model.

    Args:
        response: The reply's text.
        weight: The reply's weight among the replies to one problem.
        metadata: Anything else to save with it.
    """

    response: str
    weight: float
    metadata: dict[str, Any] | None = None


@dataclass
class ModelOutput:
    """A model's weighted replies to one problem.

    Args:
        responses: The replies. A dict of a `ModelResponse`'s fields may stand for one.
        runtime_seconds: How long the model took.
        metadata: Anything else to save with them.
    """

    responses: list[ModelResponse]
    runtime_seconds: float | None = None
    metadata: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        self.responses = [_as_response(response) for response in self.responses]


def _as_response(response: ModelResponse | dict[str, Any]) -> ModelResponse:
    if isinstance(response, dict):
        return ModelResponse(**response)
    return response


@dataclass
class EvaluationResult:
    """The grade of one reply.

    Args:
        score: 1.0 if the reply passed every test, and otherwise 0.0.
        desc: The code that was graded, cut at the evaluator's `max_log_chars`.
        metadata: The problem's `question_id`, `difficulty` and `testtype`.
    """

    score: float
    desc: str
    metadata: dict[str, Any] = field(default_factory=dict)


class LiveCodeBenchEvaluator:
    """Grades replies on all of a problem's tests. A fault of the harness is never a score of 0.

    Args:
        timeout_seconds: The time limit for each test, which is rounded up to whole seconds.
        max_log_chars: How much of the code a result's `desc` shows.
        max_total_seconds: A time limit for all of a problem's tests together.
        extraction_style: "generic" takes a reply's last fenced block as its code, and
            "genericbase" takes the whole reply.

    Raises:
        InputError: `timeout_seconds` or `extraction_style` cannot be used.
    """

    def __init__(
        self,
        timeout_seconds: float = 6.0,
        max_log_chars: int = 4000,
        max_total_seconds: float | None = None,
        extraction_style: str = "generic",
    ) -> None:
        self.timeout_seconds = shared.whole_seconds(timeout_seconds)
        self.max_log_chars = max_log_chars
        self.max_total_seconds = max_total_seconds
        self.extraction_style = shared.checked_style(extraction_style)
        self._passed: dict[str, bool] = {}  # by a digest of the tests, the limit and the code

    def evaluate_sample(self, instance: LiveCodeBenchInstance, response: str) -> EvaluationResult:
        """Grade one reply.

        Args:
            instance: The problem. If it has no tests, the score is 0, with a note.
            response: The model's reply.

        Returns:
            The score, and the code that was graded.

        Raises:
            InputError: The problem's tests cannot be read.
            HarnessError: No verdict could be reached.
        """
        (result,) = self._evaluate(instance, [response])
        return result

    def evaluate_ensemble(
        self, instance: LiveCodeBenchInstance, output: ModelOutput
    ) -> dict[str, Any]:
        """Grade several weighted replies, in parallel.

        Args:
            instance: The problem.
            output: The model's replies. Their weights are used as they are, and not normalised.

        Returns:
            A dict. `weighted_accuracy` is the sum of each score times its weight, `results` has
            each reply's `EvaluationResult` as a dict, and `runtime_seconds` is the output's.

        Raises:
            InputError: The problem's tests cannot be read.
            HarnessError: No verdict could be reached.
        """
        replies = output.responses
        results = self._evaluate(instance, [reply.response for reply in replies])
        accuracy = sum(result.score * reply.weight for result, reply in zip(results, replies))
        return {
            "weighted_accuracy": float(accuracy),
            "runtime_seconds": output.runtime_seconds,
            "results": [dataclasses.asdict(result) for result in results],
        }

    def _evaluate(
        self, instance: LiveCodeBenchInstance, replies: list[str]
    ) -> list[EvaluationResult]:
        codes = [shared.code_of(reply or "", self.extraction_style) for reply in replies]
        tests = tests_of(instance, self.max_total_seconds)
        if tests is None:
            note_once(f"{instance.instance_id} has no tests, so it scores 0, as in genlm-eval")
            return [self._result(instance, code, passed=False) for code in codes]
        passes = self._judge(tests, codes)
        return [self._result(instance, code, passed) for code, passed in zip(codes, passes)]

    def _judge(self, tests: Tests, codes: list[str]) -> list[bool]:
        """Whether each program passes. An empty one fails unrun, and none is run twice."""
        keys = [digest([tests.key, self.timeout_seconds, code]) for code in codes]
        jobs: dict[str, Job] = {}
        for key, code in zip(keys, codes):
            if code.strip() and key not in self._passed:
                jobs[key] = shared.engine.job_for_tests(tests, code, self.timeout_seconds)
        for key, verdict in zip(jobs, shared.engine.check_many(jobs.values())):
            self._passed[key] = verdict.passed
        return [self._passed.get(key, False) for key in keys]

    def _result(self, instance: LiveCodeBenchInstance, code: str, passed: bool) -> EvaluationResult:
        description = code[: self.max_log_chars]
        if len(code) > self.max_log_chars:
            description += "\n... (truncated)"
        metadata = {
            "question_id": instance.instance_id,
            "difficulty": instance.difficulty,
            "testtype": instance.testtype,
        }
        return EvaluationResult(float(passed), description, metadata)


def digest_of_grading(
    evaluator: LiveCodeBenchEvaluator, instance: LiveCodeBenchInstance, output: ModelOutput
) -> str | None:
    """Of all that a grade depends on. None for another evaluator, which may grade in any way."""
    if type(evaluator) is not LiveCodeBenchEvaluator:
        return None
    tests = tests_of(instance, evaluator.max_total_seconds)
    return digest(
        {
            "tests": None if tests is None else tests.key,
            "timeout": evaluator.timeout_seconds,
            "extraction": evaluator.extraction_style,
            "replies": [[reply.response, float(reply.weight)] for reply in output.responses],
        }
    )
