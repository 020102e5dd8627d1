"""Rows that a caller gives in place of a file: a list, a DataFrame or a `datasets.Dataset`."""

from __future__ import annotations

import json
import math
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Union

from ..core import files, integers
from ..core.errors import InputError
from .json_tables import ID_KEYS
from .records import PathLike

Source = Union[PathLike, Iterable[Any]]


class TemporaryPath(str):
    """The path of a JSON Lines copy. Its folder lasts as long as this object does.

    A pickle of it holds the rows, and unpickling writes them to a new temporary file.
    """

    def __reduce__(self) -> tuple[Callable[[bytes], TemporaryPath], tuple[bytes]]:
        return _file_holding, (Path(self).read_bytes(),)

    def __copy__(self) -> TemporaryPath:
        return self

    def __deepcopy__(self, memo: object) -> TemporaryPath:
        return self


@integers.of_any_length()
def as_file(source: Source) -> PathLike:
    """`source` if it is a path, or else a copy of its rows. Raises InputError."""
    if isinstance(source, bytes):
        return os.fsdecode(source)
    if isinstance(source, (str, os.PathLike)):
        return source
    path = _new_temporary_path()
    with files.writing_to(path), open(path, "w", encoding="utf-8") as file:
        for number, row in enumerate(_rows(source), 1):
            if not isinstance(row, Mapping):
                raise InputError(
                    f"item {number} of this {type(source).__name__} is a {type(row).__name__}, and "
                    "not a row. Give a path, a list of dicts, a DataFrame or one split of a Dataset"
                )
            file.write(json.dumps(plain(row)) + "\n")
    return path


def _file_holding(content: bytes) -> TemporaryPath:
    """Pickles name this function."""
    path = _new_temporary_path()
    Path(path).write_bytes(content)
    return path


def _new_temporary_path() -> TemporaryPath:
    folder = tempfile.mkdtemp(prefix="human-eval-")
    path = TemporaryPath(os.path.join(folder, "rows-in-memory"))
    files.remove_with(path, folder)
    return path


def _rows(source: Any) -> Iterable[Any]:
    if hasattr(source, "reset_index"):
        return _rows_of_pandas(source)
    if isinstance(source, Mapping):  # as `read_problems` gives
        return _rows_of_mapping(source)
    if isinstance(source, Iterable):
        return source
    return [source]


def _rows_of_mapping(rows: Mapping[Any, Any]) -> Iterable[Any]:
    """If no row has an id, they stay under their keys, as a table whose labels are the ids."""
    for row in rows.values():
        if not isinstance(row, Mapping) or any(key in row for key in ("task_id", *ID_KEYS)):
            return rows.values()
    return [rows] if rows else []


def _rows_of_pandas(table: Any) -> Iterable[Any]:
    """Of a DataFrame or a Series. An index that has a name of its own becomes a column."""
    index_name = table.index.name
    index_is_data = index_name is not None and index_name not in getattr(table, "columns", ())
    rows = table.reset_index(drop=not index_is_data)
    if table.ndim == 2:  # a DataFrame. A Series holds its rows as items
        rows = rows.to_dict("records")
    yield from rows


def plain(value: Any) -> Any:
    """`value` as JSON can hold it. A table's mark for a missing value becomes None."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    return str(value)
