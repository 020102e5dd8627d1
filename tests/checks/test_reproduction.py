from pathlib import Path

import pytest
from helpers import PROBLEM, RIGHT, WRONG, cli, first, read_rows, write_rows, write_samples


@pytest.mark.parametrize(("key", "value"), [("base_status", "pass"), ("refused", True)])
def test_verify_checks_each_detail_that_a_report_takes_a_score_from(key, value):
    problems = write_rows("plus", [{**PROBLEM, "base_input": [[4]], "plus_input": [[-1]]}])
    samples = write_samples(RIGHT, WRONG, tasks=1)
    cli("evaluate", samples, f"--problem_file={problems}", "--out_dir=run")
    cli("verify", "run")
    right, wrong = read_rows("run/details.jsonl")
    write_rows("run/details.jsonl", [right, {**wrong, key: value}])
    assert f"{key}: that of t/0" in cli("verify", "run", status=1).stdout


def test_verify_asks_for_the_paths_that_the_run_could_read(problems):
    data = Path("data").absolute()
    data.write_text("")
    samples = write_samples(*[first(f"open({str(data)!r})")] * 3)
    cli("evaluate", samples, f"--problem_file={problems}", "--out_dir=run", "--allow_read=data")
    assert "--allow_read" in cli("verify", "run", status=1).stderr
    cli("verify", "run", "--allow_read=data")
