"""Run a checker that is written in Python, as a script or as a function."""

from __future__ import annotations

import sys
from os import _exit

from ...sandbox import REAL_BUILTINS
from ...sandbox.inside import script
from ..inside import text_of
from . import stdin

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...sandbox.inside.channel import Channel

# Exit statuses. What a function returns is reported with Kattis's.
KATTIS_ACCEPTS = 42
KATTIS_REJECTS = 43
FUNCTION_FAULT = 3

prepare = stdin.prepare


def run(channel: Channel) -> None:
    name, arguments, is_a_function = channel.receive()
    status = 0
    channel.start()
    try:
        stdin.lift_limits(stack=1 << 30)
        code = compile(_text_of(name), name, "exec", dont_inherit=True)
        script.open_streams()
        if is_a_function:
            module = script.new_module(name, "checker")
            script.execute(code, module, [name, *arguments])
            status = _status_for(module.check(*map(_text_of, arguments)))
        else:
            script.execute(code, script.new_module(name), [name, *arguments])
    except SystemExit as leaving:
        status = script.exit_status(leaving)
    except BaseException as error:
        status = 1
        print(f"{type(error).__name__}: {text_of(error)}", file=sys.stderr)
        channel.finish("raised")
    script.shut_down()
    _exit(status & 0xFF)


def _text_of(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()


def _status_for(returned: object) -> int:
    """A pair such as (False, "why") is true, and so are a score of 0.5 and a status of 43."""
    is_another_number = isinstance(returned, (int, float)) and returned not in (0, 1)
    if is_another_number or (isinstance(returned, (tuple, list, dict, str)) and returned):
        print(f"it returned {returned!r:.100}, and not True or False", file=sys.stderr)
        return FUNCTION_FAULT
    return KATTIS_ACCEPTS if returned else KATTIS_REJECTS
