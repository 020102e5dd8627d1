"""The tests' process: it runs the prompt and the tests, with stand-ins for the program's names."""

from __future__ import annotations

import builtins
import sys
from os import _exit

from ...sandbox import REAL_BUILTINS
from ...sandbox.inside import alarm
from ..inside import USUAL_IMPORTS, load, usual_import
from ..python_tests import inside as official
from . import proxies
from .exports import is_own_class
from .tests_side import TestsSide

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from types import CodeType
    from typing import Any

    from ...sandbox.inside.channel import Channel

# The zygote calls these before it forks.
prepare = official.prepare
rehearse = official.rehearse


class _Builtins(dict):  # type: ignore[type-arg]
    """The last place where the tests look for a name. What is not here may be the program's."""

    _programs: Collection[str] = ()

    def leave_to_program(self, names: Collection[str]) -> None:
        """Look these up whenever they are read, since any call may have assigned them."""
        self._programs = set(names)
        for name in names:
            self.pop(name, None)

    def __missing__(self, name: str) -> Any:
        if name in USUAL_IMPORTS and name not in self._programs:
            return usual_import(name)
        if name.startswith("__"):
            raise KeyError(name)
        return proxies.peer.look_up(name)


def run(channel: Channel) -> None:
    setup, tests, plan, is_recording = channel.receive()
    side = TestsSide(channel, plan)  # first, since it replaces `open` among the builtins
    namespace: dict[str, Any] = {"__builtins__": _Builtins(vars(builtins))}
    recorder = official.recorder_in(namespace) if is_recording else None
    raised = None
    try:
        channel.start()
        alarm.disarm()
        code = official.load_tests(tests)
        _run_prompt(setup, plan["names"], namespace)
        _run_tests(code, side, namespace)
    except BaseException as error:
        raised = error
    result, kind, details = official.report_on(raised, recorder)
    if kind == "timeout" and side.has_too_many_calls and not side.doubts.obstacle:
        _exit(0)  # the number of calls has been reported, and that report stands
    side.finish((result, kind, details))


def _run_prompt(setup: str, asked: list[str], namespace: dict[str, Any]) -> None:
    """Define the prompt's helpers, but not the names that must come from the program."""
    exec(load(setup), namespace)
    for name in asked:
        namespace.pop(name, None)


def _run_tests(code: CodeType, side: TestsSide, namespace: dict[str, Any]) -> None:
    side.shared = {
        name: value
        for name, value in namespace.items()
        if isinstance(value, type) and is_own_class(value)
    }
    taken = side.run_program()
    if side.is_exact:
        namespace["__builtins__"].leave_to_program(taken)
    else:
        namespace.update(taken)
    if hasattr(sys, "set_int_max_str_digits"):
        sys.set_int_max_str_digits(0)  # the program may have lifted this limit for the tests
    side.offer_new_names(namespace)
    exec(code, namespace)
