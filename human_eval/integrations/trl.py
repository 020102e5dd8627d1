"""A reward function for reinforcement learning, in the shape that TRL's GRPO trainer calls."""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence, Sized
from typing import Any

from .. import benchmarks
from ..benchmarks.task import Problem
from ..engine.engine import Answer, Engine
from ..errors import InputError, UnknownTaskError
from ..extraction import replies
from ..inputs.records import Row
from ..judges.compiling import runnable_part
from ..judges.job import Mode
from ..settings import Keywords, Settings
from ..verdict import Verdict

_CODE_START = re.compile(r"^(?:def|class|import|from) ", re.MULTILINE)


class CodeReward:
    """1.0 for a completion that passes, and 0.0 for one that does not.

    With `partial_credit`, the share of tests passed. The other keywords are `Evaluator`'s, except
    that the judge is strict and code is extracted unless you say otherwise. A harness fault raises
    HarnessError, and is never a reward of 0.
    """

    def __init__(self, partial_credit: bool = False, **settings: Any) -> None:
        self.__name__ = "code_reward"  # TRL labels its logs with this
        self._mode: Mode = "count" if partial_credit else "test"
        self._engine = Engine(Settings.of({"judge": "strict", "extract": True, **settings}))

    def __call__(
        self, prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **columns: Any
    ) -> list[float]:
        """`columns` hold each problem's row, or just the `task_id` of a task of `benchmark`."""
        columns["prompt"] = columns.get("prompt", prompts) or [""] * len(completions)
        columns.pop("completion_ids", None)
        # A trainer also passes values that are not columns, such as its own state.
        given = {name: each for name, each in columns.items() if _is_column(each, len(completions))}
        for name in ("prompt", "task_id", *(family.key for family in benchmarks.FAMILIES)):
            if name in columns and name not in given:
                raise InputError(f"{name!r} must be a list with an item for each completion")
        rows = (
            {name: values[at] for name, values in given.items() if values[at] is not None}
            for at in range(len(completions))
        )
        answers = (
            self._answer(row, _text(completion, "assistant"))
            for row, completion in zip(rows, completions)
        )
        return [_share(verdict, self._mode) for verdict in self._engine.check_answers(answers)]

    def _answer(self, row: Row, text: str | None) -> Answer:
        try:
            return self._engine.answer(_problem(row), text, self._mode)
        except UnknownTaskError as error:
            keys = benchmarks.TEST_KEYS
            raise InputError(f"the row has no tests under {keys}, and names an {error}") from None

    def close(self) -> None:
        self._engine.close()

    def __getstate__(self) -> Keywords:
        return {"partial_credit": self._mode == "count", **self._engine.settings.keywords()}

    def __setstate__(self, keywords: Keywords) -> None:
        CodeReward.__init__(self, **keywords)


def _is_column(values: object, length: int) -> bool:
    return (
        isinstance(values, Sized) and not isinstance(values, (str, dict)) and len(values) == length
    )


def _text(turns: Any, role: str) -> str | None:
    """Plain text, or the last thing that `role` said in a chat."""
    if turns is None or isinstance(turns, str):
        return turns
    said = [turn.get("content") for turn in turns if turn.get("role", role) == role]
    content = said[-1] if said else None
    return "".join(p.get("text", "") for p in content) if isinstance(content, list) else content


def _problem(row: Row) -> Problem:
    if (family := benchmarks.family_of(row)) is None:
        if (task_id := row.get("task_id", row.get("question_id"))) is None:
            raise InputError("the data set has no tests and no 'task_id'. See docs/training.md")
        return str(task_id)
    prompt = _text(row.get("prompt"), "user") or ""
    is_code = benchmarks.task_class(family).prompt_is_code
    return {**row, "prompt": _code_in(prompt) if is_code else prompt}


@functools.lru_cache(4096)
def _code_in(prompt: str) -> str:
    """The problem's own prompt, which a training prompt may have wrapped in an instruction."""
    if runnable_part(prompt).startswith(prompt.rstrip()):
        return prompt
    for block in reversed(replies.blocks(prompt)):
        if start := _CODE_START.search(block.text):
            text = block.text[start.start() :]
            if code := text[: len(runnable_part(text))].rstrip():
                return code + "\n"
    return ""


def _share(verdict: Verdict, mode: Mode) -> float:
    total = mode == "count" and verdict.details.get("tests_total")
    return float(verdict.passed or (total and verdict.details["tests_passed"] / total) or 0)
