"""What this host can give a program, where that is less than the limits promise."""

from __future__ import annotations

import functools
import os
import re
import sys
from math import inf

from . import limits
from .clock import read_proc
from .spec import RunResult, ShortageError

_NO_SPACE = re.compile("No space left|disk is full|Disk quota exceeded|disk I/O error")
# What a program's error says, the limit that causes it, the least that it may be, and its flag.
_RLIMITS = (
    ("Too many open files", "NOFILE", limits.OPEN_FILES, "-n"),
    ("File too large", "FSIZE", limits.SCRATCH_BYTES, "-f"),
    ("MemoryError", "AS", 0, "-v"),
    ("MemoryError", "DATA", 0, "-d"),
)


def check_for_shortage(run: RunResult, error: str, memory: int, folder: str) -> None:
    """Raise ShortageError if a program that failed with `error` may have failed through the host.

    A program can fake the signs, so each is believed only if the host really is short.
    """
    if run.filled_disk or (_NO_SPACE.search(error) and not _has_room(folder)):
        raise ShortageError(
            f"the disk that holds {os.path.dirname(folder)} has too little room for a sample's "
            f"files. Free {limits.SCRATCH_BYTES >> 20} MiB, or set TMPDIR"
        )
    if run.thread_refused and (most := _thread_limit()) < _threads_in_use() + limits.THREADS:
        raise ShortageError(
            f"this host allows only {most:.0f} processes and threads, and refused one of a "
            "sample's. Raise `ulimit -u` or the container's limit, or lower `n_workers`"
        )
    for sign, name, least, flag in _RLIMITS:
        if sign in error and _rlimit(name) < (least or memory):
            raise ShortageError(f"`ulimit {flag}` is too low for a sample ({sign}). Raise it")


def _rlimit(name: str, soft: bool = False) -> float:
    if sys.platform == "win32":
        return inf
    import resource

    soft = soft or name == "DATA"  # the others are set for a program, up to the hard limit
    value = resource.getrlimit(getattr(resource, "RLIMIT_" + name))[0 if soft else 1]
    return inf if value == resource.RLIM_INFINITY else value


def _has_room(folder: str) -> bool:
    """Found by trying, since a quota or a lack of inodes does not show in the free space."""
    if free_bytes(folder) < limits.SCRATCH_BYTES:
        return False
    path = os.path.join(folder, "room")
    try:
        with open(path, "wb") as file:
            os.unlink(path)
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, limits.SCRATCH_BYTES)
    except OSError:
        return sys.platform == "win32"  # where an open file cannot be removed
    return True


def free_bytes(folder: str) -> int:
    if sys.platform == "win32":
        return int(__import__("shutil").disk_usage(folder).free)
    found = os.statvfs(folder)
    return found.f_bavail * found.f_frsize


def _number_in(path: str, after: bytes = b"", otherwise: float = inf) -> float:
    try:
        text = read_proc(path)
        return int(text[text.index(after) + len(after) :].split()[0])
    except (OSError, ValueError, IndexError):
        return otherwise


def bytes_written(pid: int) -> float:
    """By a process and the children that it has waited for."""
    return _number_in(f"/proc/{pid}/io", b"wchar:", 0)


def oom_kills() -> float:
    return _number_in("/proc/vmstat", b"\noom_kill", 0)


def _threads_in_use() -> float:
    return _number_in("/proc/loadavg", b"/", 0)


def _thread_limit() -> float:
    by_user = _rlimit("NPROC", soft=True) if hasattr(os, "getuid") and os.getuid() else inf
    return min(
        by_user, _cgroup_limit("pids", "pids.max"), _number_in("/proc/sys/kernel/threads-max")
    )


@functools.cache
def memory() -> float:
    """The bytes that the container or the machine has."""
    in_container = _cgroup_limit("memory", "memory.max", "memory.limit_in_bytes")
    return min(in_container, 1024 * _number_in("/proc/meminfo", b"MemTotal:"))


def _cgroup_limit(controller: str, *names: str) -> float:
    """The lowest in this process's control group and those above it, of either version."""
    try:
        lines = read_proc("/proc/self/cgroup").decode().splitlines()
    except OSError:
        return inf
    found = [inf]
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controllers == "" or controller in controllers.split(","):
            parts = ["/sys/fs/cgroup", controllers, *path.split("/")]
            for end in range(2, len(parts) + 1):
                found += (_number_in(os.path.join(*parts[:end], name)) for name in names)
    return min(found)


def prefer_to_kill(pid: int) -> None:
    """If memory runs out, the kernel is to kill a child of `pid`, and not the caller."""
    try:
        with open(f"/proc/{pid}/oom_score_adj", "w") as file:
            file.write("1000")
    except OSError:
        pass
