"""Run each program in a fork of a zygote."""

from __future__ import annotations

import os
from _socket import socketpair
from collections.abc import Callable

from . import affinity, scratch, wire
from .children import Child, Zygote
from .spec import (
    ATTEMPTS,
    Program,
    Protections,
    RetryableError,
    RunResult,
    RunSpec,
    Sandbox,
    SandboxConfig,
    SandboxError,
)
from .supervisor import KilledError, Supervisor


class ForkingSandbox(Sandbox):
    def __init__(
        self, config: SandboxConfig, on_wait: Callable[[], None], stop_fd: int | None = None
    ) -> None:
        super().__init__(config, on_wait, stop_fd)
        self._zygotes: dict[object, Zygote] = {}  # under None, one that has loaded nothing yet

    def protections(self) -> Protections:
        if (found := self.config["expected"]) is None:
            zygote = self._zygotes[None] = Zygote(self.config)
            found = self.config["expected"] = zygote.probe()
        return found

    def run(self, spec: RunSpec) -> RunResult:
        for _ in range(ATTEMPTS):
            try:
                return self._run_once(spec)
            except RetryableError as error:
                self.close()
                last = error
        # seccomp keeps a program from sending itself SIGKILL. Any other signal that ends every
        # attempt is taken to come from the program.
        confined = (self.config["expected"] or self.config["allowed"])["seccomp"]
        if isinstance(last, KilledError) and not (confined and last.exit_code == -9):
            return RunResult(last.exit_code)
        raise SandboxError(f"{last}, {ATTEMPTS} times in a row")

    def pin_to_core(self, pinned: bool) -> None:
        pids = [0, *(zygote.pid for zygote in self._zygotes.values())]
        (affinity.pin if pinned else affinity.release)(pids)

    def close(self) -> None:
        while self._zygotes:
            self._zygotes.popitem()[1].close()

    def _zygote(self, program: Program, spec: RunSpec) -> Zygote:
        if (key := (program, spec.profile, spec.limits.memory)) not in self._zygotes:
            expected = self.protections()
            blank = self._zygotes.pop(None) if None in self._zygotes else None
            zygote = self._zygotes[key] = blank or Zygote(self.config)
            if zygote.load(*key) != expected:
                raise RetryableError("confinement could not be set up again")
        return self._zygotes[key]

    def _run_once(self, spec: RunSpec) -> RunResult:
        children: list[Child] = []
        try:
            self._start(spec, children)
            result = Supervisor(spec.limits, children, self.on_wait, self.stop_fd).run()
        finally:
            for child in children:
                child.close()
        for child in children:
            folder = child.zygote.scratch
            try:
                was_used = bool(os.listdir(folder))
            except OSError:
                if self.protections()["landlock"]:
                    raise RetryableError("a scratch folder was removed from outside") from None
                self.close()  # an unconfined program removed its folder, or locked it
                break
            if was_used:
                result = scratch.checked(folder, result)
                scratch.empty(folder)
        return result

    def _start(self, spec: RunSpec, children: list[Child]) -> None:
        zygote = self._zygote(spec.program, spec)
        scratch.fill(zygote.scratch, spec.files)
        processes = [(zygote, spec.input)]
        descriptors: list[dict[int, int]] = [{}]  # for each process, by the number it gets
        try:
            if spec.peer is not None:
                processes.append((self._zygote(spec.peer.program, spec), spec.peer.input))
                descriptors = [{wire.PEER: end.detach()} for end in socketpair()]
            if spec.stdin is not None:
                descriptors[0][0] = self._file_holding(spec.stdin)
            for (parent, values), given in zip(processes, descriptors):
                children.append(Child(parent, values, whole_output=0 in given))
                children[-1].start(given)
        finally:
            for given in descriptors:
                for fd in given.values():
                    os.close(fd)

    def _file_holding(self, data: bytes) -> int:
        """A file and not a pipe, since programs ask for the size of their input, or map it."""
        if hasattr(os, "memfd_create"):
            fd = os.memfd_create("stdin")
        else:
            path = os.path.join(self.config["root"], "stdin")
            fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
            os.unlink(path)
        wire.write_all(fd, data)
        os.lseek(fd, 0, os.SEEK_SET)
        return fd
