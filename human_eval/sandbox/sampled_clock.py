"""The clock's rule from CPU time and the state of threads: for trees, and without schedstat.

CPU time counts, and so does each stretch at whose end every thread is asleep. Two kinds of host
need a measure of the load as well. gVisor counts a wait for a CPU as CPU time, and Windows does not
cheaply say whether a process is asleep. There, this process now and then spins for a few
milliseconds, and sees from the gaps in the time what share of a core a busy process gets.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from time import perf_counter

from . import clock
from .usage import Usage

_MOST_CORES = 4  # threads that run side by side count once, as on a machine with this many cores
_LONGEST_GAP = 1.0  # between readings. A longer one means that this process itself was stopped
_SPIN, _LONGEST_SPIN, _PREEMPTED = 0.02, 0.4, 0.0005
_FIRST_STRETCH, _STRETCH = 0.05, 0.25  # between two measures of the load
_STALL = 0.1  # with no CPU time for so long, on an idle host, a process is taken to be asleep


def share_of_a_core() -> float:
    began = last = perf_counter()
    ran = 0.0
    while ran < _SPIN and last - began < _LONGEST_SPIN:
        now = perf_counter()
        ran += now - last if now - last < _PREEMPTED else 0
        last = now
    return max(ran / (last - began), 0.005)


class SampledClock:
    def __init__(self, observe: Callable[[], Usage]) -> None:
        self._observe = observe
        self._is_inflated = sys.platform == "linux" and not clock.has_schedstat()
        self.usage = observe()
        self.used = self.cpu = 0.0
        self.threads = self.usage.threads
        self._last = perf_counter()
        self._wall = self._counted = self._stalled = self._slept = 0.0
        # Since the load was last measured: the CPU time, and the wall time that it was spread over.
        self._work = self._stretch = 0.0
        self._share, self._due = 0.0, _FIRST_STRETCH

    def skip(self) -> None:
        """Leave out the time since the last reading, in which the program waited for its owner."""
        self._last = perf_counter()

    def read(self) -> float:
        usage = self._observe()
        if usage.runnable == 0 and usage.cpu > self.usage.cpu:
            usage = self._observe()  # one process may have woken another while they were read
        now = perf_counter()
        passed, cpu = now - self._last, usage.cpu - self.usage.cpu
        self.usage, self.threads, self._last, self.cpu = usage, usage.threads, now, self.cpu + cpu
        self._wall += passed
        self._work += cpu / min(usage.runnable or 1, _MOST_CORES)
        if usage.runnable == 0:
            self._counted += passed * (passed < _LONGEST_GAP)
        else:
            self._stretch += passed
        if usage.runnable is None:
            self._note_stall(0 if cpu or passed > _LONGEST_GAP else self._stalled + passed)
        is_measured = self._is_inflated or usage.runnable is None
        if is_measured and self._stretch >= self._due:
            self._share = share_of_a_core()
            self._counted += self._running_time()
            self._work = self._stretch = 0.0
            self._due = max(_STRETCH, 4 * (perf_counter() - now))
        running = self._running_time() if is_measured else self._work
        self.used = max(self.used, min(self._counted + running, self._wall))
        return self.used

    def _note_stall(self, stalled: float) -> None:
        """Once a stall is too long for a wait in a queue, the whole of it is sleep."""
        if not stalled:
            self._slept = 0.0
        elif stalled * self._share > _STALL:
            # The rest of it is in `_running_time`.
            self._counted += (stalled - self._slept) * (1 - self._share)
            self._slept = stalled
        self._stalled = stalled

    def _running_time(self) -> float:
        offered = self._stretch * self._share
        return min(self._work, offered) if self._is_inflated else max(self._work, offered)
