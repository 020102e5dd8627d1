"""From a command line to the arguments of a verb's function.

Fire parses the line, as it does in the reference. The code here adds what Fire lacks:

- A misspelt flag or a spare word is refused before any work. Fire would notice it afterwards.
- A switch may come before a positional argument, which Fire would take for the switch's value.
- A flag such as --copy may be repeated. Fire would keep only the last.
- Text stays text. Fire would make a number of a file named 1e3, and a tuple of "a, b".
"""

from __future__ import annotations

import functools
import itertools
import os
import re
from collections.abc import Sequence
from inspect import Parameter, Signature
from typing import NamedTuple

import fire  # type: ignore[import-untyped]
from fire.decorators import SetParseFn  # type: ignore[import-untyped]
from fire.parser import DefaultParseValue, SeparateFlagArgs  # type: ignore[import-untyped]

from ..core.errors import UsageError, note
from ..settings import SWITCH_VALUES, check_names, switch
from .command import Command

# Scripts written for the reference rely on how Fire reads the values of these arguments.
_REFERENCE_PATHS = "sample_file", "problem_file"
_REFERENCE_NUMBERS = "n_workers", "timeout"
_QUOTES = "'", '"'


class Arguments(NamedTuple):
    variadic: list[str]  # the words for a parameter such as *runs
    keywords: dict[str, str | bool]  # all else that was given, by name or by position


def parse(command: Command, words: Sequence[str]) -> Arguments:
    """Raises UsageError if `words` do not fit the command."""
    words = _without_separators(words)
    words = _with_flags_spelled_out(command, words)
    _refuse_k_with_spaces(words)
    _note_overridden_problems(words)
    arguments = _parse_with_fire(command, [*words, *_joined_repeats(command, words)])
    for name in command.required:
        if name not in arguments.keywords:
            raise UsageError(f"{name.upper()} is missing")
    if arguments.variadic and not command.variadic:
        raise UsageError(f"{arguments.variadic[0]!r} is one argument too many")
    return arguments


def without_switches(words: Sequence[str], *names: str) -> list[str]:
    """The command line without these switches, in whichever way they were written."""
    kept = []
    follows_one = False
    for word in _without_separators(words):
        name = word.lstrip("-").partition("=")[0]
        is_one = _is_flag(word) and name.removeprefix("no") in names
        is_its_value = follows_one and word.lower() in SWITCH_VALUES
        if not is_one and not is_its_value:
            kept.append(word)
        follows_one = is_one and "=" not in word
    return kept


def _parse_with_fire(command: Command, words: list[str]) -> Arguments:
    """Have Fire call a stand-in for the verb's function, which only keeps what it is given."""
    positional = [*command.required, *command.optional]
    arguments = Arguments(variadic=[], keywords={})

    def stand_in(*values: str, **flags: str | bool) -> None:
        by_name = {**dict(zip(positional, values)), **flags}
        for name, value in by_name.items():
            if value is not None:
                arguments.keywords[name] = value
        arguments.variadic.extend(values[len(positional) :])

    # With this signature any line fits, so that the complaints are ours and not Fire's.
    parameters = [
        *(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None) for name in positional),
        Parameter("variadic", Parameter.VAR_POSITIONAL),
        Parameter("flags", Parameter.VAR_KEYWORD),
    ]
    stand_in.__signature__ = Signature(parameters)  # type: ignore[attr-defined]

    SetParseFn(str)(stand_in)
    SetParseFn(_unquoted, *_REFERENCE_PATHS)(stand_in)
    SetParseFn(_number_or_none, *_REFERENCE_NUMBERS)(stand_in)
    for flag in command.flags.values():
        if flag.is_switch:
            SetParseFn(functools.partial(switch, flag.name), flag.name)(stand_in)

    fire.Fire(stand_in, command=words, name="human-eval")
    return arguments


def _literal(text: str) -> object:
    """The value that Fire makes of `text`, or the text itself where Fire would crash."""
    try:
        return DefaultParseValue(text)
    except (TypeError, MemoryError, RecursionError):
        return text


def _unquoted(text: str) -> str:
    """Take off the quotes that a caller without a shell leaves around a path."""
    if text.startswith(_QUOTES):
        value = _literal(text)
        if isinstance(value, str):
            return value
    return text


