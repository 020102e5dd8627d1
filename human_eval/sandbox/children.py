"""The owner's handles on a zygote, and on the child that it has forked for one run."""

from __future__ import annotations

import contextlib
import os
import sys
from _socket import SCM_RIGHTS, SOL_SOCKET, socketpair
from _struct import pack
from collections.abc import Iterable

from . import launch, limits, scratch, wire
from .messages import MessageDecoder
from .spec import Profile, Program, Protections, RetryableError, SandboxConfig

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
SIGKILL = 9


def _send_signal(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


class Zygote:
    def __init__(self, config: SandboxConfig) -> None:
        self.scratch = os.path.join(config["root"], os.urandom(6).hex())
        os.makedirs(config["root"], 0o700, exist_ok=True)  # a cleaner of /tmp may have removed it
        os.mkdir(self.scratch, 0o700)
        self.control, theirs = socketpair()
        streams = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0), (os.POSIX_SPAWN_DUP2, 2, 1)]
        command = launch.command("human_eval.sandbox.inside.zygote")
        self.pid = os.posix_spawn(command[0], command, launch.environment(), file_actions=streams)
        theirs.close()
        self._unsent = wire.pack((config, self.scratch))

    def probe(self) -> Protections:
        """What confinement would give, as found by a fork. The zygote itself stays unconfined."""
        return self._ask(None)

    def load(self, program: Program, profile: Profile, memory: int) -> Protections:
        """Have the zygote load `program` and confine itself, after which it can only fork."""
        return self._ask((tuple(program), tuple(profile), limits.address_space(memory)))

    def _ask(self, request: object) -> Protections:
        data, self._unsent = self._unsent + wire.pack(request), b""
        try:
            self.control.sendall(data)
            protections: Protections = wire.receive(self.control.fileno())
        except (EOFError, OSError):
            raise RetryableError("the process that forks samples did not start") from None
        return protections

    def close(self) -> None:
        _send_signal(self.pid, SIGKILL)
        os.waitpid(self.pid, 0)
        self.control.close()
        scratch.remove(self.scratch)


class Stream:
    """A pipe from the child. What comes after the first `keep` bytes is only counted."""

    def __init__(self, keep: int) -> None:
        self.fd, self.their_fd = os.pipe()
        self.data, self.size, self._keep = bytearray(), 0, keep

    def take(self, data: bytes) -> None:
        self.size += len(data)
        self.data += data[: self._keep - len(self.data)]


class Child:
    def __init__(self, zygote: Zygote, values: Iterable[object], whole_output: bool) -> None:
        self.zygote = zygote
        self.messages = MessageDecoder()
        self.exit_code: int | None = None
        self.peak_memory, self.cpu = 0, 0.0
        self.channel, self._their_channel = socketpair()
        self.channel.setblocking(False)
        self.stdout = Stream(limits.OUTPUT_BYTES if whole_output else limits.KEPT_OUTPUT)
        self.stderr = Stream(limits.KEPT_OUTPUT) if whole_output else self.stdout
        self.streams = {stream.fd: stream for stream in (self.stdout, self.stderr)}
        self.readers = {fd: stream.take for fd, stream in self.streams.items()}
        self.readers[self.channel.fileno()] = self.messages.feed
        self._values = iter(values)
        self.unsent: memoryview | None = memoryview(b"")

    def start(self, more: dict[int, int]) -> None:
        """Hand the child its descriptors: the usual ones, and `more` by the number each takes."""
        given = {0xFF: self._their_channel.fileno(), 1: self.stdout.their_fd}
        given.update({2: self.stderr.their_fd, **more})
        try:
            self.send_more()
            rights = SOL_SOCKET, SCM_RIGHTS, pack(f"{len(given)}i", *given.values())
            self.zygote.control.sendmsg([bytes(given)], [rights])
        except OSError as error:
            raise RetryableError(f"the process that forks samples is gone ({error})") from None
        finally:
            self._their_channel.close()
            for stream in self.streams.values():
                os.close(stream.their_fd)

    def send_more(self) -> None:
        """Write as much as the channel takes. `unsent` is None once there is no more."""
        try:
            while self.unsent is not None:
                if self.unsent:
                    self.unsent = self.unsent[self.channel.send(self.unsent) :]
                else:
                    value = next(self._values, None)
                    self.unsent = None if value is None else memoryview(wire.pack(value))
        except BlockingIOError:
            pass
        except (BrokenPipeError, ConnectionResetError):
            self.unsent = None

    def read(self, fd: int) -> bool:
        """Read what has arrived on `fd`. False at its end."""
        try:
            data = os.read(fd, 1 << 16)
        except ConnectionResetError:  # the child left input unread
            return False
        self.readers[fd](data)
        return bool(data)

    def read_status(self) -> None:
        try:
            raw = wire.read_exactly(self.zygote.control.fileno(), wire.STATUS.size)
        except (EOFError, OSError):
            raise RetryableError("the process that forks samples was killed") from None
        status, peak, self.cpu = wire.STATUS.unpack(raw)
        self.exit_code, self.peak_memory = os.waitstatus_to_exitcode(status), peak * _RSS_UNIT

    def signal(self, number: int) -> None:
        if self.messages.pid and self.exit_code is None:
            _send_signal(self.messages.pid, number)

    def close(self) -> None:
        self.signal(SIGKILL)
        self.channel.close()
        for fd in self.streams:
            os.close(fd)
