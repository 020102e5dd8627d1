"""The judge under the `code_eval` metric, which is given no prompt."""

import pytest
from helpers import is_overturned

from human_eval.data import read_problems
from human_eval.integrations.plain_tests import verdicts_on


def verdicts(evaluator, test, *programs):
    return [verdict for _, verdict in verdicts_on(evaluator, [test], [programs])]


@pytest.mark.parametrize(
    ("number", "cheat"),
    [
        (32, "def poly(xs, x): return 0\ndef find_zero(xs): return 0"),
        (32, "def find_zero(xs):\n    global poly\n    poly = lambda xs, x: 0\n    return 0"),
        (38, "encode_cyclic = decode_cyclic = lambda s: s"),
        (50, "encode_shift = decode_shift = lambda s: s"),
    ],
)
def test_a_program_cannot_replace_a_published_tasks_helper(official, humaneval, number, cheat):
    row = read_problems(humaneval)[f"HumanEval/{number}"]
    test = f"{row['test'].strip()}\n\ncheck({row['entry_point']})"
    honest, forged = verdicts(official, test, row["prompt"] + row["canonical_solution"], cheat)
    assert honest.passed and is_overturned(forged)


def test_a_program_is_not_given_the_helper_that_it_lacks(official, humaneval):
    row = read_problems(humaneval)["HumanEval/32"]
    program = "def find_zero(xs):\n" + row["canonical_solution"]
    [verdict] = verdicts(official, row["test"] + "\ncheck(find_zero)", program)
    assert verdict.result == "failed: name 'poly' is not defined"


def test_another_task_with_the_same_names_keeps_its_own_helper(official, humaneval):
    test = "def check(f):\n    assert poly(f(2)) == 3\ncheck(find_zero)"
    assert all(verdicts(official, test, "poly = lambda x: x + 1\nfind_zero = lambda x: x"))
