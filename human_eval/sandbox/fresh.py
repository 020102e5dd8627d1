"""Run each program in a new interpreter, under the guard alone. The next one is started ahead."""

from __future__ import annotations

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import monotonic

from . import limits, scratch
from .interpreter import Interpreter
from .sampled_clock import SampledClock
from .spec import (
    ATTEMPTS,
    KILLED_FROM_OUTSIDE,
    Limit,
    Limits,
    RunResult,
    RunSpec,
    Sandbox,
    SandboxConfig,
    SandboxError,
)
from .usage import Usage


class FreshSandbox(Sandbox):
    def __init__(
        self, config: SandboxConfig, on_wait: Callable[[], None], stop_fd: int | None = None
    ) -> None:
        super().__init__(config, on_wait, stop_fd)
        self._spares: dict[bool, list[Interpreter]] = {}  # by whether the run has a peer
        self._runs = 0

    def run(self, spec: RunSpec) -> RunResult:
        """A signal that ends every attempt is taken to come from the program."""
        has_peer = spec.peer is not None
        for _ in range(ATTEMPTS):
            started = self._spares.pop(has_peer, [])
            if not started or any(each.process.poll() is not None for each in started):
                self._discard(started)
                started = self._start(has_peer)
            self._runs += 1
            try:
                if self._runs > 1:  # a container runs only one
                    self._spares[has_peer] = self._start(has_peer)
                result = self._run_on(started, spec)
            finally:
                self._discard(started)
            if result.exceeded or result.report or result.exit_code not in KILLED_FROM_OUTSIDE:
                break
        return result

    def close(self) -> None:
        while self._spares:
            self._discard(self._spares.popitem()[1])

    def _start(self, has_peer: bool) -> list[Interpreter]:
        os.makedirs(self.config["root"], 0o700, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self.config["root"]))
        if not has_peer:
            return [Interpreter(folder / "program", ())]
        (to_program, from_peer), (to_peer, from_program) = os.pipe()[::-1], os.pipe()[::-1]
        return [
            Interpreter(folder / "program", (from_peer, to_peer)),
            Interpreter(folder / "peer", (from_program, to_program)),
        ]

    def _discard(self, started: list[Interpreter]) -> None:
        for each in started:
            each.discard()
        if started:
            with contextlib.suppress(OSError):  # on Windows, a dying child may still hold a file
                scratch.remove(str(started[0].folder.parent))

    def _run_on(self, started: list[Interpreter], spec: RunSpec) -> RunResult:
        program, reporter = started[0], started[-1]
        own = str(program.folder.parent / "scratch")
        os.mkdir(own)
        scratch.copy_in(own, self.config)
        scratch.fill(own, spec.files)
        for each, (function, values) in zip(started, [spec[:2], spec.peer or spec[:2]]):
            # The limit is on address space too, which stops a large allocation at once.
            request = tuple(function), tuple(spec.profile), spec.limits.memory
            setup = self.config, own, request, spec.stdin is None
            each.start(
                [setup, *values], spec.stdin or b"", spec.profile.is_open, spec.limits.memory
            )
        exceeded, seconds, share = self._wait(started, own, spec.limits)
        said = reporter.messages
        exit_code = (program if said.peer_exited else reporter).process.returncode
        for each in started:
            each.close()
        is_kept = spec.stdin is not None and spec.stdout_reader is None
        kept = limits.OUTPUT_BYTES if is_kept else limits.KEPT_OUTPUT
        with (
            open(program.folder / "stdout", "rb") as out,
            open(program.folder / "stderr", "rb") as errors,
        ):
            output = out.read(kept), errors.read(limits.KEPT_OUTPUT)
            if spec.stdout_reader is not None:
                reader, _ = spec.stdout_reader(), out.seek(0)
                while data := out.read(1 << 16):
                    reader(data)
        if not all(each.messages.pid for each in started):
            text = b"".join(output).decode(errors="replace")
            raise SandboxError(f"a new interpreter did not start (status {exit_code}): {text}")
        exceeded = exceeded or ("threads" if said.too_many_threads else None)
        result = RunResult(
            -9 if exit_code is None else exit_code, exceeded, said.report, seconds, *output
        )
        result = result._replace(time_share=share, thread_refused=said.thread_refused)
        return scratch.checked(own, result, spec.fetch)

    def _wait(
        self, started: list[Interpreter], folder: str, given: Limits
    ) -> tuple[Limit | None, float, float]:
        """The limit that was exceeded, the seconds, and the most of its time used at a stretch."""
        program, reporter, launched = started[0], started[-1], monotonic()
        clock, restarts, restarted_at, longest, expired = None, 0, 0.0, 0.0, False
        seconds = given.seconds

        def observe() -> Usage:
            cpu, runnable, threads, memory = zip(*(each.usage() for each in started))
            total = None if None in runnable else sum(runnable)
            return Usage(sum(cpu), total, max(threads), max(memory))

        while True:
            awaited = program if reporter.messages.peer_exited else reporter
            with contextlib.suppress(subprocess.TimeoutExpired):
                awaited.process.wait(0.02)
            has_ended = awaited.process.returncode is not None
            for each in started:
                each.listen()
            if clock is None and all(each.messages.pid for each in started):
                clock = SampledClock(observe)
            used = clock.read() if clock else 0.0
            longest = max(longest, (used - restarted_at) / seconds)
            if program.messages.clock_restarts != restarts:
                restarts, restarted_at, expired = program.messages.clock_restarts, used, False
                seconds = program.messages.seconds or given.seconds
            exceeded: Limit | None = None
            if program.printed() > limits.OUTPUT_BYTES:
                exceeded = "output"
            elif clock and clock.usage.memory > given.memory:
                exceeded = "memory"
            elif clock and clock.threads > limits.THREADS + 2:
                exceeded = "threads"
            elif scratch.is_over_limit([folder]):
                exceeded = "scratch"
            elif has_ended:
                if reporter.messages.peer_exited and program.process.poll() is None:
                    continue
                exceeded = "time" if expired and reporter.messages.peer_exited else None
            elif used >= min(restarted_at + seconds + given.grace, given.longest):
                exceeded = "time"
            if exceeded or has_ended:
                return exceeded, used, longest
            if used >= restarted_at + seconds and not expired:
                expired = True
                program.tell(restarts)
            if monotonic() - launched > limits.wall_time(given.longest):
                raise SandboxError("the machine is too busy to give a sample any time")
            self.on_wait()
