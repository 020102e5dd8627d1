"""A trainer's label, or ground truth, as a problem's row."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .. import benchmarks
from ..benchmarks.rules import rules_among
from ..benchmarks.shapes import parsed
from ..benchmarks.training.task import STATEMENT_COLUMNS, CasesTask
from ..inputs.records import Row

# A contest's columns that can change a verdict, besides those that `rules_among` knows.
_ONLY_BESIDE_THE_TESTS = (
    *STATEMENT_COLUMNS,
    *("input_format", "output_format", "note"),
    *("input_file", "output_file", "programming_language", "lang", "metadata"),
)
_ALSO_AMONG_THE_TESTS = "fn_name", "func_name", "function_name", "language"
_CONTEST_COLUMNS = (*_ONLY_BESIDE_THE_TESTS, *_ALSO_AMONG_THE_TESTS)


def row_of(label: Any) -> Row:
    """A label holds a whole row, a row's tests in any known form, or a task's id."""
    value = parsed(label)
    if isinstance(value, Mapping):
        for wrapper in ("ground_truth", "reward_model"):
            if wrapper in value:
                row = with_columns(row_of(value[wrapper]), value)
                return with_columns(row, value.get("extra_info"))
        if _is_whole_row(value):
            return dict(value)
        # With no row, its columns stand among the tests.
        if columns := _columns_among(value, _ONLY_BESIDE_THE_TESTS):
            tests = {name: part for name, part in value.items() if name not in columns}
            return {"tests": tests, **columns}
    if value is label and _looks_like_an_id(label):
        return {"task_id": label}
    # The label stays unparsed, since text is quicker to look up among the rows already read.
    return {"tests": label}


def with_columns(row: Row, beside: object) -> Row:
    """The row, with the columns that a trainer sends beside its label. The label's own win."""
    fields = parsed(beside)
    family = benchmarks.recognise(row)
    if family is None or not isinstance(fields, Mapping):
        return row
    names = _CONTEST_COLUMNS if family.task is CasesTask else ()
    columns = _columns_among(fields, names)
    # In a table, a row has None for each column that only other rows fill.
    missing = {name: value for name, value in columns.items() if row.get(name) is None}
    return {**row, **missing}


def _columns_among(fields: Mapping[str, Any], names: tuple[str, ...]) -> Row:
    """The fields that have one of these names, or the name of a rule."""
    named = {name: fields[name] for name in names if name in fields}
    return {**named, **rules_among(fields)}


def _is_whole_row(value: Mapping[str, Any]) -> bool:
    if "language" in value and "test_cases" in value:
        # The value of a `verification_info` column holds only tests, unless it has rules too.
        return any(column not in ("language", "test_cases") for column in value)
    return benchmarks.recognise(value) is not None or "task_id" in value


def _looks_like_an_id(label: object) -> bool:
    return isinstance(label, (str, int)) and len(str(label).split()) == 1
