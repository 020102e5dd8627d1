"""MBPP and the sets of its shape: a statement in prose, and assertions on a whole program."""

from __future__ import annotations

import builtins
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..core.errors import InputError
from ..inputs.datasets import GITHUB, Source
from ..judges.inside import USUAL_IMPORTS
from . import shapes
from .family import Family, Published
from .functions import (
    FunctionTask,
    builtins_asked_for,
    defined_in,
    lines_under,
    mentions,
    text_under,
)
from .prompts import Template

_CHAT = (
    "{prompt}\n\nWrite it in Python, in one fenced code block. It must pass these tests:\n\n"
    "```python\n{tests}\n```"
)
_SOURCE = Source(
    "mbpp.jsonl",
    f"{GITHUB}/deepseek-ai/DeepSeek-Coder/2f9fd85927c669dae3c0fbb2d607274023af243e/Evaluation"
    "/MBPP/data",
    "ccf64ceae9c5403bf50a044cb6d505bfd2a2963ee58338ba268fd65beab92a9f",
)
_TEST_SPLIT = range(11, 511)
_COLUMNS = ("text", "prompt", "code", "test", "test_list", "test_imports", "test_setup_code")

_IMPORT = re.compile(r"^(?:import|from)[ \t][^\n(\\]*$", re.MULTILINE)
_CALL = re.compile(r"(?<![\w.])([A-Za-z_]\w*)\(")
_CALL_WITH_ARGUMENTS = re.compile(r"(?<![\w.])(\w+)\((?=[^)])")
_ENUM_MEMBER = re.compile(r"(?<![\w.'\"])([A-Z]\w*)\.\w")
_STRING = re.compile(r"""(["']).*?\1""")
_VARIABLE_ARGUMENT = re.compile(r"[(, ][a-z_]\w*\s*[,).\[]")


class MbppTask(FunctionTask):
    timeout = 20.0
    templates = {
        "chat": Template(None, {"program": _CHAT}),
        "completion": Template(None, {"program": '"""\n{prompt}\n{tests}\n"""\n'}),
    }
    stop = '\n"""', "\nassert ", "\nif __name__", "\nprint"

    def __init__(self, row: Mapping[str, Any]) -> None:
        examples = lines_under(row, "test_list")
        setup = ""
        if row.get("test_setup_code"):
            setup = text_under(row, "test_setup_code") + "\n"
        assertions = examples
        if row.get("test"):
            assertions = text_under(row, "test")
        if not assertions:
            raise InputError("'test_list' is empty, so every answer would pass. Add a test")
        statement = text_under(row, "text" if "text" in row else "prompt")
        test = lines_under(row, "test_imports") + setup + assertions
        if reason := shapes.ignored_column(row, _COLUMNS, test):
            raise InputError(reason)
        if reason := shapes.void_test(test, statement):
            raise InputError(reason)

        self.solution = shapes.first_text(row, "code")
        shown = setup + (examples or assertions)
        if self.solution is None:
            names = _guess_names(shown, statement)
        else:
            names = [name for name in defined_in(self.solution) if mentions(shown, name)]
        super().__init__(row.get("task_id", ""), "", test, names)
        self.fields["prompt"] = statement
        self.fields["tests"] = examples.strip()
        self.aliases = (f"mbpp/{self.id}",)
        self.blocked = shapes.blocked_call(test)
        self.setup = _imports_for(test, self.solution or "")
        # As text, since it may be a list, an array or JSON. An empty one is shorter than "None".
        if len(str(row.get("challenge_test_list"))) > len("None"):
            self.caveat = "'challenge_test_list' is not run, as MBPP's own harness does not run it"


def _imports_for(test: str, solution: str) -> str:
    """The solution's imports that the test relies on."""
    imports = _IMPORT.findall(solution.replace("\r", ""))
    return "\n".join(line for line in imports if mentions(test, line.split()[-1]))


def _guess_names(tests: str, statement: str) -> list[str]:
    """What an answer must define, for a row that has no solution to show it."""
    called = list(dict.fromkeys(_CALL.findall(tests)))
    not_builtins = [name for name in called if not hasattr(builtins, name)]
    names = [name for name in not_builtins if name not in USUAL_IMPORTS]
    if not names:
        names = not_builtins
    if not names:
        names = _ENUM_MEMBER.findall(tests)[:1]
    redefined = [*builtins_under_test(tests, names), *builtins_asked_for(statement)]
    return names + [name for name in dict.fromkeys(redefined) if name in called]


def builtins_under_test(tests: str, names: list[str]) -> Iterator[str]:
    """Such as a task's own `sum`: the innermost call of an assertion that uses no other name."""
    for line in tests.splitlines():
        left_side, _, _ = _STRING.sub("", line).partition("==")
        if not left_side.startswith("assert") or _VARIABLE_ARGUMENT.search(left_side):
            continue
        calls = _CALL_WITH_ARGUMENTS.findall(left_side)
        if calls and not any(mentions(line, name) for name in names):
            yield calls[-1]


def _claims(row: Mapping[str, Any]) -> bool:
    """Not a row that was converted to HumanEval's shape, and kept its old columns."""
    return not ("entry_point" in row and "def check(" in str(row.get("test")))


FAMILY = Family(
    MbppTask,
    keys=("test_list",),
    claims=_claims,
    sets=(Published("mbpp", _SOURCE, size=500, split=_TEST_SPLIT),),
)
