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
_USUAL = 3  # descriptors that every run has: its two streams, and its channel


def main() -> None:
    control = socket(fileno=os.dup(0))
    try:
        config, scratch = wire.receive(0)
    except EOFError:  # it was started early, and not needed
        return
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
    # A run's descriptors take the lowest free numbers, so they arrive as 1, 2 and the channel's.
    close(spare := os.dup(0))
    close(1)
    close(2)
    serve = _fork_trees if confinement.is_open else _fork_ahead
    environment.call_below(module, serve, control, confinement, run, Channel(spare, spare))


def _fork_ahead(
    control: socket, confinement: Confinement, run: Callable[[Channel], None], channel: Channel
) -> None:
    fd, fork, confine = control.fileno(), confinement.fork, confinement.for_children()
    receive, reap = control.recvmsg, _reaper(fd)
    while fork():  # if it fails, so does the wait, and the owner starts another zygote
        reap()
    try:
        confine()
        targets, ancillary, _, _ = receive(8, _ANCILLARY_SIZE)
        close(fd)
        if len(targets) != _USUAL:
            _place(targets, _descriptors_in(targets, ancillary))
        run(channel)
    except KeyboardInterrupt:
        alarm.die_of_interrupt()
    finally:
        _exit(0)


def _reaper(fd: int) -> Callable[[], None]:
    if HAS_KERNEL:
        from .kernel import reaper

        return reaper(fd)

    def reap() -> None:
        # wait4 imports `resource`, which the guard blocks.
        guarded, sys.modules["resource"] = sys.modules["resource"], resource
        _report(fd, wait4(-1, 0))
        sys.modules["resource"] = guarded

    return reap


def _report(fd: int, ended: tuple[int, int, resource.struct_rusage]) -> None:
    _, status, usage = ended
    cpu = divmod(round(1e6 * (usage.ru_utime + usage.ru_stime)), 10**6)
    write(fd, wire.STATUS.pack(status, *cpu, 0, 0, usage.ru_maxrss))


def _fork_trees(
    control: socket, confinement: Confinement, run: Callable[[Channel], None], channel: Channel
) -> None:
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
            targets, ancillary, _, _ = control.recvmsg(8, _ANCILLARY_SIZE)
            given = _descriptors_in(targets, ancillary)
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
        _report(control.fileno(), ended)
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        alarm.install()
        control.close()
        _place(targets, given)
        os.set_inheritable(given[_USUAL - 1], False)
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


def _descriptors_in(targets: bytes, ancillary: list[tuple[int, int, bytes]]) -> tuple[int, ...]:
    return unpack(f"{len(targets)}i", ancillary[0][2])


def _place(targets: bytes, given: tuple[int, ...]) -> None:
    """Give each descriptor after the usual ones the number that the owner asked for."""
    for fd, target in zip(given[_USUAL:], targets[_USUAL:]):
        dup2(fd, target)
        close(fd)
