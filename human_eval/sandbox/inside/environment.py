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
    from collections.abc import Callable
    from typing import Any

    from ..spec import Protections, SandboxConfig

profile_is_open = False
_SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"]


def kernel_protects_files(protections: Protections | None) -> bool:
    if protections is None:
        return False
    return protections["landlock"] > 0 or protections["mounts"] or protections["chroot"]


def needs_audit_hook(config: SandboxConfig, protections: Protections | None) -> bool:
    """Whether the kernel leaves files or system calls open, and the user has not chosen that."""
    if not config.get("may_audit"):
        return False
    return protections is None or not (
        protections["seccomp"] and kernel_protects_files(protections)
    )


def audit_hook_for(
    config: SandboxConfig, scratch: str, protections: Protections | None
) -> Callable[[], None] | None:
    """The function by which a program's process installs the hook, if this host needs one."""
    if not needs_audit_hook(config, protections):
        return None
    from .audit.hook import Auditor

    judges_paths = not kernel_protects_files(protections)
    return Auditor(config, scratch, profile_is_open, judges_paths).install


def prepare(
    config: SandboxConfig, scratch: str, request: Any, protections: Protections | None
) -> tuple[Any, Any]:
    """Load a program, apply its profile and set the limits. Returns its module and its function.

    `request` is a `Program` and a `Profile`, both as plain tuples, and the most address space.
    """
    program, profile, address_space = request
    module_name, function_name, preload = program
    blocked_builtins, blocked_modules, is_open, _, has_files, is_exact = profile
    global profile_is_open
    profile_is_open = is_open

    os.chdir(scratch)
    os.environ["HOME"] = scratch
    os.environ["TMPDIR"] = scratch
    _note_refused_threads()
    if config.get("user"):
        _name_the_user(config["user"])
    module = __import__(module_name, fromlist=["run"])  # while `sys.path` still leads to our code
    if needs_audit_hook(config, protections):
        __import__(f"{__package__}.audit.hook")
    _imitate_the_reference(config)
    if has_files or config.get("copies"):
        sys.path.insert(0, scratch)
    _preload(preload, config["root"])
    _set_limits(address_space)

    hides_proc = protections is not None and (protections["mounts"] or protections["chroot"])
    is_alone = kernel_protects_files(protections) and not is_open
    imports.Hook(scratch, is_alone or needs_audit_hook(config, protections), is_open).install()
    if is_open:
        os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *_SYSTEM_PATH])
    else:
        guard.apply(blocked_builtins, blocked_modules, is_exact)
        if hides_proc:
            _open_streams_by_name()
    if hasattr(module, "prepare"):
        module.prepare()
    sys.dont_write_bytecode = True
    return module, getattr(module, function_name)


def call_below(module: Any, caller: Any, *args: Any) -> None:
    """Call `caller`, such that a function that it calls is frame number `module.DEPTH`."""
    depth = 2  # for `caller` and the function
    frame: Any = sys._getframe()
    while frame:
        depth += 1
        frame = frame.f_back
    if depth < getattr(module, "DEPTH", 0):
        call_below(module, caller, *args)
    else:
        caller(*args)


def _imitate_the_reference(config: SandboxConfig) -> None:
    """Give `sys` and `builtins` what they have under the reference's command, which runs `site`."""
    sys.path[:] = config["import_path"]
    sys.prefix = sys.exec_prefix = config["prefix"]
    # With an argument, so that a sample's own argparse or unittest.main() refuses to go on.
    sys.argv[:] = ["evaluate_functional_correctness", "samples.jsonl"]
    if "linecache" in sys.modules:  # Python 3.13 keeps our `-c` text there, as "<string>"
        sys.modules["linecache"].clearcache()
    site.setquit()
    site.setcopyright()
    site.sethelper()


def _preload(module_names: tuple[str, ...], root: str) -> None:
    # matplotlib lists the fonts as it loads, and one list can serve all of an owner's zygotes.
    os.environ["MPLCONFIGDIR"] = os.path.join(root, "matplotlib")
    for name in module_names:
        try:  # noqa: SIM105
            __import__(name)
        except Exception:
            pass  # a sample that needs it will be told so
    del os.environ["MPLCONFIGDIR"]


def _open_streams_by_name() -> None:
    """Contest programs open /dev/stdin, which is a link into /proc."""
    stream_fds = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
    real_open = open

    def open_file(file: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(file, str) and file in stream_fds:
            file = os.dup(stream_fds[file])
        return real_open(file, *args, **kwargs)

    for module_name in ("builtins", "io"):
        module: Any = sys.modules[module_name]
        module.open = open_file


def _name_the_user(entry: Any) -> None:
    """The password file cannot be read, so the user's own entry is given from memory."""
    import pwd

    user = pwd.struct_passwd(entry)
    real_getpwuid = pwd.getpwuid
    real_getpwnam = pwd.getpwnam

    def getpwuid(uid: int) -> pwd.struct_passwd:
        if uid == user.pw_uid:
            return user
        return real_getpwuid(uid)

    def getpwnam(name: str) -> pwd.struct_passwd:
        if name == user.pw_name:
            return user
        return real_getpwnam(name)

    os.environ["USER"] = user.pw_name
    os.environ["LOGNAME"] = user.pw_name
    pwd.getpwuid = getpwuid
    pwd.getpwnam = getpwnam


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


def _set_limits(address_space: int) -> None:
    if sys.platform == "win32":
        return
    import resource

    values = {
        resource.RLIMIT_AS: address_space,
        resource.RLIMIT_FSIZE: limits.SCRATCH_BYTES + 1,
        resource.RLIMIT_NOFILE: limits.OPEN_FILES,
        resource.RLIMIT_CORE: 0,
    }
    for kind, value in values.items():
        try:  # noqa: SIM105
            resource.setrlimit(kind, (value, value))
        except (ValueError, OSError):
            pass  # the limit is lower already, or the system (macOS) will not take it
