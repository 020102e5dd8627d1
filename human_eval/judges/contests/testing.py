"""In the sample's process: run one test, or a series of a stateless program's, and report."""

from __future__ import annotations

import sys
from _io import BufferedReader, BytesIO, TextIOWrapper
from os import _exit
from sys import setrecursionlimit  # the real one, which `stdin.py` replaces
from time import process_time

from ...sandbox import REAL_BUILTINS
from ...sandbox.inside import script
from ..inside import failure, finish, lines_in, load, watch_loops

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Union

    from ...sandbox.inside.channel import Channel
    from ..judge import Report

    Test = Callable[[CodeType, str], Report]  # runs the program, given any arguments as JSON
    # The arguments of the run's one test; or for each test of a series, its stdin and arguments.
    Inputs = Union[str, list[tuple[bytes, str]]]

SERIES_SECONDS = 0.04  # of CPU time, after which a series begins no further test
_MOST_PRINTED = 1 << 20  # bytes, by a whole series


def is_series(inputs: Inputs) -> bool:
    return isinstance(inputs, list)


def run_tests(
    channel: Channel, test: Test, source: str, program: CodeType | str, inputs: Inputs
) -> None:
    """`source` is only for proving that a loop is endless."""
    channel.start()
    if isinstance(inputs, list):
        _run_series(channel, test, load(program), inputs)
    else:
        _run_one(channel, test, source, program, inputs)


def _run_one(
    channel: Channel, test: Test, source: str, program: CodeType | str, arguments: str
) -> None:
    try:
        code = load(program)
        if source:
            watch_loops(channel, source, code)
        script.open_streams()
        report = test(code, arguments)
    except BaseException as error:
        finish(channel, *_located_failure(error))
        _exit(1)
    finish(channel, *report)


def _run_series(
    channel: Channel, test: Test, code: CodeType, series: list[tuple[bytes, str]]
) -> None:
    """The run's report has the report, stdout and stderr of each test that ran."""
    recursion_limit = sys.getrecursionlimit()
    stop_at = process_time() + SERIES_SECONDS
    results = []
    printed = 0
    for stdin, arguments in series:
        stdout = BytesIO()
        stderr = BytesIO()
        sys.stdin = TextIOWrapper(BufferedReader(BytesIO(stdin)))
        sys.stdout = TextIOWrapper(stdout)
        sys.stderr = TextIOWrapper(stderr, errors="backslashreplace")
        # Besides those, a stateless program can change this generator and the recursion limit.
        if random := sys.modules.get("random"):
            random.seed(0)
        try:
            report = test(code, arguments)
        except MemoryError:
            break  # the earlier tests' garbage may be to blame
        except BaseException as error:
            report = _located_failure(error)
        setrecursionlimit(recursion_limit)

        sys.stdout.flush()
        sys.stderr.flush()
        printed += stdout.tell() + stderr.tell()
        if printed > _MOST_PRINTED:
            break
        results.append((report, stdout.getvalue(), stderr.getvalue()))
        if process_time() > stop_at:
            break
    channel.finish(results)


def _located_failure(error: BaseException) -> Report:
    """`failure`, with the lines of the program that the exception passed through."""
    result, kind, details = failure(error)
    return result, kind, {**details, "lines": lines_in(error)}
