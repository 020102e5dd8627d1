import base64
import contextlib
import json
import pickle
import socket
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import SUM_STDIN, cli, fenced, wait_until
from servers import Service

from human_eval.data import stream_jsonl


@pytest.fixture(scope="module")
def service():
    with contextlib.closing(Service("--partial_credit", "--max_queue=4")) as running:
        yield running


def test_a_script_runs_as_it_would_anywhere(service):
    code = (
        "import helper, sys\nopen('out', 'w').write(input())\n"
        "print('x' * 2000000)\nsys.exit(helper.X)"
    )
    files = {"helper.py": base64.b64encode(b"X = 3").decode(), "none": None}
    reply = service.run(code, stdin="ok", files=files, fetch_files=["out", "missing"])
    assert (reply["status"], reply["files"]) == ("Failed", {"out": "b2s="})
    assert (reply["run_result"]["return_code"], len(reply["run_result"]["stdout"])) == (3, 2000001)
    deep = (
        "import functools, sys\nsys.setrecursionlimit(10**6)\n"
        "f = functools.cache(lambda n: n and f(n - 1))\nf(100000)"
    )
    recursion = service.run(deep, memory_limit_MB=1024)
    assert recursion["status"] == "Success" or sys.version_info >= (3, 12)
    failing_suite = service.run("def test_a(): assert 0", language="pytest")
    assert failing_suite["run_result"]["return_code"] == 1
    endless = service.run("while 1:\n  pass", run_timeout=0.5)
    assert endless["run_result"]["status"] == "TimeLimitExceeded"
    assert "output limit" in service.run("print('x' * 20000000)")["run_result"]["stderr"]


def test_no_path_leaves_the_folder(service, tmp_path):
    (tmp_path / "canary").write_text("alive")
    for path in ("../x", str(tmp_path / "x"), "a/../../x"):
        assert service.run("", files={path: ""})["status"] == "SandboxError"
        assert service.run("", fetch_files=[path])["status"] == "SandboxError"
    make_a_link = f"import os; os.symlink({str(tmp_path)!r}, 'l')"
    assert service.run(make_a_link, fetch_files=["l/canary"])["files"] == {}


def test_open_instructs_routes(service):
    tests = ["assert f(1) == 1", "assert f(1) == 2", "assert f(0)"]
    packed = base64.b64encode(zlib.compress(pickle.dumps(json.dumps(tests)))).decode()
    for form in (tests, json.dumps(tests), packed):
        _, reply = service.ask(
            "/test_program", {"program": "import os\nf = lambda n: 1 // n", "tests": form}
        )
        assert reply["results"] == [1, 0, 0] and reply["runtimes"][2] == -1
    hostile = base64.b64encode(zlib.compress(pickle.dumps(print))).decode()
    assert service.ask("/test_program", {"program": "", "tests": hostile})[0] == 422
    cases = [{"input": "1 2", "output": output} for output in ("4", "3")]
    _, reply = service.ask("/test_program_stdio", {"program": SUM_STDIN, "tests": cases})
    assert reply["results"] == [0, 1]
    assert service.ask("/health") == (200, {"status": "healthy"})


def test_the_reward_route_suits_openrlhf_and_slime(service):
    label = json.dumps({"inputs": ["1 2", "2 2"], "outputs": ["3", "4"]})
    prompt = fenced(SUM_STDIN)
    asked = {
        "query": [prompt + fenced("print(3)"), prompt + "No."],
        "prompts": [prompt] * 2,
        "labels": [label] * 2,
    }
    assert service.ask("/reward", asked)[1]["rewards"] == [0.5, 0]
    assert service.ask("/reward", {"prompt": "", "response": prompt, "label": label}) == (200, 1)
    assert service.ask("/reward", {"response": prompt, "label": "{}"})[0] == 422


def test_a_draft_in_unfinished_reasoning_earns_nothing_in_slimes_form(service):
    asked = {"prompt": "Add.\n<think>\n", "label": {"inputs": ["1 2"], "outputs": ["3"]}}
    draft = fenced(SUM_STDIN)
    assert service.ask("/reward", {**asked, "response": draft}) == (200, 0)
    assert service.ask("/reward", {**asked, "response": "Easy.</think>" + draft}) == (200, 1)


def test_a_web_page_and_too_large_a_wish_are_refused(service):
    body = {"language": "python", "code": ""}
    assert service.ask("/run_code", body, Origin="http://example.com")[0] == 403
    assert service.ask("/run_code", body, Host="example.com")[0] == 403
    for more in ({"run_timeout": 1e4}, {"memory_limit_MB": 10**6}):
        assert service.ask("/run_code", {**body, **more})[0] == 422
    assert service.ask("/run_code", {**body, "stdin": "x" * (65 << 20)})[0] == 413


