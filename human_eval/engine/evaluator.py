"""The engine's public face."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Literal

from ..benchmarks.task import Problem
from ..core.job import Mode
from ..core.verdict import Verdict
from ..settings import Keywords, Settings, choice, switch, whole
from .engine import Answer, Engine
from .feedback import SCOPES, Feedback, prepare

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..keywords import EvaluatorKeywords


def mode_for(partial_credit: object) -> Mode:
    """Raises UsageError for a value that is neither true nor false."""
    return "count" if switch("partial_credit", partial_credit) else "test"


def checked_max_tests(max_tests: object) -> int | None:
    return None if max_tests is None else whole("max_tests", max_tests)


class Evaluator:
    """Judges completions in memory, on warm workers. Any thread may use it.

    The workers start at first use, or on entering a `with` block. A pickled or forked copy starts
    workers of its own. If `problem_file` is rows in memory, a pickle holds those rows.

    Args:
        partial_credit: Go on after a test fails, so that `Verdict.score` is the share that passed.
        max_tests: Judge a seeded choice of this many of a row's tests. The default is all.
        feedback: With "all" or True, `Verdict.feedback` says why a sample failed. With "public",
            it quotes only the tests that the row marks as public.
        **settings: The command's settings, such as `benchmark`, `problem_file`, `timeout`, `judge`
            and `n_workers`. docs/commands.md describes each.

    Raises:
        InputError: A setting's name or value is wrong.
    """

    def __init__(
        self,
        *,
        partial_credit: bool = False,
        max_tests: int | None = None,
        feedback: bool | Literal["all", "public"] = False,
        **settings: Unpack[EvaluatorKeywords],
    ) -> None:
        self._mode = mode_for(partial_credit)
        self._max_tests = checked_max_tests(max_tests)
        self._scope = None
        if feedback:
            self._scope = choice("feedback", "all" if feedback is True else feedback, SCOPES)
        self._engine = Engine(
            Settings.of(settings, also=["partial_credit", "max_tests", "feedback"])
        )

    def _answer(self, problem: Problem, completion: str | None) -> Answer:
        return self._engine.answer(problem, completion, self._mode, max_tests=self._max_tests)

    def _feedback(self, problem: Problem, completion: str | None, verdict: Verdict) -> Feedback:
        assert self._scope is not None
        sample = self._engine.sample_for(problem, completion)
        return prepare(self._engine, sample.task, sample.code, verdict, self._scope)

    def check(self, problem: Problem, completion: str | None) -> Verdict:
        """Judge one completion.

        Args:
            problem: A row of any benchmark, or the id of a task of `benchmark` or `problem_file`.
            completion: The model's code, or with `extract=True` its whole reply. None fails.

        Returns:
            The verdict. A sample that fails, crashes or times out gets one too.

        Raises:
            InputError: The problem is unknown or cannot be read, or its tests decide nothing.
            HarnessError: No verdict could be reached, or the evaluator is closed.
        """
        answer = self._answer(problem, completion)
        verdict = answer.vet(self._engine.check(answer.job))
        if self._scope is None:
            return verdict
        feedback = self._feedback(problem, completion, verdict)
        return feedback.verdict_with_text(self._engine.check(feedback.job))

    def check_many(self, pairs: Iterable[tuple[Problem, str | None]]) -> Iterator[Verdict]:
        """Judge many completions in parallel.

        Args:
            pairs: Problems and completions, as `check` takes them. They are read only a bounded
                way ahead, so there may be no end to them.

        Returns:
            An iterator with a verdict for each pair, in order. Closing it stops the samples.

        Raises:
            InputError: As for `check`, while iterating.
            HarnessError: As for `check`, while iterating.
        """
        if self._scope is None:
            return self._engine.check_answers(self._answer(*pair) for pair in pairs)
        return self._with_feedback(pairs)

    def _with_feedback(self, pairs: Iterable[tuple[Problem, str | None]]) -> Iterator[Verdict]:
        """A second stage of jobs follows the first, so that those also run in parallel."""
        to_judge, to_explain = itertools.tee(pairs)
        verdicts = self._engine.check_answers(self._answer(*pair) for pair in to_judge)
        prepared = (self._feedback(*pair, verdict) for verdict, pair in zip(verdicts, to_explain))
        to_run, to_finish = itertools.tee(prepared)
        reruns = self._engine.check_many(feedback.job for feedback in to_run)
        with closing(verdicts), closing(reruns):
            for rerun, feedback in zip(reruns, to_finish):
                yield feedback.verdict_with_text(rerun)

    async def acheck(self, problem: Problem, completion: str | None) -> Verdict:
        """Judge one completion without blocking the event loop. Cancelling it stops the sample.

        Args:
            problem: As for `check`.
            completion: As for `check`.

        Returns:
            The verdict.

        Raises:
            InputError: As for `check`.
            HarnessError: As for `check`.
        """
        import asyncio

        answer = await asyncio.to_thread(self._answer, problem, completion)
        verdict = await self._engine.acheck(answer.job)
        verdict = await asyncio.to_thread(answer.vet, verdict)
        if self._scope is None:
            return verdict
        feedback = await asyncio.to_thread(self._feedback, problem, completion, verdict)
        return feedback.verdict_with_text(await self._engine.acheck(feedback.job))

    def close(self) -> None:
        """Stop the workers at once.

        Calls that are waiting raise CancelledError, and later calls raise HarnessError.
        """
        self._engine.close()

    def __enter__(self) -> Evaluator:
        self._engine.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __getstate__(self) -> Keywords:
        return {
            "partial_credit": self._mode == "count",
            "max_tests": self._max_tests,
            "feedback": self._scope or False,
            **self._engine.settings.keywords(),
        }

    def __setstate__(self, keywords: Keywords) -> None:
        Evaluator.__init__(self, **keywords)
