"""Index a file of LiveCodeBench rows. It may hold gigabytes, so the tests are left on disk."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from ...core import files
from ...core.digests import sha256_of
from ...core.errors import InputError
from ...core.job import FileSpan
from ...inputs import records
from ...inputs.rows import read_rows
from .. import rules
from .task import ContestTask, stored_row

MAX_ROW = 1 << 30
_FIRST_BYTES = 200  # enough to tell how a file begins
_BLOCK = 1 << 20
_OVERLAP = 4  # bytes kept of the block before, in case a line's ending is split between two
_WHOLE_TABLE = re.compile(rb'\{"[^"]*": ?[{\[]')  # as pandas writes one, on a single line
_PRIVATE = re.compile(rb'"private_test_cases": ?"(?=[A-Za-z0-9+/]{4})')


class _Line(NamedTuple):
    number: int
    span: FileSpan
    row: Any  # without its encoded private tests


class _PlainCopy:
    """A plain JSON Lines copy of a file that cannot be read in place, kept while its tasks are."""

    def __init__(self, path: str) -> None:
        fd, self.path = tempfile.mkstemp(prefix="human-eval-", suffix=".jsonl")
        files.remove_with(self, self.path)
        with open(fd, "wb") as copy, records.open_bytes(path) as original:
            try:
                if _is_json_lines(original):
                    with records.open_bytes(path) as again:
                        shutil.copyfileobj(again, copy)
                    return
            except records.GZIP_ERRORS as error:
                raise records.gzip_error(path, 1, error) from None
            for _, row in read_rows(path, MAX_ROW):
                copy.write(json.dumps(row).encode() + b"\n")


def _is_json_lines(file: IO[bytes]) -> bool:
    """By how the first line begins and ends. The line is never held in full."""
    piece = file.readline(_FIRST_BYTES)
    if not piece.startswith(b'{"') or _WHOLE_TABLE.match(piece):
        return False
    while not piece.endswith(b"\n"):
        block = file.readline(_BLOCK)
        if not block:
            break
        piece = piece[-_OVERLAP:] + block
    has_bare_carriage_returns = b"}\r{" in piece
    return piece.rstrip().endswith(b"}") and not has_bare_carriage_returns


def _without_private_tests(line: bytes) -> bytes:
    """The line with an empty string for its encoded tests, which are nearly all of its bytes."""
    opening = _PRIVATE.search(line)
    if opening is None:
        return line
    closing_quote = line.find(b'"', opening.end())
    if closing_quote == -1:
        return line
    return line[: opening.end()] + line[closing_quote:]


def _lines(path: str, name_in_errors: str) -> Iterator[_Line]:
    with open(path, "rb") as file:
        number = 0
        offset = 0
        while line := file.readline(MAX_ROW):
            number += 1
            span = FileSpan(path, offset, len(line))
            offset += span.size
            line = _without_private_tests(line)
            if not line.strip():
                continue
            try:
                row = json.loads(line)
            except (ValueError, RecursionError) as error:
                problem = f"this row is cut short, over 1 GiB or not JSON ({error}). Repair it"
                raise records.line_error(name_in_errors, number, problem) from None
            yield _Line(number, span, row)


def index(path: str) -> tuple[list[ContestTask], str]:
    """The tasks in a file, and its SHA-256."""
    with open(path, "rb") as file:
        is_plain = _is_json_lines(file)
    if is_plain:
        copy = None
        plain_path = os.path.abspath(path)
    else:
        copy = _PlainCopy(path)
        plain_path = copy.path
    sha256 = sha256_of(path)
    tasks = []
    for line in _lines(plain_path, path):
        stored = stored_row(
            key=f"{sha256}:{line.span.offset}",
            origin=f"{path}, line {line.number}: ",
            attachment=line.span,
        )
        try:
            task = ContestTask(line.row, stored)
            rules.apply(line.row, task)
        except InputError as error:
            raise records.line_error(path, line.number, str(error)) from None
        task.plain_copy = copy
        tasks.append(task)
    return tasks, sha256
