"""What the judges share in a sample's process: loading the program, and reporting how it went."""

from __future__ import annotations

from ..sandbox import REAL_BUILTINS, limits
from ..sandbox.inside import alarm
from ..sandbox.inside.channel import Channel, message
from ..sandbox.inside.guard import TimeoutException
from .loops import watching

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, TracebackType
    from typing import Any

    from ..core.job import Details, Kind
    from .judge import Report

OVERTURNED = "failed: overturned: "  # how such a result begins
TOO_LARGE_A_VALUE = f"failed: value limit of {limits.REPORT_BYTES >> 20} MiB exceeded"
# The two commonest reports are encoded before the fork.
PASSED: Report = "passed", "passed", {}
_FAILED: Report = "failed: ", "wrong_answer", {"error": "AssertionError"}
_PASSED_MESSAGE = message("report", PASSED)
_FAILED_MESSAGE = message("report", _FAILED)

_SKIPS = {"SkipTest", "Skipped", "XFailed", "_ShouldStop"}
_LINES_AT_EACH_END = 6  # of a traceback, that are reported

# Where tests leave it to the program to import one of these, a second run gives them the real one.
_MODULES = """
cmath collections functools heapq itertools json math numpy operator os pytest random re string sys
unittest
"""
USUAL_IMPORTS = {name: name for name in _MODULES.split()} | {
    "np": "numpy",
    "isclose": "math.isclose",
}


def usual_import(name: str) -> object:
    module_name, _, member = USUAL_IMPORTS[name].partition(".")
    module = __import__(module_name)
    if member:
        return getattr(module, member)
    return module


def is_skip(error: BaseException) -> bool:
    """Whether unittest or pytest would end a test with `error`, and count no failure."""
    return any(kind.__name__ in _SKIPS for kind in type(error).__mro__)


def overturned(reason: str) -> Report:
    """For a sample that the benchmark's own harness would pass."""
    return OVERTURNED + reason, "wrong_answer", {"overturned": True}


def finish(channel: Channel, result: str, kind: Kind, details: Details) -> None:
    """Send the run's report, which `judge.report_of` reads."""
    if kind == "passed" and not details:
        channel.finish(PASSED, _PASSED_MESSAGE)
    else:
        report = result, kind, details
        channel.finish(report, _FAILED_MESSAGE if report == _FAILED else None)


def load(program: CodeType | str, file: str = "<string>") -> CodeType:
    """The worker sends source in place of code that it could not compile or carry."""
    if isinstance(program, str):
        return compile(program, file, "exec", dont_inherit=True)
    return program


def watch_loops(channel: Channel, source: str, code: CodeType) -> None:
    """Time the program out early if one of its loops is proved endless."""
    alarm.on_probe = lambda frame: watching.watch(source, code, frame, channel.expire)


def text_of(error: BaseException) -> str:
    try:
        text = str.__str__(str(error))
    except BaseException as second:
        text = f"{type(error).__name__}, whose str() raised {type(second).__name__}"
    if len(text) > limits.MESSAGE_CHARS:
        cut = f"... [message limit of {limits.MESSAGE_CHARS} characters exceeded]"
        return text[: limits.MESSAGE_CHARS] + cut
    return text


def lines_in(error: BaseException | None, file: str = "<string>") -> list[int]:
    """The first and last few lines of the program that the error's traceback passes."""
    lines = []
    traceback = error.__traceback__ if error else None
    while traceback:
        if traceback.tb_frame.f_code.co_filename.endswith(file):
            lines.append(traceback.tb_lineno or _line_before(traceback))
        traceback = traceback.tb_next
    del lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END]
    return lines


def _line_before(traceback: TracebackType) -> int:
    """A time-out may come at the jump that ends a loop, which has no line of its own."""
    code: Any = traceback.tb_frame.f_code
    latest: int = code.co_firstlineno
    if hasattr(code, "co_lines"):
        for start, _, line in code.co_lines():
            if line and start <= traceback.tb_lasti:
                latest = line
    return latest


def failure(error: BaseException) -> Report:
    """The report on a program that raised `error`. From here on it cannot be timed out."""
    alarm.armed = False
    if type(error) is AssertionError and not error.args:
        return "failed: ", "wrong_answer", {"error": "AssertionError"}
    if isinstance(error, TimeoutException):
        return "timed out", "timeout", {}
    kind: Kind = "exception"
    if isinstance(error, AssertionError):
        kind = "wrong_answer"
    elif isinstance(error, MemoryError):
        kind = "memory"
    elif isinstance(error, SyntaxError) and error.filename == "<string>":
        kind = "syntax"
    return "failed: " + text_of(error), kind, {"error": type(error).__name__}
