"""Signs that a row with Python tests means something other than what would be run."""

from __future__ import annotations

import ast
import collections
import contextlib
import json
import re
from collections.abc import Container, Mapping
from typing import Any

from ..core import integers
from ..judges import compiling
from .discovery import names_in, tree_of

# Patterns for the name of a column.
_ABOUT_LANGUAGE = re.compile("(programming_)?lang(uage)?")
_ABOUT_SUFFIX = re.compile("suffix|postfix|right_context")
_ABOUT_TESTS = re.compile("test|assert|check|cases")
_ABOUT_SETUP = re.compile("setup|set_up|import|preamble|fixture")
# Tests that a set shows to the model, or holds besides those that its own harness runs.
_NOT_FOR_SCORING = re.compile(
    "public|example|visible|sample|challenge|_info$|^test_list$|^source|_file$|contest"
)

# Patterns for the text of a column.
_PYTHON_OR_A_HUMAN_LANGUAGE = re.compile("py|en|zh|english")
_LOOKS_LIKE_SETUP = re.compile(r"\bimport |=")
_LOOKS_LIKE_TESTS = re.compile(r"\bassert|^\s*\[\s*[\[{\"]|^\s*\{\s*\"inputs?\"|^[\w+/=]{100}")
_CASES = re.compile(r"""\s*\[\s*\{\s*["']input""")
_CODE_START = re.compile(
    r"""\s*(?:(?:async )?def |class \w+[(:]|import \w+\s*$|from [\w.]+ import |[@#]|\"{3}|'{3})""",
    re.M,
)

# Patterns for the source of a test.
_TEST_DEFINITION = re.compile(
    r"^[ \t]*(?:async )?def (test\w*)\((?!self)|^[ \t]*class (Test\w*|\w+(?=\(.*TestCase))", re.M
)
_FINDS_TESTS = re.compile(r"unittest\.main\(|pytest\.main\(|globals\(\)|locals\(\)|TestLoader")
_CAN_FAIL = re.compile(
    "assert|raise|fail|approx|verify|expect|warns|deprecated_call", re.IGNORECASE
)
_UNCHECKED_RUN = re.compile(
    r"^[ \t]*((?:unittest\.)?TextTestRunner\(.{0,200}\)\.run"
    r"|unittest\.main(?=\(.*exit=False)|pytest\.main)\(",
    re.M,
)
_MAY_COMPARE = re.compile(r"^(?!.{0,300}assert).{0,300}(?:[=!<>]=| is | [<>] )", re.M)
_BLOCKED = re.compile(
    r"^[^#\n'\"]{0,200}\b(TemporaryDirectory|shutil\.(?:rmtree|move)|subprocess\.(?:run|Popen|call|check_\w+)"
    r"|os\.(?:remove|unlink|rmdir|rename|replace|chdir|getcwd|chmod|system|fork|kill))\(",
    re.M,
)
_BLOCKED_HINTS = ("os.", "shutil.", "subprocess.", "TemporaryD")  # far quicker than the pattern


def without_arrays(value: Any) -> Any:
    """A column's value, with a list in place of the array that pandas gives."""
    return value.tolist() if hasattr(value, "tolist") else value


