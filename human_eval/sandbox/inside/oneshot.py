"""One sample in an interpreter of its own, for systems with no fork and no SIGALRM."""

from __future__ import annotations

import faulthandler
import os
import signal
import sys
from _thread import get_ident, start_new_thread
from time import monotonic, sleep
from types import FrameType

from . import alarm, environment
from .channel import Channel

_BINARY = getattr(os, "O_BINARY", 0)


class _TimedChannel(Channel):
    """Keeps its own time, on a thread, since no supervisor can signal it."""

    def keep_time(self, timeout: float) -> None:
        self._timeout, self._deadline = timeout, float("inf")
        self._is_due = False
        signal.signal(signal.SIGINT, self._on_signal)
        start_new_thread(self._watch, (get_ident(),))

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        is_due, self._is_due = self._is_due, False
        (alarm.raise_timeout if is_due else signal.default_int_handler)(number, frame)

    def _arm(self) -> None:
        alarm.armed = True
        self._deadline = monotonic() + self._timeout

    def _watch(self, main_thread: int) -> None:
        while True:
            sleep(min(0.02, max(self._deadline - monotonic(), 0)))
            if monotonic() >= self._deadline:
                self._deadline, self._is_due = float("inf"), True
                if sys.platform == "win32":
                    signal.raise_signal(signal.SIGINT)
                else:
                    signal.pthread_kill(main_thread, signal.SIGINT)


def main() -> None:
    source, sink = sys.argv[-2:]
    channel = _TimedChannel(
        os.open(source, os.O_RDONLY | _BINARY), os.open(sink, os.O_WRONLY | _BINARY)
    )
    config, scratch, request, timeout, longest = channel.receive()
    # The owner kills this process in time. If the owner is gone, faulthandler's thread does.
    faulthandler.dump_traceback_later(longest + 11, exit=True, file=2)
    _, run = environment.prepare(config, scratch, request, confined=False)
    channel.keep_time(timeout)
    try:
        run(channel)
    finally:
        os._exit(0)
