"""Unwrap a final answer: tags, JSON, quotes and odd spaces. No Python is parsed here."""

from __future__ import annotations

import html
import re

from . import Extracted
from .chat import ONE_LINE_STRING, final_answer, holds_code, markers
from .chat_formats import MARKER
from .fences import PROGRAM_START, blocks
from .json_replies import CODE_FIELD, FUNCTION_LINE, code_in_json

_ANSWER_TAG = re.compile(
    r"""
      < (?P<slash>/?) (?:answer|final_answer|solution|final) >      # </answer>
    | <\| (?:begin|(?P<end>end)) _of_ (?:solution|box) \|>          # <|begin_of_box|>
    """,
    re.VERBOSE,
)
_CODE_TAG = re.compile(
    r"""
      (?:<pre>)? < (?:code|python) (?:[ ][^<>\n]{0,80})? >          # <pre><code class="py">
    | \[PYTHON\]
    | (?P<close> </(?:code|python)> (?:</pre>)? | \[/PYTHON\] )
    """,
    re.VERBOSE,
)
# A string is matched too, so that the spaces in it are left alone.
_ODD_SPACE = re.compile(
    ONE_LINE_STRING
    + r"|(?P<wide>[\u00a0\u2002-\u200a\u202f\u3000])"
    + r"|(?P<invisible>[\u200b\ufeff])"
)
_QUOTED_CODE = re.compile(r"^ {0,3}> {0,4}(?:```|def )", re.MULTILINE)  # > def f():
_QUOTE_MARK = re.compile(r"^ {0,3}>(?!>) ?", re.MULTILINE)  # but not a doctest's >>>
_STRAY_QUOTES = re.compile(rf"""\s*(?P<quotes>["']+)(?=\s{{0,9}}{PROGRAM_START})""")  # "def f():
_INLINE_CODE = re.compile(  # Just `return 2 * n`, I think.
    r"(?P<ticks>`{1,3})(?:python )?"
    r"(?P<code> {0,8}(?:return|def|import|from) [^`]{1,4000})"
    r"(?P=ticks)"
)
_THREE_WORDS = re.compile(r"[A-Z][a-z']*[,!.]?(?: [\w'`]+[,!.:]?){2}")  # Sure, here is
# A byte that shows nothing stands as a character from U+0100 on, and any other as itself.
_BYTES = dict(enumerate([*range(0x21), *range(0x7F, 0xA1), 0xAD], start=0x100))
_BYTE_CHARACTERS = re.compile(r"[\xa1-\u0143]+")
_SPACE_AND_NEWLINE = "\u0120\u010a"
_START_LENGTH = 2100  # enough of a text to show a JSON object's field of code


def answers(reply: str, steps: list[str]) -> list[str]:
    """Readings of the final answer, best first. Notes in `steps` what was done."""
    decoded = _without_byte_characters(reply)
    if decoded != reply:
        steps.append("byte_characters")
    text = decoded.replace("\r\n", "\n").replace("\r", "\n")
    if text != decoded:
        steps.append("line_endings")
    text = final_answer(text, steps)
    for step, unwrap in _WRAPPERS:
        inner = unwrap(text)
        if inner != text:
            text = inner
            steps.append(step)
    if FUNCTION_LINE.search(text) or any(block.is_fenced for block in blocks(text)):
        return [text]
    spans = [span["code"] for span in _INLINE_CODE.finditer(text)]
    return [text, *spans[-1:]]


def _without_byte_characters(reply: str) -> str:
    """A byte-level tokenizer has a character for each byte, and some servers leave those in."""
    if " " in reply.strip() or not any(character in reply for character in _SPACE_AND_NEWLINE):
        return reply
    return _BYTE_CHARACTERS.sub(_decoded, reply)


def _decoded(characters: re.Match[str]) -> str:
    return characters[0].translate(_BYTES).encode("latin-1").decode("utf-8", "replace")


def _in_answer_tags(text: str) -> str:
    """The last tagged answer that holds code, or else the text without those tags.

    An answer that is not closed runs to the end.
    """
    pieces = []
    tagged_pieces = []
    start = 0
    is_open = False
    for tag in markers(_ANSWER_TAG, text):
        pieces.append(text[start : tag.start()])
        if is_open:
            tagged_pieces.append(pieces[-1])
        start = tag.end()
        is_open = not (tag["slash"] or tag["end"])
    pieces.append(text[start:])
    if is_open:
        tagged_pieces.append(pieces[-1])
    for piece in reversed(tagged_pieces):
        if holds_code(piece):
            return piece
    return "\n".join(pieces)


def _code_tags_as_fences(text: str) -> str:
    has_other_code = FUNCTION_LINE.search(text) is not None
    pieces = []
    start = 0
    opening = None
    for tag in markers(_CODE_TAG, text):
        if not tag["close"]:
            opening = tag
        elif opening:
            code = text[opening.end() : tag.start()]
            # A few words in a sentence are a mention, unless they are all the code that there is.
            is_the_only_code = FUNCTION_LINE.match(code) and not has_other_code
            if "\n" in code or is_the_only_code:
                pieces.append(text[start : opening.start()])
                pieces.append(_as_fenced(code, is_html="<pre>" in opening[0]))
                start = tag.end()
            opening = None
    pieces.append(text[start:])
    return "\n".join(pieces)


def _as_fenced(code: str, is_html: bool) -> str:
    if is_html:
        code = html.unescape(code)
    if "```" in code:
        return code
    return f"```python\n{code}\n```"


def _without_block_quote(text: str) -> str:
    if not _QUOTED_CODE.search(text):
        return text
    return _QUOTE_MARK.sub("", text)


def _without_stray_quotes(text: str) -> str:
    opening = _STRAY_QUOTES.match(text)
    if opening is None or not text.rstrip().endswith(opening["quotes"]):
        return text
    return text.rstrip()[opening.end() : -len(opening["quotes"])]


def _with_plain_spaces(text: str) -> str:
    if text.isascii():
        return text
    return _ODD_SPACE.sub(_plain_space, text)


def _plain_space(match: re.Match[str]) -> str:
    if match["wide"]:
        return " "
    if match["invisible"]:
        return ""
    return match[0]


# Each step's name and its function, from the outermost wrapper to the innermost.
_WRAPPERS = (
    ("tags", _in_answer_tags),
    ("block_quote", _without_block_quote),
    ("json", code_in_json),
    ("tags", _code_tags_as_fences),
    ("quotes", _without_stray_quotes),
    ("spaces", _with_plain_spaces),
)


def last_fenced(reply: str) -> str:
    """What lies between the last two lines that hold three backticks, as leaderboards take it."""
    lines = reply.split("\n")
    fences = [index for index, line in enumerate(lines) if "```" in line]
    if len(fences) < 2:
        return ""
    opening, closing = fences[-2:]
    return "\n".join(lines[opening + 1 : closing])


def extract_last_fenced(reply: str) -> Extracted:
    return Extracted(last_fenced(reply), ("last_fence",))


def is_format_failure(text: str, kind: str, result: str) -> bool:
    """Whether a sample failed because it is a reply and not code."""
    if kind == "passed":
        return False
    start = text.lstrip()[:_START_LENGTH]
    if CODE_FIELD.match(start):  # a JSON object compiles, so it may fail in any way
        return True
    if kind != "syntax":
        return False
    return bool(
        "```" in text
        or MARKER.search(text)
        or "'return' outside function" in result
        or _THREE_WORDS.match(start)
    )
