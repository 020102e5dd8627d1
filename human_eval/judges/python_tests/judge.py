"""Choose how a program and its tests are compiled and run."""

from __future__ import annotations

import functools
from opcode import opmap
from types import CodeType
from typing import TypedDict, cast

from ...sandbox.spec import Limits, Peer, Program, RunSpec, Sandbox
from .. import compiling
from ..job import Job, Mode, Outcome, Tests, UnsupportedTestsError
from ..judge import Judge, report_of

_GRACE = 1.0  # the seconds that the reference leaves to a program that caught its time-out
_FUTURE_FLAGS = 0x1FE0000
_COMMON = "typing math random re collections itertools functools string copy heapq".split()
_OFFICIAL, _STRICT = "human_eval.judges.python_tests.inside", "human_eval.judges.strict.inside"


class Payload(TypedDict):
    source: str  # what follows the program
    setup: str  # what the strict judge runs for itself before that, such as the prompt's helpers
    names: list[str]  # what the tests take from the program


class PythonTestsJudge(Judge):
    def __init__(self, tests: Tests, sandbox: Sandbox) -> None:
        super().__init__(tests, sandbox)
        self._payload = cast(Payload, tests.payload)
        self._source = self._payload["source"]
        self._preload = _likely_imports(self._source)
        self._compiled: dict[Mode, CodeType | None] = {}

    def check(self, job: Job) -> Outcome:
        head, recording = job.code + "\n", job.mode != "test"
        in_child = job.compile_in_child or len(head) > compiling.MAX_SOURCE
        program = head if in_child else compiling.compiled(head)
        watched = head if "while" in head else ""
        preload = max(_likely_imports(head), self._preload, key=len)
        strict = job.strict and job.mode != "explain"
        tests = self._code(job.mode, head)
        limits = Limits(job.timeout, job.memory_limit, _GRACE)

        if isinstance(program, Outcome):
            # An open bracket or string runs on into the tests, and the message says so.
            whole = self._whole(head)
            if isinstance(whole, Outcome):
                return whole
            if strict:
                return program
            watched, parts, recording = "", [whole], False
        elif strict:
            if tests is None:
                raise UnsupportedTestsError("its tests do not compile by themselves")
            peer = Peer(
                Program(_STRICT, "run_tests", preload),
                [(self._setup, self._payload["names"], tests, recording)],
            )
            sample = Program(_STRICT, "run_program", preload), [(watched, program, job.capture)]
            return self._run(job, RunSpec(*sample, limits, peer=peer))
        elif tests is not None and (recording or self._can_run_apart(program)):
            parts = [program, tests]
        else:
            whole = head + self._source if in_child else self._whole(head)
            if isinstance(whole, Outcome):
                return whole
            watched, parts, recording = watched and head + self._source, [whole], False
        given = watched, parts, recording, job.capture
        return self._run(job, RunSpec(Program(_OFFICIAL, "run", preload), [given], limits))

    def _run(self, job: Job, spec: RunSpec) -> Outcome:
        run = self.sandbox.run(spec)
        if spec.peer is not None and isinstance(run.report, str):
            raise UnsupportedTestsError(run.report)
        return self.outcome(job, run, report_of(run))

    def _whole(self, head: str) -> CodeType | str | Outcome:
        source = head + self._source
        return source if len(source) > compiling.MAX_SOURCE else compiling.compiled(source)

    def _can_run_apart(self, program: CodeType | str) -> bool:
        """Whether running the program and then the tests is the same as running one text."""
        if isinstance(program, str) or program.co_flags & _FUTURE_FLAGS:
            return False
        # In one text, equal constants are one object, which `is` can tell.
        return "global" not in self._source and not _uses_is(program)

    def _code(self, mode: Mode, head: str) -> CodeType | None:
        """The tests as code, or None if they only make sense as the end of a program."""
        if mode == "explain" or mode not in self._compiled:
            # After `pass`, as after a program, a string is no docstring and __future__ is refused.
            source, names = "pass\n" + self._source, self._payload["names"]
            try:
                if mode == "test":
                    self._compiled[mode] = compiling.to_code(source)
                else:
                    from . import instrument

                    lines = len(compiling.lines_of(head)) - 2
                    self._compiled[mode] = instrument.tests(source, names, mode, lines)
            except compiling.ERRORS:
                self._compiled[mode] = None
        return self._compiled[mode]

    @functools.cached_property
    def _setup(self) -> CodeType:
        return compiling.to_code(compiling.runnable_part(self._payload["setup"]))


def _likely_imports(source: str) -> tuple[str, ...]:
    if "import" not in source:
        return ()
    return (*_COMMON, *["numpy"] * ("import numpy" in source or "from numpy" in source))


def _uses_is(code: CodeType) -> bool:
    return opmap["IS_OP"] in code.co_code[::2] or any(
        _uses_is(each) for each in code.co_consts if type(each) is type(code)
    )
