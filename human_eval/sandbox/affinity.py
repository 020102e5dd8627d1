"""Keep a sandbox's processes on one core while they get through a batch of quick programs.

They take turns, so one core is all that they can use, and waking another costs more than a
sample's tests. The scheduler chooses the core anew for each batch, and a sample that turns out to
be slow gets every core back.
"""

import os

from .inside.tree import read_proc

_EVERY_CORE = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()


def pin(pids: list[int]) -> None:
    """Pin `pids` to the core that this process is on."""
    try:
        core = int(read_proc("/proc/self/stat").rpartition(b") ")[2].split()[36])
    except (OSError, IndexError):
        return
    _move(pids, {core})


def release(pids: list[int]) -> None:
    _move(pids, _EVERY_CORE)


def _move(pids: list[int], cores: set[int]) -> None:
    for pid in pids if len(_EVERY_CORE) > 1 else ():
        try:
            os.sched_setaffinity(pid, cores)
        except OSError:
            continue  # it has ended, or the job's cores have changed
