"""From a command line to a call, and from its ending to an exit status."""

from __future__ import annotations

import gc
import inspect
import logging
import os
import re
import signal
import sys
import textwrap
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import fire

from ..errors import HarnessError, InputError, UsageError, printable
from ..settings import Keywords, check_names, switch
from . import flags


class Command(NamedTuple):
    run: Callable[..., Any]  # gets each value as it was typed; returns an exit status or None
    about: str  # its module's docstring
    required: list[str]  # a last name that ends in "..." takes a list
    flags: list[str]
    by_position: int = 0  # how many of the first flags may be given without their names
    letters: str = ""  # arguments that their first letter may stand for, in order
    resumes: bool = False


def usage(command: Command, program: str) -> str:
    optional = [f"[{name.upper()}]" for name in command.flags[: command.by_position]]
    line = " ".join([program, *map(str.upper, command.required), *optional, "[flags]"])
    parts = [f"usage: {line}\n", textwrap.fill(command.about or "", 80), "\nflags:"]
    for at, name in enumerate(command.flags, len(command.required)):
        flag = flags.ALL[name]
        letter = f"-{name[0]}, " if at < len(command.letters) else ""
        parts.append(f"  {letter}--{name}" + (f"={flag.value}" if flag.value else ""))
        text = f"{flag.help} Default: {flags.default_of(name)}."
        parts.append(textwrap.fill(text, 80, initial_indent=" " * 6, subsequent_indent=" " * 6))
    return "\n".join(parts)


def _unambiguous(command: Command, names: list[str], arguments: list[str]) -> list[str]:
    """Rewrite or refuse the flags that Fire would misread."""
    letters, paths, words = (
        dict(zip(command.letters, names)),
        dict[str, list[str]](),
        arguments[::-1],
    )
    rewritten = []
    while words:
        if (word := words.pop()) in ("-", "--"):  # Fire's own separators
            raise UsageError(f"{word} is not understood here. For standard input, give /dev/stdin")
        if word.startswith("-"):
            name, equals, value = word.lstrip("-").partition("=")
            name = letters.get(name, name).replace("-", "_")
            if name.startswith("no") and name[2:] in command.flags and _is_switch(name[2:]):
                name, equals, value = name[2:], "=", "False"
            check_names([name], names, prefix="--")
            # Fire would give a switch the file after it, and a flag with no value True.
            following = words[-1] if words and not words[-1].startswith("--") else ""
            if not equals and _is_switch(name) and following.lower() not in ("true", "false"):
                value = "True"
            elif not equals and following:
                value = words.pop()
            if not value:
                raise UsageError(f"--{name} needs a value")
            if name == "k" and words and words[-1].isdigit():  # it would be taken for N_WORKERS
                raise UsageError("--k takes one list, as in --k=1,10,100")
            if name in ("allow_read", "copy"):  # Fire keeps only the last of a repeated flag
                paths.setdefault(name, []).append(value)
            word = f"--{name}={os.pathsep.join(paths.get(name, [value]))}"
        rewritten.append(word)
    return rewritten


def _is_switch(name: str) -> bool:
    return name in flags.ALL and not flags.ALL[name].value


def parse(command: Command, arguments: list[str]) -> Keywords:
    required = [name for name in command.required if not name.endswith("...")]
    by_position = required + command.flags[: command.by_position]
    rest: list[str | None] = []
    given: Keywords = {}

    # Left alone, Fire would read a file named 1e3 as a number, and a,b as a tuple.
    @fire.decorators.SetParseFn(str)  # type: ignore[untyped-decorator]
    def collect(*values: str | None, **named: str) -> None:
        given.update({k: v for k, v in zip(by_position, values) if v is not None}, **named)
        rest.extend(values[len(by_position) :])

    each = inspect.Parameter
    listed = [each(name, each.POSITIONAL_OR_KEYWORD, default=None) for name in by_position]
    others = each("rest", each.VAR_POSITIONAL), each("named", each.VAR_KEYWORD)
    collect.__signature__ = inspect.Signature([*listed, *others])
    fire.Fire(collect, _unambiguous(command, required + command.flags, arguments))
    if missing := [name for name in required if name not in given]:
        raise UsageError(f"{missing[0].upper()} is missing")
    if required != command.required:
        given[command.required[-1].rstrip(".")] = rest
    elif rest:
        raise UsageError(f"{rest[0]!r} is one argument too many")
    return {name: switch(name, v) if _is_switch(name) else v for name, v in given.items()}


def as_flags(message: str) -> str:
    """The library's `name` and `name=value`, as a shell's user would write them."""

    def flag(match: re.Match[str]) -> str:
        name, value = match[1], (match[2] or "").replace('"', "").removesuffix("=True")
        return f"--{name}{value}" if name in (*flags.ALL, "sample_file") else match[0]

    return re.sub(r"`(\w+)(=[^`\s]+)?`", flag, message)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(as_flags(record.getMessage()), file=sys.stderr)


class _Terminated(KeyboardInterrupt):
    pass


def _terminate(number: int, frame: object) -> None:
    raise _Terminated


def execute(command: Command, program: str, arguments: list[str]) -> int:
    """0 for success, 1 for bad input or a fault, 2 for bad usage, 130 or 143 if interrupted."""
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, _terminate)
    gc.freeze()  # what is loaded stays, so neither a collection nor the exit need go through it
    again = " The same command goes on from here." if command.resumes else ""
    logger = logging.getLogger("human_eval")
    logger.handlers, logger.propagate = [_Notes()], False
    try:
        if {"-h", "--help"} & set(arguments):
            print(usage(command, program), flush=True)
            return 0
        return command.run(**parse(command, arguments)) or 0
    except UsageError as error:
        message, status = f"error: {error}\nSee `{program} --help`.", 2
    except InputError as error:
        message, status = f"error: {error}", 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (HarnessError, OSError) as error:
        message, status = f"error: {error}. No score is given.{again}", 1
    except KeyboardInterrupt as error:
        message, status = f"Interrupted.{again}", 143 if isinstance(error, _Terminated) else 130
    finally:
        logger.handlers, logger.propagate = [], True
    print(as_flags(printable(message)), file=sys.stderr)
    return status
