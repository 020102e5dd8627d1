"""Shards, `merge`, scoring a run again, and a whole sweep."""

import hashlib
import json
import os
import shutil
import threading
from pathlib import Path

import pytest
from helpers import (
    CLI,
    PROBLEM,
    RIGHT,
    ROOT,
    WRONG,
    cli,
    fenced,
    read_json,
    read_rows,
    wait_until,
    write_rows,
    write_samples,
)
from servers import Checkpoint, api_error

import human_eval
from human_eval.benchmarks.families import SETS
from human_eval.inputs import datasets

SAMPLED = "--temperature=0.8", "--n_samples=2"


@pytest.fixture
def model(problems):
    with Checkpoint("step-1", RIGHT) as running:
        yield running


def fingerprint(folder):
    results = read_json(f"{folder}/results.json")
    del results["runAt"]
    return results


def requests_in(folder):
    return [(row["task_id"], row["request"]) for row in read_rows(f"{folder}/samples.jsonl")]


@pytest.mark.parametrize("output", ["run --out_dir", "generate --output"])
def test_merged_shards_have_the_fingerprint_of_a_whole_run(model, output):
    verb, flag = output.split()
    cli("run", *model.flags, *SAMPLED, "--seed=3", "--out_dir=whole")
    for index in (1, 2):
        with Checkpoint("step-1", RIGHT) as own:
            cli(verb, *own.flags, *SAMPLED, "--seed=3", f"--shard={index}/2", f"{flag}={index}")
    cli("merge", 2, 1, "--out_dir=merged")
    assert fingerprint("merged") == fingerprint("whole")
    assert requests_in("merged") == requests_in("whole")
    assert "verified" in cli("verify", "merged").stdout
    cli("run", *model.flags, *SAMPLED, "--seed=3", "--out_dir=merged", "--n_samples=3", "--resume")
    assert len(model.requests) == 6 + 3


def test_more_samples_merge_into_one_run_unless_a_seed_repeats(model):
    for seed in (0, 1, 2, 9):
        cli("run", *model.flags, *SAMPLED, f"--seed={seed}", f"--out_dir={seed}")
    cli("run", *model.flags, *SAMPLED, "--seed=0", "--n_samples=4", "--out_dir=whole")
    cli("merge", 2, 0, "--out_dir=merged")
    assert fingerprint("merged") == fingerprint("whole")
    assert requests_in("merged") == requests_in("whole")
    assert "with seed 1" in cli("merge", 0, 1, "--out_dir=twice", status=1).stderr
    cli("merge", 0, 9, "--out_dir=gap")
    assert read_json("gap/run.json")["inputs"]["decoding"]["seed"] == [0, 9]


@pytest.mark.parametrize(
    ("weights", "flag", "cause"),
    [
        ("step-2", "--workers=1", "the weights that are served"),
        ("step-1", "--model=other", "the model's name"),
        ("step-1", "--top_p=0.5", "top_p"),
        ("step-1", "--timeout=9", "--timeout"),
        ("step-1", "--shard=1/2", "shard 2/2 is missing"),
        ("step-1", "--max_problems=2", "is missing"),
    ],
)
def test_merge_refuses_what_is_not_one_run(model, weights, flag, cause):
    cli("run", *model.flags, "--shard=1/2", "--out_dir=a")
    with Checkpoint(weights, RIGHT) as other:
        cli("run", *other.flags, "--shard=2/2", flag, "--out_dir=b")
    assert cause in cli("merge", "a", "b", "--out_dir=c", status=1).stderr
    assert not os.path.exists("c")


def test_merge_refuses_a_copy_and_an_unfinished_run(model):
    cli("run", *model.flags, "--out_dir=a")
    shutil.copytree("a", "b")
    assert "the same samples" in cli("merge", "a", "b", "--out_dir=c", status=1).stderr
    os.unlink("b/summary.json")
    assert "unfinished" in cli("merge", "a", "b", "--out_dir=c", status=1).stderr