def _number_or_none(text: str) -> str | None:
    """Any of Python's ways to write a number becomes the plain one. None asks for the default."""
    value = _literal(text)
    if value is None:
        return None
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, (int, float)):
        return str(value)
    return text


def _without_separators(words: Sequence[str]) -> list[str]:
    """Drop Fire's separators, - and --, from the end of the line, where they change nothing."""
    words, flags_for_fire = SeparateFlagArgs(list(words))
    if len(words) > 1 and words[-1] == "-":
        words = words[:-1]
    # Fire ignores what it does not know after --, and that may be a flag which changes the score.
    if "--" in words or set(flags_for_fire) - {"--verbose", "-v"}:
        raise UsageError("-- is not understood here. For standard input, give /dev/stdin")
    if "-" in words:
        raise UsageError("- is not understood here. For standard input, give /dev/stdin")
    return list(words)


def _is_flag(word: str) -> bool:
    """Fire's rule, by which a negative number is a value."""
    return re.match("--|-[a-zA-Z]", word) is not None


def _with_flags_spelled_out(command: Command, words: list[str]) -> list[str]:
    spelled_out = []
    for word, next_word in itertools.zip_longest(words, words[1:], fillvalue=""):
        if _is_flag(word):
            spelled_out.append(_spelled_out(command, word, next_word))
        else:
            spelled_out.append(word)
    return spelled_out


def _spelled_out(command: Command, word: str, next_word: str) -> str:
    """The flag as --full_name=value, or as --full_name if its value is `next_word`."""
    switches = [flag.name for flag in command.flags.values() if flag.is_switch]
    name, equals, value = word.lstrip("-").partition("=")
    name = command.letters.get(name, name).replace("-", "_")
    if name.startswith("no") and name.removeprefix("no") in switches:
        return f"--{name.removeprefix('no')}=False"
    check_names([name], [*command.required, *command.flags], prefix="--")

    if value:
        return f"--{name}={value}"
    if not equals:
        if name in switches and not _is_a_switchs_value(command, next_word):
            return f"--{name}=True"
        if next_word and not _is_flag(next_word):
            return f"--{name}"
        if name in _REFERENCE_NUMBERS:
            note(f"--{name} has no value, so it is 1, as in the reference")
            return f"--{name}=1"
    raise UsageError(f"--{name} needs a value")


def _is_a_switchs_value(command: Command, word: str) -> bool:
    """Whether a switch takes the word after it. 0 and 1 may instead name a task or a run."""
    if word not in ("0", "1"):
        return word.lower() in SWITCH_VALUES
    if "task_id" in command.required:
        return False
    takes_only_runs = (command.required or command.variadic) and not command.optional
    return not (takes_only_runs and os.path.exists(word))


def _values_of(name: str, words: list[str]) -> dict[int, str]:
    """Each value of a spelled-out flag, by the position of the word that holds the value."""
    values = {}
    for position, word in enumerate(words):
        if word == f"--{name}":
            values[position + 1] = words[position + 1]
        elif word.startswith(f"--{name}="):
            values[position] = word.removeprefix(f"--{name}=")
    return values


def _joined_repeats(command: Command, words: list[str]) -> list[str]:
    """For each flag that may be repeated, a last flag that holds all of its values."""
    joined = []
    for flag in command.flags.values():
        values = _values_of(flag.name, words).values()
        if flag.repeats and values:
            joined.append(f"--{flag.name}={os.pathsep.join(values)}")
    return joined


def _note_overridden_problems(words: list[str]) -> None:
    for name in ("problem_file", "benchmark"):
        values = list(_values_of(name, words).values())
        for earlier, later in zip(values, values[1:]):
            if earlier != later:
                note(f"only the last --{name} counts, so {earlier} is not used. Run each by itself")


def _refuse_k_with_spaces(words: list[str]) -> None:
    """In `--k 1 10 100`, Fire would take 10 for N_WORKERS and 100 for TIMEOUT."""
    for position, value in _values_of("k", words).items():
        later_words = words[position + 1 :]
        if later_words and later_words[0].isdigit() and not value.startswith(_QUOTES):
            raise UsageError("--k takes one list, as in --k=1,10,100")
