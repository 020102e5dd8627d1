"""A contest row's own rules, as the contest judge's payload holds them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

from ...core.errors import InputError
from ...core.files import why_not_inside_a_folder
from ...judges.contests.comparing import DEFAULT, Comparison
from ...judges.contests.problem import Payload
from ...judges.languages.table import LANGUAGES, contest_key_of
from ..cells import has_a_value, is_filled, switch_in
from ..limits import is_code_contests_plus
from . import checker, statements
from .columns import LANGUAGE_COLUMNS, of_tests

PYTHON = "py"  # beside the keys of LANGUAGES
_PYTHON_NAMES = re.compile(r"(?:c?python|pypy|py) ?-?3?(?:\.\d+)?")
_HUMAN_LANGUAGES = "en", "english", "zh", "chinese", "ru", "russian", "ja", "japanese"


def followed_columns(row: Mapping[str, Any]) -> tuple[str, ...]:
    checker_columns = "checker", "generated_checker", "checker_protocol"
    columns = *checker_columns, "tolerance", "ignore_case", "case_sensitive"
    if is_code_contests_plus(row):
        # Its `validator` tried the tests' inputs when the set was made, and judges no answer.
        return *columns, "validator"
    return *columns, *checker.FLAG_COLUMNS


def language_of(row: Mapping[str, Any]) -> str | None:
    """PYTHON, a key of LANGUAGES, or None if the row leaves it open. Raises InputError.

    The row may be a problem's or a sample's.
    """
    names = [row.get(column) for column in LANGUAGE_COLUMNS]
    for column in of_tests(row):
        if isinstance(row[column], Mapping):  # as {"language": ..., "test_cases": ...}
            names.append(row[column].get("language"))
    languages = {_language_named(str(name).strip().lower()) for name in names if _is_a_name(name)}
    if len(languages) > 1:
        raise InputError("its columns name different languages. Keep one")
    return next(iter(languages), None)


def _is_a_name(value: object) -> bool:
    return isinstance(value, str) and is_filled(value) and value.lower() not in _HUMAN_LANGUAGES


def _language_named(name: str) -> str:
    if _PYTHON_NAMES.fullmatch(name):
        return PYTHON
    if key := contest_key_of(name):
        return key
    raise InputError(
        f"its language is {name[:30]!r}. A contest's answers can be judged in python, "
        f"{', '.join(LANGUAGES)}"
    )


def rules_of(row: Mapping[str, Any], statement: str) -> Payload:
    """Raises InputError for a rule that cannot be followed."""
    if statements.is_interactive(statement) or is_filled(row.get("interaction_format")):
        raise InputError("it is interactive, and such a problem cannot be judged. Leave it out")
    rules = Payload(comparison=_comparison_of(row, statement)._asdict())
    if source := checker.checker_of(row):
        rules["checker"] = source
    rules.update(_files_of_io(row))
    return rules


def _comparison_of(row: Mapping[str, Any], statement: str) -> Comparison:
    comparison = DEFAULT
    if "official_tests" in row:  # open-r1's own way
        comparison = comparison._replace(ignores_lines=True, yes_in_any_case=True)
    if checker.protocol_of(row) == "kattis":  # Kattis's, where there is no validator
        comparison = Comparison(0, 0, ignores_case=True, ignores_lines=True)

    tolerance = _tolerance_of(row)
    if tolerance is not None:
        comparison = comparison.within(absolute=tolerance, relative=tolerance)
    elif bound := statements.bound_in(statement):
        comparison = comparison.within(bound.absolute, bound.relative)

    if (ignores_case := switch_in(row, "ignore_case")) is not None:
        return comparison._replace(ignores_case=ignores_case)
    if (heeds_case := switch_in(row, "case_sensitive")) is not None:
        return comparison._replace(ignores_case=not heeds_case)
    if statements.allows_any_case(statement):
        return comparison._replace(ignores_case=True)
    return comparison


def _tolerance_of(row: Mapping[str, Any]) -> float | None:
    value = row.get("tolerance")
    if not has_a_value(value):
        return None
    try:
        tolerance = float(str(value))
    except ValueError:
        tolerance = math.nan
    if not 0 <= tolerance < math.inf:
        raise InputError(f"its 'tolerance' is {str(value)[:30]!r}. Give a number such as 1e-6")
    return tolerance


def _files_of_io(row: Mapping[str, Any]) -> Payload:
    """The files that take the place of standard input and output."""
    mode = row.get("input_mode")
    if is_filled(mode) and mode not in ("stdio", "stdin", "file"):
        raise InputError(f"its 'input_mode' is {str(mode)[:30]!r}. It must be stdio or file")
    if mode == "file":
        return Payload(input_file="input.txt", output_file="output.txt")
    names = Payload()
    if name := _file_name(row, "input_file"):
        names["input_file"] = name
    if name := _file_name(row, "output_file"):
        names["output_file"] = name
    return names


def _file_name(row: Mapping[str, Any], column: str) -> str | None:
    """CodeContests names the file, for the few problems that have one."""
    name = row.get(column)
    if not isinstance(name, str) or not is_filled(name) or re.match("std|standard", name):
        return None
    if reason := why_not_inside_a_folder(name):
        raise InputError(f"in {column!r}, {reason}")
    return name
