"""Tests that are Python source, which calls the program: HumanEval, MBPP and their relatives.

judge.py        the first run, and those that confirm a pass
inside.py       the first run, in the sample's process
rehearsal.py    warms the zygote for that run
instrument.py   rewrites tests to be counted or explained
recorder.py     what the rewritten tests report to
analysis.py     what a run apart from the tests needs
obstacles.py    what such a run cannot carry
retrying.py     repeats a run apart that has failed, as an exact one
watching.py     the run that looks for a forgery
"""
