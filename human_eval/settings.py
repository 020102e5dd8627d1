"""The settings that the commands and the library share: each one's type, default and help.

To add a setting, add its field here, its line in `keywords.py`, and its row in docs/commands.md.
The verbs that take its group then take it as a flag.
"""

from __future__ import annotations

import dataclasses
import datetime
import math
import numbers
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from .core.errors import UsageError
from .inputs.in_memory import as_file

# The `Backend` for each value of `backend`, as module:class in that package.
BACKENDS = {"local": "local:LocalBackend", "ray": "ray:RayBackend", "boxer": "boxer:BoxerBackend"}
DEFAULT_K = 1, 10, 100
JUDGE_NAMES = "official", "strict"
SWITCH_VALUES = {"true": True, "false": False, "1": True, "0": False}
Keywords = Mapping[str, Any]  # settings by name, as a caller gave them
T = TypeVar("T")

_DIFFICULTIES = "easy", "medium", "hard"
_ISOLATION_LEVELS = "auto", "kernel", "guard"
_KIB = 1024
_MIB = 1024 * _KIB
_GIB = 1024 * _MIB
_TIB = 1024 * _GIB
_BYTES_IN_UNIT = {"": 1, "k": _KIB, "m": _MIB, "g": _GIB, "t": _TIB}


class Description(NamedTuple):
    """What `--help` and docs/commands.md say of a setting."""

    help: str
    placeholder: str  # stands for the value, as in --copy=PATH; empty for a switch
    default_text: str  # the default in words, where its value would not tell
    repeats: bool  # whether a second flag adds to the first


def setting(
    default: T, help: str, placeholder: str = "", *, default_text: str = "", repeats: bool = False
) -> T:
    """A dataclass's field that carries its `Description`."""
    description = Description(help, placeholder, default_text, repeats)
    return dataclasses.field(default=default, metadata={"description": description})


@dataclass
class TaskSettings:
    """Which tasks."""

    benchmark: str | None = setting(
        None,
        "One of {benchmarks}. run accepts several, separated by commas.",  # the command fills it in
        "NAME",
        default_text="humaneval",
    )
    problem_file: str | None = setting(
        None,
        "Read the problems from this file, as --benchmark or else as its shape tells.",
        "FILE",
        default_text="the benchmark's own",
    )
    release: str | None = setting(
        None, "LiveCodeBench files to use: release_vN, vN or vA_vB.", "NAME", default_text="all"
    )
    start_date: str | None = setting(
        None, "Keep LiveCodeBench problems from this day on.", "YYYY-MM-DD"
    )
    end_date: str | None = setting(
        None, "Keep LiveCodeBench problems up to the start of this day.", "YYYY-MM-DD"
    )
    difficulty: tuple[str, ...] = setting(
        (),
        "Keep LiveCodeBench problems of levels easy, medium or hard.",
        "LIST",
        default_text="all",
    )

    def __post_init__(self) -> None:
        if self.benchmark is not None:
            self.benchmark = str(self.benchmark).strip().lower()
        if self.problem_file is not None:
            self.problem_file = os.fspath(as_file(self.problem_file))
        self.start_date = _date("start_date", self.start_date)
        self.end_date = _date("end_date", self.end_date)
        levels = several(self.difficulty, ",")
        known_levels = {choice("difficulty", level, _DIFFICULTIES) for level in levels}
        self.difficulty = tuple(sorted(known_levels))


@dataclass
class JudgingSettings:
    """How a sample is judged."""

    timeout: float | str | None = setting(
        None,
        "A sample's time limit, or auto to scale it from each task's reference solution. "
        "0 means one second.",
        "SECONDS",
        default_text="3 for HumanEval; each benchmark has its own",
    )
    total_timeout: float | None = setting(
        None,
        "A time limit for all of a sample's tests together, where each has a limit of its own.",
        "SECONDS",
    )
    judge: str = setting(
        "official",
        "official gives the benchmark's own verdicts, less any pass that was forged. strict also "
        "refuses what it cannot confirm, and drops a leaderboard's quirks.",
        "NAME",
    )
    extract: bool = setting(False, "Take the code out of chat replies, fences and prose first.")
    dedupe: bool = setting(True, "Run identical samples of a task once. --dedupe=False runs each.")
    memory_limit: int = setting(
        4 * _GIB, "The memory that a sample may use.", "SIZE", default_text="4GiB"
    )
    allow_processes: bool = setting(
        False, "Lift the guard, and let samples start processes and programs, all confined."
    )

    def __post_init__(self) -> None:
        if self.timeout not in (None, "auto"):
            self.timeout = timeout_seconds(self.timeout, 1e-6, "seconds above 0, or auto")
        if self.total_timeout is not None:
            wanted = "seconds above 0"
            self.total_timeout = number("total_timeout", self.total_timeout, 1e-6, 1e6, wanted)
        self.judge = choice("judge", self.judge, JUDGE_NAMES)
        self.extract = switch("extract", self.extract)
        self.dedupe = switch("dedupe", self.dedupe)
        self.allow_processes = switch("allow_processes", self.allow_processes)
        self.memory_limit = _size(self.memory_limit)


