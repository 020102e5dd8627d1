"""Saved replies are used again only for the model that the user vouches for."""

import asyncio
import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from helpers import (
    PROBLEM,
    RIGHT,
    ROOT,
    STDIN,
    WRONG,
    cli,
    fenced,
    read_json,
    read_rows,
    write_rows,
)
from servers import Checkpoint, api_error

import human_eval
from human_eval import HarnessError, InputError
from human_eval import livecodebench as lcb
from human_eval.engine.journal import Journal
from human_eval.generation import server
from human_eval.generation.scripts import digests_of_scripts

FILE_OF = {"run": "results/samples.jsonl", "generate": "samples.jsonl"}
both_verbs = pytest.mark.parametrize("verb", FILE_OF)


@pytest.fixture
def old(problems, monkeypatch):
    monkeypatch.setattr(server, "FIRST_WAIT", 0.001)
    with Checkpoint("step-1", RIGHT) as running:
        yield running


@pytest.fixture
def new(problems):
    with Checkpoint("step-2", WRONG) as running:
        yield running


def weights_in(path):
    return [row["reply"].split("# ")[1].split()[0] for row in read_rows(path)]


@both_verbs
@pytest.mark.parametrize("more", [[], ["--max_problems=3"]])
def test_saved_replies_stop_the_command_before_any_request(old, new, verb, more):
    cli(verb, *old.flags, "--max_problems=2")
    refusal = cli(verb, *new.flags, "--max_problems=2", *more, status=1).stderr
    assert "--resume" in refusal and "--overwrite" in refusal
    assert new.paths == [] and weights_in(FILE_OF[verb]) == ["step-1"] * 2


@both_verbs
def test_resume_is_refused_for_other_weights(old, new, verb):
    cli(verb, *old.flags, "--max_problems=2")
    refusal = cli(verb, *new.flags, "--resume", status=1).stderr
    assert "step-1" in refusal and "step-2" in refusal and not new.requests


@both_verbs
def test_resume_allows_another_address_and_adds_only_what_is_missing(old, verb):
    cli(verb, *old.flags, "--max_problems=2", "--resume")
    with Checkpoint("step-1", RIGHT) as moved:
        for _ in range(2):
            cli(verb, *moved.flags, "--n_samples=2", "--resume")
            assert len(moved.requests) == 4
    assert len(read_rows(FILE_OF[verb])) == 6


@both_verbs
@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--model=other", "the model's name"),
        ("--temperature=0.5", "temperature"),
        ("--system_prompt=Hi", "the prompt"),
        ("--max_problems=1", "leave out 2 of its samples"),
        ("--shard=1/3", "leave out 2 of its samples"),
    ],
)
def test_resume_is_refused_for_what_would_be_another_run(old, verb, flag, cause):
    cli(verb, *old.flags)
    assert cause in cli(verb, *old.flags, flag, "--resume", status=1).stderr
    assert len(old.requests) == len(read_rows(FILE_OF[verb])) == 3


@pytest.mark.parametrize("is_linked_later", [False, True])
def test_a_run_keeps_its_harness_url_however_often_it_is_resumed(old, is_linked_later):
    flag = "--harness_url=https://example.org/tree/abc"
    if is_linked_later:
        cli("run", *old.flags)
        cli("link", "results", flag)
    else:
        cli("run", *old.flags, flag)
    answer = old.script
    old.script = lambda request: api_error(400)
    cli("run", *old.flags, "--n_samples=2", "--resume", status=1)
    old.script = answer
    cli("run", *old.flags, "--n_samples=2", "--resume")
    assert read_json("results/results.json")["harnessUrl"] == "https://example.org/tree/abc"


def test_a_run_records_its_source_without_credentials(old):
    cli("run", *old.flags, f"--base_url={old.url.replace('//', '//me:secret@')}/v1")
    origin = read_json("results/run.json")["generation"]["origin"]
    assert origin["endpoint"] == f"{old.url}/v1"
    assert origin["served"] == {"id": "m", "root": "step-1"}


def test_a_server_that_is_down_cannot_be_taken_for_the_same_one(old):
    cli("run", *old.flags, "--max_problems=1")
    old.listing = api_error(503)
    assert "gave no list of models" in cli("run", *old.flags, "--resume", status=1).stderr
    assert len(old.requests) == 1 and Path("results/summary.json").exists()


@both_verbs
def test_each_overwrite_starts_afresh_and_keeps_what_it_replaces(old, new, verb):
    for model in (old, new, old):
        cli(verb, *model.flags, "--overwrite")
    folder = Path(FILE_OF[verb]).parent
    assert len(old.requests) == 6
    assert weights_in(folder / "replaced/1/samples.jsonl") == ["step-1"] * 3
    assert weights_in(folder / "replaced/2/samples.jsonl") == ["step-2"] * 3


def test_a_replaced_run_is_whole_and_stays_out_of_the_table(old, new):
    cli("run", *old.flags)
    cli("run", *new.flags, "--overwrite")
    assert "pass@1 = 1.0" in cli("verify", "results/replaced/1").stdout
    assert len(json.loads(cli("table", "results", "--format=json").stdout)["cells"]) == 1


def test_scoring_other_samples_into_a_run_moves_its_replies_aside(old):
    cli("run", *old.flags)
    samples = write_rows("s", [{"task_id": f"t/{n}", "completion": WRONG} for n in range(3)])
    words = "evaluate", samples, "-p", "problems.jsonl", "--out_dir=results"
    cli(*words, status=1)
    cli(*words, "--overwrite")
    assert weights_in("results/replaced/1/samples.jsonl") == ["step-1"] * 3


