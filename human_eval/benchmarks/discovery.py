"""Which of the tests that a Python file defines would run, and by what means."""

from __future__ import annotations

import ast
import collections
import re
from collections.abc import Iterable, Iterator
from typing import Union

from ..extraction.syntax import DEFINITIONS, parse

Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef]
_LOOKS_UP_NAMES = {"globals", "locals", "vars", "getattr", "eval"}
# How the name of a private helper begins, or that of a hook which a runner calls.
_HELPER_OR_HOOK = re.compile(r"(?i)_|set_?up|tear_?down|pytest_|async|runTest")


def tree_of(source: str) -> ast.Module:
    """The syntax tree. It is empty if the source does not compile, which the judge reports."""
    return parse(source) or ast.Module([], [])


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    """The names and attributes that the code uses. A comment or a string uses none."""
    names = set()
    for node in nodes:
        for part in ast.walk(node):
            if isinstance(part, ast.Name):
                names.add(part.id)
            elif isinstance(part, ast.Attribute):
                names.add(part.attr)
    return names


def is_script(tree: ast.Module) -> bool:
    """Whether the file calls all its own tests. Such tests may take arguments, unlike pytest's."""
    unreached = _definitions(tree)
    if any(isinstance(node, ast.ClassDef) and _is_test(node) for node in unreached):
        return False
    used = names_in(node for node in _parts(tree) if isinstance(node, ast.expr))
    while reached := [node for node in unreached if node.name in used]:
        unreached = [node for node in unreached if node.name not in used]
        used |= names_in(reached)
    return not any(_is_test(node) for node in unreached)


def never_run(tree: ast.Module) -> Iterator[str]:
    """Each definition with an assertion that neither pytest nor the file itself would run."""
    used = names_in([tree])
    if used & _LOOKS_UP_NAMES:
        return  # the file may call any of them
    scopes: collections.deque[ast.Module | ast.ClassDef] = collections.deque([tree])
    while scopes:
        definitions = [node for node in scopes.popleft().body if isinstance(node, DEFINITIONS)]
        last_by_name = {node.name: node for node in definitions}
        for node in definitions:
            if node.name in used or not _asserts(node):
                continue
            if last_by_name[node.name] is not node:
                yield f"{node.name} (a later one has the same name)"
            elif reason := _why_pytest_skips(node):
                yield f"{node.name} ({reason})"
            elif isinstance(node, ast.ClassDef):
                scopes.append(node)


def _why_pytest_skips(node: Definition) -> str | None:
    if not isinstance(node, ast.ClassDef):
        if _is_test(node) or node.decorator_list or _HELPER_OR_HOOK.match(node.name):
            return None
        return "its name does not begin with test"
    if node.bases:
        return None  # it may be a TestCase
    if not _is_test(node):
        return "its name does not begin with Test"
    if any(method.name == "__init__" for method in _definitions(node)):
        return "pytest leaves out a class with __init__"
    return None


def _parts(scope: ast.AST) -> Iterator[ast.AST]:
    """The scope's definitions and expressions, including those under an `if` or a `try`."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, (*DEFINITIONS, ast.expr)):
            yield node
        else:
            yield from _parts(node)


def _definitions(scope: ast.AST) -> list[Definition]:
    return [node for node in _parts(scope) if isinstance(node, DEFINITIONS)]


def _is_test(node: Definition) -> bool:
    if not isinstance(node, ast.ClassDef):
        return node.name.startswith("test")
    return node.name.startswith("Test") or any("TestCase" in name for name in names_in(node.bases))


def _asserts(node: ast.AST) -> bool:
    for part in ast.walk(node):
        if isinstance(part, ast.Assert):
            return True
        if isinstance(part, ast.Attribute) and part.attr.startswith(("assert", "raises")):
            return True
    return False
