import json
import re
import shutil
from pathlib import Path

import pytest
from helpers import PROBLEM, RIGHT, STDIN, WRONG, cli, fenced, first, write_rows, write_samples

from human_eval.evaluation import evaluate_functional_correctness

HOSTILE = "</script><img src=x onerror=\"document.title='taken'\">\x1b[2J"


def score(name, *completions, tasks=3, **settings):
    """Writes the folder NAME and the plain file NAME.jsonl."""
    settings = {"problem_file": "problems.jsonl", "ignore_incomplete": True, **settings}
    samples = write_samples(*completions, tasks=tasks)
    evaluate_functional_correctness(samples, output=f"{name}.jsonl", out_dir=name, **settings)


def as_json(*words):
    return json.loads(cli(*words, "--json").stdout)


@pytest.fixture
def mixed(problems):
    loop, crash = "    while n < 1:\n        pass\n", first("import os; os._exit(1)")
    score(
        "run",
        RIGHT,
        WRONG,
        "    return 8 // n\n",
        "    return (\n",
        fenced(RIGHT),
        loop,
        RIGHT,
        crash,
        f"    raise KeyError\n#{HOSTILE}",
    )


def test_a_folder_and_a_plain_file_give_the_scores_and_the_kinds(mixed):
    folder, plain = as_json("report", "run"), as_json("report", "run.jsonl")
    assert folder["scores"] == plain["scores"] and folder["scores"]["pass@1"][
        "value"
    ] == pytest.approx(2 / 9)
    assert folder["scores"]["pass@1"]["standard_error"] == pytest.approx(2 / 9)
    kinds = {"wrong_answer": 1, "exception": 2, "syntax": 1, "format": 1, "timeout": 1, "crash": 1}
    assert folder["failures"] == kinds and folder["exceptions"] == {
        "ZeroDivisionError": 1,
        "KeyError": 1,
    }
    # An exception with no message looks like a failed assertion.
    assert plain["failures"] == {**kinds, "wrong_answer": 2, "exception": 1}
    text = cli("report", "run", "--k=1,3").stdout
    assert (
        re.search(r"pass@3 +33\.3% +33\.3% +6\.1% to 79\.2%", text) and "ZeroDivisionError" in text
    )


def test_a_sample_file_is_not_taken_for_results(problems):
    assert "line 1: the row lacks 'passed'" in cli("report", write_samples(RIGHT), status=1).stderr


def test_compare_pairs_the_tasks_and_names_what_else_differs():
    write_rows("problems.jsonl", [{**PROBLEM, "task_id": f"t/{n}"} for n in range(12)])
    score("a", RIGHT, *[WRONG] * 11, tasks=12)
    score("b", WRONG, *[RIGHT] * 11, tasks=12, judge="strict", timeout=5)
    score("c", RIGHT, RIGHT, WRONG)
    much, little = as_json("compare", "a", "b", "c")["comparisons"]
    assert (much["better_in_a"], len(much["better_in_b"]), much["exact"]) == (["t/0"], 11, True)
    assert much["p_value"] == 2 * 13 / 2**12 and much["difference"]["value"] == pytest.approx(
        10 / 12
    )
    assert much["conclusion"] == "b is 83.3 points above a, which is more than noise."
    assert much["caveats"] == [
        "they differ in judge (official and strict)",
        "they differ in time limit (3.0 and 5.0)",
    ]
    assert "within noise" in little["conclusion"] and "Only the 3 in both" in little["caveats"][0]
    shutil.copyfile("b.jsonl", "copy")
    assert "does not record its data set" in cli("compare", "a", "copy").stdout


def test_runs_on_different_data_sets_are_refused(problems):
    score("a", RIGHT)
    score("b", RIGHT, problem_file=write_rows("other", [PROBLEM]))
    assert "different data sets" in cli("compare", "a", "b", status=1).stderr
    write_rows("c", [{"task_id": "u/0", "completion": "", "result": "passed", "passed": True}])
    assert "no task in common" in cli("compare", "a.jsonl", "c", status=1).stderr


def test_some_bare_numbers_are_not_taken_for_humanevals(humaneval):
    for name, task_id in (("mbpp", 11), ("humaneval", "HumanEval/11")):
        write_rows(
            name, [{"task_id": task_id, "completion": "", "result": "passed", "passed": True}]
        )
    assert "no task in common" in cli("compare", "mbpp", "humaneval", status=1).stderr
    cli("compare", "mbpp", "humaneval", "--benchmark=humaneval")


def test_explain_shows_the_values_the_traceback_or_the_loop(mixed):
    def explain(*words):
        return " ".join(cli("explain", *words).stdout.split())

    wrong = explain("run.jsonl", "t/1", "--problem_file=problems.jsonl")
    assert "3 return n" in wrong
    assert wrong.endswith("Test: assert candidate(4) == 8 Call: candidate(4) Expected: 8 Actual: 4")
    assert "Traceback: line 3: return 8 // n Raised: ZeroDivisionError" in explain("run", "2")
    assert re.search(r"Call: candidate\(0\) Was at: line [34]", explain("run", "t/2", "--sample=1"))
    hostile = explain("run", "t/2", "--sample=2")
    assert "\\x1b[2J" in hostile and "\x1b" not in hostile


def test_explain_shows_a_contest_problems_failing_test():
    samples = write_rows("s", [{"task_id": "sum_a", "code": "print(3)"}])
    evaluate_functional_correctness(samples, problem_file=write_rows("p", [STDIN]), out_dir="run")
    for words in (["run"], ["s_results.jsonl", "--problem_file=p"]):
        assert " ".join(cli("explain", *words, "sum_a").stdout.split()).endswith(
            "Input: 2 2 Expected: 4 Actual: 3"
        )


def test_the_page_escapes_every_text_and_says_when_it_shows_only_some_samples():
    write_rows("problems.jsonl", [{**PROBLEM, "task_id": HOSTILE}])
    rows = [
        {
            "task_id": HOSTILE,
            "completion": (
                f"    raise type({HOSTILE!r}, (OSError,), {{}})({HOSTILE!r} + '\\ud800{n}')"
            ),
        }
        for n in range(9)
    ]
    evaluate_functional_correctness(
        write_rows("s", rows), problem_file="problems.jsonl", out_dir="<run>"
    )
    for words in (["report", "<run>"], ["compare", "<run>", "s_results.jsonl"]):
        assert "\x1b" not in cli(*words, "--html=page.html").stdout
        page = Path("page.html").read_text()
        assert "<img" not in page and "<run>" not in page and page.count("</script>") == 1
        assert re.search(r"shows \d+ of \d+ samples", page) and not re.search(r"https?:", page)
    assert "an input" in cli("report", "<run>", "--html=<run>/summary.json", status=1).stderr
