"""Write files so that a reader, a crash or a second run never sees half of one."""

from __future__ import annotations

import contextlib
import errno
import io
import itertools
import json
import os
import posixpath
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, BinaryIO

from .errors import InputError

REPLACED = "replaced"  # the folder into which `overwrite` moves what was paid for
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_NOT_IN_A_NAME = re.compile("[\0\\\\\ud800-\udfff]")
_LONGEST_NAME = 255  # bytes
_LONGEST_PATH = 1000


def check_writable(path: Path, setting: str, inputs: Sequence[str | os.PathLike[str]]) -> Path:
    """The real path of an output file. Raises InputError if it cannot or must not be written."""
    real_path = Path(os.path.realpath(path.expanduser()))
    problem = _why_not_writable(real_path, inputs)
    if problem:
        raise InputError(
            f"{path} cannot be written: {problem}. Choose another path with `{setting}`"
        )
    return real_path


def _why_not_writable(path: Path, inputs: Sequence[str | os.PathLike[str]]) -> str | None:
    if os.path.lexists(path):
        if not path.is_file():
            return "it is not a regular file"
        if any(os.path.exists(source) and path.samefile(source) for source in inputs):
            return "it is an input of this run"
        if not os.access(path, os.W_OK):
            return "permission is denied"
    if not path.parent.is_dir():
        return "its folder does not exist"
    if not os.access(path.parent, os.W_OK):
        return "permission is denied"
    return None


@contextlib.contextmanager
def writing_to(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put the path into a full disk's error, which has none when it comes from a write."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM and error.filename is None:
            error.filename = os.fspath(path)
        raise


@contextlib.contextmanager
def _replacing_bytes(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends well.

    Each writer has a temporary folder of its own. A file made in that folder gets its mode from
    the umask, whereas one made by `tempfile` itself could be read only by its owner.
    """
    with writing_to(path), tempfile.TemporaryDirectory("", ".partial-", path.parent) as folder:
        partial = Path(folder, "partial")
        with open(partial, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        with contextlib.suppress(OSError):  # there may be no old file, or no modes on this disk
            shutil.copymode(path, partial)
        os.replace(partial, path)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    """A UTF-8 text file that takes the place of `path` only if the block ends well."""
    with _replacing_bytes(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", errors="backslashreplace", newline="\n")
        yield text
        text.flush()


def write_bytes(path: Path, data: bytes) -> None:
    """Write the file whole or not at all, and make any missing folders."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _replacing_bytes(path) as file:
        file.write(data)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as file:
        file.write(json.dumps(value, indent=2) + "\n")


def remove_with(owner: object, path: str) -> None:
    """Remove the temporary file or folder when `owner` is collected, or else at exit."""
    weakref.finalize(owner, _remove, path, os.getpid())


def _remove(path: str, owner_pid: int) -> None:
    if os.getpid() != owner_pid:  # a forked child inherits the finalizer
        return
    if os.path.isdir(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        Path(path).unlink(missing_ok=True)


def why_not_inside_a_folder(name: str, others: Iterable[str] = ()) -> str | None:
    """Why no file of this name can be put in a program's folder, beside the `others`."""
    parts = posixpath.normpath(name).split("/")
    leaves_the_folder = parts[0] in ("", ".", "..")
    if leaves_the_folder or _NOT_IN_A_NAME.search(name):
        return f"{name[:80]!a} is not a path inside the program's folder"
    if len(name.encode()) > _LONGEST_PATH or max(len(p.encode()) for p in parts) > _LONGEST_NAME:
        return f"the name {name[:80]!a}... is too long"
    if any(posixpath.normpath(other).startswith("/".join(parts) + "/") for other in others):
        return f"{name[:80]!a} names both a file and a folder"
    return None


def new_folder_for_replaced(parent: Path) -> Path:
    """Make the first of replaced/1, replaced/2 and so on that does not exist."""
    numbers = itertools.count(1)
    while True:
        folder = parent / REPLACED / str(next(numbers))
        folder.parent.mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            return folder


def move_into(folder: Path, paths: Iterable[Path]) -> None:
    """Move those of the paths that exist, in their order."""
    for path in paths:
        if os.path.lexists(path):
            os.replace(path, folder / path.name)


def lock(fd: int, wait: bool) -> bool:
    """False if another process holds the lock. Where there are no locks, it is always given."""
    if sys.platform == "win32":
        return True
    import fcntl

    operation = fcntl.LOCK_EX
    if not wait:
        operation |= fcntl.LOCK_NB
    try:
        fcntl.flock(fd, operation)
    except BlockingIOError:
        return False
    except OSError:
        pass  # some cluster file systems are mounted without locks
    return True


def unlock(fd: int) -> None:
    if sys.platform != "win32":
        import fcntl

        with contextlib.suppress(OSError):
            fcntl.flock(fd, fcntl.LOCK_UN)
