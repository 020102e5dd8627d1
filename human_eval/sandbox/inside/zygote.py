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
    from typing import Any, NoReturn

    from ..spec import Protections, SandboxConfig

_ANCILLARY_SIZE = CMSG_SPACE(64)
_MOST_DESCRIPTORS = 8  # of one run
_USUAL = 3  # descriptors that every run has: its two streams, and its channel
_ANY_CHILD = -1


def main() -> None:
    control = socket(fileno=os.dup(0))
    try:
        config, scratch = wire.receive(0)
    except EOFError:  # it was started early, and not needed
        return
    if HAS_KERNEL:
        from .kernel import die_with_parent

        die_with_parent()
    wanted, request = _answer_probes(config, scratch)
    _, profile, _ = request
    _, _, is_open, also_readable, _, _ = profile
    confinement = Confinement(config, scratch, wanted, is_open, also_readable)
    protections = confinement.protections
    forking_pid = confinement.host_pid()

    module, run = environment.prepare(config, scratch, request, protections)
    confinement.install_hook = environment.audit_hook_for(config, scratch, protections)
    if not is_open:
        alarm.install()
    can_rehearse = hasattr(module, "rehearse")
    if can_rehearse and protections["chroot"]:
        module.rehearse()  # while what it imports can still be read
    confinement.apply()
    _silence_standard_streams()
    if can_rehearse and not protections["chroot"] and not is_open:
        module.rehearse()
    sys.path_importer_cache.pop(scratch, None)  # it will hold other files
    # A collection would write to every object's header, and so copy every page.
    gc.collect()
    gc.freeze()
    wire.write_all(control.fileno(), wire.pack((protections, forking_pid)))

    channel_fd = _free_numbers_for_a_run()
    serve = _fork_trees if is_open else _fork_ahead
    channel = Channel(channel_fd, channel_fd)
    environment.call_below(module, serve, control, confinement, run, channel)


def _answer_probes(config: SandboxConfig, scratch: str) -> tuple[Protections, Any]:
    """Try protections in forks until the owner names a program. Returns what came with that."""
    while True:
        wanted, request = wire.receive(0)
        if request is not None:
            return wanted, request
        if os.fork() == 0:
            _probe(config, scratch, wanted)
        _, status = os.wait()
        if status != 0:
            _exit(1)


def _silence_standard_streams() -> None:
    null = os.open(os.devnull, os.O_RDWR)
    for fd in (0, 1, 2):
        dup2(null, fd)
    close(null)


def _free_numbers_for_a_run() -> int:
    """Return the number that a run's channel will arrive on."""
    # Descriptors take the lowest free numbers as they arrive. So the streams become 1 and 2, the
    # channel gets the next free number, and a child has nothing to move.
    next_free = os.dup(0)
    close(next_free)
    close(1)
    close(2)
    return next_free


def _fork_ahead(
    control: socket, confinement: Confinement, run: Callable[[Channel], None], channel: Channel
) -> None:
    """In the guarded profile: always keep one child, which waits for the next run."""
    # Every sample passes here, and each object that a fork touches costs a copy of a page. So all
    # that the loop and the child need is looked up first.
    control_fd = control.fileno()
    fork = confinement.fork
    confine = confinement.for_children()
    receive = control.recvmsg
    reap = _reaper(control_fd)
    while fork():  # if it fails, so does the wait, and the owner starts another zygote
        reap()
    # Only a child comes here.
    try:
        confine()
        targets, ancillary, _, _ = receive(_MOST_DESCRIPTORS, _ANCILLARY_SIZE)
        close(control_fd)
        if len(targets) != _USUAL:
            _place(targets, _descriptors_in(targets, ancillary))
        run(channel)
    except KeyboardInterrupt:
        alarm.die_of_interrupt()
    finally:
        _exit(0)


def _reaper(fd: int) -> Callable[[], None]:
    """A function that waits for a child, and writes to `fd` how it ended."""
    if HAS_KERNEL:
        from .kernel import reaper

        return reaper(fd)

    def reap() -> None:
        # wait4 imports `resource`, which the guard blocks.
        blocked = sys.modules["resource"]
        sys.modules["resource"] = resource
        _, status, usage = wait4(_ANY_CHILD, 0)
        _report(fd, status, usage)
        sys.modules["resource"] = blocked

    return reap


def _report(fd: int, status: int, usage: resource.struct_rusage) -> None:
    # The owner only needs the sum, so all of the CPU time is given as user time.
    seconds, microseconds = divmod(round(1e6 * (usage.ru_utime + usage.ru_stime)), 10**6)
    write(fd, wire.STATUS.pack(status, seconds, microseconds, 0, 0, usage.ru_maxrss))


