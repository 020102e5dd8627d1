"""The owner's handles on a zygote, and on the child that it has forked for one run."""

from __future__ import annotations

import contextlib
import os
import sys
from _socket import CMSG_SPACE, SCM_RIGHTS, SOL_SOCKET, socket, socketpair
from _struct import pack, unpack
from collections.abc import Callable, Iterable
from select import POLLIN, poll
from typing import TYPE_CHECKING, Any, cast

from . import host, launch, limits, wire
from .inside import tree
from .messages import MessageDecoder
from .spec import Profile, Program, Protections, RetryableError, SandboxConfig

if TYPE_CHECKING:
    from .broker import Broker

_PIECE = 1 << 16
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
SIGKILL, _SIGTERM = 9, 15
_early: list[tuple[int, socket]] = []


def _send_signal(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def _spawn() -> tuple[int, socket]:
    control, theirs = socketpair()
    streams = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0), (os.POSIX_SPAWN_DUP2, 2, 1)]
    command = launch.command("human_eval.sandbox.inside.zygote")
    pid = os.posix_spawn(command[0], command, launch.environment(), file_actions=streams)
    theirs.close()
    host.prefer_to_kill(pid)
    return pid, control


def start_early() -> None:
    """Have the first zygote's interpreter start up, before its configuration is known."""
    with contextlib.suppress(OSError):  # a run will say what is wrong
        _early.append(_spawn())


class Zygote:
    def __init__(self, config: SandboxConfig, scratch: str) -> None:
        self.scratch, self.is_open = scratch, False
        for folder in (
            config["root"],
            scratch,
            scratch + ".shm",
        ):  # a cleaner of /tmp may have removed them
            os.makedirs(folder, 0o700, exist_ok=True)
        self.pid, self.control = _early.pop() if _early else _spawn()
        self._unsent = wire.pack((config, self.scratch))

    def probe(self, wanted: Protections) -> tuple[Protections, str] | None:
        """What of `wanted` a fork finds in force, and a path that it is wrongly denied, if any.

        None if the host refuses. The zygote itself stays unconfined.
        """
        return cast("tuple[Protections, str] | None", self._ask((wanted, None)))

    def load(
        self, wanted: Protections, program: Program, profile: Profile, memory: int
    ) -> Protections:
        """Have the zygote load `program` and confine itself, after which it can only fork."""
        request = tuple(program), tuple(profile), limits.address_space(memory)
        # In a namespace of processes, the one that forks is a child of the one that we started.
        found, self.forking_pid = self._ask((wanted, request))
        self.is_open = profile.is_open
        return cast(Protections, found)

    def _ask(self, request: object) -> Any:
        data, self._unsent = self._unsent + wire.pack(request), b""
        try:
            self.control.sendall(data)
            return wire.receive(self.control.fileno())
        except (EOFError, OSError):
            raise RetryableError("the process that forks samples did not start") from None

    def close(self) -> None:
        if self.is_open:
            tree.kill(tree.below(self.forking_pid, 1 << 22))
        _send_signal(self.pid, _SIGTERM if self.is_open else SIGKILL)
        os.waitpid(self.pid, 0)
        self.control.close()


class Stream:
    """A pipe from the child. What comes after the first `keep` bytes is only counted."""

    def __init__(self, keep: int, reader: Callable[[bytes], None] | None = None) -> None:
        self.fd, self.their_fd = os.pipe()
        self.data, self.size, self._keep, self._reader = bytearray(), 0, keep, reader

    def take(self, data: bytes) -> None:
        self.size += len(data)
        self.data += data[: self._keep - len(self.data)]
        if self._reader is not None:
            self._reader(data)