@dataclass
class HostSettings:
    """Where samples run."""

    n_workers: int | None = setting(
        None,
        "How many samples are judged at once; with Ray, on each node.",
        "N",
        default_text="the usable cores, and at least 4",
    )
    isolation: str = setting(
        "auto",
        "auto uses the confinement that the host offers, kernel insists on all of it, and "
        "guard is the reference's level.",
        "LEVEL",
    )
    allow_read: tuple[str, ...] = setting(
        (), "Let samples read this file or folder. It may be repeated.", "PATH", repeats=True
    )
    backend: str = setting("local", "Where samples run: local, ray or boxer.", "NAME")
    ray_address: str | None = setting(
        None, "The Ray cluster.", "ADDRESS", default_text="a running one, or else a new local one"
    )
    boxer_url: str = setting("http://localhost:8080", "The Boxer server.", "URL")
    boxer_image: str = setting(
        "python:3.12-slim", "The container image that Boxer runs samples in.", "IMAGE"
    )
    copy: tuple[str, ...] = setting(
        (),
        "Put a copy of this file or folder in each sample's folder. It may be repeated.",
        "PATH",
        repeats=True,
    )
    python: str | None = setting(
        None,
        "Run samples with this Python and its packages.",
        "PATH",
        default_text="the one that runs the command",
    )

    def __post_init__(self) -> None:
        if self.n_workers is not None:
            self.n_workers = whole("n_workers", self.n_workers)
        self.isolation = choice("isolation", self.isolation, _ISOLATION_LEVELS)
        self.backend = choice("backend", self.backend, tuple(BACKENDS))
        readable = _existing_paths("allow_read", self.allow_read)
        self.allow_read = tuple(os.path.realpath(path) for path in readable)
        self.copy = _existing_paths("copy", self.copy)
        if len({os.path.basename(path) for path in self.copy}) < len(self.copy):
            raise _wrong_value("copy", self.copy, "paths with different names")
        if self.python is not None:
            self.python = _python_program(os.path.expanduser(self.python))
        self._require_backend("ray", "ray_address")
        self._require_backend("boxer", "boxer_url")
        self._require_backend("boxer", "boxer_image")

    def _require_backend(self, backend: str, name: str) -> None:
        is_default = getattr(self, name) == getattr(HostSettings, name)
        if not is_default and self.backend != backend:
            raise UsageError(f'`{name}` has no effect without `backend="{backend}"`')


GROUPS = TaskSettings, JudgingSettings, HostSettings


class Settings(NamedTuple):
    tasks: TaskSettings
    judging: JudgingSettings
    host: HostSettings

    @classmethod
    def of(cls, keywords: Keywords, also: Iterable[str] = ()) -> Settings:
        """Raises UsageError for a wrong value, or for a name that is not a setting or in `also`."""
        check_names(keywords, [*names_of(*GROUPS), *also])
        return cls(
            tasks=group_of(TaskSettings, keywords),
            judging=group_of(JudgingSettings, keywords),
            host=group_of(HostSettings, keywords),
        )

    def keywords(self) -> dict[str, Any]:
        return {**vars(self.tasks), **vars(self.judging), **vars(self.host)}


def names_of(*groups: type) -> list[str]:
    return [field.name for group in groups for field in dataclasses.fields(group)]


def group_of(group: type[T], keywords: Keywords) -> T:
    """The dataclass `group`, made from those of `keywords` that are its fields."""
    return group(**{name: keywords[name] for name in names_of(group) if name in keywords})


