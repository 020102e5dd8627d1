"""Prove that a program is stateless: a run of it leaves nothing that its next run could see.

It may use what a plain program may, none of which changes a library or opens a file. It may also
have classes and attributes of its own, if it never holds a library's object to which it could add
one. `testing.py` resets the little else that it can change. A program that is not proved stateless
is judged all the same, with a process for each test.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from ...core.job import Job
from .. import compiling, syntax
from ..confirming import known

_SYNTAX = known.SYNTAX | {ast.ClassDef}
_ATTRIBUTES = known.ATTRIBUTES | {"cache_clear", "format"}  # a format reads, and changes nothing
_BUILTINS = {"BaseException", "classmethod", "property", "staticmethod"}  # besides the known ones
_SPECIAL_NAMES = {"__name__", "__slots__"}
# What a program's own attributes may not be called, since a library's object has such a one.
_NOT_OWN = re.compile(
    r"(_|ag_|cr_|f_|gi_|tb_).*|close|detach|fileno|mro|obj|raw|reconfigure|register|seek|tell"
)
# Some of the libraries' values to which no attribute can be added.
IMMUTABLE = frozenset(
    """
    DefaultDict Deque Dict FrozenSet List Optional Set Tuple Union add and_ ascii_letters
    ascii_lowercase ascii_uppercase bisect_left bisect_right deque digits e gcd heappop heappush inf
    maxsize mul nan or_ pi xor
    """.split()
)
_SAFE_TO_HOLD = IMMUTABLE | {"stdin", "stdout", "stderr"}  # each test finds new streams in `sys`


def is_stateless(job: Job, starred: Sequence[str]) -> bool:
    """`starred` are the modules that the program has without an import, with all their names."""
    if job.compile_in_child or compiling.is_risky(job.code):
        return False
    try:
        return compiling.with_cpu_limit(lambda code: _Program(code, starred).prove(), job.code)
    except compiling.ERRORS:
        return False


class _Program:
    def __init__(self, source: str, starred: Sequence[str]) -> None:
        self._nodes = syntax.nodes_in(ast.parse(source))
        self._not_local = set(syntax.names_in(compiling.to_code(source)))
        self._starred = set(starred)
        self._modules = set(starred)  # the variables that hold one
        self._shared = {"exit", "quit"}  # and those that hold any other object of a library
        self._own_attributes: set[str] = set()  # the methods and fields that it defines

    def prove(self) -> bool:
        if not all(map(self._read, self._nodes)):
            return False
        unknown = known.unknown_globals(self._starred) - _BUILTINS
        used = set()
        sets_attributes = False
        for node in self._nodes:
            if isinstance(node, ast.Name) and node.id in unknown and node.id in self._not_local:
                return False
            if isinstance(node, ast.Attribute):
                used.add(node.attr)
                sets_attributes = sets_attributes or not isinstance(node.ctx, ast.Load)
        if used <= _ATTRIBUTES and not sets_attributes:
            return True
        own = used - _ATTRIBUTES
        if not own <= self._own_attributes or any(map(_NOT_OWN.fullmatch, own)):
            return False
        return not self._holds_a_library_object()

    def _read(self, node: ast.AST) -> bool:
        """Note what `node` imports or defines. Returns whether its kind is allowed."""
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            self._read_import(node)
            return known.is_known_import(node)
        if isinstance(node, ast.Name):
            return not node.id.startswith("__") or node.id in _SPECIAL_NAMES
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            self._own_attributes.add(node.attr)
        elif isinstance(node, ast.FunctionDef):
            self._own_attributes.add(node.name)
            return node.name != "__del__"  # which could run during a later test
        elif isinstance(node, ast.Try):  # and so could the handler in an abandoned generator
            return not any(isinstance(part, (ast.Yield, ast.YieldFrom)) for part in ast.walk(node))
        return type(node) in _SYNTAX

    def _read_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            variable = syntax.name_bound_by(alias)
            if isinstance(node, ast.Import):
                self._modules.add(variable)
            elif alias.name == "*":
                self._starred.add(node.module or "")
            elif alias.name not in _SAFE_TO_HOLD:
                self._shared.add(variable)
            self._not_local.add(variable)  # though an import in a function binds a local one

    def _holds_a_library_object(self) -> bool:
        """Whether it does more with one than to call it, or to take a known name from a module."""
        shared = self._shared | self._modules
        for module in self._starred:
            shared |= known.exports(module).keys() - IMMUTABLE
        called = set()
        for node in self._nodes:
            if isinstance(node, ast.Call):
                called.add(node.func)
            called.update(getattr(node, "decorator_list", ()))

        held = set()
        qualifiers = set()  # as `math` is in `math.gcd`. A node comes after its parent
        for node in self._nodes:
            if isinstance(node, ast.Attribute) and self._is_module(node.value):
                qualifiers.add(node.value)
                if node.attr not in known.ATTRIBUTES or not isinstance(node.ctx, ast.Load):
                    return True
                if node not in called and node.attr not in _SAFE_TO_HOLD:
                    return True
            elif self._is_global(node) and node not in called and node not in qualifiers:
                held.add(syntax.name_of(node))
        return bool(held & shared)

    def _is_global(self, node: ast.AST) -> bool:
        """Whether `node` may read a variable that an import has bound."""
        if not isinstance(node, ast.Name) or not isinstance(node.ctx, ast.Load):
            return False
        return node.id in self._not_local

    def _is_module(self, node: ast.AST) -> bool:
        return self._is_global(node) and syntax.name_of(node) in self._modules
