"""Choose how a program and its tests are compiled and run."""

from __future__ import annotations

import functools
import re
from opcode import opmap
from types import CodeType
from typing import TYPE_CHECKING, TypedDict, Union, cast

from ...sandbox.spec import OPEN, Limits, Peer, Profile, Program, RunSpec, Sandbox
from .. import compiling
from ..job import Job, Mode, Outcome, Tests, UnsupportedTestsError
from ..judge import Judge, report_of
from ..preloading import likely_imports
from . import layout

if TYPE_CHECKING:
    from .analysis import Plan

_GUARDED = Profile()
_GRACE = 1.0  # the seconds that the reference leaves to a program that caught its time-out
_CATCHES = re.compile(r"\b(?:except|with)\b|[Rr]aises")
_MOST_KNOWN, _REUSED = 5000, ("passed", "wrong_answer", "exception", "timeout")
_UNSTEADY = re.compile(r"\bline\b|KeyboardInterrupt")  # the second may have come from outside
_FUTURE_FLAGS = 0x1FE0000
_OFFICIAL, _STRICT = "human_eval.judges.python_tests.inside", "human_eval.judges.strict"
_STRICT_SLOWDOWN = 5  # the official run has applied the real limit, and calls cost more here

Compiled = Union[CodeType, str, Outcome]  # code, source for the child to compile, or a syntax error


class Payload(TypedDict):
    source: str  # what follows the program
    setup: str  # the prompt, of which the strict judge runs what it can before the tests
    names: list[str]  # what the tests take from the program
    functions: list[str]  # those of them that are known not to be classes


class PythonTestsJudge(Judge):
    # This worker's latest verdicts, by the program less its layout.
    known: dict[object, Outcome] = {}

    def __init__(self, tests: Tests, sandbox: Sandbox) -> None:
        super().__init__(tests, sandbox)
        self._payload = cast(Payload, tests.payload)
        self._source = self._payload["source"]
        self._preload = likely_imports(self._source)
        self._compiled: dict[Mode, CodeType | None] = {}

    @staticmethod
    def prepare(job: Job) -> None:
        _compiled(job.code, job.compile_in_child, job.may_reuse)

    def check(self, job: Job) -> Outcome:
        head, program, bare = _compiled(job.code, job.compile_in_child, job.may_reuse)
        if not (bare and self._tests_are_blind):
            return self._check(job, head, program)
        known, key = PythonTestsJudge.known, (self.tests.key, *job[2:7], bare)
        if (outcome := known.get(key)) is None:
            outcome = self._check(job, head, program)
            if len(known) > _MOST_KNOWN:
                known.clear()
            if (
                outcome.kind in _REUSED
                and outcome.details.keys() <= {"error"}
                and not (_UNSTEADY.search(f"{outcome.result} {outcome.details}"))
            ):
                known[key] = outcome
        return outcome

    @functools.cached_property
    def _tests_are_blind(self) -> bool:
        tests = self._code("test", "")
        return tests is not None and layout.without_layout(tests) is not None

    def _check(self, job: Job, head: str, program: Compiled) -> Outcome:
        outcome = self._by_official_rules(job, head, program)
        if job.mode == "count" and outcome.kind != "passed" and _CATCHES.search(self._source):
            # Counting carries on after an exception, which the tests may have meant to catch.
            plain = self._by_official_rules(job._replace(mode="test"), head, program)
            job, outcome = (
                (job._replace(mode="test"), plain) if plain.kind == "passed" else (job, outcome)
            )
        earned = outcome.kind == "passed" or outcome.details.get("tests_passed")
        if not (job.strict and job.mode != "explain" and earned):
            return outcome
        if isinstance(program, Outcome):
            return program  # it ran on into the tests, as an open string does
        return self._confirmed(job, head, program, outcome)

    def _by_official_rules(self, job: Job, head: str, program: Compiled) -> Outcome:
        watched, recording = head if "while" in head else "", job.mode != "test"
        tests = self._code(job.mode, head)
        if isinstance(program, Outcome):
            # An open bracket or string runs on into the tests, and the message says so.
            if isinstance(whole := self._whole(head), Outcome):
                return whole
            watched, parts, recording = "", [whole], False
        elif tests is not None and (recording or self._can_run_apart(program)):
            parts = [program, tests]
        else:
            whole = head + self._source if isinstance(program, str) else self._whole(head)
            if isinstance(whole, Outcome):
                return whole
            watched, parts, recording = watched and head + self._source, [whole], False
        given = watched, parts, recording, job.capture
        limits = Limits(job.timeout, job.memory_limit, _GRACE)
        run = self.sandbox.run(
            RunSpec(self._program(_OFFICIAL, head), [given], limits, _profile(job))
        )
        return self.outcome(job, run, report_of(run))

    def _confirmed(
        self, job: Job, head: str, program: CodeType | str, official: Outcome
    ) -> Outcome:
        """`official`, if the program earns as much when it is kept apart from the tests."""
        from . import analysis

        if (tests := self._code(job.mode, head)) is None:
            raise UnsupportedTestsError("its tests do not compile by themselves")
        text, setup, plan = self._strict_setup
        given = setup, tests, {**plan, "timeout": job.timeout}, job.mode != "test"
        spec = RunSpec(
            self._program(_STRICT + ".program", head),
            [(head if "while" in head else "", program)],
            Limits(_STRICT_SLOWDOWN * job.timeout, job.memory_limit, _GRACE),
            _profile(job),
            peer=Peer(self._program(_STRICT + ".tests", head), [given]),
        )
        run = self.sandbox.run(spec)
        strict = self.outcome(job, run, report_of(run))
        counted, confirmed = (each.details.get("tests_passed", 0) for each in (official, strict))
        if strict.kind == "passed" or (official.kind != "passed" and confirmed >= counted):
            return official
        sources = self._payload["setup"], text, self._source
        reason = run.report if isinstance(run.report, str) else None
        if reason := reason or analysis.obstacle(*sources, plan["names"], strict.result):
            raise UnsupportedTestsError(reason)
        printed = {key: official.details[key] for key in official.details.keys() & {"stdout"}}
        return strict._replace(details={**strict.details, **printed})

    def _program(self, module: str, head: str) -> Program:
        return Program(module, "run", max(likely_imports(head), self._preload, key=len))

    def _whole(self, head: str) -> Compiled:
        source = head + self._source
        return source if compiling.is_risky(source) else compiling.compiled(source)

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
    def _strict_setup(self) -> tuple[str, CodeType, Plan]:
        from . import analysis

        prompt = self._payload["setup"]
        text = compiling.runnable_part(prompt)
        plan = analysis.plan(prompt, text, self._payload["names"], self._payload["functions"])
        return text, compiling.to_code(text), plan


@functools.lru_cache(32)
def _compiled(code: str, in_child: bool, may_reuse: bool) -> tuple[str, Compiled, bytes | None]:
    """The text, the program, and if its verdict may be reused, the program less its layout."""
    head = code + "\n"
    program = head if in_child or compiling.is_risky(head) else compiling.compiled(head)
    if may_reuse and isinstance(program, CodeType):
        return head, program, layout.without_layout(program)
    return head, program, None


def _profile(job: Job) -> Profile:
    return OPEN if job.allow_processes else _GUARDED


def _uses_is(code: CodeType) -> bool:
    return opmap["IS_OP"] in code.co_code[::2] or any(
        _uses_is(each) for each in code.co_consts if type(each) is type(code)
    )
