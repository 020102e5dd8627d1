"""Rows in a training set's shape whose tests are Python source, and not inputs and outputs."""

from __future__ import annotations

import random
import re
from collections.abc import Mapping
from typing import Any

from ...core.errors import InputError
from ...judges.compiling import runnable_part
from ..cells import is_filled
from ..functions import defined_in, lines_under
from ..leetcode import LeetCodeTask
from ..mbpp import MbppTask
from ..shapes import first_text
from ..suites import SuiteTask
from ..task import Task
from . import columns
from .solutions import solution_of

_MBPP_COLUMNS = "test_imports", "test_setup_code", "challenge_test_list"
_DEFINITION = re.compile(r"^(?:(?:async )?def|class) ", re.MULTILINE)


class AssertionsTask(MbppTask):
    def __init__(self, row: Mapping[str, Any]) -> None:
        super().__init__(row)
        self._row = row

    def with_at_most(self, count: int) -> Task:
        tests = self._row["test_list"]
        positions = random.Random(0).sample(range(len(tests)), min(count, len(tests)))
        kept = [tests[position] for position in sorted(positions)]
        smaller = AssertionsTask({**self._row, "test_list": kept})
        smaller.set_limits(self.timeout, self.memory_limit)
        smaller.give_files(self.tests.files)
        return smaller


class StartedTask(SuiteTask):
    """Its prompt is code. A completion goes on from that, or else is a whole program."""

    def __init__(self, row: Mapping[str, Any]) -> None:
        super().__init__(row)
        if row["question"] != self.prompt:  # the model is then asked the question
            self.fields["prompt"] = row["question"]
            self.style = Task.style
            self.stop = Task.stop

    def program(self, text: str, key: str = "completion") -> str:
        is_whole = not set(self.names).isdisjoint(defined_in(text))
        if key == "completion" and is_whole and self.prompt.rstrip().endswith(":"):
            return self._after_the_prompt(text)
        return super().program(text, key)


def task_of(row: Mapping[str, Any], tests: Mapping[str, Any], statement: str) -> Task | None:
    """The row as another family's task, or None if its tests are not source. Raises InputError.

    `tests` holds the value of each column of tests, with the main one last.
    """
    filled = [column for column in tests if tests[column]]
    if not filled:
        return None
    common = {"task_id": row.get("task_id", ""), "question": statement}
    if (solution := solution_of(row)) is not None:
        common["solution"] = solution

    task: AssertionsTask | LeetCodeTask | SuiteTask
    used = filled[-1:]
    main = tests[filled[-1]]
    if _is_a_list_of_texts(main):
        used = [column for column in filled if _is_a_list_of_texts(tests[column])]
        task = _of_assertions(row, common, [test for column in used for test in tests[column]])
    elif not isinstance(main, str):
        return None
    elif re.search(r"^check\(Solution\(\)", main, re.MULTILINE):
        prelude = row.get("prompt")
        task = LeetCodeTask({**common, "prompt": prelude, "test": main, "completion": solution})
    elif "assert" in main and not main.lstrip().startswith(("[", "{")):
        task = _of_a_suite(row, common, main)
    else:
        return None
    columns.refuse_unread({**row, **tests}, f"{task.prompt}\n{task.test}", used)
    return task


def _is_a_list_of_texts(tests: object) -> bool:
    return isinstance(tests, list) and all(isinstance(test, str) for test in tests)


def _of_assertions(
    row: Mapping[str, Any], common: Mapping[str, Any], assertions: list[str]
) -> AssertionsTask | SuiteTask:
    if not all("assert" in test for test in assertions):
        raise InputError("its tests are a list of texts, and not all of them are assertions")
    if _prompt_is_code(row):
        return _of_a_suite(row, common, "\n".join(assertions))
    converted = {"text": common["question"], "code": common.get("solution")}
    for column in _MBPP_COLUMNS:
        if is_filled(row.get(column)):
            converted[column] = row[column]
    return AssertionsTask({**common, **converted, "test_list": assertions})


def _of_a_suite(row: Mapping[str, Any], common: Mapping[str, Any], test: str) -> SuiteTask:
    if setup := first_text(row, "test_setup_code"):
        test = f"{setup}\n{test}"
    if is_filled(row.get("test_imports")):
        test = lines_under(row, "test_imports") + test
    entry_point = first_text(row, "entry_point")
    if entry_point and _leaves_check_uncalled(test):
        test += f"\ncheck({entry_point})"
    converted = {**common, "test": test, "entry_point": entry_point}
    if not _prompt_is_code(row):
        return SuiteTask(converted)
    solution = row.get("canonical_solution")
    return StartedTask({**converted, "prompt": row["prompt"], "canonical_solution": solution})


def _leaves_check_uncalled(test: str) -> bool:
    """As HumanEval's tests do."""
    return "check" in defined_in(test) and len(re.findall(r"\bcheck\(", test)) == 1


def _prompt_is_code(row: Mapping[str, Any]) -> bool:
    """All of it, since a trainer's prompt in Markdown may begin as a comment does."""
    prompt = first_text(row, "prompt") or ""
    if not _DEFINITION.search(prompt):
        return False
    return runnable_part(prompt).startswith(prompt.rstrip())
