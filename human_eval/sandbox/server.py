"""A confined program that stays, in a sandbox of its own, and serves one request after another.

A request's files are put in its folder, and it gets a line on standard input: a token, and the name
of a file. It answers with any text, then the token, a space, a status of one digit and a line end.
What its folder then holds is the product. The first request names no file.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from . import limits, scratch
from .children import Child
from .spec import Limits, RunResult, RunSpec, SandboxError
from .supervisor import Supervisor

if TYPE_CHECKING:
    from .forking import ForkingSandbox

_START_SECONDS = 120
_GROWN = 1024 * limits.MIB


class Server:
    def __init__(self, sandbox: ForkingSandbox) -> None:
        self.sandbox = sandbox
        self._child: Child | None = None

    def serve(self, spec: RunSpec, name: str, files: Mapping[str, bytes]) -> RunResult:
        """A failure to answer stands only if a new process fails too."""
        if self._child is not None and not os.path.isdir(self._child.zygote.scratch):
            self.close()  # a cleaner of /tmp has removed its folder
        while True:
            is_new = self._child is None
            try:
                child = self._child or self._started(spec)
                scratch.fill(child.zygote.scratch, files)
                result = self._exchange(child, name, spec.limits)
                result = scratch.checked(child.zygote.scratch, result, None)
                is_sound = child.exit_code is None and not result.exceeded
                if is_sound and child.peak_memory < _GROWN:
                    scratch.empty(child.zygote.scratch)
                else:
                    self.close()
            except BaseException:
                self.close()
                raise
            if is_sound or is_new:
                return result

    def _started(self, spec: RunSpec) -> Child:
        child = self._child = self.sandbox.launch(spec)
        first = self._exchange(child, "", spec.limits._replace(seconds=_START_SECONDS))
        if first.exit_code or first.exceeded:
            said = first.report or (first.stdout + first.stderr)[-500:].decode(errors="replace")
            raise SandboxError(f"the compiler did not start: {said}")
        scratch.empty(child.zygote.scratch)
        return child

    def _exchange(self, child: Child, name: str, given: Limits) -> RunResult:
        token = os.urandom(8).hex()
        ending = re.compile(token.encode() + rb" (\d)\n\Z")
        for stream in child.streams.values():
            stream.data, stream.size = bytearray(), 0
        child.unsent = memoryview(bytes(child.unsent or b"") + f"{token} {name}\n".encode())
        result = Supervisor(given, [child], self.sandbox, None).run(
            lambda: bool(ending.search(child.stdout.data[-32:]))
        )
        if answer := ending.search(result.stdout):
            return result._replace(exit_code=int(answer[1]), stdout=result.stdout[: answer.start()])
        return result._replace(exit_code=result.exit_code or 1)

    def close(self) -> None:
        if self._child is not None:
            self._child.close()
            self._child = None
        self.sandbox.close()
