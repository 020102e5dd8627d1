"""Count the time that processes run or sleep, and not the time that they wait for a CPU.

Linux reports each thread's running and waiting time in /proc/PID/task/TID/schedstat. Where it does
not, and for a tree of processes, `sampled_clock.py` takes this one's place.
"""

import functools
import os
from time import monotonic

from .inside.tree import read_proc

_LONGEST_GAP = 1.0  # between readings. A longer one means that this process itself was stopped


@functools.cache
def has_schedstat() -> bool:
    try:
        return read_proc("/proc/self/schedstat").split() != [b"0"] * 3
    except OSError:
        return False


class Clock:
    def __init__(self, pids: list[int]) -> None:
        self.used = self.cpu = 0.0
        self.threads = 0
        self._pids = pids
        self._times: dict[str, tuple[int, int]] = {}  # threads that ended keep their last reading
        self._sleeps: dict[str, bytes] = {}  # how often each thread has gone to sleep
        self._began = self._last = monotonic()
        self._was_runnable, _ = self._read_threads()
        self._before = self._totals()
        self._waited = self._stolen = 0.0

    def skip(self) -> None:
        """Leave out the time since the last reading, in which the program waited for its owner."""
        now = monotonic()
        self._began, self._last = self._began + now - self._last, now

    def read(self) -> float:
        now = monotonic()
        sleeps = dict(self._sleeps)
        runnable, queued = self._read_threads()
        cpu, waited = (total - before for total, before in zip(self._totals(), self._before))
        if runnable and self._was_runnable and sleeps == self._sleeps:
            # Nothing went to sleep, so the rest was taken by a hypervisor or a container's quota.
            counted = max(self._stolen, 0)
            self._stolen += now - self._last - (cpu - self.cpu) - (waited - self._waited)
            self._began += max(self._stolen, 0) - counted
        else:
            self._stolen = 0.0
            self._began += now - self._last if now - self._last > _LONGEST_GAP else 0
        # The kernel adds a wait to the total only when the wait is over. So a thread that is still
        # queued says nothing new, and one that ran is only known to be counted up to last time.
        if not queued:
            self.used = max(self.used, (self._last if runnable else now) - self._began - waited)
        self.cpu, self._waited, self._was_runnable = cpu, waited, runnable
        self.used = max(self.used, min(cpu, now - self._began))
        self._last = now
        return self.used

    def _totals(self) -> tuple[float, float]:
        times = self._times.values()
        return sum(ran for ran, _ in times) / 1e9, sum(waited for _, waited in times) / 1e9

    def _read_threads(self) -> tuple[bool, bool]:
        """Whether any thread is runnable, and whether one has not run since the last reading."""
        runnable = queued = False
        self.threads = 0
        for pid in self._pids:
            try:
                tids = os.listdir(f"/proc/{pid}/task")
            except OSError:
                continue
            self.threads = max(self.threads, len(tids))
            for tid in tids:
                try:
                    status = read_proc(f"/proc/{pid}/task/{tid}/status")
                    times = read_proc(f"/proc/{pid}/task/{tid}/schedstat")
                    ran, waited, _ = map(int, times.split())
                except (OSError, ValueError):
                    continue
                switches = status.partition(b"\nvoluntary_ctxt_switches:")[2]
                self._sleeps[tid] = switches.partition(b"\n")[0]
                if b"\nState:\tR" in status and ran + waited:
                    runnable = True
                    queued = queued or self._times.get(tid, (0, 0))[0] == ran
                self._times[tid] = ran, waited
        return runnable, queued
