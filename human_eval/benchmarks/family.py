"""What a family's module tells the rest of the package: its rows, and its published sets."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ..inputs.datasets import Source
from ..settings import TaskSettings
from .task import Benchmark, Task


class Published(NamedTuple):
    """All that is known of a published set, beyond its rows."""

    name: str
    source: Source | None = None  # None if its family has a `load` of its own
    size: int | None = None  # the number of its tasks
    split: Iterable[object] | None = None  # the ids that its name stands for, if not all the file's
    timeout: float | None = None  # in place of its tasks' own
    faults: Mapping[str, str] = {}  # by id, what is wrong with a task
    remarks: Mapping[str, str] = {}  # faults that only a report names
    caveat: str | None = None  # for a finding, whenever the set is used
    # The set of which this is a conversion with other verdicts. Such a file is only ever chosen as
    # `problem_file`. Runs of earlier releases are stored under that other set's name.
    converts: str | None = None


class Group(NamedTuple):
    """A name that stands for several sets. A table gives their mean under it."""

    name: str
    members: tuple[str, ...]
    footnote: str


class Family(NamedTuple):
    """Benchmarks whose rows have one shape. A family's module has one, as `FAMILY`."""

    task: type[Task]
    keys: tuple[str, ...]  # under which a row may hold its tests
    # Whether a row that has one of those keys is this family's. By default, it is.
    claims: Callable[[Mapping[str, Any]], bool] = lambda row: True
    sets: tuple[Published, ...] = ()
    groups: tuple[Group, ...] = ()
    # For sets that are not one file of rows. It gets the `problem_file`, and applies the filters.
    load: Callable[[TaskSettings, str | None], Benchmark] | None = None
    hidden_keys: tuple[str, ...] = ()  # that a row needs, but not to have a reply's code extracted
    # For sets that share their rows: which one a record of a log is from, if that can be told. It
    # gets the row, the prompts, and the programs that ran.
    set_in_a_log: Callable[[Mapping[str, Any], str, list[str]], str | None] | None = None
