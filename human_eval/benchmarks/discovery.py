"""Which of the tests that a Python file defines would run, and by what means."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from typing import Union

Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef]
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
_LOOKS_UP = {"globals", "locals", "vars", "getattr", "eval"}
_HOOK = re.compile(r"(?i)_|set_?up|tear_?down|pytest_|async|runTest")  # that a runner calls


def tree_of(source: str) -> ast.Module:
    """Empty if it does not compile, which the judge reports."""
    from ..judges.compiling import ERRORS

    try:
        return ast.parse(source)
    except ERRORS:
        return ast.Module([], [])


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    """The names and attributes that the code uses. A comment or a string uses none."""
    parts = (each for node in nodes for each in ast.walk(node))
    return {getattr(each, "id", "") or getattr(each, "attr", "") for each in parts}


def _parts(scope: ast.AST) -> Iterator[ast.AST]:
    """Its definitions and expressions, those under an `if` or a `try` included."""
    for node in ast.iter_child_nodes(scope):
        yield from [node] if isinstance(node, (*_DEFINITIONS, ast.expr)) else _parts(node)


def _definitions(scope: ast.AST) -> list[Definition]:
    return [node for node in _parts(scope) if isinstance(node, _DEFINITIONS)]


def _is_test(node: Definition) -> bool:
    if not isinstance(node, ast.ClassDef):
        return node.name.startswith("test")
    return node.name.startswith("Test") or "TestCase" in " ".join(names_in(node.bases))


def is_script(tree: ast.Module) -> bool:
    """Whether the file calls all its own tests. Some of those take arguments, unlike pytest's."""
    waiting = _definitions(tree)
    if any(isinstance(node, ast.ClassDef) and _is_test(node) for node in waiting):
        return False
    used = names_in(node for node in _parts(tree) if isinstance(node, ast.expr))
    while reached := [node for node in waiting if node.name in used]:
        waiting = [node for node in waiting if node.name not in used]
        used |= names_in(reached)
    return not any(map(_is_test, waiting))


def never_run(tree: ast.Module) -> Iterator[str]:
    """Each definition with an assertion that neither pytest nor the file itself would run."""
    used = names_in([tree])
    scopes: list[ast.Module | ast.ClassDef] = [] if used & _LOOKS_UP else [tree]
    for scope in scopes:
        latest = {node.name: node for node in scope.body if isinstance(node, _DEFINITIONS)}
        for node in scope.body:
            if not isinstance(node, _DEFINITIONS) or node.name in used or not _asserts(node):
                continue
            if latest[node.name] is not node:
                yield f"{node.name} (a later one has the same name)"
            elif not isinstance(node, ast.ClassDef):
                if not (_is_test(node) or node.decorator_list or _HOOK.match(node.name)):
                    yield f"{node.name} (its name does not begin with test)"
            elif not node.bases and not _is_test(node):
                yield f"{node.name} (its name does not begin with Test)"
            elif not node.bases and "__init__" in (each.name for each in _definitions(node)):
                yield f"{node.name} (pytest leaves out a class with __init__)"
            else:
                scopes.append(node)


def _asserts(node: ast.AST) -> bool:
    return any(
        isinstance(each, ast.Assert) or getattr(each, "attr", "").startswith(("assert", "raises"))
        for each in ast.walk(node)
    )
