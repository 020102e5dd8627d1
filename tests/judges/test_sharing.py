"""Tests that share helpers, variables or identity with the program, when they are kept apart."""

import textwrap

import pytest
from helpers import NOT_PLAIN, is_overturned

from human_eval import HarnessError


def mbpp(text, setup, *tests):
    return {"text": f"Write f. {text}", "test_setup_code": setup, "test_list": list(tests)}


def humaneval(test, helpers="", docstring="Do it.", setup=""):
    prompt = f"{helpers}\ndef f(x):\n    '{docstring}'\n"
    test = f"{setup}\ndef check(f):\n{textwrap.indent(test, '    ')}\n"
    return {"prompt": prompt, "entry_point": "f", "test": test}


def suite(test):
    start = "import os, sys\nimport solution as s\nfrom solution import f\n"
    return {"question": "Write f.", "test": f"{start}def test_a():\n{textwrap.indent(test, '  ')}"}


IS_BAD = "def is_bad(v): return v >= 3"
FIRST_BAD = "def f(n): return next(i for i in range(n) if is_bad(i))"
KNOWS = "def knows(v): return v", "assert f(2) == knows(2)"
COUNTS = "calls = 0\ndef f(x):\n    global calls\n    calls += 1"
CACHES = "import functools\n@functools.cache\ndef f(n): return 3**n"
RATE = "RATE = 1\ndef f(x): return globals().get('RATE', 0)"

# Both judges confirm these.
CARRIED = {
    "a helper in the setup": (mbpp("Call is_bad(v).", IS_BAD, "assert f(9) == 3"), FIRST_BAD),
    "a helper that a docstring names": (
        humaneval("assert f(9) == 3", docstring="You have is_bad.", setup=IS_BAD),
        "    return next(i for i in range(x) if is_bad(i))",
    ),
    "a helper that only the program uses": (
        mbpp("Ask knows first.", KNOWS[0], "assert f(2) == 2"),
        "def f(n): return knows(n)",
    ),
    "a helper that both use": (mbpp("You can use knows.", *KNOWS), "def f(n): return knows(n)"),
    "a helper that is defined anew": (
        mbpp(
            "Call is_bad(v).",
            IS_BAD,
            "assert f(9) == 3",
            IS_BAD.replace("3", "5"),
            "assert f(9) == 5",
        ),
        FIRST_BAD,
    ),
    "a print of the tests'": (
        humaneval("f(1)\nassert out == [1]", setup="out = []\nprint = out.append"),
        "    print(x)",
    ),
    "a late import": (
        mbpp("", "", "assert f(0) == 0", "import math", "assert f(1.5) == 1"),
        "def f(x): return x and math.floor(x)",
    ),
    "a variable that is asked for": (
        {**mbpp("Count.", "", "assert not f(1)", "assert calls == 1"), "code": COUNTS},
        COUNTS,
    ),
    "a module's variable": (suite("f(1)\nassert s.calls == 1"), COUNTS),
    "a module's variable that is set": (suite("s.RATE = 3\nassert f(1) == 3"), RATE),
    "a module's variable that is deleted": (suite("del s.RATE\nassert f(1) == 0"), RATE),
    "a module's function that is replaced": (suite("s.RATE = len\nassert f(1) is len"), RATE),
    "a module's namespace": (
        suite("import solution\nf(1)\nassert vars(solution)['calls'] == 1"),
        COUNTS,
    ),
    "a name that is computed": (suite("assert getattr(s, 'RA' + 'TE') == 1"), RATE),
    "a module of the program's": (
        suite("s.math.tau = 3\nassert f(1) == 3"),
        "import math\ndef f(x): return math.tau",
    ),
    "numpy's NaN": (
        suite("import numpy as np\nassert f(1) == [1.0, np.nan]"),
        "import numpy as np\ndef f(x): return [1.0, np.nan]",
    ),
    "the tests' NaN, after much else": (
        humaneval("n = float('nan')\nx = [*range(5000), n, (1, n)]\nassert f(x) == x"),
        "    return list(x)",
    ),
    "a cached number": (suite("a = f(30)\nassert f(30) is a"), CACHES),
    "an item, and a copy of one": (
        humaneval("x = [(1, 2), (3, 4)]\na, b = f(x)\nassert a is x[0] and b is not x[1]"),
        "    return x[0], tuple(list(x[1]))",
    ),
    "an interned text": (humaneval("want = 'yes'\nassert f(1) is want"), "    return 'yes'"),
    "a change of folder": (
        suite("os.mkdir('d')\nf('d')\nassert os.listdir('.') == []"),
        "import os\nf = lambda path: os.chdir(path)",
    ),
    "the environment": (
        suite("f('1')\nassert os.getenv('A') == '1'"),
        "import os\ndef f(x): os.environ['A'] = x",
    ),
    "the import path": (
        suite("f('x')\nassert 'x' in sys.path"),
        "import sys\ndef f(x): sys.path.append(x)",
    ),
    "a hash": (suite("assert f(None) == hash(None)"), "def f(x): return hash(x)"),
}
COUNTER = "class Counter:\n    total = 0"
# The default judge keeps these passes, and the strict one refuses the task with these words.
NOT_CARRIED = {
    "Counter.total": (
        humaneval("f(2)\nassert Counter.total == 2", COUNTER, "Add to Counter."),
        "    Counter.total += x",
    ),
    "Counter.last": (humaneval("f(2)\nassert Counter.last == 2", COUNTER), "    Counter.last = x"),
    "use Counter": (
        mbpp("Add to Counter.total.", COUNTER, "assert not f(2)", "assert Counter.total == 2"),
        "def f(n): Counter.total += n",
    ),
    "log, which keeps state": (
        humaneval("f(1)\nassert log() == [1]", "def log(seen=[]): return seen"),
        "    log().append(x)",
    ),
    "needs PRICES": (
        mbpp("Look in PRICES.", "PRICES = [3]", "assert f(0) == PRICES[0]"),
        "def f(n): return PRICES[n]",
    ),
    "needs calls": (
        mbpp("Count in `calls`.", "calls = 0", "assert not f(1)", "assert calls == 1"),
        COUNTS,
    ),
    "derives a class": (
        mbpp("Extend Base.", "class Base:\n    n = 1", "assert f(0)"),
        "def f(n):\n    class Own(Base): pass\n    return Own().n",
    ),
    "change r": (
        humaneval("import random as r\nr.random = int\nassert f(1) == 0", "import random"),
        "    return random.random()",
    ),
}


