"""A digest of what can change a verdict on this host, besides the job and the settings."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Container, Iterable, Iterator, Sequence

from .. import extraction, judges, sandbox
from ..core.errors import UsageError
from ..sandbox import host, limits, scratch
from ..sandbox.spec import SandboxError

_DIGEST_CHARS = 32
_MOST_COPIED_BYTES = limits.SCRATCH_BYTES // 2


def digest_of(import_path: list[str], memory_limit: int) -> str:
    """Of the host's memory, the installed packages and the workers' own code."""
    # Memory beyond twice the limit changes no verdict.
    memory = min(host.memory(), 2 * memory_limit)
    digest = hashlib.sha256(str(memory).encode())
    for folder in filter(os.path.isdir, import_path):
        for description in _installed_in(folder):
            digest.update(os.fsencode(description))
    for path in _own_source_files():
        with open(path, "rb") as file:
            digest.update(file.read())
    return digest.hexdigest()[:_DIGEST_CHARS]


def _installed_in(folder: str) -> Iterator[str]:
    """Describe each module and package in `folder`.

    A package's version is in the name of its `dist-info`. A folder's time would mislead.
    """
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith((".py", ".so", ".pyd")) and entry.is_file():
            status = entry.stat()
            yield f"{entry.name} {status.st_size} {status.st_mtime}"
        elif entry.name.endswith("-info") or os.path.exists(f"{entry.path}/__init__.py"):
            yield entry.name


def _own_source_files() -> Iterator[str]:
    for root in (*extraction.__path__, *judges.__path__, *sandbox.__path__):
        for folder, _, names in sorted(os.walk(root)):
            for name in sorted(names):
                if name.endswith((".py", ".java", ".js")):
                    yield os.path.join(folder, name)


def digest_of_copies(paths: Sequence[str], hidden: Sequence[str] = ()) -> str:
    """Of the names and contents that `copy` gives each sample. Raises UsageError for too much."""
    if not paths:
        return ""
    real_hidden = [os.path.realpath(path) for path in hidden]
    digest = hashlib.sha256()
    size = 0
    try:
        for target, source in scratch.copies(paths, real_hidden):
            if not os.path.isfile(source):
                continue
            size += os.path.getsize(source)
            if size > _MOST_COPIED_BYTES:
                raise UsageError("`copy` names over 128 MiB. Use `allow_read` for so much")
            with open(source, "rb") as file:
                digest.update(os.fsencode(target) + hashlib.sha256(file.read()).digest())
    except (SandboxError, OSError) as error:
        raise UsageError(str(error)) from None
    return digest.hexdigest()


def file_changed_since(when: float, paths: Iterable[str], hidden: Container[str]) -> str | None:
    """The first file at or below `paths` that was written after `when`. Bytecode does not count."""
    for path in paths:
        for file in _files_under(os.path.realpath(os.path.expanduser(path))):
            with contextlib.suppress(OSError):
                if os.stat(file).st_mtime > when and file not in hidden:
                    return file
    return None


def _files_under(path: str) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    for parent, folders, names in os.walk(path):
        if "__pycache__" in folders:
            folders.remove("__pycache__")
        yield from (os.path.join(parent, name) for name in names)
