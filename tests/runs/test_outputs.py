"""What an output may replace, and what a run that is shared holds."""

import gzip
import os
import resource
from pathlib import Path

import pytest
from helpers import (
    MBPP,
    PROBLEM,
    RIGHT,
    SECRET,
    STDIN,
    WRONG,
    cli,
    fenced,
    linux_only,
    read_json,
    read_rows,
    write_rows,
    write_samples,
)
from servers import Checkpoint

PRECIOUS = [
    "notes.txt",
    "other.jsonl",
    "other.csv",
    "other.gz",
    "more_problems",
    "run/details.jsonl",
    "run/run.json",
]


@pytest.fixture
def scored(problems):
    write_samples(WRONG, name="other.jsonl")
    Path("other.csv").write_text("task_id,completion\nt/0,pass\n")
    Path("other.gz").write_bytes(gzip.compress(Path("other.jsonl").read_bytes()))
    Path("notes.txt").write_text("Remember this.\n")
    write_rows("more_problems", [PROBLEM])
    words = "evaluate", write_samples(*[RIGHT] * 3), "-p", problems
    cli(*words, "--out_dir=run")
    return words


@pytest.mark.parametrize("name", PRECIOUS)
def test_no_output_replaces_samples_problems_or_a_runs_file_unasked(scored, problems, name):
    before = Path(name).read_bytes()
    for words in (scored, ("check-problems", problems)):
        assert "--overwrite" in cli(*words, f"--output={name}", status=1).stderr
    for flag in ("csv", "html"):
        cli("report", "samples.jsonl_results.jsonl", f"--{flag}={name}", status=1)
    assert Path(name).read_bytes() == before
    cli(*scored, f"--output={name}", "--overwrite")
    assert Path(name).read_bytes() != before


def test_an_output_replaces_an_earlier_one_of_its_kind(scored):
    Path("out").touch()
    for _ in range(2):
        cli(*scored, "--output=out")
        cli("report", "run", "--csv=tasks.csv", "--html=page.html")


def test_not_even_overwrite_lets_results_replace_a_models_replies(scored):
    with Checkpoint("step-1", RIGHT) as model:
        cli("generate", *model.flags, "--output=paid")
        assert (
            "part of the run"
            in cli("generate", *model.flags, "--output=run/samples.jsonl", status=1).stderr
        )
    for name in ("paid", "paid.journal"):
        cli(*scored, f"--output={name}", "--overwrite", status=1)


def test_a_missing_harness_url_is_noted_and_can_be_set_afterwards(scored):
    assert "human-eval link run --harness_url=URL" in cli(*scored, "--out_dir=run").stderr
    cli("link", "run", "--harness_url=ftp://x", status=2)
    cli("link", "run", "--harness_url=https://example.org/tree/abc")
    assert read_json("run/results.json")["harnessUrl"] == "https://example.org/tree/abc"
    assert "verified" in cli("verify", "run").stdout


@pytest.mark.parametrize(
    ("row", "sample"),
    [
        (STDIN, "a, b = input().split()\nprint(int(a) + int(b) if int(a) < 9 else a * 2)"),
        (
            {**PROBLEM, "test": f"def check(f): assert f({SECRET}) == 2 * {SECRET}"},
            "    print(n)\n    raise KeyError(n)",
        ),
    ],
)
def test_a_shared_run_has_no_text_of_the_tests_and_still_verifies(row, sample):
    task_id = row.get("task_id", row.get("question_id"))
    write_rows("s", [{"task_id": task_id, "completion": sample, "tests": SECRET}])
    cli("evaluate", "s", "-p", write_rows("p", [row]), "--out_dir=run")
    cli("share", "run", "--out_dir=public")
    assert SECRET in Path("run/details.jsonl").read_text()
    assert not any(SECRET in path.read_text() for path in Path("public").iterdir())
    assert cli("verify", "public").stdout == cli("verify", "run").stdout
    assert (
        cli("report", "public").stdout.split(":", 1)[1]
        == cli("report", "run").stdout.split(":", 1)[1]
    )
    cli("share", "run", "--out_dir=public", status=1)


def text_in(folder):
    return "".join(path.read_text() for path in Path(folder).iterdir())


