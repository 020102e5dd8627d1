"""Read a program that is still being written."""

import ast
import codeop
import re
import warnings

from ...extraction.fences import PYTHON_TAGS
from ...extraction.syntax import parse
from ...judges.compiling import ERRORS, MAX_SOURCE

_FILE = "<partial program>"
_FENCE = "```"
# What the parser says when the text merely ends too soon, on the versions where codeop misses it.
_ENDS_TOO_SOON = re.compile(r"never closed|EOF|unterminated triple-quoted|incomplete input")


def open_block(text: str) -> str:
    """The Python in the fence that `text` leaves open, if there is one."""
    lines = text.split("\n")
    fence_lines = [number for number, line in enumerate(lines) if _FENCE in line]
    if len(fence_lines) % 2 == 0:
        return ""
    opening = fence_lines[-1]
    _, _, tag = lines[opening].rpartition(_FENCE)
    if tag.strip().lower() not in PYTHON_TAGS:
        return ""
    return "\n".join(lines[opening + 1 :])


def is_beyond_repair(code: str) -> bool:
    """Whether no further lines could make `code`, which ends in a newline, parse."""
    if code.rstrip().endswith("\\") or parses(code):
        return False
    warnings.filterwarnings("ignore", module=_FILE)
    # Parse only: the grader moves the program into a function, where `return` is allowed.
    compile_command = codeop.CommandCompiler()
    compile_command.compiler.flags |= ast.PyCF_ONLY_AST
    try:
        compile_command(code, _FILE, "exec")
    except AttributeError:
        return False  # the code parsed once codeop had tidied it, but codeop expected bytecode
    except ERRORS as error:
        return not _ENDS_TOO_SOON.search(str(error))
    return False


def settled_part(code: str) -> str:
    """The statements that later lines cannot change, as a program. Empty if there are none."""
    if len(code) > MAX_SOURCE:
        return ""
    tree = parse(code)
    if tree is None:
        return ""
    if tree.body and _is_compound(tree.body[-1]):
        tree.body.pop()  # later lines may add to its block
    if not tree.body:
        return ""
    try:
        # The grader runs a main guard only if it comes last, and one in here may not stay last.
        return ast.unparse(tree) + "\npass\n"
    except ERRORS:
        return ""


def _is_compound(statement: ast.stmt) -> bool:
    return hasattr(statement, "body") or hasattr(statement, "cases")


def parses(code: str) -> bool:
    """A text too long to parse safely in the caller's process is left for a worker to judge."""
    return len(code) > MAX_SOURCE or parse(code) is not None