def test_a_full_queue_refuses_and_a_client_that_leaves_frees_its_place(service):
    sleeper = {"language": "python", "code": "import time; time.sleep(100)", "run_timeout": 110}
    connections = [service.send("/run_code", sleeper) for _ in range(4)]
    wait_until(lambda: service.depth() == 4)
    assert (service.ask("/run_code", sleeper)[0], service.ask("/reward", {})[0]) == (504, 503)
    for connection in connections:
        connection.close()
    wait_until(lambda: not service.depth())
    with ThreadPoolExecutor(4) as pool:  # which would wait for the sleepers, if they still ran
        assert {run["status"] for run in pool.map(service.run, ["pass"] * 4)} == {"Success"}
    assert 'human_eval_verdicts_total{kind="passed"}' in service.ask("/metrics")[1]


def test_another_address_needs_a_token_and_sigterm_finishes_what_is_running():
    assert "--token" in cli("serve", "--host=0.0.0.0", status=2).stderr
    with contextlib.closing(Service("--token=a-long-secret")) as service:
        paths = ["/v1/ping", "/wrong/v1/ping", "/a-long-secret/v1/ping"]
        assert [service.ask(path)[0] for path in paths] == [401, 401, 200]
        body = {"language": "python", "code": "import time; time.sleep(1)"}
        connection = service.send("/run_code", body, Authorization="Bearer a-long-secret")
        wait_until(
            lambda: "depth 1" in service.ask("/metrics", Authorization="Bearer a-long-secret")[1]
        )
        service.process.terminate()
        assert json.load(connection.getresponse())["status"] == "Success"
        assert service.process.wait(30) == 0


def essence(value, name):
    """Without times, the wording of errors, and what names a temporary file."""
    if isinstance(value, list):
        return [essence(item, name) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {key: essence(item, name) for key, item in value.items() if key != "execution_time"}
    if "stderr" in kept:
        kept["stderr"] = kept["stderr"].strip().split("\n")[-1]
    worded = {"message", "msg"}
    if "pytest" in name:
        worded.add("stdout")
    for key in kept.keys() & worded:
        kept[key] = bool(kept[key])
    return {key: kept[key] for key in kept.keys() - {"url", "ctx"}}


@pytest.mark.usefixtures("confined")
def test_the_recorded_exchanges_agree_but_for_that_servers_faults(service, corpus):
    differing = []
    for exchange in stream_jsonl(corpus / "training/sandboxfusion-exchanges.jsonl.gz"):
        name = exchange["name"]
        status, reply = service.ask(exchange["path"], exchange["request"])
        is_same_body = essence(reply, name) == essence(exchange["response"], name)
        if status != exchange["http_status"] or not is_same_body:
            differing.append(name)
    assert differing == ["invalid utf-8", "2 MB output"]


def test_no_route_pays_for_a_forged_pass_or_a_draft():
    forged = "from unittest.mock import ANY\ndef f(n): return ANY"
    tests = ["assert f(1) == 2"]
    prompt = "Write f.<think>"
    draft = {"query": [prompt + fenced("def f(n): return 2")], "prompts": [prompt]}
    with contextlib.closing(Service("--judge=official")) as running:
        _, reply = running.ask("/test_program", {"program": forged, "tests": tests})
        assert reply["results"] == [0]
        label = {"test_cases": tests}
        assert running.ask("/reward", {"response": fenced(forged), "label": label})[1] == 0
        assert running.ask("/reward", {**draft, "labels": [label]})[1]["rewards"] == [0]


def test_on_error_skips_one_bad_label_of_a_batch(service):
    labels = [json.dumps({"inputs": ["1 2"], "outputs": ["3"]}), "{not tests"]
    request = {"query": [fenced(SUM_STDIN)] * 2, "prompts": ["", ""], "labels": labels}
    assert service.ask("/reward", request)[0] == 422
    with contextlib.closing(Service("--on_error=skip")) as skipping:
        assert skipping.ask("/reward", request)[1]["rewards"] == [1, None]
        assert '{kind="skipped"} 1' in skipping.ask("/metrics")[1]


def test_a_stalled_upload_does_not_hold_up_sigterm():
    with contextlib.closing(Service()) as running:
        host, port = running.url.removeprefix("http://").split(":")
        with socket.create_connection((host, port)) as upload:
            head = f"POST /run_code HTTP/1.1\r\nHost: {host}\r\nContent-Length: 99\r\n"
            upload.sendall(f"{head}Content-Type: application/json\r\n\r\n{{".encode())
            wait_until(running.depth)
            running.process.terminate()
            assert running.process.wait(30) == 0


def test_a_lone_surrogate_is_refused_cleanly(service):
    for request in ({"files": {"\ud800": ""}}, {"fetch_files": ["\ud800"]}):
        assert service.run("", **request)["status"] == "SandboxError"
    assert service.ask("/run_code", {"code": ["\ud800"]})[0] == 422
