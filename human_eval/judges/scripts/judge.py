"""A job's code is a `Request` as JSON, so that all requests in a language share their `Tests`."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from typing import TypedDict

from ...sandbox import limits
from ...sandbox.spec import OPEN, Limits, Program, RunResult, RunSpec
from ..job import Details, Job, Outcome
from ..judge import PASSED, Judge, Report
from ..preloading import likely_imports
from .inside import FILE

MOST_OUTPUT = 16 << 20
_USUAL = "typing json math collections itertools functools heapq bisect re string".split()


class Request(TypedDict):
    code: str
    stdin: str
    memory: int  # bytes, or 0
    files: dict[str, str]  # as base64
    fetch: list[str]


class ScriptJudge(Judge):
    """The details have `exit_code`, `stdout`, `stderr` and `files`. It passes with status 0."""

    def check(self, job: Job) -> Outcome:
        request: Request = json.loads(job.code)
        code, is_pytest = request["code"], self.tests.payload["language"] == "pytest"
        files = {name: base64.b64decode(text) for name, text in request["files"].items()}
        files[FILE] = code.encode("utf-8", "replace")
        heavy = [name for name in likely_imports(code) if name in ("numpy", "pandas")]
        preload = (
            *_USUAL,
            *["statistics", "datetime"] * ("statistics" in code),
            *heavy,
            *["pytest"] * is_pytest,
        )
        spec = RunSpec(
            Program(f"{__package__}.inside", preload=preload),
            [(code, is_pytest, request["memory"])],
            Limits(job.timeout, job.memory_limit),
            OPEN,
            request["stdin"].encode("utf-8", "replace"),
            files,
            fetch=tuple(request["fetch"]),
        )
        return self.outcome_of(job, spec)

    def outcome_of(self, job: Job, spec: RunSpec) -> Outcome:
        printed = bytearray()

        def new_reader() -> Callable[[bytes], None]:
            printed.clear()
            return lambda data: printed.extend(data[: MOST_OUTPUT + 1 - len(printed)])

        run = self.sandbox.run(spec._replace(stdout_reader=new_reader))
        if len(printed) + sum(map(len, run.fetched.values())) > MOST_OUTPUT:
            run, printed = (
                run._replace(exceeded=run.exceeded or "output", fetched={}),
                printed[: limits.KEPT_OUTPUT],
            )
        return self._described(job, run, printed.decode("utf-8", "replace"))

    def _described(self, job: Job, run: RunResult, stdout: str) -> Outcome:
        stderr = run.stderr.decode("utf-8", "replace")
        failure: Report = f"failed: exit status {run.exit_code}: {stderr[-300:]}", "exception", {}
        outcome = self.outcome(job, run, PASSED if run.exit_code == 0 else failure)
        if run.exceeded not in (None, "time"):
            limit = f"output limit of {MOST_OUTPUT >> 20} MiB exceeded"
            stderr += "\n" + (
                limit if run.exceeded == "output" else outcome.result.removeprefix("failed: ")
            )
        details: Details = {
            "exit_code": -9 if run.exceeded else run.exit_code,
            "stdout": stdout,
            "stderr": stderr,
            "files": {name: base64.b64encode(data).decode() for name, data in run.fetched.items()},
        }
        return outcome._replace(details=details)
