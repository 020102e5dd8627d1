"""Copies of what a program may read, for a changed root on a host that allows no mounts.

Libraries can hold gigabytes, so a package is copied, with the system libraries that it links to,
when a program first imports it. A hard link stands in for a copy where it can.
"""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shutil
import stat
import subprocess

from .inside import paths
from .inside.chroot import ABSENT, NOBODY
from .spec import SandboxConfig

_ZONES = "/usr/share/zoneinfo"


class Mirror:
    def __init__(self, config: SandboxConfig) -> None:
        """Raises OSError for a user who is not root."""
        self._config, self._root = config, config["root"]
        os.chown(self._root, -1, NOBODY)
        os.chmod(self._root, 0o750)
        os.umask(0o022)
        self._absent: dict[str, list[str]] = {}
        for folder in filter(os.path.isdir, config["import_path"]):
            for name in os.listdir(folder):
                if not (
                    name.startswith((".", "__pycache__")) or name.endswith(("-info", "-packages"))
                ):
                    self._absent.setdefault(name.partition(".")[0], []).append(f"{folder}/{name}")
        os.makedirs(self._root + ABSENT, exist_ok=True)
        for name in self._absent:
            os.close(os.open(self._root + ABSENT + name, os.O_CREAT, 0o644))
        # So that a scratch folder has the same path inside as outside.
        os.makedirs(os.path.dirname(self._root + self._root), exist_ok=True)
        with contextlib.suppress(FileExistsError):
            # A relative link, since an old gVisor drops what follows a link to "/".
            os.symlink(os.path.relpath("/", os.path.dirname(self._root)), self._root + self._root)
        small = [each for each in config["readable"] if not os.path.isdir(each)]
        self._copy([os.devnull, *small, *config["named"]])
        self._has_shared_data = False

    def provide(self, package: str) -> None:
        if (entries := self._absent.pop(package, None)) is None:
            return
        for folder in {os.path.dirname(each) for each in entries}:
            entries += glob.glob(glob.escape(f"{folder}/__pycache__/{package}.") + "*")
        is_installed = any("-packages/" in each for each in entries)
        if (is_installed or package == "zoneinfo") and not self._has_shared_data:
            self._has_shared_data = True
            entries.append(_ZONES)
            for folder in self._config["import_path"]:  # what importlib.metadata reads
                for name in ("METADATA", "entry_points.txt"):
                    entries += glob.glob(f"{glob.escape(folder)}/*.dist-info/{name}")
        self._copy(entries)
        os.unlink(self._root + ABSENT + package)

    def _copy(self, wanted: list[str]) -> None:
        copied = []
        for link in {link for path in wanted for link in paths.links_to(path)}:
            paths.copy_link(link, self._root)
        for path, kind in paths.pieces(wanted, [*self._config["hidden"], self._root]):
            if kind == "folder":
                for folder, folders, names in os.walk(path):
                    os.makedirs(self._root + folder, exist_ok=True)
                    links = [name for name in folders if os.path.islink(f"{folder}/{name}")]
                    copied += [f"{folder}/{name}" for name in (*names, *links)]
            elif kind != "listing":
                copied.append(path)
        new = [path for path in copied if not os.path.lexists(self._root + path)]
        for path in new:
            self._copy_file(path)
        # A module's libraries. ldd has already listed those of the libraries.
        if modules := [path for path in new if re.search(r"\.(cpython[^/]*|abi3)\.so$", path)]:
            listed = subprocess.run(["ldd", *modules], capture_output=True, check=False).stdout
            self._copy([os.fsdecode(each) for each in set(re.findall(rb"=> (/.*) \(0x", listed))])

    def _copy_file(self, path: str) -> None:
        found, copy = os.lstat(path), self._root + path
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        if stat.S_ISLNK(found.st_mode):
            paths.copy_link(path, self._root)
        elif stat.S_ISCHR(found.st_mode):
            os.mknod(copy, found.st_mode, found.st_rdev)
            os.chmod(copy, 0o666)
        elif stat.S_ISREG(found.st_mode):
            with contextlib.suppress(OSError):
                if found.st_mode & 0o006 == 0o004 and NOBODY not in (found.st_uid, found.st_gid):
                    return os.link(path, copy)
            shutil.copyfile(path, copy)
            os.utime(copy, ns=(found.st_atime_ns, found.st_mtime_ns))  # which a .pyc records


def hand_over(folder: str) -> None:
    """Give a scratch folder, and the files that were put there, to the program's user."""
    for parent, _, names in os.walk(folder):
        for path in (parent, *(f"{parent}/{name}" for name in names)):
            os.chown(path, NOBODY, NOBODY, follow_symlinks=False)
