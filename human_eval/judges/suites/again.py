"""The runs that confirm a suite's pass."""

from __future__ import annotations

import ast
import sys
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any

from ...sandbox import REAL_BUILTINS
from ...sandbox.inside import alarm
from ...sandbox.inside.channel import Channel
from ..apart import program
from ..apart.tests_side import TestsSide
from ..confirming.watcher import Watcher
from ..inside import USUAL_IMPORTS, usual_import
from . import inside
from .outcomes import TESTS

if TYPE_CHECKING:
    from .inside import Runner

__builtins__ = REAL_BUILTINS

_READABLE = "__all__", "__author__", "__doc__", "__version__"  # of the program's special names


def serve_program(channel: Channel) -> None:
    """The program's process, when the two are kept apart."""
    source = channel.receive()
    inside.enter_folder()
    program.serve(channel, lambda: inside.import_solution(channel, source))


def run_apart(channel: Channel, runner: Runner = inside.run_script) -> None:
    """The tests' process, in which `solution` holds stand-ins."""
    suite, plan, asked = channel.receive()
    inside.enter_folder()
    side = TestsSide(channel, plan)

    def define() -> None:
        alarm.disarm()
        sys.modules["solution"] = _stand_in_module(side, asked)

    outcomes = inside.run_suite(channel, define, runner, suite)
    side.finish(outcomes.report())


def _stand_in_module(side: TestsSide, asked: list[str]) -> ModuleType:
    """Run the program, and give a module whose attributes are read and set in its process."""

    def for_tests(name: str, value: Any) -> Any:
        if name in USUAL_IMPORTS and name not in asked:
            return usual_import(name)  # the real one, whatever the program has bound
        return value

    class StandIn(ModuleType):
        def __getattribute__(self, name: str) -> Any:
            if name.startswith("__") and name not in _READABLE:
                return super().__getattribute__(name)
            try:
                return for_tests(name, side.look_up(name))
            except KeyError:
                raise AttributeError(f"module 'solution' has no attribute {name!r}") from None

        def __setattr__(self, name: str, value: object) -> None:
            side.assign(name, value)

        def __delattr__(self, name: str) -> None:
            side.ask("unbind", name)

    module = StandIn("solution")
    for name, value in side.run_program().items():
        vars(module)[name] = for_tests(name, value)
    return module


def run_watched(channel: Channel, runner: Runner = inside.run_script) -> None:
    source, suite, canaries, asked, credit = channel.receive()
    inside.enter_folder()
    watcher = Watcher(channel, asked, credit)

    def define() -> CodeType:
        code = watcher.prepare(ast.parse(suite["source"] + "".join(canaries)), TESTS)
        inside.import_solution(channel, source)
        watcher.restore_libraries()
        return code

    outcomes = inside.run_suite(channel, define, runner, suite)
    watcher.finish(outcomes.report(), outcomes.tampering(len(canaries)))
