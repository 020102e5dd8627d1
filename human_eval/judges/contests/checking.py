"""Ask a row's checker whether an output is right.

The checker reads a program's output and holds the recorded answer. So it is confined too, and runs
only once the program has ended and the folder has been emptied.
"""

from __future__ import annotations

import collections
import re
from typing import Literal, NamedTuple, TypedDict

from ...core.digests import digest
from ...core.job import BadTestsError, Job
from ...sandbox.spec import SCRIPT, Limits, Program, RunResult, RunSpec, Sandbox
from ..languages.runner import Runner, check_started
from ..storing import cache_of, stored_or_computed
from .checker_script import FUNCTION_FAULT, KATTIS_ACCEPTS, KATTIS_REJECTS

PROTOCOLS = "function", "open-r1", "testlib", "kattis"
# The names of the files that a checker is given.
INPUT = "input.txt"
OUTPUT = "output.txt"
ANSWER = "answer.txt"
_FEEDBACK = "feedback/"
_KATTIS_MESSAGE = _FEEDBACK + "judgemessage.txt"

_LIMITS = Limits(seconds=60, memory=2 << 30)
_BUILD_SECONDS = 120
_SCRIPT = Program(f"{__package__}.checker_script", preload=("collections", "math", "re"))
_GUARDED = SCRIPT._replace(has_files=True)
_BINARY = "checker"
_KEPT_BINARIES = 64
_MESSAGE_CHARS = 300
_TESTLIB_REJECTS = 1, 2, 4, 8  # a wrong answer, a wrong format, extra tokens, and too few
_TESTLIB_FAULTS = 3, 7  # its own fault, and a number of points

_binaries: collections.OrderedDict[str, bytes] = collections.OrderedDict()  # by the sources' digest


class CheckerSource(TypedDict):
    protocol: str
    files: dict[str, str]
    sources: list[str]  # the C++ files to compile, or the one Python script
    flags: list[str]  # more arguments, in Kattis's convention


class Ruling(NamedTuple):
    kind: Literal["accepted", "rejected", "fault", "crash"]
    message: str


