"""The rows of a user's file of any type. The type is told by the content, never by the name."""

from __future__ import annotations

import io
import itertools
import os
import re
from collections.abc import Iterator

from ..core.errors import InputError
from ..core.tables import resolve
from . import delimited, json_tables
from .json_tables import ID_KEYS
from .records import (
    GZIP_ERRORS,
    MAX_RECORD,
    PathLike,
    Place,
    Records,
    Row,
    first_character,
    gzip_error,
    line_error,
    open_bytes,
    parse_json,
    place_name,
    read_lines,
)

# By their first bytes. A reader takes the path and a file in which it can seek.
_BINARY = {b"PAR1": "parquet:read", b"PK\x03\x04": "archives:read"}

_SIGNATURE_SIZE = 512  # bytes, within which each pattern below must match
_AS_A_TABLE = "Save it as JSON Lines, CSV or Parquet"
_UNPACK = "Unpack it first. Only gzip is read directly"
_UNREADABLE = {
    rb"ARROW1|\xff\xff\xff\xff": f"an Arrow file. {_AS_A_TABLE}",
    rb"\xd0\xcf\x11\xe0": f"an Excel workbook. {_AS_A_TABLE}",
    rb"SQLite format": f"an SQLite database. {_AS_A_TABLE}",
    rb"\x80[\x02-\x05]": f"a pickle, which could run code when it is loaded. {_AS_A_TABLE}",
    rb"\x28\xb5\x2f\xfd": f"compressed with Zstandard. {_UNPACK}",
    rb"BZh\d": f"compressed with bzip2. {_UNPACK}",
    rb"\xfd7zXZ": f"compressed with xz. {_UNPACK}",
    rb"(?s).{257}ustar[\0 ]": f"a tar archive. {_UNPACK}",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the file itself with git lfs pull",
    rb"(?i)\s*<(?:!doctype )?html": "a web page. Download the raw file",
    rb"\0{512}": "filled with zero bytes at its start. Copy it again",
}


def read_rows(
    path: PathLike,
    max_record: int = MAX_RECORD,
    parses_lists: bool = True,
    numbers_are_ids: bool = False,
) -> Records:
    """Lazily yield each row of a JSON, CSV, TSV, Parquet or zip file, with its place.

    With `parses_lists`, a CSV cell may be a list of strings. With `numbers_are_ids`, a number that
    labels a row of a JSON table is its id. Raises InputError.
    """
    with open_bytes(path) as file:
        try:
            start = file.peek()[:_SIGNATURE_SIZE]
            for signature, reader in _BINARY.items():
                if start.startswith(signature):
                    seekable_file = file if file.seekable() else io.BytesIO(file.read())
                    yield from resolve("inputs", reader)(path, seekable_file)
                    return
        except GZIP_ERRORS as error:
            raise gzip_error(path, 1, error) from None
        _refuse_unreadable_type(path, start)
        lines = read_lines(path, file, max_record)
        yield from _text_rows(path, lines, max_record, parses_lists, numbers_are_ids)


def _refuse_unreadable_type(path: PathLike, start: bytes) -> None:
    if start.startswith(b"{"):
        return
    for signature, description in _UNREADABLE.items():
        if re.match(signature, start):
            raise InputError(f"{os.fspath(path)} is {description}")


def _text_rows(
    path: PathLike, lines: Iterator[str], max_record: int, parses_lists: bool, numbers_are_ids: bool
) -> Records:
    header, lines = _peek_at_header(lines)
    if header is not None:
        yield from delimited.read(path, lines, header, parses_lists)
        return
    for line, value in parse_json(path, lines, max_record=max_record):
        table = json_tables.rows_of(value, numbers_are_ids)
        if table is None:
            yield line, value
            continue
        for number, row in enumerate(table, 1):
            yield f"row {number}", row


def _peek_at_header(lines: Iterator[str]) -> tuple[delimited.Header | None, Iterator[str]]:
    """The header if the text is CSV or TSV, and all the lines again, from the first."""
    head = []
    for line in itertools.islice(lines, delimited.HEADER_WITHIN):
        head.append(line)
        if first_character(line):
            break
    if first_character("".join(head)) in ("{", "["):
        # One line of JSON may be very large, so no more are read ahead.
        return None, itertools.chain(head, lines)
    head.extend(itertools.islice(lines, delimited.HEADER_WITHIN - len(head)))
    return delimited.find_header(head), itertools.chain(head, lines)


def read_problem_rows(path: PathLike, needs_ids: bool = True) -> Iterator[tuple[Place, Row]]:
    """A problem file's rows. Each is an object with a `task_id` of its own, or else a `name`.

    Without `needs_ids`, a row that has neither gets another id of its own, or else its number.
    """
    places: dict[str, Place] = {}  # by task id
    for number, (place, row) in enumerate(read_rows(path, numbers_are_ids=True)):
        if isinstance(row, dict) and "task_id" not in row:
            if needs_ids:
                row = {"task_id": row.get("name"), **row}
            else:
                row = {"task_id": _unique_id(row, number, places), **row}
        if not isinstance(row, dict) or not _is_id(row["task_id"]):
            problem = "expected an object with a 'task_id'. Is this a problem file?"
            raise line_error(path, place, problem)
        task_id = str(row["task_id"])
        if task_id in places:
            problem = f"task {task_id!r} is also on {place_name(places[task_id])}. Keep only one"
            raise line_error(path, place, problem)
        places[task_id] = place
        yield place, row


def _is_id(value: object) -> bool:
    return type(value) in (str, int)  # `isinstance` would take a bool for an int


def _unique_id(row: Row, number: int, taken: dict[str, Place]) -> object:
    for key in ID_KEYS:
        if not _is_id(row.get(key)):
            continue
        if str(row[key]) in taken:
            return f"{row[key]}#{number}"
        return row[key]
    return number
