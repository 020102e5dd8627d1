"""A program's top-level statements, and the global names that each one reads and writes."""

from __future__ import annotations

import ast
import symtable
from collections.abc import Set

from .syntax import DEFINITIONS, FILE, assignment_targets, first_line, variables_among

_CONTAINERS = ast.List, ast.Dict, ast.Set, ast.Call, ast.comprehension
# Some sets' tests use these without importing them, and rely on the solution to.
_ALWAYS_IMPORTED = set("__future__ collections heapq itertools math re sys typing".split())
# These change how the interpreter behaves, so their effect needs no name.
_SETTERS = {"setrecursionlimit", "set_int_max_str_digits", "getcontext"}
# These keep or wrap a function that they are given, and do not run it. A method begins with a dot.
STORING_CALLS = frozenset(
    ".add .append .extend .insert .register .setdefault .update dict enumerate len list range "
    "setattr tuple zip cache .cache lru_cache .lru_cache partial .partial classmethod property "
    "staticmethod".split()
)


class Statement:
    """A top-level statement, or several that share a line.

    Attributes:
        first_node: The first of them, and most often the only one.
        line_indexes: The lines that they cover, counted from 0.
        acts: Whether they do anything but define functions and classes.
        reads: The global names that they use, even from inside a function.
        writes: The global names that they bind, or whose values they may change.
        assigned: The variables that they assign with `=`.
        calls: What they call outside any lambda, each as `f` or `.method`.
    """

    def __init__(self, nodes: list[ast.stmt], lines: list[str]) -> None:
        self._nodes = nodes
        self.first_node = nodes[0]
        self.line_indexes = range(first_line(nodes[0]) - 1, _last_line(nodes[-1]))
        self.acts = not all(isinstance(node, DEFINITIONS) for node in nodes)
        self._targets = [target for node in nodes for target in assignment_targets(node)]
        self.assigned = variables_among(self._targets)
        self.calls = _calls_in(nodes)
        self._parts: list[ast.AST] = []  # every node inside statements that act
        if self.acts:
            self._parts = [part for node in nodes for part in ast.walk(node)]
        self.reads: set[str] = set()
        self.writes: set[str] = set()
        source = "\n".join(lines[self.line_indexes.start : self.line_indexes.stop])
        self._note_global_names(source)
        self._note_changed_values()

    def _note_global_names(self, source: str) -> None:
        module = symtable.symtable(source, FILE, "exec")
        scopes = [module]
        while scopes:
            scope = scopes.pop()
            scopes.extend(scope.get_children())
            for symbol in scope.get_symbols():
                if scope is not module and not symbol.is_global():
                    continue
                if scope is not module or symbol.is_referenced():
                    self.reads.add(symbol.get_name())
                if symbol.is_assigned() or symbol.is_imported():
                    self.writes.add(symbol.get_name())

    def _note_changed_values(self) -> None:
        """`table[0] = 1` and `primes.append(2)` build a constant, and so may `fill(table)`."""
        for part in self._parts:
            if isinstance(part, (ast.Attribute, ast.Subscript)):
                if not isinstance(part.ctx, ast.Load):
                    self.writes.add(_root_name(part))
            elif isinstance(part, ast.Expr) and isinstance(part.value, ast.Call):
                self.writes.add(_root_name(part.value.func))
                self.writes.update(_root_name(argument) for argument in part.value.args)

    @property
    def defined_name(self) -> str:
        """The name of the function or class that it defines, or ""."""
        if isinstance(self.first_node, DEFINITIONS):
            return self.first_node.name
        return ""

    def is_stub(self) -> bool:
        """Whether it is a function with no more than a docstring, `...` or `pass`."""
        if not isinstance(self.first_node, ast.FunctionDef):
            return False
        return all(map(_is_placeholder, self.first_node.body))

    def has_an_assertion(self) -> bool:
        return any(isinstance(part, ast.Assert) for part in ast.walk(self.first_node))

    def is_example(self, names: set[str], signs: set[str], storing_calls: Set[str]) -> bool:
        """Whether it only shows `names` in use.

        To read one of `signs` is to do so, unless that is only stored, as in `TABLE[1] = f`.
        """
        if not self.acts or any(_root_name(target) in names for target in self._targets):
            return False
        only_checks = all(isinstance(node, ast.Assert) for node in self._nodes)
        only_prints = all(map(_prints, self._nodes))
        is_main_block = isinstance(self.first_node, ast.If) and "__name__" in self.reads
        may_run_a_sign = not self.reads.isdisjoint(signs) and not self.calls <= storing_calls
        return only_checks or only_prints or is_main_block or may_run_a_sign

    def fillable_variables(self) -> set[str]:
        """The containers that it makes, or the global variables that its function assigns."""
        if not self.acts:
            return self.writes - {getattr(node, "name", "") for node in self._nodes}
        if any(isinstance(part, _CONTAINERS) for part in self._parts):
            return self.assigned
        return set()

    def calls_for_effect(self, functions: set[str]) -> bool:
        """As `sieve()` does, or a loop that calls `register(n)`."""
        if not isinstance(self.first_node, (ast.Expr, ast.For, ast.While)):
            return False
        expressions = (part.value for part in self._parts if isinstance(part, ast.Expr))
        return any(_root_name(expression) in functions for expression in expressions)

    def registers_with(self, defined: set[str]) -> bool:
        """A decorator or a base class that the program defines may keep what it is given."""
        decorators = getattr(self.first_node, "decorator_list", [])
        bases = getattr(self.first_node, "bases", [])
        return any(_root_name(hook) in defined for hook in decorators + bases)

    def imports_only(self, defined: set[str]) -> bool:
        """As a test file does in `from solution import f`."""
        if not isinstance(self.first_node, ast.ImportFrom):
            return False
        return all(alias.name in defined and not alias.asname for alias in self.first_node.names)

    def is_always_kept(self) -> bool:
        return any(map(_is_always_needed, self._parts))


