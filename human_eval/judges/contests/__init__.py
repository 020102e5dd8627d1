"""Tests that are pairs of input and expected output, as in LiveCodeBench.

In the worker:

judge.py            compiles the program, and chooses the rules
by_leaderboard.py   runs all the tests in one process, as the leaderboard's grader does
by_contest.py       runs each test from a clean state, as a contest's judge does
series.py           spares a stateless program's quick tests a process each
stateless.py        proves that a program leaves nothing behind
problem.py          the payload, and the tests that it selects
cases.py            decodes the tests
programs.py         a Python script, a Python function, or a program that must be built
comparing.py        compares an answer with the recorded one, under a row's rules
checking.py         asks a row's checker instead
answers.py          the leaderboard's own comparison, and its error codes

In the sample's process:

leaderboard.py      the leaderboard's grader
inside.py           calls a function on a test
stdin.py            runs a program on a test's standard input
testing.py          what those two share: one test, or a series
checker_script.py   runs a checker that is written in Python, in a process of its own
"""