def check_names(names: Iterable[str], known: list[str], prefix: str = "") -> None:
    """Raises UsageError for the first unknown name, and suggests the nearest known one."""
    for name in names:
        if name in known:
            continue
        import difflib  # late: a run with no mistake does without it

        hint = "--help lists this command's." if prefix else "docs/commands.md lists them."
        if nearest := difflib.get_close_matches(name, known, n=1):
            hint = f"Did you mean `{nearest[0]}`?"
        raise UsageError(f"there is no setting {prefix}{name}. {hint}")


# Each function below reads a setting's value, which may be a command line's text, and raises
# UsageError if the value will not do.


def choice(name: str, value: object, options: tuple[str, ...]) -> str:
    option = str(value).strip().lower()
    if option not in options:
        raise _wrong_value(name, value, f"one of {', '.join(options)}")
    return option


def switch(name: str, value: object) -> bool:
    text = str(value).lower()
    if text not in SWITCH_VALUES:
        raise _wrong_value(name, value, "True or False")
    return SWITCH_VALUES[text]


def number(name: str, value: object, least: float, most: float, wanted: str) -> float:
    parsed = _float_or_nan(value)
    if not least <= parsed <= most:
        raise _wrong_value(name, value, wanted)
    return parsed


def whole(name: str, value: object, least: int = 1) -> int:
    match = re.fullmatch(r"(?P<digits>\d{1,18})(\.0)?", str(value).strip())
    if not match or int(match["digits"]) < least:
        raise _wrong_value(name, value, f"a whole number, {least} or more")
    return int(match["digits"])


def k_values(value: Any) -> list[int]:
    """The distinct values in 5, [1, 5], "1,5" or "[1, 5]"."""
    parts = value
    if isinstance(value, (str, numbers.Number)):
        parts = re.findall(r"[^\s,\"'\[\]()]+", str(value))
        if not parts:
            raise _wrong_value("k", value, "a whole number, 1 or more")
    return list(dict.fromkeys(whole("k", part) for part in parts))


def several(value: Any, separator: str) -> list[Any]:
    """The items of a collection, or the parts of a text between separators."""
    if isinstance(value, (str, os.PathLike)):
        return [part for part in os.fsdecode(value).split(separator) if part]
    return list(value or ())


def timeout_seconds(value: object, least: float, wanted: str) -> float:
    if _float_or_nan(value) == 0:
        return 1.0  # the reference then sets no alarm, and kills the sample after one second
    return number("timeout", value, least, 1e6, wanted)


def _float_or_nan(value: Any) -> float:
    if isinstance(value, bool):
        return math.nan
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def _existing_paths(name: str, value: object) -> tuple[str, ...]:
    paths = [os.path.abspath(os.path.expanduser(path)) for path in several(value, os.pathsep)]
    for path in paths:
        if not os.path.exists(path):
            raise _wrong_value(name, path, "a path that exists")
    return tuple(paths)


def _python_program(path: str) -> str:
    """Links are not followed, since the real path would lie outside the virtual environment."""
    in_posix_environment = os.path.join(path, "bin", "python")
    in_windows_environment = os.path.join(path, "Scripts", "python")
    for candidate in (path, in_posix_environment, in_windows_environment):
        if program := shutil.which(candidate):
            return os.path.abspath(program)
    raise _wrong_value("python", path, "a Python program, or its environment's folder")


def _date(name: str, value: object) -> str | None:
    if value is None:
        return None
    try:
        return datetime.date.fromisoformat(str(value)).isoformat()
    except ValueError:
        raise _wrong_value(name, value, "a date as YYYY-MM-DD") from None


def _size(value: object) -> int:
    pattern = r"(?P<count>\d{1,18}(\.\d+)?) ?(?P<unit>[kmgt]?)i?b?"
    if match := re.fullmatch(pattern, str(value).lower()):
        size = int(float(match["count"]) * _BYTES_IN_UNIT[match["unit"]])
        if 64 * _MIB <= size <= 1024 * _TIB:
            return size
    raise _wrong_value("memory_limit", value, "a size of 64MiB or more, such as 512MiB or 4GiB")


def _wrong_value(name: str, value: object, wanted: str) -> UsageError:
    return UsageError(f"`{name}` must be {wanted}, not {value!r}")
