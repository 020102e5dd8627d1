"""The strict judge's second run: the tests in one process, and `solution` in another."""

from __future__ import annotations

import sys
from typing import Any

from ...sandbox import REAL_BUILTINS
from ...sandbox.inside import alarm
from ...sandbox.inside.channel import Channel
from ..inside import finish
from ..strict.tests import TestsSide
from . import inside

__builtins__ = REAL_BUILTINS


def run(channel: Channel, runner: Any = inside.run_script) -> None:
    tests, plan = channel.receive()
    side = TestsSide(channel, plan)

    def define() -> None:
        alarm.disarm()
        module = sys.modules["solution"] = type(sys)("solution")
        vars(module).update(side.import_names())

    result, kind, details = inside.run_suite(channel, define, runner, tests)
    if kind != "passed" and side.reason:
        side.cannot(side.reason)
    finish(channel, result, kind, details)
