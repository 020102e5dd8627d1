"""Run a program and its tests in one process, as the reference does."""

from __future__ import annotations

import builtins
import sys

from ...sandbox import REAL_BUILTINS, limits
from ...sandbox.inside import alarm, environment, guard
from ..inside import failure, finish, load, watch_loops
from .rehearsal import practise

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ...sandbox.inside.channel import Channel
    from ..judge import Report

# Frames below the program in the reference. They count towards the recursion limit.
_REFERENCE_DEPTH = 15

STREAM = guard.WriteOnlyStringIO()  # all three standard streams, as in the reference


def prepare() -> None:
    if not environment.profile_is_open:  # where other processes must share the real streams
        sys.stdin = sys.stdout = sys.stderr = STREAM


def rehearse() -> None:
    practise(run, lambda code: ("", [code], False, False), fails_too=True)


def run(channel: Channel) -> None:
    source, parts, recording, capture = channel.receive()
    namespace = new_namespace()

    def program() -> None:
        channel.start()
        codes = [load(part) for part in parts]
        if source:
            watch_loops(channel, source, codes[0])
        for code in codes:
            # With a star, or a warm interpreter would not count this call towards the limit.
            exec(*(code, namespace))

    result, kind, details = run_and_report(program, namespace, recording)
    printed = _printed()
    if len(printed) > limits.OUTPUT_BYTES and kind == "passed":
        result, kind = f"failed: output limit of {limits.OUTPUT_BYTES >> 20} MiB exceeded", "limit"
    if capture and printed:
        details["stdout"] = printed[: limits.KEPT_OUTPUT]
    finish(channel, result, kind, details)


def new_namespace() -> dict[str, Any]:
    # Left to itself, exec would hand over this module's private copy of the builtins.
    namespace = {"__builtins__": vars(builtins)}
    if not environment.profile_is_open:
        return namespace
    # multiprocessing finds a function by the name of its module.
    module = sys.modules["solution"] = type(sys)("solution")
    vars(module).update(namespace)
    return vars(module)


def _printed() -> str:
    try:
        if environment.profile_is_open:
            sys.stdout.flush()
        return STREAM.getvalue()
    except (ValueError, MemoryError, OSError, AttributeError):  # closed, or too large to copy
        return ""


def run_and_report(
    program: Callable[[], None], namespace: dict[str, Any], recording: bool
) -> Report:
    """Call `program`, whose tests run in `namespace`, and say how it went."""
    if recording:
        from .recorder import NAME, Recorder

        recorder = namespace[NAME] = Recorder()
    raised = None
    try:
        _call_at_reference_depth(program)
        alarm.disarm()
    except BaseException as error:
        alarm.disarm()
        raised = error
    if not recording:
        return ("passed", "passed", {}) if raised is None else failure(raised)
    first = recorder.first_error or raised
    result, kind, details = ("passed", "passed", {}) if first is None else failure(first)
    return result, kind, {**details, **recorder.details(raised)}


def _call_at_reference_depth(function: Callable[[], None]) -> None:
    """Leave the program the reference's room for recursion."""
    frame: Any = sys._getframe()
    frames = 1
    while frame:
        frame, frames = frame.f_back, frames + 1
    _descend(function, _REFERENCE_DEPTH - frames)


def _descend(function: Callable[[], None], frames: int) -> None:
    if frames > 1:
        _descend(function, frames - 1)
    else:
        function()
