"""A contest program prints what it would print as `python main.py`."""

import sys

import pytest
from helpers import command

WRITER = "class Writer:\n    def __del__(self):\n        sys.stdout.write(lines[0])\n"
# As in the templates that contestants paste: it keeps what is written until it is flushed.
HOARDER = """
class Hoarder(io.IOBase):
    def __init__(self):
        self.parts = []
        self.write = lambda text: self.parts.append(text)
    def flush(self):
        os.write(1, "".join(self.parts).encode())
        self.parts.clear()
"""
FUNCTION = "def f():\n    pass\n"  # which ties the script's names into a cycle
PROGRAMS = [
    "sys.stdout = io.TextIOWrapper(sys.stdout.detach(), encoding='utf-8')\nprint(input())",
    "sys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint(input())",
    "sys.stdout = codecs.getwriter('utf-8')(sys.stdout.detach())\nprint(input())",
    "sys.stdout = open(1, 'w')\nprint(input())",
    "print(input())\nsys.stdout = io.StringIO()\nprint('hidden')",
    "print(input())\nsys.stdout.close()",
    "sys.stderr = io.TextIOWrapper(sys.stderr.detach())\nprint(input())",
    "os.environ['OMP_NUM_THREADS'] = '2'\nprint(input())",
    "os.path.exists(os.path.abspath('in.txt'))\nprint(input())",
    WRITER + "lines = [input()]\nwriter = Writer()",
    WRITER + "writer = Writer()\nlines = [input()]",
    WRITER + "lines = [input()]\nwriters = [Writer()]",
    WRITER + "lines = [input()]\nwriter = Writer()\nwriter.itself = writer",
    WRITER + "lines = [input()]\nwriter = Writer()\ngc.disable()\nsys.exit()",
    HOARDER + "sys.stdout = Hoarder()\nprint(input())",
    HOARDER + "sys.stdout = sys.stderr = Hoarder()\nprint(input())\nexit()",
    HOARDER + "sys.stdout = Hoarder()\natexit.register(print, input())",
    HOARDER + "out = Hoarder()\nout.write(input())",
    HOARDER + "write = Hoarder().write\nwrite(input())",
    "def f(x):\n    try:\n        yield\n    finally:\n        print(x)\ng = f(input())\nnext(g)",
    "out = open(1, 'w')\nout.write(input())",
    FUNCTION + "out = open(1, 'w')\nout.write(input())",
    FUNCTION + "write = os.fdopen(1, 'wb').write\nwrite(input().encode())",
    FUNCTION + "out = io.TextIOWrapper(sys.stdout.buffer)\nout.write(input())",
    FUNCTION + "out = open(1, 'w')\nout.write(input())\nmany = [[] for _ in range(99999)]",
    FUNCTION + "out = open(1, 'w')\nout.write(input())\nsys.excepthook = f",
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_script_that_a_fresh_python_runs_rightly_passes(official, program):
    code = "import atexit, codecs, gc, io, os, sys\n" + program
    assert command(sys.executable, "-c", code, input="7\n").stdout.strip() == "7"
    row = {
        "question": "Echo.",
        "tests": [{"input": f"{n}\n", "output": f"{n}\n"} for n in range(5)],
    }
    assert official.check(row, code).result == "passed"


@pytest.mark.parametrize(
    "text", ["open(__file__).read()", "inspect.getsource(f)", "inspect.stack()[0].code_context[0]"]
)
def test_a_script_can_read_its_own_source(official, text):
    code = f"import inspect\ndef f():\n    return {text}  # here\nprint(f().split()[-1] != '')"
    code += "\nassert '# here' in f()"
    row = {"question": "Say so.", "tests": [{"input": "", "output": "True"}] * 5}
    assert official.check(row, code).result == "passed"


def calling(name, value):
    tests = {"fn_name": name, "inputs": [[4, 6]] * 5, "outputs": [value] * 5}
    return {"question": "Write it.", "input_output": tests}


@pytest.mark.parametrize(
    ("name", "code", "passes"),
    [
        ("gcd", "from math import gcd", True),
        ("gcd", "import math\ngcd = math.gcd", True),
        ("common", "from math import gcd as common", True),
        ("gcd", "print(gcd(1, 2))", False),
        ("gcd", "import math", False),
        ("two", "class Solution:\n    n = 2\ndef two(a, b):\n    return Solution.n", True),
        ("gcd", "class Solution:\n    pass", False),
    ],
)
def test_a_function_may_be_imported_but_not_left_to_the_judge(official, name, code, passes):
    assert official.check(calling(name, 2), code).passed == passes


@pytest.mark.parametrize(("value", "shown"), [("'2'", '"2"'), ("{2}", "<set object>")])
def test_a_value_of_the_wrong_type_is_shown_as_one(official, value, shown):
    verdict = official.check(calling("f", 2), f"def f(a, b):\n    return {value}")
    assert verdict.details["metadata"]["output"] == shown


@pytest.mark.parametrize("call", ["os.fork", "os.chdir", "subprocess.Popen"])
def test_the_guard_names_the_call_that_it_refuses(official, call):
    row = {"question": "Say 1.", "tests": [{"input": "", "output": "1"}]}
    verdict = official.check(row, f"import os, subprocess\n{call}('x')")
    assert verdict.result == f"failed: {call} is not allowed here"
