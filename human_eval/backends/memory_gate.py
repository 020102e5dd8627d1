"""Keep a host's samples, together, within the memory that is there."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from time import monotonic

from ..sandbox import host

_FRESH = 0.02  # seconds for which a reading of the memory stands


class MemoryGate:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._running = self._alone = 0  # the second counts those that wait, too
        self._is_short, self._read_at = False, 0.0

    @contextlib.contextmanager
    def admit(self, alone: bool) -> Iterator[None]:
        """Wait while memory is short, unless nothing else runs. With `alone`, wait for that."""
        with self._changed:
            self._alone += alone
            while self._running if alone else self._alone or (self._running and self._short()):
                self._changed.wait(5 * _FRESH)
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running, self._alone = self._running - 1, self._alone - alone
                self._changed.notify_all()

    def _short(self) -> bool:
        if monotonic() > self._read_at + _FRESH:
            self._is_short, self._read_at = host.spare_memory() < 0, monotonic()
        return self._is_short
