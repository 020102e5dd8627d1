"""Prove that a program is plain: it can pass only by giving right answers.

To forge a pass, a program must make an object that lies, change or read something that belongs to
the tests, or speak for the judge. The syntax and the names in `known.py` can do none of that.
A program that uses anything else is not plain, however honest it is, and is simply run again.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from types import CodeType

from ...core.job import Job
from .. import compiling, syntax
from ..holder import HOLDER
from . import exemptions, known

_READS_ANY_NAME = {"eval", "exec", "globals", "locals", "vars"}
_RESERVED_PREFIXES = "__", "_human_eval"  # the interpreter's names, and the judge's


class Proof:
    """Proves programs plain for one task.

    Args:
        asked: The names that the task asks the program to define.
        tests: The tests' source, if they are Python. It must compile by itself.
        prompt: The part of the prompt that runs.
        starred: Modules whose names every program has, as after a star import.
        taken: If the program is a module of its own, the names that the tests take unasked.
    """

    def __init__(
        self,
        asked: Iterable[str],
        tests: str = "",
        prompt: str = "",
        starred: Iterable[str] = (),
        taken: Iterable[str] | None = None,
    ) -> None:
        self._asked = set(asked)
        self._starred = set(starred)
        self._prompt_statements: set[str] = set()  # the text of each finished one
        self._helpers: set[str] = set()  # the functions and classes among those
        self._tests_read: set[str] = set(taken or ())
        self._tests_bind: set[str] = set()
        if taken is None:
            self._tests_read, self._tests_bind = syntax.global_names(tests)
            self._read_tests_imports(tests)
        self._read_prompt(prompt)
        self._tests_use_random = "random" in tests

    def _read_tests_imports(self, tests: str) -> None:
        """A program may use a module that the tests import, if it could have imported it too."""
        if "import" not in tests:
            return
        for node in syntax.statements_in(ast.parse(tests)):
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                self._starred.add(node.module or "")
            elif isinstance(node, (ast.Import, ast.ImportFrom)) and known.is_known_import(node):
                self._tests_bind -= {alias.name for alias in node.names if not alias.asname}

    def _read_prompt(self, prompt: str) -> None:
        """The prompt's helpers and variables belong to the tests that use them."""
        lines = compiling.lines_of(prompt)
        variables = set()
        for node in ast.parse(prompt).body:
            is_definition = isinstance(node, syntax.DEFINITIONS)
            if is_definition and (syntax.name_of(node) in self._asked or syntax.is_stub(node)):
                continue
            self._prompt_statements.add(_text_of(node, lines))
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                continue
            read, bound = syntax.global_names(ast.unparse(node))
            self._tests_read |= read
            if is_definition:
                self._helpers |= bound
            else:
                variables |= bound
        self._tests_bind |= variables & self._tests_read

    def is_plain(self, job: Job, compiled: object = None) -> bool:
        """`compiled` is the program's code object, if that is at hand."""
        if job.compile_in_child or compiling.is_risky(job.code):
            return False
        if self._tests_read & _READS_ANY_NAME or not self._starred <= known.MODULES.keys():
            return False
        if self._tests_use_random and "random" in job.code:
            return False  # it would move the generator from which the tests draw
        try:
            # A program that compiles by itself cannot run on into the tests.
            return compiling.with_cpu_limit(
                lambda text: self._is_plain(text, compiled), job.code + "\n"
            )
        except compiling.ERRORS:
            return False

    def has_no_code(self, job: Job) -> bool:
        """Whether the program adds nothing to the prompt but comments, imports and stubs."""
        if not compiling.may_parse(job, job.code):
            return False
        try:
            tree = compiling.with_cpu_limit(ast.parse, job.code)
        except compiling.ERRORS:
            return False
        own = self._own_statements(tree, job.code)
        return all(map(_does_nothing, own)) and not any(map(self._imports_the_answer, own))

    def _imports_the_answer(self, node: ast.stmt) -> bool:
        """As `from math import gcd` does, if `gcd` is asked for."""
        if not isinstance(node, ast.ImportFrom):
            return False
        return any(syntax.name_bound_by(alias) in self._asked for alias in node.names)

    def _own_statements(self, tree: ast.Module, source: str) -> list[ast.stmt]:
        lines = compiling.lines_of(source)
        return [node for node in tree.body if _text_of(node, lines) not in self._prompt_statements]

    def _is_plain(self, source: str, compiled: object) -> bool:
        tree = ast.parse(source)
        own = self._own_statements(tree, source)
        names = _Names()
        for statement in tree.body:
            nodes = syntax.nodes_in(statement)
            exempt = exemptions.harmless_uses(nodes)
            if isinstance(statement, ast.ClassDef) and statement.name in self._asked:
                exempt |= exemptions.holders_own_nodes(statement, nodes)
            if not all(node in exempt or _is_known(node) for node in nodes):
                return False
            names.add((node for node in nodes if node not in exempt), is_own=statement in own)
        if "self" in names.bound and HOLDER in self._asked:
            return False
        # The compiler lists the names that are not local variables.
        code = compiled if isinstance(compiled, CodeType) else compiling.to_code(source)
        not_local = set(syntax.names_in(code))
        if not self._may_read(names.read & not_local, self._starred | names.starred):
            return False
        return self._may_bind(names, not_local)

    def _may_read(self, read: set[str], starred: set[str]) -> bool:
        forbidden = {HOLDER, *self._tests_bind, *known.unknown_globals(starred)}
        if read & forbidden:
            return False
        return not any(name.startswith(_RESERVED_PREFIXES) for name in read - known.BUILTINS)

    def _may_bind(self, names: _Names, not_local: set[str]) -> bool:
        if any(name.startswith(_RESERVED_PREFIXES) for name in names.bound & not_local):
            return False
        trusted_by_tests = self._tests_read - self._asked
        if names.assigned & not_local & trusted_by_tests:
            return False
        # Tests may rely on the program for `import math`, which replaces nothing.
        imported = names.imported & not_local
        for module in names.own_starred:
            imported |= known.exports(module).keys()
        already_bound = known.ALL_BUILTINS | self._helpers | self._tests_bind
        return not imported & trusted_by_tests & already_bound


