"""The base of every task whose tests are Python source that calls the answer's functions."""

from __future__ import annotations

import builtins
import functools
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..core.errors import InputError
from ..core.job import Details, Extractor, Tests
from ..core.verdict import Verdict
from ..extraction.syntax import parse
from ..judges.compiling import lines_of, runnable_part
from .examples import Example, examples_in
from .shapes import without_arrays
from .task import Facts, Task, tests_of

# Tests that define this helper try about a thousand inputs, whichever set their row is from.
_MANY_INPUTS = "def assertion(out, exp, atol)"
LONG_TIMEOUT = 30.0
_TOP_LEVEL_NAME = re.compile(r"^(?:(?:def|class)[ \t]+(\w+)|(\w+)[ \t]*=(?!=))", re.MULTILINE)
_TOLD_TO_DEFINE = re.compile(
    r"\b(?:def|[Ww]rite|[Ii]mplement|[Dd]efine|functions?|named|called|and)\s+`?(\w+)(?:`|\(\w)"
    r"|\b(?:named|called|custom|own)\s+(?:exception\s+|class\s+)?[\"'`]?(\w+)"
)


# Limits on what an explanation shows.
LONGEST_TEST = 600  # characters
_LONGEST_LINE = 200  # characters
_LONGEST_STATEMENT = 12  # lines


def defined_in(source: str) -> list[str]:
    """The names that `source` defines or assigns at its top level, in order."""
    names = (defined or assigned for defined, assigned in _TOP_LEVEL_NAME.findall(source))
    return list(dict.fromkeys(names))


def mentions(source: str, name: str) -> bool:
    return name in source and re.search(rf"(?<![\w.]){re.escape(name)}\b", source) is not None


def builtins_asked_for(statement: str) -> list[str]:
    """The names of builtins that a task's statement tells the model to define."""
    named = (match[1] or match[2] for match in _TOLD_TO_DEFINE.finditer(statement))
    return [name for name in named if hasattr(builtins, name)]


def text_under(row: Mapping[str, Any], key: str) -> str:
    if not isinstance(row.get(key), str):
        raise InputError(f"the problem has no text under {key!r}. See docs/problems.md")
    return str(row[key])


def lines_under(row: Mapping[str, Any], key: str) -> str:
    """A column that holds a list of lines, as one text. It is empty if the row has none."""
    lines = without_arrays(row.get(key)) or []
    if not isinstance(lines, (list, tuple)) or not all(isinstance(line, str) for line in lines):
        raise InputError(f"{key!r} must be a list of strings")
    return "".join(line + "\n" for line in lines)


def stubs(names: Iterable[str], body: str) -> str:
    """A function of each name, which takes any arguments."""
    return "".join(f"def {name}(*args, **kwargs):\n    {body}\n" for name in names)


def numbered_lines(source: list[str], numbers: Iterable[int]) -> str:
    """Those lines of `source`, counted from 1, as a traceback shows them."""
    return "\n".join(
        f"line {number}: {source[number - 1].strip()[:_LONGEST_LINE]}"
        for number in numbers
        if 0 < number <= len(source)
    )


def own_traceback(code: str, details: Details) -> Facts:
    """The lines of the program itself that an exception passed through."""
    if traceback := numbered_lines(lines_of(code), details.get("lines", ())):
        return [("Traceback", traceback)]
    return []


