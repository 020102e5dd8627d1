"""Set up a bare interpreter as programs expect to find it."""

from __future__ import annotations

import _thread
import os
import site
import sys

from .. import limits
from . import channel, guard, imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..spec import Protections, SandboxConfig

profile_is_open = False
_SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"]


def prepare(
    config: SandboxConfig, scratch: str, request: Any, found: Protections | None
) -> tuple[Any, Any]:
    """Load a `Program`, apply a `Profile` and cap the address space. Gives module and function."""
    (module_name, function, preload), (names, modules, is_open, _), address_space = request
    global profile_is_open
    profile_is_open = is_open
    os.chdir(scratch)
    for name in ("HOME", "TMPDIR"):
        os.environ[name] = scratch
    _note_refused_threads()
    if config.get("user"):
        _name_the_user(config["user"])
    module = __import__(module_name, fromlist=["run"])
    sys.path[:] = [*[scratch] * bool(config.get("copies")), *config["import_path"]]
    sys.prefix = sys.exec_prefix = config["prefix"]
    # With an argument, so that a sample's own argparse or unittest.main() refuses to go on.
    sys.argv[:] = ["evaluate_functional_correctness", "samples.jsonl"]
    if "linecache" in sys.modules:  # Python 3.13 keeps our `-c` text there, as "<string>"
        sys.modules["linecache"].clearcache()
    site.setquit()
    site.setcopyright()
    site.sethelper()
    # matplotlib lists the fonts as it loads, and one list can serve all of an owner's zygotes.
    os.environ["MPLCONFIGDIR"] = os.path.join(config["root"], "matplotlib")
    for name in preload:
        try:  # noqa: SIM105
            __import__(name)
        except Exception:
            pass  # a sample that needs it will be told so
    del os.environ["MPLCONFIGDIR"]
    _set_limits(AS=address_space, FSIZE=limits.SCRATCH_BYTES + 1, NOFILE=limits.OPEN_FILES, CORE=0)
    hides_proc = bool(found and (found["mounts"] or found["chroot"]))
    imports.Hook(scratch, hides_proc or bool(found and found["landlock"]), is_open).install()
    if is_open:
        os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *_SYSTEM_PATH])
    else:
        guard.apply(names, modules)
    if hides_proc and not is_open:
        _open_streams_by_name()
    if hasattr(module, "prepare"):
        module.prepare()
    sys.dont_write_bytecode = True
    return module, getattr(module, function)


def call_below(module: Any, caller: Any, *args: Any) -> None:
    """Call `caller`, such that a function that it calls is frame number `module.DEPTH`."""
    frame: Any = sys._getframe()
    frames = 2
    while frame:
        frame, frames = frame.f_back, frames + 1
    if frames < getattr(module, "DEPTH", 0):
        call_below(module, caller, *args)
    else:
        caller(*args)


def _open_streams_by_name() -> None:
    """Contest programs open /dev/stdin, which is a link into /proc."""
    numbers, real = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}, open

    def open_file(file: Any, *args: Any, **kwargs: Any) -> Any:
        is_stream = isinstance(file, str) and file in numbers
        return real(os.dup(numbers[file]) if is_stream else file, *args, **kwargs)

    for module in ("builtins", "io"):
        vars(sys.modules[module])["open"] = open_file


def _name_the_user(entry: Any) -> None:
    """The password file cannot be read, so the user's own entry is given from memory."""
    import pwd

    own, by_id, by_name = pwd.struct_passwd(entry), pwd.getpwuid, pwd.getpwnam
    os.environ.update(USER=own.pw_name, LOGNAME=own.pw_name)
    vars(pwd).update(
        getpwuid=lambda uid: own if uid == own.pw_uid else by_id(uid),
        getpwnam=lambda name: own if name == own.pw_name else by_name(name),
    )


def _note_refused_threads() -> None:
    """A program may catch the error, and the supervisor must still know that the host refused."""

    def noting(start: Any) -> Any:
        def start_thread(*args: Any, **kwargs: Any) -> Any:
            try:
                return start(*args, **kwargs)
            except RuntimeError:
                channel.started[-1].send("thread_refused")
                raise

        return start_thread

    for name in vars(_thread).keys() & {"start_new_thread", "start_joinable_thread"}:
        setattr(_thread, name, noting(getattr(_thread, name)))
        if "threading" in sys.modules:  # as it is on Python 3.14, and then has its own names
            setattr(sys.modules["threading"], f"_{name}", getattr(_thread, name))


def _set_limits(**values: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    for name, value in values.items():
        try:  # noqa: SIM105
            resource.setrlimit(getattr(resource, "RLIMIT_" + name), (value, value))
        except (ValueError, OSError):
            pass  # the limit is lower already, or the system (macOS) will not take it
