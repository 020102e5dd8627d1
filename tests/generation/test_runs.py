"""Against a scripted server on loopback, which stands in for OpenAI's API."""

import email.utils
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
from human_eval.generation import answers, server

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
        cli("generate", *model.flags, "--n_samples=2", "--seed=5", "--temperature=0.8", "--resume")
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


def test_a_reasoning_model_is_sent_neither_temperature_nor_max_tokens_once_it_refuses_them(model):
    def script(request):
        for name in request.keys() & {"temperature", "max_tokens"}:
            return api_error(400, "Unsupported parameter", param=name)
        return ANSWER

    model.script = script
    assert model.run("gpt-6", max_tokens=50, workers=1)["passed"] == 3
    assert model.requests[2].keys() == {"model", "messages", "max_completion_tokens"}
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
    assert "empty" not in cli("table", "results").stdout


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
    assert 900 < answers.retry_after({"retry-after": date}) <= 1000
    assert answers.retry_after({"retry-after": "soon"}) is answers.retry_after({}) is None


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
    assert "3 of 6 samples have no reply" in done.stderr and "To go on from here" in done.stderr
    assert "pass@" not in done.stdout and not {"summary.json", "results.json"} & set(
        os.listdir("results")
    )
    assert "unfinished" in cli("report", "results", status=1).stderr
    model.script, model.requests = lambda request: ANSWER, []
    assert "6/6" in cli("run", *flags, "--resume").stdout and len(model.requests) == 3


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
    assert "3/3" in cli("run", *model.flags, "--resume").stdout and len(model.requests) == 4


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


def test_a_resumed_run_may_be_judged_in_another_way(model):
    model.run(max_problems=2)
    assert model.run(judge="strict", resume=True)["settings"]["judge"] == "strict"
    assert len(model.requests) == 3


def test_a_flagged_account_is_not_a_content_filter(model):
    model.script = lambda request: api_error(403, "Your account was flagged for its content")
    with pytest.raises(InputError, match="its account"):
        model.run()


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


def choice(text, finish="stop", usage=None, **more):
    found = {"message": {"content": text, **more}, "finish_reason": finish}
    return 200, {"choices": [found], "usage": usage}


def gemini_error(status, message, *details):
    return status, [{"error": {"code": status, "message": message, "details": details}}]


@pytest.mark.parametrize(
    "fault",
    [
        choice("def dou", "insufficient_system_resource"),
        choice("def dou", "aborted"),
        choice("def dou", "content_filter"),
        (200, {"choices": [{"finish_reason": "content_filter"}]}),
        api_error(402, headers={"Retry-After": "0"}),
        gemini_error(429, "Quota exceeded", {"retryDelay": "0.01s"}),
    ],
)
def test_a_providers_fault_is_never_a_wrong_answer(model, fault):
    model.script = lambda request: fault if len(model.requests) % 2 else ANSWER
    assert model.run(workers=1)["passed"] == 3


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (choice("def dou", "aborted"), "ended its reply early"),
        (api_error(429), "429"),
        (gemini_error(429, "Quota exceeded", {"retryDelay": "9999s"}), "Quota"),
    ],
)
def test_a_lasting_fault_leaves_no_score_and_blames_no_key(model, fault, reason):
    model.script = lambda request: fault
    with pytest.raises(HarnessError, match=f"3 of 3 samples have no reply.*{reason}"):
        model.run()


def test_a_rate_limit_with_no_hint_is_waited_out(model, monkeypatch):
    monkeypatch.setattr(server, "FIRST_WAIT", 0.0001)
    model.script = lambda request: api_error(429) if len(model.requests) % 9 else ANSWER
    assert model.run(workers=1)["passed"] == 3


def test_requests_per_minute_spaces_the_requests(model):
    times = []
    model.script = lambda request: times.append(time.monotonic()) or ANSWER
    began = time.monotonic()
    model.run(requests_per_minute=120)
    assert max(times) - began >= 1


