"""Unwrap a final answer: tags, JSON, quotes and fences. No Python is parsed here."""

from __future__ import annotations

import html
import json
import re
from typing import NamedTuple

from . import Extracted
from .chat import MARKER, ONE_LINE_STRING, final_answer, holds_code, markers

_FENCE = re.compile(r"```+[ \t]*([\w+#.-]{0,20})[^`\n]{0,80}$|^[ \t]*~~~+[ \t]*(\w{0,20})$")
_KEYS = r"(?:\w{1,12}_)?(?:code|solution|answer|completion|implementation|function|program|python)"
_NOT_THE_ANSWER = re.compile(
    "test|draft|think|thought|reason|example|usage|expla|orig|prompt", re.I
)
_CODE_FIELD = re.compile(
    r"""\{\s{0,99}(?:"[^{}]{0,2000}?)?["'](?P<key>KEY)["']\s{0,9}:\s{0,9}(?P<quote>"{3}|["'`])""".replace(
        "KEY", _KEYS
    )
)
_ANSWER_TAG = re.compile(
    r"<(/?)(?:answer|final_answer|solution|final)>|<\|(?:begin|(end))_of_(?:solution|box)\|>"
)
_CODE_TAG = re.compile(
    r"(?:<pre>)?<(?:code|python)(?: [^<>\n]{0,80})?>|\[PYTHON\]"
    r"|(?P<close></(?:code|python)>(?:</pre>)?|\[/PYTHON\])"
)
_ODD_SPACE = re.compile(f"{ONE_LINE_STRING}|([\u00a0\u2002-\u200a\u202f\u3000])|([\u200b\ufeff])")
_QUOTE_MARK = re.compile(r"^ {0,3}>(?!>) ?", re.MULTILINE)
_START = r"(?:def|class|import|from) "
_STRAY_QUOTES = re.compile(rf"""\s*(["']+)(?=\s{{0,9}}{_START})""")
_INLINE = re.compile(r"(`{1,3})(?:python )?( {0,8}(?:return|def|import|from) [^`]{1,4000})\1")
_PROSE_AFTER_FENCE = re.compile(r"[^#`]+``` [A-Z][^`\"]*")
_SENTENCE = re.compile(r"[-*\d. ]{0,6}[A-Z][a-z']*,? [^=]")
_DEFINITION = re.compile(r"^[ \t]{0,16}(?:def |return\b)", re.MULTILINE)
_ESCAPES = {"n": "\n", "t": "\t", '"': '"', "'": "'", "\\": "\\"}
PYTHON_TAGS = "", "python", "python3", "py", "py3"


class Block(NamedTuple):
    text: str
    tag: str | None  # None outside any fence


def answers(reply: str, steps: list[str]) -> list[str]:
    """Readings of the final answer, best first. Notes in `steps` what was done."""
    text = reply.replace("\r\n", "\n").replace("\r", "\n")
    steps += ["line_endings"] * (text != reply)
    text = final_answer(text, steps)
    for step, unwrap in _WRAPPERS:
        if (inner := unwrap(text)) != text:
            text = inner
            steps.append(step)
    steps[:] = dict.fromkeys(steps)
    if _DEFINITION.search(text) or any(block.tag is not None for block in blocks(text)):
        return [text]
    return [text, *(span for _, span in _INLINE.findall(text)[-1:])]


def _in_answer_tags(text: str) -> str:
    """The last tagged answer that holds code. An unclosed one runs to the end."""
    pieces, start, is_open, tagged = [], 0, False, ""
    for tag in [*markers(_ANSWER_TAG, text), None]:
        pieces.append(text[start : tag.start() if tag else None])
        if is_open and holds_code(pieces[-1]):
            tagged = pieces[-1]
        if tag:
            start, is_open = tag.end(), not (tag[1] or tag[2])
    return tagged or "\n".join(pieces)


def _code_tags_as_fences(text: str) -> str:
    pieces, start, opening, has_other_code = [], 0, None, _DEFINITION.search(text)
    for tag in markers(_CODE_TAG, text):
        if not tag["close"]:
            opening = tag
        elif opening:
            code, before = text[opening.end() : tag.start()], text[start : opening.start()]
            # A few words in a sentence are a mention.
            if "\n" in code or _DEFINITION.match(code) and not has_other_code:
                code = html.unescape(code) if "<pre>" in opening[0] else code
                pieces += [before, code if "```" in code else f"```python\n{code}\n```"]
                start = tag.end()
            opening = None
    return "\n".join([*pieces, text[start:]])


def _without_block_quote(text: str) -> str:
    is_quoted = re.search(r"^ {0,3}> {0,4}(?:```|def )", text, re.MULTILINE)
    return _QUOTE_MARK.sub("", text) if is_quoted else text


