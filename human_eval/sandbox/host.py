"""What this host can give a program, where that is less than the limits promise."""

from __future__ import annotations

import functools
import os
import re
import sys
from math import ceil, inf

from . import limits
from .inside.tree import read_proc
from .spec import RunResult, ShortageError

_NO_SPACE = re.compile("No space left|disk is full|Disk quota exceeded|disk I/O error")
_NO_FORK = re.compile("Resource temporarily unavailable|Cannot fork|unable to create native thread")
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
    is_refused = run.thread_refused or _NO_FORK.search(error)
    if is_refused and (most := _thread_limit()) < _threads_in_use() + limits.THREADS:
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


def shared_out_memory(pid: int) -> float:
    """A process's resident bytes, with a part of each page that others have too."""
    whole = _number_in(f"/proc/{pid}/status", b"VmRSS:", 0)
    return 1024 * _number_in(f"/proc/{pid}/smaps_rollup", b"\nPss:", whole)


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


def spare_memory() -> float:
    """The bytes that can still be had, less a reserve. It is negative when memory is short."""
    found = [1024 * _number_in("/proc/meminfo", b"MemAvailable:")]
    for folder in _limited_cgroups():
        is_new = os.path.exists(f"{folder}/memory.max")
        names = ("max", "current") if is_new else ("limit_in_bytes", "usage_in_bytes")
        most, used = (_number_in(f"{folder}/memory.{name}", otherwise=0) for name in names)
        for cache in (b"active_file ", b"inactive_file "):  # which the kernel can take back
            used -= _number_in(
                f"{folder}/memory.stat", (b"\n" if is_new else b"\ntotal_") + cache, 0
            )
        found.append(most - used)
    return min(found) - min(memory() / 8, 1024 * limits.MIB)


@functools.cache
def _limited_cgroups() -> list[str]:
    most = 1024 * _number_in("/proc/meminfo", b"MemTotal:")
    names = "memory.max", "memory.limit_in_bytes"
    return [f for f in _cgroups("memory") if min(_number_in(f"{f}/{n}") for n in names) < most]


def usable_cores() -> int:
    """Those that this process may run on, or its container's quota if that is less."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for folder in _cgroups("cpu"):
        for quota, period in (
            (_number_in(f"{folder}/cpu.max"), _number_in(f"{folder}/cpu.max", b" ")),
            (_number_in(f"{folder}/cpu.cfs_quota_us"), _number_in(f"{folder}/cpu.cfs_period_us")),
        ):
            if 0 < quota < inf:
                cores = min(cores, max(ceil(quota / period), 1))
    return cores


def _cgroup_limit(controller: str, *names: str) -> float:
    found = (_number_in(f"{folder}/{name}") for folder in _cgroups(controller) for name in names)
    return min(found, default=inf)


def _cgroups(controller: str) -> list[str]:
    """The folders of this process's control group and those above it, of either version."""
    try:
        lines = read_proc("/proc/self/cgroup").decode().splitlines()
    except OSError:
        return []
    found: list[str] = []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controllers == "" or controller in controllers.split(","):
            parts = ["/sys/fs/cgroup", controllers, *path.split("/")]
            found += (os.path.join(*parts[:end]) for end in range(2, len(parts) + 1))
    return list(dict.fromkeys(map(os.path.normpath, found)))


def prefer_to_kill(pid: int) -> None:
    """If memory runs out, the kernel is to kill a child of `pid`, and not the caller."""
    try:
        with open(f"/proc/{pid}/oom_score_adj", "w") as file:
            file.write("1000")
    except OSError:
        pass
