"""MultiPL-E: HumanEval in other languages. A program is a prompt, a completion and tests."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..core.errors import InputError
from ..core.job import Extractor
from ..core.verdict import Verdict
from ..inputs.datasets import GITHUB, Source
from ..judges.languages import braces
from ..judges.languages.table import LANGUAGES, key_of
from . import shapes
from .family import Family, Group, Published
from .functions import LONGEST_TEST, lines_under, text_under
from .prompts import Template
from .task import Facts, Task, tests_of

_TASK_92 = {
    "HumanEval_92_any_int": "its tests want other answers for 3 and 3.0, which here are one value"
}
_FAULTS = {
    **dict.fromkeys(("cs", "java", "rs", "ts"), _TASK_92),
    "cpp": {**_TASK_92, "HumanEval_137_compare_one": "its prompt does not compile"},
    "js": {**_TASK_92, "HumanEval_51_remove_vowels": "its tests have a syntax error"},
    "php": {"HumanEval_23_strlen": "it redefines a built-in function, and cannot be solved"},
    "sh": {},
}


def _published(language: str, sha256: str, rows_sha256: str) -> Published:
    folder = f"{GITHUB}/nuprl/MultiPL-E/cf9db336f37d5ddcb50f6dbd97c67e5678ecfa96/prompts"
    source = Source(f"humaneval-{language}-reworded.jsonl", folder, sha256, rows_sha256)
    return Published(f"multipl-e-{language}", source, faults=_FAULTS[language])


_SETS = (
    _published(
        "cpp",
        "4910aa71c605754136ec9c95efcf458704967d21b3d09ed2a141eaca5a1903a2",
        "9181d98df170b95b8bcff280b14e0de313ce493151c438d73863714eab6883ee",
    ),
    _published(
        "java",
        "a38a4fab2136b0b7d03236f2c423d2182b2d4a182edd0fa9639305c3afb733a5",
        "249250c13f8aa66b98b8b0ff396c2d0557d9685cadd8d039c618ece462af7cee",
    ),
    _published(
        "js",
        "47536b7f7a0221586cdecc16c900ff8e7ba7dd60cc4bab3bddbbc4e866e0cef8",
        "22c4f8931cf618899f386503ed88bcb52723fc155a995994e55c7ed809e10d4c",
    ),
    _published(
        "ts",
        "dac2c1577ad99503d0c2e1d91ffcc386711ade271462934b604f08b01f7ad0fa",
        "57507e5684452246f8100d08cf31f244ab549d394d1feca01985ce177b0b6778",
    ),
    _published(
        "php",
        "588a969eb171a380c4ef4e2dcf461fc2617648bc85c25b2ff497b341c5cc6d86",
        "741b0b2b1ec1ab150d3875393e565d1f6e790618fe4ea64cada73b84b8e2f556",
    ),
    _published(
        "sh",
        "f4a6fc2f6ecf8489bab32584aeeb8a05158bddd51518929fc7fe0010a95210a0",
        "ae516aac5cb9931d8d6ac49506a355fe094451378bf72ad1d2acb5d317d27064",
    ),
    _published(
        "rs",
        "3e528744b7b6dcbc8054b489f3928b88901386911ba9bcf908b4f2b53c5bcc87",
        "e210f3e9370d929fd9ae47097dfd9dccc3652dbcc2c0dc95d55516254e18a021",
    ),
    # Every C# prompt is damaged at MultiPL-E's commit.
    Published(
        "multipl-e-cs",
        Source(
            "humaneval-cs.jsonl",
            f"{GITHUB}/deepseek-ai/DeepSeek-Coder/2f9fd85927c669dae3c0fbb2d607274023af243e"
            "/Evaluation/HumanEval/data",
            "1c3fe18be10addc2d0b96311f4db192ae3232e08628d17768d889d6ab87be224",
            "b5d6932a56e9cccf6152980918d674d0103107dd4970229ab136fc8516c9dcd0",
        ),
        faults=_FAULTS["cs"],
    ),
)
# The languages that reports on models give.
_REPORTED = Group(
    "multipl-e",
    tuple(f"multipl-e-{language}" for language in "cpp java js ts php sh cs".split()),
    "The mean of seven languages, which share their problems.",
)
_CHAT = (
    "Complete this {title} function. Reply with the whole function in one fenced code block.\n\n"
    "```{tag}\n{prompt}\n```"
)
_CASES = re.compile(r"""\s*(?:\[\s*[{"']|\{\s*["'])""")  # the text of inputs and outputs


class LanguageTask(Task):
    has_solutions = False
    style = "language"
    templates = {
        "chat": Template(None, {style: _CHAT}),
        "completion": Template(None, {style: "{prompt}"}),
    }

    @classmethod
    def of_set(cls, row: Mapping[str, Any], name: str | None) -> Task:
        task = cls(row)
        if name and name.startswith("multipl-e-") and name != f"multipl-e-{task.extension}":
            raise InputError(f"its language is not {name}'s. Leave out `benchmark` to use it")
        return task

    def __init__(self, row: Mapping[str, Any]) -> None:
        key = key_of(row["language"])
        if key is None:
            raise InputError(
                f"its 'language' is {row['language'][:30]!r}. MultiPL-E's rows can be judged in "
                f"{', '.join(LANGUAGES)}"
            )
        self._language = LANGUAGES[key]
        self.id = row.get("task_id", row.get("name", ""))
        self.timeout = float(self._language.seconds)
        self.language = self._language.tags.split()[0]
        self.extension = key
        self.prompt = text_under(row, "prompt")
        self.test = text_under(row, "tests")
        pattern, remedy = self._language.unheeded
        if re.search(pattern, f"{self.prompt}\n{self.test}"):
            raise InputError(f"some of its tests cannot fail: {remedy}")
        self.fields = {"prompt": self.prompt, "title": self._language.title, "tag": self.language}
        if lines_under(row, "stop_tokens"):
            self.stop = tuple(row["stop_tokens"])
        if number := re.match(r"HumanEval_(\d+)_", str(self.id)):
            self.aliases = f"humaneval/{number[1]}", number[1]
        if isinstance(row.get("canonical_solution"), str):
            self.solution = self.prompt + row["canonical_solution"]
        # With the prompt, since the controls of one row say nothing of a row with another.
        payload = {"language": key, "source": self.test, "prompt": self.prompt}
        self.tests = tests_of(self, "language", payload)._replace(language=key)

    def program(self, text: str, key: str = "completion") -> str:
        if key == "code":
            raise InputError(
                "'code' may or may not include the prompt. Rename it 'completion' if it follows "
                "the prompt, or 'solution' if it includes it"
            )
        if key == "completion":
            return self.prompt + text
        return text

    def _unclosed_braces(self, code: str) -> int:
        return braces.unclosed(braces.masked(f"{code}\n{self.test}", self._language))

    def empty_answer(self, raises: bool = False) -> str:
        code = f"{self.prompt}\n{self._language.nothing}\n"
        return code + "}" * self._unclosed_braces(code)

    def is_worth_extracting(self, code: str) -> bool:
        return "```" in code or self._unclosed_braces(code) != 0

    def extractor(self, judge: str) -> Extractor:
        return "languages:extract_program", self.prompt, self.test, self.extension

    def result_columns(self, verdict: Verdict) -> dict[str, object]:
        details = verdict.details
        return {
            "status": details.get("status", "SyntaxError"),
            "exit_code": details.get("exit_code"),
        }

    def runnable(self, code: str) -> str:
        return f"{code}\n{self.test}"

    def explain(self, code: str, verdict: Verdict) -> Facts:
        facts = []
        if "test" in verdict.details:
            line = self.test.split("\n")[verdict.details["test"]]
            facts.append(("Test", line.strip()[:LONGEST_TEST]))
        if message := verdict.details.get("message", "").strip():
            label = "Compiler" if verdict.kind == "syntax" else "Printed"
            facts.append((label, message))
        return facts


def _claims(row: Mapping[str, Any]) -> bool:
    if not shapes.has_texts(row, "language", "prompt", "tests"):
        return False
    if key_of(row["language"]):
        return not _CASES.match(row["tests"])
    # Claimed, so that it is refused by its language.
    is_in_another = shapes.is_another_language(row["language"]) and not _CASES.match(row["tests"])
    return ("stop_tokens" in row or is_in_another) and "test" not in row


FAMILY = Family(LanguageTask, keys=("tests",), claims=_claims, sets=_SETS, groups=(_REPORTED,))
