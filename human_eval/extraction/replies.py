"""Unwrap a model's reply: end tokens, reasoning, JSON and fences. No Python is read here."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

END_TOKEN = re.compile(
    r"<\|(?:endoftext|end_of_text|im_end|eot_id|eom_id|end|EOT|file_sep|file_separator|fim_\w{1,9})\|>"
    r"|<\uff5cend\u2581of\u2581sentence\uff5c>|(?:</s>|<end_of_turn>|<eos>|<EOT>)(?![\"'\w])"
)
_FENCE = re.compile(r"```+[ \t]*([\w+#.-]{0,20})[^`\n]{0,80}$|^[ \t]*~~~+[ \t]*(\w{0,20})$")
_CODE_FIELD = re.compile(
    r"""\{\s{0,99}(?:"[^{}]{0,2000}?)?["']code["']\s{0,9}:\s{0,9}("{3}|["'`])"""
)
_ESCAPES = {"n": "\n", "t": "\t", '"': '"', "'": "'", "\\": "\\"}
PYTHON_TAGS = "", "python", "python3", "py", "py3"


class Extracted(NamedTuple):
    code: str  # all that runs before the tests
    steps: tuple[str, ...] = ()  # what the extractor did


class Block(NamedTuple):
    text: str
    tag: str | None  # None outside any fence


def answers(reply: str, steps: list[str]) -> list[str]:
    """The texts that may hold the answer, best first. Notes in `steps` what was done."""
    if "\r" in reply:
        reply = reply.replace("\r\n", "\n").replace("\r", "\n")
        steps.append("line_endings")
    if token := END_TOKEN.search(reply):
        reply = reply[: token.start()]
        steps.append("end_token")
    texts = [reply]
    if "</think>" in reply or "<think>" in reply:
        draft, _, final = reply.rpartition("</think>")
        draft = "" if "```" in final or re.search(r"^\s{0,16}def ", final, re.M) else draft
        texts = [text.replace("<think>", "") for text in (final, draft) if text.strip()] or [""]
        steps.append("think")
    if (code := _code_field(texts[0])) is not None:
        texts[0] = code.replace("\r\n", "\n")
        steps.append("json")
    return texts


def _code_field(text: str) -> str | None:
    block = next((b.text for b in reversed(blocks(text)) if b.text.lstrip()[:1] == "{"), "")
    match = _CODE_FIELD.match(block.lstrip())
    if match is None:
        return None
    rest, quote = block.lstrip()[match.end() :], match[1]
    try:
        code, end = json.JSONDecoder(strict=False).raw_decode('"' + rest)
        if quote == '"' and re.match(r'\s*(?:\}|,\s*"\w+"\s*:|$)', rest[end - 1 :]):
            return str(code)
    except ValueError:
        pass
    # Models leave quotes unescaped, or the string unclosed. The code then runs to the end.
    rest = rest.rstrip().removesuffix("}").rstrip().removesuffix(",").removesuffix(quote)
    if len(quote) > 1 and "\n" in rest.strip():
        return rest
    return unescaped(rest)


def unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), text)


def blocks(text: str) -> list[Block]:
    """`text` cut at its fences. An unclosed fence runs to the end."""
    found, lines = [], []
    tag: str | None = None
    quotes = 0  # an odd number means that a docstring is open
    for line in text.split("\n"):
        tail = line[-120:].rstrip()
        fence = _FENCE.search(tail) if "```" in tail or "~~~" in tail else None
        before = line[: len(line) - len(line[-120:]) + fence.start()] if fence else line
        # In a string or a comment, or closing a span that opened on this line, it is no fence.
        if (
            not fence
            or "```" in before
            or (quotes % 2 and line[0] in " \t")
            or (tag is not None and before.strip() and line[-3:] != "```")
        ):
            lines.append(line)
            quotes += line.count('"""') + line.count("'''")
            continue
        found.append(Block("\n".join([*lines, before] if before.strip() else lines), tag))
        named = (fence[1] or fence[2] or "").lower()
        lines, quotes, tag = [], 0, named if named or tag is None else None
    return [block for block in (*found, Block("\n".join(lines), tag)) if block.text.strip()]


def last_fenced(reply: str) -> str:
    """LiveCodeBench's rule: what lies between the last two lines that hold three backticks."""
    lines = reply.split("\n")
    fences = [at for at, line in enumerate(lines) if "```" in line]
    return "\n".join(lines[fences[-2] + 1 : fences[-1]]) if len(fences) > 1 else ""


def is_format_failure(text: str, kind: str, result: str) -> bool:
    """Whether a sample failed because it is a reply and not code."""
    start = text.lstrip()[:2100]
    if kind == "passed" or _CODE_FIELD.match(start):
        return kind != "passed"
    return kind == "syntax" and bool(
        "```" in text
        or "think>" in text
        or END_TOKEN.search(text)
        or "'return' outside function" in result
        or re.match(r"[A-Z][a-z']*[,!.]?(?: [\w'`]+[,!.:]?){2}", start)
    )
