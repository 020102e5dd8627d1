"""Questions about the syntax of a task's Python prompt and tests."""

from __future__ import annotations

import ast
import re
import symtable
from collections.abc import Iterator
from types import CodeType

DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def name_of(node: ast.AST) -> str:
    """The name of a definition, a variable or an attribute, and otherwise ""."""
    for field in ("name", "id", "attr"):
        name = getattr(node, field, None)
        if isinstance(name, str):
            return name
    return ""


def called_name(node: ast.AST) -> str:
    """The variable that `node` calls, as `f` in `f(1)`, and otherwise ""."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return node.func.id
    return ""


def name_bound_by(alias: ast.alias) -> str:
    """`np` for `import numpy as np`, and `os` for `import os.path`."""
    return alias.asname or alias.name.partition(".")[0]


def is_filler(node: ast.stmt) -> bool:
    """Whether a statement is `pass`, `...` or a docstring."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Pass)


def is_stub(node: ast.stmt) -> bool:
    """Whether a definition in the prompt is only there for the program to fill in."""
    if isinstance(node, ast.ClassDef):
        is_abstract = re.search("ABC|Protocol|abstractmethod", ast.unparse(node))
        methods = (member for member in node.body if isinstance(member, DEFINITIONS))
        return not is_abstract and any(map(is_stub, methods))
    body = getattr(node, "body", ())
    return all(is_filler(statement) or _is_unimplemented(statement) for statement in body)


def _is_unimplemented(node: ast.stmt) -> bool:
    return isinstance(node, ast.Raise) and "NotImplementedError" in ast.unparse(node)


def statements_in(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes below `node`, but for expressions, of which a test may have 500 KB."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from statements_in(child)


def nodes_in(root: ast.AST) -> list[ast.AST]:
    """As `ast.walk`, in a third of its time. Nodes for Load, Store and Del are left out."""
    nodes = [root]
    for node in nodes:  # which grows as children are found
        for value in vars(node).values():
            if type(value) is list:
                nodes += [item for item in value if isinstance(item, ast.AST)]
            elif isinstance(value, ast.AST) and not isinstance(value, ast.expr_context):
                nodes.append(value)
    return nodes


def names_in(code: CodeType) -> Iterator[str]:
    """The names in `code` that are not local variables: globals, attributes and imports."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def global_names(source: str) -> tuple[set[str], set[str]]:
    """The global names that `source` reads, and those that it binds."""
    read = set()
    bound = set()
    module = symtable.symtable(source, "<string>", "exec")
    scopes = [module]
    for scope in scopes:
        scopes += scope.get_children()
        for symbol in scope.get_symbols():
            if scope is not module and not symbol.is_global():
                continue
            if symbol.is_referenced():
                read.add(symbol.get_name())
            if symbol.is_assigned() or symbol.is_imported():
                bound.add(symbol.get_name())
    return read, bound
