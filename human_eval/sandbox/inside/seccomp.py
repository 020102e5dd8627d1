"""seccomp: which system calls a process may make.

The kernel compiles a filter each time one is installed, at a cost that grows with its length. So
the long allow-list is installed once, in the zygote, and each sample adds only the few rules that
would stop the zygote itself from working.
"""

from __future__ import annotations

import ctypes
from _struct import pack
from os import getpid

from . import syscalls
from .kernel import PR_SET_PDEATHSIG, SIGKILL, checked, prctl, syscall, word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_LOAD, _AND, _EQUAL, _AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCH, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
_PR_SET_SECCOMP, _MODE_FILTER = 22, word(2)
_CLONE_THREAD = 0x10000
_NEW_NAMESPACES_OR_PARENT = 0x7E028080
_NEW_LISTENER, _UNINTERRUPTED = 8, 32
_X32_BIT = 0x40000000
_FIRST_UNKNOWN_CALL = 447
_OWN_PID = 0x7FFFFFFE  # a placeholder, filled in after the fork


def _op(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return pack("HBBI", code, if_true, if_false, value)


_ALLOW = _op(_RETURN, 0x7FFF0000)
_DENY = _op(_RETURN, 0x00050000 | 1)  # EPERM
_ABSENT = _op(_RETURN, 0x00050000 | 38)  # ENOSYS: libc then tries an older call
_UNSUPPORTED = _op(_RETURN, 0x00050000 | 95)  # ENOTSUP, which programs take from a file system
_NO_TERMINAL = _op(_RETURN, 0x00050000 | 25)  # ENOTTY
_IGNORED = _op(_RETURN, 0x00050000)  # it succeeds, and does nothing
_ASK = _op(_RETURN, 0x7FC00000)  # the call waits until the owner's broker answers it
_KILL = _op(_RETURN, 0x80000000)
_METADATA = "chmod fchmod fchmodat chown fchown lchown fchownat utimensat".split()


def _argument(index: int) -> bytes:
    """Loads the low half, which is all that the kernel reads of the arguments tested here."""
    return _op(_LOAD, _ARGUMENTS + 8 * index)


def _when(value: int, then: bytes) -> bytes:
    return _op(_EQUAL, value, 0, len(then) // 8) + then


def _any_of(values: tuple[int, ...], then: bytes, otherwise: bytes) -> bytes:
    return b"".join(_when(value, then) for value in values) + otherwise


def _rules(machine: str, rules: dict[str, bytes]) -> bytes:
    special = syscalls.numbers(syscalls.SPECIAL + syscalls.ALLOWED, machine)
    return b"".join(_when(special[name], rule) for name, rule in rules.items() if name in special)


def zygote_filter(machine: str, is_open: bool = False) -> bytes:
    # Before Landlock ABI 3, opening a readable file with O_RDONLY | O_TRUNC would empty it.
    no_truncate_on_read = _op(_AND, 0o1003) + _any_of((0o1000, 0o1003), _DENY, _ALLOW)
    rules = {
        "open": _argument(1) + no_truncate_on_read,
        "openat": _argument(2) + no_truncate_on_read,
        # TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX
        "ioctl": _argument(1)
        + _any_of(
            (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451),
            _ALLOW,
            _NO_TERMINAL if is_open else _DENY,
        ),
        # Duplication, flags and locks; not F_SETOWN, F_SETSIG or leases, which send signals.
        "fcntl": _argument(1) + _any_of((*range(8), 1030), _ALLOW, _DENY),
        # asyncio needs a stream pair. A datagram pair could send to any socket with a path.
        "socketpair": _argument(0)
        + _when(1, _argument(1) + _op(_AND, 0xF) + _when(1, _ALLOW))
        + _DENY,
        # Its own limits only, and not CPU time, whose SIGKILL would look like one from outside.
        "prlimit64": _argument(0) + _when(0, _argument(1) + _when(0, _DENY) + _ALLOW) + _DENY,
        "clone3": _ABSENT,  # its flags lie in memory, where a filter cannot read them
        **dict.fromkeys(("clone", "fork", "kill", "tgkill", "tkill", "prctl"), _ALLOW),  # see below
    }
    if is_open:
        rules.update(_open_rules())
    allowed = syscalls.numbers(syscalls.ALLOWED + syscalls.OPEN * is_open, machine)
    return (
        _op(_LOAD, _ARCH)
        + _op(_EQUAL, syscalls.MACHINES[machine][1], 1, 0)
        + _KILL
        + _op(_LOAD, _NUMBER)
        + _op(_AT_LEAST, _X32_BIT, 0, 1)
        + _KILL
        + _op(_AT_LEAST, _FIRST_UNKNOWN_CALL, 0, 1)
        + _ABSENT
        + _rules(machine, rules)
        + _any_of(tuple(allowed.values()), _ALLOW, _DENY)
    )


def _open_rules() -> dict[str, bytes]:
    """Those that name a path or a process are left to `broker_filter`, or to the namespaces."""
    # A stream, or Rust's sequence of packets. Either goes only where it is connected.
    kinds = _argument(1) + _op(_AND, 0xF) + _any_of((1, 5), _ALLOW, _DENY)
    unix_only = _argument(0) + _when(1, kinds) + _DENY
    return {
        **dict.fromkeys(
            (*_METADATA, "truncate", "connect", "setsid", "setpgid", "seccomp"), _ALLOW
        ),
        **dict.fromkeys(("setxattr", "lsetxattr", "fsetxattr", "fallocate"), _UNSUPPORTED),
        **dict.fromkeys(("socket", "socketpair"), unix_only),
        "clone": _argument(0) + _op(_AND, _NEW_NAMESPACES_OR_PARENT) + _when(0, _ALLOW) + _DENY,
        # Also the locks of an open file, a pipe's size and a memory file's seals.
        "fcntl": _argument(1) + _any_of((*range(8), 36, 37, 38, *range(1030, 1035)), _ALLOW, _DENY),
        "prlimit64": _argument(0) + _when(0, _ALLOW) + _DENY,
        "setrlimit": _ALLOW,
        "sched_setaffinity": _argument(0) + _when(0, _ALLOW) + _DENY,
        "setpriority": _argument(0) + _when(0, _argument(1) + _when(0, _ALLOW)) + _DENY,
        "pidfd_open": _ABSENT,
        "sched_setscheduler": _IGNORED,  # Mono would print a warning for each thread
    }


def broker_filter(machine: str, landlock: int) -> bytes:
    """For an open program under Landlock: the calls that Landlock does not judge."""
    # The C library opens /dev/shm with one of O_EXCL and O_NOFOLLOW, and never as a folder.
    folder, no_follow = (0o200000, 0o400000) if machine == "x86_64" else (0o40000, 0o100000)
    flags = _op(_AND, 0o200 | no_follow | folder)
    shared = flags + _any_of((0o200, no_follow, 0o200 | no_follow), _ASK, _ALLOW)
    asked = [*_METADATA, "connect", "setsid", "setpgid", "link", "linkat", "unlink"]
    asked += ["kill", "tgkill", "tkill"] * (landlock < 6) + ["truncate"] * (landlock < 3)
    rules = {
        **dict.fromkeys(asked, _ASK),
        "open": _argument(1) + shared,
        "openat": _argument(2) + shared,
        "unlinkat": _argument(0) + _when(-100 & 0xFFFFFFFF, _ASK) + _ALLOW,
        "prctl": _argument(0) + _when(4, _DENY) + _ALLOW,  # the broker must read its memory
    }
    return _op(_LOAD, _NUMBER) + _rules(machine, rules) + _ALLOW


def sample_filter(machine: str) -> bytes:
    def to_itself(signal_at: int) -> bytes:
        # Never SIGKILL, so that a death by SIGKILL is known to have come from outside.
        not_kill = _argument(signal_at) + _when(9, _DENY) + _ALLOW
        return _argument(0) + _when(_OWN_PID, not_kill) + _DENY

    rules = {
        "clone": _argument(0) + _op(_AND, _CLONE_THREAD) + _when(0, _DENY) + _ALLOW,
        "kill": to_itself(1),
        "tgkill": to_itself(2),
        "tkill": to_itself(1),  # musl's raise()
        "fork": _DENY,
        "prctl": _DENY,
    }
    return _op(_LOAD, _NUMBER) + _rules(machine, rules) + _ALLOW


class Filter:
    """A filter laid out in memory, so that installing it after a fork touches few pages."""

    def __init__(self, program: bytes) -> None:
        self._program = ctypes.create_string_buffer(program)
        self._header = pack("HP", len(program) // 8, ctypes.addressof(self._program))
        placeholder = pack("I", _OWN_PID)
        self._pid_at = [at for at in range(4, len(program), 8) if program[at:][:4] == placeholder]

    def install(self) -> None:
        checked(prctl(_PR_SET_SECCOMP, _MODE_FILTER, self._header))

    def for_children(self) -> Callable[[], None]:
        """A function that ties a child to its parent, and installs the filter with its pid in it.

        All that it needs is in its closure, since each object that a fork touches costs a page.
        """
        view = memoryview(self._program).cast("B")[:-1].cast("I")
        places, call, own_pid = tuple(at // 4 for at in self._pid_at), prctl, getpid
        dying, filtering = (
            (PR_SET_PDEATHSIG, SIGKILL),
            (_PR_SET_SECCOMP, _MODE_FILTER, self._header),
        )

        def install() -> None:
            call(*dying)
            pid = own_pid()
            for at in places:
                view[at] = pid
            if call(*filtering):
                checked(-1)

        return install

    def install_with_listener(self, machine: str) -> int:
        """The descriptor on which the calls that are to be asked about arrive."""
        number = syscalls.numbers(syscalls.SPECIAL, machine)["seccomp"]
        try:
            return syscall(number, 1, _NEW_LISTENER | _UNINTERRUPTED, self._header)
        except OSError:  # before Linux 5.19
            return syscall(number, 1, _NEW_LISTENER, self._header)
