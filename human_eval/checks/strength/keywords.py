"""Find the texts that a solution knows by name, as `kind == "express"` shows one."""

from __future__ import annotations

import ast
from collections.abc import Iterator


def keywords_of(solution: ast.AST) -> list[str]:
    """A single character counts only beside a parameter, since it is mostly part of a text."""
    nodes = list(ast.walk(solution))
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    keywords = set()
    for node in nodes:
        for subject, text in _choices_in(node):
            is_a_parameter = isinstance(subject, ast.Name) and subject.id in parameters
            if len(text) > 1 or (text and is_a_parameter):
                keywords.add(text)
    return sorted(keywords - {"__main__"})


def _choices_in(node: ast.AST) -> Iterator[tuple[ast.AST, str]]:
    """Each text that `node` tells apart, after the expression that may be equal to it."""
    subject = node
    options: list[ast.AST | None] = []
    if isinstance(node, ast.Dict):
        options += node.keys
    elif isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.In, ast.NotIn)):
        subject = node.left
        options += getattr(node.comparators[0], "elts", ())
    elif isinstance(node, ast.Compare):
        subject = node.left
        options += [node.left, *node.comparators]
    elif type(node).__name__ == "Match":  # which Python 3.9 lacks
        subject = vars(node)["subject"]
        for case in vars(node)["cases"]:
            options += ast.walk(case.pattern)
    for option in options:
        if isinstance(option, ast.Constant) and isinstance(option.value, str):
            yield subject, option.value
