"""A stateless program's tests share a process, and each still starts from a clean state."""

import pytest
from helpers import backend_of, children, linux_only

from human_eval import Evaluator
from human_eval.core.job import Job
from human_eval.judges.confirming import known
from human_eval.judges.contests import stateless
from human_eval.judges.contests.leaderboard import STARRED
from human_eval.sandbox.inside.tree import stat_of

COUNT = 12


def row_of(*outputs, **columns):
    tests = [{"input": f"{n}\n", "output": outputs[n % len(outputs)]} for n in range(COUNT)]
    return {"question": "Print it.", "tests": tests, **columns}


def function_row(output):
    tests = {"fn_name": "f", "inputs": [[n] for n in range(COUNT)], "outputs": [output] * COUNT}
    return {"question": "Return it.", "input_output": tests}


def is_stateless(code, starred=()):
    return stateless.is_stateless(Job(None, code, 1, 1), starred)


NODE = "class Node:\n    def __init__(self):\n        self.runs = 1\n    def up(self):\n"
NODE += "        self.runs = self.runs + 1 if hasattr(self, 'runs') else 1\n"
NODE += "        return self.runs\n"
# Each prints 1 in a new process, and would print something else if it could see an earlier test.
PROVED = [
    "try:\n    runs += 1\nexcept NameError:\n    runs = 1\nprint(runs)",
    "def f(seen=[]):\n    seen.append(0)\n    return len(seen)\nprint(f())",
    "import random\nprint(int(random.randrange(10**6) == 885440))",
    "import sys\ndef f(n):\n    return n and f(n - 1)\nf(900)\nsys.setrecursionlimit(50)\nprint(1)",
    "import sys\nprint(len(sys.stdin.buffer.read().split()))\nexit()",
    "import sys\n" + NODE + "print(Node.up(sys.stdin))",
    NODE + "print(Node.up(Node))",
    "from functools import cache\nA = []\n@cache\ndef f(): A.append(0)\nf()\nprint(len(A))",
]
NOT_PROVED = [
    "import sys\nsys.runs = getattr(sys, 'runs', 0) + 1\nprint(sys.runs)",
    "import math\nprint(int(math.pi > 3))\nmath.pi = 0",
    "import math\nother = math\nprint(int(math.pi > 3))\nother.pi = 0",
    "import math\nprint(int(hasattr(math, 'pi')))\ndel math.pi",
    "import sys\nclass A:\n    def path(self): pass\nsys.path.append(0)\nprint(sys.path.count(0))",
    "import builtins\nprint(len('a'))\nbuiltins.len = id",
    "from collections import Counter\n" + NODE + "print(Node.up(Counter))",
    "from collections import *\n" + NODE + "print(Node.up(Counter.most_common))",
    "import heapq\n" + NODE + "print(Node.up(heapq.merge))",
    NODE + "def f():\n    from heapq import merge as e\n    return Node.up(e)\nprint(f())",
    NODE + "print(Node.up(exit))",
    "from collections import Counter\n" + NODE + "print(Node.up(type(Counter())))",
    "import os\nprint(int(not os.path.exists('a')))\nopen('a', 'w')",
    "import decimal\nprint(int(decimal.getcontext().prec == 28))\ndecimal.getcontext().prec = 3",
    "class A:\n    def __del__(self): print(1)\na = A()\na.me = a",
]


@pytest.mark.parametrize("code", PROVED + NOT_PROVED)
def test_no_test_sees_what_an_earlier_one_did(official, code):
    assert is_stateless(code) == (code in PROVED)
    assert official.check(row_of("1\n"), code).details["results"] == [True] * COUNT


@pytest.mark.parametrize(
    ("code", "is_proved"),
    [
        ("def f(n):\n    global inf\n    inf = inf > 5\n    return int(inf)", True),
        (NODE + "def f(n): return Node.up(Node)", True),
        (NODE + "def f(n): return Node.up(stdout)", False),
        (NODE + "def f(n): return Node.up(math)", False),
        ("def f(n):\n    path.append(0)\n    return path.count(0)", False),
    ],
)
def test_nor_does_any_call_of_a_function(official, code, is_proved):
    assert is_stateless(code, STARRED) == is_proved
    assert official.check(function_row(1), code).details["results"] == [True] * COUNT


def test_what_may_be_held_takes_no_attribute():
    values = [
        known.exports(module)[name]
        for module, names in known.MODULES.items()
        for name in names & stateless.IMMUTABLE
    ]
    assert len(values) >= len(stateless.IMMUTABLE)
    for value in values:
        with pytest.raises((AttributeError, TypeError)):
            value.runs = 1


@linux_only
def test_only_a_stateless_programs_tests_share_a_process():
    def page_faults(evaluator):
        """Of the forks that have ended."""
        [worker] = backend_of(evaluator).workers
        return sum(int(stat_of(zygote)[8]) for zygote in children(worker.process.pid))

    with Evaluator(n_workers=1) as evaluator:
        assert evaluator.check(row_of("1\n"), "print(1)")
        before = page_faults(evaluator)
        assert evaluator.check(row_of("1\n"), "print(+1)")
        between = page_faults(evaluator)
        assert evaluator.check(row_of("1\n"), "print(+1)\nglobals")
        assert 4 * (between - before) < page_faults(evaluator) - between


@pytest.fixture(scope="module")
def counting():
    with Evaluator(partial_credit=True, timeout=5) as evaluator:
        yield evaluator


@pytest.mark.parametrize(
    "fifth",
    [
        "print(2)",
        "print(1 // 0)",
        "exit(3)",
        "assert False",
        "while True: pass",
        "print('1\\n' * 2_000_000)",
        "x = [0] * 10**12",
        "for _ in range(9_000_000): pass\n    print(1)",
    ],
)
def test_a_series_gives_the_verdict_that_a_process_for_each_test_gives(counting, fifth):
    code = f"if int(input()) == 5:\n    {fifth}\nelse:\n    print(1)\n"
    assert is_stateless(code)
    together = counting.check(row_of("1\n"), code)
    apart = counting.check(row_of("1\n"), code + "globals\n")
    for verdict in (together, apart):
        verdict.details["metadata"].pop("execution time", None)
    assert (together.result, together.details) == (apart.result, apart.details)


def test_a_checker_judges_each_test_of_a_series(official):
    checker = "def check(input, output, answer):\n    return int(output) > int(input)\n"
    row = row_of("99\n", checker=checker)
    assert official.check(row, "print(int(input()) + 1)").passed
    assert official.check(row, "print(7)").details["test"] == 7


@pytest.mark.parametrize("suffix", ["", "\nglobals"])
def test_a_recursion_limit_counts_only_the_programs_own_frames(official, suffix):
    code = "import sys\nsys.setrecursionlimit(203)\ndef f(n): return f(n - 1) if n else 1\n"
    assert official.check(row_of("1\n"), code + "print(f(200))" + suffix).passed
