"""Read a program that is still being written."""

import ast
import codeop
import re
import warnings

from ...extraction.pruning import parse
from ...extraction.replies import PYTHON_TAGS
from ...judges.compiling import ERRORS, MAX_SOURCE

_FILE = "<partial program>"
# What the parser says when the text merely ends too soon, on the versions where codeop misses it.
_ENDS_TOO_SOON = re.compile(r"never closed|EOF|unterminated triple-quoted|incomplete input")


def open_block(text: str) -> str:
    """The Python in the fence that `text` leaves open, if there is one."""
    lines = text.split("\n")
    fences = [at for at, line in enumerate(lines) if "```" in line]
    if len(fences) % 2 == 0:
        return ""
    tag = lines[fences[-1]].rpartition("```")[2].strip().lower()
    return "\n".join(lines[fences[-1] + 1 :]) if tag in PYTHON_TAGS else ""


def is_beyond_repair(code: str) -> bool:
    """Whether no further lines could make `code`, which ends in a newline, parse."""
    if code.rstrip().endswith("\\") or parses(code):
        return False
    warnings.filterwarnings("ignore", module=_FILE)
    # Parse only: the grader moves the program into a function, where `return` is allowed.
    prompt = codeop.CommandCompiler()
    prompt.compiler.flags |= ast.PyCF_ONLY_AST
    try:
        prompt(code, _FILE, "exec")
    except AttributeError:
        pass  # it parsed once codeop had tidied it, and codeop expected bytecode
    except ERRORS as error:
        return not _ENDS_TOO_SOON.search(str(error))
    return False


def settled_part(code: str) -> str:
    """The statements that later lines cannot change, as a program. Empty if there are none."""
    tree = parse(code) if len(code) <= MAX_SOURCE else None
    if tree is None or not tree.body:
        return ""
    last = tree.body[-1]
    if hasattr(last, "body") or hasattr(last, "cases"):
        tree.body.pop()
    try:
        # The grader runs a main guard only if it comes last, and this one may not.
        return ast.unparse(tree) + "\npass\n" if tree.body else ""
    except ERRORS:
        return ""


def parses(code: str) -> bool:
    """A text too long to parse safely in the caller's process is left for a worker to judge."""
    return len(code) > MAX_SOURCE or parse(code) is not None
