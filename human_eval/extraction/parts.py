"""Answers that are less than a function: the text of a gap, or one side of an assertion."""

from __future__ import annotations

import ast
import re

from . import Extracted, replies
from .code import extract_function
from .pruning import parse


def _fenced(text: str) -> list[str]:
    return [block.text for block in replies.blocks(text) if block.tag in replies.PYTHON_TAGS]


def extract_gap(reply: str, prompt: str, suffix: str, setup: str, names: list[str]) -> Extracted:
    """The whole function if the reply has it, and else the gap's text."""
    if any(re.search(rf"^def {re.escape(name)}\(", reply, re.M) for name in names):
        return extract_function(reply, setup, names)
    steps: list[str] = []
    text = replies.answers(reply, steps)[0]
    if not (fenced := _fenced(text)):
        return Extracted(prompt + (text if steps else reply) + suffix, tuple(steps))
    gap = fenced[-1].rstrip("\n") + "\n" * prompt.endswith("\n")
    return Extracted(prompt + gap + suffix, (*steps, "fence"))


def extract_expression(reply: str, start: str, is_call: bool) -> Extracted:
    """`start`, and one side of the last assertion or else the last line of the answer."""
    steps: list[str] = []
    text = replies.answers(reply, steps)[0].rpartition("[ANSWER]")[2].partition("[/ANSWER]")[0]
    fenced = _fenced(text)
    text = fenced[-1] if fenced else text
    at = max((each.start() for each in re.finditer(r"\bassert ", text)), default=None)
    answer = text.strip().rpartition("\n")[2] if at is None else _side_of(text[at:], is_call)
    return Extracted(start + answer, (*steps, *["fence"] * bool(fenced)))


def _side_of(text: str, is_call: bool) -> str:
    lines = text.split("\n")[:50]
    for source in ("\n".join(lines[:end]).rstrip("` .") for end in range(1, len(lines) + 1)):
        tree = parse(source)
        test = getattr(tree.body[0], "test", None) if tree else None
        if isinstance(test, ast.Compare):
            sides = test.left, test.comparators[-1]
            call, value = (ast.get_source_segment(source, each) or "" for each in sides)
            if value.startswith("f(") and not call.startswith("f("):
                call, value = value, call
            return call if is_call else f"({value})" if "\n" in value else value
    return lines[0].removeprefix("assert ")
