"""The three kinds of contest program, each of which can be run on one test's input."""

from __future__ import annotations

import re
from types import CodeType

from ...core.job import Job, Outcome
from ...sandbox.spec import OPEN, SCRIPT, Limits, Program, RunResult, RunSpec
from ..judge import PASSED, Judge, Report, report_of
from ..languages.judge import gist_of
from ..languages.runner import Runner, check_started
from .answers import shorten
from .leaderboard import MODULES, STARRED
from .problem import numpy_if_used, payload_of
from .stdin import SCRIPT_FILE

_GUARDED = SCRIPT._replace(modules=("ipdb", "joblib", "psutil", "tkinter"))
_IMPORT = re.compile(r"\bfrom +(?P<package>\w+)[\w.]* +import .*|\bimport +(?P<modules>[\w, .]+)")
_MAY_READ_ITSELF = re.compile(r"\b(?:__file__|argv|inspect|linecache|traceback)\b")
_ALWAYS_LOADED = {"sys", "os", "io", "time"}
_SMALL_MODULES = "bisect", "collections", "functools", "heapq", "itertools", "math", "operator"
_BUILD_SECONDS = 60
_PACKAGE = re.compile(r"^package [\w.]+;", re.MULTILINE)
_CLASS = re.compile(r"^(?P<public>public\s+)?(?:final\s+)?class\s+(?P<name>\w{1,80})", re.M | re.A)


class Solver:
    """A program that is ready to be run."""

    def spec(self, limits: Limits, test_input: str) -> RunSpec:
        raise NotImplementedError

    def report(self, run: RunResult) -> Report | None:
        """PASSED if the program ended well, whatever its answer."""
        raise NotImplementedError


class PythonSolver(Solver):
    starred: tuple[str, ...] = ()  # the modules whose names the program has without an import

    def series_spec(self, limits: Limits, inputs: list[str]) -> RunSpec:
        """A run of several tests in one process. Only a stateless program may have one."""
        raise NotImplementedError


class PythonScript(PythonSolver):
    def __init__(self, job: Job, program: CodeType | str) -> None:
        self._runner = Program(f"{__package__}.stdin", preload=_modules_to_preload(job.code))
        self._profile = OPEN if job.allow_processes else _GUARDED
        self._files = {}
        if _MAY_READ_ITSELF.search(job.code):
            self._files[SCRIPT_FILE] = job.code.encode("utf-8", "replace")
        # The source is only for that, and for proving that a loop is endless.
        source = job.code if self._files or "while" in job.code else ""
        self._message = source, program, job.memory_limit

    def spec(self, limits: Limits, test_input: str) -> RunSpec:
        stdin = test_input.encode("utf-8", "replace")
        messages = [(*self._message, "")]
        return RunSpec(self._runner, messages, limits, self._profile, stdin, self._files)

    def series_spec(self, limits: Limits, inputs: list[str]) -> RunSpec:
        series = [(test_input.encode("utf-8", "replace"), "") for test_input in inputs]
        return RunSpec(self._runner, [(*self._message, series)], limits, self._profile)

    def report(self, run: RunResult) -> Report | None:
        report = report_of(run)
        if report is None or _is_a_pass(report):
            return None if run.exit_code else PASSED  # it may end itself, and so send no report
        return report


class PythonFunction(PythonSolver):
    starred = STARRED

    def __init__(self, job: Job, program: CodeType | str) -> None:
        payload = payload_of(job.tests)
        self._runner = Program(f"{__package__}.inside", preload=numpy_if_used(job.code))
        self._profile = OPEN if job.allow_processes else _GUARDED
        call = payload["function"], payload.get("has_arguments")
        self._message = job.code, program, *call, job.memory_limit

    def spec(self, limits: Limits, test_input: str) -> RunSpec:
        message = *self._message, test_input
        return RunSpec(self._runner, [message], limits, self._profile, stdin=b"")

    def series_spec(self, limits: Limits, inputs: list[str]) -> RunSpec:
        series = [(b"", test_input) for test_input in inputs]
        return RunSpec(self._runner, [(*self._message, series)], limits, self._profile)

    def report(self, run: RunResult) -> Report | None:
        report = report_of(run)
        if run.exit_code and report is not None and _is_a_pass(report):
            return None
        return report


class Built(Solver):
    """A program in another language. It is built once, and then run for each test."""

    def __init__(self, runner: Runner, built: RunResult) -> None:
        self._runner = runner
        self._files = built.fetched

    def spec(self, limits: Limits, test_input: str) -> RunSpec:
        return self._runner.spec(self._files, limits, test_input.encode("utf-8", "replace"))

    def report(self, run: RunResult) -> Report | None:
        check_started(run)
        if run.exit_code < 0:
            return None
        if not self._runner.has_failed(run):
            return PASSED
        gist = gist_of((run.stderr or run.stdout).decode("utf-8", "replace"))
        result = f"failed: exited with status {run.exit_code}: {gist}".removesuffix(": ")
        return result, "exception", {"exit_code": run.exit_code}


def build(judge: Judge, job: Job) -> Built | Outcome:
    """The program, or the failure that it is if it does not compile."""
    assert job.tools is not None
    language = job.tests.language
    code = job.code
    stem = "Main"
    if language == "java":
        code = _PACKAGE.sub("", code)  # which would put the class in a folder
        stem = _main_class(code)
    runner = Runner(language, job.tools, judge.sandbox, stem, is_contest=True)
    built = runner.build(code, {}, _BUILD_SECONDS, job.memory_limit)
    if not built.exit_code and not built.exceeded:
        return Built(runner, built)
    message = (built.stdout + built.stderr).decode("utf-8", "replace")
    gist = f"the compiler went past the limit on {built.exceeded}"
    if not built.exceeded:
        gist = gist_of(message)
    details = {"message": shorten(message)}
    report: Report = f"failed: does not compile: {gist}", "syntax", details
    return judge.outcome(job, built._replace(exceeded=None, seconds=0), report)


def _main_class(code: str) -> str:
    """A file must be named for its public class. Without one, it is the class that holds main."""
    classes = list(_CLASS.finditer(code))
    for match in classes:
        if match["public"]:
            return match["name"]
    main_at = code.find("void main")
    earlier = [match["name"] for match in classes if match.start() < main_at]
    return earlier[-1] if earlier else "Main"


def _is_a_pass(report: Report) -> bool:
    _, kind, _ = report
    return kind == "passed"


def _modules_to_preload(code: str) -> tuple[str, ...]:
    """A smaller zygote forks faster, and a module that is not in it is imported for each test."""
    imported = set()
    for statement in _IMPORT.finditer(code):
        imported.update(re.findall(r"\w+", statement["package"] or statement["modules"]))
    imported -= _ALWAYS_LOADED
    if not imported:
        return ()
    if imported.issubset(_SMALL_MODULES):
        return _SMALL_MODULES
    return (*MODULES, "typing", "threading", *numpy_if_used(code))
