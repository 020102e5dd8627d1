"""Small changes to a Python program, one at a time."""

from __future__ import annotations

import ast
import copy
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...benchmarks.discovery import tree_of

_COMPARISONS: dict[type, list[type]] = {
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.Eq],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.Eq],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
}
_OPERATORS: dict[type, type] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Div: ast.FloorDiv,
    ast.FloorDiv: ast.Mult,
    ast.Mod: ast.FloorDiv,
    ast.Pow: ast.Mult,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.BitXor: ast.BitOr,
    ast.LShift: ast.RShift,
    ast.RShift: ast.LShift,
}
_FUNCTIONS = {"min": "max", "max": "min", "any": "all", "all": "any", "sorted": "list"}
_NOT_CHANGED = ast.Assert, ast.Raise, ast.JoinedStr
_LONGEST_SHOWN = 160  # characters


class Mutant(NamedTuple):
    code: str
    change: str  # in words


def mutants_of(code: str, first_line: int, only_functions: bool) -> list[Mutant]:
    """Each changes `code` at `first_line` or later. With `only_functions`, examples stay."""
    source = code.replace("\r\n", "\n").encode()
    lines = source.splitlines(keepends=True)
    line_starts = [0, *itertools.accumulate(map(len, lines))]
    statements = tree_of(source.decode()).body
    if only_functions:
        statements = [node for node in statements if not isinstance(node, (ast.Expr, ast.If))]

    mutants = {}
    for parent in _nodes_in(statements):
        for node, replacement in _changes_to(parent):
            if node.lineno < first_line:
                continue
            start = line_starts[node.lineno - 1] + node.col_offset
            end = line_starts[node.end_lineno - 1] + node.end_col_offset
            changed = _joined(source[:start], replacement.encode(), source[end:])
            before = source[line_starts[node.lineno - 1] : line_starts[node.end_lineno]]
            after = changed[line_starts[node.lineno - 1] :].partition(b"\n")[0]
            mutants[changed.decode()] = f"`{_shown(before)}` becomes `{_shown(after)}`"
    mutants.pop(source.decode(), None)
    return [Mutant(*mutant) for mutant in mutants.items()]


def traps_of(code: str) -> list[Mutant]:
    """For each branch, a program that raises there. It passes if no test takes that branch."""
    tree = copy.deepcopy(tree_of(code))
    raising = ast.parse("raise RuntimeError").body[0]
    traps = []
    for node in list(ast.walk(tree)):
        if isinstance(node, ast.If):
            for branch in filter(None, (node.body, node.orelse)):
                branch.insert(0, raising)
                traps.append(Mutant(ast.unparse(tree), "a trap"))
                del branch[0]
    return traps


def _joined(*pieces: bytes) -> bytes:
    """With a space where two words would meet, as `False` would in `x == '1'or y`."""
    joined = b""
    for piece in pieces:
        if joined[-1:].isalnum() and piece[:1].isalnum():
            joined += b" "
        joined += piece
    return joined


def _shown(lines: bytes) -> str:
    return " ".join(lines.decode().split())[:_LONGEST_SHOWN]


def _nodes_in(nodes: list[Any]) -> Iterator[ast.AST]:
    for node in nodes:
        is_a_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not isinstance(node, _NOT_CHANGED) and not is_a_docstring:
            yield node
            yield from _nodes_in(list(ast.iter_child_nodes(node)))


def _changes_to(node: ast.AST) -> Iterator[tuple[Any, str]]:
    """Pairs of a part of `node`, and the source that is to replace it."""
    for find in (_comparisons, _operators, _constants, _bounds, _branches, _returned_values):
        yield from find(node)


def _with(node: ast.AST, **fields: object) -> str:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return ast.unparse(changed)


def _comparisons(node: ast.AST) -> Iterator[tuple[Any, str]]:
    if isinstance(node, ast.Compare):
        for index, operator in enumerate(node.ops):
            for other in _COMPARISONS[type(operator)]:
                yield node, _with(node, ops=[*node.ops[:index], other(), *node.ops[index + 1 :]])


def _operators(node: ast.AST) -> Iterator[tuple[Any, str]]:
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        yield node, f"({_with(node, op=_OPERATORS[type(node.op)]())})"
    elif isinstance(node, ast.AugAssign) and type(node.op) in _OPERATORS:
        yield node, _with(node, op=_OPERATORS[type(node.op)]())
    elif isinstance(node, ast.BoolOp):
        other = ast.Or() if isinstance(node.op, ast.And) else ast.And()
        yield node, f"({_with(node, op=other)})"
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, (ast.Not, ast.USub)):
        yield node, f"({ast.unparse(node.operand)})"
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        if node.func.id == "abs":
            yield node.func, ""
        elif node.func.id in _FUNCTIONS and not (node.func.id == "sorted" and node.keywords):
            yield node.func, _FUNCTIONS[node.func.id]


def _constants(node: ast.AST) -> Iterator[tuple[Any, str]]:
    if not isinstance(node, ast.Constant):
        return
    if isinstance(node.value, bool):
        yield node, repr(not node.value)
    elif isinstance(node.value, (int, float)):
        yield node, repr(node.value + 1)
        yield node, repr(node.value - 1) if node.value >= 1 else f"({node.value - 1})"
    elif isinstance(node.value, str) and len(node.value) > 1:
        yield node, repr(node.value[:-1])


def _bounds(node: ast.AST) -> Iterator[tuple[Any, str]]:
    bounds: list[ast.expr | None] = []
    if isinstance(node, ast.Slice):
        bounds = [node.lower, node.upper]
    elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "range":
        bounds = [*node.args[:2]]
    for bound in bounds:
        if bound is not None and not isinstance(bound, (ast.Constant, ast.Starred)):
            for operator in (ast.Add(), ast.Sub()):
                yield bound, ast.unparse(ast.BinOp(bound, operator, ast.Constant(1)))


def _branches(node: ast.AST) -> Iterator[tuple[Any, str]]:
    if isinstance(node, (ast.If, ast.IfExp)):
        yield node.test, "False"
        yield node.test, "True"
    elif isinstance(node, ast.comprehension):
        yield from ((condition, "True") for condition in node.ifs)
    elif isinstance(node, ast.BoolOp):
        yield from ((part, repr(isinstance(node.op, ast.And))) for part in node.values)
    elif isinstance(node, (ast.Break, ast.Continue)):
        yield node, "pass"


def _returned_values(node: ast.AST) -> Iterator[tuple[Any, str]]:
    """Of a branch. Any test at all would catch a change to a function's last `return`."""
    if isinstance(node, (ast.If, ast.ExceptHandler)):
        for statement in node.body:
            if isinstance(statement, ast.Return) and statement.value is not None:
                yield statement.value, "None"
