"""The rows of training sets: APPS, TACO, CodeContests, DeepCoder, AceCode and their like.

task.py         the task, in Python or in another language
columns.py      finds the columns of tests, and refuses any that would not run
sources.py      makes another family's task, if those tests are Python source
cases.py        reads a row's inputs and outputs, in each set's shape
solutions.py    finds a row's own solution
checker.py      reads a row's checker
statements.py   the rules that a statement gives in words
rules.py        gathers those rules, and the columns that set others
"""

from ..family import Family
from .columns import TEST_COLUMNS
from .task import CasesTask

FAMILY = Family(CasesTask, keys=(*TEST_COLUMNS, "public_tests", "private_tests"))
