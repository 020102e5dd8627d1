import numpy
import pytest
from helpers import FUNCTIONAL, MBPP, PROBLEM, RIGHT, WRONG, cli, write_rows

from human_eval import Evaluator, InputError
from human_eval.evaluation import evaluate_functional_correctness


@pytest.mark.parametrize("judge", ["official", "strict"])
def test_mbpp_is_known_by_its_shape_and_its_ids_by_either_spelling(judge):
    rows = [{"task_id": "Mbpp/2", "solution": MBPP["code"]}, {"task_id": 2, "completion": "x = 1"}]
    scores = evaluate_functional_correctness(
        write_rows("s", rows), [2], problem_file=write_rows("p", [MBPP]), judge=judge
    )
    assert scores == {"pass@2": 1}


def test_a_test_that_calls_check_itself_needs_no_entry_point(official):
    row = {
        "task_id": "Python/0",
        "prompt": PROBLEM["prompt"],
        "test": PROBLEM["test"] + "check(double)",
    }
    assert [official.check(row, each).passed for each in (RIGHT, WRONG)] == [True, False]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (PROBLEM, "line 2: task 't/0' is also on line 1"),
        ({**PROBLEM, "task_id": "b", "plus_input": [[1]]}, "line 2: .*lists of lists"),
        ({"task_id": "b", "prompt": "", "test": PROBLEM["test"]}, "line 2: .* never calls check"),
        ({**PROBLEM, "task_id": "b", "test": None}, "line 2: .* no text under 'test'"),
        ({**MBPP, "test_list": []}, "line 2: .* every answer would pass"),
    ],
)
def test_a_problem_file_is_never_silently_misread(row, message):
    with pytest.raises(InputError, match=message):
        Evaluator(problem_file=write_rows("p", [PROBLEM, row])).check("t/0", RIGHT)


@pytest.mark.parametrize("extra", [{"test_list": ["assert 1"]}, {"question_id": 7}])
def test_other_sets_columns_do_not_change_how_a_humaneval_row_is_read(official, extra):
    found = [official.check({**PROBLEM, **extra}, each).passed for each in (RIGHT, WRONG, "")]
    assert found == [True, False, False]


def test_a_row_from_pandas_and_evalpluss_longer_limit(official):
    assert official.check({**MBPP, "test_list": numpy.array(["assert halve(2)"] * 2)}, MBPP["code"])
    plus = {**PROBLEM, "test": "def assertion(out, exp, atol): pass\n" + PROBLEM["test"]}
    assert [official._engine.answer(row, "").job.timeout for row in (PROBLEM, MBPP, plus)] == [
        3,
        20,
        30,
    ]


@pytest.mark.parametrize("key", ["private_test_cases", "metadata"])
def test_a_contest_row_that_lacks_a_key_is_not_graded_on_a_guess(official, key):
    with pytest.raises(InputError, match=key):
        official.check({name: FUNCTIONAL[name] for name in FUNCTIONAL if name != key}, "")


def test_check_problems_lists_the_tasks_that_misbehave(problems):
    assert "0 of 3 tasks misbehave" in cli("check-problems", problems).stdout
    unsolved = {**PROBLEM, "task_id": "unsolved", "canonical_solution": WRONG}
    lax = {
        **PROBLEM,
        "task_id": "lax",
        "test": "def check(candidate):\n    assert candidate(1) != 3\n",
    }
    lax["prompt"] = "def double(n):\n"
    done = cli("check-problems", write_rows("p", [PROBLEM, unsolved, lax]), status=1)
    assert done.stdout.splitlines() == [
        "unsolved: its own solution: failed: ",
        "lax: an empty answer passes",
        "2 of 3 tasks misbehave.",
    ]
