"""Choose a suite's runner, and confirm a pass."""

from __future__ import annotations

import functools
import os
import re
from importlib.machinery import PathFinder
from typing import TYPE_CHECKING, TypedDict, cast

from ...core.job import BadTestsError, Job, Outcome
from ...sandbox.spec import OPEN, Limits, Peer, Program, RunResult, RunSpec
from .. import compiling
from ..confirming import steps
from ..confirming.plain import Proof
from ..holder import names_a_class
from ..judge import GRACE_SECONDS, Judge, report_of
from ..preloading import likely_imports
from ..python_tests import analysis, obstacles, retrying
from .file import SuiteFile, mentions_skipping
from .outcomes import SOLUTION, needs_asyncio_plugin

if TYPE_CHECKING:
    from .inside import Suite

# With these, tests see or change more of the program's process than values can carry.
_SHARES_A_PROCESS = re.compile(
    r"monkeypatch|capfd|caplog|recwarn|subprocess|vars\(solution\)|solution\.__dict__"
)
_REMEDY = "where the samples run. In the human-eval checkout, run: pip install '.[pytest]'"


class Payload(TypedDict):
    source: str
    runner: str  # "pytest" or "script"
    imports: str  # the import statements of the prompt and the tests
    prompt: str  # if it is code
    statement: str
    names: list[str]  # what the task asks for


class SuiteJudge(Judge):
    @property
    def _payload(self) -> Payload:
        return cast(Payload, self.tests.payload)

    def check(self, job: Job) -> Outcome:
        suite = self._suite
        if job.mode == "explain":
            suite = self._file.suite(may_skip=suite["may_skip"], shows_values=True)
        run = self._run(job, self._program("run"), (job.code, suite), job.timeout)
        first = self.outcome(job, run, report_of(run))
        return steps.confirm(
            job,
            first,
            has_no_code=lambda: self._proof.has_no_code(job),
            is_plain=lambda: self._proof.is_plain(job),
            run_apart=lambda: retrying.run_apart(first, functools.partial(self._run_apart, job)),
            find_forgery=lambda: self._find_forgery(job, first),
        )

    def _run_apart(self, job: Job, is_exact: bool) -> steps.Apart:
        if not self._can_be_kept_apart:
            return steps.Apart()
        tests = self._program("run_apart")
        program = Program(f"{__package__}.again", "serve_program", tests.preload)
        peer = Peer(tests, [(self._suite, self._plan(job, is_exact), self._file.asked)])
        run = self._run(job, program, job.code, steps.SLOWDOWN * job.timeout, peer)
        if isinstance(run.report, str):  # the tests did something that cannot cross between the two
            return steps.Apart()
        outcome = self.outcome(job, run, report_of(run))
        is_altered = outcome.details.pop("is_altered", False)
        is_altered = is_altered or obstacles.may_be_altered(self._file.own_part, job.code)
        return steps.Apart(outcome, is_altered=is_altered)

    def _find_forgery(self, job: Job, first: Outcome) -> str:
        file = self._file
        asked = [*file.asked, *(name for name in file.given if name[0].isupper())]
        message = job.code, self._suite, file.canaries(), asked, steps.credit_of(first)
        seconds = steps.SLOWDOWN * job.timeout
        return steps.forgery_in(self._run(job, self._program("run_watched"), message, seconds))

    def _run(
        self, job: Job, program: Program, message: object, seconds: float, peer: Peer | None = None
    ) -> RunResult:
        limits = Limits(seconds, job.memory_limit, GRACE_SECONDS)
        files = {SOLUTION: job.code.encode("utf-8", "backslashreplace")}
        return self.sandbox.run(RunSpec(program, [message], limits, OPEN, files=files, peer=peer))

    def _program(self, function: str) -> Program:
        if self._payload["runner"] == "pytest":
            module = "with_pytest"
        elif function == "run":
            module = "inside"
        else:
            module = "again"
        preload = likely_imports(self._payload["imports"], is_open=True)
        return Program(f"{__package__}.{module}", function, preload)

    @functools.cached_property
    def _file(self) -> SuiteFile:
        is_pytest = self._payload["runner"] == "pytest"
        if is_pytest and not self._is_installed("pytest"):
            raise BadTestsError(f"its tests need pytest {_REMEDY}")
        fixtures = self._fixtures() if is_pytest else ""
        needs_plugin = needs_asyncio_plugin(fixtures + self._payload["source"])
        if is_pytest and needs_plugin and not self._is_installed("pytest_asyncio"):
            raise BadTestsError(f"its tests need pytest-asyncio {_REMEDY}")
        return SuiteFile([fixtures, self._payload["source"]], self._payload["names"], is_pytest)

    def _is_installed(self, package: str) -> bool:
        return PathFinder.find_spec(package, self.sandbox.config["import_path"]) is not None

    def _fixtures(self) -> str:
        """A copied conftest.py. It is read from the original, which no sample can have changed."""
        if "conftest.py" in self.tests.files:
            return self.tests.files["conftest.py"]
        for path in self.sandbox.config.get("copies", []):
            if os.path.basename(path) == "conftest.py":
                with open(path, encoding="utf-8-sig", errors="replace") as file:
                    return file.read()
        return ""

    @functools.cached_property
    def _suite(self) -> Suite:
        # Helpers in other files may skip for the tests.
        has_helpers = bool(self.tests.files or self.sandbox.config.get("copies"))
        return self._file.suite(may_skip=has_helpers or mentions_skipping(self._file.own_part))

    @functools.cached_property
    def _proof(self) -> Proof:
        prompt = compiling.runnable_part(self._payload["prompt"])
        return Proof(self._file.asked, self._file.own_part, prompt, taken=self._file.given)

    @functools.cached_property
    def _can_be_kept_apart(self) -> bool:
        tests = self._file.own_part
        if _SHARES_A_PROCESS.search(tests) or needs_asyncio_plugin(tests):
            return False
        return not obstacles.obstacle(tests, names=["solution"])

    def _plan(self, job: Job, is_exact: bool) -> analysis.Plan:
        names = self._file.reachable
        return analysis.Plan(
            names=names,
            classes=list(filter(names_a_class, names)),
            given=[],
            statement=self._payload["statement"],
            may_skip=self._suite["may_skip"],
            timeout=job.timeout,
            is_exact=is_exact,
        )
