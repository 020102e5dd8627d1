"""Test suites that are really run, in the open profile, with the program as the module `solution`.

judge.py          the runs, and the strict judge's second one
inside.py         a script of assertions, and what all the runners share
with_pytest.py    pytest functions and TestCase classes
apart.py          either of those in a process of its own, for the strict judge
bigcodebench.py   BigCodeBench's own way of running its one TestCase class
"""
