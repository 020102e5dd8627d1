"""Load a program, and record or make calls of its functions. `judge.Request` says which."""

from __future__ import annotations

import ast
import functools
import inspect
import math
import signal
import sys
import textwrap
from types import ModuleType

from ...sandbox import REAL_BUILTINS
from ..suites.outcomes import TESTS

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ...sandbox.inside.channel import Channel
    from .judge import Request

    Table = list[list[str | None]]

_LONGEST_SOURCE = 2000  # characters, of a call's arguments or of its value
_MOST_RECORDED = 300
_SOLUTION_SECONDS = 0.02  # of CPU time, for one call
_OTHERS_SECONDS = 0.5
_MOST_SLOW_CALLS = 25
_MOST_DIFFERENCES = 200
_TOLERANCE = 1e-6


class _TooSlow(BaseException):
    pass


def run(channel: Channel) -> None:
    code, request = channel.receive()
    module = sys.modules["solution"] = ModuleType("solution")
    channel.start()
    exec(code, vars(module))
    action = {"record": _record, "call": _call_each, "compare": _compare}[request["action"]]
    channel.finish(action(module, request))


def _plain(value: Any) -> Any:
    """With a `Counter` as a dict, and the like."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    for kind in (list, tuple):
        if isinstance(value, kind):
            return kind(map(_plain, value))
    return value


def _source_of(value: object) -> str | None:
    """None unless the value can be written as a short literal."""
    try:
        source = repr(_plain(value))
        if len(source) <= _LONGEST_SOURCE and ast.literal_eval(source) == value:
            return source
    except Exception:
        pass
    return None


def _record(module: ModuleType, request: Request) -> Table:
    rows: Table = []
    active: list[str] = []  # the calls under way, of which only the outermost is the test's

    def recording(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def record(*args: Any, **kwargs: Any) -> Any:
            if active or len(rows) >= _MOST_RECORDED:
                return function(*args, **kwargs)
            bound = inspect.signature(function).bind(*args, **kwargs)
            if bound.kwargs:  # an earlier argument may have been left to its default
                bound.apply_defaults()
            source = None if bound.kwargs else _source_of(bound.args[name.count(".") :])
            active.append(name)
            try:
                value = function(*args, **kwargs)
            finally:
                active.pop()
            if source is not None:
                rows.append([name, source, _source_of(value)])
            return value

        return record

    for name in request["functions"]:
        class_name, _, attribute = name.rpartition(".")
        owner = getattr(module, class_name, module)
        function = getattr(owner, attribute, None)
        if callable(function) and not isinstance(function, type):
            setattr(owner, attribute, recording(name, function))
    sys.setrecursionlimit(2 * sys.getrecursionlimit())  # since each call now takes two frames
    try:
        _run_tests(module, request)
    except (Exception, SystemExit):
        return rows
    return rows


def _run_tests(module: ModuleType, request: Request) -> None:
    if not request["is_a_suite"]:
        exec(request["test"], vars(module))
        return
    import os

    import pytest

    with open(TESTS, "w", encoding="utf-8") as file:
        file.write(f"from solution import *\n{request['test']}")
    pytest.main(["-c", os.devnull, "--rootdir=.", "--confcutdir=.", "--assert=plain", TESTS])


def _function(module: ModuleType, name: str) -> Any:
    class_name, _, attribute = name.rpartition(".")
    owner = getattr(module, class_name)() if class_name else module
    return getattr(owner, attribute)


def _call(function: Callable[..., Any], arguments: str, seconds: float) -> Any:
    """Raises _TooSlow, on a system that has a timer of CPU time."""
    values = ast.literal_eval(arguments)
    if not hasattr(signal, "setitimer"):
        return function(*values)
    signal.signal(signal.SIGVTALRM, _raise_too_slow)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, seconds)
    try:
        return function(*values)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _raise_too_slow(*_: object) -> None:
    raise _TooSlow


def _contract_of(module: ModuleType, request: Request) -> Callable[..., None]:
    if not request["contract"].strip():
        return lambda *arguments: None
    parameters = inspect.signature(_function(module, request["functions"][0])).parameters
    body = textwrap.indent(textwrap.dedent(request["contract"]), "    ")
    names = dict(vars(module))
    exec(f"def contract({', '.join(parameters)}):\n{body}", names)
    contract: Callable[..., None] = names["contract"]
    return contract


def _call_each(module: ModuleType, request: Request) -> Table:
    """A value counts only if a second call gives it too."""
    contract = _contract_of(module, request)
    rows: Table = []
    slow_calls = 0
    for name, arguments in request["calls"]:
        source = None
        try:
            if name == request["functions"][0]:
                _call(contract, arguments, _SOLUTION_SECONDS)
            source = _source_of(_call(_function(module, name), arguments, _SOLUTION_SECONDS))
            if source != _source_of(_call(_function(module, name), arguments, _OTHERS_SECONDS)):
                source = None
        except _TooSlow:
            slow_calls += 1
            source = None
        except (Exception, SystemExit):
            source = None
        rows.append([source])
        if slow_calls > _MOST_SLOW_CALLS:
            break
    return rows


def _compare(module: ModuleType, request: Request) -> Table:
    """A call that is too slow shows nothing, since the program may be right."""
    rows: Table = []
    slow_calls = 0
    for index, ((name, arguments), expected) in enumerate(zip(request["calls"], request["values"])):
        try:
            value = _call(_function(module, name), arguments, _OTHERS_SECONDS)
            if not _is_same(value, ast.literal_eval(expected), request["ignores_order"]):
                rows.append([str(index), repr(value)[:_LONGEST_SOURCE]])
        except _TooSlow:
            slow_calls += 1
        except (Exception, SystemExit) as error:
            rows.append([str(index), f"raises {type(error).__name__}"])
        if slow_calls > 1 or len(rows) >= _MOST_DIFFERENCES:
            break
    return rows


def _is_same(value: Any, expected: Any, ignores_order: bool = False) -> bool:
    if isinstance(expected, (int, float)) and isinstance(value, (int, float)):
        if isinstance(expected, float) or isinstance(value, float):
            return math.isclose(value, expected, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    elif ignores_order and isinstance(expected, (list, tuple, set)):
        return sorted(map(repr, value)) == sorted(map(repr, expected))
    elif isinstance(expected, (list, tuple)) and isinstance(value, type(expected)):
        return len(value) == len(expected) and all(map(_is_same, value, expected))
    return bool(value == expected)
