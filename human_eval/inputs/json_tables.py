"""A whole table in one JSON object, in any of the forms that pandas' `to_json` writes."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from typing import Any

from .delimited import KNOWN_COLUMNS
from .records import Row

ID_KEYS = "name", "question_id", "problem_id", "id"  # where a row has no task_id
_ID_COLUMNS = "task_id", "question_id", "name"  # those that outrank any label
_NUMBER = re.compile("0|[1-9][0-9]{0,17}")

_Labelled = list[tuple[object, Row]]  # a label is None where the table has none


def rows_of(value: Any, numbers_are_ids: bool) -> list[Row] | None:
    """The rows of the table, or None if `value` is not one.

    A row's label is its id, unless a column has the ids. A label that is a number is an id only
    with `numbers_are_ids`: in a table of samples, it only counts the rows.
    """
    labelled = _labelled_rows(value)
    if labelled is None:
        return None
    return [_with_id(label, row, numbers_are_ids) for label, row in labelled]


def _labelled_rows(value: Any) -> _Labelled | None:
    if not isinstance(value, dict) or not value:
        return None
    if "task_id" in value and not isinstance(value["task_id"], (dict, list)):
        return None  # an ordinary row
    if value.keys() - {"index"} == {"columns", "data"} and _are_all(list, value.values()):
        return _from_split(value)
    if value.keys() == {"schema", "data"} and isinstance(value["data"], list):
        return [(None, row) for row in value["data"]]
    if _are_all(dict, value.values()):
        if KNOWN_COLUMNS.isdisjoint(value):
            return list(value.items())
        return _from_labelled_columns(value)
    if "task_id" in value and _are_all(list, value.values()):
        return _from_listed_columns(value)
    return None


def _are_all(kind: type, values: Iterable[object]) -> bool:
    return all(isinstance(value, kind) for value in values)


def _from_split(table: dict[str, list[Any]]) -> _Labelled | None:
    """From {"columns": [name, ...], "index": [label, ...], "data": [[cell, ...], ...]}."""
    if not _are_all(list, table["data"]):
        return None
    names = [str(name) for name in table["columns"]]
    labels = itertools.chain(table.get("index", ()), itertools.repeat(None))
    return [(label, dict(zip(names, cells))) for label, cells in zip(labels, table["data"])]


def _from_labelled_columns(columns: dict[str, dict[str, Any]]) -> _Labelled | None:
    """From {name: {label: cell, ...}, ...}."""
    labels = next(iter(columns.values())).keys()
    if any(column.keys() != labels for column in columns.values()):
        return None
    rows: _Labelled = []
    for label in labels:
        row = {name: column[label] for name, column in columns.items()}
        rows.append((label, row))
    return rows


def _from_listed_columns(columns: dict[str, list[Any]]) -> _Labelled | None:
    """From {name: [cell, ...], ...}."""
    lengths = {len(column) for column in columns.values()}
    if len(lengths) > 1:
        return None
    return [(None, dict(zip(columns, cells))) for cells in zip(*columns.values())]


def _with_id(label: object, row: Row, numbers_are_ids: bool) -> Row:
    if label is None or any(column in row for column in _ID_COLUMNS):
        return row
    if str(label).isdigit() and (not numbers_are_ids or any(key in row for key in ID_KEYS)):
        return row
    if _NUMBER.fullmatch(str(label)):  # JSON makes text of an object's keys
        label = int(str(label))
    return {"task_id": label, **row}
