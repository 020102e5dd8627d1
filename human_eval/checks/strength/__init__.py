"""How strong a set's tests are: which wrong programs pass them. docs/strength.md has the rules.

survey.py      tries every task, and makes the document that is reported
trial.py       one task: its cheap answers, its mutants and the user's samples
subject.py     what a trial needs from a task. `functions.py` and `contests.py` give it
mutants.py     small changes to a solution
nearby.py      inputs near the tests' own
keywords.py    the texts that a solution compares with, which such inputs may be
doubts.py      whether such an input may break the task's conditions
"""
