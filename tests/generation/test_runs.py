"""Against a scripted server on loopback, which stands in for OpenAI's API."""

import email.utils
import functools
import itertools
import json
import os
import re
import shlex
import signal
import sys
import threading
import time
from pathlib import Path

import pytest
from helpers import (
    CLI,
    PROBLEM,
    RIGHT,
    WRONG,
    cli,
    fenced,
    read_json,
    read_rows,
    wait_until,
    write_rows,
)
from servers import Model, api_error

import human_eval
from human_eval import HarnessError, InputError
from human_eval.generation import server

ANSWER = fenced(PROBLEM["prompt"] + RIGHT)
KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def model(problems, monkeypatch):
    monkeypatch.setattr(server, "FIRST_WAIT", 0.001)
    with Model(lambda request: ANSWER) as running:
        running.flags = ["--model=m", f"--base_url={running.url}/v1", f"--problem_file={problems}"]
        running.run = lambda name="m", **more: human_eval.run(
            name, base_url=running.url, problem_file=problems, **more
        )
        yield running


def test_run_prints_each_verdict_and_ends_with_the_score_and_its_interval(model):
    lines = cli("run", *model.flags, "--max-problems", "2", "--workers=1").stdout.splitlines()
    assert re.fullmatch(r"\[  1/  2\] t/\d {17} PASS  \d+ms", lines[0])
    assert lines[2:] == ["pass@1:  2/2  (100.0%)", "  95% interval: 34.2% to 100.0%"]
    row = read_rows("results/samples.jsonl")[0]
    assert row["request"] == model.requests[0] and row["request"]["temperature"] == 0
    assert (row["reply"], row["finish_reason"], row["usage"]["completion_tokens"]) == (
        ANSWER,
        "stop",
        7,
    )


def test_a_generated_file_is_scored_as_it_stands_and_is_not_paid_for_twice(model):
    for _ in range(2):
        cli("generate", *model.flags, "--n_samples=2", "--seed=5", "--temperature=0.8")
    assert sorted(request["seed"] for request in model.requests) == [5, 5, 5, 6, 6, 6]
    assert not any("n" in request for request in model.requests)
    assert "'pass@1': 1.0" in cli("evaluate", "samples.jsonl", "-p", "problems.jsonl").stdout
    assert "--overwrite" in cli("generate", *model.flags, status=1).stderr
    cli("generate", *model.flags, "--overwrite")
    assert len(read_rows("samples.jsonl")) == 3


def test_a_base_model_gets_the_bare_prompt_and_all_stop_strings_apply(model):
    model.script = lambda request: RIGHT + "\n# a fifth stop string\nraise SystemExit"
    assert model.run(mode="completion")["passed"] == 3
    request = model.requests[0]
    assert (request["prompt"], len(request["stop"]), request["max_tokens"]) == (
        PROBLEM["prompt"],
        4,
        1024,
    )


def test_a_reasoning_model_is_sent_neither_temperature_nor_max_tokens(model):
    model.run(None, max_tokens=50)
    assert model.requests[0].keys() == {"model", "messages", "max_completion_tokens"}
    assert model.requests[0]["model"] == "o3-mini"
    assert "unknown-decoding" in read_json("results/results.json")["benchmarkId"]


def test_a_parameter_that_the_server_refuses_is_left_out_and_not_recorded(model, caplog):
    refusal = api_error(400, "Unsupported value", param="temperature", code="unsupported_value")
    model.script = lambda request: refusal if "temperature" in request else ANSWER
    assert model.run()["passed"] == 3
    assert "does not take temperature" in caplog.text
    assert "temperature" not in read_rows("results/samples.jsonl")[0]["request"]


def test_null_content_fails_that_sample_and_a_cut_off_reply_is_reported_as_such(model):
    model.script = lambda request: (
        200,
        {"choices": [{"message": {"content": None}, "finish_reason": "length"}]},
    )
    assert "3 of 3 samples failed after being cut off" in cli("run", *model.flags).stderr
    assert json.loads(cli("report", "results", "--json").stdout)["failures"] == {"cut_off": 3}


def test_passing_faults_are_retried(model):
    faults = [api_error(429), api_error(503), "drop", (200, b"<html>"), (200, {"choices": []})]
    model.script = lambda request: faults.pop() if faults else ANSWER
    assert model.run(workers=1)["passed"] == 3 and len(model.requests) == 8


def test_retry_after_is_honoured(model):
    times = []

    def script(request):
        times.append(time.monotonic())
        return api_error(429, headers={"Retry-After": "1"}) if len(times) == 1 else ANSWER

    model.script = script
    model.run(max_problems=1)
    assert times[1] - times[0] >= 1
    date = email.utils.formatdate(time.time() + 1000)
    assert 900 < server.retry_after({"retry-after": date}) <= 1000
    assert server.retry_after({"retry-after": "soon"}) is server.retry_after({}) is None


@pytest.mark.parametrize(
    ("answer", "remedy"),
    [
        (api_error(401), "OPENAI_API_KEY"),
        (api_error(404), "`model`"),
        (api_error(429, code="insufficient_quota"), "account"),
    ],
)
def test_a_bad_key_or_model_stops_at_once_and_does_not_spoil_the_folder(model, answer, remedy):
    model.script = lambda request: answer
    with pytest.raises(InputError, match=remedy):
        model.run(workers=1)
    assert len(model.requests) == 1
    model.script = lambda request: ANSWER
    assert model.run("another")["passed"] == 3


