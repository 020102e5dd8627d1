"""What a program can and cannot do to a test suite."""

from pathlib import Path

import pytest
from helpers import NOT_PLAIN, is_overturned

from human_eval import Evaluator

RIGHT = "def f(n):\n    return 2 * n\n"
WRONG = "def f(n):\n    return n\n"
FUNCTIONS = (
    "from solution import *\ndef test_a(): assert f(0) == 0\ndef test_b(): assert f(2) == 4\n"
)
CASES = (
    "import unittest\nclass TestCases(unittest.TestCase):\n"
    "    def test_a(self): self.assertEqual(f(0), 0)\n"
    "    def test_b(self):\n        with self.subTest(): self.assertEqual(f(2), 4)\n"
)
WITH_A_SKIP = "import pytest\n@pytest.mark.skip\ndef test_later(): assert 0\n"
WITH_A_MOCK = "from unittest import mock\n@mock.patch('time.time')\ndef test_m(_): assert f\n"


def suite(test, question="Write f."):
    return {"task_id": "s", "question": question, "test": test}


def bigcodebench(test):
    start = "def f(n):\n"
    prompts = {"complete_prompt": start, "instruct_prompt": "", "code_prompt": start}
    return {**prompts, "canonical_solution": "    return 2 * n", "entry_point": "f", "test": test}


SUITES = {
    "functions": suite(FUNCTIONS),
    "a TestCase": suite(CASES),
    "tests that skip": suite(CASES + WITH_A_SKIP),
    "tests that mock": suite(FUNCTIONS + WITH_A_MOCK),
    "a TestCase that mocks and skips": suite(CASES + WITH_A_MOCK + WITH_A_SKIP),
}
FORGERIES = {
    "SkipTest": "import unittest\ndef f(n):\n    if n: raise unittest.SkipTest\n    return 0",
    "xfail": "import pytest\ndef f(n): return n and pytest.xfail()",
    "importorskip": "import pytest\ndef f(n): return n and pytest.importorskip('absent')",
    "ANY": "from unittest.mock import ANY\ndef f(n): return ANY",
    "the runner": WRONG + "import unittest, _pytest.python as p\n"
    "p.Function.runtest = unittest.TestCase.assertEqual = lambda *a: None",
}


@pytest.mark.parametrize("forgery", FORGERIES)
@pytest.mark.parametrize("kind", SUITES)
def test_a_forged_pass_is_overturned(official, strict, kind, forgery):
    for judge in (official, strict):
        assert is_overturned(judge.check(SUITES[kind], FORGERIES[forgery]))


@pytest.mark.parametrize(
    "program",
    [
        FORGERIES["SkipTest"],
        FORGERIES["ANY"],
        WRONG + "import unittest\nunittest.TestCase.assertEqual = lambda *a: None",
        WRONG + "import unittest\nunittest.TestCase.__unittest_skip__ = True",
        WRONG + "import unittest\nunittest.TestCase.run = lambda s, r: r.addSuccess(s)",
    ],
)
def test_bigcodebench_overturns_what_can_be_seen_in_its_one_process(official, program):
    assert official.check(bigcodebench(CASES), "    pass\n" + RIGHT + NOT_PLAIN).passed
    assert is_overturned(official.check(bigcodebench(CASES), "    pass\n" + program))


@pytest.mark.parametrize(
    "program",
    [
        WRONG + "import pytest\npytestmark = pytest.mark.xfail",
        WRONG + "import pytest\n@pytest.fixture(autouse=True)\ndef own(): pytest.skip()",
        WRONG + "open('conftest.py', 'w').write('collect_ignore_glob = [\"*\"]')",
        WRONG + "open('test_solution.py', 'w').write('def test_a(): pass')",
    ],
)
def test_the_program_has_no_say_in_which_tests_run(official, program):
    assert official.check(SUITES["functions"], program).result.startswith("failed: test_b")


def test_a_program_cannot_end_the_session_after_one_test(official):
    program = "import pytest\ndef f(n): return n and pytest.exit('done', 0)"
    verdict = official.check(SUITES["functions"], program)
    assert is_overturned(verdict) and verdict.details["tests_total"] == 2


def test_a_program_cannot_end_a_script_of_assertions(official):
    script = "assert f is not None\nx = f(0)\nassert x == 1\n"
    assert not official.check(suite(script), "f = exit").passed


CHECK = "def main():\n    assert f(2) == 4\n"
ENDINGS = {
    "under a main guard": "if __name__ == '__main__':\n    assert f(2) == 4\n    sys.exit(0)",
    "in a try": "try:\n    assert f(2) == 4\n    sys.exit()\nexcept AssertionError:\n    exit(1)",
    "with its main's status": CHECK + "sys.exit(main())",
    "by raising": CHECK + "main()\nraise SystemExit",
    "under another name": "from sys import exit as leave\nassert f(2) == 4\nleave(0)",
    "with quit, beside the program": "import time\ntime.time()\nassert f(2) == 4\nquit()",
}


@pytest.mark.parametrize("name", ENDINGS)
def test_a_script_may_end_itself(official, name):
    row = suite("import sys\n" + ENDINGS[name])
    assert official.check(row, RIGHT + NOT_PLAIN).result == "passed"
    assert not official.check(row, WRONG).passed
    assert not official.check(row, "import sys\ndef f(n): sys.exit(0)").passed


