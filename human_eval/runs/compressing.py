"""Compress a file of rows whose name asks for that, as `write_jsonl` does."""

from __future__ import annotations

import contextlib
import gzip
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TextIO, cast

from ..core import files


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    """As `files.replacing`, but the file is compressed if its name ends in `.gz`."""
    with files.replacing(path) as file:
        if path.suffix.lower() != ".gz":
            yield file
            return
        # With no name or time in the header, the same rows give the same bytes.
        compressed = gzip.GzipFile("", "wb", fileobj=cast(TextIO, file).buffer, mtime=0)
        with io.TextIOWrapper(compressed, encoding="utf-8", newline="\n") as text:
            yield text
