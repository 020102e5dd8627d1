"""Supervise one run of forked children: wait for it, enforce its limits, and give its result."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable
from select import POLLIN, poll
from time import monotonic
from typing import TYPE_CHECKING

from . import affinity, host, limits, scratch
from .children import Child
from .clock import Clock, has_schedstat
from .deadline import Deadline
from .inside.tree import read_proc, threads_of
from .poller import Poller
from .spec import KILLED_FROM_OUTSIDE, CrowdedError, Limit, Limits, RetryableError, RunResult

if TYPE_CHECKING:
    from .mirror import Mirror
    from .sampled_clock import SampledClock

_FIRST_WAIT = 0.01  # most programs are over by then, and are only read once they have ended
_TICK = 0.02
_TOO_SHORT_TO_SAMPLE = 5 * _TICK
_MOST_OF_THE_HOST = 0.7  # the share of the host's memory that one program may use
_LITTLE_MEMORY = 48 * limits.MIB  # stopping a program that has less would not help the others
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


class KilledError(RetryableError):
    """The program died of a signal that usually comes from outside."""

    def __init__(self, exit_code: int, peak_memory: int) -> None:
        self.exit_code = exit_code
        self.peak_memory = peak_memory
        super().__init__(f"a sample's process was killed by {signal.Signals(-exit_code).name}")


class Supervisor:
    """`children` is the program and any peer. `Sandbox` describes the next three arguments."""

    def __init__(
        self,
        run_limits: Limits,
        children: list[Child],
        on_wait: Callable[[], None],
        stop_fd: int | None,
        is_alone: bool,
        mirror: Mirror | None = None,
    ) -> None:
        self._limits = run_limits
        self._children = children
        self._program = children[0]
        self._reporter = children[-1]  # the peer, or else the program
        self._on_wait = on_wait
        self._stop_fd = stop_fd
        self._is_alone = is_alone
        self._mirror = mirror
        self._is_open = self._program.zygote.is_open
        self._clock: Clock | SampledClock | None = None  # made once every child has begun
        self._deadline = Deadline(run_limits, self._program)
        self._next_reading = 0.0  # of the clock, in wall time
        self._exceeded: Limit | None = None

    def run(self, has_answered: Callable[[], bool] | None = None) -> RunResult:
        """Supervise until the program has ended or, if it is a server, until it `has_answered`."""
        began = monotonic()
        if self._ends_quickly():
            return self._result()
        poller = Poller(self._children, self._stop_fd, self._limits.output, self._provide)
        wait = 0.0
        while poller.transfer(wait) or self._is_running():
            wait = 0.0
            if has_answered is not None and has_answered():
                break
            if self._is_running():
                self._on_wait()
                if monotonic() - began > limits.wall_time(self._limits.longest):
                    raise RetryableError("the machine is too busy to give a sample any time")
                wait = self._enforce()
        return self._result()

    def _ends_quickly(self) -> bool:
        """The common case: sleep until the zygote reports the end, and only then read."""
        if self._is_open or self._program.unsent is not None or self._reporter.unsent is not None:
            return False
        control = poll()
        control.register(self._reporter.zygote.control, POLLIN)
        wait = min(_FIRST_WAIT, self._limits.seconds / 10)
        has_ended = control.poll(1000 * wait)
        if not has_ended:
            return False
        if self._program is not self._reporter:
            return False  # the wait has spared it a clock, but the usual loop must read both
        return self._program.finish_quickly()

    def _is_running(self) -> bool:
        return self._program.exit_code is None or self._reporter.exit_code is None

    def _all_have_begun(self) -> bool:
        """A child sends its pid just before it runs any untrusted code."""
        return bool(self._program.messages.pid and self._reporter.messages.pid)

    def _provide(self, package: str) -> None:
        """Copy a package into the chroot. The program is not charged for the wait."""
        if self._mirror is None:
            return
        self._mirror.provide(package)
        if self._clock is not None:
            self._clock.skip()

    def _enforce(self) -> float:
        """Act on the time and the limits. Returns how long to wait before the next check."""
        if self._exceeded or self._is_decided():
            for child in self._children:
                child.signal(signal.SIGKILL)
            return _TICK
        if not self._all_have_begun():
            return _TICK
        if self._clock is None:
            self._clock = self._new_clock()
            if self._is_open:  # it has only just begun, and a tree is costly to measure
                self._next_reading = monotonic() + self._deadline.time_to_next_check(0.0)
        if self._deadline.is_restart_asked():
            self._restart_deadline(self._clock)
        elif monotonic() >= self._next_reading:
            self._take_reading(self._clock)
        if self._exceeded:
            return 0.0
        return max(self._next_reading - monotonic(), 0.0)

    def _is_decided(self) -> bool:
        """Whether one child has ended in a way that leaves the other nothing to add."""
        if self._program.exit_code is not None and not self._program.messages.pid:
            return True
        return self._reporter.exit_code is not None and not self._reporter.messages.peer_exited

    def _new_clock(self) -> Clock | SampledClock:
        pids = [child.messages.pid for child in self._children]
        # The program has turned out to be slow, so it gets every core back.
        affinity.release([int(thread) for pid in pids for thread in threads_of(pid)])
        if has_schedstat() and not self._is_open:
            return Clock(pids)
        from .sampled_clock import SampledClock
        from .usage import usage_of

        def find_processes() -> list[int]:
            return [pid for child in self._children for pid in child.find_processes()]

        reapers = []
        if self._is_open:
            reapers = [child.zygote.forking_pid for child in self._children]
        return SampledClock(usage_of(find_processes, reapers))

    def _restart_deadline(self, clock: Clock | SampledClock) -> None:
        used = clock.read()
        self._deadline.restart(used)
        # The total is checked here too, since a program may restart before every reading.
        if used >= self._limits.longest:
            self._exceeded = "time"
        else:
            self._exceeded = self._measure(clock)
        self._next_reading = monotonic() + min(_TICK, self._deadline.stretch_limit)

    def _take_reading(self, clock: Clock | SampledClock) -> None:
        now = monotonic()
        cpu_before = clock.cpu
        used = clock.read()
        # A program also ends when its peer has finished, and the peer's report then stands.
        has_died = self._program.exit_code is not None and self._reporter.messages.report is None
        is_out_of_time = self._deadline.enforce(
            used,
            can_be_probed=clock.threads == 1,
            is_busy=clock.cpu > cpu_before,
            has_died=has_died,
        )
        self._next_reading = now + self._deadline.time_to_next_check(used)
        if is_out_of_time:
            self._exceeded = "time"
        else:
            self._exceeded = self._measure(clock)

    def _measure(self, clock: Clock | SampledClock) -> Limit | None:
        """Look at threads, memory and files, and return any limit that is exceeded."""
        if clock.threads > limits.THREADS + 1:
            return "processes" if self._is_open else "threads"
        for child in self._children:
            if child.exit_code is not None:
                continue
            pids = child.pids or [child.messages.pid]
            child.peak_memory = self._memory_of(pids, clock)
            if self._has_written_too_much(child, pids):
                return "scratch"
        exceeded = self._exceeded_so_far()
        if exceeded is None and self._is_crowding_the_host():
            raise CrowdedError
        return exceeded

    def _memory_of(self, pids: list[int], clock: Clock | SampledClock) -> int:
        resident = sum(map(_resident_bytes, pids))
        if len(pids) > 1 and resident > min(self._limits.memory, host.memory() / 2):
            return int(sum(map(host.shared_out_memory, pids)))  # forks share most of their pages
        if resident or isinstance(clock, Clock):
            return resident
        return clock.usage.memory  # on a system without /proc

    def _has_written_too_much(self, child: Child, pids: list[int]) -> bool:
        folders = [child.zygote.scratch]
        if self._is_open:
            folders.append(child.zygote.scratch + ".shm")
        written = sum(map(host.bytes_written, pids))
        return scratch.is_over_limit(folders, pids, written)

    def _is_crowding_the_host(self) -> bool:
        if self._is_alone or self._peak_memory() <= _LITTLE_MEMORY:
            return False
        return host.spare_memory() < 0

    def _peak_memory(self) -> int:
        return max(child.peak_memory for child in self._children)

    def _exceeded_so_far(self) -> Limit | None:
        """Judged from what is known already, without a new look at the processes."""
        for child in self._children:
            if child.peak_memory > self._limits.memory:
                return "memory"
            # Stop it before the kernel does, since some containers are then killed whole.
            if child.peak_memory > _MOST_OF_THE_HOST * host.memory():
                return "host_memory"
            if child.printed() > self._limits.output:
                return "output"
        if self._reporter.messages.too_many_threads:
            return "threads"
        return None

    def _result(self) -> RunResult:
        if not self._all_have_begun():
            raise RetryableError("a sample's process ended before the sample began")
        program = self._program
        reported = self._reporter.messages
        if reported.peer_exited:  # the reporter says that the program ended first
            exit_code = program.exit_code or 0
        else:
            exit_code = self._reporter.exit_code or 0

        exceeded = self._exceeded or self._exceeded_so_far()
        if exceeded is None and reported.report is None:
            if exit_code in KILLED_FROM_OUTSIDE:
                raise KilledError(exit_code, self._peak_memory())
            if self._deadline.has_expired and reported.peer_exited:
                exceeded = "time"

        seconds = self._seconds_used()
        stderr = b""
        if program.stderr is not program.stdout:
            stderr = bytes(program.stderr.data)
        return RunResult(
            exit_code=exit_code,
            exceeded=exceeded,
            report=reported.report,
            seconds=seconds,
            stdout=bytes(program.stdout.data),
            stderr=stderr,
            endless_line=program.messages.endless_line,
            time_share=self._deadline.largest_share(seconds),
            thread_refused=program.messages.thread_refused or reported.thread_refused,
            hook_refused=program.messages.hook_refused or reported.hook_refused,
        )

    def _seconds_used(self) -> float:
        cpu = sum(child.cpu for child in self._children)
        if self._clock is None:
            return cpu
        if isinstance(self._clock, Clock) or self._clock.used < _TOO_SHORT_TO_SAMPLE:
            return max(cpu, self._clock.used)
        return self._clock.used  # the sampled clock counts some CPU time less, on purpose


def _resident_bytes(pid: int) -> int:
    try:
        _, resident_pages, *_ = read_proc(f"/proc/{pid}/statm").split()
        return int(resident_pages) * _PAGE_BYTES
    except (OSError, ValueError):
        return 0
