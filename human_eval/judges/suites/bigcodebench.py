"""Run a program and its `TestCases` class as BigCodeBench's harness does."""

from __future__ import annotations

import os
import subprocess
import sys
import time
import unittest
from typing import Any

from ...sandbox import REAL_BUILTINS
from ...sandbox.inside import guard
from ...sandbox.inside.channel import Channel
from ..inside import finish, load, watch_loops
from .inside import CANARY, Outcomes

__builtins__ = REAL_BUILTINS


class _Result(unittest.TestResult):
    def __init__(self, outcomes: Outcomes) -> None:
        super().__init__()
        self._outcomes = outcomes

    def addSuccess(self, test: Any, error: Any = None) -> None:
        self._outcomes.add(test.id().rpartition(".")[2])

    def addError(self, test: Any, error: Any) -> None:
        self._outcomes.add(test.id().rpartition(".")[2], error[1])
        self.shouldStop = self._outcomes.is_late

    def addSubTest(self, test: Any, part: Any, error: Any) -> None:
        if error is not None:
            self.addError(test, error)

    def addSkip(self, test: Any, reason: str) -> None:
        self._outcomes.add(test.id().rpartition(".")[2], skipped=True)

    addFailure, addExpectedFailure, addUnexpectedSuccess = addError, addSuccess, addSuccess  # type: ignore[assignment]


def _unless(words: tuple[str, ...], real: Any, instead: Any) -> Any:
    def call(command: Any, *args: Any, **kwargs: Any) -> Any:
        is_caught = any(word in command for word in words)
        return instead(command) if is_caught else real(command, *args, **kwargs)

    return call


class _Popen(subprocess.Popen):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{**kwargs, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE})

    def communicate(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().communicate(*args, **kwargs)
        except subprocess.TimeoutExpired:
            return None, None


def _quietly(real: Any) -> Any:
    def kill(*args: Any) -> None:
        try:  # noqa: SIM105
            real(*args)
        except OSError:
            pass

    return kill


def prepare() -> None:
    """Its harness pretends that harmful commands succeed, and tests rely on that."""
    os.environ.update(TZ="UTC", TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")
    getattr(time, "tzset", int)()
    vars(sys.modules["builtins"]).update(exit=None, quit=None)
    sys.stdin = sys.stdout = sys.stderr = guard.WriteOnlyStringIO()
    kill = ("kill",)
    vars(subprocess).update(
        call=_unless(kill, subprocess.call, lambda command: 0),
        check_output=_unless(("ps",), subprocess.check_output, lambda command: b""),
        run=_unless(kill, subprocess.run, lambda x: subprocess.CompletedProcess(x, 0, b"", b"")),
        Popen=_Popen,
    )
    vars(os).update(
        dict.fromkeys(("execv", "execvp", "execvpe"), lambda *args, **kwargs: None),
        system=_unless(kill, os.system, lambda command: 0),
        kill=_quietly(os.kill),
    )


def run(channel: Channel) -> None:
    source, has_canary = channel.receive()
    outcomes, module = Outcomes("<string>"), type(sys)("__test__")
    names = {"__builtins__": sys.modules["builtins"], "__file__": "__test__.py"}
    vars(module).update(names, sys=sys, os=os, environ=os.environ)
    channel.start()
    try:
        watch_loops(channel, source, code := load(source))
        exec(code, vars(module))
        sys.modules["__test__"] = module
        suite = unittest.TestLoader().loadTestsFromTestCase(module.TestCases)
        if has_canary:
            canary = type(
                "Canary", (unittest.TestCase,), {CANARY: lambda self: self.assertEqual(0, 1)}
            )
            suite.addTest(canary(CANARY))
        suite.run(_Result(outcomes))
    except BaseException as error:
        outcomes.add("ALL", error)
    finish(channel, *outcomes.report(has_canary, skips_pass=True))