def _fork_trees(
    control: socket, confinement: Confinement, run: Callable[[Channel], None], channel: Channel
) -> None:
    """In the open profile: fork for each run, and end its whole tree before reporting."""
    import _signal as signal

    from . import tree

    is_process_1 = confinement.protections["mounts"]

    def end_tree() -> None:
        try:
            while True:
                ended_pid, _, _ = wait4(_ANY_CHILD, os.WNOHANG)
                if ended_pid:
                    continue
                if is_process_1:
                    os.kill(-1, signal.SIGKILL)  # all the others in this namespace
                else:
                    tree.kill(tree.below(getpid(), tree.ALL))
                wait4(_ANY_CHILD, 0)
        except ChildProcessError:
            pass  # none is left

    def leave(*_: object) -> NoReturn:
        end_tree()
        _exit(0)

    # Process 1 gets only the signals that it handles, and the programs could send those.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if not is_process_1:
        os.setsid()  # so that a signal to the owner's group leaves it time to end the tree
        signal.signal(signal.SIGTERM, leave)
    while True:
        try:
            targets, ancillary, _, _ = control.recvmsg(_MOST_DESCRIPTORS, _ANCILLARY_SIZE)
            fds = _descriptors_in(targets, ancillary)
        except (IndexError, OSError):  # the owner is gone
            leave()
        child = confinement.fork()
        if child == 0:
            break
        for fd in fds:
            close(fd)
        status, usage = _wait_for(child)
        try:  # noqa: SIM105
            os.killpg(child, signal.SIGKILL)
        except OSError:
            pass  # it left nothing in its own group
        end_tree()
        _report(control.fileno(), status, usage)
    # Only a child comes here.
    try:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        alarm.install()
        control.close()
        _place(targets, fds)
        _stdout, _stderr, channel_fd = fds[:_USUAL]
        os.set_inheritable(channel_fd, False)
        confinement.apply_to_open_child()
        run(channel)
    finally:
        _exit(0)


def _wait_for(child: int) -> tuple[int, resource.struct_rusage]:
    """The child's status and usage. Orphans of its tree that end meanwhile are reaped too."""
    while True:
        pid, status, usage = wait4(_ANY_CHILD, 0)
        if pid == child:
            return status, usage


def _probe(config: SandboxConfig, scratch: str, wanted: Protections) -> NoReturn:
    """Tell the owner what of `wanted` is in force, and what a program would wrongly be denied."""
    needed = []
    if not wanted["chroot"]:  # where libraries are only copied on demand
        needed = _library_entries(config)
    try:
        confinement = Confinement(config, scratch, wanted)
        confinement.apply()
    except OSError:
        answer = None
    else:
        answer = (confinement.protections, _first_denied(scratch, needed))
    wire.write_all(0, wire.pack(answer))
    _exit(0)


def _first_denied(scratch: str, needed: list[str]) -> str:
    """A path that programs need and this process cannot use. Empty if there is none."""
    test_file = f"{scratch}/probe"
    if not _can_open(test_file, os.O_CREAT) or not _can_open(os.devnull, os.O_RDWR):
        return scratch
    os.unlink(test_file)
    for path in needed:
        if not _can_open(path):
            return path
    return ""


def _library_entries(config: SandboxConfig) -> list[str]:
    """The folders that programs import from and what is in them, as far as they can be read now."""
    readable = list(filter(_can_open, config["named"]))
    for folder in filter(_can_open, config["import_path"]):
        readable.append(folder)
        if os.path.isdir(folder):
            for entry in os.scandir(folder):
                if not entry.is_symlink() and _can_open(entry.path):
                    readable.append(entry.path)
    hidden = tuple(path + os.sep for path in config["hidden"])
    return [path for path in readable if not (path + os.sep).startswith(hidden)]


def _can_open(path: str, flags: int = os.O_RDONLY) -> bool:
    try:
        close(os.open(path, flags | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _descriptors_in(targets: bytes, ancillary: list[tuple[int, int, bytes]]) -> tuple[int, ...]:
    """A run's descriptors. `targets` has one byte for each: the number that it is to have."""
    _, _, rights = ancillary[0]
    return unpack(f"{len(targets)}i", rights)


def _place(targets: bytes, fds: tuple[int, ...]) -> None:
    """Give each descriptor after the usual ones the number that the owner asked for."""
    for fd, target in zip(fds[_USUAL:], targets[_USUAL:]):
        dup2(fd, target)
        close(fd)
