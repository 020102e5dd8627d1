"""A contest program prints what it would print as `python main.py`."""

import sys

import pytest
from helpers import command

WRITER = "class Writer:\n    def __del__(self):\n        sys.stdout.write(lines[0])\n"
PROGRAMS = [
    "sys.stdout = io.TextIOWrapper(sys.stdout.detach(), encoding='utf-8')\nprint(input())",
    "sys.stdout = codecs.getwriter('utf-8')(sys.stdout.detach())\nprint(input())",
    "sys.stderr = io.TextIOWrapper(sys.stderr.detach())\nprint(input())",
    "os.environ['OMP_NUM_THREADS'] = '2'\nprint(input())",
    "os.path.exists(os.path.abspath('in.txt'))\nprint(input())",
    WRITER + "lines = [input()]\nwriter = Writer()",
    WRITER + "writer = Writer()\nlines = [input()]",
    "def f(x):\n    try:\n        yield\n    finally:\n        print(x)\ng = f(input())\nnext(g)",
    "out = open(1, 'w')\nout.write(input())",
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_script_that_a_fresh_python_runs_rightly_passes(official, program):
    code = "import codecs, io, os, sys\n" + program
    assert command(sys.executable, "-c", code, input="7\n").stdout.strip() == "7"
    row = {
        "question": "Echo.",
        "tests": [{"input": f"{n}\n", "output": f"{n}\n"} for n in range(5)],
    }
    assert official.check(row, code).result == "passed"
