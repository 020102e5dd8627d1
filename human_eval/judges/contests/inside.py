"""Call a contest function on one test as a contest judge does. The expected output is not here."""

import json
import sys
from os import _exit
from typing import Any

from ...sandbox import REAL_BUILTINS, limits
from ...sandbox.inside import script
from ...sandbox.inside.channel import Channel
from ...sandbox.values import encode
from ..inside import TOO_LARGE_A_VALUE, failure, finish, load, watch_loops
from . import leaderboard

__builtins__ = REAL_BUILTINS

prepare = leaderboard.prepare


def run(channel: Channel) -> None:
    source, program, name, given, has_arguments = channel.receive()
    module = leaderboard.module  # LeetCode binds the common names for its programs
    given_name = vars(module).get(name)  # such as `add`, from operator
    details: dict[str, object] = {}
    try:
        channel.start()
        code = load(program)
        watch_loops(channel, source, code)
        script.execute(code, module)
        owner = module.Solution() if hasattr(module, "Solution") else module
        if given_name is not None and getattr(owner, name) is given_name:
            raise NameError(f"the program does not define {name}")
        arguments = map(json.loads, given.split("\n"))
        if has_arguments:
            arguments = json.loads(given, object_hook=_with_integer_keys)
        details["value"] = _plain(getattr(owner, name)(*arguments), bool(has_arguments))
        if len(encode(details)) > limits.REPORT_BYTES - 1000:
            return finish(channel, TOO_LARGE_A_VALUE, "limit", {})
    except BaseException as error:
        finish(channel, *failure(error))
        _exit(1)
    finish(channel, "passed", "passed", details)


def _with_integer_keys(given: dict[str, Any]) -> dict[Any, Any]:
    """As they were before JSON made text of them."""
    is_numbered = all(key.removeprefix("-").isdecimal() and str(int(key)) == key for key in given)
    return {int(key): item for key, item in given.items()} if is_numbered else given


def _plain(value: Any, has_integer_keys: bool) -> object:
    """`value` as JSON would hold it. Anything else becomes bytes, which equal no answer."""
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, (numpy.ndarray, numpy.generic)):
        value = value.tolist()
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, (list, tuple)):
        return [_plain(item, has_integer_keys) for item in value]
    kinds = (str, int) if has_integer_keys else (str,)
    if isinstance(value, dict) and all(type(key) in kinds for key in value):
        return {str(key): _plain(item, has_integer_keys) for key, item in value.items()}
    for base, convert in ((int, int.__int__), (float, float.__float__), (str, str.__str__)):
        if isinstance(value, base):
            return convert(value)  # type: ignore[arg-type]
    return f"<{type(value).__name__} object>".encode()