@pytest.mark.parametrize(
    "stopped",
    [
        choice("def dou", "content_filter"),
        api_error(403, "Your input was flagged"),
        api_error(400, code="content_filter"),
    ],
)
@pytest.mark.slow
def test_samples_that_a_filter_keeps_stopping_are_left_out_and_named(model, stopped):
    model.script = lambda request: stopped if len(model.requests) <= 3 else ANSWER
    for _ in range(2):
        done = cli("run", *model.flags, "--workers=1", "--resume")
        assert "2/2  (100.0%)" in done.stdout and "filter stopped them: 1" in done.stdout
        assert "stopped 1 of 3 samples, of t/0" in done.stderr and len(model.requests) == 5
    assert "custom@v1.0-subset" in cli("verify", "results").stdout
    assert "content filter" in cli("table", "results").stdout
    model.script = lambda request: stopped
    with pytest.raises(InputError, match="stopped every sample"):
        model.run(out_dir="other")


def test_a_saved_reply_that_the_server_cut_short_is_asked_for_again(model, monkeypatch):
    model.script = lambda request: choice("def dou", "aborted")
    with monkeypatch.context() as as_it_once_was:
        as_it_once_was.setitem(answers._FINISHES, "aborted", "aborted")
        assert model.run()["passed"] == 0
    model.script = lambda request: ANSWER
    assert model.run(resume=True)["passed"] == 3


@pytest.mark.slow
def test_several_benchmarks_resume_as_one_and_end_with_a_table(model, public_sets):
    flags = [*model.flags[:2], "--benchmark=humaneval,mbpp", "--max_problems=2", "--workers=1"]
    model.script = lambda request: api_error(400) if len(model.requests) == 4 else ANSWER
    assert "12: the server answered 400" in cli("run", *flags, status=1).stderr
    text = cli("run", *flags, "--resume").stdout
    cli("run", *flags, "--benchmark=mbpp", "--resume")
    assert len(model.requests) == 5 and re.search(r"humaneval \[1\] +mbpp \[1\]\n", text)
    assert read_json("results/mbpp/summary.json")["benchmark"] == "mbpp"
    assert cli("table", "results").stdout in text
    Path("taken/mbpp/samples.jsonl").mkdir(parents=True)
    cli("run", *flags, "--out_dir=taken", status=1)
    assert len(model.requests) == 5


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("temperature", api_error(400, "`temperature` is deprecated for this model.", param=None)),
        ("seed", gemini_error(400, 'Invalid JSON payload received. Unknown name "seed"')),
    ],
)
def test_a_parameter_is_dropped_in_any_providers_wording(model, caplog, name, refusal):
    model.script = lambda request: refusal if name in request else ANSWER
    assert model.run(f"no-{name}", seed=1)["passed"] == 3
    assert f"does not take {name}" in caplog.text


@pytest.mark.parametrize(
    "fields",
    [
        {"type": "insufficient_quota"},
        {"code": "credit_balance_exhausted"},
        {"code": "project_spend_limit_exceeded"},
    ],
)
def test_an_empty_account_stops_the_run_at_once(model, fields):
    model.script = lambda request: api_error(429, **fields)
    with pytest.raises(InputError, match="account"):
        model.run(workers=1)
    assert len(model.requests) == 1


def test_an_unknown_models_error_lists_those_on_offer(model):
    model.script = lambda request: api_error(404)
    with pytest.raises(InputError, match="offers: big, small"):
        model.run()


