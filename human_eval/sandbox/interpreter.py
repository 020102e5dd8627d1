"""The owner's handle on a new interpreter, which starts up and then waits for its one program."""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from . import launch, limits, wire
from .inside import tree
from .messages import MessageDecoder
from .usage import usage_of

_LARGE = "input", "stdin", "stdout"  # a container's disk may have less room than one test needs
_CLOSE_ON_EXEC = 1


def _in_memory(path: Path) -> int | None:
    """Make `path` a link to a file in memory, where that can be done."""
    if hasattr(os, "memfd_create"):
        fd = os.memfd_create(path.name)
    else:  # conda's Python lacks it, though the C library has it
        import ctypes

        create = getattr(ctypes.CDLL(None), "memfd_create", None)
        if create is None or (fd := create(path.name.encode(), _CLOSE_ON_EXEC)) < 0:
            return None
    path.symlink_to(f"/proc/{os.getpid()}/fd/{fd}")
    return fd


class Interpreter:
    """Its streams, input and messages are files in `folder`. `peer` is a pair of pipe ends."""

    def __init__(self, folder: Path, peer: tuple[int, ...]) -> None:
        self.folder, self.messages = folder, MessageDecoder()
        folder.mkdir()
        has_links = sys.platform == "linux" and os.path.isdir("/proc/self/fd")
        made = [_in_memory(folder / name) for name in _LARGE if has_links]
        self._in_memory = [fd for fd in made if fd is not None]
        for name in ("stdin", "messages"):
            (folder / name).open("ab").close()
        theirs, self._orders = os.pipe()
        given = [theirs, *peer]
        if sys.platform == "win32":
            import msvcrt

            given = list(map(msvcrt.get_osfhandle, given))
            for handle in given:
                os.set_handle_inheritable(handle, True)
            how = {"startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": given})}
        else:
            how = {"pass_fds": given, "start_new_session": True}
        with (
            open(folder / "stdin", "rb") as stdin,
            open(folder / "stdout", "wb") as stdout,
            open(folder / "stderr", "wb") as stderr,
        ):
            command = launch.command("human_eval.sandbox.inside.oneshot")
            self.process = subprocess.Popen(
                [*command, str(folder), *map(str, given)],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                env=launch.environment(),
                **how,  # type: ignore[call-overload]
            )
        for fd in (theirs, *peer):
            os.close(fd)
        self._sent = open(folder / "messages", "rb", buffering=0)  # noqa: SIM115
        if sys.platform == "win32":
            from .windows import JobObject

            self._job = JobObject(int(self.process._handle))
            self.usage = self._job.usage
        else:
            self.usage = usage_of(self._pids, [])

    def _pids(self) -> list[int]:
        return [self.process.pid, *tree.below(self.process.pid, limits.THREADS)]

    def start(self, values: Iterable[object], stdin: bytes, is_open: bool, memory: int) -> None:
        with open(self.folder / "input", "wb") as file:
            file.writelines(map(wire.pack, values))
        with open(self.folder / "stdin", "ab") as file:
            file.write(stdin)
        if sys.platform == "win32":
            self._job.limit(limits.THREADS if is_open else 1, memory)
        self.tell(0)

    def tell(self, clock_restarts: int) -> None:
        """The first word starts the program. Each later one says that its time is up."""
        with contextlib.suppress(OSError):  # it has ended
            os.write(self._orders, clock_restarts.to_bytes(4, "little"))

    def listen(self) -> None:
        self._sent.seek(self._sent.tell())  # or Wine would remember having met the end
        while data := self._sent.read(1 << 20):
            self.messages.feed(data)

    def printed(self) -> int:
        return max(os.path.getsize(self.folder / name) for name in ("stdout", "stderr"))

    def close(self) -> None:
        """End it and all that it started. What it wrote can still be read."""
        if self._sent.closed:
            return
        if sys.platform == "win32":
            self._job.close()
        else:
            tree.kill(self._pids() if self.process.poll() is None else [])
            with contextlib.suppress(OSError):
                os.killpg(self.process.pid, 9)
        self.process.wait()
        self.listen()
        self._sent.close()
        os.close(self._orders)

    def discard(self) -> None:
        self.close()
        while self._in_memory:
            os.close(self._in_memory.pop())
