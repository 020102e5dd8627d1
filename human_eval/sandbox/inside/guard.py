"""The reference's guard: it disables calls that do accidental harm. It confines nothing."""

from __future__ import annotations

import builtins
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import NoReturn

DISABLED = {
    "os": (
        "kill killpg system fork forkpty putenv setuid remove unlink rmdir removedirs rename "
        "renames replace truncate chmod fchmod lchmod chown fchown lchown lchflags chroot chdir "
        "fchdir getcwd"
    ).split(),
    "shutil": ["rmtree", "move", "chown"],
    "subprocess": ["Popen"],
}
HARMLESS = ("getcwd", "putenv")  # of `os`. A script needs them for `abspath` and `os.environ`
BUILTINS = ("exit", "quit", "help")
MODULES = ("ipdb", "joblib", "resource", "psutil", "tkinter")


class TimeoutException(Exception):
    """Raised inside a program when its time is up."""


class WriteOnlyStringIO(io.StringIO):
    """A text buffer that can be written to, and raises OSError when it is read."""

    def read(self, *args: object, **kwargs: object) -> NoReturn:
        raise OSError

    def readline(self, *args: object, **kwargs: object) -> NoReturn:
        raise OSError

    def readlines(self, *args: object, **kwargs: object) -> NoReturn:
        raise OSError

    def readable(self, *args: object, **kwargs: object) -> bool:
        return False


def disable_in(module_name: str) -> None:
    for name in DISABLED.get(module_name, ()):
        setattr(sys.modules[module_name], name, None)


def apply(
    names: Iterable[str] = BUILTINS, modules: Iterable[str] = MODULES, spared: Iterable[str] = ()
) -> None:
    """Disable the calls in every module that is loaded, the builtins `names`, and `modules`.

    `spared` are calls of `os` that stay.
    """
    if os.environ.get("OMP_NUM_THREADS") != "1":
        os.environ["OMP_NUM_THREADS"] = "1"
    kept = {name: getattr(os, name) for name in spared}
    for module_name in DISABLED.keys() & sys.modules.keys():
        disable_in(module_name)
    vars(os).update(kept)
    for name in names:
        setattr(builtins, name, None)
    for name in modules:
        sys.modules[name] = None  # type: ignore[assignment]
