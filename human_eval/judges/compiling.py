"""Compile samples in the worker: in a fresh fork, the compiler's page faults cost more than a test.

Some texts crash or stall the compiler, so it gets only short programs and little time. If it kills
the worker all the same, the job is sent again with `compile_in_child`.
"""

from __future__ import annotations

import signal
import sys
from collections.abc import Callable
from types import CodeType
from typing import TypeVar

from .job import Outcome

T = TypeVar("T")
MAX_SOURCE = 100_000
# What compile() raises for text that is not a program. ValueError covers NULs and surrogates.
ERRORS = SyntaxError, ValueError, OverflowError, RecursionError, MemoryError


def with_cpu_limit(work: Callable[[str], T], source: str) -> T:
    if sys.platform == "win32":
        return work(source)
    signal.setitimer(signal.ITIMER_VIRTUAL, 2.0)  # its signal ends the process
    try:
        return work(source)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def to_code(source: str) -> CodeType:
    return compile(source, "<string>", "exec", dont_inherit=True)


def compiled(source: str) -> CodeType | Outcome:
    """The code, or the failure that running `source` would be."""
    try:
        return with_cpu_limit(to_code, source)
    except ERRORS as error:
        return Outcome(f"failed: {error}", "syntax", 0.0, {"error": type(error).__name__})


def lines_of(source: str) -> list[str]:
    """Split as the compiler does, which is not as `splitlines` does."""
    return source.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def runnable_part(prompt: str) -> str:
    """The longest start of `prompt` that is a program, given a body for a last bare `def`."""
    lines = lines_of(prompt)
    for end in range(len(lines), 0, -1):
        for body in ("", "\n" + " " * 16 + "pass"):
            source = "\n".join(lines[:end]) + body
            try:
                to_code(source)
            except ERRORS:
                continue
            return source
    return ""
