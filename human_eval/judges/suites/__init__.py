"""Test suites that are really run, in the open profile, with the program as the module `solution`.

judge.py          the first run, and those that confirm a pass
file.py           the file of tests that is run, and the names that it takes from the program
exits.py          where a script of tests ends itself
inside.py         loads the program and the tests, and runs a script of assertions
with_pytest.py    runs pytest functions and TestCase classes
again.py          either of those apart from the program, or with a watcher
outcomes.py       each test's outcome, and whose doing a skip was
"""