def statements_of(tree: ast.Module, lines: list[str]) -> list[Statement]:
    """Raises what `compile` does, if one of them cannot stand alone."""
    groups: list[list[ast.stmt]] = []
    previous_last_line = 0
    for node in tree.body:
        if first_line(node) <= previous_last_line:  # it follows a semicolon
            groups[-1].append(node)
        else:
            groups.append([node])
        previous_last_line = _last_line(node)
    return [Statement(group, lines) for group in groups]


def _last_line(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def _root_name(node: object) -> str:
    """The `a` of `a.b[0].c()`, or "" if the expression starts with no name."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    if isinstance(node, ast.Name):
        return node.id
    return ""


def _calls_in(nodes: list[ast.stmt]) -> set[str]:
    calls = set()
    pending: list[ast.AST] = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Call):
            calls.add(_callee(node))
        if not isinstance(node, ast.Lambda):
            pending.extend(ast.iter_child_nodes(node))
    return calls


def _callee(call: ast.Call) -> str:
    """`f` or `.method`, or "" for one such as `table[0]()`. That of `f(1)(2)` is `f`."""
    function = call.func
    while isinstance(function, ast.Call):
        function = function.func
    if isinstance(function, ast.Attribute):
        return f".{function.attr}"
    if isinstance(function, ast.Name):
        return function.id
    return ""


def _prints(node: ast.stmt) -> bool:
    return _root_name(getattr(node, "value", None)) == "print"


def _is_placeholder(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, ast.Pass)


def _is_always_needed(node: ast.AST) -> bool:
    if isinstance(node, ast.ImportFrom):
        return node.module in _ALWAYS_IMPORTED or node.names[0].name == "*"
    if isinstance(node, ast.Import):
        return all(alias.name in _ALWAYS_IMPORTED for alias in node.names)
    if isinstance(node, ast.Attribute):
        return node.attr in _SETTERS
    return isinstance(node, ast.Name) and node.id in _SETTERS
