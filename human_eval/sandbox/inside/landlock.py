"""Landlock: which paths a process and its forks may read and write."""

import os
from _struct import pack

from .kernel import syscall

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every machine
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_DEVICE = 1 << 6 | 1 << 11
_TRUNCATE = 1 << 14


def version() -> int:
    """The kernel's Landlock ABI, or 0 where it is absent, disabled or filtered out."""
    try:
        return syscall(_CREATE_RULESET, None, 0, 1)
    except OSError:
        return 0


def restrict(abi: int, scratch: str, readable: list[str], hidden: list[str]) -> None:
    """Allow writing in `scratch` only, and reading there and in `readable` apart from `hidden`."""
    # A right that the ruleset does not name stays allowed, and older kernels refuse newer names.
    handled = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(abi, 16)) - 1
    tcp, signals_and_sockets = 3 * (abi >= 4), 3 * (abi >= 6)
    attributes = pack("QQQ", handled, tcp, signals_and_sockets)
    ruleset = syscall(_CREATE_RULESET, attributes, len(attributes), 0)

    def allow(path: str, rights: int) -> None:
        fd = os.open(path, os.O_PATH)
        try:
            syscall(_ADD_RULE, ruleset, 1, pack("=Qi", rights & handled, fd), 0)
        finally:
            os.close(fd)

    def allow_reading(path: str) -> None:
        if any(_within(path, each) for each in hidden):
            return
        try:
            if not os.path.isdir(path):
                allow(path, _READ_FILE)
            elif not any(_within(each, path) for each in hidden):
                allow(path, _READ_FILE | _READ_DIR)
            else:
                # Landlock has no "except", so allow each entry but the hidden ones. A link needs
                # no rule: it is judged by where it leads.
                allow(path, _READ_DIR)
                for entry in list(os.scandir(path)):
                    if not entry.is_symlink():
                        allow_reading(entry.path)
        except (FileNotFoundError, PermissionError):
            pass

    allow(scratch, handled & ~(_EXECUTE | _MAKE_DEVICE))
    allow(os.devnull, _READ_FILE | _WRITE_FILE | _TRUNCATE)
    for path in readable:
        allow_reading(path)
    syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
