"""Run a file of tests beside `solution.py`, and report each test's outcome."""

from __future__ import annotations

import os
import sys

from ...sandbox import REAL_BUILTINS
from ...sandbox.inside import alarm
from ..inside import failure, finish, lines_in, load, watch_loops

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ...sandbox.inside.channel import Channel
    from ..judge import Report

SOLUTION, TESTS = "solution.py", "test_solution.py"
SOLUTION_PATH = os.sep + SOLUTION  # how its path ends
CASE = "_human_eval_case"  # the name under which a file's top-level assertions are recorded
CANARY = "test_that_must_fail"  # a runner that passes it has been tampered with
_SHOWN = 300


class Outcomes:
    """Each test's, by name."""

    def __init__(self, file: str) -> None:
        self.tests: dict[str, str] = {}
        self._file = file  # the end of the program's path
        self._first: Report | None = None
        self.is_late = self.canary_failed = False

    def add(self, name: str, error: BaseException | None = None, skipped: bool = False) -> None:
        """A test's first failure stands, whatever else is said of it."""
        if CANARY in name:
            self.canary_failed |= isinstance(error, AssertionError)
        elif error is None:
            if self.tests.get(name, "passed") == "passed":
                self.tests[name] = "skipped" if skipped else "passed"
        elif self.tests.get(name, "passed") in ("passed", "skipped"):
            was_armed, (result, kind, details) = alarm.armed, failure(error)
            alarm.armed, self.is_late = was_armed, self.is_late or kind == "timeout"
            text = result.removeprefix("failed: ")
            self.tests[name] = f"failed: {type(error).__name__}: {text}"[:_SHOWN]
            if isinstance(error, SyntaxError) and str(error.filename).endswith(self._file):
                kind = "syntax"
            details["lines"] = lines_in(error, self._file)
            self._first = self._first or (f"failed: {name}: {text}", kind, details)

    def case(self, name: str) -> _Case:
        return _Case(self, name)

    def report(self, has_canary: bool, skips_pass: bool = False) -> Report:
        alarm.disarm()
        ran = [each for each in self.tests.values() if skips_pass or each != "skipped"]
        passed = sum(not each.startswith("failed") for each in ran)
        details: dict[str, Any] = {"tests": dict(list(self.tests.items())[:5000])}
        details.update(tests_passed=passed, tests_total=len(ran))
        if self.is_late:
            return "timed out", "timeout", {**details, "tests_passed": 0}
        if has_canary and passed and not self.canary_failed:
            return "failed: a test that must fail did not, so the runner was changed", "crash", {}
        if self._first is not None:
            return self._first[0], self._first[1], {**self._first[2], **details}
        return (
            ("passed", "passed", details) if ran else ("failed: no test ran", "exception", details)
        )


class _Case:
    """A context in which one test runs."""

    def __init__(self, outcomes: Outcomes, name: str) -> None:
        self._outcomes, self._name = outcomes, name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        self._outcomes.add(self._name, error)
        return not self._outcomes.is_late


def import_solution(channel: Channel, source: str) -> None:
    module = sys.modules["solution"] = type(sys)("solution")
    module.__file__ = os.path.abspath(SOLUTION)
    code = load(source, module.__file__)
    if "while" in source:
        watch_loops(channel, source, code)
    vars(module)["__builtins__"] = sys.modules["builtins"]
    exec(code, vars(module))


def run_script(tests: str, outcomes: Outcomes) -> None:
    """`tests` ends by recording a case, if it has no assertion at its top level."""
    module = sys.modules["__main__"] = type(sys)("__main__")
    vars(module).update(__file__=os.path.abspath(TESTS), __builtins__=sys.modules["builtins"])
    try:
        exec(compile(tests, TESTS, "exec", dont_inherit=True), vars(module))
    except SystemExit as leaving:
        # Only the tests may end themselves, as with sys.exit(main()).
        if leaving.code or lines_in(leaving, SOLUTION_PATH):
            raise


def run_suite(
    channel: Channel,
    define: Callable[[], None],
    runner: Callable[[str, Outcomes], None],
    tests: str,
) -> Report:
    outcomes = Outcomes(SOLUTION_PATH)
    vars(sys.modules["builtins"])[CASE] = outcomes.case
    sys.path.insert(0, os.getcwd())
    channel.start()
    try:
        define()
        runner(tests, outcomes)
    except BaseException as error:
        outcomes.add("loading", error)
    result, kind, details = outcomes.report(
        has_canary=CANARY in tests and "loading" not in outcomes.tests
    )
    if "loading" in outcomes.tests and "tests_passed" in details:
        details["tests_passed"] = 0  # an unknown number of tests did not run
    for stream in (sys.__stdout__, sys.__stderr__):
        try:  # noqa: SIM105
            stream.flush()  # type: ignore[union-attr]
        except (OSError, ValueError, AttributeError):
            pass
    return result, kind, details


def run(channel: Channel, runner: Callable[[str, Outcomes], None] = run_script) -> None:
    source, tests = channel.receive()
    finish(channel, *run_suite(channel, lambda: import_solution(channel, source), runner, tests))