class Child:
    def __init__(
        self,
        zygote: Zygote,
        values: Iterable[object],
        has_stdin: bool,
        reader: Callable[[bytes], None] | None,
        most_output: int,
    ) -> None:
        self.zygote = zygote
        self.messages = MessageDecoder()
        self.exit_code: int | None = None
        self.peak_memory, self.cpu, self.received = 0, 0.0, 0  # the last is of its channel
        self.channel, self._their_channel = socketpair()
        self.channel.setblocking(False)
        self.stdout = Stream(
            most_output if has_stdin and not reader else limits.KEPT_OUTPUT, reader
        )
        kept = most_output if most_output < limits.OUTPUT_BYTES else limits.KEPT_OUTPUT
        self.stderr = Stream(kept) if has_stdin else self.stdout
        self.streams = {stream.fd: stream for stream in (self.stdout, self.stderr)}
        self.readers = {fd: stream.take for fd, stream in self.streams.items()}
        self.readers[self.channel.fileno()] = self.messages.feed
        self._values = iter(values)
        self.pids: list[int] = []  # of its tree, when that was last looked at
        self.broker: Broker | None = None
        ends: Any = socketpair() if zygote.is_open else (None, None)
        self.broker_socket, self._their_broker_socket = ends
        self.unsent: memoryview | None = memoryview(b"")

    def start(self, more: dict[int, int]) -> None:
        """Hand the child its descriptors: the usual ones, and `more` by the number each takes."""
        given = {1: self.stdout.their_fd, 2: self.stderr.their_fd}
        given.update({0xFF: self._their_channel.fileno(), **more})
        if self._their_broker_socket is not None:
            given[wire.TO_BROKER] = self._their_broker_socket.fileno()
        try:
            self.send_more()
            rights = SOL_SOCKET, SCM_RIGHTS, pack(f"{len(given)}i", *given.values())
            self.zygote.control.sendmsg([bytes(given)], [rights])
        except OSError as error:
            raise RetryableError(f"the process that forks samples is gone ({error})") from None
        finally:
            self._their_channel.close()
            if self._their_broker_socket is not None:
                self._their_broker_socket.close()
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
            data = os.read(fd, _PIECE)
        except ConnectionResetError:  # the child left input unread
            return False
        self.received += len(data) * (fd not in self.streams)
        self.readers[fd](data)
        return bool(data)

    def open_broker(self) -> int | None:
        """Take the child's seccomp listener, if it has one, and give its descriptor."""
        if ancillary := self.broker_socket.recvmsg(1, CMSG_SPACE(4))[1]:
            from .broker import Broker

            [listener] = unpack("i", ancillary[0][2])
            os.set_inheritable(listener, False)
            self.broker = Broker(listener, self.zygote.scratch, self.zygote.forking_pid)
        return None if self.broker is None else self.broker.listener

    def find_processes(self) -> list[int]:
        is_tree = self.zygote.is_open and self.exit_code is None
        found = tree.below(self.zygote.forking_pid, limits.THREADS) if is_tree else []
        self.pids = found or [self.messages.pid] * (self.exit_code is None)
        return self.pids

    def read_status(self) -> None:
        try:
            raw = wire.read_exactly(self.zygote.control.fileno(), wire.STATUS.size)
        except (EOFError, OSError):
            raise RetryableError("the process that forks samples was killed") from None
        status, user, user_micro, system, system_micro, peak = wire.STATUS.unpack(raw)
        self.cpu = user + system + (user_micro + system_micro) / 1e6
        self.exit_code, self.peak_memory = os.waitstatus_to_exitcode(status), peak * _RSS_UNIT

    def read_remains(self) -> bool:
        """Once it has ended: read all, if that is only a few messages, and say whether it was."""
        waiting = poll()
        for fd in self.streams:
            waiting.register(fd, POLLIN)
        if any(event & POLLIN for _, event in waiting.poll(0)):
            return False
        with contextlib.suppress(BlockingIOError):
            self.read(self.channel.fileno())
        if self.received >= _PIECE or self.messages.report is None:
            return False
        self.read_status()
        return True

    def signal(self, number: int) -> None:
        if self.messages.pid and self.exit_code is None:
            if number == SIGKILL and self.zygote.is_open:
                tree.kill([self.messages.pid, *self.pids])
            else:
                _send_signal(self.messages.pid, number)

    def close(self) -> None:
        self.signal(SIGKILL)
        self.channel.close()
        if self.broker_socket is not None:
            self.broker_socket.close()
        if self.broker is not None:
            os.close(self.broker.listener)
        for fd in self.streams:
            os.close(fd)
