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
from . import alarm, environment
from .channel import Channel
from .confinement import HAS_KERNEL, Confinement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

    from ..spec import Protections, SandboxConfig

_ANCILLARY_SIZE = CMSG_SPACE(64)


def main() -> None:
    control = socket(fileno=os.dup(0))
    config, scratch = wire.receive(0)
    if HAS_KERNEL:
        from .kernel import die_with_parent

        die_with_parent()
    wanted, request = wire.receive(0)
    while request is None:
        if not os.fork():
            _probe(config, scratch, wanted)
        if os.wait()[1]:
            _exit(1)
        wanted, request = wire.receive(0)
    confinement = Confinement(config, scratch, wanted, request[1])
    found, pid = confinement.protections, confinement.host_pid()
    module, run = environment.prepare(config, scratch, request, found)
    if not confinement.is_open:
        alarm.install()
    if hasattr(module, "rehearse") and found["chroot"]:
        module.rehearse()  # while what it imports can still be read
    confinement.apply()
    null = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        dup2(null, fd)
    close(null)
    if hasattr(module, "rehearse") and not (found["chroot"] or confinement.is_open):
        module.rehearse()
    sys.path_importer_cache.pop(scratch, None)  # it will hold other files
    # A collection would write to every object's header, and so copy every page.
    gc.collect()
    gc.freeze()
    wire.write_all(control.fileno(), wire.pack((found, pid)))
    (_fork_trees if confinement.is_open else _fork_ahead)(control, confinement, run)


def _fork_ahead(control: socket, confinement: Confinement, run: Callable[[Channel], None]) -> None:
    # wait4 imports `resource`, so the guard's block on it starts only in the child.
    guarded, sys.modules["resource"] = sys.modules["resource"], resource
    fd, fork, confine = control.fileno(), confinement.fork, confinement.for_children()
    while fork():  # if it fails, so does the wait, and the owner starts another zygote
        _, status, usage = wait4(-1, 0)
        write(fd, wire.STATUS.pack(status, usage.ru_maxrss, usage.ru_utime + usage.ru_stime))
    try:
        sys.modules["resource"] = guarded
        confine()
        run(_channel_of(control, *_receive_descriptors(control)))
    except KeyboardInterrupt:
        alarm.die_of_interrupt()
    finally:
        _exit(0)


def _fork_trees(control: socket, confinement: Confinement, run: Callable[[Channel], None]) -> None:
    """Fork for each run in the open profile, and end its whole tree before saying how it went."""
    import _signal as signal

    from . import tree

    def end_tree() -> None:
        try:
            while True:
                if not wait4(-1, os.WNOHANG)[0]:
                    if confinement.protections["mounts"]:
                        os.kill(-1, signal.SIGKILL)  # all the others in this namespace
                    else:
                        tree.kill(tree.below(getpid(), 1 << 22))
                    wait4(-1, 0)
        except ChildProcessError:
            pass

    def leave(*_: object) -> NoReturn:
        end_tree()
        _exit(0)

    # Process 1 gets only the signals that it handles, and the programs could send those.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if not confinement.protections["mounts"]:
        os.setsid()  # so that a signal to the owner's group leaves it time to end the tree
        signal.signal(signal.SIGTERM, leave)
    while True:
        try:
            targets, given = _receive_descriptors(control)
        except (IndexError, OSError):  # the owner is gone
            leave()
        if not (child := confinement.fork()):
            break
        for fd in given:
            close(fd)
        while (ended := wait4(-1, 0))[0] != child:
            pass
        try:  # noqa: SIM105
            os.killpg(child, signal.SIGKILL)
        except OSError:
            pass  # it left nothing in its own group
        end_tree()
        _, status, usage = ended
        cpu = usage.ru_utime + usage.ru_stime
        write(control.fileno(), wire.STATUS.pack(status, usage.ru_maxrss, cpu))
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        alarm.install()
        channel = _channel_of(control, targets, given)
        os.set_inheritable(given[0], False)
        confinement.apply_to_open_child()
        run(channel)
    finally:
        _exit(0)


def _probe(config: SandboxConfig, scratch: str, wanted: Protections) -> NoReturn:
    """Tell the owner what of `wanted` is in force, and what a program would wrongly be denied."""
    needed = [] if wanted["chroot"] else _library_entries(config)
    try:
        confinement = Confinement(config, scratch, wanted)
        confinement.apply()
    except OSError:
        answer = None
    else:
        denied = next((path for path in needed if not _can_open(path)), "")
        if not _can_open(own := f"{scratch}/probe", os.O_CREAT) or not _can_open(
            os.devnull, os.O_RDWR
        ):
            denied = scratch
        else:
            os.unlink(own)
        answer = confinement.protections, denied
    wire.write_all(0, wire.pack(answer))
    _exit(0)


def _library_entries(config: SandboxConfig) -> list[str]:
    """The folders that programs import from and what is in them, as far as they can be read now."""
    found = list(filter(_can_open, config["named"]))
    for folder in filter(_can_open, config["import_path"]):
        entries = os.scandir(folder) if os.path.isdir(folder) else ()
        found += [folder, *(x.path for x in entries if not x.is_symlink() and _can_open(x.path))]
    hidden = tuple(path + os.sep for path in config["hidden"])
    return [path for path in found if not (path + os.sep).startswith(hidden)]


def _can_open(path: str, flags: int = os.O_RDONLY) -> bool:
    try:
        close(os.open(path, flags | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _receive_descriptors(control: socket) -> tuple[bytes, tuple[int, ...]]:
    """Wait for a run. Gives the number that each descriptor is to take, and the descriptors."""
    targets, ancillary, _, _ = control.recvmsg(8, _ANCILLARY_SIZE)
    return targets, unpack(f"{len(targets)}i", ancillary[0][2])


def _channel_of(control: socket, targets: bytes, given: tuple[int, ...]) -> Channel:
    control.close()
    for fd, target in zip(given[1:], targets[1:]):
        dup2(fd, target)
        close(fd)
    return Channel(given[0], given[0])
