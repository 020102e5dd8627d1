"""Run each program in a fork of a zygote."""

from __future__ import annotations

import contextlib
import os
from _socket import socketpair
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import affinity, host, limits, scratch, wire
from .children import Child, Zygote
from .spec import (
    ATTEMPTS,
    FILE_PROTECTIONS,
    KILLED_FROM_OUTSIDE,
    UNPROTECTED,
    CrowdedError,
    Program,
    Protections,
    RetryableError,
    RunResult,
    RunSpec,
    Sandbox,
    SandboxConfig,
    SandboxError,
    ShortageError,
)
from .supervisor import KilledError, Supervisor

if TYPE_CHECKING:
    from .mirror import Mirror
    from .server import Server

_MOST_ZYGOTES = 12


class ForkingSandbox(Sandbox):
    def __init__(
        self, config: SandboxConfig, on_wait: Callable[[], None], stop_fd: int | None = None
    ) -> None:
        super().__init__(config, on_wait, stop_fd)
        self._scratch = self._new_scratch()
        self._zygotes: dict[object, Zygote] = {}  # under None, one that has loaded nothing yet
        self._mirror: Mirror | None = None
        self._servers: dict[str, Server] = {}  # by command

    def protections(self) -> Protections:
        if (found := self.config["expected"]) is None:
            zygote = self._zygotes[None] = Zygote(self.config, self._scratch)
            found = self.config["expected"] = self._best_protections(zygote)
        return found

    def _best_protections(self, zygote: Zygote) -> Protections:
        """With the first protection of files that the host offers, and that lets programs work."""
        allowed: Any = self.config["allowed"]
        bare: Any = {**UNPROTECTED, "seccomp": allowed["seccomp"]}
        denied = ""
        for name in (name for name in FILE_PROTECTIONS if allowed[name]):
            try:
                if name == "chroot":
                    self._prepare_root()
                answer: Any = zygote.probe(bare | {name: allowed[name]})
            except OSError:
                answer = None
            if answer and answer[0][name] and not answer[1]:
                return answer[0]  # type: ignore[no-any-return]
            denied = denied or (answer and answer[0][name] and answer[1])
        self._mirror = None
        found, unreadable = zygote.probe(bare) or (UNPROTECTED, "")
        if denied or unreadable:
            raise SandboxError(
                f"a confined process cannot use {denied or unreadable}, so right answers would "
                "fail. Let every user read it, or keep the packages and TMPDIR on a local disk"
            )
        return found

    def _prepare_root(self) -> Mirror:
        from .mirror import Mirror, hand_over

        os.makedirs(self._scratch, 0o700, exist_ok=True)
        if self._mirror is None or not os.path.exists(self.config["root"] + os.devnull):
            self._mirror = Mirror(self.config)
        hand_over(self._scratch)
        return self._mirror

    def run(self, spec: RunSpec) -> RunResult:
        return self._attempts(spec, lambda: self._run_once(spec))

    def ask(self, server: RunSpec, name: str, files: Mapping[str, bytes]) -> RunResult:
        from .server import Server

        if (key := repr(server.input)) not in self._servers:
            self._servers[key] = Server(ForkingSandbox(self.config, self.on_wait, self.stop_fd))
        found = self._servers[key]
        found.sandbox.is_alone = self.is_alone
        self.pin_to_core(False)
        result = self._attempts(server, lambda: found.serve(server, name, files))
        if result.exit_code in KILLED_FROM_OUTSIDE and not result.exceeded:
            raise SandboxError("the compiler keeps being killed from outside")
        return result

    def launch(self, spec: RunSpec) -> Child:
        """Start a program that the caller will supervise and close."""
        children: list[Child] = []
        try:
            self._start(self._zygote(spec.program, spec), spec, children)
        except BaseException:
            for child in children:
                child.close()
            raise
        return children[0]

    def _attempts(self, spec: RunSpec, attempt: Callable[[], RunResult]) -> RunResult:
        oom_kills = []
        for _ in range(ATTEMPTS):
            try:
                return attempt()
            except RetryableError as error:
                self.close()
                last = error
                oom_kills.append(host.oom_kills())
                if not self.is_alone and len(set(oom_kills)) > 1:
                    raise CrowdedError from None
            except BaseException:
                self.close()  # so that nothing of this run is left for the next
                raise
        if isinstance(last, KilledError) and len(set(oom_kills)) == ATTEMPTS:
            if last.peak_memory > host.memory() / 4:
                return RunResult(last.exit_code, "host_memory")
            raise ShortageError(
                "the host is out of memory, and keeps killing a sample that uses little. Free "
                "some, or lower `n_workers`"
            )
        # seccomp keeps a guarded program from sending itself SIGKILL. Any other signal that ends
        # every attempt is taken to come from the program.
        confined = (self.config["expected"] or self.config["allowed"])["seccomp"]
        confined = confined and not spec.profile.is_open
        if isinstance(last, KilledError) and not (confined and last.exit_code == -9):
            return RunResult(last.exit_code)
        raise SandboxError(f"{last}, {ATTEMPTS} times in a row")

    def pin_to_core(self, pinned: bool) -> None:
        pids = [0, *(zygote.pid for zygote in self._zygotes.values() if not zygote.is_open)]
        (affinity.pin if pinned else affinity.release)(pids)

    def close(self) -> None:
        for server in self._servers.values():
            server.close()
        while self._zygotes:
            self._zygotes.popitem()[1].close()
        # A new name, in case a killed program is still finishing a write.
        used, self._scratch = self._scratch, self._new_scratch()
        for folder in (used, used + ".shm"):
            with contextlib.suppress(OSError):
                scratch.remove(folder)

    def _new_scratch(self) -> str:
        return os.path.join(self.config["root"], os.urandom(6).hex())

    def _zygote(self, program: Program, spec: RunSpec) -> Zygote:
        if (key := (program, spec.profile, spec.limits.memory)) not in self._zygotes:
            expected = self.protections()
            if spec.profile.is_open:
                self.pin_to_core(False)  # or its programs would inherit the one core
            if expected["chroot"] and spec.profile.is_open:
                raise SandboxError(
                    "these samples may start programs, and confining those takes Landlock or a "
                    'mount namespace, which this host lacks. Use `isolation="guard"` in a '
                    "container that you can throw away"
                )
            for package in program.preload if expected["chroot"] else ():
                self._prepare_root().provide(package)
            blank = self._zygotes.pop(None) if None in self._zygotes else None
            zygote = self._zygotes[key] = blank or Zygote(self.config, self._scratch)
            if expected["chroot"]:
                self._prepare_root()
            if zygote.load(expected, *key) != expected:
                raise RetryableError("confinement could not be set up again")
            scratch.empty(self._scratch)  # of what a library wrote as it loaded
            if len(self._zygotes) > _MOST_ZYGOTES:
                self._zygotes.pop(next(iter(self._zygotes))).close()
        zygote = self._zygotes[key] = self._zygotes.pop(key)  # the latest is last
        return zygote

    def _run_once(self, spec: RunSpec) -> RunResult:
        children: list[Child] = []
        try:
            zygote = self._zygote(spec.program, spec)
            try:
                room = host.free_bytes(self._scratch)
            except FileNotFoundError:
                raise RetryableError("a scratch folder was removed from outside") from None
            is_short = room < limits.SCRATCH_BYTES
            before = self._bytes_written() if is_short else 0
            self._start(zygote, spec, children)
            result = Supervisor(spec.limits, children, self, self._mirror).run()
        finally:
            for child in children:
                child.close()
        if is_short:
            printed = sum(stream.size for child in children for stream in child.streams.values())
            written = self._bytes_written() - before - printed - sum(c.received for c in children)
            result = result._replace(filled_disk=written > room / 2)
        try:
            if spec.profile.is_open:
                os.chmod(self._scratch, 0o700)
                scratch.empty(self._scratch + ".shm")
            was_used = bool(os.listdir(self._scratch))
        except OSError:
            if any(map(self.protections().get, FILE_PROTECTIONS)):
                raise RetryableError("a scratch folder was removed from outside") from None
            self.close()  # an unconfined program removed its folder, or locked it
            return result
        if was_used:
            result = scratch.checked(self._scratch, result, spec.fetch)
            scratch.empty(self._scratch)
        return result

    def _bytes_written(self) -> float:
        return sum(host.bytes_written(zygote.pid) for zygote in self._zygotes.values())

    def _start(self, zygote: Zygote, spec: RunSpec, children: list[Child]) -> None:
        if spec.peer is not None:
            self._zygote(spec.peer.program, spec)  # now, since starting one empties the folder
        scratch.copy_in(zygote.scratch, self.config)
        scratch.fill(zygote.scratch, spec.files)
        if self._mirror is not None and (spec.files or self.config["copies"]):
            self._prepare_root()
        processes = [(zygote, spec.input)]
        descriptors: list[dict[int, int]] = [{}]  # for each process, by the number it gets
        try:
            if spec.peer is not None:
                processes.append((self._zygote(spec.peer.program, spec), spec.peer.input))
                descriptors = [
                    {wire.FROM_PEER: os.dup(end.fileno()), wire.TO_PEER: end.detach()}
                    for end in socketpair()
                ]
            if spec.stdin is not None:
                descriptors[0][0] = self._file_holding(spec.stdin)
            for (parent, values), given in zip(processes, descriptors):
                reader = spec.stdout_reader() if spec.stdout_reader and 0 in given else None
                children.append(Child(parent, values, 0 in given, reader, spec.limits.output))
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
