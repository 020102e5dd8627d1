"""An append-only file of finished work, from which an interrupted run goes on.

After a header, each line is a key, a CRC-32 and a JSON value. A key is a digest of all that the
value depends on, so an entry made from another program or other settings is simply never asked
for. A damaged line is skipped, and its work is done again. An entry's place is its line's offset.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ..core import files
from ..core.errors import InputError, note

VERSION = 1
NOWHERE = 0  # the place of what is not in the journal. The header is there, so no entry can be
_SIGNATURE = b"human-eval journal "
_HEADER = b"%s%d\n" % (_SIGNATURE, VERSION)
_MAX_LINE = 256 << 20
_KEY_BYTES = 16
_LINE_START = re.compile(rb"(?P<key>[0-9a-f]{32}) (?P<checksum>[0-9a-f]{8}) ")
_VALUE_COLUMN = 42  # the length of what _LINE_START matches


def key_of(*parts: object) -> bytes:
    """A key for the work that depends on `parts`, as `str` writes them."""
    return key_of_text("\0".join(map(str, parts)))


def key_of_text(text: str) -> bytes:
    return hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=_KEY_BYTES).digest()


def is_journal(path: Path) -> bool:
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def entries(path: Path) -> Iterator[tuple[bytes, Any]]:
    """Each intact key and value of the journal at `path`, if there is one. It takes no lock."""
    if not path.is_file():
        return
    with open(path, "rb") as file:
        _check_header(path, file.read(len(_HEADER)))
        while line := file.readline(_MAX_LINE):
            key = _key_if_intact(line)
            if key is not None:
                yield key, json.loads(line[_VALUE_COLUMN:].decode())


def _check_header(path: Path, header: bytes) -> None:
    if not _HEADER.startswith(header):
        raise InputError(
            f"{path} is not a version {VERSION} journal. If a later human-eval wrote it, upgrade; "
            "otherwise move it away"
        )


class Journal:
    """One process holds a journal at a time, and a second waits its turn. Threads may share it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.found = 0  # how many entries earlier runs left
        self._places: dict[bytes, int] = {}  # by key
        self._end = len(_HEADER)  # where the last whole line ends
        self._lock = threading.Lock()
        self._writer = _open_locked(path)
        self._reader = open(path, "rb")  # noqa: SIM115
        self.found_at = os.fstat(self._reader.fileno()).st_mtime  # when it was last added to
        self.is_checked = False  # whether its user has made sure that those entries still hold
        try:
            self._read_header()
            self._read_entries()
        except BaseException:
            self._writer.close()
            self._reader.close()
            raise

    def _read_header(self) -> None:
        """Check the header, and complete it if the file is new or was cut short within it."""
        header = self._reader.read(len(_HEADER))
        _check_header(self.path, header)
        self._write(_HEADER[len(header) :])
        self._reader.seek(len(_HEADER))

    def _read_entries(self) -> None:
        is_cut_short = False
        while line := self._reader.readline(_MAX_LINE):
            key = _key_if_intact(line)
            if key is not None:
                self._places[key] = self._end
                self.found += 1
            self._end += len(line)
            is_cut_short = not line.endswith(b"\n")
        if is_cut_short:
            self._write(b"\n")
            self._end += 1

    def _write(self, data: bytes) -> None:
        written = 0
        with files.writing_to(self.path):
            while written < len(data):
                written += self._writer.write(data[written:])

    def __contains__(self, key: bytes) -> bool:
        return key in self._places

    def place_of(self, key: bytes) -> int:
        """The entry's place, for `at`, or NOWHERE."""
        return self._places.get(key, NOWHERE)

    def get(self, key: bytes) -> Any:
        """The value, or None."""
        if key not in self._places:
            return None
        return self.at(self._places[key])

    def at(self, place: int) -> Any:
        """The value of the entry at `place`."""
        with self._lock:
            self._reader.seek(place + _VALUE_COLUMN)
            text = self._reader.readline(_MAX_LINE)
        return json.loads(text.decode())

    def add(self, entries: list[tuple[bytes, Any]], sync: bool = False) -> list[int]:
        """Append keys with their values, and return their places. `sync` waits for the disk."""
        lines = [_line_of(key, value) for key, value in entries]
        places = []
        with self._lock:
            place = self._writer.seek(0, os.SEEK_END)
            if place != self._end:
                # An earlier write failed half way, so start on a new line.
                self._write(b"\n")
                place += 1
            self._write(b"".join(lines))
            for (key, _), line in zip(entries, lines):
                self._places[key] = place
                places.append(place)
                place += len(line)
            self._end = place
            if sync:
                with files.writing_to(self.path):
                    os.fsync(self._writer.fileno())
        return places

    def clear(self) -> None:
        """Drop every entry."""
        with self._lock, files.writing_to(self.path):
            self._writer.truncate(len(_HEADER))
            self._reader.close()  # its buffer holds the old entries
            self._reader = open(self.path, "rb")  # noqa: SIM115
            self._end = len(_HEADER)
            self._places.clear()
            self.found = 0

    def close(self, remove: bool = False) -> None:
        """A journal with nothing in it is always removed."""
        with self._lock:
            if self._writer.closed:
                return
            self._reader.close()
            if os.name == "nt":
                self._writer.close()  # an open file cannot be removed there
            if remove or self._end <= len(_HEADER):
                self.path.unlink(missing_ok=True)
            self._writer.close()


def _open_locked(path: Path) -> IO[bytes]:
    """Open the file for appending, once no other process holds it."""
    while True:
        try:
            writer = open(path, "ab", buffering=0)  # noqa: SIM115
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror}") from None
        if not files.lock(writer.fileno(), wait=False):
            note(f"another run holds {path}. Waiting for it to finish")
            files.lock(writer.fileno(), wait=True)
        if path.exists() and os.path.samestat(os.fstat(writer.fileno()), path.stat()):
            return writer
        writer.close()  # the run that we waited for has removed the file, or moved it


def _line_of(key: bytes, value: Any) -> bytes:
    hex_key = key.hex().encode()
    text = json.dumps(value).encode()
    return b"%s %08x %s\n" % (hex_key, zlib.crc32(hex_key + text), text)


def _key_if_intact(line: bytes) -> bytes | None:
    start = _LINE_START.match(line)
    if start is None:
        return None
    text = line[_VALUE_COLUMN:].removesuffix(b"\n")
    if int(start["checksum"], 16) != zlib.crc32(start["key"] + text):
        return None
    try:
        json.loads(text.decode())
    except (ValueError, RecursionError):
        return None
    return bytes.fromhex(start["key"].decode())
