"""Call a contest function on a test as a contest judge does. The expected output is not here."""

import json
import sys
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any

from ...sandbox import REAL_BUILTINS, limits
from ...sandbox.inside import script
from ...sandbox.inside.channel import Channel
from ...sandbox.values import encode
from ..inside import TOO_LARGE_A_VALUE
from . import leaderboard, stdin, testing

__builtins__ = REAL_BUILTINS
if TYPE_CHECKING:
    from ..judge import Report

_LARGEST_VALUE = limits.REPORT_BYTES - 1000  # which leaves room for the rest of the report

prepare = leaderboard.prepare


def run(channel: Channel) -> None:
    source, program, name, has_arguments, stack, inputs = channel.receive()
    common_names = vars(leaderboard.module)  # which LeetCode binds for its programs
    prebound = common_names.get(name)  # such as `add`, from operator

    def call(code: CodeType, test_input: str) -> "Report":
        module = leaderboard.module
        if testing.is_series(inputs):
            module = ModuleType(module.__name__)
            vars(module).update(common_names)
        script.execute(code, module)
        owner = module
        solution_class = getattr(module, "Solution", None)
        if solution_class and (hasattr(solution_class, name) or not _binds(code, name)):
            owner = solution_class()
        if prebound is not None and getattr(owner, name) is prebound and not _binds(code, name):
            raise NameError(f"the program does not define {name}")
        if has_arguments:
            arguments = json.loads(test_input, object_hook=_with_integer_keys)
        else:
            arguments = map(json.loads, test_input.split("\n"))
        value = getattr(owner, name)(*arguments)
        details = {"value": _plain(value, has_integer_keys=bool(has_arguments))}
        del value  # only the plain copy need count against the memory limit
        if len(encode(details)) > _LARGEST_VALUE:
            return TOO_LARGE_A_VALUE, "limit", {}
        return "passed", "passed", details

    stdin.lift_limits(stack)
    testing.run_tests(channel, call, source, program, inputs)


def _binds(code: CodeType, name: str) -> bool:
    """Whether the program's top level sets the name, as `from math import gcd` does."""
    import dis

    steps = dis.get_instructions(code)
    return any(step.opname.startswith("STORE_") and step.argval == name for step in steps)


def _with_integer_keys(mapping: dict[str, Any]) -> dict[Any, Any]:
    """As they were before JSON made text of them."""
    for key in mapping:
        if not key.removeprefix("-").isdecimal() or str(int(key)) != key:
            return mapping
    return {int(key): item for key, item in mapping.items()}


def _plain(value: Any, has_integer_keys: bool) -> object:
    """`value` as JSON would hold it. Anything else becomes bytes, which equal no answer."""
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, (numpy.ndarray, numpy.generic)):
        value = value.tolist()
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, (list, tuple)):
        return [_plain(item, has_integer_keys) for item in value]
    key_types = (str, int) if has_integer_keys else (str,)
    if isinstance(value, dict) and all(type(key) in key_types for key in value):
        return {str(key): _plain(item, has_integer_keys) for key, item in value.items()}
    # The base class's own method gives the plain value, whatever a subclass overrides.
    for base, convert in ((int, int.__int__), (float, float.__float__), (str, str.__str__)):
        if isinstance(value, base):
            return convert(value)  # type: ignore[arg-type]
    return f"<{type(value).__name__} object>".encode()
