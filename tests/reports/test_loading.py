"""A results file keeps the user's columns, and none of them may be read as ours."""

import json

import pytest
from helpers import PROBLEM, RIGHT, WRONG, cli, read_rows, write_rows

from human_eval.evaluation import evaluate_functional_correctness

PLUS = {**PROBLEM, "base_input": [[0], [4]], "plus_input": [[-1]]}
BASE_ONLY = "    return abs(2 * n)\n"


def report_on(rows, problem=PROBLEM, **settings):
    problems = write_rows("problems.jsonl", [problem])
    evaluate_functional_correctness(write_rows("s", rows), problem_file=problems, **settings)
    return json.loads(cli("report", "s_results.jsonl", "--json").stdout)


def samples(*completions, **columns):
    return [{"task_id": "t/0", "completion": text, **columns} for text in completions]


@pytest.mark.parametrize(
    "columns",
    [
        {"refused": False},
        {"refused": True},
        {"base_status": "pass"},
        {"overturned": True},
        {"kind": "exception", "error": "mine"},
    ],
)
def test_a_column_of_the_users_changes_no_report(columns):
    completions = RIGHT, WRONG, WRONG, WRONG
    assert report_on(samples(*completions, **columns)) == report_on(samples(*completions))


def test_a_column_of_the_users_changes_no_explanation(problems):
    report_on(samples(WRONG, endless_line=1))
    assert (
        "never end"
        not in cli("explain", "s_results.jsonl", "t/0", f"--problem_file={problems}").stdout
    )


def test_base_statuses_from_scoring_on_another_set_give_no_base_score():
    assert report_on(samples(RIGHT, BASE_ONLY), PLUS)["base_scores"]["pass@1"]["value"] == 1
    assert report_on(read_rows("s_results.jsonl"))["base_scores"] == {}


def test_a_sample_that_its_benchmark_refused_is_still_left_out():
    problem = {"id": "t/0", "code": "def f(x):\n    return x", "input": "1", "output": "1"}
    rows = samples("1", "f(1)", "2", refused=False)
    report = report_on(rows, problem, benchmark="cruxeval-output")
    assert report["scores"]["pass@1"]["value"] == 0.5
