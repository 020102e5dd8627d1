"""Answer the system calls of an open program that Landlock does not judge.

Landlock says nothing of a file's mode and times, of connecting to a socket's path or, before its
version 6, of signals. seccomp holds such a call until the owner answers. A program could change a
path in its memory after it was checked, so a call that names one is carried out here, on a
descriptor that is known to lie in the scratch folder. /dev/shm is shared by the whole host, so the
program gets a folder of its own in its place.
"""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import socket
import stat
import struct
import time
from collections.abc import Iterator

from .inside import paths, syscalls, tree

_RECEIVE, _SEND, _IS_VALID, _ADD_FD = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103
_CALL = struct.Struct("QIIiIQ6q")  # id, thread, flags, number, machine, address, arguments
_CWD, _NO_FOLLOW = -100, 0x100
_NOW, _UNCHANGED = (1 << 30) - 1, (1 << 30) - 2
_NUMBERS = syscalls.numbers(syscalls.SPECIAL + syscalls.ALLOWED, os.uname().machine)
_NAMES = {number: name for name, number in _NUMBERS.items()}


class _Proceed(Exception):
    """The kernel is to carry the call out, under Landlock."""


def _int(argument: int) -> int:
    return (argument + (1 << 31)) % (1 << 32) - (1 << 31)


