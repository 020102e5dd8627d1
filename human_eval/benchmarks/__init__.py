"""What a task is: the shape of its row, its data set, its prompts, and the judge that it needs.

  families.py   the table, with a line for each family's module; `recognise(row)`
  family.py     `Family` and `Published`, the records that such a module fills in
  task.py       `Task`, which each family subclasses, and `Benchmark`, a set of tasks
  loading.py    from the settings to a `Benchmark`
  names.py      the names that a user may give as `benchmark`
  rows.py       problems that are given as single rows

cells.py, discovery.py, examples.py, functions.py, limits.py, prompts.py, rules.py and shapes.py are
shared by several families. Every other module or package is a family's, and holds all that is known
of its benchmarks: facts at the top, then its `Task`, and `FAMILY` at the end.
"""

from .families import FAMILIES, NAMES, TEST_KEYS, recognise, task_of
from .loading import load
from .names import check_name, each_named
from .rows import TaskCache, extract_code

__all__ = [
    "FAMILIES",
    "NAMES",
    "TEST_KEYS",
    "TaskCache",
    "check_name",
    "each_named",
    "extract_code",
    "load",
    "recognise",
    "task_of",
]