@both_verbs
def test_an_interrupted_run_gives_the_command_that_goes_on(old, verb):
    answer = old.script
    old.script = lambda request: api_error(400) if len(old.requests) == 2 else answer(request)
    stderr = cli(verb, "--overwrite", *old.flags, "--workers=1", status=1).stderr
    program, *words = shlex.split(stderr.splitlines()[-1].removeprefix("To go on from here: "))
    assert (program, words) == ("human-eval", [verb, *old.flags, "--workers=1", "--resume"])
    cli(*words)
    assert len(old.requests) == 4 and len(read_rows(FILE_OF[verb])) == 3


@pytest.mark.parametrize(
    "flag",
    [
        "--base_url=http://me:SECRET@{address}/v1",
        "--base_url=http://{address}/v1?api-key=SECRET",
        '--extra_body={"top_k": 5, "api_key": "SECRET"}',
    ],
)
def test_the_command_that_goes_on_shows_no_secret(problems, flag):
    class Refusing(Checkpoint):
        def answer(self, path, headers, body):
            return api_error(400)

    with Refusing("step-1", RIGHT) as model:
        flag = flag.replace("{address}", model.url.removeprefix("http://"))
        stderr = cli("generate", *model.flags, flag, status=1).stderr
    assert "--resume  # first put back" in stderr and "SECRET" not in stderr


def test_a_command_that_fails_before_it_overwrites_does_not_advise_resuming(old, new):
    cli("run", *old.flags)
    new.listing = api_error(503)
    assert "--resume" not in cli("run", *new.flags, "--overwrite", status=1).stderr


@pytest.mark.parametrize("verb", [human_eval.run, human_eval.generate])
def test_a_function_needs_resume_too(problems, verb):
    answers = [fenced(PROBLEM["prompt"] + RIGHT)] * 3

    def ask(prompt):
        return answers.pop()

    verb(ask, problem_file=problems, max_problems=2)
    with pytest.raises(InputError, match="`resume=True`.*`overwrite=True`"):
        verb(ask, problem_file=problems)
    verb(ask, problem_file=problems, resume=True)
    assert not answers
    with pytest.raises(HarnessError, match="`resume=True`|no reply"):
        verb(ask, problem_file=problems, overwrite=True)


def test_a_functions_journal_of_an_earlier_release_is_resumed(problems):
    write_rows(problems, [PROBLEM])
    journal = Journal(Path("samples.jsonl.journal"))
    saved = {"reply": RIGHT, "request": {"prompt": PROBLEM["prompt"]}, "finish_reason": None}
    journal.add([(os.urandom(16), saved)])
    journal.close()
    how = {"problem_file": problems, "mode": "completion", "n_samples": 2}
    human_eval.generate(lambda prompt: WRONG, resume=True, **how)
    assert [row["completion"] for row in read_rows("samples.jsonl")] == [RIGHT, WRONG]


@both_verbs
def test_resume_is_refused_once_a_commands_script_has_changed(problems, verb):
    Path("ask.py").write_text(f"print({RIGHT!r})")
    command = f"--model_command={shlex.quote(sys.executable)} ask.py; echo asked >> log"
    words = verb, command, f"--problem_file={problems}", "--resume"
    cli(*words, "--max_problems=1")
    cli(*words, "--max_problems=2")
    Path("ask.py").write_text(f"print({WRONG!r})")
    assert "the content of ask.py" in cli(*words, status=1).stderr
    assert len(Path("log").read_text().split()) == 2


@pytest.mark.parametrize(
    ("command", "scripts"),
    [
        ("python -u ask.py --log=log 2>log", {"ask.py"}),
        ("GPU=1 sh plain log", {"plain"}),
        ("./runnable | tee log", {"./runnable"}),
        ("cd lib && python inner.py", {"inner.py"}),
        ("python -m lib.inner", {"lib.inner"}),
        ("bash -lc 'python ask.py'", {"ask.py"}),
        ("./absent --script=ask.py", {"--script=ask.py"}),
        ("echo 'unclosed", set()),
    ],
)
def test_the_scripts_that_a_command_names(command, scripts):
    Path("lib").mkdir()
    for name in ("ask.py", "plain", "log", "lib/inner.py"):
        Path(name).write_text("text")
    Path("runnable").write_text("#!/bin/sh")
    assert digests_of_scripts(command).keys() - {"python"} == scripts


def test_run_evaluation_needs_resume_and_moves_outputs_aside():
    shutil.copytree(ROOT / "tests/fixtures/run-evaluation-v1", "saved")
    dataset = lcb.LiveCodeBenchDataset.from_jsonl(write_rows("rows", [STDIN]))

    async def model(instance, folder, replicate):
        return lcb.ModelOutput([lcb.ModelResponse("no code", 1.0)])

    def accuracy(**how):
        work = lcb.run_evaluation(dataset, model, lcb.LiveCodeBenchEvaluator(), "saved", **how)
        return asyncio.run(work)["average_weighted_accuracy"]

    with pytest.raises(InputError, match="resume=True.*overwrite_outputs=True"):
        accuracy()
    assert accuracy(resume=True) == 0.25
    assert accuracy(overwrite_outputs=True, overwrite_results=True) == 0
    assert read_json("saved/replaced/1/sum_a-0-results.json")["weighted_accuracy"] == 0.25
