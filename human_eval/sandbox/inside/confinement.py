"""Apply a host's protections: some to the zygote, and the rest to each child."""

from __future__ import annotations

import os
import sys
from _socket import SCM_RIGHTS, SOL_SOCKET, socket
from _struct import pack
from os import getpid

from .. import wire
from . import channel, imports, syscalls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..spec import Protections, SandboxConfig

try:
    if sys.platform != "linux":
        raise ImportError
    from . import kernel, landlock, seccomp
except ImportError:  # also a Python built without ctypes
    HAS_KERNEL = False
else:
    HAS_KERNEL = True
_MACHINE = os.uname().machine
_SIGTERM = 15
_MAPS = "/proc/self/maps"


class Confinement:
    """Make it while the process has one thread. Each step raises OSError if the host refuses it.

    `wanted` names one protection of files at most. `protections` says what is in force.
    """

    def __init__(
        self, config: SandboxConfig, scratch: str, wanted: Protections, profile: Any = None
    ) -> None:
        self._config, self._scratch = config, scratch
        *_, is_open, more = profile or (False, ())
        self.is_open: bool = is_open
        self._readable = [*config["readable"], *(config["programs"] if self.is_open else ()), *more]
        self.protections = wanted.copy()
        if not HAS_KERNEL or _MACHINE not in syscalls.MACHINES or sys.maxsize < 1 << 32:
            self.protections = {"landlock": 0, "mounts": False, "chroot": False, "seccomp": False}
        elif wanted["landlock"]:
            self.protections["landlock"] = min(landlock.version(), wanted["landlock"])
        # C's own fork. Python's also tidies up after other threads, of which there are none here.
        self.fork: Callable[[], int] = kernel.fork if HAS_KERNEL else os.fork
        self._ruleset = self._host_proc = -1
        self._filter: seccomp.Filter | None = None
        if self.protections["mounts"]:
            from . import mounts

            mounts.unshare(self.is_open)
            if self.is_open:
                self._become_process_1()

    def _become_process_1(self) -> None:
        if os.fork():
            os.wait()
            os._exit(1)
        kernel.die_with_parent()
        self._host_proc = os.open("/proc", os.O_PATH)

    def host_pid(self) -> int:
        """This process's id as the owner knows it."""
        if self._host_proc < 0:
            return getpid()
        return int(os.readlink("self", dir_fd=self._host_proc))

    def apply(self) -> None:
        """Confine the zygote."""
        if not HAS_KERNEL:
            return
        found, hidden = self.protections, self._config["hidden"]
        if found["mounts"]:
            from . import mounts

            mounts.enter(self._scratch, self._readable, hidden, self.is_open)
        elif found["chroot"]:
            from . import chroot

            chroot.enter(self._scratch)
        if any(found.values()):
            capset = syscalls.numbers(syscalls.SPECIAL, _MACHINE)["capset"]
            kernel.give_up_privileges(capset, not (found["mounts"] or found["chroot"]))
        if found["landlock"]:
            self._ruleset = self._new_ruleset()
            if not self.is_open:  # or else each child does, since the zygote must read /proc
                landlock.restrict(self._ruleset)
        if found["seccomp"]:
            self._apply_seccomp()
        if self.is_open:
            kernel.adopt_orphans()
            kernel.allow_inspection(False)
        if self.is_open and not found["mounts"]:
            kernel.die_with_parent(kernel.word(_SIGTERM))  # so that it can end its tree first
        else:
            kernel.die_with_parent()  # again, since a change of user clears it

    def _new_ruleset(self) -> int:
        abi, hidden = self.protections["landlock"], self._config["hidden"]
        return landlock.ruleset_for(abi, self._scratch, self._readable, hidden, self.is_open)

    def _apply_seccomp(self) -> None:
        abi = self.protections["landlock"]
        try:
            seccomp.Filter(seccomp.zygote_filter(_MACHINE, self.is_open)).install()
        except OSError:
            self.protections["seccomp"] = False  # the caller warns or refuses
            return
        if not self.is_open:
            self._filter = seccomp.Filter(seccomp.sample_filter(_MACHINE))
        elif not self.protections["mounts"]:
            self._filter = seccomp.Filter(seccomp.broker_filter(_MACHINE, abi))

    def for_children(self) -> Callable[[], None]:
        """What confines a guarded child."""
        if self._filter is not None:
            return self._filter.for_children()
        return kernel.die_with_parent if HAS_KERNEL else lambda: None

    def apply_to_open_child(self) -> None:
        os.setsid()
        channel.pid_on_host[:] = [self.host_pid()]
        if self._host_proc >= 0:
            os.close(self._host_proc)
        if HAS_KERNEL:
            kernel.die_with_parent()
            kernel.allow_inspection(True)
        if self._ruleset >= 0:
            imports.own_maps.append(os.open(_MAPS, os.O_RDONLY))
            if _MAPS in self._readable:  # which is another file in each process
                os.set_inheritable(imports.own_maps[0], True)  # a rule holds while it stays open
                os.close(self._ruleset)
                self._ruleset = self._new_ruleset()
            landlock.restrict(self._ruleset)
        to_broker = socket(fileno=wire.TO_BROKER)
        if self._filter is not None:
            listener = self._filter.install_with_listener(_MACHINE)
            to_broker.sendmsg([b"."], [(SOL_SOCKET, SCM_RIGHTS, pack("i", listener))])
            os.close(listener)
        to_broker.close()
