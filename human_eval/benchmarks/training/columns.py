"""Which of a row's columns hold the tests that run, and whether any others would be lost."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import Any

from ...core.errors import InputError
from ..cells import is_filled
from ..rules import rules_among
from ..shapes import ignored_column, parsed

# The columns that may hold the tests, in order of preference.
TEST_COLUMNS = "official_tests", "input_output", "verification_info", "tests", "test_cases", "test"
LANGUAGE_COLUMNS = "language", "programming_language", "lang"
_CODE_CONTESTS = "public_tests", "private_tests", "generated_tests"  # which all run
_TEST_SOURCES = "functional", "pytest", "assert_case"  # keys inside a column of tests


def of_tests(row: Mapping[str, Any]) -> list[str]:
    """All those that run, with any public ones first."""
    if row.get("official_tests") is not None:  # here `generated_tests` only counts other files'
        return [column for column in ("examples", "official_tests") if row.get(column) is not None]
    columns = [column for column in _CODE_CONTESTS if row.get(column) is not None]
    if "private_tests" in columns:
        return columns
    return columns + [column for column in TEST_COLUMNS if row.get(column) is not None][:1]


def tests_in(row: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each of those, which may turn out to be Python source. Raises InputError."""
    tests = {}
    for column in of_tests(row):
        value = parsed(parsed(row[column]))  # JSON may be encoded twice
        if isinstance(value, Mapping):
            value = _unwrapped(value, column)
        tests[column] = value
    return tests


def _unwrapped(tests: Mapping[str, Any], column: str) -> Any:
    """The Python source that `tests` holds under a key, if it has such a key, or else `tests`."""
    if reason := _why_lost(tests, used=(*_TEST_SOURCES, "test_cases"), program=""):
        raise InputError(f"inside {column!r}, {reason}")
    keys = [key for key in (*_TEST_SOURCES, "test_cases", "inputs") if is_filled(tests.get(key))]
    if len(keys) > 1:
        raise InputError(f"its {column!r} has both {keys[0]!r} and {keys[1]!r}. Keep one")
    if keys and keys[0] in _TEST_SOURCES:
        return tests[keys[0]]
    return tests


def refuse_unread(row: Mapping[str, Any], program: str, used: Container[str] = ()) -> None:
    """Raise InputError for tests or set-up that are neither in `used` nor part of `program`."""
    if reason := _why_lost(row, used, program):
        raise InputError(reason)


def _why_lost(fields: Mapping[str, Any], used: Container[str], program: str) -> str | None:
    # A rule or a language is followed or refused where it is read.
    read_elsewhere = {*rules_among(fields), *LANGUAGE_COLUMNS}
    unread = {
        name: value
        for name, value in fields.items()
        if name not in used and name not in read_elsewhere and is_filled(value)
    }
    return ignored_column(unread, (), program, of_tests=TEST_COLUMNS)
