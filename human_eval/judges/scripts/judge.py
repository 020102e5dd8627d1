"""A job's code is a `Request` as JSON, so that all requests in a language share their `Tests`."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from typing import TypedDict

from ...core.job import Details, Job, Outcome
from ...sandbox import limits
from ...sandbox.spec import KILLED, OPEN, Limits, Program, RunResult, RunSpec
from ..judge import PASSED, Judge, Report
from ..preloading import likely_imports
from .inside import FILE

MOST_OUTPUT = 16 << 20  # bytes, of standard output and fetched files together
_USUAL_MODULES = "typing json math collections itertools functools heapq bisect re string".split()
_STDERR_IN_RESULT = 300  # last characters


class Request(TypedDict):
    code: str
    stdin: str
    memory: int  # bytes, or 0
    files: dict[str, str]  # as base64
    fetch: list[str]  # the files to take from the program's folder afterwards
    build_seconds: float


class ScriptJudge(Judge):
    """A script passes with status 0. The payload has only its `language`.

    The details have `exit_code`, `stdout`, `stderr` and `files`.
    """

    def check(self, job: Job) -> Outcome:
        request: Request = json.loads(job.code)
        files = {name: base64.b64decode(text) for name, text in request["files"].items()}
        if self.tests.language:
            return self._in_another_language(job, request, files)
        return self._in_python(job, request, files)

    def _in_python(self, job: Job, request: Request, files: dict[str, bytes]) -> Outcome:
        code = request["code"]
        is_pytest = self.tests.payload["language"] == "pytest"
        spec = RunSpec(
            program=Program(f"{__package__}.inside", preload=_modules_to_preload(code, is_pytest)),
            input=[(code, is_pytest, request["memory"])],
            limits=Limits(job.timeout, job.memory_limit),
            profile=OPEN,
            stdin=request["stdin"].encode("utf-8", "replace"),
            files={**files, FILE: code.encode("utf-8", "replace")},
            fetch=tuple(request["fetch"]),
        )
        run, stdout = self._run(spec)
        return self._described(job, run, stdout)

    def _in_another_language(self, job: Job, request: Request, files: dict[str, bytes]) -> Outcome:
        """If there is a build, the details gain `build`: the same keys, `seconds` and `kind`."""
        from ..languages.runner import Runner, check_started

        assert job.tools is not None
        runner = Runner(job.tests.language, job.tools, self.sandbox, "Main")
        built = runner.build(request["code"], files, request["build_seconds"], job.memory_limit)
        build_stdout = built.stdout.decode("utf-8", "replace")
        outcome = self._described(job, built._replace(fetched={}), build_stdout)
        build_details = {**outcome.details, "seconds": outcome.seconds, "kind": outcome.kind}
        if outcome.kind == "passed":
            job = job._replace(memory_limit=request["memory"] or job.memory_limit)
            stdin = request["stdin"].encode("utf-8", "replace")
            spec = runner.spec(built.fetched, Limits(job.timeout, job.memory_limit), stdin)
            run, stdout = self._run(spec._replace(fetch=tuple(request["fetch"])))
            check_started(run)
            if run.exit_code == 0 and runner.has_failed(run):
                run = run._replace(exit_code=1)
            outcome = self._described(job, run, stdout)
        if runner.language.build:
            outcome.details["build"] = build_details
        return outcome

    def _run(self, spec: RunSpec) -> tuple[RunResult, str]:
        """The run, and its standard output."""
        stdout = bytearray()

        def keep(data: bytes) -> None:
            room = MOST_OUTPUT + 1 - len(stdout)  # one byte more shows that there was too much
            stdout.extend(data[:room])

        def new_reader() -> Callable[[bytes], None]:
            stdout.clear()
            return keep

        run = self.sandbox.run(spec._replace(stdout_reader=new_reader))
        fetched_size = sum(len(data) for data in run.fetched.values())
        if len(stdout) + fetched_size > MOST_OUTPUT:
            run = run._replace(exceeded=run.exceeded or "output", fetched={})
            del stdout[limits.KEPT_OUTPUT :]
        return run, stdout.decode("utf-8", "replace")

    def _described(self, job: Job, run: RunResult, stdout: str) -> Outcome:
        stderr = run.stderr.decode("utf-8", "replace")
        report: Report = PASSED
        if run.exit_code != 0:
            result = f"failed: exit status {run.exit_code}: {stderr[-_STDERR_IN_RESULT:]}"
            report = result, "exception", {}
        outcome = self.outcome(job, run, report)
        if run.exceeded == "output":
            stderr += f"\noutput limit of {MOST_OUTPUT >> 20} MiB exceeded"
        elif run.exceeded not in (None, "time"):
            stderr += "\n" + outcome.result.removeprefix("failed: ")
        details: Details = {
            "exit_code": KILLED if run.exceeded else run.exit_code,
            "stdout": stdout,
            "stderr": stderr,
            "files": {name: base64.b64encode(data).decode() for name, data in run.fetched.items()},
        }
        return outcome._replace(details=details)


def _modules_to_preload(code: str, is_pytest: bool) -> tuple[str, ...]:
    modules = list(_USUAL_MODULES)
    if "statistics" in code:
        modules += ["statistics", "datetime"]
    modules += [name for name in likely_imports(code) if name in ("numpy", "pandas")]
    if is_pytest:
        modules.append("pytest")
    return tuple(modules)
