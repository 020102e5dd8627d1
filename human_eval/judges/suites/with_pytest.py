"""pytest as the runner. It is loaded, configured and warmed up before the fork."""

from __future__ import annotations

import ast
import functools
import inspect
import os
import sys
import unittest
from collections.abc import Generator
from pathlib import Path
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any

from ...sandbox import REAL_BUILTINS
from ...sandbox.inside.channel import Channel
from ..inside import is_skip, lines_in, load
from ..libraries import module_of
from . import inside
from .outcomes import (
    CANARY,
    LOADING,
    SOLUTION_PATH,
    TESTS,
    Outcomes,
    may_end_the_session,
    needs_asyncio_plugin,
)

if TYPE_CHECKING:
    from .inside import Suite

__builtins__ = REAL_BUILTINS

_CALLED_BY_NAME = "test", "setUp", "tearDown"
_MODULE = TESTS.removesuffix(".py")
_UNUSED = (
    "terminal terminalprogress cacheprovider stepwise faulthandler doctest junitxml pastebin "
    "debugging unraisableexception threadexception setuponly setupplan freeze_support"
).split()
_PRACTICE = "import pytest\ndef test_a(): assert [1] == [2]\ndef test_b(): pass\n"
_FINISHED = 0, 1, 5  # pytest's statuses: all passed, some failed, none was found
_configs: list[Any] = []  # made before the fork. Each serves one session


class _Listener:
    """A plug-in that gives pytest the module of tests, and hears how each test went."""

    module: ModuleType
    outcomes: Outcomes
    names: list[str] = []  # of the tests that were collected

    def pytest_collection(self, session: Any) -> bool:
        """pytest itself would look in the folder, where the program can write."""
        import pytest

        tests = pytest.Module.from_parent(session, path=Path(inside.path_of(TESTS)), nodeid=TESTS)
        tests.obj = self.module
        session.items = list(session.genitems(tests))
        session.testscollected = len(session.items)
        _Listener.names = list(map(_name_of, session.items))
        hooks = session.config.hook
        hooks.pytest_collection_modifyitems(
            session=session, config=session.config, items=session.items
        )
        return True

    def pytest_pycollect_makeitem(self, name: str, obj: object) -> list[Any] | None:
        """What the tests import from the program is no test, whatever it is called."""
        is_the_programs = any(obj is value for value in vars(sys.modules["solution"]).values())
        return [] if is_the_programs else None

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if report.when == "collect":
            self.outcomes.add(LOADING, call.excinfo.value)

    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, Any]:
        if call.excinfo:
            self.outcomes.note_raised(call.excinfo.value)
        report = yield
        name = _name_of(item)
        if report.failed:
            self.outcomes.add(name, _error_of(call, report))
        elif call.when == "call" or report.skipped:
            self.outcomes.add(name, skipped=report.skipped)
        if self.outcomes.is_late:
            item.session.shouldstop = "timed out"
        return report


def _name_of(item: Any) -> str:
    return str(item.nodeid.partition("::")[2])


def _error_of(call: Any, report: Any) -> BaseException:
    if not call.excinfo:
        return AssertionError(report.longrepr)
    error = call.excinfo.value
    if call.excinfo.typename == "FixtureLookupError":
        return LookupError(f"no fixture {error.argname!r} in the tests or in a conftest.py")
    return error  # type: ignore[no-any-return]


def _configured() -> Any:
    from _pytest.config import _prepareconfig

    options = ["-s", "-c", os.devnull, "--rootdir=.", "--noconftest"]
    options.append(f"--basetemp={os.getcwd()}/.pytest")
    options.extend(f"-pno:{name}" for name in _UNUSED)
    config = _prepareconfig(options, [_Listener()])
    # The options of the plug-ins that are left out.
    vars(config.option).update(tbstyle="no", verbose=0, usepdb=False, trace=False)
    return config


