"""Read a user's text file: its bytes, then its lines, then the JSON values in those lines.

JSON Lines is read a line at a time. JSON that is laid out in any other way is held in memory whole.
"""

from __future__ import annotations

import contextlib
import functools
import gzip
import io
import itertools
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, Union

from ..core.errors import InputError, MissingFileError
from .inflation import LimitedGzip

PathLike = Union[str, "os.PathLike[str]"]
Row = dict[str, Any]  # a problem or a sample, as a user gave it
Document = dict[str, Any]  # a JSON object that docs/run-folder.md or docs/reports.md describes
Place = Union[int, str]  # a line's number, or words such as "row 3" where a file has no lines
Records = Iterator[tuple[Place, Any]]

MAX_RECORD = 8 << 30  # characters. Other tools write a whole run as one object, of gigabytes.
MAX_DEPTH = 100
GZIP_ERRORS = EOFError, zlib.error, gzip.BadGzipFile
BOM = "\ufeff"  # files that were joined end to end have one at the start of each part

_GZIP_SIGNATURE = b"\x1f\x8b"
_NOT_BLANK = re.compile(rf"[^\s{BOM}]")
_LINE_END = re.compile(r"\r\n?|\n")
_DECODER = json.JSONDecoder()
_TOO_DEEP = f"the JSON is nested more than {MAX_DEPTH} deep. Flatten or remove it"


def place_name(place: Place) -> str:
    if isinstance(place, str):
        return place
    return f"line {place}"


def line_error(path: PathLike, line: Place, problem: str) -> InputError:
    return InputError(f"{os.fspath(path)}, {place_name(line)}: {problem}")


def gzip_error(path: PathLike, line: int, error: Exception) -> InputError:
    remedy = "Copy the file again, or pass it uncompressed"
    return line_error(path, line, f"the gzip stream is cut short or damaged ({error}). {remedy}")


def _size_error(path: PathLike, line: int, max_record: int) -> InputError:
    problem = f"a record is larger than the limit of {max_record >> 20} MiB"
    return line_error(path, line, f"{problem}. Shorten or remove it")


def read_records(
    path: PathLike, *, open_arrays: bool = True, max_record: int = MAX_RECORD
) -> Iterator[tuple[int, Any]]:
    """Lazily yield each JSON value in a file, with the line that it starts on.

    The file may be gzip, and UTF-8, -16 or -32 with any line ends. With `open_arrays`, an
    outermost array yields its items. Raises InputError.
    """
    with open_bytes(path) as file:
        lines = read_lines(path, file, max_record)
        yield from parse_json(path, lines, open_arrays=open_arrays, max_record=max_record)


def read_text(path: PathLike) -> str:
    """A whole text file, in the encodings that `read_records` accepts. Raises InputError."""
    with open_bytes(path) as file:
        return _join_lines(path, 1, read_lines(path, file), MAX_RECORD)


@contextlib.contextmanager
def open_bytes(path: PathLike) -> Iterator[io.BufferedReader[Any]]:
    """The file's bytes, inflated if they are gzip. Reading may raise one of GZIP_ERRORS."""
    try:
        file = open(os.path.expanduser(path), "rb")  # noqa: SIM115
    except FileNotFoundError:
        raise MissingFileError(f"{os.fspath(path)}: no such file. Check the path") from None
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: cannot be read ({error.strerror})") from None
    with file:
        if file.peek().startswith(_GZIP_SIGNATURE):
            yield io.BufferedReader(LimitedGzip(file))
        else:
            yield file


def read_lines(
    path: PathLike, file: io.BufferedReader[Any], max_record: int = MAX_RECORD
) -> Iterator[str]:
    """Lazily yield the lines of `file`, with each line end as LF. Raises InputError."""
    number = 1
    try:
        encoding = json.detect_encoding(file.peek())
        with io.TextIOWrapper(file, encoding) as text:
            for line in iter(functools.partial(text.readline, max_record + 1), ""):
                if len(line) > max_record:
                    raise _size_error(path, number, max_record)
                yield line
                number += 1
    except GZIP_ERRORS as error:
        raise gzip_error(path, number, error) from None
    except UnicodeDecodeError as error:
        # The text is decoded a block at a time, so the bad byte may be some lines further on.
        before_bad_byte = error.object[: error.start].decode(error.encoding, "replace")
        number += len(_LINE_END.findall(before_bad_byte))
        problem = f"this is not {error.encoding.upper()} text. Save the file as UTF-8"
        raise line_error(path, number, problem) from None


