"""Choose how a program and its tests are compiled and run."""

from __future__ import annotations

import functools
import re
from opcode import opmap
from types import CodeType
from typing import TYPE_CHECKING, NamedTuple, TypedDict, Union, cast

from ...core.job import Job, Mode, Outcome, Tests
from ...sandbox.spec import OPEN, Limits, Peer, Profile, Program, RunResult, RunSpec, Sandbox
from .. import compiling
from ..confirming import steps
from ..judge import GRACE_SECONDS, Judge, report_of
from ..preloading import likely_imports

if TYPE_CHECKING:
    from ..confirming.plain import Proof
    from .analysis import Plan
    from .inside import Recipe

_GUARDED = Profile()
_CATCHES = re.compile(r"\b(?:except|with)\b|[Rr]aises")
_FUTURE_FLAGS = 0x1FE0000  # in `co_flags`: CO_FUTURE_DIVISION to CO_FUTURE_ANNOTATIONS
_BESIDE = "human_eval.judges.python_tests.inside"
_WATCHING = "human_eval.judges.python_tests.watching"
_APART = "human_eval.judges.apart"

Compiled = Union[CodeType, str, Outcome]  # code, source for the child to compile, or a syntax error


class Payload(TypedDict):
    source: str  # what follows the program
    setup: str  # the prompt, of which tests that are kept apart run what they can
    statement: str  # the task, as the model was given it
    names: list[str]  # what the tests take from the program
    functions: list[str]  # those of them that are known not to be classes


class _Input(NamedTuple):
    """What `inside.run` is to run."""

    parts: list[object]  # the program and then the tests, or both as one
    source: str  # of the first part, if its loops are to be watched, and otherwise ""
    is_recording: bool  # whether the tests report to a `Recorder`


