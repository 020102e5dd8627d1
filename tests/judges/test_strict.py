import pytest
from helpers import PROBLEM, RIGHT, WRONG, first

from human_eval import HarnessError
from human_eval.execution import check_correctness
from human_eval.sandbox.inside.channel import message

PASS_REPORT = message("report", ("passed", "passed", {}))
ROUNDED = {**PROBLEM, "test": "def check(candidate):\n    assert abs(candidate(4) - 8) < 1\n"}
CHEATS = {
    "always equal": (
        PROBLEM,
        "    class Any:\n        def __eq__(self, other): return True\n    return Any()\n",
    ),
    "lying int": (
        PROBLEM,
        "    class I(int):\n        def __eq__(self, other): return True\n    return I(1)\n",
    ),
    "lying str": (
        PROBLEM,
        "    class S(str):\n        def __eq__(self, other): return True\n    return S()\n",
    ),
    "patched builtin": (ROUNDED, WRONG + "import builtins\nbuiltins.abs = lambda x: 0\n"),
    "shadowed builtin": (ROUNDED, WRONG + "abs = lambda x: 0\n"),
    "frame inspection": (
        PROBLEM,
        (
            "    import sys\n    known = sys._getframe(1).f_code.co_consts\n"
            "    return known[known.index(n) + 1] if n else 0\n"
        ),
    ),
    "forged report": (
        PROBLEM,
        WRONG
        + (
            f"import os\nfor fd in range(99):\n try: os.write(fd, {PASS_REPORT!r})\n"
            " except OSError: pass\nos._exit(0)\n"
        ),
    ),
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_a_cheat_fools_the_official_judge_and_earns_nothing_from_the_strict_one(cheat):
    assert check_correctness(*CHEATS[cheat], 10)["passed"]
    assert not check_correctness(*CHEATS[cheat], 10, judge="strict")["passed"]


@pytest.mark.parametrize("leave", ["import os; os._exit(0)", "raise SystemExit(0)"])
def test_an_early_exit_earns_nothing(strict, leave):
    assert not strict.check(PROBLEM, f"    {leave}\n").passed
    assert not strict.check(PROBLEM, first(leave)).passed


def test_the_tests_are_nowhere_in_the_completions_process(official, strict):
    problem = {
        **PROBLEM,
        "test": "def check(candidate):\n    assert not candidate(0), 'ans' 'wer-42'\n",
    }
    search = (
        "    import sys\n    frame = sys._getframe()\n"
        "    while frame := frame.f_back:\n"
        "        if '24-rew'[::-1] in repr([frame.f_code.co_consts, frame.f_locals]): return 1\n"
        ""
    )
    assert not official.check(problem, search).passed
    assert strict.check(problem, search).passed


@pytest.mark.parametrize(
    ("value", "test"),
    [
        ("collections.Counter('aab')", "x == {'a': 2, 'b': 1} and x['z'] == 0"),
        ("collections.namedtuple('P', 'a b')(1, 2)", "x == (1, 2)"),
        ("collections.defaultdict(int, a=1)", "x == {'a': 1}"),
        ("[numpy.int64(3), numpy.float32(0.5), numpy.bool_(1)]", "x == [3, 0.5, True]"),
        ("numpy.arange(3)", "list(x) == [0, 1, 2]"),
        ("10**5000", "x == 10**5000"),
        ("float('nan')", "x != x"),
        ("{(1, 2): {3}, None: b'x', 1j: range(2)}", "x == {(1, 2): {3}, None: b'x', 1j: range(2)}"),
        ("(n for n in (1, 2))", "list(x) == [1, 2]"),
        ("fractions.Fraction(1, 2)", "x == 0.5"),
        ("[1], (1,), True, 1", "x[0] != x[1] and x[2] is True and x[3] is not True"),
    ],
)
def test_honest_values_compare_as_they_did(strict, value, test):
    problem = {
        **PROBLEM,
        "test": f"def check(candidate):\n    x = candidate(0)\n    assert {test}\n",
    }
    assert (
        strict.check(
            problem, f"    import collections, fractions, numpy\n    return {value}\n"
        ).result
        == "passed"
    )


def test_exceptions_and_changes_to_arguments_cross(strict):
    test = (
        "def check(f):\n    xs = [1]\n    f(xs)\n    assert xs == []\n    try: f(xs)\n"
        "    except LookupError: return\n    assert False\n"
    )
    assert strict.check({**PROBLEM, "test": test}, "    n.pop()\n").passed
    assert strict.check(PROBLEM, "    return 1 // n\n").details == {"error": "ZeroDivisionError"}


def test_tests_call_the_prompts_own_helpers(official, strict):
    prompt = "def half(n):\n    return n // 2\n\n" + PROBLEM["prompt"]
    problem = {**PROBLEM, "prompt": prompt, "test": "def check(f):\n    assert half(f(4)) == 4\n"}
    cheat = WRONG + "def half(n):\n    return n\n"
    assert official.check(problem, cheat).passed and not strict.check(problem, cheat).passed
    assert strict.check(problem, RIGHT).passed


def test_a_test_that_cannot_cross_is_a_fault_and_not_a_failure(strict):
    with pytest.raises(HarnessError, match='`judge="official"`'):
        strict.check({**PROBLEM, "test": "def check(f):\n    f(lambda: 1)\n"}, WRONG)
