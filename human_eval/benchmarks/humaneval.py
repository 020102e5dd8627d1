"""HumanEval and the sets of its shape: a completion goes on from the prompt's open function."""

import functools
import re
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from .functions import PLUS_TIMEOUT, FunctionTask, defined_in, mentions, text_under
from .prompts import Template
from .task import Published

_CHAT = (
    "Complete this Python function. Reply with the whole function in one fenced code block.\n\n"
    "```python\n{prompt}\n```"
)
_PLUS_FAULTS = {"HumanEval/32": "its published test fails every answer, the canonical one too"}


class HumanEvalTask(FunctionTask):
    published = {"humaneval+": Published(timeout=PLUS_TIMEOUT, faults=_PLUS_FAULTS)}
    prompt_is_code = True
    style = "function"
    templates = {
        "chat": Template(None, {style: _CHAT}),
        "completion": Template(None, {style: "{prompt}"}),
    }
    stop = "\ndef ", "\nclass ", "\nif ", "\nprint", "\n#"

    def __init__(self, row: Mapping[str, Any]) -> None:
        prompt, test = text_under(row, "prompt"), text_under(row, "test")
        if "entry_point" in row:
            name = text_under(row, "entry_point")
            test = f"{test}\ncheck({name})"
        elif calls := re.findall(r"^check\(\s*(\w+)\s*\)", test, re.MULTILINE):
            name = calls[-1]  # HumanEval-X
        else:
            raise InputError(
                "the problem has no 'entry_point', and its test never calls check. Add one"
            )
        # An entry point may be an expression, such as Solution().twoSum.
        super().__init__(row.get("task_id", ""), prompt, test, re.findall(r"^\w+", name))
        if isinstance(row.get("canonical_solution"), str):
            self.solution = prompt + row["canonical_solution"]

    @functools.cached_property
    def _helpers(self) -> set[str]:
        """What the prompt defines for the tests to call."""
        names = (name for name in defined_in(self.prompt) if name not in self.names)
        return {name for name in names if mentions(self.test, name)}

    def program(self, text: str, key: str = "completion") -> str:
        if key == "completion":
            return self.prompt + text
        if key == "code":
            raise InputError(
                "'code' may or may not include the prompt. Rename it 'completion' if it follows "
                "the prompt, or 'solution' if it is a whole program"
            )
        # Other tools strip a solution of the helpers that only the tests use.
        lacks_a_helper = self._helpers and not self._helpers <= set(defined_in(text))
        return f"{self.prompt}\n{text}" if lacks_a_helper else text
