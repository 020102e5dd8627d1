"""Run Python source as the interpreter runs a script, with real standard streams."""

import atexit
import sys
from _weakref import ref
from gc import collect
from os import _exit
from types import CodeType, ModuleType

from .. import REAL_BUILTINS
from .channel import Channel

__builtins__ = REAL_BUILTINS
_BY_LINE = 1  # as `open` names that buffering
_executed: "dict[str, ModuleType]" = {}  # the script's module, by its first name


def run(channel: Channel) -> None:
    source = channel.receive()
    status = 0
    channel.start()
    try:
        open_streams()
        execute(compile(source, "main.py", "exec", dont_inherit=True), new_module("main.py"))
    except SystemExit as leaving:
        status = exit_status(leaving)
    except BaseException as error:
        status = 1
        # The traceback is printed without our own frames.
        trace = error.__traceback__
        while trace and trace.tb_frame.f_code.co_filename != "main.py":
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        channel.finish({"raised": type(error).__name__, "text": str(error)})
    shut_down()
    _exit(status)


def open_streams() -> None:
    """The zygote's streams were opened on other files, and remember what those could do."""
    sys.stdin = sys.__stdin__ = open(0, closefd=False)  # type: ignore[misc]  # noqa: SIM115
    sys.stdout = sys.__stdout__ = open(1, "w", closefd=False)  # type: ignore[misc]  # noqa: SIM115
    stderr = open(2, "w", _BY_LINE, errors="backslashreplace", closefd=False)  # noqa: SIM115
    sys.stderr = sys.__stderr__ = stderr  # type: ignore[misc]


def new_module(path: str, name: str = "__main__") -> ModuleType:
    module = ModuleType(name)
    module.__file__ = path
    return module


def execute(code: CodeType, module: ModuleType, argv: "list[str] | None" = None) -> None:
    """The caller must let go of `module` before it calls `shut_down`."""
    sys.argv[:] = argv or ["main.py"]
    vars(module)["__builtins__"] = sys.modules["builtins"]
    sys.modules[module.__name__] = module
    _executed[module.__name__] = module
    exec(code, vars(module))


def exit_status(leaving: SystemExit) -> int:
    """As the interpreter does, this prints a code that is not a number."""
    if leaving.code is None:
        return 0
    if isinstance(leaving.code, int):
        return leaving.code
    print(leaving.code, file=sys.stderr)
    return 1


def shut_down() -> None:
    """What the interpreter does at the end of a script, and programs rely on."""
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    atexit._run_exitfuncs()
    _flush_streams()
    sys.stdout = sys.__stdout__
    sys.stderr = sys.__stderr__
    _free_the_module()
    for stream in (sys.stdout, sys.stderr):
        try:  # noqa: SIM105
            stream.flush()  # type: ignore[union-attr]
        except (AttributeError, ValueError):
            pass  # the program has closed it, or detached its buffer for a stream of its own


def _flush_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        if stream is not None and not getattr(stream, "closed", False):
            stream.flush()


def _free_the_module() -> None:
    """Finalizers may print, and a file on descriptor 1 is flushed as it is freed.

    The collector runs them while all of the script's names are still there.
    """
    if not _executed:
        return
    name, module = _executed.popitem()
    sys.modules.pop(name, None)
    vars(module)["__itself__"] = module  # so that it lives for as long as its names do
    reference = ref(module)
    collect()  # this puts a stream before the file under it, which must be closed last
    del module
    collect()
    if held_elsewhere := reference():
        vars(held_elsewhere).clear()
