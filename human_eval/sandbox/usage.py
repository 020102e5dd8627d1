"""What processes have used so far, as each system reports it."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import NamedTuple

from .inside import tree


class Usage(NamedTuple):
    cpu: float  # seconds
    runnable: int | None  # threads that are running or want to; None where that is not reported
    threads: int
    memory: int  # resident bytes


class LinuxUsage:
    """Of `pids()`, and of what `reapers` have waited for."""

    def __init__(self, pids: Callable[[], list[int]], reapers: list[int]) -> None:
        self._pids, self._reapers = pids, reapers
        self._own: dict[int, int] = {}
        self._ticks, self._total = 0, self._reaped()

    def _reaped(self) -> int:
        return sum(int(each) for pid in self._reapers for each in tree.stat_of(pid)[13:15])

    def __call__(self) -> Usage:
        total, own = self._reaped(), {}
        runnable = threads = pages = 0
        for pid in self._pids():
            if not (fields := tree.stat_of(pid)):
                continue
            own[pid] = int(fields[11]) + int(fields[12])
            total += own[pid] + int(fields[13]) + int(fields[14])
            threads, pages = threads + max(int(fields[17]), 1), pages + int(fields[21])
            if int(fields[17]) > 1:
                states = (tree.stat_of(f"{pid}/task/{each}")[:1] for each in tree.threads_of(pid))
                runnable += sum(state == [b"R"] for state in states)
            else:
                runnable += fields[0] == b"R"
        # The time of a child that nobody waits for leaves the total when the child ends.
        seen = sum(max(ticks - self._own.get(pid, 0), 0) for pid, ticks in own.items())
        self._ticks += max(total - self._total, seen)
        self._own, self._total = own, max(total, self._total + seen * (total >= self._total))
        seconds = self._ticks / os.sysconf("SC_CLK_TCK")
        return Usage(seconds, runnable, threads, pages * os.sysconf("SC_PAGE_SIZE"))


class MacUsage:
    def __init__(self, pids: Callable[[], list[int]]) -> None:
        import ctypes

        self._pids, self._cpu = pids, dict[int, float]()
        self._system, self._info = ctypes.CDLL(None), ctypes.create_string_buffer(96)
        timebase = (ctypes.c_uint32 * 2)()
        self._system.mach_timebase_info(timebase)
        self._tick = timebase[0] / timebase[1] / 1e9
        self._nothing = ctypes.c_uint64(0)

    def __call__(self) -> Usage:
        from struct import unpack

        runnable = threads = memory = 0
        for pid in self._pids():
            if self._system.proc_pidinfo(pid, 4, self._nothing, self._info, 96) == 96:
                _, resident, user, system, *_, count, running, _ = unpack("6Q12i", self._info.raw)
                self._cpu[pid] = (user + system) * self._tick
                runnable, threads, memory = runnable + running, threads + count, memory + resident
        return Usage(sum(self._cpu.values()), runnable, threads, memory)


def usage_of(pids: Callable[[], list[int]], reapers: list[int]) -> Callable[[], Usage]:
    """On any other system, nothing is known, and so all of the wall time counts."""
    if os.path.exists("/proc/self/stat"):
        return LinuxUsage(pids, reapers)
    return MacUsage(pids) if sys.platform == "darwin" else lambda: Usage(0, 0, 1, 0)
