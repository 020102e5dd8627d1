"""Find a whole contest program in a reply, and the language that its fence names.

A script's top level is the point, so its block is taken whole.
"""

from __future__ import annotations

import re
import textwrap

from ..judges.holder import HOLDER
from ..judges.languages.table import contest_key_of
from ..judges.syntax import global_names
from . import Extracted, chat, prose, replies
from .code import extract_function
from .fences import PYTHON_TAGS, Block
from .finding import code_blocks, in_language
from .joining import join
from .syntax import BUILTINS, compiles, defines_function, implements, is_only_code, top_level

_MAX_REPLY = 100_000  # only this many last characters are read
_MAX_BLOCKS = 16  # only the last are compiled
_PYTHON = "py"
_READS_INPUT = re.compile(
    r"input|stdin|open\(0|os\.read|\bcin\b|scanf|getline|getchar|System\.in|readFileSync|readline"
    r"|Console\.(?:Read|In)|\bread\b",
    re.IGNORECASE,
)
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
    script = _likeliest_script(reply, function)
    if function is None or not compiles(script.code):
        return script
    # Only the function is wanted, as on a row of assertions, and not the reply's examples.
    name = HOLDER if defines_function(script.code, [HOLDER]) else function
    names = list(dict.fromkeys([name, function]))
    program = extract_function(reply, "", names)
    return program if implements(program.code, names) else script


def _likeliest_script(reply: str, function: str | None) -> Extracted:
    steps: list[str] = []
    for answer in replies.answers(reply, steps):
        found = in_language(code_blocks(answer, steps), PYTHON_TAGS)[-_MAX_BLOCKS:]
        found = _without_quotations(found)
        if not found:
            continue
        best = max(reversed(found), key=lambda block: _rank_in_python(block, function))
        script = textwrap.dedent(best.text)
        if best.is_fenced or compiles(script):
            others = [block.text for block in found if block.is_fenced and block is not best]
            return Extracted(_with_what_it_lacks(script, others), tuple(steps))
    return Extracted(reply)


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
    return len(top_level(code)) > 1 and not _lacking_in(code)


def _lacking_in(code: str) -> set[str]:
    """The names that it reads and never sets."""
    read, bound = global_names(code)
    return read - bound - BUILTINS


def _with_what_it_lacks(script: str, other_blocks: list[str]) -> str:
    """Put first the blocks that define a name which the script lacks."""
    if not other_blocks or not compiles(script):
        return script
    lacking = _lacking_in(script)
    needed: list[str] = []
    for block in map(textwrap.dedent, reversed(other_blocks)):
        if not compiles(block):
            continue
        block_reads, block_binds = global_names(block)
        if lacking & block_binds:
            needed.insert(0, block)
            lacking = (lacking | block_reads) - block_binds - BUILTINS
    if not needed:
        return script
    return join("", needed, script, names=["__main__"])  # no definition competes with a script


def _rank_in_python(block: Block, function: str | None) -> tuple[bool, ...]:
    """A block that only quotes a line of the program, or shows its input, is not the program."""
    code = _COMMENT_LINE.sub("", block.text)
    if function:
        takes_the_input = bool(re.search(rf"def\s+{re.escape(function)}\b", code))
        gives_an_answer = takes_the_input
    else:
        takes_the_input = bool(_READS_INPUT.search(code)) and "subprocess" not in code  # a test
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
