"""Read what a program's process sends on its channel. None of it is trusted to be well formed."""

import functools

from . import limits, values
from .wire import HEADER, MARK

_decode_short = functools.lru_cache(1000)(values.decode)  # most reports are one of a few


class MessageDecoder:
    def __init__(self) -> None:
        self.pid = self.clock_restarts = self.endless_line = 0
        self.peer_exited = self.too_many_threads = self.thread_refused = False
        self.report: object = None
        self.seconds: float | None = None  # what it asked for with its latest restart
        self.imports: list[str] = []  # packages that the program waits for, in a changed root
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        buffer = self._buffer
        buffer += data
        if not self.pid:
            if len(buffer) < 4:
                return
            self.pid = int.from_bytes(buffer[:4], "little")
            del buffer[:4]
        while buffer:
            at = buffer.find(MARK)
            if at < 0:
                del buffer[: -len(MARK)]
                return
            del buffer[:at]
            start = len(MARK) + HEADER
            size = int.from_bytes(buffer[len(MARK) : start], "little")
            if size > limits.REPORT_BYTES:
                del buffer[: len(MARK)]
                continue
            if len(buffer) < start + size:
                return
            payload = bytes(buffer[start : start + size])
            del buffer[: start + size]
            try:
                self._take(_decode_short(payload) if size < 200 else values.decode(payload))
            except values.Malformed:
                continue

    def _take(self, message: object) -> None:
        if type(message) is not tuple or len(message) != 2:
            return
        name, value = message
        if name == "report":
            self.report = value
        elif name == "restart_clock":
            self.clock_restarts += 1
            self.seconds = value if type(value) is float and 0 < value < 1e7 else None
        elif name == "import" and type(value) is str:
            self.imports.append(value)
        elif name == "expire" and type(value) is int and abs(value) < 1 << 63:
            self.endless_line = value
        self.thread_refused |= name == "thread_refused"
        self.peer_exited |= name == "peer_exited"
        self.too_many_threads |= name == "too_many_threads"
