"""A score that lacks some of the samples that were asked for says so, wherever it is stored."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import PROBLEM, RIGHT, cli, read_json, read_rows, write_rows
from servers import Checkpoint, api_error

TWO_EACH = "--n_samples=2", "--seed=0", "--temperature=0.8"
FILTERED = api_error(400, code="content_filter")


@pytest.fixture
def model(problems):
    """Its `refusal`, if it has one, answers each task's second request."""
    with Checkpoint("step-1", RIGHT) as running:
        answer = running.script
        running.refusal = api_error(400)
        running.script = lambda request: request["seed"] and running.refusal or answer(request)
        yield running


def kinds_in(folder):
    return [finding["kind"] for finding in read_json(f"{folder}/summary.json")["findings"]]


def evaluate(samples, *flags, status=0):
    return cli("evaluate", samples, "-p", "problems.jsonl", *flags, status=status)


@pytest.mark.parametrize("samples", ["results", "results/samples.jsonl", "copy"])
def test_an_unfinished_run_is_scored_only_on_request_and_with_a_finding(model, samples):
    cli("run", *model.flags, *TWO_EACH, status=1)
    shutil.copy("results/samples.jsonl", "copy")
    assert "--ignore_incomplete" in evaluate(samples, "--out_dir=rest", status=1).stderr
    evaluate(samples, "--out_dir=rest", "--ignore_incomplete")
    assert kinds_in("rest") == ["unfinished"]
    assert "did not finish" in cli("table", "rest").stdout


def test_a_run_that_was_killed_before_it_was_scored_is_unfinished_too(model):
    cli("run", *model.flags, "--seed=0")
    os.unlink("results/summary.json")
    for samples in ("results", "results/samples.jsonl"):
        assert "unfinished run" in evaluate(samples, status=1).stderr


def test_that_a_run_was_unfinished_outlasts_scoring_again_and_merging(model):
    cli("run", *model.flags, *TWO_EACH, "--max_problems=2", status=1)
    cli("evaluate", "results", "--out_dir=rest", "--ignore_incomplete")
    cli("evaluate", "rest", "--out_dir=again")
    cli("merge", "rest", "--out_dir=merged")
    for folder in ("rest", "again", "merged"):
        assert kinds_in(folder) == ["unfinished", "incomplete"]


def test_shards_that_make_a_whole_are_not_incomplete(model):
    for index in (1, 2):
        cli("run", *model.flags, "--seed=0", f"--shard={index}/2", f"--out_dir={index}")
        cli("evaluate", index, f"--out_dir=again-{index}")
    cli("merge", "again-1", "again-2", "--out_dir=merged")
    assert kinds_in("again-1") == ["incomplete"] and kinds_in("merged") == []


def test_generate_keeps_an_unfinished_runs_samples_under_another_name_until_it_ends(model):
    stderr = cli("generate", *model.flags, *TWO_EACH, status=1).stderr
    assert "samples.jsonl.unfinished" in stderr and not os.path.exists("samples.jsonl")
    evaluate("samples.jsonl.unfinished", status=1)
    evaluate("samples.jsonl.unfinished", "--ignore_incomplete", "--out_dir=rest")
    assert kinds_in("rest") == ["unfinished"] and read_json("rest/summary.json")["total"] == 3
    model.refusal = None
    cli("generate", *model.flags, *TWO_EACH, "--resume")
    evaluate("samples.jsonl", "--out_dir=whole")
    assert kinds_in("whole") == [] and not os.path.exists("samples.jsonl.unfinished")


def test_overwrite_moves_an_unfinished_file_aside(model):
    cli("generate", *model.flags, *TWO_EACH, status=1)
    cli("generate", *model.flags, "--seed=0", "--overwrite")
    assert list(Path().rglob("*.unfinished")) == [Path("replaced/1/samples.jsonl.unfinished")]


def test_a_finished_file_stays_finished_when_asking_for_more_fails(model):
    cli("generate", *model.flags, *TWO_EACH, "--n_samples=1")
    cli("generate", *model.flags, *TWO_EACH, "--resume", status=1)
    evaluate("samples.jsonl", "--out_dir=run")
    assert kinds_in("run") == []


@pytest.mark.parametrize(
    ("verb", "samples"), [("generate", "samples.jsonl"), ("run", "results/samples.jsonl")]
)
def test_filtered_samples_are_counted_when_their_file_is_scored(model, verb, samples):
    model.refusal = FILTERED
    cli(verb, *model.flags, *TWO_EACH)
    assert "stopped 3 of 6 samples" in evaluate(samples, "--out_dir=first").stderr
    cli("evaluate", "first", "--out_dir=again")
    for folder in ("first", "again"):
        assert kinds_in(folder) == ["left_out_by_filter"]
        assert read_json(f"{folder}/summary.json")["filtered"] == {"t/0": 1, "t/1": 1, "t/2": 1}
    assert "verified" in cli("verify", "again").stdout


def test_filtered_samples_are_counted_only_for_the_tasks_in_use(model):
    model.refusal = FILTERED
    cli("run", *model.flags, *TWO_EACH)
    flags = "-p", write_rows("one", [PROBLEM]), "--ignore_incomplete", "--out_dir=again"
    cli("evaluate", "results", *flags)
    assert read_json("again/summary.json")["filtered"] == {"t/0": 1}


def test_a_journal_says_nothing_of_other_samples_in_its_files_place(model):
    model.refusal = FILTERED
    cli("generate", *model.flags, *TWO_EACH)
    cli("generate", *model.flags, "--seed=0", "--output=other")
    write_rows("samples.jsonl", read_rows("other"))
    evaluate("samples.jsonl", "--out_dir=run")
    assert kinds_in("run") == []
