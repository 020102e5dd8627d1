"""A whole program, followed by a test's text."""

import pytest
from helpers import read_rows

from human_eval import InputError
from human_eval.benchmarks import task_of

CHECK = "import math\ndef check(f):\n    assert f(4) == math.sqrt(limit)\ncheck(root)"


def test_the_program_must_define_what_the_test_only_reads(official):
    assert set(task_of({"plain_test": CHECK}).names) == {"root", "limit"}
    row = {"plain_test": CHECK}
    assert official.check(row, "limit = 4\nroot = lambda n: n ** 0.5").passed
    assert official.check(row, "limit = 4\nroot = lambda n: n").result == "failed: "
    assert not official.check(row, "from unittest.mock import ANY\nlimit = 4\nroot = lambda n: ANY")


def test_a_builtin_may_be_the_function_under_test(strict):
    assert strict.check({"plain_test": "assert sum(1, 2) == 3"}, "sum = lambda a, b: a + b").passed


@pytest.mark.parametrize(
    ("test", "cause"),
    [("", "any answer"), ("def test_f():\n    assert f()", "never runs"), ("assert (", "compile")],
)
def test_a_test_that_decides_nothing_is_refused(official, test, cause):
    with pytest.raises(InputError, match=cause):
        official.check({"plain_test": test}, "def f(): return 1")


@pytest.mark.slow
def test_mbpps_solutions_pass_their_assertions_alone_but_for_the_one_with_a_setup(official, corpus):
    rows = read_rows(corpus / "problems/mbpp.jsonl")[10:510]
    pairs = [
        ({"plain_test": "\n".join(row["test_list"]), "time_limit": 30}, row["code"]) for row in rows
    ]
    verdicts = official.check_many(pairs)
    assert [row["task_id"] for row, verdict in zip(rows, verdicts) if not verdict] == [367]


def test_a_helper_that_the_statement_offers_is_not_taken_for_a_test(official):
    row = {
        "text": "Write is_odd(n). You may call test_bit(n, i).",
        "test_setup_code": "def test_bit(n, i):\n    return n >> i & 1",
        "test_list": ["assert is_odd(3)", "assert not is_odd(4)"],
    }
    assert official.check(row, "def is_odd(n):\n    return test_bit(n, 0)").passed


def test_a_prompt_may_end_inside_an_expression(official):
    row = {
        "prompt": "def twice(n):\n    return (",
        "test": "def check(candidate):\n    assert candidate(2) == 4\n",
        "entry_point": "twice",
    }
    assert official.check(row, "2 * n)").passed
    assert official.check(row, "n)").kind == "wrong_answer"
