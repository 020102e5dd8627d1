"""Mark the places where a script of tests ends itself, as with `sys.exit(main())`.

Each becomes a call of `Outcomes.exit`. Any other `SystemExit` is the program's doing, and fails.
"""

from __future__ import annotations

import ast

from ..confirming.watched import Survey
from .outcomes import EXIT

_EXITS = {"exit", "quit", "SystemExit", "sys.exit", "os._exit", "__import__('sys').exit"}


def mark_exits(tests: ast.Module, asked: list[str]) -> None:
    """`asked` are the program's names, of which one may be `exit` or `quit`."""
    survey = Survey(tests)

    def is_an_exit(function: ast.expr) -> bool:
        root, dot, rest = ast.unparse(function).partition(".")
        if root in survey.imports:
            root = survey.imports[root]
        elif root in asked or root in survey.bindings:
            return False
        return root + dot + rest in _EXITS

    for statement in ast.walk(tests):
        if isinstance(statement, ast.Raise) and statement.exc and is_an_exit(statement.exc):
            statement.exc = ast.Call(statement.exc, [], [])
        if isinstance(statement, (ast.Expr, ast.Raise, ast.Return)):
            for node in ast.walk(statement):
                if isinstance(node, ast.Call) and is_an_exit(node.func):
                    node.func = ast.Name(EXIT, ast.Load())
