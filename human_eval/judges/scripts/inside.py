"""Run main.py as `python main.py` or `pytest main.py` would."""

from __future__ import annotations

import os
import sys

from ...sandbox import REAL_BUILTINS
from ...sandbox.inside import script
from ...sandbox.inside.channel import Channel
from ..inside import watch_loops

__builtins__ = REAL_BUILTINS
FILE = "main.py"
# Without the last option, pytest-asyncio warns even a program that does not use it.
_PYTEST = """import pytest
options = ["-c", %r, "--rootdir=.", "--confcutdir=."]
exit(int(pytest.main([*options, "-o", "asyncio_default_fixture_loop_scope=function", %r])))"""


def _limit_memory(memory: int) -> None:
    """As SandboxFusion does, which gives deep recursion a stack of that size."""
    if sys.platform != "win32":
        import resource

        for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA, resource.RLIMIT_STACK):
            _, hard = resource.getrlimit(kind)
            is_unlimited = hard < 0
            soft = memory if is_unlimited else min(memory, hard)
            resource.setrlimit(kind, (soft, hard))


def run(channel: Channel) -> None:
    source, is_pytest, memory = channel.receive()
    status = 0
    path = os.path.abspath(FILE)
    sys.path.insert(0, os.getcwd())
    channel.start()
    try:
        if memory:
            _limit_memory(memory)
        if is_pytest:
            source = _PYTEST % (os.devnull, FILE)
            path = "<pytest>"
        code = compile(source, path, "exec", dont_inherit=True)
        if "while" in source:
            watch_loops(channel, source, code)
        script.open_streams()
        script.execute(code, script.new_module(os.path.abspath(FILE)))
    except SystemExit as leaving:
        status = script.exit_status(leaving)
    except BaseException as error:
        status = 1
        # The traceback starts at the program, without our own frames.
        trace = error.__traceback__
        while trace and trace.tb_frame.f_code.co_filename != path:
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
    script.shut_down()
    channel.finish(True)
    os._exit(status & 0xFF)  # an exit status has one byte
