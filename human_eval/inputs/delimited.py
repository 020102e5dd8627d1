"""CSV and TSV, as spreadsheets and pandas save them."""

from __future__ import annotations

import ast
import csv
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from .records import MAX_RECORD, PathLike, Records, line_error

KNOWN_COLUMNS = set(
    "task_id question_id name prompt completion solution code test entry_point "
    "canonical_solution".split()
)
_DELIMITERS = ",;\t|"
_TITLE_LINES = 20
_STRING = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_LIST = re.compile(rf"\[\s*(?:{_STRING}[\s,]*)+\]")
_SPREADSHEET_ERRORS = "#NAME?", "#VALUE!", "#REF!", "#ERROR!"
_EXCEL_CELL = 32767  # characters


class Header(NamedTuple):
    line: int
    delimiter: str
    is_padded: bool  # a space follows each delimiter
    names: list[str]


def header_in(start: str) -> Header | None:
    """The line that names the columns, which a title may precede. None if this is no table."""
    if start.lstrip()[:1] in "{[":
        return None
    candidates = []
    for number, line in enumerate(start.split("\n", _TITLE_LINES)[:_TITLE_LINES], 1):
        for delimiter in _DELIMITERS:
            is_padded = line.count(delimiter) == line.count(delimiter + " ")
            names = [_column(cell) for cell in line.split(delimiter)]
            if sum(map(bool, names)) > 1:
                header = Header(number, delimiter, is_padded, names)
                if not KNOWN_COLUMNS.isdisjoint(names):
                    return header
                candidates += [header] * (
                    number == 1 and all(map(str.isidentifier, filter(None, names)))
                )
    return candidates[0] if candidates else None


def _column(cell: str) -> str:
    name = cell.strip().strip('"').strip()
    usual = re.sub(r"[\s-]+", "_", name.lower())
    return usual if usual in KNOWN_COLUMNS else "" if name.startswith("Unnamed: ") else name


def read(path: PathLike, lines: Iterator[str], header: Header) -> Records:
    rows = _cells(path, lines, header)
    _, titles = next(rows)
    names = [_column(title) for title in titles]
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise line_error(path, header.line, f"two columns are named {repeated[0]!r}. Rename one")
    width = max((at + 1 for at, name in enumerate(names) if name), default=0)
    for line, cells in rows:
        if not any(map(str.strip, cells)) or cells == titles:
            continue
        if len(cells) < width or any(map(str.strip, cells[width:])):
            raise line_error(
                path,
                line,
                f"the row has {len(cells)} cells, and the header names {width} columns. Put a "
                f"cell that holds a line end or {header.delimiter!r} in double quotes",
            )
        for cell in cells:
            if cell in _SPREADSHEET_ERRORS or len(cell) == _EXCEL_CELL:
                problem = "a spreadsheet cut a cell short, or took it for a formula"
                raise line_error(path, line, f"{problem}. Use the file from before it was opened")
        yield line, {name: _value(name, cell) for name, cell in zip(names, cells) if name}


def _cells(path: PathLike, lines: Iterator[str], header: Header) -> Iterator[tuple[int, list[str]]]:
    for _ in range(header.line - 1):
        next(lines)
    lines = _unpadded(lines, header.delimiter) if header.is_padded else lines
    reader = csv.reader(lines, delimiter=header.delimiter, strict=True)
    while True:
        line = header.line + reader.line_num
        callers_limit = csv.field_size_limit(MAX_RECORD)  # it holds for the whole process
        try:
            cells = next(reader, None)
        except csv.Error as error:
            remedy = "Close each quoted cell, and double each quote inside one"
            raise line_error(path, line, f"this row is not CSV ({error}). {remedy}") from None
        finally:
            csv.field_size_limit(callers_limit)
        if cells is None:
            return
        yield line, cells


def _unpadded(lines: Iterator[str], delimiter: str) -> Iterator[str]:
    """Without the one space after each delimiter. Any more are a cell's indentation."""
    in_quotes = 0
    for line in lines:
        pieces = line.split('"')
        for at in range(in_quotes, len(pieces), 2):
            pieces[at] = pieces[at].replace(delimiter + " ", delimiter)
        in_quotes = (in_quotes + len(pieces) - 1) % 2
        yield '"'.join(pieces)


def _value(name: str, cell: str) -> object:
    """A cell is text, unless it is a numeric id or a list of strings."""
    if name == "task_id" and re.fullmatch(r"(?:0|[1-9][0-9]{0,17})(?:\.0)?", cell):
        return int(cell.partition(".")[0])
    if name.endswith(("_list", "_imports")) and cell in ("", "[]"):
        return []
    return listed(cell)


def listed(cell: str) -> list[str] | str:
    """The strings in a list that was saved as text, or else `cell` itself."""
    if not _LIST.fullmatch(cell):
        return cell
    try:
        return list(json.loads(cell))
    except ValueError:
        pass
    try:  # pandas writes a list as Python does, and an array with no commas
        return [ast.literal_eval(each) for each in re.findall(_STRING, cell)]
    except (SyntaxError, ValueError):
        return cell
