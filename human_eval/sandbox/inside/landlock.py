"""Landlock: which paths a process and its forks may read and write."""

import os
from _struct import pack

from . import paths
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


def ruleset_for(
    abi: int, scratch: str, readable: list[str], hidden: list[str], is_open: bool
) -> int:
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

    execute = _EXECUTE * is_open
    # Landlock has no "except", so a folder that holds something hidden gets a rule for each other
    # entry. A link needs none: it is judged by where it leads.
    rights = {"file": _READ_FILE | execute, "listing": _READ_DIR}
    rights["folder"] = rights["file"] | _READ_DIR
    allow(scratch, handled & ~(_EXECUTE | _MAKE_DEVICE) | execute)
    allow(os.devnull, _READ_FILE | _WRITE_FILE | _TRUNCATE)
    for path, kind in paths.pieces(readable, hidden):
        try:
            if kind in rights:
                allow(path, rights[kind])
        except (FileNotFoundError, PermissionError):
            pass
    return ruleset


def restrict(ruleset: int) -> None:
    syscall(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