def test_merge_refuses_a_copy_of_an_earlier_releases_run():
    shutil.copytree(ROOT / "data", "data")
    for name in "ab":
        shutil.copytree(ROOT / "tests/fixtures/run-v1", name)
    assert "the same samples" in cli("merge", "a", "b", "--out_dir=c", status=1).stderr


def test_a_merge_of_functions_says_that_nothing_shows_them_to_be_one(problems):
    for index in (1, 2):
        human_eval.run(
            lambda _: RIGHT, problem_file=problems, shard=f"{index}/2", out_dir=str(index)
        )
    cli("merge", 1, 2, "--out_dir=all")
    assert "do not record their weights" in cli("table", "all").stdout


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "1/4"])
def test_a_wrong_shard_is_refused(model, shard):
    assert "--shard" in cli("run", *model.flags, f"--shard={shard}", status=2).stderr
    assert not model.requests


@pytest.mark.parametrize(("weights", "name"), [("step-2", "m"), ("step-1", "other")])
def test_evaluate_refuses_a_file_that_joins_two_generated_models(model, weights, name):
    cli("generate", *model.flags, "--output=a")
    with Checkpoint(weights, WRONG) as other:
        cli("generate", *other.flags, f"--model={name}", "--output=b")
    write_rows("both", read_rows("a") + read_rows("b"))
    stderr = cli("evaluate", "both", "-p", "problems.jsonl", status=1).stderr
    assert "different models" in stderr and "Split the file" in stderr


def test_another_tools_file_that_mixes_models_is_scored_with_a_finding(problems):
    rows = [{"task_id": f"t/{n}", "completion": RIGHT, "model": f"m{n % 2}"} for n in range(3)]
    cli("evaluate", write_rows("s", rows), "-p", problems, "--out_dir=run")
    for run in ("run", "s_results.jsonl"):
        assert "name 2 models" in cli("table", run).stdout


def test_a_run_is_scored_again_and_keeps_its_model_and_decoding(model):
    cli("run", *model.flags, "--max_problems=2", "--timeout=9")
    cli(
        "run", *model.flags, "--max_problems=2", "--timeout=9", "--judge=strict", "--out_dir=direct"
    )
    cli("evaluate", "results", "--out_dir=again", "--judge=strict")
    assert fingerprint("again") == fingerprint("direct")
    assert read_json("again/summary.json")["model"] == "m"
    assert "verified" in cli("verify", "again").stdout
    assert not list(Path().glob("*_results.jsonl"))
    assert "part of the run" in cli("evaluate", "results", "--out_dir=results", status=1).stderr


def test_scoring_again_asks_for_the_access_that_the_run_had(model):
    cli("run", *model.flags, "--allow_processes")
    assert "--allow_processes" in cli("evaluate", "results", "--out_dir=again", status=1).stderr


def test_samples_that_are_said_to_be_greedy_earn_the_plain_id(model, problems):
    cli("evaluate", write_samples(*[RIGHT] * 3), "-p", problems, "--out_dir=run", "--greedy")
    assert cli("verify", "run").stdout.startswith("verified: custom@v1.0,")
    cli("generate", *model.flags, "--temperature=0.8", "--output=hot")
    words = "evaluate", "hot", "-p", problems, "--out_dir=other", "--greedy"
    assert "was sampled" in cli(*words, status=2).stderr


def test_a_commands_run_may_be_said_to_be_greedy_and_a_servers_may_not(model, problems):
    for index in (1, 2):
        flags = "--model_command=echo pass", f"--problem_file={problems}", f"--shard={index}/2"
        cli("run", *flags, f"--out_dir={index}")
        cli("evaluate", index, "--greedy", f"--out_dir=greedy-{index}")
    cli("merge", "greedy-1", "greedy-2", "--out_dir=all")
    assert cli("verify", "all").stdout.startswith("verified: custom@v1.0,")
    cli("run", *model.flags)
    stderr = cli("evaluate", "results", "--greedy", "--out_dir=other", status=2).stderr
    assert "its own temperature" in stderr