class PythonTestsJudge(Judge):
    def __init__(self, tests: Tests, sandbox: Sandbox) -> None:
        super().__init__(tests, sandbox)
        self._payload = cast(Payload, tests.payload)
        self._source = self._payload["source"]
        self._preload = likely_imports(self._source)
        self._tests_by_mode: dict[Mode, CodeType | Recipe | None] = {}

    @staticmethod
    def prepare(job: Job) -> None:
        _compiled(job.code, job.compile_in_child)

    def check(self, job: Job) -> Outcome:
        first = self.run_beside(job)
        if job.mode == "count" and first.kind != "passed" and _CATCHES.search(self._source):
            # Counting carries on after an exception, which the tests may have meant to catch.
            uncounted = self.run_beside(job._replace(mode="test"))
            if uncounted.kind == "passed":
                job = job._replace(mode="test")
                first = uncounted
        return steps.confirm(
            job,
            first,
            has_no_code=lambda: self._proof is not None and self._proof.has_no_code(job),
            is_plain=lambda: self._is_plain(job),
            run_apart=lambda: self._confirm_apart(job, first),
            find_forgery=lambda: self.find_forgery(job, first),
        )

    def _is_plain(self, job: Job) -> bool:
        if self._proof is None:
            return False
        return self._proof.is_plain(job, _compiled(job.code, job.compile_in_child))

    def run_beside(self, job: Job) -> Outcome:
        """The reference's verdict."""
        compiled = self._compile(job)
        if isinstance(compiled, Outcome):
            return compiled
        message = compiled.source, compiled.parts, compiled.is_recording, job.capture
        limits = Limits(job.timeout, job.memory_limit, GRACE_SECONDS)
        spec = RunSpec(self._program(_BESIDE, job), [message], limits, _profile(job))
        run = self.sandbox.run(spec)
        return self.outcome(job, run, report_of(run))

    def _compile(self, job: Job) -> _Input | Outcome:
        """The reference compiles one text. Where two are the same, the tests are compiled once."""
        head = job.code + "\n"
        program = _compiled(job.code, job.compile_in_child)
        tests = self._tests(job.mode, head)
        if isinstance(program, Outcome):
            # An open bracket or string runs on into the tests, and the message says so.
            return _as_one_part(head + self._source, in_child=False, is_watched=False)
        has_loops = "while" in head
        is_recording = job.mode != "test"
        if tests is not None and (is_recording or self._can_compile_separately(program, tests)):
            return _Input([program, tests], head if has_loops else "", is_recording)
        in_child = isinstance(program, str)
        return _as_one_part(head + self._source, in_child=in_child, is_watched=has_loops)

    def _confirm_apart(self, job: Job, first: Outcome) -> steps.Apart:
        from . import retrying

        return retrying.run_apart(first, functools.partial(self.run_apart, job))

    def run_apart(self, job: Job, is_exact: bool = False) -> steps.Apart:
        """Run the program again, in a process that does not hold the tests."""
        tests = self._tests(job.mode, "\n")
        if tests is None:
            return steps.Apart(obstacle="its tests do not compile by themselves")
        source = _by_itself(job)
        for_program = source, compiling.for_child(source, job.compile_in_child)
        plan = {**self._plan, "timeout": job.timeout, "is_exact": is_exact}
        is_recording = job.mode != "test"
        for_tests = self._setup, tests, plan, is_recording
        preload = self._preload
        if "numpy" in job.code:  # whose values the tests may be sent
            preload = likely_imports("import numpy\n" + self._source)
        spec = RunSpec(
            self._program(f"{_APART}.program", job),
            [for_program],
            _second_limits(job),
            _profile(job),
            peer=Peer(Program(f"{_APART}.tests", "run", preload), [for_tests]),
        )
        return self._read_run_apart(job, self.sandbox.run(spec))

    def _read_run_apart(self, job: Job, run: RunResult) -> steps.Apart:
        from . import obstacles

        outcome = self.outcome(job, run, report_of(run))
        is_altered = outcome.details.pop("is_altered", False)
        if outcome.kind == "passed":
            return steps.Apart(outcome)
        if isinstance(run.report, str):  # the tests' process has met an obstacle
            return steps.Apart(outcome, obstacle=run.report)
        obstacle = obstacles.obstacle(
            self._source,
            self._plan["names"],
            statement=self._statement,
            setup=self._setup,
        )
        if not obstacle:
            obstacle = obstacles.met_by(job, outcome.result, self._source, self._statement)
        is_altered = is_altered or obstacles.may_be_altered(self._source, job.code)
        return steps.Apart(outcome, obstacle, is_altered)

    def find_forgery(self, job: Job, first: Outcome) -> str:
        """Run the program beside watched tests, and describe any forgery that they see."""
        if not self._tests_compile_alone():
            return ""
        recipe = self._recipe(job.mode, "\n")
        message = _by_itself(job), recipe, self._setup, self._plan["names"], steps.credit_of(first)
        spec = RunSpec(self._program(_WATCHING, job), [message], _second_limits(job), _profile(job))
        return steps.forgery_in(self.sandbox.run(spec))

    def _program(self, module: str, job: Job) -> Program:
        preload = max(likely_imports(job.code), self._preload, key=len)
        return Program(module, "run", preload)

    def _can_compile_separately(self, program: CodeType | str, tests: CodeType | Recipe) -> bool:
        """Whether running the program and then the tests is the same as running one text."""
        if not (isinstance(program, CodeType) and isinstance(tests, CodeType)):
            return False
        if program.co_flags & _FUTURE_FLAGS:
            return False
        # In one text, equal constants are one object, which `is` can tell.
        return "global" not in self._source and not _uses_is(program)

    def _recipe(self, mode: Mode, head: str) -> Recipe:
        """For tests that follow the text `head`, by which their lines are numbered."""
        # After `pass`, as after a program, a string is no docstring and __future__ is refused.
        lines_before = len(compiling.lines_of(head)) - 2  # less `pass`, and the empty last line
        return "pass\n" + self._source, self._payload["names"], mode, lines_before

    def _tests(self, mode: Mode, head: str) -> CodeType | Recipe | None:
        """As code, or for the child to compile. None if they are only the end of a program."""
        # An explanation shows line numbers, which depend on the program's length.
        if mode == "explain" or mode not in self._tests_by_mode:
            self._tests_by_mode[mode] = _compiled_tests(self._recipe(mode, head))
        return self._tests_by_mode[mode]

    def _tests_compile_alone(self) -> bool:
        return self._tests("test", "") is not None

    @functools.cached_property
    def _setup(self) -> str:
        return compiling.runnable_part(self._payload["setup"])

    @functools.cached_property
    def _statement(self) -> str:
        """All that the task says, in prose and in code."""
        statement = self._payload["statement"]
        prompt = self._payload["setup"]
        if prompt in statement:
            return statement
        return f"{statement}\n{prompt}"

    @functools.cached_property
    def _plan(self) -> Plan:
        from . import analysis

        names = analysis.names_taken(self._setup, self._payload["names"])
        return analysis.Plan(
            names=names,
            classes=analysis.classes_among(names, self._setup, self._payload["functions"]),
            given=analysis.names_given(self._source, self._statement),
            statement=self._payload["statement"],
            may_skip="skip" in self._source.lower(),
            timeout=0,  # each run has its own
            is_exact=False,
        )

    @functools.cached_property
    def _proof(self) -> Proof | None:
        from ..confirming.plain import Proof

        if not self._tests_compile_alone():
            return None
        return Proof(self._payload["names"], self._source, self._setup)


@functools.lru_cache(maxsize=32)
def _compiled(code: str, in_child: bool) -> Compiled:
    return compiling.for_child(code + "\n", in_child)


def _compiled_tests(recipe: Recipe) -> CodeType | Recipe | None:
    source, names, mode, lines_before = recipe
    try:
        if mode == "test":
            code = compiling.to_code(source)
        else:
            from . import instrument

            code = instrument.compiled(source, names, mode, lines_before)
    except compiling.ERRORS:
        return None
    if compiling.has_a_set(code):
        return recipe
    return code


def _as_one_part(source: str, *, in_child: bool, is_watched: bool) -> _Input | Outcome:
    whole = compiling.for_child(source, in_child)
    if isinstance(whole, Outcome):
        return whole
    return _Input([whole], source if is_watched else "", is_recording=False)


def _by_itself(job: Job) -> str:
    """The program, without any last lines that only make sense with the tests after them."""
    head = job.code + "\n"
    if not compiling.may_parse(job, head):
        return head
    return compiling.with_cpu_limit(compiling.runnable_part, head)


def _second_limits(job: Job) -> Limits:
    return Limits(steps.SLOWDOWN * job.timeout, job.memory_limit, GRACE_SECONDS)


def _profile(job: Job) -> Profile:
    return OPEN if job.allow_processes else _GUARDED


def _uses_is(code: CodeType) -> bool:
    opcodes = code.co_code[::2]  # every other byte is an argument
    if opmap["IS_OP"] in opcodes:
        return True
    return any(_uses_is(constant) for constant in code.co_consts if type(constant) is CodeType)
