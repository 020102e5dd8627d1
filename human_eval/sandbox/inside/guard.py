"""The reference's guard: it disables calls that do accidental harm. It confines nothing."""

from __future__ import annotations

import builtins
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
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
_HARMLESS = ("getcwd", "putenv")  # of `os`. A script needs them for `abspath` and `os.environ`
BUILTINS = ("exit", "quit", "help")
MODULES = ("ipdb", "joblib", "resource", "psutil", "tkinter")
_is_exact = True  # see `apply`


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


def _refusal(call: str) -> Callable[..., NoReturn]:
    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise PermissionError(f"{call} is not allowed here")

    return refuse


def disable_in(module_name: str) -> None:
    module = sys.modules[module_name]
    for name in DISABLED.get(module_name, ()):
        if _is_exact:
            setattr(module, name, None)
        elif name not in _HARMLESS and hasattr(module, name):
            setattr(module, name, _refusal(f"{module_name}.{name}"))


def apply(
    names: Iterable[str] = BUILTINS, modules: Iterable[str] = MODULES, is_exact: bool = True
) -> None:
    """Disable the calls in every module that is loaded, the builtins `names`, and `modules`.

    The reference sets each call to None. Unless `is_exact`, the harmless ones stay, and the others
    raise an error that names them.
    """
    global _is_exact
    _is_exact = is_exact
    if os.environ.get("OMP_NUM_THREADS") != "1":
        os.environ["OMP_NUM_THREADS"] = "1"
    for module_name in DISABLED.keys() & sys.modules.keys():
        disable_in(module_name)
    for name in names:
        setattr(builtins, name, None)
    for name in modules:
        sys.modules[name] = None  # type: ignore[assignment]
