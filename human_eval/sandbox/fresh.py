"""Run each program in a new interpreter, under the guard alone and by the wall clock."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path
from time import monotonic

from . import launch, limits, scratch, wire
from .messages import MessageDecoder
from .spec import ATTEMPTS, KILLED_FROM_OUTSIDE, Limit, RunResult, RunSpec, Sandbox, SandboxError


class FreshSandbox(Sandbox):
    def run(self, spec: RunSpec) -> RunResult:
        """A signal that ends every attempt is taken to come from the program."""
        if spec.peer is not None:
            raise SandboxError("a run with a peer needs a system with fork")
        for _ in range(ATTEMPTS):
            os.makedirs(self.config["root"], 0o700, exist_ok=True)
            folder = Path(tempfile.mkdtemp(dir=self.config["root"]))
            try:
                result = self._run_in(folder, spec)
            finally:
                scratch.remove(str(folder))
            if result.exceeded or result.report or result.exit_code not in KILLED_FROM_OUTSIDE:
                break
        return result

    def _run_in(self, folder: Path, spec: RunSpec) -> RunResult:
        own = str(folder / "scratch")
        os.mkdir(own)
        scratch.fill(own, spec.files)
        # Nothing here measures resident memory, so the limit is put on address space.
        request = tuple(spec.program), tuple(spec.profile), spec.limits.memory
        setup = self.config, own, request, spec.limits.seconds, spec.limits.longest
        with open(folder / "input", "wb") as file:
            file.writelines(map(wire.pack, [setup, *spec.input]))
        for name in ("stdin", "stderr", "messages"):
            (folder / name).write_bytes(name == "stdin" and spec.stdin or b"")
        command = launch.command("human_eval.sandbox.inside.oneshot")
        with (
            open(folder / "stdin", "rb") as stdin,
            open(folder / "stdout", "wb") as stdout,
            open(folder / "stderr", "wb") as stderr,
            subprocess.Popen(
                [*command, folder / "input", folder / "messages"],
                stdin=stdin,
                stdout=stdout,
                stderr=stdout if spec.stdin is None else stderr,
                env=launch.environment(),
            ) as process,
        ):
            try:
                exceeded, seconds = self._wait(process, folder, spec.limits.longest)
            finally:
                process.kill()
        messages = MessageDecoder()
        with open(folder / "messages", "rb") as sent:
            while data := sent.read(1 << 20):
                messages.feed(data)
        is_kept = spec.stdin is not None and spec.stdout_reader is None
        kept = limits.OUTPUT_BYTES if is_kept else limits.KEPT_OUTPUT
        with open(folder / "stdout", "rb") as out, open(folder / "stderr", "rb") as errors:
            output = out.read(kept), errors.read(limits.KEPT_OUTPUT)
            if spec.stdout_reader is not None:
                reader, _ = spec.stdout_reader(), out.seek(0)
                while data := out.read(1 << 16):
                    reader(data)
        if not messages.pid:
            said = b"".join(output).decode(errors="replace")
            raise SandboxError(f"a new interpreter did not start: {said}")
        exceeded = exceeded or ("threads" if messages.too_many_threads else None)
        result = RunResult(process.returncode, exceeded, messages.report, seconds, *output)
        share = 0 if messages.clock_restarts else seconds / spec.limits.seconds
        result = result._replace(time_share=share, thread_refused=messages.thread_refused)
        return scratch.checked(own, result)

    def _wait(
        self, process: subprocess.Popen[bytes], folder: Path, longest: float
    ) -> tuple[Limit | None, float]:
        launched = began = monotonic()
        while True:
            began = began if os.path.getsize(folder / "messages") else monotonic()
            try:
                process.wait(0.02)
            except subprocess.TimeoutExpired:
                self.on_wait()
            seconds = monotonic() - began
            if max(os.path.getsize(folder / n) for n in ("stdout", "stderr")) > limits.OUTPUT_BYTES:
                return "output", seconds
            if scratch.is_over_limit(str(folder / "scratch")):
                return "scratch", seconds
            if process.returncode is not None:
                return None, seconds
            if seconds > longest or monotonic() - launched > limits.wall_time(longest):
                return "time", seconds
