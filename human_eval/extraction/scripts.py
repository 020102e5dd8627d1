"""Find a whole contest program in a reply, and the language that its fence names.

The program's top level is the point, so its block is taken whole.
"""

from __future__ import annotations

import re
import textwrap

from ..judges.languages.table import contest_key_of
from . import Extracted, assembling, chat, prose, replies
from .fences import PYTHON_TAGS, Block
from .finding import code_blocks, in_language
from .syntax import compiles, is_only_code, top_level

_MAX_REPLY = 100_000  # only this many last characters are read
_MAX_BLOCKS = 16  # only the last are compiled
_PYTHON = "py"
_READS_INPUT = re.compile(
    r"input|stdin|open\(0|os\.read|\bcin\b|scanf|getline|getchar|System\.in|readFileSync|readline"
    r"|Console\.(?:Read|In)|\bread\b",
    re.IGNORECASE,
)
_IS_A_TEST = re.compile(r"""subprocess|\bstdin *= *(?:io\.)?StringIO\( *['"]""")
_MAIN = re.compile(r"\b[mM]ain\s*\(")
_PRINTS = re.compile("print|write|stdout")
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_INCLUDES = re.compile(r"^[ \t]*#[ \t]*include[ \t]*<", re.MULTILINE)
_PYTHON_IO = re.compile(r"(?<![\w.])(?:(?:input|print)\(|sys\.std|open\(0)")
_COMMANDS = re.compile(
    r"^\s*(?:\$ |g\+\+ |python3? |java |javac |node |rustc |\./)|\| *(?:python3? [\w/]+\.py|\./)",
    re.MULTILINE,
)


def extract_python(reply: str, function: str | None) -> Extracted:
    """A program that reads standard input, or else defines `function`."""
    is_json = reply.lstrip().startswith("{")
    if is_only_code(reply) and not is_json and not chat.says_done(reply):
        return Extracted(reply)
    steps: list[str] = []
    for answer in replies.answers(reply, steps):
        found = in_language(code_blocks(answer, steps), PYTHON_TAGS)[-_MAX_BLOCKS:]
        found = _without_quotations(found)
        if not found:
            continue
        best = max(reversed(found), key=lambda block: _rank_in_python(block, function))
        script = textwrap.dedent(best.text)
        if compiles(script):
            return Extracted(_assembled(found, best, function), tuple(steps))
        if best.is_fenced:
            return Extracted(script, tuple(steps))
    return Extracted(reply)


def _assembled(found: list[Block], best: Block, function: str | None) -> str:
    """`best`, with what belongs to it of the other blocks."""
    place = max(index for index, block in enumerate(found) if block is best)
    earlier = _usable(found[:place])
    later = _usable(found[place + 1 :])
    main = textwrap.dedent(best.text)
    if function:
        code = assembling.function_from(earlier, main, later, function)
    else:
        code = assembling.script_from(earlier, main, later, bool(_PRINTS.search(main)))
    return code if code.strip() and compiles(code) else main


def _usable(found: list[Block]) -> list[str]:
    texts = (textwrap.dedent(block.text) for block in found if block.is_fenced)
    return [text for text in texts if is_only_code(text) and not _IS_A_TEST.search(text)]


def _without_quotations(found: list[Block]) -> list[Block]:
    """An explanation often repeats a piece of the program above it.

    So does a correction that drops a draft's first or last lines, but that can run by itself.
    """
    kept = []
    earlier: list[str] = []
    for block in found:
        lines = [line.strip() for line in block.text.splitlines()]
        text = "\n" + "\n".join(filter(None, lines)) + "\n"
        is_repeated = any(text in whole and text != whole for whole in earlier)
        if not is_repeated or _stands_alone(textwrap.dedent(block.text)):
            kept.append(block)
        earlier.append(text)
    return kept


def _stands_alone(code: str) -> bool:
    return len(top_level(code)) > 1 and not assembling.lacking_in(code)


def _rank_in_python(block: Block, function: str | None) -> tuple[bool, ...]:
    """A block that only quotes a line of the program, or shows its input, is not the program."""
    code = _COMMENT_LINE.sub("", block.text)
    if function:
        takes_the_input = bool(re.search(rf"def\s+{re.escape(function)}\b", code))
        gives_an_answer = takes_the_input and not assembling.has_a_stub(
            textwrap.dedent(block.text), function
        )
    else:
        takes_the_input = bool(_READS_INPUT.search(code)) and not _IS_A_TEST.search(code)
        gives_an_answer = takes_the_input and bool(_PRINTS.search(code))
    is_python = compiles(textwrap.dedent(block.text))
    if not block.is_fenced and not is_python:
        return (False,)
    return gives_an_answer, takes_the_input, prose.holds_code(code), block.is_fenced, is_python


def extract_program(reply: str, key: str) -> Extracted:
    """The program in the language that has `key` in `LANGUAGES`."""
    steps: list[str] = []
    answer, *_ = replies.answers(reply[-_MAX_REPLY:], steps)
    found = code_blocks(answer, steps)
    own = [block for block in found if _language_of(block) == key]
    candidates = own or in_language(found, tags=())
    if not candidates:
        return Extracted(answer, tuple(steps))
    return Extracted(_likeliest(candidates).text + "\n", tuple(steps))


def language_of(reply: str) -> str:
    """The key of the language that the reply's program is in, or "py".

    The caller asks this, since it must find the tools. It only matches patterns, in bounded text.
    """
    if "```" not in reply and "~~~" not in reply and "include" not in reply:
        return _PYTHON
    answer, *_ = replies.answers(reply[-_MAX_REPLY:], [])
    candidates = [block for block in code_blocks(answer, []) if _language_of(block)]
    if not candidates:
        return _PYTHON
    return _language_of(_likeliest(candidates)) or _PYTHON


def _language_of(block: Block) -> str | None:
    """None for data, for the commands that run a program, and where nothing shows the language."""
    if not block.tag:
        if _INCLUDES.search(block.text):
            return "cpp"
        return _PYTHON if _PYTHON_IO.search(block.text) else None
    if block.tag in PYTHON_TAGS:
        return _PYTHON
    key = contest_key_of(block.tag)
    if key == "sh" and _COMMANDS.search(block.text):
        return None
    return key


def _likeliest(candidates: list[Block]) -> Block:
    """The last that reads its input. A block with no tag often only shows an example."""

    def rank(block: Block) -> tuple[bool, ...]:
        reads_input = _READS_INPUT.search(block.text) is not None
        is_a_shells = contest_key_of(block.tag or "") == "sh"
        holds_code = prose.holds_code(block.text)
        has_main = _MAIN.search(block.text) is not None
        return holds_code, reads_input, has_main, not is_a_shells, bool(block.tag), block.is_fenced

    return max(reversed(candidates), key=rank)