class _Names:
    """What a program reads and binds, in any scope. "Own" leaves out the prompt's statements."""

    def __init__(self) -> None:
        self.read: set[str] = set()
        self.bound: set[str] = set()
        self.starred: set[str] = set()
        self.own_starred: set[str] = set()
        self.imported: set[str] = set()  # by its own statements, under their real names
        self.assigned: set[str] = set()  # by its own statements, in any other way

    def add(self, nodes: Iterable[ast.AST], is_own: bool) -> None:
        starred: set[str] = set()
        imported: set[str] = set()
        assigned: set[str] = set()
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self.read.add(node.id)
            elif isinstance(node, ast.Name):
                assigned.add(node.id)
            elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                self.read.add(node.target.id)
            elif isinstance(node, (ast.FunctionDef, ast.ExceptHandler)) and node.name:
                assigned.add(node.name)
            elif isinstance(node, ast.alias) and node.asname:
                assigned.add(node.asname)
            elif isinstance(node, ast.alias):
                imported.add(node.name)
            elif isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                starred.add(node.module or "")
            elif isinstance(node, ast.Global):
                self.bound.update(node.names)
        self.bound |= imported | assigned
        self.starred |= starred
        if is_own:
            self.own_starred |= starred
            self.imported |= imported
            self.assigned |= assigned


def _is_known(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr in known.ATTRIBUTES and isinstance(node.ctx, ast.Load)
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        return known.is_known_import(node)
    return type(node) in known.SYNTAX


def _text_of(node: ast.stmt, lines: list[str]) -> str:
    decorators = getattr(node, "decorator_list", ())
    first = min(part.lineno for part in (node, *decorators))
    return "\n".join(lines[first - 1 : node.end_lineno]).rstrip()


def _does_nothing(node: ast.stmt) -> bool:
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return all(syntax.is_filler(inner) or _does_nothing(inner) for inner in node.body)
    if isinstance(node, ast.ClassDef):
        return bool(syntax.is_stub(node)) and all(map(_does_nothing, node.body))
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return isinstance(node, (ast.Import, ast.ImportFrom))
