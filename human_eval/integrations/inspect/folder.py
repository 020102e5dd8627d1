"""A sample's files between two commands. They are in memory, so no path reaches the host."""

from __future__ import annotations

import base64
import errno
import os
import posixpath
import stat

from ...core.files import why_not_inside_a_folder
from ...judges.commands.judge import Entry
from .refusals import outside_the_folder

_NEW_FILE = stat.S_IFREG | 0o644
_NEW_FOLDER = stat.S_IFDIR | 0o755
_MOST_LINKS = 40


def os_error(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)


class Folder:
    """Its methods raise OSError as a real folder's would, and HarnessError for a path outside."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}  # by relative path

    def read(self, name: str) -> bytes:
        entry = self._file_at(self._resolved(name), name, stat.S_IRUSR)
        if entry is None:
            raise os_error(errno.ENOENT, name)
        return base64.b64decode(entry["content"])

    def write(self, name: str, content: bytes) -> None:
        path = self._resolved(name)
        old = self._file_at(path, name, stat.S_IWUSR)
        self._make_folder(posixpath.dirname(path), name)
        mode = _NEW_FILE if old is None else old["mode"]
        self.entries[path] = Entry(mode=mode, content=base64.b64encode(content).decode())

    def _file_at(self, path: str, name: str, permission: int) -> Entry | None:
        entry = self.entries.get(path)
        if path == "." or (entry and stat.S_ISDIR(entry["mode"])):
            raise os_error(errno.EISDIR, name)
        if entry and not entry["mode"] & permission:
            raise os_error(errno.EACCES, name)
        return entry

    def _make_folder(self, path: str, name: str) -> None:
        if not path:
            return
        self._make_folder(posixpath.dirname(path), name)
        entry = self.entries.setdefault(path, Entry(mode=_NEW_FOLDER, content=""))
        if not stat.S_ISDIR(entry["mode"]):
            raise os_error(errno.ENOTDIR, name)

    def _resolved(self, name: str) -> str:
        path = name
        for _ in range(_MOST_LINKS):
            path = posixpath.normpath(path)
            if path != "." and why_not_inside_a_folder(path):
                raise outside_the_folder(name)
            followed = self._with_first_link_followed(path)
            if followed is None:
                return path
            path = followed
        raise os_error(errno.ELOOP, name)

    def _with_first_link_followed(self, path: str) -> str | None:
        parts = path.split("/")
        for index in range(len(parts)):
            entry = self.entries.get("/".join(parts[: index + 1]))
            if entry and stat.S_ISLNK(entry["mode"]):
                return posixpath.join(*parts[:index], entry["content"], *parts[index + 1 :])
        return None
