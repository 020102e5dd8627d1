"""Run a contest program on a test's standard input. The expected output is not here."""

from __future__ import annotations

import gc
import sys

from ...sandbox import REAL_BUILTINS
from ...sandbox.inside import script
from ...sandbox.inside.stack import allow_stack
from ..inside import PASSED
from . import testing

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

    from ...sandbox.inside.channel import Channel
    from ..judge import Report

# As the leaderboard's grader sets them.
DIGITS = 50_000  # of an integer that is read or printed
_RECURSION_LIMIT = 50_000

SCRIPT_FILE = "main.py"
_OUR_FRAMES = 16  # at most, below the program's
_LARGEST_C_INT = 2**31 - 1
_set_real_recursion_limit = sys.setrecursionlimit


def prepare() -> None:
    sys.setrecursionlimit(_RECURSION_LIMIT)
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(DIGITS)


def lift_limits(stack: int) -> None:
    """As on a contest's judge, integers may be of any length, and the stack may fill the memory."""
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)
    if stack:
        allow_stack(stack)
    sys.setrecursionlimit = _set_recursion_limit


def _set_recursion_limit(limit: int, /) -> None:
    """Programs ask for just the depth that they need, and know nothing of our frames."""
    if type(limit) is int and 0 < limit <= _LARGEST_C_INT - _OUR_FRAMES:
        limit += _OUR_FRAMES
    _set_real_recursion_limit(limit)


def run(channel: Channel) -> None:
    source, program, stack, inputs = channel.receive()
    lift_limits(stack)
    if "inspect" in source or "traceback" in source:
        _show_lines(source)
    test = _run_script if testing.is_series(inputs) else _run_and_shut_down
    testing.run_tests(channel, test, source, program, inputs)


def _show_lines(source: str) -> None:
    """Those modules look for a program's lines under the name that it was compiled with."""
    import linecache

    linecache.cache["<string>"] = len(source), None, source.splitlines(keepends=True), "<string>"


def _run_script(code: CodeType, test_input: str) -> Report:
    """The test's input is on standard input already."""
    try:
        script.execute(code, script.new_module(SCRIPT_FILE))
    except SystemExit as leaving:
        if leaving.code not in (None, 0):
            raise
    return PASSED


def _run_and_shut_down(code: CodeType, test_input: str) -> Report:
    """For any program. A stateless one has no thread, finalizer or handler to wait for."""
    report = _run_script(code, test_input)
    script.shut_down()
    return report


def rehearse() -> None:
    from ..python_tests.rehearsal import practise

    if "threading" in sys.modules:  # which would be shut down for good, and then wait for no thread
        return
    main = sys.modules["__main__"]
    gc.freeze()  # or each shutdown would go through all that is loaded
    practise(run, lambda code: ("", code, 0, ""), fails_too=False)
    sys.modules["__main__"] = main
