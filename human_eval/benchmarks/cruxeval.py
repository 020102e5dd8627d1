"""CRUXEval: predict a function's output, or find an input that gives it."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..core.errors import InputError
from ..core.estimator import chance_of_a_pass, counted
from ..core.job import Extractor, Tests
from ..core.verdict import Verdict
from ..inputs.datasets import GITHUB, Source
from ..inputs.records import Document
from . import shapes
from .family import Family, Published
from .functions import text_under
from .prompts import Template
from .task import Benchmark, NativeResults, Task, tests_of

_SOURCE = Source(
    "cruxeval.jsonl",
    f"{GITHUB}/facebookresearch/cruxeval/190faf16d175b5847b0af05d937872b1fb395942/data",
    "8368b81047dc5014e4caf5a2f97604eff7644e0ecd7415e3ceeb184bbc2e0c96",
    "b0b63fa36c203638e38c21f2884ffe0aba2299de93e79fa315682055f555d6a6",
)
_SETS = (
    Published("cruxeval-input", _SOURCE, size=800),
    Published("cruxeval-output", _SOURCE, size=800),
)
_REPORTED_K = (1, 5)

# The styles are what the model predicts. Each template is completed twice: here at the %s, and for
# a task at the braces.
_ASK = (
    "```python\n{code}\nassert %s\n```\n\nReplace ?? with %s, so that the "
    "assertion holds. End your reply with the whole assertion in a fenced code block."
)
_CHAT = {
    "input": _ASK % ("f(??) == {output}", "arguments"),
    "output": _ASK % ("f({input}) == ??", "a literal"),
}
_EXAMPLE = (
    "# Each function is followed by an assertion that holds.\n\n"
    "def f(text):\n    return text[::-1]\nassert %s\n\n{code}\nassert %s"
)
_COMPLETION = {
    "input": _EXAMPLE % ("'ba' == f('ab')", "{output} =="),
    "output": _EXAMPLE % ("f('ab') == 'ba'", "f({input}) =="),
}


class _Prediction(NamedTuple):
    text: str
    passed: bool
    refused: bool  # it was not run, since it is not in the form that was asked for


class CruxResults(NativeResults):
    def __init__(self, benchmark: Benchmark) -> None:
        super().__init__(benchmark)
        self.predictions: dict[str, list[_Prediction]] = {}

    def add(self, task: Task, reply: str, code: str | None, verdict: Verdict) -> None:
        text = (code or "").removeprefix(task.program(""))
        prediction = _Prediction(text, verdict.passed, "refused" in verdict.details)
        self.predictions.setdefault(str(task.id), []).append(prediction)

    def files(self) -> dict[str, object]:
        texts = {}
        scored = {}
        for task_id, predictions in self.predictions.items():
            texts[task_id] = [prediction.text for prediction in predictions]
            scored[task_id] = _scored(predictions)
        results: Document = {"raw_generations": texts, "raw_scored_generations": scored}
        fewest = min(map(len, texts.values()))
        for k in _REPORTED_K:
            if k > fewest:
                continue
            rates = [chance_of_a_pass(len(passes), sum(passes), k) for passes in scored.values()]
            results[f"pass_at_{k}"] = 100 * sum(rates) / len(rates)
        return {"eval_results.json": results}


def _scored(predictions: list[_Prediction]) -> list[bool]:
    """Whether each passed, of those that count."""
    passed = sum(prediction.passed for prediction in predictions)
    refused = sum(prediction.refused for prediction in predictions)
    total, _ = counted(len(predictions), passed, refused)
    if total < len(predictions):
        predictions = [prediction for prediction in predictions if not prediction.refused]
    return [prediction.passed for prediction in predictions]


class CruxTask(Task):
    native_results = CruxResults
    answers_are_values = True
    needs_its_set = True
    templates = {"chat": Template(None, _CHAT), "completion": Template(None, _COMPLETION)}
    required_fields = ("code",)
    stop = ("\n",)

    @classmethod
    def of_set(cls, row: Mapping[str, Any], name: str | None) -> Task:
        if name not in ("cruxeval-input", "cruxeval-output"):
            raise InputError(
                "this has CRUXEval's shape. Say what the samples predict, with "
                '`benchmark="cruxeval-input"` or `benchmark="cruxeval-output"`'
            )
        return cls(row, name.removeprefix("cruxeval-"))

    def __init__(self, row: Mapping[str, Any], mode: str = "output") -> None:
        self.id = row.get("task_id", row.get("id", ""))
        self.style = mode
        self.fields = {key: text_under(row, key) for key in ("code", "input", "output")}
        self._call = f"f({self.fields['input']})"
        if mode == "input":
            self.solution = self.program(self._call)
        else:
            self.solution = self.program(self.fields["output"])

    @functools.cached_property
    def tests(self) -> Tests:  # type: ignore[override]
        payload = {**self.fields, "start": self.program(""), "call": self._call, "mode": self.style}
        return tests_of(self, "expression", payload)

    def program(self, text: str, key: str = "completion") -> str:
        start = f"{self.fields['code']}\nassert {self.fields['output']} == "
        if key == "completion":
            return start + text
        if text.startswith(f"{self.fields['code']}\nassert f(") and not text.startswith(start):
            return start + self._prediction_in(text)
        return start + text.removeprefix(start)

    def _prediction_in(self, program: str) -> str:
        """From the program that lm-evaluation-harness makes, which has the call on the left."""
        assertion = program.removeprefix(f"{self.fields['code']}\nassert ")
        before = f"{self._call}=="
        after = f"=={self.fields['output']}"
        if self.style == "output" and assertion.startswith(before):
            return assertion.removeprefix(before)
        if self.style == "input" and assertion.endswith(after):
            return assertion.removesuffix(after)
        raise InputError(f"its assertion predicts no {self.style}. Is `benchmark` the right one?")

    def result_columns(self, verdict: Verdict) -> dict[str, object]:
        if "refused" in verdict.details:
            return {"refused": True}
        return {}

    def empty_answer(self, raises: bool = False) -> str:
        return self.program("f(1 / 0)" if raises else "[f(), ...]")

    def extractor(self, judge: str) -> Extractor:
        is_call = self.style == "input"
        known_side = self.fields["output"] if is_call else self._call
        return "parts:extract_expression", self.program(""), is_call, known_side


def _claims(row: Mapping[str, Any]) -> bool:
    return shapes.has_texts(row, "code", "input")


def _set_in_a_log(row: Mapping[str, Any], prompt: str, programs: list[str]) -> str | None:
    """By the prompt's question, or else by the side of the assertion that no program changes."""
    start = f"{row['code']}\nassert "
    call = f"f({row['input']})"
    if f"{start}f(??) == {row['output']}" in prompt:
        return "cruxeval-input"
    if f"{start}{call} == ??" in prompt:
        return "cruxeval-output"
    keeps_the_input = all(program.startswith(f"{start}{call}==") for program in programs)
    keeps_the_output = all(program.endswith(f"=={row['output']}") for program in programs)
    if keeps_the_input == keeps_the_output:
        return None
    return "cruxeval-output" if keeps_the_input else "cruxeval-input"


FAMILY = Family(CruxTask, keys=("output",), claims=_claims, sets=_SETS, set_in_a_log=_set_in_a_log)
