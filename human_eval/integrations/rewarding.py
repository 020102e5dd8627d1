"""What every reward does: read a trainer's row as a problem."""

from __future__ import annotations

import functools
import os
import re
from typing import Any, NamedTuple

from .. import benchmarks
from ..benchmarks.functions import defined_in
from ..benchmarks.infilling import InfillingTask
from ..benchmarks.shapes import is_prose
from ..benchmarks.task import Problem
from ..core.errors import InputError
from ..extraction import chat, fences
from ..inputs.records import Row
from ..judges.compiling import lines_of, runnable_part
from ..settings import Keywords, TaskSettings, number

REWARD_DEFAULTS: Keywords = {"judge": "strict", "extract": True}

_FENCE = "```"
# Each matches at the start of a line of code.
_DEFINITION = re.compile(r"^(?:(?:async )?def|class|import|from) ", re.MULTILINE)
_ASSIGNMENT_OR_DECORATOR = re.compile(
    r"^(?:@\w|\w+(?:, ?\w+)*(?:: ?[\w.\[\], |]+?)? ?=(?!=))", re.MULTILINE
)


class OnError(NamedTuple):
    """What a row gets if it cannot be judged."""

    skips: bool  # otherwise the error is raised
    reward: float | None = None

    @classmethod
    def of(cls, value: object) -> OnError:
        """From "raise", "skip" or a number. Raises UsageError."""
        word = str(value).strip().lower()
        if word in ("raise", "skip"):
            return cls(skips=word == "skip")
        return cls(True, number("on_error", value, -1e9, 1e9, "raise, skip or a number"))


def problem_and_reply(
    row: Row, reply: str | None, tasks: TaskSettings
) -> tuple[Problem, str | None]:
    """What to judge: the row with its prompt as plain text, or its task's id if it has no tests."""
    family = benchmarks.recognise(row)
    if family is None:
        return _task_id_of(row, tasks), reply
    prompt = last_text(row.get("prompt"), "user") or ""
    if not family.task.prompt_is_code:
        return {**row, "prompt": prompt}, reply
    code, unfinished = _code_in(prompt)
    if not unfinished or family.task is InfillingTask:  # whose prompt may stop anywhere
        return {**row, "prompt": code + unfinished}, reply

    # An unfinished statement goes with the answer, so that a whole function can take its place.
    problem = {**row, "prompt": code}
    if isinstance(row.get("canonical_solution"), str):
        problem["canonical_solution"] = unfinished + row["canonical_solution"]
    if reply is not None and _goes_on_from(prompt, reply):
        reply = unfinished + reply
    return problem, reply


def _goes_on_from(prompt: str, reply: str) -> bool:
    if _FENCE in reply or chat.ends_in_reasoning(reply):
        return False
    return set(defined_in(prompt)).isdisjoint(defined_in(reply))


def _task_id_of(row: Row, tasks: TaskSettings) -> str:
    task_id = row.get("task_id", row.get("question_id"))
    if task_id is None:
        raise InputError(
            "the data set has no tests and no 'task_id'. Tests go under "
            f"{benchmarks.TEST_KEYS}. See docs/training.md"
        )
    if str(task_id).isdigit() and tasks == TaskSettings():
        raise InputError(
            f"the row has no tests, and the id {task_id} does not say which benchmark it is from. "
            "Name that with `benchmark` or `problem_file`"
        )
    return str(task_id)


def last_text(text_or_chat: Any, role: str) -> str | None:
    """Plain text as it is, or the last thing that `role` said in a chat."""
    if text_or_chat is None or isinstance(text_or_chat, str):
        return text_or_chat
    turns = [turn for turn in text_or_chat if turn.get("role", role) == role]
    if not turns:
        return None
    content: str | list[Row] | None = turns[-1].get("content")
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content


@functools.lru_cache(maxsize=4096)
def _code_in(prompt: str) -> tuple[str, str]:
    """The problem's own prompt, and apart from it any last statement that it leaves unfinished.

    A training prompt may have wrapped it in an instruction.
    """
    program, rest = _split_after_the_program(prompt)
    if not rest.strip() and _has_a_statement(program):  # a word or two of prose can compile too
        return prompt, ""
    if _is_an_unfinished_statement(rest, program) and not is_prose(prompt):
        return program, rest
    for block in reversed(fences.blocks(prompt)):
        if code := _code_around_a_definition(block.text):
            return code + "\n", ""
    return "", ""


def _is_an_unfinished_statement(text: str, program_before: str) -> bool:
    if not text.strip() or _FENCE in text:
        return False
    first, *others = [line for line in text.split("\n") if line.strip()]
    if not all(line[0].isspace() for line in others):
        return False
    if first[0].isspace():
        return _has_a_statement(program_before)
    return _has_a_statement(first)


def _has_a_statement(text: str) -> bool:
    return bool(_DEFINITION.search(text) or _ASSIGNMENT_OR_DECORATOR.search(text))


def _code_around_a_definition(text: str) -> str:
    """The first definition or import, with the code that follows it and that leads up to it."""
    definition = _DEFINITION.search(text)
    if definition is None:
        return ""
    for start in (*_ASSIGNMENT_OR_DECORATOR.finditer(text, 0, definition.start()), definition):
        program, _ = _split_after_the_program(text[start.start() :])
        if _DEFINITION.search(program):
            return program.rstrip()
    return ""


def _split_after_the_program(text: str) -> tuple[str, str]:
    """The first lines, as far as they compile, and the other lines."""
    lines = lines_of(text)
    count = len(os.path.commonprefix([lines, lines_of(runnable_part(text))]))
    return "".join(f"{line}\n" for line in lines[:count]), "\n".join(lines[count:])
