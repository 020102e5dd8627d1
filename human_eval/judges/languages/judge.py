"""Build a program with its tests, run it, and give MultiPL-E's status."""

from __future__ import annotations

import os
import re

from ...sandbox.spec import Limits, RunResult, Sandbox
from ..job import Details, Job, Kind, Outcome, Tests, UnsupportedTestsError
from ..judge import PASSED, Judge, Report
from . import braces
from .runner import Runner
from .table import LANGUAGES

_MESSAGE = 2048  # characters, as MultiPL-E keeps
_OUTPUT = 16 << 20
_PIPE, _POLLED = 64 << 10, 10 << 10  # the bytes that a pipe holds, and that are read in a second
_TEST = re.compile(r"^(?=[ \t]*(?:(?:Debug\.)?[aA]ssert[\w.!]*\(|if \(candidate|\[\[ ))", re.M)
_TELLING = re.compile(r"^(?!Unhandled).*(?:[Ee]rror|Exception|[Aa]ssert|what\(\)).*", re.MULTILINE)
_BLOCK = re.compile(r": \|-\n\s*")  # in node:test's report, a value that begins on the next line


class LanguageJudge(Judge):
    """The payload has the `source` of the tests."""

    def __init__(self, tests: Tests, sandbox: Sandbox) -> None:
        super().__init__(tests, sandbox)
        self._language, self._source = LANGUAGES[tests.language], tests.payload["source"]

    def check(self, job: Job) -> Outcome:
        self._runner = Runner(job, self.sandbox, "Problem")
        token, tests = os.urandom(12).hex(), self._source
        if job.mode == "explain":
            tests = _TEST.sub(lambda at: self._say(token, tests.count("\n", 0, at.start())), tests)
        elif job.strict:
            if (end := braces.end_of_tests(tests, self._language)) is None:
                raise UnsupportedTestsError(
                    "its tests have no main function, or end by a call inside an exit"
                )
            tests = f"{tests[:end]}\n{self._say(token, 0)}\n{tests[end:]}"
        built = self._build(job, tests)
        if (built.exit_code or built.exceeded) and tests != self._source:
            tests, built = self._source, self._build(job, self._source)
            if not (built.exit_code or built.exceeded or job.mode == "explain"):
                raise UnsupportedTestsError("its tests do not compile with a last statement added")
        if built.exit_code or built.exceeded:
            return self._not_built(job, built)
        most = _PIPE + int(_POLLED * job.timeout) if self._language.is_polled else _OUTPUT
        run = self._runner.run(built, Limits(job.timeout, job.memory_limit, output=most))
        if self._language.is_polled and run.exceeded == "output":
            run = run._replace(exceeded="time")
        return self._ran(job, run, token)

    def _say(self, token: str, number: int) -> str:
        """In two parts, so that printing the source does not print the token."""
        return self._language.say % (token[:12], f"{token[12:]}:{number}")

    def _build(self, job: Job, tests: str) -> RunResult:
        seconds = self._language.build_seconds
        return self._runner.build(f"{job.code}\n{tests}", {}, seconds, job.memory_limit)

    def _not_built(self, job: Job, built: RunResult) -> Outcome:
        message = (built.stdout + built.stderr)[: 64 << 10].decode("utf-8", "replace")
        status, gist = "SyntaxError", _gist(message)
        if built.exceeded == "time":
            status, gist = self._language.late_build, "the compiler ran out of time"
            built = built._replace(exceeded="time" if status == "Timeout" else None)
        details = self._details(message[max(message.find(gist), 0) :], gist)
        outcome = self.outcome(job, built, (f"failed: does not compile: {gist}", "syntax", details))
        outcome.details.update(status=status, exit_code=built.exit_code)
        return outcome

    def _ran(self, job: Job, run: RunResult, token: str) -> Outcome:
        marks, language = re.compile(token.encode() + rb":(\d+)\n"), self._language
        # In C# the tests go on after one has failed.
        before = re.split(language.wrong.encode(), run.stderr)[0] if language.fails_with else b""
        reached = marks.findall(run.stdout + before)
        run = run._replace(stdout=marks.sub(b"", run.stdout), stderr=marks.sub(b"", run.stderr))
        status, report = "OK", PASSED
        if self._runner.has_failed(run):
            status, report = self._failure(run)
        elif job.strict and job.mode != "explain" and not reached:
            status = "Exception"
            report = (
                "failed: the process exited with status 0 before its tests finished",
                "crash",
                {},
            )
        outcome = self.outcome(job, run, report)
        outcome.details.update(status=status, exit_code=run.exit_code)
        if job.mode == "explain" and reached:
            outcome.details["test"] = int(reached[-1])
        return outcome

    def _failure(self, run: RunResult) -> tuple[str, Report]:
        language = self._language
        out, errors = (each.decode("utf-8", "replace") for each in (run.stdout, run.stderr))
        streams = {"stdout": out, "stderr": errors, "both": out + errors}
        named = (status for stream, text, status in language.statuses if text in streams[stream])
        status = language.late_run if run.exceeded == "time" else next(named, "Exception")
        message = (errors or out[-_MESSAGE:])[: 64 << 10]
        kind: Kind = "exception"
        start, gist = f"exited with status {run.exit_code}", _gist(message)
        if re.search(language.unparsed, message):
            kind, start = "syntax", "does not compile"
        elif re.search(language.wrong, message):
            kind, start = "wrong_answer", "wrong answer"
        result = f"failed: {start}: {gist}".removesuffix(": ")
        return status, (result, kind, self._details(message, gist))

    def _details(self, message: str, gist: str) -> Details:
        place = re.escape(self._runner.file) + r"(?::|\(| on line |: line )(\d{1,9})"
        lines = re.findall(place, gist) or re.findall(place, message)
        return {"message": message[:_MESSAGE], "lines": list(map(int, lines[:1]))}


def _gist(message: str) -> str:
    """The line that says what went wrong. Node first shows the line of source that raised."""
    text = re.split(r"\^\n\n(?=\w*Error)", message, maxsplit=1)[-1]
    lines = _BLOCK.sub(": ", text).split("\n")
    found = _TELLING.search("\n".join(line[:500] for line in lines))
    return (found[0] if found else text.strip().partition("\n")[0]).strip()[:300]