class Broker:
    def __init__(self, listener: int, scratch: str, zygote: int) -> None:
        self.listener, self._scratch, self._zygote = listener, scratch, zygote
        self._id = self._thread = 0

    def answer(self, program: int) -> None:
        """Answer one call of the tree whose first process is `program`."""
        received = bytearray(_CALL.size)
        try:
            fcntl.ioctl(self.listener, _RECEIVE, received)
        except (FileNotFoundError, InterruptedError):  # the caller was killed or interrupted
            return
        self._id, self._thread, _, number, _, _, *arguments = _CALL.unpack(received)
        value = error = proceed = 0
        try:
            if program and not tree.stat_of(program):
                raise OSError(errno.EPERM, "the tree is being ended")
            value = self._carry_out(_NAMES[number], *arguments) or 0
        except _Proceed:
            proceed = 1
        except (OSError, OverflowError, ValueError, struct.error) as refusal:
            error = -(getattr(refusal, "errno", None) or errno.EINVAL)
        with contextlib.suppress(FileNotFoundError):
            fcntl.ioctl(self.listener, _SEND, struct.pack("QqiI", self._id, value, error, proceed))

    def _carry_out(self, name: str, a: int, b: int, c: int, d: int, e: int, _: int) -> int | None:
        if name in ("setsid", "setpgid"):  # asked only so that none succeeds while a tree is ended
            raise _Proceed
        if name in ("kill", "tgkill", "tkill"):
            return self._signal(_int(a))
        if name == "connect":
            return self._connect(_int(a), self._read(b, min(_int(c), 110)))
        if name in ("open", "openat"):
            path, flags = (a, b) if name == "open" else (b, c)
            fd = os.open(self._in_shm(path), _int(flags) | os.O_NOFOLLOW, 0o600)
            return self._give(fd, flags)
        if name in ("link", "linkat"):
            return os.link(*map(self._in_shm, (a, b) if name == "link" else (b, d)))  # type: ignore[func-returns-value]
        if name in ("unlink", "unlinkat"):
            return os.unlink(self._in_shm(a if name == "unlink" else b))  # type: ignore[func-returns-value]
        # The folder, the path, the value to set and the flags.
        folder, path, value, flags = {
            **dict.fromkeys(("chmod", "chown", "truncate"), (_CWD, a, b, 0)),
            **dict.fromkeys(("fchmod", "fchown"), (a, 0, b, 0)),
            "lchown": (_CWD, a, b, _NO_FOLLOW),
            "fchmodat": (a, b, c, 0),
            "fchownat": (a, b, c, e),
            "utimensat": (a, b, c, d),
        }[name]
        with self._own_file(_int(folder), self._text(path), flags) as file:
            if "chown" in name and _int(value) not in (-1, os.getuid()):
                raise OSError(errno.EPERM, "only root gives a file away")
            if "chown" in name or stat.S_ISLNK(os.stat(file).st_mode):
                return 0
            if name == "truncate":
                os.truncate(file, value)
            elif name == "utimensat":
                os.utime(file, ns=self._times(value, os.stat(file)))
            else:
                os.chmod(file, value & 0o1777)
        return 0

    def _read(self, address: int, size: int) -> bytes:
        with open(f"/proc/{self._thread}/mem", "rb", buffering=0) as memory:
            data = os.pread(memory.fileno(), max(size, 0), address)
        fcntl.ioctl(self.listener, _IS_VALID, struct.pack("Q", self._id))  # or it was another's
        return data

    def _text(self, address: int) -> str:
        return os.fsdecode(self._read(address, 4096).partition(b"\0")[0]) if address else ""

    @contextlib.contextmanager
    def _own_file(self, folder: int, path: str, flags: int = 0) -> Iterator[str]:
        """A name for the file that cannot be made to mean another."""
        process = f"/proc/{self._thread}"
        start = f"{process}/cwd" if folder == _CWD else f"{process}/fd/{folder}"
        if path.startswith("/proc/self/"):
            path = process + path.removeprefix("/proc/self")
        how = os.O_NOFOLLOW if path and flags & _NO_FOLLOW else 0
        if not path and folder == _CWD:
            raise OSError(errno.ENOENT, "no path")
        fd = os.open(os.path.join(start, path) if path else start, os.O_PATH | how)
        try:
            real = os.readlink(f"/proc/self/fd/{fd}")
            if not any(paths.within(real, self._scratch + end) for end in ("", ".shm")):
                raise OSError(errno.EPERM, "outside the scratch folder")
            yield f"/proc/self/fd/{fd}"
        finally:
            os.close(fd)

    def _times(self, address: int, old: os.stat_result) -> tuple[int, int]:
        given = struct.unpack("4q", self._read(address, 32)) if address else (0, _NOW) * 2
        accessed, modified = (
            {_NOW: time.time_ns(), _UNCHANGED: before}.get(part, seconds * 10**9 + part)
            for seconds, part, before in (
                (*given[:2], old.st_atime_ns),
                (*given[2:], old.st_mtime_ns),
            )
        )
        return accessed, modified

    def _in_shm(self, address: int) -> str:
        try:
            folder, name = os.path.split(self._text(address))
        except OSError:
            raise _Proceed from None
        if folder != "/dev/shm" or name in ("", ".", ".."):
            raise _Proceed
        return f"{self._scratch}.shm/{name}"

    def _give(self, fd: int, flags: int, number: int | None = None) -> int:
        """Move `fd` to the caller, as `number` or as its lowest free one."""
        request = self._id, number is not None, fd, number or 0, flags & os.O_CLOEXEC
        try:
            return int(fcntl.ioctl(self.listener, _ADD_FD, bytearray(struct.pack("Q4I", *request))))
        finally:
            os.close(fd)

    def _connect(self, number: int, address: bytes) -> int:
        """The caller's socket is replaced by one that is connected here."""
        if not (path := os.fsdecode(address[2:].partition(b"\0")[0])):
            raise OSError(errno.EPERM, "an abstract name may be anyone's")
        info = tree.read_proc(f"/proc/{self._thread}/fdinfo/{number}")
        flags = int(info.partition(b"flags:")[2].split()[0], 8)
        with self._own_file(_CWD, path) as file, socket.socket(socket.AF_UNIX) as connection:
            connection.setblocking(False)
            connection.connect(file)
            connection.setblocking(not flags & os.O_NONBLOCK)
            self._give(connection.detach(), flags, number)
        return 0

    def _signal(self, target: int) -> int:
        """A negative target is a group. 0 is the caller's, which is the tree's own."""
        members = tree.below(self._zygote, 1 << 22)
        if target > 0:
            is_own = any(str(target) in tree.threads_of(pid) for pid in members)
        else:
            is_own = not target or any(
                tree.stat_of(pid)[2:3] == [b"%d" % -target] for pid in members
            )
        if is_own:
            raise _Proceed
        raise OSError(errno.EPERM if tree.stat_of(abs(target)) else errno.ESRCH, "not its own")
