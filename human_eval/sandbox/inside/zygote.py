"""The process that programs are forked from. No run's input is ever in its memory."""

from __future__ import annotations

import gc
import os
import resource
import sys
from _socket import CMSG_SPACE, socket
from _struct import unpack
from os import _exit, close, dup2, getpid, wait4, write

from .. import wire
from . import alarm, environment, syscalls
from .channel import Channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..spec import Protections, SandboxConfig

_ANCILLARY_SIZE = CMSG_SPACE(64)


def main() -> None:
    control = socket(fileno=os.dup(0))
    config, scratch = wire.receive(0)
    protections, confine, confine_child = _plan_confinement(config, scratch)
    while (request := wire.receive(0)) is None:  # a probe
        if not os.fork():
            libraries = _library_entries(config)
            confine()
            unreadable = next((path for path in libraries if not _can_read(path)), "")
            wire.write_all(0, wire.pack((protections, unreadable)))
            _exit(0)
        if os.wait()[1]:
            _exit(1)
    module, run = environment.prepare(config, scratch, request, protections["landlock"] > 0)
    alarm.install()
    confine()
    null = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        dup2(null, fd)
    close(null)
    if hasattr(module, "rehearse"):
        module.rehearse()
    # A collection would write to every object's header, and so copy every page.
    gc.collect()
    gc.freeze()
    fd = control.fileno()
    wire.write_all(fd, wire.pack(protections))
    # wait4 imports `resource`, so the guard's block on it starts only in the child.
    guarded, sys.modules["resource"] = sys.modules["resource"], resource
    fork = _cheapest_fork()
    while fork():  # if it fails, so does the wait, and the owner starts another zygote
        _, status, usage = wait4(-1, 0)
        write(fd, wire.STATUS.pack(status, usage.ru_maxrss, usage.ru_utime + usage.ru_stime))
    try:
        sys.modules["resource"] = guarded
        confine_child()
        run(_receive_descriptors(control))
    except KeyboardInterrupt:
        alarm.die_of_interrupt()
    finally:
        _exit(0)


def _library_entries(config: SandboxConfig) -> list[str]:
    """The folders that programs import from and what is in them, as far as they can be read now."""
    found = []
    for folder in filter(_can_read, config["import_path"]):
        entries = os.scandir(folder) if os.path.isdir(folder) else ()
        found += [folder, *(x.path for x in entries if not x.is_symlink() and _can_read(x.path))]
    hidden = tuple(path + os.sep for path in config["hidden"])
    return [path for path in found if not (path + os.sep).startswith(hidden)]


def _can_read(path: str) -> bool:
    try:
        close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _cheapest_fork() -> Callable[[], int]:
    """C's own. Python's also tidies up after other threads, of which there are none here."""
    kernel = sys.modules.get(f"{__package__}.kernel")
    return os.fork if kernel is None else kernel.fork


def _receive_descriptors(control: socket) -> Channel:
    """Wait for a run. The message gives the number that each descriptor is to take."""
    targets, ancillary, _, _ = control.recvmsg(8, _ANCILLARY_SIZE)
    control.close()
    channel, *given = unpack(f"{len(targets)}i", ancillary[0][2])
    for fd, target in zip(given, targets[1:]):
        dup2(fd, target)
        close(fd)
    return Channel(channel, channel)


def _plan_confinement(
    config: SandboxConfig, scratch: str
) -> tuple[Protections, Callable[[], None], Callable[[], None]]:
    """What this host offers, a function that applies it here, and one for each child."""
    protections: Protections = {"landlock": 0, "seccomp": False}
    if sys.platform != "linux":
        return protections, lambda: None, lambda: None
    try:
        from . import kernel, landlock, seccomp
    except ImportError:  # a Python built without ctypes
        return protections, lambda: None, lambda: None

    kernel.die_with_parent()
    machine, allowed = os.uname().machine, config["allowed"]
    if machine not in syscalls.MACHINES or sys.maxsize < 1 << 32 or not any(allowed.values()):
        return protections, lambda: None, kernel.die_with_parent
    protections["landlock"] = min(landlock.version(), allowed["landlock"])
    per_sample = seccomp.Filter(seccomp.sample_filter(machine))

    def confine() -> None:
        kernel.give_up_privileges(syscalls.numbers(syscalls.SPECIAL, machine)["capset"])
        if protections["landlock"]:
            abi = protections["landlock"]
            landlock.restrict(abi, scratch, config["readable"], config["hidden"])
        if allowed["seccomp"]:
            try:
                seccomp.Filter(seccomp.zygote_filter(machine)).install(0)
                protections["seccomp"] = True
            except OSError:
                pass  # the caller reads `protections`, and warns or refuses

    def confine_child() -> None:
        kernel.die_with_parent()
        if protections["seccomp"]:
            per_sample.install(getpid())

    return protections, confine, confine_child