def _without_stray_quotes(text: str) -> str:
    quotes = _STRAY_QUOTES.match(text)
    if quotes is None or not text.rstrip().endswith(quotes[1]):
        return text
    return text.rstrip()[quotes.end() : -len(quotes[1])]


def _with_plain_spaces(text: str) -> str:
    if text.isascii():
        return text
    return _ODD_SPACE.sub(lambda found: " " if found[1] else "" if found[2] else found[0], text)


def _in_json(text: str) -> str:
    found = blocks(text) if "{" in text else []
    objects = [block.text.strip() for block in found if block.text.lstrip()[:1] == "{"]
    if not objects:
        return text
    field = _CODE_FIELD.match(objects[-1])
    if not (field and field["key"] == "code"):
        # Beside a program, an object is data unless it says otherwise.
        if any(_DEFINITION.search(b.text) for b in found if b.text.lstrip()[:1] != "{"):
            return text
        if code := _code_under_any_key(objects[-1]):
            return code
    if field is None:
        return text
    return _string_at(objects[-1][field.end() :], field["quote"]).replace("\r\n", "\n")


def _code_under_any_key(text: str) -> str:
    fields: list[tuple[str, object]] = []
    try:
        json.JSONDecoder(strict=False, object_pairs_hook=fields.extend).raw_decode(text)
    except (ValueError, RecursionError):
        return ""
    texts = [
        (bool(re.fullmatch(_KEYS, key)), bool(_DEFINITION.search(value)), at, value)
        for at, (key, value) in enumerate(fields)
        if isinstance(value, str) and holds_code(value) and not _NOT_THE_ANSWER.search(key)
    ]
    return max(texts)[-1].replace("\r\n", "\n") if texts else ""


def _string_at(rest: str, quote: str) -> str:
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


_WRAPPERS = (
    ("tags", _in_answer_tags),
    ("block_quote", _without_block_quote),
    ("json", _in_json),
    ("tags", _code_tags_as_fences),
    ("quotes", _without_stray_quotes),
    ("spaces", _with_plain_spaces),
)


def unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), text)


def blocks(text: str) -> list[Block]:
    """`text` cut at its fences. An unclosed fence runs to the end."""
    found: list[Block] = []
    lines: list[str] = []
    tag: str | None = None
    quotes = 0  # an odd number means that a docstring is open
    for line in text.split("\n"):
        tail = line[-120:].rstrip()
        fence = _FENCE.search(tail) if "```" in tail or "~~~" in tail else None
        before = line[: len(line) - len(line[-120:]) + fence.start()] if fence else line
        # Prose may follow a fence that closes at the end of a line of code.
        closes = bool(tag is not None and before.strip() and _PROSE_AFTER_FENCE.fullmatch(line))
        # In a string or a comment, or closing a span that opened on this line, it is no fence.
        if (
            not fence
            or "```" in before
            or (quotes % 2 and line[0] in " \t")
            or (tag is not None and before.strip() and line[-3:] != "```" and not closes)
        ):
            lines.append(line)
            if tag is not None or not _SENTENCE.match(line):
                quotes += line.count('"""') + line.count("'''")
            continue
        named = "" if closes else (fence[1] or fence[2] or "").lower()
        if (
            not (found or named)
            and tag is None
            and re.match(rf"\s*\n{_START}", "\n".join(["", *lines]))
        ):
            tag = ""  # the prompt opened this fence
        found.append(Block("\n".join([*lines, before] if before.strip() else lines), tag))
        lines, quotes, tag = [], 0, named if named or tag is None else None
    return [block for block in (*found, Block("\n".join(lines), tag)) if block.text.strip()]


def last_fenced(reply: str) -> str:
    """LiveCodeBench's rule: what lies between the last two lines that hold three backticks."""
    lines = reply.split("\n")
    fences = [at for at, line in enumerate(lines) if "```" in line]
    return "\n".join(lines[fences[-2] + 1 : fences[-1]]) if len(fences) > 1 else ""


def extract_last_fenced(reply: str) -> Extracted:
    return Extracted(last_fenced(reply), ("last_fence",))


def is_format_failure(text: str, kind: str, result: str) -> bool:
    """Whether a sample failed because it is a reply and not code."""
    start = text.lstrip()[:2100]
    if kind == "passed" or _CODE_FIELD.match(start):
        return kind != "passed"
    return kind == "syntax" and bool(
        "```" in text
        or MARKER.search(text)
        or "'return' outside function" in result
        or re.match(r"[A-Z][a-z']*[,!.]?(?: [\w'`]+[,!.:]?){2}", start)
    )
