"""A reward function for verifiers: set its `fn` to human_eval.integrations.verifiers:reward."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from .. import benchmarks
from ..benchmarks.shapes import parsed
from ..inputs.records import Row
from ..settings import Settings
from .labels import row_of, with_columns
from .rewarding import REWARD_DEFAULTS, problem_and_reply
from .shared_evaluators import evaluator_for

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..keywords import EvaluatorKeywords

__all__ = ["reward", "reward_with"]

_LABEL_FIELDS = "info", "answer"
_TEST_KEYS = {"inputs", "ground_truth", "reward_model"}  # of a label that is not a whole row


def reward_with(
    *,
    partial_credit: bool = False,
    max_tests: int | None = None,
    **settings: Unpack[EvaluatorKeywords],
) -> Callable[[Any, Any], Awaitable[float]]:
    """A reward function with other settings than `reward`.

    Args:
        partial_credit: Give the share of tests passed, and not only 0 or 1.
        max_tests: Judge a seeded choice of this many of a row's tests.
        **settings: As for `Evaluator`. Here the judge is strict and the code is extracted.

    Returns:
        An async function of a task's data and a trace. It raises InputError for a task that cannot
        be judged, and HarnessError if no verdict could be reached.
    """
    own_settings = {"partial_credit": partial_credit, "max_tests": max_tests}
    evaluator = evaluator_for({**REWARD_DEFAULTS, **own_settings, **settings})
    tasks = Settings.of(settings).tasks

    async def reward(task: Any, trace: Any) -> float:
        row = _row_in(task.model_dump(mode="json", exclude_none=True))
        problem, reply = problem_and_reply(row, _reply_in(trace), tasks)
        verdict = await evaluator.acheck(problem, reply)
        return verdict.score

    return reward


def _row_in(fields: Row) -> Row:
    """The task's own fields, or else those of a label in one of them."""
    if benchmarks.recognise(fields) is not None:
        return with_columns(fields, fields.get("info"))
    for name in _LABEL_FIELDS:
        if _holds_tests(parsed(fields.get(name))):
            row = with_columns(row_of(fields[name]), fields.get("info"))
            return with_columns(row, fields)
    return {"task_id": fields.get("id"), **fields}


def _holds_tests(label: object) -> bool:
    """A task's `info` may hold only its source, its difficulty and the like."""
    if isinstance(label, dict):
        return benchmarks.recognise(label) is not None or not _TEST_KEYS.isdisjoint(label)
    return bool(label)


def _reply_in(trace: Any) -> str:
    """Not `last_reply`, which strips a function's body of its first indent."""
    if trace.root_reply is not None:
        return str(trace.root_reply)
    if not trace.assistant_messages:
        return ""
    return trace.assistant_messages[-1].content or ""


reward = reward_with()
