"""The table of families, and what can be looked up in it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..core import integers
from ..core.errors import InputError, first_few
from ..core.tables import resolve
from . import rules
from .family import Family, Group, Published
from .shapes import first_text
from .task import Task

# A module of this package for each family. A row belongs to the first family that claims it.
MODULES = [
    "plain",
    "evalplus",
    "bigcodebench",
    "infilling",
    "multipl_e",
    "humaneval_x",
    "mbpp",
    "leetcode",
    "suites",
    "humaneval",
    "livecodebench",
    "training",
    "cruxeval",
]
DEFAULT = "humaneval"
TEST_KEYS = "'test', 'test_list', 'tests' or another known key"

FAMILIES: list[Family] = [resolve("benchmarks", f"{module}:FAMILY") for module in MODULES]
SETS: dict[str, Published] = {
    published.name: published for family in FAMILIES for published in family.sets
}
GROUPS: dict[str, Group] = {group.name: group for family in FAMILIES for group in family.groups}
NAMES = tuple(sorted(name for name, published in SETS.items() if not published.converts))


def recognise(row: Mapping[str, Any]) -> Family | None:
    for family in FAMILIES:
        if not row.keys().isdisjoint(family.keys) and family.claims(row):
            return family
    return None


def task_of(row: Mapping[str, Any], name: str | None = None) -> Task:
    """The task that a row of any benchmark describes. Raises InputError.

    `name` is the set that the user chose, if any.
    """
    family = recognise(row)
    if family is None:
        raise InputError(
            f"the problem has no tests under {TEST_KEYS}. "
            f"Its keys are: {first_few(list(row), 8)}. See docs/problems.md"
        )
    with integers.of_any_length():
        task = family.task.of_set(row, name)
        rules.apply(row, task)
    task.contract = first_text(row, "contract") or ""
    return task


def family_of_set(name: str | None) -> Family | None:
    for family in FAMILIES:
        if any(published.name == name for published in family.sets):
            return family
    return None


def set_of_a_run(name: str, sha256: str | None) -> Published | None:
    """The published set that a stored run names, which may be a conversion of that set."""
    for published in SETS.values():
        if published.converts == name and published.source and published.source.sha256 == sha256:
            return published
    return SETS.get(name)


def shares_its_file(name: str) -> bool:
    """Whether the set's file, by itself, would be taken for another set or for none."""
    published = SETS.get(name)
    if published is None or published.source is None:
        return False
    return sum(other.source == published.source for other in SETS.values()) > 1