def prepare() -> None:
    import pytest

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    pytest.hookimpl(wrapper=True)(_Listener.pytest_runtest_makereport)
    sys.dont_write_bytecode = True
    path = list(sys.path)
    finders = list(sys.meta_path)
    _configs.append(_configured())
    sys.modules["solution"] = ModuleType("solution")
    inside.enter_folder()
    practice: Suite = {
        "source": _PRACTICE,
        "has_cases": False,
        "given": [],
        "may_skip": False,
        "shows_values": False,
    }
    runner(practice, None, Outcomes(SOLUTION_PATH, may_skip=False))
    del sys.modules[_MODULE], sys.modules["solution"]
    sys.path[:] = path
    sys.meta_path[:] = finders
    _configs.append(_configured())


def runner(suite: Suite, code: CodeType | None, outcomes: Outcomes) -> None:
    config = _configs.pop()
    module = inside.module_for_tests(_MODULE, suite)
    try:
        with inside.IdleUnittestMain(suite["source"]):
            exec(code or _compiled(suite, config), vars(module))
    except BaseException as error:
        if is_skip(error) and not lines_in(error, SOLUTION_PATH):
            return  # the whole file is skipped, so no test runs
        raise
    uses_plugin = needs_asyncio_plugin(suite["source"])
    if uses_plugin:
        config.pluginmanager.import_plugin("pytest_asyncio.plugin")
        config.option.asyncio_mode = "auto"
    _await_coroutines(module, only_in_cases=uses_plugin)
    if "TestCase" in suite["source"]:
        outcomes.listen_to_unittest()
    _Listener.module = module
    _Listener.outcomes = outcomes
    status = config.hook.pytest_cmdline_main(config=config)
    if LOADING in outcomes.tests:
        return
    if status not in _FINISHED:
        raise RuntimeError(f"pytest stopped with status {int(status)}")
    if not outcomes.is_late and not may_end_the_session(suite["source"]):
        # The program may have ended the session, with the status of success.
        for name in _Listener.names:
            if name not in outcomes.tests and CANARY not in name:
                outcomes.add_left_out(name)


def _compiled(suite: Suite, config: Any) -> CodeType:
    if not suite["shows_values"]:
        return load(suite["source"], TESTS)
    from _pytest.assertion.rewrite import rewrite_asserts

    tree = ast.parse(suite["source"])
    rewrite_asserts(tree, suite["source"].encode(), TESTS, config)
    return compile(tree, TESTS, "exec", dont_inherit=True)


def _await_coroutines(owner: object, only_in_cases: bool) -> None:
    """Left alone, a plain TestCase passes an `async` test without running it."""
    is_a_case = isinstance(owner, type) and issubclass(owner, unittest.TestCase)
    must_await = is_a_case or not only_in_cases
    for name, value in list(vars(owner).items()):
        if type(value) is type and module_of(value) == _MODULE and isinstance(owner, ModuleType):
            if not issubclass(value, unittest.TestCase) or not hasattr(value, "asyncSetUp"):
                _await_coroutines(value, only_in_cases)
        elif must_await and name.startswith(_CALLED_BY_NAME) and _is_own_coroutine(value):
            setattr(owner, name, _awaiting(value))


def _is_own_coroutine(value: Any) -> bool:
    is_function = type(value) is type(_awaiting)
    return is_function and inspect.iscoroutinefunction(value) and value.__module__ == _MODULE


def _awaiting(test: Any) -> Any:
    @functools.wraps(test)
    def run_test(*args: object, **kwargs: object) -> None:
        import asyncio

        asyncio.run(test(*args, **kwargs))

    return run_test


def run(channel: Channel) -> None:
    inside.run(channel, runner)


def run_apart(channel: Channel) -> None:
    from . import again

    again.run_apart(channel, runner)


def run_watched(channel: Channel) -> None:
    from . import again

    again.run_watched(channel, runner)
