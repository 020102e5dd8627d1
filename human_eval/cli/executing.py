"""Call a verb's function, and turn the way that it ends into a message and an exit status."""

from __future__ import annotations

import contextlib
import gc
import logging
import os
import re
import shlex
import signal
import sys
import threading
from collections.abc import Iterator, Sequence

from ..core.errors import HarnessError, InputError, UsageError, is_resumable, printable, without_key
from ..runs.manifest import without_credentials
from .command import Command
from .flags import as_flags
from .parsing import parse, without_switches

_FAILED = 1
_BAD_USAGE = 2
# As a shell reports a program that SIGINT, SIGPIPE or SIGTERM killed.
_INTERRUPTED = 130
_OUTPUT_CLOSED = 141
_TERMINATED = 143
# With Python's own 700, the jobs that are under way would be searched for cycles again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

_URL = re.compile(r"""\w+://[^\s'"]+""")
_TEXT_IN_JSON = re.compile(r'(?<=")\s*:\s*"(?:[^"\\]|\\.)*"')  # a value, with its colon


def take_over_process() -> None:
    """Make the lasting changes that suit a process which only runs one command."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.freeze()  # what is loaded stays, so neither a collection nor the exit need go through it
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def execute(command: Command, program: str, words: Sequence[str]) -> None:
    """Run `command` on the words after its name. Raises SystemExit unless the status is 0."""
    with _sigterm_as_exception(), _notes_on_stderr(command):
        status = _exit_status(command, program, words)
    if status:
        sys.exit(status)


def _exit_status(command: Command, program: str, words: Sequence[str]) -> int:
    try:
        return _call(command, program, words)
    except BrokenPipeError:
        _discard_unwritten_output()
        return _OUTPUT_CLOSED
    except (InputError, HarnessError, OSError, KeyboardInterrupt) as error:
        message, status = _ending(error, command, program)
        print(as_flags(printable(message), command.flags), file=sys.stderr)
        if is_resumable(error):
            print(f"To go on from here: {printable(_resuming(program, words))}", file=sys.stderr)
        return status


def _ending(error: BaseException, command: Command, program: str) -> tuple[str, int]:
    """The message and the exit status."""
    if isinstance(error, UsageError):
        return f"error: {error}\nSee `{program} --help`.", _BAD_USAGE
    if isinstance(error, InputError):
        return f"error: {error}", _FAILED
    how_to_resume = " The same command goes on from here." if command.resumes else ""
    if isinstance(error, _Terminated):
        return f"Interrupted.{how_to_resume}", _TERMINATED
    if isinstance(error, KeyboardInterrupt):
        return f"Interrupted.{how_to_resume}", _INTERRUPTED
    return f"error: {error}. No score is given.{how_to_resume}", _FAILED


def _resuming(program: str, words: Sequence[str]) -> str:
    """The command line with --resume in place of --overwrite, and with no secret."""
    kept = [*without_switches(words, "overwrite", "resume"), "--resume"]
    shown = [_without_secrets(word) for word in kept]
    line = f"{program} {shlex.join(shown)}"
    if shown != kept:
        line += "  # first put back what is left out, since it may be secret"
    return line


def _without_secrets(word: str) -> str:
    """A key may stand by itself, in a URL, or in JSON such as that of --extra_body."""
    word = _URL.sub(lambda url: without_credentials(url.group()), word)
    word = _TEXT_IN_JSON.sub(': "..."', word)
    return without_key(word, os.environ.get("OPENAI_API_KEY"))


def _call(command: Command, program: str, words: Sequence[str]) -> int:
    if "-h" in words or "--help" in words:
        print(command.help(program), flush=True)
        return 0
    arguments = parse(command, words)
    status = command.function(*arguments.variadic, **arguments.keywords)
    return status or 0


def _discard_unwritten_output() -> None:
    """Python would try the closed pipe again at its exit, and complain."""
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which must unwind the command just as Ctrl-C does."""


def _raise_terminated(signal_number: int, frame: object) -> None:
    raise _Terminated


@contextlib.contextmanager
def _sigterm_as_exception() -> Iterator[None]:
    """Afterwards the caller's handlers are back, that of Ctrl-C too, which `serve` replaces."""
    if threading.current_thread() is not threading.main_thread():
        yield  # only the main thread may set a handler
        return
    previous_handlers = {
        signal.SIGINT: signal.getsignal(signal.SIGINT),
        signal.SIGTERM: signal.signal(signal.SIGTERM, _raise_terminated),
    }
    try:
        yield
    finally:
        for signal_number, handler in previous_handlers.items():
            if handler is not None:  # None is a handler set from C, which Python cannot put back
                signal.signal(signal_number, handler)


class _NotePrinter(logging.Handler):
    def __init__(self, command: Command) -> None:
        super().__init__()
        self._command = command

    def emit(self, record: logging.LogRecord) -> None:
        print(as_flags(record.getMessage(), self._command.flags), file=sys.stderr)


@contextlib.contextmanager
def _notes_on_stderr(command: Command) -> Iterator[None]:
    """Send the library's notes to standard error alone, with its keywords written as flags."""
    logger = logging.getLogger("human_eval")
    previous_handlers = logger.handlers
    previously_propagated = logger.propagate
    logger.handlers = [_NotePrinter(command)]
    logger.propagate = False
    try:
        yield
    finally:
        logger.handlers = previous_handlers
        logger.propagate = previously_propagated
