"""Run a file of tests beside `solution.py`."""

from __future__ import annotations

import builtins
import os
import sys

from ...sandbox import REAL_BUILTINS
from ..inside import finish, load, watch_loops
from .outcomes import CASE, EXIT, LOADING, SOLUTION, SOLUTION_PATH, TESTS, Outcomes

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, ModuleType
    from typing import Any, TypedDict

    from ...sandbox.inside.channel import Channel

    class Suite(TypedDict):
        source: str
        has_cases: bool  # whether any top-level statement is a test of its own
        given: list[str]  # the program's names that the tests start with
        may_skip: bool
        shows_values: bool  # of an assertion that fails

    # With no code, a runner compiles the suite's source.
    Runner = Callable[[Suite, CodeType | None, Outcomes], None]


_folder = os.getcwd()  # the sample's own, once `enter_folder` has been called


def path_of(file: str) -> str:
    """In the sample's own folder, which the program may have left."""
    return os.path.join(_folder, file)


def new_module(name: str) -> ModuleType:
    """An empty module, which an import of `name` now gives."""
    module = type(sys)(name)
    sys.modules[name] = module
    return module


class IdleUnittestMain:
    """A context in which `unittest.main()` neither reads our arguments nor ends the process.

    Programs and files of tests often end with it, and are imported here, not run.
    """

    def __init__(self, source: str) -> None:
        self._unittest: Any = __import__("unittest") if "unittest" in source else None

    def __enter__(self) -> None:
        if self._unittest:
            self._unittest.main = self._main

    def __exit__(self, *error: object) -> None:
        if self._unittest:
            self._unittest.main = self._unittest.TestProgram

    def _main(self, *args: object, **kwargs: object) -> object:
        return self._unittest.TestProgram(type(sys)("empty"), argv=[SOLUTION], exit=False)


def import_solution(channel: Channel, source: str) -> dict[str, Any]:
    module = new_module("solution")
    vars(module).update(__file__=path_of(SOLUTION), __builtins__=builtins)
    code = load(source, path_of(SOLUTION))
    if "while" in source:
        watch_loops(channel, source, code)
    with IdleUnittestMain(source):
        exec(code, vars(module))
    return vars(module)


def module_for_tests(name: str, suite: Suite) -> ModuleType:
    program = vars(sys.modules["solution"])
    module = new_module(name)
    for variable in suite["given"]:
        if variable in program:
            vars(module)[variable] = program[variable]
    vars(module).update(__file__=path_of(TESTS), __builtins__=builtins)
    return module


def run_script(suite: Suite, code: CodeType | None, outcomes: Outcomes) -> None:
    module = module_for_tests("__main__", suite)
    try:
        exec(code or load(suite["source"], TESTS), vars(module))
    except SystemExit as leaving:
        if not outcomes.is_the_end(leaving):
            raise
        outcomes.has_ended_early = True
    if not suite["has_cases"]:
        outcomes.add("script")


def run_suite(
    channel: Channel,
    define: Callable[[], CodeType | None],
    runner: Runner,
    suite: Suite,
) -> Outcomes:
    """`define` makes the module `solution`, and may give the tests' code."""
    outcomes = Outcomes(SOLUTION_PATH, suite["may_skip"])
    vars(builtins)[CASE] = outcomes.case
    vars(builtins)[EXIT] = outcomes.exit
    channel.start()
    try:
        runner(suite, define(), outcomes)
    except BaseException as error:
        outcomes.add(LOADING, error)
    for stream in (sys.__stdout__, sys.__stderr__):
        try:  # noqa: SIM105
            stream.flush()  # type: ignore[union-attr]
        except (OSError, ValueError, AttributeError):
            pass
    return outcomes


def enter_folder() -> None:
    """Call it before the program runs."""
    global _folder
    _folder = os.getcwd()
    sys.path.insert(0, _folder)


def run(channel: Channel, runner: Runner = run_script) -> None:
    source, suite = channel.receive()
    enter_folder()

    def define() -> None:
        import_solution(channel, source)

    outcomes = run_suite(channel, define, runner, suite)
    finish(channel, *outcomes.report())
