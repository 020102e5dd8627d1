"""Each test's outcome, as a runner reports it in the sample's process."""

from __future__ import annotations

import os
import sys

from ...sandbox import REAL_BUILTINS
from ...sandbox.inside import alarm
from ..inside import failure, is_skip, lines_in, overturned

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn

    from ..judge import Report

SOLUTION = "solution.py"
TESTS = "test_solution.py"
SOLUTION_PATH = os.sep + SOLUTION  # how its path ends
CASE = "_human_eval_case"  # the name under which a file's top-level assertions are recorded
EXIT = "_human_eval_exit"  # the name by which a script ends itself
CANARY = "test_that_must_fail"
LOADING = "loading"  # stands for a test, when the program or the file of tests cannot be run
_CALLS_THE_PEER = os.path.join("apart", "tests_side.py")  # what it raises is the program's
_SHOWN = 300  # characters of a failure
_MOST_TESTS = 5000  # that are listed


def needs_asyncio_plugin(tests: str) -> bool:
    """A plain `async` test is simply awaited. An `async` fixture needs pytest-asyncio's loop."""
    return "pytest_asyncio" in tests or ("fixture" in tests and "async def" in tests)


def may_end_the_session(tests: str) -> bool:
    """Whether tests that pytest runs may stop it before the last one."""
    return "pytest.exit" in tests


class Outcomes:
    """Each test's outcome, by the test's name.

    Args:
        file: How the path of the program's code ends.
        may_skip: Whether the tests may skip any of their own.
        last_line: Of the program, if the tests follow it in one text.
    """

    def __init__(self, file: str, may_skip: bool, last_line: int = sys.maxsize) -> None:
        self.tests: dict[str, str] = {}
        self.is_late = False
        self.has_ended_early = False  # by the script's own choice
        self._own_exit: SystemExit | None = None
        self._file = file
        self._may_skip = may_skip
        self._last_line = last_line
        self._first_failure: Report | None = None
        self._canaries: set[str] = set()  # those that did not pass
        self._skipped_by_program: list[str] = []
        self._program_is_skipping = False  # the test that is running

    def add(self, name: str, error: BaseException | None = None, skipped: bool = False) -> None:
        """A test's first failure stands, whatever else is said of it."""
        if CANARY in name:
            if error is not None or (skipped and self._may_skip):
                self._canaries.add(name)
        elif self.tests.get(name, "").startswith("failed"):
            pass
        elif error is not None:
            self._add_failure(name, error)
        elif self._program_is_skipping or (skipped and not self._may_skip):
            self.add_left_out(name)
        elif self.tests.get(name) != "skipped":
            self.tests[name] = "skipped" if skipped else "passed"
        self._program_is_skipping = False

    def add_left_out(self, name: str) -> None:
        """A test that the program kept from running."""
        self.tests[name] = "failed: the program skips it"
        self._skipped_by_program.append(name)

    def _add_failure(self, name: str, error: BaseException) -> None:
        was_armed = alarm.armed
        result, kind, details = failure(error)
        alarm.armed = was_armed
        if kind == "timeout":
            self.is_late = True
        text = result.removeprefix("failed: ")
        self.tests[name] = f"failed: {type(error).__name__}: {text}"[:_SHOWN]
        if isinstance(error, SyntaxError) and str(error.filename).endswith(self._file):
            kind = "syntax"
        details["lines"] = lines_in(error, self._file)
        if self._first_failure is None:
            self._first_failure = f"failed: {name}: {text}", kind, details

    def note_raised(self, error: BaseException) -> None:
        """`error` has ended a part of the test that is running."""
        if is_skip(error) and self._is_from_the_program(error):
            self._program_is_skipping = True

    def _is_from_the_program(self, error: BaseException) -> bool:
        """By its innermost frame that is not a library's."""
        is_from_the_program = False
        traceback = error.__traceback__
        while traceback:
            file = traceback.tb_frame.f_code.co_filename
            if file.endswith(TESTS):
                is_from_the_program = False
            elif file.endswith(self._file):
                is_from_the_program = traceback.tb_lineno <= self._last_line
            elif file.endswith(_CALLS_THE_PEER):
                is_from_the_program = True
            traceback = traceback.tb_next
        return is_from_the_program

    def listen_to_unittest(self) -> None:
        """unittest tells a runner that a test was skipped, but not where the skip came from."""
        import contextlib
        import unittest.case

        parts = vars(unittest.case)["_Outcome"]
        run_part = parts.testPartExecutor

        @contextlib.contextmanager
        def run_part_and_listen(*args: Any, **kwargs: Any) -> Iterator[None]:
            with run_part(*args, **kwargs):
                try:
                    yield
                except BaseException as error:
                    self.note_raised(error)
                    raise

        parts.testPartExecutor = run_part_and_listen

    def case(self, name: str) -> _Case:
        return _Case(self, name)

    def exit(self, code: object = None) -> NoReturn:
        """What a script calls in place of `sys.exit`."""
        self._own_exit = SystemExit(code)
        raise self._own_exit

    def is_the_end(self, error: BaseException | None) -> bool:
        """Whether with `error` the script has ended itself, and with the status of success."""
        if self._own_exit is None or error is not self._own_exit:
            return False
        if lines_in(error, self._file) or lines_in(error, _CALLS_THE_PEER):
            return False  # the program has called the function that exits
        if isinstance(error.__context__, ImportError):
            return False  # the script gives up, since there is nothing to test
        return self._own_exit.code in (None, 0)

    def tampering(self, canaries: int) -> str:
        """The evidence, if that many canaries should have failed by now and have not."""
        is_cut_short = self.is_late or self.has_ended_early or LOADING in self.tests
        if is_cut_short or len(self._canaries) >= canaries:
            return ""
        return "it changes the test runner, which then lets a wrong test pass"

    def report(self, skips_pass: bool = False) -> Report:
        alarm.disarm()
        ran = [status for status in self.tests.values() if skips_pass or status != "skipped"]
        passed = sum(not status.startswith("failed") for status in ran)
        if self.is_late or LOADING in self.tests:
            passed = 0  # an unknown number of tests did not run
        listed = dict(list(self.tests.items())[:_MOST_TESTS])
        counts = {"tests": listed, "tests_passed": passed, "tests_total": len(ran)}
        result, kind, details = self._verdict(bool(ran))
        return result, kind, {**details, **counts}

    def _verdict(self, any_ran: bool) -> Report:
        if self.is_late:
            return "timed out", "timeout", {}
        if self._first_failure is not None:
            return self._first_failure
        if self._skipped_by_program:
            return overturned(f"it skips {self._skipped_by_program[0]}")
        if not any_ran:
            return "failed: no test ran", "exception", {}
        return "passed", "passed", {}


class _Case:
    """A context in which one test runs."""

    def __init__(self, outcomes: Outcomes, name: str) -> None:
        self._outcomes = outcomes
        self._name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if self._outcomes.is_the_end(error):
            self._outcomes.add(self._name)
            return False
        self._outcomes.add(self._name, error)
        return not self._outcomes.is_late
