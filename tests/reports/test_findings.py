"""What changes a score's meaning is stored with it, and shown wherever the score is."""

import json
from pathlib import Path

import pytest
from helpers import ANYTHING, RIGHT, STDIN, SUM_STDIN, WRONG, cli, read_json, write_rows

from human_eval.benchmarks.families import SETS

ROWS = [
    *[{"completion": RIGHT}] * 4,
    {"completion": WRONG, "finish_reason": "length"},
    {"completion": None},
    {"completion": ANYTHING},
    {"completion": "    import absent_package\n"},
]
REMARKS = ["12% cut off", "12% null", "12% overturned", "12% lacking a package"]


@pytest.fixture
def scored(problems):
    write_rows("s", [{"task_id": f"t/{n % 3}", **row} for n, row in enumerate(ROWS)])
    cli("evaluate", "s", "-p", problems, "--out_dir=run")
    cli("evaluate", "s", "-p", problems, "--out_dir=older")
    summary = read_json("older/summary.json")
    del summary["findings"]
    Path("older/summary.json").write_text(json.dumps(summary))


def test_findings_are_stored_and_shown_beside_the_score(scored):
    counts = {each["kind"]: each["samples"] for each in read_json("run/summary.json")["findings"]}
    assert counts == {"cut_off": 1, "null_completion": 1, "overturned": 1, "missing_import": 1}
    for run in ("run", "older", "s_results.jsonl"):
        report = json.loads(cli("report", run, "--json").stdout)
        assert {each["kind"]: each["samples"] for each in report["findings"]} == counts
        [cell] = json.loads(cli("table", run, "--format=json").stdout)["cells"]
        assert sorted(cell["remarks"]) == sorted(REMARKS)

    texts = [cli("report", "run", "--html=page.html").stdout, cli("compare", "run", "older").stdout]
    for text in (*texts, Path("page.html").read_text()):
        assert "1 of 8 samples failed after being cut off" in text and "absent_package" in text
    for format in ("text", "markdown", "csv", "html"):
        assert "12% cut off" in cli("table", "run", f"--format={format}").stdout
    assert r"12\% cut off" in cli("table", "run", "--format=latex").stdout


@pytest.mark.parametrize("language", "cpp cs java js php rs sh ts".split())
def test_task_92_is_a_known_fault_where_3_and_3_point_0_are_one_value(language):
    is_known = "HumanEval_92_any_int" in SETS[f"multipl-e-{language}"].faults
    assert is_known == (language not in ("php", "sh"))


def test_livecodebenchs_faulty_tasks_reach_the_table():
    write_rows("p", [{**STDIN, "question_id": "abc311_c"}])
    write_rows("s", [{"question_id": "abc311_c", "completion": SUM_STDIN}])
    cli("evaluate", "s", "-p", "p", "--out_dir=run")
    for verb in ("report", "table"):
        assert "known to be faulty: abc311_c" in cli(verb, "run").stdout


def test_a_plain_results_file_of_an_unfinished_run_says_so():
    verdict = {"result": "passed", "passed": True, "unfinished_run": True}
    write_rows("results.jsonl", [{"task_id": "t/0", "completion": RIGHT, **verdict}])
    assert "did not finish" in cli("table", "results.jsonl").stdout