def parsed(value: Any) -> Any:
    """What JSON text or a Python literal stands for. Other text stays as it is."""
    value = without_arrays(value)
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{", '"')):
        return value
    with integers.of_any_length(), contextlib.suppress(ValueError, RecursionError):
        return json.loads(value)
    with integers.of_any_length(), contextlib.suppress(*compiling.ERRORS, TypeError):
        return ast.literal_eval(value.strip())
    return value


def first_text(row: Mapping[str, Any], *keys: str) -> str | None:
    """The value of the first of these columns that holds text."""
    for key in keys:
        value = row.get(key)
        if isinstance(value, str):
            return value
    return None


def has_texts(row: Mapping[str, Any], *keys: str) -> bool:
    return all(isinstance(row.get(key), str) for key in keys)


def holds_cases(test: object) -> bool:
    """Whether a row's `test` is a list of inputs and outputs, or the text of one."""
    if isinstance(test, str):
        return _CASES.match(test) is not None
    return isinstance(test, list) and all(isinstance(case, dict) for case in test)


def is_another_language(name: str) -> bool:
    return not _PYTHON_OR_A_HUMAN_LANGUAGE.match(name.lower())


def other_language(key: str, name: str) -> str:
    return (
        f"its {key!r} is {name[:30]!r}, and a row of this shape is run as Python. Another language "
        "needs the keys 'language', 'prompt' and 'tests' (docs/languages.md)"
    )


def ignored_column(
    row: Mapping[str, Any], used: Container[str], program: str, of_tests: Container[str] = ()
) -> str | None:
    """Why a column outside `used` would change the verdicts, if `program` is all that runs.

    The columns `of_tests` are meant to run, whatever they are named.
    """
    for key, value in row.items():
        name = "tests" if key in of_tests else str(key).lower()
        if key in used or not _may_matter(name):
            continue
        text = _as_text(value).strip()
        if not text:
            continue
        if _ABOUT_LANGUAGE.fullmatch(name) and is_another_language(text):
            return other_language(key, text)
        if _ABOUT_SUFFIX.fullmatch(name):
            return f"its {key!r} would not follow the completion. Put it at the start of the test"
        if _is_meant_to_run(name, text) and not _is_part_of(text, program):
            return f"its {key!r} would not be run. Move it into the test, or remove the column"
    return None


def _may_matter(column: str) -> bool:
    """Other columns are not made into text, since one may hold megabytes of solutions."""
    subjects = _ABOUT_LANGUAGE, _ABOUT_SUFFIX, _ABOUT_TESTS, _ABOUT_SETUP
    return any(subject.search(column) for subject in subjects)


def _as_text(value: Any) -> str:
    """A column's value, in a form that the patterns above can search."""
    value = without_arrays(value)
    if isinstance(value, str):
        return value
    if isinstance(value, (list, tuple)) and all(isinstance(line, str) for line in value):
        return "\n".join(value)
    if isinstance(value, (list, tuple, dict)):
        return f"[{value!r}]".replace("[(", "[[")  # so that it begins as a list of cases does
    return ""


def _is_meant_to_run(column: str, text: str) -> bool:
    if _NOT_FOR_SCORING.search(column):
        return False
    if _ABOUT_TESTS.search(column) and _LOOKS_LIKE_TESTS.search(text):
        return True
    return bool(_ABOUT_SETUP.search(column) and _LOOKS_LIKE_SETUP.search(text))


def _is_part_of(text: str, program: str) -> bool:
    return all(line.strip() in program for line in text.split("\n"))


def void_test(test: str, statement: str = "") -> str | None:
    """Why some of the tests in `test` would never run, never fail or never pass, if so.

    A function that the `statement` names is there for the answer to call, and is no test.
    """
    if run := _UNCHECKED_RUN.search(test):
        return f"its test discards the result of {run[1]}. Assert that the run was successful"
    if reason := _void_comparison(test):
        return reason
    if re.search(r"^async def check\(", test, re.M) and not re.search(r"run\w*\(\s*check\(", test):
        return (
            "its `check` is a coroutine, which nothing awaits. Call asyncio.run in a plain `check`"
        )
    if name := _uncalled_test(test, statement):
        return (
            f"its test defines {name} and never runs it. "
            "Call it, or rename `check`, so that pytest runs the tests"
        )
    return None


def void_suite(test: str) -> str | None:
    """Like `void_test`, for tests that a runner such as pytest finds."""
    if not _CAN_FAIL.search(test):
        return "its tests assert nothing, so every answer would pass. Add a test"
    return _void_comparison(test)


def _uncalled_test(test: str, statement: str) -> str | None:
    """The name of the first test function or class that nothing uses."""
    names = [function or cls for function, cls in _TEST_DEFINITION.findall(test)]
    if not names or _FINDS_TESTS.search(test):
        return None
    tree = tree_of(test)
    defined = {getattr(node, "name", "") for node in ast.walk(tree)}
    unused = defined - names_in([tree]) - set(re.findall(r"\w+", statement))
    return next((name for name in names if name in unused), None)


def _void_comparison(test: str) -> str | None:
    if not _MAY_COMPARE.search(test):
        return None
    comparison = _discarded_comparison(tree_of(test))
    if comparison is None:
        return None
    shown = ast.unparse(comparison)[:80]
    return f"its test compares {shown} and discards the result. Put assert before it"


def _discarded_comparison(tree: ast.Module) -> ast.Compare | None:
    """A comparison that is a statement, or that a test function returns to nobody."""
    nodes: collections.deque[ast.AST] = collections.deque([tree])
    while nodes:
        node = nodes.popleft()
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Compare):
            return node.value
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
            last = node.body[-1]
            if isinstance(last, ast.Return) and isinstance(last.value, ast.Compare):
                may_be_called = {node.name, "globals"} & names_in([tree])
                if not may_be_called:
                    return last.value
        # Under `with` or `try`, a comparison may be meant to raise an error.
        if not isinstance(node, (ast.With, ast.Try, ast.expr)):
            nodes.extend(ast.iter_child_nodes(node))
    return None


def blocked_call(test: str) -> str | None:
    """Why `test` cannot pass under the guard, if so."""
    if not any(hint in test for hint in _BLOCKED_HINTS):
        return None
    call = _BLOCKED.search(test)
    if call is None:
        return None
    return (
        f"its test calls {call[1]}, which the reference's guard disables. "
        "Pass `allow_processes=True`"
    )


def is_prose(prompt: str) -> bool:
    if not prompt.strip() or _CODE_START.match(prompt):
        return False
    return not compiling.runnable_part(prompt).strip()