def test_merge_extracts_if_its_parts_did_or_if_it_is_told_to(model):
    model.script = lambda request: fenced(RIGHT)
    for index in (1, 2):
        cli("run", *model.flags, "--mode=completion", f"--shard={index}/2", f"--out_dir={index}")
        cli("evaluate", index, "--extract", f"--out_dir=extracted-{index}")
    assert "'pass@1': 1.0" in cli("merge", "extracted-1", "extracted-2", "--out_dir=a").stdout
    assert "verified" in cli("verify", "a").stdout
    assert "--extract" in cli("merge", "extracted-1", 2, "--out_dir=b", status=1).stderr
    assert "'pass@1': 1.0" in cli("merge", "extracted-1", 2, "--out_dir=b", "--extract").stdout
    assert "--extract" in cli("merge", 1, 2, "--out_dir=c").stderr


@pytest.fixture
def two_sets(monkeypatch, tmp_path):
    """Stand-ins for HumanEval and HumanEval+, with one prompt that differs."""
    monkeypatch.setattr(datasets, "folders", lambda: [tmp_path])
    for name, last in (("humaneval", "# two\n"), ("humaneval+", "# 2\n")):
        rows = [
            {**PROBLEM, "task_id": f"t/{n}", "prompt": start + PROBLEM["prompt"]}
            for n, start in enumerate(["# zero\n", "# one\n", last])
        ]
        write_rows(name, rows)
        source = datasets.Source(name, "", hashlib.sha256(Path(name).read_bytes()).hexdigest())
        monkeypatch.setitem(SETS, name, SETS[name]._replace(source=source))
    return "--benchmark=humaneval,humaneval+"


def test_benchmarks_share_a_reply_to_an_identical_request(model, two_sets):
    cli("run", *model.flags[:2], two_sets, *SAMPLED)
    first, second = (read_rows(f"results/{name}/samples.jsonl") for name in os.listdir("results"))
    assert len(model.requests) == 8 and first[:4] == second[:4] and first[0] != first[1]


def test_a_benchmark_that_is_added_to_a_run_pays_for_no_reply_twice(model, two_sets):
    for index in (1, 2):
        words = "run", *model.flags[:2], f"--shard={index}/2", f"--out_dir={index}", "--resume"
        cli(*words)
        cli(*words, two_sets)
    assert len(model.requests) == 4  # for three tasks, and the one prompt that differs
    cli("merge", 1, 2, "--out_dir=all")
    assert cli("verify", "all").stdout.count("verified: ") == 2
    table = json.loads(cli("table", "all", "--format=json").stdout)
    assert (len(table["models"]), table["benchmarks"]) == (1, ["humaneval", "humaneval+"])


@pytest.mark.parametrize("began_alone", [False, True])
def test_overwrite_leaves_no_old_benchmark_beside_the_new_run(model, two_sets, began_alone):
    words = "run", *model.flags[:2], "--resume"
    if began_alone:
        cli(*words)
    cli(*words, two_sets)
    cli(*words)
    assert len(model.requests) == 4
    cli("run", *model.flags[:2], "--overwrite")
    [cell] = json.loads(cli("table", "results", "--format=json").stdout)["cells"]
    assert cell["benchmark"] == "humaneval" and len(model.requests) == 7
    assert cli("verify", "results").stdout.count("verified: ") == 1
    assert "verified: " in cli("verify", "results/humaneval+/replaced/1").stdout


def test_a_larger_run_that_stops_keeps_every_sample_and_can_be_taken_back(model, two_sets):
    words = "run", *model.flags[:2], "--temperature=1", "--seed=0", "--workers=1", "--resume"
    cli(*words, "--n_samples=2")
    finished = read_rows("results/samples.jsonl")
    answer = model.script
    model.script = lambda request: answer(request) if len(model.requests) < 9 else api_error(400)
    cli(*words, "--n_samples=20", status=1)
    assert len(read_rows("results/samples.jsonl")) == 8
    asked = len(model.requests)
    cli(*words, "--n_samples=2")
    assert read_rows("results/samples.jsonl") == finished and len(model.requests) == asked


