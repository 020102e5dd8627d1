"""The few C calls that confinement needs and Python does not wrap."""

from __future__ import annotations

import ctypes
import os

from ..wire import STATUS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long

# Without argtypes, ctypes converts faster but passes an int as 32 bits: use `word` for the rest.
prctl = libc.prctl
word = ctypes.c_ulong
_locked = ctypes.PyDLL(None)  # its calls keep the interpreter's lock
fork = _locked.fork

PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 4, 36, 38
SIGKILL = word(9)
_CAP_DAC_READ_SEARCH = 1 << 2


def checked(result: int) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def syscall(number: int, *args: int | bytes | None) -> int:
    words = (word(arg) if isinstance(arg, int) else arg for arg in args)
    return checked(libc.syscall(word(number), *words))


def reaper(fd: int) -> Callable[[], None]:
    """A function that waits for a child and writes its `STATUS` to `fd`, and makes no object."""
    buffer, wait4, write = ctypes.create_string_buffer(256), _locked.wait4, _locked.write
    waiting = -1, buffer, 0, ctypes.byref(buffer, ctypes.sizeof(word))
    writing = fd, buffer, word(STATUS.size)

    def reap() -> None:
        if wait4(*waiting) < 0 or write(*writing) < 0:
            raise ChildProcessError

    return reap


def die_with_parent(signal: word = SIGKILL) -> None:
    prctl(PR_SET_PDEATHSIG, signal)


def adopt_orphans() -> None:
    prctl(_PR_SET_CHILD_SUBREAPER, word(1))


def allow_inspection(is_allowed: bool) -> None:
    """Whether the user's other processes may open this one's memory and descriptors."""
    prctl(_PR_SET_DUMPABLE, word(is_allowed))


def give_up_privileges(capset: int, reads_all: bool) -> None:
    """Drop root's capabilities, and the means to regain them.

    With `reads_all`, root keeps the right to read past file modes: its Python may lie in another
    user's home folder. Landlock still decides what is read.
    """
    checked(prctl(_PR_SET_NO_NEW_PRIVS, word(1), word(0), word(0), word(0)))
    version_3 = (0x20080522).to_bytes(8, "little")
    keep = ((_CAP_DAC_READ_SEARCH * reads_all).to_bytes(4, "little") * 2).ljust(24, b"\0")
    try:
        syscall(capset, version_3, keep)
    except PermissionError:
        syscall(capset, version_3, bytes(24))