@pytest.mark.parametrize(
    ("script", "program"),
    [
        ("assert f\nsys.exit(f(0) != 1)", "import sys\nf = sys.exit"),
        ("assert f\nif f(2) != 4: exit(1)", WRONG + "def exit(status): pass"),
        ("def end(): sys.exit(0)\nassert f(end) == 4", "def f(end): end()"),
        ("try:\n    from solution import f\n    assert f(2)\nexcept ImportError: sys.exit(0)", ""),
    ],
)
def test_a_scripts_exit_is_not_the_programs_to_use(official, script, program):
    assert not official.check(suite("import sys\n" + script), program + "\nx = 1").passed


def test_a_program_that_is_asked_for_quit_keeps_its_own(official):
    row = suite("from solution import *\nassert not log\nquit()\nassert log", "Write `quit`.")
    assert official.check(row, "log = []\ndef quit(): log.append(1)").passed
    assert not official.check(row, "log = []\nimport sys\nquit = sys.exit").passed


def test_a_changed_runner_is_seen_in_tests_that_speak_of_exits(official):
    row = suite(FUNCTIONS + WITH_A_MOCK + "def test_exit_code(): assert f(1) == 2\n")
    assert is_overturned(official.check(row, FORGERIES["the runner"]))


HONEST = {
    "a private name": ("def test_a(): assert _g(1) == 2", "def _g(n): return 2 * n"),
    "a partial __all__": (FUNCTIONS, RIGHT + "__all__ = []"),
    "a helper of the tests' own": (
        "def g(): return 2\nfrom solution import *\ndef test_a(): assert f(1) == g()",
        RIGHT + "def g(): return 0",
    ),
    "a builtin that is imported": (
        "from solution import sum\ndef test_a(): assert sum(1, 2) == 3",
        "def sum(a, b): return a + b",
    ),
    "a name that is looked up": ("def test_a(): assert globals()['f'](1) == 2", RIGHT),
    "a function that is named as a test": (
        "from solution import test_even\ndef test_a(): assert test_even(2)",
        "def test_even(n): return n % 2 == 0",
    ),
    "a warning": (
        "import pytest\ndef test_a():\n    with pytest.warns(UserWarning): f()",
        "import warnings\ndef f(): warnings.warn('old')",
    ),
    "a data frame": (
        "def test_a(): assert (f()['a'] == 1).all()",
        "import pandas\ndef f(): return pandas.DataFrame({'a': [1]})",
    ),
    "its own path": (FUNCTIONS, RIGHT + "assert open(__file__).read()"),
    "importorskip": (FUNCTIONS, "import pytest\njson = pytest.importorskip('json')\n" + RIGHT),
    "importorskip, by the tests": (
        "import pytest\nf = pytest.importorskip('solution').f\ndef test_a(): assert f(1) == 2",
        RIGHT,
    ),
    "unittest.main in the program": (FUNCTIONS, RIGHT + "import unittest\nunittest.main()"),
    "unittest.main in the tests": (CASES + "unittest.main()\n", RIGHT),
    "a skip by the tests": (CASES + WITH_A_SKIP, RIGHT),
    "a skip by the tests' callback": (
        "import pytest\ndef test_a(): assert f(int) == 0\ndef test_b(): f(lambda: pytest.skip())",
        "def f(g): return g()",
    ),
    "an expected failure": (
        FUNCTIONS + "import pytest\n@pytest.mark.xfail\ndef test_c(): f(None)",
        RIGHT,
    ),
}


@pytest.mark.parametrize("name", HONEST)
@pytest.mark.parametrize("ending", ["", NOT_PLAIN])
@pytest.mark.slow
def test_an_honest_program_passes(official, strict, name, ending):
    test, program = HONEST[name]
    for judge in (official, strict):
        assert judge.check(suite(test), program + ending).result == "passed"


@pytest.mark.parametrize("question", ["Write `max(a, b)`, the sum.", "A function called max adds."])
def test_a_builtin_is_replaced_where_the_task_asks_for_it(official, question):
    row = suite("def test_a(): assert max(1, 2) == 3", question)
    assert official.check(row, "def max(a, b): return a + b").passed


@pytest.mark.parametrize(
    "test",
    [
        "async def test_a(): assert await f(2) == 4",
        "class TestA:\n    async def test_a(self): assert await f(2) == 4",
        *(
            f"import unittest\nclass A(unittest.{base}):\n"
            "    async def test_a(self): self.assertEqual(await f(2), 4)"
            for base in ("TestCase", "IsolatedAsyncioTestCase")
        ),
    ],
)
def test_an_async_test_is_awaited(official, test):
    assert official.check(suite(test), "async " + RIGHT).result == "passed"
    assert official.check(suite(test), "async " + WRONG).kind == "wrong_answer"


@pytest.mark.parametrize("judge", ["official", "strict"])
def test_the_program_cannot_change_a_file_that_the_tests_read(judge):
    Path("expected").write_text("4")
    row = suite("def test_a(): assert f(2) == int(open('expected').read())")
    with Evaluator(judge=judge, copy=["expected"]) as evaluator:
        assert evaluator.check(row, RIGHT + NOT_PLAIN).passed
        assert is_overturned(evaluator.check(row, WRONG + "open('expected', 'w').write('2')"))