def test_a_csv_table_has_its_steps_in_order(model, two_sets):
    for step in (500, 1000):
        cli("run", model.flags[1], f"--model=step-{step}", f"--out_dir=runs/step-{step}")
    _, *rows = cli("table", "runs", "--format=csv").stdout.splitlines()
    assert [row.split(",")[0] for row in rows] == ["step-500", "step-1000"]


def test_verify_misses_no_finding_that_was_taken_out(model, two_sets):
    cut_off = {"message": {"content": "def"}, "finish_reason": "length"}
    model.script = lambda request: (200, {"choices": [cut_off]})
    cli("run", *model.flags[:2])
    cli("share", "results", "--out_dir=public")
    for folder in ("results", "public"):
        cli("verify", folder)
        summary = Path(folder, "summary.json")
        summary.write_text(json.dumps({**read_json(summary), "findings": []}))
        printed = cli("verify", folder, status=1).stdout
        assert printed == "differs: findings.cut_off: the folder has 0, but it is 3\n"


def test_overwrite_changes_no_benchmarks_folder_until_all_are_checked(model, two_sets):
    cli("run", *model.flags[:2], two_sets)
    os.unlink("results/humaneval+/run.json")
    cli("run", *model.flags[:2], two_sets, "--overwrite", status=1)
    assert "verified" in cli("verify", "results/humaneval").stdout


def test_verify_and_share_take_every_benchmark_of_a_run(model, two_sets):
    cli("run", *model.flags[:2], two_sets)
    assert "such as results/humaneval" in cli("evaluate", "results", status=1).stderr
    cli("share", "results", "--out_dir=public")
    assert cli("verify", "public").stdout.count("verified: ") == 2
    last = Path("public/humaneval+/results.json")
    last.write_text(json.dumps({**read_json(last), "score": 0.123}))
    printed = cli("verify", "public", status=1).stdout
    assert "verified: " in printed and "humaneval+:\ndiffers: score" in printed


def test_the_shards_of_several_benchmarks_merge(model, two_sets):
    for index in (1, 2):
        cli("run", *model.flags[:2], two_sets, f"--shard={index}/2", f"--out_dir={index}")
    cli("merge", 1, 2, "--out_dir=all")
    assert read_json("all/humaneval+/summary.json")["total"] == 3
    assert read_json("all/humaneval/summary.json")["total"] == 3


def test_a_sweep_that_is_killed_once_ends_in_the_right_table(start):
    write_rows("problems.jsonl", [{**PROBLEM, "task_id": f"t/{n}"} for n in range(6)])
    for step, right in ((1000, 4), (1500, 6), (500, 2)):
        with Checkpoint(f"step-{step}", RIGHT) as model:
            answers = [RIGHT] * right + [WRONG] * (6 - right)
            killed = threading.Event()

            def script(request, model=model, answers=answers, step=step, killed=killed):
                if step == 1000 and len(model.requests) == 2:
                    return killed.wait(60) and "drop"
                return answers.pop()

            model.script = script
            for shard in (1, 2):
                words = ["run", *model.flags, "--mode=completion", "--workers=1", "--resume"]
                words += [f"--shard={shard}/2", f"--out_dir=shards/{step}-{shard}"]
                if (step, shard) == (1000, 1):
                    process = start([*CLI, *words])
                    wait_until(lambda model=model: len(model.requests) == 2)
                    process.kill()
                    process.wait()
                    killed.set()
                cli(*words)
            assert len(model.requests) == 6 + (step == 1000)
        cli("merge", f"shards/{step}-1", f"shards/{step}-2", f"--out_dir=runs/step-{step}")
    table = json.loads(cli("table", "runs", "--format=json").stdout)
    values = {cell["model"]: cell["value"] for cell in table["cells"]}
    assert table["models"] == ["m (step-500)", "m (step-1000)", "m (step-1500)"]
    assert [values[name] for name in table["models"]] == pytest.approx([2 / 6, 4 / 6, 1])
    assert table["footnotes"] == {}
