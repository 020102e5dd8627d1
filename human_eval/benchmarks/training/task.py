"""A program that is judged by inputs and outputs, under its row's own rules."""

from __future__ import annotations

import copy
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from ...core.digests import digest
from ...core.errors import InputError
from ...core.job import Extractor, Tests
from ...core.verdict import Verdict
from ...extraction import scripts
from ...judges.contests.cases import Pairs
from ...judges.contests.comparing import DEFAULT
from ...judges.contests.problem import Payload, payload_of
from ...judges.languages.record import PYTHON_ALLOWANCE
from ...judges.languages.table import LANGUAGES
from ..cells import is_filled
from ..functions import own_traceback
from ..prompts import Template
from ..shapes import first_text, other_language
from ..task import Facts, Task, case_facts, origin_of, with_a_choice_of
from . import cases, columns, rules, sources
from .rules import PYTHON
from .solutions import solution_of

STATEMENT_COLUMNS = "question", "problem", "problem_statement", "description", "content", "prompt"
# open-r1's rows have a column for each further part of the statement.
_PARTS = {"input_format": "Input", "output_format": "Output", "note": "Note"}
_IN_ANOTHER_LANGUAGE = "{prompt}\n\nWrite it in {title}, in one fenced code block."


class CasesTask(Task):
    """It is judged by the strict contest judge's rules, whichever judge is asked for."""

    timeout = 6.0
    is_a_contest = True
    templates = {
        "chat": Template(None, {**Task.templates["chat"].user, "contest": _IN_ANOTHER_LANGUAGE}),
        "completion": Template(
            None, {**Task.templates["completion"].user, "contest": "{prompt}\n"}
        ),
    }

    @classmethod
    def of_set(cls, row: Mapping[str, Any], name: str | None) -> Task:
        """The same columns may also hold assertions, or a script that checks."""
        tests = columns.tests_in(row)
        task = sources.task_of(row, tests, _statement(row))
        if task is None:
            return cls({**row, **tests})
        if (language := rules.language_of(row)) not in (None, PYTHON):
            raise InputError(other_language("language", str(language)))
        return task

    def __init__(self, row: Mapping[str, Any]) -> None:
        self.id = row.get("task_id", "")
        self.rule_columns = rules.followed_columns(row)
        self._own_language = rules.language_of(row)
        self._limits: tuple[float | None, int | None] = None, None  # as the row gives them
        other = None if self._own_language == PYTHON else self._own_language
        self.solution = solution_of(row, other)
        self.fields = {"prompt": _prompt(row)}

        read = cases.read(row)
        cases.refuse_unread(row, read.pairs, read.function)
        self.function = read.function
        self._public_count = read.public_count
        self._doubt = None if self.solution else read.doubt
        if is_filled(row.get("generated_tests")) and "official_tests" in row:
            self.caveat = (
                "a row's 'generated_tests' are in other files, and only the official ones run"
            )
        options = Payload(has_arguments=read.has_arguments, is_wrapped=read.is_wrapped)
        options.update(rules.rules_of(row, self.fields["prompt"]))
        if self.function and ("input_file" in options or other):
            raise InputError("its tests call a function, so it can only be answered in Python")
        tests = tests_for(read.pairs, self.function, options)
        self.tests = tests._replace(
            key=digest([tests.key, self.solution]), origin=origin_of(self), solution=self.solution
        )
        self._first_pair = read.pairs[0]
        if other:
            self._become(other)
            self.style = "contest"
            self.fields["title"] = LANGUAGES[other].title

    def _become(self, key: str) -> None:
        self.extension = key
        self.language = LANGUAGES[key].tags.split()[0]
        self.tests = self.tests._replace(key=digest([self.tests.key, key]), language=key)
        self.set_limits(*self._limits)

    def set_limits(self, seconds: float | None, memory: int | None) -> None:
        """A contest's limits are meant for C++, and other languages get more."""
        self._limits = seconds, memory
        allowance = PYTHON_ALLOWANCE
        if self.extension != PYTHON:
            allowance = LANGUAGES[self.extension].contest.allowance
        self.scale_limits(seconds, memory, allowance)

    def in_language(self, key: object) -> Task:
        if self._own_language or self.function or key not in LANGUAGES or key == self.extension:
            return self
        task = copy.copy(self)
        task.solution = None
        task.tests = self.tests._replace(solution=None)
        task._become(str(key))  # noqa: SLF001 - a copy of this very task
        return task

    def for_reply(self, reply: str) -> Task:
        return self.in_language(scripts.language_of(reply))

    def result_columns(self, verdict: Verdict) -> dict[str, object]:
        if self.extension == PYTHON:
            return {}
        return {"language": self.extension}

    def empty_answer(self, raises: bool = False) -> str:
        if self.extension == PYTHON:
            return super().empty_answer(raises)
        return LANGUAGES[self.extension].contest.exits_with % int(raises)

    def constant_answer(self) -> str | None:
        given, output = self._first_pair
        if self.extension != PYTHON or not given.strip():
            return None
        return constant_program(payload_of(self.tests), output)

    def complaint(self) -> str | None:
        return self._doubt

    def explain(self, code: str, verdict: Verdict) -> Facts:
        facts = case_facts(verdict.details) or super().explain(code, verdict)
        return [*facts, *own_traceback(code, verdict.details)]

    def extractor(self, judge: str) -> Extractor:
        if self.extension == PYTHON:
            return "scripts:extract_python", self.function
        return "scripts:extract_program", self.extension

    def with_at_most(self, count: int) -> Task:
        return with_a_choice_of(self, count)

    def on_public_tests(self) -> Task | None:
        if not self._public_count:
            return None
        task = copy.copy(self)
        payload = {**self.tests.payload, "most": self._public_count}
        payload.pop("choose", None)
        task.tests = self.tests._replace(key=digest([self.tests.key, "public"]), payload=payload)
        return task


def tests_for(pairs: Pairs, function: str | None, options: Payload) -> Tests:
    """Tests for the contest judge, whose `Payload` says what the options mean."""
    listed = [{"input": stdin, "output": expected} for stdin, expected in pairs]
    line = json.dumps({"question_id": "", "public_test_cases": listed}).encode()
    payload = Payload(id="", function=function, most=None, total=None, rules="contest")
    payload["comparison"] = DEFAULT._asdict()
    payload.update(options)
    key = digest([hashlib.sha256(line).hexdigest(), payload])
    tests = Tests("contest", key, "the problem", payload, line, timed_parts=len(pairs))
    checker = payload.get("checker")
    if checker is None:
        return tests
    tests = tests._replace(timed_parts=3 * len(pairs))  # the checker also tries the answers
    if checker["sources"][0].endswith(".py"):
        return tests
    return tests._replace(checker_language="cpp", needs_cache=True)


def constant_program(payload: Payload, output: str) -> str:
    """A program that gives a test's `output`, whatever its input."""
    if function := payload["function"]:
        return f"import json\ndef {function}(*args):\n    return json.loads({output!r})\n"
    return f"open({payload.get('output_file', 1)!r}, 'w').write({output!r})\n"


def _statement(row: Mapping[str, Any]) -> str:
    return first_text(row, *STATEMENT_COLUMNS) or ""


def _prompt(row: Mapping[str, Any]) -> str:
    prompt = _statement(row)
    for column, heading in _PARTS.items():
        part = first_text(row, column)
        if part and part not in prompt:
            prompt += f"\n\n{heading}\n\n{part}"
    if starter := first_text(row, "starter_code"):
        prompt += f"\n\nStart from this:\n```python\n{starter}\n```"
    return prompt
