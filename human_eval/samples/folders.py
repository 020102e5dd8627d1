"""A folder of samples, with either NAME.json.gz for each task or TASK/N.py for each sample."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ..core.errors import InputError
from ..inputs.records import PathLike, Records, read_records, read_text

_NUMBER_WIDTH = 20


def read_folder(path: PathLike) -> Records:
    """Lazily yield each record, with its file's name as its place. Raises InputError."""
    root = Path(path).expanduser()
    files = [file for file in root.glob("[!.]*.json.gz") if ".results." not in file.name]
    if not files:
        files = list(root.glob("[!.]*/[!.]*.py"))
    if not files:
        remedy = "Give the sample file itself"
        if inner := min(root.glob("*/samples.jsonl"), default=None):
            remedy = f"Name a run inside it, such as {inner.parent}"
        raise InputError(
            f"{os.fspath(path)} is a folder with no TASK/N.py or NAME.json.gz in it. {remedy}"
        )
    for file in sorted(files, key=_with_padded_numbers):
        place = str(file.relative_to(root))
        if file.suffix == ".py":
            task_id = "/".join(file.parent.name.rsplit("_", 1))  # Set_0 holds the task Set/0
            yield place, {"task_id": task_id, "solution": read_text(file)}
        else:
            for _, record in read_records(file):
                yield place, record


def _with_padded_numbers(file: Path) -> str:
    """A key that sorts 2.py before 10.py."""
    return re.sub(r"\d+", lambda number: number.group().zfill(_NUMBER_WIDTH), str(file))
