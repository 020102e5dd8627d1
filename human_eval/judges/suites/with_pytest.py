"""pytest as the runner. It is loaded, configured and warmed up before the fork."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from typing import Any

from ...sandbox import REAL_BUILTINS
from ...sandbox.inside.channel import Channel
from ..inside import lines_in
from . import inside
from .inside import TESTS, Outcomes

__builtins__ = REAL_BUILTINS

_UNUSED = (
    "terminal terminalprogress cacheprovider stepwise faulthandler doctest junitxml pastebin "
    "debugging unraisableexception threadexception setuponly setupplan freeze_support"
).split()
_PRACTICE = "import pytest, unittest\ndef test_a(): assert [1] == [2]\ndef test_b(): pass\n"
_ready: list[Any] = []


class _Listener:
    outcomes = Outcomes("")

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        """A star import also brings in whatever the program itself calls a test."""
        items[:] = [x for x in items if getattr(x.cls or x.obj, "__module__", "") != "solution"]

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if report.when == "collect":
            error = call.excinfo.value
            self.outcomes.add("loading", error.__cause__ or error)

    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, Any]:
        report = yield
        name = item.nodeid.partition("::")[2]
        if report.failed and call.excinfo and call.excinfo.typename == "FixtureLookupError":
            wanted = call.excinfo.value.argname
            self.outcomes.add(
                name, LookupError(f"no fixture {wanted!r} in the tests or in a conftest.py")
            )
        elif report.failed:
            self.outcomes.add(
                name, call.excinfo.value if call.excinfo else AssertionError(report.longrepr)
            )
        elif (
            report.skipped
            and call.excinfo
            and lines_in(call.excinfo.value, inside.SOLUTION_PATH)
            and not hasattr(report, "wasxfail")
        ):
            self.outcomes.add(name, call.excinfo.value)  # a program may not excuse itself
        elif call.when == "call" or report.skipped:
            self.outcomes.add(name, skipped=report.skipped)
        if self.outcomes.is_late:
            item.session.shouldstop = "timed out"
        return report


def _configured() -> Any:
    from _pytest.config import _prepareconfig

    options = [
        "-s",
        "-c",
        os.devnull,
        "--rootdir=.",
        "--confcutdir=.",
        f"--basetemp={os.getcwd()}/.pytest",
    ]
    config = _prepareconfig([*options, *(f"-pno:{name}" for name in _UNUSED), TESTS], [_Listener()])
    vars(config.option).update(
        tbstyle="no", verbose=0, usepdb=False, trace=False
    )  # the absent plug-ins' options
    return config


def prepare() -> None:
    import pytest

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    pytest.hookimpl(wrapper=True)(_Listener.pytest_runtest_makereport)
    sys.dont_write_bytecode, path, finders = True, list(sys.path), list(sys.meta_path)
    _ready.append(_configured())
    runner(_PRACTICE, Outcomes(""))
    os.unlink(TESTS)
    del sys.modules[TESTS.removesuffix(".py")]
    sys.path[:], sys.meta_path[:] = path, finders
    _ready.append(_configured())


def runner(tests: str, outcomes: Outcomes) -> None:
    with open(TESTS, "w", encoding="utf-8", errors="backslashreplace") as file:
        file.write(tests)
    _Listener.outcomes, config = outcomes, _ready.pop()
    status = config.hook.pytest_cmdline_main(config=config)
    if status not in (0, 1, 5) and "loading" not in outcomes.tests:
        raise RuntimeError(f"pytest stopped with status {int(status)}")


def run(channel: Channel) -> None:
    inside.run(channel, runner)


def run_apart(channel: Channel) -> None:
    from . import apart

    apart.run(channel, runner)