def _join_lines(path: PathLike, first_line: int, lines: Iterable[str], max_record: int) -> str:
    text = io.StringIO()
    size = 0
    for line in lines:
        size += text.write(line)
        if size > max_record:
            raise _size_error(path, first_line, max_record)
    return text.getvalue()


def first_character(text: str) -> str:
    """The first that is not blank, or an empty string if there is none."""
    match = _NOT_BLANK.search(text)
    return match.group() if match else ""


def parse_json(
    path: PathLike, lines: Iterator[str], *, open_arrays: bool = True, max_record: int = MAX_RECORD
) -> Iterator[tuple[int, Any]]:
    """As `read_records`, from the lines of a file that is already open."""
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            value = json.loads(line.removeprefix(BOM))
        except (ValueError, RecursionError) as error:
            text = line
            if _may_continue(error):
                text = _join_lines(path, number, itertools.chain([line], lines), max_record)
            yield from _JsonText(path, number, text).values(open_arrays)
            continue
        if line.count("[") + line.count("{") > MAX_DEPTH and _is_too_deep(value):
            raise line_error(path, number, _TOO_DEEP)
        if open_arrays and isinstance(value, list):
            for item in value:
                yield number, item
        else:
            yield number, value


def _may_continue(error: Exception) -> bool:
    """Whether a line that `json.loads` refused may hold the start of a value of several lines."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.pos == len(error.doc) or error.msg == "Extra data"


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, (dict, list))]
        if not containers:
            return False
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    return True


class _JsonText:
    """JSON values one after another in a string.

    The `json` module decodes each value. This class only steps from one value to the next, and
    counts the lines so that a message can name one.
    """

    def __init__(self, path: PathLike, first_line: int, text: str) -> None:
        self._path = path
        self._text = text
        self._position = 0
        self._line = first_line

    def values(self, open_arrays: bool) -> Iterator[tuple[int, Any]]:
        while character := self._skip_blanks():
            if character == "[" and open_arrays:
                yield from self._array_items()
            else:
                yield self._decode_value()

    def _array_items(self) -> Iterator[tuple[int, Any]]:
        self._position += len("[")
        while self._skip_blanks() != "]":
            yield self._decode_value()
            separator = self._skip_blanks()
            if separator == ",":
                self._position += len(",")
            elif separator != "]":
                raise self._error("the array is cut short or lacks a comma. Repair it")
        self._position += len("]")

    def _decode_value(self) -> tuple[int, Any]:
        try:
            value, end = _DECODER.raw_decode(self._text, self._position)
        except json.JSONDecodeError as error:
            raise self._syntax_error(error) from None
        except RecursionError:
            raise self._error(_TOO_DEEP) from None
        except ValueError:
            raise self._error("a number has too many digits. Write it as a string") from None
        if _is_too_deep(value):
            raise self._error(_TOO_DEEP)
        first_line = self._line
        self._move_to(end)
        return first_line, value

    def _skip_blanks(self) -> str:
        """Move to the next character that is not blank and return it, or "" at the end."""
        match = _NOT_BLANK.search(self._text, self._position)
        if match is None:
            self._move_to(len(self._text))
            return ""
        self._move_to(match.start())
        return match.group()

    def _move_to(self, position: int) -> None:
        self._line = self._line_at(position)
        self._position = position

    def _line_at(self, position: int) -> int:
        return self._line + self._text.count("\n", self._position, position)

    def _error(self, problem: str) -> InputError:
        return line_error(self._path, self._line, problem)

    def _syntax_error(self, error: json.JSONDecodeError) -> InputError:
        line = self._line_at(error.pos)
        place = f"column {error.colno}" if line == self._line else f"line {line}"
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        remedy = "Repair or remove it"
        if self._text.startswith("'", error.pos):
            remedy = "JSON needs double quotes. Write each row with json.dumps, and not with str"
        return self._error(
            f"this record is cut short or is not JSON ({cause}, at {place}). {remedy}"
        )
