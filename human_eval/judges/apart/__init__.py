"""Run a program and its Python tests in separate processes.

This happens only after the program has passed beside the tests, so the one question is whether it
really gave those answers. The program never sees the tests, and never decides a comparison.

Each module imports only those that are listed after it. The two processes start in:

  program.py      the program's process
  tests.py        the tests' process

Only the tests' process uses:

  tests_side.py   its end of the connection, which trusts nothing that it receives
  comparing.py    what an operator on a proxy means there
  exports.py      which of the tests' objects the program gets, and what it may do with them
  doubts.py       the reasons why a failure here may not be the program's fault
  originals.py    the files that the tests read, which the program cannot change

Both use:

  connection.py   requests and replies between the two processes
  graph.py        data is copied, and the copies are kept equal while both sides hold them
  identity.py     numbers and texts that cross as objects, in an exact run
  copying.py      how each type of data is taken apart and rebuilt
  attributes.py   reads and sets a copy's attributes without running its class's code
  proxies.py      anything else stays where it is, and the other side gets a proxy

`python_tests/analysis.py` works out, in the worker, what the tests need.
"""