def test_a_shared_run_has_no_prompt_or_reply_that_quotes_the_tests():
    test = f"assert halve({SECRET}) == {SECRET} / 2"
    write_rows("problems.jsonl", [{**MBPP, "test_list": [test]}])
    messages = [
        {"content": f"For {test}:\n{fenced(MBPP['code'])}", "reasoning": test},
        {"content": f"<think>{test}\n{fenced(MBPP['code'])}"},
    ]
    with Checkpoint("step-1", RIGHT) as model:
        model.script = lambda request: (200, {"choices": [{"message": messages.pop()}]})
        assert "1/2" in cli("run", *model.flags, "--n_samples=2").stdout
    cli("share", "results", "--out_dir=public")
    assert SECRET in model.requests[0]["messages"][-1]["content"]
    assert SECRET not in text_in("public")
    assert read_json("public/results.json") == read_json("results/results.json")
    assert cli("verify", "public").stdout == cli("verify", "results").stdout
    assert cli("table", "public").stdout == cli("table", "results").stdout
    assert "differ in" not in cli("compare", "results", "public").stdout


def test_a_page_of_a_shared_run_quotes_no_test(problems):
    cli("evaluate", write_samples(RIGHT, WRONG, WRONG), f"--problem_file={problems}", "--out_dir=a")
    cli("share", "a", "--out_dir=public")
    for name, is_quoted in (("a", True), ("public", False)):
        cli("report", name, f"--html={name}.html")
        assert ("candidate(4)" in Path(f"{name}.html").read_text()) == is_quoted


def test_a_shared_run_has_no_key_address_or_absolute_path(problems, monkeypatch, tmp_path):
    os.mkdir("readable")
    with Checkpoint(str(tmp_path / "weights"), RIGHT) as model:
        model.script = lambda request: RIGHT
        body = '--extra_body={"top_k": 20, "auth": {"api_key": "sk-mine"}}'
        cli("run", *model.flags, body, "--allow_read=readable")
    monkeypatch.chdir("readable")
    assert "benchmarkInputHash" in cli("share", "../results", "--out_dir=public").stderr
    for private in ("sk-mine", model.url, str(tmp_path)):
        assert private not in text_in("public")
    assert read_json("public/run.json")["inputs"]["decoding"]["extra_body"]["top_k"] == 20
    assert (
        "verified"
        in cli("verify", "public", f"--problem_file=../{problems}", "--allow_read=.").stdout
    )
    assert "100.0%" in cli("report", "public").stdout
    assert "problems" in cli("table", "public").stdout
    cli("compare", "../results", "public")


@linux_only
def test_a_full_disks_error_names_the_path(scored):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    assert (
        "page.html" in cli("report", "run", "--html=page.html", status=1, preexec_fn=limit).stderr
    )
    flags = "--model_command=seq 1000", "--problem_file=problems.jsonl", "--mode=completion"
    stderr = cli("generate", *flags, "--output=big", status=1, preexec_fn=limit).stderr
    assert "big.journal" in stderr


@pytest.mark.parametrize(
    "earlier",
    [
        {
            "base_status": "pass",
            "plus_status": "pass",
            "base_fail_tests": [],
            "plus_fail_tests": [],
        },
        {"passed": False, "refused": True},
        {"passed": True, "status": "OK", "exit_code": 0},
    ],
)
def test_a_result_that_is_scored_again_keeps_no_column_of_the_earlier_verdict(earlier):
    write_rows("s", [{"task_id": "t/0", "completion": WRONG, "mine": 1, **earlier}])
    cli("evaluate", "s", "-p", write_rows("p", [PROBLEM]))
    [row] = read_rows("s_results.jsonl")
    assert row.keys() == {"task_id", "completion", "mine", "result", "passed"}


def test_an_output_whose_name_ends_in_gz_is_compressed(problems):
    with Checkpoint("step-1", RIGHT) as model:
        for _ in range(2):
            cli("generate", *model.flags, "--output=s.jsonl.gz", "--resume")
            cli("evaluate", "s.jsonl.gz", "-p", problems, "--output=r.jsonl.gz")
    for name in ("s.jsonl.gz", "r.jsonl.gz"):
        assert len(gzip.decompress(Path(name).read_bytes()).splitlines()) == 3
    assert "100.0%" in cli("report", "r.jsonl.gz").stdout
