"""The processes below one, on Linux. Elsewhere none are found."""

from __future__ import annotations

import os

_HAS_CHILDREN = os.path.exists(f"/proc/self/task/{os.getpid()}/children")


def read_proc(path: str) -> bytes:
    fd = os.open(path, os.O_RDONLY)
    try:
        return os.read(fd, 1 << 16)
    finally:
        os.close(fd)


def stat_of(pid: int | str) -> list[bytes]:
    """The fields of /proc/PID/stat from the state on, or none if the process is gone."""
    try:
        return read_proc(f"/proc/{pid}/stat").rpartition(b") ")[2].split()
    except OSError:
        return []


def threads_of(pid: int) -> list[str]:
    try:
        return os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []


def _children(pid: int) -> list[int]:
    found: list[int] = []
    for thread in threads_of(pid):
        try:
            found += map(int, read_proc(f"/proc/{pid}/task/{thread}/children").split())
        except OSError:
            continue
    return found


def below(pid: int, most: int) -> list[int]:
    """Parents before their children. It stops looking once it has more than `most`."""
    by_parent: dict[int, list[int]] = {}
    if not _HAS_CHILDREN and os.path.isdir("/proc"):
        for name in filter(str.isdigit, os.listdir("/proc")):
            if fields := stat_of(name):
                by_parent.setdefault(int(fields[1]), []).append(int(name))
    found = [pid]
    for each in found:
        if len(found) > most + 1:
            break
        found += _children(each) if _HAS_CHILDREN else by_parent.pop(each, [])
    return found[1:]


def kill(pids: list[int]) -> None:
    """With their whole groups, since the kernel lets no fork slip past a signal to a group."""
    own = os.getpgrp()
    for pid in pids:
        try:
            group = os.getpgid(pid)
            os.kill(pid if group == own else -group, 9)
        except OSError:
            continue
