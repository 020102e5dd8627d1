"""Turn a row's tests into the file that is run. That file is never written to the disk."""

from __future__ import annotations

import ast
import builtins
import re
from typing import TYPE_CHECKING, Any

from ...core.job import BadTestsError
from .. import compiling, syntax
from ..confirming.watched import names_defined_by
from .exits import mark_exits
from .outcomes import CANARY, CASE, may_end_the_session

if TYPE_CHECKING:
    from .inside import Suite

_READS_ANY_NAME = {"eval", "exec", "getattr", "globals", "hasattr", "locals", "vars"}
_SKIPS = re.compile("skip|xfail", re.IGNORECASE)
_QUOTED = 200  # characters of an assertion, as its message
_SCRIPT_CANARY = f"with {CASE}({CANARY!r}):\n    assert 0 == 1\n"
_FUNCTION_CANARY = f"def {CANARY}():\n    assert 0 == 1\n"
_METHOD_CANARY = (
    f"class TestCanary(__import__('unittest').TestCase):\n"
    f"    def {CANARY}(self):\n"
    f"        self.assertEqual(0, 1)\n"
)


class SuiteFile:
    """`sources` are the fixtures and the tests. `asked` are the names that the task asks for.

    Attributes:
        asked: Those, and any that the tests import from the program by name.
        given: The program's names that the tests start with, if it has them.
        reachable: Every name of the program that the tests may come to use.
        own_part: The tests, without their imports of the program.
    """

    def __init__(self, sources: list[str], asked: list[str], is_pytest: bool) -> None:
        self._sources = sources
        self._is_pytest = is_pytest
        tree = self._tree()
        self.asked = sorted({*asked, *_imported_from_program(tree)})
        try:
            without_star_imports = _ReplaceImports([]).visit(self._tree())
            used, _ = syntax.global_names(ast.unparse(without_star_imports))
        except compiling.ERRORS as error:
            raise bad_tests(error) from None
        if used & _READS_ANY_NAME:
            used |= _words_in_strings(tree)
        defined = {name for node in tree.body for name in names_defined_by(node)}
        protected = defined | (vars(builtins).keys() - set(asked))
        self.given = sorted(name for name in used - protected if not name.startswith("__"))
        self.reachable = sorted({*self.asked, *self.given, *_attributes_of_program(tree)})
        self.own_part = ast.unparse(_DropImports().visit(tree))

    def suite(self, *, may_skip: bool, shows_values: bool = False) -> Suite:
        source, has_cases = self._source(shows_values)
        return {
            "source": source,
            "has_cases": has_cases,
            "given": self.given,
            "may_skip": may_skip,
            "shows_values": shows_values,
        }

    def canaries(self) -> list[str]:
        """Tests to add at the end. A runner that lets one pass has been tampered with."""
        if not self._is_pytest:
            return [_SCRIPT_CANARY]
        if may_end_the_session(self.own_part):
            return []  # the tests may end before they come to it
        if "TestCase" in self.own_part:
            return [_FUNCTION_CANARY, _METHOD_CANARY]
        return [_FUNCTION_CANARY]

    def _tree(self) -> ast.Module:
        try:
            body = [node for source in self._sources for node in ast.parse(source).body]
        except compiling.ERRORS as error:
            raise bad_tests(error) from None
        futures = [node for node in body if getattr(node, "module", None) == "__future__"]
        return ast.Module([*futures, *(node for node in body if node not in futures)], [])

    def _source(self, shows_values: bool) -> tuple[str, bool]:
        """Each top-level statement that asserts becomes a test, and each assertion quotes itself.

        pytest can show an assertion's values instead, but that costs more than most tests do.
        The second value says whether any statement became a test.
        """
        tree = _ReplaceImports(self.asked).visit(self._tree())
        if not self._is_pytest:
            mark_exits(tree, self.asked)
        statements = []
        has_cases = False
        for node in tree.body:
            assertions = [part for part in ast.walk(node) if isinstance(part, ast.Assert)]
            is_case = bool(assertions) and not _defines_a_test_or_helper(node)
            if is_case or not (shows_values and self._is_pytest):
                for assertion in assertions:
                    if assertion.msg is None:
                        assertion.msg = ast.Constant(ast.unparse(assertion)[:_QUOTED])
            if is_case:
                statements.append(_as_case(node))
                has_cases = True
            else:
                statements.append(ast.unparse(node))
        return "\n".join(statements) + "\n", has_cases


class _ReplaceImports(ast.NodeTransformer):
    """A star import of the program takes only `names`, each if the program has it."""

    def __init__(self, names: list[str]) -> None:
        self._names = names

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        if not _imports_from_program(node) or node.names[0].name != "*":
            return node
        source = ""
        for name in self._names:
            source += f"try: from solution import {name}\nexcept ImportError: pass\n"
        return ast.parse(source or "pass").body


class _DropImports(ast.NodeTransformer):
    def visit_ImportFrom(self, node: ast.ImportFrom) -> Any:
        return ast.Pass() if _imports_from_program(node) else node

    def visit_Import(self, node: ast.Import) -> Any:
        node.names = [alias for alias in node.names if alias.name != "solution"]
        return node if node.names else ast.Pass()


def _imports_from_program(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "solution"


def _imported_from_program(tree: ast.Module) -> set[str]:
    names: set[str] = set()
    for node in syntax.statements_in(tree):
        if isinstance(node, ast.ImportFrom) and _imports_from_program(node):
            names.update(alias.name for alias in node.names)
    return names - {"*"}


def _attributes_of_program(tree: ast.Module) -> set[str]:
    """What the tests may look up on the module itself, if they have it."""
    nodes = list(ast.walk(tree))
    imports_it = any(isinstance(node, ast.alias) and node.name == "solution" for node in nodes)
    words = _words_in_strings(tree)
    if not imports_it and "solution" not in words:
        return set()
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return {name for name in attributes | words if not name.startswith("__")}


def _words_in_strings(tree: ast.Module) -> set[str]:
    """Docstrings are left out, since they name nothing that is looked up."""
    nodes = list(ast.walk(tree))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = [node for node in nodes if isinstance(node, ast.Constant)]
    values = [constant.value for constant in constants if constant not in docstrings]
    texts = [value for value in values if isinstance(value, str)]
    return set(re.findall(r"[^\W\d]\w*", " ".join(texts)))


def _defines_a_test_or_helper(node: ast.stmt) -> bool:
    if isinstance(node, syntax.DEFINITIONS):
        return True
    definitions = (part for part in ast.walk(node) if isinstance(part, syntax.DEFINITIONS))
    return any(definition.name.startswith("test") for definition in definitions)


def _as_case(node: ast.stmt) -> str:
    case: Any = ast.parse(f"with {CASE}('line {node.lineno}'): pass").body[0]
    case.body = [node]
    return ast.unparse(case)


def mentions_skipping(tests: str) -> bool:
    return _SKIPS.search(tests) is not None


def bad_tests(error: BaseException) -> BadTestsError:
    return BadTestsError(f"its tests do not compile ({error}). Mend them")