class Checker:
    """For one job. Its methods raise BadTestsError if the checker is at fault."""

    def __init__(self, source: CheckerSource, job: Job, sandbox: Sandbox) -> None:
        self._source = source
        self._protocol = source["protocol"]
        self._sandbox = sandbox
        self._files = {name: _encoded(text) for name, text in source["files"].items()}
        self._runner = None
        if job.checker_tools is not None:
            self._runner = Runner("cpp", job.checker_tools, sandbox, _BINARY, is_contest=True)
            self._files[_BINARY] = self._binary(self._runner, job)

    def _binary(self, runner: Runner, job: Job) -> bytes:
        assert job.checker_tools is not None
        key = digest([self._source["files"], job.tests.files, job.checker_tools["versions"]])
        if key not in _binaries:
            _binaries[key] = stored_or_computed(
                cache_of(job), f"checkers/{key}", lambda: self._build(runner), self._sandbox
            )
            if len(_binaries) > _KEPT_BINARIES:
                _binaries.popitem(last=False)
        return _binaries[key]

    def _build(self, runner: Runner) -> bytes:
        built = runner.build_files(self._source["sources"], self._files, _BUILD_SECONDS)
        if _BINARY in built.fetched and not built.exit_code and not built.exceeded:
            return built.fetched[_BINARY]
        errors = built.stderr.decode(errors="replace")
        if "testlib.h: No such file" in errors:
            raise BadTestsError(
                "its checker includes testlib.h. Give that file with `copy`, or in 'checker'"
            )
        first_error = re.search(r".*error.*", errors)
        cause = first_error[0] if first_error else f"past the limit on {built.exceeded}"
        raise BadTestsError(f"its checker does not compile: {cause[:_MESSAGE_CHARS]}")

    def verdict(self, number: int, test_input: str, output: bytes, answer: str) -> Ruling:
        """Accepted or rejected. A crash is a rejection, if the checker works on the answer."""
        ruling = self._ask(test_input, output, answer)
        if ruling.kind == "fault":
            raise _at_fault(f"reports a fault on test {number}", ruling)
        if ruling.kind == "accepted":
            return ruling
        self._check_on_the_answer(number, test_input, answer)
        return Ruling("rejected", ruling.message if ruling.kind == "rejected" else "")

    def _check_on_the_answer(self, number: int, test_input: str, answer: str) -> None:
        is_kattis = self._protocol == "kattis"
        if is_kattis and not answer.strip():
            return
        ruling = self._ask(test_input, _encoded(answer), answer)
        # In Kattis's convention an answer may be only a hint, which is no valid output.
        if ruling.kind != "accepted" and not (is_kattis and ruling.kind == "rejected"):
            verb = "rejects" if ruling.kind == "rejected" else "fails on"
            raise _at_fault(f"{verb} the recorded answer of test {number}", ruling)

    def try_out(self, pairs: list[tuple[str, str]]) -> None:
        """It must take every recorded answer, and must not take an empty output for them all."""
        for number, (test_input, answer) in enumerate(pairs):
            self._check_on_the_answer(number, test_input, answer)
        if not any(answer.strip() for _, answer in pairs):
            return
        if all(self._ask(given, b"", answer).kind == "accepted" for given, answer in pairs):
            raise BadTestsError("its checker accepts an empty output for every test. Mend it")

    def _ask(self, test_input: str, output: bytes, answer: str) -> Ruling:
        texts = {INPUT: _encoded(test_input), OUTPUT: output, ANSWER: _encoded(answer)}
        stdin = b""
        arguments = [INPUT, OUTPUT, ANSWER]
        if self._protocol == "open-r1":
            texts[OUTPUT] = _without_empty_lines(output)
            texts[ANSWER] = _without_empty_lines(texts[ANSWER])
            arguments = [INPUT, ANSWER, OUTPUT]
        elif self._protocol == "kattis":
            stdin = texts.pop(OUTPUT)
            texts[_KATTIS_MESSAGE] = b""
            arguments = [INPUT, ANSWER, _FEEDBACK, *self._source["flags"]]
        run = self._run(arguments, {**self._files, **texts}, stdin)
        said = run.fetched.get(_KATTIS_MESSAGE) or run.stderr
        message = said.decode(errors="replace").strip()[-_MESSAGE_CHARS:]
        if run.exceeded:
            return Ruling("crash", f"it went past the limit on {run.exceeded}")
        kind = self._kind_of(run)
        if not message and kind in ("fault", "crash"):
            message = f"it exited with status {run.exit_code}"
        return Ruling(kind, message)

    def _run(self, arguments: list[str], files: dict[str, bytes], stdin: bytes) -> RunResult:
        if self._runner is None:
            [script] = self._source["sources"]
            message = script, arguments, self._protocol == "function"
            spec = RunSpec(_SCRIPT, [message], _LIMITS, _GUARDED, stdin, files)
            return self._sandbox.run(spec._replace(fetch=(_KATTIS_MESSAGE,)))
        spec = self._runner.spec(files, _LIMITS, stdin, arguments)
        run = self._sandbox.run(spec._replace(fetch=(_KATTIS_MESSAGE,)))
        check_started(run)
        return run

    def _kind_of(self, run: RunResult) -> Literal["accepted", "rejected", "fault", "crash"]:
        status = run.exit_code
        if run.report is not None:  # a script raised, which would look like testlib's status 1
            return "crash"
        if self._protocol == "open-r1":
            if status != 0:
                return "crash"
            return "accepted" if b"".join(run.stdout.split()) in (b"1", b"100") else "rejected"
        accepts, rejects, faults = _STATUSES[self._protocol]
        if status == accepts:
            return "accepted"
        if status in rejects:
            return "rejected"
        return "fault" if status in faults else "crash"


# The status that accepts, those that reject, and those that report a fault.
_STATUSES = {
    "function": (KATTIS_ACCEPTS, (KATTIS_REJECTS,), (FUNCTION_FAULT,)),
    "testlib": (0, _TESTLIB_REJECTS, _TESTLIB_FAULTS),
    "kattis": (KATTIS_ACCEPTS, (KATTIS_REJECTS,), (0,)),
}


def _at_fault(what: str, ruling: Ruling) -> BadTestsError:
    cause = f" ({ruling.message})" if ruling.message else ""
    return BadTestsError(f"its checker {what}{cause}. Mend the row")


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def _without_empty_lines(text: bytes) -> bytes:
    return b"".join(line for line in text.splitlines(keepends=True) if line.strip(b"\r\n"))
