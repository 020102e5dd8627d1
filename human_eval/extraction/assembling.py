"""Put a Python contest program together from its main block and the reply's other blocks.

Blocks are taken whole and in order, since a program's top level may fill its tables. Every block
that is given here compiles.
"""

from __future__ import annotations

import ast
from collections.abc import Container

from ..judges.holder import HOLDER
from ..judges.syntax import global_names, is_stub
from .syntax import BUILTINS, DEFINITIONS, assignment_targets, first_line, top_level

_STARTS_AN_EXAMPLE = {"input", "stdin", "unittest", "doctest", "pytest"}
_ONLY_BIND = (*DEFINITIONS, ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign)


def lacking_in(code: str) -> set[str]:
    """The names that it reads and never sets."""
    read, bound = global_names(code)
    return read - bound - BUILTINS


def has_a_stub(code: str, name: str | None = None) -> bool:
    """Whether a function or method, of that name if one is given, is only a signature."""
    for node in (part for statement in top_level(code) for part in ast.walk(statement)):
        if isinstance(node, ast.FunctionDef) and name in (None, node.name) and is_stub(node):
            return True
    return False


def script_from(earlier: list[str], main: str, later: list[str], prints: bool) -> str:
    """A `main` that does not print, or that calls nothing, goes on in the later blocks."""
    only_binds = all(isinstance(node, _ONLY_BIND) for node in top_level(main))
    if only_binds or not prints:
        main = "\n".join([main, *later])
        later = []
    return "\n".join([*_needed_by(main, [*earlier, *later]), main])


def function_from(earlier: list[str], main: str, later: list[str], function: str) -> str:
    """Without the examples, and with any later block that only corrects a helper or a table."""
    earlier = [_without_examples(block, function) for block in earlier]
    main = _without_examples(main, function)
    corrections = [block for block in later if _corrects(block, main, function)]
    others = [_without_examples(block, function) for block in later if block not in corrections]
    answer = "\n".join([main, *corrections])
    return "\n".join([*_needed_by(answer, [*earlier, *others]), answer])


def _needed_by(code: str, blocks: list[str]) -> list[str]:
    """For each name that `code` lacks, the last block that sets it, and what that lacks in turn."""
    if not blocks or not top_level(code):
        return []
    lacking = lacking_in(code)
    needed: list[str] = []
    for block in reversed(blocks):
        _, bound = global_names(block)
        if lacking & bound:
            needed.insert(0, block)
            lacking = (lacking - bound) | lacking_in(block)
    return needed


def _corrects(block: str, main: str, function: str) -> bool:
    """Whether it sets again what `main` sets and uses, and is no example."""
    main_reads, main_binds = global_names(main)
    reads, binds = global_names(block)
    if has_a_stub(block) or (reads | binds) & {function, HOLDER, *_STARTS_AN_EXAMPLE, "print"}:
        return False
    return bool(binds & main_binds & main_reads)


def _without_examples(block: str, function: str) -> str:
    """Drop the top-level statements that call the function, read input or run tests."""
    needed = {function, *_read_by_the_answer(block, function)}
    of_examples = {function, *_STARTS_AN_EXAMPLE}
    methods = {"stdin"}
    if HOLDER in block:
        methods.add(function)
    dropped_lines: set[int] = set()
    kept_lines: set[int] = set()
    for node in top_level(block):
        lines = range(first_line(node), (node.end_lineno or node.lineno) + 1)
        is_of_an_example = bool(_words_in(node, methods) & of_examples)
        if is_of_an_example and isinstance(node, ast.FunctionDef):
            of_examples.add(node.name)  # such as `main`
        if is_of_an_example and _may_be_an_example(node, function, needed):
            dropped_lines.update(lines)
            of_examples.update(*map(_words_in, assignment_targets(node)))
        else:
            kept_lines.update(lines)
    dropped_lines -= kept_lines
    numbered = enumerate(block.split("\n"), start=1)
    code = "\n".join(line for number, line in numbered if number not in dropped_lines)
    return code if top_level(code) else ""


def _read_by_the_answer(block: str, function: str) -> set[str]:
    """The global names that the function's own definition reads."""
    names: set[str] = set()
    for node in top_level(block):
        if isinstance(node, DEFINITIONS) and node.name in (function, HOLDER):
            read, _ = global_names(ast.unparse(node))
            names |= read
    return names


def _may_be_an_example(node: ast.stmt, function: str, needed: set[str]) -> bool:
    """Not if it is a definition, or sets a `needed` name as `f = cache(f)` does."""
    if isinstance(node, (*DEFINITIONS, ast.Import, ast.ImportFrom)):
        return False
    if any(needed & _words_in(target, [function]) for target in assignment_targets(node)):
        return False
    if isinstance(node, (ast.Assign, ast.AnnAssign)) and isinstance(node.value, ast.Lambda):
        return False
    inner_functions = (part for part in ast.walk(node) if isinstance(part, ast.FunctionDef))
    return all(inner.name != function for inner in inner_functions)


def _words_in(node: ast.AST, methods: Container[str] = ()) -> set[str]:
    """Its variables but for parameters, and those of its attributes that are in `methods`."""
    words = set()
    parameters = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Name):
            words.add(part.id)
        elif isinstance(part, ast.Attribute) and part.attr in methods:
            words.add(part.attr)
        elif isinstance(part, ast.arg):
            parameters.add(part.arg)
    return words - parameters