def test_what_is_asked_for_is_sent_and_changes_the_fingerprint(model):
    asked = [
        {},
        {"temperature": 0.5, "reasoning_effort": "none"},
        {"temperature": "none"},
        {"extra_body": '{"top_k": 20}'},
        {"system_prompt": "Be {brief}."},
        {"reasoning_effort": "low"},
        {"requests_per_minute": 1e6},
    ]
    hashes = []
    for at, settings in enumerate(asked):
        model.run("gpt-5.1" if at == 1 else "m", out_dir=str(at), max_problems=1, **settings)
        hashes.append(read_json(f"{at}/results.json")["benchmarkInputHash"])
    sent = model.requests
    assert (sent[1]["temperature"], sent[1]["reasoning_effort"]) == (0.5, "none")
    assert "temperature" not in sent[2] and sent[3]["top_k"] == 20
    assert sent[4]["messages"][0] == {"role": "system", "content": "Be {brief}."}
    assert len(set(hashes)) == 6 and hashes[0] == hashes[-1]
    assert "verified" in cli("verify", "3").stdout
    assert "differ in extra_body" in cli("compare", "0", "3").stdout


@pytest.mark.parametrize("body", ["top_k=1", "[1]", '{"seed": 1}', '{"n": 2}'])
def test_a_wrong_extra_body_is_refused_before_any_request(model, body):
    with pytest.raises(InputError, match="`extra_body`"):
        model.run(extra_body=body)
    assert not model.requests


@pytest.mark.parametrize("key", ["reasoning", "reasoning_content"])
def test_reasoning_is_kept_and_counted_and_is_not_known_to_be_greedy(model, key):
    usage = {"prompt_tokens": 5, "completion_tokens": 9}
    usage["completion_tokens_details"] = {"reasoning_tokens": 4}
    model.script = lambda request: choice(ANSWER, usage=usage, **{key: "Hm."})
    assert "27 in replies, of which 12 reasoning" in cli("run", *model.flags).stderr
    assert read_json("results/summary.json")["tokens"]["prompt"] == 15
    assert read_rows("results/samples.jsonl")[0]["reasoning"] == "Hm."
    assert "unknown-decoding" in read_json("results/results.json")["benchmarkId"]


@pytest.mark.parametrize(
    ("limit", "blamed"), [(9, "`max_tokens`"), (99, "the server's"), (None, "the server's")]
)
def test_a_cut_off_reply_is_blamed_on_the_limit_that_applied(model, caplog, limit, blamed):
    model.script = lambda request: choice("def dou", "length", {"completion_tokens": 9})
    model.run(max_tokens=limit)
    assert f"cut off by {blamed}" in caplog.text


def test_a_connection_is_kept_alive_while_the_model_thinks(model):
    def script(request):
        port = int(model.url.rpartition(":")[2])
        for line in Path("/proc/net/tcp").read_text().splitlines()[1:]:
            _, _, remote, state, _, timer, *_ = line.split()
            if remote.endswith(f":{port:04X}") and state == "01" and timer[:2] == "02":
                return ANSWER  # the client's end has a keep-alive timer

    if not os.path.exists("/proc/net/tcp"):
        pytest.skip("needs Linux")
    model.script = lambda request: wait_until(lambda: script(request), 10)
    assert model.run(max_problems=1)["passed"] == 1


def test_a_dropped_parameter_is_not_reported_as_used_and_a_wrong_effort_is_not_dropped(model):
    refusal = api_error(400, "Unsupported parameter", param="temperature")
    model.script = lambda request: refusal if "temperature" in request else ANSWER
    for name, temperature in (("a", 0.2), ("b", 0.8)):
        assert model.run(out_dir=name, temperature=temperature)["dropped"] == ["temperature"]
    assert "differ in" not in cli("compare", "a", "b").stdout
    model.script = lambda request: api_error(
        400, code="unsupported_value", param="reasoning_effort"
    )
    with pytest.raises(InputError, match="Choose another `reasoning_effort`"):
        model.run(reasoning_effort="hgih")


@pytest.mark.parametrize(("mode", "dropped"), [("completion", ["max_tokens"]), ("chat", None)])
def test_a_refused_max_tokens_is_dropped_unless_it_is_sent_by_another_name(model, mode, dropped):
    refusal = api_error(400, "Unsupported parameter", param="max_tokens")
    model.script = lambda request: refusal if "max_tokens" in request else ANSWER
    assert model.run(mode=mode, max_tokens=50).get("dropped") == dropped