class FunctionTask(Task):
    """A subclass reads its row, and calls this `__init__`. That gives it `fields` and `tests`."""

    def __init__(self, task_id: str | int, prompt: str, test: str, names: list[str]) -> None:
        """The program is `prompt`, the completion and `test`, which uses the program's `names`."""
        self.id = task_id
        self.prompt = prompt
        self.test = test
        self.names = names
        if _MANY_INPUTS in test:
            self.timeout = LONG_TIMEOUT
        self.fields = {"prompt": prompt, "entry_point": names[0] if names else ""}
        self.setup = prompt  # what the tests run for themselves, when they are kept apart

    @functools.cached_property
    def tests(self) -> Tests:  # type: ignore[override]
        functions = [name for name in self.names if f"def {name}" in (self.solution or "")]
        payload = {
            "source": self.test,
            "setup": self.setup,
            "statement": self.fields["prompt"],
            "names": self.names,
            "functions": functions,
        }
        tests = tests_of(self, "python", payload)
        if "import numpy" in self.test:
            return tests._replace(imports=("numpy",))
        return tests

    @property
    def compares(self) -> bool:  # type: ignore[override]
        return bool(re.search(r"assert|raise|fail|exit", self.setup + self.test, re.IGNORECASE))

    def empty_answer(self, raises: bool = False) -> str:
        return self._after_the_prompt(stubs(self.names, super().empty_answer(raises)))

    def _after_the_prompt(self, code: str) -> str:
        start = runnable_part(self.prompt.rstrip())
        return f"{start}\n{code}"

    def functions(self) -> list[str]:
        """Those that the tests call, each named as `f` or `Solution.f`."""
        if "Solution" not in self.names:
            return self.names
        defined = re.findall(r"^ +def ([a-zA-Z]\w*)\(self", self.solution or "", re.MULTILINE)
        called = re.findall(r"Solution\(\)\.(\w+)", self.test)
        called += [method for method in defined if f".{method}(" in self.test]
        return [f"Solution.{method}" for method in dict.fromkeys(called)]

    def answer_with(self, body: str) -> str:
        """A program whose functions are all this one line, which may use `args` and `kwargs`."""
        if "Solution" not in self.names:
            return self._after_the_prompt(stubs(self.names, body))
        methods = [name.removeprefix("Solution.") for name in self.functions()]
        members = textwrap.indent(stubs(methods, f"args = args[1:]; {body}") or "pass", "    ")
        return self._after_the_prompt(f"class Solution:\n{members}")

    def calling_test(self) -> str:
        """Source that calls the functions as the tests do."""
        return self.test

    def examples(self) -> Iterator[Example]:
        """The tests' calls, as far as they can be read without running them."""
        return examples_in(self.test, self.functions())

    def constant_answer(self) -> str | None:
        examples = [example for example in self.examples() if example.arguments != "()"]
        if not examples:
            return None
        return self.answer_with(f"return {examples[0].value}")

    def extractor(self, judge: str) -> Extractor:
        return "code:extract_function", self.prompt, self.names

    def runnable(self, code: str) -> str:
        program = f"{code}\n{self.test}\n"
        if "__main__" in code and "__future__" not in code:
            # Renamed, so that a main block is skipped as it is when the program is judged.
            return '__name__ = "builtins"\n' + program
        return program

    def explain(self, code: str, verdict: Verdict) -> Facts:
        details = verdict.details
        source = lines_of(f"{code}\n{self.test}")
        last_of_code = len(lines_of(code + "\n")) - 1
        numbers = [number for number in details.get("lines", ()) if 0 < number <= len(source)]
        in_code = [number for number in numbers if number <= last_of_code]
        in_test = [number for number in numbers if number > last_of_code]
        timed_out = verdict.kind == "timeout"

        facts = []
        for number in in_test:
            statement = _statement_at(source, number)
            # The outermost line of a test that defines `check` only calls it.
            if not statement.startswith("check("):
                facts.append(("Test", statement[:LONGEST_TEST]))
                break
        roles = ["call"]
        if not in_code and not timed_out:  # the function returned a value
            roles += ["expected", "actual"]
        facts += [(role.capitalize(), details[role]) for role in roles if role in details]
        if in_code:
            label = "Was at" if timed_out else "Traceback"
            facts.append((label, numbered_lines(source, in_code)))
        if verdict.kind != "wrong_answer" and "error" in details:
            message = verdict.result.removeprefix("failed: ")
            facts.append(("Raised", f"{details['error']}: {message}"))
        return facts


def _statement_at(source: list[str], number: int) -> str:
    """The whole statement that begins on that line, or else the line alone."""
    start = number - 1
    for length in range(1, _LONGEST_STATEMENT + 1):
        statement = textwrap.dedent("\n".join(source[start : start + length]))
        if parse(statement):
            return statement.strip()
    return source[start].strip()
