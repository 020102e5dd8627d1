"""Supervise one run: write its input, read its output, keep the time, and enforce the limits."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable
from math import inf
from select import POLLIN, POLLOUT, poll
from time import monotonic
from typing import TYPE_CHECKING

from . import affinity, host, limits, scratch
from .children import SIGKILL, Child
from .clock import Clock, has_schedstat
from .inside.tree import read_proc, threads_of
from .spec import (
    KILLED_FROM_OUTSIDE,
    CrowdedError,
    Limit,
    Limits,
    RetryableError,
    RunResult,
    Sandbox,
)

if TYPE_CHECKING:
    from .mirror import Mirror
    from .sampled_clock import SampledClock

_FIRST_WAIT = 0.01  # most programs are over by then, and are only read once they have ended
_TICK = 0.02
_FIRST_PROBE = 0.03  # seconds before the first SIGURG. Each later one waits 4 times as long
_MOST_OF_THE_HOST = 0.7
_LITTLE_MEMORY = 48 * limits.MIB  # stopping a program that has less would not help the others
_PAGE = os.sysconf("SC_PAGE_SIZE")


class KilledError(RetryableError):
    """The program died of a signal that usually comes from outside."""

    def __init__(self, exit_code: int, peak_memory: int) -> None:
        self.exit_code, self.peak_memory = exit_code, peak_memory
        super().__init__(f"a sample's process was killed by {signal.Signals(-exit_code).name}")


class Supervisor:
    def __init__(
        self, given: Limits, children: list[Child], sandbox: Sandbox, mirror: Mirror | None
    ) -> None:
        self._limits, self._children = given, children
        self._program, self._reporter = children[0], children[-1]  # the same, unless it has a peer
        self._on_wait, self._stop_fd = sandbox.on_wait, sandbox.stop_fd
        self._is_alone, self._mirror = sandbox.is_alone, mirror
        self._is_open = self._program.zygote.is_open
        self._poll = poll()
        self._owners: dict[int, Child] = {}
        self._brokered: dict[int, Child] = {}
        self._clock: Clock | SampledClock | None = None
        self._exceeded: Limit | None = None
        self._restarts, self._restarted_at, self._longest = 0, 0.0, 0.0
        self._seconds = given.seconds
        self._restart_clock(0.0)

    def run(self, has_answered: Callable[[], bool] = bool) -> RunResult:
        """Until the program has ended, or for one that stays, until it `has_answered`."""
        began = monotonic()
        if self._program.unsent is None and self._reporter.unsent is None and not self._is_open:
            ended = poll()
            ended.register(self._reporter.zygote.control, POLLIN)
            has_ended = ended.poll(1000 * min(_FIRST_WAIT, self._limits.seconds / 10))
            if has_ended and self._program is self._reporter and self._program.read_remains():
                return self._result()
        for child in self._children:
            self._listen_to(child)
        if self._stop_fd is not None:
            self._poll.register(self._stop_fd, POLLIN)
        wait = 0.0
        while self._transfer(wait) or any(child.exit_code is None for child in self._children):
            wait = 0.0
            if has_answered():
                break
            if self._reporter.exit_code is None or self._program.exit_code is None:
                self._on_wait()
                if monotonic() - began > limits.wall_time(self._limits.longest):
                    raise RetryableError("the machine is too busy to give a sample any time")
                wait = self._enforce()
        return self._result()

    def _listen_to(self, child: Child) -> None:
        for fd in (*child.readers, child.zygote.control.fileno()):
            self._owners[fd] = child
            self._poll.register(fd, POLLIN)
        if child.broker_socket is not None:
            fd = child.broker.listener if child.broker else child.broker_socket.fileno()
            self._brokered[fd] = child
            self._poll.register(fd, POLLIN)
        if child.unsent is not None:
            self._poll.modify(child.channel, POLLIN | POLLOUT)

    def _transfer(self, wait: float) -> bool:
        """Handle what is ready within `wait` seconds, and say whether more may be left to read."""
        more = False
        for fd, event in self._poll.poll(1000 * wait):
            if fd == self._stop_fd:
                raise EOFError
            if fd in self._brokered:
                self._serve_broker(fd, event)
                continue
            child = self._owners[fd]
            if event & POLLOUT:
                child.send_more()
                if child.unsent is None:
                    self._poll.modify(fd, POLLIN)
            if fd not in child.readers:
                child.read_status()
                self._poll.unregister(fd)
                more = True
            elif event & ~POLLOUT:
                if child.read(fd):
                    more = max(child.stdout.size, child.stderr.size) <= self._limits.output
                    if child.messages.imports:
                        self._provide(child.messages.imports)
                else:
                    self._poll.unregister(fd)
        return more

    def _serve_broker(self, fd: int, event: int) -> None:
        child = self._brokered[fd]
        if child.broker is not None and event & POLLIN:
            return child.broker.answer(child.messages.pid)
        self._poll.unregister(fd)
        if child.broker is None and (listener := child.open_broker()) is not None:
            self._brokered[listener] = child
            self._poll.register(listener, POLLIN)

    def _provide(self, packages: list[str]) -> None:
        while packages:
            package = packages.pop()
            if self._mirror is not None:
                self._mirror.provide(package)
                if self._clock is not None:
                    self._clock.skip()

    def _new_clock(self) -> Clock | SampledClock:
        pids = [child.messages.pid for child in self._children]
        affinity.release([int(thread) for pid in pids for thread in threads_of(pid)])
        if has_schedstat() and not self._is_open:
            return Clock(pids)
        from .sampled_clock import SampledClock
        from .usage import usage_of

        def find() -> list[int]:
            return [pid for child in self._children for pid in child.find_processes()]

        reapers = [child.zygote.forking_pid for child in self._children if self._is_open]
        return SampledClock(usage_of(find, reapers))

    def _restart_clock(self, used: float) -> None:
        self._longest, self._restarted_at = self._share_by(used), used
        self._seconds = self._program.messages.seconds or self._limits.seconds
        self._expires = used + self._seconds
        self._expired = False
        self._next_probe = _FIRST_PROBE
        self._next_reading = 0.0

    def _share_by(self, used: float) -> float:
        """The most of its limit that any stretch has taken."""
        return max(self._longest, (used - self._restarted_at) / self._seconds)

    def _enforce(self) -> float:
        """Act on the time and the limits. Returns how long to wait before the next check."""
        said, reporter = self._program.messages, self._reporter
        never_began = self._program.exit_code is not None and not said.pid
        is_over = reporter.exit_code is not None and not reporter.messages.peer_exited
        if self._exceeded or is_over or never_began:
            for child in self._children:
                child.signal(SIGKILL)
            return _TICK
        if not all(child.messages.pid for child in self._children):
            return _TICK
        if self._clock is None:
            self._clock = self._new_clock()
        if said.clock_restarts != self._restarts:
            self._restarts, said.endless_line = said.clock_restarts, 0
            self._restart_clock(self._clock.read())
            if self._clock.used >= self._limits.longest:  # it may restart before every reading
                self._exceeded = "time"
            self._exceeded = self._exceeded or self._measure(self._clock)
            self._next_reading = monotonic() + min(_TICK, self._seconds)
        elif monotonic() >= self._next_reading:
            self._next_reading = monotonic() + self._keep_time(self._clock)
            self._exceeded = self._exceeded or self._measure(self._clock)
        return 0.0 if self._exceeded else max(self._next_reading - monotonic(), 0.0)

    def _keep_time(self, clock: Clock | SampledClock) -> float:
        program = self._program
        cpu_before, used = clock.cpu, clock.read()
        if program.messages.endless_line:
            # A moment later, so that the exception is raised in the loop and not in its watcher.
            self._expires = min(self._expires, used + 0.002)
        killed_at = min(self._expires + self._limits.grace, self._limits.longest)
        # A program also ends when its peer has finished, and the peer's report then stands.
        died = program.exit_code is not None and self._reporter.messages.report is None
        if used >= killed_at or (self._expired and died):
            self._exceeded = "time"
        elif used >= self._expires and not self._expired:
            self._expired = True
            program.signal(signal.SIGXCPU)
        elif used - self._restarted_at >= self._next_probe and clock.threads == 1:
            self._next_probe *= 4
            if clock.cpu > cpu_before:
                program.signal(signal.SIGURG)
        due = min(inf if self._expired else self._expires, killed_at)
        return max(min(self._limits.tick, due - used), 0.001)

    def _measure(self, clock: Clock | SampledClock) -> Limit | None:
        if clock.threads > limits.THREADS + 1:
            return "processes" if self._is_open else "threads"
        for child in self._children:
            if child.exit_code is None:
                pids, folder = child.pids or [child.messages.pid], child.zygote.scratch
                child.peak_memory = self._memory_of(pids, clock)
                folders = [folder, *[folder + ".shm"] * self._is_open]
                if scratch.is_over_limit(folders, pids, sum(map(host.bytes_written, pids))):
                    return "scratch"
        exceeded = self._exceeded_so_far()
        is_large = any(child.peak_memory > _LITTLE_MEMORY for child in self._children)
        if not exceeded and is_large and not self._is_alone and host.spare_memory() < 0:
            raise CrowdedError
        return exceeded

    def _memory_of(self, pids: list[int], clock: Clock | SampledClock) -> int:
        resident = sum(map(_resident, pids))
        if len(pids) > 1 and resident > min(self._limits.memory, host.memory() / 2):
            return int(sum(map(host.shared_out_memory, pids)))  # forks share most of their pages
        return resident or (0 if isinstance(clock, Clock) else clock.usage.memory)

    def _exceeded_so_far(self) -> Limit | None:
        for child in self._children:
            if child.peak_memory > self._limits.memory:
                return "memory"
            # Before the kernel does, since some containers are then killed whole.
            if child.peak_memory > _MOST_OF_THE_HOST * host.memory():
                return "host_memory"
            if max(child.stdout.size, child.stderr.size) > self._limits.output:
                return "output"
        return "threads" if self._reporter.messages.too_many_threads else None

    def _result(self) -> RunResult:
        program, said = self._program, self._reporter.messages
        if not all(child.messages.pid for child in self._children):
            raise RetryableError("a sample's process ended before the sample began")
        exceeded = self._exceeded or self._exceeded_so_far()
        exit_code = (program if said.peer_exited else self._reporter).exit_code or 0
        if exceeded is None and said.report is None:
            if exit_code in KILLED_FROM_OUTSIDE:
                raise KilledError(exit_code, max(child.peak_memory for child in self._children))
            exceeded = "time" if self._expired and said.peer_exited else None
        cpu = sum(child.cpu for child in self._children)
        seconds = self._clock.used if self._clock else 0.0
        if isinstance(self._clock, Clock) or seconds < 5 * _TICK:
            seconds = max(cpu, seconds)  # not for the other clock, which counts some of it less
        stderr = b"" if program.stderr is program.stdout else bytes(program.stderr.data)
        stdout, line = bytes(program.stdout.data), program.messages.endless_line
        share = self._share_by(seconds)
        refused = any(child.messages.thread_refused for child in self._children)
        return RunResult(
            exit_code, exceeded, said.report, seconds, stdout, stderr, line, share, refused
        )


def _resident(pid: int) -> int:
    try:
        return int(read_proc(f"/proc/{pid}/statm").split()[1]) * _PAGE
    except (OSError, IndexError):
        return 0