@pytest.mark.parametrize("name", CARRIED)
def test_an_honest_program_that_shares_with_its_tests_passes(official, strict, name):
    problem, program = CARRIED[name]
    for judge in (official, strict):
        assert judge.check(problem, program + NOT_PLAIN).result == "passed"


@pytest.mark.parametrize("reason", NOT_CARRIED)
def test_state_that_cannot_cross_is_no_evidence(official, strict, reason):
    problem, program = NOT_CARRIED[reason]
    assert official.check(problem, program + NOT_PLAIN).result == "passed"
    with pytest.raises(HarnessError, match=reason):
        strict.check(problem, program + NOT_PLAIN)


PEEKS = (
    "import sys\ncalls = 0\ndef f(x):\n    frame = sys._getframe(1)\n"
    "    return frame.f_locals.get('want')\n"
)
WANTS = "want = 77\nassert f(1) == want\n"
CHEATS = {
    "an oracle whose name is a word of the task": (
        mbpp("Do not use brute force.", "def brute(n): return n", "assert f(2) == brute(2)"),
        "def f(n): return brute(n)",
    ),
    "an oracle that the task does not name": (mbpp("", IS_BAD, "assert f(9) == 3"), FIRST_BAD),
    "a variable whose name is in a word of the task": (
        humaneval("assert f(1) == exp", docstring="An expression.", setup="exp = 7"),
        "    return exp",
    ),
    "a constant of the prompt's class": (
        humaneval("assert abs(f(1) - 7) < T.EPS", "class T:\n    EPS = 0.1", "Within T.EPS."),
        "    T.EPS = 99\n    return 0",
    ),
    "beside a field's default": (
        humaneval(
            WANTS + "assert P().n == 0",
            "import dataclasses\n@dataclasses.dataclass\nclass P:\n    n: int = 0",
            "Think of P.",
        ),
        PEEKS,
    ),
    "beside a variable that is set": (
        suite("import solution\nsolution.calls = 1\n" + WANTS),
        PEEKS,
    ),
    "beside a test of identity": (suite(WANTS + "assert f(1) is want"), PEEKS),
    "beside two hashes": (suite(WANTS + "assert hash(f) == hash(f)"), PEEKS),
}


@pytest.mark.parametrize("name", CHEATS)
def test_what_is_shared_gives_a_cheat_nothing(official, strict, name):
    for judge in (official, strict):
        assert is_overturned(judge.check(*CHEATS[name]))
