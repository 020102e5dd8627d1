"""A program's signal handlers. The supervisor keeps the time, and signals when it is up."""

from __future__ import annotations

import sys

from .. import REAL_BUILTINS
from .guard import TimeoutException

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable
    from types import FrameType
else:
    import _signal as signal

# In the reference the limit is the real-time timer, which a sample may cancel or take over. This
# one is set too far ahead to fire, and only shows whether the sample has done so.
_FAR_AHEAD = 5e7

armed = False
on_probe: Callable[[FrameType], None] | None = None
on_timeout: Callable[[], object] | None = None


def install() -> None:
    signal.signal(signal.SIGALRM, raise_timeout)
    signal.signal(signal.SIGXCPU, _time_is_up)
    signal.signal(signal.SIGURG, _probe)
    signal.siginterrupt(signal.SIGURG, False)  # or a call that waits for the broker would fail
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it


def die_of_interrupt() -> None:
    """So that the supervisor runs the program again, as it does after any signal from outside."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.raise_signal(signal.SIGINT)


def arm() -> None:
    global armed
    armed = True
    signal.setitimer(signal.ITIMER_REAL, _FAR_AHEAD)


def disarm() -> None:
    global armed
    armed = False


def raise_timeout(number: int, frame: FrameType | None) -> None:
    if armed:
        if on_timeout is not None:
            on_timeout()
        raise TimeoutException("Timed out!")


def _timer_is_ours() -> bool:
    return signal.getitimer(signal.ITIMER_REAL)[0] > _FAR_AHEAD / 2


def _time_is_up(number: int, frame: FrameType | None) -> None:
    if _timer_is_ours():
        signal.raise_signal(signal.SIGALRM)


def _probe(number: int, frame: FrameType | None) -> None:
    try:
        if not (armed and on_probe and frame and _timer_is_ours()) or sys.gettrace():
            return
        # Another timer's handler could change the state of a loop.
        if signal.getitimer(signal.ITIMER_VIRTUAL)[0] or signal.getitimer(signal.ITIMER_PROF)[0]:
            return
        on_probe(frame)
    except (RecursionError, MemoryError):
        pass  # the program has used up the stack or the memory