def test_a_request_that_finally_fails_leaves_no_score_and_the_run_goes_on_later(model):
    busy = api_error(500, headers={"Retry-After": "0"})
    model.script = lambda request: busy if request["seed"] else ANSWER
    flags = [*model.flags, "--seed=0", "--n_samples=2"]
    done = cli("run", *flags, status=1)
    assert (
        "3 of 6 samples have no reply" in done.stderr and "The same command goes on" in done.stderr
    )
    assert "pass@" not in done.stdout and not {"summary.json", "results.json"} & set(
        os.listdir("results")
    )
    assert "unfinished" in cli("report", "results", status=1).stderr
    model.script, model.requests = lambda request: ANSWER, []
    assert "6/6" in cli("run", *flags).stdout and len(model.requests) == 3


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_kill_in_mid_run_loses_no_reply(model, start, sent, status):
    count, release = itertools.count(), threading.Event()
    model.script = lambda request: ANSWER if next(count) < 2 or release.wait(60) else None
    process = start([*CLI, "run", *model.flags, "--workers=1"])
    assert "PASS" in process.stdout.readline()  # while generation goes on
    wait_until(lambda: len(model.requests) == 3)
    process.send_signal(sent)
    process.communicate(timeout=30)
    release.set()
    assert process.returncode == status
    assert "3/3" in cli("run", *model.flags).stdout and len(model.requests) == 4


@pytest.mark.parametrize(
    "bad",
    [
        {"out_dir": "problems.jsonl/x"},
        {"prompt_template": "problems.jsonl"},
        {"repair_turns": 1},
        {"backend": "boxer", "judge": "strict"},
        {"top_p": 2},
    ],
)
def test_everything_is_checked_before_the_first_request(model, bad):
    with pytest.raises(InputError):
        model.run(**bad)
    assert not model.requests


def test_the_key_comes_from_dotenv_and_reaches_no_file_log_or_sample(model, problems):
    assert "OPENAI_API_KEY is not set" in cli("run", f"--problem_file={problems}", status=1).stderr
    Path(".env").write_text(f"OPENAI_API_KEY={KEY}\n")
    model.script = lambda request: api_error(401, f"Incorrect API key: {KEY}")
    logs = [cli("run", *model.flags, status=1)]
    model.script = lambda request: "    import os\n    raise ValueError(os.environ)"
    logs.append(cli("run", *model.flags, env={**os.environ, "OPENAI_API_KEY": KEY}))
    assert model.keys == {f"Bearer {KEY}"}
    written = [path.read_text() for path in Path("results").rglob("*") if path.is_file()]
    assert KEY not in "".join(written + [done.stdout + done.stderr for done in logs])


def test_a_template_is_filled_once_and_other_braces_stay(model):
    write_rows("problems.jsonl", [{**PROBLEM, "prompt": "# {entry_point}\n" + PROBLEM["prompt"]}])
    Path("plain").write_bytes("Write {entry_point} {as} {{}}:\r\n{prompt}".encode("utf-16"))
    Path("json").write_text(json.dumps({"system": "Be brief.", "user": "{prompt}"}))
    for name in ("plain", "json"):
        model.run(prompt_template=name, overwrite=True)
    plain, with_system = (request["messages"] for request in model.requests)
    assert plain[0]["content"].startswith("Write double {as} {{}}:\n# {entry_point}\ndef double")
    assert with_system[0] == {"role": "system", "content": "Be brief."}


def test_a_json_template_with_something_before_it_is_not_sent_as_plain_text(model):
    Path("t.json").write_text('// mine\n{"user": "{prompt}"}')
    with pytest.raises(InputError, match="t.json, line 1: .* not JSON"):
        model.run(prompt_template="t.json")


def test_other_settings_keep_the_replies_that_match_and_a_file_never_shrinks_unasked(model):
    model.run(max_problems=2)
    model.run(judge="strict", overwrite=True)
    assert len(model.requests) == 3
    model.run(judge="strict", overwrite=True)
    assert len(model.requests) == 6
    cli("generate", *model.flags)
    assert "other samples" in cli("generate", *model.flags, "--max_problems=1", status=1).stderr


def test_an_unfinished_run_is_not_resumed_by_another_function(problems):
    answers = [ANSWER]

    def ask(label, prompt):
        return answers.pop()

    with pytest.raises(HarnessError):
        human_eval.run(functools.partial(ask, "old"), problem_file=problems)
    assert len(read_rows("results/samples.jsonl")) == 1
    with pytest.raises(InputError, match="other settings"):
        human_eval.run(functools.partial(ask, "new"), problem_file=problems)
    answers += [ANSWER] * 2
    assert human_eval.run(functools.partial(ask, "old"), problem_file=problems)["passed"] == 3


def test_a_command_is_a_model(problems):
    program = f"import sys; print(sys.stdin.read() + {RIGHT!r})"
    flags = [f"--problem_file={problems}", "--mode=completion", "--overwrite"]
    working = shlex.join([sys.executable, "-c", program])  # it echoes its prompt
    assert "3/3" in cli("run", f"--model_command={working}", *flags).stdout
    assert (
        "status 3: broken"
        in cli("run", "--model_command=echo broken >&2; exit 3", *flags, status=1).stderr
    )
    assert (
        "is for a server"
        in cli("run", "--model_command=cat", "--temperature=1", *flags, status=2).stderr
    )


def test_a_callable_is_a_model_and_is_never_taken_for_an_earlier_one(problems):
    assert human_eval.run(lambda prompt: ANSWER, problem_file=problems)["passed"] == 3
    with pytest.raises(InputError, match="`overwrite=True`"):
        human_eval.run(lambda prompt: WRONG, problem_file=problems)
    assert (
        human_eval.run(lambda prompt: WRONG, problem_file=problems, overwrite=True)["passed"] == 0
    )
    with pytest.raises(HarnessError, match="ZeroDivisionError"):
        human_eval.generate(lambda prompt: 1 / 0, problem_file=problems)
    assert not os.path.exists("samples.jsonl")
