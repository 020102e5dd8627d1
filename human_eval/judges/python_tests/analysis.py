"""Read a task's prompt and tests, for what keeping them apart needs."""

from __future__ import annotations

import ast
import re
from typing import TypedDict

from .. import syntax
from ..holder import HOLDER, names_a_class

# What shows that a plain word of a statement is a name in code.
_AS_CODE = (
    r"\b(\w+)\(",
    r"`(\w+)`",
    r"\b(?:api|calls?|calling|function|global|helper|variable)\s+(?=['\"]?(\w+))",
    r"\b(\w+)['\"]?\s+(?:api|helper|is (?:available|defined|given|provided))\b",
    r"\bus(?:e|ing)\s+(\w+)(?:[.,;]|\s+(?:for|to)\b)",  # but not "use brute force"
)
_STAND_IN_FOR_BUILTINS = {"input", "open", "print"}  # which any program may call
_NOT_A_WORD = re.compile(r"_|[a-z][A-Z\d]|^[A-Z]{2,}$")  # is_bad, isBad and LIMIT


class Plan(TypedDict):
    """What the tests' process is told, when the program has a process of its own."""

    names: list[str]  # what the tests take from the program, though the prompt may define it
    classes: list[str]  # those of them that the task asks for as classes
    given: list[str]  # the names of the tests that the task says the program may use
    statement: str  # the task. A file that it names is the program's to change
    may_skip: bool  # whether the tests have anything to do with skipping
    timeout: float
    is_exact: bool  # see `retrying.run_apart`


def names_taken(setup: str, names: list[str]) -> list[str]:
    """`names`, and the stubs in `setup`, which is the part of the prompt that runs."""
    stubs = [node.name for node in definitions_in(ast.parse(setup)) if syntax.is_stub(node)]
    return list(dict.fromkeys([*names, *stubs]))


def classes_among(names: list[str], setup: str, functions: list[str]) -> list[str]:
    """Those that the task asks for as classes. `functions` are known not to be classes."""
    definitions = {node.name: node for node in definitions_in(ast.parse(setup))}

    def is_class(name: str) -> bool:
        if name in definitions:
            return isinstance(definitions[name], ast.ClassDef) and name != HOLDER
        return names_a_class(name) and name not in functions

    return list(filter(is_class, names))


def names_given(tests: str, statement: str) -> list[str]:
    """The names that the tests bind for the program's use, as far as the task says so.

    A helper of the tests may compute the expected values, and be called `answer`. So it is not
    enough that its name is a word of the statement, unless the tests have no use for it themselves.
    """
    read, bound = syntax.global_names(tests)
    words = set(re.findall(r"\w+", statement))
    as_code = set(filter(_NOT_A_WORD.search, words))
    for pattern in _AS_CODE:
        as_code.update(re.findall(pattern, statement, re.IGNORECASE))
    given = bound & (as_code | (words - read) | _STAND_IN_FOR_BUILTINS)
    if re.search(r"^\s*check\(", tests, re.MULTILINE):
        given.discard("check")  # it holds the tests themselves
    return sorted(given)


def definitions_in(tree: ast.Module) -> list[ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef]:
    return [node for node in tree.body if isinstance(node, syntax.DEFINITIONS)]
